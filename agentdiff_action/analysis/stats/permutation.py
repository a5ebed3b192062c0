"""A two-sided permutation test that swaps runs within their case.

The statistic is the sum, over cases, of B's mean less A's mean. If the sides do not differ,
every way of splitting a case's runs between them is as likely as the one that was seen.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, combinations

from agentdiff_action.analysis.stats.significance import Samples, TestResult, two_sided_p_value

_Distribution = dict[float, float]  # the probability of each value of the statistic

_MAX_SUMS = 60_000  # some hundredths of a second
_MAX_CASES_ENUMERATED = 100
_DECIMALS = 11  # sums that are equal but for rounding share an entry
_EPSILON = 1e-8


def permutation_test(cases: Sequence[Samples]) -> TestResult:
    """Test B against A: exactly where that is cheap, else by the normal approximation."""
    return TestResult(
        difference=_statistic(cases), p_value=_p_value(cases), min_p_value=_min_p_value(cases)
    )


def z_statistic(cases: Sequence[Samples]) -> float:
    """Return the test statistic divided by its standard deviation over all permutations."""
    deviation = math.sqrt(math.fsum(_variance(a, b) for a, b in cases))
    return _statistic(cases) / deviation if deviation > _EPSILON**2 else 0


def _statistic(cases: Sequence[Samples]) -> float:
    return math.fsum(sum(b) / len(b) - sum(a) / len(a) for a, b in cases)


def _p_value(cases: Sequence[Samples]) -> float:
    varying = [(a, b) for a, b in cases if len({*a, *b}) > 1]
    observed = abs(_statistic(varying))
    if observed <= _EPSILON:
        return 1.0
    if len(varying) <= _MAX_CASES_ENUMERATED and (halves := _exact_null_distribution(varying)):
        return min(1.0, _probability_of_at_least(observed, *halves))
    return max(two_sided_p_value(z_statistic(varying)), _min_p_value(varying))


def _min_p_value(cases: Sequence[Samples]) -> float:
    """Return the p-value of the most one-sided outcome, given only the numbers of runs."""
    mirrored = all(len(a) == len(b) for a, b in cases)  # then its opposite is as extreme
    log_splits = math.fsum(math.log(math.comb(len(a) + len(b), len(a))) for a, b in cases)
    return min(1.0, (2 if mirrored else 1) * math.exp(-log_splits))


def _exact_null_distribution(
    cases: Sequence[Samples],
) -> tuple[_Distribution, _Distribution] | None:
    """Enumerate the null distribution in two halves, to be combined by meet-in-the-middle.

    Returns None if that would take more than `_MAX_SUMS` additions.
    """
    smaller: _Distribution = {0.0: 1.0}
    larger: _Distribution = {0.0: 1.0}
    sums_left = _MAX_SUMS
    for a, b in cases:
        sums_left -= math.comb(len(a) + len(b), len(b))
        if sums_left < 0:
            return None
        of_case = _case_distribution(a, b)
        if len(smaller) > 1:
            sums_left -= len(smaller) * len(of_case)
        if sums_left < 0:
            return None
        smaller, larger = sorted((_convolve(smaller, of_case), larger), key=len)
    return smaller, larger


def _case_distribution(a: Sequence[float], b: Sequence[float]) -> _Distribution:
    pool = [*a, *b]
    total, probability = sum(pool), 1 / math.comb(len(pool), len(b))
    distribution: _Distribution = defaultdict(float)
    for sum_b in map(sum, combinations(pool, len(b))):
        distribution[round(sum_b / len(b) - (total - sum_b) / len(a), _DECIMALS)] += probability
    return distribution


def _convolve(one: _Distribution, other: _Distribution) -> _Distribution:
    sums: _Distribution = defaultdict(float)
    for value, probability in one.items():
        for other_value, other_probability in other.items():
            sums[round(value + other_value, _DECIMALS)] += probability * other_probability
    return sums


def _probability_of_at_least(observed: float, one: _Distribution, other: _Distribution) -> float:
    values = sorted(other)
    below = [0.0, *accumulate(other[value] for value in values)]
    bound = observed - _EPSILON
    return math.fsum(
        probability * below[bisect_left(values, -bound - value)]
        + probability * (below[-1] - below[bisect_left(values, bound - value)])
        for value, probability in one.items()
    )


def _variance(a: Sequence[float], b: Sequence[float]) -> float:
    """Return the variance of one case's term of the statistic, over all its permutations."""
    pool = [*a, *b]
    mean = sum(pool) / len(pool)
    return sum((value - mean) ** 2 for value in pool) / (len(pool) - 1) * (1 / len(a) + 1 / len(b))
