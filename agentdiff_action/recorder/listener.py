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
from agentdiff_action.model.notes import Hint
from agentdiff_action.recorder.case_logs import CaseLogs
from agentdiff_action.recorder.exchanges import Exchanges
from agentdiff_action.recorder.hooks import Answer, Hooks
from agentdiff_action.recorder.protocol import (
    AnswerHeader,
    CallData,
    CallEnd,
    CallReply,
    CallRequest,
    CaseEvent,
    Message,
    TestStart,
)

_READ_BYTES = 2**18
_MAX_READS = 32  # from one process in a row, which is more than its socket holds
_MAX_FOLDER_BYTES = 64  # macOS takes 104 for a socket's whole path
_DRAIN_SECONDS = 5  # a process that outlives the command may never stop sending


class Listener:
    def __init__(self, server: socket.socket, address: str, cases: CaseLogs, hooks: Hooks) -> None:
        server.setblocking(False)
        self._server = server
        self._cases = cases
        self._exchanges = Exchanges(cases, hooks)
        self._gives_answers = hooks.answerer is not None
        self._key = secrets.token_hex(16)
        self._selector = selectors.DefaultSelector()
        self._selector.register(server, selectors.EVENT_READ)
        self.variable = f"{self._key} {address}"  # the value of AGENTDIFF_RECORDER
        self.expects_open_calls = False  # at the end, as when the command has been stopped

    def serve(self, wait_seconds: float) -> bool:
        """Take in what has arrived, and return whether anything had."""
        batches = {peer: peer.receive() for peer in self._ready_peers(wait_seconds)}
        if not batches:
            self._exchanges.read_backlog()
            return False
        # What was sent before those messages has arrived by now, and is to be dispatched first: a
        # test's start before its server's calls, and an agent's request before the proxy's copy.
        for peer in self._ready_peers(0):
            batches[peer] = batches.get(peer, []) + peer.receive()
        for received in heapq.merge(*batches.values(), key=lambda each: each.message.at_ms):
            self._dispatch(*received)
        for peer in batches:
            peer.flush()
            self._update(peer)
        return True

    def close(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self.serve(0) and time.monotonic() < deadline:
            pass
        for selected in list(self._selector.get_map().values()):
            if selected.data:
                self._drop(selected.data, None if self.expects_open_calls else "outlived-command")
        self._exchanges.read_backlog()
        self._cases.close()
        self._selector.close()

    def _ready_peers(self, wait_seconds: float) -> list["_Peer"]:
        ready = self._selector.select(wait_seconds)
        peers: list[_Peer] = [selected.data for selected, _ in ready if selected.data]
        has_new_peers = len(peers) < len(ready)
        with suppress(OSError):  # no more are waiting
            while has_new_peers:
                peer = _Peer(self._server.accept()[0], self._key)
                self._selector.register(peer.connection, selectors.EVENT_READ, peer)
                peers.append(peer)
        return peers

    def _dispatch(self, peer: "_Peer", message: Message, body: bytes) -> None:
        if isinstance(message, CallRequest):
            answer = self._exchanges.begin(peer, message, body)
            if self._gives_answers and message.waits:
                peer.unsent += _encode_answer(message.call, answer)
        elif isinstance(message, CallReply | CallData | CallEnd):
            self._exchanges.go_on(peer, message, body)
        else:
            self._cases.take(message)
            if isinstance(message, TestStart) and message.receipt:
                peer.unsent += b"{}\n"

    def _update(self, peer: "_Peer") -> None:
        if not peer.has_gone:
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if peer.unsent else 0)
            self._selector.modify(peer.connection, events, peer)
        elif lost := peer.lost_event():
            self._cases.note_gap(lost, "messages-lost")
            self._drop(peer, "messages-lost")
        else:
            self._drop(peer, None)

    def _drop(self, peer: "_Peer", gap: Hint | None) -> None:
        self._selector.unregister(peer.connection)
        peer.connection.close()
        self._exchanges.cut_calls_of(peer, time.time() * 1000, gap)


@contextmanager
def listening(cases: CaseLogs, hooks: Hooks) -> Iterator[Listener]:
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
        self._is_garbled = False
        self._header: Message | None = None  # of the message whose body is still arriving
        self._last_event: CaseEvent | None = None

    def receive(self) -> list[_Received]:
        messages = []
        try:
            for _ in range(0 if self.has_gone else _MAX_READS):
                data = self.connection.recv(_READ_BYTES)
                self._buffer += data
                while self._has_given_key() and (received := self._take_message()):
                    messages.append(received)
                if not data:
                    raise ConnectionResetError
        except BlockingIOError:
            pass
        except (OSError, ValueError) as error:
            self.has_gone = True
            self._is_garbled = isinstance(error, ValueError)
        return messages

    def lost_event(self) -> CaseEvent | None:
        """Return the process's last event, if it stopped in mid-message or sent a garbled one."""
        return self._last_event if self._is_garbled or self._header or self._buffer else None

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
            if isinstance(self._header, CaseEvent):
                self._last_event = self._header
        message = self._header
        if message is None or len(self._buffer) < message.size:
            return None
        self._header = None
        return _Received(self, message, self._take(message.size))

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken
