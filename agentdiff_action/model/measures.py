"""The table of measures. Adding a measure is adding a row."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.run import Run

MeasureName = Literal["steps", "wasted", "tokens", "latency", "bad-runs", "cost", "score"]
Unit = Literal["count", "ms", "usd", "share", "points"]


class Measure(Struct, frozen=True, kw_only=True):
    name: MeasureName
    title: str
    unit: Unit  # which also says how it is formatted
    read: Callable[[Run], float | None]
    votes: bool = False  # in a case's verdict
    higher_is_better: bool = False
    # Effort counts in good runs only, as the cases' medians added up. Anything else tells how
    # well the runs went, and is the mean of all runs.
    is_effort: bool = True
    resolution: float = 1  # the least amount that matters, in its unit

    def total(self, figures: Sequence[float]) -> float:
        """Of several cases."""
        return math.fsum(figures) / (1 if self.is_effort else len(figures))


def _steps(run: Run) -> int | None:
    return None if run.partial else run.step_count


def _wasted(run: Run) -> int | None:
    return None if run.partial else run.wasted


def _tokens(run: Run) -> int | None:
    return None if run.partial else run.tokens


def _latency_ms(run: Run) -> int | None:
    return run.latency_ms


def _cost_usd(run: Run) -> float | None:
    return run.cost_usd


def _score(run: Run) -> float | None:
    return run.score


def _badness(run: Run) -> int:
    return 0 if run.is_good else 1


_TABLE = (
    Measure(name="steps", title="Steps", unit="count", read=_steps, votes=True),
    Measure(name="wasted", title="Wasted", unit="count", read=_wasted, votes=True),
    Measure(name="tokens", title="Tokens", unit="count", read=_tokens, votes=True),
    Measure(name="latency", title="Latency", unit="ms", read=_latency_ms, votes=True),
    Measure(name="bad-runs", title="Bad runs", unit="share", read=_badness, is_effort=False),
    Measure(name="cost", title="Cost", unit="usd", read=_cost_usd, resolution=1e-6),
    Measure(
        name="score",
        title="Score",
        unit="points",
        read=_score,
        higher_is_better=True,
        is_effort=False,
    ),
)

MEASURES: Mapping[MeasureName, Measure] = {measure.name: measure for measure in _TABLE}
# What a reader wants to know first. Any other measure follows, in the table's order.
_FOREMOST: tuple[MeasureName, ...] = ("bad-runs", "score", "cost", "tokens")
BY_IMPORTANCE: tuple[MeasureName, ...] = tuple(dict.fromkeys((*_FOREMOST, *MEASURES)))
SPENT_MEASURES: tuple[MeasureName, ...] = ("tokens", "cost")  # those that a provider bills
DIMENSIONS: tuple[MeasureName, ...] = tuple(measure.name for measure in _TABLE if measure.votes)
