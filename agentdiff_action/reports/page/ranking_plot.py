"""The plot of each agent's success against its cost.

A point is marked with a letter, and the legend has its name, so names of any length fit a phone.
"""

from collections.abc import Container
from string import ascii_uppercase

from msgspec import Struct

from agentdiff_action.model.measures import MEASURES
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.page.figure_pairs import figure_text
from agentdiff_action.reports.page.geometry import Scale, round_ticks
from agentdiff_action.reports.wording.phrases import amount_of, percent

_MIN_SUCCESS_RANGE = 0.1
_NEAR = 9  # percent of the plot, within which points share one label


class Tick(Struct, frozen=True, kw_only=True):
    place: float
    text: str


class Marker(Struct, frozen=True, kw_only=True):
    key: str
    label: str
    description: str
    unbeaten: bool
    x: float
    y: float  # from the bottom


class RankingPlot(Struct, frozen=True, kw_only=True):
    title: str
    markers: list[Marker]  # in the ranking's order
    clusters: list[list[Marker]]
    not_plotted: list[str]
    across: list[Tick]
    up: list[Tick]


def ranking_plot(ranking: Ranking, estimated: Container[str]) -> RankingPlot | None:
    """Return the plot, or None unless two agents have both a cost and a known share of good runs.

    An agent with `estimated` cases has none: an estimate cannot see how the model would behave.
    """
    by = ranking.by
    points = {
        standing.label: (standing, standing.totals[by], 1 - standing.totals["bad-runs"])
        for standing in ranking.standings
        if by in standing.totals and "bad-runs" in standing.totals
        if standing.label not in estimated
    }
    if len(points) < 2:
        return None
    costs = round_ticks(0, max(cost for _, cost, _ in points.values()) or 1)
    lowest = min(success for _, _, success in points.values())
    successes = round_ticks(min(lowest, 1 - _MIN_SUCCESS_RANGE), 1)
    across, up = Scale(low=0, high=costs[-1]), Scale(low=successes[0], high=successes[-1])
    markers = [
        Marker(
            key=_key(position),
            label=printable(standing.label),
            description=f"{percent(success)} good runs, {amount_of(by, cost)}",
            unbeaten=standing.unbeaten,
            x=across.place(cost),
            y=up.place(success),
        )
        for position, (standing, cost, success) in enumerate(points.values())
    ]
    return RankingPlot(
        title=f"Good runs against {MEASURES[by].title.lower()}",
        markers=markers,
        clusters=_clusters(markers),
        not_plotted=[printable(s.label) for s in ranking.standings if s.label not in points],
        across=[Tick(place=across.place(cost), text=figure_text(by, cost)) for cost in costs],
        up=[Tick(place=up.place(success), text=percent(success)) for success in successes],
    )


def _key(position: int) -> str:
    """Return A to Z, then A1 to Z1, and so on."""
    rounds, letter = divmod(position, len(ascii_uppercase))
    return f"{ascii_uppercase[letter]}{rounds or ''}"


def _clusters(markers: list[Marker]) -> list[list[Marker]]:
    """Group the points that are too close for a label each, from left to right."""
    clusters: list[list[Marker]] = []
    for marker in sorted(markers, key=lambda marker: marker.x):
        for cluster in clusters:
            if marker.x - cluster[0].x < _NEAR and abs(marker.y - cluster[0].y) < _NEAR:
                cluster.append(marker)
                break
        else:
            clusters.append([marker])
    return clusters
