"""Read many files, or large ones, on several cores."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentdiff_action.model.cases import RunSet
from agentdiff_action.processes import Processes

_Read = Callable[[Path], RunSet]

_MIN_BYTES_PER_PROCESS = 5_000_000  # less is parsed sooner than a pool starts

_log = logging.getLogger(__name__)


def read_all(
    read: _Read, paths: Sequence[Path], *, processes: Processes, threads: int | None
) -> Iterator[RunSet]:
    """Yield each file's content, in the order of `paths`.

    Parsing holds Python's global lock, so it takes processes to use several cores. Threads help
    only where reading waits, as on a network drive, and are used only if `workers` asks for them.
    """
    processes = processes.at_most(min(len(paths), _total_bytes(paths) // _MIN_BYTES_PER_PROCESS))
    if processes.count > 1 and not _log.isEnabledFor(logging.DEBUG):  # a log must stay in order
        yield from processes.map(read, paths, RunSet)
    elif threads and threads > 1:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as thread_pool:
            yield from thread_pool.map(read, paths)
    else:
        yield from map(read, paths)


def _total_bytes(paths: Sequence[Path]) -> int:
    total = 0
    for path in paths:
        with suppress(OSError, ValueError):  # the reader will say what is wrong
            total += path.stat().st_size
    return total
