"""A run that got the baseline's replies → the run that it would have been, with a range."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.analysis.estimates.usage import (
    Prompt,
    can_scale,
    is_near_cache_minimum,
    scale_usage,
)
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.run import EstimateReason, Estimation, Hindrance, Run, Step, Usage

_MIN_UNCERTAINTY = 0.5
_WIDE_UNCERTAINTY = 0.9
_SMALL_REQUEST_TOKENS = 500  # below this, the API's framing outweighs the text
_HIDDEN_TOOL_TOKENS = 500  # Anthropic adds a prompt of its own to a request that has tools
_GATEWAYS = ("openrouter", "cloudflare")  # the next call may go to a host that counts otherwise


class ReusedCall(Struct, frozen=True, kw_only=True):
    """A model call that got the reply, and so the usage, of one of the baseline's."""

    position: int  # among the run's steps
    usage: Usage
    before: Prompt
    after: Prompt


def pair_by_usage(steps: Sequence[Step], baseline: Iterable[Step]) -> dict[int, Step]:
    """Return the baseline's call with the same model and counts, by each call's position."""
    unpaired: dict[tuple[str, Usage | None], deque[Step]] = defaultdict(deque)
    for step in filter(has_usage, baseline):
        unpaired[step.name, step.usage].append(step)
    return {
        position: unpaired[step.name, step.usage].popleft()
        for position, step in enumerate(steps)
        if has_usage(step) and unpaired[step.name, step.usage]
    }


def has_usage(step: Step) -> bool:
    """Return True for a model call that reported its tokens."""
    return step.kind == "model" and step.usage is not None


def estimate_run(run: Run, calls: Sequence[ReusedCall], reason: EstimateReason) -> Run:
    """Return the run with the usage of `calls` scaled to their sizes, or `without_figures`."""
    changed = [call for call in calls if call.before != call.after]
    if not all(can_scale(call.usage, call.before) for call in changed):
        return without_figures(run, reason, "implausible-usage")
    if any(is_near_cache_minimum(call.usage, call.before, call.after) for call in changed):
        return without_figures(run, reason, "near-cache-minimum")
    caching = {run.steps[call.position].name for call in calls if call.usage.cached_tokens}
    steps = list(run.steps)
    added_tokens = 0
    for call in changed:
        step = steps[call.position]
        provider_caches = step.name in caching
        usage = scale_usage(call.usage, call.before, call.after, provider_caches=provider_caches)
        steps[call.position] = replace(step, usage=usage, cost_usd=None)
        added_tokens += usage.total_tokens - call.usage.total_tokens
    return replace(
        run,
        steps=tuple(steps),
        tokens=None if run.tokens is None else max(run.tokens + added_tokens, 0),
        cost_usd=_scaled_cost(run, steps) if changed else run.cost_usd,
        source="estimated",
        estimation=Estimation(reason=reason, uncertainty=_uncertainty(run, changed)),
    )


def without_figures(run: Run, reason: EstimateReason, hindrance: Hindrance | None = None) -> Run:
    """Return the run as one that could not be estimated: it has no tokens and no cost."""
    return replace(
        run,
        steps=tuple(replace(step, usage=None, cost_usd=None) for step in run.steps),
        tokens=None,
        cost_usd=None,
        source="estimated",
        estimation=Estimation(reason=reason, uncertainty=None, hindrance=hindrance),
    )


def _scaled_cost(run: Run, steps: Sequence[Step]) -> float | None:
    """Move a stated bill as the list price moves. Any other cost is worked out later."""
    if run.cost_usd is None or run.cost_basis == "list-prices":
        return None
    prices = PriceList({}, [run])
    before, after = prices.bill(run.steps), prices.bill(steps)
    if before is None or after is None or not before.total:
        return None
    return run.cost_usd * after.total / before.total


def _uncertainty(run: Run, changed: Sequence[ReusedCall]) -> float:
    """Return the error that the change may have, as a share of it."""
    drift = _drift_by_model(run, changed)
    moved_tokens = error_tokens = 0.0
    for call in changed:
        step = run.steps[call.position]
        moved = abs(call.after.chars / call.before.chars - 1) * call.usage.input_tokens
        is_rough = call.usage.input_tokens < _SMALL_REQUEST_TOKENS or step.provider in _GATEWAYS
        share = _WIDE_UNCERTAINTY if is_rough else _MIN_UNCERTAINTY
        moved_tokens += moved
        error_tokens += moved * max(share, 2 * drift[step.name])
        had_tools = call.before.sizes.tool_definitions_chars > 0
        if had_tools != (call.after.sizes.tool_definitions_chars > 0):
            error_tokens += _HIDDEN_TOOL_TOKENS
    return round(error_tokens / moved_tokens, 3) if moved_tokens else _MIN_UNCERTAINTY


def _drift_by_model(run: Run, calls: Sequence[ReusedCall]) -> dict[str, float]:
    """Return how far each model's tokens per character vary within the run, as a share.

    They vary where characters do not stand for tokens, as with reasoning that is sent back.
    """
    rates: dict[str, list[float]] = defaultdict(list)
    for call in calls:
        rates[run.steps[call.position].name].append(call.usage.input_tokens / call.before.chars)
    return {model: max(found) / min(found) - 1 for model, found in rates.items()}
