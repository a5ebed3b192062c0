"""How long the record action takes to install itself and record one call, now and in 1.0.0.

Each round starts both in turn, as a new job would: with no pip cache and no bytecode of ours.
"""

import argparse
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import ROOT, table, write_between_marks

RELEASED = "d4d8636"
AGENTS = ROOT / "examples" / "agents"
SCRIPT = f"'{sys.executable}' '{AGENTS / 'plain_agents.py'}' requests lookup"
ACTION_FILES = ("agentdiff_action", "record", "requirements.txt")


def copy_released(folder):
    archive = subprocess.check_output(["git", "archive", RELEASED, *ACTION_FILES], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def copy_current(folder):
    for name in ACTION_FILES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
        else:
            shutil.copy(ROOT / name, folder)


def seconds_to_record(copy_action, inputs):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_action(folder)
        environment = os.environ | {
            "PATH": f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_CACHE_DIR": "1",
            "RUNNER_TEMP": str(folder / "temp"),
            "AGENTDIFF_ACTION_PATH": str(folder / "record"),
            "AGENTDIFF_INPUT_RUN": SCRIPT,
            **inputs,
        }
        with_model = [sys.executable, AGENTS / "scripted_model.py", "evals"]
        action = seconds_of([*with_model, "bash", "record/start.sh"], folder, environment)
        if not any((folder / "agentdiff-runs").glob("*.json")):
            sys.exit("The action recorded nothing.")
        return action - seconds_of([*with_model, "bash", "-c", SCRIPT], folder, environment)


def seconds_of(command, folder, environment):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    setups = {
        "1.0.0": (copy_released, {}),
        "This release": (copy_current, {}),
        "This release, with `data-branch` or `max-cost`": (
            copy_current,
            {"AGENTDIFF_INPUT_MAX_COST": "$9"},
        ),
    }
    times = {name: [] for name in setups}
    for _ in range(rounds):
        for name, setup in setups.items():
            times[name].append(seconds_to_record(*setup))
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    rows = [(name, f"{s:.1f} s", f"{s / medians['1.0.0']:.0%}") for name, s in medians.items()]
    text = table(["Record action", "Time added to the script", "Share of 1.0.0's"], rows)
    text += f"\n\nMedians of {rounds}, on Python {platform.python_version()}."
    print(text)
    write_between_marks("docs/appendix.md", "startup", text)


if __name__ == "__main__":
    main()
