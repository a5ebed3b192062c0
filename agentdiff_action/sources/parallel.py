"""Read many files, or large ones, on several cores."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import DecodeError, msgpack

from agentdiff_action.model.cases import RunSet

_Read = Callable[[Path], RunSet]

_MIN_BYTES_PER_PROCESS = 5_000_000  # less is parsed sooner than a pool starts
_MAX_PROCESSES = 4
_CHUNKS_PER_PROCESS = 16

_log = logging.getLogger(__name__)


def read_all(
    read: _Read,
    paths: Sequence[Path],
    *,
    workers: int | None,
    may_start_processes: bool,
) -> Iterator[RunSet]:
    """Yield each file's content, in the order of `paths`.

    Parsing holds Python's global lock, so it takes processes to use several cores. Threads help
    only where reading waits, as on a network drive, and are used only if `workers` asks for them.
    """
    processes = _useful_processes(paths, workers) if may_start_processes else 1
    if processes > 1:
        yield from _read_in_processes(read, paths, processes)
    elif workers and workers > 1:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(workers) as thread_pool:
            yield from thread_pool.map(read, paths)
    else:
        yield from map(read, paths)


def _read_in_processes(read: _Read, paths: Sequence[Path], processes: int) -> Iterator[RunSet]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    chunk_size = len(paths) // (processes * _CHUNKS_PER_PROCESS) + 1
    decoder = msgpack.Decoder(RunSet)
    with ProcessPoolExecutor(processes, get_context("fork")) as pool:
        encoded = pool.map(partial(_read_encoded, read), paths, chunksize=chunk_size)
        for path, content in zip(paths, encoded, strict=True):
            try:
                yield decoder.decode(content)
            except DecodeError:
                yield read(path)


def _read_encoded(read: _Read, path: Path) -> bytes:
    """Return a file's content as MessagePack, since pickling it would cost all that is gained."""
    try:
        return msgpack.encode(read(path))
    except UnicodeEncodeError:  # a name holds a lone surrogate, so the parent reads the file
        return b""


def _useful_processes(paths: Sequence[Path], workers: int | None) -> int:
    """Return 1 unless forking is safe, and there is enough to read.

    A process that is not forked would have to import the readers again, which undoes the gain.
    """
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if not can_fork or _log.isEnabledFor(logging.DEBUG):  # a debug log must stay in order
        return 1
    total_bytes = 0
    for path in paths:
        with suppress(OSError, ValueError):  # the reader will say what is wrong
            total_bytes += path.stat().st_size
    limits = (len(paths), len(os.sched_getaffinity(0)), workers or _MAX_PROCESSES)
    return min(total_bytes // _MIN_BYTES_PER_PROCESS, *limits)
