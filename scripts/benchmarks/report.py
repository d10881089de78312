"""The results as a Markdown table."""
import os
import platform
import re
from pathlib import Path

from . import peers
from .measure import Result, Score
from .race import Row

COLUMNS = ["Row", "Job", "Wall", "CPU", "Memory", "Best peer", "Wall", "CPU", "Memory",
           "Speed-up", "Goal", "Other peers"]


def line(cells: list[str]) -> str:
    padded = cells + [""] * (len(COLUMNS) - len(cells))
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in padded) + " |"


def heading() -> str:
    return line(COLUMNS) + "\n" + "|---" * len(COLUMNS) + "|"


def seconds(value: float) -> str:
    return f"{value * 1000:.1f} ms" if value < 0.1 else f"{value:.3g} s"


def figures(score: Score) -> list[str]:
    memory = f"{score.peak_kib / 1024:.0f} MB" if score.peak_kib else ""
    return [seconds(score.wall), seconds(score.cpu), memory]


def verdict(ratio: float, goal: float) -> str:
    return f"{goal:g}x " + ("met" if ratio >= goal else "**missed**")


def scored(row: Row, result: Result) -> str:
    cells = [row.name, row.title, *figures(result.ours)]
    missing = [f"{name} is missing" for name in result.missing]
    if not result.peers:
        return line([*cells, ", ".join(missing) or "none"])
    best, *others = result.peers
    ratio = best.wall / result.ours.wall
    speed_up, goal = f"{ratio:.2f}x", verdict(ratio, row.goal)
    if row.cpu_goal:
        cpu_ratio = best.cpu / result.ours.cpu
        speed_up += f", CPU {cpu_ratio:.1f}x"
        goal += ", CPU " + verdict(cpu_ratio, row.cpu_goal)
    rest = [f"{other.command.name} {seconds(other.wall)}" for other in others] + missing
    return line([*cells, best.command.name, *figures(best), speed_up, goal, ", ".join(rest)])


def unscored(row: Row, reason: str) -> str:
    return line([row.name, row.title, reason])


def conditions(scale: float, runs: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"{memory:.0f} GB, {', '.join([system, *peers.versions()])}. "
            f"Medians of {runs} runs (fewer of slow commands, more in brief rows) with a warm "
            f"cache, at scale {scale:g}.")
