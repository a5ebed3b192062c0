"""aiohttp. Each attempt connects, sends, starts a response, and feeds that response's reader."""

from __future__ import annotations

import asyncio
import io
from typing import Any

from ..injected.calls import Call, RecordedAnswer, begin, cut_on_error
from ..injected.patching import around, quietly

_CALL = "_agentdiff_call"
_call_of_reader: dict[object, Call] = {}  # a reader has slots, and takes no attribute of ours


def attach(aiohttp: Any) -> None:
    @around(aiohttp.BaseConnector, "connect")
    async def _(connect: Any, connector: Any, req: Any, *args: Any, **kwargs: Any) -> Any:
        call = _begin_call(req)
        with cut_on_error(call):
            if answer := call and call.answer(aiohttp.ClientConnectionError):
                return _answered_connection(aiohttp, connector, req, answer)
            return await connect(connector, req, *args, **kwargs)

    @around(aiohttp.ClientRequest, "send")
    async def _(send: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        call = getattr(request, _CALL, None)
        with cut_on_error(call):
            response = await send(request, *args, **kwargs)
        _hand_on(call, response)
        return response

    @around(aiohttp.ClientResponse, "start")
    async def _(start: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        call = getattr(response, _CALL, None)
        with cut_on_error(call):
            started = await start(response, *args, **kwargs)
        if call is not None:
            _watch(call, response)
        return started

    _attach_to_readers(aiohttp.StreamReader)


def _attach_to_readers(reader_class: type) -> None:
    @around(reader_class, "feed_data")
    def _(feed_data: Any, reader: Any, data: bytes, *args: Any, **kwargs: Any) -> Any:
        if call := _call_of_reader.get(reader):
            call.data(data)
        return feed_data(reader, data, *args, **kwargs)

    @around(reader_class, "feed_eof")
    def _(feed_eof: Any, reader: Any) -> Any:
        if call := _call_of_reader.pop(reader, None):
            call.end()
        return feed_eof(reader)

    @around(reader_class, "set_exception")  # which closing a response early calls too
    def _(set_exception: Any, reader: Any, *args: Any, **kwargs: Any) -> Any:
        if call := _call_of_reader.pop(reader, None):
            call.cut()
        return set_exception(reader, *args, **kwargs)


def _answered_connection(aiohttp: Any, connector: Any, request: Any, answer: RecordedAnswer) -> Any:
    """Return a connection on which the answer has arrived, so that aiohttp itself parses it."""
    loop = asyncio.get_running_loop()
    protocol = aiohttp.client_proto.ResponseHandler(loop)
    protocol.connection_made(_NullTransport(loop, protocol))
    protocol.data_received(answer.on_the_wire())
    return aiohttp.connector.Connection(connector, request.connection_key, protocol, loop)


class _NullTransport(asyncio.Transport):
    """Drops what is written to it."""

    def __init__(self, loop: asyncio.AbstractEventLoop, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._loop = loop
        self._protocol = protocol
        self._is_closing = False

    def _ignore(self, *_: object) -> None:
        pass

    write = writelines = pause_reading = resume_reading = _ignore  # type: ignore[assignment]

    def get_write_buffer_size(self) -> int:
        return 0

    def is_closing(self) -> bool:
        return self._is_closing

    def close(self) -> None:
        if not self._is_closing and not self._loop.is_closed():
            self._loop.call_soon(self._protocol.connection_lost, None)
        self._is_closing = True

    abort = close


@quietly
def _begin_call(request: Any) -> Call | None:
    body = getattr(request.body, "_value", request.body)
    if isinstance(body, io.BytesIO):
        body = body.getvalue()
    call = begin(request.method, str(request.url), request.headers, body)
    _hand_on(call, request)
    return call


@quietly
def _hand_on(call: Call | None, holder: object) -> None:
    setattr(holder, _CALL, call)


@quietly
def _watch(call: Call, response: Any) -> None:
    call.reply(response.status, response.headers)
    reader = response.content
    call.data(b"".join(getattr(reader, "_buffer", ())))  # what arrived with the headers
    if reader.is_eof():
        call.end()
    elif reader.exception() is not None:
        call.cut()
    else:
        _call_of_reader[reader] = call
