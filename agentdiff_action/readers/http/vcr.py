"""VCR cassettes, in YAML or JSON: vcrpy's, its users' own spellings, Ruby's, R's and Go's.

They hold no times, but for Ruby's `recorded_at`, which is too coarse to give a latency.
"""

import json
import re
from itertools import zip_longest

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    first,
    identifier,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.providers.exchange import Exchange, telling_headers
from agentdiff_action.readers.format import File, FileFormat, Format, Source
from agentdiff_action.readers.http.recordings import (
    bytes_of,
    from_base64,
    may_call_a_model,
    read_exchanges,
    status_of,
)

_KEYS = ("interactions", "http_interactions")
_YAML_KEY = re.compile(
    r"""^["']?(?:http_)?interactions["']?:|\Arequests:\s+- body:""", re.MULTILINE
)
_OPENING_BYTES = 4096


def _matches(source: Source) -> bool:
    listed = first(source.top, *_KEYS)
    if listed == []:
        return "version" in source.top or "recorded_with" in source.top
    return any(_url(mapping(each.get("request"))) for each in blocks(listed)[:1])


def _is_yaml(file: File) -> bool:
    opening = file.data[:_OPENING_BYTES]
    source = opening.decode(json.detect_encoding(opening), errors="replace")
    return not source.lstrip().startswith(("{", "[")) and bool(_YAML_KEY.search(source))


def _read_yaml(file: File) -> list[Run]:
    from agentdiff_action.readers.http.safe_yaml import load_yaml  # PyYAML is slow to import

    return _read(mapping(load_yaml(file.data)))


def _read(cassette: Json) -> list[Run]:
    interactions = _interactions(cassette)
    if not all(_status(interaction.get("response")) for interaction in interactions):
        raise TraceError("is cut short: a request has no recorded reply; record the cassette again")
    return read_exchanges(
        _exchange(mapping(interaction.get("request")), interaction["response"])
        for interaction in interactions
        if may_call_a_model(dig(interaction, "request", "method"))
    )


def _interactions(cassette: Json) -> list[Json]:
    if "requests" not in cassette:
        return records(first(cassette, *_KEYS), "interactions")
    # LangChain's test suite keeps two lists, side by side.
    requests, responses = (records(cassette.get(key), key) for key in ("requests", "responses"))
    return [
        {"request": request, "response": response}
        for request, response in zip_longest(requests, responses)
    ]


def _url(request: Json) -> str:
    return text(first(request, "uri", "url"))


def _exchange(request: Json, response: Json) -> Exchange:
    headers = _headers(response)
    return Exchange(
        url=_url(request),
        request_body=_body(request),
        request_encoding=_headers(request).get("content-encoding", ""),
        status=status_of(_status(response)),
        response_body=_body(response),
        response_encoding=headers.get("content-encoding", ""),
        response_headers=telling_headers(headers),
    )


def _status(response: object) -> object:
    """Return the status, which vcrpy nests, R writes bare, and Go and old vcrpy put beside it."""
    fields = mapping(response)
    code = dig(fields, "status", "code") or dig(fields, "status", "status_code")
    bare = identifier(fields.get("status")).partition(" ")[0]  # Go's is "200 OK"
    return code or first(fields, "status_code", "code") or (bare if bare.isdecimal() else None)


def _body(message: Json) -> bytes:
    if (parsed := message.get("parsed_body")) is not None:  # Pydantic AI's
        return json.dumps(parsed, default=str, skipkeys=True).encode()
    body = first(message, "body", "content")
    if not isinstance(body, dict):
        return bytes_of(body)
    if "base64_string" in body:
        return from_base64(body["base64_string"])
    if "string" in body:
        return bytes_of(body["string"])
    return json.dumps(body, default=str, skipkeys=True).encode()  # aiohttp's `json=`, as given


def _headers(message: Json) -> dict[str, str]:
    headers = {}
    for name, value in mapping(message.get("headers")).items():
        values = value if isinstance(value, list) else [value]
        texts = (identifier(each) or bytes_of(each).decode(errors="replace") for each in values)
        headers[text(name).lower()] = ", ".join(texts)
    return headers


FORMAT = Format("vcr", _matches, lambda source: _read(source.top))
YAML_FORMAT = FileFormat("vcr", _is_yaml, _read_yaml, extensions=(".yaml", ".yml"))
