"""azblob:// against Azurite, through a proxy that can throttle, drop and delay."""
import gzip
import itertools
import re
import threading
import time

import pytest

import avro_bytes
import azurite
import crash
import entra
import tool
from azurite import ACCOUNT, KEY
from certificates import Certificate
from test_files import in_scratch, put  # noqa: F401
from test_files_tracked import following

LARGE = b"".join(b'{"n":%d,"pad":"%s"}\n' % (number, b"x" * 5000) for number in range(1000))
LARGE_NUMBERS = [{"n": number} for number in range(1000)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not azurite.is_installed(tool.NODE_MODULES):
        pytest.skip("Azurite is not installed; run scripts/need-node")
    folder = tmp_path_factory.mktemp("azurite")
    with azurite.Azurite(tool.NODE_MODULES, folder, Certificate(folder)) as started:
        yield started


@pytest.fixture
def proxy(server):
    with azurite.Proxy(server) as started:
        yield started


@pytest.fixture(scope="module")
def small(server):
    return server.container({"a": b"1\n2", "b": b"3\n"})


@pytest.fixture(scope="module")
def large(server):
    return server.container({"large": LARGE})


def reach(proxy, secret=KEY):
    return ["-X", f"endpoint={proxy.endpoint}", "--secret-file", put("secret", secret)]


def read(proxy, url, *arguments, secret=KEY, status=0):
    result = tool.run(url, *reach(proxy, secret), *arguments, status=status)
    assert status or "-v" in arguments or result.stderr == ""
    return result


def capture_name(partition, hour):
    return f"ns/hub/{partition}/2027/01/01/{hour:02}/00/00.avro"


@pytest.mark.parametrize("secret", [
    KEY, azurite.sas("rl"), "?" + azurite.sas("rl"), "token",
    f"DefaultEndpointsProtocol=https;AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={{}}/;",
    "BlobEndpoint={};SharedAccessSignature=" + azurite.sas("rl"),
], ids=["key", "sas", "?sas", "token", "key string", "sas string"])
def test_every_kind_of_secret_over_tls(server, small, secret):
    endpoint = [] if "{}" in secret else ["-X", f"endpoint=127.0.0.1:{server.port}"]
    secret = azurite.token() if secret == "token" else secret.format(server.endpoint)
    result = tool.run(small.url(), "-X", f"ca-file={server.certificate.file}", *endpoint,
                      env={"BROKERCAT_SECRET": secret})
    assert (result.records, result.stderr) == ([1, 2, 3], "")


def test_entra_id(proxy, small):
    url = [small.url(), "-X", f"endpoint={proxy.endpoint}"]
    with entra.Entra() as authority:
        assert tool.run(*url, env=authority.application()).records == [1, 2, 3]
        machine = authority.virtual_machine()
        assert tool.run(*url, "-X", "auth=metadata", env=machine).records == [1, 2, 3]
        assert "auth=metadata" in tool.run(*url, env=machine, status=77).stderr
        assert len(authority.issued) == 2


def test_a_secret_that_the_service_quotes_is_not_shown(proxy, small):
    proxy.meddle = lambda request: azurite.refusal(
        400, "InvalidUri", "Bad: " + request.target.replace("&", "&amp;"))
    secret = azurite.sas("rl")
    result = read(proxy, small.url(), secret=secret, status=70)
    assert "InvalidUri: Bad" in result.stderr and secret.split("sig=")[1] not in result.stderr


def test_text_cannot_add_a_header(proxy, small):
    read(proxy, small.url("a%0D%0AX-Added:%20%22b"), status=66)
    for secret in azurite.sas("rl"), azurite.token():
        read(proxy, small.url(), secret=secret + "\r\nX-Added: b", status=64)
    assert proxy.requests and not any("X-Added" in sent.headers for sent in proxy.requests)


def test_an_unknown_authority_is_refused(server, small):
    assert "certificate" in read(server, small.url(), status=69).stderr


@pytest.mark.parametrize("secret, hidden, advice", [
    ("MARKERMARKER", "MARKER", "check the account key"),
    (f"AccountName={ACCOUNT};AccountKey=MARKERMARKER", "MARKER", "check the account key"),
    (azurite.sas("rl", "2020-01-01T00:00:00Z"), "sig=", "SAS must be current"),
    (azurite.sas("l"), "sig=", "sp=rl"),
    (azurite.token("https://other.example"), "eyJ", "Storage Blob Data Reader"),
], ids=["key", "string", "expired", "list only", "audience"])
def test_a_refusal_in_the_services_words(proxy, small, secret, hidden, advice):
    result = read(proxy, small.url(), "-v", secret=secret, status=77)
    assert re.search(r"answered 40\d: \w*Auth\w+: \w", result.stderr) and advice in result.stderr
    assert hidden not in result.stderr


def test_a_rotated_key_is_read_again(proxy, small):
    proxy.meddle = lambda request: put("secret", KEY) and None
    assert read(proxy, small.url(), secret="b2xkIGtleQ==").records == [1, 2, 3]


@pytest.mark.parametrize("url, options, secret, cause", [
    (f"azblob://{ACCOUNT}", [], KEY, "CONTAINER"),
    (f"azblob://{ACCOUNT}.example/data", [], KEY, "account alone"),
    (f"azblob://{ACCOUNT}/data?sig=MARKER", [], KEY, "a SAS is a secret"),
    ("azblob://other/data", [], f"AccountName={ACCOUNT};AccountKey={KEY}", "not for other"),
    (f"azblob://{ACCOUNT}/data", ["--tail", 1], KEY, "--from"),
    (f"azblob://{ACCOUNT}/data", ["-X", "endpoint=http://127.0.0.1:1/?sig=MARKER"], KEY, "query"),
    # This reaches only the machine itself, but is not a loopback address.
    (f"azblob://{ACCOUNT}/data", ["-X", "endpoint=http://0.0.0.0:{}"], KEY, "cleartext"),
])
def test_usage_errors(proxy, url, options, secret, cause):
    options = [str(option).format(proxy.server_port) for option in options]
    result = read(proxy, url, *options, secret=secret, status=64)
    assert cause in result.stderr and "MARKER" not in result.stderr and not proxy.requests


def test_what_is_not_there(proxy, small):
    assert "ContainerNotFound" in read(proxy, f"azblob://{ACCOUNT}/nothing", status=66).stderr
    assert "no blob or folder typo" in read(proxy, small.url("typo"), status=66).stderr
    proxy.meddle = lambda request: azurite.Reply(200, {}, b"<html>Sign in</html>")
    assert "not a listing of blobs" in read(proxy, small.url(), status=69).stderr


def test_prefixes_and_awkward_names(server, proxy):
    names = ["hub/a b&<é>+%2F?#", "hub/z", "hub2/a", "log", "log.1", "part-1", "part-2/a"]
    container = server.container({name: b"1\n" for name in [*names, "hub/.crc", "hub/.tmp/a"]})
    container.put("hub", b"")
    for prefix, expected in {"": names, "hub": names[:2], "hub/": names[:2], "log": ["log"],
                             "part-": ["part-1"], "hub/a%20b&": names[:1]}.items():
        assert read(proxy, container.url(prefix), "-f", "@source").records == [
            {"source": name} for name in expected]


def test_pages_that_are_short_empty_or_encoded(server, proxy):
    def meddle(request):
        if request.blob:
            return None
        if "marker=" not in request.target:
            return azurite.Reply(200, {}, "\ufeff<EnumerationResults><Blobs/><NextMarker>"
                                 "!+&amp;</NextMarker></EnumerationResults>".encode())
        request.target = re.sub(r"maxresults=\d+", "maxresults=2", request.target)
        reply = proxy.forward(request)
        reply.body = re.sub(rb"<Name>(\d)", rb'<Name Encoded="true">%3\1', reply.body)
        return reply

    container = server.container({str(number): b"%d" % number for number in range(5)})
    proxy.meddle = meddle
    assert read(proxy, container.url(), secret=azurite.sas("rl")).records == list(range(5))
    assert sum(not request.blob for request in proxy.requests) == 4


def test_a_marker_is_signed(proxy, small):
    first = b"<EnumerationResults><NextMarker>a +=</NextMarker></EnumerationResults>"
    proxy.meddle = lambda request: len(proxy.requests) == 1 and azurite.Reply(200, {}, first)
    assert read(proxy, small.url()).records == [3]


def test_blobs_are_read_as_files_are(server, proxy):
    whole = avro_bytes.capture([b"5", b"6", b"7"], per_block=2)
    container = server.container({"a": gzip.compress(b"1\n2\n"), "b": "3\r\n4".encode("utf-16"),
                                  "c": whole[:-5], "d": b"{\n}"})
    result = read(proxy, container.url(), status=65)
    assert result.records == [1, 2, 3, 4, 5, 6, {}] and "c: byte " in result.stderr


@pytest.mark.parametrize("which, count", [("small", 2), ("large", 5)])
def test_several_downloads_are_in_flight(request, proxy, which, count):
    together = threading.Barrier(count, timeout=20)
    proxy.meddle = lambda request: request.blob and together.wait() < 0
    assert read(proxy, request.getfixturevalue(which).url()).records
    assert not together.broken and len(proxy.requests) == count + 1


def test_throttling_and_drops_lose_and_repeat_nothing(proxy, large):
    def meddle(request):
        turn = next(turns)
        if turn in (0, 3):
            return azurite.refusal(503, "ServerBusy", "The server is busy.")
        reply = proxy.forward(request)
        if request.blob or turn == 1:
            reply.cut = 0 if turn in (1, 6) else 700_000
        return reply

    turns, proxy.meddle = itertools.count(), meddle
    assert read(proxy, large.url(), "-f", "n").records == LARGE_NUMBERS


def test_an_outage_ends_at_the_timeout(proxy, small):
    proxy.meddle = lambda request: request.blob == "b" and azurite.refusal(
        503, "ServerBusy", "Egress is over the account limit.")
    result = read(proxy, small.url(), "--timeout", "1s", status=69)
    # Only a second try shows that the first was answered in time.
    if sum(request.blob == "b" for request in proxy.requests) > 1:
        assert result.records == [1, 2] and "Egress is over the account limit" in result.stderr
    assert result.records in ([], [1], [1, 2]) and "--timeout" in result.stderr


@pytest.mark.parametrize("options", [(), ("-F",)])
def test_a_slow_service_is_not_silence(proxy, small, options):
    proxy.meddle = lambda request: time.sleep(0.3)
    assert read(proxy, small.url(), "--idle", "50ms", *options).records == [1, 2, 3]


def test_a_slow_second_try_is_not_silence(proxy, small):
    def meddle(request):
        if request.blob and next(turns) == 0:
            return azurite.refusal(503, "ServerBusy", "Busy.")
        time.sleep(2 if request.blob else 0)

    turns, proxy.meddle = itertools.count(), meddle
    assert read(proxy, small.url("a"), "-F", "--idle", "1500ms").records == [1, 2]


def test_silence_ends_an_outage_that_a_follower_would_wait_out(proxy, small):
    proxy.meddle = lambda request: request.blob and azurite.refusal(503, "ServerBusy", "Busy.")
    result = read(proxy, small.url(), "-F", "--idle", "50ms", status=69)
    assert "still unreachable when the run stopped" in result.stderr


def test_a_reply_that_ignores_the_range_is_not_taken(proxy, large):
    proxy.meddle = lambda request: request.blob and azurite.Reply(200, {}, LARGE[:6000])
    result = read(proxy, large.url(), "-f", "n", status=70)
    assert result.records == [{"n": 0}] and "not the range" in result.stderr


def test_a_checkpoint_resumes_inside_a_blob(proxy, large):
    first = read(proxy, large.url(), "-f", "n", "-c", "ckpt", "-n", 900).records
    proxy.downloaded()
    assert first + read(proxy, large.url(), "-f", "n", "-c", "ckpt").records == LARGE_NUMBERS
    ranges = [re.findall(r"\d+", request.headers["x-ms-range"])
              for request in proxy.requests if request.blob]
    assert sum(int(last) - int(start) for start, last in ranges) < len(LARGE) / 4
    assert "give each source its own" in read(proxy, large.url("x"), "-c", "ckpt", status=78).stderr


def test_late_grown_and_replaced_blobs(server, proxy):
    def resume():
        return read(proxy, container.url("ns/hub"), "-c", "ckpt").records

    container = server.container({capture_name(2, 1): avro_bytes.capture([b"21"]),
                                  capture_name(10, 1): avro_bytes.capture([]),
                                  "ns/hub/grown": b"1", "ns/hub/replaced": b"2\n"})
    container.put("ns/hub/tail", b"", "AppendBlob")
    container.append("ns/hub/tail", b"3\n4")
    assert resume() == [21, 1, 2, 3]
    container.put(capture_name(10, 0), avro_bytes.capture([b"100"]))
    container.put("ns/hub/grown", b"1\r\n5")
    container.put("ns/hub/replaced", b"6\n7\n")
    container.append("ns/hub/tail", b"0\n")
    assert read(proxy, container.url("ns/hub"), "-c", "ckpt", "--status", "-f",
                "partition,position,lag", "-n", 3).records == [
        {"partition": 10, "position": 0, "lag": None}, {"partition": 10, "position": 0, "lag": 0},
        {"partition": 2, "position": 1, "lag": 0}]
    assert resume() == [100, 5, 6, 7, 40]
    proxy.downloaded()
    assert resume() == [] and not proxy.downloaded()


def test_a_first_run_from_latest_does_not_pass_over_later_blobs(server, proxy):
    container = server.container({"old": b"1\n"})
    arguments = container.url(), "--from", "latest", "-c", "ckpt"
    assert read(proxy, *arguments).records == []
    container.put("new", b"2\n")
    assert read(proxy, *arguments).records == [2]


def test_blobs_that_change_after_the_listing(server, proxy):
    def meddle(request):
        if request.blob == "a" and not request.headers["x-ms-range"].startswith("bytes=0-"):
            proxy.meddle = lambda request: None
            container.put("a", LARGE + b'{"n":1000}')
            container.delete("b")
            container.archive("c")

    container = server.container({"a": LARGE, "b": b"{}", "c": b"{}", "d": b'{"n":1001}'})
    proxy.meddle = meddle
    result = read(proxy, container.url(), "-f", "n", "-X", "prefetch=1", status=66)
    assert result.records == [{"n": number} for number in range(1002)]
    assert result.stderr.count("\n") == 1 and "cannot read c" in result.stderr


def test_names_spare_the_blobs_that_cannot_match(server, proxy):
    names = [capture_name(partition, hour) for partition in (0, 1) for hour in (0, 1)]
    earlier = "ns/hub/0/2026/12/31/23/50/00.avro"
    container = server.container({name: avro_bytes.capture([b"1"]) for name in [earlier, *names]})
    for options, expected in [(["--from", "2027-01-01T00:30:00Z"], names[1::2]),
                              (["--from", "2027-01-01"], [earlier, *names]),
                              (["--until", "2027-01-01T01:00:00Z", "-p", 1], names[2:3]),
                              (["--from", "latest"], [])]:
        read(proxy, container.url(), *options)
        assert proxy.downloaded() == set(expected)


def test_following_through_an_outage(server, proxy):
    container = server.container({"hub/old": b"0\n"})
    with following(container.url("hub"), *reach(proxy), "-X", "poll=20", "--from", "latest",
                   "-c", "ckpt") as expect:
        tool.wait_for(lambda: len(proxy.requests) > 3)
        container.put("hub/b", b"1")
        expect(1)
        proxy.meddle = lambda request: azurite.refusal(500, "InternalError", "Try again.")
        container.put("hub/a", b"2")
        asked = len(proxy.requests)
        tool.wait_for(lambda: len(proxy.requests) > asked + 1)
        proxy.meddle = lambda request: None
        expect(2)


def test_crashes(server, proxy, tmp_path):
    def fill(bodies):
        container = server.container({
            "a": b"\n".join(bodies[:700]), "b": gzip.compress(b"\n".join(bodies[700:1100])),
            "c": avro_bytes.capture(bodies[1100:], "deflate", 100)})
        return [container.url(), *reach(proxy)]

    crash.survive(tmp_path, fill, seed="azblob", ordered=True)
