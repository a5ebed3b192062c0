"""Check that every number in an API's own usage object was accounted for.

A number that is left over may be billed, so the call has no list price. If it counts tokens, and
no total says that they are included, the call's tokens are not known either.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks
from agentdiff_action.model.notes import field_name
from agentdiff_action.model.run import Usage
from agentdiff_action.providers.usage.counts import RawCounts, raw_counts, usage_from
from agentdiff_action.providers.usage.spellings import CACHE_COUNTS, COUNTS, FIELD_BY_KEY
from agentdiff_action.providers.usage.units import counts_by_name, is_unit

# Timings, free tools, and other views of the counts that are read.
_NOT_BILLED = re.compile(
    r"""(?:\b|_)(?:time|latency|duration|ms|per_sec(?:ond)?|rate|ratio)(?:\b|_) | Latency
      | cache_miss | uncached | no[n_]*cache | ^(?:request_count|initial_input_tokens)$
      | ^web_fetch_requests$
    """,
    re.VERBOSE,
)
_BREAKDOWN = re.compile("details|breakdown|by_modality", re.IGNORECASE)
# A part of a count with such a name is likely to have a rate of its own.
_OWN_RATE = re.compile(
    "cach|ttl|ephemeral|audio|image|video|search|request|call|second|cost", re.IGNORECASE
)
_READ_WHOLE = ("iterations", "lifetimes", "cached_details", "tier", "region", "speed")
_NUMBER_AS_TEXT = re.compile(r"\d{1,15}(\.\d+)?", re.ASCII)


def read_api_usage(block: object, service_tier: object = None, model: str = "") -> Usage | None:
    """Read the usage object of an API's reply, and mark it with any number that is left over."""
    if not isinstance(block, dict):
        return None
    raw = raw_counts(block)
    usage = usage_from(block, raw, service_tier)
    if usage is None or not usage.input_tokens:
        return usage
    usage = _with_total_explained(usage, raw, model)
    left_over = list(_left_over(block, raw, usage))
    if not left_over:
        return usage
    uncounted = [name for name, may_add_tokens in left_over if may_add_tokens]
    name = uncounted[0] if uncounted else left_over[0][0]
    return replace(usage, unread=field_name(name) or "usage", has_all_tokens=not uncounted)


def _with_total_explained(usage: Usage, raw: RawCounts, model: str) -> Usage:
    """Account for a total that differs from the input plus the output."""
    surplus = usage.output_tokens - (raw.output or 0) - raw.thoughts
    if not raw.total or not surplus or usage.iterations:
        return usage
    # Gemini's endpoint for OpenAI's clients shows its reasoning in the total alone.
    if surplus in (raw.reasoning, -raw.thoughts) or (surplus > 0 and "gemini" in model.lower()):
        return usage
    if surplus == dict(usage.units).get("input_audio_tokens"):  # Mistral's prompt leaves it out
        sent, received = usage.input_tokens + surplus, usage.output_tokens - surplus
        return replace(usage, input_tokens=sent, output_tokens=received)
    # It may be cached input as well as reasoning, so only the total is known.
    return Usage(total_tokens=usage.total_tokens, unread="total_tokens")


def _left_over(block: Json, raw: RawCounts, usage: Usage) -> Iterator[tuple[str, bool]]:
    """Yield each unread number's name, and whether it may count tokens that `usage` lacks."""
    for key, value in block.items():
        field = FIELD_BY_KEY.get(key)
        if field == "reasoning" and raw.reasoning > (usage.output_tokens or usage.total_tokens):
            yield key, True  # Perplexity keeps it out of the total too
        if isinstance(value, dict):
            if not any(value.values()):
                continue
        elif field in COUNTS or field in _READ_WHOLE:
            continue
        for name, number in _numbers(key, value):
            if (field and _is_read_detail(name)) or _NOT_BILLED.search(name):
                continue
            is_breakdown = bool(_BREAKDOWN.search(key)) or field == "written"
            is_part = is_breakdown and (number <= usage.total_tokens or "reasoning" in name)
            if not is_part or _OWN_RATE.search(name):
                yield name, "token" in name.lower() and not (is_part or raw.total)


def _is_read_detail(name: str) -> bool:
    return FIELD_BY_KEY.get(name) in CACHE_COUNTS or is_unit(name)


def _numbers(name: str, value: object) -> Iterator[tuple[str, float]]:
    """Yield each positive number within a value, under its innermost name."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if inner:
                yield from _numbers(str(key), inner)
    elif isinstance(value, list):
        named_counts = counts_by_name(value)
        is_named = bool(named_counts) and "" not in named_counts
        for inner in [named_counts] if is_named else blocks(value):
            yield from _numbers(name, inner)
    elif isinstance(value, str):
        if _NUMBER_AS_TEXT.fullmatch(value) and float(value):
            yield name, float(value)
    elif isinstance(value, int | float) and not isinstance(value, bool) and value > 0:
        yield name, value
