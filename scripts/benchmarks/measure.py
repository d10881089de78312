"""Runs the contestants of a race in turns."""
import contextlib
import dataclasses
import itertools
import os
import pty
import shutil
import statistics
import subprocess
import termios
import time
import tty
from collections.abc import Iterator
from pathlib import Path

from . import peers
from .race import Command, Race

# A child of ours would inherit this interpreter's peak memory; a child of GNU time does not.
GNU_TIME = Path("/usr/bin/time")

# A contestant that has taken this long in all is slow enough to need no more than three runs.
ENOUGH_SECONDS = 5
FEWEST_RUNS = 3

# A row goes on for at least this long, or one slow moment of the machine would decide it.
FEWEST_SECONDS = 4

TERMINAL_SIZE = 50, 120


class Failure(Exception):
    """A contestant failed or gave other records, so its time would mean nothing."""


@dataclasses.dataclass
class Score:
    command: Command
    folder: Path
    walls: list[float] = dataclasses.field(default_factory=list)
    cpus: list[float] = dataclasses.field(default_factory=list)
    peak_kib: int | None = None

    @property
    def wall(self) -> float:
        return statistics.median(self.walls)

    @property
    def cpu(self) -> float:
        return statistics.median(self.cpus)

    @property
    def output(self) -> Path:
        return self.folder / (self.command.output or "stdout")


@dataclasses.dataclass
class Result:
    ours: Score
    peers: list[Score]  # fastest first
    missing: list[str]


@contextlib.contextmanager
def confined(cores: int | None) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def terminal(record: Path) -> Iterator[int]:
    """What is written to it is in `record` after the block."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    termios.tcsetwinsize(slave, TERMINAL_SIZE)
    with record.open("wb") as file, subprocess.Popen(["cat"], stdin=master, stdout=file,
                                                     stderr=subprocess.DEVNULL):
        os.close(master)
        try:
            yield slave
        finally:
            os.close(slave)


def run(score: Score, wrapper: list[str]) -> tuple[float, float]:
    """Wall and CPU seconds of one run. The CPU time of `cat` is left out."""
    command, folder = score.command, score.folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if command.before:
        command.before()
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LC_ALL": "C.UTF-8",
                   **command.environment}
    with contextlib.ExitStack() as stack:
        stdin: object = subprocess.DEVNULL
        stdout, stderr = (stack.enter_context(terminal(path) if path.name == command.on_terminal
                                              else path.open("wb"))
                          for path in (folder / "stdout", folder / "stderr"))
        start = time.perf_counter()
        if command.piped_from:
            stdin = stack.enter_context(
                subprocess.Popen(["cat", command.piped_from], stdout=subprocess.PIPE)).stdout
        if command.piped_out:
            stdout = stack.enter_context(
                subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=stdout)).stdin
        process = subprocess.Popen([*wrapper, *map(str, command.arguments)], cwd=folder,
                                   env=environment, stdin=stdin, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != command.status:
        complaint = (folder / "stderr").read_text(errors="replace").strip()[-300:]
        raise Failure(f"{command.name} ended with status {process.returncode}: {complaint}")
    return wall, usage.ru_utime + usage.ru_stime


def warm_up(score: Score) -> None:
    """The run that fills the cache also gives the output to check, and the peak memory."""
    if GNU_TIME.exists():
        run(score, [str(GNU_TIME), "--quiet", "--format=%M", "--output=peak"])
        score.peak_kib = int((score.folder / "peak").read_text())
    else:
        run(score, [])


def check(race: Race, ours: Score, others: list[Score]) -> None:
    with ours.output.open("rb") as lines:
        count = sum(1 for _ in lines)
    if count == 0 or race.records not in (None, count):
        raise Failure(f"brokercat wrote {count} lines")
    for other in others:
        if not race.same(ours.output, other.output):
            raise Failure(f"the records of {other.command.name} differ from ours")


def measure(race: Race, folder: Path, runs: int) -> Result:
    present = [peer for peer in race.peers if peers.is_present(peer)]
    scores = [Score(command, folder / f"contestant-{i}")
              for i, command in enumerate([race.ours, *present])]
    with confined(race.cores):
        for score in scores:
            warm_up(score)
        check(race, scores[0], scores[1:])
        for turn in itertools.count():
            is_brief = sum(sum(score.walls) for score in scores) < FEWEST_SECONDS
            if turn >= runs and not is_brief:
                break
            for score in scores:
                if turn < FEWEST_RUNS or sum(score.walls) < ENOUGH_SECONDS:
                    wall, cpu = run(score, [])
                    score.walls.append(wall)
                    score.cpus.append(cpu)
    return Result(scores[0], sorted(scores[1:], key=lambda score: score.wall),
                  [peer.name for peer in race.peers if peer not in present])
