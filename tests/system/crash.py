"""Kills the binary at chosen and at random moments, cuts the power, and compares what is left
with what was sent. A source joins by giving `survive` a function that fills a backlog.

$BROKERCAT_ROUNDS repeats each such test, with new seeds, for a long run.
"""
import atexit
import base64
import collections
import functools
import json
import os
import pathlib
import random
import shutil
import signal
import subprocess
import tempfile
import zlib

import tool

ROUNDS = int(os.environ.get("BROKERCAT_ROUNDS", "1"))
BLOCK = 4096
FINISHED = (0, 65)


@functools.cache
def shim(name):
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    source = pathlib.Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", f"{folder}/shim.so", source],
                   check=True)
    return f"{folder}/shim.so"


def make_bodies(chance, count):
    """Records, some of them equal, and among them some text, which -f rejects."""
    def body(number):
        if chance.random() < 0.02:
            return b"broken %d" % number
        if chance.random() < 0.02:
            return b'{"n":-1,"pad":"same"}'
        return b'{"n":%d,"pad":"%s"}' % (number, b"x" * chance.randrange(400))
    return [body(number) for number in range(count)]


def preloading(name):
    return {"LD_PRELOAD": shim(name), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def stage(checkpoint, output, lines, then, length=0):
    """Writes pending lines as the manual describes them."""
    guard = zlib.crc32(output.read_bytes()[:length][-256:])
    head = {"rejects": {"size": 0, "inode": 0, "length": 0, "guard": 0},
            "output": {"size": len(lines), "inode": output.stat().st_ino, "length": length,
                       "guard": guard},
            "then": then}
    line = json.dumps(head).encode() + b"\n"
    pathlib.Path(f"{checkpoint}.pending{then['commit'] % 2}").write_bytes(
        b"%08x\n%s%sleft over" % (zlib.crc32(lines + line), line, lines))


def tear(chance, synced, current):
    """What a disk may hold of a file: each unsynced block, and the length, is old or new."""
    style = chance.choice(["old", "old", "new", "mixed"])
    if style != "mixed" or synced == current:
        return synced if style == "old" else current
    length = chance.choice([len(current), chance.randint(*sorted([len(synced), len(current)]))])
    old, new = synced.ljust(length, b"\0"), current + synced[len(current):]
    return b"".join(chance.choice([old, new])[at:at + BLOCK] for at in range(0, length, BLOCK)
                    )[:length]


class Machine:
    """A folder each for the checkpoint and the output, and what of them has reached the disk."""

    def __init__(self, root, chance):
        self.root = pathlib.Path(tempfile.mkdtemp(dir=root)).resolve()
        self.folder, self.disk = self.root / "files", self.root / "disk"
        (self.folder / "data").mkdir(parents=True)
        self.disk.mkdir()
        self.chance, self.stall_ms, self.hold = chance, 0, self.root / "hold"
        self.output, self.checkpoint = self.folder / "data/out", self.folder / "ckpt"
        self.rejects = self.folder / "ckpt.rejects"
        self.options = ["-f", "n,pad", "-c", self.checkpoint, "-o", self.output]

    def environment(self, step=0, errno=0):
        return {**preloading("crash_shim"), "CRASH_FOLDER": self.folder, "CRASH_DISK": self.disk,
                "CRASH_STEP": step, "CRASH_ERRNO": errno, "CRASH_STALL_MS": self.stall_ms,
                "CRASH_PERCENT": self.chance.choice([0, self.chance.randrange(100)]),
                "CRASH_HOLD": self.hold}

    def run(self, arguments, step=0, after=None, **options):
        """Runs until a step, for some seconds, or to the end. True if it was killed."""
        with tool.running(*arguments, *self.options, env=self.environment(step),
                          **options) as process:
            try:
                _, errors = process.communicate(timeout=after or 120)
            except subprocess.TimeoutExpired:
                assert after, "the run hangs"
                return True
        killed = process.returncode == -signal.SIGKILL
        assert killed or process.returncode in FINISHED, errors
        return killed

    def run_until(self, arguments, condition):
        with tool.running(*arguments, *self.options, env=self.environment()) as process:
            tool.wait_for(lambda: condition() or process.poll() is not None, 120)
            process.terminate()
            _, errors = process.communicate()
        assert process.returncode == -signal.SIGTERM, errors

    def cut_power(self):
        for folder in (self.folder, self.output.parent):
            self.cut_power_in(folder)

    def names_record(self, folder):
        return self.disk / f"names-{folder.stat().st_ino}"

    def cut_power_in(self, folder):
        current = {path.name: path.stat().st_ino for path in folder.iterdir() if path.is_file()}
        record = self.names_record(folder)
        lines = record.read_text().splitlines() if record.exists() else []
        synced = {name: int(inode) for inode, name in (line.split(" ", 1) for line in lines)}
        for name, inode in current.items():
            if not (self.disk / f"inode-{inode}").exists():
                os.link(folder / name, self.disk / f"inode-{inode}")
            (folder / name).unlink()

        names = {}
        for name in sorted({*current, *synced}):
            inode = self.chance.choice([current, synced]).get(name)
            if inode in names.values():  # a rename was undone, so this name is as it was
                inode = synced.get(name)
            if inode and inode not in names.values():
                names[name] = inode
        for name, inode in names.items():
            kept, copy = self.disk / f"inode-{inode}", self.disk / f"synced-{inode}"
            before = kept.read_bytes()
            after = tear(self.chance, copy.read_bytes() if copy.exists() else b"", before)
            if after != before:
                kept.write_bytes(after)
            copy.write_bytes(after)
            os.link(kept, folder / name)
        record.write_text("".join(f"{inode} {name}\n" for name, inode in names.items()))

    def check(self, bodies, exactly_once=True, ordered=False, outputs=None):
        def lines(*paths):
            text = b"".join(path.read_bytes() for path in paths if path.exists())
            assert text.endswith(b"\n") or not text, "the last line is torn"
            return text.split(b"\n")[:-1]

        records = lines(*outputs or [self.output])
        rejects = [base64.b64decode(json.loads(line)["base64"]) for line in lines(self.rejects)]
        sent, got = collections.Counter(bodies), collections.Counter(records + rejects)
        assert not set(got) - set(sent), f"torn: {list(set(got) - set(sent))[:3]}"
        assert not sent - got, f"{(sent - got).total()} lost"
        assert not (exactly_once and got - sent), f"{(got - sent).total()} twice"
        assert not ordered or records == [body for body in bodies if body.startswith(b"{")]

    def remove(self):
        shutil.rmtree(self.root)


def survive(root, fill, seed, exactly_once=True, ordered=False, attempts=8, messages=2000,
            is_drained=None):
    """`fill(bodies)` makes a fresh backlog, and returns the arguments that read it to its end, or
    that follow it until `is_drained()`."""
    kills = 0
    for round_ in range(ROUNDS):
        chance = random.Random(f"{seed}/{round_}")
        bodies = make_bodies(chance, messages)
        arguments, machine = list(fill(bodies)), Machine(root, chance)
        for _ in range(attempts):
            # The count leaves work for every attempt.
            share = [*arguments, "-n", messages // (attempts + 2)]
            if chance.random() < 0.75:
                kills += machine.run(share, step=chance.randint(1, 24))
            else:
                kills += machine.run(share, after=chance.uniform(0.005, 0.06))
            if chance.random() < 0.5:
                machine.cut_power()
        if is_drained:
            machine.run_until(arguments, is_drained)
        else:
            assert not machine.run(arguments)
        machine.cut_power()
        machine.check(bodies, exactly_once, ordered)
        machine.remove()
    print(f"{kills} kills")
    assert kills, "no run was killed"
    return kills
