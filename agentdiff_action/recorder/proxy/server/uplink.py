"""The proxy's connection to `record`. `recorder/protocol.py` describes the messages."""

import asyncio
import json
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

_BUFFER_BYTES = 2**21  # so that a long request need not wait for `record` to read it


@dataclass(frozen=True)
class GivenAnswer:
    status: int | None  # None means go on to the network
    headers: dict[str, str]
    body: bytes


class Uplink:
    """Sends without queueing, so that `record` has a call before the command has its reply.

    A thread reads the answers, or a long answer and a long request could wait for each other.
    """

    def __init__(self, recorder: str) -> None:
        key, _, address = recorder.partition(" ")
        if address.isdigit():
            self._socket = socket.create_connection(("127.0.0.1", int(address)))
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.connect(address)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._socket.sendall(key.encode())
        self._awaited: dict[int, Future[GivenAnswer | None]] = {}
        self._is_open = True
        threading.Thread(target=self._read_answers, daemon=True).start()

    def tell(self, kind: str, body: bytes = b"", /, **fields: object) -> None:
        header = {"kind": kind, "at_ms": time.time() * 1000, "size": len(body), **fields}
        with suppress(OSError):  # `record` has gone, and this process is about to follow
            self._socket.sendall(json.dumps(header).encode() + b"\n" + body)

    async def ask(self, call: int, body: bytes, **fields: object) -> GivenAnswer | None:
        """Send a request and return its answer, or None if `record` has gone."""
        answer = self._awaited[call] = Future()
        if not self._is_open:
            return None
        self.tell("request", body, call=call, **fields)
        return await asyncio.shield(asyncio.wrap_future(answer))

    def _read_answers(self) -> None:
        with suppress(OSError, ValueError), self._socket.makefile("rb") as stream:
            for line in stream:
                header = json.loads(line)
                answer = GivenAnswer(
                    header["status"], header["headers"], stream.read(header["size"])
                )
                self._awaited.pop(header["call"]).set_result(answer)
        self._is_open = False
        for awaited in list(self._awaited.values()):
            awaited.set_result(None)
