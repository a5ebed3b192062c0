"""What the tokens cost, and where a change in them comes from."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.gates import Spike
from agentdiff_action.model.locations import Location
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.totals import Evidence, PartKind, Total

CauseKind = Literal[
    "instructions",
    "tool-definitions",
    "opening-prompt",
    "tool-results",
    "calls",
    "output",
    "cache",
    "price",
    "other",
]

# The part of the tokens whose test says whether a cause is real.
PART_BEHIND: Mapping[CauseKind, PartKind] = {
    "instructions": "opening-prompt",
    "tool-definitions": "opening-prompt",
    "opening-prompt": "opening-prompt",
    "tool-results": "tool-results",
    "calls": "calls",
    "output": "output",
}


class Rates(Struct, frozen=True, kw_only=True):
    """A model's prices, in dollars a million tokens."""

    input: float
    cached: float
    cache_write: float
    cache_write_1h: float
    output: float


class Cause(Struct, frozen=True, kw_only=True):
    """A part of the change from A to B. A case's causes add up to its change, as do a suite's."""

    kind: CauseKind
    name: str = ""  # the tool's, or the new model's
    tokens: float
    cost_usd: float | None  # None unless both sides have a cost
    # The change in one of the things that it counts: tokens in each prompt, result or reply, or
    # calls in each run. For the cache, the change in the cached share.
    each: float = 0
    cases: tuple[str, ...] = ()  # of a suite's cause: where it is largest first
    location: Location | None = None
    is_new: bool = False  # a tool that only B defines
    never_called: bool = False  # a tool that B defines, and calls in no run
    # For the cache: the part of the request in which the prefix stops repeating.
    varying_part: Literal["instructions", "tool-definitions", "messages"] | None = None

    def share_of(self, total: Total) -> float:
        """Of the change in the suite's tokens or cost. It is negative if it goes the other way."""
        amount = self.tokens if total.measure == "tokens" else self.cost_usd or 0
        return amount / (total.b - total.a)


class Finding(Struct, frozen=True, kw_only=True):
    """A cause that is worth a sentence: it is real, or it is large and could not be tested."""

    cause: Cause
    evidence: Evidence


class Spending(Struct, frozen=True, kw_only=True):
    """What a suite run really spends on one side: the mean of all runs, bad ones too."""

    tokens: float | None
    cost_usd: float | None
    cost_per_success_usd: float | None
    cached_share: float | None  # of the input


class SpendingTotal(Struct, frozen=True, kw_only=True):
    """Whether a suite run really spends more or less, which the medians of good runs can hide."""

    measure: MeasureName  # cost or tokens
    a: float  # as tested, so a cost leaves out the cache's cold starts
    b: float
    evidence: Evidence
    beyond_tolerance: bool  # either way
    regressed: bool  # it is watched, and really rose by more than the tolerance
    needs_more_runs: bool  # it rose so, but by too few runaways to rule out chance
    runaways: tuple[Spike, ...] = ()  # single runs of B far above all of A's, the largest first
    cases: tuple[str, ...] = ()  # where it rose, the most first
