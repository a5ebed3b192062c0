"""Which cases give a test something to go by."""

from collections.abc import Iterable, Iterator

from agentdiff_action.model.outcome import Outcome, SideResult


def is_unchanged(b: SideResult) -> bool:
    """Return True if B's runs are the baseline's own, carried forward by a replay.

    Such a case counts in the totals as a tie. It is no evidence, for a change or against one.
    """
    return all(run.source == "unchanged" for run in b.runs)


def changed_sides(outcomes: Iterable[Outcome]) -> Iterator[tuple[SideResult, SideResult]]:
    """Yield A and B for each scored case that is not unchanged."""
    for outcome in outcomes:
        if (sides := outcome.scored_sides) and not is_unchanged(sides[1]):
            yield sides
