"""Terminals to run the binary on."""
import contextlib
import os
import pty
import shlex
import subprocess
import termios
import tty
import unicodedata

import tool


def width(line):
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1
               for char in line if not unicodedata.combining(char))


def sent(*arguments, stream="stdout", columns=80, env=None, status=0, until=None):
    """Every byte that a run sends to a terminal. The last can arrive after the run has ended.
    The run gets SIGTERM once it has sent `until`."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    termios.tcsetwinsize(slave, (24, columns))
    streams = {"stdout": subprocess.DEVNULL, stream: slave}
    output = b""
    with tool.running(*arguments, env=env, **streams) as process, open(master, "rb", 0) as ours:
        os.close(slave)
        with contextlib.suppress(OSError):  # EIO is the end
            while chunk := ours.read(65536):
                output += chunk
                if until and until in output:
                    process.terminate()
                    until = None
        assert process.wait() == status, process.stderr.read() if process.stderr else output
    return output


class Tmux:
    """A private server with one window, which runs a shell script."""

    def __init__(self, folder, script, columns, rows):
        self.folder = folder
        self.ask("new-session", "-d", "-x", columns, "-y", rows, f"sh -c {shlex.quote(script)}")

    def ask(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.folder, env=tool.environment(), text=True)

    def lines(self):
        return self.ask("capture-pane", "-p").strip("\n").split("\n")

    def close(self):
        self.ask("kill-server")
