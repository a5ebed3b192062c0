"""The suite's totals, and what the tests of noise say of them and of the tokens' parts."""

from typing import Literal

from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.model.measures import MeasureName

Evidence = Literal["real", "mixed", "within noise", "too few runs to tell"]
PartKind = Literal["opening-prompt", "calls", "output", "tool-results"]
# Of a growth: it raises the total; fewer turns may or may not repay it; or they clearly do.
Outlook = Literal["grows", "unclear", "repaid"]


class Estimate(Struct, frozen=True, kw_only=True):
    """A change from A to B, with the interval that it may lie in."""

    change: float
    interval: tuple[float, float] | None  # None with too few runs


class Sensitivity(Struct, frozen=True, kw_only=True):
    """What the test of a total could have missed."""

    missed_change: float  # as a share; four suites in five would show it
    repeats_for_ten_percent: int | None  # runs a side that would see it; None if these would


class Total(Struct, frozen=True, kw_only=True):
    """One measure over the suite: a sum for effort, else a mean."""

    measure: MeasureName
    a: float
    b: float
    cases: int
    tested_cases: int  # the others are unchanged, so neither the test nor `typical` sees them
    evidence: Evidence
    p_value: float
    worse: bool  # B is worse, by more than the tolerance
    better: bool = False  # B is better, by more than the tolerance
    better_beyond_noise: Side | None  # by the runs, which may disagree with the totals
    watched: bool = True
    # In a typical case, which is what the test tests: a share for effort, else a difference.
    typical: Estimate | None = None
    sensitivity: Sensitivity | None = None

    @property
    def regressed(self) -> bool:
        return self.watched and self.worse and self.evidence == "real"


class Part(Struct, frozen=True, kw_only=True):
    """One part of the tokens, tested by itself."""

    kind: PartKind
    name: str = ""  # the tool's
    size: Estimate  # in tokens, or in calls
    evidence: Evidence
    effect: float  # on a run's tokens with the rest unchanged, as a share


class Growth(Struct, frozen=True, kw_only=True):
    """Real changes in the parts that together add more than the tolerance."""

    measure: MeasureName  # tokens or cost
    effect: float  # as a share of a run's tokens, or of its cost
    outlook: Outlook
    cases: tuple[str, ...] = ()  # where those parts grew, the most first
