"""What a comparison comes to. Every report renders the same `Conclusion`, and decides nothing."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.acceptance import Escalation
from agentdiff_action.model.causes import Cause, Finding
from agentdiff_action.model.comparison import Comparison, Remark
from agentdiff_action.model.facts import Change, Fact, UnreadCases
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.obstacles import Obstacle
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.model.rules import GateName, Verdict, Waiver
from agentdiff_action.model.run import Crash


class Passed(Struct, frozen=True, kw_only=True):
    # What the gate lacks, if it would have passed whatever the figures were.
    needs: Literal["more-runs", "usage-for-each-call", "watched-measure"] | None = None


class Tripped(Struct, frozen=True, kw_only=True):
    facts: tuple[Fact, ...]
    cases: tuple[str, ...]  # those that did most to trip it first


class NotChecked(Struct, frozen=True, kw_only=True):
    obstacles: tuple[Obstacle, ...]


GateResult = Passed | Tripped | NotChecked


class Statement(Struct, frozen=True, kw_only=True):
    """A fact or an obstacle, with the causes that explain it."""

    fact: Fact | Obstacle
    causes: tuple[Cause, ...] = ()
    is_estimate: bool = False  # of a fact about one case; a change says so itself


class TrippedGate(Struct, frozen=True, kw_only=True):
    gate: GateName
    statements: tuple[Statement, ...]
    cases: tuple[str, ...]


class Headline(Struct, frozen=True, kw_only=True):
    lead: Statement
    besides: Fact | None = None  # a second change, where there is room for it
    unread: UnreadCases | None = None  # without which the lead could mislead


class Conclusion(Struct, frozen=True, kw_only=True):
    comparison: Comparison
    verdict: Verdict
    blocks: bool  # whether the verdict fails the step, unless it is waived
    headline: Headline
    details: tuple[Statement, ...]  # all else that a reviewer should see, the weightiest first
    spending: tuple[Change, ...]  # the cost and the tokens of one suite run, where they are known
    findings: tuple[Finding, ...]  # the causes that are worth a sentence
    new_crashes: Mapping[Crash, tuple[str, ...]]  # those with a location, and their cases
    notes: tuple[Remark, ...]  # the comparison's remarks, less those that a statement covers
    tripped: tuple[TrippedGate, ...]
    obstacles: tuple[Obstacle, ...]
    regressions: tuple[MeasureName, ...]  # the watched measures in which B is really worse
    idle_gates: tuple[tuple[GateName, Passed], ...]  # those that could not have tripped
    cases: tuple[Outcome, ...]  # what needs attention first
    is_quiet: bool  # the totals and the cases need no look
    has_bad_news: bool  # for B, whether or not a gate minds
    waiver: Waiver | None = None
    accepted_commit: str = ""  # the one that the comment keeps as accepted, if it keeps one
    escalation: Escalation | None = None  # the label is set, but B is worse than what it accepted
    # With three or more agents, the verdict is the worst candidate's, and the rest is the best's.
    ranking: Ranking | None = None
    candidates: tuple["Conclusion", ...] = ()

    @property
    def between_peers(self) -> bool:
        """Whether A is no baseline, so that the question is who wins."""
        return not self.comparison.rules.a_is_baseline

    @property
    def failed(self) -> bool:
        return self.blocks and self.waiver is None

    @property
    def accepted(self) -> bool:
        return self.blocks and self.waiver == "accepted"

    @property
    def each_candidate(self) -> tuple["Conclusion", ...]:
        return self.candidates or (self,)

    @property
    def asks_for_a_fix(self) -> bool:
        return self.verdict == "fail" and not self.waiver

    @property
    def findings_are_untested(self) -> bool:
        return {finding.evidence for finding in self.findings} == {"too few runs to tell"}
