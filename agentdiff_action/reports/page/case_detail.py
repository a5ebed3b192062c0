"""What the script is told of each case: why it went as it did, its figures and its runs."""

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.cases import SIDES, Side
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.page.cause_chart import CauseChart, cause_chart
from agentdiff_action.reports.page.figure_pairs import FigurePair, case_figure_pairs
from agentdiff_action.reports.page.markup import HtmlWriter
from agentdiff_action.reports.page.run_detail import (
    SideDetail,
    StepNames,
    position_of,
    side_detail,
)
from agentdiff_action.reports.wording.case_sentences import outcome_sentences, why
from agentdiff_action.reports.wording.fact_sentences import describe
from agentdiff_action.reports.wording.phrases import index


class FocusDetail(Struct, frozen=True, kw_only=True):
    """The run of B that a case opens on, since the typical one would hide what happened."""

    run: int
    sentence: Markup
    causes: CauseChart | None


class CaseDetail(Struct, frozen=True, kw_only=True, omit_defaults=True):
    alerts: list[Markup]  # its spikes and overruns
    reasons: list[Markup]
    figures: dict[MeasureName, FigurePair]
    sides: dict[Side, SideDetail]
    causes: CauseChart | None = None
    focus: FocusDetail | None = None
    tdi: str = ""
    former_anchor: str = ""  # so that a link from before a rename still opens it

    @property
    def sentences(self) -> list[Markup]:
        return [*self.alerts, *([self.focus.sentence] if self.focus else []), *self.reasons]


class MeasureInfo(Struct, frozen=True, kw_only=True):
    title: str
    is_effort: bool
    higher_is_better: bool


class CaseDetails(Struct, frozen=True, kw_only=True):
    """One comparison's cases, and what they have in common."""

    labels: dict[Side, str]
    measures: dict[MeasureName, MeasureInfo]
    step_names: list[tuple[str, str]]  # each a kind and a name
    cases: list[CaseDetail]  # in the table's order


def case_details(writer: HtmlWriter) -> CaseDetails:
    comparison = writer.comparison
    has_baseline = comparison.has_baseline
    alerts: dict[str, list[Spike | Overrun]] = {outcome.name: [] for outcome in comparison.outcomes}
    for flagged in (comparison.spikes, comparison.overruns):
        for fact in flagged:
            alerts[fact.case].append(fact)

    step_names = StepNames()
    cases = [
        _case_detail(outcome, alerts[outcome.name], step_names, writer, has_baseline=has_baseline)
        for outcome in writer.conclusion.cases
    ]
    return CaseDetails(
        labels=writer.labels,
        measures={
            name: MeasureInfo(
                title=each.title, is_effort=each.is_effort, higher_is_better=each.higher_is_better
            )
            for name, each in MEASURES.items()
        },
        step_names=step_names.printable(),
        cases=cases,
    )


def _case_detail(
    outcome: Outcome,
    alerts: list[Spike | Overrun],
    step_names: StepNames,
    writer: HtmlWriter,
    *,
    has_baseline: bool,
) -> CaseDetail:
    figures = case_figure_pairs(outcome, writer.comparison.rules)
    is_compared = has_baseline or not outcome.unpaired
    return CaseDetail(
        alerts=writer.paragraphs(
            f"{describe(replace(fact, case='this case'), writer.quoting)}." for fact in alerts
        ),
        reasons=writer.paragraphs(
            outcome_sentences(outcome, writer.quoting) if is_compared else []
        ),
        figures=figures,
        sides={
            side: side_detail(outcome, side, list(figures), step_names, writer)
            for side in SIDES
            if outcome.side(side)
        },
        causes=_causes(outcome, writer),
        focus=_focus_detail(outcome, writer),
        tdi="" if outcome.tdi is None or outcome.source != "live" else index(outcome.tdi),
        former_anchor=outcome.renamed_from and writer.anchor(outcome.renamed_from),
    )


def _causes(outcome: Outcome, writer: HtmlWriter) -> CauseChart | None:
    """Return the chart, unless it would show a run that failed early as a saving."""
    only_b_failed = outcome.a and outcome.a.good and outcome.b and not outcome.b.good
    if only_b_failed and sum(cause.tokens for cause in outcome.causes) <= 0:
        return None
    return cause_chart(outcome.causes, writer, is_estimate=outcome.source == "estimated")


def _focus_detail(outcome: Outcome, writer: HtmlWriter) -> FocusDetail | None:
    focus, quoting = outcome.focus, writer.quoting
    if focus is None or focus.b is None:
        return None
    position = position_of(focus.b.typical, outcome, "b")
    reason = why(focus, quoting) if focus.source == "live" else ""
    opening = f"Run {position + 1:,} of {quoting.side('b')} stands out"
    return FocusDetail(
        run=position,
        sentence=writer.prose(f"{opening}: {reason}" if reason else f"{opening}."),
        causes=_causes(focus, writer),
    )
