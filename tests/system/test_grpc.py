"""Connections and credentials of the Google sources."""
import contextlib
import socket
import threading

import pytest

import tool
from certificates import Certificate
from google_fake import Code, Failure
from google_tokens import Tokens
from google_tool import expect, lines, rides, stop, strict
from lite_fake import Lite
from pubsub_fake import PubSub
from relay import Relay
from tunnel import Tunnel

SECRET = {"BROKERCAT_SECRET": "ya29.SECRET"}
INJECTION = 'a"\r\nx-added: b'
HOSTS = "DNS:pubsub.invalid,IP:127.0.0.1"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), subject=HOSTS)


@pytest.fixture(scope="module")
def servers(certificate):
    with PubSub() as plain, PubSub(certificate) as secure, Tokens() as tokens:
        yield plain, secure, tokens


@pytest.fixture
def plain(servers):
    yield from strict(servers[0])


@pytest.fixture
def secure(servers):
    yield from strict(servers[1])


@pytest.fixture
def tokens(servers):
    servers[2].reset()
    return servers[2]


def take_one(fake, *options, **details):
    """Whatever happens, no secret is shown."""
    result = tool.run(*fake.create([b"1"]).arguments, "--consume", "-n", 1, "-v", *options,
                      **details)
    assert "SECRET" not in result.stderr.replace("BROKERCAT_SECRET", "")
    assert "PRIVATE KEY" not in result.stderr and "MII" not in result.stderr
    assert result.stdout == (b"" if result.status else b"1\n")
    return result.stderr


def outage(endpoint):
    return tool.first_outage("pubsub://proj/a", "--consume", "-X", endpoint)


def test_tls_carries_large_and_many_replies(certificate):
    bodies = [*rides(0, 3000), b'"%s"' % (b"?" * 3_000_000)]
    with Lite(certificate) as lite:
        lite.accepts = "ya29.SECRET".__eq__
        result = tool.run(*lite.create(bodies, 4).arguments, "--consume", "-X",
                          f"ca-file={certificate.file}", env=SECRET)
    assert sorted(result.stdout.split()) == sorted(bodies) and not lite.violations


def test_tls_is_checked(plain, secure, certificate):
    assert "certificate" in take_one(secure, env=SECRET, status=69)
    take_one(secure, "-X", f"ca-file={certificate.file}", "-X",
             f"endpoint=localhost:{secure.port}", env=SECRET, status=69)
    assert "http://" in take_one(plain, "-X", f"endpoint={plain.address}", env=SECRET, status=69)
    assert "without TLS" in outage(f"endpoint=http://{secure.address}")
    assert not secure.calls and not plain.calls


def test_a_proxy(secure, certificate):
    with Tunnel(secure.port) as proxy:
        take_one(secure, "-X", "endpoint=pubsub.invalid", "-X", f"ca-file={certificate.file}",
                 env={**SECRET, "https_proxy": proxy.url.replace("//", "//me:SECRET@")})
    assert proxy.requests == ["CONNECT pubsub.invalid:443"]


def test_a_peer_that_goes_silent_or_hangs_up_is_replaced(plain):
    subscription = plain.create(rides(0, 1))
    plain.forgets_readers = True
    with Relay(plain.port) as relay, tool.running(
            subscription.arguments[0], "--consume", "-F", "-v", "-X", "heartbeat=300",
            "-X", f"endpoint=http://{relay.address}") as process:
        for n, mishap in enumerate([relay.freeze, relay.cut]):
            expect(process, rides(n, n + 1))
            tool.wait_for(lambda: subscription.backlog == 0)
            streams = set(plain.streams)
            mishap()
            tool.wait_for(lambda: plain.streams - streams)
            for stream in streams:
                stream.end()
            subscription.publish(rides(n + 1, n + 2))
        expect(process, rides(2, 3))
        assert "went silent" in stop(process)


def test_after_goaway_the_stream_goes_on_and_new_calls_move():
    with PubSub(max_connection_age_ms=100) as fake:
        subscription = fake.create()
        with tool.running(*subscription.arguments, "--consume", "-F") as process:
            while len(fake.peers) < 3:
                subscription.publish([b"1"])
                expect(process, [b"1"])
                tool.wait_for(lambda: subscription.backlog == 0)
            assert stop(process) == "" and fake.calls["StreamingPull"] == 1


@contextlib.contextmanager
def answering(*frames):
    """A server that says the same to all: the first at once, and the rest after a request."""
    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.sendall(frames[0])
                    heard = b""
                    while data := client.recv(4096):
                        heard += data
                        if b"projects/proj" in heard:
                            client.sendall(b"".join(frames[1:]))
                            heard = b""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"endpoint=http://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def frame(kind, flags, payload, stream=1):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, stream]) + payload


def headers(status=b"200", kind=b"application/grpc", flags=4):
    return frame(1, flags, b"\x08%c%b\x0f\x10%c%b" % (len(status), status, len(kind), kind))


SETTINGS = frame(4, 0, b"", stream=0)


@pytest.mark.parametrize("frames, status, complaint", [
    ([SETTINGS, headers(b"404", b"text/html"), frame(0, 1, b"<html>")], 69, "HTTP 404"),
    ([SETTINGS, headers(b"403", b"text/html", 5)], 77, "HTTP 403"),
    ([SETTINGS, frame(3, 0, b"\0\0\0\x0c")], 77, "reset with INADEQUATE_SECURITY"),
    ([SETTINGS, headers(), frame(0, 0, b"\0\xff\xff\xff\xff")], 70, "limit of 32 MiB"),
    ([SETTINGS, headers(), frame(0, 0, b"\1\0\0\0\0")], 70, "compressed"),
    ([SETTINGS, headers(), frame(0, 0, b"\0\0\0\0\2\x0a\x7f")], 70, "not valid"),
    ([SETTINGS, headers(), frame(0, 0, b"\0\0\0\0\2\x0a\0")], 70, "not valid"),
])
def test_a_server_that_is_not_google(frames, status, complaint):
    with answering(*frames) as endpoint:
        assert complaint in tool.run("pubsub://proj/a", "--consume", "-X", endpoint,
                                     status=status).stderr


def test_a_server_that_speaks_http_1():
    with answering(b"HTTP/1.1 400 Bad Request\r\n\r\n") as endpoint:
        assert "does not speak HTTP/2" in outage(endpoint)


def test_a_token_is_renewed_when_it_is_refused(plain, tokens, tmp_path):
    (tmp_path / "user.json").write_text(tokens.user())
    plain.accepts = tokens.is_valid
    subscription = plain.create()
    with tool.running(*subscription.arguments, "--consume", "-F", "-v", env={
            "GOOGLE_APPLICATION_CREDENTIALS": tmp_path / "user.json"}) as process:
        for _ in range(3):
            # A token that is revoked before the run has heard of one success with it counts as bad.
            for bodies in rides(0, 2500), rides(0, 1):
                subscription.publish(bodies)
                expect(process, bodies)
                tool.wait_for(lambda: subscription.backlog == 0)
            assert len(tokens.issued) == 1
            tokens.issued.clear()
        plain.end_streams(Failure(Code.UNAUTHENTICATED))
        subscription.publish([b"1"])
        expect(process, [b"1"])
        assert "SECRET" not in stop(process)
    assert plain.headers["x-goog-user-project"] == "billed"


def test_lite_takes_a_new_token_from_the_command(tokens, tmp_path):
    token = tmp_path / "token"
    token.write_text(tokens.issue())
    with Lite() as lite:
        lite.accepts = tokens.is_valid
        subscription = lite.create(rides(0, 3), 3)
        with tool.running(*subscription.arguments, "--consume", "-F", "-o", tmp_path / "out",
                          "--secret-cmd", f"cat {token}") as process:
            tool.wait_for(lambda: subscription.cursors == [1] * 3)
            old = token.read_text()
            token.write_text(tokens.issue())
            del tokens.issued[old]
            lite.end_streams(Failure(Code.UNAUTHENTICATED))
            subscription.publish(rides(3, 6))
            tool.wait_for(lambda: subscription.cursors == [2] * 3)
            stop(process)
    assert sorted((tmp_path / "out").read_bytes().splitlines(True)) \
        == lines(rides(0, 6)).splitlines(True)


def test_credentials_that_stay_refused(plain, tokens):
    plain.accepts = lambda token: False
    assert "--secret-cmd" in take_one(plain, env=SECRET, status=77)
    assert "no Google credentials" in take_one(plain, status=77)
    assert "refused too" in take_one(plain, env={"BROKERCAT_SECRET": tokens.service_account()},
                                     status=77)
    assert len(tokens.issued) == 2


def test_no_failure_shows_a_secret(plain, secure, tokens, tmp_path):
    def refused(credentials, status=77):
        return take_one(plain, env={"BROKERCAT_SECRET": credentials}, status=status)

    assert "refresh_token" in refused(tokens.user(refresh_token="1//SECRET-old"))
    errors = refused(tokens.service_account(private_key_id="other"))
    assert "assertion" in errors and tokens.refused[-1][:20] not in errors
    refused(tokens.user(token_uri=f"http://me:SECRET@{tokens.host}/token"), status=64)
    take_one(secure, "-X", "endpoint=pubsub.invalid", "--timeout", "200ms", status=69,
             env={**SECRET, "https_proxy": f"http://me:SECRET@127.0.0.1:{tool.free_port()}"})
    for url in "pubsub://me:SECRET@proj/a", "pubsublite://me:SECRET@123/us-central1/a":
        errors = tool.run(url, "--consume", "-v", "-X", plain.endpoint, status=64).stderr
        assert "SECRET" not in errors

    with Lite() as lite:
        arguments = [*lite.create([b"1"]).arguments, "-v", "-c", tmp_path / "ckpt"]
        tool.run(*arguments, env=SECRET)
        lite.accepts = lambda token: False
        errors = tool.run(*arguments, env=SECRET, status=77).stderr
    assert "invalid credentials" in errors
    assert "SECRET" not in errors + (tmp_path / "ckpt").read_text()


def test_the_metadata_server_is_asked_only_on_request(secure, tokens, certificate):
    secure.accepts = tokens.is_valid
    options, env = ["-X", f"ca-file={certificate.file}"], {"GCE_METADATA_HOST": tokens.host}
    assert "-X auth=metadata" in take_one(secure, *options, env=env, status=77)
    assert not tokens.issued
    take_one(secure, *options, "-X", "auth=metadata", env=env)


def test_an_emulator_gets_no_credentials(plain):
    tool.run(plain.create([b"1"]).arguments[0], "--consume", "-n", 1,
             env={**SECRET, "PUBSUB_EMULATOR_HOST": plain.address})
    assert "authorization" not in plain.headers and plain.calls["Acknowledge"] == 1


def test_text_cannot_add_a_header(plain, tokens):
    for env, complaint in [
        ({**SECRET, "GOOGLE_CLOUD_QUOTA_PROJECT": INJECTION}, "x-goog-user-project"),
        ({"BROKERCAT_SECRET": tokens.user(quota_project_id=INJECTION)}, "x-goog-user-project"),
        ({"BROKERCAT_SECRET": "SECRET" + INJECTION}, "not an access token"),
    ]:
        assert complaint in take_one(plain, env=env, status=64)
    tokens.reset()
    take_one(plain, "-X", "auth=metadata", env={"GCE_METADATA_HOST": tokens.host + INJECTION},
             status=64)
    for arguments in [
        ["pubsub://proj/" + INJECTION], ["pubsublite://123/us-central1/" + INJECTION],
        ["pubsublite://123/us-central1/a", "-X", "topic=" + INJECTION],
        ["pubsub://proj/a", "-X", plain.endpoint + INJECTION],
    ]:
        errors = tool.run("--consume", "-X", plain.endpoint, *arguments, status=64).stderr
        assert errors.count("\n") == 1
    assert not plain.calls and not tokens.issued


def test_odd_names_stay_within_the_routing_header():
    """The fake holds that header against each request."""
    with Lite() as lite:
        subscription = lite.create([b"1"], name="a:b+c%0D%0A")
        subscription.topic += INJECTION + "&topic=other"
        lite.resources[subscription.topic] = subscription
        assert tool.run(*subscription.arguments, "--consume").records == [1]
    assert not lite.violations


@pytest.mark.parametrize("option, complaint", [
    ("endpoint=http://pubsub.invalid", "cleartext"), ("endpoint=a.invalid,b.invalid", "one HOST"),
    ("endpoint=https://me:SECRET@pubsub.invalid", "no user"), ("endpoint=a.invalid/v1", "no path"),
    ("ca-file=/dev/null", "need TLS"),
])
def test_usage(plain, option, complaint):
    assert complaint in take_one(plain, "-X", option, env=SECRET, status=64)
