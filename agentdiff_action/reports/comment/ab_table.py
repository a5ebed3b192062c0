"""`to_markdown()`: the case table with its tally."""

from collections.abc import Sequence

from msgspec import Struct

from agentdiff_action.model.cases import LETTERS, SIDES
from agentdiff_action.model.comparison import Comparison, Tally
from agentdiff_action.model.measures import MEASURES
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.case_cells import (
    Columns,
    case_figure,
    columns_of,
    run_count,
    winner_cell,
)
from agentdiff_action.reports.comment.templating import Table, render
from agentdiff_action.reports.escaping import markdown_quoting
from agentdiff_action.reports.wording.phrases import index
from agentdiff_action.reports.wording.remark_sentences import error_lines, remarks_on_dimensions

_QUOTING = markdown_quoting()


class _View(Struct, frozen=True, kw_only=True):
    cases: Table
    tally: str
    remarks: list[str]


def to_markdown(comparison: Comparison) -> str:
    view = _View(
        cases=ab_table(comparison, comparison.outcomes),
        tally=overall_line(comparison.tally),
        remarks=[
            *error_lines(comparison.outcomes, _QUOTING),
            *remarks_on_dimensions(comparison, _QUOTING),
        ],
    )
    return render("table.md", {"view": view})


def ab_table(comparison: Comparison, outcomes: Sequence[Outcome]) -> Table:
    """Return both sides' figures, the TDI and the winner for these cases."""
    columns = columns_of(comparison)
    return Table(header=_header(columns), rows=[_row(outcome, columns) for outcome in outcomes])


def _header(columns: Columns) -> list[str]:
    titles = [MEASURES[dimension].title for dimension in columns.dimensions]
    if columns.runs:
        titles.insert(0, "Runs")
    figures = [f"{title} {LETTERS[side]}" for title in titles for side in SIDES]
    return ["Case", *figures, "TDI", "Winner"]


def _row(outcome: Outcome, columns: Columns) -> list[str]:
    return [
        _QUOTING.name(outcome.name) + (" (estimated)" if outcome.source == "estimated" else ""),
        *(run_count(outcome, side) for side in SIDES if columns.runs),
        *(case_figure(outcome, side, name) for name in columns.dimensions for side in SIDES),
        index(outcome.tdi),
        winner_cell(outcome, _QUOTING),
    ]


def overall_line(tally: Tally) -> str:
    winner = {"a": "agent A", "b": "agent B", "tie": "tie", None: "no winner"}[tally.winner]
    counts = [f"A {tally.wins_a}", f"B {tally.wins_b}", f"tied {tally.ties}"]
    if tally.errors:
        counts.append(f"errors {tally.errors}")
    if tally.unpaired:
        counts.append(f"unpaired {tally.unpaired}")
    return f"**Overall:** {winner} - {' / '.join(counts)}"
