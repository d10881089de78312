"""What each sink promises, and how a run ends."""
import fcntl
import json
import os
import select
import shlex
import signal
import socket
import subprocess
import time

import pytest

import crash
import screen
import tool


def numbers(first, end):
    return b"".join(b'{"n":%d}\n' % n for n in range(first, end))


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_bytes(numbers(0, 1000))
    return tmp_path / "in"


def grow(path, lines):
    with path.open("ab") as file:
        file.write(lines)


def holds(path, lines):
    return tool.wait_for(lambda: path.exists() and path.read_bytes() == lines)


def shell(line):
    done = subprocess.run(["bash", "-c", line.replace("brokercat", shlex.quote(str(tool.BINARY)))],
                          env=tool.environment(), capture_output=True, timeout=60)
    assert done.stderr == b""
    return done.stdout


def test_a_count_stops_in_mid_batch_and_the_next_run_goes_on(source):
    assert tool.run("in", "-c", "c", "-n", 3).stdout == numbers(0, 3)
    assert tool.run("in", "-c", "c", "-n", 0).stdout == b""
    assert tool.run("in", "-c", "c", "-n", 1, "-w", "n > 500").stdout == numbers(501, 502)
    assert tool.run("in", "-c", "c").stdout == numbers(502, 1000)
    assert tool.run("in", "-c", "c").stdout == b""


def test_order_holds_over_many_batches(source):
    source.write_bytes(numbers(0, 400_000))
    assert tool.run("in").stdout == source.read_bytes()
    assert tool.run("in", "-c", "c", "-n", 300_001).stdout == numbers(0, 300_001)
    assert tool.run("in", "-c", "c").stdout == numbers(300_001, 400_000)


def test_output_far_larger_than_its_batch(source):
    source.write_bytes(b"1\n" * 200_000)
    first = tool.run("in", "-m", "-c", "c", "-n", 70_000).records
    assert [record["offset"] for record in first] == list(range(70_000))
    assert tool.run("in", "-f", "@offset", "-c", "c", "-n", 1).records == [{"offset": 70_000}]


def test_head_commits_nothing_and_the_run_dies_quietly(source):
    with tool.running("in", "-c", "c") as process:
        # As head does, but with no process whose start and exit a busy machine could delay.
        assert os.read(process.stdout.fileno(), 40) == numbers(0, 5)
        process.stdout.close()
        assert process.wait() == -signal.SIGPIPE
        assert process.stderr.read() == b""
    assert tool.run("in", "-c", "c").stdout == numbers(0, 1000)


def test_a_reader_that_takes_all_and_dies_at_once_commits_nothing(source):
    with tool.running("in", "-c", "c") as process:
        select.select([process.stdout], [], [])
        started = time.monotonic()
        assert os.read(process.stdout.fileno(), 1 << 16)
        time.sleep(0.03)  # for the run to see that the pipe is empty
        process.stdout.close()
        was_prompt = time.monotonic() - started < 0.09  # one that lives 100 ms has taken the lines
        status = process.wait()
    assert status == -signal.SIGPIPE or (status == 0 and not was_prompt)
    assert tool.run("in", "-c", "c").stdout == (numbers(0, 1000) if status else b"")


def test_a_stalled_reader_keeps_what_it_took_and_gets_the_rest_again(source):
    source.write_bytes(numbers(0, 100_000))
    with tool.running("in", "-c", "c", bufsize=0) as process:
        taken = b""
        while len(taken) < 200_000:
            assert (more := process.stdout.read(200_000 - len(taken)))
            taken += more
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        assert (taken + process.stdout.readall()).endswith(b"\n")
    resumed = tool.run("in", "-c", "c", "-n", 1).records[0]["n"]
    assert taken.count(b"\n") - 2000 < resumed <= taken.count(b"\n")


def test_an_idle_run_notices_that_its_reader_has_gone(source):
    with tool.running("in", "-F") as process:
        assert process.stdout.read(len(numbers(0, 1000))) == numbers(0, 1000)
        process.stdout.close()
        assert process.wait(30) == -signal.SIGPIPE


def test_a_reader_that_leaves_during_the_connect_is_no_outage():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with tool.running(f"stomp://127.0.0.1:{silent.getsockname()[1]}/queue/q") as process:
            process.stdout.close()
            assert process.stderr.read() == b"" and process.wait() == -signal.SIGPIPE


def test_a_record_is_flushed_as_soon_as_the_source_pauses():
    with tool.running(stdin=subprocess.PIPE, bufsize=0) as process:
        for n in range(3):
            process.stdin.write(numbers(n, n + 1))
            assert process.stdout.readline() == numbers(n, n + 1)


def test_exec_commits_only_on_exit_0(source):
    failed = tool.run("in", "-c", "c", "--exec", "cat >/dev/null; exit 3", status=74)
    assert "--exec: the command exited with status 3" in failed.stderr
    assert "killed" in tool.run("in", "-c", "c", "--exec", "kill -9 $$", status=74).stderr
    assert tool.run("in", "-c", "c", "--exec", "cat").stdout == numbers(0, 1000)
    assert tool.run("in", "-c", "c", "--exec", "echo ran").stdout == b""


def test_a_command_gets_no_secret_and_ordinary_signals(source):
    result = tool.run("in", "--exec", "cat >/dev/null; env; yes | head -1",
                      env={"BROKERCAT_SECRET": "marker", "BROKERCAT_REGISTRY_SECRET": "marker"})
    assert b"marker" not in result.stdout and result.stdout.endswith(b"y\n")
    assert result.stderr == ""


def test_each_batch_of_a_command_has_the_csv_header(source):
    result = tool.run("in", "-n", 1, "-f", "n", "--format", "csv", "--exec", "cat")
    assert result.stdout.split() == [b"n", b"0"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_and_then_kills(source, tmp_path, number):
    with tool.running("in", "-F", "-c", "c", "-o", "out",
                      preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        holds(tmp_path / "out", numbers(0, 1000))
        process.send_signal(number)
        assert process.wait() == -number
        assert process.stderr.read() == b""
    assert sorted(os.listdir()) == ["c", "c.lock", "in", "out"]
    assert tool.run("in", "-c", "c").stdout == b""


def test_a_blocked_stdout_does_not_outlast_a_signal(source):
    source.write_bytes(numbers(0, 400_000))
    with tool.running("in") as process:
        select.select([process.stdout], [], [])
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM


def test_a_second_signal_cuts_the_grace_short(source):
    """A run that commits would have 10 s. Signals that come close together count as one."""
    source.write_bytes(numbers(0, 400_000))
    ours, theirs = socket.socketpair()
    with ours, theirs, tool.running("in", "-c", "c", stdout=theirs) as process:
        select.select([ours], [], [])
        assert tool.wait_for(lambda: process.terminate() or process.poll(), 8) == -signal.SIGTERM


@pytest.mark.parametrize("limit", ["--idle", "--max-time"])
def test_time_limits_stop_cleanly(source, limit):
    started = time.monotonic()
    result = tool.run("in", "-F", limit, "700ms", "-v")
    assert time.monotonic() - started >= 0.7
    # --max-time also runs during a stall before the first read.
    is_late = limit == "--max-time" and ": 0 messages read" in result.stderr
    assert result.stdout == (b"" if is_late else numbers(0, 1000))


def test_a_slow_reader_is_not_silence(source):
    source.write_bytes(numbers(0, 1_000_000))
    with tool.running("in", "-F", "--idle", "500ms") as process:
        time.sleep(1.2)
        assert process.stdout.read() == source.read_bytes()


@pytest.mark.parametrize("options", [(), ("-F",)])
def test_a_slow_disk_is_not_silence(source, tmp_path, options):
    for name in "ab":
        (tmp_path / name).write_bytes(numbers(0, 10))
    result = tool.run("in", "/dev/null", "a", "b", "--idle", "50ms", *options,
                      env=crash.preloading("slow_shim"))
    assert result.stdout == numbers(0, 1000) + numbers(0, 10) * 2


def test_overlapping_runs_are_locked_out(source, tmp_path):
    with tool.running("in", "-F", "-c", "c", "-o", "out"):
        holds(tmp_path / "out", numbers(0, 1000))
        assert "another run is using" in tool.run("in", "-c", "c", status=75).stderr
        tool.run("in", "-o", "out", status=75)
        tool.wait_for(lambda: tool.run("in", "-c", "c", "--status").records[0]["lag"] == 0)
    assert (tmp_path / "out").read_bytes() == numbers(0, 1000)


@pytest.mark.parametrize("method", ["create", "nocreate", "copytruncate"])
def test_logrotate(source, tmp_path, method):
    out = tmp_path / "out"
    with tool.running("in", "-F", "-c", "c", "-o", "out") as process:
        holds(out, numbers(0, 1000))
        hangup = f"postrotate\nkill -HUP {process.pid}\nendscript" * (method != "copytruncate")
        (tmp_path / "conf").write_text(f"{out} {{\nrotate 3\n{method}\n{hangup}\n}}\n")
        subprocess.run(["/usr/sbin/logrotate", "-f", "-s", "state", "conf"], check=True)
        holds(out, b"")
        grow(source, numbers(1000, 1010))
        holds(out, numbers(1000, 1010))
        process.terminate()
        assert (b"was truncated" in process.stderr.read()) == (method == "copytruncate")
    assert (tmp_path / "out.1").read_bytes() == numbers(0, 1000)


def test_a_deleted_output_is_made_again(source, tmp_path):
    with tool.running("in", "-F", "-c", "c", "-o", "out"):
        holds(tmp_path / "out", numbers(0, 1000))
        os.unlink("out")
        grow(source, numbers(0, 1))
        holds(tmp_path / "out", numbers(0, 1))


def test_a_csv_file_has_one_header_however_it_is_appended_to(source, tmp_path):
    shell("for n in 0 1 1; do brokercat in -f n --format csv -n $n -c a -o a.csv;"
          "brokercat in -f n --format csv -n $n -c b >>b.csv; done")
    for name in ("a.csv", "b.csv"):
        assert (tmp_path / name).read_bytes().split() == [b"n", b"0", b"1"]


def test_rejects_have_a_default_place_and_are_private(source, tmp_path):
    source.write_bytes(b'{"n":1}\nnot json\n{"n":2}\n')
    shown = tool.run("in", "-f", "n", status=65)
    reject, summary = shown.stderr.splitlines()
    assert json.loads(reject)["base64"] == "bm90IGpzb24=" and "1 message was rejected" in summary

    kept = tool.run("in", "-f", "n", "-c", "c", status=65)
    assert kept.records == [{"n": 1}, {"n": 2}] and "kept in c.rejects" in kept.stderr
    assert (tmp_path / "c.rejects").read_text() == reject + "\n"
    assert {os.stat(name).st_mode & 0o777 for name in ("c", "c.rejects")} == {0o600}

    among = tool.run("in", "-f", "n", "--rejects", "-", "-n", 2, status=65)
    assert among.records == [{"n": 1}, json.loads(reject), {"n": 2}]


def test_an_output_that_cannot_be_written(source):
    assert "No such file" in tool.run("in", "-o", "missing/out", status=74).stderr
    assert "Is a directory" in tool.run("in", "-o", ".", status=74).stderr
    assert "No space left" in tool.run("in", "-c", "c", "-o", "/dev/full", status=74).stderr
    closed = tool.run("in", "-c", "c", status=74, preexec_fn=lambda: os.close(1))
    assert "cannot write to stdout" in closed.stderr
    assert tool.run("in", "-c", "c").stdout == numbers(0, 1000)


def test_a_stdout_that_another_program_made_non_blocking(source):
    source.write_bytes(numbers(0, 300_000))
    result = tool.run("in", preexec_fn=lambda: fcntl.fcntl(1, fcntl.F_SETFL, os.O_NONBLOCK))
    assert result.stdout == source.read_bytes()


def test_a_long_run_shows_progress_on_a_terminal(source):
    def shown(*options, **ending):
        return screen.sent("in", "-F", *options, stream="stderr", env={"TERM": "xterm"}, **ending)
    text = shown("--max-time", "30s", until=b"1,000 messages, ", status=-signal.SIGTERM)
    assert text.endswith(b"\r\x1b[J")
    assert shown("--max-time", "2s", "-q") == b""


def test_a_reject_cannot_drive_the_terminal(source):
    source.rename("\x9b2J")
    text = screen.sent("\x9b2J", "-d", "gzip", stream="stderr", status=65)
    assert b"\\u009b2J" in text and "\x9b".encode() not in text


@pytest.mark.parametrize("before, lead", [(b"", b""), (b"7\n", b""), (b'7\n{"cut', b"\n")])
def test_a_record_is_not_glued_to_a_torn_line_of_stdout(source, before, lead):
    out = source.with_name("out")
    out.write_bytes(before)
    shell("brokercat in -c c -n 2 >>out")
    assert out.read_bytes() == before + lead + numbers(0, 2)
