"""Whether a suite run really spends more, over all runs. Medians of good runs can hide that."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from agentdiff_action.analysis.cases.figures import as_if_warm, mean, median, recorded
from agentdiff_action.analysis.stats.jumps import find_jumps
from agentdiff_action.analysis.stats.permutation import permutation_test
from agentdiff_action.analysis.stats.significance import JUMP_ALPHA, STRICT_ALPHA, Samples
from agentdiff_action.analysis.totals.suite_totals import as_tested
from agentdiff_action.model.causes import SpendingTotal
from agentdiff_action.model.gates import Spike
from agentdiff_action.model.measures import MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.totals import Evidence, Total

_SPENT: tuple[MeasureName, ...] = ("cost", "tokens")
_MIN_JUMP = math.log(1.25)
_RUNAWAY_RATIO = 10
# However often an agent runs away, three such runs in B and none in A come up under 5% of the time.
_MIN_REAL_RUNAWAYS = 3


class _Case(Struct, frozen=True):
    """A case that records the measure on both sides."""

    name: str
    a: SideResult
    b: SideResult
    values: Samples  # of all runs, less any cold start
    is_unchanged: bool


def spending_totals(
    outcomes: Sequence[Outcome],
    totals: Mapping[MeasureName, Total],
    rules: Rules,
    candidates: int = 1,
) -> dict[MeasureName, SpendingTotal]:
    """Return what a suite run spends in cost and in tokens, as far as those are recorded."""
    return {
        name: _spending_total(cases, MEASURES[name], totals.get(name), rules, candidates)
        for name in _SPENT
        if (cases := _cases_recording(outcomes, MEASURES[name]))
    }


def _cases_recording(outcomes: Sequence[Outcome], measure: Measure) -> list[_Case]:
    cases = []
    for outcome in outcomes:
        if sides := outcome.scored_sides:
            a, b = (as_if_warm(side.runs, measure) for side in sides)
            if a and b:
                cases.append(_Case(outcome.name, *sides, (a, b), outcome.source == "unchanged"))
    return cases


def _spending_total(
    cases: Sequence[_Case], measure: Measure, total: Total | None, rules: Rules, candidates: int
) -> SpendingTotal:
    a, b = (math.fsum(mean(case.values[side]) for case in cases) for side in (0, 1))
    changed = [case for case in cases if not case.is_unchanged]
    runaways, runaways_are_real = _runaways(changed, cases, measure)

    has_bad_runs = any(case.a.bad or case.b.bad for case in changed)

    def evidence_of(values: Sequence[Samples]) -> Evidence:
        samples = [(as_tested(x, measure), as_tested(y, measure)) for x, y in values]
        is_real = (
            (runaways_are_real and b > a)
            or (total is not None and _good_runs_agree(total, b - a))
            or _jumps_agree(samples, b - a, candidates)
        )
        if is_real:
            return "real"
        if has_bad_runs:  # or else this test would only repeat the total's
            evidence = permutation_test(samples).evidence(
                STRICT_ALPHA / candidates, for_change=b - a
            )
            if evidence != "too few runs to tell":
                return evidence
        is_tested = not samples or (total and total.evidence != "too few runs to tell")
        return "within noise" if is_tested else "too few runs to tell"

    as_spent = [case.values for case in changed]
    evidence = evidence_of(as_spent)

    # Finishing a task that A gave up on costs more, and is no regression.
    as_if_finished = [_as_if_a_had_finished(case, measure) for case in changed]
    fair_a = a + math.fsum(
        mean(fair[0]) - mean(spent[0]) for fair, spent in zip(as_if_finished, as_spent, strict=True)
    )
    tolerance = rules.tolerance[measure.name]
    is_up = measure.name in rules.watch and tolerance.exceeded(b, fair_a, len(cases))
    regressed = (
        is_up and evidence == "real" and (fair_a == a or evidence_of(as_if_finished) == "real")
    )

    rises = {case.name: mean(case.values[1]) - mean(case.values[0]) for case in changed}
    rose = [name for name, rise in rises.items() if rise > 0]
    return SpendingTotal(
        measure=measure.name,
        a=a,
        b=b,
        evidence=evidence,
        beyond_tolerance=tolerance.exceeded(max(a, b), min(a, b), len(cases)),
        regressed=regressed,
        needs_more_runs=is_up and not regressed and bool(runaways),
        runaways=runaways,
        cases=tuple(sorted(rose, key=rises.__getitem__, reverse=True)),
    )


def _good_runs_agree(total: Total, change: float) -> bool:
    """Return True if the test of the good runs passed, in the direction of `change`."""
    return change != 0 and total.better_beyond_noise == ("a" if change > 0 else "b")


def _jumps_agree(samples: Sequence[Samples], change: float, candidates: int) -> bool:
    """Return True if some cases' runs jumped steadily, in the direction of `change`."""
    jumps = (samples[index] for index in find_jumps(samples, JUMP_ALPHA / candidates, _MIN_JUMP))
    return any((b[0] - a[0]) * change > 0 for a, b in jumps)


def _as_if_a_had_finished(case: _Case, measure: Measure) -> Samples:
    """Return the values, with A's failures costing no less than a good run if B fails less."""
    good = case.a.values[measure.name] or case.b.values[measure.name]
    if not good or case.a.bad_share <= case.b.bad_share:
        return case.values
    bad = [run for run in case.a.runs if not any(run is each for each in case.a.good)]
    raised = [max(value, median(good)) for value in recorded(bad, measure)]
    return case.a.values[measure.name] + raised, case.values[1]


def _runaways(
    changed: Sequence[_Case], cases: Sequence[_Case], measure: Measure
) -> tuple[tuple[Spike, ...], bool]:
    """Return B's runs that took ten times any of A's, and whether chance is ruled out.

    A test by permutation cannot see these: one such run is as likely to be A's as B's. Runs of
    that kind in the baseline count against them.
    """
    found = []
    for case in changed:
        if case.a.good:  # giving up early is no baseline
            limit = _RUNAWAY_RATIO * max(*case.values[0], measure.resolution)
            usual = median(case.values[0])
            found += [
                Spike(case=case.name, measure=measure.name, a=usual, b=value, run=index)
                for index, run in enumerate(case.b.runs)
                if (value := measure.read(run) or 0) > limit
            ]
    in_baseline = sum(_runaways_of_a(case, measure) for case in cases)
    if len(found) <= 2 * in_baseline:
        return (), False
    found.sort(key=lambda spike: spike.b, reverse=True)
    return tuple(found), len(found) >= _MIN_REAL_RUNAWAYS * (in_baseline + 1)


def _runaways_of_a(case: _Case, measure: Measure) -> int:
    good = case.a.values[measure.name] + case.b.values[measure.name]
    return sum(value > _RUNAWAY_RATIO * median(good) for value in case.values[0]) if good else 0
