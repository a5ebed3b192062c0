"""Which format claims a file. Each knows its own marks, so their order does not matter."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

from agentdiff_action.errors import TraceError
from agentdiff_action.readers.conversations.langchain_messages import refuse_stringified
from agentdiff_action.readers.conversations.threads import with_response
from agentdiff_action.readers.format import File, FileFormat, Format, Source
from agentdiff_action.readers.formats import FORMATS, run_file

_Known = TypeVar("_Known", Format, FileFormat)

_OF_BYTES = [known for known in FORMATS if isinstance(known, FileFormat)]
_OF_JSON = [known for known in FORMATS if isinstance(known, Format)]
_SPECIFIC = [known for known in _OF_JSON if not known.general]
_GENERAL = [known for known in _OF_JSON if known.general]


def format_of_file(file: File) -> FileFormat | None:
    """Return the format that knows these bytes without parsing them as JSON, if one does."""
    found = _only([known for known in _OF_BYTES if known.matches(file)])
    wanted = file.options.format
    if found and wanted and found.name not in (wanted, run_file.NAME):
        raise not_of_format(wanted, found.name)
    return found


def format_of_document(document: Any, origin: Source) -> tuple[Format, Source] | None:
    """Return the format of parsed JSON, and the part that it matched.

    `origin` says where it is from.
    """
    for source in _sources(document, origin):
        if found := _only(_claimants(source)):
            return found, source
    return None


def not_of_format(wanted: str, likely: str = "") -> TraceError:
    likeness = f", and looks like `{likely}`" if likely else ""
    return TraceError(
        f"is not in the format `{wanted}`{likeness}; correct the `format` input, or leave it out"
    )


def _sources(document: Any, origin: Source) -> Iterator[Source]:
    source = partial(Source, path=origin.path, options=origin.options)
    if isinstance(document, list) and document:
        refuse_stringified(document)
        yield source(items=document)
    elif isinstance(document, dict) and document:
        yield source(top=document)
        for key in ("messages", "spans"):
            listed = document.get(key)
            if isinstance(listed, list) and listed:
                refuse_stringified(listed)
                yield source(top=document, items=with_response(document, listed))
        yield source(top=document, items=[document])  # JSON Lines with a single line


def _claimants(source: Source) -> list[Format]:
    wanted = source.options.format
    if wanted:
        # `format` speaks of traces: a stored baseline is read whatever it says.
        named = [known for known in _OF_JSON if known.name in (wanted, run_file.NAME)]
        return [known for known in named if _accepts(known, source)]
    specific = [known for known in _SPECIFIC if known.matches(source)]
    return specific or [known for known in _GENERAL if known.matches(source)]


def _accepts(known: Format, source: Source) -> bool:
    if known.matches(source):
        return True
    if known.dialect_of is None or not known.dialect_of.matches(source):
        return False
    return not any(other.matches(source) for other in _SPECIFIC)


def _only(claimants: list[_Known]) -> _Known | None:
    if len(claimants) > 1:
        names = " and ".join(sorted(f"`{known.name}`" for known in claimants))
        raise TraceError(f"has the marks of {names}; name the right one in the `format` input")
    return claimants[0] if claimants else None
