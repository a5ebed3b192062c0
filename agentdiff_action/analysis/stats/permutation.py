"""Real or noise: a two-sided permutation test that swaps runs within their case.

The statistic is the sum, over cases, of B's mean less A's mean. If the sides do not differ,
every way of dealing a case's runs out to them is as likely as the one that was seen.
"""

import math
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, combinations
from statistics import NormalDist

Samples = tuple[Sequence[float], Sequence[float]]  # one case's values for A and for B
_Distribution = dict[float, float]  # the chance of each value of the statistic

SIGNIFICANCE = 0.05

_ENUMERATION_BUDGET = 60_000  # sums; some hundredths of a second
_MAX_CASES_ENUMERATED = 100
_DECIMALS = 11  # sums that are equal but for rounding share an entry
_EPSILON = 1e-8


def statistic(cases: Sequence[Samples]) -> float:
    return math.fsum(sum(b) / len(b) - sum(a) / len(a) for a, b in cases)


def p_value(cases: Sequence[Samples]) -> float:
    varying = [(a, b) for a, b in cases if len({*a, *b}) > 1]
    observed = abs(statistic(varying))
    if observed <= _EPSILON:
        return 1.0
    if len(varying) <= _MAX_CASES_ENUMERATED and (halves := _enumerate(varying)):
        return min(1.0, _chance_of_at_least(observed, *halves))
    return max(math.erfc(abs(lean(varying)) / math.sqrt(2)), smallest_p_value(varying))


def lean(cases: Sequence[Samples]) -> float:
    """The statistic, in its standard deviations over all deals."""
    spread = math.sqrt(math.fsum(_variance(a, b) for a, b in cases))
    return statistic(cases) / spread if spread > _EPSILON**2 else 0


def smallest_p_value(cases: Sequence[Samples]) -> float:
    """What the most one-sided outcome would get, given only the numbers of runs."""
    mirrored = all(len(a) == len(b) for a, b in cases)  # then its opposite is as extreme
    log_deals = math.fsum(math.log(math.comb(len(a) + len(b), len(a))) for a, b in cases)
    return min(1.0, (2 if mirrored else 1) * math.exp(-log_deals))


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which of several tests pass, with the chance of any false pass held to `SIGNIFICANCE`."""
    passed = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > SIGNIFICANCE / (len(p_values) - rank) + _EPSILON:
            break
        passed[index] = True
    return passed


def z_score(p_value: float) -> float:
    """The lean that chance alone passes this often, in either direction."""
    return -NormalDist().inv_cdf(max(p_value, sys.float_info.min) / 2)


def _enumerate(cases: Sequence[Samples]) -> tuple[_Distribution, _Distribution] | None:
    """The exact distribution as two halves, each the square root of its size; None if dear."""
    smaller: _Distribution = {0.0: 1.0}
    larger: _Distribution = {0.0: 1.0}
    budget = _ENUMERATION_BUDGET
    for a, b in cases:
        budget -= math.comb(len(a) + len(b), len(b))
        if budget < 0:
            return None
        deals = _deals(a, b)
        if len(smaller) > 1:
            budget -= len(smaller) * len(deals)
        if budget < 0:
            return None
        smaller, larger = sorted((_convolve(smaller, deals), larger), key=len)
    return smaller, larger


def _deals(a: Sequence[float], b: Sequence[float]) -> _Distribution:
    pool = [*a, *b]
    total, chance = sum(pool), 1 / math.comb(len(pool), len(b))
    deals: _Distribution = defaultdict(float)
    for sum_b in map(sum, combinations(pool, len(b))):
        deals[round(sum_b / len(b) - (total - sum_b) / len(a), _DECIMALS)] += chance
    return deals


def _convolve(one: _Distribution, other: _Distribution) -> _Distribution:
    sums: _Distribution = defaultdict(float)
    for value, chance in one.items():
        for other_value, other_chance in other.items():
            sums[round(value + other_value, _DECIMALS)] += chance * other_chance
    return sums


def _chance_of_at_least(observed: float, one: _Distribution, other: _Distribution) -> float:
    values = sorted(other)
    below = [0.0, *accumulate(other[value] for value in values)]
    bound = observed - _EPSILON
    return math.fsum(
        chance * below[bisect_left(values, -bound - value)]
        + chance * (below[-1] - below[bisect_left(values, bound - value)])
        for value, chance in one.items()
    )


def _variance(a: Sequence[float], b: Sequence[float]) -> float:
    """Of one case's part of the statistic, over all its deals."""
    pool = [*a, *b]
    mean = sum(pool) / len(pool)
    return sum((value - mean) ** 2 for value in pool) / (len(pool) - 1) * (1 / len(a) + 1 / len(b))
