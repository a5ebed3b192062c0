"""Limits for any one run of B, whether it is good or bad, and whether A has the case or not."""

import math
from collections.abc import Iterator, Mapping, Sequence

from agentdiff_action.analysis.cases.figures import recorded
from agentdiff_action.model.gates import Overrun
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules, is_above


def limits_of(outcome: Outcome, rules: Rules) -> Mapping[MeasureName, float]:
    return {**rules.budget, **outcome.budget}


def overruns_of(outcomes: Sequence[Outcome], rules: Rules) -> tuple[Overrun, ...]:
    """The furthest over its limit first."""
    found = [overrun for outcome in outcomes for overrun in _overruns(outcome, rules)]
    return tuple(sorted(found, key=_times_the_limit, reverse=True))


def _overruns(outcome: Outcome, rules: Rules) -> Iterator[Overrun]:
    runs = outcome.b.runs if outcome.b else ()
    for name, limit in limits_of(outcome, rules).items():
        if over := [value for value in recorded(runs, MEASURES[name]) if is_above(value, limit)]:
            yield Overrun(
                case=outcome.name, measure=name, limit=limit, highest=max(over), runs_over=len(over)
            )


def _times_the_limit(overrun: Overrun) -> float:
    return overrun.highest / overrun.limit if overrun.limit else math.inf
