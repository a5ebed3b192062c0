"""The `record` action, from where its start script hands over."""

import sys
from pathlib import Path

import pytest
from support.record_action import ACTION, ENTRYPOINT, PYTHON, STEP, TOKEN, variables_of
from support.recorded import finish, python_agent, saved_runs, start

from agentdiff_action.settings.recording import RecordSettings

pytestmark = pytest.mark.slow


def run_action(model, **inputs):
    return finish(
        start(model, ENTRYPOINT, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables_of(**inputs))
    )


def test_every_input_reaches_the_settings():
    passed = {name.removeprefix("AGENTDIFF_INPUT_").lower() for name in variables_of()}
    declared = ACTION["inputs"].keys() - {"working-directory"}
    assert {name.replace("_", "-") for name in passed} - {"agentdiff-action-path"} == declared
    assert declared - {"run", "github-token"} == set(RecordSettings.input_names()) - {"replay"}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_token_is_in_the_environment_of_neither_the_script_nor_the_recorder(model):
    done = run_action(model, run="env; tr '\\0' '\\n' < /proc/$PPID/environ")
    assert "AGENTDIFF_INPUT_REPEAT=1" in done.stdout
    assert TOKEN not in done.stdout + done.stderr


def test_no_input_is_pasted_into_a_shell_line():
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
    ("source", "warning"),
    [
        ("def test_a(): ask()\ndef test_b(): assert not ask()", "Some evals failed"),
        ("def test_a(): ask()\ndef test_b(): 1 / 0", "Some evals failed"),
        ("def test_a(): 1 / 0", "No test reached the model"),
        (
            "def test_a(): ask('error').json()['choices']",
            "The provider failed in some runs (HTTP 5",
        ),
    ],
)
def test_what_the_comparison_can_report_is_passed_on_with_a_warning(model, source, warning):
    python_agent(source, name="test_evals.py")
    done = run_action(model, run=f"{PYTHON} -m pytest")
    assert done.returncode == 0
    assert f"::warning::{warning}" in done.stdout
    assert saved_runs("agentdiff-runs")


def test_a_script_that_max_cost_stopped_is_passed_on_with_a_warning(model):
    python_agent("while True: ask().json()['choices']")
    done = run_action(model, run=f"{PYTHON} agent.py", max_cost="0.00001")
    assert done.returncode == 0
    assert "::warning::Some runs were stopped at max-cost." in done.stdout


def test_a_failure_that_the_runs_do_not_show_fails_the_step(model):
    python_agent("def test_a(): ask()", name="test_evals.py")
    done = run_action(model, run=f"{PYTHON} -m pytest\nexit 3")
    assert (done.returncode, "::warning::" in done.stdout) == (3, False)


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
