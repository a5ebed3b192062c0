"""The summary for a terminal or a job's log."""

from collections.abc import Callable, Sequence
from typing import Literal

from agentdiff_action.model.cases import LETTERS, SIDES
from agentdiff_action.model.comparison import Comparison, Tally
from agentdiff_action.model.measures import DIMENSIONS, MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.case_cells import Columns, case_figure, columns_of, run_count
from agentdiff_action.reports.escaping import plain_quoting, printable
from agentdiff_action.reports.wording.case_sentences import bad_runs_reason, unscored_reason
from agentdiff_action.reports.wording.phrases import (
    NOT_RECORDED,
    counted,
    index,
    number,
    quantity,
    ratio_change,
    seconds,
)
from agentdiff_action.reports.wording.remark_sentences import remarks_on_dimensions
from agentdiff_action.reports.wording.total_rows import bad_runs_cell, totals_scope

Tone = Literal["a", "b", "error", "strong", "faint"]
Paint = Callable[[str, Tone], str]

_WIDTH = 41
_INDENT = " " * 10
_FIGURE_WIDTHS = {"steps": 4, "wasted": 4, "tokens": 6, "latency": 8}
_QUOTING = plain_quoting()


def unpainted(text: str, _tone: Tone) -> str:
    return text


def summary(comparison: Comparison, paint: Paint = unpainted) -> str:
    thick, thin = paint("=" * _WIDTH, "faint"), paint("-" * _WIDTH, "faint")
    columns = columns_of(comparison)
    sections = [
        [paint(_overall(comparison.tally), "strong")],
        [line for outcome in comparison.outcomes for line in _case(outcome, columns, paint)],
        _totals(comparison) if comparison.has_totals_to_show else [],
        [f"Note: {note}" for note in remarks_on_dimensions(comparison, _QUOTING)],
    ]
    body = f"\n{thin}\n".join("\n".join(section) for section in sections if section)
    return "\n".join([thick, "       AGENTDIFF A/B BENCHMARK", thick, body, thick])


def _overall(tally: Tally) -> str:
    winner = {"a": "agent A", "b": "agent B", "tie": "tie", None: "no winner"}[tally.winner]
    line = f"Overall: {winner} (A {tally.wins_a} - B {tally.wins_b}, {tally.ties} tied)"
    errors = f", {counted(tally.errors, 'error')}" if tally.errors else ""
    return line + errors + (f", {tally.unpaired} unpaired" if tally.unpaired else "")


def _case(outcome: Outcome, columns: Columns, paint: Paint) -> list[str]:
    name = printable(outcome.name)
    if outcome.problems:
        causes = [f"{_INDENT}{printable(p.file, 1000)} {p.reason}" for p in outcome.problems]
        return [f"  {paint('[ERROR]', 'error')} {name}", *causes]
    if outcome.winner is None:
        tag = "ERROR" if outcome.is_error else "N/A"
        reason = ("unpaired: " if outcome.unpaired else "") + unscored_reason(outcome, _QUOTING)
    elif outcome.decided_by_bad_runs:
        tag, reason = outcome.winner.upper(), bad_runs_reason(outcome, _QUOTING)
    else:
        tag = outcome.winner.upper()
        reason = f"A won {outcome.dimensions_won_a}, B won {outcome.dimensions_won_b}"

    if outcome.source == "estimated":
        reason += "; B is estimated"

    def line(title: str, values: list[str], width: int) -> str:
        cells = (
            f"{LETTERS[side]}={value:>{width}}" for side, value in zip(SIDES, values, strict=True)
        )
        return f"{_INDENT}{title:<8}{'  '.join(cells)}"

    lines = [f"  {paint(f'[{tag:>5}]', outcome.winning_side or 'faint')} {name} ({reason})"]
    if columns.runs:
        lines.append(line("runs", [run_count(outcome, side) for side in SIDES], 4))
    for dimension in columns.dimensions:
        values = [case_figure(outcome, side, dimension) for side in SIDES]
        lines.append(line(dimension, values, _FIGURE_WIDTHS[dimension]))
    return [*lines, f"{_INDENT}TDI(a,b)={index(outcome.tdi)}"] if outcome.winner else lines


def _totals(comparison: Comparison) -> list[str]:
    rows = [("Totals", "A", "B", "change", "cases", "")]
    rows += [_total(dimension, comparison) for dimension in DIMENSIONS]
    if (bad := comparison.totals.get("bad-runs")) and (bad.a or bad.b):
        rows.append(_total("bad-runs", comparison))
    scope = totals_scope(comparison)
    return aligned(rows, right_aligned=range(1, 5)) + ([scope] if scope else [])


def _total(measure: MeasureName, comparison: Comparison) -> tuple[str, str, str, str, str, str]:
    title = f"  {MEASURES[measure].title.lower()}"
    total = comparison.totals.get(measure)
    if total is None:
        return title, NOT_RECORDED, NOT_RECORDED, NOT_RECORDED, "0", ""
    a, b = quantity(measure, total.a), quantity(measure, total.b)
    if measure == "latency":  # never in minutes here, since scripts read this layout
        a, b = seconds(total.a), seconds(total.b)
    elif MEASURES[measure].unit == "count":  # exact, as the cases' figures above it are
        a, b = number(total.a), number(total.b)
    elif measure == "bad-runs":
        a, b = bad_runs_cell(comparison, "a"), bad_runs_cell(comparison, "b")
    return title, a, b, ratio_change(total.a, total.b, measure), f"{total.cases:,}", total.evidence


def aligned(rows: Sequence[Sequence[str]], right_aligned: Sequence[int]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[n]) if n in right_aligned else cell.ljust(widths[n])
            for n, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
