"""`agentdiff-action record`: run a command with the taps, and save a run file each time."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agentdiff_action import runfile
from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import SettingError
from agentdiff_action.model.run import Run
from agentdiff_action.recorder.closing import say, say_closing
from agentdiff_action.recorder.execution import Execution, execute_once
from agentdiff_action.recorder.process import catching_signals


def record_command(
    folder: Path,
    command: Sequence[str],
    *,
    repeat: int,
    case: str | None,
    ignore_models: Sequence[str],
) -> int:
    """Returns the exit status. Raises `SettingError`."""
    return exit_status(execute(folder, command, repeat, case, ignore_models))


def exit_status(executions: Sequence[Execution]) -> int:
    statuses = [execution.status for execution in executions if execution.status]
    if statuses:
        return statuses[-1]
    return 0 if any(execution.runs for execution in executions) else 1


def execute(
    folder: Path,
    command: Sequence[str],
    repeat: int,
    case: str | None,
    ignore_models: Sequence[str],
) -> list[Execution]:
    with _writing_to(folder):  # fail before the run, not after it
        probe = folder / f".{os.urandom(8).hex()}.tmp"
        probe.touch()
        probe.unlink()
    executions = []
    with catching_signals() as signals:
        for number in range(1, repeat + 1):
            say(f"Recording {number} of {repeat}")
            execution = execute_once(
                command, case=case, ignore_models=ignore_models, signals=signals
            )
            executions.append(execution)
            if execution.runs:
                _save(folder, execution.runs)
            for warning in execution.warnings:
                say(warning)
            if signals:
                break
        say_closing(folder, executions, stopped=bool(signals))
    return executions


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SettingError(
            f"cannot write to the folder {str(folder)!r}: {error.strerror}. Name another."
        ) from None


def _save(folder: Path, runs: Sequence[Run]) -> None:
    # No other job picks this name, so folders merge by copying.
    name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(6).hex()}.json"
    with _writing_to(folder):
        write_atomically(folder / name, runfile.encode(runs))
