"""What is remembered of the default branch."""

from collections.abc import Mapping

from msgspec import Struct

from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.run import Run

# By case, then by measure: the value in each run that counts toward the measure.
CaseFigures = dict[str, dict[str, list[float]]]


class Baseline(Struct, frozen=True, kw_only=True):
    """The stored runs that stand as A."""

    commit: str
    behind: int | None  # commits from it to the one that B was built on; None if it was named
    runs: tuple[Run, ...]


class StoredCommit(Struct, frozen=True, kw_only=True):
    commit: str
    figures: CaseFigures


class StoredHistory(Struct, frozen=True, kw_only=True):
    baseline: Baseline | None  # None if nothing is stored yet, or if `agent-a` is given
    earlier: tuple[StoredCommit, ...] = ()  # oldest first, up to the baseline
    default_branch: str = ""  # its name, where that is known


class TrendPoint(Struct, frozen=True, kw_only=True):
    commit: str  # empty for the run at hand
    totals: Mapping[MeasureName, float]  # over B's cases


class Drift(Struct, frozen=True, kw_only=True):
    """A real change since the oldest stored commit, which no single step showed."""

    measure: MeasureName
    since_commit: str
    commits: int  # steps from there to B
    a: float
    b: float


class History(Struct, frozen=True, kw_only=True):
    """What a comparison shows of the default branch."""

    baseline_commit: str | None  # None if A is not a stored commit
    behind: int | None
    stored: tuple[TrendPoint, ...]  # oldest first
    now: TrendPoint  # B
    drifts: tuple[Drift, ...]
