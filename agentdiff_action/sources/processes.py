"""Read many files, or large ones, on several cores. On two, it saves up to a third of the time.

A process pool would spend much of that gain on its own start, and on pickling the runs.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from agentdiff_action.model.cases import RunSet

_Read = Callable[[Path], RunSet]

_FILES_WORTH_A_PROCESS = 100
_BYTES_WORTH_A_PROCESS = 5_000_000
_MAX_PROCESSES = 4


def useful_processes(paths: list[Path]) -> int:
    """One unless forking is safe: on Linux, in a process that has a single thread."""
    try:
        if len(os.listdir("/proc/self/task")) > 1:
            return 1
    except OSError:
        return 1
    most = min(len(os.sched_getaffinity(0)), len(paths), _MAX_PROCESSES)
    worth = len(paths) // _FILES_WORTH_A_PROCESS
    if worth < most:  # a large suite needs no look at each file
        worth = max(worth, sum(map(_size_bytes, paths)) // _BYTES_WORTH_A_PROCESS)
    return max(1, min(most, worth))


def _size_bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except (OSError, ValueError):  # the reader will say what is wrong
        return 0


def read_in_processes(paths: list[Path], read: _Read, processes: int) -> Iterator[RunSet]:
    """In the order of `paths`. What a child fails to deliver is read here, faults and all."""
    size = math.ceil(len(paths) / processes)
    own, *shares = (paths[start : start + size] for start in range(0, len(paths), size))
    with ExitStack() as stack:
        pipes = [stack.enter_context(_child_reading(share, read)) for share in shares]
        yield from map(read, own)
        for share, pipe in zip(shares, pipes, strict=True):
            try:
                yield from msgspec.msgpack.decode(pipe.read(), type=list[RunSet])
            except msgspec.DecodeError:
                yield from map(read, share)


@contextmanager
def _child_reading(paths: list[Path], read: _Read) -> Iterator[BinaryIO]:
    reading_end, writing_end = os.pipe()
    child = None
    with suppress(OSError):  # with no child, the pipe is simply empty
        child = os.fork()
    if child == 0:
        try:
            os.close(reading_end)
            with open(writing_end, "wb") as pipe:
                pipe.write(msgspec.msgpack.encode(list(map(read, paths))))
        finally:
            os._exit(0)  # whatever happened, the parent's code must not run twice
    os.close(writing_end)
    try:
        with open(reading_end, "rb") as pipe:
            yield pipe
    finally:
        if child:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)
