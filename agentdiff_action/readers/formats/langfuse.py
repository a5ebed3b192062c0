"""A Langfuse trace, downloaded from its UI or dumped by its SDK."""

import re

from agentdiff_action.json_values import (
    Json,
    dig,
    dollars,
    embedded,
    first,
    identifier,
    mapping,
    records,
    seconds_as_ms,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import with_cache_from
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats.otel import flat_attributes, service_of
from agentdiff_action.readers.formats.otel_attributes import interpret
from agentdiff_action.readers.measure import ReportedTotals
from agentdiff_action.readers.spans import (
    Span,
    SpanKind,
    asked_calls,
    case_among,
    describe_response,
    describe_tool,
    filled_cells,
    read_spans,
    set_times,
)
from agentdiff_action.readers.spans.tracer_usage import in_tier, langfuse_usage
from agentdiff_action.readers.tool_failures import is_pause

_KINDS: dict[str, SpanKind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "SPAN": "unknown",
}
# What its wrappers of model clients call a generation, which a framework's handler may also log.
_CLIENTS_OWN = ("OpenAI-generation", "litellm-completion", "litellm-acompletion")
_TOOL_IN_NAME = re.compile(r"(?:Function:|running tool:|execute_tool|ai\.toolCall) ([\w.-]+)")


def _is_observation(row: Json) -> bool:
    return text(row.get("type")) in (*_KINDS, "CHAIN", "EVENT") and (
        "startTime" in row or "start_time" in row
    )


def _observations(top: Json) -> object:
    return top.get("observations") or dig(top, "trace", "observations")


def _matches(source: Source) -> bool:
    listed = _observations(source.top)
    if isinstance(listed, list):
        source = Source(items=listed)
    return source.opens_with(_is_observation)


def _read(source: Source) -> list[Run]:
    listed = records(_observations(source.top), "observations")
    trace = filled_cells(mapping(source.top.get("trace")) or source.top) if listed else {}
    case_from = source.options.case_from
    spans = [_span(filled_cells(row), case_from) for row in listed or source.rows]
    trace_case = case_among(case_from, trace, *_otel_fields(trace))
    for span in spans:
        span.case = trace_case or span.case
    reported = ReportedTotals(latency_ms=seconds_as_ms(trace.get("latency"), "latency"))
    return read_spans(spans, reported=reported, advice="mark model calls as generations")


def _otel_fields(row: Json) -> tuple[Json, Json]:
    """Return the attributes of the span that this was made from, and of its resource."""
    metadata = embedded(row.get("metadata"))
    attributes, resource = dig(metadata, "attributes"), dig(metadata, "resourceAttributes")
    return flat_attributes(attributes), flat_attributes(resource)


def _span(row: Json, case_from: str) -> Span:
    metadata = mapping(embedded(row.get("metadata")))
    attributes, resource = _otel_fields(row)
    span = Span(
        identifier(row.get("id")),
        identifier(first(row, "parentObservationId", "parent_observation_id")),
        identifier(first(row, "traceId", "trace_id")),
        text(row.get("name")),
        case=case_among(case_from, row, attributes, resource),
        service=service_of(resource),
        scope=text(dig(embedded(metadata.get("scope")), "name")),
        runs_tools=metadata.get("langgraph_node") == "tools",
    )
    set_times(span, first(row, "startTime", "start_time"), first(row, "endTime", "end_time"))
    # Langfuse types wrappers as generations and older tools as spans; the attributes know better.
    interpret(span, attributes, events={})
    span.paused = is_pause(first(row, "statusMessage", "status_message"))
    span.failed = row.get("level") == "ERROR" and not span.paused
    if span.failed:
        span.error = text(first(row, "statusMessage", "status_message")) or span.error
    _add_usage(span, row)
    if span.kind == "unknown":
        _set_kind_by_type(span, row, attributes)

    output = embedded(row.get("output"))
    if span.kind == "model":
        span.model = text(first(row, "model", "providedModelName")) or span.model
        span.provider = span.provider or text(metadata.get("ls_provider"))
        span.asked = asked_calls(output) or span.asked
        cost = first(row, "totalCost", "calculatedTotalCost", "calculated_total_cost")
        span.cost_usd = dollars(cost, "totalCost") or span.cost_usd
        describe_response(span, output)
    elif span.kind in ("tool", "unknown"):
        describe_tool(span, row.get("input"), output)
    return span


def _set_kind_by_type(span: Span, row: Json, attributes: Json) -> None:
    span.kind = _KINDS.get(text(row.get("type")), "wrapper")
    if span.name in _CLIENTS_OWN:
        span.convention = span.name
    if span.kind == "unknown" and (named := _TOOL_IN_NAME.fullmatch(text(row.get("name")))):
        span.kind, span.name = "tool", named[1]
    # Any span that carries a model's name is typed as a generation, a database query too.
    if span.kind == "model" and "gen_ai.request.model" in attributes:
        span.only_names_model = "output" not in row


def _add_usage(span: Span, row: Json) -> None:
    if row.get("type") == "EMBEDDING":
        span.usage = None
        return
    buckets = mapping(first(row, "usageDetails", "usage_details")) or mapping(row.get("usage"))
    if usage := langfuse_usage(buckets):
        parameters = embedded(first(row, "modelParameters", "model_parameters"))
        tier = span.usage.service_tier if span.usage else dig(parameters, "service_tier")
        span.usage = in_tier(with_cache_from(usage, span.usage), tier)


FORMAT = Format("langfuse", _matches, _read)
