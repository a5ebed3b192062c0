"""Spread work that holds Python's global lock over several cores."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import DecodeError, Struct, msgpack

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MAX_PROCESSES = 4
_CHUNKS_PER_PROCESS = 16

_inherited_job: tuple[Callable[[Any], Any], Sequence[Any]]  # set in a worker process alone


class Processes(Struct, frozen=True):
    """How many processes a piece of work may use. With 1, it runs in this one."""

    count: int = 1

    @classmethod
    def available(cls, limit: int | None) -> "Processes":
        """Return one for each core where forking is safe.

        A process that is not forked would have to import the package again, which undoes the gain.
        """
        if sys.platform != "linux" or threading.active_count() > 1:
            return cls(1)
        return cls(min(len(os.sched_getaffinity(0)), limit or _MAX_PROCESSES))

    def at_most(self, count: int) -> "Processes":
        return Processes(max(min(self.count, count), 1))

    def map(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item], returns: type[_Result]
    ) -> Iterator[_Result]:
        """Yield each item's result, in order.

        Workers inherit the items. Results come back as MessagePack, since pickling them would cost
        all that is gained.
        """
        count = self.at_most(len(items)).count
        if count == 1:
            yield from map(function, items)
            return
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        decoder = msgpack.Decoder(returns)
        chunk_size = len(items) // (count * _CHUNKS_PER_PROCESS) + 1
        with ProcessPoolExecutor(count, get_context("fork"), _inherit, (function, items)) as pool:
            results = pool.map(_work_on, range(len(items)), chunksize=chunk_size)
            for item, encoded in zip(items, results, strict=True):
                try:
                    yield decoder.decode(encoded)
                except DecodeError:
                    yield function(item)


def _inherit(function: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _inherited_job
    _inherited_job = function, items


def _work_on(index: int) -> bytes:
    function, items = _inherited_job
    try:
        return msgpack.encode(function(items[index]))
    except UnicodeEncodeError:  # a name holds a lone surrogate, so the parent does this one
        return b""
