"""A change split into its causes, as bars on either side of zero."""

from collections.abc import Sequence

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.causes import Cause
from agentdiff_action.reports.page.figures import Tone
from agentdiff_action.reports.page.geometry import Span, span, spanning
from agentdiff_action.reports.page.text import Wording
from agentdiff_action.reports.wording.cause_sentences import cause_label
from agentdiff_action.reports.wording.phrases import signed

_MAX_SHOWN = 8
_SMALLEST_SHOWN = 0.02  # of the largest


class CauseRow(Struct, frozen=True, kw_only=True):
    label: Markup
    tokens: str
    cost: str
    bar: Span  # by cost where there is one
    tone: Tone


class CauseChart(Struct, frozen=True, kw_only=True):
    rows: list[CauseRow]
    zero: float
    has_cost: bool
    left_out: int  # smaller causes


def cause_chart(causes: Sequence[Cause], wording: Wording) -> CauseChart | None:
    if all(cause.kind == "other" for cause in causes):
        return None
    smallest = abs(_size(causes[0])) * _SMALLEST_SHOWN
    shown = [cause for cause in causes[:_MAX_SHOWN] if abs(_size(cause)) >= smallest]
    sizes = [_size(cause) for cause in shown]
    scale = spanning([0, *sizes])
    rows = [
        CauseRow(
            label=wording.prose(cause_label(cause.kind, cause.name, wording.quoting)),
            tokens=signed("tokens", round(cause.tokens)),
            cost="" if cause.cost_usd is None else signed("cost", cause.cost_usd),
            bar=span(scale, 0, size),
            tone="worse" if size > 0 else "better",
        )
        for cause, size in zip(shown, sizes, strict=True)
    ]
    return CauseChart(
        rows=rows,
        zero=scale.place(0),
        has_cost=any(row.cost for row in rows),
        left_out=len(causes) - len(shown),
    )


def _size(cause: Cause) -> float:
    return cause.tokens if cause.cost_usd is None else cause.cost_usd
