"""Find the tool calls in a model's reply, whichever provider's shape a span stored it in."""

from agentdiff_action.json_values import Json, blocks, embedded, fingerprint, first, mapping, text
from agentdiff_action.providers import anthropic, bedrock, gemini, openai_chat, openai_responses
from agentdiff_action.providers.messages import ToolCall
from agentdiff_action.readers.spans.span import RequestedTool

# `messages` is absent on purpose: under that key a reply repeats the whole history.
_CONTAINERS = (
    *("generations", "choices", "output", "message", "kwargs"),
    *("additional_kwargs", "content", "parts"),
)


def asked_calls(reply: object) -> tuple[RequestedTool, ...]:
    calls = _calls_within(embedded(reply))
    return tuple(RequestedTool(call.name, fingerprint(call.arguments)) for call in calls)


def _calls_within(value: object) -> list[ToolCall]:
    if isinstance(value, list):
        return [call for item in value for call in _calls_within(item)]
    if not isinstance(value, dict):
        return []
    if calls := _listed_calls(value) or _part_as_calls(value):
        return calls
    for key in _CONTAINERS:  # the first that holds any: a reply often lists its calls twice
        inner = value.get(key)
        if key == "choices" and isinstance(inner, list):
            inner = inner[:1]  # further choices are alternatives, and are not acted on
        if calls := _calls_within(inner):
            return calls
    return []


def _listed_calls(message: Json) -> list[ToolCall]:
    calls = []
    for item in blocks(first(message, "tool_calls", "toolCalls")):
        calls += _part_as_calls(item) or openai_chat.tool_calls({"tool_calls": [item]})
    return calls


def _part_as_calls(part: Json) -> list[ToolCall]:
    """Return the tool calls in one part of a message.

    A span may keep a message's parts without the message.
    """
    kind = part.get("type")
    if kind == "tool_use":
        return anthropic.tool_calls({"content": [part]})
    if kind == "function_call":
        return openai_responses.tool_calls(part)
    if "toolUse" in part:
        return bedrock.tool_calls({"content": [part]})
    if "arguments" in mapping(part.get("function_call")):
        return openai_chat.tool_calls({"function_call": part["function_call"]})
    if first(part, "functionCall", "function_call"):
        return gemini.tool_calls({"parts": [part]})
    if kind in ("tool_call", "tool-call") or "toolName" in part:  # GenAI, LangChain, Vercel AI
        fields = mapping(part.get("function")) or part
        name = text(first(fields, "name", "toolName"))
        return [ToolCall(name=name, arguments=first(fields, "arguments", "args", "input"))]
    return []
