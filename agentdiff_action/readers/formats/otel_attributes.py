"""What an OpenTelemetry span's attributes say of its call, out of whichever container."""

import re
from functools import lru_cache

from agentdiff_action.json_values import (
    Json,
    dig,
    dollars,
    embedded,
    fingerprint,
    first,
    identifier,
    is_set,
    mapping,
    text,
)
from agentdiff_action.model.provider_names import is_framework
from agentdiff_action.providers import gemini
from agentdiff_action.providers.text_tools import count_calls_in_text
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.spans import (
    RequestedTool,
    Span,
    asked_calls,
    describe_response,
    describe_tool,
)
from agentdiff_action.readers.spans.conventions import Layout, embeds_or_ranks, settle_own_kind
from agentdiff_action.readers.spans.tracer_usage import langfuse_usage, with_vercel_metadata
from agentdiff_action.readers.tool_failures import is_pause

Events = dict[str, Json]  # their attributes, by name

_STOPPED_FOR_TOOLS = re.compile("tool[_-](?:call|use)")
_REPLY_TEXT_KEYS = (
    "llm.output_messages.0.message.content",
    "gen_ai.completion.0.content",
    "ai.response.text",
)
_TOOL_PREFIXES = ("execute_tool ", "tools/call ")

# A file's spans come in a few layouts, and to search each span for every spelling is slow.
_layout_of = lru_cache(maxsize=1024)(Layout)


def interpret(span: Span, attributes: Json, events: Events, error_text: str = "") -> Span:
    """Fill in a span that has its ids, name, times and status."""
    layout = _layout_of(tuple(attributes))
    said = {meaning: attributes[key] for meaning, key in layout.key_by_meaning.items()}
    span.operation = span.name.partition(" ")[0]
    if span.failed or error_text or events or "error.type" in attributes:
        _describe_error(span, attributes, events, error_text)
    if "messaging.system" in attributes:
        span.sends_to_queue = True

    if layout.may_hold_usage or events:
        _describe_usage(span, attributes, said, events)
    settle_own_kind(span, attributes, layout)
    if span.kind in ("tool", "unknown"):
        _describe_tool(span, attributes, said, events)
    if span.kind != "model" and span.usage:
        is_other_work = span.kind == "tool" or "database" in said
        if is_other_work or embeds_or_ranks(attributes, layout):
            span.usage = None
    if span.kind == "model" or (span.kind == "unknown" and span.usage):
        _describe_model(span, attributes, said)
        _describe_reply(span, attributes, said, events, layout)
    if "url" in said or "host" in said:
        port = identifier(attributes.get("server.port"))
        span.address = text(said.get("url")) or f"{text(said.get('host'))}:{port}".rstrip(":")
    return span


def handoff_tool(agent: str) -> str:
    """Return the name under which the OpenAI Agents SDK offers a handoff to the model."""
    return "transfer_to_" + re.sub(r"\W", "_", agent, flags=re.ASCII).lower()


def _describe_error(span: Span, attributes: Json, events: Events, error_text: str) -> None:
    error_type = attributes.get("error.type")
    errors = (error_text, error_type, dig(events, "exception", "exception.type"))
    span.paused = any(map(is_pause, errors))
    span.failed = (span.failed or is_set(error_type)) and not span.paused
    if span.failed:
        status = attributes.get("http.response.status_code") or error_type
        details = (*errors, dig(events, "exception", "exception.message"), f"status {status}")
        span.error = " ".join(str(detail) for detail in details if detail)


def _describe_usage(span: Span, attributes: Json, said: Json, events: Events) -> None:
    tier = said.get("requested_tier")
    span.usage = (
        read_usage(embedded(said.get("usage")), tier)
        or read_usage(attributes, tier)
        or read_usage(events.get("metadata"))  # Monocle's
        or langfuse_usage(mapping(embedded(said.get("usage_buckets"))))
    )
    if span.usage and "ai.response.providerMetadata" in attributes:
        span.usage = with_vercel_metadata(span.usage, attributes)


def _describe_model(span: Span, attributes: Json, said: Json) -> None:
    span.model = text(said.get("model"))
    span.call_id = identifier(said.get("response_id"))
    if "provider" in said and not is_framework(provider := text(said["provider"])):
        span.provider = provider
    if "model_config" in attributes:  # the OpenAI Agents SDK's, as MLflow keeps it
        span.address = text(dig(attributes, "model_config", "base_url"))
    if "cost" in said or "input_cost" in said:
        span.cost_usd = _cost_usd(said)


def _cost_usd(said: Json) -> float | None:
    total = said.get("cost")
    if isinstance(total, dict):  # MLflow's
        total = total.get("total_cost")
    if total is not None:
        return dollars(total, "cost") or None
    input_usd = dollars(said.get("input_cost"), "input_cost")
    output_usd = dollars(said.get("output_cost"), "output_cost")
    if input_usd is None or output_usd is None:
        return None
    return input_usd + output_usd or None


def _describe_reply(
    span: Span, attributes: Json, said: Json, events: Events, layout: Layout
) -> None:
    reply, finish_reason = said.get("reply"), said.get("finish_reason")
    if choice := events.get("gen_ai.choice"):
        reply = reply or choice.get("message")
        finish_reason = finish_reason or choice.get("finish_reason")
    if "gcp.vertex.agent.llm_response" in attributes:
        response = embedded(attributes["gcp.vertex.agent.llm_response"])
        reply = reply or response
        if usage := read_usage(dig(response, "usage_metadata")):  # ADK's attributes can be inflated
            span.usage, span.usage_is_providers = usage, True
    if "output" in said:
        describe_response(span, embedded(said["output"]))

    span.wrote_call_as_text |= (
        count_calls_in_text(embedded(reply or first(attributes, *_REPLY_TEXT_KEYS))) > 0
    )
    if reply:
        span.has_output = True
        span.asked = asked_calls(reply)
    if layout.asked_name_keys and not span.asked:
        span.asked = tuple(_flat_call(attributes, key) for key in layout.asked_name_keys)
    if finish_reason:
        span.has_output = True
        span.stopped_for_tools = _STOPPED_FOR_TOOLS.search(str(finish_reason)) is not None


def _flat_call(attributes: Json, name_key: str) -> RequestedTool:
    arguments = attributes.get(name_key.removesuffix("name") + "arguments")
    return RequestedTool(text(attributes[name_key]), fingerprint(arguments))


def _describe_tool(span: Span, attributes: Json, said: Json, events: Events) -> None:
    if name := text(said.get("tool")):
        span.name = name
    elif span.name.startswith(_TOOL_PREFIXES):
        span.name = span.name.partition(" ")[2]
    if span.name.startswith("handoff to "):  # OpenInference's name for the Agents SDK's handoff
        span.name, span.failed = handoff_tool(span.name.removeprefix("handoff to ")), False
    span.call_id = identifier(said.get("tool_call_id"))
    span.over_mcp = "mcp.method.name" in attributes or span.operation == "tools/call"

    arguments, result = said.get("input"), said.get("output")
    if events:
        arguments = arguments or dig(events, "gen_ai.tool.message", "content")
        result = result or dig(events, "gen_ai.choice", "message")
        result = result or dig(events, "data.output", "response")
    arguments, result = _unwrapped(embedded(arguments), embedded(result))
    if "gcp.vertex.agent.tool_response" in attributes:
        response = embedded(attributes["gcp.vertex.agent.tool_response"])
        result = gemini.unwrapped(response)
        if not response:  # with capture off, ADK writes `{}` for both
            arguments = None
    describe_tool(span, arguments, result)
    if attributes.get("gen_ai.tool.status") == "error":
        span.result_failed = True


def _unwrapped(arguments: object, result: object) -> tuple[object, object]:
    if arguments == "__REDACTED__":
        arguments = None
    if isinstance(arguments, dict) and "input_str" in arguments:  # OpenLLMetry's envelopes
        arguments, result = first(arguments, "inputs", "input_str"), dig(result, "output")
    if isinstance(result, dict) and "raw_output" in result:  # LlamaIndex's
        return arguments, result if is_set(result.get("is_error")) else result["raw_output"]
    return arguments, result
