"""Our own file of runs: names and numbers, under a format version."""

import json
import re
from collections.abc import Iterable
from typing import Literal

import msgspec

from agentdiff_action.errors import TraceError
from agentdiff_action.model.run import Run

FORMAT_VERSION = 1
VERSION_KEY = "agentdiff_runs"

_OPENING = re.compile(rb'\s*\{\s*"agentdiff_runs"\s*:\s*(\d{1,9})\b')
_OFFSET_IN_MESSAGE = re.compile(r"\(byte (\d+)\)")
_PLACE_IN_MESSAGE = re.compile(r"at (`\$[\w.\[\]]*`)\Z")


class RunFile(msgspec.Struct, frozen=True, kw_only=True):
    """Any number of runs, as agentdiff-action saves them. Later releases may add fields."""

    agentdiff_runs: Literal[1]
    runs: list[Run]


def encode(runs: Iterable[Run]) -> str:
    """Return a run file's text, with a line for each run so that its diffs are readable."""
    lines = [
        json.dumps(msgspec.to_builtins(run), ensure_ascii=False, separators=(",", ":"))
        for run in runs
    ]
    text = f'{{"{VERSION_KEY}": {FORMAT_VERSION}, "runs": [\n' + ",\n".join(lines) + "\n]}\n"
    return text.encode(errors="replace").decode()  # a name can hold half a surrogate pair


def is_run_file(data: bytes) -> bool:
    """Return whether these bytes open as `encode` writes them."""
    return _OPENING.match(data) is not None


def decode(data: bytes) -> list[Run]:
    """Read a run file. Raises `TraceError`, whose message is worded to follow the file's name."""
    if opening := _OPENING.match(data):
        _refuse_newer(int(opening[1]))
    try:
        return _checked(msgspec.json.decode(data, type=RunFile))
    except msgspec.ValidationError as error:
        raise _damaged(error) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _unparsable(data, error) from None


def from_document(document: object) -> list[Run]:
    """Read a run file that has already been parsed."""
    if isinstance(document, dict) and isinstance(version := document.get(VERSION_KEY), int):
        _refuse_newer(version)
    try:
        return _checked(msgspec.convert(document, RunFile))
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise _damaged(error) from None


def schema() -> str:
    """Return the JSON Schema of a run file."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | msgspec.json.schema(RunFile), indent=2)


def _refuse_newer(version: int) -> None:
    if version > FORMAT_VERSION:
        raise TraceError(
            f"is a run file of version {version}, which is newer than this release reads "
            f"({FORMAT_VERSION}); upgrade agentdiff-action"
        )


def _checked(file: RunFile) -> list[Run]:
    if not file.runs:
        raise TraceError("is a run file that holds no run; make it again")
    for number, run in enumerate(file.runs, 1):
        if run.step_count not in (None, len(run.steps)):
            raise TraceError(
                f"is a run file whose run {number} does not list the steps that it counts; "
                "make it again, unedited"
            )
    return file.runs


def _unparsable(data: bytes, error: Exception) -> TraceError:
    if "truncated" in str(error):
        return TraceError("is a run file that is cut short; copy it again, or make it again")
    offset = _OFFSET_IN_MESSAGE.search(str(error))
    if offset is None:
        return _damaged(None)
    line = data.count(b"\n", 0, int(offset[1])) + 1
    if "trailing comma" in str(error):
        line = data[: int(offset[1])].rpartition(b",")[0].count(b"\n") + 1
        return TraceError(f"is a run file with a trailing comma on line {line}; remove the comma")
    return TraceError(f"is a run file that is damaged on line {line}; make it again, unedited")


def _damaged(error: Exception | None) -> TraceError:
    place = _PLACE_IN_MESSAGE.search(str(error))  # the rest of the message can quote a value
    where = f" at {place[1]}" if place else ""
    return TraceError(f"is a run file that is damaged{where}; make it again, unedited")
