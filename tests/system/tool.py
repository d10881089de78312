"""Runs the binary as a user would, in an environment that knows of no cloud and no proxy."""
import contextlib
import json
import os
import pathlib
import subprocess
import time

import pytest

import ports

ROOT = pathlib.Path(__file__).resolve().parents[2]
BINARY = pathlib.Path(os.environ.get("BROKERCAT", ROOT / "build/brokercat")).resolve()
VARIANT = BINARY.parent.name
SANITIZED = VARIANT in ("asan", "tsan")
SERVERS = ROOT / "tests/servers"
NODE_MODULES = pathlib.Path(os.environ.get("BROKERCAT_NODE", ROOT / "build/node")) / "node_modules"
PUBLIC_DATA = pathlib.Path(os.environ.get("BROKERCAT_DATA", ROOT.parent / "shared/data"))


def environment(extra=None):
    kept = {name: value for name, value in os.environ.items()
            if name == "PATH" or name.endswith("SAN_OPTIONS")}
    return {**kept, "HOME": "/nonexistent", "LC_ALL": "C.UTF-8",
            **{name: str(value) for name, value in (extra or {}).items()}}


def command(*arguments):
    return [str(BINARY), *map(str, arguments)]


def parse(lines):
    return [json.loads(line) for line in lines.split(b"\n")[:-1]]


class Result:
    def __init__(self, status, stdout, stderr):
        self.status, self.stdout = status, stdout
        self.stderr = stderr.decode(errors="backslashreplace")

    @property
    def records(self):
        return parse(self.stdout)


def run(*arguments, input=b"", env=None, status=0, timeout=60, **options):
    """Runs to the end and checks the exit status, unless that is None."""
    if "stdin" not in options:
        options["input"] = input.encode() if isinstance(input, str) else input
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(command(*arguments), env=environment(env), stderr=subprocess.PIPE,
                          timeout=timeout, **options)
    result = Result(done.returncode, done.stdout, done.stderr)
    assert status in (None, result.status), f"exit {result.status}: {result.stderr}"
    return result


@contextlib.contextmanager
def running(*arguments, env=None, **options):
    """A process in the background, killed at the end of the block if it still runs."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(*arguments), env=environment(env),
                          **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, timeout=30):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return value


def await_next_tick():
    """File times come from a coarse clock. After this, they are later than any given before."""
    realtime_coarse, now = 5, time.time_ns()
    wait_for(lambda: time.clock_gettime_ns(realtime_coarse) > now)


def first_outage(*arguments, **options):
    """What a run logs when it first tries again. A short --timeout would tell the same, unless a
    stall let it pass before the cause was known."""
    with running(*arguments, "-v", **options) as process:
        seen = b""
        while b"; trying again in" not in (line := process.stderr.readline()):
            assert line, seen
            seen += line
        return line.decode()


def kibibytes(process, kind):
    status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{kind}:")[1].split()[0])


def peak_mebibytes(process):
    """Whole ones: under AddressSanitizer the peak creeps up at every wake."""
    return kibibytes(process, "VmHWM") // 1024


def free_port():
    return ports.reserve()


def public_data(name):
    """Other people's test files, which are no part of the project."""
    path = PUBLIC_DATA / name
    if not path.exists():
        pytest.skip(f"no public test data at {path}; set BROKERCAT_DATA")
    return path
