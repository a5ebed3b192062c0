"""Cases → each measure's totals, with the evidence for their difference."""

import math
from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from agentdiff_action.analysis.cases.figures import as_if_warm, figure_of
from agentdiff_action.analysis.stats import intervals
from agentdiff_action.analysis.stats.permutation import permutation_test
from agentdiff_action.analysis.stats.significance import ALPHA, Samples, TestResult, holm_corrected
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
    samples: Samples
    repeats: int  # the runs of its smaller side, whether they count or not
    is_tested: bool  # False where B's values are only copies of A's


class _Test(Struct, frozen=True, kw_only=True):
    """One measure of one candidate."""

    candidate: int
    measure: Measure
    cases: Sequence[Contribution]
    result: TestResult

    @property
    def has_samples(self) -> bool:
        return any(case.is_tested for case in self.cases)


def totals_of(suites: Sequence[Sequence[Outcome]], rules: Rules) -> list[dict[MeasureName, Total]]:
    """Return the totals of each candidate's suite, with one correction across them all.

    The watched measures are corrected among themselves, so the fewer, the sharper their tests.
    Any other is corrected across all measures.
    """
    tests = [
        _test(candidate, measure, cases)
        for candidate, outcomes in enumerate(suites)
        for measure in MEASURES.values()
        if (cases := contributions(outcomes, measure))
    ]
    # A measure with nothing to test is no chance of a false finding, so it is corrected last.
    watched = [test for test in tests if test.measure.name in rules.watch and test.has_samples]
    with_samples = [test for test in tests if test.has_samples]
    totals: dict[tuple[int, MeasureName], Total] = {}
    for family in (watched, with_samples, tests):
        corrected = holm_corrected([test.result for test in family])
        for test, result in zip(family, corrected, strict=True):
            if (key := (test.candidate, test.measure.name)) not in totals:
                totals[key] = _total(test, result, ALPHA / len(family), rules)
    return [
        {name: totals[candidate, name] for name in MEASURES if (candidate, name) in totals}
        for candidate in range(len(suites))
    ]


def told_apart(cases: Sequence[Samples], measure: Measure, rules: Rules, tests: int) -> bool:
    """Return True if two agents' totals differ beyond noise, and by more than the tolerance.

    `tests` is how many such questions share the 5% chance of a false yes.
    """
    if not cases:
        return False
    a, b = totals_of_samples(cases, measure)
    summed = len(cases) if measure.is_effort else 1
    if not rules.tolerance[measure.name].exceeded(max(a, b), min(a, b), summed):
        return False
    samples = [(as_tested(x, measure), as_tested(y, measure)) for x, y in cases]
    return permutation_test(samples).evidence(ALPHA / tests, for_change=b - a) == "real"


def totals_of_samples(cases: Sequence[Samples], measure: Measure) -> tuple[float, float]:
    return (
        measure.total([figure_of(a, measure) for a, _ in cases]),
        measure.total([figure_of(b, measure) for _, b in cases]),
    )


def contributions(outcomes: Sequence[Outcome], measure: Measure) -> list[Contribution]:
    """Return what each scored case adds, if both sides have a run that counts for the measure."""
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
        is_copy = outcome.source == "estimated" and values_a == values_b
        if measure.name == "cost":
            values_a, values_b = as_if_warm(a.good, measure), as_if_warm(b.good, measure)
        contribution = Contribution(
            case=outcome.name,
            a=figure_a,
            b=figure_b,
            samples=(as_tested(values_a, measure), as_tested(values_b, measure)),
            repeats=min(len(a.runs), len(b.runs)),
            is_tested=outcome.source != "unchanged" and not is_copy,
        )
        found.append(contribution)
    return found


def as_tested(values: Sequence[float], measure: Measure) -> Sequence[float]:
    """Take logarithms of effort, so that a long case does not outweigh the short ones."""
    if not measure.is_effort:
        return values
    return [math.log1p(value / measure.resolution) for value in values]


def _exact_mean(values: Sequence[float]) -> float | Fraction:
    """Return the mean as a fraction, since thirds must add up to the same total in any order."""
    return values[0] if len(values) == 1 else Fraction(math.fsum(values)) / len(values)


def _test(candidate: int, measure: Measure, cases: Sequence[Contribution]) -> _Test:
    result = permutation_test([case.samples for case in cases if case.is_tested])
    return _Test(candidate=candidate, measure=measure, cases=cases, result=result)


def _total(test: _Test, corrected: TestResult, alpha_alone: float, rules: Rules) -> Total:
    """Return a total. The test must reach `alpha_alone` if no other of its family passes."""
    measure, cases = test.measure, test.cases
    summed = len(cases) if measure.is_effort else 1
    divisor = 1 if measure.is_effort else len(cases)
    a = float(sum(case.a for case in cases) / divisor)
    b = float(sum(case.b for case in cases) / divisor)

    tested = [case for case in cases if case.is_tested]

    evidence: Evidence = "within noise"
    typical = Estimate(change=0, interval=(0, 0))
    better: Side | None = None
    sensitivity = None
    if tested:
        scatter = intervals.scatter_of([case.samples for case in tested])
        typical = _typical(test, corrected, scatter)
        evidence = corrected.evidence(ALPHA, for_change=b - a)
        if corrected.is_significant(ALPHA):
            better = "b" if (scatter.change > 0) == measure.higher_is_better else "a"
            # One huge case can tip the totals against all the others, and medians hide a minority.
            evidence = "real" if evidence == "real" else "mixed"
        elif measure.is_effort and (a or b) and test.result.is_testable(alpha_alone):
            sensitivity = _sensitivity(tested, scatter, alpha_alone)

    tolerance = rules.tolerance[measure.name]
    rose, fell = tolerance.exceeded(b, a, summed), tolerance.exceeded(a, b, summed)
    return Total(
        measure=measure.name,
        a=a,
        b=b,
        cases=len(cases),
        tested_cases=len(tested),
        evidence=evidence,
        p_value=test.result.p_value,
        worse=fell if measure.higher_is_better else rose,
        better=rose if measure.higher_is_better else fell,
        better_beyond_noise=better,
        watched=measure.name in rules.watch,
        typical=typical,
        sensitivity=sensitivity,
    )


def _typical(test: _Test, corrected: TestResult, scatter: intervals.Scatter) -> Estimate:
    shift = Estimate(change=scatter.change, interval=None)
    if corrected.is_testable(ALPHA):
        shift = intervals.estimate(
            scatter, test.result.p_value, passed=corrected.is_significant(ALPHA)
        )
    if not test.measure.is_effort:
        return shift
    ends = shift.interval
    return Estimate(
        change=math.expm1(shift.change),
        interval=(math.expm1(ends[0]), math.expm1(ends[1])) if ends else None,
    )


def _sensitivity(
    cases: Sequence[Contribution], scatter: intervals.Scatter, alpha: float
) -> Sensitivity:
    missed = intervals.visible_change(scatter, alpha)
    needed = None
    if missed > _TEN_PERCENT:
        repeats = sum(case.repeats for case in cases) / len(cases)
        times = intervals.times_the_runs_to_see(_TEN_PERCENT, scatter, alpha)
        needed = max(math.ceil(repeats * times), math.floor(repeats) + 1)
    return Sensitivity(missed_change=math.expm1(missed), repeats_for_ten_percent=needed)
