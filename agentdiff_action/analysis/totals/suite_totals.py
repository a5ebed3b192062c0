"""Cases → each measure's totals, with the evidence for their difference."""

import math
from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from agentdiff_action.analysis.cases.figures import figure_of
from agentdiff_action.analysis.stats import intervals, permutation
from agentdiff_action.model.cases import Side
from agentdiff_action.model.measures import MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.totals import Estimate, Evidence, Sensitivity, Total

_TEN_PERCENT = math.log(1.1)


class Contribution(Struct, frozen=True, kw_only=True):
    """What one case adds to a measure's totals, and the values that the test sees."""

    case: str
    a: float | Fraction
    b: float | Fraction
    samples: permutation.Samples
    repeats: int  # the runs of its smaller side, whether they count or not


class _Test(Struct, frozen=True, kw_only=True):
    """One measure of one candidate."""

    candidate: int
    measure: Measure
    cases: Sequence[Contribution]
    p_value: float
    smallest_p_value: float


class _Judgement(Struct, frozen=True, kw_only=True):
    passed: bool
    could_pass: bool
    significance: float  # what it must reach if no other test of its family passes


def totals_of(suites: Sequence[Sequence[Outcome]], rules: Rules) -> list[dict[MeasureName, Total]]:
    """The totals of each candidate's suite, with one correction across them all.

    The watched measures are corrected among themselves, so the fewer, the sharper their tests.
    Any other is corrected across all measures.
    """
    tests = [
        _test(candidate, measure, cases)
        for candidate, outcomes in enumerate(suites)
        for measure in MEASURES.values()
        if (cases := contributions(outcomes, measure))
    ]
    watched = [test for test in tests if test.measure.name in rules.watch]
    judgements = _judge(tests) | _judge(watched)
    totals: list[dict[MeasureName, Total]] = [{} for _ in suites]
    for test in tests:
        name = test.measure.name
        totals[test.candidate][name] = _total(test, judgements[test.candidate, name], rules)
    return totals


def told_apart(
    cases: Sequence[permutation.Samples], measure: Measure, rules: Rules, tests: int
) -> bool:
    """Whether two agents' totals differ beyond noise, and by more than the tolerance.

    `tests` is how many such questions share the 5% chance of a false yes.
    """
    if not cases:
        return False
    a, b = totals_of_samples(cases, measure)
    summed = len(cases) if measure.is_effort else 1
    if not rules.tolerance[measure.name].exceeded(max(a, b), min(a, b), summed):
        return False
    samples = [(as_tested(x, measure), as_tested(y, measure)) for x, y in cases]
    [passed] = permutation.holm([permutation.p_value(samples) * tests])
    return passed and (permutation.statistic(samples) > 0) == (b > a)


def totals_of_samples(
    cases: Sequence[permutation.Samples], measure: Measure
) -> tuple[float, float]:
    return (
        measure.total([figure_of(a, measure) for a, _ in cases]),
        measure.total([figure_of(b, measure) for _, b in cases]),
    )


def contributions(outcomes: Sequence[Outcome], measure: Measure) -> list[Contribution]:
    """Of the scored cases in which both sides have a run that counts toward the measure."""
    found = []
    for outcome in outcomes:
        if not (sides := outcome.scored_sides):
            continue
        a, b = sides
        values_a, values_b = a.values[measure.name], b.values[measure.name]
        if not values_a or not values_b:
            continue
        figure_a: float | Fraction
        figure_b: float | Fraction
        if measure.is_effort:
            figure_a, figure_b = a.figures[measure.name] or 0, b.figures[measure.name] or 0
        else:
            figure_a, figure_b = _exact_mean(values_a), _exact_mean(values_b)
        contribution = Contribution(
            case=outcome.name,
            a=figure_a,
            b=figure_b,
            samples=(as_tested(values_a, measure), as_tested(values_b, measure)),
            repeats=min(len(a.runs), len(b.runs)),
        )
        found.append(contribution)
    return found


def as_tested(values: Sequence[float], measure: Measure) -> Sequence[float]:
    """Effort is tested in logarithms, so that a long case does not outweigh the short ones."""
    if not measure.is_effort:
        return values
    return [math.log1p(value / measure.resolution) for value in values]


def _exact_mean(values: Sequence[float]) -> float | Fraction:
    """Thirds must add up to the same total in any order."""
    return values[0] if len(values) == 1 else Fraction(math.fsum(values)) / len(values)


def _test(candidate: int, measure: Measure, cases: Sequence[Contribution]) -> _Test:
    samples = [case.samples for case in cases]
    return _Test(
        candidate=candidate,
        measure=measure,
        cases=cases,
        p_value=permutation.p_value(samples),
        smallest_p_value=permutation.smallest_p_value(samples),
    )


def _judge(family: Sequence[_Test]) -> dict[tuple[int, MeasureName], _Judgement]:
    passed = permutation.holm([test.p_value for test in family])
    could_pass = permutation.holm([test.smallest_p_value for test in family])
    return {
        (test.candidate, test.measure.name): _Judgement(
            passed=passed[n],
            could_pass=passed[n] or could_pass[n],
            significance=permutation.SIGNIFICANCE / len(family),
        )
        for n, test in enumerate(family)
    }


def _total(test: _Test, judgement: _Judgement, rules: Rules) -> Total:
    measure, cases = test.measure, test.cases
    summed = len(cases) if measure.is_effort else 1
    divisor = 1 if measure.is_effort else len(cases)
    a = float(sum(case.a for case in cases) / divisor)
    b = float(sum(case.b for case in cases) / divisor)
    scatter = intervals.scatter_of([case.samples for case in cases])

    evidence: Evidence = "within noise" if judgement.could_pass else "too few runs to tell"
    better: Side | None = None
    if judgement.passed:
        b_is_higher = scatter.change > 0
        better = "b" if b_is_higher == measure.higher_is_better else "a"
        # One huge case can tip the totals against all the others, and medians hide a minority.
        totals_agree = b > a if b_is_higher else b < a
        evidence = "real" if totals_agree else "mixed"

    tolerance = rules.tolerance[measure.name]
    rose, fell = tolerance.exceeded(b, a, summed), tolerance.exceeded(a, b, summed)
    return Total(
        measure=measure.name,
        a=a,
        b=b,
        cases=len(cases),
        evidence=evidence,
        p_value=test.p_value,
        worse=fell if measure.higher_is_better else rose,
        better=rose if measure.higher_is_better else fell,
        better_beyond_noise=better,
        watched=measure.name in rules.watch,
        typical=_typical(test, judgement, scatter),
        sensitivity=_sensitivity(test, judgement, scatter) if a or b else None,
    )


def _typical(test: _Test, judgement: _Judgement, scatter: intervals.Scatter) -> Estimate:
    shift = Estimate(change=scatter.change, interval=None)
    if judgement.could_pass:
        shift = intervals.estimate(scatter, test.p_value, passed=judgement.passed)
    if not test.measure.is_effort:
        return shift
    ends = shift.interval
    return Estimate(
        change=math.expm1(shift.change),
        interval=(math.expm1(ends[0]), math.expm1(ends[1])) if ends else None,
    )


def _sensitivity(
    test: _Test, judgement: _Judgement, scatter: intervals.Scatter
) -> Sensitivity | None:
    could_pass_alone = test.smallest_p_value <= judgement.significance
    if judgement.passed or not could_pass_alone or not test.measure.is_effort:
        return None
    missed = intervals.visible_change(scatter, judgement.significance)
    needed = None
    if missed > _TEN_PERCENT:
        repeats = sum(case.repeats for case in test.cases) / len(test.cases)
        times = intervals.times_the_runs_to_see(_TEN_PERCENT, scatter, judgement.significance)
        needed = max(math.ceil(repeats * times), math.floor(repeats) + 1)
    return Sensitivity(missed_change=math.expm1(missed), repeats_for_ten_percent=needed)
