"""Why a check could not be made. Any of these keeps a verdict from being a pass."""

from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.model.facts import Change
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Crash, EstimateReason, Hindrance, Interruption
from agentdiff_action.model.totals import Growth


class NothingCompared(Struct, frozen=True):
    pass


class NoModelCall(Struct, frozen=True, kw_only=True):
    """Every test of B failed before it reached the model."""

    crash: Crash | None


class LostCases(Struct, frozen=True, kw_only=True):
    """Cases in which every run of a side was interrupted."""

    cases: tuple[str, ...]
    interruptions: tuple[Interruption, ...]


class MissingCases(Struct, frozen=True, kw_only=True):
    """Too many of the baseline's cases have no run in B."""

    cases: tuple[str, ...]
    out_of: int


class IncompleteRecording(Struct, frozen=True, kw_only=True):
    side: Side
    note: Note


class NotMeasured(Struct, frozen=True, kw_only=True):
    """A measure that is watched, or has a budget, and that some runs do not record."""

    measure: MeasureName
    sides: tuple[Side, ...]  # that lack it; none if no case has a good run on both
    cases: tuple[str, ...]
    for_budget: bool = False
    note: Note | None = None  # what the reader said of it
    unpriced_models: tuple[str, ...] = ()


class TooFewRuns(Struct, frozen=True, kw_only=True):
    """A watched measure is worse, and no outcome could have passed the test."""

    change: Change


class UnclearGrowth(Struct, frozen=True, kw_only=True):
    """Fewer turns may or may not repay it."""

    growth: Growth


class OnlyEstimated(Struct, frozen=True, kw_only=True):
    """Changed cases did not call the model, and their estimate does not settle the check."""

    reason: EstimateReason
    cases: tuple[str, ...]
    change: Change | None  # None if it could not be estimated, or is next to nothing
    some_are_new: bool = False
    hindrance: Hindrance | None = None  # why a case that the baseline has could not be estimated


Obstacle = (
    NothingCompared
    | NoModelCall
    | LostCases
    | MissingCases
    | IncompleteRecording
    | NotMeasured
    | TooFewRuns
    | UnclearGrowth
    | OnlyEstimated
)
