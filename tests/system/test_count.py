"""--count-by, as records and as a chart."""
import collections
import contextlib
import datetime
import json
import random
import shlex

import pytest

import screen
import tool


def test_agrees_with_a_counter():
    draw = random.Random(4)
    values = [None, True, 1, "1", "", "a\tb", "null", [1, "x"], *range(2, 300)]
    rows = [(json.dumps(values[int(draw.expovariate(0.1)) % len(values)]), draw.choice("xxy"))
            for _ in range(40_000)]
    lines = "".join(f'{{"a":{a},"b":{{"c":"{c}"}}}}\n' for a, c in rows)
    records = tool.run("--count-by", "a,z=b.c", input=lines).records
    assert list(records[0]) == ["a", "z", "count"]
    assert [((json.dumps(record["a"]), record["z"]), record["count"]) for record in records] == (
        collections.Counter(rows).most_common())


def test_spellings_of_one_value_are_one_group():
    groups = [["20.0", "20", "2e1", "200E-1", "0.2e+2"], ['"\\u00e9/"', '"é\\/"', '"é/"', '"é/"'],
              ['[1.0,"\\"1.0"]', '[1, "\\u00221.0"]', '[1,"\\"1.0"]'], ["-0.0", "0"],
              ["1e40", "1" + "0" * 40], ["0.050", "5e-2"], ["2"], ["0.2"], ["-20"], ['"20"'],
              ['[1,"\\"1"]'], ["9007199254740992"], ["9007199254740993"]]
    lines = "".join(f'{{"a":{spelling}}}\n' for group in groups for spelling in group)
    assert tool.run("--count-by", "a", input=lines).stdout.decode() == "".join(
        f'{{"a":{group[0]},"count":{len(group)}}}\n' for group in groups)


def test_groups_are_found_again_among_many():
    lines = "".join(f'{{"a":{i}{end}}}\n' for end in (".50", ".5", "5e-1") for i in range(1, 5000))
    assert tool.run("--count-by", "a", "--format", "tsv", input=lines).stdout.decode() == "".join(
        f"{i}.50\t3\n" for i in range(1, 5000))


@pytest.mark.parametrize("name, wanted", [
    ("csv", "a,count\n,2\nx,1\n"), ("tsv", "\\N\t2\nx\t1\n"),
    ("table", "a     count\nnull      2\nx         1\n")])
def test_totals_come_in_every_format(name, wanted):
    lines = '{"a":"x"}\n{"a":null}\n{}\n{"a":"y"}\n'
    result = tool.run("--count-by", "a", "-w", "a != 'y'", "--format", name, input=lines)
    assert result.stdout.decode() == wanted


def test_no_input_gives_no_groups():
    assert tool.run("--count-by", "a").stdout == b""


@pytest.mark.parametrize("arguments, words", [
    ("--count-by count", "NAME=PATH"), ("--count-by @time --every 1s", "NAME=PATH"),
    ("--count-by a --every 0", "--every"), ("--count-by a -m", "-m"), ("--every 1s", "--count-by"),
    ("--count-by a -f b", "-f"), ("--count-by a --rejects -", "--rejects")])
def test_refuses_what_does_not_go_together(arguments, words):
    assert words in tool.run(*arguments.split(), status=64).stderr


def test_every_gives_running_totals():
    with tool.running("--count-by", "a", "--every", "20ms", stdin=-1, bufsize=0) as process:
        for total in 1, 2:
            process.stdin.write(b'{"a":"x"}\n')
            tool.wait_for(lambda: json.loads(process.stdout.readline())["count"] == total)
        process.stdin.close()
        last = tool.parse(process.stdout.read())[-1]
    time = datetime.datetime.fromisoformat(last.pop("time"))
    assert abs(datetime.datetime.now(datetime.UTC) - time).total_seconds() < 60
    assert last == {"a": "x", "count": 2}


def test_totals_too_large_for_one_write_come_whole_and_in_order():
    chance = random.Random(5)
    values = [f"sensor-{int(chance.paretovariate(0.1)) % 10**9}" for _ in range(200_000)]
    lines = "".join(f'{{"v":"{value}"}}\n' for value in values)
    result = tool.run("--count-by", "v", input=lines)
    assert len(result.stdout) > 1 << 20
    assert result.records == [{"v": value, "count": count}
                              for value, count in collections.Counter(values).most_common()]
    table = tool.run("--count-by", "v", "--format", "table", input=lines).stdout
    assert table.count(b"count") == 1


def test_stops_past_a_million_groups():
    lines = b"0\n" * 1_000_001
    result = tool.run("--count-by", "@offset", "--format", "tsv", input=lines, status=65)
    assert "1,000,000 groups" in result.stderr
    assert result.stdout.count(b"\n") == 1_000_000 and result.stdout.endswith(b"\n999999\t1\n")


@pytest.fixture
def rides(tmp_path):
    path = tmp_path / "rides"
    path.write_text('{"to":"東京"}\n' * 2000 + '{"to":"Bern"}\n' * 500 + '{"to":7}\n')
    return path


def test_chart_of_a_finished_run(rides):
    chart = screen.sent(rides, "--count-by", "to", columns=42).decode().split("\x1b[J")[-1]
    assert chart.startswith("to    count\n"
                            "東京  2,000   80.0%  ████████████████████\n"
                            "Bern    500   20.0%  █████\n"
                            "7         1    0.0%  ▏\n"
                            "2,501 records in 3 groups")


@pytest.mark.parametrize("columns", [2, 8, 9, 12, 30, 33])
def test_chart_fits_a_narrow_terminal(rides, columns):
    chart = screen.sent(rides, "--count-by", "to,again=to", columns=columns).decode()
    assert max(map(screen.width, chart.split("\x1b[J")[-1].splitlines())) < columns


def test_a_dumb_terminal_gets_records(rides):
    assert tool.parse(screen.sent(rides, "--count-by", "to", env={"TERM": "dumb"}))[0] == {
        "to": "東京", "count": 2000}


def test_live_chart_follows_the_data_and_the_window(rides, tmp_path):
    command = shlex.join(tool.command(rides, "--count-by", "to", "-F"))
    script = f"trap : INT; echo before; {command}; echo ended $?; read line"

    def shows(*starts):
        lines = window.lines()
        lines = lines[2:] if lines[0] == "before" else lines
        return len(lines) == len(starts) and all(map(str.startswith, lines, starts)) and lines

    with contextlib.closing(screen.Tmux(tmp_path, script, 70, 12)) as window:
        tool.wait_for(lambda: shows("to", "東京", "Bern", "7", "2,501 records in 3 groups, "))
        with rides.open("a") as file:
            file.write('{"to":"Bern"}\n' * 2000)
        lines = tool.wait_for(lambda: shows("to", "Bern  2,500", "東京", "7", "4,501"))
        assert screen.width(lines[1]) == 69 and lines[-1].endswith("/s")
        assert window.lines()[0] == "before"

        window.ask("resize-window", "-x", 45, "-y", 5)
        lines = tool.wait_for(lambda: shows("to", "Bern", "東京", "4,501 records in 3 groups (2 sh"))
        assert screen.width(lines[1]) == 44
        window.ask("resize-window", "-x", 70, "-y", 12)
        tool.wait_for(lambda: shows("to", "Bern", "東京", "7", "4,501"))

        window.ask("send-keys", "C-c")
        tool.wait_for(lambda: shows("to", "Bern", "東京", "7", "4,501", "ended 130"))
        assert window.ask("display", "-p", "#{cursor_flag} #{alternate_on}") == "1 0\n"
