"""A comparison's verdicts → the reasons for them: alignments, causes and findings."""

from msgspec.structs import replace

from agentdiff_action.analysis.attribution.cause_split import case_causes, suite_causes
from agentdiff_action.analysis.attribution.findings import findings_of
from agentdiff_action.analysis.cases import reasons
from agentdiff_action.analysis.cases.alignment import align
from agentdiff_action.analysis.cases.tool_use import main_tool_gaps
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.outcome import Forfeit, Lead, Outcome, SideResult


def explained(comparison: Comparison, prices: PriceList) -> Comparison:
    outcomes = tuple(_explained_case(outcome, prices) for outcome in comparison.outcomes)
    comparison = replace(
        comparison,
        outcomes=outcomes,
        causes=suite_causes(outcomes),
        tool_gaps=main_tool_gaps(outcomes),
    )
    return replace(comparison, findings=findings_of(comparison))


def needs_explaining(comparison: Comparison) -> bool:
    """False only where a summary could name no cause, whatever the causes came to."""
    tokens = comparison.totals.get("tokens")
    all_noise = tokens is not None and all(
        tested == "within noise"
        for tested in (tokens.evidence, *(p.evidence for p in comparison.parts))
    )
    # The cache, the price and a steady change in one case are findings without a part of their own.
    others = "cost" in comparison.totals or comparison.has_repeats or comparison.tripped
    return bool(others or not comparison.parts or not all_noise)


def _explained_case(outcome: Outcome, prices: PriceList) -> Outcome:
    if outcome.scored_sides is None:
        return outcome
    a, b = outcome.scored_sides
    return replace(
        outcome,
        reason=_reason(outcome, a, b),
        alignment=() if outcome.tdi is None else align(a.path, b.path),
        causes=case_causes(a, b, prices),
    )


def _reason(outcome: Outcome, a: SideResult, b: SideResult) -> Lead | Forfeit | None:
    if outcome.winning_side is None:
        return None
    winner, loser = (a, b) if outcome.winning_side == "a" else (b, a)
    if outcome.decided_by_bad_runs:
        return reasons.forfeit(winner, loser)
    return reasons.lead(winner, loser, outcome.won(outcome.winning_side))
