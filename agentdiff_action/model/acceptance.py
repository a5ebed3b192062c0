"""What the label `agentdiff-accept` has accepted, and how a later commit can go beyond it."""

from msgspec import Struct

from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.rules import GateName

ACCEPT_LABEL = "agentdiff-accept"


class Escalation(Struct, frozen=True, kw_only=True):
    """The ways in which a commit is worse than the accepted one. At least one is set."""

    since_commit: str  # the accepted one
    measures: tuple[MeasureName, ...] = ()  # that are worse than they were then
    gates: tuple[GateName, ...] = ()  # that did not trip then
    cases: tuple[str, ...] = ()  # that trip a gate now, and did not then or not by as much
    grew: bool = False  # a part of the requests grew further
    unchecked: bool = False  # a check cannot be made that could be made then
