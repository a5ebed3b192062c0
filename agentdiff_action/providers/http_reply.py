"""Read a reply's status, headers and body together, in whichever API it is."""

import re

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, dig, is_set, mapping
from agentdiff_action.model.run import Interruption
from agentdiff_action.providers import (
    anthropic,
    bedrock,
    cohere,
    endings,
    gemini,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_images,
    openai_responses,
)
from agentdiff_action.providers.bodies import read_body
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.providers.messages import Api, Reply
from agentdiff_action.providers.outages import NO_CONNECTION, outage_of_error, outage_of_status

APIS = (
    *(openai_chat.API, openai_responses.API, anthropic.API, gemini.API, gemini_interactions.API),
    *(bedrock.API, bedrock.TEXT_API, cohere.API, cohere.V1_API, ollama.API, openai_images.API),
)

# The other fields of an error can quote the request, or what the model wrote.
_ERROR_FIELDS = ("code", "status_code", "status", "type", "message", "status_msg", "detail")
_USAGE_KEY = re.compile(r"usage|billed_units|tokens?_?count|_tokens$|Tokens$", re.IGNORECASE)
_VECTOR_KEYS = ("embedding", "embeddings", "relevance_score")
_MAX_USAGE_DEPTH = 4


class HttpReply(Struct, frozen=True, kw_only=True):
    """`api` is None unless the body showed it, and `reply` is None if it could not be read."""

    api: Api | None = None
    reply: Reply | None = None
    reports_usage: bool = False  # of a reply in no known API


def read_http_reply(exchange: Exchange, request: Json) -> HttpReply:
    """Read an exchange's reply. `request` is its parsed request, or empty if that is missing."""
    if exchange.status is None:
        return HttpReply(reply=Reply(failed=True, outage=NO_CONNECTION))
    found = read_body(exchange.response_body, exchange.response_encoding)
    events = [_unwrapped(event) for event in ([found] if isinstance(found, dict) else found or [])]
    errors = [error for event in events if (error := _error_in(event))]
    if exchange.status >= 400:
        description = str(errors or [_described(event) for event in events])
        return HttpReply(
            reply=Reply(failed=True, outage=outage_of_status(exchange.status, description))
        )

    api = next((api for event in events for api in APIS if api.is_reply(event)), None)
    if api is None:
        return _of_unknown_api(exchange, events, errors)
    try:
        if request and api.settle_events:
            api.settle_events(request, events)
        is_whole = isinstance(found, dict)
        reply = api.read_reply(events[0]) if is_whole else api.read_stream(events)
        usage = bedrock.invocation_usage(reply.usage, exchange.response_headers, events)
    except (TraceError, RecursionError):
        return HttpReply(api=api)
    reply = replace(
        reply,
        # Azure repeats the deployment's name as the model, whichever model the deployment serves.
        model=exchange.response_headers.get("x-ms-served-model") or reply.model,
        usage=usage,
        failed=reply.failed or bool(errors),
        outage=_outage_of(errors, reply.ending),
    )
    return HttpReply(api=api, reply=reply)


def _of_unknown_api(exchange: Exchange, events: list[Json], errors: list[object]) -> HttpReply:
    if errors:
        return HttpReply(reply=Reply(failed=True, outage=_outage_of(errors)))
    if not exchange.complete and not events:
        return HttpReply(reply=Reply(failed=True, outage=NO_CONNECTION))
    metered = exchange.response_headers.get("x-amzn-bedrock-output-token-count", "0") != "0"
    reports_usage = metered or any(map(_holds_usage, events))
    return HttpReply(reports_usage=reports_usage and not any(map(_holds_vectors, events)))


def _outage_of(errors: list[object], ending: str = "") -> Interruption | None:
    if endings.is_outage(ending):
        return Interruption(reason="provider-error")
    return next(filter(None, map(outage_of_error, errors)), None)


def _error_in(event: Json) -> object:
    """Return the error in a body. A server that has sent status 200 can report one only there."""
    holders = [event, *blocks(event.get("choices"))]
    holders += [mapping(event.get(key)) for key in ("response", "x_groq", "delta")]
    for holder in holders:
        if is_set(holder.get("error")):
            return _described(holder["error"])
    if event.get("type") == "error" or event.get("object") == "error":
        return _described(event)
    if dig(event, "base_resp", "status_code"):  # MiniMax's
        return _described(event["base_resp"])
    return None


def _described(error: object) -> object:
    if not isinstance(error, dict):
        return error
    return {key: error[key] for key in _ERROR_FIELDS if key in error} or True


def _holds_usage(value: object, depth: int = 0, *, is_usage: bool = False) -> bool:
    """Return whether a positive number stands under a key that speaks of usage."""
    if depth > _MAX_USAGE_DEPTH:
        return False
    if isinstance(value, list):
        return any(_holds_usage(item, depth + 1, is_usage=is_usage) for item in blocks(value))
    if isinstance(value, dict):
        return any(
            _holds_usage(item, depth + 1, is_usage=is_usage or _is_usage_key(key))
            for key, item in value.items()
        )
    return is_usage and str(value).replace(".", "", 1).isdecimal() and bool(str(value).strip("0."))


def _is_usage_key(key: str) -> bool:
    return _USAGE_KEY.search(key) is not None and not key.startswith(("max", "min"))


def _holds_vectors(event: Json) -> bool:
    """Return whether a reply is an embedding or a ranking."""
    rows = [row for value in event.values() for row in blocks(value)[:1] or [mapping(value)]]
    return any(key in holder for holder in (event, *rows) for key in _VECTOR_KEYS)


def _unwrapped(event: Json) -> Json:
    """Return the reply that Gemini CLI's own endpoint wraps, and any other as it is."""
    inner = mapping(event.get("response"))
    return inner if "candidates" in inner else event
