"""One HTTP exchange, told to `record` as it happens. All the clients' taps share this."""

from __future__ import annotations

import atexit
import functools
import inspect
import itertools
import os
from collections.abc import Callable
from contextvars import ContextVar
from json import dumps
from typing import Any
from weakref import WeakSet

from .channel import CHANNEL, quietly

_LARGEST_REQUEST_BYTES = 64 * 2**20
_BATCH_MS = 10  # a message for each chunk of a burst would triple the time that it takes to read
_call_ids = itertools.count()
_receiving: WeakSet[Call] = WeakSet()

# Set while a client waits for its transport. It collects the ids of the calls begun meanwhile.
CALLS_BENEATH: ContextVar[list[int] | None] = ContextVar("calls_beneath", default=None)


@quietly
def tell(kind: str, body: bytes = b"", *, await_receipt: bool = False, **fields: Any) -> None:
    header = dumps({"kind": kind, "at_ms": CHANNEL.now_ms(), "size": len(body), **fields})
    CHANNEL.send(f"{header}\n".encode(), body, await_receipt=await_receipt)


class Call:
    def __init__(self) -> None:
        self.id = next(_call_ids)
        self._open = True
        self._last_heard_ms = CHANNEL.now_ms()
        self._unsent: list[bytes] = []
        self._next_batch_ms = 0.0

    @quietly
    def reply(self, status: int, headers: Any) -> None:
        self._last_heard_ms = CHANNEL.now_ms()
        tell("reply", call=self.id, status=status, encoding=_header(headers, "content-encoding"))
        _receiving.add(self)

    def data(self, chunk: bytes) -> None:
        if self._open and chunk:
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
            tell("data", b"".join(chunks), call=self.id, at_ms=self._last_heard_ms)

    def end(self, *, complete: bool = True, **fields: float) -> None:
        if self._open:
            self._open = False
            self.flush()
            tell("end", call=self.id, complete=complete, **fields)

    def cut(self) -> None:
        """It failed, or the agent stopped reading."""
        self.end(complete=False)

    @quietly
    def __del__(self) -> None:
        self.end(complete=False, at_ms=self._last_heard_ms)


@atexit.register
@quietly
def _flush_all() -> None:
    for call in list(_receiving):
        call.flush()


def begin(method: str, url: str, headers: Any, body: Any, **fields: Any) -> Call | None:
    """None unless this could be a part of a model call."""
    is_poll = method.upper() == "GET" and "/responses/" in url  # after a call in the background
    if not is_poll and method.upper() != "POST":
        return None
    told_body = b"" if is_poll else _body_to_tell(body, headers)
    if told_body is None:
        return None
    call = Call()
    if (calls_beneath := CALLS_BENEATH.get()) is not None:
        calls_beneath.append(call.id)
    CHANNEL.open()
    tell(
        "request",
        told_body,
        call=call.id,
        url=url,
        encoding=_header(headers, "content-encoding"),
        case=os.environ.get("AGENTDIFF_CASE", ""),
        runner=CHANNEL.pytest_id,
        **fields,
    )
    return call


def _body_to_tell(body: object, headers: Any) -> bytes | None:
    """None unless it could be a JSON object. Empty if it cannot be read: the reply still counts."""
    if not isinstance(body, (bytes, bytearray, str)) or len(body) > _LARGEST_REQUEST_BYTES:
        return b"" if "json" in _header(headers, "content-type") else None
    data = body.encode(errors="replace") if isinstance(body, str) else bytes(body)
    opens_object = data[:64].lstrip().startswith(b"{")
    return data if opens_object or _header(headers, "content-encoding") else None


def _header(headers: Any, name: str) -> str:
    """urllib3 takes a plain dict, with names in any case, and botocore's values are bytes."""
    value = next((value for key, value in headers.items() if key.lower() == name), "")
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def around(owner: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a method by the decorated function, which gets the original as first argument."""

    def replace(watcher: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        if getattr(original, "_agentdiff_tapped", False):  # httpx can be an alias of httpx2
            return

        def method(*args: Any, **kwargs: Any) -> Any:
            try:
                return watcher(original, *args, **kwargs)
            except BaseException as error:
                hide_taps_from(error)
                raise

        async def async_method(*args: Any, **kwargs: Any) -> Any:
            try:
                return await watcher(original, *args, **kwargs)
            except BaseException as error:
                hide_taps_from(error)
                raise

        # Mocking libraries look at a method's name, its signature and whether it is async.
        replacement = async_method if inspect.iscoroutinefunction(watcher) else method
        functools.update_wrapper(replacement, original)
        vars(replacement)["_agentdiff_tapped"] = True
        setattr(owner, name, replacement)

    return replace


def hide_taps_from(error: BaseException) -> None:
    """For an error that is about to be raised again. It takes Python 3.11 to have an effect."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__package__") == __package__:
        traceback = traceback.tb_next
    BaseException.with_traceback(error, traceback)


class cut_on_error:  # noqa: N801  (named as contextlib's managers are)
    """A class, since a generator's manager would add its frames to the error."""

    def __init__(self, call: Call | None) -> None:
        self._call = call

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None and self._call is not None:
            self._call.cut()
            hide_taps_from(error)
