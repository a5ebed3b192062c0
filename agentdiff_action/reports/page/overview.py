"""What the page says of a whole comparison."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.reports.page.causes import CauseChart, cause_chart
from agentdiff_action.reports.page.figures import Figures
from agentdiff_action.reports.page.text import Wording
from agentdiff_action.reports.page.totals import (
    PartRow,
    TotalRow,
    part_rows,
    spending_rows,
    total_rows,
)
from agentdiff_action.reports.page.trend import TrendChart, trend_charts
from agentdiff_action.reports.wording.cause_sentences import finding_sentences
from agentdiff_action.reports.wording.remark_sentences import remark_texts
from agentdiff_action.reports.wording.tally import tally_sentence
from agentdiff_action.reports.wording.total_rows import (
    sensitivity_sentence,
    spending_sentence,
    totals_scope,
)
from agentdiff_action.reports.wording.trends import drifts_sentence
from agentdiff_action.reports.wording.verdict_sentences import (
    detail_sentences,
    gate_sentence,
    headline,
)


class Overview(Struct, frozen=True, kw_only=True):
    labels: dict[Side, str]
    headline: Markup
    tally: Markup
    gates: list[Markup]
    warnings: list[Markup]
    totals: list[TotalRow]
    about_totals: list[Markup]
    spending: list[tuple[str, Figures]]
    findings: list[Markup]
    causes: CauseChart | None
    parts: list[PartRow]
    trends: list[TrendChart]
    drifts: list[Markup]
    notes: list[Markup]


def overview_of(wording: Wording) -> Overview:
    conclusion, comparison = wording.conclusion, wording.comparison
    quoting, paragraphs = wording.quoting, wording.paragraphs
    history = comparison.history
    return Overview(
        labels=wording.labels,
        headline=wording.prose(headline(conclusion, quoting).text),
        tally=wording.prose(tally_sentence(comparison, quoting)),
        gates=gate_sentences(wording),
        warnings=paragraphs(detail_sentences(conclusion, quoting)),
        totals=total_rows(comparison),
        about_totals=paragraphs([totals_scope(comparison), sensitivity_sentence(comparison)]),
        spending=spending_rows(comparison)
        if comparison.has_repeats or spending_sentence(comparison)
        else [],
        findings=paragraphs(finding_sentences(conclusion, quoting)),
        # Without a finding the causes only share out the noise, and a chart would blame them.
        causes=cause_chart(comparison.causes, wording) if comparison.findings else None,
        parts=part_rows(comparison, wording),
        trends=trend_charts(history),
        drifts=paragraphs([drifts_sentence(history)] if history else []),
        notes=paragraphs(remark_texts(conclusion.notes, comparison, quoting)),
    )


def gate_sentences(wording: Wording) -> list[Markup]:
    tripped = wording.conclusion.tripped
    return wording.paragraphs(gate_sentence(gate, wording.quoting) for gate in tripped)
