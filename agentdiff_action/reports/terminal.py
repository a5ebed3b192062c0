"""What a terminal or a job's log gets: the summary, what changed and why, and last the verdict."""

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports.escaping import Quoting, plain_quoting
from agentdiff_action.reports.text import Paint, aligned, summary, unpainted
from agentdiff_action.reports.wording import trends, verdict_sentences
from agentdiff_action.reports.wording.cause_sentences import finding_sentences
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, quantity
from agentdiff_action.reports.wording.ranking_sentences import ranking_measures, ranking_scope
from agentdiff_action.reports.wording.remark_sentences import ABOUT_COST, remark_texts
from agentdiff_action.reports.wording.total_rows import (
    sensitivity_sentence,
    spending_sentence,
    suite_run_rows,
)


def terminal_text(conclusion: Conclusion, paint: Paint = unpainted) -> str:
    comparison = conclusion.comparison
    quoting = plain_quoting(comparison.labels, comparison)
    sections = [
        [summary(comparison, paint)],
        [f"- {line}" for line in _explanation(conclusion, quoting) if line],
        _ranking(conclusion.ranking, quoting) if conclusion.ranking else [],
        [verdict_line(conclusion, paint)],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def verdict_line(conclusion: Conclusion, paint: Paint = unpainted) -> str:
    comparison = conclusion.comparison
    quoting = plain_quoting(comparison.labels, comparison)
    verdict = paint(f"Verdict: {conclusion.verdict}.", "error" if conclusion.failed else "strong")
    sentences = [f"{verdict_sentences.headline(conclusion, quoting).text}."]
    if conclusion.verdict == "inconclusive":
        sentences.append(verdict_sentences.advice(conclusion, quoting))
    if conclusion.waiver or conclusion.escalation:
        sentences.append(verdict_sentences.acceptance(conclusion, quoting))
    return " ".join([verdict, *filter(None, sentences)])


def _explanation(conclusion: Conclusion, quoting: Quoting) -> list[str]:
    comparison = conclusion.comparison
    # With repeats, the summary's medians differ from what a suite run spends.
    has_repeats = any(outcome.b and len(outcome.b.runs) > 1 for outcome in comparison.outcomes)
    lines = [
        f"{row.title} per suite run: {row.a} → {row.b} ({row.change}, {row.evidence})."
        for row in suite_run_rows(conclusion)
        if row.measure == "cost" or (row.measure == "tokens" and has_repeats)
    ]
    lines += [
        f"{row.title}: {row.a} → {row.b} ({row.change}, {row.evidence})."
        for row in suite_run_rows(conclusion)
        if row.measure == "score"
    ]
    lines.append(spending_sentence(comparison))
    if conclusion.is_quiet and comparison.has_totals_to_show:
        lines.append(sensitivity_sentence(comparison))
    if history := comparison.history:
        lines.append(trends.drifts_sentence(history))
        if history.baseline_commit:
            lines.append(f"The baseline is {trends.baseline_phrase(history)}.")
    if comparison.has_totals_to_show:  # of a single pair, the summary has said enough
        on_cost = [remark for remark in conclusion.notes if remark.about in ABOUT_COST]
        lines += remark_texts(on_cost, comparison, quoting)
    told = verdict_sentences.headline(conclusion, quoting).causes
    lines += finding_sentences(conclusion, quoting, told)
    return lines + verdict_sentences.detail_sentences(conclusion, quoting)


def _ranking(ranking: Ranking, quoting: Quoting) -> list[str]:
    measures = ranking_measures(ranking)
    rows = [("rank", "agent", *measures)]
    for standing in ranking.standings:
        totals = standing.totals
        figures = [quantity(m, totals[m]) if m in totals else NOT_RECORDED for m in measures]
        rows.append((str(standing.rank), quoting.name(standing.label), *figures))
    return [
        *aligned(rows, right_aligned=[0, *range(2, len(rows[0]))]),
        ranking_scope(ranking, quoting),
        f"In the summary above, A is {quoting.side('a')} and B is {quoting.side('b')}.",
    ]
