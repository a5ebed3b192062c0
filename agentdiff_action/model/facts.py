"""What a comparison can find. Each kind of fact is worded in one place, in `reports/wording`."""

from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.run import Crash, EstimateReason, Interruption
from agentdiff_action.model.totals import Evidence, Growth


class Change(Struct, frozen=True, kw_only=True):
    """A measure over the suite, on each side."""

    measure: MeasureName
    a: float
    b: float
    evidence: Evidence
    is_spending: bool = False  # the mean of all runs, where a total is the medians of good ones
    estimated_range: tuple[float, float] | None = None  # of `b`, if that is an estimate

    @property
    def is_worse(self) -> bool:
        return self.b < self.a if MEASURES[self.measure].higher_is_better else self.b > self.a


class UnwatchedChange(Struct, frozen=True, kw_only=True):
    """A large, real loss in a measure that no gate looks at."""

    change: Change
    may_be_the_machine: bool = False  # latency, against a baseline that ran elsewhere


class GoodRunsCostMore(Struct, frozen=True, kw_only=True):
    """The total of the good runs rose, while what all runs spend did not."""

    spending: Change


class CasesBroke(Struct, frozen=True, kw_only=True):
    """Cases that B fails in every run, or has no trace for, and that A does not."""

    cases: tuple[str, ...]
    crash: Crash | None = None  # if one exception ends them all
    some_are_missing: bool = False
    fixed: int = 0  # cases that went the other way, since a flaky agent has both
    may_be_chance: bool = False  # the baseline's cases are flaky enough to explain it


class NewCasesCrashed(Struct, frozen=True, kw_only=True):
    """Tests that A does not have, and that fail in B before they call a model."""

    cases: tuple[str, ...]
    crash: Crash | None


class UnreadCases(Struct, frozen=True, kw_only=True):
    """Cases with a file that could not be read."""

    cases: tuple[str, ...]


class OneSidedCases(Struct, frozen=True, kw_only=True):
    side: Side  # the one that has them
    cases: tuple[str, ...]


class NewCasesFail(Struct, frozen=True, kw_only=True):
    """Cases that only B has, and in which none of its runs is good."""

    cases: tuple[str, ...]


class RenamedCases(Struct, frozen=True, kw_only=True):
    names: tuple[tuple[str, str], ...]  # the old and the new


class InterruptedRuns(Struct, frozen=True, kw_only=True):
    """Runs that are left out, since something other than the agent ended them."""

    side: Side
    runs: int
    out_of: int
    interruptions: tuple[Interruption, ...]  # each kind once, the most frequent first


class RetriedCalls(Struct, frozen=True, kw_only=True):
    """Model calls of B that the provider failed, which a check leaves out of the figures."""

    calls: int
    interruptions: tuple[Interruption, ...]


class FailedModelCalls(Struct, frozen=True, kw_only=True):
    """Failed model calls that B's runs went on from, which are seldom the agent's doing."""

    calls: int


class CostlyRun(Struct, frozen=True, kw_only=True):
    """The one run that does most to raise what the suite spends."""

    case: str
    measure: MeasureName
    usual: float  # in A
    spent: float


class OverallWin(Struct, frozen=True, kw_only=True):
    side: Side
    wins: int
    losses: int


class TokensStandIn(Struct, frozen=True, kw_only=True):
    """Tokens are watched in place of cost, for lack of a price."""

    models: tuple[str, ...]


class Replayed(Struct, frozen=True, kw_only=True):
    """How many cases did not have to call the model, and what that saved."""

    unchanged: int
    estimated: int
    live: int
    measure: MeasureName  # cost, or tokens where there is no price
    spent: float | None  # None where a cassette or a mock answered
    saved: float
    why_estimated: EstimateReason | None = None  # None where an obstacle says it


class NoBaseline(Struct, frozen=True):
    pass


class NoChange(Struct, frozen=True, kw_only=True):
    """No total moved, as far as the runs can tell."""

    within_tolerance: bool = False  # one did, but by less than the tolerance
    in_watched_only: bool = False  # one did that is not watched
    is_partial: bool = False  # some of A's cases, or a watched measure, could not be compared
    is_growth_repaid: bool = False  # by fewer turns
    all_unchanged: bool = False  # replay showed that the agent sends the same requests


class UnclearChange(Struct, frozen=True, kw_only=True):
    """The runs and the totals point in different directions."""

    measures: tuple[MeasureName, ...]


class EffortNotCompared(Struct, frozen=True, kw_only=True):
    has_good_runs: bool  # then no dimension is recorded on both sides


Fact = (
    Change
    | UnwatchedChange
    | GoodRunsCostMore
    | Growth
    | Spike
    | Overrun
    | CostlyRun
    | CasesBroke
    | NewCasesCrashed
    | UnreadCases
    | OneSidedCases
    | NewCasesFail
    | RenamedCases
    | InterruptedRuns
    | RetriedCalls
    | FailedModelCalls
    | OverallWin
    | TokensStandIn
    | Replayed
    | NoBaseline
    | NoChange
    | UnclearChange
    | EffortNotCompared
)
