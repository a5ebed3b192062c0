"""A call that was recorded twice counts once. The spare span becomes a wrapper."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from agentdiff_action.model.run import tool_key
from agentdiff_action.providers.usage import with_cache_from
from agentdiff_action.readers.spans.span import Span, by_start, nearest_ancestors

_LITELLM_REQUESTS = ("litellm_request", "raw_gen_ai_request")
_MICROSECOND_MS = 0.0009  # a little less, for floating point
_SHARE_OF_TIME_IN_COMMON = 0.8
_OPEN_CALLS_CONSIDERED = 64  # keeps the search linear however many calls overlap


def collapse_duplicates(spans: list[Span]) -> None:
    _collapse_copies(spans)
    if any(span.parent and span.parent.is_step for span in spans):
        _collapse_nested_models(spans)
        _collapse_nested_tools(spans)
    _collapse_litellm_repeats(spans)
    for kind in ("model", "tool"):
        calls = [span for span in spans if span.kind == kind]
        if _may_hold_twins(calls):
            _collapse_twins(calls, hosts=nearest_ancestors(spans, "tool"))


def _collapse_copies(spans: list[Span]) -> None:
    """Merge spans that are exact copies.

    A callback that is registered twice writes each span again, under a new id.
    """
    starts = Counter(span.start_ms for span in spans)
    suspects = [span for span in spans if starts[span.start_ms] > 1 and span.is_step]
    originals: dict[Hashable, Span] = {}
    copies: dict[Span, Span] = {}
    for span in suspects:
        original = originals.setdefault(_content(span), span)
        if original is not span and span.duration_ms:
            copies[span] = original
    if not copies:
        return

    # Parallel calls of one tool can look alike, so a tool's copy takes more evidence.
    models_are_copied = any(span.kind == "model" and span.usage for span in copies)
    surplus = Counter(tool_key(span.name) for span in spans if span.kind == "tool")
    surplus.subtract(
        tool_key(call.name) for span in spans if span not in copies for call in span.asked
    )
    for span, original in copies.items():
        if span.call_id or span.usage:
            _merge(span, into=original)
        elif span.kind == "model":
            if models_are_copied or _is_finely_timed(span):
                _merge(span, into=original)
        elif surplus[tool_key(span.name)] > 0 and (models_are_copied or _is_finely_timed(span)):
            _merge(span, into=original)


def _content(span: Span) -> Hashable:
    place = (span.parent.name, span.parent.start_ms) if span.parent else None
    call = (span.kind, span.name, span.model, span.call_id, span.usage, span.fingerprint)
    return (span.trace_id, span.case, place, span.start_ms, span.end_ms, span.failed, call)


def _is_finely_timed(span: Span) -> bool:
    """Return whether a span is timed to less than a millisecond.

    Two real calls may share a millisecond, but not a microsecond.
    """
    duration_ms = span.duration_ms or 0
    return abs(duration_ms - round(duration_ms)) > _MICROSECOND_MS


def _collapse_litellm_repeats(spans: list[Span]) -> None:
    """Merge LiteLLM's spans of one request.

    LiteLLM logs a call to its Anthropic endpoint twice, and makes up a response id each time.
    """
    originals: dict[Hashable, list[Span]] = defaultdict(list)
    for span in spans:
        if span.kind != "model" or span.name not in _LITELLM_REQUESTS or not span.usage:
            continue
        alike = originals[span.case, span.model, span.usage]
        recent = alike[-_OPEN_CALLS_CONSIDERED:]
        if original := next((other for other in recent if _share_a_timer(span, other)), None):
            _merge(span, into=original)
        else:
            alike.append(span)


def _share_a_timer(one: Span, other: Span) -> bool:
    """Return whether two spans took their times from one call. Parallel calls differ in both."""
    if not _simultaneous(one, other):
        return False
    same_duration = abs((one.duration_ms or 0) - (other.duration_ms or 0)) < _MICROSECOND_MS
    return same_duration or (one.start_ms == other.start_ms and _is_finely_timed(one))


def _collapse_nested_models(spans: list[Span]) -> None:
    """Merge nested model spans into the innermost ones, which are the requests."""
    enclosing: dict[Span, Span | None] = {}
    for span in spans:
        parent = span.parent
        outer = parent if parent is None or parent.kind == "model" else enclosing[parent]
        # Beneath a tool, or an agent that a real call handed over to, model calls are new ones.
        starts_afresh = span.kind == "tool" or (span.kind == "agent" and outer and outer.usage)
        enclosing[span] = None if starts_afresh else outer

    requests: dict[Span, list[Span]] = defaultdict(list)
    for span in reversed(spans):
        if span.kind != "model":
            continue
        inner = requests.pop(span, [])
        if len(inner) == 1:
            _merge(span, into=inner[0])
        elif inner:
            span.kind = "wrapper"
        if outer := enclosing[span]:
            requests[outer] += inner[:2] or [span]


def _collapse_nested_tools(spans: list[Span]) -> None:
    nested = [
        (span, outer)
        for span, outer in nearest_ancestors(spans, "model", "tool", "agent").items()
        if span.kind == "tool" and outer.kind == "tool"
    ]
    for span, outer in nested:
        if _same_tool(outer, span):
            span.name = outer.name  # as the model knows it
            _merge(outer, into=span)


def _may_hold_twins(calls: list[Span]) -> bool:
    if len({_recorder(span) for span in calls}) > 1:
        return True
    ids = [span.call_id for span in calls if span.call_id]
    return len(set(ids)) < len(ids)


def _recorder(span: Span) -> Hashable:
    return (span.scope or span.operation, span.convention, span.over_mcp, span.arrival)


def _collapse_twins(calls: list[Span], hosts: dict[Span, Span]) -> None:
    """Merge simultaneous spans of one call.

    Two instrumentors that do not share a context record one call side by side.
    """
    open_calls: list[list[Span]] = []  # each call's spans so far
    twins: list[list[Span]] = []
    for span in by_start(span for span in calls if span.duration_ms):
        start_ms = span.start_ms or 0
        recent = open_calls[-_OPEN_CALLS_CONSIDERED:]
        open_calls = [call for call in recent if (call[0].end_ms or 0) > start_ms]
        for call in open_calls:
            if all(_are_twins(other, span, hosts) for other in call):
                call.append(span)
                break
        else:
            open_calls.append([span])
            twins.append(open_calls[-1])

    for call in twins:
        # The span that has a place in the tree stays. The last to start is nearest the provider.
        kept = next((span for span in call if span.parent), call[0])
        usages = [span.usage for span in call if span.usage]
        if usages:
            kept.usage = with_cache_from(usages[-1], kept.usage)
        for span in call:
            if span is not kept:
                _merge(span, into=kept)


def _are_twins(one: Span, other: Span, hosts: dict[Span, Span]) -> bool:
    if one.case and other.case and one.case != other.case:
        return False
    # Within a trace, a call inside a tool is a sub-agent's, and no twin of one outside it.
    if one.trace_id == other.trace_id and hosts.get(one) is not hosts.get(other):
        return False
    # An id alone is not enough: stand-in servers give every reply the same one.
    share_an_id = one.call_id and one.call_id == other.call_id and one.trace_id == other.trace_id
    if not (share_an_id or _from_two_instrumentors(one, other)) or not _simultaneous(one, other):
        return False
    if one.kind == "tool":
        return _same_tool(one, other)
    if one.usage and other.usage:
        one_usage = with_cache_from(one.usage, other.usage)
        other_usage = with_cache_from(other.usage, one.usage)
        return one_usage.total_tokens == other_usage.total_tokens
    return one.failed == other.failed and (one.model in other.model or other.model in one.model)


def _from_two_instrumentors(one: Span, other: Span) -> bool:
    if one.convention != other.convention or one.over_mcp != other.over_mcp:
        return True
    if one.over_mcp and one.arrival != other.arrival:  # the client and the server
        return True
    if one.scope and other.scope:
        return one.scope != other.scope
    one_is_lone = one.parent is None or other.parent is None
    return one_is_lone and one.trace_id != other.trace_id and one.operation != other.operation


def _simultaneous(one: Span, other: Span) -> bool:
    shorter_ms = min(one.duration_ms or 0, other.duration_ms or 0)
    first_end_ms = min(one.end_ms or 0, other.end_ms or 0)
    last_start_ms = max(one.start_ms or 0, other.start_ms or 0)
    common_ms = first_end_ms - last_start_ms
    return common_ms > 0 and common_ms >= _SHARE_OF_TIME_IN_COMMON * shorter_ms


def _same_tool(outer: Span, inner: Span) -> bool:
    """Return whether two spans name the same tool.

    An MCP client adds the server's name to the tool's. A tool may also call one named alike.
    """
    outer_key, inner_key = tool_key(outer.name), tool_key(inner.name)
    if outer_key == inner_key:
        return True
    if not inner_key or not (outer_key.endswith(inner_key) or outer_key.startswith(inner_key)):
        return False
    is_served = inner.over_mcp or inner.arrival == "request" or inner.service != outer.service
    same_arguments = inner.fingerprint is not None and inner.fingerprint == outer.fingerprint
    return is_served or same_arguments or outer.over_mcp or "mcp" in outer_key


def _merge(spare: Span, into: Span) -> None:
    # A model call that reported usage succeeded; the error on its wrapper came from elsewhere.
    if spare.failed and not into.usage:
        into.failed, into.error = True, f"{into.error} {spare.error}"
    if spare.usage and (not into.usage or spare.usage_is_providers):
        into.usage, into.usage_is_providers = spare.usage, spare.usage_is_providers
    elif into.usage:
        into.usage = with_cache_from(into.usage, spare.usage)
    into.model = into.model or spare.model
    into.provider = into.provider or spare.provider
    into.address = into.address or spare.address
    into.cost_usd = into.cost_usd or spare.cost_usd
    into.asked = into.asked or spare.asked
    into.wrote_call_as_text |= spare.wrote_call_as_text
    into.stopped_for_tools = into.stopped_for_tools or spare.stopped_for_tools
    into.has_output = into.has_output or spare.has_output
    into.fingerprint = into.fingerprint or spare.fingerprint
    spare.kind, spare.is_spare, spare.usage, spare.failed = "wrapper", True, None, False
