"""The suite's totals and the parts of its tokens, each with its interval."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, MeasureName
from agentdiff_action.model.totals import Part, Total
from agentdiff_action.reports.page.figure_pairs import (
    ChangeTone,
    FigurePair,
    as_estimate,
    tone_of,
)
from agentdiff_action.reports.page.geometry import Whisker, around_zero, in_logarithms, whisker
from agentdiff_action.reports.page.markup import HtmlWriter
from agentdiff_action.reports.wording.phrases import quantity, signed, signed_percent
from agentdiff_action.reports.wording.total_rows import (
    TotalRow,
    measure_title,
    suite_run_rows,
    typical_text,
)

# How far an axis reaches at the least, so that a tiny change is drawn as one.
_MIN_SHARE_REACH = 0.1
_MIN_POINTS_REACH = 0.5


class DrawnTotal(Struct, frozen=True, kw_only=True):
    title: str
    figures: FigurePair  # with a tone only where the change is real
    note: str = ""
    typical: str = ""
    whisker: Whisker | None = None
    evidence: str = ""


class DrawnPart(Struct, frozen=True, kw_only=True):
    label: Markup
    effect: str
    size: str
    whisker: Whisker
    tone: ChangeTone


def drawn_totals(conclusion: Conclusion) -> list[DrawnTotal]:
    """Return the rows of the comment's totals, or B's own figures where there is no baseline."""
    comparison = conclusion.comparison
    if comparison.has_baseline:
        return [_drawn_total(row, conclusion) for row in suite_run_rows(conclusion)]
    return [
        DrawnTotal(
            title=measure_title(name, comparison),
            figures=FigurePair(b=quantity(name, comparison.totals_of_b[name])),
        )
        for name in BY_IMPORTANCE
        if name in comparison.totals_of_b
    ]


def drawn_parts(writer: HtmlWriter) -> list[DrawnPart]:
    """Return the parts that really changed. An estimate has no noise to test them against."""
    if writer.comparison.estimated_cases:
        return []
    return [_drawn_part(p, writer) for p in writer.comparison.parts if p.evidence == "real"]


def _drawn_total(row: TotalRow, conclusion: Conclusion) -> DrawnTotal:
    comparison = conclusion.comparison
    if comparison.estimated_cases:
        figures = FigurePair(a=row.a, b=as_estimate(row.b), change=row.change)
        return DrawnTotal(title=row.title, figures=figures, evidence=row.evidence)

    total = comparison.totals.get(row.measure)
    spent = next((each for each in conclusion.spending if each.measure == row.measure), None)
    is_worse = spent.is_worse if spent else bool(total and total.worse)
    tone = tone_of(row.change, is_worse=is_worse) if row.stands_out else ""
    typical = typical_text(total) if total else ""
    return DrawnTotal(
        title=row.title,
        figures=FigurePair(a=row.a, b=row.b, change=row.change, tone=tone),
        note=_cases_covered(total, comparison, is_spending=spent is not None) if total else "",
        typical=typical,
        whisker=_whisker(total, comparison) if total and typical else None,
        evidence=row.evidence,
    )


def _cases_covered(total: Total, comparison: Comparison, *, is_spending: bool) -> str:
    """Return which cases a total leaves out, and how many of the rest were not run again."""
    notes, scored = [], comparison.tally.scored
    covered = _cases_that_record(total.measure, comparison) if is_spending else total.cases
    if covered < scored:
        notes.append(f"{covered:,} of {scored:,} cases")
    if unchanged := total.cases - total.tested_cases:
        notes.append(f"{unchanged:,} unchanged")
    return ", ".join(notes)


def _cases_that_record(measure: MeasureName, comparison: Comparison) -> int:
    """Return the number of cases in which both sides record it, be it only in a bad run."""
    read = MEASURES[measure].read
    return sum(
        all(any(read(run) is not None for run in side.runs) for side in sides)
        for outcome in comparison.outcomes
        if (sides := outcome.scored_sides)
    )


def _whisker(total: Total, comparison: Comparison) -> Whisker | None:
    """Return a total's interval. Changes in effort are shares, and so have one axis."""
    if total.typical is None:
        return None
    if not MEASURES[total.measure].is_effort:
        return whisker(total.typical, around_zero([total.typical], at_least=_MIN_POINTS_REACH))
    efforts = [
        in_logarithms(other.typical)
        for other in comparison.totals.values()
        if other.typical and typical_text(other) and MEASURES[other.measure].is_effort
    ]
    return whisker(in_logarithms(total.typical), around_zero(efforts, at_least=_MIN_SHARE_REACH))


def _drawn_part(part: Part, writer: HtmlWriter) -> DrawnPart:
    unit = "calls" if part.kind == "calls" else "tokens"
    size = f"{signed('tokens', part.size.change)} {unit}"
    ends = [signed("tokens", end) for end in part.size.interval or ()]
    if len(set(ends)) > 1:
        size += f" ({' to '.join(ends)})"
    effect = signed_percent(part.effect)
    return DrawnPart(
        label=writer.cause_label(part.kind, part.name),
        effect=effect,
        size=size,
        whisker=whisker(part.size, around_zero([part.size])),
        tone=tone_of(effect, is_worse=part.size.change > 0),
    )
