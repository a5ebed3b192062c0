"""The OpenAI Agents SDK's own spans."""

from agentdiff_action.json_values import Json, dig, embedded, identifier, is_set, mapping, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats.otel_attributes import handoff_tool
from agentdiff_action.readers.spans import (
    Span,
    SpanKind,
    asked_calls,
    by_start,
    case_among,
    describe_response,
    describe_tool,
    filled_cells,
    read_spans,
    set_times,
)

_KINDS: dict[str, SpanKind] = {
    "response": "model",
    "generation": "model",
    "function": "tool",
    "handoff": "tool",
    "agent": "agent",
}


def _read(source: Source) -> list[Run]:
    case_from = source.options.case_from
    rows = [filled_cells(row) for row in source.rows]
    cases = {
        identifier(row.get("id")): case_among(case_from, row)
        for row in rows
        if row.get("object") == "trace"
    }
    spans = []
    for row in rows:
        if "span_data" not in row:
            continue
        span = _span(row)
        own_fields = (row, dig(row, "span_data", "data"))
        span.case = cases.get(span.trace_id) or case_among(case_from, *own_fields)
        spans.append(span)
        if dig(row, "error", "message") == "Tool not found" and not span.is_step:
            spans.append(_missing_tool(row, span))
    _pass_on_last_errors(spans)
    return read_spans(spans, advice="export each span as it ends")


def _span(row: Json) -> Span:
    data = mapping(row["span_data"])
    usage = data.get("usage") or dig(data, "data", "usage") or dig(data, "response", "usage")
    span = Span(
        identifier(row.get("id")),
        identifier(row.get("parent_id")),
        identifier(row.get("trace_id")),
        text(data.get("name")),
        _KINDS.get(text(data.get("type")), "wrapper"),
        failed=is_set(row.get("error")),
        error=str(row.get("error") or ""),
        usage=read_usage(usage),
    )
    set_times(span, row.get("started_at"), row.get("ended_at"))
    if data.get("type") == "handoff":
        # Asking for two handoffs marks an error on the one that went through.
        target = text(data.get("to_agent"))
        span.name, span.failed = handoff_tool(target), span.failed and not target
    elif span.kind == "tool":
        describe_tool(span, embedded(data.get("input")), data.get("output"))
    elif span.kind == "model":
        reply = data.get("output") or data.get("response")
        span.model = text(data.get("model") or dig(data, "response", "model"))
        span.call_id = identifier(data.get("response_id"))
        span.address = text(dig(data, "model_config", "base_url"))
        span.asked = asked_calls(reply)
        describe_response(span, reply)
    return span


def _missing_tool(row: Json, turn: Span) -> Span:
    """Make a span for a call of an unknown tool.

    A tool that does not exist gets no span: only the error of its turn names it.
    """
    name = text(dig(row, "error", "data", "tool_name"))
    span = Span("", turn.id, turn.trace_id, name, "tool", failed=True)
    set_times(span, row.get("ended_at"), row.get("ended_at"))
    return span


def _pass_on_last_errors(spans: list[Span]) -> None:
    """Mark a run as failed if its last turn failed.

    An error in a trace's last turn ends its run, though the spans above show none.
    """
    turns = by_start(span for span in spans if (span.kind, span.name) == ("wrapper", "turn"))
    last_turns = {turn.trace_id: turn for turn in turns}
    for span in spans:
        last_turn = last_turns.get(span.trace_id)
        if last_turn and last_turn.failed and not span.parent_id and not span.is_step:
            span.failed = True


FORMAT = Format(
    "openai-agents", lambda source: source.opens_with(lambda row: "span_data" in row), _read
)
