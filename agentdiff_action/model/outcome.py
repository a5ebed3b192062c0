"""One case's verdict, and the reasons for it."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.cases import Problem, Side
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.run import Estimation, Run, RunSource, Step

Winner = Literal["a", "b", "tie"]
# A case is "lost" if all of a side's runs were set aside, and "never-started" if it is a new test
# that fails before it calls a model.
Status = Literal["scored", "unpaired", "unread", "lost", "never-started"]
SurplusKind = Literal["failed", "repeated", "called"]


class Path(Struct, frozen=True, kw_only=True):
    """A run's steps, with each turn's tools in name order, so that finishing order is no change."""

    steps: tuple[Step, ...]
    keys: list[str]  # what each step is matched by
    repeats: frozenset[int]  # the places of calls that had already succeeded with these arguments


class Stretch(Struct, frozen=True, kw_only=True):
    """Places in two paths that match one for one, or where the paths differ."""

    equal: bool
    a: range
    b: range


class AlignedRun(Struct, frozen=True, kw_only=True):
    """A run's path, matched up with that of the other side's typical run."""

    run: Run
    path: Path
    alignment: tuple[Stretch, ...]  # empty unless both paths are recorded


class SideResult(Struct, frozen=True, kw_only=True):
    """One side's runs of one case."""

    runs: tuple[Run, ...]
    good: tuple[Run, ...]
    values: Mapping[MeasureName, list[float]]  # in each run that counts toward the totals
    figures: Mapping[MeasureName, float | None]  # effort is of the bad runs if none is good
    typical: Run  # the run that stands for the others when paths are compared
    path: Path  # the typical run's

    @property
    def bad(self) -> int:
        return len(self.runs) - len(self.good)

    @property
    def bad_share(self) -> Fraction:
        return Fraction(self.bad, len(self.runs))


class Surplus(Struct, frozen=True, kw_only=True):
    """Calls that the loser made beyond the winner's. `tool` is None for the model."""

    kind: SurplusKind
    tool: str | None
    times: int
    winner_has_some: bool  # such calls, or such failures


class TimeSink(Struct, frozen=True, kw_only=True):
    """Where most of the loser's further time went. `tool` is None for the model."""

    tool: str | None


class Lead(Struct, frozen=True, kw_only=True):
    """Why the dimensions went to the winner. Gaps are the medians'; the rest, the typical runs'."""

    gaps: Mapping[MeasureName, float]
    surpluses: tuple[Surplus, ...]  # the weightiest first
    tokens_mostly: Literal["input", "output"] | None
    time_sink: TimeSink | None


class Forfeit(Struct, frozen=True, kw_only=True):
    """How a lone bad run ended, against a side whose runs are all good."""

    steps: int
    fatal_step: Step | None
    never_called: tuple[str, ...]


class Outcome(Struct, frozen=True, kw_only=True):
    """One case's verdict. Public: `name`, `winner`, `error` and the two `dimensions_won_`."""

    name: str
    a: SideResult | None
    b: SideResult | None
    status: Status
    problems_a: tuple[Problem, ...] = ()
    problems_b: tuple[Problem, ...] = ()
    winner: Winner | None = None
    won_a: tuple[MeasureName, ...] = ()
    won_b: tuple[MeasureName, ...] = ()
    decided_by_bad_runs: bool = False
    reason: Lead | Forfeit | None = None
    tdi: float | None = None
    alignment: tuple[Stretch, ...] = ()  # empty unless both paths are recorded
    # Each side's runs other than the typical one, those that are set aside too.
    other_runs: Mapping[Side, tuple[AlignedRun, ...]] = {}
    distance: float = 0  # how far apart the sides' figures are, to put cases in order
    causes: tuple[Cause, ...] = ()  # the largest first, by cost where there is one
    budget: Mapping[MeasureName, float] = {}  # the case's own limits
    renamed_from: str = ""
    # Runs that say nothing about the agent, such as those that the provider ended.
    set_aside_a: tuple[Run, ...] = ()
    set_aside_b: tuple[Run, ...] = ()
    # A against the one run of B that went over its budget, failed or ran away, where B's typical
    # run would hide that.
    focus: "Outcome | None" = None

    def __repr__(self) -> str:
        return f"<Outcome {self.name!r}: winner={self.winner!r}, error={self.error!r}>"

    @property
    def dimensions_won_a(self) -> int:
        return len(self.won_a)

    @property
    def dimensions_won_b(self) -> int:
        return len(self.won_b)

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.problems_a + self.problems_b

    @property
    def error(self) -> str | None:
        return "; ".join(f"{problem.file} {problem.reason}" for problem in self.problems) or None

    @property
    def is_error(self) -> bool:
        return self.status in ("unread", "never-started")

    @property
    def unpaired(self) -> bool:
        return self.status == "unpaired"

    @property
    def estimations(self) -> list[Estimation]:
        return [run.estimation for run in self.b.runs if run.estimation] if self.b else []

    @property
    def source(self) -> RunSource:
        """Where B's figures come from."""
        sources = {run.source for run in self.b.runs} if self.b else set()
        if "estimated" in sources:
            return "estimated"
        return "unchanged" if sources == {"unchanged"} else "live"

    @property
    def broke(self) -> bool:
        """Whether all of A's runs are good, and B's are all bad or missing."""
        if self.a is None or self.a.bad or self.problems_a or self.status == "lost":
            return False
        if not all(problem.missing for problem in self.problems_b):
            return False  # a file that cannot be read says nothing of the agent
        return self.b is None or not self.b.good

    @property
    def scored_sides(self) -> tuple[SideResult, SideResult] | None:
        """A and B; None for an error or an unpaired case."""
        if self.winner is None or self.a is None or self.b is None:
            return None
        return self.a, self.b

    @property
    def winning_side(self) -> Side | None:
        return None if self.winner == "tie" else self.winner

    @property
    def size_of_difference(self) -> tuple[bool, float]:
        """Orders cases: a bad run outweighs any figure."""
        if self.a is None or self.b is None:
            return False, 0
        return self.a.figures["bad-runs"] != self.b.figures["bad-runs"], self.distance

    def side(self, side: Side) -> SideResult | None:
        return self.a if side == "a" else self.b

    def set_aside(self, side: Side) -> tuple[Run, ...]:
        return self.set_aside_a if side == "a" else self.set_aside_b

    def won(self, side: Side) -> tuple[MeasureName, ...]:
        return self.won_a if side == "a" else self.won_b


def majority(for_a: int, for_b: int) -> Winner:
    if for_a == for_b:
        return "tie"
    return "a" if for_a > for_b else "b"
