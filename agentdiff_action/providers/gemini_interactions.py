"""Gemini's Interactions API, where a conversation is a list of steps that the server may store."""

import re
from collections import defaultdict

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, first, identifier, is_set, mapping, text
from agentdiff_action.providers.gemini import unwrapped
from agentdiff_action.providers.messages import Api, Reply, Request, ToolCall, ToolResult, Turn
from agentdiff_action.providers.usage import read_api_usage

_MODEL_STEPS = ("model_output", "thought")
_NOT_ENDED = ("in_progress", "queued")


def _tool_calls(step: Json) -> list[ToolCall]:
    """Return the step as a call, if it is one. Google's own tools are named by their type."""
    kind = text(step.get("type"))
    if not kind.endswith("_call"):
        return []
    call = ToolCall(
        id=identifier(step.get("id")),
        name=text(step.get("name")) or kind.removesuffix("_call"),
        arguments=step.get("arguments"),
        hosted=kind != "function_call",
    )
    return [call]


def _tool_results(step: Json) -> list[ToolResult]:
    if not text(step.get("type")).endswith("_result"):
        return []
    result = ToolResult(
        call_id=identifier(step.get("call_id")),
        name=text(step.get("name")),
        content=unwrapped(step.get("result")),
        failed=is_set(step.get("is_error")),
    )
    return [result]


def _turn(step: Json) -> Turn:
    """Read a step, or a turn of the API's first revision, whose content holds the steps."""
    parts = [step, *blocks(step.get("content"))]
    calls = [call for part in parts for call in _tool_calls(part)]
    results = [result for part in parts for result in _tool_results(part)]
    is_models = calls or step.get("type") in _MODEL_STEPS or step.get("role") == "model"
    return Turn(author="model" if is_models else "user", content=step, calls=calls, results=results)


def _read_request(body: Json) -> Request:
    sent = body.get("input")
    steps = [sent] if isinstance(sent, dict) else blocks(sent)
    return Request(
        instructions=body.get("system_instruction"),
        tool_definitions=body.get("tools"),
        turns=list(map(_turn, steps)) or [Turn(author="user", content=sent)],
        previous_reply_id=text(body.get("previous_interaction_id")),
        stored_prompt=bool(first(body, "agent", "cached_content")),
    )


def _read_reply(interaction: Json) -> Reply:
    steps = blocks(first(interaction, "steps", "outputs"))
    model = text(interaction.get("model")).removeprefix("models/")
    reply = Reply(
        id=text(interaction.get("id")),
        model=model,
        usage=read_api_usage(interaction.get("usage"), interaction.get("service_tier"), model),
        content=steps,
        calls=[call for step in steps for call in _tool_calls(step)],
        results=[result for step in steps for result in _tool_results(step)],
    )
    status = interaction.get("status")
    return replace(reply, unfinished=True) if status in _NOT_ENDED else reply.ended_by(status)


def _read_stream(events: list[Json]) -> Reply:
    interaction: Json = {"status": "in_progress"}
    steps: dict[str, Json] = defaultdict(dict)
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for event in events:
        interaction |= mapping(event.get("interaction"))
        index = identifier(event.get("index"))
        if opened := mapping(first(event, "step", "content")):
            steps[index] |= opened
        for key, value in mapping(event.get("delta")).items():
            if key in ("text", "arguments") and isinstance(value, str):
                pieces[index, key].append(value)
            elif key != "type":
                steps[index][key] = value
    for (index, key), parts in pieces.items():
        steps[index][key] = "".join(parts)
    return _read_reply(interaction | {"steps": list(steps.values())})


def _is_reply(response: Json) -> bool:
    if response.get("object") == "interaction":
        return True
    if text(response.get("event_type")).startswith("interaction."):
        return True
    return "status" in response and "total_input_tokens" in mapping(response.get("usage"))


API = Api(
    path=re.compile(r"/v1\w*/(?:.+/)?interactions$"),
    prompt_keys=("input", "previous_interaction_id"),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=_read_reply,
    read_stream=_read_stream,
)
