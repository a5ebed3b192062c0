"""Whether the parts that really changed add up to more tokens or cost, and if that is repaid."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from agentdiff_action.analysis.attribution.billing import relative_price
from agentdiff_action.analysis.attribution.breakdown import break_down
from agentdiff_action.analysis.attribution.parts import TestedPart
from agentdiff_action.analysis.cases.figures import mean
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.analysis.stats.permutation import z_statistic
from agentdiff_action.analysis.stats.ranks import ranked
from agentdiff_action.analysis.stats.significance import CLEAR_Z, TENDENCY_Z, Samples
from agentdiff_action.model.measures import MEASURES, SPENT_MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run
from agentdiff_action.model.totals import Growth, Outlook

_WORST_FIRST: tuple[Outlook, ...] = ("grows", "unclear", "repaid")
_MIN_EFFECT = 0.01
_LARGE_EFFECT = 0.1
_MIN_RATIO = 0.1  # of B to A in a case: savings that are added up can predict less than nothing


def growth_of(
    parts: Sequence[TestedPart], outcomes: Sequence[Outcome], rules: Rules, prices: PriceList
) -> Growth | None:
    """Return the growth, if the real changes in the parts add more than the tolerance.

    It is measured in tokens unless the cost is watched, and recorded. Where both are watched, the
    worse outlook counts.
    """
    real = [each for each in parts if each.part.evidence == "real"]
    if not any(each.part.effect > 0 for each in real):
        return None
    watched = [
        name
        for name in SPENT_MEASURES
        if name in rules.watch and _finished_runs(outcomes, MEASURES[name].read)
    ]
    found = [_growth_in(name, real, outcomes, rules, prices) for name in watched or ["tokens"]]
    return min(filter(None, found), key=lambda each: _WORST_FIRST.index(each.outlook), default=None)


def _growth_in(
    name: MeasureName,
    real: Sequence[TestedPart],
    outcomes: Sequence[Outcome],
    rules: Rules,
    prices: PriceList,
) -> Growth | None:
    effect = 0.0
    predicted: dict[str, float] = defaultdict(float)  # in each case, by the suite's change in size
    seen: dict[str, float] = defaultdict(float)  # in each case, by its own change in size
    sides = {each.name: scored for each in outcomes if (scored := each.scored_sides)}
    breakdown_of = cache(lambda case: break_down(*sides[case]))
    for each in real:
        for found in each.cases:
            weight = found.weight
            if name == "cost":
                weight *= relative_price(each.key, breakdown_of(found.case), prices)
            effect += each.part.size.change * weight / each.cases_in_suite
            predicted[found.case] += each.part.size.change * weight
            seen[found.case] += (mean(found.sizes[1]) - mean(found.sizes[0])) * weight

    spent = _finished_runs(outcomes, MEASURES[name].read).values()
    usual_a, usual_b = mean([mean(a) for a, _ in spent]), mean([mean(b) for _, b in spent])
    tolerance = rules.tolerance[name]
    if effect <= _MIN_EFFECT or not tolerance.exceeded(usual_a * (1 + effect), usual_a):
        return None
    changed = [each for each in outcomes if each.source != "unchanged"]
    is_up = tolerance.exceeded(usual_b, usual_a)
    outlook: Outlook = "grows"
    if not is_up and _is_below_prediction(changed, name, predicted):
        outlook = "repaid"
    elif not (is_up and effect > _LARGE_EFFECT) and _tends_to_save(changed, name):
        outlook = "unclear"
    grew = [case for case, case_effect in seen.items() if case_effect > 0]
    return Growth(
        measure=name,
        effect=effect,
        outlook=outlook,
        cases=tuple(sorted(grew, key=seen.__getitem__, reverse=True)),
    )


def _is_below_prediction(
    outcomes: Sequence[Outcome], name: MeasureName, predicted: Mapping[str, float]
) -> bool:
    """Return True if B clearly spends less than A would with each case's predicted growth."""
    spent = _finished_runs(outcomes, MEASURES[name].read)
    without_growth = [
        _logarithms(samples, divide_b_by=max(1 + predicted.get(case, 0), _MIN_RATIO))
        for case, samples in spent.items()
    ]
    return z_statistic(without_growth) < -CLEAR_Z


def _tends_to_save(outcomes: Sequence[Outcome], name: MeasureName) -> bool:
    """Return True if B tends to make fewer calls or to spend less, and not to spend more."""
    spent = _finished_runs(outcomes, MEASURES[name].read)
    if z_statistic([_logarithms(samples) for samples in spent.values()]) > TENDENCY_Z:
        return False
    calls = _finished_runs(outcomes, lambda run: run.model_calls)
    lowest_z = min(z_statistic(list(map(ranked, each.values()))) for each in (calls, spent))
    return lowest_z < -TENDENCY_Z


def _logarithms(samples: Samples, divide_b_by: float = 1) -> Samples:
    a, b = samples
    return [math.log(value) for value in a], [math.log(value / divide_b_by) for value in b]


def _finished_runs(
    outcomes: Sequence[Outcome], read: Callable[[Run], float | None]
) -> dict[str, Samples]:
    """Return each case's values in its finished runs. Failed ones count: they are paid for."""
    cases: dict[str, Samples] = {}
    for outcome in outcomes:
        if sides := outcome.scored_sides:
            a, b = (
                [value for run in side.runs if run.finished and (value := read(run))]
                for side in sides
            )
            if a and b:
                cases[outcome.name] = a, b
    return cases
