"""The `record` action: its inputs → the command, and whether the step fails."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from agentdiff_action.errors import SettingError
from agentdiff_action.github.runner import Log
from agentdiff_action.recorder.command import execute, exit_status
from agentdiff_action.recorder.execution import Execution

_BASH = ("bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c")
_PYTEST_STATUS_FOR_FAILED_TESTS = 1


def main() -> int:
    log = Log(secret="")
    try:
        executions = _execute_inputs()
    except SettingError as error:
        log.annotate("error", str(error))
        return 2
    status = exit_status(executions)
    if status and _only_evals_failed(executions):
        log.annotate(
            "warning",
            "Some evals failed. They are recorded as bad runs, and the job goes on, so that the "
            "comparison can judge them. To fail on any of them, run pytest in a step of its own.",
        )
        return 0
    if not any(execution.runs for execution in executions):
        log.annotate("error", "No run was recorded. The end of this step's log says what to do.")
    return status


def _execute_inputs() -> list[Execution]:
    del os.environ["AGENTDIFF_ACTION_PATH"]
    script = _take_input("RUN")
    if not script:
        raise SettingError("run: give the script that runs your agent, such as `pytest evals`")
    repeat = _take_input("REPEAT") or "1"
    if not re.fullmatch("0*[1-9][0-9]{0,8}", repeat):
        raise SettingError(f"repeat: {repeat!r} is not a whole number from 1 up")
    patterns = [pattern.strip() for pattern in re.split("[,\n]", _take_input("IGNORE_MODEL"))]
    return execute(
        Path(_take_input("PATH") or "agentdiff-runs"),
        [*_BASH, script],
        repeat=int(repeat),
        case=_take_input("CASE") or None,
        ignore_models=[pattern for pattern in patterns if pattern],
    )


def _take_input(name: str) -> str:
    """Out of the environment, so that the script does not inherit it."""
    return os.environ.pop(f"AGENTDIFF_INPUT_{name}", "").strip()


def _only_evals_failed(executions: Sequence[Execution]) -> bool:
    """Whether the runs tell the whole story: each failure is a test's, and each is among them.

    Where nothing passed, as with a wrong key, there is nothing to compare or to keep as a baseline.
    """
    for execution in executions:
        tests_failed = execution.status == _PYTEST_STATUS_FOR_FAILED_TESTS
        if execution.status and not (tests_failed and execution.only_evals_failed):
            return False
    return any(run.success for execution in executions for run in execution.runs)
