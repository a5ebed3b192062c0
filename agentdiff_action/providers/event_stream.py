"""AWS's binary event stream, in which Bedrock streams a reply.

A frame is its length, its headers' length, a checksum of those two, the headers, a payload of
JSON, and a checksum of all. Numbers are big-endian.
"""

import base64
import json
import struct
import zlib
from collections.abc import Iterator

_PRELUDE = struct.Struct(">III")
_CHECKSUM_BYTES = 4
_TEXT_HEADER = b"\x07"


def is_event_stream(body: bytes) -> bool:
    """Return whether the body opens with a frame whose checksum is right."""
    return len(body) >= _PRELUDE.size and _PRELUDE.unpack_from(body)[2] == zlib.crc32(body[:8])


def payloads(body: bytes) -> Iterator[str]:
    """Yield each whole frame as JSON: `{TYPE: payload}`, or InvokeModel's inner event."""
    start = 0
    while is_event_stream(body[start : start + _PRELUDE.size]):
        length, headers_length, _ = _PRELUDE.unpack_from(body, start)
        headers_start = start + _PRELUDE.size
        payload_start = headers_start + headers_length
        end = start + length
        if not payload_start + _CHECKSUM_BYTES <= end <= len(body):
            return
        headers = body[headers_start:payload_start]
        payload = body[payload_start : end - _CHECKSUM_BYTES]
        kind = _text_header(headers, b":event-type")
        if _text_header(headers, b":message-type") in ("exception", "error"):
            names = (_text_header(headers, name) for name in (b":exception-type", b":error-code"))
            yield json.dumps({"error": "".join(names) or True})
        elif kind == "chunk":
            yield _unwrapped(payload)
        else:
            yield f"{{{json.dumps(kind)}: {payload.decode(errors='replace')}}}"
        start = end


def _text_header(headers: bytes, name: bytes) -> str:
    """Return a header's value. Before it stand its name's length, name, type and length."""
    _, _, rest = headers.partition(bytes([len(name)]) + name + _TEXT_HEADER)
    return rest[2 : 2 + int.from_bytes(rest[:2])].decode(errors="replace")


def _unwrapped(payload: bytes) -> str:
    try:
        return base64.b64decode(json.loads(payload)["bytes"]).decode(errors="replace")
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
