"""Takes out of a reply whatever it repeats of the request, before the reply is stored."""

import json
import re
from contextlib import suppress

from agentdiff_action.json_values import Json, mapping, text
from agentdiff_action.providers import event_stream
from agentdiff_action.providers.bodies import read_body

# Fields in which a server hands back the prompt, its tokens, or a guardrail's matches in it.
_ECHO_KEYS = frozenset(
    (
        *("prompt", "prompt_logprobs", "prompt_token_ids", "context", "texts", "messages"),
        *("input", "instructions", "system", "tools", "request", "debug", "__verbose"),
        *("generation_settings", "trace", "amazon-bedrock-trace"),
    )
)
# The Responses API repeats nearly every parameter, so there only these keep their text.
_RESPONSE_KEYS = frozenset(
    (
        *("id", "object", "status", "model", "output", "output_text", "usage", "service_tier"),
        *("incomplete_details", "previous_response_id", "error"),
    )
)
_ERROR_KEYS = ("type", "code", "status", "__type")
_ERROR_NAME = re.compile(r"[\w.#-]{1,80}")
_ERROR_MESSAGE = "The provider refused this request. Its message was not stored."
_EVENT_END = re.compile(r"(\r\n\r\n|\n\n|\r\r)")
_LINE_END = re.compile(r"\r\n|\n|\r")


def without_echo(body: bytes) -> bytes | None:
    """Return a decoded reply without the request's text, or None if that cannot be taken out."""
    found = read_body(body, "")
    if not found:
        return None
    events = [found] if isinstance(found, dict) else found
    cleaned = [_cleaned(event) for event in events]
    if event_stream.is_event_stream(body):
        return body if cleaned == events and not any(map(_has_trace, events)) else None
    source = body.decode("utf-8-sig", errors="replace").lstrip()
    if not source.startswith(("{", "[")):
        return "".join(map(_cleaned_event, _EVENT_END.split(source))).encode()
    if cleaned == events and _is_whole(source):
        return body
    if source.startswith("["):
        return json.dumps(cleaned).encode()
    return "".join(f"{json.dumps(event)}\n" for event in cleaned).encode()


def without_message(error_body: bytes) -> bytes:
    """Return an error with its codes alone, since its message may quote the request."""
    found = mapping(read_body(error_body, ""))
    error = _codes(mapping(found.get("error"))) | {"message": _ERROR_MESSAGE}
    return json.dumps(_codes(found) | {"error": error, "message": _ERROR_MESSAGE}).encode()


def _is_whole(source: str) -> bool:
    """Return False if JSON, or lines of it, end in a cut object, which cannot be checked."""
    for part in (source.rstrip().rpartition("\n")[2], source):
        with suppress(ValueError, RecursionError):
            return isinstance(json.loads(part, strict=False), dict | list)
    return False


def _codes(error: Json) -> Json:
    return {key: error[key] for key in _ERROR_KEYS if _ERROR_NAME.fullmatch(text(error.get(key)))}


def _cleaned_event(block: str) -> str:
    """Return one server-sent event. One that was cut short cannot be checked, and is dropped."""
    lines = _LINE_END.split(block)
    data = "\n".join(line[5:] for line in lines if line.startswith("data:"))
    if not data.lstrip().startswith("{"):
        return block
    event = read_body(data.encode(), "")
    if not isinstance(event, dict):
        return ""
    cleaned = _cleaned(event)
    if cleaned == event:
        return block
    others = [line for line in lines if line and not line.startswith("data:")]
    return "\n".join([*others, f"data: {json.dumps(cleaned)}"])


def _cleaned(event: Json) -> Json:
    if text(event.get("object")).partition(".")[0] == "response":
        return _cleaned_response(event)
    if text(event.get("type")).startswith("response.") and mapping(event.get("response")):
        return event | {"response": _cleaned_response(mapping(event["response"]))}
    if text(event.get("type")).startswith("response."):
        return event  # a piece of the output, such as a custom tool's `input`
    return {key: value for key, value in event.items() if not (key in _ECHO_KEYS and value)}


def _cleaned_response(response: Json) -> Json:
    cleaned = {
        key: value if key in _RESPONSE_KEYS or isinstance(value, int | float) else None
        for key, value in response.items()
    }
    # Clients require these two, and LangChain parses the output by the type of its format.
    cleaned |= {
        key: blank for key, blank in (("tools", []), ("tool_choice", "auto")) if key in cleaned
    }
    format_type = text(mapping(mapping(response.get("text")).get("format")).get("type"))
    if format_type:
        schema: Json = {"name": "output", "schema": {}} if format_type == "json_schema" else {}
        cleaned["text"] = {"format": {"type": format_type, **schema}}
    if isinstance(output := cleaned.get("output"), list):  # compaction returns the user's messages
        cleaned["output"] = [
            item for item in output if mapping(item).get("role") in (None, "assistant")
        ]
    return cleaned


def _has_trace(event: Json) -> bool:
    """Bedrock's stream has a guardrail's trace beside the usage."""
    return bool(mapping(event.get("metadata")).get("trace"))
