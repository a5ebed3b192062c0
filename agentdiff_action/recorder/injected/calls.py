"""One HTTP exchange, told to `record` as it happens. All the clients' taps share this."""

from __future__ import annotations

import atexit
import itertools
from contextvars import ContextVar
from http import HTTPStatus
from typing import Any, NamedTuple
from weakref import WeakSet

from .channel import CHANNEL
from .patching import hide_taps_from, quietly
from .scope import current_name, event_fields

_MAX_REQUEST_BYTES = 64 * 2**20
_BATCH_MS = 10  # a message for each chunk of a burst would triple the time that it takes to read
_REPLY_HEADERS = ("content-type", "x-ms-served-model", "x-amzn-bedrock-", "x-amzn-errortype")
_REASONS = {status.value: status.phrase for status in HTTPStatus}
_call_ids = itertools.count()
_receiving: WeakSet[Call] = WeakSet()

# Set while a client waits for its transport. It collects the ids of the calls begun meanwhile.
CALLS_BENEATH: ContextVar[list[int] | None] = ContextVar("calls_beneath", default=None)


class RecordedAnswer(NamedTuple):
    """A reply that `record` gives in place of the server's."""

    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def reason(self) -> str:
        return _REASONS.get(self.status, "")

    def on_the_wire(self) -> bytes:
        headers = {**self.headers, "connection": "close"}
        lines = [f"HTTP/1.1 {self.status} {self.reason}", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode() + self.body


class Call:
    """Where `record` gives answers, the request is held back until it is about to leave.

    A mock or a cassette beneath the tap thus still gets its calls, and still answers them.
    """

    def __init__(self, body: bytes, fields: dict[str, Any]) -> None:
        self.id = next(_call_ids)
        self._is_open = True
        self._last_heard_ms = CHANNEL.now_ms()
        self._unsent: list[bytes] = []
        self._next_batch_ms = 0.0
        self._name = current_name()
        fields = {"call": self.id, "at_ms": self._last_heard_ms, **event_fields(), **fields}
        self._untold: tuple[bytes, dict[str, Any]] | None = (body, fields)
        if not CHANNEL.gives_answers:
            self._tell_request()

    def answer(self, error_class: type[Exception]) -> RecordedAnswer | None:
        """Return the reply to give the agent, or None if the call is to go on to the network."""
        if self._untold is None:
            return None
        (body, fields), self._untold = self._untold, None
        reply = CHANNEL.ask("request", body, **fields)
        if reply is None:
            self._is_open = False
            raise error_class("agentdiff-action record, which answers this call, is not there")
        header, content = reply
        if header["status"] is None:
            return None
        self._is_open = False
        self._name.has_ended_call = True
        headers = {name.lower(): value for name, value in header["headers"].items()}
        headers["content-length"] = str(len(content))
        return RecordedAnswer(header["status"], headers, content)

    @quietly
    def reply(self, status: int, headers: Any) -> None:
        if not self._is_open:
            return
        self._tell_request()
        self._last_heard_ms = CHANNEL.now_ms()
        names = (name.lower() for name in headers)
        kept = {name: _header(headers, name) for name in names if name.startswith(_REPLY_HEADERS)}
        encoding = _header(headers, "content-encoding")
        CHANNEL.tell("reply", call=self.id, status=status, encoding=encoding, headers=kept)
        _receiving.add(self)

    def data(self, chunk: bytes) -> None:
        if self._is_open and chunk:
            self._unsent.append(chunk)
            self._last_heard_ms = CHANNEL.now_ms()
            # An agent may stop reading at this mark, and `os._exit` leaves no time for a batch.
            if self._last_heard_ms >= self._next_batch_ms or b"[DONE]" in chunk:
                self.flush()

    @quietly
    def flush(self) -> None:
        chunks, self._unsent = self._unsent, []
        self._next_batch_ms = self._last_heard_ms + _BATCH_MS
        if chunks:
            CHANNEL.tell("data", b"".join(chunks), call=self.id, at_ms=self._last_heard_ms)

    def end(self, *, complete: bool = True, **fields: Any) -> None:
        if self._is_open:
            self._is_open = False
            self._name.has_ended_call = True
            self._tell_request()
            self.flush()
            CHANNEL.tell("end", call=self.id, complete=complete, **fields)

    def cut(self, error: BaseException | None = None) -> None:
        """End a call that failed, or that the agent cancelled or stopped reading."""
        self.end(complete=False, cancelled=not isinstance(error, Exception))

    def _tell_request(self) -> None:
        if self._untold is not None:
            (body, fields), self._untold = self._untold, None
            CHANNEL.tell("request", body, waits=False, **fields)

    @quietly
    def __del__(self) -> None:
        self.end(complete=False, cancelled=True, at_ms=self._last_heard_ms)


@atexit.register
@quietly
def _flush_all() -> None:
    for call in list(_receiving):
        call.flush()


def begin(method: str, url: str, headers: Any, body: Any, **fields: Any) -> Call | None:
    """Return None unless this could be a part of a model call, or `record` may answer it."""
    method = method.upper()
    if method == "GET" and _header(headers, "upgrade").lower() == "websocket":
        tell_of_websocket(url)
        return None
    is_poll = method == "GET" and "/responses/" in url  # after a call in the background
    told_body = _body_to_tell(body, headers) if method == "POST" else None
    if told_body is None and not is_poll and not CHANNEL.gives_answers:
        return None
    encoding = _header(headers, "content-encoding")
    call = Call(told_body or b"", {"method": method, "url": url, "encoding": encoding, **fields})
    if (calls_beneath := CALLS_BENEATH.get()) is not None:
        calls_beneath.append(call.id)
    return call


@quietly
def tell_of_websocket(url: str) -> None:
    CHANNEL.tell("websocket", url=str(url), **event_fields())


def _body_to_tell(body: object, headers: Any) -> bytes | None:
    """None unless it could be a JSON object. Empty if it cannot be read: the reply still counts."""
    if not isinstance(body, (bytes, bytearray, str)) or len(body) > _MAX_REQUEST_BYTES:
        return b"" if "json" in _header(headers, "content-type") else None
    data = body.encode(errors="replace") if isinstance(body, str) else bytes(body)
    opens_object = data[:64].lstrip().startswith(b"{")
    return data if opens_object or _header(headers, "content-encoding") else None


def _header(headers: Any, name: str) -> str:
    """urllib3 takes a plain dict, with names in any case, and botocore's values are bytes."""
    value = next((value for key, value in headers.items() if key.lower() == name), "")
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


class cut_on_error:  # noqa: N801  (named as contextlib's managers are)
    """A class, since a generator's manager would add its frames to the error."""

    def __init__(self, call: Call | None) -> None:
        self._call = call

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None and self._call is not None:
            self._call.cut(error)
            hide_taps_from(error)
