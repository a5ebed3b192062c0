"""httpx and httpx2.

The tap is on their own transports, so it sees each attempt of a transport that retries. Other
transports send through aiohttp, or replay a cassette, or are mocks. So the client is watched as
well, and its exchange counts only if no tap saw a call beneath it.

Answers are given in httpcore, which is beneath respx and vcrpy.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from ..injected.calls import CALLS_BENEATH, Call, begin, cut_on_error
from ..injected.channel import CHANNEL
from ..injected.patching import around, hide_taps_from, quietly

_call_in_transport: ContextVar[Call | None] = ContextVar("call_in_transport", default=None)


def attach(httpx: Any) -> None:
    # A client refuses a stream that does not derive from its own library's classes.
    tap = _Tap(httpx, type("WatchedStream", (_SyncStream, httpx.SyncByteStream), {}))
    async_tap = _Tap(httpx, type("WatchedStream", (_AsyncStream, httpx.AsyncByteStream), {}))

    @around(httpx.HTTPTransport, "handle_request")
    def _(send: Any, transport: Any, request: Any) -> Any:
        call = tap.begin(request)
        _call_in_transport.set(call)
        try:
            with cut_on_error(call):
                response = send(transport, request)
        finally:
            _call_in_transport.set(None)
        tap.watch(call, response)
        return response

    @around(httpx.AsyncHTTPTransport, "handle_async_request")
    async def _(send: Any, transport: Any, request: Any) -> Any:
        call = async_tap.begin(request)
        _call_in_transport.set(call)
        try:
            with cut_on_error(call):
                response = await send(transport, request)
        finally:
            _call_in_transport.set(None)
        async_tap.watch(call, response)
        return response

    @around(httpx.Client, "_send_single_request")
    def _(send: Any, client: Any, request: Any) -> Any:
        beneath, response = _Beneath(), None
        try:
            response = send(client, request)
            return response
        finally:
            if beneath.ends_with_no_call():
                tap.watch(tap.begin(request, at_ms=beneath.start_ms), response)

    @around(httpx.AsyncClient, "_send_single_request")
    async def _(send: Any, client: Any, request: Any) -> Any:
        beneath, response = _Beneath(), None
        try:
            response = await send(client, request)
            return response
        finally:
            if beneath.ends_with_no_call():
                async_tap.watch(async_tap.begin(request, at_ms=beneath.start_ms), response)


def attach_to_core(httpcore: Any) -> None:
    if not CHANNEL.gives_answers:
        return

    def answered_response() -> Any:
        call = _call_in_transport.get()
        answer = call.answer(httpcore.ConnectError) if call else None
        if answer is None:
            return None
        extensions = {"http_version": b"HTTP/1.1", "reason_phrase": answer.reason.encode()}
        return httpcore.Response(
            answer.status, headers=answer.headers, content=answer.body, extensions=extensions
        )

    @around(httpcore.ConnectionPool, "handle_request")
    def _(send: Any, pool: Any, request: Any) -> Any:
        return answered_response() or send(pool, request)

    @around(httpcore.AsyncConnectionPool, "handle_async_request")
    async def _(send: Any, pool: Any, request: Any) -> Any:
        return answered_response() or await send(pool, request)

    # respx reads their arguments' names with `getfullargspec`, which does not unwrap.
    pools = httpcore.ConnectionPool, httpcore.AsyncConnectionPool
    for method in (pools[0].handle_request, pools[1].handle_async_request):
        method.__signature__ = inspect.signature(method)


class _Tap:
    def __init__(self, httpx: Any, watched_stream: type) -> None:
        self._loaded_stream = httpx.ByteStream
        self._watched_stream = watched_stream

    @quietly
    def begin(self, request: Any, **fields: float) -> Call | None:
        is_loaded = isinstance(request.stream, self._loaded_stream)  # any other is read only once
        body = b"".join(request.stream) if is_loaded else None
        return begin(request.method, str(request.url), request.headers, body, **fields)

    @quietly
    def watch(self, call: Call | None, response: Any) -> None:
        if call is None:
            return
        if response is None:
            call.cut(sys.exc_info()[1])
            return
        call.reply(response.status_code, response.headers)
        if response.is_closed:  # a mock's response comes with its content
            call.data(response.content)
            call.end()
        else:
            response.stream = self._watched_stream(response.stream, call)


class _Beneath:
    """The time in which a client waits for its transport."""

    def __init__(self) -> None:
        self.start_ms = CHANNEL.now_ms()
        self._calls: list[int] = []
        self._token = CALLS_BENEATH.set(self._calls)

    @quietly  # a coroutine that was never finished is closed in another context
    def ends_with_no_call(self) -> bool:
        CALLS_BENEATH.reset(self._token)
        if (outer_calls := CALLS_BENEATH.get()) is not None:  # a client inside a transport
            outer_calls.extend(self._calls)
        return not self._calls


class _Stream:
    def __init__(self, stream: Any, call: Call) -> None:
        self._stream = stream
        self._call = call

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_stream"), name)  # a copy starts out with no stream


class _SyncStream(_Stream):
    def __iter__(self) -> Iterator[bytes]:
        with cut_on_error(self._call):
            for chunk in self._stream:
                self._call.data(chunk)
                yield chunk
        self._call.end()

    def close(self) -> None:
        self._call.cut()
        self._stream.close()


class _AsyncStream(_Stream):
    def __aiter__(self) -> _AsyncChunks:
        return _AsyncChunks(self._stream.__aiter__(), self._call)

    async def aclose(self) -> None:
        self._call.cut()
        await self._stream.aclose()


class _AsyncChunks:
    """Not a generator: the event loop would have one more to close, and races to close them."""

    def __init__(self, chunks: Any, call: Call) -> None:
        self._chunks = chunks
        self._call = call

    def __aiter__(self) -> _AsyncChunks:
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk: bytes = await self._chunks.__anext__()
        except BaseException as error:
            self._call.end(complete=isinstance(error, StopAsyncIteration))
            hide_taps_from(error)
            raise
        self._call.data(chunk)
        return chunk

    # httpx2 closes an iterator only if it has all the methods of a generator.
    async def aclose(self) -> None:
        if hasattr(self._chunks, "aclose"):
            await self._chunks.aclose()

    def asend(self, value: object) -> Any:
        return self._chunks.asend(value)

    def athrow(self, *error: object) -> Any:
        return self._chunks.athrow(*error)
