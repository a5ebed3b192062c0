"""Limits for any one run of B. They hold for bad runs and interrupted ones too."""

import math
from collections.abc import Iterator, Mapping, Sequence

from agentdiff_action.model.gates import Overrun
from agentdiff_action.model.measures import MEASURES, SPENT_MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules, is_above
from agentdiff_action.model.run import Run


def limits_of(outcome: Outcome, rules: Rules) -> Mapping[MeasureName, float]:
    return {**rules.budget, **outcome.budget}


def overruns_of(outcomes: Sequence[Outcome], rules: Rules) -> tuple[Overrun, ...]:
    """Return each case's overruns, the furthest over its limit first."""
    found = [overrun for outcome in outcomes for overrun in _overruns(outcome, rules)]
    return tuple(sorted(found, key=_times_the_limit, reverse=True))


def range_of(run: Run, outcome: Outcome, name: MeasureName) -> tuple[float, float] | None:
    """Return the least and the most that a run of B took. They differ for an estimate."""
    value = MEASURES[name].read(run)
    if value is None:
        return None
    if run.estimation is None or name not in SPENT_MEASURES:
        return value, value
    baseline = (outcome.a.figures[name] if outcome.a else None) or 0
    margin = abs(value - baseline) * (run.estimation.uncertainty or 0)
    return value - margin, value + margin


def runs_over(outcome: Outcome, name: MeasureName, limit: float) -> list[Run]:
    """Return B's runs that are certainly over the limit."""
    runs = list(outcome.b.runs) if outcome.b else []
    if name in SPENT_MEASURES:  # an outage adds time and failed steps, but it spends nothing
        runs += outcome.set_aside_b
    ranges = ((run, range_of(run, outcome, name)) for run in runs)
    return [run for run, ends in ranges if ends and is_above(ends[0], limit)]


def _overruns(outcome: Outcome, rules: Rules) -> Iterator[Overrun]:
    for name, limit in limits_of(outcome, rules).items():
        if over := runs_over(outcome, name, limit):
            highest = max(MEASURES[name].read(run) or 0 for run in over)
            yield Overrun(
                case=outcome.name, measure=name, limit=limit, highest=highest, runs_over=len(over)
            )


def _times_the_limit(overrun: Overrun) -> float:
    return overrun.highest / overrun.limit if overrun.limit else math.inf
