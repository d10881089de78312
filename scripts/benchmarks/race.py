"""What a row of the table is made of."""
import contextlib
import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from . import compare

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("BROKERCAT", ROOT / "build/brokercat")).resolve()
DATA = ROOT / "build/bench"

T = TypeVar("T")


@dataclasses.dataclass
class Command:
    """One contestant. It runs in an empty folder of its own, which is new at every run."""
    name: str
    arguments: Sequence[object]
    output: str | None = None  # the file in that folder that gets the records, if not stdout
    before: Callable[[], object] | None = None  # precedes each run, and is not timed
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    piped_from: Path | None = None  # stdin is a pipe from `cat` of this file
    piped_out: bool = False  # stdout is a pipe into `cat`
    on_terminal: str | None = None  # "stdout" or "stderr" is a terminal, which `cat` reads
    status: int = 0
    imports: Sequence[str] = ()  # for a Python program: it is missing without these modules

    def changed(self, **changes: object) -> "Command":
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]


@dataclasses.dataclass
class Race:
    ours: Command
    peers: Sequence[Command]
    same: Callable[[Path, Path], bool] = compare.same_json  # given our output and a peer's
    records: int | None = None  # how many lines our output must have; any but none by default
    cores: int | None = None  # confines every contestant


@dataclasses.dataclass
class Bench:
    """What a row is given to set itself up."""
    scale: float
    folder: Path  # empty, and removed after the row
    resources: contextlib.ExitStack

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def enter(self, resource: contextlib.AbstractContextManager[T]) -> T:
        """Keeps a server or the like until the row is over."""
        return self.resources.enter_context(resource)

    def brokercat(self, *arguments: object) -> Command:
        return Command("brokercat", [BINARY, *arguments])

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder that `make` creates once. The name must tell its size apart."""
        path = DATA / name
        if not path.exists():
            DATA.mkdir(parents=True, exist_ok=True)
            make(self.folder / name)
            (self.folder / name).rename(path)
        return path


class Unavailable(Exception):
    """Raised by a row that cannot run here, with the reason."""


@dataclasses.dataclass
class Row:
    name: str
    title: str
    goal: float  # the best peer's wall time over ours
    cpu_goal: float | None  # the same for CPU time
    prepare: Callable[[Bench], Race]


ROWS: list[Row] = []


def row(name: str, title: str, goal: float = 2, cpu_goal: float | None = None
        ) -> Callable[[Callable[[Bench], Race]], Callable[[Bench], Race]]:
    def register(prepare: Callable[[Bench], Race]) -> Callable[[Bench], Race]:
        ROWS.append(Row(name, title, goal, cpu_goal, prepare))
        return prepare
    return register
