"""Where the bytes come from: a pipe, compressed files, many small files and Blob Storage."""
import gzip
import itertools
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from . import data, peers
from .data import read_json
from .race import BINARY, Bench, Race, Unavailable, row

SMALL_FILES = 100_000
PER_SMALL_FILE = 10
BLOBS = 20


def three_fields(bench: Bench, path: Path, pattern: str = "") -> Race:
    return Race(bench.brokercat(path, "-f", data.FIELDS),
                [peers.duckdb(f"FROM {read_json(f'{path}{pattern}')}")])


@row("files-pipe", "JSON lines from a pipe")
def from_pipe(bench: Bench) -> Race:
    path = data.sensor_lines(bench)
    return Race(bench.brokercat("-f", data.FIELDS).changed(piped_from=path),
                [peers.duckdb(f"FROM {read_json('/dev/stdin')}").changed(piped_from=path)])


@row("files-gzip", "A gzip file of JSON lines")
def gzip_file(bench: Bench) -> Race:
    plain = data.sensor_lines(bench)
    return three_fields(bench, bench.cached(
        f"{plain.name}.gz", lambda path: path.write_bytes(gzip.compress(plain.read_bytes(), 6))))


@row("files-zstd", "A zstd file of JSON lines")
def zstd_file(bench: Bench) -> Race:
    return three_fields(bench, data.zstd_sensor_lines(bench))


@row("files-utf16", "JSON lines in UTF-16")
def utf16_file(bench: Bench) -> Race:
    plain = data.sensor_lines(bench)
    path = bench.cached(f"{plain.name}.utf16",
                        lambda path: path.write_text(plain.read_text(), "utf-16"))
    duckdb = peers.duckdb(f"FROM {read_json('/dev/stdin')}")
    if not peers.is_present(duckdb):
        raise Unavailable("DuckDB is not installed")
    piped = ["sh", "-c", 'iconv -f UTF-16 -t UTF-8 "$0" | "$@"', path, *duckdb.arguments]
    return Race(bench.brokercat(path, "-f", data.FIELDS),
                [duckdb.changed(name="iconv into DuckDB", arguments=piped)])


@row("files-array", "One big array, with --explode")
def big_array(bench: Bench) -> Race:
    path = data.lines(bench, "array", data.MESSAGES,
                      lambda count: [b"[" + b",".join(data.sensors(count)) + b"]"])
    return Race(bench.brokercat(path, "--explode", "$", "-f", data.FIELDS),
                [peers.duckdb(f"FROM {read_json(path, layout='array')}")])


def by_thousands(number: int) -> str:
    return f"{number // 1000:03}/{number % 1000:03}.json"


def by_minutes(number: int) -> str:
    return time.strftime("namespace/hub/0/%Y/%m/%d/%H/%M/%S.json", time.gmtime(number * 300))


def small_files(bench: Bench, name: Callable[[int], str] = by_thousands) -> Path:
    count = bench.scaled(SMALL_FILES)

    def write(folder: Path) -> None:
        bodies = data.sensors(count * PER_SMALL_FILE)
        for number in range(count):
            path = folder / name(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"\n".join(itertools.islice(bodies, PER_SMALL_FILE)) + b"\n")
    return bench.cached(f"files-{name.__name__}-{count}", write)


@row("files-small", "100,000 small files")
def many_files(bench: Bench) -> Race:
    return three_fields(bench, small_files(bench), "/*/*.json")


@row("files-tracked", "The same with `-c -o`; the peer keeps no checkpoint")
def tracked_files(bench: Bench) -> Race:
    race = many_files(bench)
    race.ours = race.ours.changed(output="out",
                                  arguments=[*race.ours.arguments, "-c", "checkpoint", "-o", "out"])
    return race


@row("files-folders", "100,000 small files, each in a folder, as Capture lays them out")
def many_folders(bench: Bench) -> Race:
    return three_fields(bench, small_files(bench, by_minutes), "/**/*.json")


@row("files-resumed", "One new file among 100,000 finished ones", goal=1)
def resumed(bench: Bench) -> Race:
    """The peer does the same with a list of sizes and times, and syncs nothing."""
    folder, new = small_files(bench), bench.folder / "new.json"
    checkpoint, listed = bench.folder / "checkpoint", bench.folder / "listed"
    subprocess.run([BINARY, folder, "-c", checkpoint], stdout=subprocess.DEVNULL, check=True)
    listed.write_text(json.dumps({str(path): [path.stat().st_size, path.stat().st_mtime_ns]
                                  for path in folder.glob("*/*")}))
    serials = itertools.count()
    source = """
import json, os, sys
known = json.load(open(sys.argv[1]))
found = [f"{top}/{name}" for top, _, names in os.walk(sys.argv[2]) for name in sorted(names)]
for path in [*found, sys.argv[3]]:
    status = os.stat(path)
    if known.get(path) != [status.st_size, status.st_mtime_ns]:
        known[path] = [status.st_size, status.st_mtime_ns]
        sys.stdout.write(open(path).read())
open("listed", "w").write(json.dumps(known))"""

    def arrive() -> None:
        new.write_text(f'{{"new":true}}{" " * next(serials)}\n')
    return Race(bench.brokercat(folder, new, "-c", checkpoint).changed(before=arrive),
                [peers.python("Python", source, listed, folder, new)], records=1)


@row("azblob", "JSON lines in 20 blobs of Azurite", goal=1, cpu_goal=2)
def blobs(bench: Bench) -> Race:
    """Azurite sets the pace for both, so CPU time tells more than wall time."""
    import azurite
    import tool
    if not azurite.is_installed(tool.NODE_MODULES):
        raise Unavailable("Azurite is not installed; run scripts/need-node")
    server = bench.enter(azurite.Azurite(tool.NODE_MODULES, bench.folder))
    lines = data.sensor_lines(bench).read_bytes().splitlines(keepends=True)
    container = server.container({f"{part:02}.json": b"".join(lines[part::BLOBS])
                                  for part in range(BLOBS)})
    sas = azurite.sas("rl")
    ours = bench.brokercat(container.url(), "-X", f"endpoint={server.endpoint}", "-f", data.FIELDS)
    urls = f"{server.endpoint}/{container.name}/[00-{BLOBS - 1}].json?{sas}"
    duckdb = peers.duckdb(f"FROM {read_json('/dev/stdin')}")
    piped = ["sh", "-c", 'curl -sSf --noproxy 127.0.0.1 "$0" | "$@"', urls, *duckdb.arguments]
    if not peers.is_present(duckdb):
        raise Unavailable("DuckDB is not installed")
    return Race(ours.changed(environment={"BROKERCAT_SECRET": sas}),
                [duckdb.changed(name="curl into DuckDB", arguments=piped)])
