"""The record action imports nothing but what its start script installs."""

import re
import subprocess
import sys
from importlib.metadata import packages_distributions

from support import ROOT, save
from support.fake_github_git import GitBackedGitHub
from support.fake_github_jobs import DATA, Jobs
from support.recorded import FaultyModel, finish, python_agent, saved_runs, start

PLAIN, REPLAY = "record/requirements.txt", "record/replay-requirements.txt"
# What the entry point runs, as if some modules were not installed.
WITHOUT = """
import os, sys
sys.modules.update(dict.fromkeys(MISSING))
from agentdiff_action.recorder.action import main
sys.exit(main(os.environ.pop("AGENTDIFF_INPUT_GITHUB_TOKEN", "")))
"""


def pins(lock):
    return dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / lock).read_text(), re.MULTILINE))


def modules_outside(lock):
    allowed = {*pins(lock), "agentdiff-action"}
    return [
        module
        for module, names in packages_distributions().items()
        if allowed.isdisjoint(re.sub("[._]", "-", name.lower()) for name in names)
        and module not in sys.stdlib_module_names
    ]


def test_the_record_actions_locks_pin_the_same_versions_as_the_images():
    assert pins(PLAIN).items() < pins(REPLAY).items() < pins("requirements.txt").items()


def record(model, lock, environment=(), *, call='ask(model="gpt-4o")', **inputs):
    missing = modules_outside(lock)
    assert "jinja2" in missing
    assert ("pydantic" in missing) == (lock == PLAIN)
    python_agent(call)
    inputs["run"] = f"'{sys.executable}' agent.py"
    variables = {f"AGENTDIFF_INPUT_{name.upper()}": value for name, value in inputs.items()}
    variables |= {"AGENTDIFF_ACTION_PATH": str(ROOT / "record"), **dict(environment)}
    script = save("../without.py", WITHOUT.replace("MISSING", repr(missing)))
    done = finish(start(model, [sys.executable, "-I", script], **variables))
    assert done.returncode == 0, done.stdout + done.stderr


def test_recording_and_replay_and_max_cost_need_only_their_locks(tmp_path):
    with FaultyModel() as model, GitBackedGitHub(tmp_path / "repository.git") as github:
        subprocess.run(["git", "init", "--quiet"], check=True)  # so that locations are looked for
        record(model, PLAIN, path="main", store_replies="true", repeat="2")
        jobs = Jobs(github)
        jobs.push(inputs={"agent-b": "../main"})
        event = jobs.pull_request().environment

        inputs = {"data_branch": DATA, "github_token": github.token, "max_cost": "$1"}
        record(model, REPLAY, event, path="replayed", **inputs)
        changed = 'ask(model="gpt-4o", tools=[{"type": "function", "function": {"name": "new"}}])'
        record(model, REPLAY, event, call=changed, path="estimated", live="never", **inputs)
        assert [run.source for run in saved_runs("estimated")] == ["estimated"] * 2
        assert len(model.ledger) == 2
        record(model, REPLAY, path="limited", max_cost="$1")
        assert len(model.ledger) == 3
