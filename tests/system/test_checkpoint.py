"""The checkpoint's files, as brokercat-checkpoint(5) describes them."""
import json
import os
import pathlib
import random
import time

import pytest

import crash
import tool


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pathlib.Path("in").write_text("0\n1\n2\n3\n4\n")


def document():
    return json.loads(pathlib.Path("c").read_bytes())


def document_after(count):
    tool.run("in", "-c", "c", "--reset", "-n", count)
    return document()


def commit(number, positions):
    return {"commit": number, "positions": positions, "unconfirmed": {}, "confirmed": []}


def test_it_is_versioned_json():
    written = document_after(2)
    assert (written["version"], written["source"]) == (1, "file")
    assert [position["offset"] for position in written["positions"].values()] == [2]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_it_survives_being_reformatted(mark):
    text = json.dumps(document_after(2), indent=8, sort_keys=True)
    pathlib.Path("c").write_text(mark + text.replace("\n", "\r\n").replace("/", "\\/"))
    assert tool.run("in", "-c", "c", "-n", 1).records == [2]
    assert tool.run("in", "-c", "c").records == [3, 4]


@pytest.mark.parametrize("seed", range(4))
def test_a_large_one_keeps_all_that_did_not_change(seed):
    """It is read in pieces, which the seed ends at other places."""
    chance, written = random.Random(seed), document_after(2)
    (name, position), = written["positions"].items()
    rest_of_stamp = position["stamp"].split(" ", 1)[1]
    others = {f"/gone/{number}/%25{'x' * chance.choice([0, 1, 30, chance.randrange(3000)])}":
              {**position, "offset": chance.randrange(2, 10**15), "stamp": f"0 {rest_of_stamp}"}
              for number in range(2000)}
    ids = {f"{number}{'i' * (200_000 if number == 7 else 0)}": int(time.time()) - number
           for number in range(9000)}
    written["positions"].update(others)
    written["unconfirmed"] = ids
    pathlib.Path("c").write_text(json.dumps(written, indent=chance.choice([None, 3])))
    assert tool.run("in", "-c", "c").records == [2, 3, 4]
    after = document()
    assert after["positions"].pop(name)["offset"] == 5 and after["unconfirmed"] == ids
    assert ({key: at["offset"] for key, at in after["positions"].items()} ==
            {key: at["offset"] for key, at in others.items()})


def test_a_run_outlives_the_deletion_of_its_document():
    pathlib.Path("finished").write_text("7\n")
    tool.run("finished", "in", "-c", "c")
    with tool.running("finished", "in", "-F", "-c", "c", "-o", "out"):
        tool.wait_for(lambda: os.path.exists("out"))
        os.unlink("c")
        with open("in", "a") as file:
            file.write("5\n")
        tool.wait_for(lambda: os.path.exists("c"))
    assert tool.run("finished", "in", "-c", "c").records == []


@pytest.mark.parametrize("spoil, cause", [
    (lambda text: b"", "the file is empty"),
    (lambda text: text[:-20], "is damaged"),
    (lambda text: b"\0" * len(text), "is damaged"),
    (lambda text: text + b"{}", "is damaged"),
    (lambda text: text.replace(b'"unconfirmed"', b'"positions"'), "unknown or repeated"),
    (lambda text: text.replace(b'"version":1,', b""), '"version" is missing'),
    (lambda text: b'{"n":1}\n', "is not a checkpoint"),
    (lambda text: text.replace(b'"version":1', b'"version":2'), "format version 2"),
    (lambda text: text.replace(b'"file"', b'"kafka://k/t"'), "checkpoint of kafka://k/t"),
    (lambda text: text.replace(b'"offset":2', b'"offset":-7'), "not valid"),
    (lambda text: text.replace(b'"offset"', b'"ofset"'), "not valid"),
])
def test_one_that_does_not_fit_is_refused_and_untouched(spoil, cause):
    document_after(2)
    spoiled = spoil(pathlib.Path("c").read_bytes())
    pathlib.Path("c").write_bytes(spoiled)
    for options in [], ["--reset"], ["--status"]:
        result = tool.run("in", "-c", "c", *options, status=78)
        assert cause in result.stderr and result.stdout == b""
    assert pathlib.Path("c").read_bytes() == spoiled


def test_reset_and_deleting_both_start_again():
    document_after(4)
    assert tool.run("in", "-c", "c", "--reset", "--from", 3).records == [3, 4]
    pathlib.Path("c.journal").write_text(json.dumps(commit(1, document()["positions"])) + "\n")
    os.unlink("c")
    assert tool.run("in", "-c", "c").records == [0, 1, 2, 3, 4]


def test_it_wins_over_from():
    assert tool.run("in", "-c", "c", "--from", 2, "-n", 1).records == [2]
    assert tool.run("in", "-c", "c", "--from", 4).records == [3, 4]


def test_the_journal_is_replayed_up_to_a_torn_line():
    later, base = document_after(3), document_after(1)
    lines = [commit(base["commit"], {}), commit(base["commit"] + 1, later["positions"])]
    whole = "".join(json.dumps(line) + "\n" for line in lines)
    pathlib.Path("c.journal").write_text(whole + '{"co')
    assert tool.run("in", "-c", "c").records == [3, 4]
    assert not os.path.exists("c.journal")


@pytest.mark.parametrize("line", ["nonsense", json.dumps(commit(99, {}))])
def test_a_damaged_journal_is_refused(line):
    document_after(1)
    pathlib.Path("c.journal").write_text(line + "\n")
    assert "line 1 of" in tool.run("in", "-c", "c", status=78).stderr


def test_pending_lines_are_finished_from_the_documented_form():
    later, base = document_after(3), document_after(1)
    out = pathlib.Path("out")
    out.write_bytes(b"0\n1")
    crash.stage("c", out, b"1\n2\n", commit(base["commit"] + 1, later["positions"]), length=2)
    tool.run("in", "-c", "c", "-o", "out")
    assert out.read_bytes() == b"0\n1\n2\n3\n4\n"


def test_names_may_be_any_bytes():
    os.mkdir("d")
    for name in b'd/\xff"%41\n', "d/é".encode():
        with open(name, "w") as file:
            file.write("1\n")
    assert tool.run("d", "-c", "c").records == [1, 1]
    assert len(document()["positions"]) == 2
    assert tool.run("d", "-c", "c").records == []


def test_a_link_to_it_stays_a_link():
    document_after(1)
    os.symlink("c", "link")
    assert tool.run("in", "-c", "link", "-n", 1).records == [1]
    assert tool.run("in", "-c", "c", "-n", 1).records == [2]


def test_the_document_catches_up_and_the_journal_is_never_written_over():
    document_after(1)
    with tool.running("in", "-F", "-c", "c", "-o", "out"):
        tool.wait_for(lambda: [at["offset"] for at in document()["positions"].values()] == [5])
        tool.wait_for(lambda: not os.path.exists("c.journal"))
