"""Paths, -f and -m."""
import base64
import itertools
import json
import random
import re

import pytest

import tool
from avro_bytes import capture

MISSING = object()


def output(text, *arguments, status=0):
    return tool.run(*arguments, input=text, status=status).stdout.decode()


def exactly(text):
    """Parses without losing the order of keys or the text of numbers."""
    return json.loads(text, object_pairs_hook=lambda pairs: ("object", pairs),
                      parse_int=lambda text: ("number", text),
                      parse_float=lambda text: ("number", text))


BODY = ('{"a": {"b": [{"c": 1.10}, {"c": [2, 3]}, {"c": null}, {}]}, "x y": true, "it\'s": 1,'
        ' "\\u00e9": "\\u00e9", "@t": 2, "": 3, "d": {"e": 1}, "d": {"f": 2}, "n": [[1], [[2]]]}')


@pytest.mark.parametrize("fields, expected", [
    ("a.b[0].c", '{"c":1.10}'),
    ("$.a.b[-3]", '{"b":{"c":[2,3]}}'),
    ("first=a.b[4], last = .a.b[-5]", '{"first":null,"last":null}'),
    ("a.b[*].c", '{"c":[1.10,[2,3]]}'),
    ("a.b[*].c[*],none=a.b[*].z,gone=z[*].c", '{"c":[2,3],"none":[],"gone":null}'),
    ("n[*][*],m=n[*][0]", '{"n":[1,2],"m":[1,[2]]}'),
    ("x y,again=$['x y'],[\"it's\"],q=['it\\'s']", '{"x y":true,"again":true,"it\'s":1,"q":1}'),
    ("é,$.@t,['']", '{"é":"\\u00e9","@t":2,"":3}'),
    ("d.e,d.f", '{"e":null,"f":2}'),
    ('say "hi"=@body.d,@offset,@encoding,@key',
     '{"say \\"hi\\"":{"f":2},"offset":0,"encoding":"json","key":null}'),
])
def test_paths(fields, expected):
    assert output(BODY, "-f", fields) == expected + "\n"


@pytest.mark.parametrize("arguments, cause", [
    (["-f", "a,"], "column 3: expected a name"),
    (["-f", "é..b"], "column 3: expected a name"),
    (["-f", "a[0:2]"], "column 4: expected ]"),
    (["-f", "a['b"], "expected the closing quote"),
    (["-f", "a[99999999999999999999]"], "expected an index"),
    (["-f", "a[0]b"], "column 5: expected a comma"),
    (["-f", "=a"], "expected a name before ="),
    (["-f", "$.*"], "a[*] is every element"),
    (["-f", "@timestamp"], "$.@timestamp"),
    (["-f", "a" + ".a" * 1024], "nested this deep"),
    (["-f", "a.id", "-f", "@id"], "two fields named 'id'; rename one, as in NAME=@id"),
    (["-f", "a", "--count-by", "a"], "does not go with --count-by"),
    (["--explode", "a,b"], "one path"),
    (["--body", "@key"], "one path into the body"),
])
def test_a_bad_path_is_a_usage_error(arguments, cause):
    assert cause in tool.run(*arguments, status=64).stderr


def test_the_whole_body_may_be_anything():
    assert output(capture([b"[1, 2]", b"hi", b"\xff", None]), "-f", "$,@encoding") == (
        '{"body":[1,2],"encoding":"json"}\n{"body":"hi","encoding":"text"}\n'
        '{"body":{"base64":"/w=="},"encoding":"binary"}\n{"body":null,"encoding":"json"}\n')


@pytest.mark.parametrize("body, path, cause", [
    (b'[{"a":1}]', "a", "--explode '$'"),
    (b'{"a":1}', "[0]", "is an object"),
    (b"42", "a", "lone JSON value"),
    (rb'"{\"a\":1}"', "a", "--body '$' reads that"),
    (b"hello", "a", "text, not JSON"),
    (b"\xff", "a", "binary, not JSON"),
    (b"", "a", "empty"),
    (b'{"a":1,"b":', "a", "cut short after 11 bytes"),
    (b'{"a":1,"b":[1,,2]}', "a", "at byte 15"),
    (b'{"a":1} junk', "a", "at byte 9"),
    (b'{"a":1,"b":"\xff"}', "a", "not UTF-8 at byte 13"),
    ('{"a":"café"}'.encode("cp1252"), "a", "not UTF-8 at byte 10"),
    (b'{"a":,"b":"\xff"}', "a", "goes wrong at byte 6"),
])
def test_a_body_that_cannot_hold_the_paths_is_a_reject(body, path, cause):
    [reject] = tool.run("-f", path, "--rejects", "-", input=capture([body]), status=65).records
    assert list(reject) == ["source", "partition", "offset", "id", "headers", "error", "base64"]
    assert cause in reject["error"]
    assert base64.b64decode(reject["base64"]) == body


def test_a_message_without_a_body_has_null_fields():
    assert output(capture([None, b'{"a":1}']), "-f", "a") == '{"a":null}\n{"a":1}\n'


def test_a_condition_on_metadata_spares_the_bodies_that_it_drops():
    assert output('text\n{"a":1}', "-w", "@offset > 0", "-f", "a") == '{"a":1}\n'


@pytest.mark.parametrize("condition, kept", [
    ("a[*].b == null", [0, 1]), ("a[*].b != 1", [0, 1]), ("a[*].b[*] == null", [])])
def test_a_condition_sees_the_elements_that_lack_a_member(condition, kept):
    bodies = '{"a":[{"b":null}]}\n{"a":[{"b":1},{}]}\n{"a":[{"b":1}]}'
    records = tool.run("-w", condition, "-f", "@offset,a[*].b", input=bodies).records
    assert records == [{"offset": offset, "b": [1] * offset} for offset in kept]


def test_meta_has_the_same_keys_always(tmp_path):
    path = tmp_path / 'a"b'
    path.write_text('{"a": 1, "b": 2}\n')
    start = (f'{{"source":{json.dumps(str(path))},"partition":null,"offset":0,"id":null,'
             '"time":null,"event_time":null,"key":null,"headers":null,"encoding":"json","body":')
    assert output("", path, "-m") == start + '{"a":1,"b":2}}\n'
    assert output("", path, "-m", "-f", "b") == start + '{"b":2}}\n'


@pytest.mark.parametrize("arguments, note", [
    (["-f", "sensor_tmp"], "sensor_tmp; did you mean sensor_temp?"),
    (["-f", "SENSOR_ID"], "SENSOR_ID; did you mean sensor_id?"),
    (["-f", "lat"], "lat; did you mean places[*].lat?"),
    (["-f", "sensor"], "sensor; did you mean sensor_id or sensor_temp?"),
    (["-f", "zebra,sensor_id"], "zebra"),
    (["-w", "places[*].lot"], "places[*].lot; did you mean places[*].lat?"),
    (["-w", "sensor_tmp > 1"], "sensor_tmp; did you mean sensor_temp?"),
    (["-f", "@headers.x-opt-enqueued"], "@headers.x-opt-enqueued; did you mean "
     "@headers.x-opt-enqueued-time?"),
])
def test_a_field_that_never_appears_earns_one_note(arguments, note):
    body = b'{"sensor_id":1,"sensor_temp":2,"places":[{"lat":3}]}'
    result = tool.run(*arguments, input=capture([body] * 9000))
    assert result.stderr == f"brokercat: no record had the field {note}\n"


def test_one_record_is_enough_to_spare_the_note():
    assert tool.run("-f", "a", input='{"b":1}\n' * 200_000 + '{"a":null}').stderr == ""
    assert tool.run("-f", "a").stderr == ""
    assert tool.run("-f", "a[*].b", "-w", "a[*].b", input='{"a":[{"b":null}]}').stderr == ""


NAMES = ["a", "b", "", "é", "温😀", 'q"\\', "x y", "a.b", "long_" * 13, "long_" * 12 + "lone_"]
SCALARS = ["0", "-0", "1.10", "1E-7", "9007199254740993", "1e400", "true", "false", "null", '""',
           '"\\u0000\\/"', '"é , : ] }"', '"' + "x" * 70 + '"']


def random_json(chance, depth, kind=None):
    def spaced(text):
        return chance.choice(["", "", " ", "\t "]) + text + chance.choice(["", "", " "])
    kind = kind or chance.choice("{{[[s" if depth else "s")
    if kind == "s":
        return spaced("#")
    items = [random_json(chance, depth - 1) for _ in range(chance.randrange(6))]
    if kind == "[":
        return spaced("[" + ",".join(items) + "]")
    keys = [json.dumps(chance.choice(NAMES), ensure_ascii=chance.random() < 0.2) for _ in items]
    return spaced("{" + ",".join(f"{spaced(k)}:{item}" for k, item in zip(keys, items)) + "}")


def follow(value, steps):
    """The value at the end of steps, or MISSING; ... stands for [*]."""
    if not steps or value is MISSING:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        is_object = isinstance(value, tuple) and value[0] == "object"
        return follow(dict(value[1]).get(step, MISSING) if is_object else MISSING, rest)
    if not isinstance(value, list):
        return MISSING
    if step is not ...:
        return follow(value[step] if -len(value) <= step < len(value) else MISSING, rest)
    if rest == [...]:
        return [leaf for item in value
                for leaf in (follow(item, steps) if isinstance(item, list) else [item])]
    found = [item for item in (follow(item, rest) for item in value) if item is not MISSING]
    if ... in rest:
        return sum(found, [])
    return [item for item in found if item is not None or not isinstance(steps[-1], str)]


def typed(step):
    if isinstance(step, str):
        return f"[{json.dumps(step, ensure_ascii=False)}]"
    return "[*]" if step is ... else f"[{step}]"


def random_lines(chance, longest_run):
    """Runs of lines that differ only in their scalars, with now and then an older one. Without
    runs, a mix of shapes that open alike."""
    shapes = [] if longest_run else [
        '{"a":%s,"b":%s}' % parts
        for parts in itertools.product([random_json(chance, 3) for _ in range(4)], repeat=2)]
    while not longest_run:
        yield re.sub("#", lambda _: chance.choice(SCALARS), chance.choice(shapes))
    while True:
        shapes.append(random_json(chance, 4, "{"))
        for _ in range(chance.randint(1, longest_run)):
            shape = chance.choice(shapes) if chance.random() < 0.1 else shapes[-1]
            yield re.sub("#", lambda _: chance.choice(SCALARS), shape)


@pytest.mark.parametrize("longest_run", [0, 1, 40])
@pytest.mark.parametrize("wildcards", [0, 4])
def test_random_paths_agree_with_python(longest_run, wildcards):
    chance = random.Random(longest_run + wildcards)
    lines = list(itertools.islice(random_lines(chance, longest_run), 300))
    choices = [*NAMES, 0, 1, -1, -2, *[...] * wildcards]
    paths = [[chance.choice(NAMES), *chance.choices(choices, k=chance.randrange(4))]
             for _ in range(150)]
    paths = [path for path in paths if path[-3:] != [...] * 3]
    fields = ",".join(f"f{i}=" + "".join(map(typed, path)) for i, path in enumerate(paths))
    text = "\n".join(lines)
    for line, whole, picked in zip(lines, output(text).splitlines(),
                                   output(text, "-f", fields).splitlines(), strict=True):
        value = exactly(line)
        assert exactly(whole) == value
        for path, (_, got) in zip(paths, exactly(picked)[1], strict=True):
            expected = follow(value, path)
            assert got == (None if expected is MISSING else expected), (line, path)


# Where Spark's get_json_object answers otherwise: our exit status, or our value.
UNLIKE_SPARK = {
    **dict.fromkeys(["$.", "$.*", "$..sensor_id", "$.a[0:2]", "$.a[0,1]"], 64),
    **dict.fromkeys(["sensor_id", ".sensor_id", " $.sensor_id"], "7"),
    '$["a"]': '{"b":{"c":1},"t":true,"f":false}', "$['']": "4", "$['it\\'s']": "5",
    "$.[0].a": "1", "$.a[*].z": "[]",
    ('{"a":[1]}', "$.a[*]"): "[1]",
    ('{"a":["x"]}', "$.a[*]"): '["x"]',
    ('[{"a":1}]', "$[*].a"): "[1]",
    ('{"a":[{"b":[1,2]},{"b":[3]}]}', "$.a[*].b[*]"): "[1,2,3]",
    ('{"a":1,"a":2}', "$.a"): "2",
    ('{"a":"\\ud83d"}', "$.a"): '"\\ud83d"',
    ('{"a":1e400}', "$.a"): "1e400",
    ('{"a":1}\n{"a":2}', "$.a"): '1}\n{"v":2',
    ('{"a":1} junk', "$"): '"{\\"a\\":1} junk"',
    ("hello", "$"): '"hello"',
    ('[{"a":1},{"a":2}]', "$.a"): 65,
    ('{"sensor_id":7,"sensor_temp":21.5,"sensor_status":"OK"}', "$[*]"): 65,
}


def is_json(text):
    if text.count("[") > 100:
        return text.count("[") < 1024
    try:
        json.loads(text, parse_constant=int)
        return True
    except ValueError:
        return False


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_runs_of_like_lines_keep_their_offsets_and_rejects(tmp_path, line_end):
    draw = random.Random(5)
    scalars = ["1", "-0.50", "1e9", "true", "null", '"é"', '"a\\"b"', "01", "1.", "nul", '"\t"']
    lines, wanted = [], []
    while len(lines) < 20_000:
        template = draw.choice(['{"a":%s,"b":[1,2]}', '{"b":0, "a": %s}', ' {"a":%s}'])
        for scalar in draw.choices(scalars, [40] * 7 + [1] * 4, k=draw.choice([1, 5, 300])):
            wanted.append(f'{{"offset":{len(wanted)},"a":{scalar}}}'
                          if scalars.index(scalar) < 7 else None)
            lines += [template % scalar] + [""] * (draw.random() < 0.01)
    (tmp_path / "in").write_bytes(line_end.join([*lines, ""]).encode())
    for limit in (["-n", 7777], []):
        tool.run(tmp_path / "in", "-f", "@offset,a", "-c", tmp_path / "c", "-o", tmp_path / "out",
                 *limit, status=65)
    assert (tmp_path / "out").read_text().splitlines() == list(filter(None, wanted))
    assert [reject["offset"] for reject in tool.parse((tmp_path / "c.rejects").read_bytes())] == [
        offset for offset, record in enumerate(wanted) if not record]


def test_paths_agree_with_spark():
    for line in tool.public_data("get_json_object.jsonl").read_text().splitlines():
        case = json.loads(line)
        body, path, spark = case["json"], case["path"], case["spark"]
        result = tool.run("-f", f"v={path}", input=capture([body.encode()]), status=None)
        ours = result.status or result.stdout.decode()[len('{"v":'):-len("}\n")]
        unlike = UNLIKE_SPARK.get((body, path), UNLIKE_SPARK.get(path))
        if unlike or not is_json(body):
            assert ours == (unlike or 65), case
        elif ours.startswith('"'):
            assert json.loads(ours) == spark, case
        else:
            assert json.loads(ours) == json.loads(spark or "null"), case


@pytest.mark.parametrize("fields", [
    "a", "z=b.c,gone,a,b,again=a,whole=$", "gone,too", "last=b.d[-1],b.d[*]",
    ",".join(f"f{i}=a" for i in range(300))])
@pytest.mark.parametrize("spacing", [(",", ":"), (", ", ": ")])
def test_runs_of_like_lines_give_what_each_line_gives_alone(tmp_path, fields, spacing):
    """A condition that always holds has every record made on its own."""
    draw = random.Random(6)
    sizes = [0, 5, 31, 32, 33, 70, 9000]
    lines = [json.dumps({"a": "x" * draw.choices(sizes, [50] * 6 + [1])[0],
                         "b": {"c": draw.choice([None, -1.5, "é"]), "d": [1, number]},
                         **({"gone": 1} if number // 100 % 7 == 3 else {})}, separators=spacing)
             for number in range(3000)]
    (tmp_path / "in").write_text("\n".join([*lines, ""]))
    alone = tool.run(tmp_path / "in", "-f", fields, "-w", "b").stdout.splitlines()
    assert len(alone) == len(lines)
    assert tool.run(tmp_path / "in", "-f", fields).stdout.splitlines() == alone
    counted = (tmp_path / "in", "--count-by", fields)
    assert tool.run(*counted).stdout == tool.run(*counted, "-w", "b").stdout
    for limit in (["-n", 1234], []):
        tool.run(tmp_path / "in", "-f", fields, "-c", tmp_path / "c", "-o", tmp_path / "out",
                 *limit)
    assert (tmp_path / "out").read_bytes().splitlines() == alone
