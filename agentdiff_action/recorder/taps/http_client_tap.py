"""The standard library's `http.client`, and so `urllib.request` and httplib2."""

from __future__ import annotations

import io
import sys
from typing import Any

from ..injected.calls import Call, RecordedAnswer, begin, cut_on_error
from ..injected.patching import around, quietly

_CALL = "_agentdiff_call"  # on a connection, from its request until its response
_HTTPS_PORT = 443


def attach(client: Any) -> None:
    @around(client.HTTPConnection, "request")
    def _(request: Any, connection: Any, *args: Any, **kwargs: Any) -> None:
        call = _begin_call(connection, *args, **kwargs)
        with cut_on_error(call):
            if answer := call and call.answer(ConnectionRefusedError):
                put_answer_on(connection, answer)
            request(connection, *args, **kwargs)
        if call is not None:
            setattr(connection, _CALL, call)

    @around(client.HTTPConnection, "getresponse")
    def _(get_response: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        call = vars(connection).pop(_CALL, None)
        with cut_on_error(call):
            response = get_response(connection, *args, **kwargs)
        if call is not None:
            _watch(call, response)
        return response


def put_answer_on(connection: Any, answer: RecordedAnswer) -> None:
    """Give the connection a socket on which the answer has arrived."""
    connection.close()
    connection.sock = _AnsweredSocket(answer.on_the_wire())


@quietly
def _begin_call(
    connection: Any, method: str, url: str, body: object = None, headers: Any = None, **_: Any
) -> Call | None:
    if any("urllib3" in base.__module__ for base in type(connection).__mro__):
        return None  # it has a tap of its own
    if url.startswith("/"):  # else it goes to a proxy, and is whole already
        scheme = "https" if connection.default_port == _HTTPS_PORT else "http"
        host = connection._tunnel_host or connection.host
        url = f"{scheme}://{host}:{connection._tunnel_port or connection.port}{url}"
    return begin(method, url, headers or {}, body)


@quietly
def _watch(call: Call, response: Any) -> None:
    call.reply(response.status, response.headers)
    if response.length == 0:
        call.end()
    else:
        response.fp = _WatchedFile(response.fp, call, response.chunked, response.length)


class _WatchedFile:
    """Passes for the file that a response reads its body from, in whichever way."""

    def __init__(self, file: Any, call: Call, is_chunked: bool, length: int | None) -> None:
        self._file = file
        self._call = call
        self._cut_on_error = cut_on_error(call)
        self._is_chunked = is_chunked
        self._ends_with_connection = length is None and not is_chunked
        self._bytes_left = length or sys.maxsize  # of the body, or of the chunk that is being read

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        with self._cut_on_error:
            received: bytes = self._file.read(size)
        self._take(received, is_last=not 0 <= size <= len(received))  # it waits for all of `size`
        return received

    def read1(self, size: int = -1) -> bytes:
        with self._cut_on_error:
            received: bytes = self._file.read1(size)
        self._take(received, is_last=size != 0 and not received)
        return received

    def readinto(self, buffer: Any) -> int:
        with self._cut_on_error:
            count: int = self._file.readinto(buffer)
        self._take(bytes(memoryview(buffer)[:count]), is_last=count < len(buffer))
        return count

    def readline(self, size: int = -1) -> bytes:
        with self._cut_on_error:
            line: bytes = self._file.readline(size)
        if self._is_chunked and line:  # of a chunked body, only the sizes are read as lines
            self._begin_chunk(line)
        else:
            self._take(line, is_last=size != 0 and not line)
        return line

    def close(self) -> None:
        self._call.cut()  # unless it has ended
        self._file.close()

    def _take(self, received: bytes, *, is_last: bool) -> None:
        if self._bytes_left:  # else it is the line break after a chunk
            self._call.data(received)
            self._bytes_left -= len(received)
        if not self._bytes_left and not self._is_chunked:
            self._call.end()
        elif is_last:
            self._call.end(complete=self._ends_with_connection)

    def _begin_chunk(self, line: bytes) -> None:
        try:
            self._bytes_left = int(line.partition(b";")[0], 16)
        except ValueError:  # `http.client` raises an error for it, unless it is a trailer
            return
        if not self._bytes_left:
            self._call.end()


class _AnsweredSocket:
    def __init__(self, received: bytes) -> None:
        self._received = received

    def makefile(self, *_: object, **__: object) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self._received))

    def _ignore(self, *_: object) -> None:
        pass

    sendall = settimeout = shutdown = close = _ignore
