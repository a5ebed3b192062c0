"""Places in the user's repository. They hold paths, line numbers and sizes, and no text.

Every run of a file repeats its origins, so the small types are stored as arrays. A new field goes
at the end of its type, with a default.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

RequestPart = Literal["instructions", "tool-definitions", "messages"]
# The order in which providers put the parts into the prefix that they cache.
PREFIX_ORDER: tuple[RequestPart, ...] = ("tool-definitions", "instructions", "messages")

_Line = Annotated[int, Meta(ge=1, le=10**9)]
_Chars = Annotated[int, Meta(ge=0, le=10**12)]


class Location(Struct, frozen=True, kw_only=True):
    path: str  # relative to the repository's root, with forward slashes
    line: _Line


class Passage(Struct, frozen=True, array_like=True):
    """Consecutive lines of a file whose text was sent to the model."""

    path: str
    first_line: _Line
    line_chars: tuple[_Chars, ...]  # how much of each line was sent; 0 for a blank or unsent one


class TextOrigin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    passages: tuple[Passage, ...] = ()
    unlocated_chars: _Chars = 0  # filled in at run time, or from outside the repository


class ToolOrigin(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The size of a tool's definition, and where its function is."""

    chars: _Chars
    path: str = ""  # empty if it was not found
    line: _Line = 1

    @property
    def location(self) -> Location | None:
        return Location(path=self.path, line=self.line) if self.path else None


class Variation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The first point at which requests differ that are otherwise alike."""

    part: RequestPart
    offset_chars: _Chars  # from the start of that part
    location: Location | None = None

    @property
    def position(self) -> tuple[int, int]:
        return PREFIX_ORDER.index(self.part), self.offset_chars


class Origins(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where the parts of a run's requests come from. What is not certain is left out."""

    instructions: TextOrigin = TextOrigin()
    opening_messages: TextOrigin = TextOrigin()  # the user's, before the model's first turn
    tools: dict[str, ToolOrigin] = {}  # by name
    variation: Variation | None = None
