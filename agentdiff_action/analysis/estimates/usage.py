"""One call's usage, worked out from what the baseline was billed for the same call."""

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.run import RequestSizes, Usage

_MIN_CHARS_PER_TOKEN = 2
_MAX_CHARS_PER_TOKEN = 8
_MIN_CACHED_TOKENS = 1024  # providers cache no shorter prefix
_NEAR_MINIMUM_TOKENS = 64
_CACHE_BLOCK_TOKENS = 256  # how far short of the repeated prefix a cache hit may end


class Prompt(Struct, frozen=True, kw_only=True):
    """The size of a request, and how much of its opening an earlier request had too."""

    sizes: RequestSizes
    repeated_chars: float
    marked_chars: int = 0  # up to its last cache breakpoint, if it sets any
    newly_marked_chars: int = 0  # those of them that no earlier request had marked

    @property
    def parts(self) -> tuple[int, int, int]:
        """The tools, the instructions and the turns, which is the order that caches read."""
        return parts_of(self.sizes)

    @property
    def chars(self) -> int:
        return sum(self.parts)


def parts_of(sizes: RequestSizes) -> tuple[int, int, int]:
    """Return the characters of a request's tools, instructions and turns."""
    turns = sum(sizes.tool_results_chars.values()) + sizes.replies_chars + sizes.other_chars
    return sizes.tool_definitions_chars, sizes.instructions_chars, turns


def can_scale(usage: Usage, prompt: Prompt) -> bool:
    """Return False for counts that are plainly made up, or that add up several passes."""
    if usage.iterations or not usage.input_tokens:
        return False
    return _MIN_CHARS_PER_TOKEN <= prompt.chars / usage.input_tokens <= _MAX_CHARS_PER_TOKEN


def is_near_cache_minimum(usage: Usage, before: Prompt, after: Prompt) -> bool:
    """Return True if a cached prefix shrank to where it may or may not still be cached."""
    was, now = (
        (prompt.marked_chars or prompt.repeated_chars) * usage.input_tokens / before.chars
        for prompt in (before, after)
    )
    is_near = abs(now - _MIN_CACHED_TOKENS) < _NEAR_MINIMUM_TOKENS
    return usage.cached_tokens > 0 and is_near and now < was - 1


def scale_usage(usage: Usage, before: Prompt, after: Prompt, *, provider_caches: bool) -> Usage:
    """Return the usage of `after`, given that `before` had `usage` and got the same reply."""
    input_tokens = round(after.chars * usage.input_tokens / before.chars)
    if before.marked_chars or after.marked_chars:
        cached, written = _cache_use_at_breakpoints(usage, before, after)
    else:
        cached, written = _cache_use_by_prefix(usage, before, after, provider_caches)
    cached = min(cached, input_tokens)
    written = min(written, input_tokens - cached)
    hourly_share = usage.cache_write_1h_tokens / (usage.cache_write_tokens or 1)
    return replace(
        usage,
        total_tokens=max(usage.total_tokens - usage.input_tokens, 0) + input_tokens,
        input_tokens=input_tokens,
        cached_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=round(written * hourly_share),
    )


def _cache_use_at_breakpoints(usage: Usage, before: Prompt, after: Prompt) -> tuple[int, int]:
    """Return the tokens read and written, where the cache holds what the request marks."""
    tokens_per_char = usage.input_tokens / before.chars
    marked = after.marked_chars * tokens_per_char
    written = after.newly_marked_chars * tokens_per_char
    was_marked = before.marked_chars * tokens_per_char
    if in_cache := usage.cached_tokens + usage.cache_write_tokens:
        # The baseline's counts correct for the text's density, and for what other jobs had cached.
        marked += in_cache - was_marked if marked and was_marked else 0
        if was_marked:
            written += usage.cache_write_tokens - before.newly_marked_chars * tokens_per_char
    elif was_marked >= _MIN_CACHED_TOKENS:  # this model caches only longer prefixes
        return 0, 0
    if marked < min(in_cache or _MIN_CACHED_TOKENS, _MIN_CACHED_TOKENS):
        return 0, 0
    written = min(max(written, 0), marked)
    return round(marked - written), round(written)


def _cache_use_by_prefix(
    usage: Usage, before: Prompt, after: Prompt, provider_caches: bool
) -> tuple[int, int]:
    """Return the tokens read and written, going by how much of the request repeats."""
    tokens_per_char = usage.input_tokens / before.chars
    cached = round(_cached_chars(usage, before, after, provider_caches) * tokens_per_char)
    minimum = min(usage.cached_tokens or _MIN_CACHED_TOKENS, _MIN_CACHED_TOKENS)
    if cached < minimum:  # a hit may end short of the prefix, but not short of the minimum
        cached = minimum if cached and after.repeated_chars * tokens_per_char >= minimum else 0
    if not usage.cache_write_tokens:
        return cached, 0
    breakpoint_chars = (usage.cached_tokens + usage.cache_write_tokens) / tokens_per_char
    up_to_breakpoint = round(_same_place(breakpoint_chars, before, after) * tokens_per_char)
    return cached, max(up_to_breakpoint - cached, 0)


def _cached_chars(usage: Usage, before: Prompt, after: Prompt, provider_caches: bool) -> float:
    chars_per_token = before.chars / usage.input_tokens
    cached = usage.cached_tokens * chars_per_token
    margin = max(_CACHE_BLOCK_TOKENS * chars_per_token, 0.1 * before.repeated_chars)
    if not cached:
        # A prefix that was too short to cache may be long enough now.
        was_too_short = before.repeated_chars < _MIN_CACHED_TOKENS * chars_per_token
        has_grown = after.repeated_chars > before.repeated_chars + margin
        return after.repeated_chars if provider_caches and was_too_short and has_grown else 0
    if abs(cached - before.repeated_chars) <= margin:  # the cache takes all that repeats
        return cached + after.repeated_chars - before.repeated_chars
    # It ends at a breakpoint, or an earlier job had filled it.
    same_place = _same_place(cached, before, after)
    still_repeats = after.repeated_chars + margin >= _same_place(
        min(cached, before.repeated_chars), before, after
    )
    return same_place if still_repeats else min(same_place, after.repeated_chars)


def _same_place(offset: float, before: Prompt, after: Prompt) -> float:
    """Return the offset in `after` that is as far through the same part as `offset` was."""
    moved = 0.0
    for old_chars, new_chars in zip(before.parts, after.parts, strict=True):
        if offset < old_chars:
            return moved + new_chars * offset / old_chars
        offset -= old_chars
        moved += new_chars
    return moved
