"""Turn any vendor's usage object into one `Usage`."""

import re

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, count, text
from agentdiff_action.model.run import Iteration, ServiceTier, Usage
from agentdiff_action.providers.usage.spellings import CACHE_COUNTS, COUNTS, FIELD_BY_KEY
from agentdiff_action.providers.usage.units import hosted_tool_units, modality_units

_TIERS: dict[str, ServiceTier] = {
    "flex": "flex",
    "priority": "priority",
    "batch": "batch",
    "fast": "fast",
    "ultrafast": "ultrafast",
    "on_demand_flex": "flex",  # Vertex AI's
    "on_demand_priority": "priority",
}
_STANDARD_TIER = re.compile(r"|none|auto|default|on.demand|(\w+_)?(standard|unspecified)")
_UNPINNED_REGIONS = ("", "global", "not_available")
# LangChain states the service tier in the keys of the details.
_TIER_BY_DETAIL = {
    f"{tier}{suffix}": tier for tier in _TIERS for suffix in ("", "_cache_read", "_cache_creation")
}
_WRITES_BY_LIFETIME = ("cache_creation_token_details", "cache_write_tokens_details")
_BEDROCK_CACHE_KEYS = (
    *("cacheReadInputTokens", "cacheReadInputTokenCount"),
    *("cacheWriteInputTokens", "cacheWriteInputTokenCount"),
)
_ANTHROPIC_CACHE_KEYS = ("cache_read_input_tokens", "cache_creation_input_tokens")
_MAX_USUAL_COUNT = 10**12


class RawCounts(Struct):
    """A usage object as it was reported, under the names of `FIELD_BY_KEY`."""

    input: int | None = None
    output: int | None = None
    total: int = 0
    cached: int = 0
    written: int = 0
    written_short: int = 0
    written_1h: int = 0
    thoughts: int = 0
    tool_input: int = 0
    reasoning: int = 0
    input_details: object = None
    output_details: object = None
    cached_details: object = None
    hosted_tools: object = None
    lifetimes: object = None
    iterations: object = None
    speed: object = None
    region: object = None
    tier: object = None


def read_usage(block: object, service_tier: object = None) -> Usage | None:
    """Read a usage object, or a span's attributes. Return None for zero, or for half a count.

    `service_tier` is for the APIs that state it beside the usage.
    """
    return usage_from(block, raw_counts(block), service_tier) if isinstance(block, dict) else None


def total_tokens(block: object) -> int | None:
    """Return a usage object's total, or None if it has none."""
    usage = read_usage(block)
    return usage.total_tokens if usage else None


def with_service_tier(usage: Usage, tier: object) -> Usage:
    """Return the usage in this tier. An unknown tier, such as reserved capacity, has no price."""
    name = text(tier).lower().rpartition(".")[2]  # Python saves an enum as `TrafficType.ON_DEMAND`
    if name in _TIERS:
        return replace(usage, service_tier=_TIERS[name])
    return usage if _STANDARD_TIER.fullmatch(name) else replace(usage, special_rate="service_tier")


def raw_counts(block: Json) -> RawCounts:
    """Return the fields of a usage object that have a known spelling."""
    raw = RawCounts()
    for key, value in block.items():
        if key not in FIELD_BY_KEY or value is None:
            continue
        field = FIELD_BY_KEY[key]
        if (type(value) is int and 0 < value < _MAX_USUAL_COUNT) or field not in COUNTS:
            setattr(raw, field, value)
        elif key == "cache_creation" and isinstance(value, dict):  # Anthropic's, by lifetime
            _add_details(raw, value)
        elif field != "reasoning":  # a zero does not undo the count under another spelling
            setattr(raw, field, count(value, key) or getattr(raw, field) or 0)
    if raw.input_details:
        _add_details(raw, raw.input_details)
    if isinstance(raw.output_details, dict):
        reasoning = raw.output_details.get("reasoning_tokens")
        raw.reasoning = reasoning if type(reasoning) is int and reasoning > 0 else raw.reasoning
    if raw.lifetimes:  # Bedrock's
        hourly = [entry for entry in blocks(raw.lifetimes) if entry.get("ttl") == "1h"]
        raw.written_1h = sum(count(each.get("inputTokens"), "cacheDetails") or 0 for each in hourly)
    return raw


def usage_from(block: Json, raw: RawCounts, service_tier: object) -> Usage | None:
    """Return the usage that a block's raw counts add up to."""
    usage = _tokens(block, raw)
    if raw.iterations:
        usage = _with_iterations(usage, blocks(raw.iterations))
    if usage is None:
        return None
    units = hosted_tool_units(raw.hosted_tools) if raw.hosted_tools else {}
    if raw.input_details or raw.output_details:
        units |= modality_units(raw.input_details, raw.output_details, raw.cached_details)
    if units:
        usage = replace(usage, units=tuple(units.items()))
    if raw.region and text(raw.region).lower() not in _UNPINNED_REGIONS:
        usage = replace(usage, special_rate="inference_geo")
    # Anthropic states its fast mode beside a tier that stays "standard".
    tier = "fast" if raw.speed == "fast" else raw.tier or service_tier
    return with_service_tier(usage, tier) if tier else usage


def _add_details(raw: RawCounts, details: object) -> None:
    if not isinstance(details, dict):
        return
    for key, value in details.items():
        if tier := _TIER_BY_DETAIL.get(key):
            raw.tier = tier
        if key in _WRITES_BY_LIFETIME or (key == "cache_creation" and isinstance(value, dict)):
            _add_details(raw, value)
        elif value and (field := FIELD_BY_KEY.get(key, "")) in CACHE_COUNTS:
            setattr(raw, field, count(value, key) or getattr(raw, field))


def _tokens(block: Json, raw: RawCounts) -> Usage | None:
    sent, received, total = raw.input, raw.output, raw.total
    if (
        received is None
        and total
        and ("promptTokenCount" in block or "prompt_token_count" in block)
    ):
        received = 0  # Gemini leaves out a count of zero
    # LangChain sets the sum of the writes to 0 where it has them by lifetime.
    written = raw.written or raw.written_short + raw.written_1h
    cache = raw.cached + written
    if sent is None or received is None or not (sent or cache):
        return Usage(total_tokens=total) if total else None

    sent += raw.tool_input
    cache_was_apart = False
    if cache and not total and _never_counts_cache_as_input(block):
        sent += cache
    elif cache:
        surplus = total - sent - received
        reasoning = raw.reasoning or raw.thoughts
        is_in_total = surplus != reasoning and surplus in (cache, cache + reasoning)
        cache_was_apart = is_in_total or cache > sent
        if cache_was_apart:
            sent += cache
            if total and (surplus < cache or surplus == reasoning):
                total += cache
    # A stated total stands: it shows reasoning that the output count dropped or took twice.
    if total < sent:
        total = sent + received + raw.thoughts
    return Usage(
        total_tokens=total,
        input_tokens=sent,
        output_tokens=total - sent,
        cached_tokens=raw.cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(raw.written_1h, written),
        cache_was_apart=cache_was_apart,
    )


def _never_counts_cache_as_input(block: Json) -> bool:
    """Return whether this is Bedrock's or Anthropic's own usage object."""
    if any(key in block for key in _BEDROCK_CACHE_KEYS):
        return True
    return "input_tokens" in block and any(key in block for key in _ANTHROPIC_CACHE_KEYS)


def _with_iterations(stated: Usage | None, iterations: list[Json]) -> Usage | None:
    """Add a compaction, an advisor's turn or a declined attempt, which Anthropic lists apart."""
    if all(iteration.get("type") in ("message", None) for iteration in iterations):
        return stated
    billed = tuple(
        Iteration(model=text(iteration.get("model")), usage=usage)
        for iteration in iterations
        if (usage := read_usage(iteration))
    )
    parts = [iteration.usage for iteration in billed]
    total = sum(part.total_tokens for part in parts)
    if total <= (stated.total_tokens if stated else 0):  # a session's sum lists its last call's
        return stated
    # An attempt that was declined before any output is billed in some categories of refusal only.
    fell_back = any(iteration.get("type") == "fallback_message" for iteration in iterations)
    may_be_free = fell_back and not all(part.output_tokens for part in parts)
    return Usage(
        total_tokens=total,
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cached_tokens=sum(part.cached_tokens for part in parts),
        cache_write_tokens=sum(part.cache_write_tokens for part in parts),
        cache_write_1h_tokens=sum(part.cache_write_1h_tokens for part in parts),
        iterations=billed,
        unread="fallback_message" if may_be_free else "",
    )
