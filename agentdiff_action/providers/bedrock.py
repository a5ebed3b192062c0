"""Bedrock Converse, where each block of content and each event is an object with one key.

Through InvokeModel, Nova speaks the same, Claude speaks Anthropic's API, and others plain text.
"""

import re
from collections import defaultdict

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, dig, first, identifier, mapping, text
from agentdiff_action.model.run import Usage
from agentdiff_action.providers.messages import (
    Api,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    Turn,
    read_turns,
)
from agentdiff_action.providers.usage import read_api_usage, with_cache_from, with_service_tier

_HEADER_PREFIX = "x-amzn-bedrock-"
_COUNT_BY_HEADER = {
    "input-token-count": "inputTokenCount",
    "output-token-count": "outputTokenCount",
    "cache-read-input-token-count": "cacheReadInputTokenCount",
    "cache-write-input-token-count": "cacheWriteInputTokenCount",
}


def tool_calls(message: Json) -> list[ToolCall]:
    """Return the tool calls in a message."""
    return [
        ToolCall(
            id=identifier(use.get("toolUseId")),
            name=text(use.get("name")),
            arguments=use.get("input"),
            hosted=use.get("type") == "server_tool_use",
        )
        for use in _blocks_of(message, "toolUse")
    ]


def tool_results(message: Json) -> list[ToolResult]:
    """Return the tools' results in a message."""
    return [
        ToolResult(
            call_id=identifier(result.get("toolUseId")),
            content=_unwrapped(result.get("content")),
            failed=result.get("status") == "error",
        )
        for result in _blocks_of(message, "toolResult")
    ]


def read_reply(response: Json) -> Reply:
    """Read a whole response. It does not name its model: only the address does."""
    message = mapping(dig(response, "output", "message"))
    usage = read_api_usage(response.get("usage"), dig(response, "serviceTier", "type"))
    reply = Reply(
        usage=_with_latency_mode(usage, dig(response, "performanceConfig", "latency")),
        content=message,
        calls=tool_calls(message),
        results=tool_results(message),
    )
    return reply.ended_by(response.get("stopReason"))


def invocation_usage(
    usage: Usage | None, headers: dict[str, str], events: list[Json]
) -> Usage | None:
    """Return a model's own usage, completed from what InvokeModel reports around the body."""
    reported = {name.removeprefix(_HEADER_PREFIX): value for name, value in headers.items()}
    counts = {key: reported[name] for name, key in _COUNT_BY_HEADER.items() if name in reported}
    if events:
        counts |= mapping(events[-1].get("amazon-bedrock-invocationMetrics"))
    metered = read_api_usage(counts)
    usage = with_cache_from(usage, metered) if usage else metered
    if usage is None:
        return None
    usage = with_service_tier(usage, reported.get("service-tier"))
    return _with_latency_mode(usage, reported.get("performanceconfig-latency"))


def _with_latency_mode(usage: Usage | None, mode: object) -> Usage | None:
    if usage and mode == "optimized":
        return replace(usage, special_rate="performanceConfig")
    return usage


def _read_request(body: Json) -> Request:
    turns = read_turns(blocks(body.get("messages")), tool_calls, tool_results)
    return Request(
        instructions=body.get("system"),
        tool_definitions=dig(body, "toolConfig", "tools"),
        turns=turns or [Turn(author="user", content=body.get("prompt"))],
        stored_prompt="promptVariables" in body,
    )


def _read_stream(events: list[Json]) -> Reply:
    response: Json = {}
    opened: dict[str, Json] = {}
    inputs: dict[str, list[str]] = defaultdict(list)
    said = []
    for event in events:
        if start := mapping(event.get("contentBlockStart")):
            opened[identifier(start.get("contentBlockIndex"))] = mapping(start.get("start"))
        elif piece := mapping(event.get("contentBlockDelta")):
            said.append(text(dig(piece, "delta", "text")))
            index = identifier(piece.get("contentBlockIndex"))
            inputs[index].append(text(dig(piece, "delta", "toolUse", "input")))
        else:
            response |= mapping(event.get("messageStop") or event.get("metadata"))
    for index, block in opened.items():
        if use := mapping(block.get("toolUse")):
            use["input"] = "".join(inputs[index]) or {}
    response["output"] = {"message": {"content": [{"text": "".join(said)}, *opened.values()]}}
    return replace(read_reply(response), unfinished="stopReason" not in response)


def _blocks_of(message: Json, kind: str) -> list[Json]:
    return [
        found for block in blocks(message.get("content")) if (found := mapping(block.get(kind)))
    ]


def _unwrapped(content: object) -> object:
    parts = blocks(content)
    return parts[0]["json"] if len(parts) == 1 and "json" in parts[0] else content


def _is_reply(response: Json) -> bool:
    return "messageStart" in response or ("stopReason" in response and "output" in response)


def _read_generation(chunks: list[Json]) -> Reply:
    """Read Llama's or Mistral's plain text. A stream's counts are running totals."""
    pieces = [piece for chunk in chunks for piece in blocks(chunk.get("outputs")) or [chunk]]
    keys = ("prompt_token_count", "generation_token_count")
    counts = {key: piece[key] for piece in pieces for key in keys if piece.get(key)}
    stop_reason = pieces[-1].get("stop_reason")
    reply = Reply(
        usage=read_api_usage(counts),
        content="".join(text(first(piece, "generation", "text")) for piece in pieces),
        unfinished=not stop_reason,
    )
    return reply.ended_by(stop_reason)


def _is_generation(response: Json) -> bool:
    piece = next(iter(blocks(response.get("outputs"))), response)
    return "stop_reason" in piece and ("generation" in piece or "text" in piece)


API = Api(
    path=re.compile(r"/model/.+/(converse(-stream)?|invoke(-with-response-stream)?)$"),
    prompt_keys=("messages", "promptVariables", "prompt"),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=read_reply,
    read_stream=_read_stream,
)
TEXT_API = replace(
    API,
    is_reply=_is_generation,
    read_reply=lambda response: _read_generation([response]),
    read_stream=_read_generation,
)
