"""Private ActiveMQ and RabbitMQ brokers on loopback, and a small STOMP client to fill them.

    with brokers.ActiveMQ(folder) as broker:
        name = broker.fill([b"one", b"two"])
        tool.run(broker.url(name), "--consume")
"""
import contextlib
import itertools
import os
import pathlib
import re
import socket
import subprocess
import time
import urllib.parse

import ports

HERE = pathlib.Path(__file__).resolve().parent
ESCAPES = {b"\\": b"\\\\", b":": b"\\c", b"\n": b"\\n", b"\r": b"\\r"}
UNESCAPES = {escaped: plain for plain, escaped in ESCAPES.items()}


def free_ports(count):
    return [ports.reserve() for _ in range(count)]


def escape(text):
    raw = text if isinstance(text, bytes) else str(text).encode()
    return re.sub(rb"[\\:\n\r]", lambda found: ESCAPES[found[0]], raw)


def unescape(raw):
    return re.sub(rb"\\.", lambda found: UNESCAPES[found[0]], raw).decode()


def head(command, headers):
    """A frame's command and header lines, without the empty line."""
    return command.encode() + b"\n" + b"".join(
        escape(name) + b":" + escape(value) + b"\n" for name, value in headers.items())


def tail(body, text):
    """The rest of a frame. ActiveMQ makes a TextMessage of one without a length."""
    return (b"" if text else b"content-length:%d\n" % len(body)) + b"\n" + body + b"\0"


class Peer:
    """Either end of a STOMP connection."""

    def __init__(self, connection):
        self.socket = connection
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.settimeout(60)
        self.input = connection.makefile("rb")

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, command, headers, body=b"", text=True):
        self.socket.sendall(head(command, headers) + tail(body, text))

    def line(self):
        line = self.input.readline()
        if not line:
            raise EOFError
        return line[:-1]

    def receive(self):
        """(command, headers, body). A repeated header is an error."""
        while not (command := self.line().decode()):
            pass
        decode = bytes.decode if command.startswith("CONNECT") else unescape
        pairs = [tuple(map(decode, line.split(b":", 1))) for line in iter(self.line, b"")]
        headers = dict(pairs)
        assert len(headers) == len(pairs), pairs
        body = self.input.read(int(headers.get("content-length", 0)))
        return command, headers, body + b"".join(iter(self.body_byte, b"\0"))

    def body_byte(self):
        byte = self.input.read(1)
        if not byte:
            raise EOFError
        return byte

    def expect(self, command):
        frame = self.receive()
        assert frame[0] == command, frame
        return frame[1]


class Broker:
    password = "test"

    def __init__(self, folder, env):
        self.folder, self.env = pathlib.Path(folder), env
        self.names = (f"q{number}" for number in itertools.count())
        self.process = None

    def __enter__(self):
        self.start()
        try:
            self.wait_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())), stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8",
                     **{name: str(value) for name, value in self.env.items()}})

    @property
    def log(self):
        return self.folder / f"{self.port}.log"

    def wait_ready(self):
        deadline = time.monotonic() + 120
        while True:
            with contextlib.suppress(OSError, EOFError), self.client():
                return
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    @contextlib.contextmanager
    def client(self):
        """Leaving the block waits until the broker has taken all that was sent."""
        with contextlib.closing(Peer(socket.create_connection(("127.0.0.1", self.port)))) as peer:
            peer.send("CONNECT", {"accept-version": "1.2", "host": "/", "login": "test",
                                  "passcode": self.password})
            peer.expect("CONNECTED")
            yield peer
            peer.send("DISCONNECT", {"receipt": "bye"})
            while peer.receive()[1].get("receipt-id") != "bye":
                pass

    def publish(self, destination, bodies, headers=None, text=False):
        """Persistent messages. `headers` is a dict, or a function from the index to one."""
        def start(more):
            return head("SEND", {"destination": destination, "persistent": "true", **more})

        fixed = None if callable(headers) else start(headers or {})
        frames = [(fixed or start(headers(index))) + tail(body, text)
                  for index, body in enumerate(bodies)]
        with self.client() as peer:
            for first in range(0, len(frames), 2000):
                peer.send("BEGIN", {"transaction": "t"})
                peer.socket.sendall(b"".join(b"SEND\ntransaction:t" + frame[len(b"SEND"):]
                                             for frame in frames[first:first + 2000]))
                peer.send("COMMIT", {"transaction": "t", "receipt": "sent"})
                peer.expect("RECEIPT")

    def fill(self, bodies, headers=None, text=False):
        """Makes a new queue of these messages, and returns its name."""
        name = next(self.names)
        self.publish(f"/queue/{name}", bodies, headers, text)
        return name

    def url(self, name, kind="queue", hosts=None, scheme="stomp"):
        password = urllib.parse.quote(self.password, safe="")
        return f"{scheme}://test:{password}@{hosts or f'127.0.0.1:{self.port}'}/{kind}/{name}"


class ActiveMQ(Broker):
    """Keywords are the AMQ_ variables of activemq-up. Two on one folder are master and standby."""

    def __init__(self, folder, tls=False, **env):
        self.port, self.openwire_port, self.tls_port = free_ports(3)
        super().__init__(folder, {"AMQ_OPENWIRE_PORT": self.openwire_port,
                                  "AMQ_TLS_PORT": self.tls_port if tls else "", **env})

    def command(self):
        return [HERE / "activemq-up", self.folder, self.port]

    def stop(self):
        """As kill -9."""
        self.process.kill()
        self.process.wait()


class RabbitMQ(Broker):
    def __init__(self, folder, password="test"):
        self.port, self.amqp_port, *self.own_ports = free_ports(4)
        self.password = password
        super().__init__(folder, {"RABBIT_PASSWORD": password})

    def command(self):
        return [HERE / "rabbitmq-up", self.folder, self.port, self.amqp_port, *self.own_ports]

    def stop(self):
        self.process.terminate()
        self.process.wait()
