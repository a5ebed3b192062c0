"""Subtotals for cases whose names share a folder or a test file."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from agentdiff_action.model.comparison import Group, Tally
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome


def tally_of(outcomes: Sequence[Outcome]) -> Tally:
    winners = Counter(outcome.winner for outcome in outcomes)
    return Tally(
        wins_a=winners["a"],
        wins_b=winners["b"],
        ties=winners["tie"],
        errors=sum(1 for outcome in outcomes if outcome.is_error),
        unpaired=sum(1 for outcome in outcomes if outcome.unpaired),
    )


def groups_of(outcomes: Sequence[Outcome]) -> tuple[Group, ...]:
    """None where a subtotal would only repeat one case, or the whole suite."""
    members: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        members[_group_name(outcome.name)].append(outcome)
    return tuple(
        Group(
            name=name,
            cases=tuple(outcome.name for outcome in found),
            tally=tally_of(found),
            subtotals=_subtotals(found),
        )
        for name, found in members.items()
        if name and 1 < len(found) < len(outcomes)
    )


def _group_name(case: str) -> str:
    if "::" in case:  # pytest's node id, whose parameters may hold a slash
        return case.partition("::")[0]
    return case.rpartition("/")[0]


def _subtotals(outcomes: Sequence[Outcome]) -> dict[MeasureName, tuple[float, float]]:
    scored = [sides for outcome in outcomes if (sides := outcome.scored_sides)]
    subtotals = {}
    for name, measure in MEASURES.items():
        if counted := [(a, b) for a, b in scored if a.values[name] and b.values[name]]:
            subtotals[name] = (
                measure.total([a.figures[name] or 0 for a, _ in counted]),
                measure.total([b.figures[name] or 0 for _, b in counted]),
            )
    return subtotals


def own_totals(outcomes: Sequence[Outcome]) -> dict[MeasureName, float]:
    """B's, whether or not its cases have a partner."""
    sides = [outcome.b for outcome in outcomes if outcome.b]
    return {
        name: measure.total(figures)
        for name, measure in MEASURES.items()
        if (figures := [side.figures[name] or 0 for side in sides if side.values[name]])
    }
