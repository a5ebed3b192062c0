"""The files under a folder, listed once however many patterns ask for them."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agentdiff_action.errors import SettingError
from agentdiff_action.readers.harnesses.common import normal

_FEW_ENTRIES = 50


class ListedFile(NamedTuple):
    name: str  # from the listed folder down, in NFC
    on_disk: str  # the same, as the system spells it


class Listing:
    """The files under one folder.

    `depth` is None for any. A hidden file or folder is listed only if `dotted` matches it.
    """

    def __init__(self, folder: Path, depth: int | None, dotted: Sequence[re.Pattern[str]]) -> None:
        names = _walk(str(folder), "", depth, dotted, frozenset())
        self._entries = sorted(ListedFile(normal(name), name) for name in names)
        self._by_literal: dict[str, list[ListedFile]] = {}

    def candidates(self, literals: Sequence[str]) -> Sequence[ListedFile]:
        """Return the entries that a pattern with this text between its wildcards might match.

        Without this, a pattern for each of many cases would be tried on every case's files.
        """
        prefix = literals[0].rpartition(".")[0] or literals[0]  # `.json` matches in any case
        start, end = (bisect_left(self._entries, (key,)) for key in (prefix, f"{prefix}\U0010ffff"))
        if end - start <= _FEW_ENTRIES:
            return self._entries[start:end]
        return min(map(self._containing, literals), key=len)

    def _containing(self, literal: str) -> list[ListedFile]:
        literal = literal.strip("/\0").casefold()  # `**/` may match no folder at all
        if not literal:
            return self._entries
        if literal not in self._by_literal:
            found = self._by_literal[literal] = []
            end = 0
            while (start := self._all_names.find(literal, end)) >= 0:
                index = bisect_left(self._name_ends, start)
                found.append(self._entries[index])
                end = self._name_ends[index]
        return self._by_literal[literal]

    @cached_property
    def _all_names(self) -> str:
        """Every name in one string, which is searched far faster than a list."""
        return "".join(f"{entry.name.casefold()}\0" for entry in self._entries)

    @cached_property
    def _name_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\0", self._all_names)]


def _walk(
    folder: str,
    prefix: str,
    depth: int | None,
    dotted: Sequence[re.Pattern[str]],
    above: frozenset[str],
) -> Iterator[str]:
    """Yield the files' relative paths. Links are followed, but not in a circle."""
    real = os.path.realpath(folder)
    if real in above or not os.path.isdir(real):
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise SettingError(f"{folder!r} cannot be listed ({error.strerror})") from None
    for entry in entries:
        name = entry.name
        if name.startswith(".") and not any(pattern.fullmatch(name) for pattern in dotted):
            continue
        # The first test is answered without asking the system again.
        if entry.is_file(follow_symlinks=False) or not os.path.isdir(entry.path):
            yield prefix + name
        elif depth != 1:
            deeper = depth and depth - 1
            yield from _walk(entry.path, f"{prefix}{name}/", deeper, dotted, above | {real})
