"""Places in the user's repository. They hold paths, line numbers and sizes, and no text."""

from typing import Annotated

from msgspec import Meta, Struct


class Location(Struct, frozen=True, kw_only=True):
    path: str  # relative to the repository's root, with forward slashes
    line: Annotated[int, Meta(ge=1, le=10**9)]


class Origins(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where the parts of a run's requests come from. What is not certain is left out."""

    tools: dict[str, Location] = {}  # each tool's function, by the tool's name
