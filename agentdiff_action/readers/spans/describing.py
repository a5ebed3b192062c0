"""Fill in a span from what every format keeps of it: its times, input and output."""

import math
import re

from agentdiff_action.json_values import (
    Json,
    fingerprint,
    first,
    identifier,
    instant_ms,
    is_set,
    mapping,
    text,
)
from agentdiff_action.providers.text_tools import count_calls_in_text
from agentdiff_action.providers.usage import read_usage, with_cache_from
from agentdiff_action.readers.case_from import case_in
from agentdiff_action.readers.spans.span import Span
from agentdiff_action.readers.spans.tracer_usage import in_tier
from agentdiff_action.readers.tool_failures import result_failed

_ENDS_WITHOUT_ZONE = re.compile(r"[T ][\d:.,]+\Z")
_EMPTY_CELLS = ("NaN", "nan", "NaT", "<NA>")
_GUARDRAIL_VERDICTS = ({"triggered"}, {"name", "triggered"}, {"output_info", "tripwire_triggered"})
# Where instrumentors put the metadata that a user gives them.
_METADATA_PREFIXES = (
    *("", "metadata.", "ai.telemetry.metadata.", "traceloop.association.properties."),
    *("langfuse.trace.metadata.", "langsmith.metadata."),
)


def filled_cells(row: Json) -> Json:
    """Drop a row's NaN values, which a data frame writes for empty cells."""
    return {key: value for key, value in row.items() if not _is_empty_cell(value)}


def _is_empty_cell(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or value in _EMPTY_CELLS


def case_among(field: str, *holders: object) -> str:
    """Return the case that `case-from` finds in the first of these sets of fields."""
    if not field:
        return ""
    for holder in holders:
        fields = mapping(holder)
        for prefix in _METADATA_PREFIXES:
            if prefix and prefix + field not in fields:
                continue
            if name := case_in(fields, prefix + field):
                return name
    return ""


def set_times(span: Span, start: object, end: object) -> None:
    span.start_ms, span.end_ms = instant_ms(start), instant_ms(end)
    span.start_has_no_zone = _ENDS_WITHOUT_ZONE.search(text(start)) is not None
    span.end_has_no_zone = _ENDS_WITHOUT_ZONE.search(text(end)) is not None


def describe_tool(span: Span, arguments: object, result: object) -> None:
    span.fingerprint = fingerprint(arguments)
    span.has_output = result is not None
    span.result_failed = result_failed(result)
    # Some tracers type a guardrail as a tool. It is one only if a model asked for it.
    if isinstance(result, dict) and result.keys() in _GUARDRAIL_VERDICTS and not is_set(arguments):
        span.kind = "unknown"


def describe_response(span: Span, response: object) -> None:
    """Add what a model call's raw response states, and its tracer did not copy."""
    span.has_output = span.has_output or is_set(response)
    span.wrote_call_as_text = count_calls_in_text(response) > 0
    body = mapping(response)
    body = mapping(body.get("llm_output")) or body  # LangChain's
    raw_usage = first(body, "usage_metadata", "usageMetadata", "token_usage", "tokenUsage", "usage")
    if raw_usage is None and "choices" not in body:  # an answer, whose fields are the user's own
        return
    span.model = span.model or text(first(body, "model", "model_name"))
    span.call_id = span.call_id or identifier(body.get("id"))
    reported = read_usage(raw_usage)
    if usage := span.usage or reported:
        tier = body.get("service_tier") or (reported and reported.service_tier)
        span.usage = in_tier(with_cache_from(usage, reported), tier)
