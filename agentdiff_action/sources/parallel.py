"""Read many files, or large ones, on several cores."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentdiff_action.model.cases import RunSet

_MIN_BYTES_PER_PROCESS = 5_000_000  # less is parsed sooner than a pool starts
_MAX_PROCESSES = 4
_CHUNKS_PER_PROCESS = 16

_log = logging.getLogger(__name__)


def read_all(
    read: Callable[[Path], RunSet],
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
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        chunk_size = len(paths) // (processes * _CHUNKS_PER_PROCESS) + 1
        with ProcessPoolExecutor(processes, get_context("fork")) as process_pool:
            yield from process_pool.map(read, paths, chunksize=chunk_size)
    elif workers and workers > 1:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(workers) as thread_pool:
            yield from thread_pool.map(read, paths)
    else:
        yield from map(read, paths)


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
