"""What a format is: a name, the marks that show a file to be its own, and a reader."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentdiff_action.json_values import Json, blocks, records, text
from agentdiff_action.model.formats import FormatName
from agentdiff_action.model.run import Run

DOCS_POINTER = "see docs/formats.md in agentdiff-action"

_OPENING_ROWS = 4


class ReadOptions(Struct, frozen=True, kw_only=True):
    """What a user may say about how files are read."""

    format: FormatName | None = None  # None to go by the content
    case_from: str = ""  # the attribute or field that names each run in a file of several


class Marks(Struct, frozen=True, kw_only=True):
    """What stands anywhere in a list. A chat may not show whose it is until its first tool."""

    row_keys: set[str]
    row_types: set[str]
    message_keys: set[str]  # of the rows that have a `role`
    content_kinds: set[str]  # the types of those rows' parts, or the keys of parts without one


class Source(Struct, frozen=True, kw_only=True, dict=True):
    """Parsed JSON as the formats see it.

    An object is offered from the outside in: with no items, then with its `messages` or `spans`,
    then as a list of one. So a format that wraps another's messages is asked first.
    """

    top: Json = {}  # the top-level object; empty if the file is a list
    items: list[Any] = []  # the list that the file is, or wraps
    path: Path | None = None  # None for a trace in memory
    options: ReadOptions = ReadOptions()

    @property
    def rows(self) -> list[Json]:
        return records(self.items, "the trace")

    @cached_property
    def marks(self) -> Marks:
        """Gathered in one pass, for all the formats that have to look past the first rows."""
        rows = blocks(self.items)
        messages = [row for row in rows if "role" in row]
        content_kinds: set[str] = set()
        for message in messages:
            for part in blocks(message.get("content") or message.get("parts")):
                content_kinds.update([text(part["type"])] if "type" in part else part)
        return Marks(
            row_keys=set().union(*rows),
            row_types={text(row.get("type")) for row in rows},
            message_keys=set().union(*messages),
            content_kinds=content_kinds,
        )

    def any_row(self, test: Callable[[Json], object]) -> bool:
        return any(map(test, blocks(self.items)))

    def opens_with(self, test: Callable[[Json], object]) -> bool:
        """Return whether one of the first rows passes. Most formats show themselves at once."""
        return bool(self.items) and any(map(test, blocks(self.items[:_OPENING_ROWS])))


class Format(Struct, frozen=True):
    """A format of JSON. No two may match one source, unless one of them is `general`."""

    name: FormatName
    matches: Callable[[Source], bool]
    read: Callable[[Source], list[Run]]
    general: bool = False  # common ground for other formats, so it takes only what they leave
    dialect_of: "Format | None" = None  # when the user names this format, those marks will do
    extensions: tuple[str, ...] = ()  # its own, besides JSON's


class File(Struct, frozen=True, kw_only=True):
    """A file before it is parsed. If it was gzipped, `data` is what it unpacked to."""

    path: Path
    data: bytes
    options: ReadOptions


class FileFormat(Struct, frozen=True):
    """A format that is known by its bytes, such as YAML or an archive."""

    name: FormatName
    matches: Callable[[File], bool]
    read: Callable[[File], list[Run]]
    extensions: tuple[str, ...] = ()
