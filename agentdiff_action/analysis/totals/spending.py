"""What a suite run really spends on each side: the mean of all runs, bad ones too."""

import math
from collections.abc import Sequence

from agentdiff_action.analysis.cases.figures import mean, recorded
from agentdiff_action.model.cases import Side
from agentdiff_action.model.causes import Spending
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult
from agentdiff_action.model.run import CostBasis, Run

_LEAST_CERTAIN_FIRST: tuple[CostBasis, ...] = ("list-prices", "sdk-estimate")

_Pair = tuple[SideResult, SideResult]


def spending_of(outcomes: Sequence[Outcome]) -> dict[Side, Spending]:
    """Return each side's figures, over the scored cases that record them on both sides."""
    scored = [sides for outcome in outcomes if (sides := outcome.scored_sides)]
    if not scored:
        return {}
    with_tokens, with_cost = _recording(scored, "tokens"), _recording(scored, "cost")
    return {
        "a": _spending([a for a, _ in with_tokens], [a for a, _ in with_cost]),
        "b": _spending([b for _, b in with_tokens], [b for _, b in with_cost]),
    }


def cost_basis_of(outcomes: Sequence[Outcome]) -> CostBasis:
    sides = [side for outcome in outcomes for side in (outcome.a, outcome.b) if side]
    bases = {run.cost_basis for side in sides for run in side.runs if run.cost_usd is not None}
    return next((basis for basis in _LEAST_CERTAIN_FIRST if basis in bases), "stated")


def cached_share(runs: Sequence[Run]) -> float | None:
    usages = [step.usage for run in runs for step in run.steps if step.usage]
    sent = sum([usage.input_tokens for usage in usages])
    return min(sum([usage.cached_tokens for usage in usages]) / sent, 1) if sent else None


def _recording(scored: Sequence[_Pair], name: MeasureName) -> list[_Pair]:
    measure = MEASURES[name]
    return [(a, b) for a, b in scored if recorded(a.runs, measure) and recorded(b.runs, measure)]


def _spending(with_tokens: Sequence[SideResult], with_cost: Sequence[SideResult]) -> Spending:
    cost_usd = _per_suite_run(with_cost, "cost")
    successes = _successes_per_suite_run(with_cost)
    return Spending(
        tokens=_per_suite_run(with_tokens, "tokens"),
        cost_usd=cost_usd,
        cost_per_success_usd=cost_usd / successes if cost_usd is not None and successes else None,
        cached_share=cached_share([run for side in with_tokens for run in side.runs]),
    )


def _per_suite_run(sides: Sequence[SideResult], name: MeasureName) -> float | None:
    means = [mean(recorded(side.runs, MEASURES[name])) for side in sides]
    return math.fsum(means) if means else None


def _successes_per_suite_run(sides: Sequence[SideResult]) -> float | None:
    """Return the number of good runs, or None unless every run that finished states its success."""
    if any(run.finished and run.success is None for side in sides for run in side.runs):
        return None
    return math.fsum(sum(run.is_good for run in side.runs) / len(side.runs) for side in sides)
