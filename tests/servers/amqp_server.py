"""The server's side of AMQP 1.0 connections, on a thread of its own.

Proton does the framing. SASL is done here, since Proton's server lacks PLAIN.
"""
import asyncio
import struct
import threading
import time

import cproton
import proton
from proton import symbol, ulong

SASL_HEADER = b"AMQP\x03\x01\x00\x00"
TICK_SECONDS = 0.05


class Refusal(Exception):
    def __init__(self, condition, words, code=400, info=None):
        self.condition = proton.Condition(condition, words, info)
        self.code = code


def encode(value):
    data = proton.Data()
    data.put_object(value)
    return data.encode()


def described(code, value):
    return encode(proton.Described(ulong(code), value))


def sasl_frame(code, *fields):
    body = described(code, list(fields))
    return struct.pack(">IBBH", 8 + len(body), 2, 1, 0) + body


def content(data):
    data.rewind()
    return data.get_object() if data.next() else None


class Connection(asyncio.Protocol):
    """A subclass has `log_in`, `attach`, `detached`, `take` and `work`."""

    def __init__(self, server):
        self.server, self.greeting, self.timer = server, b"", None
        self.engine, self.writable = None, True

    def connection_made(self, socket):
        self.socket = socket
        self.server.connections.append(self)
        self.server.accepted += 1

    def connection_lost(self, _):
        self.server.connections.remove(self)
        self.engine = None

    def pause_writing(self):
        self.writable = False

    def resume_writing(self):
        self.writable = True
        self.server.loop.call_soon(self.pump)

    def greet(self, data):
        before, self.greeting = len(self.greeting), self.greeting + data
        if not SASL_HEADER.startswith(self.greeting[:8]):
            return self.socket.close()
        if before < 8 <= len(self.greeting):
            offered = proton.Array(proton.UNDESCRIBED, proton.Data.SYMBOL,
                                   *map(symbol, ["MSSBCBS", "PLAIN", "ANONYMOUS", "EXTERNAL"]))
            self.socket.write(SASL_HEADER + sasl_frame(0x40, offered))
        end = 8 + int.from_bytes(self.greeting[8:12], "big")
        if len(self.greeting) < max(end, 16):
            return
        frame = proton.Data()
        frame.decode(self.greeting[16:end])
        allowed = self.log_in(*(content(frame).value + [None])[:2])
        self.socket.write(sasl_frame(0x44, proton.ubyte(0 if allowed else 1)))
        if not allowed:
            return self.socket.close()
        self.engine, self.amqp, self.events = \
            proton.Transport(), proton.Connection(), proton.Collector()
        self.engine.max_frame_size = 65536
        self.engine.idle_timeout = self.server.idle_seconds
        self.amqp.collect(self.events)
        self.engine.bind(self.amqp)
        self.data_received(self.greeting[end:])

    def data_received(self, data):
        if not self.engine:
            return self.greet(data)
        while data and (room := self.engine.capacity()) > 0:
            self.engine.push(data[:room])
            data = data[room:]
        self.pump()

    def open_link(self, link):
        try:
            self.attach(link)
        except Refusal as refusal:
            link.source.type = link.target.type = proton.Terminus.UNSPECIFIED
            link.open()
            return self.end_link(link, refusal)
        link.source.copy(link.remote_source)
        link.target.copy(link.remote_target)
        link.open()

    def end_link(self, link, refusal=None):
        link.condition = refusal and refusal.condition
        link.close()
        self.detached(link)

    def handle(self, event):
        kind = event.type
        if kind == proton.Event.CONNECTION_REMOTE_OPEN:
            self.amqp.container = "fake"
            self.amqp.open()
        elif kind == proton.Event.SESSION_REMOTE_OPEN:
            event.session.open()
        elif kind == proton.Event.LINK_REMOTE_OPEN:
            self.open_link(event.link)
        elif kind in (proton.Event.LINK_REMOTE_CLOSE, proton.Event.LINK_REMOTE_DETACH):
            self.end_link(event.link)
        elif kind == proton.Event.SESSION_REMOTE_CLOSE:
            event.session.close()
        elif kind == proton.Event.CONNECTION_REMOTE_CLOSE:
            self.amqp.close()
        elif kind == proton.Event.DELIVERY and event.link.is_receiver:
            self.receive(event.link)

    def receive(self, link):
        while (delivery := link.current) and not delivery.partial:
            message = proton.Message()
            message.decode(link.recv(delivery.pending))
            delivery.update(proton.Delivery.ACCEPTED)
            delivery.settle()
            link.flow(1)
            self.take(link, message)

    def pump(self):
        if not self.engine or self.server.silent or self.socket.is_closing():
            return
        while event := self.events.peek():
            self.handle(event)
            self.events.pop()
        # Events are left out while the work is done: there would be several for each message.
        cproton.pn_connection_collect(self.amqp._impl, None)
        busy = self.writable and self.work()
        self.engine.tick(time.monotonic() - self.server.stalled())
        while (size := self.engine.pending()) > 0:
            self.socket.write(self.engine.peek(size))
            self.engine.pop(size)
        self.amqp.collect(self.events)
        if size < 0:
            return self.socket.close()
        if self.timer:
            self.timer.cancel()
        self.timer = self.server.loop.call_later(0 if busy else TICK_SECONDS, self.pump)


class Server:
    """`silent` stops every word, heartbeats too. `faults` are the client's, and fail the test."""

    def __init__(self, connection_class, tls=None):
        self.connections, self.accepted, self.faults = [], 0, []
        self.idle_seconds, self.silent = 240, False
        self.awake_at, self.lost_seconds = time.monotonic(), 0
        self.loop = asyncio.new_event_loop()
        self.loop.set_exception_handler(self.note_fault)
        self.listener = self.loop.run_until_complete(
            self.loop.create_server(lambda: connection_class(self), "127.0.0.1", 0, ssl=tls))
        self.port = self.listener.sockets[0].getsockname()[1]
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)

    def note_fault(self, _, context):
        if not isinstance(context.get("exception"), OSError):
            self.faults.append(context)

    def stalled(self):
        """For how long the server could not run. That time is never held against a client."""
        before, self.awake_at = self.awake_at, time.monotonic()
        self.lost_seconds += max(self.awake_at - before - 2 * TICK_SECONDS, 0)
        return self.lost_seconds

    def tick(self):
        self.stalled()
        self.loop.call_later(TICK_SECONDS, self.tick)

    def __enter__(self):
        self.tick()
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.call(self.listener.close)
        self.drop()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()
        assert not self.faults, self.faults

    def call(self, function):
        """Runs it on the server's thread, and then serves every connection."""
        async def run():
            result = function()
            for connection in list(self.connections):
                connection.pump()
            return result
        return asyncio.run_coroutine_threadsafe(run(), self.loop).result()

    def drop(self):
        self.call(lambda: [connection.socket.abort() for connection in self.connections])
