"""The standard library's `http.client`, and so `urllib.request` and httplib2."""

from __future__ import annotations

import io
import sys
from typing import Any

from ..injected.calls import Call, RecordedAnswer, begin, cut_on_error
from ..injected.patching import around, hide_taps_from, quietly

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
        self._is_chunked = is_chunked
        self._ends_with_connection = length is None and not is_chunked
        self._bytes_left = length or sys.maxsize  # of the body, or of the chunk that is being read

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._file, name)
        if name not in ("read", "read1", "readinto", "readline"):
            return method

        def read(*args: Any) -> Any:
            try:
                result = method(*args)
            except BaseException as error:
                self._call.cut(error)
                hide_taps_from(error)
                raise
            self._note_read(name, args, result)
            return result

        return read

    def close(self) -> None:
        self._call.cut()  # unless it has ended
        self._file.close()

    @quietly
    def _note_read(self, method: str, args: tuple[Any, ...], result: Any) -> None:
        received = bytes(args[0][:result]) if method == "readinto" else result
        if self._is_chunked and method == "readline" and received:  # a chunk's size
            self._bytes_left = int(received.partition(b";")[0], 16)
            is_whole = self._bytes_left == 0
        else:
            data = received[: self._bytes_left]  # without the line break after a chunk
            self._call.data(data)
            self._bytes_left -= len(data)
            is_whole = self._bytes_left == 0 and not self._is_chunked
        if is_whole:
            self._call.end()
        elif _has_met_end_of_file(method, args, received):
            self._call.end(complete=self._ends_with_connection)


def _has_met_end_of_file(method: str, args: tuple[Any, ...], received: bytes) -> bool:
    if method == "read":  # which waits for all that it was asked for
        return not args or not 0 <= args[0] <= len(received)
    return not received and args != (0,)


class _AnsweredSocket:
    def __init__(self, received: bytes) -> None:
        self._received = received

    def makefile(self, *_: object, **__: object) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self._received))

    def _ignore(self, *_: object) -> None:
        pass

    sendall = settimeout = shutdown = close = _ignore
