"""This process's connection to `record`. `recorder/protocol.py` describes the messages."""

from __future__ import annotations

import atexit
import os
import time
from _thread import RLock

from .patching import quietly
from .scope import event_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COPY_BYTES = 2**16  # a smaller body is joined to its header, to save a system call
_BUFFER_BYTES = 2**21  # so that a long request need not wait for `record` to read it
_TIMEOUT_SECONDS = 30  # a `record` that hangs must not hang the agent


class Channel:
    """It reads the environment and the clock at the start, before a test can replace either."""

    def __init__(self) -> None:
        self._key, _, self.address = os.environ.get("AGENTDIFF_RECORDER", "").partition(" ")
        self.gives_answers = os.environ.get("AGENTDIFF_ANSWERS") == "1"
        self._clock = time.perf_counter
        self._clock_to_epoch_seconds = time.time() - self._clock()
        self._connection: Any = None
        self._queue: list[bytes] = []
        self._is_sending = False
        self._start_afresh()
        atexit.register(self._finish)  # registered first, so it runs last
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def now_ms(self) -> float:
        return (self._clock_to_epoch_seconds + self._clock()) * 1000

    @quietly
    def tell(self, kind: str, body: bytes = b"", **fields: Any) -> None:
        self._send(self._encode(kind, body, fields), body, wants_reply=False)

    @quietly
    def ask(self, kind: str, body: bytes = b"", **fields: Any) -> tuple[Any, bytes] | None:
        """Send a message and return the reply's header and body, or None if there was no reply."""
        return self._send(self._encode(kind, body, fields), body, wants_reply=True)

    def _encode(self, kind: str, body: bytes, fields: dict[str, Any]) -> bytes:
        from json import dumps

        header = dumps({"kind": kind, "at_ms": self.now_ms(), "size": len(body), **fields})
        return f"{header}\n".encode()

    def _send(self, header: bytes, body: bytes, *, wants_reply: bool) -> tuple[Any, bytes] | None:
        with self._lock:
            if not self.address:
                return None
            if self._is_sending:  # a finaliser or a signal handler has interrupted this thread
                if not wants_reply:
                    self._queue.append(header + body)
                return None
            self._queue += [header + body] if len(body) < _COPY_BYTES else [header, body]
            self._is_sending = True
            try:
                self._flush()
                reply = self._read_reply() if wants_reply else None
                self._flush()
                return reply
            except BaseException as error:  # half a message may be out, and nothing can follow it
                self._give_up(error)
                raise
            finally:
                self._is_sending = False

    def _flush(self) -> None:
        if self._connection is None:
            self._connection = self._connect()
        while self._queue:
            self._connection.sendall(self._queue.pop(0), self._flags)

    def _read_reply(self) -> tuple[Any, bytes]:
        from json import loads

        received = bytearray()
        while b"\n" not in received:
            received += self._receive()
        line, _, body = received.partition(b"\n")
        header = loads(line)
        while len(body) < header.get("size", 0):
            body += self._receive()
        return header, bytes(body)

    def _receive(self) -> bytes:
        data: bytes = self._connection.recv(_COPY_BYTES)
        if not data:
            raise ConnectionResetError
        return data

    def _give_up(self, error: BaseException) -> None:
        """Drop the connection, and have the next one begin by saying that messages were lost."""
        self._disconnect()
        if isinstance(error, (ConnectionRefusedError, FileNotFoundError)):  # `record` has ended
            self.address = ""
        elif isinstance(error, Exception):  # not Ctrl-C, nor a test's time-out
            self._gaps.append(
                self._encode("gap", b"", {"reason": "messages-lost", **event_fields()})
            )
            quietly(self._flush)()  # now, since the process may not get another chance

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
            connection.settimeout(_TIMEOUT_SECONDS)
            connection.connect(target)
            connection.sendall(b"".join([self._key.encode(), *self._gaps]), self._flags)
        except BaseException:
            connection.close()
            raise
        self._gaps.clear()
        return connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self._queue.clear()
        if connection is not None:
            quietly(connection.close)()

    def _finish(self) -> None:
        if self._gaps and self.address:
            quietly(self._flush)()
        self.address = ""
        self._disconnect()

    def _start_afresh(self) -> None:
        """A forked child shares its parent's connection, and perhaps a lock that is held."""
        self._lock = RLock()
        self._is_sending = False
        self._gaps: list[bytes] = []
        self._disconnect()


CHANNEL = Channel()
