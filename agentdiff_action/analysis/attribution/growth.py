"""Whether the parts that really changed add up to more tokens."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from agentdiff_action.analysis.attribution.parts import TestedPart, tested_parts
from agentdiff_action.analysis.cases.figures import mean
from agentdiff_action.analysis.stats import permutation
from agentdiff_action.analysis.stats.ranks import ranked
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run
from agentdiff_action.model.totals import Growth, Part

GROWING_MEASURES: tuple[MeasureName, ...] = ("tokens", "cost")

_MIN_EFFECT = 0.01
_LEAN = 1.28  # standard deviations, which chance alone passes one time in ten


def parts_and_growth(
    outcomes: Sequence[Outcome], rules: Rules, candidates: int = 1
) -> tuple[tuple[Part, ...], Growth | None]:
    """`candidates` is how many agents are compared with this baseline."""
    tested = tested_parts(outcomes, candidates)
    real = [one for one in tested if one.part.evidence == "real"]
    return tuple(one.part for one in tested), _growth(real, outcomes, rules)


def _growth(real: Sequence[TestedPart], outcomes: Sequence[Outcome], rules: Rules) -> Growth | None:
    effect = sum(one.part.effect for one in real)
    if effect <= _MIN_EFFECT:
        return None
    values = {name: _finished(outcomes, MEASURES[name].read) for name in GROWING_MEASURES}
    watched = [name for name in GROWING_MEASURES if name in rules.watch and values[name]]
    beyond_tolerance = []
    for name in watched or GROWING_MEASURES[:1]:
        usual = mean([mean(a) for a, _ in values[name]])
        if rules.tolerance[name].exceeded(usual * (1 + effect), usual):
            beyond_tolerance.append(name)
    if not beyond_tolerance:
        return None
    calls = _finished(outcomes, lambda run: run.model_calls)
    return Growth(
        effect=effect,
        may_be_trade=all(_may_be_repaid(values[name], calls) for name in beyond_tolerance),
        cases=_cases_that_grew(real),
    )


def _may_be_repaid(
    spent: Sequence[permutation.Samples], calls: Sequence[permutation.Samples]
) -> bool:
    logarithms = [([math.log(x) for x in a], [math.log(x) for x in b]) for a, b in spent]
    if permutation.lean(logarithms) > _LEAN:
        return False
    return any(permutation.lean(list(map(ranked, cases))) < -_LEAN for cases in (calls, spent))


def _finished(
    outcomes: Sequence[Outcome], read: Callable[[Run], float | None]
) -> list[permutation.Samples]:
    """Failed runs too: they are paid for, and they double what there is to go by."""
    cases: list[permutation.Samples] = []
    for outcome in outcomes:
        if sides := outcome.scored_sides:
            a, b = (
                [value for run in side.runs if run.finished and (value := read(run))]
                for side in sides
            )
            if a and b:
                cases.append((a, b))
    return cases


def _cases_that_grew(real: Sequence[TestedPart]) -> tuple[str, ...]:
    effects: dict[str, float] = defaultdict(float)
    for one in real:
        for case, effect in one.effects.items():
            effects[case] += effect
    grew = [case for case, effect in effects.items() if effect > 0]
    return tuple(sorted(grew, key=effects.__getitem__, reverse=True))
