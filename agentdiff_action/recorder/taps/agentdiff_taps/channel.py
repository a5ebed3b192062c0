"""This process's connection to `record`. `recorder/messages.py` describes the messages."""

from __future__ import annotations

import atexit
import os
import time
from _thread import RLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Result = TypeVar("Result")

PYTEST_VARIABLE = "AGENTDIFF_RUNNER"
_COPY_BYTES = 2**16  # a smaller body is joined to its header, to save a system call
_BUFFER_BYTES = 2**21  # so that a long request need not wait for `record` to read it
_PATIENCE_SECONDS = 30  # a `record` that hangs must not hang the agent


def quietly(function: Callable[..., Result]) -> Callable[..., Result | None]:
    """A fault in a tap never reaches the agent."""

    def guarded(*args: Any, **kwargs: Any) -> Result | None:
        try:
            return function(*args, **kwargs)
        except Exception:
            return None

    return guarded


class Channel:
    """It reads the environment and the clock at the start, before a test can replace either."""

    def __init__(self) -> None:
        self._key, _, self.address = os.environ.get("AGENTDIFF_RECORDER", "").partition(" ")
        self.pytest_id = os.environ.get(PYTEST_VARIABLE, "")
        self._clock = time.perf_counter
        self._clock_to_epoch_seconds = time.time() - self._clock()
        self._connection: Any = None
        self._queue: list[bytes] = []
        self._sending = False
        self._start_afresh()
        atexit.register(self._disconnect)  # registered first, so it runs last
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def now_ms(self) -> float:
        return (self._clock_to_epoch_seconds + self._clock()) * 1000

    @quietly
    def open(self) -> None:
        """Connect, unless connected. Until then, messages go nowhere."""
        with self._lock:
            if self._connection is None and self.address:
                try:
                    self._connection = self._connect()
                except (ConnectionRefusedError, FileNotFoundError):  # `record` has ended
                    self.address = ""

    @quietly
    def send(self, header: bytes, body: bytes = b"", *, await_receipt: bool = False) -> None:
        with self._lock:
            if self._connection is None:
                return
            self._queue += [header + body] if len(body) < _COPY_BYTES else [header, body]
            if self._sending:  # a finaliser or a signal handler has interrupted this thread
                return
            self._sending = True
            try:
                while self._queue:
                    self._connection.sendall(self._queue.pop(0), self._flags)
                if await_receipt:
                    self._connection.recv(3)
            except BaseException:  # half a message may be out, and nothing can follow that
                self._disconnect()
                raise
            finally:
                self._sending = False

    def _connect(self) -> Any:
        import _socket  # `socket` may be patched, by gevent or by tests that forbid the network

        target: Any = self.address
        if self.address.isdigit():
            connection = _socket.socket(_socket.AF_INET)
            connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            target = ("127.0.0.1", int(self.address))
        else:
            connection = _socket.socket(_socket.AF_UNIX)
        self._flags = getattr(_socket, "MSG_NOSIGNAL", 0)  # the agent may not ignore SIGPIPE
        try:
            connection.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, _BUFFER_BYTES)
            connection.settimeout(_PATIENCE_SECONDS)
            connection.connect(target)
            connection.sendall(self._key.encode(), self._flags)
        except BaseException:
            connection.close()
            raise
        return connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self._queue.clear()
        if connection is not None:
            connection.close()

    def _start_afresh(self) -> None:
        """A forked child shares its parent's connection, and perhaps a lock that is held."""
        self._lock = RLock()
        self._sending = False
        self._disconnect()


CHANNEL = Channel()
