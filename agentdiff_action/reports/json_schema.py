"""The JSON report's fields. Its schema, `docs/report.schema.json`, is made from these models."""

import json
from typing import Literal

from pydantic import BaseModel, Field

from agentdiff_action.model.cases import Side
from agentdiff_action.model.causes import CauseKind
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Winner
from agentdiff_action.model.rules import GateName, Verdict
from agentdiff_action.model.run import CostBasis, RunSource
from agentdiff_action.model.totals import Evidence, PartKind

Number = int | float


class LocationReport(BaseModel):
    path: str = Field(description="Relative to the repository's root.")
    line: int


class CrashReport(BaseModel):
    exception: str = Field(description="The name of its class.")
    location: LocationReport | None


class SideReport(BaseModel):
    """One side of a case: medians of its good runs. Null is not recorded, or no trace."""

    steps: Number | None = None
    wasted: Number | None = None
    tokens: Number | None = None
    latency_ms: Number | None = None
    cost_usd: float | None = Field(
        default=None, description="Given only where both sides have one."
    )
    score: float | None = Field(default=None, description="The mean of all runs.")
    runs: int = 0
    bad_runs: int = 0
    runs_left_out: int = Field(default=0, description="Such as those that the provider ended.")
    crash: CrashReport | None = Field(
        default=None, description="The first exception that ended a run."
    )


class CauseReport(BaseModel):
    """A part of the change, as B less A. The parts add up to the change."""

    kind: CauseKind
    name: str | None = Field(description="The tool, or for `price` the model that B moves to.")
    tokens: Number
    cost_usd: float | None
    location: LocationReport | None = Field(default=None, description="Null unless it is certain.")
    never_called: bool = Field(default=False, description="Of a tool that was added or grew.")


class CaseReport(BaseModel):
    name: str
    winner: Winner | None = Field(description="Null for an error or an unpaired trace.")
    decided_by: Literal["dimensions", "bad-runs"] | None
    error: str | None
    why: str | None = Field(description="For people; the wording may change.")
    tdi: float | None
    a: SideReport
    b: SideReport
    causes: list[CauseReport] = []
    source: RunSource = Field(default="live", description="Where B's figures come from.")
    renamed_from: str | None = None


class TotalReport(BaseModel):
    """A measure over the suite: milliseconds, dollars, a share of bad runs, or a mean score."""

    name: MeasureName
    a: Number
    b: Number
    change: float | None = Field(description="b / a - 1; null where a is 0.")
    cases: int
    evidence: Evidence
    p_value: float = Field(description="Before Holm's correction.")
    typical_change: float | None = Field(
        default=None,
        description="In a typical case: a share, but a difference for bad-runs and score.",
    )
    interval: tuple[float, float] | None = Field(
        default=None, description="Of `typical_change`, at 95%; null with too few runs."
    )


class PartReport(BaseModel):
    """A part of the tokens, tested by itself."""

    kind: PartKind
    name: str | None
    change: float = Field(description="In tokens, or for `calls` in calls.")
    interval: tuple[float, float] | None
    evidence: Evidence
    effect: float = Field(description="On a run's tokens with the rest unchanged, as a share.")


class SpendingReport(BaseModel):
    """One run of the suite on one side, as the mean of all runs, bad ones too."""

    tokens: float | None
    cost_usd: float | None
    cost_per_success_usd: float | None
    cached_share: float | None


class TripReport(BaseModel):
    condition: GateName
    message: str


class BaselineReport(BaseModel):
    commit: str
    behind: int | None = Field(description="Commits short of B's base; null if it was named.")


class CommitReport(BaseModel):
    commit: str
    totals: dict[MeasureName, Number]


class DriftReport(BaseModel):
    """A real change since an old commit, which no single step showed."""

    name: MeasureName
    since: str
    a: Number
    b: Number


class StandingReport(BaseModel):
    label: str
    rank: int
    totals: dict[MeasureName, Number]


class Report(BaseModel):
    """A comparison by agentdiff-action. Later releases may add fields."""

    schema_version: Literal[1]
    generator: Literal["agentdiff-action"]
    label_a: str
    label_b: str
    headline: str = Field(description="For people; the wording may change.")
    verdict: Verdict | None = Field(default=None, description="Absent only from older reports.")
    accepted: bool = Field(
        default=False, description="The label keeps the verdict from failing the step."
    )
    unchecked: list[str] = Field(
        default=[], description="What could not be checked, and what to do."
    )
    winner: Winner | None = Field(description="Null if no case was scored.")
    wins_a: int
    wins_b: int
    ties: int
    errors: int
    unpaired: int
    regressions: list[MeasureName]
    tripped: list[TripReport] = Field(description="The `fail-on` conditions that hold.")
    totals: list[TotalReport] = Field(description="Of steps, wasted, tokens, latency and bad-runs.")
    other_totals: list[TotalReport] = Field(default=[], description="Of every other measure.")
    cost_basis: CostBasis | None = Field(
        default=None, description="The least certain that any run has."
    )
    spending: dict[Side, SpendingReport] = {}
    causes: list[CauseReport] = Field(
        default=[], description="The largest first, by cost if there is one."
    )
    parts: list[PartReport] = []
    tools_only_in: dict[Side, list[str]] = Field(
        default={}, description="Those that a side calls in most cases, and the other never does."
    )
    baseline: BaselineReport | None = None
    history: list[CommitReport] = Field(default=[], description="The stored commits, oldest first.")
    drifts: list[DriftReport] = []
    notes: list[str]
    cases: list[CaseReport]
    ranking: list[StandingReport] = Field(
        default=[], description="With three or more agents, best first."
    )
    comparisons: list["Report"] = Field(
        default=[], description="The baseline against each candidate."
    )


def schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Report.model_json_schema(), indent=2)
