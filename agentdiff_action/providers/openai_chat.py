"""OpenAI Chat Completions, which Azure and most other servers speak too."""

import re

from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    fingerprint,
    first,
    identifier,
    is_set,
    mapping,
    records,
    text,
)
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

# The API has no mark for a failed result, so frameworks add their own.
_FAILURE_MARKS = ("error", "is_error", "isError", "tool_call_error")
# These search the web for every reply, at a fee that neither the usage nor the price list shows.
_SEARCH_MODEL = re.compile(r"-search-(?:preview|api)")


def tool_calls(message: Json) -> list[ToolCall]:
    """Return the tool calls in a message."""
    calls = []
    for call in records(message.get("tool_calls"), "tool_calls"):
        fields = mapping(first(call, "function", "custom")) or call
        calls.append(_tool_call(call.get("id"), fields))
    if legacy := mapping(message.get("function_call")):
        calls.append(_tool_call(None, legacy))
    return calls


def tool_results(message: Json) -> list[ToolResult]:
    """Return the message as a tool's result, if it is one."""
    if text(message.get("role")).lower() not in ("tool", "function"):
        return []
    result = ToolResult(
        call_id=identifier(first(message, "tool_call_id", "id")),
        name=text(first(message, "name", "tool_name")),
        content=message.get("content"),
        failed=any(is_set(message.get(key)) for key in _FAILURE_MARKS),
    )
    return [result]


def read_reply(response: Json) -> Reply:
    """Read a whole response. One without a choice failed, since the agent got no answer."""
    choices = _answer_choices(response)
    choice = choices[0] if choices else {}
    model = text(response.get("model"))
    usage = read_api_usage(response.get("usage"), response.get("service_tier"), model)
    if usage and _SEARCH_MODEL.search(model):
        usage = replace(usage, units=(*usage.units, ("web_search_options", 1)))
    reply = Reply(
        id=text(response.get("id")),
        model=model,
        usage=usage,
        cost_usd=stated_cost_usd(response.get("usage")),
        content=mapping(choice.get("message")) or choice.get("text"),
        calls=[call for each in choices for call in tool_calls(mapping(each.get("message")))],
        failed=not choices,
    )
    return reply.ended_by(choice.get("finish_reason"))


def read_request(body: Json) -> Request:
    """Read a request's body."""
    turns = read_turns(blocks(body.get("messages")), tool_calls, tool_results)
    asks_for_usage = dig(body, "stream_options", "include_usage")
    return Request(
        tool_definitions=first(body, "tools", "functions"),
        turns=turns or [Turn(author="user", content=body.get("prompt"))],
        usage_not_requested=bool(body.get("stream")) and not asks_for_usage,
    )


def joined_calls(pieces: list[Json]) -> list[Json]:
    """Join the pieces of a stream's tool calls, by their `index`.

    Some servers omit the index, give every call the same, or send one call under two.
    """
    calls: list[Json] = []
    by_index: dict[str, Json] = {}
    for piece in pieces:
        fields = mapping(first(piece, "function", "custom"))
        index = identifier(piece.get("index"))
        call = by_index.get(index) or _call_continued_by(piece, fields, calls)
        if call is None or (fields.get("name") and _is_another_call(piece, call)):
            call = {"id": None, "name": None, "pieces": []}
            calls.append(call)
        by_index[index] = call
        call["id"] = call["id"] or piece.get("id")
        call["name"] = call["name"] or fields.get("name")
        call["pieces"].append(first(fields, "arguments", "input"))

    distinct: dict[object, Json] = {}
    for number, call in enumerate(calls):
        parts = call.pop("pieces")
        call["arguments"] = mapping(parts[-1]) or "".join(map(text, parts))
        identity = (identifier(call["id"]), text(call["name"]), fingerprint(call["arguments"]))
        distinct.setdefault(identity if call["id"] else number, call)
    return list(distinct.values())


def _call_continued_by(piece: Json, fields: Json, calls: list[Json]) -> Json | None:
    """Return the latest call, if a piece under a new index only brings more of its arguments."""
    if not calls or text(calls[-1]["pieces"][-1]).endswith("}"):
        return None
    if piece.get("id"):
        is_same = piece["id"] == calls[-1]["id"] and fields.get("name") in (
            None,
            "",
            calls[-1]["name"],
        )
    else:
        is_same = not fields.get("name")
    return calls[-1] if is_same else None


def _read_stream(chunks: list[Json]) -> Reply:
    response: Json = {}
    choices = []
    for chunk in chunks:
        choices += (answers := _answer_choices(chunk))
        response |= {key: chunk[key] for key in ("id", "model", "service_tier") if chunk.get(key)}
        for holder in (mapping(chunk.get("x_groq")), *answers, chunk):
            response["usage"] = holder.get("usage") or response.get("usage")
    deltas = [mapping(each.get("delta")) or {"content": each.get("text")} for each in choices]
    message = {
        "content": "".join(text(delta.get("content")) for delta in deltas),
        "tool_calls": joined_calls([piece for delta in deltas for piece in _call_pieces(delta)]),
    }
    reason = next(filter(None, (each.get("finish_reason") for each in reversed(choices))), None)
    # Some servers name no reason, and a last chunk of usage is all that marks the end.
    ended = reason or chunks[-1].get("usage")
    if choices or not ended:
        response["choices"] = [{"message": message, "finish_reason": reason}]
    return replace(read_reply(response), unfinished=not ended)


def _call_pieces(delta: Json) -> list[Json]:
    if legacy := delta.get("function_call"):
        return [{"index": 0, "function": legacy}]
    return blocks(delta.get("tool_calls"))


def _is_another_call(piece: Json, call: Json) -> bool:
    if not call["name"]:
        return False
    if piece.get("id"):
        return bool(piece["id"] != call["id"])
    return piece.get("index") is None or text(call["pieces"][-1]).endswith("}")


def _tool_call(call_id: object, fields: Json) -> ToolCall:
    arguments = first(fields, "arguments", "args", "input")
    name = text(first(fields, "name", "function", "tool_name", "toolName"))  # as harnesses spell it
    return ToolCall(id=identifier(call_id), name=name, arguments=arguments)


def _answer_choices(response: Json) -> list[Json]:
    """Return the choices that make up the first answer. Those with other indexes are unused."""
    return [each for each in blocks(response.get("choices")) if each.get("index") in (None, 0, "0")]


def _settle_choices(request: Json, events: list[Json]) -> None:
    """Number the choices by what was asked for. Copilot spreads one answer over several."""
    wants_one = request.get("n") in (None, 1) and not isinstance(request.get("prompt"), list)
    for event in events:
        for place, choice in enumerate(blocks(event.get("choices"))):
            if wants_one:
                choice["index"] = 0
            elif choice.get("index") is None:
                choice["index"] = place


def _is_reply(response: Json) -> bool:
    if "choices" not in response:
        return False
    choices = blocks(response["choices"])
    if not choices:  # a failure, or the chunk that Azure opens a stream with
        return any(key in response for key in ("model", "usage", "object", "prompt_filter_results"))
    choice = choices[0]
    return "message" in choice or "delta" in choice or ("text" in choice and "model" in response)


API = Api(
    path=re.compile(r"/completions$"),
    prompt_keys=("messages", "prompt"),
    is_reply=_is_reply,
    read_request=read_request,
    read_reply=read_reply,
    read_stream=_read_stream,
    settle_events=_settle_choices,
)
