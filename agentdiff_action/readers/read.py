"""File → Runs. The format is found from the content, unless the options name one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentdiff_action.errors import TraceError
from agentdiff_action.model.run import Run
from agentdiff_action.readers.detect import format_of_file
from agentdiff_action.readers.documents import in_format, read_document
from agentdiff_action.readers.files import load_bytes, parse_json
from agentdiff_action.readers.format import File, ReadOptions, Source
from agentdiff_action.readers.formats import FORMATS, claude_code
from agentdiff_action.readers.objects import as_json

# What a trace's name ends in. `.gz` may follow any of them.
EXTENSIONS = frozenset(
    [".json", ".jsonl", ".ndjson", *(ending for known in FORMATS for ending in known.extensions)]
)

_DEFAULTS = ReadOptions()


def read_file(path: Path, options: ReadOptions = _DEFAULTS) -> list[Run]:
    """Return the file's runs. Raises `TraceError`, whose message follows the file's name."""
    with _within_limits():
        file = File(path=path, data=load_bytes(path), options=options)
        if known := format_of_file(file):
            return in_format(known.read(file), known.name)
        try:
            document = parse_json(file.data)
        except TraceError:
            if run := claude_code.read_damaged_log(file):
                return in_format([run], claude_code.FORMAT.name)
            raise
        del file  # a large file's bytes need not stay while its runs are read
        return read_document(document, Source(path=path, options=options))


def read_object(value: object, options: ReadOptions = _DEFAULTS) -> list[Run]:
    """Read parsed JSON, or the object that a framework returned."""
    with _within_limits():
        return read_document(as_json(value), Source(options=options))


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise TraceError("is nested too deeply to read; save the trace without that part") from None
    except MemoryError:
        raise TraceError("does not fit in memory; leave large payloads out of it") from None
