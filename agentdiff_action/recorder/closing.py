"""What `record` says at the end."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.recorder.execution import Execution
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.wording.phrases import counted
from agentdiff_action.reports.wording.run_notes import note_text

_MAX_MODELS = 5
_MAX_NAME_CHARS = 80


def say(text: str) -> None:
    """Print on stderr, since stdout is the command's alone."""
    print(text, file=sys.stderr, flush=True)


def say_closing(folder: Path, executions: Sequence[Execution], *, stopped: bool) -> None:
    """Say what was recorded, or why nothing was."""
    runs = [run for execution in executions for run in execution.runs]
    calls = sum(step.kind == "model" for run in runs for step in run.steps)
    if executions and not calls and not stopped:
        say(executions[-1].likely_cause)
    if not runs:
        return
    if empty := sum(not execution.runs for execution in executions):
        say(f"Warning: {empty} of {len(executions)} repeats made no model call, and left no run.")
    say_notes(runs)
    cases = counted(len({run.case for run in runs}), "case")
    figures = ", ".join([counted(calls, "model call") + models_of(runs), *_figures(runs)])
    say(f"Recorded {counted(len(runs), 'run')} of {cases} in {folder}: {figures}.")


def say_notes(runs: Sequence[Run]) -> None:
    """Say each kind of note once, and how many runs the provider's failures ended."""
    one_of_each_kind = {(note.kind, note.cure): note for run in runs for note in run.notes}
    for note in one_of_each_kind.values():
        say(f"Note: {note_text(note)}")
    interruptions = [run.interruption for run in runs if run.interruption]
    if outages := [_outage(each) for each in interruptions if each.reason != "max-cost"]:
        say(
            f"Warning: the provider's failures ended {counted(len(outages), 'run')} "
            f"({', '.join(sorted(set(outages)))}). A comparison leaves such runs out."
        )


def models_of(runs: Sequence[Run]) -> str:
    """Return " to" and the models that were called, the most used first, or nothing."""
    calls = [step for run in runs for step in run.steps if step.kind == "model" and step.name]
    # A failed call has the name that was asked for, which the provider may spell out otherwise.
    counts = Counter(call.name for call in [call for call in calls if not call.failed] or calls)
    names = [printable(name, _MAX_NAME_CHARS) for name, _ in counts.most_common(_MAX_MODELS)]
    if len(counts) > _MAX_MODELS:
        names.append(f"{len(counts) - _MAX_MODELS} more")
    if len(names) > 1:
        return f" to {', '.join(names[:-1])} and {names[-1]}"
    return f" to {names[0]}" if names else ""


def _figures(runs: Sequence[Run]) -> Iterator[str]:
    tokens = [run.tokens for run in runs if not run.failed_before_first_call]
    if tokens and None not in tokens:
        yield counted(sum(filter(None, tokens)), "token")
    own = [run for run in runs if run.interruption is None]
    if failed := sum(run.success is False for run in own):
        yield f"{counted(failed, 'run')} failed"
    if unfinished := sum(not run.finished for run in own):
        yield f"{counted(unfinished, 'run')} did not finish"


def _outage(interruption: Interruption) -> str:
    if interruption.reason == "provider-error" and interruption.status:
        return f"HTTP {interruption.status}"
    return interruption.reason.replace("-", " ")
