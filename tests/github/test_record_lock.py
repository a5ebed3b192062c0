"""The record action imports nothing but what its start script installs."""

import re
import sys
from importlib.metadata import packages_distributions

import pytest
from support import ROOT
from support.recorded import FaultyModel, finish, python_agent, saved_runs, start

SMALL, FULL = "record/requirements.txt", "requirements.txt"
# Runs the entry point as if the modules that the arguments name were not installed.
WITHOUT = f"""
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
runpy.run_path({str(ROOT / "record" / "entrypoint.py")!r}, run_name="__main__")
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


def test_the_small_lock_pins_the_same_versions_as_the_full_one():
    assert pins(SMALL).items() < pins(FULL).items()


@pytest.mark.parametrize(("lock", "inputs"), [(SMALL, {})])
def test_recording_works_with_the_locked_packages_alone(lock, inputs):
    missing = modules_outside(lock)
    assert "pytest" in missing
    assert ("pydantic" in missing) == (lock == SMALL)
    python_agent("ask()")
    variables = {f"AGENTDIFF_INPUT_{name}": value for name, value in inputs.items()}
    with FaultyModel() as model:
        process = start(
            model,
            [sys.executable, "-I", "-c", WITHOUT, *missing],
            AGENTDIFF_ACTION_PATH=str(ROOT / "record"),
            AGENTDIFF_INPUT_RUN=f"'{sys.executable}' agent.py",
            **variables,
        )
        done = finish(process)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [run.tokens for run in saved_runs("agentdiff-runs")] == [model.tokens()]
