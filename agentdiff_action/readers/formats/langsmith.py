"""LangSmith runs: a tree, a flat list, or an ingest log of posts and patches."""

from collections.abc import Iterator

from agentdiff_action.json_values import (
    Json,
    dig,
    dollars,
    embedded,
    first,
    identifier,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.langchain_messages import (
    message_model,
    message_usage,
    unwrap_message,
)
from agentdiff_action.readers.format import Format, Source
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
from agentdiff_action.readers.tool_failures import is_pause

_KINDS: dict[str, SpanKind] = {"llm": "model", "chat_model": "model", "tool": "tool"}


def _matches(source: Source) -> bool:
    return source.opens_with(
        lambda row: "run_type" in row or "dotted_order" in row or isinstance(row.get("post"), list)
    )


def _read(source: Source) -> list[Run]:
    merged: dict[str | int, Json] = {}
    for position, run in enumerate(_runs(source.rows)):
        known = merged.setdefault(identifier(run.get("id")) or position, {})
        known |= run
    advice = "`model_dump()` drops `child_runs`, so save the runs with `record` or as a flat list"
    spans = [_span(run, source.options.case_from) for run in merged.values()]
    return read_spans(spans, advice=advice)


def _runs(rows: list[Json], parent: Json | None = None) -> Iterator[Json]:
    for row in map(filled_cells, rows):
        if "post" in row or "patch" in row:
            yield from _runs(records(row.get("post"), "post") + records(row.get("patch"), "patch"))
            continue
        if parent:
            row |= {"parent_run_id": parent.get("id"), "trace_id": parent.get("trace_id")}
        yield row
        yield from _runs(records(row.get("child_runs"), "child_runs"), row)


def _span(run: Json, case_from: str) -> Span:
    paused = is_pause(run.get("error"))
    span = Span(
        identifier(run.get("id")),
        identifier(run.get("parent_run_id")),
        identifier(run.get("trace_id")),
        text(run.get("name")),
        _KINDS.get(text(run.get("run_type")), "wrapper"),
        case=case_among(case_from, embedded(run.get("extra")), run),
        failed=(is_set(run.get("error")) or run.get("status") == "error") and not paused,
        error=text(run.get("error")),
        paused=paused,
        usage=None if run.get("run_type") in ("embedding", "tool") else read_usage(run),
    )
    set_times(span, run.get("start_time"), run.get("end_time"))
    outputs = mapping(embedded(run.get("outputs")))
    if span.kind == "tool":
        describe_tool(span, run.get("inputs"), outputs.get("output", outputs or None))
    elif span.kind == "model":
        _describe_model(span, run, outputs)
    return span


def _describe_model(span: Span, run: Json, outputs: Json) -> None:
    message = _generated_message(outputs)
    extra = embedded(run.get("extra"))
    metadata = mapping(dig(extra, "metadata"))
    of_run = read_usage(metadata.get("usage_metadata")) or span.usage
    span.usage = message_usage(message) or read_usage(first(outputs, "usage_metadata", "usage"))
    span.model = message_model(message) or text(outputs.get("model"))
    describe_response(span, outputs)
    describe_response(span, message.get("response_metadata"))
    span.usage = span.usage or of_run
    span.model = span.model or text(metadata.get("ls_model_name"))
    span.operation = span.name
    span.provider = text(metadata.get("ls_provider"))
    client = mapping(dig(run, "serialized", "kwargs")) | mapping(dig(extra, "invocation_params"))
    span.address = text(first(client, "openai_api_base", "anthropic_api_url", "base_url"))
    span.cost_usd = dollars(run.get("total_cost"), "total_cost")
    span.asked = asked_calls(outputs)


def _generated_message(outputs: Json) -> Json:
    generation = outputs.get("generations")
    while isinstance(generation, list) and generation:
        generation = generation[0]
    return unwrap_message(mapping(dig(generation, "message")))[1]


FORMAT = Format("langsmith", _matches, _read)
