"""A change split into its causes, as bars on either side of zero."""

from collections.abc import Sequence

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.causes import Cause
from agentdiff_action.reports.page.figure_pairs import ChangeTone
from agentdiff_action.reports.page.geometry import Extent, extent, spanning
from agentdiff_action.reports.page.markup import HtmlWriter
from agentdiff_action.reports.wording.phrases import counted, signed

_MAX_SHOWN = 8
_MIN_SHARE_OF_THE_LARGEST = 0.02


class CauseRow(Struct, frozen=True, array_like=True):
    label: Markup
    amounts: list[str]  # one for each of the chart's columns
    bar: Extent  # by cost where there is one
    tone: ChangeTone


class CauseChart(Struct, frozen=True, kw_only=True):
    columns: list[str]
    rows: list[CauseRow]
    zero: float
    footnote: str


def cause_chart(
    causes: Sequence[Cause], writer: HtmlWriter, *, is_estimate: bool
) -> CauseChart | None:
    """Return the largest causes, or None if nothing is known of them."""
    if all(cause.kind == "other" for cause in causes):
        return None
    min_size = abs(_size(causes[0])) * _MIN_SHARE_OF_THE_LARGEST
    shown = [cause for cause in causes[:_MAX_SHOWN] if abs(_size(cause)) >= min_size]
    scale = spanning([0, *map(_size, shown)])
    has_cost = any(cause.cost_usd is not None for cause in shown)
    rows = []
    for cause in shown:
        amounts = [signed("tokens", round(cause.tokens))]
        if has_cost:
            amounts.append("" if cause.cost_usd is None else signed("cost", cause.cost_usd))
        label = writer.cause_label(cause.kind, cause.name)
        size = _size(cause)
        rows.append(
            CauseRow(label, amounts, extent(scale, 0, size), "worse" if size > 0 else "better")
        )

    columns = ["Tokens", "Cost"] if has_cost else ["Tokens"]
    left_out = len(causes) - len(shown)
    return CauseChart(
        columns=[f"{column} (estimate)" for column in columns] if is_estimate else columns,
        rows=rows,
        zero=scale.place(0),
        footnote=f"Not shown: {counted(left_out, 'smaller cause')}." if left_out else "",
    )


def _size(cause: Cause) -> float:
    return cause.tokens if cause.cost_usd is None else cause.cost_usd
