"""Cohere's Chat API. Version 2 has OpenAI Chat's messages, and version 1 has its own."""

import re

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, dig, first, mapping, text
from agentdiff_action.model.run import Usage
from agentdiff_action.providers import openai_chat
from agentdiff_action.providers.messages import Api, Reply, Request, ToolCall, ToolResult, Turn
from agentdiff_action.providers.usage import read_api_usage


def _read_usage(usage: Json) -> Usage | None:
    """Read the billed counts, which leave out the prompt that Cohere adds and does not charge."""
    unbilled = ("billed_units", "tokens", "cached_tokens", "api_version", "warnings")
    others = {key: value for key, value in usage.items() if key not in unbilled}
    return read_api_usage(mapping(first(usage, "billed_units", "tokens")) | others)


def _read_reply(response: Json) -> Reply:
    message = mapping(response.get("message"))
    reply = Reply(
        id=text(response.get("id")),
        usage=_read_usage(mapping(response.get("usage"))),
        content=message,
        calls=openai_chat.tool_calls(message),
    )
    return reply.ended_by(response.get("finish_reason"))


def _read_request(body: Json) -> Request:
    return replace(openai_chat.read_request(body), usage_not_requested=False)


def _read_stream(events: list[Json]) -> Reply:
    response: Json = {}
    said, pieces = [], []
    for event in events:
        message = mapping(dig(event, "delta", "message"))
        said.append(text(dig(message, "content", "text")))
        if piece := mapping(message.get("tool_calls")):
            pieces.append(piece | {"index": event.get("index")})
        elif event.get("type") == "message-start":
            response["id"] = event.get("id")
        elif event.get("type") == "message-end":
            response |= mapping(event.get("delta"))
    message = {"content": "".join(said), "tool_calls": openai_chat.joined_calls(pieces)}
    reply = _read_reply(response | {"message": message})
    return replace(reply, unfinished="finish_reason" not in response)


def _is_reply(response: Json) -> bool:
    is_whole = "finish_reason" in response and dig(response, "message", "role") == "assistant"
    return is_whole or response.get("type") == "message-start"


def _v1_calls(message: Json) -> list[ToolCall]:
    return [
        ToolCall(name=text(call.get("name")), arguments=call.get("parameters"))
        for call in blocks(message.get("tool_calls"))
    ]


def _v1_results(message: Json) -> list[ToolResult]:
    results = []
    for result in blocks(message.get("tool_results")):
        outputs = blocks(result.get("outputs"))
        content = outputs[0] if len(outputs) == 1 else outputs
        results.append(ToolResult(name=text(dig(result, "call", "name")), content=content))
    return results


def _read_v1_request(body: Json) -> Request:
    latest: Json = {key: body[key] for key in ("message", "tool_results") if key in body}
    turns = [
        Turn(
            author="model" if message.get("role") == "CHATBOT" else "user",
            content=message,
            calls=_v1_calls(message),
            results=_v1_results(message),
        )
        for message in [*blocks(body.get("chat_history")), latest]
    ]
    return Request(
        instructions=body.get("preamble"),
        tool_definitions=body.get("tools"),
        turns=turns,
        conversation_id=text(body.get("conversation_id")),
    )


def _read_v1_reply(response: Json) -> Reply:
    reply = Reply(
        id=text(response.get("generation_id")),
        usage=_read_usage(mapping(response.get("meta"))),
        content={key: response.get(key) for key in ("text", "tool_calls")},
        calls=_v1_calls(response),
    )
    return reply.ended_by(response.get("finish_reason"))


def _read_v1_stream(events: list[Json]) -> Reply:
    """Read the last event, which repeats the whole response."""
    last = events[-1]
    reply = _read_v1_reply(last | mapping(last.get("response")))
    return replace(reply, unfinished=last.get("event_type") != "stream-end")


API = Api(
    path=re.compile(r"/v2/chat$"),
    prompt_keys=("messages",),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=_read_reply,
    read_stream=_read_stream,
)
V1_API = Api(
    path=re.compile(r"/v1/chat$"),
    prompt_keys=("message", "chat_history", "tool_results"),
    is_reply=lambda response: "generation_id" in response and "choices" not in response,
    read_request=_read_v1_request,
    read_reply=_read_v1_reply,
    read_stream=_read_v1_stream,
)
