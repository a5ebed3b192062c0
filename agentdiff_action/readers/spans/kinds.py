"""Settle which spans are calls, where a span alone cannot tell."""

from agentdiff_action.model.run import tool_key
from agentdiff_action.readers.spans.span import Span, ancestors_of

# Bookkeeping around a request takes a sliver of the time of the quickest real one.
_SHARE_OF_QUICKEST_CALL = 0.1


def settle_kinds(spans: list[Span]) -> None:
    bare = [span for span in spans if span.kind == "unknown"]
    _find_models(spans, [span for span in bare if span.usage])
    models = [span for span in spans if span.kind == "model"]
    _dismiss_bookkeeping(models)
    if bare:
        _find_tools(spans, bare, models)
    for span in spans:
        if span.result_failed and span.kind == "tool" and not span.paused:
            span.failed = True
    for span in bare:
        if span.parent and span.parent.kind == "model":  # its HTTP request, say
            span.parent.address = span.parent.address or span.address


def _find_models(spans: list[Span], with_usage: list[Span]) -> None:
    """Mark the unlabelled spans that are model calls.

    A bare span with usage is a model call, unless it sums up calls beneath it.
    """
    if not with_usage:
        return
    holders = ancestors_of(with_usage) | ancestors_of(span for span in spans if span.is_step)
    for span in with_usage:
        if span not in holders:
            span.kind = "model"


def _dismiss_bookkeeping(models: list[Span]) -> None:
    """Unmark the model spans that made no request.

    Tracers label a model's every method as a call, and gateways put its name on every span.

    Such spans have no usage, and are unlike the file's calls that have. A span that may be a call
    stays one, so that the tokens go unrecorded rather than short.
    """
    metered = [span for span in models if span.usage]
    if len(metered) in (0, len(models)):
        return
    operations = {span.operation for span in metered}
    quickest_ms = min(span.duration_ms or 0 for span in metered)
    for span in models:
        if span.usage or span.asked or span.operation in operations:
            continue
        duration_ms = span.duration_ms
        is_brief = duration_ms is not None and duration_ms < _SHARE_OF_QUICKEST_CALL * quickest_ms
        has_reply = bool(span.model) and span.has_output
        if span.only_names_model or (is_brief and not span.failed and not has_reply):
            span.kind = "unknown"


def _find_tools(spans: list[Span], bare: list[Span], models: list[Span]) -> None:
    """Mark the unlabelled spans that are tool calls.

    A bare span is a tool if a model asked for its name, and no span is marked as that tool.
    """
    wanted = {tool_key(call.name) for span in models for call in span.asked}
    wanted -= {tool_key(span.name) for span in spans if span.kind == "tool"}
    for span in bare:
        if span.kind == "unknown" and span.name and tool_key(span.name) in wanted:
            span.kind = "tool"
