import contextlib
import json
import subprocess
import time

import pytest

import crash
import tool
from google_fake import Code, Failure
from google_tool import check_memory, expect, lines, rides, stop, strict, wait_until_steady
from pubsub_fake import PubSub
from relay import Relay

NOON = 1798804800 * 10**9  # 2027-01-01T12:00:00Z

GOOGLES_CLIENT = """
const {PubSub} = require('@google-cloud/pubsub');
const subscription = new PubSub({projectId: 'proj'}).subscription(process.argv[1]);
subscription.on('error', error => { throw error; });
subscription.on('message', async message => {
  const {id, data, attributes, orderingKey, publishTime, deliveryAttempt} = message;
  const outcome = await message.ackWithResponse().catch(error => error.errorCode);
  console.log(JSON.stringify([id, data.toString(), attributes, orderingKey,
                              publishTime.toISOString(), deliveryAttempt, outcome]));
});
"""


@pytest.fixture(scope="module")
def server():
    with PubSub() as fake:
        yield fake


@pytest.fixture
def pubsub(server):
    yield from strict(server)


def consume(subscription, count, *options, **details):
    return tool.run(*subscription.arguments, "--consume", "-n", count, *options, **details)


def following(subscription, *options):
    return tool.running(*subscription.arguments, "--consume", "-F", *options)


def test_googles_own_client_reads_the_fake_as_we_do(pubsub):
    if not (tool.NODE_MODULES / "@google-cloud/pubsub").exists():
        pytest.skip("run scripts/need-node")
    subscription = pubsub.create(exactly_once=True)
    subscription.counts_attempts = True
    subscription.publish([b"hello"], attributes={"a": "é"}, key="k", published=NOON + 7)
    subscription.failing[subscription.messages[0]] = ["PERMANENT_FAILURE_INVALID_ACK_ID"]
    environment = tool.environment({"NODE_PATH": tool.NODE_MODULES,
                                    "PUBSUB_EMULATOR_HOST": pubsub.address,
                                    "METADATA_SERVER_DETECTION": "none"})
    with subprocess.Popen(["node", "-e", GOOGLES_CLIENT, subscription.name], env=environment,
                          stdout=subprocess.PIPE) as node:
        try:
            seen = [json.loads(node.stdout.readline()) for _ in range(2)]
        finally:
            node.kill()
    message = ["10000000000000000", "hello", {"a": "é"}, "k", "2027-01-01T12:00:00.000000007Z"]
    assert sorted(seen) == [[*message, 1, "INVALID"], [*message, 2, "SUCCESS"]]
    assert subscription.backlog == 0

    tool.wait_for(lambda: not pubsub.streams)
    subscription.rewind()
    assert consume(subscription, 1, "-m").records == [{
        "source": subscription.name, "partition": None, "offset": 0, "id": message[0],
        "time": message[4], "event_time": None, "key": "k", "encoding": "text", "body": "hello",
        "headers": {"a": "é", "googclient_deliveryattempt": "3"}}]


def test_runs_that_end_by_silence(pubsub, tmp_path):
    """Each takes five seconds, so they run side by side."""
    drained, looked_at = pubsub.create(rides(0, 500), name="rides"), pubsub.create(rides(0, 9))
    lost = pubsub.create([b"1"])
    with contextlib.ExitStack() as stack:
        relay = stack.enter_context(Relay(pubsub.port))
        cron, look, cut_off = (stack.enter_context(run) for run in [
            tool.running(*"pubsub://proj/rides --consume -c rides.ckpt -o rides.ndjson".split(),
                         env={"PUBSUB_EMULATOR_HOST": pubsub.address}, cwd=tmp_path),
            tool.running(*looked_at.arguments, "-X", "peek=hold", "-X", "prefetch=4"),
            tool.running(lost.arguments[0], "--consume", "--timeout", "1s", "-X",
                         f"endpoint=http://{relay.address}")])
        cut_off.stdout.readline()
        # A stall can use up its short timeout before the network is cut.
        tool.wait_for(lambda: lost.backlog == 0 or cut_off.poll())
        relay.freeze(new_ones_too=True)
        tool.wait_for(lambda: drained.backlog == 0)
        while cron.poll() is None:
            drained.publish([b"0"])
            time.sleep(0.2)
        assert (cron.returncode, cron.stderr.read()) == (0, b"")
        written = (tmp_path / "rides.ndjson").read_bytes().split()
        assert written == rides(0, 500) + [b"0"] * (len(drained.messages) - drained.backlog - 500)
        assert look.wait() == 65 and b"limit of 4" in look.stderr.read()
        assert cut_off.wait() == 69


def test_a_look_gives_every_message_back(pubsub):
    subscription = pubsub.create(rides(0, 3000))
    with tool.running(*subscription.arguments, "-X", "peek=hold", "--idle", "1m") as process:
        expect(process, rides(0, 3000))
        subscription.repeat(subscription.messages[:5])
        subscription.publish([b"7"])
        expect(process, [b"7"])
        stop(process)
    assert not pubsub.calls["Acknowledge"] and not subscription.leases
    assert subscription.backlog == 3001


def test_a_count_takes_no_more_and_hides_none(pubsub):
    subscription = pubsub.create(rides(0, 100))
    assert consume(subscription, 5).stdout == lines(rides(0, 5))
    assert subscription.backlog == 95 and pubsub.most_outstanding == 5
    assert consume(subscription, 1, "-w", "passenger_count == 1", "--discard").stdout \
        == lines(rides(7, 8))
    assert subscription.backlog == 92 and not subscription.leases


def test_a_reader_that_leaves_early_has_nothing_unread_acknowledged(pubsub):
    subscription = pubsub.create(rides(0, 1000))
    with tool.running(*subscription.arguments, "--consume", bufsize=0) as process:
        expect(process, rides(0, 5))
        process.stdout.close()
        process.wait(30)
    assert subscription.backlog >= 995 and not subscription.leases


@pytest.mark.parametrize("exactly_once", [False, True])
def test_thousands_of_acknowledgements_are_split(pubsub, tmp_path, exactly_once):
    subscription = pubsub.create(rides(0, 3000), exactly_once)
    pubsub.batch, pubsub.stutters = 3000, True
    pubsub.faults["Acknowledge"] = [None, Failure(Code.UNAVAILABLE), Failure(Code.ABORTED)]
    assert consume(subscription, 3000).stdout == lines(rides(0, 3000))
    assert subscription.backlog == 0 and 100 < pubsub.most_ids <= 2500


def test_empty_replies_and_the_largest_message(pubsub):
    bodies = [*rides(0, 3), b'"%s"' % (b"?" * (10**7 - 2)), *rides(3, 6)]
    subscription = pubsub.create(bodies)
    pubsub.batch, pubsub.stutters = 2, True
    assert consume(subscription, 7).stdout == lines(bodies) and subscription.backlog == 0


def test_leases_are_extended_while_stdout_is_blocked(pubsub):
    bodies = [b'[%d,"%s"]' % (n, b"?" * 50_000) for n in range(250)]
    subscription = pubsub.create(bodies, exactly_once=True)
    with following(subscription, "-X", "heartbeat=400") as process:
        wait_until_steady(lambda: len(subscription.leases))
        # Should a stall have the stream replaced, what the next one brings would wait unread.
        leases = list(subscription.leases.values())
        held = [lease for lease in leases if lease.stream is leases[0].stream]
        for _ in range(3):
            with pubsub.lock:
                for lease in held:
                    lease.ends -= 30
            tool.wait_for(lambda: min(lease.ends for lease in held) > time.monotonic() + 50)
        assert subscription.backlog == 250 and pubsub.most_outstanding < 200
        expect(process, bodies)
        tool.wait_for(lambda: subscription.backlog == 0)
        stop(process)
    assert subscription.expired == 0


def test_a_stream_that_stops_answering_is_replaced(pubsub):
    subscription = pubsub.create([b"1"])
    with following(subscription, "-X", "heartbeat=200", "-v") as process:
        expect(process, [b"1"])
        tool.wait_for(lambda: subscription.backlog == 0)
        calls, pubsub.lax = pubsub.calls["StreamingPull"], True
        tool.wait_for(lambda: pubsub.calls["StreamingPull"] > calls)
        assert "went silent" in stop(process)


def test_a_server_that_ignores_flow_control_is_held_back(pubsub):
    subscription = pubsub.create([b'"%s"' % (b"?" * 100_000)] * 1000)
    pubsub.lax = True
    with following(subscription) as process:
        assert wait_until_steady(lambda: len(subscription.issued)) < 500
        check_memory(process, 64)


@pytest.mark.parametrize("mode", [["--consume"], ["-X", "peek=hold"]])
def test_the_largest_messages_fit_the_bound_on_memory(pubsub, mode):
    subscription = pubsub.create([b'"%s"' % (b"?" * (10**7 - 2))] * 7)
    with tool.running(*subscription.arguments, *mode) as process:
        wait_until_steady(lambda: subscription.leases and tool.peak_mebibytes(process))
        for _ in range(7):
            assert len(process.stdout.readline()) == 10**7 + 1
        check_memory(process, 64)


def test_the_largest_look_fits_the_bound_on_memory(pubsub):
    subscription = pubsub.create([b"1"] * 100_000)
    with tool.running(*subscription.arguments, "-X", "peek=hold", "-X", "heartbeat=2000",
                      "--idle", "1m") as process:
        assert process.stdout.read(200_000) == b"1\n" * 100_000
        extended = pubsub.calls["ModifyAckDeadline"]
        tool.wait_for(lambda: pubsub.calls["ModifyAckDeadline"] > extended + 40)
        check_memory(process, 56)


def test_duplicates_are_dropped_and_acknowledged(pubsub):
    subscription = pubsub.create(rides(0, 10))
    with following(subscription) as process:
        tool.wait_for(lambda: subscription.leases)
        subscription.repeat(subscription.messages[:3])
        expect(process, rides(0, 10))
        tool.wait_for(lambda: subscription.backlog == 0)
        subscription.repeat(subscription.messages[5:])
        subscription.publish(rides(0, 1))
        expect(process, rides(0, 1))
        tool.wait_for(lambda: subscription.backlog == 0)
        assert stop(process) == ""


def test_acknowledgements_that_fail_one_by_one(pubsub, tmp_path):
    """So many fail that their causes would not fit one header, were they sent together."""
    subscription = pubsub.create(rides(0, 900), exactly_once=True)
    for number, message in enumerate(subscription.messages):
        subscription.failing[message] = [
            ["TRANSIENT_FAILURE_UNORDERED_ACK_ID"], ["PERMANENT_FAILURE_INVALID_ACK_ID"], []
        ][number % 3]
    with following(subscription, "-c", tmp_path / "ckpt", "-o", tmp_path / "out") as process:
        tool.wait_for(lambda: subscription.backlog == 0)
        stop(process)
    assert (tmp_path / "out").read_bytes() == lines(rides(0, 900))
    assert [message.deliveries for message in subscription.messages] == [1, 2, 1] * 300
    assert len(pubsub.peers) == 1


def test_what_could_not_be_acknowledged_is_not_written_again(pubsub, tmp_path):
    subscription = pubsub.create(rides(0, 5))
    options = ["-c", tmp_path / "ckpt", "-o", tmp_path / "out"]
    pubsub.faults["Acknowledge"] = [Failure(Code.UNAVAILABLE)] * 100
    pubsub.forgets_readers = True
    errors = consume(subscription, 5, *options, "--timeout", "1s", status=69).stderr
    assert "cannot acknowledge" in errors or not pubsub.calls["Acknowledge"]
    assert subscription.backlog == 5
    written = (tmp_path / "out").read_bytes().count(b"\n")  # 5, unless a stall used up the second
    pubsub.faults.clear()
    tool.wait_for(lambda: not pubsub.streams)
    subscription.expire()
    subscription.publish(rides(5, 6))
    consume(subscription, 6 - written, *options)
    assert (tmp_path / "out").read_bytes() == lines(rides(0, 6)) and subscription.backlog == 0
    assert b"1000000000000000" not in (tmp_path / "ckpt").read_bytes()


def test_ack_ids_outlive_their_stream(pubsub):
    subscription = pubsub.create(rides(0, 5))
    with following(subscription) as process:
        tool.wait_for(lambda: subscription.leases)
        pubsub.end_streams(Failure(Code.UNAVAILABLE))
        tool.wait_for(lambda: pubsub.calls["StreamingPull"] == 2)
        subscription.publish(rides(5, 6))
        expect(process, rides(0, 6))
        assert stop(process) == ""
    assert [message.deliveries for message in subscription.messages] == [1] * 6
    assert subscription.backlog == 0


def test_an_emulator_with_nothing_to_say_is_an_empty_subscription(pubsub):
    pubsub.lax = True
    result = tool.run(*pubsub.create().arguments, "--consume", "--idle", "100ms")
    assert (result.stdout, result.stderr) == (b"", "")
    assert pubsub.headers["x-goog-request-params"].startswith("subscription=projects%2Fproj%2F")


@pytest.mark.parametrize("method, code, status, advice", [
    ("StreamingPull", Code.NOT_FOUND, 66, "check each part"),
    ("StreamingPull", Code.PERMISSION_DENIED, 77, "roles/pubsub.subscriber"),
    ("StreamingPull", Code.FAILED_PRECONDITION, 70, "FAILED_PRECONDITION"),
    ("Acknowledge", Code.PERMISSION_DENIED, 77, "roles/pubsub.subscriber"),
])
def test_refusals_by_the_server(pubsub, method, code, status, advice):
    pubsub.faults[method] = [Failure(code, "naïve\x1b\nreason")] * 100
    errors = consume(pubsub.create([b"1"]), 1, status=status).stderr
    assert advice in errors and "naïve" in errors and "\x1b" not in errors
    assert errors.count("\n") == 1


def test_a_quota_is_waited_for_until_the_timeout(pubsub):
    pubsub.faults["StreamingPull"] = [Failure(Code.RESOURCE_EXHAUSTED, "over the quota")] * 100
    subscription = pubsub.create([b"1"])
    assert "over the quota" in tool.first_outage(*subscription.arguments, "--consume")
    errors = consume(subscription, 1, "--timeout", "300ms", status=69).stderr
    assert "--timeout" in errors and errors.count("\n") == 1


def test_status_and_the_whole_name(pubsub):
    name = pubsub.create([b"1"]).name
    assert tool.run(f"pubsub://projects/proj/subscriptions/{name}", "--status", "-X",
                    pubsub.endpoint).records == [
        {"source": name, **dict.fromkeys(["partition", "first", "end", "position", "lag"])}]
    tool.run("pubsub://proj/none", "--status", "-X", pubsub.endpoint, status=66)
    assert not pubsub.calls["StreamingPull"]


@pytest.mark.parametrize("arguments, complaint", [
    ("pubsub://proj/a", "-X peek=hold"),
    ("pubsub://proj/a --consume -X peek=hold", "is for a look"),
    ("pubsub://proj/a --consume -X prefetch=0", "1 or more"),
    ("pubsub://proj/a -X peek=hold --from 3", "no offsets"),
    ("pubsub://proj/a --consume --from 2h", "--from"),
    ("pubsub://proj --consume", "PROJECT/SUBSCRIPTION"),
    ("pubsub://projects/proj/topics/a --consume", "PROJECT/SUBSCRIPTION"),
])
def test_usage(pubsub, arguments, complaint):
    assert complaint in tool.run(*arguments.split(), "-X", pubsub.endpoint, status=64).stderr
    assert not pubsub.calls


@pytest.mark.parametrize("exactly_once", [False, True])
def test_crashes(pubsub, tmp_path, exactly_once):
    pubsub.batch, pubsub.forgets_readers = 40, True
    crash.survive(tmp_path, lambda bodies: [
        *pubsub.create(bodies, exactly_once).arguments, "--consume", "-F"],
        seed=f"pubsub{exactly_once}",
        is_drained=lambda: not any(each.backlog for each in pubsub.subscriptions.values()))
