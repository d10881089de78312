"""Files, folders and stdin, read once."""
import bz2
import gzip
import io
import json
import lzma
import os
import random
import resource
import socket
import subprocess
import tarfile
import zipfile

import pytest
import zstandard

import avro_bytes
import tool

RECORDS = [{"id": number, "name": "é温😀", "tags": [1, {"a": None}]} for number in range(3)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
PRETTY = "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS)
SAVED = {
    "clean": LINES.encode(),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "bom": LINES.encode("utf-8-sig"),
    "blank-lines": ("\n \n" + LINES.replace("\n", "\n\t\r\n\n")).encode(),
    "no-last-line-end": LINES.rstrip().encode(),
    "powershell": LINES.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + LINES).encode("utf-16-be"),
    "utf-32": LINES.encode("utf-32"),
    "pretty": PRETTY.encode(),
    "pretty-powershell": PRETTY.replace("\n", "\r\n").encode("utf-16"),
    "pretty-joined": PRETTY.replace("}\n{", "}{").encode(),
    "capture": avro_bytes.capture(LINES.encode().splitlines(), per_block=2),
}
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zstd": zstandard.compress}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, content):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return path


def numbers(count):
    return "".join(f"{number}\n" for number in range(count))


def capped(megabytes):
    if tool.SANITIZED:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)}


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form, pack):
    content = PACKERS[pack](SAVED[form])
    expected = [{"offset": number, "body": record} for number, record in enumerate(RECORDS)]
    for result in (tool.run(put("file", content), "-f", "@offset,body=$"),
                   tool.run("-f", "@offset,body=$", input=content)):
        assert (result.records, result.stderr) == (expected, "")


@pytest.mark.parametrize("seed", range(6))
def test_messages_of_every_size_across_chunks(seed):
    chance = random.Random(seed)
    records = [{"n": number, "pad": "x" * int(chance.paretovariate(0.45) % 900_000)}
               for number in range(400)]
    text = "".join(json.dumps(record, indent=seed % 2 or None) + chance.choice(["\n", "\r\n\n"])
                   for record in records)
    content = list(PACKERS.values())[seed % 3](text.encode())
    assert tool.run(put("file", content)).records == records
    assert tool.run(input=content).records == records


def test_a_damaged_line_or_value_costs_only_itself():
    for content in ('{"a":\n{"a":1}\n{"a":2}\n', '{\n"a":1\n}\n{\n"a":oops\n}\n{\n"a":2\n}\n'):
        result = tool.run(put("file", content), "-f", "a", "--rejects", "bad", status=65)
        assert result.records == [{"a": 1}, {"a": 2}]
    with open("bad") as rejects:
        assert [json.loads(line)["offset"] for line in rejects] == [0, 1]


def test_a_damaged_first_value_is_named():
    result = tool.run(put("file", '{\n  "a": 1,\n}\n'))
    assert result.records == ["{", '  "a": 1,', "}"]
    assert "file: byte 12: the JSON that opens the file is not valid" in result.stderr


def test_a_cut_avro_file_gives_its_whole_blocks_and_names_the_byte():
    whole = avro_bytes.capture([b"1", b"2", b"3", b"4"], per_block=2)
    start = len(avro_bytes.capture([b"1", b"2"]))
    result = tool.run(put("cut", whole[:-20]), put("next", "5\n"), status=65)
    assert result.records == [1, 2, 5]
    assert result.stderr == (f"brokercat: cut: byte {start}: the file is cut short inside this "
                             "Avro block\n")


@pytest.mark.parametrize("pack", ["gzip", "zstd"])
def test_a_cut_compressed_file_gives_only_whole_lines(pack):
    content = PACKERS[pack](numbers(100_000).encode())
    result = tool.run(put("cut", content[:len(content) // 2]), status=65)
    assert result.records and result.records == list(range(len(result.records)))
    assert f"the {pack} data is cut short" in result.stderr


def test_formats_that_are_not_read_are_named():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("a", LINES)
    with tarfile.open("d.tgz", "w:gz") as writer:
        writer.add(put("a", LINES))
    assert "tar files cannot be read; unpack it" in tool.run("d.tgz", status=65).stderr
    for content, fix in ((bz2.compress(b"1"), "bzcat"), (lzma.compress(b"1"), "xzcat"),
                         (archive.getvalue(), "unzip -p")):
        result = tool.run(input=content, status=65)
        assert result.records == [] and fix in result.stderr


def test_concatenated_containers():
    assert tool.run(input=avro_bytes.capture([b"1"]) + avro_bytes.container("int", [b"\4"])
                    ).records == [1, 2]


def test_a_line_past_max_size_is_a_reject():
    result = tool.run(put("file", "1\n" + "x" * 2000 + "\n2\n"), "--max-size", 1000, status=65)
    assert result.records == [1, 2] and "--max-size" in result.stderr


def test_a_line_too_long_to_hold_stops_its_file_quickly():
    bomb = gzip.compress(b"1\n") + gzip.compress(b"x" * (1 << 20)) * 4000
    result = tool.run(put("bomb", bomb), put("next", "2\n"), status=65, **capped(300))
    assert result.records == [1, 2]
    assert "bomb: byte 2 of its unwrapped content: a message is longer than --max" in result.stderr


def test_nine_layers_are_too_many():
    content = b"1\n"
    for _ in range(8):
        content = gzip.compress(content)
    assert tool.run(input=content).records == [1]
    assert "more than 8 layers" in tool.run(input=gzip.compress(content), status=65).stderr


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("count", [3, 6000])
def test_one_big_array(count, indent):
    records = [{"n": number, "pad": "x" * 1000} for number in range(count)]
    put("array", json.dumps(records, indent=indent))
    limit = ["--max-size", 1 << 20]
    assert tool.run("array", "--explode", "$", *limit).records == records
    assert "--explode '$'" in tool.run("array", "-f", "n", *limit, status=65).stderr


def test_a_folder_in_byte_order_without_dot_files_or_special_files():
    names = ["d/10/a", "d/2/a", "d/B", "d/a/z", "d/a.json", "d/é"]
    for name in [*reversed(names), "d/.hidden", "d/.git/a"]:
        put(name, "1\n")
    put("d/empty", "")
    os.mkfifo("d/fifo")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("d/socket")
    for spelling in ("d", "d/"):
        result = tool.run(spelling, "-f", "@source")
        assert ([record["source"] for record in result.records], result.stderr) == (names, "")
    assert tool.run("d/.hidden").records == [1]


def test_links_are_followed_but_never_in_circles():
    put("d/a/file", "1\n")
    put("outside/file", "2\n")
    for link, target in {"a/up": "..", "b": "a", "c": "../outside", "self": "self",
                         "dangling": "nowhere"}.items():
        os.symlink(target, f"d/{link}")
    result = tool.run("d")
    assert (result.records, result.stderr) == ([1, 2], "")


def files_under(path, entered):
    if os.path.isfile(path):
        yield path
    elif os.path.realpath(path) not in entered:
        entered.add(os.path.realpath(path))
        for name in sorted(name for name in os.listdir(path) if name[0] != "."):
            yield from files_under(f"{path}/{name}", entered)


@pytest.mark.parametrize("seed", range(40))
def test_each_folder_is_entered_once_by_the_first_way_to_it(seed):
    chance, folders = random.Random(seed), ["top"]
    names = ["a", "a-", "ab", "b", "c", ".d", "e"]
    put("top/file", "1\n")
    for _ in range(40):
        path = f"{chance.choice(folders)}/{chance.choice(names)}"
        if os.path.lexists(path):
            continue
        if chance.random() < 0.3:
            os.symlink(os.path.abspath(chance.choice(folders)), path)
        else:
            put(f"{path}/file", "1\n")
            folders.append(path)
    named, entered = chance.choices(folders, k=4), set()
    wanted = [file for path in named for file in files_under(path, entered)]
    assert [record["s"] for record in tool.run(*named, "-f", "s=@source").records] == wanted


def test_its_own_files_are_not_read():
    put("d/a", '{"n":1}\ntext\n')
    for _ in range(2):
        tool.run("d", "-f", "n", "-c", "d/../d/ckpt", "-o", "d/out", status=None)
    with open("d/out") as output:
        assert output.read() == '{"n":1}\n'

    put("e/a", "1\n")
    with open(put("e/z", "2\n"), "ab") as output:
        tool.run("e", stdout=output)
        assert "both read and written" in tool.run("e/z", stdout=output, status=64).stderr
        for options, stdout in (([], output), (["-o", "e/z"], None)):
            with open("e/z") as stdin:
                result = tool.run(*options, "-n", 9, stdin=stdin, stdout=stdout, status=64)
            assert "stdin is both read and written" in result.stderr
    assert tool.run("e/z").records == [2, 1]


def test_a_missing_file_spoils_only_itself():
    result = tool.run(put("a", "1\n"), "missing", put("b", "2\n"), status=66)
    assert result.records == [1, 2]
    assert result.stderr == "brokercat: cannot read missing: No such file or directory\n"
    tool.run("missing", "-c", "ckpt", "-o", "out", status=66)
    assert sorted(os.listdir()) == ["a", "b"]


def test_pipes_among_files():
    put("a", "1\n")
    os.mkfifo("fifo")
    script = 'echo 4 >fifo & echo 2 | "$0" a - <(echo 3 | gzip) fifo a'
    assert subprocess.check_output(["bash", "-c", script, tool.BINARY], env=tool.environment(),
                                   timeout=60) == b"1\n2\n3\n4\n1\n"


@pytest.mark.parametrize("options", [["-c", "ckpt"], ["--tail", 1], ["--from", "latest"],
                                     ["--status"]])
def test_what_a_pipe_cannot_honour(options):
    os.mkfifo("fifo")
    for source in ("-", "fifo"):
        assert "name the file" in tool.run(source, *options, status=64).stderr


@pytest.mark.parametrize("message", [b"1\n", b'{\n"a": 1\n}', b'{"a":1}\n'])
def test_stdin_is_handed_on_as_it_comes(message):
    with tool.running("-", stdin=subprocess.PIPE, bufsize=0) as process:
        for _ in range(3):
            process.stdin.write(message)
            assert json.loads(process.stdout.readline()) == json.loads(message)


def test_a_silent_pipe_does_not_outlast_idle():
    os.mkfifo("fifo")
    assert tool.run("fifo", "--idle", "50ms").records == []


def test_a_file_ends_where_it_stood_when_opened():
    with tool.running(put("file", ("x" * 999 + "\n") * 30_000)) as process:
        first = process.stdout.readline()
        with open("file", "a") as file:
            file.write("late\n")
        assert first + process.stdout.read() == (b'"' + b"x" * 999 + b'"\n') * 30_000


def test_partitions_and_times_of_a_capture_folder(monkeypatch):
    for partition in (2, 10):
        put(f"hub/{partition}/2027/01/01/00/00/00.avro", avro_bytes.capture([b"1", b"2", b"3"]))
    assert tool.run("hub", "-f", "@partition", "-n", 4).records == (
        [{"partition": 10}] * 3 + [{"partition": 2}])
    assert tool.run("hub", "-p", 2, "--from", "2027-01-01T00:00:00.001Z",
                    "--until", "2027-01-01T00:00:00.002Z").records == [2]
    monkeypatch.chdir("hub/2/2027")
    assert tool.run(".", "-f", "@partition", "-n", 1).records == [{"partition": 2}]


@pytest.mark.parametrize("pack", ["plain", "gzip"])
def test_tail_and_offsets(pack):
    put("a", PACKERS[pack](numbers(100_000).encode()))
    put("b", "7")
    assert tool.run("a", "b", "--tail", 2).records == [99_998, 99_999, 7]
    assert tool.run("a", "--tail", 0).records == []
    assert tool.run("a", "--from", 5, "--until", 7).records == [5, 6]
    assert tool.run("a", "--from", "latest").records == []
    assert tool.run("b", "--from", "earliest").records == [7]
