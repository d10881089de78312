"""What bodies become. A Capture container carries those that a line could not hold."""
import base64
import codecs
import gzip
import json
import random
import resource

import pytest
import zstandard

import tool
from avro_bytes import IOT_HUB, capture, compress, container, long, record, sized

INLINE = {"contentType": "application/json", "contentEncoding": "UTF-8"}


def decoded(bodies, *arguments, status=0, **options):
    return tool.run(*arguments, "--rejects", "-", input=capture(bodies), status=status,
                    **options).stdout.decode().splitlines()


def cause(body, *arguments, **options):
    """Of the reject that this body becomes."""
    [reject] = map(json.loads, decoded([body], *arguments, status=65, **options))
    assert base64.b64decode(reject["base64"]) == body
    return reject["error"]


def binary(data):
    return '{"base64":"%s"}' % base64.b64encode(data).decode()


def azure(body, system=None, **others):
    body = base64.b64encode(body).decode() if isinstance(body, bytes) else body
    return json.dumps({"EnqueuedTimeUtc": "2027-01-01T00:00:00.5000000Z", "Properties": {},
                       "SystemProperties": system or {}, "Body": body, **others}).encode()


def zipped(data):
    return gzip.compress(data, 1, mtime=0)


BODIES = [
    (b'{"id":9007199254740993,"v":1.10}', '{"id":9007199254740993,"v":1.10}'),
    (' {\r\n "t" : "é 温" }\n'.encode(), '{"t":"é 温"}'),
    (b"\0\1\2\xff", '{"base64":"AAEC/w=="}'),
    (b"hello world", '"hello world"'),
    (b"test", '"test"'),
    (b"12345678", "12345678"),
    (b'"dGVzdA=="', '"dGVzdA=="'),
    (b"MTIz", '"MTIz"'),
    (b"ZXlKaElqb3hmUT09", '"ZXlKaElqb3hmUT09"'),
    (b"", '""'),
    (None, "null"),
    (b"a\0\n\x1b\\", '"a\\u0000\\n\\u001b\\\\"'),
    (b'{"a":1} junk', '"{\\"a\\":1} junk"'),
    (b"1 2", '"1 2"'),
    (b"eyJhIjoiPz8_Pj4-In0", '{"a":"???>>>"}'),
    (b'"eyJhIjoiPz8\\/Pj4+\\r\\nIn0="', '{"a":"???>>>"}'),
    (b'{"e":"\xed\xa0\xbd\xed\xb8\x80"}', '{"e":"😀"}'),
    (b"a\xc0\x80\xed\xa0\xbd\xed\xb8\x80", '"a\\u0000😀"'),
    (b"\xed\xa0\xbd", binary(b"\xed\xa0\xbd")),
    (b"\0\1\xc0\x80", binary(b"\0\1\xc0\x80")),
    (b"\xff\xfe\0", binary(b"\xff\xfe\0")),
    (b"\xef\xbb\xbf\xff", binary(b"\xef\xbb\xbf\xff")),
    (azure(b"plain"), '"plain"'),
    (azure(None), "null"),
    (azure("dGVzdA==", INLINE), '"dGVzdA=="'),
    (azure("dGVzdA==", Properties=INLINE), '"test"'),
    (azure('{"t":"é"}'.encode("utf-16-le"), {"contentEncoding": "utf-16"}), '{"t":"é"}'),
    (azure("é".encode("utf-32-le"), {"contentEncoding": "UTF-32"}), '"é"'),
    (azure(b"\x80", {"contentType": 'text/plain; Charset="windows-1252"'}), '"€"'),
    (azure(zipped(b"hi"), {"contentEncoding": "gzip"}), '"hi"'),
    (b'{"EnqueuedTimeUtc":"","Body":"e30=","More":1}',) * 2,
    (b'{"Body":"e30="}',) * 2,
]


def test_each_kind_of_body():
    lines = decoded([body for body, _ in BODIES])
    for (body, expected), line in zip(BODIES, lines, strict=True):
        assert line == (expected.decode() if isinstance(expected, bytes) else expected), body


def test_several_objects_give_a_record_each_and_count_as_one_message():
    assert decoded([b'{"a":1}\n{"a":2}[3] ', b"4"], "-n", 1) == ['{"a":1}', '{"a":2}', "[3]"]


def test_a_message_is_written_whole_or_rejected_whole():
    assert "array" in cause(b'{"a":1}{"a":2}[3]', "-f", "a")


def test_a_broken_body_costs_only_itself():
    broken = zipped(b"{}")[:-3]
    first, reject, last = map(json.loads, decoded([b"1", broken, b"3"], status=65))
    assert (first, last, reject["offset"]) == (1, 3, 1)
    assert "gzip" in reject["error"] and base64.b64decode(reject["base64"]) == broken
    assert reject["headers"] == {"x-opt-enqueued-time": 1798761600001, "x-opt-offset": "280"}


def test_iot_hub_lines_may_mix_inline_and_base64_bodies():
    lines = [azure({"t": 1}, INLINE), azure(b'{"t":2}'), azure({"t": 3})]
    assert tool.run("-f", "t", input=b"\r\n".join(lines)).records == [{"t": t} for t in (1, 2, 3)]


def test_an_azure_body_that_is_not_base64_is_kept():
    assert "-d json" in cause(azure("not base64"))


@pytest.mark.parametrize("size", [*range(1, 8), *range(22, 28), 47, 48, 49])
def test_base64_may_end_anywhere_with_all_its_padding_or_none(size):
    body = b"7" * size
    padded = base64.b64encode(body).decode()
    bare = padded.rstrip("=")
    assert decoded([azure(padded), azure(bare)]) == [body.decode()] * 2
    for wrong in {bare + "=" * count for count in range(1, 5)} - {padded} | {padded[:-3] + "=A="}:
        assert "not base64" in cause(azure(wrong))
    assert "not base64" in cause(azure(bare[:len(bare) // 4 * 4] + "A"))


@pytest.mark.parametrize("exploded", [False, True])
def test_azure_records_of_many_shapes_keep_their_own_members(exploded):
    chance, lines, wanted = random.Random(1), [], []
    for n in range(3000):
        if n % 5 == 0:
            seed = chance.randrange(12)
        shape = random.Random(seed + n % 2 * exploded)
        system = dict(shape.sample([("messageId", f"m{n}"), ("x-opt-partition-key", f"k{n}"),
                                    ("other", n)], shape.randrange(4)))
        members = json.loads(azure(b'{"n":%d}' % n, system, **shape.choice([{}, {}, {"n": -n}])))
        lines.append(dict(shape.sample(list(members.items()), len(members))))
        is_record = "n" not in members
        wanted.append({"n": n if is_record else -n,
                       "id": system.get("messageId") if is_record else None,
                       "key": system.get("x-opt-partition-key") if is_record else None})
    if exploded:
        lines = [lines[at:at + 2] for at in range(0, len(lines), 2)]
    result = tool.run("-f", "n,@id,@key", *["--explode", "$"] * exploded,
                      input="".join(json.dumps(line) + "\n" for line in lines))
    assert result.records == wanted


def test_an_azure_record_fills_the_metadata():
    system = {"messageId": "m/é", "x-opt-partition-key": "k"}
    [got] = tool.run("-m", input=azure(b"1", system, SequenceNumber=17, Offset="4760",
                                       Properties={"p": [1, 2]})).records
    assert got | {"source": None} == {
        "source": None, "partition": None, "offset": 17, "id": "m/é",
        "time": "2027-01-01T00:00:00.500Z", "event_time": None, "key": "k",
        "headers": {"p": [1, 2], **system, "x-opt-offset": "4760"}, "encoding": "json", "body": 1}


@pytest.mark.parametrize("own, system, headers", [
    ({"device": "forged", "a": [{"device": 1}], "z": 2}, {"z": 3, "device": "d1"},
     '{"Properties.device":"forged","a":[{"device":1}],"Properties.z":2,'
     '"z":3,"device":"d1","x-opt-offset":"7"}'),
    ({"x-opt-offset": "0"}, {}, '{"Properties.x-opt-offset":"0","x-opt-offset":"7"}'),
    ({}, {"x-opt-offset": "7"}, '{"x-opt-offset":"7"}'),
    (None, {}, '{"x-opt-offset":"7"}'),
])
def test_a_sender_cannot_set_a_header_of_the_service(own, system, headers):
    assert tool.run("-f", "@headers", "--format", "raw",
                    input=azure(b"1", system, Offset="7", Properties=own)
                    ).stdout.decode() == headers + "\n"


@pytest.mark.parametrize("arguments, status, advice", [
    ("-f Body.t", 0, "Body of an Azure record, write $; did you mean t?"),
    ("-f EnqueuedTimeUtc", 0, "write @time"), ("--body Body", 65, "needs no --body")])
def test_asking_for_azures_own_fields_earns_advice(arguments, status, advice):
    assert advice in tool.run(*arguments.split(), input=azure(b'{"t":1}'), status=status).stderr


def test_azures_times():
    times = {"12/9/2022 4:51:25 PM": "2022-12-09T16:51:25Z",
             "1/2/2027 12:00:01 AM": "2027-01-02T00:00:01Z",
             "1/2/2027 12:00:01\u202fPM": "2027-01-02T12:00:01Z",
             "01/02/2027 23:00:01": "2027-01-02T23:00:01Z",
             "2/30/2027 1:00:00 AM": None, "1/2": None, "": None}
    lines = b"\n".join(azure(b"", EnqueuedTimeUtc=text) for text in times)
    assert tool.run("-f", "@time", input=lines).records == [{"time": t} for t in times.values()]


def test_a_window_of_time_goes_by_the_envelope():
    lines = [azure(b"%d" % day, EnqueuedTimeUtc=f"2027-01-0{day}T00:00:00Z") for day in (1, 2, 3)]
    result = tool.run("--from", "2027-01-02", "--until", "2027-01-03", "--rejects", "-",
                      input=b"\n".join([*lines, b"{}"]), status=65)
    assert result.records[0] == 2 and "has no time" in result.records[1]["error"]


def iot_hub_container(body):
    return container(IOT_HUB, [sized("2027-01-01T00:00:00Z") + b"\0\0" + long(1) + sized(body)])


BINARY_WRAPPERS = {
    "gzip": zipped,
    "zstd": zstandard.ZstdCompressor().compress,
    "avro": lambda data: capture([data], "deflate"),
    "avro ": iot_hub_container,
    "azure": azure,
}
BASE64_WRAPPERS = [base64.b64encode, base64.encodebytes,
                   lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
                   lambda data: json.dumps(base64.encodebytes(data).decode()).encode()]
MARKS = [lambda data: codecs.BOM_UTF8 + data, *(
    lambda data, name=name: ("\ufeff" + data.decode()).encode(name)
    for name in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"))]


def random_stack(chance, body):
    """Returns the wrapped body, and its layers from the outside in."""
    names = []
    if chance.random() < 0.3:
        body = chance.choice(MARKS)(body)
    for _ in range(chance.randrange(7)):
        if names[:1] != ["base64"] and chance.random() < 0.4:
            name, wrap = "base64", chance.choice(BASE64_WRAPPERS)
        else:
            name, wrap = chance.choice(list(BINARY_WRAPPERS.items()))
        body, names = wrap(body), [name, *names]
    return body, names


def test_random_stacks_of_wrappings():
    chance = random.Random(6)
    values = [{"n": n, "t": "é温😀" * chance.randrange(30)} for n in range(600)]
    stacks = [random_stack(chance, json.dumps(value, ensure_ascii=False).encode())
              for value in values]
    assert list(map(json.loads, decoded([body for body, _ in stacks]))) == values
    for value, (body, names) in zip(values[:20], stacks):
        assert list(map(json.loads, decoded([body], "-d", ",".join([*names, "json"])))) == [value]


@pytest.mark.parametrize("chain, body, expected", [
    ("none", b'{"a": 1}', '"{\\"a\\": 1}"'),
    ("none", b"\xef\xbb\xbf1", '"\ufeff1"'),
    ("none", zipped(b"1"), binary(zipped(b"1"))),
    ("text", b"12", '"12"'),
    ("json", b'{"EnqueuedTimeUtc":"","Body":""}', '{"EnqueuedTimeUtc":"","Body":""}'),
    ("base64", b"dGVzdA", '"test"'),
    ("base64", b"ZTMw", '"e30"'),
    ("base64,auto", b"ZTMw", "{}"),
    ("gzip", None, "null"),
    ("deflate", compress("deflate", b"[1]"), "[1]"),
    ("bzip2,xz", compress("bzip2", compress("xz", b"[1]")), "[1]"),
    ("utf-16", "[1]".encode("utf-16-le"), "[1]"),
    ("utf-16be", "[1]".encode("utf-16-be"), "[1]"),
])
def test_named_layers(chain, body, expected):
    assert decoded([body], "-d", chain) == [expected]


@pytest.mark.parametrize("chain, body, why", [
    ("base64", b"{}", "layer 1 of the body is not base64"),
    ("base64,gzip", b"e30=", "gzip"),
    ("azure", b"{}", "is not azure"),
    ("avro", b"{}", "--schema"),
    ("json", b"e30=", "text, not JSON"),
    ("text", b"\xff", "not UTF-8"),
    ("utf-16", b"odd", "is not utf-16"),
])
def test_a_body_that_does_not_fit_the_named_layers(chain, body, why):
    assert why in cause(body, "-d", chain)


@pytest.mark.parametrize("arguments, why", [
    (["-d", "rot13"], "base64, avro, gzip"),
    (["-d", "json,gzip"], "as the last one"),
    (["-d", "gzip,"], "cannot have ''"),
    (["-d", ",".join(["gzip"] * 9)], "8 layers"),
    (["-d", "text", "-f", "a"], "use -d json"),
    (["-d", "gzip", "--schema", "any.avsc"], "add avro"),
])
def test_layers_that_cannot_be_honoured(arguments, why):
    assert why in tool.run(*arguments, status=64).stderr


def test_none_keeps_the_bytes_unless_a_path_is_asked_for():
    assert decoded([b'{"a": "e30="}'], "-d", "none", "-f", "a") == ['{"a":"e30="}']
    assert tool.run("-d", "none", "--format", "raw", input="[ 1 ]\n").stdout == b"[ 1 ]\n"


def test_body_takes_a_field_and_goes_on():
    inner = [base64.b64encode(zipped(b'{"a":1}')).decode(), '{"a": 2}', {"a": 3}, "text", None]
    bodies = [json.dumps({"message": {"data": data}}).encode() for data in inner]
    assert decoded(bodies, "--body", "message.data") == [
        '{"a":1}', '{"a":2}', '{"a":3}', '"text"', "null"]
    assert decoded([zipped(b'{"d":"aGk"}')], "--body", "d", "-d", "base64") == ['"hi"']
    assert "no message.data for --body" in cause(b"{}", "--body", "message.data")
    assert "not JSON" in cause(b"text", "--body", "d")


def test_explode():
    body = b'{"r": [{"a": 1, "s": [4]}, {"a": 2, "s": [5, 6]}]}'
    assert decoded([body, b'{"r":[]}'], "--explode", "r", "-f", "a,@offset") == [
        '{"a":1,"offset":0}', '{"a":2,"offset":0}']
    assert decoded([body], "--explode", "r[*].s[*]") == ["4", "5", "6"]
    assert decoded([b'{"d":"WzEsIDJd"}'], "--body", "d", "--explode", "$") == ["1", "2"]
    assert decoded([b"[%s, 2]" % azure(b"1")], "--explode", "$") == ["1", "2"]
    for other in b'{"r":{}}', b"{}", b"null":
        assert "no array at r" in cause(other, "--explode", "r")


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not tool.SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))


def test_nesting_is_read_up_to_its_limit():
    deepest = b"[" * 1024 + b"]" * 1024
    assert decoded([deepest]) == [deepest.decode()]
    assert decoded([deepest], "-f", "[-1]" * 1023) == ['{"body":[]}']
    for body in b"[" + deepest + b"]", base64.b64encode(b'{"a":' * 1_000_000):
        assert "nesting 1024 deep" in cause(body, preexec_fn=cap)


@pytest.mark.parametrize("innermost", [zipped, base64.b64encode])
def test_wrappings_come_off_up_to_their_limit(innermost):
    body, text = innermost(b"{}"), zipped(b"test")
    for _ in range(7):
        body, text = zipped(body), zipped(text)
    assert decoded([body, text]) == ["{}", '"test"']
    assert "8 layers" in cause(zipped(body))


def test_a_body_may_expand_to_the_limit_and_no_further():
    fits = [zipped(b"." * 5000), "\ufeff".encode("utf-16-le") + "温".encode("utf-16-le") * 1666]
    assert len(decoded(fits[:1], "--max-size", 5000) + decoded(fits[1:], "--max-size", 5000)) == 2
    for body in zipped(b"." * 5001), fits[1] + b".\0" * 3:
        assert "--max-size" in cause(body, "--max-size", 5000)
    result = tool.run("--max-size", 9, "--rejects", "-", input="123456789\n1234567890", status=65)
    assert result.records[0] == 123456789 and "--max-size" in result.records[1]["error"]


@pytest.mark.parametrize("make", [
    lambda: zipped(bytes(8 << 20)) * 500,
    lambda: capture([zipped(b"[" + b" " * (8 << 20) + b"]")] * 500, "deflate"),
    lambda: container(record(), []) + long(50_000_000) + long(0) + capture([])[-16:],
])
def test_a_small_body_that_holds_gigabytes_is_refused(make):
    assert "--max-size" in cause(make(), preexec_fn=cap)


def test_the_records_of_one_message_are_bounded():
    body = b"[" + b"1," * 400_000 + b"1]"
    assert "--max-size" in cause(body, "--explode", "$", "-m", "--max-size", "1M", preexec_fn=cap)


def test_time_is_linear_in_awkward_bodies():
    count = 300_000
    bodies = [b"{}" * count, b'{"a":1' + b',"a":1' * count + b"}",
              b'{"a":1' + b"0" * count + b"e-01}", b'{"a":"' + b"\\\\" * count + b'"}']
    assert len(decoded(bodies, "-f", "a", preexec_fn=cap)) == count + 3
    assert "at byte" in cause(b'{"a":' + b"1." * count + b"}", "-f", "a", preexec_fn=cap)
