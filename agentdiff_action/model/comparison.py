"""A whole comparison. Every figure that a report shows is worked out by now."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.cases import Case, Side
from agentdiff_action.model.causes import PART_BEHIND, Cause, Finding, Spending, SpendingTotal
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.history import History
from agentdiff_action.model.measures import DIMENSIONS, MeasureName
from agentdiff_action.model.notes import Note
from agentdiff_action.model.outcome import Outcome, Winner, majority
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import CostBasis, Run, tool_key
from agentdiff_action.model.totals import Growth, Part, Total

RemarkKind = Literal[
    "looks-repeated",
    "mixed-evidence",
    "one-states-success",
    "unequal-runs",
    "no-price",
    "cost-bases-differ",
    "cold-cache",
    "files-skipped",
    "older-measuring-rules",
    "latency-from-another-day",
]


class Tally(Struct, frozen=True, kw_only=True):
    wins_a: int
    wins_b: int
    ties: int
    errors: int
    unpaired: int

    @property
    def scored(self) -> int:
        return self.wins_a + self.wins_b + self.ties

    @property
    def winner(self) -> Winner | None:
        return majority(self.wins_a, self.wins_b) if self.scored else None


class Remark(Struct, frozen=True, kw_only=True):
    """Something for the reader to know, with whom and what it is about. A report words it."""

    about: RemarkKind | Note
    sides: tuple[Side, ...] = ()
    cases: tuple[str, ...] = ()
    measure: MeasureName | None = None
    names: tuple[str, ...] = ()  # models'
    count: int = 0


class Pairing(Struct, frozen=True, kw_only=True):
    """The baseline's and one candidate's runs, case by case, ready to be compared."""

    labels: Mapping[Side, str]
    cases: Sequence[Case]
    remarks: tuple[Remark, ...] = ()  # those that came up while the runs were gathered
    warnings: tuple[str, ...] = ()  # for the log alone, since they quote the user's settings
    awaits_baseline: bool = False


class ToolGap(Struct, frozen=True, kw_only=True):
    """A tool that the sides call a different number of times."""

    tool: str
    calls_a: int
    calls_b: int
    share: float  # of all tools' differences


class LoneTool(Struct, frozen=True, kw_only=True):
    """A tool that one side calls in most cases, and the other never does."""

    tool: str
    side: Side
    cases: int


class Group(Struct, frozen=True, kw_only=True):
    """Cases whose names share a folder or a test file, with their subtotals for A and B."""

    name: str
    cases: tuple[str, ...]
    tally: Tally
    subtotals: Mapping[MeasureName, tuple[float, float]]


class Comparison(Struct, frozen=True, kw_only=True):
    labels: Mapping[Side, str]
    rules: Rules
    outcomes: tuple[Outcome, ...]
    tally: Tally
    totals: Mapping[MeasureName, Total]  # only those that some case records on both sides
    tool_gaps: tuple[ToolGap, ...] = ()
    lone_tools: tuple[LoneTool, ...] = ()
    cost_basis: CostBasis = "stated"  # the least certain that any run's cost has
    spending: Mapping[Side, Spending] = {}
    spending_totals: Mapping[MeasureName, SpendingTotal] = {}
    causes: tuple[Cause, ...] = ()  # the largest first, by cost where there is one
    findings: tuple[Finding, ...] = ()
    parts: tuple[Part, ...] = ()
    growth: Growth | None = None
    spikes: tuple[Spike, ...] = ()  # in the watched measures, the largest first
    overruns: tuple[Overrun, ...] = ()  # the largest first
    groups: tuple[Group, ...] = ()
    totals_of_b: Mapping[MeasureName, float] = {}  # over all its cases, paired or not
    history: History | None = None  # None without a data branch
    awaits_baseline: bool = False  # nothing is stored yet, so there is only B
    remarks: tuple[Remark, ...] = ()

    def part_behind(self, cause: Cause) -> Part | None:
        tool = cause.name if cause.kind == "tool-results" else ""
        wanted = (PART_BEHIND.get(cause.kind), tool_key(tool))
        return next(
            (part for part in self.parts if (part.kind, tool_key(part.name)) == wanted), None
        )

    @property
    def has_baseline(self) -> bool:
        """Whether A has anything at all, be it only a file that cannot be read."""
        return any(o.a or o.problems_a or o.set_aside_a for o in self.outcomes)

    @property
    def unpriced_models(self) -> tuple[str, ...]:
        return next((remark.names for remark in self.remarks if remark.about == "no-price"), ())

    @property
    def estimated_cases(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.estimations]

    @property
    def runs_of_b(self) -> list[Run]:
        return [run for outcome in self.outcomes if outcome.b for run in outcome.b.runs]

    @property
    def fixed_cases(self) -> list[str]:
        """Those in which all of A's runs are bad and all of B's are good."""
        scored = [(o.name, sides) for o in self.outcomes if (sides := o.scored_sides)]
        return [name for name, (a, b) in scored if not a.good and not b.bad]

    @property
    def flagged_cases(self) -> set[str]:
        """Those that spiked, or went over budget."""
        return {spike.case for spike in self.spikes} | {overrun.case for overrun in self.overruns}

    @property
    def compares_effort(self) -> bool:
        return any(dimension in self.totals for dimension in DIMENSIONS)

    @property
    def has_repeats(self) -> bool:
        sides = (side for outcome in self.outcomes for side in (outcome.a, outcome.b) if side)
        return any(len(side.runs) > 1 for side in sides)

    @property
    def has_totals_to_show(self) -> bool:
        """The totals of one run against one would only repeat that case."""
        return self.tally.scored > 1 or (self.tally.scored == 1 and self.has_repeats)
