"""Filters, counts and formats."""
import dataclasses
import json
import os
import re
from pathlib import Path

from . import compare, data, peers
from .data import read_json
from .race import Bench, Command, Race, row


def filtered(bench: Bench, condition: str, sql: str, more_columns: str = "") -> Race:
    path = data.sensor_lines(bench)
    source = read_json(path, data.DUCKDB_FIELDS + more_columns)
    return Race(bench.brokercat(path, "-f", data.FIELDS, "-w", condition),
                [peers.duckdb(f"SELECT {data.FIELDS} FROM {source} WHERE {sql}")])


@row("where", "`-w` on a number and a string")
def where(bench: Bench) -> Race:
    return filtered(bench, 'sensor_temp > 80 and sensor_status != "ok"',
                    "sensor_temp > 80 AND sensor_status != 'ok'")


@row("where-pattern", "`-w` with a regular expression")
def where_pattern(bench: Bench) -> Race:
    pattern = "'-0[1-3]+(7|9)$'"
    return filtered(bench, f"sensor_id ~ {pattern}", f"regexp_matches(sensor_id, {pattern})")


@row("where-any", "`-w` on any element of an array")
def where_any(bench: Bench) -> Race:
    return filtered(bench, 'tags[*] == "line-3"', "list_contains(tags, 'line-3')",
                    ", tags: 'VARCHAR[]'")


def counted(bench: Bench, fields: str, columns: str) -> Race:
    path = data.sensor_lines(bench)
    query = (f"SELECT {fields}, count(*) AS count FROM {read_json(path, columns)} "
             "GROUP BY ALL ORDER BY count DESC")
    return Race(bench.brokercat(path, "--count-by", fields), [peers.duckdb(query)],
                same=compare.same_json_in_any_order)


@row("count", "`--count-by`, 4,000 groups")
def count(bench: Bench) -> Race:
    return counted(bench, "sensor_id,sensor_status",
                   "sensor_id: 'VARCHAR', sensor_status: 'VARCHAR'")


def last_totals(path: Path) -> dict[tuple[str, str], int]:
    """A later total of a group replaces an earlier one."""
    return {(group["sensor_id"], group["sensor_status"]): group["count"]
            for group in map(json.loads, path.read_bytes().splitlines())}


def same_last_totals(ours: Path, theirs: Path) -> bool:
    return last_totals(ours) == last_totals(theirs)


@row("count-every", "The same with `--every 10ms`; the peer counts once")
def count_every(bench: Bench) -> Race:
    race = count(bench)
    ours = race.ours.changed(arguments=[*race.ours.arguments, "--every", "10ms"])
    return dataclasses.replace(race, ours=ours, same=same_last_totals)


def same_bars(ours: Path, theirs: Path) -> bool:
    bars = re.findall(r"(sensor-\d+) +(\w+) +([\d,]+) ", ours.read_text())
    return last_totals(theirs) == {(sensor, status): int(count.replace(",", ""))
                                   for sensor, status, count in bars}


@row("count-chart", "The same as a chart on a terminal; the peer writes a file")
def count_chart(bench: Bench) -> Race:
    race = count(bench)
    return dataclasses.replace(race, ours=race.ours.changed(on_terminal="stdout"), same=same_bars)


@row("count-many", "`--count-by`, 1,000,000 groups")
def count_many(bench: Bench) -> Race:
    return counted(bench, "ts", "ts: 'BIGINT'")


def formatted(bench: Bench, name: str, options: str) -> Race:
    path = data.sensor_lines(bench)
    return Race(bench.brokercat(path, "-f", data.FIELDS, "--format", name),
                [peers.duckdb(f"FROM {read_json(path)}", options)], same=compare.same_bytes)


@row("csv", "`--format csv`")
def csv(bench: Bench) -> Race:
    return formatted(bench, "csv", "FORMAT csv")


@row("tsv", "`--format tsv`")
def tsv(bench: Bench) -> Race:
    return formatted(bench, "tsv", "FORMAT csv, HEADER false, DELIMITER '\t'")


@row("raw", "`--format raw`")
def raw(bench: Bench) -> Race:
    return formatted(bench, "raw", peers.DUCKDB_RAW + ", DELIMITER '\t'")


def same_cells(ours: Path, theirs: Path) -> bool:
    """Leaves out headings and rules."""
    def cells(path: Path) -> list[list[bytes]]:
        return [line.split() for line in path.read_bytes().splitlines() if b"sensor-" in line]
    return cells(ours) == cells(theirs)


@row("table", "`--format table`")
def table(bench: Bench) -> Race:
    path = data.sensor_lines(bench)
    duckdb = [peers.program("duckdb"), "-init", os.devnull, "-column", "-c",
              f"FROM {read_json(path)}"]
    return Race(bench.brokercat(path, "-f", data.FIELDS, "--format", "table"),
                [Command("DuckDB", duckdb)], same=same_cells)


@row("progress", "20,000,000 lines with progress on a terminal, against `-q`", goal=0.9)
def progress(bench: Bench) -> Race:
    """Only a run of more than a second shows it."""
    path = bench.folder / "long.zst"
    path.write_bytes(data.zstd_sensor_lines(bench).read_bytes() * 20)
    ours = bench.brokercat(path, "-f", data.FIELDS, "-w", "sensor_temp > 99")
    return Race(ours.changed(on_terminal="stderr"),
                [Command("`-q`", [*ours.arguments, "-q"])], same=compare.same_bytes)
