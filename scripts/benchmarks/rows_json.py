"""Files of JSON, in the common shapes and in awkward ones."""
import base64
import gzip
import json
import random
from collections.abc import Iterator
from pathlib import Path

from . import compare, data, peers
from .data import read_json
from .race import Bench, Command, Race, row

PICK = "{key: record.get(key) for key in keys}"


def read_text(path: Path) -> str:
    return (f"read_csv('{path}', columns = {{line: 'VARCHAR'}}, delim = '\t', quote = '', "
            "header = false, auto_detect = false)")


def sensor_fields(body: str, source: str) -> Command:
    """Parses the text `body` once for the three fields."""
    shape = '{"sensor_id": "VARCHAR", "sensor_temp": "DOUBLE", "sensor_status": "VARCHAR"}'
    return peers.duckdb(f"SELECT unnest(from_json({body}, '{shape}')) FROM {source}")


def orjson(path: Path, fields: str, record: str = "loads(line)", result: str = PICK) -> Command:
    source = f"""
import sys, zlib
from binascii import a2b_base64
from orjson import loads, dumps, OPT_APPEND_NEWLINE
def main(keys, write):
    for line in open(sys.argv[1], "rb"):
        record = {record}
        write(dumps({result}, option=OPT_APPEND_NEWLINE))
main(sys.argv[2].split(","), sys.stdout.buffer.write)"""
    return peers.python("orjson", source, path, fields, imports=("orjson",))


def three_fields(bench: Bench, path: Path, *others: Command) -> Race:
    return Race(bench.brokercat(path, "-f", data.FIELDS),
                [peers.duckdb(f"FROM {read_json(path)}"), *others])


@row("json-lines", "1,000,000 JSON lines, three fields", goal=4)
def json_lines(bench: Bench) -> Race:
    path = data.sensor_lines(bench)
    return three_fields(bench, path, peers.jq(data.JQ_FIELDS, path), orjson(path, data.FIELDS))


@row("json-iot-hub", "IoT Hub JSON with base64 bodies", goal=3)
def iot_hub(bench: Bench) -> Race:
    path = data.iot_hub_lines(bench)
    return Race(bench.brokercat(path, "-f", data.FIELDS),
                [sensor_fields("decode(from_base64(Body))", read_json(path, "Body: 'VARCHAR'")),
                 peers.jq(f".Body | @base64d | fromjson | {data.JQ_FIELDS}", path)])


@row("json-one-core", "JSON lines on one core")
def one_core(bench: Bench) -> Race:
    path = data.sensor_lines(bench)
    return Race(bench.brokercat(path, "-f", data.FIELDS),
                [peers.duckdb(f"FROM {read_json(path)}", threads=1)], cores=1)


@row("json-whole", "JSON lines without `-f`")
def whole(bench: Bench) -> Race:
    path = data.sensor_lines(bench)
    return Race(bench.brokercat(path),
                [peers.duckdb(f"FROM read_ndjson_objects('{path}')", peers.DUCKDB_RAW),
                 orjson(path, "", result="record")])


@row("json-meta", "JSON lines with `-m`")
def meta(bench: Bench) -> Race:
    path = data.sensor_lines(bench)
    record = (f"""'{{"source":"{path}","partition":null,"offset":' || (row_number() OVER () - 1)"""
              """ || ',"id":null,"time":null,"event_time":null,"key":null,"headers":null,'"""
              """ || '"encoding":"json","body":' || json || '}'""")
    return Race(bench.brokercat(path, "-m"),
                [peers.duckdb(f"SELECT {record} FROM read_ndjson_objects('{path}')",
                              peers.DUCKDB_RAW)])


@row("json-tiny", "5,000,000 messages of 20 bytes")
def tiny(bench: Bench) -> Race:
    path = data.lines(bench, "tiny", 5_000_000, lambda count: (
        b'{"id":%d,"v":%d}' % (i, i % 7) for i in range(count)))
    source = read_json(path, "id: 'BIGINT'")
    return Race(bench.brokercat(path, "-f", "id"), [peers.duckdb(f"FROM {source}")])


@row("json-large", "200 messages of 1 MB")
def large(bench: Bench) -> Race:
    def messages(count: int) -> Iterator[bytes]:
        history = b',"history":[' + b",".join(data.sensors(5000)) + b"]}"
        return (body[:-1] + history for body in data.sensors(count))
    return three_fields(bench, data.lines(bench, "large", 200, messages))


def wide_lines(bench: Bench) -> Path:
    template = b"{" + b",".join(b'"field_%d":%%d' % i for i in range(200)) + b"}"
    return data.lines(bench, "wide", 50_000, lambda count: (
        template % tuple(range(i, i + 200)) for i in range(count)))


def wide(bench: Bench, numbers: range) -> Race:
    path, names = wide_lines(bench), [f"field_{i}" for i in numbers]
    source = read_json(path, ", ".join(f"{name}: 'BIGINT'" for name in names))
    return Race(bench.brokercat(path, "-f", ",".join(names)), [peers.duckdb(f"FROM {source}")])


@row("json-wide-3", "50,000 lines, three of 200 fields")
def wide_few(bench: Bench) -> Race:
    return wide(bench, range(1, 200, 99))


@row("json-wide-200", "The same, all fields in reverse")
def wide_all(bench: Bench) -> Race:
    return wide(bench, range(199, -1, -1))


@row("json-deep", "Paths twelve deep")
def deep(bench: Bench) -> Race:
    names = "abcdefghijk"
    template, columns = '{"x":%d,"y":[1,%d]}', "STRUCT(x BIGINT, y BIGINT[])"
    for name in reversed(names):
        template = f'{{"n":1,"{name}":{template}}}'
        columns = f"STRUCT({name} {columns})" if name != "a" else f"a: '{columns}'"
    path = data.lines(bench, "deep", data.MESSAGES, lambda count: (
        (template % (i, -i)).encode() for i in range(count)))
    stem = ".".join(names)
    return Race(bench.brokercat(path, "-f", f"{stem}.x,y={stem}.y[1]"),
                [peers.duckdb(f"SELECT {stem}.x, {stem}.y[2] y FROM {read_json(path, columns)}")])


@row("json-escapes", "Strings full of escapes and non-ASCII")
def escapes(bench: Bench) -> Race:
    def messages(count: int) -> Iterator[bytes]:
        words = ["Zürich", "温度", "🌡", '"hot"', "C:\\logs", "line\n", "датчик", "plain"]
        choices = random.Random(2).choices
        texts = [json.dumps(" ".join(choices(words, k=8)), ensure_ascii=i % 2 == 0).encode()
                 for i in range(1009)]
        return (b'{"sensor_id":%s,"sensor_temp":%d.5,"note":%s,"sensor_status":"\\u00e9"}'
                % (texts[i % 1009], i % 100, texts[i * 7 % 1009]) for i in range(count))
    return three_fields(bench, data.lines(bench, "escapes", data.MESSAGES, messages))


@row("json-varied", "Lines of nine shapes: optional fields, and arrays of several lengths")
def varied(bench: Bench) -> Race:
    def messages(count: int) -> Iterator[bytes]:
        draw = random.Random(3)
        for body in data.sensors(count):
            tags = b',"indoor"' * draw.randrange(3)
            alarm = draw.choice([b"", b"", b',"alarm":true', b',"alarm":{"level":2}'])
            yield body.replace(b',"indoor"', tags).replace(b',"humidity"', alarm + b',"humidity"')
    return three_fields(bench, data.lines(bench, "varied", data.MESSAGES, messages))


@row("json-irregular", "Lines of a thousand shapes: ten optional fields")
def irregular(bench: Bench) -> Race:
    optional = b"trace span user region host retry cost queue shard zone".split()

    def messages(count: int) -> Iterator[bytes]:
        draw = random.Random(4)
        for body in data.sensors(count):
            extra = b"".join(b',"%s":%s' % (key, draw.choice([b"7", b"48213", b'"east"']))
                             for key in optional if draw.random() < 0.5)
            yield body.replace(b',"humidity"', extra + b',"humidity"')
    return three_fields(bench, data.lines(bench, "irregular", data.MESSAGES, messages))


@row("json-pretty", "500,000 pretty-printed values")
def pretty(bench: Bench) -> Race:
    def messages(count: int) -> Iterator[bytes]:
        for body in data.sensors(count):
            yield (body.replace(b'":', b'": ').replace(b',"', b',\n    "')
                   .replace(b"{", b"{\n    ").replace(b"}", b"\n}"))
    path = data.lines(bench, "pretty", 500_000, messages)
    source = read_json(path, layout="unstructured")
    return Race(bench.brokercat(path, "-f", data.FIELDS), [peers.duckdb(f"FROM {source}")])


@row("json-rejects", "Nine lines of ten are cut short, and kept in a file of rejects")
def rejects(bench: Bench) -> Race:
    path = data.lines(bench, "rejects", data.MESSAGES, lambda count: (
        body[:150] if i % 10 else body for i, body in enumerate(data.sensors(count))))
    keeper = """
import sys
from binascii import b2a_base64
from orjson import loads, dumps, JSONDecodeError, OPT_APPEND_NEWLINE as LINE
def main(keys, write, reject):
    for offset, line in enumerate(open(sys.argv[1], "rb")):
        try:
            record = loads(line)
            write(dumps({key: record.get(key) for key in keys}, option=LINE))
        except JSONDecodeError as error:
            reject(dumps({"source": sys.argv[1], "offset": offset, "error": error.msg,
                          "base64": b2a_base64(line[:-1], newline=False).decode()}, option=LINE))
main(sys.argv[2].split(","), sys.stdout.buffer.write, open("rejects", "wb").write)"""
    keep = (f"COPY (SELECT '{path}' AS source, 'not JSON' AS error, to_base64(encode(line)) AS body"
            f" FROM {read_text(path)} WHERE NOT json_valid(line)) TO 'rejects' (FORMAT json)")
    duckdb = sensor_fields("line", f"{read_text(path)} WHERE json_valid(line)")
    return Race(bench.brokercat(path, "-f", data.FIELDS, "--rejects", "rejects").changed(status=65),
                [duckdb.changed(arguments=[*duckdb.arguments, "-c", keep]),
                 peers.python("orjson", keeper, path, data.FIELDS, imports=("orjson",))])


@row("json-base64", "Lines of base64")
def base64_lines(bench: Bench, *options: str) -> Race:
    path = data.lines(bench, "base64", data.MESSAGES,
                      lambda count: map(base64.b64encode, data.sensors(count)))
    return Race(bench.brokercat(path, *options, "-f", data.FIELDS),
                [sensor_fields("decode(from_base64(line))", read_text(path))])


@row("json-chain", "The same with `-d base64,json`")
def chain(bench: Bench) -> Race:
    return base64_lines(bench, "-d", "base64,json")


@row("json-gzip-bodies", "200,000 bodies in gzip and base64")
def gzip_bodies(bench: Bench) -> Race:
    path = data.lines(bench, "gzip-bodies", 200_000, lambda count: (
        base64.b64encode(gzip.compress(body, mtime=0)) for body in data.sensors(count)))
    return Race(bench.brokercat(path, "-f", data.FIELDS),
                [orjson(path, data.FIELDS, "loads(zlib.decompress(a2b_base64(line), 31))")])


@row("json-explode", "`--explode` on 50,000 arrays of 20")
def explode(bench: Bench) -> Race:
    def messages(count: int) -> Iterator[bytes]:
        for bodies in zip(*[data.sensors(20 * count)] * 20):
            yield b'{"records":[' + b",".join(bodies) + b"]}"
    path = data.lines(bench, "batches", data.MESSAGES // 20, messages)
    columns = "records: 'STRUCT(sensor_id VARCHAR, sensor_temp DOUBLE, sensor_status VARCHAR)[]'"
    return Race(bench.brokercat(path, "--explode", "records", "-f", data.FIELDS),
                [peers.duckdb("SELECT unnest(records, recursive := true) "
                              f"FROM {read_json(path, columns)}")])


@row("json-body", "`--body` on Pub/Sub push messages")
def inner_body(bench: Bench) -> Race:
    envelope = b'{"message":{"data":"%s","messageId":"%d"},"subscription":"projects/p/s/sensors"}'
    path = data.lines(bench, "push", data.MESSAGES, lambda count: (
        envelope % (base64.b64encode(body), i) for i, body in enumerate(data.sensors(count))))
    return Race(bench.brokercat(path, "--body", "message.data", "-f", data.FIELDS),
                [sensor_fields("decode(from_base64(message.data))",
                               read_json(path, "message: 'STRUCT(data VARCHAR)'"))])


@row("start-up", "A file of ten lines, from start to exit (at most 15 ms)", goal=1)
def start_up(bench: Bench) -> Race:
    path = bench.folder / "ten.json"
    path.write_bytes(b"\n".join(data.sensors(10)) + b"\n")
    return three_fields(bench, path, peers.jq(data.JQ_FIELDS, path))


@row("checkpoint", "`-c -o`, against `-o` alone and one sync", goal=0.8)
def checkpoint(bench: Bench) -> Race:
    plain = bench.brokercat(data.sensor_lines(bench), "-f", data.FIELDS, "-o", "records")
    synced = ["sh", "-c", '"$@" && exec sync records', "sh", *plain.arguments]
    return Race(plain.changed(arguments=[*plain.arguments, "-c", "checkpoint"], output="records"),
                [Command("`-o` and sync", synced, output="records")], same=compare.same_bytes)
