"""urllib3 1.26 and 2, and so requests and botocore. The tap lies beneath urllib3's retries."""

from __future__ import annotations

import http.client
import sys
from contextvars import ContextVar
from typing import Any

from ..injected.calls import Call, begin, cut_on_error
from ..injected.channel import CHANNEL
from ..injected.patching import around, quietly
from .http_client_tap import put_answer_on

# A call is kept on the standard library's response, which both versions read the body from.
_CALL = "_agentdiff_call"
_call_in_pool: ContextVar[Call | None] = ContextVar("call_in_pool", default=None)


def attach(urllib3: Any) -> None:
    @around(urllib3.HTTPConnectionPool, "_make_request")
    def _(make_request: Any, pool: Any, conn: Any, *args: Any, **kwargs: Any) -> Any:
        call = _begin_call(pool, *args, **kwargs)
        _call_in_pool.set(call)
        try:
            with cut_on_error(call):
                if isinstance(conn, http.client.HTTPConnection):
                    _ask_for_answer(conn)
                response = make_request(pool, conn, *args, **kwargs)
        finally:
            _call_in_pool.set(None)
        if call is not None:
            _watch(call, response)
        return response

    if CHANNEL.gives_answers:
        # vcrpy's stand-in for a connection uses a real one only where its cassette has no reply.
        @around(urllib3.connection.HTTPConnection, "request")
        def _(request: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
            _ask_for_answer(connection)
            return request(connection, *args, **kwargs)

    # A body is read in one of two ways. At its end, or on an error, the connection is released.
    around(urllib3.HTTPResponse, "_handle_chunk")(_read)
    if hasattr(urllib3.HTTPResponse, "_fp_read"):
        around(urllib3.HTTPResponse, "_fp_read")(_read)
    else:  # an early 1.26
        around(http.client.HTTPResponse, "read")(_read)
    for name in ("release_conn", "close"):
        around(urllib3.HTTPResponse, name)(_release)


def _ask_for_answer(connection: Any) -> None:
    call = _call_in_pool.get()
    if answer := call and call.answer(ConnectionRefusedError):
        put_answer_on(connection, answer)
        connection.is_verified = True  # or urllib3 would warn of an insecure request


def _read(read: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
    chunk = read(response, *args, **kwargs)
    if call := _call_of(response):
        call.data(chunk)
    return chunk


def _release(release: Any, response: Any) -> Any:
    if call := _call_of(response):
        if _is_read_to_its_end(response):
            call.end()
        else:
            call.cut(sys.exc_info()[1])
    return release(response)


@quietly
def _is_read_to_its_end(response: Any) -> bool:
    return bool(response.chunk_left == 0 or response._fp.length == 0)


@quietly
def _begin_call(
    pool: Any,
    method: str,
    url: str,
    *,
    body: object = None,
    headers: Any = None,
    **_: Any,
) -> Call | None:
    if url.startswith("/"):  # else it goes to a proxy, and is whole already
        url = f"{pool.scheme}://{pool.host}:{pool.port}{url}"
    return begin(method, url, headers or {}, body)


@quietly
def _watch(call: Call, response: Any) -> None:
    call.reply(response.status, response.headers)
    source = getattr(response, "_fp", response)
    if source is not response and source.isclosed():  # urllib3 2 has loaded it, if so asked
        call.data(response._body)
        call.end()
    elif source is response and hasattr(response, "data"):  # vcrpy's stand-in for a response
        call.data(response.data)
        call.end()
    else:
        setattr(source, _CALL, call)


def _call_of(response: Any) -> Call | None:
    """Of urllib3's response, or of the standard library's within it."""
    return getattr(getattr(response, "_fp", response), _CALL, None)
