"""The record action installs itself and records on the oldest and the newest Python.

Needs micromamba.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from support.recorded import calls_of, finish, python_agent, saved_runs, start


def conda_python(version):
    """Return the `bin` folder of a Python of this version, which is kept between runs."""
    prefix = ROOT / ".cache" / f"python-{version}"
    if not (prefix / "bin" / "python").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        subprocess.run([*create, "-c", "conda-forge", f"python={version}", "pip"], check=True)
    return prefix / "bin"


def start_action(model, python_folder, **variables):
    """Run the action's script in a job whose only Python is this one."""
    tools = Path("tools").resolve()
    tools.mkdir(exist_ok=True)
    for name in ("bash", "cmp", "cp", "env"):
        if not (tools / name).exists():
            (tools / name).symlink_to(shutil.which(name))
    process = start(
        model,
        ["bash", ROOT / "record" / "start.sh"],
        PATH=f"{python_folder}:{tools}",
        RUNNER_TEMP=os.path.abspath("runner temp"),
        AGENTDIFF_ACTION_PATH=str(ROOT / "record"),
        AGENTDIFF_INPUT_RUN=f"'{sys.executable}' agent.py",
        **variables,
    )
    return finish(process)


@pytest.mark.parametrize("version", ["3.11", "3.14"])
def test_the_action_installs_itself_and_leaves_the_jobs_python_alone(model, version):
    python_folder = conda_python(version)
    packages = python_folder.parent / "lib" / f"python{version}" / "site-packages"
    before = sorted(packages.iterdir())
    python_agent("ask()")

    done = start_action(model, python_folder)

    assert done.returncode == 0, done.stdout + done.stderr
    assert [calls_of(run) for run in saved_runs("agentdiff-runs")] == [["ok"]]
    assert list(Path("runner temp").rglob(f"*.cpython-{version.replace('.', '')}-*.so"))
    assert sorted(packages.iterdir()) == before


@pytest.mark.parametrize("version", ["3.11", "3.14"])
def test_the_action_installs_what_replay_and_max_cost_need(model, version):
    python_agent("ask()")
    done = start_action(model, conda_python(version), AGENTDIFF_INPUT_MAX_COST="$1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [calls_of(run) for run in saved_runs("agentdiff-runs")] == [["ok"]]


def test_a_python_without_pip_and_a_jobs_own_pip_settings_do_not_get_in_the_way(model):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    python_agent("ask()")
    settings = {"PIP_PREFIX": "elsewhere", "PIP_TARGET": "elsewhere", "PIP_USER": "1"}
    done = start_action(model, Path("bare/bin").resolve(), **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not Path("elsewhere").exists()
