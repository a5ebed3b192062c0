"""Tests by rank within each case, which one wild run cannot sway."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from agentdiff_action.analysis.cases.figures import median
from agentdiff_action.analysis.stats.permutation import Samples, z_score
from agentdiff_action.model.totals import Estimate

_MAX_RUNS_PAIRED = 16  # a side; with more, pairing them all would cost much and gain under 4%


def median_shift(cases: Sequence[Samples], significance: float) -> Estimate:
    """The median of B less A over the pairs of runs within each case (Hodges and Lehmann)."""
    blocks = list(_blocks(cases))
    differences = _differences(blocks)
    depth = _depth(blocks, significance)
    interval = (differences[depth - 1], differences[-depth]) if depth >= 1 else None
    return Estimate(change=median(differences), interval=interval)


def whole_range(cases: Sequence[Samples]) -> Estimate:
    """The same median, from the least difference to the greatest."""
    differences = _differences(_blocks(cases))
    return Estimate(change=median(differences), interval=(differences[0], differences[-1]))


def is_testable(cases: Sequence[Samples], significance: float) -> bool:
    return _depth(list(_blocks(cases)), significance) >= 1


def ranked(case: Samples) -> Samples:
    """Each run's midrank in its case, as a share of the case's runs."""
    pool = sorted([*case[0], *case[1]])
    a, b = (
        [(bisect_left(pool, x) + bisect_right(pool, x)) / (2 * len(pool)) for x in side]
        for side in case
    )
    return a, b


def _blocks(cases: Iterable[Samples]) -> Iterator[Samples]:
    """A case of very many runs is dealt into smaller ones."""
    for a, b in cases:
        if len(a) <= _MAX_RUNS_PAIRED or len(b) <= _MAX_RUNS_PAIRED:
            yield a, b
        else:
            count = math.ceil(min(len(a), len(b)) / _MAX_RUNS_PAIRED)
            yield from ((a[n::count], b[n::count]) for n in range(count))


def _differences(cases: Iterable[Samples]) -> list[float]:
    return sorted([y - x for a, b in cases for x in a for y in b])


def _depth(cases: Sequence[Samples], significance: float) -> int:
    """How far from either end of the sorted differences the interval's ends lie."""
    shapes = Counter([(len(a), len(b)) for a, b in cases]).items()
    pairs = sum(count * a * b for (a, b), count in shapes)
    variance = sum(count * a * b * (a + b + 1) for (a, b), count in shapes) / 12
    return math.floor((pairs + 1) / 2 - z_score(significance) * math.sqrt(variance))
