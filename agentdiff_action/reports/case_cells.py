"""The cells of the case table that `summary()` and `to_markdown()` share."""

from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import DIMENSIONS, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.case_sentences import bad_runs_reason
from agentdiff_action.reports.wording.phrases import figure


class Columns(Struct, frozen=True, kw_only=True):
    """Nothing that decides a case is hidden, and a column with nothing to say is left out."""

    dimensions: tuple[MeasureName, ...]
    runs: bool


def columns_of(comparison: Comparison) -> Columns:
    sides = (side for outcome in comparison.outcomes for side in (outcome.a, outcome.b) if side)
    any_wasted = any(run.wasted for side in sides for run in side.runs)
    dimensions = tuple(name for name in DIMENSIONS if any_wasted or name != "wasted")
    return Columns(dimensions=dimensions, runs=comparison.has_repeats)


def case_figure(outcome: Outcome, side: Side, dimension: MeasureName) -> str:
    result = outcome.side(side)
    return figure(dimension, result.figures[dimension] if result else None)


def run_count(outcome: Outcome, side: Side) -> str:
    result = outcome.side(side)
    return str(len(result.runs) if result else 0)


def winner_cell(outcome: Outcome, quoting: Quoting) -> str:
    if outcome.winner is None:
        return "error" if outcome.is_error else "unpaired" if outcome.unpaired else "left out"
    winner = "tie" if outcome.winner == "tie" else quoting.side(outcome.winner)
    if outcome.decided_by_bad_runs:
        return f"{winner} ({bad_runs_reason(outcome, quoting)})"
    return winner
