"""The library's entry point: cases in, a report out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

from agentdiff_action import pipeline
from agentdiff_action.model.outcome import Outcome, Winner
from agentdiff_action.reports.text import summary
from agentdiff_action.settings.comparing import LibrarySettings
from agentdiff_action.settings.file_inputs import ListedCase


@dataclass(frozen=True)
class BenchmarkCase:
    """One task, as each of two agents ran it.

    A side is a path, a list of paths for repeated runs, or a trace already in memory: parsed
    JSON, or what the framework returned. With None or an empty list, the case is unpaired.
    """

    name: str
    agent_a: object
    agent_b: object


class BenchmarkReport:
    """What `run_benchmark` returns."""

    def __init__(self, result: pipeline.Result) -> None:
        self._result = result
        self._comparison = result.comparison

    def __repr__(self) -> str:
        return f"<BenchmarkReport: A {self.wins_a}, B {self.wins_b}, {self.ties} tied>"

    @property
    def outcomes(self) -> list[Outcome]:
        """One for each case, in the order given."""
        return list(self._comparison.outcomes)

    @property
    def wins_a(self) -> int:
        return self._comparison.tally.wins_a

    @property
    def wins_b(self) -> int:
        return self._comparison.tally.wins_b

    @property
    def ties(self) -> int:
        return self._comparison.tally.ties

    @property
    def overall_winner(self) -> Winner | None:
        """`"a"`, `"b"` or `"tie"`; None if no case could be scored."""
        return self._comparison.tally.winner

    def summary(self) -> str:
        """Plain text, for a terminal or a log."""
        return summary(self._comparison)

    def to_markdown(self) -> str:
        """The case table and its tally."""
        from agentdiff_action.reports.comment.ab_table import to_markdown

        return to_markdown(self._comparison)

    def to_json(self) -> str:
        """The JSON report, as text."""
        return self._result.json()


def run_benchmark(
    cases: Iterable[BenchmarkCase], *, workers: int | None = None, tolerance: str | None = None
) -> BenchmarkReport:
    """Score every case. One that cannot be read is an error in the report, and stops nothing.

    `workers` is the size of a thread pool; None is sequential. `tolerance` makes near values
    equal: `"5%"`, or `"latency=10%, tokens=2%"`. A wrong one of either raises `ValueError`.
    """
    options = {"workers": workers, "tolerance": tolerance}
    settings = LibrarySettings.parse_each(
        {name: str(value) for name, value in options.items() if value is not None}
    )
    listed = tuple(
        ListedCase(name=str(case.name), a=_sources(case.agent_a), b=_sources(case.agent_b))
        for case in cases
    )
    return BenchmarkReport(pipeline.compare(replace(settings, cases=listed)))


def _sources(side: object) -> tuple[object, ...]:
    """Return each of a list of paths, or else the one path or trace."""
    if side is None:
        return ()
    if isinstance(side, list | tuple) and all(isinstance(each, str | os.PathLike) for each in side):
        return tuple(side)
    return (side,)
