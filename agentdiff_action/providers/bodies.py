"""Read the JSON in an HTTP body, whether it is compressed, streamed or cut short."""

import io
import json
import re

from agentdiff_action.json_values import Json
from agentdiff_action.providers import event_stream

MAX_UNPACKED_BYTES = 64_000_000

_DECODER = json.JSONDecoder(strict=False)
_ENCODING_BY_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}  # cassettes may drop the header
_BETWEEN_OBJECTS = re.compile(r"[\s\[,]*")
_READ_BYTES = 1 << 20


def read_body(body: bytes, encoding: str) -> Json | list[Json] | None:
    """Return the body's JSON object, or the objects of its stream. None if it holds neither."""
    return _parse(body) or _parse(_decompress(body, encoding)) or None


def unpacked(body: bytes, encoding: str) -> bytes:
    """Return the body as a client hands it over. It may be decoded already, despite `encoding`."""
    return body if _parse(body) else _decompress(body, encoding) or body


def _parse(body: bytes) -> Json | list[Json]:
    if event_stream.is_event_stream(body):
        return [event for payload in event_stream.payloads(body) for event in _objects(payload)]
    source = body.decode("utf-8-sig", errors="replace").lstrip()
    if source.startswith("["):  # Gemini streams one long list
        return _objects(source)
    if source.startswith("{"):
        objects = _objects(source)
        return objects[0] if len(objects) == 1 else objects
    return _server_sent_events(source)


def _objects(source: str) -> list[Json]:
    """Return the complete objects that the text starts with."""
    objects = []
    position = 0
    while gap := _BETWEEN_OBJECTS.match(source, position):
        if not source.startswith("{", gap.end()):
            break
        try:
            value, position = _DECODER.raw_decode(source, gap.end())
        except (ValueError, RecursionError):
            break
        objects.append(value)
    return objects


def _server_sent_events(source: str) -> list[Json]:
    events: list[Json] = []
    # Not `splitlines`, which also splits at characters that JSON leaves unescaped.
    for block in source.replace("\r\n", "\n").replace("\r", "\n").split("\n\n"):
        lines = block.split("\n")
        data = "\n".join([line[5:] for line in lines if line.startswith("data:")])
        if "event: error" in lines or "event:error" in lines:
            events.append({"error": data.strip() or True})
        events += _objects(data)
    return events


def _decompress(body: bytes, encoding: str) -> bytes:
    """Return as much as decompresses, since a stream may be cut. Nothing if it is too large."""
    encoding = _ENCODING_BY_MAGIC.get(body[:2], encoding)
    if not body or not encoding:
        return b""

    import urllib3

    response = urllib3.HTTPResponse(
        io.BytesIO(body), headers={"content-encoding": encoding}, preload_content=False
    )
    output = bytearray()
    try:
        while chunk := response.read1(_READ_BYTES, decode_content=True):
            output += chunk
            if len(output) > MAX_UNPACKED_BYTES:
                return b""
    except urllib3.exceptions.DecodeError:
        pass
    return bytes(output)
