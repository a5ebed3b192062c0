"""What `record` says at the end."""

import sys
from collections.abc import Sequence
from pathlib import Path

from agentdiff_action.recorder.execution import Execution
from agentdiff_action.reports.wording.phrases import counted
from agentdiff_action.reports.wording.run_notes import note_text


def say_closing(folder: Path, executions: Sequence[Execution], *, stopped: bool) -> None:
    """Say what was recorded, or why nothing was."""
    runs = [run for execution in executions for run in execution.runs]
    calls = sum(step.kind == "model" for run in runs for step in run.steps)
    if executions and not calls and not stopped:
        say(executions[-1].likely_cause)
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
        say(f"Warning: {empty} of {len(executions)} repeats made no model call, and left no run.")
    one_of_each_kind = {(note.kind, note.cure): note for run in runs for note in run.notes}
    for note in one_of_each_kind.values():
        say(f"Note: {note_text(note)}")
    cases = counted(len({run.case for run in runs}), "case")
    say(f"Recorded {counted(len(runs), 'run')} of {cases} in {folder}: {', '.join(figures)}.")


def say(text: str) -> None:
    """On stderr, since stdout is the command's alone."""
    print(text, file=sys.stderr, flush=True)
