"""One side's runs of one case → its figures."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.cases.alignment import path_of
from agentdiff_action.model.measures import MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import SideResult
from agentdiff_action.model.run import Run


def is_graded(runs: Sequence[Run]) -> bool:
    return any(run.success is not None for run in runs)


def ungraded(runs: Sequence[Run]) -> list[Run]:
    """For where what the runs say of their success does not count."""
    return [run if run.success is None else replace(run, success=None) for run in runs]


def side_result(runs: tuple[Run, ...], *, judged: bool) -> SideResult | None:
    """Unless the case is `judged`, what a run says of its success does not count."""
    if not runs:
        return None
    counted = runs if judged else ungraded(runs)
    good = tuple(run for run, as_counted in zip(runs, counted, strict=True) if as_counted.is_good)

    values = counted_values(counted)
    figures: dict[MeasureName, float | None] = {}
    for name, measure in MEASURES.items():
        # With no good run, the bad ones' effort is shown, though it counts toward nothing.
        shown = values[name] if good or not measure.is_effort else recorded(runs, measure)
        figures[name] = figure_of(shown, measure) if shown else None

    typical = _typical(good or runs)
    return SideResult(
        runs=runs, good=good, values=values, figures=figures, typical=typical, path=path_of(typical)
    )


def counted_values(runs: Sequence[Run]) -> dict[MeasureName, list[float]]:
    """Each measure's value in the runs that count toward it."""
    good = [run for run in runs if run.is_good]
    return {
        name: recorded(good if measure.is_effort else runs, measure)
        for name, measure in MEASURES.items()
    }


def recorded(runs: Sequence[Run], measure: Measure) -> list[float]:
    """The measure's value in each of the runs that record it."""
    return [value for value in map(measure.read, runs) if value is not None]


def as_if_warm(runs: Sequence[Run], measure: Measure) -> list[float]:
    """The recorded values for a test, in which a cost leaves out the cache's cold start."""
    if measure.name != "cost":
        return recorded(runs, measure)
    return [max(run.cost_usd - run.cold_start_usd, 0) for run in runs if run.cost_usd is not None]


def figure_of(values: Sequence[float], measure: Measure) -> float:
    """What one case's values come to. There must be some."""
    return median(values) if measure.is_effort else mean(values)


def median(values: Sequence[float]) -> float:
    """A whole number stays one, so that it is shown as one."""
    if len(values) == 1:
        return values[0]
    ordered = sorted(values)
    middle = (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
    return int(middle) if middle.is_integer() else middle


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _typical(runs: Sequence[Run]) -> Run:
    """The run of lower-median length, among those with a path if any has one."""
    with_path = [run for run in runs if run.step_count is not None] or runs
    by_length = sorted(with_path, key=lambda run: len(run.steps))
    return by_length[(len(by_length) - 1) // 2]
