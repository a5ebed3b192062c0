"""What a case's first run paid to fill the cache that its repeats then read.

Whether the cache starts cold depends on what else ran just before, so it is no fault of the agent.
"""

from msgspec.structs import replace

from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.run import Run, Step


def with_cold_start(runs: tuple[Run, ...], prices: PriceList) -> tuple[Run, ...]:
    """Return one side's priced runs of a case, with `cold_start_usd` set on the earliest."""
    if len(runs) < 2:
        return runs
    openings = [(run, call) for run in runs if run.cost_usd and (call := _first_call(run))]
    if not openings:
        return runs
    earliest, cold = min(openings, key=lambda opening: opening[1].start_ms or 0)
    warm = max((call for _, call in openings if _is_alike(call, cold)), key=_cached_tokens)
    if cold.usage is None or warm.usage is None or _cached_tokens(warm) == _cached_tokens(cold):
        return runs
    as_warm = replace(
        warm.usage, total_tokens=cold.usage.total_tokens, output_tokens=cold.usage.output_tokens
    )
    paid, due, whole = map(prices.bill, ([cold], [replace(cold, usage=as_warm)], earliest.steps))
    if not (paid and due and whole and paid.total > due.total):
        return runs
    # As a share, since a stated cost may be at other rates than the list's.
    extra_usd = (earliest.cost_usd or 0) * (paid.total - due.total) / whole.total
    return tuple(replace(run, cold_start_usd=extra_usd) if run is earliest else run for run in runs)


def _first_call(run: Run) -> Step | None:
    return next((step for step in run.steps if step.usage), None)


def _is_alike(one: Step, other: Step) -> bool:
    sizes = {step.usage and step.usage.input_tokens for step in (one, other)}
    return one.name == other.name and len(sizes) == 1


def _cached_tokens(step: Step) -> int:
    return step.usage.cached_tokens if step.usage else 0
