"""What the page says of a whole comparison."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.reports.page.cause_chart import CauseChart, cause_chart
from agentdiff_action.reports.page.markup import HtmlWriter
from agentdiff_action.reports.page.totals_table import (
    DrawnPart,
    DrawnTotal,
    drawn_parts,
    drawn_totals,
)
from agentdiff_action.reports.page.trend_chart import TrendChart, trend_charts
from agentdiff_action.reports.page.verdict_banner import VerdictBanner, verdict_banner
from agentdiff_action.reports.wording.cause_sentences import finding_sentences
from agentdiff_action.reports.wording.remark_sentences import error_lines, remark_texts
from agentdiff_action.reports.wording.tally import tally_sentence
from agentdiff_action.reports.wording.total_rows import (
    sensitivity_sentence,
    spending_sentence,
    totals_scope,
)
from agentdiff_action.reports.wording.trends import drifts_sentence
from agentdiff_action.reports.wording.verdict_sentences import headline

_MAX_ERRORS = 10  # each is in its case too


class Overview(Struct, frozen=True, kw_only=True):
    labels: dict[Side, str]
    banner: VerdictBanner
    between_peers: bool
    tally: Markup
    totals: list[DrawnTotal]
    about_totals: Markup
    findings: list[Markup]
    findings_are_untested: bool
    causes: CauseChart | None
    parts: list[DrawnPart]
    trends: list[TrendChart]
    drifts: list[Markup]
    notes: list[Markup]


def overview_of(writer: HtmlWriter, *, is_candidate: bool) -> Overview:
    conclusion, comparison, quoting = writer.conclusion, writer.comparison, writer.quoting
    history = comparison.history
    is_estimate = bool(comparison.estimated_cases)
    about_totals = [spending_sentence(comparison)]
    if not comparison.compares_effort:  # else each row says which cases it covers
        about_totals.append(totals_scope(comparison))
    if conclusion.is_quiet:
        about_totals.append(sensitivity_sentence(comparison))
    told = headline(conclusion, quoting).causes
    # Without a finding the causes only share out the noise, and a chart would blame them.
    causes = comparison.causes if conclusion.findings else ()
    chart = cause_chart(causes, writer, is_estimate=is_estimate)
    errors = error_lines(conclusion.cases, quoting)[:_MAX_ERRORS]
    return Overview(
        labels=writer.labels,
        banner=verdict_banner(writer, is_candidate=is_candidate),
        between_peers=conclusion.between_peers,
        tally=writer.prose(tally_sentence(comparison, quoting)),
        totals=drawn_totals(conclusion),
        about_totals=writer.prose("" if is_estimate else " ".join(filter(None, about_totals))),
        findings=writer.paragraphs(
            finding_sentences(conclusion, quoting, told, is_advised=conclusion.asks_for_a_fix)
        ),
        findings_are_untested=conclusion.findings_are_untested,
        causes=chart if chart and len(chart.rows) > 1 else None,  # one bar only repeats its finding
        parts=drawn_parts(writer),
        trends=trend_charts(comparison),
        drifts=writer.paragraphs([drifts_sentence(history)] if history else []),
        notes=writer.paragraphs([*errors, *remark_texts(conclusion.notes, comparison, quoting)]),
    )
