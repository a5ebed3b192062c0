"""Whether the parts that really changed add up to more tokens."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from agentdiff_action.analysis.attribution.breakdown import CaseBreakdown, break_down
from agentdiff_action.analysis.attribution.parts import TestedPart, tested_parts
from agentdiff_action.analysis.cases.figures import mean
from agentdiff_action.analysis.stats.permutation import z_statistic
from agentdiff_action.analysis.stats.ranks import ranked
from agentdiff_action.analysis.stats.significance import TENDENCY_Z, Samples
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run
from agentdiff_action.model.totals import Growth, Part

GROWING_MEASURES: tuple[MeasureName, ...] = ("tokens", "cost")

_MIN_EFFECT = 0.01


def growth_of(
    parts: Sequence[TestedPart], cases: Sequence[CaseBreakdown], rules: Rules
) -> Growth | None:
    """Return the growth, if the real changes in the parts add more than the tolerance."""
    real = [each for each in parts if each.part.evidence == "real"]
    effect = sum(one.part.effect for one in real)
    if effect <= _MIN_EFFECT:
        return None
    values = {name: _finished(cases, MEASURES[name].read) for name in GROWING_MEASURES}
    watched = [name for name in GROWING_MEASURES if name in rules.watch and values[name]]
    beyond_tolerance = []
    for name in watched or GROWING_MEASURES[:1]:
        usual = mean([mean(a) for a, _ in values[name]])
        if rules.tolerance[name].exceeded(usual * (1 + effect), usual):
            beyond_tolerance.append(name)
    if not beyond_tolerance:
        return None
    calls = _finished(cases, lambda run: run.model_calls)
    return Growth(
        effect=effect,
        may_be_trade=all(_may_be_repaid(values[name], calls) for name in beyond_tolerance),
        cases=_cases_that_grew(real),
    )


def _may_be_repaid(spent: Sequence[Samples], calls: Sequence[Samples]) -> bool:
    logarithms = [([math.log(x) for x in a], [math.log(x) for x in b]) for a, b in spent]
    if z_statistic(logarithms) > TENDENCY_Z:
        return False
    return any(z_statistic(list(map(ranked, cases))) < -TENDENCY_Z for cases in (calls, spent))


def _finished(cases: Sequence[CaseBreakdown], read: Callable[[Run], float | None]) -> list[Samples]:
    """Return the values of the finished runs. Failed ones count, since they are paid for."""
    samples: list[Samples] = []
    for case in cases:
        a, b = (
            [value for each in side if each.run.finished and (value := read(each.run))]
            for side in (case.a, case.b)
        )
        if a and b:
            samples.append((a, b))
    return samples


def _cases_that_grew(real: Sequence[TestedPart]) -> tuple[str, ...]:
    effects: dict[str, float] = defaultdict(float)
    for found in (found for each in real for found in each.cases):
        a, b = found.sizes
        effects[found.case.name] += (mean(b) - mean(a)) * found.weight
    grew = [case for case, effect in effects.items() if effect > 0]
    return tuple(sorted(grew, key=effects.__getitem__, reverse=True))


def parts_and_growth(
    outcomes: Sequence[Outcome], rules: Rules, candidates: int = 1
) -> tuple[tuple[Part, ...], Growth | None]:
    cases = [break_down(o.name, *sides) for o in outcomes if (sides := o.scored_sides)]
    tested = tested_parts(cases, candidates)
    return tuple(each.part for each in tested), growth_of(tested, cases, rules)
