"""The one answer to "is it real?", and the significance levels that every test uses."""

import math
import sys
from collections.abc import Sequence
from statistics import NormalDist

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.totals import Evidence

Samples = tuple[Sequence[float], Sequence[float]]  # one case's values for A and for B

ALPHA = 0.05  # the chance of any false finding among the totals
STRICT_ALPHA = 0.01  # for each test beside the totals': a part of the tokens, the cache, spending
JUMP_ALPHA = 0.02  # for a jump, whose chance is an upper bound that real agents stay far below
NEW_FAILURE_ALPHA = 0.07  # such a bound too: it admits one steady case of two runs a side, at 1/16
CLEAR_Z = 2.33  # chance alone passes it, in one given direction, one time in a hundred
TENDENCY_Z = 1.25  # a hint rather than a finding: chance alone passes it about one time in ten

_ROUNDING = 1e-8


class TestResult(Struct, frozen=True, kw_only=True):
    """A two-sided test of B against A."""

    difference: float  # positive if B is higher
    p_value: float
    min_p_value: float  # the smallest that these numbers of runs allow

    def is_significant(self, alpha: float) -> bool:
        return self.p_value <= alpha + _ROUNDING

    def is_testable(self, alpha: float) -> bool:
        return min(self.min_p_value, self.p_value) <= alpha + _ROUNDING

    def evidence(self, alpha: float, *, for_change: float) -> Evidence:
        """Return the evidence for a change with the sign of `for_change`."""
        if not self.is_testable(alpha):
            return "too few runs to tell"
        same_direction = self.difference * for_change > 0
        return "real" if same_direction and self.is_significant(alpha) else "within noise"


def holm_corrected(results: Sequence[TestResult]) -> list[TestResult]:
    """Return the results with their p-values corrected for the number of tests, by Holm's rule."""
    p_values = _holm([result.p_value for result in results])
    min_p_values = _holm([result.min_p_value for result in results])
    return [
        replace(result, p_value=p_value, min_p_value=min_p_value)
        for result, p_value, min_p_value in zip(results, p_values, min_p_values, strict=True)
    ]


def z_score(p_value: float) -> float:
    """Return the z-score that has this two-sided p-value."""
    return -NormalDist().inv_cdf(max(p_value, sys.float_info.min) / 2)


def two_sided_p_value(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def _holm(p_values: Sequence[float]) -> list[float]:
    corrected = list(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = corrected[index] = max(highest, p_values[index] * (len(p_values) - rank))
    return corrected
