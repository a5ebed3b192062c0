"""Why a case was lost: what the loser did more of, as numbers. The reports put them into words."""

from collections import Counter
from typing import Literal

from agentdiff_action.analysis.cases.alignment import MODEL_KEY, step_key
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import (
    Forfeit,
    Lead,
    Path,
    SideResult,
    Surplus,
    SurplusKind,
    TimeSink,
)
from agentdiff_action.model.run import Run, tool_key


def lead(winner: SideResult, loser: SideResult, won: tuple[MeasureName, ...]) -> Lead:
    gaps = {name: (loser.figures[name] or 0) - (winner.figures[name] or 0) for name in won}
    surpluses: list[Surplus] = []
    if "steps" in gaps:
        surpluses = _surpluses(loser.path, winner.path)
    elif "wasted" in gaps:
        surpluses = [s for s in _surpluses(loser.path, winner.path) if s.kind == "failed"]
    ours, theirs = loser.typical, winner.typical
    return Lead(
        gaps=gaps,
        surpluses=tuple(surpluses),
        tokens_mostly=_where_tokens_went(ours, theirs) if "tokens" in gaps else None,
        time_sink=_where_time_went(gaps["latency"], ours, theirs) if "latency" in gaps else None,
    )


def forfeit(winner: SideResult, loser: SideResult) -> Forfeit | None:
    """None where no one run tells the story."""
    run = loser.typical
    if len(loser.runs) > 1 or winner.bad or not run.steps:
        return None
    last = run.steps[-1]
    called = set(map(step_key, run.steps))
    skipped = [
        surplus.tool
        for surplus in _surpluses(winner.path, loser.path)
        if surplus.tool and run.tools_recorded and tool_key(surplus.tool) not in called
    ]
    return Forfeit(
        steps=len(run.steps),
        fatal_step=last if last.failed and not run.finished else None,
        never_called=tuple(dict.fromkeys(skipped)),
    )


def _surpluses(ours: Path, theirs: Path) -> list[Surplus]:
    """Failures first, then repeats, then the further calls that neither of them explains."""
    our_calls, our_failures, our_repeats = _tallies(ours)
    their_calls, their_failures, their_repeats = _tallies(theirs)
    calls = our_calls - their_calls
    failures = our_failures - their_failures
    repeats = (our_repeats - their_repeats) & (calls - failures)
    further = calls - failures - repeats
    del further[MODEL_KEY]  # more turns follow from more tool calls, and explain nothing
    names = {key: step.name for key, step in zip(ours.keys, ours.steps, strict=True)}

    def listed(kind: SurplusKind, tally: Counter[str], winners: Counter[str]) -> list[Surplus]:
        return [
            Surplus(
                kind=kind,
                tool=None if key == MODEL_KEY else names[key],
                times=times,
                winner_has_some=key in winners,
            )
            for key, times in tally.most_common()
        ]

    found = [
        *listed("failed", failures, their_failures),
        *listed("repeated", repeats, their_repeats),
        *listed("called", further, their_calls),
    ]
    return found or listed("called", calls, their_calls)


def _tallies(path: Path) -> tuple[Counter[str], Counter[str], Counter[str]]:
    """Calls, failures and repeats, by tool."""
    return (
        Counter(path.keys),
        Counter([step_key(step) for step in path.steps if step.failed]),
        Counter([path.keys[place] for place in sorted(path.repeats)]),
    )


def _where_tokens_went(ours: Run, theirs: Run) -> Literal["input", "output"] | None:
    our_input, their_input = _input_tokens(ours), _input_tokens(theirs)
    extra = (ours.tokens or 0) - (theirs.tokens or 0)
    if our_input is None or their_input is None or extra <= 0:
        return None
    return "input" if our_input - their_input > extra / 2 else "output"


def _input_tokens(run: Run) -> int | None:
    """None unless the steps' input and output account for the run's whole total."""
    usages = [step.usage for step in run.steps if step.usage]
    sent = sum([usage.input_tokens for usage in usages])
    received = sum([usage.output_tokens for usage in usages])
    return sent if sent + received == run.tokens else None


def _where_time_went(gap_ms: float, ours: Run, theirs: Run) -> TimeSink | None:
    our_ms, their_ms = _time_ms_by_tool(ours), _time_ms_by_tool(theirs)
    if not our_ms or not their_ms:
        return None
    extra_ms = {key: spent_ms - their_ms.get(key, 0) for key, spent_ms in our_ms.items()}
    key = max(extra_ms, key=extra_ms.__getitem__)
    if extra_ms[key] <= gap_ms / 2:
        return None
    if key == MODEL_KEY:
        return TimeSink(tool=None)
    return TimeSink(tool=next(step.name for step in ours.steps if step_key(step) == key))


def _time_ms_by_tool(run: Run) -> dict[str, float]:
    """Time spent in each tool and in the model. Empty where steps lack times."""
    spent_ms: dict[str, float] = {}
    busy_until_ms: dict[str, float] = {}
    timed = [step for step in run.steps if step.duration_ms is not None]
    if len(timed) < len(run.steps) - 1:  # a conversation may not say when its first call began
        return spent_ms
    for step in sorted(timed, key=lambda step: step.start_ms or 0):
        key = step_key(step)
        start_ms = max(step.start_ms or 0, busy_until_ms.get(key, 0))  # parallel calls count once
        busy_until_ms[key] = max(start_ms, step.end_ms or 0)
        spent_ms[key] = spent_ms.get(key, 0) + busy_until_ms[key] - start_ms
    return spent_ms
