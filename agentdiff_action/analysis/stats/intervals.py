"""How large the change that the permutation test sees may be, and what it could have missed.

All of it is on the scale of the samples: B's mean less A's, averaged over the cases.
"""

import math
from collections.abc import Sequence

from msgspec import Struct

from agentdiff_action.analysis.stats.significance import ALPHA, Samples, z_score
from agentdiff_action.model.totals import Estimate

_Z_OF_POWER = 0.8416  # a change counts as seen when four suites in five would show it
_MIN_GAP = 0.01  # between zero and the interval of a test that only just passed, of the change


class Scatter(Struct, frozen=True, kw_only=True):
    """The test's variance, were B's values all shifted by `change + x`, is a quadratic in x."""

    change: float
    constant: float
    linear: float
    square: float
    # Shifted beyond these, B's runs are all on one side of A's, in every case.
    lowest: float
    highest: float


def scatter_of(cases: Sequence[Samples]) -> Scatter:
    differences, weights = [], []
    within = 0.0
    for a, b in cases:
        mean_a, mean_b = sum(a) / len(a), sum(b) / len(b)
        runs = len(a) + len(b)
        differences.append(mean_b - mean_a)
        weights.append(1 / (runs - 1))
        if runs > 2:
            squares = sum((x - mean_a) ** 2 for x in a) + sum((x - mean_b) ** 2 for x in b)
            within += squares / (runs - 1) * (1 / len(a) + 1 / len(b))
    change = math.fsum(differences) / len(cases)
    gaps = [(weight, d - change) for weight, d in zip(weights, differences, strict=True)]
    scale = len(cases) ** 2
    return Scatter(
        change=change,
        constant=(within + sum(weight * gap**2 for weight, gap in gaps)) / scale,
        linear=-2 * sum(weight * gap for weight, gap in gaps) / scale,
        square=sum(weights) / scale,
        lowest=min(min(b) - max(a) for a, b in cases),
        highest=max(max(b) - min(a) for a, b in cases),
    )


def estimate(scatter: Scatter, p_value: float, *, passed: bool) -> Estimate:
    """Return the change, with a 95% interval that excludes zero exactly if the test `passed`."""
    change = scatter.change
    low, high = _accepted_shifts(scatter)
    if not passed:  # the correction for several tests can fail one that would pass by itself
        low, high = min(low, 0.0), max(high, 0.0)
    elif low <= 0 <= high:
        # The exact test is sharper than its approximation, so its p-value places the near end.
        near_end = change * max(1 - z_score(ALPHA) / z_score(p_value), _MIN_GAP)
        low, high = (near_end, high) if change > 0 else (low, near_end)
    return Estimate(change=change, interval=(low, high))


def visible_change(scatter: Scatter, alpha: float) -> float:
    """Return the smallest change that these runs would show four times in five."""
    z = z_score(alpha)
    degrees_of_freedom = 1 / scatter.square - 1
    student_t = z + (z**3 + z) / (4 * degrees_of_freedom)  # its usual first-order expansion
    return (student_t + _Z_OF_POWER) * _standard_error(scatter)


def times_the_runs_to_see(change: float, scatter: Scatter, alpha: float) -> float:
    return ((z_score(alpha) + _Z_OF_POWER) * _standard_error(scatter) / change) ** 2


def _standard_error(scatter: Scatter) -> float:
    return math.sqrt(scatter.constant / (1 - scatter.square))


def _accepted_shifts(scatter: Scatter) -> tuple[float, float]:
    """Return the shifts x that the normal approximation accepts: x² ≤ z² times the variance."""
    z_squared = z_score(ALPHA) ** 2
    leading = 1 - z_squared * scatter.square
    if leading <= 0:  # so few runs that the approximation accepts any shift
        return scatter.lowest, scatter.highest
    middle = z_squared * scatter.linear / (2 * leading)
    reach = math.sqrt(middle**2 + z_squared * scatter.constant / leading)
    low = max(scatter.change + middle - reach, scatter.lowest)
    high = min(scatter.change + middle + reach, scatter.highest)
    return min(low, scatter.change), max(high, scatter.change)
