"""Which case and runner a connection belongs to, going by the process that opened it.

Only Linux tells. Only the command's processes are looked at, and only our own variables.
"""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# From sock_diag(7). Reading /proc/net/tcp instead takes about 9 ms for each connection.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ANY = 0xFFFFFFFF
_MESSAGE_HEADER = struct.Struct("=IHHII")
_INODE_OFFSET = _MESSAGE_HEADER.size + 68


def caller_of(client: tuple[str, int], server: tuple[str, int]) -> dict[str, str]:
    """Return the `case`, `test` and `runner` that the client's process started with, if known."""
    if sys.platform == "linux":
        with suppress(OSError):
            link = f"socket:[{_socket_inode(client, server)}]"
            for process in _descendants(os.getppid()):
                if link in _open_files(process):
                    return event_fields_of(process)
    return {"case": "", "test": "", "runner": ""}


def _socket_inode(client: tuple[str, int], server: tuple[str, int]) -> int:
    query = struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, _ANY)
    query += struct.pack("!HH", client[1], server[1])
    query += struct.pack("16s16s", socket.inet_aton(client[0]), socket.inet_aton(server[0]))
    query += struct.pack("=III", 0, _ANY, _ANY)
    size = _MESSAGE_HEADER.size + len(query)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_MESSAGE_HEADER.pack(size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + query)
        reply = kernel.recv(4096)
    if _MESSAGE_HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        raise FileNotFoundError("the kernel does not know the socket")
    return int(struct.unpack_from("=I", reply, _INODE_OFFSET)[0])


def _descendants(parent: int) -> Iterator[int]:
    """Yield the processes below `parent`, each after its own children."""
    children: list[int] = []
    with suppress(OSError):  # a process or a thread may end at any moment
        for thread in os.listdir(f"/proc/{parent}/task"):
            with suppress(OSError):
                listed = Path(f"/proc/{parent}/task/{thread}/children").read_bytes()
                children += map(int, listed.split())
    for child in children:
        if child != os.getpid():
            yield from _descendants(child)
            yield child


def _open_files(process: int) -> Iterator[str]:
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{process}/fd"):
            with suppress(OSError):
                yield os.readlink(f"/proc/{process}/fd/{descriptor}")


def event_fields_of(process: int) -> dict[str, str]:
    """Return the `case`, `test` and `runner` that a process started with. Raises `OSError`."""
    entries = os.fsdecode(Path(f"/proc/{process}/environ").read_bytes()).split("\0")
    ours = dict(entry.partition("=")[::2] for entry in entries if entry.startswith("AGENTDIFF_"))
    test = ours.get("AGENTDIFF_TEST", "")
    case = ours.get("AGENTDIFF_TEST_CASE" if test else "AGENTDIFF_CASE", "")
    return {"case": case, "test": test, "runner": ours.get("AGENTDIFF_RUNNER", "")}
