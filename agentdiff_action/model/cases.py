"""What is compared: each case's runs, on each side."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.run import Run

Side = Literal["a", "b"]

SIDES: tuple[Side, ...] = ("a", "b")
OTHER: Mapping[Side, Side] = {"a": "b", "b": "a"}
LETTERS: Mapping[Side, str] = {"a": "A", "b": "B"}


class Problem(Struct, frozen=True, kw_only=True):
    """Why a trace could not be read. `reason` is our own text, worded to follow `file`."""

    file: str
    reason: str
    missing: bool = False


class RunSet(Struct, frozen=True, kw_only=True):
    """One agent's runs of one case, and the files of it that could not be read."""

    runs: tuple[Run, ...] = ()
    problems: tuple[Problem, ...] = ()


class Case(Struct, frozen=True, kw_only=True):
    name: str
    a: RunSet
    b: RunSet
    renamed_from: str = ""  # its name in A, if the test has moved or was renamed since
    budget: Mapping[MeasureName, float] = {}  # in place of the suite's, measure by measure

    def map_runs(self, function: Callable[[Run], Run]) -> "Case":
        """Return the case with each run of both sides replaced by what `function` makes of it."""
        a, b = (replace(side, runs=tuple(map(function, side.runs))) for side in (self.a, self.b))
        return replace(self, a=a, b=b)
