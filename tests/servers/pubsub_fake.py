"""A strict Pub/Sub. A test has Google's own client read from it."""
import collections
import itertools
import time

from google_fake import Code, Failure, Fake, api, field, timestamp

SERVICE = "google.pubsub.v1.Subscriber"
LARGEST_REQUEST = 512 * 1024
ID_PADDING = "x" * 180  # Google's ack ids have about 200 characters


class Message:
    __slots__ = "packed", "size", "deliveries", "lease", "acknowledged"

    def __init__(self, number, data, attributes=None, key="", published=None):
        assert len(data) <= 10**7
        self.packed = field(2, api.PubsubMessage(
            data=data, attributes=attributes, ordering_key=key, message_id=str(10**16 + number),
            publish_time=timestamp(published or time.time_ns())).SerializeToString())
        self.size, self.deliveries, self.lease, self.acknowledged = len(data), 0, None, False


class Lease:
    __slots__ = "message", "stream", "ends"

    def __init__(self, message, stream, ends):
        self.message, self.stream, self.ends = message, stream, ends


class Subscription:
    """`failing` maps a message to the causes for which its next acknowledgements fail."""

    def __init__(self, fake, name, exactly_once):
        self.fake, self.name, self.exactly_once = fake, name, exactly_once
        self.counts_attempts, self.failing = False, {}
        self.arguments = [f"pubsub://proj/{name}", "-X", fake.endpoint]
        self.messages, self.waiting = [], collections.deque()
        self.issued, self.leases, self.expired = {}, {}, 0

    def publish(self, bodies, **details):
        with self.fake.lock:
            for body in bodies:
                self.messages.append(Message(len(self.messages), body, **details))
                self.waiting.append(self.messages[-1])
            self.fake.wake()

    def repeat(self, messages):
        """Delivers them again, acknowledged or not, as Pub/Sub may."""
        with self.fake.lock:
            for message in messages:
                self.end_lease(message)
                message.acknowledged = False
                self.waiting.append(message)
            self.fake.wake()

    def rewind(self):
        self.issued.clear()
        self.waiting.clear()
        self.repeat(self.messages)

    @property
    def backlog(self):
        return sum(not message.acknowledged for message in self.messages)

    def end_lease(self, message):
        if lease := self.leases.pop(message.lease, None):
            lease.stream.count -= 1
            lease.stream.size -= message.size
        message.lease = None

    def expire(self):
        now = time.monotonic()
        due = [lease.message for lease in self.leases.values() if lease.ends < now
               or (self.fake.forgets_readers and not lease.stream.open)]
        self.expired += len(due)
        if due:
            self.repeat(due)

    def deliver(self, stream, seconds):
        message = self.waiting.popleft()
        if message.acknowledged or message.lease:
            return b""
        message.lease = f"{len(self.issued):016}{ID_PADDING}"
        message.deliveries += 1
        self.issued[message.lease] = message
        self.leases[message.lease] = Lease(message, stream, time.monotonic() + seconds)
        stream.count, stream.size = stream.count + 1, stream.size + message.size
        attempt = bytes([24, message.deliveries]) if self.counts_attempts else b""
        return field(1, field(1, message.lease.encode()) + message.packed + attempt)


class PubSub(Fake):
    """A lease outlives its stream, as at Google, unless `forgets_readers`. `lax` ignores flow
    control and heartbeats, as emulators have done."""
    METHODS = {name: (SERVICE, request, routing) for name, request, *routing in [
        ("StreamingPull", api.StreamingPullRequest),
        ("Acknowledge", api.AcknowledgeRequest, "subscription"),
        ("ModifyAckDeadline", api.ModifyAckDeadlineRequest, "subscription"),
        ("GetSubscription", api.GetSubscriptionRequest, "subscription"),
    ]}
    numbers = itertools.count()

    def reset(self):
        super().reset()
        self.subscriptions, self.batch = {}, 1000
        self.forgets_readers = self.lax = self.stutters = False
        self.most_ids = self.most_outstanding = 0

    def create(self, bodies=(), exactly_once=False, name=None):
        made = Subscription(self, name or f"rides{next(self.numbers)}", exactly_once)
        self.subscriptions[f"projects/proj/subscriptions/{made.name}"] = made
        made.publish(bodies)
        return made

    def find(self, path):
        if path not in self.subscriptions:
            raise Failure(Code.NOT_FOUND, f"Resource not found (resource={path.split('/')[-1]}).")
        return self.subscriptions[path]

    def GetSubscription(self, request, _):
        return api.Subscription(name=request.subscription, topic="projects/proj/topics/rides",
                                enable_exactly_once_delivery=self.find(
                                    request.subscription).exactly_once)

    def apply(self, request, act):
        """Calls `act` for each ack id. It may return a cause of failure."""
        subscription, causes = self.find(request.subscription), {}
        self.require(request.ByteSize() <= LARGEST_REQUEST, "Request payload size exceeds limit.")
        self.require(request.ack_ids, "You have not specified an ack ID in the request.")
        self.most_ids = max(self.most_ids, len(request.ack_ids))
        for ack_id in request.ack_ids:
            message = subscription.issued.get(ack_id)
            self.require(message, "You have passed an invalid ack ID to the service.")
            if subscription.exactly_once and message.lease != ack_id and not message.acknowledged:
                causes[ack_id] = "PERMANENT_FAILURE_INVALID_ACK_ID"
            elif cause := act(subscription, message):
                causes[ack_id] = cause
        self.wake()
        if causes:
            raise Failure(Code.INVALID_ARGUMENT, "Some acknowledgement ids were invalid.",
                          reason="EXACTLY_ONCE_ACKID_FAILURE", metadata=causes)
        return api.Empty()

    def Acknowledge(self, request, _):
        def act(subscription, message):
            if causes := subscription.failing.get(message):
                if causes[0].startswith("PERMANENT_"):
                    subscription.repeat([message])
                return causes.pop(0)
            message.acknowledged = True
            subscription.end_lease(message)
        return self.apply(request, act)

    def ModifyAckDeadline(self, request, _):
        seconds = request.ack_deadline_seconds
        self.require(0 <= seconds <= 600, "the deadline is out of range")

        def act(subscription, message):
            if message.lease and seconds:
                subscription.leases[message.lease].ends = time.monotonic() + seconds
            elif message.lease:
                subscription.repeat([message])
        return self.apply(request, act)

    def StreamingPull(self, first, stream):
        subscription, seconds = self.find(first.subscription), first.stream_ack_deadline_seconds
        self.require(10 <= seconds <= 600, "stream_ack_deadline_seconds is out of range")
        most = 0 if self.lax else first.max_outstanding_messages
        most_bytes = 0 if self.lax else first.max_outstanding_bytes
        properties = api.StreamingPullResponse(subscription_properties={
            "exactly_once_delivery_enabled": subscription.exactly_once}).SerializeToString()
        stream.count = stream.size = owed = checked = 0

        def hear(request):
            nonlocal owed, seconds
            seconds = request.stream_ack_deadline_seconds or seconds
            request.ClearField("stream_ack_deadline_seconds")
            self.require(not request.ByteSize(), "a later request repeats what only the first has")
            owed += first.protocol_version >= 1 and not self.lax

        def make():
            nonlocal owed, checked
            if owed:
                owed -= 1
                return b""
            if time.monotonic() > checked + 0.02:
                checked = time.monotonic()
                subscription.expire()
            chosen, start = [], stream.size
            while (subscription.waiting and len(chosen) < self.batch and stream.size - start < 10**6
                   and not 0 < most <= stream.count and not 0 < most_bytes <= stream.size):
                chosen.append(subscription.deliver(stream, seconds))
            self.most_outstanding = max(self.most_outstanding, stream.count)
            owed += self.stutters and any(chosen)
            return b"".join(chosen) + properties if any(chosen) else None

        stream.listen(hear)
        yield from stream.replies(make, patience=0.05)
