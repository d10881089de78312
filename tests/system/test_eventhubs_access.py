"""Reaching a hub: addresses, credentials, TLS, proxies and IoT Hub's redirect."""
import itertools
import threading
import time

import pytest

import tool
from certificates import Certificate
from entra import Entra
from eventhubs_fake import KEY, POLICY, IotHub, Namespace, signature
from hubs import following, numbered, numbers, read, take
from tunnel import Tunnel

CREDENTIALS = f"SharedAccessKeyName={POLICY};SharedAccessKey={KEY}"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def entra():
    with Entra() as entra:
        yield entra


@pytest.fixture
def namespace(entra):
    with Namespace(entra=entra) as namespace:
        namespace.create().fill(numbered([1]))
        yield namespace


@pytest.fixture
def secure(certificate):
    with Namespace(certificate.server_context(), host="localhost") as namespace:
        namespace.create(2).fill(numbered([1]))
        yield namespace


def endpoint(namespace):
    return "-X", f"endpoint=http://127.0.0.1:{namespace.port}"


def by_name(namespace, *arguments, secret="", user="", **options):
    """Without a connection string."""
    return read(namespace, *endpoint(namespace), *arguments, url=f"eventhubs://{user}127.0.0.1/hub",
                secret=secret, **options)


def ready_sas(life=600, resource="sb://127.0.0.1/"):
    return signature(resource, int(time.time()) + life)


def test_connection_strings_as_people_keep_them(namespace, tmp_path):
    text = namespace.connection_string()
    for saved in ("\ufeff" + text + "\r\n", f" {text};; \n", text.replace(";", " ;\n"),
                  text.replace("Endpoint", "ENDPOINT") + ";TransportType=Amqp",
                  ";".join(reversed(text.split(";"))).replace("/;", ";")):
        (tmp_path / "secret").write_text(saved)
        assert numbers(read(namespace, "--secret-file", tmp_path / "secret")) == [1]


def test_the_url_supplies_the_hub_and_the_checkpoint_outlives_the_credentials(namespace, tmp_path):
    checkpoint = "-c", tmp_path / "c"
    whole_namespace = namespace.connection_string(hub=None)
    assert numbers(read(namespace, *checkpoint, url="eventhubs:///HUB",
                        secret=whole_namespace)) == [1]
    assert numbers(by_name(namespace, *checkpoint, secret=ready_sas())) == []
    namespace.create(name="other")
    read(namespace, *checkpoint, url="eventhubs:///other", secret=whole_namespace, status=78)


def test_a_short_name_is_a_namespace_in_the_public_cloud(namespace):
    namespace.host = "ns.servicebus.windows.net"
    resource = f"sb://{namespace.host}/"
    for secret in f"Endpoint={resource};{CREDENTIALS}", ready_sas(60, resource):
        assert numbers(read(namespace, *endpoint(namespace), url="eventhubs://ns/hub",
                            secret=secret)) == [1]


def test_keys_and_ready_signatures(namespace):
    assert numbers(by_name(namespace, user=f"{POLICY}:{KEY}@")) == [1]
    assert numbers(by_name(namespace, user=f"{POLICY}@", secret=KEY)) == [1]
    secret = namespace.connection_string(credentials="SharedAccessSignature=" + ready_sas())
    assert numbers(read(namespace, secret=secret)) == [1]


LOCAL = "Endpoint=sb://127.0.0.1:1/"


@pytest.mark.parametrize("url, secret, words", [
    ("eventhubs://", "", "no namespace"),
    ("iothub://", "", "connection string"),
    ("eventhubs://", f"{LOCAL};{CREDENTIALS}", "no hub is named"),
    ("eventhubs://hub", f"{LOCAL};{CREDENTIALS}", "eventhubs:///HUB"),
    ("eventhubs:///a", f"{LOCAL};{CREDENTIALS};EntityPath=b", "is for b"),
    ("eventhubs:///a/ConsumerGroups/g", f"{LOCAL};{CREDENTIALS}", "-X group"),
    ("eventhubs:///a", f"{LOCAL};SharedAccessKey={KEY}", "no SharedAccessKeyName"),
    ("eventhubs:///a", f"{LOCAL};SharedAccessKeyName=a", "no SharedAccessKey;"),
    ("eventhubs:///a", f"{LOCAL};{CREDENTIALS};SharedAccessSignature=SECRET", "both"),
    ("eventhubs:///a", f"{LOCAL};{CREDENTIALS};SECRET", "NAME=VALUE"),
    ("eventhubs://", f"{LOCAL};EntityPath=a SharedAccessKey={KEY}", "semicolon"),
    ("eventhubs:///a", CREDENTIALS, "no Endpoint"),
    ("eventhubs:///a", f'"{LOCAL};{CREDENTIALS}"', "-o tsv"),
    ("eventhubs://127.0.0.1:1/a", KEY, "POLICY@"),
    ("eventhubs://me@127.0.0.1:1/a", f"{LOCAL};{CREDENTIALS}", "leave it out"),
    ("eventhubs:///a", f"AccountName=a;AccountKey={KEY}", "azblob://"),
    ("iothub://", f"HostName=localhost:1;DeviceId=d;SharedAccessKey={KEY}", "device's"),
    ("iothub://", "HostName=localhost:1;SharedAccessKeyName=a;SharedAccessKey=SECRET!", "base64"),
    ("iothub:///a", f"HostName=localhost:1;{CREDENTIALS}", "one stream"),
])
def test_usage_errors_say_what_to_do(namespace, url, secret, words):
    assert words in read(namespace, *endpoint(namespace), url=url, secret=secret, status=64).stderr
    assert not namespace.accepted


def test_refusals_quote_the_service_but_not_the_token(namespace, entra):
    wrong_key = namespace.connection_string().replace(KEY, "SECRET-but-wrong")
    said = read(namespace, secret=wrong_key, env={"PN_TRACE_FRM": 1, "PN_LOG": "frame"},
                status=77).stderr
    assert "InvalidSignature" in said and "&sig=***" in said and "allows Listen" in said
    assert namespace.accepted == 2
    assert "ExpiredToken" in by_name(namespace, secret=ready_sas(-600), status=77).stderr
    assert "Invalid" in by_name(namespace, secret=ready_sas(60, "sb://127.0.0.1/other"),
                                status=77).stderr
    token = entra.issue("https://storage.azure.com")
    said = by_name(namespace, secret=token, status=77).stderr
    assert "Data Receiver" in said and token[30:50] not in said


def test_a_rotated_key_is_read_again(namespace, tmp_path):
    (tmp_path / "secret").write_text(namespace.connection_string())
    with following(namespace, "--secret-file", tmp_path / "secret") as process:
        assert take(process, 1) == [1]
        (tmp_path / "secret").write_text(namespace.connection_string().replace(KEY, "SECRET-new"))
        namespace.key = "SECRET-new"
        namespace.drop()
        namespace.hubs["hub"].fill(numbered([2]))
        assert take(process, 1) == [2]


def test_entra_id_by_secret_and_by_workload_identity(namespace, entra, tmp_path):
    entra.failures = [503, 429]
    assert numbers(by_name(namespace, env=entra.application())) == [1]
    (tmp_path / "token").write_text(entra.assertion + "\n")
    workload = entra.application(AZURE_CLIENT_SECRET="",
                                 AZURE_FEDERATED_TOKEN_FILE=tmp_path / "token")
    assert numbers(by_name(namespace, env=workload)) == [1]
    (tmp_path / "token").write_text("SECRET.of.another.pod")
    assert "AADSTS7000215" in by_name(namespace, env=workload, status=77).stderr


def test_a_role_on_one_consumer_group_is_enough(namespace, entra):
    namespace.hubs["hub"].groups.add("mine")
    namespace.role_scope = "/hub/consumergroups/mine"
    assert numbers(by_name(namespace, "-X", "group=mine", env=entra.application())) == [1]
    assert "Data Receiver" in by_name(namespace, env=entra.application(), status=77).stderr


@pytest.mark.parametrize("changes, words", [
    ({"AZURE_CLIENT_SECRET": "SECRET-but-wrong"}, "Invalid client secret"),
    ({"AZURE_TENANT_ID": "../other"}, "Tenant not found"),
    ({"AZURE_TENANT_ID": ""}, "set AZURE_TENANT_ID"),
])
def test_entra_id_refuses(namespace, entra, changes, words):
    assert words in by_name(namespace, env=entra.application(**changes), status=77).stderr


def test_a_managed_identity_is_used_only_on_request(namespace, entra):
    assert "-X auth=metadata" in by_name(namespace, env=entra.app_service(), status=77).stderr
    assert not entra.identities
    dead_proxy = {"http_proxy": f"http://127.0.0.1:{tool.free_port()}"}
    entra.failures = [410]
    for env in entra.virtual_machine(), {**entra.app_service(), "AZURE_CLIENT_ID": "chosen"}:
        assert numbers(by_name(namespace, "-X", "auth=metadata", env={**env, **dead_proxy})) == [1]
    assert entra.identities == [None, "chosen"]
    read(namespace, "-X", "auth=metadata", env=entra.virtual_machine(), status=64)


@pytest.mark.parametrize("header, status", [("SECRET-wrong", 77), ("SECRET-h\r\nA: b", 64)])
def test_the_header_of_an_app_service_stays_one_secret(namespace, entra, header, status):
    by_name(namespace, "-X", "auth=metadata", status=status,
            env={**entra.app_service(), "IDENTITY_HEADER": header})
    assert not entra.issued


def test_names_stay_text_in_a_request_for_a_token(namespace, entra):
    name = 'a"b:c&resource=x\r\nMetadata: false'
    env = {**entra.virtual_machine(), "AZURE_CLIENT_ID": name}
    assert numbers(by_name(namespace, "-X", "auth=metadata", env=env)) == [1]
    assert entra.identities == [name]


def test_a_host_cannot_add_a_header_to_a_tunnel(secure):
    with Tunnel(secure.port) as proxy:
        for host in "localhost\r\nA: b", "localhost%0D%0AA", "localhost HTTP":
            read(secure, "-X", f"endpoint={host}", env={"https_proxy": proxy.url}, status=64)
        assert not proxy.requests


@pytest.mark.parametrize("kind", ["entra", "token", "sas"])
def test_tokens_are_renewed_on_the_same_connection(namespace, entra, tmp_path, kind):
    entra.lifetime, stop = 4, threading.Event()

    def write_secret():
        (tmp_path / "new").write_text(entra.issue() if kind == "token" else ready_sas(5))
        (tmp_path / "new").rename(tmp_path / "secret")

    def keep_writing():
        while not stop.wait(0.2):
            write_secret()

    write_secret()
    (writer := threading.Thread(target=keep_writing, daemon=True)).start()
    command = [] if kind == "entra" else ["--secret-cmd", f"cat {tmp_path}/secret"]
    with following(namespace, *endpoint(namespace), *command, url="eventhubs://127.0.0.1/hub",
                   env=entra.application() if kind == "entra" else {}) as process:
        assert take(process, 1) == [1]
        entra.failures = [503]
        tool.wait_for(lambda: len(set(namespace.tokens)) > 1)
        namespace.hubs["hub"].fill(numbered([2]))
        assert take(process, 1) == [2]
    stop.set()
    writer.join()
    assert (namespace.accepted, namespace.lapses) == (1, 0)


def test_a_signature_that_cannot_be_renewed_ends_the_run(namespace):
    result = by_name(namespace, "-F", secret=ready_sas(2), status=77)
    assert "--secret-cmd" in result.stderr


def test_cleartext_goes_only_to_loopback(namespace, entra):
    """0.0.0.0 leads to the same fakes, but is no loopback address."""
    emulator = namespace.connection_string().replace("127.0.0.1", "0.0.0.0")
    env = entra.application(AZURE_AUTHORITY_HOST=f"http://0.0.0.0:{entra.server_port}")
    for result in (read(namespace, secret=emulator, status=64),
                   read(namespace, "-X", f"endpoint=http://0.0.0.0:{namespace.port}", status=64),
                   by_name(namespace, env=env, status=64)):
        assert "cleartext" in result.stderr
    assert not namespace.accepted and not entra.issued


def test_tls(secure, certificate):
    trust = "-X", f"ca-file={certificate.file}"
    assert numbers(read(secure, *trust)) == [1]
    assert "certificate" in read(secure, status=None).stderr
    assert len(secure.tokens) == 1
    cleartext = secure.connection_string() + ";UseDevelopmentEmulator=true"
    read(secure, "--timeout", "200ms", secret=cleartext, status=69)


def test_a_certificate_for_another_name_is_refused(tmp_path):
    other = Certificate(tmp_path, subject="DNS:other.example")
    with Namespace(other.server_context(), host="localhost") as namespace:
        result = read(namespace, "-X", f"ca-file={other.file}", status=None)
        assert result.status and "certificate" in result.stderr and not namespace.accepted


def test_a_proxy_carries_the_connection(secure, certificate):
    with Tunnel(secure.port) as proxy:
        assert numbers(read(secure, "-X", f"ca-file={certificate.file}",
                            env={"https_proxy": proxy.url})) == [1]
        assert proxy.requests == [f"CONNECT localhost:{secure.port}"]


def test_iot_hub(secure, certificate):
    hub, now, count = secure.create(2), int(time.time() * 1000), itertools.count()
    for age, device in (3600, "old"), (60, "a"), (30, "b"):
        hub[next(count) % 2].send(b'{"temperature":%d}' % age, now - age * 1000,
                                  {"iothub-connection-device-id": device})
    trust = "-X", f"ca-file={certificate.file}"
    with IotHub(secure, certificate.server_context()) as iot:
        result = read(iot, *trust, "--from", "10m", "-F", "-n", 2, "-f",
                      "device=@headers.iothub-connection-device-id,temperature", url="iothub://")
        assert sorted(result.stdout.split()) == \
            [b'{"device":"a","temperature":60}', b'{"device":"b","temperature":30}']
        wrong = iot.connection_string("SECRETwrong0")
        said = read(iot, *trust, url="iothub://", secret=wrong, status=77).stderr
        assert "Service connect" in said
    assert len(read(secure, *trust, url="iothub://").records) == 3


def test_iot_hub_is_asked_again_after_an_outage(secure, certificate):
    with IotHub(secure, certificate.server_context()) as iot, \
            following(iot, "-X", f"ca-file={certificate.file}", url="iothub://") as process:
        assert take(process, 1) == [1]
        secure.drop()
        secure.hubs["hub"].fill(numbered([2]))
        assert take(process, 1) == [2]
        assert iot.accepted == 2
