"""What a terminal or a job's log gets: the summary, then what changed, why, and what it costs."""

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports import causes, claims, trends
from agentdiff_action.reports.escaping import plain_quoting
from agentdiff_action.reports.ranking import ranking_headline, ranking_measures, ranking_scope
from agentdiff_action.reports.remarks import ABOUT_COST, remark_text
from agentdiff_action.reports.text import Paint, aligned, summary, unpainted
from agentdiff_action.reports.totals import sensitivity_sentence, total_rows
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, quantity


def log_text(comparison: Comparison, ranking: Ranking | None, paint: Paint = unpainted) -> str:
    sections = [[summary(comparison, paint)]]
    # Of a single pair with no cost, the summary has said it all.
    if comparison.has_totals_to_show or "cost" in comparison.totals or comparison.history:
        sections.append(_explanation(comparison, paint))
    if ranking:
        sections.append(_ranking(ranking, comparison, paint))
    return "\n\n".join("\n".join(section) for section in sections)


def _explanation(comparison: Comparison, paint: Paint) -> list[str]:
    quoting = plain_quoting(comparison.labels)
    lines = [
        f"{row.title}: {row.a} → {row.b} ({row.change}, {row.evidence})."
        for row in total_rows(comparison)
        if row.measure in ("cost", "score")
    ]
    lines.append(causes.spending_sentence(comparison))
    lines += causes.finding_sentences(comparison, quoting)
    lines.append(causes.lone_tools_sentence(comparison, quoting))
    if claims.claim_of(comparison).basis == "no change":
        lines.append(sensitivity_sentence(comparison))
    if history := comparison.history:
        lines.append(trends.drifts_sentence(history))
        if history.baseline_commit:
            lines.append(f"The baseline is {trends.baseline_phrase(history)}.")
    lines += [
        remark_text(r, comparison, quoting) for r in comparison.remarks if r.about in ABOUT_COST
    ]
    headline = paint(f"{claims.headline(comparison, quoting)}.", "strong")
    return [headline, *(f"- {line}" for line in lines if line)]


def _ranking(ranking: Ranking, comparison: Comparison, paint: Paint) -> list[str]:
    quoting = plain_quoting(comparison.labels)
    measures = ranking_measures(ranking)
    rows = [("rank", "agent", *measures)]
    for standing in ranking.standings:
        totals = standing.totals
        figures = [quantity(m, totals[m]) if m in totals else NOT_RECORDED for m in measures]
        rows.append((str(standing.rank), quoting.name(standing.label), *figures))
    return [
        paint(f"{ranking_headline(ranking, quoting)}.", "strong"),
        *aligned(rows, right_aligned=[0, *range(2, len(rows[0]))]),
        ranking_scope(ranking, quoting),
        f"In the summary above, A is {quoting.side('a')} and B is {quoting.side('b')}.",
    ]
