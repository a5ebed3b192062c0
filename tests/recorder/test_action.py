"""The `record` action, from where its start script hands over."""

import re
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT
from support.recorded import finish, python_agent, saved_runs, start

ACTION = yaml.safe_load((ROOT / "record" / "action.yml").read_text(encoding="utf-8"))
[STEP] = ACTION["runs"]["steps"]
TOKEN = "ghs_the_steps_own_token"
PYTHON = f"'{sys.executable}'"


def run_action(model, **inputs):
    """With the variables that `action.yml` makes of the inputs."""
    values = {f"inputs.{name}": spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    values |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    values["github.action_path"] = str(ROOT / "record")
    if "github_token" not in inputs:
        values["inputs.github-token"] = TOKEN
    variables = {name: values[source.strip("${} ")] for name, source in STEP["env"].items()}
    command = [sys.executable, "-I", ROOT / "record" / "entrypoint.py"]
    return finish(start(model, command, **variables))


def test_the_documented_defaults_are_right_and_no_input_is_pasted_into_a_shell_line():
    page = (ROOT / "docs" / "recording.md").read_text(encoding="utf-8")
    section = page.split("## The action\n")[1].split("\n## ")[0]
    documented = re.findall(r"^\| `([\w-]+)` \| `?([^|`]*?)`? ?\|", section, re.MULTILINE)
    declared = [(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()]
    assert documented
    assert set(documented) <= set(declared)
    assert "${{" not in STEP["run"]


def test_the_inputs_stay_text_and_the_script_does_not_see_them(model):
    python_agent('ask(), ask(model="judge"), ask(model="sim-1"), ask(model="sim-2")')
    awkward = "-x $(touch pasted) 'a\" b"
    done = run_action(
        model,
        run=f"{PYTHON} agent.py\nenv | cut -d= -f1 | grep AGENTDIFF_ | sort",
        repeat="2",
        case=awkward,
        ignore_model="judge, sim-1\nsim-2\n",
        path=awkward,
    )
    assert (done.returncode, done.stdout) == (0, "AGENTDIFF_CASE\nAGENTDIFF_RECORDER\n" * 2)
    assert [(run.case, run.model_calls) for run in saved_runs(awkward)] == [(awkward, 1)] * 2
    assert not Path("pasted").exists()


def test_the_script_stops_at_its_first_failure_even_in_a_pipe(model):
    python_agent("ask(), sys.exit(1)")
    done = run_action(model, run=f"{PYTHON} agent.py | cat\necho went on")
    assert (done.returncode, done.stdout) == (1, "")
    assert [run.finished for run in saved_runs("agentdiff-runs")] == [False]


@pytest.mark.parametrize(
    ("selected", "status"),
    [("passes or fails", 0), ("passes or fails or unit", 1), ("fails", 0)],
)
def test_a_failed_eval_is_left_to_the_comparison_and_any_other_failure_fails(
    model, selected, status
):
    source = "def test_passes(): ask()\ndef test_fails(): assert not ask()\ndef test_unit(): 1 / 0"
    python_agent(source, name="test_evals.py")
    done = run_action(model, run=f"{PYTHON} -m pytest -k '{selected}'")
    assert done.returncode == status
    assert ("::warning::Some evals failed" in done.stdout) == (status == 0)


@pytest.mark.parametrize(
    ("inputs", "status", "message"),
    [
        ({}, 2, "::error::run: give the script"),
        ({"run": "true", "repeat": "0"}, 2, "::error::repeat: '0' is not"),
        ({"run": "true"}, 1, "::error::No run was recorded"),
    ],
)
def test_a_step_that_cannot_record_says_why(model, inputs, status, message):
    done = run_action(model, **inputs)
    assert done.returncode == status
    assert done.stdout.startswith(message)
