"""HAR files, as browsers, proxies, Playwright and Polly.js write them."""

import re
from collections.abc import Iterator

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    embedded,
    identifier,
    instant_ms,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.providers.exchange import Exchange, telling_headers
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.http.recordings import (
    bytes_of,
    elapsed_ms,
    from_base64,
    may_call_a_model,
    read_exchanges,
    status_of,
)

_SOCKET_API = re.compile(r"/(?:responses|v1/realtime|openai/realtime)(?:\?|$)|BidiGenerateContent")


def _matches(source: Source) -> bool:
    log = mapping(source.top.get("log"))
    return isinstance(log.get("entries"), list) and ("creator" in log or "version" in log)


def _read(source: Source) -> list[Run]:
    entries = records(source.top["log"]["entries"], "entries")
    if any(map(_is_socket_to_a_model, entries)):
        raise TraceError(
            "holds model calls over a WebSocket, which cannot be counted; "
            "have the agent use HTTP, or save its spans"
        )
    return read_exchanges(
        _exchange(entry)
        for entry in _once_each(entries)
        if may_call_a_model(dig(entry, "request", "method"))
    )


def _is_socket_to_a_model(entry: Json) -> bool:
    upgraded = dig(entry, "response", "status") == 101
    return upgraded and _SOCKET_API.search(text(dig(entry, "request", "url"))) is not None


def _once_each(entries: list[Json]) -> Iterator[Json]:
    """Yield each entry once. Exports that overlap share entries when they are merged."""
    by_start: dict[tuple[str, str], Json] = {}
    for entry in entries:
        started = text(entry.get("startedDateTime"))
        key = (started, str(entry.get("time")))
        if not (started and entry.get("time")) or by_start.get(key) != entry:
            yield entry
        by_start[key] = entry


def _exchange(entry: Json) -> Exchange:
    request, response = mapping(entry.get("request")), mapping(entry.get("response"))
    start_ms, duration_ms = instant_ms(entry.get("startedDateTime")), elapsed_ms(entry.get("time"))
    end_ms = None
    if start_ms is not None and duration_ms is not None:
        end_ms = start_ms + duration_ms
    headers = _headers(response)
    return Exchange(
        url=text(request.get("url")),
        request_body=_body(mapping(request.get("postData"))),
        request_encoding=_headers(request).get("content-encoding", ""),
        status=status_of(response.get("status")),
        response_body=_body(mapping(response.get("content"))),
        response_encoding=headers.get("content-encoding", ""),
        response_headers=telling_headers(headers),
        start_ms=start_ms,
        end_ms=end_ms,
    )


def _body(content: Json) -> bytes:
    if content.get("encoding") != "base64":
        return bytes_of(content.get("text"))
    body = embedded(content.get("text"))
    chunks = body if isinstance(body, list) else [body]  # Polly.js keeps a list of them
    return b"".join(map(from_base64, chunks))


def _headers(message: Json) -> dict[str, str]:
    listed = blocks(message.get("headers"))
    return {text(each.get("name")).lower(): identifier(each.get("value")) for each in listed}


FORMAT = Format("har", _matches, _read, extensions=(".har",))
