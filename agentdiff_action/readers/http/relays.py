"""Count a call once where it was seen twice: before and behind a gateway, or by two taps.

The copy that is nearest the provider stays, since it has the real model and the gateway's own
retries. A mock may give every reply the same id, so an id alone proves nothing: the inner copy
must also be sent while the outer one waits.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from agentdiff_action.readers.http.call_summary import HttpCall


def without_relays(calls: Sequence[HttpCall]) -> list[HttpCall]:
    """Return the calls, which are in order, without those that another call only carries on."""
    if len({(call.server, call.tap) for call in calls}) < 2:
        return list(calls)
    kept = dict(enumerate(calls))
    claimed: set[int] = set()
    for index in range(len(calls)):
        outer = kept[index]
        inside = [other for other in _sent_during(index, calls) if other in kept]
        copies = [
            other for other in inside if other not in claimed and _is_copy(outer, kept[other])
        ]
        if copies:
            inner = min(copies, key=lambda other: not _has_same_prompt(outer, kept[other]))
            claimed.add(inner)
            kept[inner] = _completed_from(outer, kept[inner])
            del kept[index]
        elif any(_is_front_end(outer, kept[other]) for other in inside):
            del kept[index]
    return list(kept.values())


def _sent_during(index: int, calls: Sequence[HttpCall]) -> Iterator[int]:
    """Yield the calls that start while this one waits. A cassette shows only its neighbours."""
    outer = calls[index]
    if outer.start_ms is None:
        yield from (other for other in (index - 1, index + 1) if 0 <= other < len(calls))
        return
    for other in range(index - 1, -1, -1):
        if calls[other].start_ms != outer.start_ms:
            break
        yield other
    for other in range(index + 1, len(calls)):
        if outer.end_ms is not None and (calls[other].start_ms or 0) > outer.end_ms:
            break
        yield other


def _is_copy(outer: HttpCall, inner: HttpCall) -> bool:
    if outer.endpoint == inner.endpoint:
        is_same_request = outer.body_hash == inner.body_hash or _has_same_prompt(outer, inner)
        return outer.tap != inner.tap and is_same_request
    may_be_gateway = not outer.provider or outer.is_local
    if not (may_be_gateway and outer.server != inner.server and outer.reply and inner.reply):
        return False
    if outer.failed != inner.failed:
        return False
    if outer.reply.id and outer.reply.id == inner.reply.id:
        return outer.start_ms is not None or _has_same_prompt(outer, inner)
    # An error has no id, nor has a reply in some APIs, and a gateway may give ids of its own.
    is_same_call = _has_same_prompt(outer, inner) and _tokens(outer) == _tokens(inner)
    return is_same_call and _ends_within(outer, inner)


def _is_front_end(outer: HttpCall, inner: HttpCall) -> bool:
    """Return whether an unreadable call went to the agent's own server, which called a model."""
    is_own_server = outer.is_local and outer.server != inner.server
    return outer.reply is None and is_own_server and _ends_within(outer, inner)


def _completed_from(outer: HttpCall, inner: HttpCall) -> HttpCall:
    reply = inner.reply or outer.reply
    if reply and outer.reply:
        if outer.failed and not reply.failed:  # the proxy got a reply that its client never did
            reply = outer.reply
        reply = replace(reply, usage=reply.usage or outer.reply.usage)
        if reply.cost_usd is None:
            reply = replace(reply, cost_usd=outer.reply.cost_usd)
    return replace(
        inner,
        is_certain=inner.is_certain or outer.is_certain,
        is_ignored=inner.is_ignored or outer.is_ignored,
        request=inner.request or outer.request,
        reply=reply,
    )


def _has_same_prompt(one: HttpCall, other: HttpCall) -> bool:
    return bool(one.request and other.request and one.request.last_text == other.request.last_text)


def _ends_within(outer: HttpCall, inner: HttpCall) -> bool:
    if outer.end_ms is None or inner.end_ms is None:
        return False
    is_simultaneous = (outer.start_ms, outer.end_ms) == (inner.start_ms, inner.end_ms)
    return inner.end_ms <= outer.end_ms and not is_simultaneous


def _tokens(call: HttpCall) -> int | None:
    return call.reply.usage.total_tokens if call.reply and call.reply.usage else None
