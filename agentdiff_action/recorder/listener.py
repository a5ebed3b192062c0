"""The local socket that the taps connect to. What they send is never written to disk."""

import heapq
import json
import secrets
import selectors
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from agentdiff_action.errors import SettingError
from agentdiff_action.recorder.cases import Cases
from agentdiff_action.recorder.exchanges import Exchanges
from agentdiff_action.recorder.hooks import Answer, Hooks
from agentdiff_action.recorder.messages import (
    AnswerHeader,
    Data,
    End,
    Message,
    Reply,
    Request,
    TestStart,
)

_READ_BYTES = 2**18
_MAX_FOLDER_BYTES = 64  # macOS takes 104 for a socket's whole path
_DRAIN_SECONDS = 5  # a process that outlives the command may never stop sending


class Listener:
    def __init__(self, server: socket.socket, address: str, cases: Cases, hooks: Hooks) -> None:
        self._server = server
        self._cases = cases
        self._exchanges = Exchanges(cases, hooks)
        self._gives_answers = hooks.answerer is not None
        self._key = secrets.token_hex(16)
        self._selector = selectors.DefaultSelector()
        self._selector.register(server, selectors.EVENT_READ)
        self.variable = f"{self._key} {address}"  # the value of AGENTDIFF_RECORDER
        self.left_calls_open = False  # in a process that outlived the command

    def serve(self, wait_seconds: float) -> bool:
        """Take in what has arrived, and return whether anything had."""
        ready = self._selector.select(wait_seconds)
        peers: list[_Peer] = [selected.data for selected, _ in ready if selected.data]
        if len(peers) < len(ready):
            self._accept()
        # In the order of their times, since a test's start must precede its server's calls.
        batches = [peer.receive() for peer in peers]
        for received in heapq.merge(*batches, key=lambda received: received.message.at_ms):
            self._dispatch(*received)
        for peer in peers:
            peer.flush()
            self._update(peer)
        if not ready:
            self._exchanges.read_backlog()
        return bool(ready)

    def close(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self.serve(0) and time.monotonic() < deadline:
            pass
        for selected in list(self._selector.get_map().values()):
            if selected.data:
                self.left_calls_open |= self._drop(selected.data)
        self._exchanges.read_backlog()
        self._selector.close()

    def _accept(self) -> None:
        with suppress(OSError):
            peer = _Peer(self._server.accept()[0], self._key)
            self._selector.register(peer.connection, selectors.EVENT_READ, peer)

    def _dispatch(self, peer: "_Peer", message: Message, body: bytes) -> None:
        if isinstance(message, Request):
            answer = self._exchanges.begin(peer, message, body)
            if self._gives_answers and message.waits:
                peer.unsent += _encode_answer(message.call, answer)
        elif isinstance(message, Reply | Data | End):
            self._exchanges.go_on(peer, message, body)
        else:
            self._cases.take(message)
            if isinstance(message, TestStart) and message.receipt:
                peer.unsent += b"{}\n"

    def _update(self, peer: "_Peer") -> None:
        if peer.has_gone:
            self._drop(peer)
        else:
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if peer.unsent else 0)
            self._selector.modify(peer.connection, events, peer)

    def _drop(self, peer: "_Peer") -> bool:
        """Close the connection, and return whether it had calls under way."""
        self._selector.unregister(peer.connection)
        peer.connection.close()
        return bool(self._exchanges.cut_calls_of(peer, at_ms=time.time() * 1000))


@contextmanager
def listening(cases: Cases, hooks: Hooks) -> Iterator[Listener]:
    """Listen on a socket in a private folder, which is within reach of any network namespace.

    Python on Windows has no such sockets, so there a port on loopback is guarded by the key.
    """
    with ExitStack() as stack:
        if hasattr(socket, "AF_UNIX"):
            server, address = _create_unix_server(stack)
        else:
            server = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
            address = str(server.getsockname()[1])
        stack.enter_context(server)
        listener = Listener(server, address, cases, hooks)
        stack.callback(listener.close)
        yield listener


def _create_unix_server(stack: ExitStack) -> tuple[socket.socket, str]:
    try:
        is_short = len(tempfile.gettempdirb()) <= _MAX_FOLDER_BYTES
        folder = tempfile.TemporaryDirectory(prefix="agentdiff-", dir=None if is_short else "/tmp")
        path = str(Path(stack.enter_context(folder), "taps"))
        return socket.create_server(path, family=socket.AF_UNIX, backlog=socket.SOMAXCONN), path
    except OSError as error:
        raise SettingError(
            f"cannot create a socket in the temporary folder: {error.strerror or error}. "
            "Free some space there, or set TMPDIR to another folder."
        ) from None


def _encode_answer(call: int, answer: Answer | None) -> bytes:
    if answer is None:
        return msgspec.json.encode(AnswerHeader(call=call)) + b"\n"
    header = AnswerHeader(
        call=call, status=answer.status, headers=dict(answer.headers), size=len(answer.body)
    )
    return msgspec.json.encode(header) + b"\n" + answer.body


class _Received(NamedTuple):
    peer: "_Peer"
    message: Message
    body: bytes


class _Peer:
    """The connection of one process. It never blocks, so no process can hold up the others."""

    def __init__(self, connection: socket.socket, key: str) -> None:
        connection.setblocking(False)
        self.connection = connection
        self.unsent = bytearray()
        self.has_gone = False  # or has shown that it is no tap of ours
        self._awaited_key = key.encode()
        self._buffer = bytearray()
        self._header: Message | None = None  # of the message whose body is still arriving

    def receive(self) -> list[_Received]:
        messages = []
        try:
            data = self.connection.recv(_READ_BYTES)
            self.has_gone = not data
            self._buffer += data
            while self._has_given_key() and (received := self._take_message()):
                messages.append(received)
        except BlockingIOError:
            pass
        except (OSError, ValueError):
            self.has_gone = True
        return messages

    def flush(self) -> None:
        try:
            if self.unsent:
                del self.unsent[: self.connection.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:  # what it sent before it went can still be read
            self.unsent.clear()

    def _has_given_key(self) -> bool:
        if self._awaited_key and len(self._buffer) >= len(self._awaited_key):
            if not secrets.compare_digest(self._take(len(self._awaited_key)), self._awaited_key):
                raise PermissionError
            self._awaited_key = b""
        return not self._awaited_key

    def _take_message(self) -> _Received | None:
        if self._header is None and (line := self._take(self._buffer.find(b"\n") + 1)):
            # Unlike msgspec, `json` takes a name with half a surrogate pair in it.
            self._header = msgspec.convert(json.loads(line), Message)
        message = self._header
        if message is None or len(self._buffer) < message.size:
            return None
        self._header = None
        return _Received(self, message, self._take(message.size))

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken
