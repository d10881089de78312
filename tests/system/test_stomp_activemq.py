"""The STOMP source against a real ActiveMQ."""
import base64
import json
import random
import signal
import subprocess
import time

import pytest

import brokers
import tool
from stomp_tool import await_log, lines, numbered, refused

POLICIES = '<policyEntry queue="narrow" maxBrowsePageSize="50"/>'


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with brokers.ActiveMQ(tmp_path_factory.mktemp("activemq"), tls=True, AMQ_SYNC="false",
                          AMQ_POLICIES=POLICIES) as running:
        yield running


def left_in(broker, name):
    return tool.run(broker.url(name)).stdout


def consume(broker, name, *arguments, **options):
    """Into a file, which has no grace period as a pipe has."""
    path = broker.folder / "consumed"
    with open(path, "wb") as output:
        result = tool.run(broker.url(name), "--consume", *arguments, stdout=output, **options)
    result.stdout = path.read_bytes()
    return result


def test_looks_leave_no_mark(broker):
    name = broker.fill(numbered(43))
    for _ in range(7):
        result = tool.run(broker.url(name), "-n", 1)
        assert (result.stdout, result.stderr) == (lines(numbered(1)), "")
    records = consume(broker, name, "-m").records
    assert [record["body"]["n"] for record in records] == list(range(43))
    assert not any("redelivered" in record["headers"] for record in records)
    assert left_in(broker, name) == b""


def test_metadata(broker):
    odd = {"a:b": "c:d\\e\nf\rg", "é": "温", "browser": "end", "content-type": "application/json"}
    name = broker.fill(numbered(2), odd)
    first, second = tool.run(broker.url(name), "-m").records
    assert (first["source"], first["partition"], first["offset"]) == (name, None, 0)
    assert second["offset"] == 1 and first["time"].endswith("Z")
    assert first["id"].startswith("ID:") and first["id"] == first["headers"]["message-id"]
    assert first["headers"].items() >= {"command": "MESSAGE", **odd}.items()


def test_bodies_stay_exact(broker):
    chance = random.Random(1)
    bodies = [b"\0\1\2\xff"] + [b"\xff\0" + chance.randbytes(2 ** power) for power in range(21)]
    records = consume(broker, broker.fill(bodies), "-d", "none").records
    assert [base64.b64decode(record["base64"]) for record in records] == bodies


def test_java_text_is_mended(broker):
    name = broker.fill([b'{"t":"\xed\xa0\xbd\xed\xb8\x80"}', b"a\xc0\x80b"], text=True)
    assert tool.run(broker.url(name)).records == [{"t": "\U0001F600"}, "a\0b"]


def test_a_cut_listing_says_so(broker):
    name = broker.fill(numbered(1000))
    result = refused(broker.url(name), status=65, saying="maxBrowsePageSize")
    assert result.stdout == lines(numbered(400))
    assert tool.run(broker.url(name), "-n", 5).stderr == ""
    refused(broker.url(name), "-w", "n == 900", status=65, saying="may be cut")
    refused(broker.url(name), "-X", "selector=x = 1", status=65, saying="may be cut")
    assert tool.run(broker.url(name), "--status").records[0]["lag"] is None


def test_a_cut_is_found_at_any_limit_and_only_there(broker):
    broker.publish("/queue/narrow", numbered(50))
    assert left_in(broker, "narrow") == lines(numbered(50))
    broker.publish("/queue/narrow", numbered(1))
    refused(broker.url("narrow"), status=65, saying="first 50 messages")
    assert left_in(broker, broker.fill(numbered(400))) == lines(numbered(400))


@pytest.mark.parametrize("options", [(), ("-X", "ack=individual"), ("-X", "prefetch=7")])
def test_a_drain_takes_all_and_ends(broker, options):
    name = broker.fill(numbered(1000))
    result = consume(broker, name, "-v", *options)
    assert result.stdout == lines(numbered(1000)) and "drained" in result.stderr
    assert left_in(broker, name) == b""


def test_a_drain_ends_within_a_second_of_the_last_message(broker):
    def delay():
        consume(broker, broker.fill(numbered(10)))
        return time.time() - (broker.folder / "consumed").stat().st_mtime

    # A busy machine may hold up any one run.
    assert any(delay() < 1 for _ in range(5))


def test_count_consumes_no_more_and_marks_few(broker, tmp_path):
    name = broker.fill(numbered(50))
    for first in (0, 3):
        result = consume(broker, name, "-n", 3, "-c", tmp_path / "c", "-f", "n,@offset")
        assert result.records == [{"n": n, "offset": n} for n in range(first, first + 3)]
    [status] = tool.run(broker.url(name), "--status", "-c", tmp_path / "c").records
    assert [status[key] for key in ("first", "end", "position", "lag")] == [6, 50, 6, 44]
    rest = consume(broker, name, "-m").records
    assert [record["body"]["n"] for record in rest] == list(range(6, 50))
    assert sum("redelivered" in record["headers"] for record in rest) <= 3


def test_head_consumes_nothing_that_it_did_not_read(broker):
    bodies = numbered(300)
    name = broker.fill(bodies)
    with tool.running(broker.url(name), "--consume") as process:
        with subprocess.Popen(["head", "-5"], stdin=process.stdout, stdout=subprocess.PIPE) as head:
            process.stdout.close()
            assert head.stdout.read() == lines(bodies[:5])
        assert process.wait(30) == -signal.SIGPIPE
    assert left_in(broker, name).endswith(lines(bodies[5:]))


def test_a_signal_waits_for_the_last_acknowledgement(broker, tmp_path):
    name = broker.fill(numbered(300))
    out = tmp_path / "out"
    with tool.running(broker.url(name), "--consume", "-F", "-o", out) as process:
        tool.wait_for(lambda: out.exists() and out.read_bytes() == lines(numbered(300)))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    assert left_in(broker, name) == b""


def test_a_stalled_reader_keeps_the_connection(broker):
    bodies = [b'{"n":%d,"pad":"%s"}' % (n, b"x" * 100_000) for n in range(250)]
    name = broker.fill(bodies)
    with tool.running(broker.url(name), "--consume", "-v", "-X", "heartbeat=1000") as process:
        time.sleep(4)
        output, log = process.communicate(timeout=60)
    assert (process.returncode, log.count(b"connected to")) == (0, 1), log
    assert output == lines(bodies)


@pytest.mark.parametrize("names", ["{0}.a,{0}.b", "{0}.*"])
def test_several_queues_count_apart(broker, names):
    stem = next(broker.names)
    broker.publish(f"/queue/{stem}.a", numbered(30))
    broker.publish(f"/queue/{stem}.b", numbered(20))
    wanted = [[f"{stem}.a", n, n] for n in range(30)] + [[f"{stem}.b", n, n] for n in range(20)]
    for how in ((), ("--consume",)):
        result = tool.run(broker.url(names.format(stem)), "-f", "@source,@offset,n", *how)
        assert sorted(list(record.values()) for record in result.records) == wanted
    assert left_in(broker, names.format(stem)) == b""


@pytest.mark.parametrize("names, statuses", [("{0}.a,{0}.b", {0}), ("{0}.*", {0, 65})])
def test_one_message_in_two_queues_is_no_duplicate(broker, tmp_path, names, statuses):
    """A wildcard stops at the second copy, unless the broker happens to hold that back."""
    stem = next(broker.names)
    both = f"{stem}.a,{stem}.b"
    broker.publish(f"/queue/{both}", numbered(10))
    options = "-c", tmp_path / "c", "-f", "@source,n"
    first = consume(broker, names.format(stem), *options, status=None)
    assert first.status in statuses, first.stderr
    rest = consume(broker, both, "-f", "@source,n").records if first.status else []
    assert sorted(list(record.values()) for record in first.records + rest) == [
        [name, n] for name in both.split(",") for n in range(10)]
    assert left_in(broker, both) == b""


def test_selectors(broker):
    name = broker.fill(numbered(30), lambda index: {"k": index, "tag": "a:b"})
    selector = ("-X", "selector=k >= 25\nAND tag = 'a:b'")
    assert tool.run(broker.url(name), *selector).stdout == lines(numbered(5, 25))
    assert consume(broker, name, *selector).stdout == lines(numbered(5, 25))
    assert left_in(broker, name) == lines(numbered(25))
    for how in ((), ("--consume",)):
        refused(broker.url(name), "-X", "selector=k >", *how, status=64, saying="-X selector")


def test_a_selector_that_cannot_see_deep_says_so(broker):
    name = broker.fill(numbered(1500), lambda index: {"k": index})
    refused(broker.url(name), "--consume", "-X", "selector=k = 1499", status=65,
            saying="maxPageSize")


def test_a_map_is_never_consumed_as_empty(broker):
    name = broker.fill(numbered(2))
    entries = {"map": {"entry": [{"string": ["a", "b"]}]}}
    broker.publish(f"/queue/{name}", [json.dumps(entries).encode()],
                   {"transformation": "jms-map-json"}, text=True)
    broker.publish(f"/queue/{name}", numbered(1, 2))
    assert "-X convert=json" in tool.run(broker.url(name)).stderr
    assert consume(broker, name, "-n", 1).stderr == ""
    result = consume(broker, name, status=65)
    assert result.records == [{"n": 1}] and "-X convert=json" in result.stderr
    converted, last = consume(broker, name, "-X", "convert=json").records
    assert '["a", "b"]' in json.dumps(converted["map"]) and last == {"n": 2}


def test_empty_messages(broker):
    name = broker.fill([b""], text=True)
    consume(broker, name, status=65)
    assert consume(broker, name, "-X", "empty=consume").records == [None]
    assert len(consume(broker, broker.fill([b""])).records) == 1


def test_a_message_past_the_limit_stays(broker):
    bodies = [*numbered(2), b'"%s"' % (b"x" * 5000), *numbered(1, 2)]
    for text in (False, True):
        name = broker.fill(bodies, text=text)
        result = consume(broker, name, "--max-size", 1000, status=65)
        assert result.stdout == lines(bodies[:2]) and "--max-size" in result.stderr
        assert left_in(broker, name) == lines(bodies[2:])


@pytest.mark.parametrize("how", [(), ("--consume", "-X", "prefetch=200")])
def test_a_topic_is_followed(broker, how):
    with tool.running(broker.url("news.>", "topic"), "-F", "-v", "-n", 500, "-f", "@source,n",
                      *how) as run:
        await_log(run, "subscribed")
        broker.publish("/topic/news.a.b", numbered(600))
        assert tool.parse(run.stdout.read()) == [{"source": "news.a.b", "n": n} for n in range(500)]
        assert run.wait(30) == 0


def test_a_durable_topic_keeps_messages_between_runs(broker, tmp_path):
    arguments = (broker.url("kept", "topic"), "--consume", "-X", "durable=d")
    with tool.running(*arguments, "-F", "-v") as first:
        await_log(first, "subscribed")
        refused(*arguments, "--timeout", "1s", status=69, saying="another run")
        first.terminate()
        first.wait(30)
    broker.publish("/topic/kept", numbered(20))
    assert tool.run(*arguments, "-c", tmp_path / "c", "-n", 5).stdout == lines(numbered(5))
    tool.run(*arguments, "-c", tmp_path / "c", "-X", "selector=k = 1", status=78)
    assert tool.run(*arguments, "-c", tmp_path / "c").stdout == lines(numbered(15, 5))


def test_a_mistyped_queue_is_not_created(broker):
    broker.publish("/queue/orders", numbered(1))
    for how in ((), ("--consume",), ("--status",), ()):
        refused(broker.url("ordres"), *how, status=66, saying="no queue 'ordres' (it has orders)")
    assert tool.run(broker.url("ordres"), "-X", "missing=create").stdout == b""
    assert left_in(broker, "ordres") == b""


def test_following_a_new_queue_warns_and_waits(broker):
    broker.fill(numbered(1))
    with tool.running(broker.url("later"), "--consume", "-F", "-v", "-n", 1) as process:
        await_log(process, "no queue 'later'")
        broker.publish("/queue/later", numbered(1))
        assert process.stdout.read() == lines(numbered(1))


def test_a_rival_that_holds_messages_does_not_keep_a_run_going(broker):
    name = broker.fill(numbered(3))
    with broker.client() as rival:
        rival.send("SUBSCRIBE", {"id": 0, "destination": name, "ack": "client",
                                 "activemq.prefetchSize": 1})
        rival.expect("MESSAGE")
        result = consume(broker, name, "-v")
    assert result.stdout == lines(numbered(2, 1)) and "drained" not in result.stderr


def test_odd_names_stay_names(broker):
    broker.publish('/queue/a:b "é"\nack:auto', numbered(1))
    for _ in range(2):
        assert left_in(broker, 'a:b "é"%0Aack:auto') == lines(numbered(1))
    for name in ("t%2Cqueue://orders", "queue://orders"):
        refused(broker.url(name, "topic"), status=64, saying="within a name")


def test_logins(broker):
    url = f"stomp://odd@127.0.0.1:{broker.port}/queue/{broker.fill(numbered(1))}"
    assert tool.run(url, env={"BROKERCAT_SECRET": "p:a\\ss w"}).stdout == lines(numbered(1))
    result = refused(url, env={"BROKERCAT_SECRET": "MARKER"}, status=77, saying="--secret-file")
    assert "MARKER" not in result.stderr


def test_wrong_ports_name_the_fix(broker):
    def at(port, scheme="stomp"):
        return broker.url("q", hosts=f"127.0.0.1:{port}", scheme=scheme)

    refused(at(broker.openwire_port), status=69, saying="OpenWire; use the broker's STOMP port")
    refused(at(broker.tls_port), status=69, saying="use stomp+ssl://")
    refused(at(broker.port, "stomp+ssl"), "--timeout", "2s", status=69, saying="use stomp://")
    refused(at(broker.tls_port, "stomp+ssl"), status=69, saying="-X ca-file")


def test_tls_through_a_failover_list(broker):
    bodies = numbered(2000) + [b'"%s"' % (b"x " * 300_000)]
    hosts = f"127.0.0.1:{tool.free_port()},127.0.0.1:{broker.tls_port}"
    url = broker.url(broker.fill(bodies), hosts=hosts, scheme="stomp+ssl")
    result = tool.run(url, "--consume", "-X", f"ca-file={broker.folder}/cert.pem")
    assert (result.stdout, result.stderr) == (lines(bodies), "")
