"""Tokens that a span states for the calls beneath it, where those calls do not."""

from bisect import bisect_left

from agentdiff_action.readers.spans.span import Span, ancestors_of, nearest_ancestors


def wrappers_tokens(spans: list[Span]) -> int | None:
    """Return the run's total by its outermost spans with usage, if they cover every model call."""
    total = 0
    covered: set[Span] = set()
    for span in spans:
        if span.parent in covered:
            covered.add(span)
        elif span.usage and span.kind != "model":
            total += span.usage.total_tokens
            covered.add(span)
        elif span.usage:
            total += span.usage.total_tokens
        elif span.kind == "model" and not span.failed:
            return None
    return total


def unlisted_tokens(spans: list[Span]) -> int:
    """Return the tokens of agents whose model calls have no spans, as behind an API."""
    agents = [span for span in spans if span.kind == "agent" and span.usage]
    models = [span for span in spans if span.kind == "model"]
    if not agents or not models:
        return 0
    listed = ancestors_of(models) | ancestors_of(agents) | nearest_ancestors(spans, "model").keys()
    starts_ms = sorted(span.start_ms or 0 for span in models)
    total = 0
    for agent in agents:
        if agent in listed or not (agent.usage and agent.start_ms and agent.end_ms):
            continue
        # Calls made in its time may be its own, recorded by another instrumentor.
        if bisect_left(starts_ms, agent.start_ms) == bisect_left(starts_ms, agent.end_ms):
            total += agent.usage.total_tokens
    return total
