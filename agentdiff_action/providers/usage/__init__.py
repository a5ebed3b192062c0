"""Read what a model call used and cost, in every vendor's spelling."""

from agentdiff_action.providers.usage.cache import (
    ServedModel,
    with_cache_added,
    with_cache_from,
    with_consistent_cache,
)
from agentdiff_action.providers.usage.counts import read_usage, total_tokens, with_service_tier
from agentdiff_action.providers.usage.reconcile import read_api_usage
from agentdiff_action.providers.usage.stated_cost import stated_cost_usd

__all__ = [
    "ServedModel",
    "read_api_usage",
    "read_usage",
    "stated_cost_usd",
    "total_tokens",
    "with_cache_added",
    "with_cache_from",
    "with_consistent_cache",
    "with_service_tier",
]
