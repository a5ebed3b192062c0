"""Where marks go. Every position is a percentage of its chart's width or height."""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from agentdiff_action.model.totals import Estimate

_MIN_RATIO = 0.01  # a fall of 100% has no logarithm


class Scale(Struct, frozen=True, kw_only=True):
    low: float
    high: float

    def place(self, value: float) -> float:
        if self.high == self.low:
            return 50
        return round(100 * (value - self.low) / (self.high - self.low), 1)


class Extent(Struct, frozen=True, array_like=True):
    left: float
    width: float


class Whisker(Struct, frozen=True, kw_only=True):
    """A change and its interval, on an axis that has no change at its middle."""

    point: float
    interval: Extent | None


def spanning(values: Sequence[float]) -> Scale:
    return Scale(low=min(values), high=max(values))


def extent(scale: Scale, one_end: float, other_end: float) -> Extent:
    left, right = sorted((scale.place(one_end), scale.place(other_end)))
    return Extent(left, round(right - left, 1))


def around_zero(estimates: Iterable[Estimate], *, at_least: float = 0) -> Scale:
    ends = [end for estimate in estimates for end in (estimate.change, *(estimate.interval or ()))]
    reach = max([at_least, *map(abs, ends)])
    return Scale(low=-reach, high=reach)


def whisker(estimate: Estimate, scale: Scale) -> Whisker:
    interval = extent(scale, *estimate.interval) if estimate.interval else None
    return Whisker(point=scale.place(estimate.change), interval=interval)


def in_logarithms(shares: Estimate) -> Estimate:
    """Return the change as logarithms, so that a halving is drawn as long as a doubling."""

    def logarithm(share: float) -> float:
        return math.log(max(1 + share, _MIN_RATIO))

    interval = None
    if shares.interval:
        interval = logarithm(shares.interval[0]), logarithm(shares.interval[1])
    return Estimate(change=logarithm(shares.change), interval=interval)


def round_ticks(low: float, high: float) -> list[float]:
    """Return about five round values, from at or below `low` to at or above `high`."""
    rough = (high - low) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return [step * number for number in range(first, last + 1)]
