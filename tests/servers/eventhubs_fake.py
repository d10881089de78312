"""A strict stand-in for an Event Hubs namespace, and for the IoT Hub in front of one.

Microsoft's own client reads from it in test_eventhubs_reference.py. Every secret holds SECRET.
"""
import base64
import bisect
import hmac
import re
import struct
import time
import urllib.parse

import cproton
import proton
from proton import symbol, timestamp

from amqp_server import Connection, Refusal, Server, content, described, encode

POLICY, KEY = "listen", "SECRET/key+of/the+policy/0123456789abcdefgh="
SELECTOR = re.compile(r"amqp\.annotation\.x-opt-(offset|sequence-number|enqueued-time) "
                      r"(>=?) '(-?\d+|@latest)'")
PARTITION = re.compile(r"([^/]+)/ConsumerGroups/([^/]+)/Partitions/(\d+)")
YEAR_ONE_MS = -62135596800000
OFFSET_STEP = 1000
PIECE = 1 << 18


def signature(resource, expires, key=KEY.encode(), policy=POLICY):
    escaped = urllib.parse.quote(resource, safe="")
    digest = hmac.digest(key, f"{escaped}\n{expires}".encode(), "sha256")
    return "SharedAccessSignature " + urllib.parse.urlencode(
        {"sr": resource, "sig": base64.b64encode(digest), "se": expires, "skn": policy})


def verify(token, key):
    """The resource and the expiry of a SAS, or None if it is not signed with the key."""
    fields = dict(urllib.parse.parse_qsl(token.removeprefix("SharedAccessSignature ")))
    if token == signature(fields.get("sr", ""), fields.get("se"), key):
        return fields["sr"], int(fields["se"])


def covers(scope, resource):
    return (resource.lower() + "/").startswith(scope.lower().rstrip("/") + "/")


def data(body):
    return b"\0\x53\x75\xb0" + struct.pack(">I", len(body)) + body


def name(text):
    return b"\xa3%c%s" % (len(text), text)


def annotate(number, offset, time_ms, others):
    """Written out, since Proton is too slow for a backlog."""
    items = (name(b"x-opt-sequence-number") + struct.pack(">Bq", 0x81, number) +
             name(b"x-opt-offset") + b"\xa1%c%s" % (len(offset), offset) +
             name(b"x-opt-enqueued-time") + struct.pack(">Bq", 0x83, time_ms) +
             b"".join(encode(symbol(key)) + encode(value) for key, value in others.items()))
    return b"\0\x53\x72\xd1" + struct.pack(">II", 4 + len(items), 6 + 2 * len(others)) + items


class Partition:
    def __init__(self):
        self.events, self.times, self.first = [], [], 0
        self.segment = b""  # under geo-replication, it makes offsets other than numbers

    def offset_of(self, number):
        return self.segment + b"%d" % max(number * OFFSET_STEP, -1)

    def send(self, body=None, time_ms=None, annotations={}, properties=None, application=None,
             sections=b""):
        """`properties` is AMQP's list of them; `sections` are added as they are."""
        self.times.append(time_ms or int(time.time() * 1000))
        number = len(self.events)
        self.events.append(annotate(number, self.offset_of(number), self.times[-1], annotations) +
                           (described(0x73, properties) if properties else b"") +
                           (described(0x74, application) if application else b"") +
                           (b"" if body is None else data(body)) + sections)

    def compact(self, number):
        self.events[number] = None

    def describe(self):
        last = len(self.events) - 1
        return {"begin_sequence_number": min(self.first, last),
                "last_enqueued_sequence_number": last,
                "last_enqueued_offset": self.offset_of(last).decode(),
                "last_enqueued_time_utc": timestamp(self.times[-1] if self.times else YEAR_ONE_MS),
                "is_partition_empty": self.first > last}

    def start_of(self, selector):
        if not (match := SELECTOR.fullmatch(selector)):
            raise Refusal("amqp:not-allowed", f"The filter {selector} cannot be read.")
        kind, operator, value = match.groups()
        if value == "@latest":
            return len(self.events)
        if kind == "enqueued-time":
            # The real boundary is fuzzy.
            return bisect.bisect_right(self.times, int(value) + 1)
        if kind == "offset" and value != "-1" and self.segment:
            raise Refusal("com.microsoft:georeplication:invalid-offset", "An old kind of offset.")
        number = int(value) // (OFFSET_STEP if kind == "offset" else 1)
        if number >= len(self.events):
            raise Refusal("com.microsoft:argument-error",
                          f"The supplied {kind} '{value}' is invalid. "
                          f"The last in the system is '{len(self.events) - 1}'")
        return number + (operator == ">")


class Hub:
    def __init__(self, partitions):
        self.partitions = [Partition() for _ in range(partitions)]
        self.created = time.time_ns() // 10 ** 6
        self.groups = {"$default"}

    def __getitem__(self, index):
        return self.partitions[index]

    def fill(self, bodies):
        for index, body in enumerate(bodies):
            self[index % len(self.partitions)].send(body)
        return self


class Reader:
    def __init__(self, connection, link, partition, group, start):
        self.connection, self.link, self.partition = connection, link, partition
        self.group, self.next = group, start
        self.delivery, self.done = None, 0  # of the event that is under way
        self.epoch = (link.remote_properties or {}).get("com.microsoft:epoch")

    def send(self, server):
        """Returns whether anything went. Large events go in pieces, so that those of different
        partitions interleave. Calls Proton's C directly, for speed."""
        self.next, link = max(self.next, self.partition.first), self.link._impl
        credit, size = min(self.link.credit, server.allowance), 0
        while credit > 0 and self.next < len(self.partition.events) and size < PIECE:
            if event := self.partition.events[self.next]:
                if not self.done:
                    self.delivery = cproton.pn_delivery(link, str(self.next))
                piece = event[self.done:self.done + PIECE]
                cproton.pn_link_send(link, piece)
                self.done, size = self.done + len(piece), size + len(piece)
                if self.done < len(event):
                    break
                cproton.pn_delivery_settle(self.delivery)
                self.done, credit = 0, credit - 1
                server.allowance -= 1
                server.sent += 1
            self.next += 1
        return size > 0


class HubConnection(Connection):
    def __init__(self, server):
        super().__init__(server)
        self.grants, self.nodes, self.readers = {}, {}, {}

    def connection_lost(self, fault):
        super().connection_lost(fault)
        self.readers.clear()

    def log_in(self, mechanism, _):
        return mechanism == "ANONYMOUS"

    def path_of(self, resource):
        url = urllib.parse.urlsplit(resource)
        if url.scheme != "sb" or url.hostname != self.server.host:
            raise Refusal("com.microsoft:auth-failed", "The audience is another namespace.", 401)
        return url.path.strip("/")

    def hub(self, hub):
        if hub.lower() not in self.server.hubs:
            raise Refusal("amqp:not-found", f"The messaging entity '{hub}' could not be found.",
                          404)
        return self.server.hubs[hub.lower()]

    def expiry_of(self, token, kind, path):
        if kind == "jwt":
            claims = self.server.entra and self.server.entra.issued.get(token)
            grant = claims and claims["aud"] == "https://eventhubs.azure.net" and \
                (f"sb://{self.server.host}", claims["exp"])
        else:
            grant = kind == "servicebus.windows.net:sastoken" and \
                verify(token, self.server.key.encode())
        # Worse than the real one, it repeats what it was sent.
        if not grant or not covers("/" + self.path_of(grant[0]), "/" + path):
            raise Refusal("com.microsoft:auth-failed", f"InvalidSignature: {token}", 401)
        if self.server.has_passed(grant[1]):
            raise Refusal("com.microsoft:auth-failed", "ExpiredToken: The token is expired.", 401)
        return grant[1]

    def check_grant(self, path):
        if not any(covers(scope, path) and not self.server.has_passed(expires)
                   for scope, expires in self.grants.items()):
            raise Refusal("amqp:unauthorized-access",
                          "Unauthorized access. 'Listen' claim(s) are required.", 401)

    def put_token(self, asked, token):
        assert asked["operation"] == "put-token" and isinstance(token, str)
        path = self.path_of(asked["name"])
        expires = self.expiry_of(token, asked["type"], path)
        self.hub(path.split("/")[0])
        if asked["type"] != "jwt" or path.endswith("/$management") or \
                covers(self.server.role_scope, "/" + path):
            self.grants[path] = expires
        self.server.tokens.append(token)

    def read(self, asked):
        assert asked["operation"] == "READ"
        token = asked["security_token"]
        self.expiry_of(token, "jwt" if token.startswith("eyJ") else
                       "servicebus.windows.net:sastoken", asked["name"])
        self.check_grant(asked["name"] + "/$management")
        self.server.questions.append(time.monotonic())
        self.server.throttle()
        hub = self.hub(asked["name"])
        ids = [str(index) for index in range(len(hub.partitions))]
        if asked["type"] == "com.microsoft:eventhub":
            return {"name": asked["name"], "created_at": timestamp(hub.created),
                    "partition_count": proton.int32(len(ids)),
                    "partition_ids": proton.Array(proton.UNDESCRIBED, proton.Data.STRING, *ids)}
        assert asked["type"] == "com.microsoft:partition"
        if asked["partition"] not in ids:
            raise Refusal("com.microsoft:argument-out-of-range", "The partition is invalid.")
        return {"name": asked["name"], "partition": asked["partition"],
                **hub[int(asked["partition"])].describe()}

    def take(self, link, request):
        reply = proton.Message(correlation_id=request.id)
        try:
            if link.remote_target.address == "$cbs":
                self.put_token(request.properties, request.body)
            else:
                reply.body = self.read(request.properties)
            reply.properties = {"status-code": proton.int32(200 if reply.body else 202)}
        except Refusal as refusal:
            reply.properties = {"status-code": proton.int32(refusal.code),
                                "status-description": refusal.condition.description,
                                "error-condition": symbol(refusal.condition.name)}
        for sender in self.nodes:
            if sender.is_sender and request.reply_to in (sender.remote_target.address, sender.name):
                assert sender.session == link.session
                reply.send(sender).settle()

    def attach(self, link):
        assert self.amqp.remote_hostname == self.server.host
        address = (link.remote_source if link.is_sender else link.remote_target).address
        if address in ("$cbs", "$management"):
            self.nodes[link] = address
            return link.flow(100) if link.is_receiver else None
        self.check_grant(address)
        self.server.throttle()
        hub, group, index = PARTITION.fullmatch(address).groups()
        if group.lower() not in self.hub(hub).groups:
            raise Refusal("amqp:not-found", f"The messaging entity '{group}' could not be found.")
        self.server.before_attach()
        partition = self.hub(hub)[int(index)]
        selector = content(link.remote_source.filter)[symbol("apache.org:selector-filter:string")]
        assert selector.descriptor == 0x468c00000004
        reader = Reader(self, link, partition, group.lower(), partition.start_of(selector.value))
        self.server.admit(reader)
        link.snd_settle_mode = proton.Link.SND_SETTLED
        self.readers[link] = reader

    def detached(self, link):
        self.nodes.pop(link, None)
        self.readers.pop(link, None)

    def work(self):
        busy = False
        for link, reader in list(self.readers.items()):
            try:
                self.check_grant(link.remote_source.address)
                busy |= reader.send(self.server)
            except Refusal as refusal:
                self.server.lapses += 1
                self.end_link(link, refusal)
        return busy


class Namespace(Server):
    """It sends `allowance` more events and then stalls, and throttles the next `busy` requests.
    Entra ID's tokens may read only below `role_scope`."""

    def __init__(self, tls=None, host="127.0.0.1", entra=None):
        super().__init__(HubConnection, tls)
        self.host, self.tls, self.entra, self.key, self.hubs = host, tls, entra, KEY, {}
        self.allowance, self.busy, self.before_attach = 1 << 60, 0, lambda: None
        self.role_scope = "/"
        self.tokens, self.questions, self.sent, self.lapses = [], [], 0, 0

    def create(self, partitions=1, name="hub"):
        self.hubs[name] = Hub(partitions)
        return self.hubs[name]

    def connection_string(self, hub="hub", credentials=None):
        return (f"Endpoint=sb://{self.host}:{self.port}/;" +
                (credentials or f"SharedAccessKeyName={POLICY};SharedAccessKey={self.key}") +
                (f";EntityPath={hub}" if hub else "") +
                ("" if self.tls else ";UseDevelopmentEmulator=true"))

    def readers(self):
        return [reader for connection in list(self.connections)
                for reader in list(connection.readers.values())]

    def has_passed(self, moment):
        return moment <= time.time() - self.stalled()

    def throttle(self):
        if self.busy:
            self.busy -= 1
            raise Refusal("com.microsoft:server-busy", "The request was throttled.", 503)

    def admit(self, new):
        others = [reader for reader in self.readers()
                  if (reader.partition, reader.group) == (new.partition, new.group)]
        for other in others:
            if other.epoch is not None and (new.epoch is None or new.epoch < other.epoch):
                raise Refusal("amqp:link:stolen",
                              f"Receiver with a higher epoch '{other.epoch}' already exists.")
        if new.epoch is None and len(others) >= 5:
            raise Refusal("amqp:resource-limit-exceeded", "Exceeded the maximum number of allowed "
                          "receivers per partition in a consumer group which is 5.")
        for other in others if new.epoch is not None else []:
            other.connection.end_link(other.link, Refusal(
                "amqp:link:stolen", f"New receiver with higher epoch of '{new.epoch}' is created."))

    def detach(self, links, condition):
        """Ends the links of one kind, "readers" or "nodes"."""
        self.call(lambda: [connection.end_link(link, Refusal(condition, "The link was closed."))
                           for connection in self.connections
                           for link in list(getattr(connection, links))])

    def end_sessions(self):
        self.call(lambda: [link.session.close() for connection in self.connections
                           for link in [*connection.nodes, *connection.readers]])


class IotConnection(Connection):
    def log_in(self, mechanism, response):
        if mechanism != "PLAIN":
            return False
        _, user, token = response.decode().split("\0")
        grant = verify(token, base64.b64decode(KEY))
        return user == f"{POLICY}@sas.root.{self.server.host.split('.')[0]}" and grant and \
            grant[0] == f"{self.server.host}/messages/events" and grant[1] > time.time()

    def attach(self, link):
        assert link.remote_source.address == \
            f"amqps://{self.server.host}/messages/events/$management"
        events = self.server.events
        raise Refusal("amqp:link:redirect", None, info={
            symbol("hostname"): events.host, symbol("network-host"): events.host,
            symbol("port"): proton.int32(events.port),
            symbol("address"): f"amqps://127.0.0.1:{events.port}/hub/$management"})

    def detached(self, link):
        pass

    def work(self):
        return False


class IotHub(Server):
    """Redirects to the hub "hub" of the namespace `events`."""

    def __init__(self, events, tls, host="localhost"):
        super().__init__(IotConnection, tls)
        self.events, self.host = events, host

    def connection_string(self, key=KEY):
        return f"HostName={self.host}:{self.port};SharedAccessKeyName={POLICY};" \
            f"SharedAccessKey={key}"
