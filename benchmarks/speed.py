"""Time whole processes on seeded loads: speed.py [peer] [parsing] [scaling] [workers]

Each tool is installed in an environment of its own, with its bytecode compiled. The commands of
a row run in turn, several times over, and each figure is the median. Run it with the image's
Python, on Linux. It writes its tables into docs/appendix.md, and exits with 1 if it misses a
target.
"""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from figures import table, write_between_marks

HERE = Path(__file__).resolve().parent
PEER = "agent-trajectory-diff==0.7.0"
PEER_PROGRAM = """
import sys
from pathlib import Path
from agentdiff import BenchmarkCase, run_benchmark
a, b = (sorted(Path(folder).iterdir()) for folder in sys.argv[1:])
print(run_benchmark([BenchmarkCase(x.stem, str(x), str(y)) for x, y in zip(a, b)]).summary())
"""
FLOOR_PROGRAM = """
import json, os, sys
for folder in sys.argv[1:]:
    for entry in os.scandir(folder):
        json.loads(open(entry, "rb").read())
"""
# By the number of cases, the steps in each, and whether the three reports are written.
TIMES_AS_FAST = {
    (10, 20, False): 1.5,
    (1000, 40, False): 4,
    (1000, 40, True): 2.5,
    (1, 2000, False): 10,
}


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


@cache
def installed(name, requirement):
    """The `bin` folder of a new environment. pip compiles what it installs."""
    subprocess.run([sys.executable, "-m", "venv", name], check=True)
    subprocess.run([f"{name}/bin/pip", "install", "-qq", requirement], check=True)
    return Path(name, "bin")


@cache
def load(cases, steps, shape="langgraph"):
    # In a process of its own, because a child's peak memory starts from its parent's.
    folder = f"{shape}-{cases}-{steps}"
    arguments = [folder, str(cases), str(steps), shape]
    subprocess.run([sys.executable, HERE / "make_load.py", *arguments], check=True)
    return f"{folder}/a", f"{folder}/b"


def product():
    return installed("ours", HERE.parent) / "agentdiff-action"


def ours(*arguments):
    return [product(), "compare", *arguments]


@cache
def snapshots(cases, steps):
    files = [f"runs-{cases}-{steps}-{side}.json" for side in "ab"]
    for side, file in zip(load(cases, steps), files, strict=True):
        subprocess.run([product(), "snapshot", side, file], check=True, stdout=subprocess.DEVNULL)
    return files


def repeats(runs):
    """Ten cases, each with so many runs a side."""
    for side in load(10 * runs, 40):
        for number, trace in enumerate(sorted(Path(side).iterdir())):
            folder = Path(f"repeats-{runs}", side[-1], f"case-{number % 10}")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(trace, folder)
    return [f"repeats-{runs}/{side}/{{case}}/*.json" for side in "ab"]


def listed(cases):
    """A `cases` file with a pattern in each entry."""
    a, b = load(cases, 4)
    entries = [
        {"name": stem, "agent-a": f"{a}/{stem}.j*n", "agent-b": f"{b}/{stem}.j*n"}
        for stem in sorted(path.stem for path in Path(a).iterdir())
    ]
    Path(f"cases-{cases}.yml").write_text(json.dumps(entries, indent=1))
    return ["--cases", f"cases-{cases}.yml"]


def run_once(command):
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def measure(*commands, rounds=11):
    costs = [[run_once(command) for command in commands] for _ in range(rounds)]
    by_command = zip(*costs, strict=True)
    return [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in by_command]


def publish(mark, header, rows):
    text = table(header, rows)
    print(f"\n{text}", flush=True)
    write_between_marks("docs/appendix.md", mark, text)


def against_peer():
    python = installed("peer", PEER) / "python"
    rows, missed, ratios = [], [], {}
    for (cases, steps, with_reports), target in TIMES_AS_FAST.items():
        sides = load(cases, steps)
        options = ["--report-dir", "out"] if with_reports else []
        peer, mine = measure([python, "-c", PEER_PROGRAM, *sides], ours(*sides, *options), rounds=7)
        ratio = ratios[cases, with_reports] = peer.seconds / mine.seconds
        name = f"{cases:,} x {steps:,}{', with all three reports' if with_reports else ''}"
        rows.append([name, peer, mine, times(ratio), times(target)])
        if ratio < target:
            missed.append(f"{target} times as fast on {name}")
        if cases == 1000 and not with_reports and mine.mebibytes > peer.mebibytes / 4:
            missed.append("a quarter of the memory")
    publish("peer", ["Cases x steps", "AgentDiff 0.7.0", "Ours", "As fast", "Target"], rows)
    headline = (
        f"A thousand cases of 40 steps are compared {ratios[1000, False]:.1f} times as fast as by "
        f"AgentDiff 0.7.0, and {ratios[1000, True]:.1f} times with all three reports written."
    )
    write_between_marks("README.md", "speed-headline", headline)
    return missed


def against_parsing():
    sides = load(1, 100_000, "otlp")
    floor, mine = measure([sys.executable, "-c", FLOOR_PROGRAM, *sides], ours(*sides), rounds=3)
    ratio = mine.seconds / floor.seconds
    row = ["100,000 steps of OTLP", floor, mine, times(ratio)]
    publish("parsing", ["A pair of", "`json.loads` alone", "Ours", "As long"], [row])
    return [] if ratio <= 3 else ["within 3 times the bare parsing"]


def scaling():
    """With `--report-dir`, so that every case is explained and every report written."""
    loads = {
        "100 LangGraph cases": (load(100, 40), load(1000, 40)),
        "100 OTLP cases": (load(100, 40, "otlp"), load(1000, 40, "otlp")),
        "100 cases in run files": (snapshots(100, 40), snapshots(1000, 40)),
        "10 runs of each case": (repeats(10), repeats(100)),
        "300 patterns in `cases`": (listed(300), listed(3000)),
        "10,000 LangGraph steps": (load(1, 10_000), load(1, 100_000)),
        "10,000 OTLP steps": (load(1, 10_000, "otlp"), load(1, 100_000, "otlp")),
    }
    rows, missed = [], []
    for name, sizes in loads.items():
        small, large = measure(*(ours(*size, "--report-dir", "out") for size in sizes), rounds=3)
        growth = [x / y for x, y in zip(large, small, strict=True)]
        rows.append([name, small, large, *map(times, growth)])
        if max(growth) > 12:
            missed.append(f"ten times {name} for twelve times the cost")
    publish("scaling", ["Load", "Cost", "At ten times", "Time", "Memory"], rows)
    return missed


def workers():
    counts = ["1", "2", "8"]
    costs = measure(*(ours(*load(1000, 40), "--workers", count) for count in counts))
    publish("workers", ["`workers`", "1,000 cases of 40 steps"], zip(counts, costs, strict=True))
    slowest = max(cost.seconds for cost in costs)
    return [] if slowest <= costs[0].seconds * 1.1 else ["workers for at most a tenth more"]


def times(ratio):
    return f"{ratio:.1f}x"


if __name__ == "__main__":
    parts = {
        "peer": against_peer,
        "parsing": against_parsing,
        "scaling": scaling,
        "workers": workers,
    }
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    machine = f"{os.cpu_count()} cores, {platform.system()} and CPython {platform.python_version()}"
    write_between_marks("docs/appendix.md", "machine", machine)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        missed = [target for part in sys.argv[1:] or parts for target in parts[part]()]
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}.")
