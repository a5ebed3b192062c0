"""`agentdiff-action record`: run a command with the taps, and save a run file each time."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agentdiff_action import runfile
from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import SettingError
from agentdiff_action.model.run import Run
from agentdiff_action.recorder.cases import Cases
from agentdiff_action.recorder.listener import listening
from agentdiff_action.recorder.process import catching_signals, run_to_end, tapped_environment
from agentdiff_action.reports.wording.phrases import counted
from agentdiff_action.reports.wording.run_notes import note_text

_NO_MODEL_CALL = """\
No model call was seen. Why that may be, and what to do:
  - The command made none, or it failed before the first. See its output above.
  - Python was started with -I, -S or -E, which turn the tap off. Leave the option out.
  - The command replaced PYTHONPATH or NODE_OPTIONS. Add to them instead, as in
    PYTHONPATH=src:$PYTHONPATH. A container, tox or sudo drops them: run `record` inside it.
  - The command left the agent in the background. Let it wait, as a shell's `wait` does.
  - The client speaks gRPC, as Vertex AI's does by default. Give it transport="rest".
  - The agent is neither Python nor Node, or sends through none of httpx, aiohttp, requests,
    urllib3 and fetch. Save its traces or a HAR file, and compare those."""
_OUTLIVED = (
    "Warning: the command ended while a process that it started was in a model call, so the rest "
    "of that work is not recorded. Let the command wait for it, as a shell's `wait` does."
)


@dataclass(frozen=True, kw_only=True)
class Execution:
    """What one execution of the command left."""

    status: int
    runs: list[Run]
    only_evals_failed: bool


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
            _say(f"Recording {number} of {repeat}")
            executions.append(_execute_once(folder, command, case, ignore_models, signals))
            if signals:
                break
        _report(folder, executions, ignore_models, stopped=bool(signals))
    return executions


def _execute_once(
    folder: Path,
    command: Sequence[str],
    case: str | None,
    ignore_models: Sequence[str],
    signals: Sequence[int],
) -> Execution:
    cases = Cases(case or os.environ.get("AGENTDIFF_CASE") or "main", ignore_models)
    with listening(cases) as listener:
        environment = tapped_environment(listener.variable, case)
        status = run_to_end(command, environment, signals, listener.serve)
    if signals:
        status = 128 + signals[0]
    runs = cases.runs(command_failed=status != 0)
    if runs:
        _save(folder, runs)
    _warn_of(cases)
    if listener.left_calls_open and not signals:
        _say(_OUTLIVED)
    if ignore_models and cases.all_calls_counted:
        _warn_that_none_was_ignored(runs)
    return Execution(status=status, runs=runs, only_evals_failed=cases.only_evals_failed())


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


def _warn_of(cases: Cases) -> None:
    if count := cases.unreadable_calls:
        _say(f"Warning: {counted(count, 'call')} could not be read, so the figures are too low.")
    if count := cases.scores_that_are_no_number():
        _say(f'Warning: in {counted(count, "test")}, record_property("score", x) got no number.')


def _warn_that_none_was_ignored(runs: Sequence[Run]) -> None:
    models = {step.name for run in runs for step in run.steps if step.kind == "model"}
    if models:
        names = ", ".join(map(repr, sorted(models)))
        _say(f"Warning: --ignore-model matched no call. A pattern must fit a whole name: {names}.")


def _report(
    folder: Path, executions: Sequence[Execution], ignore_models: Sequence[str], *, stopped: bool
) -> None:
    runs = [run for execution in executions for run in execution.runs]
    calls = sum(step.kind == "model" for run in runs for step in run.steps)
    if not calls and not stopped:
        ignored = "\n  - Every call matched --ignore-model. Narrow the pattern."
        _say(_NO_MODEL_CALL + (ignored if ignore_models else ""))
    if not runs:
        return
    figures = [counted(calls, "model call")]
    if all(run.tokens is not None for run in runs):
        figures.append(counted(sum(run.tokens or 0 for run in runs), "token"))
    if failed := sum(run.success is False for run in runs):
        figures.append(f"{counted(failed, 'run')} failed")
    if broke_off := sum(not run.finished for run in runs):
        figures.append(f"{counted(broke_off, 'run')} broke off")
    if empty := sum(not execution.runs for execution in executions):
        _say(f"Warning: {empty} of {len(executions)} repeats made no model call, and left no run.")
    one_of_each_kind = {(note.kind, note.cure): note for run in runs for note in run.notes}
    for note in one_of_each_kind.values():
        _say(f"Note: {note_text(note)}")
    cases = counted(len({run.case for run in runs}), "case")
    _say(f"Recorded {counted(len(runs), 'run')} of {cases} in {folder}: {', '.join(figures)}.")


def _say(text: str) -> None:
    """On stderr, since stdout is the command's alone."""
    print(text, file=sys.stderr, flush=True)
