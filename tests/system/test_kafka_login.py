"""TLS, SASL, and Google's credentials, which Kafka shows to a broker as it gets them."""
import json
import time
import urllib.parse

import pytest

import certificates
import google_tokens
import kafka_fake
import tool

PASSWORD = "SECRET/+=@:x"
CLEARTEXT = ["-X", "security.protocol=sasl_plaintext"]
GOOGLE = ["-X", "auth=google", *CLEARTEXT]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return certificates.Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def token_server():
    with google_tokens.Tokens() as started:
        yield started


@pytest.fixture
def tokens(token_server):
    token_server.reset()
    return token_server


@pytest.fixture
def broker(tokens):
    def is_googles(value):
        header, claims, token = map(google_tokens.unbase64, value.split("."))
        claims = json.loads(claims)
        assert json.loads(header) == {"typ": "JWT", "alg": "GOOG_OAUTH2_TOKEN"}
        assert claims["iss"] == "Google" and claims["iat"] <= time.time()
        return (claims["sub"] == google_tokens.EMAIL and claims["exp"] > time.time()
                and tokens.is_valid(token.decode()))

    logins = {"PLAIN": lambda *given: given == ("app", PASSWORD), "OAUTHBEARER": is_googles}
    with kafka_fake.Broker(logins=logins) as started:
        started.partition([1])
        yield started


@pytest.fixture
def credentials(tmp_path):
    def write(content):
        path = tmp_path / "application_default_credentials.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return {"GOOGLE_APPLICATION_CREDENTIALS": path}
    return write


def run(url, *arguments, secret=None, env=None, status=0):
    """With all the logging there is, none of which may show a secret."""
    env = {**(env or {}), **({"BROKERCAT_SECRET": secret} if secret else {})}
    result = tool.run(url, "-v", "-X", "debug=all", *arguments, env=env, status=None)
    assert result.status == status, result.stderr[-500:]
    assert "SECRET" not in result.stderr.replace("BROKERCAT_SECRET", "")
    assert "PRIVATE KEY" not in result.stderr and "MII" not in result.stderr
    assert result.records == ([] if status else [1])
    return "".join(line for line in result.stderr.splitlines(True) if "librdkafka:" not in line)


def as_user(broker, user):
    return f"kafka://{urllib.parse.quote(user)}@{broker.host}/events"


def test_a_password_goes_over_tls_by_default(broker, certificate):
    url = as_user(broker, "app")
    said = run(url, "--timeout", "1s", secret=PASSWORD, status=69)
    # Only a second try shows that the first had time to fail.
    assert "SSL" in said.splitlines()[-1] or len(broker.links) < 2
    run(url, *CLEARTEXT, secret=PASSWORD)
    broker.tls = certificate.server_context()
    trust = ["-X", f"ca-file={certificate.file}"]
    run(url, *trust, secret=PASSWORD)
    run(f"kafka://app:{PASSWORD}@{broker.host}/events", *trust)
    assert "Invalid username or password" in run(url, *trust, secret="SECRET-wrong", status=77)
    run(broker.url, *trust, "-X", "sasl.username=app", "-X", "sasl.password=SECRET-x", status=77)
    assert "SCRAM" in run(url, *trust, "-X", "sasl.mechanism=SCRAM-SHA-256", secret=PASSWORD,
                          status=77)
    assert "no user" in run(broker.url, secret=PASSWORD, status=64)


def test_tls_checks_the_chain_and_the_name(broker, certificate, tmp_path):
    other = certificates.Certificate(tmp_path, "other", "DNS:other.invalid")
    broker.logins, broker.tls = {}, certificate.server_context()
    assert "-X ca-file" in run(broker.url, "-X", "security.protocol=ssl", status=69)
    broker.tls = other.server_context()
    assert "verify failed" in run(broker.url, "-X", f"ca-file={other.file}", status=69)
    broker.tls = certificate.server_context(client=other)
    run(broker.url, "-X", f"ca-file={certificate.file}", "-X", f"cert-file={other.file}",
        "-X", f"key-file={other.key}")


def test_a_refused_secret_is_fetched_once_more(broker, tmp_path):
    broker.logins["OAUTHBEARER"] = lambda token: token == "SECRET-2"
    counter = tmp_path / "count"
    command = ["--secret-cmd", f"echo >>{counter}; echo SEC''RET-$(wc -l <{counter})"]
    run(broker.url, "-X", "auth=token", *CLEARTEXT, *command)
    run(broker.url, "-X", "auth=token", *CLEARTEXT, *command, status=77)
    assert counter.read_text() == "\n" * 4


def test_secrets_among_librdkafkas_own_keys_are_not_shown(broker, certificate):
    def given(*settings, status):
        return run(broker.url, "--timeout", "300ms", status=status,
                   *[word for setting in settings for word in ("-X", setting)])

    assert "ssl.key.pem" in given("ssl.key.pem=SECRET", "ssl.key.password=SECRET", status=64)
    assert "keystore" in given(f"ssl.keystore.location={certificate.file}",
                               "ssl.keystore.password=SECRET", status=64)
    assert "JAAS" in given('sasl.jaas.config=Login required password="SECRET";', status=64)
    assert "neither" in given("sasl.pasword=SECRET", status=64)
    assert "-X auth=token" in given("sasl.mechanism=OAUTHBEARER",
                                    "sasl.oauthbearer.config=secret=SECRET", status=64)


def test_a_wrapped_token_is_not_shown_and_a_name_adds_no_claim(broker, tokens):
    seen = []
    broker.logins["OAUTHBEARER"] = seen.append
    name = 'me","sub":"other\r\n\1'
    complaint = run(as_user(broker, name), *GOOGLE, secret=tokens.issue(), status=77)
    _, claims, token = seen[0].split(".")
    assert json.loads(google_tokens.unbase64(claims))["sub"] == name
    assert "Invalid username" in complaint and token[:12] not in complaint
    assert "not an access token" in run(broker.url, "-X", "auth=token", *CLEARTEXT,
                                        secret="SECRET\1added=b", status=64)


def test_each_kind_of_google_credentials(broker, tokens, credentials, tmp_path):
    named = as_user(broker, google_tokens.EMAIL)
    run(broker.url, *GOOGLE, env=credentials(tokens.service_account()))
    run(broker.url, *GOOGLE, secret=tokens.service_account())
    run(named, *GOOGLE, secret=tokens.issue())
    run(broker.url, "-X", "auth=metadata", *CLEARTEXT, env={"GCE_METADATA_HOST": tokens.host})
    credentials(tokens.user())
    run(named, *GOOGLE, env={"CLOUDSDK_CONFIG": tmp_path})
    assert "NAME%40DOMAIN" in run(broker.url, *GOOGLE, env={"CLOUDSDK_CONFIG": tmp_path}, status=64)

    (tmp_path / ".config").mkdir()
    (tmp_path / ".config/gcloud").symlink_to(tmp_path)
    run(named, *GOOGLE, env={"HOME": tmp_path})


def test_the_metadata_server_is_asked_only_on_request(broker, tokens):
    complaint = run(broker.url, *GOOGLE, env={"GCE_METADATA_HOST": tokens.host}, status=77)
    assert "-X auth=metadata" in complaint and not tokens.issued


def test_tokens_are_renewed_during_a_long_run(broker, tokens, credentials):
    tokens.lifetime = 3
    env = credentials(tokens.service_account())
    with tool.running(broker.url, *GOOGLE, "-F", env=env) as process:
        assert process.stdout.readline() == b"1\n"
        tool.wait_for(lambda: len(tokens.issued) > 1)
        tokens.issued[next(iter(tokens.issued))] = 0
        broker.drop()
        broker.topics["events"][0].extend([2])
        assert process.stdout.readline() == b"2\n"


def test_an_outage_of_the_token_service_is_retried_and_no_refusal(broker, tokens, credentials):
    tokens.failures = [503, 429]
    run(broker.url, *GOOGLE, env=credentials(tokens.service_account()))
    stranger = credentials(tokens.service_account(private_key=google_tokens.new_key()))
    assert "Invalid JWT Signature" in run(broker.url, *GOOGLE, env=stranger, status=77)
    revoked = credentials(tokens.user(refresh_token="SECRET-old"))
    complaint = run(as_user(broker, "me"), *GOOGLE, env=revoked, status=77)
    assert "expired or revoked" in complaint and "log in again" in complaint


def test_a_key_file_that_went_through_windows(broker, tokens, credentials):
    saved = tokens.service_account().replace("\n", "\r\n")
    run(broker.url, *GOOGLE, env=credentials(saved.encode("utf-8-sig")))
    assert "UTF-8" in run(broker.url, *GOOGLE, env=credentials(saved.encode("utf-16")), status=77)


def test_bad_credentials_name_the_cause(broker, tokens, credentials, tmp_path):
    for content, words in [
        ("", "not JSON"),
        (tokens.user().replace('"1//SECRET-refresh"', "SECRET"), "not JSON"),
        (tokens.service_account().replace("\\n", "\n"), "(line 5)"),
        (tokens.service_account(private_key=tokens.key[:900]), "not an RSA key"),
        (tokens.service_account(client_email=None), '"client_email"'),
        (tokens.user(refresh_token=""), '"refresh_token"'),
        (tokens.user(type="external_account"), "--secret-cmd"),
        ('{"installed":{"client_secret":"SECRET"}}', "service account's key"),
        (" " * 100_000, "application_default_credentials.json"),
    ]:
        assert words in run(broker.url, *GOOGLE, env=credentials(content), status=77)
    for value, words in [(tmp_path / "absent", "absent"), (tokens.user(), "must name a file")]:
        env = {"GOOGLE_APPLICATION_CREDENTIALS": value}
        assert words in run(broker.url, *GOOGLE, env=env, status=77)
