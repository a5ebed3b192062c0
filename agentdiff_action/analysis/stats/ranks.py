"""A test by rank within each case, which one outlier cannot sway."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from agentdiff_action.analysis.cases.figures import median
from agentdiff_action.analysis.stats.significance import (
    Samples,
    TestResult,
    two_sided_p_value,
    z_score,
)
from agentdiff_action.model.totals import Estimate

_MAX_RUNS_PAIRED = 16  # a side; with more, pairing them all would cost much and gain under 4%


class PairedDifferences:
    """B less A, for each pair of runs within a case."""

    def __init__(self, cases: Sequence[Samples]) -> None:
        blocks = list(_blocks(cases))
        self._sorted = sorted([y - x for a, b in blocks for x in a for y in b])
        # Of the number of positive differences, if the sides do not differ.
        variance = sum([len(a) * len(b) * (len(a) + len(b) + 1) for a, b in blocks]) / 12
        self._deviation = math.sqrt(variance)

    def test(self) -> TestResult:
        """Return the stratified Mann-Whitney test, with ties counted against a difference."""
        not_positive = bisect_right(self._sorted, 0)
        not_negative = len(self._sorted) - bisect_left(self._sorted, 0)
        return TestResult(
            difference=median(self._sorted),
            p_value=self._p_value(min(not_positive, not_negative)),
            min_p_value=self._p_value(0),
        )

    def estimate(self, alpha: float) -> Estimate:
        """Return the median (Hodges-Lehmann), with the shifts that the test accepts at `alpha`."""
        depth = math.floor((len(self._sorted) + 1) / 2 - z_score(alpha) * self._deviation)
        interval = (self._sorted[depth - 1], self._sorted[-depth]) if depth >= 1 else None
        return Estimate(change=median(self._sorted), interval=interval)

    def full_range(self) -> Estimate:
        """Return the median, with the smallest and the largest difference."""
        return Estimate(change=median(self._sorted), interval=(self._sorted[0], self._sorted[-1]))

    def _p_value(self, pairs_against: int) -> float:
        excess = max((len(self._sorted) - 1) / 2 - pairs_against, 0)
        return two_sided_p_value(excess / self._deviation)


def ranked(case: Samples) -> Samples:
    """Return each run's midrank in its case, as a share of the case's runs."""
    pool = sorted([*case[0], *case[1]])
    a, b = (
        [(bisect_left(pool, x) + bisect_right(pool, x)) / (2 * len(pool)) for x in side]
        for side in case
    )
    return a, b


def _blocks(cases: Iterable[Samples]) -> Iterator[Samples]:
    """Split each case that has very many runs into smaller ones."""
    for a, b in cases:
        if len(a) <= _MAX_RUNS_PAIRED or len(b) <= _MAX_RUNS_PAIRED:
            yield a, b
        else:
            count = math.ceil(min(len(a), len(b)) / _MAX_RUNS_PAIRED)
            yield from ((a[n::count], b[n::count]) for n in range(count))
