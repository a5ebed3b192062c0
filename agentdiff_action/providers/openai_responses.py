"""OpenAI Responses, where a conversation is a flat list of items that the server may store."""

import re
from collections import Counter

from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    first,
    identifier,
    is_set,
    mapping,
    records,
    text,
)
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
from agentdiff_action.providers.usage import read_api_usage, stated_cost_usd

_RESULT_TYPES = ("_call_output", "_call_result")  # the second is the JavaScript SDK's
_DEFINED_BY_THE_AGENT = ("function_call", "custom_tool_call")
# Hosted tools have fees that the usage does not show. The last two have no list price.
_UNIT_BY_HOSTED_TOOL = {
    "web_search_call": "web_searches",
    "file_search_call": "storage_searches",
    "code_interpreter_call": "code_interpreter_call",
    "image_generation_call": "image_generation_call",
}
_FREE_WEB_ACTIONS = ("open_page", "find", "find_in_page")


def is_model_output(item: Json) -> bool:
    """Return whether the model wrote this item."""
    kind = text(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def tool_calls(item: Json) -> list[ToolCall]:
    """Return the item as a call, if it is one. Hosted tools are named by their type."""
    kind = text(item.get("type"))
    if not kind.endswith("_call"):
        return []
    call = ToolCall(
        id=_call_id(item),
        name=text(item.get("name")) or kind.removesuffix("_call"),
        arguments=first(item, "arguments", "input", "action"),
        hosted=kind not in _DEFINED_BY_THE_AGENT,
        failed=item.get("status") == "failed" or is_set(item.get("error")),
    )
    return [call]


def tool_results(item: Json) -> list[ToolResult]:
    """Return the item as a tool's result, if it is one."""
    if not text(item.get("type")).endswith(_RESULT_TYPES):
        return []
    failed = item.get("status") == "failed"
    return [ToolResult(call_id=_call_id(item), content=item.get("output"), failed=failed)]


def read_reply(response: Json) -> Reply:
    """Read a whole response."""
    items = records(response.get("output"), "output")
    model = text(response.get("model"))
    usage = read_api_usage(response.get("usage"), response.get("service_tier"), model)
    reply = Reply(
        id=text(response.get("id")),
        model=model,
        usage=_with_tool_fees(usage, items) if usage else None,
        cost_usd=stated_cost_usd(response.get("usage")),
        content=items,
        calls=[call for item in items for call in tool_calls(item)],
        results=[result for item in items for result in tool_results(item)],
    )
    status = response.get("status")
    if status in ("queued", "in_progress"):
        return replace(reply, unfinished=True)
    reason = dig(response, "incomplete_details", "reason") if status == "incomplete" else None
    return reply.ended_by(reason or status)


def _with_tool_fees(usage: Usage, items: list[Json]) -> Usage:
    uses = Counter(
        _UNIT_BY_HOSTED_TOOL[kind]
        for item in items
        if (kind := text(item.get("type"))) in _UNIT_BY_HOSTED_TOOL
        and dig(item, "action", "type") not in _FREE_WEB_ACTIONS
    )
    return (
        replace(usage, units=tuple((uses | Counter(dict(usage.units))).items())) if uses else usage
    )


def _read_request(body: Json) -> Request:
    turns = read_turns(blocks(body.get("input")), tool_calls, tool_results)
    return Request(
        instructions=body.get("instructions"),
        tool_definitions=body.get("tools"),
        turns=turns or [Turn(author="user", content=body.get("input"))],
        previous_reply_id=text(body.get("previous_response_id")),
        conversation_id=text(dig(body, "conversation", "id") or body.get("conversation")),
        stored_prompt=bool(body.get("prompt")),
    )


def _read_stream(events: list[Json]) -> Reply:
    response: Json = {}
    items = []
    ended = False
    for event in events:
        kind = event.get("type")
        response = mapping(event.get("response")) or response
        if kind == "response.output_item.done":
            items.append(event.get("item"))
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            ended = True
    # The last event repeats the output, but not on every server.
    reply = read_reply(response | {"output": response.get("output") or items})
    return replace(reply, unfinished=not ended)


def _call_id(item: Json) -> str:
    return identifier(first(item, "call_id", "callId", "id"))


def _is_reply(response: Json) -> bool:
    return text(response.get("object") or response.get("type")).partition(".")[0] == "response"


API = Api(
    path=re.compile(r"/responses(/compact)?$"),
    prompt_keys=("input", "prompt", "previous_response_id", "conversation"),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=read_reply,
    read_stream=_read_stream,
)
