"""What the user has asked of a comparison."""

import math
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.causes import Rates
from agentdiff_action.model.measures import DIMENSIONS, MeasureName

DEFAULT_WATCH: tuple[MeasureName, ...] = (*DIMENSIONS, "bad-runs")

GateName = Literal[
    "error",
    "unpaired",
    "a-wins",
    "b-wins",
    "broke",
    "worse",
    "regression",
    "over-budget",
    "growth",
    "spike",
]
Verdict = Literal["pass", "fail", "inconclusive"]
# Why a verdict other than "pass" does not fail the step.
Waiver = Literal["accepted", "merged", "merge-queue"]


def is_above(value: float, limit: float) -> bool:
    """By more than floating point's rounding: 0.1 + 0.2 is not above 0.3."""
    return value > limit and not math.isclose(value, limit, rel_tol=1e-13)


class Tolerance(Struct, frozen=True, kw_only=True):
    """How far apart two values of a measure may be, and still be equal. Both must be passed."""

    share: float = 0  # of the smaller value
    amount: float = 0  # for one run, in the measure's unit

    def exceeded(self, value: float, other: float, cases: int = 1) -> bool:
        """Whether `value` is above `other` by more than this. Each adds up so many `cases`."""
        if value <= other:
            return False
        smaller = min(abs(value), abs(other))  # a score may be negative
        return is_above(value, other + max(self.share * smaller, self.amount * cases))


class TemplateFile(Struct, frozen=True, kw_only=True):
    """A user's Jinja template for the comment."""

    path: str
    source: str


class Rules(Struct, frozen=True, kw_only=True):
    tolerance: Mapping[MeasureName, Tolerance]
    watch: tuple[MeasureName, ...] = DEFAULT_WATCH
    watch_is_given: bool = False  # the user named these, so they are not just the default
    tokens_stand_in: bool = False  # tokens are in `watch` because a watched cost has no price
    voting: tuple[MeasureName, ...] = DIMENSIONS
    budget: Mapping[MeasureName, float] = {}  # limits for any one run of B, in the measures' units
    prices: Mapping[str, Rates] = {}  # the user's own, by model
    fail_on: tuple[GateName, ...] = ()
    a_is_baseline: bool = False  # it is stored, or a gate asks whether B got worse; else, peers
