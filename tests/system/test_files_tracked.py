"""Files that change: between runs with a checkpoint, and under -F."""
import contextlib
import gzip
import itertools
import json
import os
import pathlib
import random
import shutil
import signal
import time

import pytest

import avro_bytes
import crash
import tool
from test_files import in_scratch, numbers, put  # noqa: F401


def append(path, content):
    with open(path, "ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def resume(*arguments):
    result = tool.run(*arguments, "-c", "ckpt", "-o", "out")
    assert result.stderr == ""
    output = pathlib.Path("out")
    records = tool.parse(output.read_bytes())
    output.unlink()
    return records


def age(path):
    os.utime(path, (time.time() - 3600,) * 2)


@contextlib.contextmanager
def following(*arguments):
    """Gives a function that waits for the next records, and checks that they are those given."""
    seen = []

    def expect(*records):
        seen.extend(records)
        tool.wait_for(lambda: output.read_bytes().count(b"\n") >= len(seen))
        assert tool.parse(output.read_bytes()) == seen

    output = pathlib.Path(put("followed", ""))
    with tool.running(*arguments, "-F", "-o", output) as process:
        expect.process = process
        yield expect
        process.terminate()
        assert process.communicate()[1] == b""
    expect()


def test_a_grown_file_continues_and_an_unfinished_line_waits():
    put("log", '{"n":0}\n{"n":1')
    assert resume("log", "-f", "n,@offset") == [{"n": 0, "offset": 0}]
    assert resume("log") == []
    append("log", '0}\r\n\n{"n":2}\n')
    assert resume("log", "-f", "n,@offset") == [{"n": 10, "offset": 1}, {"n": 2, "offset": 2}]
    os.utime("log")
    assert resume("log") == []


def test_a_file_that_has_gone_quiet_gives_a_whole_last_record():
    age(put("routed", '{"n":0}\r\n{"n":1}'))
    assert resume("routed") == [{"n": 0}, {"n": 1}]
    append("routed", '\r\n{"n":2}\r\n{"n":')
    age("routed")
    result = tool.run("routed", "-c", "ckpt")
    assert result.records == [{"n": 2}] and "the last message is unfinished" in result.stderr


@pytest.mark.parametrize("change", ["shorter", "longer", "same size", "same start", "new inode",
                                    "deleted"])
def test_a_replaced_file_starts_again(change):
    old = list(range(10_000, 13_000))
    new = {"shorter": [1], "longer": [1, *old], "same size": [number + 1 for number in old],
           "same start": [*old[:-1], 1, 2, 3, 4]}.get(change, [*old, 1])
    age(put("log", "".join(f"{number}\n" for number in old)))
    assert resume("log") == old
    if change == "deleted":
        os.remove("log")
        tool.await_next_tick()  # the inode may be used again, and then only its birth differs
    os.rename(put("new" if change == "new inode" else "log",
                  "".join(f"{number}\n" for number in new)), "log")
    assert resume("log") == new
    assert resume("log") == []


def test_rotation_reads_nothing_twice_even_when_interrupted():
    put("d/log", "0\n")
    assert resume("d") == [0]
    for generation in range(1, 4):
        append("d/log", f"{generation}1\n")
        for number in reversed(range(generation)):
            os.rename(f"d/log.{number}" if number else "d/log", f"d/log.{number + 1}")
        put("d/log", "0\n")
        assert [resume("d", "-n", 1), resume("d")] == [[0], [generation * 10 + 1]]


@pytest.mark.parametrize("seed", range(3 if tool.SANITIZED else 20))
def test_no_sequence_of_renames_links_and_rewrites_repeats_a_record(seed):
    chance, serials = random.Random(seed), itertools.count(1000)
    names = [f"d/{name}" for name in "abcd"]
    os.mkdir("d")
    for _ in range(40):
        name, other = chance.sample(names, 2)
        step, written = chance.choice(["append", "rewrite", "rename", "rename", "link", "none"]), []
        if step in ("append", "rewrite"):
            written = [next(serials)]
            (append if step == "append" else put)(name, f"{written[0]}\n")
            os.utime(name, (written[0],) * 2)
        elif step == "rename" and os.path.exists(name):
            os.rename(name, other)
        elif step == "link" and os.path.exists(name) and not os.path.exists(other):
            os.link(name, other)
        assert resume("d") == written


@pytest.mark.parametrize("old, new, file", [("d/s/a", "d/s/b", "d/s/b"), ("d/s", "d/t", "d/t/a")])
def test_a_link_left_at_an_old_name_repeats_nothing(old, new, file):
    put("d/s/a", "1\n")
    assert resume("d") == [1]
    os.rename(old, new)
    os.symlink(os.path.basename(new), old)
    put(file, "22\n")
    assert resume("d") == [22]
    os.remove(old)
    assert resume("d") == []
    os.rename(file, "d/last")
    assert resume("d") == []


def test_files_that_share_an_id_are_told_apart():
    def twins():
        return tool.run("d", "-c", "ckpt", env=crash.preloading("twin_shim")).records

    put("d/one/twin", "1\n")
    assert twins() == [1]
    os.rename("d/one", "away")
    put("d/two/twin", "22\n")
    assert twins() == [22]
    os.rename("away", "d/one")
    put("d/three/twin", "333\n")
    assert [twins(), twins()] == [[333], []]
    append("d/one/twin", "4\n")
    assert [twins(), twins()] == [[4], []]


def test_another_spelling_a_move_or_a_restore_changes_nothing(tmp_path):
    put("d/sub/a", "1\n")
    os.symlink("d", "link")
    os.link("d/sub/a", "d/twin")
    assert resume("d") == [1]
    for spelling in ("./d/", tmp_path / "d", "link", "d/sub/../sub/a", "link/twin"):
        assert resume(spelling) == []
    os.remove("d/twin")
    os.rename("d", "moved")
    assert resume("moved") == []
    shutil.copytree("moved", "d")
    append("moved/sub/a", "never\n")
    assert resume("d") == []
    append("d/sub/a", "2\n")
    assert resume("d") == [2]


def test_a_capture_folder_with_idle_windows_and_late_arrivals():
    def capture(partition, minute, *bodies):
        put(f"hub/{partition}/2027/01/01/00/{minute:02}/00.avro",
            avro_bytes.capture(bodies) + avro_bytes.block([]) * (not bodies))

    capture(2, 5, b"25")
    capture(10, 5, b"105", b"106")
    capture(10, 10)
    put("hub/2/2027/01/01/00/10/00.avro", "")
    assert resume("hub") == [105, 106, 25]
    capture(10, 15, b"1015")
    capture(2, 0, b"20")
    assert resume("hub") == [1015, 20]
    assert resume("hub") == []


def test_a_cut_avro_file_goes_on_once_it_is_whole():
    whole = avro_bytes.capture([b"1", b"2", b"3"], per_block=2)
    assert tool.run(put("file", whole[:-9]), "-c", "ckpt", status=65).records == [1, 2]
    append("file", whole[-9:])
    assert resume("file") == [3]


FORMS = {
    "lines": lambda bodies: b"\n".join(bodies) + b"\n",
    "gzip": lambda bodies: gzip.compress(b"\n".join(bodies) + b"\n", 1),
    "utf-16": lambda bodies: (b"\r\n".join(bodies) + b"\r\n").decode().encode("utf-16"),
    "pretty": lambda bodies: b"\n".join(bodies).replace(b",", b",\n"),
    "array": lambda bodies: b"[" + b",".join(bodies) + b"]",
    "avro": lambda bodies: avro_bytes.capture(bodies, "deflate", 300),
}


@pytest.mark.parametrize("form", FORMS)
def test_stopping_anywhere_numbers_messages_the_same(form):
    records = [{"n": number, "pad": "x" * 300} for number in range(4000)]
    put("file", FORMS[form]([json.dumps(record).encode() for record in records]))
    arguments = ["file", "-f", "n,@offset", *["--explode", "$"] * (form == "array")]
    chance, got = random.Random(form), []
    while part := resume(*arguments, "-n", chance.choice([1, 300, 1100])):
        got += part
    assert got == [{"n": number, "offset": number} for number in range(4000)]


@pytest.mark.parametrize("start, first", [(["--from", "latest"], []), (["--tail", 1], [2])])
def test_a_start_at_the_end_holds_only_for_the_first_run(start, first):
    put("d/a", numbers(3))
    assert resume("d", *start) == first
    append("d/a", "3\n4\n")
    put("d/b", "5\n6\n")
    assert resume("d", *start, "-f", "@offset") == [{"offset": n} for n in (3, 4, 0, 1)]


def test_a_first_run_that_stops_early_has_fixed_the_tail_of_every_file():
    for name in "abcd":
        put(f"d/{name}", "".join(f'"{name}{number}"\n' for number in range(5)))
    assert resume("d", "--tail", 2, "-n", 1) == ["a3"]
    append("d/b", '"b5"\n')
    put("d/c", "1\n2\n3\n4\n")
    put("d/e", "5\n6\n7\n")
    assert resume("d", "--tail", 2) == ["a4", "b3", "b4", "b5", 1, 2, 3, 4, "d3", "d4", 5, 6, 7]


@pytest.mark.parametrize("tail, records", [(0, []), (1, [2])])
def test_a_start_that_was_never_applied_is_taken_from_the_checkpoint(tail, records):
    put("ckpt", json.dumps({"version": 1, "source": "file", "commit": 0, "unconfirmed": {},
                            "positions": {".tail": {"offset": tail}}}))
    put("d/a", numbers(3))
    assert tool.run("d", "missing", "-c", "ckpt", status=66).records == records
    put("d/b", numbers(3))
    assert resume("d") == [0, 1, 2]


@pytest.mark.parametrize("start, first", [(["--from", "latest"], []), (["--tail", 1], [2, 2])])
def test_following_from_the_end(start, first):
    put("d/a", numbers(3))
    put("d/b", numbers(3) + "1")
    with following("d", *start, "-c", "ckpt") as expect:
        tool.wait_for(lambda: os.path.exists("ckpt") and "d/b" in pathlib.Path("ckpt").read_text())
        expect(*first)
        append("d/b", "0\n")
        expect(10)
        put("d/c", numbers(2))
        expect(0, 1)


def test_status():
    put("d/a", numbers(5))
    put("d/b", gzip.compress(b"1\n"))
    row = {"source": "d/a", "partition": None, "first": 0, "end": 5, "position": None, "lag": None}
    assert tool.run("d", "--status").records == [row, {**row, "source": "d/b", "end": 1}]
    resume("d", "-n", 2)
    before = pathlib.Path("ckpt").read_bytes()
    assert tool.run("d", "--status", "-c", "ckpt", "-f", "position,lag").records == [
        {"position": 2, "lag": 3}, {"position": 0, "lag": 1}]
    assert pathlib.Path("ckpt").read_bytes() == before


def edit_stamps(edit):
    path = pathlib.Path("ckpt")
    document = json.loads(path.read_text())
    for position in document["positions"].values():
        position["stamp"] = edit(position["stamp"].split())
    path.write_text(json.dumps(document))


def test_files_missing_for_a_month_are_forgotten():
    def remembered():
        return sorted(map(os.path.basename, json.load(open("ckpt"))["positions"]))

    for name in ("d/deleted", "d/away", "d/kept", "elsewhere"):
        put(name, "1\n")
    resume("d", "elsewhere")
    os.remove("d/deleted")
    os.rename("d/away", "away")
    assert resume("d") == [] and len(remembered()) == 4
    os.rename("away", "d/away")
    edit_stamps(lambda fields: " ".join([*fields[:-1], str(min(int(fields[-1]), 1))]))
    assert resume("d") == []
    assert remembered() == ["away", "elsewhere", "kept"]


def test_memory_grows_little_with_files_and_folders():
    """To keep either path whole would take 20 MB."""
    top = pathlib.Path(*["long" * 60] * 4)
    for number in range(20_000):
        put(top / f"{number:05}/file", "1\n")
    with tool.running(top, "-F", "-o", "out") as process:
        tool.wait_for(lambda: os.path.exists("out") and os.path.getsize("out") == 40_000, 120)
        assert tool.SANITIZED or tool.peak_mebibytes(process) < 25


def test_many_files_keep_their_places_through_changes_and_folds():
    chance, sizes = random.Random(1), {f"d/{n % 7}/{n}": 0 for n in range(6000)}
    for share in 1, 0.9, 0.1:
        wanted = []
        for name in sorted(sizes):
            if chance.random() < share:
                os.makedirs(os.path.dirname(name), exist_ok=True)
                sizes[name] += 1
                wanted.append([name, sizes[name]])
                append(name, json.dumps(wanted[-1]) + "\n")
        assert resume("d") == wanted
    positions = json.load(open("ckpt"))["positions"]
    assert {os.path.relpath(name): at["offset"] for name, at in positions.items()} == sizes


def test_a_corrupt_stamp_is_refused():
    resume(put("log", "1\n"))
    edit_stamps(lambda fields: " ".join(fields[:-1]))
    assert "is corrupt" in tool.run("log", "-c", "ckpt", status=78).stderr


def test_following_new_grown_and_renamed_files():
    put("d/a", "1\n2")
    put("outside", "")
    os.symlink("../outside", "d/link")
    with following("d") as expect:
        expect(1)
        append("d/a", "0\n")
        expect(20)
        put("d/.partial", "3\n")
        put("d/new/deep/b", "4\n")
        expect(4)
        os.rename("d/.partial", "d/new/c")
        expect(3)
        os.rename("d/new", "d/renamed")
        append("d/renamed/deep/b", "5\n")
        expect(5)
        os.rename("d/renamed", "d/older")
        put("d/renamed/deep/b", "50\n")
        expect(50)
        append("d/older/deep/b", "51\n")
        expect(51)
        append("outside", "6\n")
        expect(6)
        put("d/a", "7\n")
        expect(7)


@pytest.mark.parametrize("link_ends", ["moved on", "deleted"])
def test_a_folder_is_still_followed_when_the_link_to_it_is_not(link_ends):
    put("d/day1/sub/a", "1\n")
    os.mkdir("d/day2")
    os.symlink("day1", "d/current")
    with following("d") as expect:
        expect(1)
        os.remove("d/current")
        if link_ends == "moved on":
            os.symlink("day2", "d/current")
        put("d/day2/a", "2\n")
        expect(2)
        append("d/day1/sub/a", "3\n")
        expect(3)
        put("d/day1/b", "4\n")
        expect(4)


@pytest.mark.parametrize("named", ["current", "current/", "current/.", "current//sub"])
@pytest.mark.parametrize("others", [(), ("days",)])
def test_a_link_within_a_named_path_moves_on(named, others):
    put("days/1/sub/a", "1\n")
    os.symlink("days/1", "current")
    with following(named, *others) as expect:
        expect(1)
        put("days/2/sub/a", "")
        os.symlink("days/2", "next")
        os.rename("next", "current")
        append("days/2/sub/a", "2\n")
        expect(2)
        append(f"days/{1 if others else 2}/sub/a", "3\n")
        expect(3)


@pytest.mark.parametrize("named", ["current", "current/", "current/sub/a"])
@pytest.mark.parametrize("moved", ["current", "links/middle"])
def test_a_chain_of_links_moves_on_to_what_is_yet_to_come(named, moved):
    put("days/1/sub/a", "1\n")
    os.mkdir("links")
    os.symlink("../days/1", "links/middle")
    os.symlink("links/middle", "current")
    with following(named) as expect:
        expect(1)
        os.symlink(os.path.abspath("days/2"), "next")
        os.rename("next", moved)
        time.sleep(1.3)  # past the look at every path that this causes
        put("days/2/sub/a", "2\n")
        expect(2)


def test_a_file_is_still_followed_when_one_of_its_links_goes():
    put("outside", "1\n")
    os.mkdir("d")
    for name in "ab":
        os.symlink("../outside", f"d/{name}")
    with following("d") as expect:
        expect(1)
        put("d/walked", "2\n")
        expect(2)
        os.remove("d/b")
        append("outside", "3\n")
        expect(3)


def test_a_linked_folder_is_followed_when_it_comes_back():
    put("x/a", "1\n")
    os.mkdir("d")
    os.symlink("../x", "d/link")
    with following("d") as expect:
        expect(1)
        os.rename("x", "y")
        append("y/a", "2\n")
        time.sleep(1.3)  # past the look at every path that this may cause
        os.rename("y", "x")
        append("x/a", "3\n")
        expect(2, 3)


def test_its_own_files_are_no_reason_to_refuse_a_partition():
    os.mkdir("d")
    assert tool.run("d", "-p", 0, "-c", "d/c", "-o", "d/out").stderr == ""


def test_following_a_named_file_through_rotation():
    with open(put("log", "1\n"), "ab", buffering=0) as writer, following("log") as expect:
        expect(1)
        os.rename("log", "log.1")
        put("log", "2\n")
        expect(2)
        writer.write(b"3\n")
        expect(3)
        os.remove("log")
        put("log", "4\n")
        expect(4)


@pytest.mark.parametrize("form", ["gzip", "utf-16", "pretty", "avro"])
def test_following_a_file_that_is_written_in_scraps(form):
    chance = random.Random(form)
    records = [{"n": number, "pad": chance.randbytes(20).hex()} for number in range(700)]
    content = FORMS[form]([json.dumps(record).encode() for record in records])
    put("d/first", "0\n")
    with following("d", "-c", "ckpt") as expect:
        expect(0)
        while content:
            size = chance.choice([1, 3, 100, 2000])
            append("d/file", content[:size])
            content = content[size:]
            time.sleep(0.001)
        expect(*records)


@pytest.mark.skipif(tool.VARIANT == "tsan", reason="the sanitizer has a thread that never rests")
def test_following_costs_nothing_while_idle():
    def switches():
        return [line for status in tasks.glob("*/status")
                for line in status.read_text().splitlines() if "ctxt_switches" in line]

    def is_asleep():
        before = switches()
        time.sleep(1.2)
        return switches() == before

    put("d/a", "1\n")
    with following("d") as expect:
        expect(1)
        tasks = pathlib.Path(f"/proc/{expect.process.pid}/task")
        tool.wait_for(is_asleep)


def test_following_survives_more_events_than_inotify_holds():
    most = int(pathlib.Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if most > 100_000:
        pytest.skip("the queue of inotify is too long to fill")
    put("d/a", "1\n")
    put("d/b", "")
    with following("d") as expect:
        expect(1)
        expect.process.send_signal(signal.SIGSTOP)
        for number in range(most + 1000):
            os.utime("d/a" if number % 2 else "d/b")
        put("d/c", "2\n")
        expect.process.send_signal(signal.SIGCONT)
        expect(2)


def test_following_waits_for_a_missing_file_and_complains_once():
    put("a", "")
    os.symlink("loop", "loop")
    with tool.running("a", "b", "loop", "-F", "-n", 2, bufsize=0) as process:
        assert b"cannot read b" in process.stderr.readline()
        os.utime("loop", follow_symlinks=False)
        put("b", "1\n")
        assert process.stdout.readline() == b"1\n"
        append("a", "2\n")
        assert process.stdout.read() == b"2\n" and process.wait() == 66
        assert process.stderr.read().count(b"cannot read loop") == 1


def test_following_stdin_ends_with_it():
    assert tool.run("-F", input="1\n2").records == [1, 2]
