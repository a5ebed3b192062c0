"""The bill that some providers put in a reply's usage."""

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import amount, dig, first, mapping, text

_COST_KEYS = ("cost", "total_cost", "estimated_cost")
_TICKS_PER_USD = 10**10  # xAI's unit


def stated_cost_usd(usage: object) -> float | None:
    """Return the cost that a usage object states, which is 0 for a free model."""
    fields = mapping(usage)
    if fields.keys().isdisjoint((*_COST_KEYS, "cost_in_usd_ticks")):
        return None
    cost = first(fields, *_COST_KEYS)
    if isinstance(cost, dict):  # Perplexity's
        is_in_usd = text(cost.get("currency")).upper() in ("", "USD")
        cost = first(cost, "total_cost", "total") if is_in_usd else None
    cost_usd = _number(cost)
    if cost_usd is None:
        ticks = _number(fields.get("cost_in_usd_ticks"))
        return None if ticks is None else ticks / _TICKS_PER_USD
    if not fields.get("is_byok"):
        return cost_usd
    # With the user's own key, OpenRouter's cost is only its fee.
    upstream_usd = _number(dig(fields, "cost_details", "upstream_inference_cost"))
    return None if upstream_usd is None else cost_usd + upstream_usd


def _number(value: object) -> float | None:
    try:
        return amount(value, "cost")
    except TraceError:  # a cost that is no number is not recorded, and spoils nothing else
        return None
