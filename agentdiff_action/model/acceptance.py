"""What the label `agentdiff-accept` has accepted, and how a later commit can go beyond it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.rules import GateName
from agentdiff_action.model.run import Amount, Count

ACCEPT_LABEL = "agentdiff-accept"

# A short digest stands for every name, so that the state holds no text of the user's.
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{8}\Z")]
Signed = Annotated[float, Meta(ge=-1e20, le=1e20)]
Ending = Literal["good", "bad", "unfinished", "crash"]


class RunFigures(Struct, frozen=True, array_like=True):
    ending: Ending
    values: tuple[Signed | None, ...]  # one for each of the snapshot's measures


class PartSize(Struct, frozen=True, array_like=True):
    """How much a part of the requests grew against the baseline."""

    change: Signed
    at_most: Signed  # the upper end of its interval


class Snapshot(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one candidate's result was, in enough detail to tell whether another is worse."""

    gates: tuple[GateName, ...] = ()  # that tripped
    obstacles: tuple[Digest, ...] = ()  # the kinds of check that could not be made
    flagged: tuple[Digest, ...] = ()  # the cases that tripped a gate by themselves, up to a limit
    flagged_count: Count = 0
    overruns: dict[MeasureName, Amount] = {}  # the highest value over each budget
    parts: dict[Digest, PartSize] = {}
    baseline: dict[MeasureName, Amount] = {}  # A's level for an average case
    measures: tuple[MeasureName, ...] = ()  # the watched ones that a run has a value for
    runs: dict[Digest, tuple[RunFigures, ...]] = {}  # by case; a sample of them in a large suite


class CommitResult(Struct, frozen=True, kw_only=True):
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{0,64}\Z")]
    candidates: dict[Digest, Snapshot]


class AcceptanceState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the comment keeps between runs. It is read back like any input."""

    shown: CommitResult | None = None  # the last result that did not pass
    accepted: CommitResult | None = None
    label_event: Count = 0  # the event that added the label then; 0 if it is not known


class Escalation(Struct, frozen=True, kw_only=True):
    """The ways in which a commit is worse than the accepted one. At least one is set."""

    since_commit: str  # the accepted one
    measures: tuple[MeasureName, ...] = ()  # that are worse than they were then
    gates: tuple[GateName, ...] = ()  # that did not trip then
    cases: tuple[str, ...] = ()  # that trip a gate now, and did not then or not by as much
    grew: bool = False  # a part of the requests grew further
    unchecked: bool = False  # a check cannot be made that could be made then
