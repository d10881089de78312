"""Kafka against librdkafka's mock cluster, with kcat as the other party."""
import concurrent.futures
import contextlib
import json
import signal
import socket
import subprocess
import time

import pytest

import crash
import kafka_mock
import tool

# The mock's first rebalance takes 3 s, which a session must outlast; later ones nearly a session.
QUICK = ["-X", "session.timeout.ms=3500", "-X", "heartbeat.interval.ms=100"]


@pytest.fixture(scope="module")
def cluster():
    with kafka_mock.Cluster(brokers=2) as started:
        yield started


def numbered(numbers, padding=0):
    return [b'{"n":%d,"pad":"%s"}' % (number, b"x" * padding) for number in numbers]


def numbers_in(records):
    return sorted(record["n"] for record in records)


def member(cluster, topic, *arguments):
    return [cluster.url(topic), "--consume", "-X", f"group={topic}", *QUICK, *arguments]


def positions(cluster, topic):
    rows = tool.run(cluster.url(topic), "--status", "-X", f"group={topic}").records
    return [row["position"] for row in rows]


def lines_of(path):
    return tool.parse(path.read_bytes()) if path.exists() else []


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_we_read_what_kcat_reads(cluster, codec):
    topic = cluster.fill((b"k%d|%s" % pair for pair in enumerate(numbered(range(300), 50))), 3,
                         "-K|", "-H", "from=kcat", "-z", codec)
    ours = tool.run(cluster.url(topic), "-m").records
    theirs = kafka_mock.kcat_records(cluster.brokers, topic)
    assert len(ours) == 300
    assert {(each["partition"], each["offset"]): (each["key"], each["headers"], each["body"])
            for each in ours} == {
        (each["partition"], each["offset"]):
            (each["key"], dict([each["headers"]]), json.loads(each["payload"])) for each in theirs}


def test_each_message_once_whatever_is_killed(cluster, tmp_path):
    crash.survive(tmp_path, lambda bodies: [cluster.url(cluster.fill(bodies, 3))], seed="kafka")


def test_a_message_of_ten_megabytes(cluster, tmp_path):
    topic, body = cluster.create(), tmp_path / "body"
    body.write_bytes(numbered([7], 10 << 20)[0])
    kafka_mock.kcat(cluster.brokers, "-Pt", topic, "-X", "message.max.bytes=20000000", body)
    assert tool.run(cluster.url(topic), "-f", "n").records == [{"n": 7}]


def test_a_stalled_reader_bounds_the_memory_of_32_partitions(cluster):
    topic = cluster.fill(numbered(range(96_000), 900), 32, "-X", "batch.size=100000")
    with tool.running(cluster.url(topic)) as process:
        assert process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        assert tool.SANITIZED or tool.peak_mebibytes(process) < 64
        assert sum(1 for _ in process.stdout) == 96_000 - 1
        assert process.wait(30) == 0


def a_group_commits_only_what_was_delivered(cluster, _):
    topic = cluster.fill(numbered(range(1000)))
    group = ["-X", f"group={topic}"]
    assert len(tool.run(cluster.url(topic), *group).records) == 1000
    assert positions(cluster, topic) == [None]

    cluster.fail_next(kafka_mock.OFFSET_COMMIT, kafka_mock.REBALANCE_IN_PROGRESS)
    assert numbers_in(tool.run(*member(cluster, topic, "-n", 5)).records) == [0, 1, 2, 3, 4]
    assert positions(cluster, topic) == [5]
    assert tool.run(cluster.url(topic), *group, "-n", 1, "-f", "n").records == [{"n": 5}]

    # Like head: it takes a few lines and goes, and the rest lie unread in the pipe.
    with tool.running(*member(cluster, topic), bufsize=0) as process:
        taken = process.stdout.read(100).count(b"\n")
        process.stdout.close()
        assert process.wait(30) == -signal.SIGPIPE
    resumed = kafka_mock.kcat(cluster.brokers, "-G", topic, *QUICK, "-c", 1, "-f", "%o", topic)
    assert 5 <= int(resumed) <= 5 + taken


def share_a_topic(cluster, strategy, folder):
    topic = cluster.create(4)
    sent, outputs = [], [folder / f"{strategy}-first", folder / f"{strategy}-second"]

    def start(stack, output):
        return stack.enter_context(tool.running(*member(
            cluster, topic, "-F", "-o", output, "-X", f"partition.assignment.strategy={strategy}")))

    def send_a_round():
        for partition in range(4):
            numbers = range(len(sent), len(sent) + 25)
            cluster.produce(topic, partition, numbered(numbers))
            sent.extend(numbers)

    def wait_for_all():
        tool.wait_for(lambda: {each["n"] for output in outputs for each in lines_of(output)}
                      == set(sent), 60)

    def stop(process):
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
        assert process.stderr.read() == b""

    with contextlib.ExitStack() as stack:
        first = start(stack, outputs[0])
        send_a_round()
        wait_for_all()
        second = start(stack, outputs[1])
        while not lines_of(outputs[1]):
            time.sleep(0.3)
            send_a_round()
            wait_for_all()
        stop(first)
        send_a_round()
        wait_for_all()
        stop(second)
    assert positions(cluster, topic) == [len(sent) // 4] * 4


def two_members_deliver_everything_through_rebalances(cluster, folder):
    share_a_topic(cluster, "range", folder)


def two_members_deliver_everything_through_cooperative_rebalances(cluster, folder):
    share_a_topic(cluster, "cooperative-sticky", folder)


def a_member_whose_output_is_blocked_stays_in_the_group(cluster, _):
    topic = cluster.fill(numbered(range(20_000), 900), 8, "-X", "batch.size=100000")
    with tool.running(*member(cluster, topic, "-v", "-X", "max.poll.interval.ms=3500")) as process:
        assert process.stdout.readline()
        time.sleep(5)
        assert sum(1 for _ in process.stdout) == 20_000 - 1
        assert process.wait(30) == 0 and b" revoked " not in process.stderr.read()
    assert sum(positions(cluster, topic)) == 20_000


def a_refused_commit_is_reported(cluster, _):
    topic = cluster.fill(numbered(range(3)))
    cluster.fail_next(kafka_mock.OFFSET_COMMIT, kafka_mock.GROUP_AUTHORIZATION_FAILED)
    assert "cannot commit" in tool.run(*member(cluster, topic), status=77).stderr


def a_run_ends_even_if_the_group_never_lets_it_in(cluster, _):
    hasty = ["-X", "session.timeout.ms=200", "-X", "max.poll.interval.ms=200", "--timeout", "2s"]
    result = tool.run(*member(cluster, cluster.create(), *hasty), status=69)
    assert "has not assigned" in result.stderr


def test_groups(tmp_path):
    """Side by side, since nearly all of their time goes to waiting for the mock's rebalances."""
    def play(scene):
        with kafka_mock.Cluster(brokers=2) as cluster:
            scene(cluster, tmp_path)

    scenes = [a_group_commits_only_what_was_delivered, a_refused_commit_is_reported,
              two_members_deliver_everything_through_rebalances,
              two_members_deliver_everything_through_cooperative_rebalances,
              a_member_whose_output_is_blocked_stays_in_the_group,
              a_run_ends_even_if_the_group_never_lets_it_in]
    with concurrent.futures.ThreadPoolExecutor(len(scenes)) as pool:
        for run in [pool.submit(play, scene) for scene in scenes]:
            run.result()


def test_a_broker_that_is_down_or_mute():
    down = f"kafka://127.0.0.1:{tool.free_port()}/t", "--timeout", "300ms"
    assert tool.run(*down, status=69).stderr.count("\n") == 1
    said = tool.run(*down, "-v", "-X", "debug=broker", status=69).stderr
    # Only a second try shows that the first had time to fail.
    assert "Connection refused" in said.splitlines()[-1] or said.count("Connecting to") < 2
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"kafka://127.0.0.1:{mute.getsockname()[1]}/t"
        assert "when the run stopped" in tool.run(url, "--max-time", "200ms", status=69).stderr


@pytest.mark.parametrize("path, arguments, words", [
    ("", [], "needs a topic"),
    ("a,b", [], "one topic"),
    ("t", ["--consume"], "-X group=NAME"),
    ("t", ["--consume", "-X", "group=g", "-p", "0"], "hands out the partitions"),
    ("t", ["-X", "enable.auto.commit=true"], "cannot be set"),
    ("t", ["-X", "topic.auto.offset.reset=latest"], "--skip-expired"),
    ("t", ["-X", "enable.ssl.certificate.verification=false"], "-X ca-file"),
    ("t", ["-X", "group.id=g"], "-X group=NAME"),
    ("t", ["-X", "fetch.max.byte=1"], "neither"),
    ("t", ["-X", "fetch.max.bytes=many"], "fetch.max.bytes"),
    ("t", ["-X", "auth=token"], "token is missing"),
    ("t", ["-X", "auth=token", "-X", "sasl.username=me"], "takes no user"),
    ("t", ["-X", "sasl.username=me"], "password is missing"),
    ("t", ["-X", "ca-file=/dev/null/absent"], "ssl.ca.location"),
    ("t", ["-X", "ca-file=ca", "-X", "security.protocol=plaintext"], "has no TLS"),
])
def test_usage_errors(cluster, path, arguments, words):
    assert words in tool.run(cluster.url(path), *arguments, status=64).stderr
