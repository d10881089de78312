"""Reading Event Hubs: bodies, positions, and a service that misbehaves."""
import base64
import contextlib
import json
import random
import time
import uuid

import proton
import pytest

import avro_bytes
import crash
import tool
from amqp_server import described
from eventhubs_fake import data
from hubs import following, namespace_fixture, numbered, numbers, read, take  # noqa: F401

NOON_MS = 1767268800000


def test_fields_from_every_partition_once(namespace, tmp_path):
    hub = namespace.create(4)
    sensors = [{"sensor_id": f"s{n}", "sensor_temp": n + 0.5, "sensor_status": "ok"}
               for n in range(12)]
    (tmp_path / "hub.conn").write_text(namespace.connection_string() + "\r\n")

    def run(new):
        hub.fill(json.dumps({**sensor, "more": 1}).encode() for sensor in new)
        result = tool.run("eventhubs://", "--secret-file", "hub.conn", "-c", "hub.ckpt",
                          "-f", "sensor_id,sensor_temp,sensor_status", cwd=tmp_path)
        assert sorted(result.records, key=lambda record: record["sensor_temp"]) == new
        assert not result.stderr

    for new in sensors[:10], [], sensors[10:], []:
        run(new)
    assert "SECRET" not in (tmp_path / "hub.ckpt").read_text()


def test_every_kind_of_body(namespace):
    large = json.dumps({"text": "x" * 1000000}, separators=(",", ":")).encode()
    cases = [
        (data(b'{"id":9007199254740993,"v":1.10}'), b'{"id":9007199254740993,"v":1.10}'),
        (data(b'{"a":') + data(b"") + data(b"1}"), b'{"a":1}'),
        (b"\0\x53\x75\x40", b"null"),
        (b"", b"null"),
        (data(b"\0\1\2\xff"), b'{"base64":"AAEC/w=="}'),
        (data(b"hello world") + described(0x78, {proton.symbol("x"): 1}), b'"hello world"'),
        (b"\0\xa3\x10amqp:data:binary\xa0\x02{}", b"{}"),
        (data(large), large),
        (described(0x77, '{"t":"é温"}'), '{"t":"é温"}'.encode()),
        (described(0x77, None), b"null"),
        (described(0x77, proton.ulong(2 ** 64 - 1)), b"18446744073709551615"),
        (described(0x77, {"a": [proton.byte(-3), True, proton.float32(0.1), proton.char("é")],
                          7: uuid.UUID(int=1), "t": proton.timestamp(5)}),
         '{"a":[-3,true,0.1,"é"],"7":"00000000-0000-0000-0000-000000000001","t":5}'.encode()),
        (described(0x76, [1, "a"]) + described(0x76, []) + described(0x76, [[2.5]]),
         b'[1,"a",[2.5]]'),
    ]
    partition = namespace.create()[0]
    for sections, _ in cases:
        partition.send(sections=sections)
    partition.send('{"wide":1}'.encode("utf-16-le"),
                   properties=[None] * 7 + [proton.symbol("utf-16")])
    assert read(namespace).stdout.splitlines() == [line for _, line in cases] + [b'{"wide":1}']


def random_value(chance, depth=0):
    """An AMQP value, and what it is in JSON."""
    kind = chance.randrange(7 if depth < 3 else 4)
    if kind == 0:
        make, bits = chance.choice([(proton.byte, 7), (proton.short, 15), (proton.int32, 31),
                                    (int, 63), (proton.timestamp, 63)])
        number = chance.randrange(-1 << bits, 1 << bits) >> chance.randrange(bits)
        return make(number), number
    if kind == 1:
        make, bits = chance.choice([(proton.ubyte, 8), (proton.ushort, 16), (proton.uint, 32),
                                    (proton.ulong, 64)])
        number = chance.getrandbits(bits) >> chance.randrange(bits + 1)
        return make(number), number
    if kind < 4:
        text = "".join(chance.choices('a"\\\n温😀', k=chance.choice([0, 3, 300])))
        return (chance.choice([text, text, None, True, False, chance.uniform(-1e9, 1e9)]),) * 2
    if kind == 4:
        items = [chance.randrange(-999, 999) for _ in range(chance.randrange(4))]
        return proton.Array(proton.UNDESCRIBED, proton.Data.INT, *map(proton.int32, items)), items
    pairs = [random_value(chance, depth + 1) for _ in range(chance.randrange(5))]
    return tuple([pair[side] for pair in pairs] if kind == 5 else
                 {f"k{at}": pair[side] for at, pair in enumerate(pairs)} for side in (0, 1))


def test_values_survive_as_bodies_and_as_headers(namespace):
    chance, partition = random.Random(4), namespace.create()[0]
    values = [random_value(chance) for _ in range(300)]
    for value, _ in values:
        partition.send(application={"v": value}, sections=described(0x77, {"v": value}))
    assert read(namespace, "-f", "v,header=@headers.v").records == \
        [{"v": plain, "header": plain} for _, plain in values]


def test_a_damaged_event_is_kept_and_the_rest_are_read(namespace, tmp_path):
    partition = namespace.create()[0]
    billions_of_nulls = b"\0\x53\x77\xf0\0\0\0\5\xff\xff\xff\xff\x40"
    for sections in data(b"{}")[:-1], billions_of_nulls, data(b"[" * 2000), data(b'{"n":1}'):
        partition.send(sections=sections)
    result = read(namespace, "--rejects", tmp_path / "rejects", "--max-size", 1000, status=65)
    rejects = tool.parse((tmp_path / "rejects").read_bytes())
    assert numbers(result) == [1]
    assert [base64.b64decode(reject["base64"]) for reject in rejects] == \
        [*partition.events[:2], b"[" * 2000]


def test_metadata(namespace):
    namespace.create(2)[1].send(
        b"{}", NOON_MS + 7, {"x-opt-partition-key": "k", "iothub-connection-device-id": "true"},
        [uuid.UUID(int=255), None, None, "subject", None, proton.ulong(9), proton.symbol("a/b")],
        {"raw": b"\xff", "iothub-connection-device-id": "posing"})
    assert read(namespace, "-m").records == [{
        "source": "hub", "partition": 1, "offset": 0, "id": str(uuid.UUID(int=255)),
        "time": "2026-01-01T12:00:00.007Z", "event_time": None, "key": "k",
        "headers": {"raw": {"base64": "/w=="}, "message-id": str(uuid.UUID(int=255)),
                    "subject": "subject", "correlation-id": 9, "content-type": "a/b",
                    "x-opt-enqueued-time": NOON_MS + 7, "x-opt-partition-key": "k",
                    "iothub-connection-device-id": "true", "x-opt-offset": "0",
                    "Properties.iothub-connection-device-id": "posing"},
        "encoding": "json", "body": {}}]


def test_an_event_reads_as_it_does_from_a_capture_file(namespace, tmp_path):
    long, sized = avro_bytes.long, avro_bytes.sized
    system = (long(3) + sized("message-id") + long(2) + sized("m1") +
              sized("x-opt-enqueued-time") + long(0) + long(NOON_MS + 7) +
              sized("x-opt-partition-key") + long(2) + sized("k") + long(0))
    own = (long(4) + sized("n") + long(0) + long(-5) + sized("text") + long(3) + sized("é") +
           sized("raw") + long(3) + sized(b"\xff") + sized("none") + long(4) + long(0))
    (tmp_path / "capture").write_bytes(avro_bytes.container(avro_bytes.CAPTURE, [
        long(0) + sized("0") + sized("1/1/2026 12:00:00 PM") + system + own + long(1) +
        sized('{"a":1}')]))
    namespace.create()[0].send(b'{"a":1}', NOON_MS + 7, {"x-opt-partition-key": "k"}, ["m1"],
                               {"n": -5, "text": "é".encode(), "raw": b"\xff", "none": None})
    fields = "-f", "@offset,@id,@time,@event_time,@key,@headers,body=$"
    assert read(namespace, *fields).stdout == tool.run(tmp_path / "capture", *fields).stdout


@pytest.mark.parametrize("arguments, wanted", [
    (["--from", "2026-01-01T12:00:07Z"], [7, 8, 9]),
    (["--from", "2026-01-01T12:00:07.001Z"], [8, 9]),
    (["--from", "2026-01-01T12:00:09Z"], [9]),
    (["--from", "2026-01-01T12:00:02Z", "--until", "2026-01-01T12:00:05Z"], [2, 3, 4]),
    (["--from", "1950-01-01", "--until", "2026-01-01T12:00:01Z"], [0]),
    (["--from", "1h"], []),
    (["--from", "latest"], []),
    (["--tail", "2"], [6, 7, 8, 9]),
    (["-p", "1", "--from", "1", "--until", "3"], [3, 5]),
    (["-p", "0,2", "-X", "prefetch=1"], [0, 2, 4, 6, 8]),
])
def test_windows(namespace, arguments, wanted):
    hub = namespace.create(3)
    for number, body in enumerate(numbered(range(10))):
        hub[number % 2].send(body, NOON_MS + 1000 * number)
    assert numbers(read(namespace, *arguments)) == wanted


def test_the_end_is_fixed_at_the_start(namespace):
    hub = namespace.create().fill(numbered(range(3)))
    namespace.before_attach = lambda: hub.fill(numbered([99]))
    assert numbers(read(namespace)) == [0, 1, 2]


def test_status(namespace, tmp_path):
    hub = namespace.create(3)
    for body in numbered(range(5)):
        hub[0].send(body)
        hub[1].send(body)
    read(namespace, "-c", tmp_path / "c")
    hub[0].send(b"{}")
    hub[0].first, hub[1].first = 2, 5
    rows = read(namespace, "-c", tmp_path / "c", "--status").records
    assert [[row[key] for key in ("partition", "first", "end", "position", "lag")]
            for row in rows] == [[0, 2, 6, 5, 1], [1, 5, 5, 5, 0], [2, 0, 0, 0, 0]]


def test_latest_is_stored_as_a_position(namespace, tmp_path):
    hub = namespace.create(2).fill(numbered([0]))
    arguments = "--from", "latest", "-c", tmp_path / "c"
    assert numbers(read(namespace, *arguments)) == []
    hub.fill(numbered([1, 2]))
    assert numbers(read(namespace, *arguments)) == [1, 2]


@pytest.mark.parametrize("first, left", [(7, [7, 8, 9]), (10, [])])
@pytest.mark.parametrize("while_attaching", [False, True])
def test_expired_events_are_never_passed_over_in_silence(namespace, tmp_path, first, left,
                                                         while_attaching):
    hub = namespace.create().fill(numbered(range(3)))
    read(namespace, "-c", tmp_path / "c")
    hub.fill(numbered(range(3, 10)))
    namespace.before_attach = lambda: setattr(hub[0], "first", first)
    if not while_attaching:
        namespace.before_attach()
    result = read(namespace, "-c", tmp_path / "c", status=78)
    assert not result.stdout and f" {first - 3} " in result.stderr
    assert "--skip-expired" in result.stderr
    assert numbers(read(namespace, "-c", tmp_path / "c", "--skip-expired")) == left
    hub.fill(numbered([10]))
    assert numbers(read(namespace, "-c", tmp_path / "c")) == [10]


def test_compaction_is_not_expiry(namespace, tmp_path):
    hub = namespace.create().fill(numbered(range(6)))
    for number in 1, 2, 4:
        hub[0].compact(number)
    assert numbers(read(namespace, "-c", tmp_path / "c")) == [0, 3, 5]


@pytest.mark.parametrize("events, age, words", [(9, 1, "recreated"), (1, 0, "past the end")])
def test_another_hub_under_the_same_name(namespace, tmp_path, events, age, words):
    old = namespace.create().fill(numbered(range(3)))
    read(namespace, "-c", tmp_path / "c")
    namespace.create().fill(numbered(range(events))).created = old.created + age
    assert words in read(namespace, "-c", tmp_path / "c", status=78).stderr
    assert numbers(read(namespace, "-c", tmp_path / "c", "--reset")) == list(range(events))


def test_following_finds_new_events_and_new_partitions(namespace):
    hub = namespace.create().fill(numbered([0]))
    with following(namespace) as process:
        assert take(process, 1) == [0]
        hub.fill(numbered([1]))
        assert take(process, 1) == [1]
        hub.partitions += namespace.create(name="spare").fill(numbered([2])).partitions
        assert take(process, 1) == [2]


@pytest.mark.parametrize("mishap, connections", [
    (lambda namespace: namespace.drop(), 2),
    (lambda namespace: namespace.detach("readers", "amqp:link:detach-forced"), 2),
    (lambda namespace: namespace.detach("readers", "amqp:unauthorized-access"), 2),
    (lambda namespace: namespace.end_sessions(), 2),
    (lambda namespace: namespace.detach("nodes", "amqp:link:detach-forced"), 1),
], ids=["drop", "detach", "unauthorised", "sessions", "idle-nodes"])
def test_reading_goes_on_where_it_was(namespace, mishap, connections):
    namespace.create(2).fill(numbered(range(100)))
    namespace.allowance = 37
    with following(namespace, "-n", 100) as process:
        seen = take(process, 37)
        questions = len(namespace.questions)
        mishap(namespace)
        tool.wait_for(lambda: len(namespace.questions) > questions)
        namespace.allowance = 100
        assert sorted(seen + take(process, 63)) == list(range(100))
        assert process.wait() == 0 and not process.stderr.read()
    assert namespace.accepted == connections


def test_a_silent_peer_is_noticed(namespace):
    hub = namespace.create().fill(numbered([0]))
    with following(namespace, "-X", "heartbeat=200") as process:
        assert take(process, 1) == [0]
        namespace.silent = True
        tool.wait_for(lambda: namespace.accepted > 1)
        namespace.silent = False
        hub.fill(numbered([1]))
        assert take(process, 1) == [1]


def test_throttling_is_waited_out_until_the_timeout(namespace):
    namespace.create().fill(numbered(range(3)))
    namespace.busy = 2
    assert numbers(read(namespace)) == [0, 1, 2]
    namespace.busy = 1000
    said = read(namespace, "--timeout", "1s", status=69).stderr.splitlines()[-1]
    tries = 1000 - namespace.busy
    # Only a second try shows that the first was answered in time.
    assert tries < 30 and ("was throttled" in said or tries < 2)


def test_questions_stay_under_the_limit_of_the_service(namespace):
    namespace.create(60).fill(numbered(range(60)))
    assert numbers(read(namespace)) == list(range(60))
    times = namespace.questions
    assert min(later - earlier for earlier, later in zip(times, times[50:])) >= 1


def test_a_stalled_reader_keeps_its_connection_and_its_memory(namespace):
    """Small events win a wide window, and then come large ones."""
    hub = namespace.create(32).fill(numbered(range(3200)))
    namespace.idle_seconds = 2
    with following(namespace) as process:
        assert sorted(take(process, 3200)) == list(range(3200))
        namespace.call(lambda: hub.fill(b'{"n":%d,"pad":"%s"}' % (number, b"x" * 200000)
                                        for number in range(480)))
        time.sleep(6)  # until the looks for new partitions are too rare to stand in for heartbeats
        assert sorted(take(process, 480)) == list(range(480))
        assert tool.SANITIZED or tool.peak_mebibytes(process) < 64
    assert namespace.accepted == 1


@pytest.mark.parametrize("small", [0, 3200], ids=["at once", "after small ones"])
def test_the_largest_events_fit_the_bound_on_memory(namespace, small):
    hub = namespace.create(32).fill(numbered(range(small)))
    with following(namespace) as process:
        take(process, small)
        tool.wait_for(lambda: len(namespace.readers()) == 32)
        namespace.call(lambda: hub.fill(b'{"n":%d,"pad":"%s"}' % (number, b"?" * 1_040_000)
                                        for number in range(96)))
        tool.wait_for(lambda: namespace.sent >= small + 8)
        time.sleep(0.5)
        assert sorted(take(process, 96)) == list(range(96))
        assert tool.SANITIZED or tool.peak_mebibytes(process) < 64

        # The partitions that are idle by now do not keep their turns.
        namespace.call(lambda: [hub[5].send(body) for body in numbered(range(9))])
        assert take(process, 9) == list(range(9))


def test_offsets_that_are_not_numbers_survive_a_failover(namespace, tmp_path):
    hub = namespace.create()
    for hub[0].segment, wanted in (b"1:", [0, 1]), (b"2:", [2, 3]):
        hub.fill(numbered(wanted))
        assert numbers(read(namespace, "-c", tmp_path / "c")) == wanted


def test_a_sixth_reader_is_told_why(namespace):
    namespace.create().fill(numbered([0]))
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            take(stack.enter_context(following(namespace)), 1)
        assert numbers(read(namespace, "--from", "1h")) == [0]
        take(stack.enter_context(following(namespace)), 1)
        said = read(namespace, status=70).stderr
    assert "maximum number of allowed receivers" in said and "-X group" in said


def test_only_an_epoch_that_was_asked_for_evicts(namespace):
    namespace.create().fill(numbered([0])).groups.add("mine")
    with following(namespace) as guest:
        take(guest, 1)
        assert [reader.epoch for reader in namespace.readers()] == [None]
        with following(namespace, "-X", "epoch=3") as owner:
            take(owner, 1)
            assert guest.wait() == 70 and b"higher epoch of '3'" in guest.stderr.read()
            assert "higher epoch '3' already exists" in read(namespace, status=70).stderr
            assert numbers(read(namespace, "-X", "group=mine")) == [0]


def test_what_does_not_exist(namespace):
    namespace.create().fill(numbered([0]))
    secret = namespace.connection_string("typo")
    assert "'typo' could not be found" in read(namespace, secret=secret, status=66).stderr
    assert "'nobody' could not" in read(namespace, "-X", "group=nobody", status=66).stderr
    assert "no partition 5" in read(namespace, "-p", 5, status=64).stderr
    read(namespace, "--consume", status=64)


def test_crashes_lose_nothing_and_repeat_nothing(namespace, tmp_path):
    (tmp_path / "secret").write_text(namespace.connection_string())

    def fill(bodies):
        namespace.create(4).fill(bodies)
        return "eventhubs://", "--secret-file", tmp_path / "secret"
    crash.survive(tmp_path, fill, seed=4, exactly_once=True)
