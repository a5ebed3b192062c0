"""Three or more agents: their table, and the plot of cost against success."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import MEASURES, Measure
from agentdiff_action.model.ranking import Ranking, Standing
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.page.figures import amount
from agentdiff_action.reports.page.geometry import Scale, round_ticks
from agentdiff_action.reports.page.overview import gate_sentences
from agentdiff_action.reports.page.text import Wording, slug
from agentdiff_action.reports.wording.phrases import percent
from agentdiff_action.reports.wording.ranking_sentences import (
    ranking_measures,
    ranking_scope,
)
from agentdiff_action.reports.wording.verdict_sentences import headline

# A label's room, in percent of the plot. The style sheet holds labels to these.
_LABEL_WIDTH = 40
_LABEL_HEIGHT = 7
_MARKER_HEIGHT = 5
_MIN_SUCCESS_RANGE = 0.1


class StandingRow(Struct, frozen=True, kw_only=True):
    standing: Standing
    label: str
    anchor: str | None  # None for the baseline
    figures: list[str]


class Tick(Struct, frozen=True, kw_only=True):
    place: float
    text: str


class Marker(Struct, frozen=True, kw_only=True):
    row: StandingRow
    x: float
    y: float  # from the bottom
    label_y: float
    label_on_left: bool
    description: str


class Plot(Struct, frozen=True, kw_only=True):
    markers: list[Marker]  # from left to right
    across: list[Tick]
    up: list[Tick]


class RankingView(Struct, frozen=True, kw_only=True):
    headline: Markup
    scope: Markup
    gates: list[Markup]
    by: Measure
    columns: list[Measure]
    rows: list[StandingRow]
    plot: Plot | None
    first_shown: str  # a comparison's anchor


def agent_anchor(label: str) -> str:
    return f"agent-{slug(label)}"


def ranking_view(ranking: Ranking, conclusion: Conclusion) -> RankingView:
    first_shown = conclusion.comparison
    columns = [MEASURES[name] for name in ranking_measures(ranking)]
    wording = _wording(conclusion)
    baseline = first_shown.labels["a"]
    rows = [
        StandingRow(
            standing=standing,
            label=printable(standing.label),
            anchor=None if standing.label == baseline else agent_anchor(standing.label),
            figures=[amount(measure, standing.totals.get(measure.name)) for measure in columns],
        )
        for standing in ranking.standings
    ]
    return RankingView(
        headline=wording.prose(headline(conclusion, wording.quoting).text),
        scope=wording.prose(ranking_scope(ranking, wording.quoting)),
        gates=[gate for each in conclusion.candidates for gate in gate_sentences(_wording(each))],
        by=MEASURES[ranking.by],
        columns=columns,
        rows=rows,
        plot=_plot(rows, MEASURES[ranking.by]),
        first_shown=agent_anchor(first_shown.labels["b"]),
    )


def _wording(conclusion: Conclusion) -> Wording:
    return Wording(conclusion, within=agent_anchor(conclusion.comparison.labels["b"]))


def _plot(rows: list[StandingRow], by: Measure) -> Plot | None:
    points = [
        (totals[by.name], 1 - totals["bad-runs"], row)
        for row in rows
        if {by.name, "bad-runs"} <= (totals := row.standing.totals).keys()
    ]
    if not points:
        return None
    costs = round_ticks(0, max(cost for cost, _, _ in points) or 1)
    lowest = min(success for _, success, _ in points)
    successes = round_ticks(min(lowest, 1 - _MIN_SUCCESS_RANGE), 1)
    across, up = Scale(low=0, high=costs[-1]), Scale(low=successes[0], high=successes[-1])

    spots = [(across.place(cost), up.place(success)) for cost, success, _ in points]
    markers: list[Marker] = []
    for (cost, success, row), (x, y) in zip(points, spots, strict=True):
        on_left = x > 100 - _LABEL_WIDTH
        markers.append(
            Marker(
                row=row,
                x=x,
                y=y,
                label_y=_free_height(x, y, on_left, markers, spots),
                label_on_left=on_left,
                description=f"{amount(by, cost)}, {percent(success)} good runs",
            )
        )
    return Plot(
        markers=sorted(markers, key=lambda marker: (marker.x, marker.y)),
        across=[Tick(place=across.place(cost), text=amount(by, cost)) for cost in costs],
        up=[Tick(place=up.place(success), text=percent(success)) for success in successes],
    )


def _free_height(
    x: float, y: float, on_left: bool, placed: list[Marker], spots: list[tuple[float, float]]
) -> float:
    """The height nearest to its marker at which a label covers no other label or marker."""
    left = _left_edge(x, on_left)
    labels = [
        other.label_y
        for other in placed
        if abs(_left_edge(other.x, other.label_on_left) - left) < _LABEL_WIDTH
    ]
    markers = [spot_y for spot_x, spot_y in spots if left < spot_x < left + _LABEL_WIDTH]
    for height in sorted(range(3, 106), key=lambda height: abs(height - y - _LABEL_HEIGHT / 2)):
        clears_labels = all(abs(height - other) >= _LABEL_HEIGHT for other in labels)
        if clears_labels and all(abs(height - other) >= _MARKER_HEIGHT for other in markers):
            return height
    return y


def _left_edge(x: float, on_left: bool) -> float:
    return x - _LABEL_WIDTH if on_left else x
