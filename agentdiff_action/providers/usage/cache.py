"""Settle whether a call's input included its cached tokens, from other records than its own."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from agentdiff_action.model.run import Step, Usage

ServedModel = tuple[str, str]  # a provider and its model


def with_cache_from(usage: Usage, fuller: Usage | None) -> Usage:
    """Return `usage` with the input of another record of the call that lists the cached tokens.

    Tracers often copy Anthropic's `input_tokens`, which leaves the cache out, and nothing else.
    """
    if fuller is None or not (fuller.cached_tokens or fuller.cache_write_tokens):
        return usage
    unwritten = fuller.input_tokens - fuller.cache_write_tokens
    fresh = unwritten - fuller.cached_tokens
    is_same_input = usage.input_tokens in (fresh, unwritten, fuller.input_tokens)
    if not usage.input_tokens or not is_same_input:
        return usage
    if usage.cache_write_tokens > fuller.cache_write_tokens:
        return usage
    return replace(
        usage,
        total_tokens=fuller.input_tokens + usage.output_tokens,
        input_tokens=fuller.input_tokens,
        cached_tokens=fuller.cached_tokens,
        cache_write_tokens=fuller.cache_write_tokens,
        cache_write_1h_tokens=max(fuller.cache_write_1h_tokens, usage.cache_write_1h_tokens),
        cache_was_apart=fuller.cache_was_apart,
    )


def with_consistent_cache(steps: Sequence[Step]) -> Sequence[Step]:
    """Return the steps with cached input counted the same way on all of a model's calls.

    A server may leave the cache out of its input count, which shows only on calls where the cache
    is the larger of the two. One such call settles it for the others.
    """
    apart = {
        (step.provider, step.name) for step in steps if step.usage and step.usage.cache_was_apart
    }
    return with_cache_added(steps, apart) if apart else steps


def with_cache_added(steps: Sequence[Step], models: Container[ServedModel]) -> list[Step]:
    """Return the steps with the cache added to these models' input, where it is not yet."""
    return [
        replace(step, usage=_plus_cache(step.usage))
        if step.usage and not step.usage.cache_was_apart and (step.provider, step.name) in models
        else step
        for step in steps
    ]


def _plus_cache(usage: Usage) -> Usage:
    cache = usage.cached_tokens + usage.cache_write_tokens
    return replace(
        usage,
        total_tokens=usage.total_tokens + cache,
        input_tokens=usage.input_tokens + cache,
        cache_was_apart=bool(cache),
    )
