"""Exactly once into a file, whatever is killed when."""
import errno
import itertools
import json
import os
import random
import resource
import shutil
import time

import pytest

import brokers
import crash
import tool


class Backlog:
    """A file large enough to be delivered in more than one group."""

    def __init__(self, folder, seed, count=2500):
        self.chance = random.Random(seed)
        self.folder = folder
        self.bodies = crash.make_bodies(self.chance, count)
        self.arguments = [folder / "in"]
        (folder / "in").write_bytes(b"".join(body + b"\n" for body in self.bodies))

    def each_crash(self, prepare=lambda machine: None, needs_all=False):
        """A fresh machine for each step of a run, killed there. A sanitized binary is slow to
        start, so each test gives it another third of the steps."""
        stride = 3 if tool.SANITIZED and not needs_all else 1
        for step in itertools.count(self.chance.randint(1, stride), stride):
            machine = crash.Machine(self.folder, self.chance)
            prepare(machine)
            killed = machine.run(self.arguments, step=step)
            yield machine
            machine.remove()
            if not killed:
                assert step > 15
                return

    def finish(self, machine):
        assert not machine.run(self.arguments)


@pytest.mark.parametrize("seed", range(2 * crash.ROUNDS))
def test_every_step_with_a_power_cut_and_a_second_crash(tmp_path, seed):
    backlog = Backlog(tmp_path, seed)
    for machine in backlog.each_crash():
        if seed % 2:
            machine.run(backlog.arguments, step=backlog.chance.randint(1, 24))
        machine.cut_power()
        backlog.finish(machine)
        machine.cut_power()
        machine.check(backlog.bodies, ordered=True)


TWO_GROUPS = 17000  # messages


def stall(machine):
    """While the first group stalls, a second group fills, and is then staged without delay."""
    machine.stall_ms = 150


def has_two_groups_uncommitted(machine):
    journal = machine.folder / "ckpt.journal"
    return (sum(path.stat().st_size > 0 for path in machine.folder.glob("*.pending?")) == 2 and
            json.loads(machine.checkpoint.read_text())["commit"] == 0 and
            not (journal.exists() and journal.stat().st_size))


@pytest.mark.parametrize("seed", range(crash.ROUNDS))
def test_a_group_staged_before_the_last_is_committed(tmp_path, seed):
    backlog = Backlog(tmp_path, seed, count=TWO_GROUPS)
    overlaps = 0
    for machine in backlog.each_crash(stall, needs_all=True):
        overlaps += has_two_groups_uncommitted(machine)
        machine.stall_ms = 0
        machine.cut_power()
        machine.run(backlog.arguments, step=backlog.chance.randint(1, 24))
        machine.cut_power()
        backlog.finish(machine)
        machine.check(backlog.bodies, ordered=True)
    assert overlaps


def test_a_file_rotated_away_between_two_groups_is_synced(tmp_path):
    backlog = Backlog(tmp_path, 8, count=TWO_GROUPS)
    machine = crash.Machine(tmp_path, backlog.chance)
    machine.stall_ms = 500
    machine.hold.touch()
    old, pending = machine.output.with_name("out.1"), machine.folder / "ckpt.pending1"
    with tool.running(*backlog.arguments, *machine.options, env=machine.environment()) as process:
        tool.wait_for(lambda: pending.exists() and b'"then"' in pending.read_bytes()[:1000])
        machine.output.rename(old)
        machine.output.touch()
        machine.hold.unlink()
        assert process.wait(60) == 65
    assert (machine.disk / f"synced-{old.stat().st_ino}").read_bytes() == old.read_bytes() != b""
    machine.check(backlog.bodies, ordered=True, outputs=[old, machine.output])


@pytest.mark.parametrize("first", [b"first\n", b""])
def test_recovery_drops_a_group_that_was_staged_ahead_of_its_turn(tmp_path, first):
    """The commit before it may have had no lines, and so have left no trace."""
    def stage_ahead(machine):
        machine.run([tmp_path / "in", "-n", 0])
        number = json.loads(machine.checkpoint.read_text())["commit"]
        for commit, lines in (number + 1, first), (number + 2, b"second\n"):
            if lines:
                crash.stage(machine.checkpoint, machine.output, lines,
                            {"commit": commit, "positions": {"gone": None}})

    backlog = Backlog(tmp_path, 9, count=10)
    for machine in backlog.each_crash(stage_ahead):
        backlog.finish(machine)
        text = machine.output.read_bytes()
        assert text.startswith(first + b"{") and b"second" not in text


@pytest.mark.parametrize("seed", range(crash.ROUNDS))
def test_groups_with_and_without_lines_through_several_crashes(tmp_path, seed):
    """The file grows, so each run cuts its groups elsewhere."""
    chance = random.Random(seed)
    for _ in range(25):
        machine = crash.Machine(tmp_path, chance)
        arguments, wanted = [tmp_path / "in", "-w", "n >= 0"], []
        (tmp_path / "in").write_bytes(b"")
        for _ in range(4):
            with (tmp_path / "in").open("ab") as file:
                for is_kept in chance.choices([False, True], k=3):
                    body = b'{"n":%d,"pad":"%s"}' % (
                        (len(wanted), b"") if is_kept else (-1, b"x" * 500_000))
                    file.write(body + b"\n")
                    wanted += [body] * is_kept
            machine.stall_ms = 5
            machine.run(arguments, step=chance.randint(1, 30))
            if chance.random() < 0.3:
                machine.cut_power()
        assert not machine.run(arguments)
        machine.check(wanted, ordered=True)
        machine.remove()


@pytest.mark.parametrize("reset", [[], ["--reset"]])
def test_a_tail_outlasts_a_crash_at_every_step(tmp_path, reset):
    backlog = Backlog(tmp_path, 0, count=40)
    shutil.copy(tmp_path / "in", tmp_path / "too")
    arguments = [tmp_path / "in", tmp_path / "too", "--tail", 3]
    backlog.arguments = [*arguments, *reset]

    def start_empty(machine):
        if reset:
            machine.run([*arguments[:2], "--from", "latest"])

    for machine in backlog.each_crash(start_empty):
        document = machine.checkpoint.read_text() if reset else ""
        assert not machine.run(arguments)
        was_reset = not reset or ".tail" in document or machine.output.stat().st_size
        machine.check(backlog.bodies[-3:] * 2 if was_reset else [], ordered=True)


def test_random_moments(tmp_path):
    def fill(bodies):
        (tmp_path / "in").write_bytes(b"".join(body + b"\n" for body in bodies))
        return [tmp_path / "in"]
    crash.survive(tmp_path, fill, seed=1, ordered=True, attempts=20, messages=30000)


def rotate(machine, rotation):
    old = machine.output.with_name("out.1")
    if machine.output.exists() and rotation == "rename":
        machine.output.rename(old)
    elif machine.output.exists():
        tool.await_next_tick()  # within one tick nothing is taken as rotated
        shutil.copy(machine.output, old)
        os.truncate(machine.output, 0)
    return old


@pytest.mark.parametrize("rotation", ["rename", "copytruncate"])
def test_rotation_after_a_crash(tmp_path, rotation):
    backlog = Backlog(tmp_path, rotation)
    for machine in backlog.each_crash():
        old = rotate(machine, rotation)
        machine.run(backlog.arguments, step=backlog.chance.randint(1, 16))
        backlog.finish(machine)
        assert not old.exists() or old.read_bytes()[-1:] in (b"", b"\n")
        machine.check(backlog.bodies, ordered=True, outputs=[old, machine.output])


def test_bytes_that_are_not_ours_are_never_cut(tmp_path):
    backlog = Backlog(tmp_path, 3)
    wanted = [body for body in backlog.bodies if body.startswith(b"{")]
    for machine in backlog.each_crash(lambda machine: machine.output.write_bytes(b"# before")):
        with machine.output.open("ab") as output:
            output.write(b"# after")
        kept = machine.output.read_bytes()
        backlog.finish(machine)
        text = machine.output.read_bytes()
        assert text.startswith(kept)
        assert [line for line in text.splitlines() if b"#" not in line] == wanted


@pytest.mark.parametrize("cause", [errno.ENOSPC, errno.EIO])
def test_every_step_failing(tmp_path, cause):
    backlog = Backlog(tmp_path, cause)
    failures = 0
    for step in range(1 + (cause == errno.EIO), 36, 2):
        machine = crash.Machine(tmp_path, backlog.chance)
        result = tool.run(*backlog.arguments, *machine.options, status=None,
                          env=machine.environment(step, cause))
        assert result.status in (65, 74), result.stderr
        assert (result.status == 74) == (os.strerror(cause) in result.stderr)
        failures += result.status == 74
        for path in (machine.output, machine.rejects):
            assert not path.exists() or path.read_bytes()[-1:] in (b"", b"\n")
        backlog.finish(machine)
        machine.check(backlog.bodies, ordered=True)
        machine.remove()
    assert failures >= 10


def test_a_real_limit_on_the_size_of_files(tmp_path):
    backlog = Backlog(tmp_path, 4)
    machine = crash.Machine(tmp_path, backlog.chance)
    filler = b"#" * 999_999 + b"\n"
    machine.output.write_bytes(filler)
    result = tool.run(*backlog.arguments, *machine.options, status=74, preexec_fn=lambda:
                      resource.setrlimit(resource.RLIMIT_FSIZE, (1_100_000, 1_100_000)))
    assert f"cannot write {machine.output}: File too large" in result.stderr
    assert machine.output.read_bytes().endswith(b"}\n")
    backlog.finish(machine)
    machine.output.write_bytes(machine.output.read_bytes().removeprefix(filler))
    machine.check(backlog.bodies, ordered=True)


def crash_into_stdout(machine, arguments, step):
    """The lines that are left of a crash, a power cut and a whole run, all with >>."""
    machine.output.touch()
    machine.names_record(machine.output.parent).write_text(f"{machine.output.stat().st_ino} out\n")
    for at in (step, 0):
        with machine.output.open("ab", buffering=0) as output:
            output.write(b"\n")
            machine.run(arguments, step=at, stdout=output)
        machine.cut_power()
    return set(machine.output.read_bytes().splitlines())


def test_redirected_stdout_loses_nothing(tmp_path):
    backlog = Backlog(tmp_path, 5)
    records = {body for body in backlog.bodies if body.startswith(b"{")}
    for step in range(1, 22):
        machine = crash.Machine(tmp_path, backlog.chance)
        machine.options = machine.options[:-2]
        assert records <= crash_into_stdout(machine, backlog.arguments, step)
        machine.remove()


def test_nothing_is_acknowledged_before_it_is_synced(tmp_path):
    bodies = [b"%d" % number for number in range(200)]
    with brokers.ActiveMQ(tmp_path / "broker") as broker:
        for seed in range(10):
            machine = crash.Machine(tmp_path, random.Random(seed))
            machine.options = ["--consume"]
            first_sync = 2
            assert set(bodies) <= crash_into_stdout(machine, [broker.url(broker.fill(bodies))],
                                                    first_sync)


def test_a_csv_header_is_written_once(tmp_path):
    backlog = Backlog(tmp_path, 6)
    backlog.arguments += ["--format", "csv"]
    clean = tool.run(*backlog.arguments, "-f", "n,pad", status=65).stdout
    for machine in backlog.each_crash():
        machine.cut_power()
        backlog.finish(machine)
        assert machine.output.read_bytes() == clean


@pytest.mark.parametrize("rotation", ["rename", "copytruncate"])
def test_a_new_file_is_not_taken_for_the_old_one_by_its_header(tmp_path, rotation):
    def rotate_in_mid_append(machine):
        machine.run([*backlog.arguments, "-n", 0])
        number = json.loads(machine.checkpoint.read_text())["commit"]
        crash.stage(machine.checkpoint, machine.output, b"first,\nsecond,\n",
                    {"commit": number + 1, "positions": {"gone": None}}, length=len(b"n,pad\n"))
        machine.output.write_bytes(b"n,pad\nfirst,\n")
        rotate(machine, rotation)

    backlog = Backlog(tmp_path, 6, count=10)
    backlog.arguments += ["--format", "csv"]
    for machine in backlog.each_crash(rotate_in_mid_append):
        backlog.finish(machine)
        assert machine.output.with_name("out.1").read_bytes() == b"n,pad\nfirst,\n"
        assert machine.output.read_bytes().startswith(b"n,pad\nsecond,\n0,")


def interrupt_a_first_group(tmp_path, form):
    (tmp_path / "in").write_text("")
    output, checkpoint = tmp_path / "out", tmp_path / "c"
    arguments = (tmp_path / "in", "-f", "n", "--format", form, "-c", checkpoint, "-o", output)
    tool.run(*arguments)
    header = output.read_bytes()
    crash.stage(checkpoint, output, b"1\n2\n", length=len(header), then={
        "commit": json.loads(checkpoint.read_text())["commit"] + 1, "positions": {"gone": None}})
    return arguments, output, header


@pytest.mark.parametrize("form", ["ndjson", "csv"])
@pytest.mark.parametrize("name, is_touched, is_copy", [
    ("out.2", False, False), ("out.all", True, False), ("out1001", True, False),
    ("out.2", True, True), ("out-2027-01-04", True, True), ("out20270104", True, True)])
def test_a_copy_is_told_from_the_output_of_another_job(tmp_path, form, name, is_touched, is_copy):
    arguments, output, header = interrupt_a_first_group(tmp_path, form)
    (tmp_path / name).write_bytes(header + b"1\n2\n")
    if is_touched:
        os.utime(output, (time.time() + 1,) * 2)
    result = tool.run(*arguments)
    assert output.read_bytes() == header + (b"" if is_copy else b"1\n2\n")
    assert ("may be repeated" in result.stderr) == (is_touched and not is_copy)


@pytest.mark.parametrize("form", ["ndjson", "csv"])
@pytest.mark.parametrize("start", [bytes(100), b"1\n\0\0"], ids=["all", "some"])
@pytest.mark.parametrize("has_our_inode", [False, True])
def test_nuls_in_a_neighbour_are_not_taken_for_lost_blocks(tmp_path, form, start, has_our_inode):
    arguments, output, header = interrupt_a_first_group(tmp_path, form)
    if has_our_inode:
        output.rename(tmp_path / "out.1.img")
    else:
        os.utime(output, (time.time() + 1,) * 2)
    (tmp_path / "out.1.img").write_bytes(header + start)
    tool.run(*arguments)
    assert output.read_bytes() == header + b"1\n2\n"
    assert (tmp_path / "out.1.img").read_bytes() == header + start


@pytest.mark.parametrize("left", [b"n,p", b"\0\0", b"\0" * 6, b"n,p\0\0"])
def test_what_a_power_cut_left_of_a_header_is_finished(tmp_path, left):
    (tmp_path / "in").write_text('{"n":1,"pad":2}\n')
    (tmp_path / "out").write_bytes(left)
    result = tool.run(tmp_path / "in", "-f", "n,pad", "--format", "csv", "-c", tmp_path / "c",
                      "-o", tmp_path / "out")
    assert ((tmp_path / "out").read_bytes(), result.stderr) == (b"n,pad\n1,2\n", "")


def test_an_interrupted_write_needs_its_file_again(tmp_path):
    backlog = Backlog(tmp_path, 7)
    refusals = 0
    for machine in backlog.each_crash(needs_all=True):
        result = tool.run(*backlog.arguments, "-c", machine.checkpoint, "-n", 0, status=None)
        if result.status == 78:
            assert "name that file again with -o" in result.stderr
            refusals += 1
    assert refusals
