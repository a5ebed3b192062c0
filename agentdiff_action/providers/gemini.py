"""Gemini and Vertex AI. Keys come in camel case, or in snake case from Python."""

import re

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, dig, first, identifier, mapping, text
from agentdiff_action.providers.messages import (
    Api,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    read_turns,
)
from agentdiff_action.providers.usage import read_api_usage

# A response must be an object, so each client wraps any other result under a key of its choice.
_WRAPPER_KEYS = ("result", "output", "return_value", "content")
_CODE_TOOL = "code_execution"


def tool_calls(content: Json) -> list[ToolCall]:
    """Return the calls among a content's `parts`, with those that Google runs itself."""
    calls = []
    for part in _objects(content.get("parts")):
        if call := mapping(first(part, "functionCall", "function_call", "toolCall", "tool_call")):
            if name := _tool_name(call):  # without one, it is more of a streamed call's arguments
                call_id, hosted = identifier(call.get("id")), not call.get("name")
                calls.append(
                    ToolCall(id=call_id, name=name, arguments=call.get("args"), hosted=hosted)
                )
        elif code := first(part, "executableCode", "executable_code"):
            calls.append(ToolCall(name=_CODE_TOOL, arguments=code, hosted=True))
    return calls


def tool_results(content: Json) -> list[ToolResult]:
    """Return the tools' results among a content's `parts`."""
    results = []
    for part in _objects(content.get("parts")):
        keys = ("functionResponse", "function_response", "toolResponse", "tool_response")
        if response := mapping(first(part, *keys)):
            result = ToolResult(
                call_id=identifier(response.get("id")),
                name=_tool_name(response),
                content=unwrapped(response.get("response")),
            )
            results.append(result)
        elif ran := mapping(first(part, "codeExecutionResult", "code_execution_result")):
            failed = ran.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
            results.append(ToolResult(name=_CODE_TOOL, content=ran.get("output"), failed=failed))
    return results


def unwrapped(response: object) -> object:
    """Return what the tool returned, given a function response's `response`."""
    fields = mapping(response)
    keys = [key for key in fields if key != "name"]  # some clients repeat the tool's name
    return fields[keys[0]] if len(keys) == 1 and keys[0] in _WRAPPER_KEYS else response


def read_reply(response: Json) -> Reply:
    """Read a whole response."""
    candidate = _first_candidate(response)
    content = mapping(candidate.get("content"))
    calls = tool_calls(content)
    grounding = mapping(first(candidate, "groundingMetadata", "grounding_metadata"))
    queries = first(grounding, "webSearchQueries", "web_search_queries")
    if queries and not any(call.name.startswith("google_search") for call in calls):
        calls.insert(0, ToolCall(name="google_search", arguments=queries, hosted=True))
    model = text(first(response, "modelVersion", "model_version"))
    usage = read_api_usage(first(response, "usageMetadata", "usage_metadata"), model=model)
    if usage and isinstance(queries, list) and queries:
        # Before Gemini 3, a grounded prompt is billed once, however many queries it makes.
        searches = 1 if model.startswith(("gemini-1", "gemini-2")) else len(queries)
        usage = replace(usage, units=(*usage.units, ("web_searches", searches)))
    sources = blocks(first(grounding, "groundingChunks", "grounding_chunks"))
    if usage and any(source.get("maps") for source in sources):  # its fee has no list price
        usage = replace(usage, units=(*usage.units, ("google_maps", 1)))
    reply = Reply(
        id=text(first(response, "responseId", "response_id")),
        model=model,
        usage=usage,
        content=content,
        calls=calls,
        results=tool_results(content),
        failed=not candidate and not first(response, "promptFeedback", "prompt_feedback"),
    )
    return reply.ended_by(first(candidate, "finishReason", "finish_reason"))


def _read_request(body: Json) -> Request:
    turns = read_turns(_objects(body.get("contents")), tool_calls, tool_results)
    return Request(
        instructions=first(body, "systemInstruction", "system_instruction"),
        tool_definitions=body.get("tools"),
        turns=turns,
        stored_prompt=bool(first(body, "cachedContent", "cached_content")),
    )


def _read_stream(chunks: list[Json]) -> Reply:
    """Read a stream, where each chunk brings new parts and repeats the rest as it now stands."""
    response: Json = {}
    candidate: Json = {}
    usage: Json = {}
    parts: list[Json] = []
    for chunk in chunks:
        response |= chunk
        usage |= mapping(chunk.get("usageMetadata"))
        latest = _first_candidate(chunk)
        candidate |= {key: value for key, value in latest.items() if value}
        parts += _objects(dig(latest, "content", "parts"))
    if candidate:
        candidate["content"] = {"parts": _joined_text(parts)}
    reply = read_reply(response | {"candidates": [candidate], "usageMetadata": usage})
    ended = candidate.get("finishReason") or dig(response, "promptFeedback", "blockReason")
    return replace(reply, unfinished=not ended)


def _joined_text(parts: list[Json]) -> list[Json]:
    thoughts = "".join(text(part.get("text")) for part in parts if part.get("thought"))
    said = "".join(text(part.get("text")) for part in parts if not part.get("thought"))
    joined: list[Json] = [{"text": thoughts, "thought": True}] if thoughts else []
    return [*joined, {"text": said}, *(part for part in parts if not part.get("text"))]


def _objects(value: object) -> list[Json]:
    """Return a list's objects. The API takes a lone object for a list of one."""
    return [value] if isinstance(value, dict) else blocks(value)


def _tool_name(fields: Json) -> str:
    return text(fields.get("name")) or text(first(fields, "toolType", "tool_type")).lower()


def _first_candidate(response: Json) -> Json:
    candidates = blocks(response.get("candidates"))
    return next((each for each in candidates if each.get("index") in (None, 0, "0")), {})


def _is_reply(response: Json) -> bool:
    if "candidates" in response or "promptFeedback" in response:
        return True
    return "usageMetadata" in response and "modelVersion" in response


API = Api(
    path=re.compile(r":(streamG|g)enerateContent$"),
    prompt_keys=("contents",),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=read_reply,
    read_stream=_read_stream,
)
