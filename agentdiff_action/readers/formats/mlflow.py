"""An MLflow trace. Its spans are OpenTelemetry's, with every attribute saved as JSON text."""

from agentdiff_action.json_values import amount, dig, embedded, first, mapping, records, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import total_tokens
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats.otel import SpanOrigin, listed_span
from agentdiff_action.readers.measure import ReportedTotals
from agentdiff_action.readers.spans import case_among, filled_cells, read_spans


def _matches(source: Source) -> bool:
    if "info" in source.top and "spans" in mapping(source.top.get("data")):
        return True
    return source.opens_with(lambda row: dig(row, "attributes", "mlflow.spanType"))


def _read(source: Source) -> list[Run]:
    info = filled_cells(mapping(source.top.get("info")))
    metadata = mapping(first(info, "trace_metadata", "request_metadata"))
    rows = records(dig(source.top, "data", "spans"), "spans") if info else source.rows
    case_from = source.options.case_from
    origin = SpanOrigin(case_from=case_from)
    spans = [listed_span(row, origin) for row in rows]
    trace_case = case_among(case_from, info.get("tags"), metadata, info)
    for span in spans:
        span.case = trace_case or span.case

    state = text(first(info, "state", "status"))
    paused = any(span.paused for span in spans)
    duration = first(info, "execution_duration_ms", "execution_time_ms")
    reported = ReportedTotals(
        tokens=total_tokens(embedded(metadata.get("mlflow.trace.tokenUsage"))),
        latency_ms=amount(duration, "execution_duration_ms"),
        unfinished=state in ("ERROR", "IN_PROGRESS") and not paused,
    )
    return read_spans(
        spans, reported=reported, advice="turn on MLflow's `autolog()` for the framework"
    )


FORMAT = Format("mlflow", _matches, _read)
