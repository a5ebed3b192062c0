"""Path → bytes → parsed JSON. Several values (JSON Lines, console output) become a list."""

import io
import json
import re
import stat
from pathlib import Path
from typing import Any

import msgspec

from agentdiff_action.errors import OUTSIDE_WORKSPACE, MissingTraceError, TraceError

MAX_FILE_BYTES = 256_000_000

_GZIP_MAGIC = b"\x1f\x8b"
_STRICT_DECODER = msgspec.json.Decoder()
_LENIENT_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")  # `cat` leaves each file's byte-order mark in place
_UNFINISHED_TOKEN = re.compile(r"[\w.+\\-]{0,8}\s*\Z")


def load_json(path: Path) -> Any:
    return parse_json(load_bytes(path))


def load_bytes(path: Path) -> bytes:
    """Return the file's content, unpacked if it is gzipped."""
    if "\0" in str(path):
        raise TraceError("is not a valid path")
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise TraceError("is a folder; name a trace file in it")
        if not stat.S_ISREG(status.st_mode):
            raise TraceError("is a pipe or a device, not a regular file; save the trace to a file")
        if status.st_size > MAX_FILE_BYTES:
            raise over_the_limit("is")
        with open(path, "rb", buffering=0) as file:
            data = file.read()
    except FileNotFoundError:
        advice = "check the path and the run that writes it"
        if path.is_absolute():
            advice += OUTSIDE_WORKSPACE
        raise MissingTraceError(f"does not exist; {advice}") from None
    except OSError as error:
        raise TraceError(f"cannot be opened ({error.strerror}); check the path") from None
    return _gunzipped(data) if data.startswith(_GZIP_MAGIC) else data


def over_the_limit(verb: str) -> TraceError:
    return TraceError(
        f"{verb} over the limit of {MAX_FILE_BYTES // 10**6} MB; "
        "save one run to a file, or leave large payloads out"
    )


def parse_json(data: bytes) -> Any:
    try:
        values = _STRICT_DECODER.decode_lines(data)
    except ValueError:
        values = _parse_leniently(data)
    if not values:
        raise TraceError("is empty; check that the run wrote its trace")
    return values[0] if len(values) == 1 else values


def parse_json_lines(data: bytes) -> tuple[list[Any], list[bytes]]:
    """Return the values of the lines that are JSON, and the lines that are not."""
    values, damaged = [], []
    for line in data.splitlines():
        try:
            values += _parse_leniently(line)
        except TraceError:
            damaged.append(line)
    return values, damaged


def _gunzipped(packed: bytes) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            # Seeking unpacks without keeping, so a file that is too large takes no memory.
            if file.seek(MAX_FILE_BYTES + 1) > MAX_FILE_BYTES:
                raise over_the_limit("unpacks to a size")
            file.seek(0)
            return file.read()
    except EOFError:
        raise TraceError(
            "is a gzip file that is cut short; let the run close the file before comparing"
        ) from None
    except (gzip.BadGzipFile, zlib.error):
        raise TraceError("is a gzip file that is damaged; pack the trace again") from None


def _parse_leniently(data: bytes) -> list[Any]:
    """Parse slowly, but accept UTF-16, NaN and control characters, and say where an error is."""
    try:
        source = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise TraceError("is not UTF-8 or UTF-16 text; save it as UTF-8 JSON") from None
    if source.startswith("version https://git-lfs"):
        raise TraceError("is a Git LFS pointer, not the trace; check out with `lfs: true`")
    values = []
    position = _skip_gap(source, 0)
    try:
        while position < len(source):
            value, position = _LENIENT_DECODER.raw_decode(source, position)
            values.append(value)
            position = _skip_gap(source, position)
    except json.JSONDecodeError as error:
        raise TraceError(_syntax_fault(error)) from None
    except ValueError:  # Python's own limit on an integer's digits
        raise TraceError("holds a number with thousands of digits; save it as text") from None
    return values


def _skip_gap(source: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(source, position)
    return gap.end() if gap else position


def _syntax_fault(error: json.JSONDecodeError) -> str:
    ran_out = error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.match(error.doc, error.pos)
    if ran_out and error.doc.lstrip().startswith(("{", "[")):
        return (
            f"is cut short: the JSON ends early, at line {error.lineno}; "
            "let the run close the file before comparing"
        )
    return (
        f"is not valid JSON at line {error.lineno}, column {error.colno}; "
        "write it with a JSON library and keep other output out of it"
    )
