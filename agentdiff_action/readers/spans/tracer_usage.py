"""Usage as tracers keep it: in buckets of their own, or with a part left in the raw response."""

from agentdiff_action.json_values import Json, count, dig, embedded, first, mapping
from agentdiff_action.model.run import Usage
from agentdiff_action.providers.usage import read_usage, with_cache_from, with_service_tier


def in_tier(usage: Usage, tier: object) -> Usage:
    """Return the usage in this tier, unless it already names one."""
    return with_service_tier(usage, tier) if usage.service_tier == "standard" else usage


def with_vercel_metadata(usage: Usage, attributes: Json) -> Usage:
    """Complete a usage from the provider's metadata.

    Before version 6, the AI SDK gives Anthropic's and Bedrock's input without the cache.
    """
    metadata = mapping(embedded(attributes.get("ai.response.providerMetadata")))
    usage = in_tier(usage, dig(metadata, "openai", "serviceTier"))
    own = mapping(first(metadata, "anthropic", "bedrock"))
    raw = mapping(own.get("usage"))
    if "input_tokens" in raw:
        return in_tier(with_cache_from(usage, read_usage(raw)), raw.get("service_tier"))
    if not own or "ai.usage.inputTokenDetails.noCacheTokens" in attributes:
        return usage
    counts = own | raw
    cached = first(counts, "cacheReadInputTokens") or usage.cached_tokens
    as_anthropics = {
        "input_tokens": first(attributes, "ai.usage.inputTokens", "ai.usage.promptTokens"),
        "output_tokens": usage.output_tokens,
        "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": first(
            counts, "cacheCreationInputTokens", "cacheWriteInputTokens"
        ),
    }
    return with_cache_from(usage, read_usage(as_anthropics))


def langfuse_usage(listed: Json) -> Usage | None:
    """Return the usage that Langfuse's buckets add up to.

    Langfuse's buckets do not overlap: `input` leaves the cached input out.
    """
    buckets = {
        key: count(value, "usageDetails") or 0
        for key, value in listed.items()
        if key != "unit" and "cost" not in key.lower() and not isinstance(value, dict)
    }
    reported = [buckets.pop(key, 0) for key in ("total", "total_tokens", "totalTokens")]
    total = max(reported) or sum(buckets.values())
    if not total:
        return None
    output = sum(n for key, n in buckets.items() if key.startswith(("output", "completion")))
    cache = {key: n for key, n in buckets.items() if "cache" in key}
    writes = {key: n for key, n in cache.items() if "creation" in key or "write" in key}
    if not 0 < output + sum(cache.values()) <= total:
        return Usage(total_tokens=total)
    return Usage(
        total_tokens=total,
        input_tokens=total - output,
        output_tokens=output,
        cached_tokens=sum(cache.values()) - sum(writes.values()),
        cache_write_tokens=sum(writes.values()),
        cache_write_1h_tokens=sum(n for key, n in writes.items() if "1h" in key),
    )
