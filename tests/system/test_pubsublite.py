import collections
import fcntl
import random
import signal
import sys
import termios
import time

import pytest

import crash
import tool
from google_fake import MIB, Code, Failure
from google_tool import check_memory, expect, lines, rides, stop, strict, take, wait_until_steady
from lite_fake import PARENT, RIVAL, Lite, Partition

NOON = 1798804800 * 10**9  # 2027-01-01T12:00:00Z
SECOND = 10**9


@pytest.fixture(scope="module")
def server():
    with Lite() as fake:
        yield fake


@pytest.fixture
def lite(server):
    yield from strict(server)


def offsets(subscription, *options):
    return [record["offset"] for record
            in tool.run(*subscription.arguments, "-f", "@offset", *options).records]


def unread_bytes(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_a_look_reads_every_partition_from_its_cursor_and_moves_none(lite):
    subscription = lite.create(rides(0, 9), partitions=3)
    subscription.append(Partition())
    subscription[1].cursor = 2
    result = tool.run(*subscription.arguments)
    assert sorted(result.stdout.split()) == sorted(set(rides(0, 9)) - {*rides(1, 2), *rides(4, 5)})
    assert result.stderr == "" and subscription.cursors == [None, 2, None, None]


def test_fields_from_a_publish_time(lite):
    subscription = lite.create(partitions=2, name="rides")
    for n, body in enumerate(rides(0, 4)):
        subscription[0].publish(body, published=NOON + n - 2)
    subscription[1].publish(b"{}", published=NOON - 1)
    result = tool.run("pubsublite://123/us-central1-a/rides", "--from", "2027-01-01T12:00:00Z",
                      "-f", "ride_id,passenger_count", "-X", lite.endpoint)
    assert result.stdout == lines(rides(2, 4)) and lite.sent == 2


def test_metadata(lite):
    subscription = lite.create()
    subscription[0].publish(b"\0\xff", key=b"\xfe", published=NOON + 5, happened=NOON - SECOND,
                            attributes={"one": [b"a"], 'm"any': [b"", b"\xff"], "none": []})
    subscription[0].publish(b"", key="é".encode(), published=NOON)
    common = {"source": subscription.name, "partition": 0, "id": None}
    first, second = tool.run(*subscription.arguments, "-m").records
    assert first == {**common, "offset": 0, "time": "2027-01-01T12:00:00.000000005Z",
                     "event_time": "2027-01-01T11:59:59Z", "key": {"base64": "/g=="},
                     "headers": {"one": "a", 'm"any': ["", {"base64": "/w=="}], "none": []},
                     "encoding": "binary", "body": {"base64": "AP8="}}
    assert [second[key] for key in ("key", "event_time", "body")] == ["é", None, None]
    assert not second["headers"]


@pytest.mark.parametrize("options, wanted", [
    ("", [4, 8, 9]), ("--from earliest", [0, 1, 4, 8, 9]), ("--from latest", []),
    ("--from 2", [4, 8, 9]), ("--from 1 --until 9", [1, 4, 8]), ("--tail 4", [1, 4, 8, 9]),
    ("--from 2027-01-01T12:00:02Z --until 2027-01-01T12:00:09Z", [4, 8]),
    ("--from 2027-01-01T12:00:25Z -X time=event", [1, 8]),
    ("--from 2027-01-01T12:00:09Z --until 2027-01-01T12:00:25Z -X time=event", [4, 9]),
    ("--from 1969-12-31T23:59:59.5Z", [0, 1, 4, 8, 9]), ("--from 2028-01-01", []),
])
def test_windows_over_gaps(lite, options, wanted):
    subscription = lite.create()
    partition = subscription[0]
    for partition.head, happened in (0, 5), (1, 30), (4, 20), (8, 40), (9, None):
        partition.publish(b"{}", published=NOON + partition.head * SECOND,
                          happened=happened and NOON + happened * SECOND)
    partition.cursor = 2
    assert offsets(subscription, *options.split()) == wanted


def test_publish_times_may_step_back(lite):
    subscription = lite.create()
    for seconds in 0, 11, 9, 3600:
        subscription[0].publish(b"{}", published=NOON + seconds * SECOND)
    subscription[0].publish(b"{}", published=NOON)  # shows whether reading went on to the head
    until = ["--until", "2027-01-01T12:00:10Z"]
    assert offsets(subscription, *until) == [0, 2]
    assert offsets(subscription, *until, "--consume") == [0] and subscription.cursors == [1]


def test_a_partition_that_ends_in_a_gap_ends_the_run(lite):
    subscription = lite.create(rides(0, 2))
    subscription[0].head = 7
    assert offsets(subscription, "--consume") == [0, 1] and subscription.cursors == [7]


@pytest.mark.parametrize("seed", range(3))
def test_any_sizes_and_batches_come_whole_and_in_order(lite, seed):
    chance = random.Random(seed)
    lite.batch, lite.batch_bytes = chance.choice([3, 50, 1000]), chance.choice([5000, MIB])
    bodies = [b'[%d,"%s"]' % (n, b"x" * int(2 ** chance.uniform(0, 18))) for n in range(300)]
    count = chance.choice([1, 7, 40])
    records = tool.run(*lite.create(bodies, count).arguments, "-f", "@partition,all=$").records
    for number in range(count):
        assert [record["all"] for record in records if record["partition"] == number] \
            == tool.parse(lines(bodies[number::count]))


def test_tokens_are_refunded_by_stored_size(lite):
    """Together the messages cost more than one grant, of either kind."""
    bodies = [b"%d" % n for n in range(50_000)]
    assert tool.run(*lite.create(bodies).arguments).stdout == lines(bodies)


def test_the_largest_message_follows_small_ones(lite):
    bodies = [*rides(0, 5000), b'"%s"' % (b"?" * (10 * MIB - 2)), *rides(0, 1)]
    assert tool.run(*lite.create(bodies).arguments).stdout == lines(bodies)


def test_many_partitions_share_one_bound_on_memory(lite):
    subscription = lite.create([b'"%s"' % (b"?" * 100_000)] * 40)
    subscription += [Partition() for _ in range(31)]
    for partition in subscription[1:]:
        partition.messages, partition.head = subscription[0].messages, subscription[0].head
    with tool.running(*subscription.arguments, "-F") as process:
        wait_until_steady(lambda: lite.sent)
        for _ in range(32 * 40):
            assert len(process.stdout.readline()) == 100_003
        check_memory(process, 64)


def test_the_largest_messages_fit_the_bound_on_memory(lite):
    subscription = lite.create([b'"%s"' % (b"?" * (10 * MIB - 2))] * 8, partitions=4)
    with tool.running(*subscription.arguments, "-F") as process:
        wait_until_steady(lambda: tool.peak_mebibytes(process))
        for _ in range(8):
            assert len(process.stdout.readline()) == 10 * MIB + 1
        check_memory(process, 64)


def test_more_partitions_than_one_connection_carries(lite):
    subscription = lite.create(rides(0, 120), partitions=120)
    with tool.running(*subscription.arguments, "-F") as process:
        assert len({record["ride_id"] for record in take(process, 120)}) == 120
    assert len(lite.peers) > 1


def test_consume_commits_what_was_delivered_and_no_more(lite):
    subscription = lite.create(rides(0, 10))
    assert offsets(subscription, "--consume", "-n", 4) == [0, 1, 2, 3]
    assert subscription.cursors == [4]
    lite.faults["StreamingCommitCursor"] = [Failure(Code.UNAVAILABLE)]
    assert offsets(subscription, "--consume") == [4, 5, 6, 7, 8, 9]
    assert offsets(subscription, "--consume") == [] and subscription.cursors == [10]


def test_a_reader_that_leaves_early_commits_nothing_unread(lite):
    subscription = lite.create(rides(0, 5000))
    with tool.running(*subscription.arguments, "--consume") as process:
        expect(process, rides(0, 5))
        process.stdout.close()
        process.wait()
    assert (subscription[0].cursor or 0) < 300


def test_a_stalled_reader_stays_connected_and_a_signal_commits_what_it_took(lite):
    bodies = [b'[%d,"%s"]' % (n, b"?" * 100_000) for n in range(300)]
    subscription = lite.create(bodies)
    with tool.running(*subscription.arguments, "-F", "--consume", "-X", "heartbeat=300") as process:
        assert wait_until_steady(lambda: lite.sent) < 300
        streams = lite.calls["Subscribe"]
        time.sleep(1)
        assert lite.calls["Subscribe"] == streams and subscription.cursors == [None]
        expect(process, bodies)
        assert stop(process) == ""
    assert subscription.cursors == [300]


def test_status(lite):
    subscription = lite.create(rides(0, 20), partitions=4)
    subscription[0].expire(2)
    subscription[0].cursor, subscription[1].cursor, subscription[3].cursor = 3, 0, 5
    records = tool.run(*subscription.arguments, "--status").records
    assert [[record[key] for key in ("partition", "first", "end", "position")]
            for record in records] == [[0, 2, 5, 3], [1, 0, 5, 0], [2, 0, 5, None], [3, 0, 5, 5]]
    assert [records[n]["lag"] for n in (0, 1, 3)] == [2, 5, 0] and not lite.calls["Subscribe"]


def test_a_checkpoint_holds_latest_and_notices_expiry(lite, tmp_path):
    subscription = lite.create(rides(0, 3))
    options = ["-c", tmp_path / "ckpt", "--from", "latest"]
    assert offsets(subscription, *options) == []
    subscription.publish(rides(3, 5))
    assert offsets(subscription, *options) == [3, 4]
    subscription.publish(rides(5, 9))
    subscription[0].expire(7)
    assert "2 messages" in tool.run(*subscription.arguments, *options, status=78).stderr
    assert offsets(subscription, *options, "--skip-expired") == [7, 8]
    subscription[0].head = 8
    assert "past the end" in tool.run(*subscription.arguments, *options, status=78).stderr


def test_following_outlasts_broken_streams_and_finds_new_partitions(lite):
    subscription = lite.create(rides(0, 2))
    with tool.running(*subscription.arguments, "-F") as process:
        expect(process, rides(0, 2))
        for n, failure in enumerate([Failure(Code.UNAVAILABLE), None, Failure(Code.INTERNAL)], 2):
            lite.end_streams(failure)
            subscription.publish(rides(n, n + 1))
            expect(process, rides(n, n + 1))
        with lite.lock:
            subscription.append(Partition())
            subscription[1].publish(b"7")
        expect(process, [b"7"])

        time.sleep(1.1)  # a stream that has lasted a second is opened again alone
        peers = len(lite.peers)
        subscription[0].reader.end(Failure(Code.UNAVAILABLE))
        subscription.publish([b"8"])
        expect(process, [b"8"])
        assert stop(process) == "" and len(lite.peers) == peers


@pytest.mark.parametrize("checkpointed", [False, True])
def test_after_a_seek_the_checkpoint_wins_or_else_the_cursor(lite, tmp_path, checkpointed):
    subscription = lite.create(rides(0, 5))
    options = ["-c", tmp_path / "ckpt"] * checkpointed
    with tool.running(*subscription.arguments, "-F", "--consume", *options) as process:
        expect(process, rides(0, 5))
        subscription.seek(2)
        subscription.publish(rides(5, 6))
        expect(process, rides(5 if checkpointed else 2, 6))
        tool.wait_for(lambda: subscription.cursors == [6])
        assert ("checkpoint wins" if checkpointed else "server's cursor") in stop(process)


def test_a_late_commit_does_not_undo_a_seek(lite):
    subscription = lite.create(rides(0, 50))
    with tool.running(*subscription.arguments, "-F", "--consume", bufsize=0) as process:
        expect(process, rides(0, 1))
        subscription[0].head = 90
        lite.batch = 0
        subscription.seek(10)
        tool.wait_for(lambda: subscription.cursors == [10])
        expect(process, rides(1, 50))
        time.sleep(0.3)
        stop(process)
    assert subscription.cursors == [10]


def test_a_seek_made_while_nobody_read_is_honoured(lite):
    subscription = lite.create(rides(0, 5))
    subscription[0].cursor = 5
    subscription.seek(3)
    assert offsets(subscription, "--consume") == [3, 4]


def test_a_reader_that_is_displaced_says_so_and_goes_on(lite):
    subscription = lite.create(rides(0, 1))
    with tool.running(*subscription.arguments, "-F") as process:
        expect(process, rides(0, 1))
        process.send_signal(signal.SIGSTOP)  # or each could displace the other until one yields
        assert offsets(subscription) == [0]
        process.send_signal(signal.SIGCONT)
        subscription.publish(rides(1, 2))
        expect(process, rides(1, 2))
        assert stop(process).count("another reader") == 1


@pytest.mark.parametrize("keeps_position", [False, True])
def test_only_a_look_yields_to_a_reader_that_keeps_coming_back(lite, tmp_path, keeps_position):
    subscription = lite.create()
    with tool.running(*subscription.arguments, "-F",
                      *["-c", tmp_path / "ckpt"] * keeps_position) as process:
        for body in rides(0, 3):
            subscription.publish([body])
            expect(process, [body])
            subscription[0].reader.end(RIVAL)
        if keeps_position:
            subscription.publish([b"7"])
            expect(process, [b"7"])
        else:
            assert process.wait(30) == 70 and b"another subscription" in process.stderr.read()


def test_a_stream_that_the_server_forgot_is_opened_again(lite):
    subscription = lite.create(rides(0, 1))
    with tool.running(*subscription.arguments, "-F", "-X", "heartbeat=400") as process:
        expect(process, rides(0, 1))
        subscription[0].reader.forgotten = True
        subscription.publish(rides(1, 2))
        expect(process, rides(1, 2))
        assert stop(process) == ""


def test_readers_share_the_assigned_partitions(lite, tmp_path):
    subscription = lite.create(rides(0, 40), partitions=4)
    options = [*subscription.arguments, "--consume", "-F", "-X", "partitions=assigned", "-o"]
    outputs = [tmp_path / "first", tmp_path / "second"]

    with tool.running(*options, outputs[0]) as first:
        tool.wait_for(lambda: outputs[0].exists() and outputs[0].read_bytes().count(b"\n") == 40)
        with tool.running(*options, outputs[1]) as second:
            tool.wait_for(lambda: list(subscription.members.values()) == [{0, 2}, {1, 3}])
            subscription.publish(rides(40, 80))
            tool.wait_for(lambda: subscription.cursors == [20] * 4)
            stop(second)
        subscription.publish(rides(80, 120))
        tool.wait_for(lambda: subscription.cursors == [30] * 4)
        stop(first)
    first, second = (output.read_bytes().split() for output in outputs)
    assert sorted(first + second) == sorted(rides(0, 120))
    assert sorted(second) == sorted(rides(40, 80)[1::2])


def test_a_partition_taken_away_with_output_pending_is_not_committed_late(lite):
    subscription = lite.create(rides(0, 20), partitions=2)
    options = [*subscription.arguments, "--consume", "-F", "-X", "partitions=assigned"]
    with tool.running(*options) as stalled:
        tool.wait_for(lambda: unread_bytes(stalled.stdout) == len(lines(rides(0, 20))))
        with tool.running(*options) as other:
            expect(other, rides(0, 20)[1::2])
            subscription[1].publish(b"7")
            lite.wake()
            expect(other, [b"7"])
            tool.wait_for(lambda: subscription.cursors == [None, 11])
            take(stalled, 20)
            tool.wait_for(lambda: subscription[0].cursor == 10)
            stop(stalled)
            assert subscription[1].commits == sorted(subscription[1].commits)


def test_the_subscriber_role_needs_the_topic(lite):
    subscription = lite.create(rides(0, 1))
    topic = subscription.name + "-topic"
    errors = tool.run(*subscription.arguments, "-X", "topic=other", status=64).stderr
    assert f"belongs to {PARENT}/topics/{topic}" in errors
    lite.denied = {"GetSubscription"}
    errors = tool.run(*subscription.arguments, status=77).stderr
    assert "roles/pubsublite.viewer" in errors and "-X topic=" in errors
    for name in topic, f"{PARENT}/topics/{topic}":
        assert offsets(subscription, "-X", f"topic={name}") == [0]


def test_a_quota_is_waited_for_without_starting_over(lite):
    subscription = lite.create(rides(0, 3), partitions=3)
    lite.faults["ComputeHeadCursor"] = [None, Failure(Code.RESOURCE_EXHAUSTED)]
    assert collections.Counter(offsets(subscription)) == {0: 3}
    assert lite.calls["ComputeHeadCursor"] == 4


def test_refusals_by_the_server(lite):
    errors = tool.run("pubsublite://123/us-central1-a/no", "-X", lite.endpoint, status=66).stderr
    assert "subscriptions/no" in errors and "not found: 100% sure" in errors
    subscription = lite.create(rides(0, 1))
    lite.denied = {"StreamingCommitCursor"}
    assert "cannot commit" in tool.run(*subscription.arguments, "--consume", status=77).stderr
    subscription.exports = True
    assert "exports to Pub/Sub" in tool.run(*subscription.arguments, status=64).stderr


@pytest.mark.parametrize("arguments, complaint", [
    ("pubsublite://123/rides", "PROJECT/LOCATION/SUBSCRIPTION"),
    ("pubsublite://123/us-central1/a/b", "PROJECT/LOCATION/SUBSCRIPTION"),
    ("pubsublite://me@123/us-central1/a", "PROJECT/LOCATION/SUBSCRIPTION"),
    ("pubsublite://123/us.example:1/a", "no region or zone"),
    ("pubsublite://123/us-central1/a -X topic=a/b", "-X topic takes"),
    ("pubsublite://123/us-central1/a -X partitions=assigned", "needs --consume"),
    ("pubsublite://123/us-central1/a -X partitions=assigned --consume -p 0", "server chooses"),
])
def test_usage(lite, arguments, complaint):
    assert complaint in tool.run(*arguments.split(), "-X", lite.endpoint, status=64).stderr
    assert not lite.calls


@pytest.mark.parametrize("options", [[], ["--consume"]])
def test_crashes(lite, tmp_path, options):
    lite.batch = 40
    crash.survive(tmp_path, lambda bodies: lite.create(bodies, 3).arguments + options,
                  seed=f"lite{options}")
