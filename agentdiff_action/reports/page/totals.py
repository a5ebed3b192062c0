"""The totals and the tokens' parts with their intervals, and what a pass spends."""

from collections.abc import Callable
from operator import attrgetter

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.causes import Spending
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import MEASURES
from agentdiff_action.model.totals import Part, Total
from agentdiff_action.reports.page.figures import Figures, Tone
from agentdiff_action.reports.page.geometry import Whisker, around_zero, in_logarithms, whisker
from agentdiff_action.reports.page.text import Wording
from agentdiff_action.reports.wording import total_rows as totals
from agentdiff_action.reports.wording.cause_sentences import cause_label
from agentdiff_action.reports.wording.phrases import (
    NOT_RECORDED,
    dollars,
    number,
    percent,
    quantity,
    signed,
    signed_percent,
)

# How far an axis reaches at the least, so that a tiny change is drawn as one.
_MIN_SHARE_REACH = 0.1
_MIN_POINTS_REACH = 0.5

# Each figure's title, how it is read, and how it is written.
_SPENDING: list[tuple[str, Callable[[Spending], float | None], Callable[[float], str]]] = [
    ("Tokens", attrgetter("tokens"), lambda tokens: number(round(tokens))),
    ("Cost", attrgetter("cost_usd"), dollars),
    ("Cost per success", attrgetter("cost_per_success_usd"), dollars),
    ("Input cached", attrgetter("cached_share"), percent),
]


class TotalRow(Struct, frozen=True, kw_only=True):
    title: str
    figures: Figures  # with a tone only where the change is real
    note: str = ""
    typical: str = ""
    whisker: Whisker | None = None
    evidence: str = ""


class PartRow(Struct, frozen=True, kw_only=True):
    label: Markup
    effect: str
    size: str
    whisker: Whisker
    tone: Tone


def total_rows(comparison: Comparison) -> list[TotalRow]:
    if comparison.awaits_baseline:
        return [
            TotalRow(
                title=totals.measure_title(name, comparison),
                figures=Figures(a=NOT_RECORDED, b=quantity(name, total)),
            )
            for name, total in comparison.totals_of_b.items()
        ]
    return [_total_row(row, comparison) for row in totals.total_rows(comparison)]


def _total_row(row: totals.TotalRow, comparison: Comparison) -> TotalRow:
    total, scored = comparison.totals[row.measure], comparison.tally.scored
    tone: Tone = ""
    if row.stands_out:
        tone = "worse" if total.worse else "better"
    return TotalRow(
        title=row.title,
        figures=Figures(a=row.a, b=row.b, change=row.change, tone=tone),
        note=f"{total.cases:,} of {scored:,} cases" if total.cases < scored else "",
        typical=row.typical,
        whisker=_whisker(total, comparison),
        evidence=row.evidence,
    )


def _whisker(total: Total, comparison: Comparison) -> Whisker | None:
    """Changes in effort are shares, and so can have one axis. Any other has its own."""
    if total.typical is None or total.typical.interval is None:
        return None
    if not MEASURES[total.measure].is_effort:
        return whisker(total.typical, around_zero([total.typical], at_least=_MIN_POINTS_REACH))
    efforts = [
        in_logarithms(other.typical)
        for other in comparison.totals.values()
        if other.typical and MEASURES[other.measure].is_effort
    ]
    return whisker(in_logarithms(total.typical), around_zero(efforts, at_least=_MIN_SHARE_REACH))


def part_rows(comparison: Comparison, wording: Wording) -> list[PartRow]:
    return [_part_row(part, wording) for part in comparison.parts if part.evidence == "real"]


def _part_row(part: Part, wording: Wording) -> PartRow:
    unit = "calls" if part.kind == "calls" else "tokens"
    size = f"{signed('tokens', part.size.change)} {unit}"
    ends = [signed("tokens", end) for end in part.size.interval or ()]
    if len(set(ends)) > 1:
        size += f" ({' to '.join(ends)})"
    return PartRow(
        label=wording.prose(cause_label(part.kind, part.name, wording.quoting)),
        effect=signed_percent(part.effect),
        size=size,
        whisker=whisker(part.size, around_zero([part.size])),
        tone="worse" if part.size.change > 0 else "better",
    )


def spending_rows(comparison: Comparison) -> list[tuple[str, Figures]]:
    spendings = [comparison.spending.get(side) for side in SIDES]
    rows = []
    for title, read, written in _SPENDING:
        values = [read(spending) if spending else None for spending in spendings]
        if any(values):
            a, b = (NOT_RECORDED if value is None else written(value) for value in values)
            rows.append((title, Figures(a=a, b=b)))
    return rows
