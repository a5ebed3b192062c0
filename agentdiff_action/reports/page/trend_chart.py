"""Each total over the stored commits, as a small chart."""

from msgspec import Struct

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.history import History
from agentdiff_action.model.measures import MEASURES, SPENT_MEASURES, Measure
from agentdiff_action.reports.page.figure_pairs import figure_text
from agentdiff_action.reports.page.geometry import Scale
from agentdiff_action.reports.wording.trends import short_commit

_MIN_RANGE = 0.25  # of the highest value, so that a flat line's jitter is not drawn as a cliff


class ChartPoint(Struct, frozen=True, kw_only=True):
    x: float
    y: float  # from the bottom
    commit: str  # empty for the run at hand
    value: str


class TrendChart(Struct, frozen=True, kw_only=True):
    title: str
    points: list[ChartPoint]
    drifts: bool


def trend_charts(comparison: Comparison) -> list[TrendChart]:
    history, is_estimate = comparison.history, bool(comparison.estimated_cases)
    if history is None:
        return []
    charts = [_chart(history, measure, is_estimate=is_estimate) for measure in MEASURES.values()]
    return [chart for chart in charts if chart]


def _chart(history: History, measure: Measure, *, is_estimate: bool) -> TrendChart | None:
    commits = list(history.stored)
    if not is_estimate or measure.name in SPENT_MEASURES:
        commits.append(history.now)
    values = {
        place: commit.totals[measure.name]
        for place, commit in enumerate(commits)
        if measure.name in commit.totals
    }
    if len(values) < 2 or not any(values.values()):
        return None
    low, high = min(values.values()), max(values.values())
    margin = max(abs(high) * _MIN_RANGE - (high - low), 0) / 2
    across, up = Scale(low=0, high=len(commits) - 1), Scale(low=low - margin, high=high + margin)
    points = [
        ChartPoint(
            x=across.place(place),
            y=up.place(value),
            commit=short_commit(commits[place].commit),
            value=figure_text(
                measure.name, value, is_estimate=is_estimate and place == len(history.stored)
            ),
        )
        for place, value in values.items()
    ]
    drifts = any(drift.measure == measure.name for drift in history.drifts)
    return TrendChart(title=measure.title, points=points, drifts=drifts)
