"""Facts that decide no verdict, and that a reader needs beside it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from agentdiff_action.analysis import headline
from agentdiff_action.analysis.cases import case_facts
from agentdiff_action.analysis.gates.changes import change_in_spending, change_in_total
from agentdiff_action.analysis.gates.unchecked import budget_obstacles, unmeasured
from agentdiff_action.model import facts
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.facts import Change, Fact
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.obstacles import (
    LostCases,
    MissingCases,
    Obstacle,
    OnlyEstimated,
)

_EFFORT: tuple[MeasureName, ...] = ("cost", "tokens", "steps", "wasted")  # these move together
_RAISED_BY_RETRIES: tuple[MeasureName, ...] = ("steps", "wasted", "latency")


def background_of(
    comparison: Comparison, lead: Fact | Obstacle, obstacles: Sequence[Obstacle]
) -> Iterator[Fact | Obstacle]:
    """Yield what a reader should know of how the runs came about, and of the unwatched measures."""
    yield from _unmeasured_with_no_gate(comparison)
    outcomes = comparison.outcomes
    told = {type(obstacle) for obstacle in obstacles}
    if LostCases not in told:
        yield from case_facts.interrupted_in(outcomes)
    if retried := case_facts.retried_calls_in(outcomes):
        yield retried
    if comparison.has_baseline and (comparison.tally.scored or comparison.runs_of_b):
        for one_sided in case_facts.one_sided_in(outcomes):
            is_missing = isinstance(one_sided, facts.OneSidedCases) and one_sided.side == "a"
            if not (is_missing and MissingCases in told):
                yield one_sided
    if renamed := case_facts.renamed_in(outcomes):
        yield renamed
    if comparison.rules.tokens_stand_in:
        yield facts.TokensStandIn(models=comparison.unpriced_models)
    yield from _unwatched_losses(comparison, lead)
    if replayed := case_facts.replayed_in(outcomes):
        estimated = comparison.estimated_cases if OnlyEstimated not in told else ()
        reason = estimated[0].estimations[0].reason if estimated else None
        yield replace(replayed, why_estimated=reason)


def _unwatched_losses(comparison: Comparison, lead: Fact | Obstacle) -> Iterator[Fact]:
    is_effort_told = headline.is_bad_news(lead)
    losses = [t for t in comparison.totals.values() if t.worse and t.evidence == "real"]
    is_wasteful = any(total.measure == "wasted" for total in losses)
    if is_wasteful and (failed := case_facts.failed_model_calls_in(comparison.outcomes)):
        yield failed
        losses = [total for total in losses if total.measure not in _RAISED_BY_RETRIES]
    for total in (total for total in losses if not total.watched):
        name = total.measure
        change = change_in_spending(comparison, name) or change_in_total(total)
        is_large = max(change.a, change.b) >= min(change.a, change.b) * headline.MIN_UNWATCHED_RATIO
        is_told = isinstance(lead, Change) and lead.measure == name
        if (
            is_large
            and change.is_worse
            and not is_told
            and not (is_effort_told and name in _EFFORT)
        ):
            is_effort_told |= name in _EFFORT
            ran_elsewhere = name == "latency" and name not in comparison.rules.voting
            yield facts.UnwatchedChange(change=change, may_be_the_machine=ran_elsewhere)


def _unmeasured_with_no_gate(comparison: Comparison) -> list[Obstacle]:
    """Return what the user asked to have measured, in case no gate has reported it."""
    rules = comparison.rules
    watched = unmeasured(comparison, rules.watch) if rules.watch_is_given else ()
    return [*watched, *budget_obstacles(comparison)]
