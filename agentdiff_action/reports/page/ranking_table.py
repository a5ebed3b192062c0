"""Three or more agents: the verdict on them all, and their table."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import MEASURES, SPENT_MEASURES, MeasureName
from agentdiff_action.model.ranking import Standing
from agentdiff_action.model.rules import Verdict
from agentdiff_action.reports.context import Origin
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.page.figure_pairs import figure_text
from agentdiff_action.reports.page.markup import HtmlWriter, agent_anchor
from agentdiff_action.reports.page.ranking_plot import RankingPlot, ranking_plot
from agentdiff_action.reports.page.verdict_banner import (
    VerdictBanner,
    shown_verdict,
    verdict_banner,
)
from agentdiff_action.reports.wording.ranking_sentences import (
    coverage_sentence,
    ranking_measures,
    ranking_scope,
)


class StandingRow(Struct, frozen=True, kw_only=True):
    rank: int
    unbeaten: bool
    label: str
    anchor: str | None  # None for the baseline
    verdict: Verdict | None
    figures: list[str]


class RankingView(Struct, frozen=True, kw_only=True):
    banner: VerdictBanner
    scope: Markup
    coverage: str
    columns: list[str]
    rows: list[StandingRow]
    plot: RankingPlot | None
    first_shown: str  # a comparison's anchor


def ranking_view(conclusion: Conclusion, origin: Origin) -> RankingView | None:
    ranking = conclusion.ranking
    if ranking is None:
        return None
    first_shown = agent_anchor(conclusion.comparison.labels["b"])
    writer = HtmlWriter(conclusion, origin, within=first_shown)
    measures = ranking_measures(ranking)
    candidates = {each.comparison.labels["b"]: each for each in conclusion.candidates}
    estimated = {label for label, each in candidates.items() if each.comparison.estimated_cases}
    return RankingView(
        banner=verdict_banner(writer),
        scope=writer.prose(ranking_scope(ranking, writer.quoting)),
        coverage=coverage_sentence(ranking),
        columns=[MEASURES[name].title for name in measures],
        rows=[
            _row(each, candidates.get(each.label), measures, is_estimate=each.label in estimated)
            for each in ranking.standings
        ],
        plot=ranking_plot(ranking, estimated),
        first_shown=first_shown,
    )


def _row(
    standing: Standing,
    candidate: Conclusion | None,
    measures: list[MeasureName],
    *,
    is_estimate: bool,
) -> StandingRow:
    known = SPENT_MEASURES if is_estimate else measures
    totals = {name: standing.totals.get(name) for name in known}
    return StandingRow(
        rank=standing.rank,
        unbeaten=standing.unbeaten and not is_estimate,
        label=printable(standing.label),
        anchor=agent_anchor(standing.label) if candidate else None,
        verdict=shown_verdict(candidate) if candidate else None,
        figures=[figure_text(name, totals.get(name), is_estimate=is_estimate) for name in measures],
    )
