"""The STOMP source against scripts: Artemis, broken connections, odd frames and misuse."""
import concurrent.futures
import contextlib
import random
import select
import time

import pytest

import stomp_fakes as fakes
import tool
from stomp_tool import lines, numbered, refused

NOWHERE = "stomp://127.0.0.1:1"


def sending(*frames, **greeting):
    """A script that returns the ids that were acknowledged."""
    def script(client):
        client.greet(**greeting)
        client.subscribed()
        client.socket.sendall(b"".join(frames))
        return [ack["id"] for ack in client.serve_until_goodbye()]
    return script


def messages(count, first=0):
    return [fakes.message(n, b'{"n":%d}' % n) for n in range(first, first + count)]


def test_artemis_is_drained_through_its_window():
    artemis = fakes.Artemis(numbered(500))
    with fakes.Scripted(artemis) as server:
        result = tool.run(server.url("queue/orders"), "--consume", "-X", "selector=a > 1",
                          "-X", "prefetch=100")
    assert result.stdout == lines(numbered(500)) and artemis.acked == list(range(500))
    assert artemis.subscription.items() >= {
        "destination": "orders", "subscription-type": "ANYCAST", "selector": "a > 1"}.items()


@pytest.mark.parametrize("path, options, kind", [
    ("queue/q", ("-X", "peek=hold"), "ANYCAST"), ("topic/t", (), "MULTICAST")])
def test_a_look_at_artemis_acknowledges_nothing(path, options, kind):
    artemis = fakes.Artemis(numbered(200))
    with fakes.Scripted(artemis) as server:
        assert tool.run(server.url(path), "-n", 150, *options).stdout == lines(numbered(150))
    assert artemis.acked == [] and artemis.subscription["subscription-type"] == kind


def test_an_escape_that_stomp_1_1_lacks_is_not_sent():
    with fakes.Scripted(lambda client: client.greet(version="1.1")) as server:
        result = tool.run(server.url("queue/a%0Db"), "--consume", status=64)
    assert "carriage return" in result.stderr


def test_artemis_durably_and_one_at_a_time():
    artemis = fakes.Artemis(numbered(9))
    with fakes.Scripted(artemis) as server:
        tool.run(server.url("topic/t"), "--consume", "-X", "durable=d", "-X", "client-id=c",
                 "-n", 1)
    assert (artemis.login["client-id"], artemis.acked) == ("c", [0])
    assert artemis.subscription["durable-subscription-name"] == "d" and len(artemis.unacked) <= 1


@pytest.mark.parametrize("options, saying", [
    ((), "-X peek=hold"), (("--consume", "-X", "ack=cumulative"), "-X ack"),
    (("--consume", "-X", "convert=json"), "-X convert")])
def test_artemis_is_not_asked_what_it_would_get_wrong(options, saying):
    artemis = fakes.Artemis(numbered(1))
    with fakes.Scripted(artemis) as server:
        refused(server.url(), *options, status=64, saying=saying)
    assert artemis.subscription is None


@pytest.mark.parametrize("jms", [
    fakes.message(1, b"", text=True), fakes.message(1, b"\0\xe0\xa8\x80")], ids=["object", "map"])
def test_what_artemis_leaves_of_a_jms_message_is_not_consumed(jms):
    binary = b"MESSAGE\nsubscription:0\ncontent-length:2\nmessage-id:0\nack:a\\c0\n\n\0\1\0"
    script = sending(binary, jms, server="ActiveMQ-Artemis/2")
    with fakes.Scripted(script, script) as server:
        refused(server.url(), "--consume", status=65, saying="a JMS client can read it")
        tool.run(server.url(), "--consume", "-X", "empty=consume", "-n", 2)
    assert server.results == [["a:0"], ["a:0", "a:1"]]


def test_version_1_1_acknowledges_by_message_id():
    def script(client):
        client.greet(version="1.1")
        client.subscribed()
        client.deliver(0, b"1")
        return client.serve_until_goodbye()

    with fakes.Scripted(script) as server:
        tool.run(server.url(), "--consume", "-n", 1)
    [ack] = server.results[0]
    assert (ack["message-id"], ack["subscription"]) == ("m:0", "0") and "id" not in ack


def test_a_receipt_covers_one_message_and_one_that_is_stored():
    """Else ActiveMQ would sync its journal for every message, or for none."""
    def script(client):
        client.greet("ActiveMQ/5")
        assert client.subscribed()["ack"] == "client"
        client.socket.sendall(b"".join(fakes.message(n, b"1", {"persistent": str(n < 90).lower()})
                                       for n in range(100)))
        return client.serve_until_goodbye()

    with fakes.Scripted(script) as server:
        tool.run(server.url(), "--consume", "-n", 100, "-X", "missing=create")
    acks = {int(ack["id"][2:]): "receipt" in ack for ack in server.results[0]}
    assert acks[89] and acks[99] and len(acks) < 50
    assert all(number - 1 in acks for number, has_receipt in acks.items() if has_receipt)


def test_a_wildcard_stops_at_a_second_copy_that_activemq_cannot_acknowledge():
    def copy(number, queue):
        return fakes.message(number, b'{"n":%d}' % number,
                             {"destination": f"/queue/{queue}", "ack": f"{queue}{number}"})

    frames = copy(0, "q.a"), copy(1, "q.b"), copy(0, "q.b"), copy(2, "q.b")
    with fakes.Scripted(sending(*frames, server="ActiveMQ/5")) as server:
        result = refused(server.url("queue/q.*"), "--consume", "-X", "ack=individual", status=65,
                         saying="/queue/A,B")
    assert (result.stdout, server.results) == (lines(numbered(2)), [["q.a0", "q.b1"]])


def test_frames_cut_anywhere_read_the_same():
    wire = (b"\n\r\nMESSAGE\r\nsubscription:0\r\nack:1\r\nk:1\r\nk:\xff\r\ne:\\t\\c\r\n\r\n"
            b"hi you\0\n" + fakes.message(2, b"\0\n\0\xff") + fakes.message(3, b"[1]", text=True))

    def script(client):
        client.greet()
        client.subscribed()
        chance, at = random.Random(5), 0
        while at < len(wire):
            size = chance.randint(1, 7)
            client.socket.sendall(wire[at:at + size])
            at += size
            time.sleep(0.002)
        client.serve_until_goodbye()

    with fakes.Scripted(script) as server:
        records = tool.run(server.url(), "--consume", "-n", 3, "-m").records
    assert [record["body"] for record in records] == ["hi you", {"base64": "AAoA/w=="}, [1]]
    assert records[0]["headers"] == {"command": "MESSAGE", "subscription": "0", "ack": "1",
                                     "k": ["1", {"base64": "/w=="}], "e": "\\t:"}


@pytest.mark.parametrize("bad, saying", [
    (fakes.message(1, b"a\0b", text=True), "holds a NUL"),
    (b"MESSAGE\nack:x\ncontent-length:2\n\nabc\0", "content-length"),
    (b"MESSAGE\nack:x\ncontent-length:99999999999\n\n\0", "--max-size"),
    (b"MESSAGE\nsubscription:0\n\n1\0", "no id"),
    (fakes.message(1, b"1", {"subscription": 7}), "no subscription"),
], ids=range(5))
def test_nothing_from_a_bad_frame_on_is_acknowledged(bad, saying):
    with fakes.Scripted(sending(*messages(1), bad, *messages(1, 2))) as server:
        result = refused(server.url(), "--consume", status=65, saying=saying)
    assert (result.stdout, server.results) == (lines(numbered(1)), [["a:0"]])


@pytest.mark.parametrize("ending", ["cut", "silence", "no receipt", "error"])
def test_a_broken_connection_repeats_and_loses_nothing(ending):
    def first(client):
        client.greet(heartbeat="500,500" if ending == "silence" else "0,0")
        client.subscribed()
        client.socket.sendall(b"".join(
            fakes.message(n, b'{"n":%d}' % n, {"ack": f"old{n}"}) for n in range(4))[:-5])
        client.expect("ACK")
        if ending == "error":
            client.socket.sendall(b'":3}\0ERROR\nmessage:oops\n\n\0')
        return ending != "cut" and client.stay_silent()

    # Only where it is the cause may the timeout come within the test's own.
    timeout = "2s" if ending == "no receipt" else "10m"
    with fakes.Scripted(first, sending(*messages(6))) as server:
        result = tool.run(server.url(), "--consume", "-X", "id-header=message-id", "-n", 6,
                          "-X", "heartbeat=500", "--timeout", timeout, "-F", "-f", "n,@offset")
    assert result.records == [{"n": n, "offset": n} for n in range(6)]
    assert server.results[1] == [f"a:{n}" for n in range(6)]


def test_an_unconfirmed_acknowledgement_is_made_good_by_the_next_run(tmp_path):
    def deaf(client):
        client.greet()
        client.subscribed()
        client.socket.sendall(b"".join(frames[:3]))
        client.stay_silent()

    frames = [fakes.message(n, body, {"my:id": b'\xff\n"%d' % n})
              for n, body in enumerate(numbered(5))]
    with fakes.Scripted(deaf, sending(*frames)) as server:
        arguments = (server.url(), "--consume", "-X", "id-header=my:id", "--timeout", "1s",
                     "-c", tmp_path / "c", "-o", tmp_path / "out")
        refused(*arguments, "-n", 3, status=69, saying="acknowledgements may be lost")
        tool.run(*arguments)
    assert (tmp_path / "out").read_bytes() == lines(numbered(5))
    assert len(server.results[1]) == 5


def steady(headers, per_tick, ticks):
    """A producer that goes on for that many twentieths of a second."""
    def script(client):
        client.greet()
        client.subscribed()
        with contextlib.suppress(ConnectionError):
            for tick in range(ticks):
                client.socket.sendall(fakes.message(tick, b"1", headers()) * per_tick)
                time.sleep(0.05)
                while select.select([client.socket], [], [], 0)[0]:
                    sent = client.socket.recv(1 << 20)
                    for receipt in (b"acked", b"bye"):
                        client.socket.sendall(b"RECEIPT\nreceipt-id:%s\n\n\0" % receipt
                                              * sent.count(b"receipt:" + receipt))
                    if b"DISCONNECT" in sent or not sent:
                        return "left"
            client.serve_until_goodbye()
        return "stayed"
    return script


def test_a_run_ends_five_seconds_after_the_backlog():
    def outcome(case):
        path, headers, per_tick, ticks = case
        with fakes.Scripted(steady(headers, per_tick, ticks)) as server:
            tool.run(server.url(path), "--consume", "-o", "/dev/null", "--idle", "2s")
        return server.results[0]

    cases = [("queue/q", lambda: {"timestamp": time.time_ns() // 10 ** 6 + 1000}, 1, 600),
             ("queue/q", dict, 1, 600),
             ("topic/t", dict, 100, 600),
             ("queue/q", lambda: {"timestamp": 1700000000000}, 1, 110),
             ("queue/q", dict, 200, 110)]
    with concurrent.futures.ThreadPoolExecutor(len(cases)) as pool:
        assert list(pool.map(outcome, cases)) == ["left"] * 3 + ["stayed"] * 2


def test_a_host_that_never_answers_leaves_time_for_the_next():
    with fakes.Scripted(fakes.Client.stay_silent) as mute, \
            fakes.Scripted(sending(*messages(1))) as live:
        url = f"stomp://127.0.0.1:{mute.port},127.0.0.1:{live.port}/queue/q"
        assert tool.run(url, "--consume", "-n", 1, "--timeout", "3s").stdout == lines(numbered(1))


@pytest.mark.parametrize("hang_ups", [0, 1])
def test_a_try_that_gets_no_answer_does_not_hide_the_cause(hang_ups):
    def refuse(client):
        client.expect("CONNECT")
        client.send("ERROR", {"message": "the broker is shutting down"})

    wordless = [lambda client: client.expect("CONNECT")] * hang_ups
    with fakes.Scripted(refuse, *wordless, fakes.Client.stay_silent) as server:
        refused(server.url(), "--timeout", "2s", status=69, saying="is shutting down")


def test_nobody_there():
    refused(f"{NOWHERE}/queue/q", "--timeout", "200ms", status=69, saying="Connection refused")


def test_names_cannot_add_a_header():
    def script(client):
        login, subscription = client.greet("ActiveMQ-Artemis/2"), client.subscribed()
        client.deliver(0, b"1")
        client.serve_until_goodbye()
        return login, subscription

    odd = "x\nack:auto\r\n\n\\c\"'"
    with fakes.Scripted(script) as server:
        tool.run(f"stomp://a%3Ab:c%22d@127.0.0.1:{server.port}/queue/x%0Aack:auto%0D", "--consume",
                 "-n", 1, "-X", f"selector={odd}")
    login, subscription = server.results[0]
    assert (login["login"], login["passcode"]) == ("a:b", 'c"d')
    assert (subscription["destination"], subscription["selector"]) == ("x\nack:auto\r", odd)


def test_a_backslash_reaches_a_broker_that_follows_the_standard():
    def deny(client):
        passcode = client.expect("CONNECT")["passcode"]
        client.send("ERROR", {"message": "Security Error"})
        return passcode

    with fakes.Scripted(deny, lambda client: client.greet()["passcode"]) as server:
        tool.run(server.url(host="u:a%5Cb@127.0.0.1"), "--status")
    assert server.results == ["a\\\\b", "a\\b"]


@pytest.mark.parametrize("user, options, env", [
    ("u:MARKER", (), {}), ("u", (), {"BROKERCAT_SECRET": "MARKER"}),
    ("u", ("--secret-file", "../secret"), {}), ("u", ("--secret-cmd", "cat ../secret"), {}),
], ids=["url", "variable", "file", "command"])
def test_a_password_is_written_nowhere(tmp_path, user, options, env):
    def hang_up(client):
        client.greet()
        client.subscribed()
        client.deliver(0, b"1")
        client.deliver(1, b"{")
        client.expect("ACK")

    def echo(client):
        client.send("ERROR", {"message": "no \x1b[2J" + client.expect("CONNECT")["passcode"]})

    (tmp_path / "secret").write_text("MARKER\n")
    (folder := tmp_path / "run").mkdir()
    with fakes.Scripted(hang_up, echo) as server:
        result = tool.run(server.url(host=f"{user}@127.0.0.1"), *options, "-v", "--consume", "-F",
                          "-m", "-d", "json", "-c", "c", "-o", "out", env=env, cwd=folder,
                          status=70)
    assert "***" in result.stderr and "\x1b" not in result.stderr
    assert "MARKER" not in result.stderr + "".join(
        path.read_text("latin-1") for path in folder.iterdir())


def test_a_rotated_password_is_read_again(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("old\n")

    def rotate(client):
        client.greet()
        secret.write_text("new\n")

    def deny(client):
        assert client.expect("CONNECT")["passcode"] == "old"
        client.send("ERROR", {"message": "Security Error"})

    def admit(client):
        assert client.greet()["passcode"] == "new"
        client.subscribed()
        client.deliver(0, b"1")
        client.serve_until_goodbye()

    with fakes.Scripted(rotate, deny, admit) as server:
        result = tool.run(server.url(host="u@127.0.0.1"), "--secret-file", secret, "--consume",
                          "-n", 1)
    assert result.records == [1]


@pytest.mark.parametrize("arguments, saying", [
    ([f"{NOWHERE}/orders"], "/queue/NAME"),
    ([f"{NOWHERE}/queue/a,"], "empty"),
    ([f"{NOWHERE}/queue/a,a"], "twice"),
    ([f"{NOWHERE}/queue/a,/queue/b"], "/queue/A,B"),
    ([f"{NOWHERE}/queue/a?x=1"], "-X KEY=VALUE"),
    ([f"{NOWHERE}/topic/t", "-X", "durable=d"], "needs --consume"),
    ([f"{NOWHERE}/queue/q", "--consume", "-X", "durable=d"], "/topic/NAME"),
    ([f"{NOWHERE}/queue/q", "--consume", "-X", "prefetch=0"], "from 1"),
    ([f"{NOWHERE}/queue/q", "--consume", "-X", "peek=hold"], "without --consume"),
    ([f"{NOWHERE}/queue/q", "-X", "ack=individual"], "need --consume"),
    ([f"{NOWHERE}/queue/q", "-X", "ca-file=x"], "stomp+ssl://"),
    ([f"{NOWHERE}/topic/t", "--from", "2h"], "keeps nothing"),
    ([f"{NOWHERE}/queue/q", "-F"], "--consume"),
    ([f"{NOWHERE}/topic/t", "--consume", "-X", "durable=d\nlogin:x"], "line end"),
    (["stomp://u%0Ahost:x@127.0.0.1:1/queue/q"], "line end"),
    (["stomp://u:p%0Dq@127.0.0.1:1/queue/q"], "line end"),
])
def test_misuse(arguments, saying):
    refused(*arguments, status=64, saying=saying)
