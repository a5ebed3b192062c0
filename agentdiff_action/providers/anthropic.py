"""Anthropic Messages, direct or through Vertex AI and Bedrock's InvokeModel."""

import re
from collections import defaultdict

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, count, dig, identifier, is_set, mapping, text
from agentdiff_action.providers.messages import (
    Api,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    read_turns,
)
from agentdiff_action.providers.usage import read_api_usage, stated_cost_usd

_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def tool_calls(message: Json) -> list[ToolCall]:
    """Return a message's calls, with those that Anthropic runs, such as `server_tool_use`."""
    return [
        ToolCall(
            id=identifier(block.get("id")),
            name=text(block.get("name")),
            arguments=block.get("input"),
            hosted=block["type"] != "tool_use",
        )
        for block in blocks(message.get("content"))
        if text(block.get("type")).endswith("tool_use")
    ]


def tool_results(message: Json) -> list[ToolResult]:
    """Return the tools' results in a message."""
    return [
        ToolResult(
            call_id=identifier(block["tool_use_id"]),
            content=block.get("content"),
            failed=is_set(block.get("is_error")) or is_set(dig(block, "content", "error_code")),
        )
        for block in blocks(message.get("content"))
        if "tool_use_id" in block and text(block.get("type")).endswith("tool_result")
    ]


def read_reply(response: Json) -> Reply:
    """Read a whole response."""
    reply = Reply(
        id=text(response.get("id")),
        model=text(response.get("model")),
        usage=read_api_usage(response.get("usage")),
        cost_usd=stated_cost_usd(response.get("usage")),
        content=response.get("content"),
        calls=tool_calls(response),
        results=tool_results(response),
    )
    return reply.ended_by(response.get("stop_reason"))


def _read_request(body: Json) -> Request:
    turns = read_turns(blocks(body.get("messages")), tool_calls, tool_results)
    return Request(instructions=body.get("system"), tool_definitions=body.get("tools"), turns=turns)


def _read_stream(events: list[Json]) -> Reply:
    message: Json = {}
    usage: Json = {}
    opened: dict[str, Json] = {}
    pieces: dict[str, list[str]] = defaultdict(list)
    ended = False
    for event in events:
        kind, index = event.get("type"), identifier(event.get("index"))
        if kind == "content_block_delta":
            delta = mapping(event.get("delta"))
            pieces[index].append(text(delta.get("text") or delta.get("partial_json")))
        elif kind == "content_block_start":
            opened[index] = mapping(event.get("content_block"))
        elif kind == "message_start":
            message = mapping(event.get("message"))
            usage = mapping(message.get("usage"))
        elif kind == "message_delta":
            message |= mapping(event.get("delta"))
            usage = _updated_usage(usage, mapping(event.get("usage")))
            ended = True
    for index, block in opened.items():
        if joined := "".join(pieces[index]):
            block["text" if block.get("type") == "text" else "input"] = joined
    content = [*blocks(message.get("content")), *opened.values()]
    return replace(read_reply(message | {"content": content, "usage": usage}), unfinished=not ended)


def _updated_usage(usage: Json, latest: Json) -> Json:
    """Apply a `message_delta`'s running totals. Servers omit some, or fill them with zeros.

    A zero is a count where the delta's other input counts still cover the whole prompt.
    """
    has_whole_input = _input_tokens(latest) >= _input_tokens(usage)
    protected = usage.keys() - _INPUT_COUNTS if has_whole_input else usage.keys()
    return usage | {
        key: value
        for key, value in latest.items()
        if value or (value == 0 and key not in protected)
    }


def _input_tokens(usage: Json) -> int:
    return sum(count(usage.get(key), key) or 0 for key in _INPUT_COUNTS)


def _is_reply(response: Json) -> bool:
    if response.get("type") == "message_start":
        return True
    is_whole = "usage" in response or "stop_reason" in response
    return is_whole and response.get("role") == "assistant" and "content" in response


API = Api(
    path=re.compile(r"/messages$|:(streamR|r)awPredict$"),
    prompt_keys=("messages",),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=read_reply,
    read_stream=_read_stream,
)
