"""OpenTelemetry's containers: OTLP, Tempo, the console exporter, Phoenix and plain span lists."""

import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    amount,
    blocks,
    dig,
    embedded,
    first,
    identifier,
    instant_ms,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats.otel_attributes import Events, interpret
from agentdiff_action.readers.spans import (
    Span,
    case_among,
    filled_cells,
    read_spans,
    set_times,
)

_BATCHES = (
    *("resourceSpans", "resource_spans", "batches"),
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
)
_SCOPE = ("scope", "instrumentationScope", "instrumentation_scope", "instrumentationLibrary")
_SPAN_IDS = ("spanId", "span_id", "context.span_id")
_PARENTS = (
    "parentSpanId",
    "parent_span_id",
    "parent_id",
    "parentId",
    "parent",
    "parentSpanContext",
)
_SERVICE = ("service.name", "service.instance.id", "host.name")
_OTLP_KINDS: dict[object, str] = {2: "SERVER", 4: "PRODUCER", 5: "CONSUMER"}
_PARENT_IS_REMOTE = 0x200  # among an OTLP span's flags
_NS_PER_MS = 1e6


class SpanOrigin(Struct, frozen=True, kw_only=True):
    """What a span has from the batches, or the span, that it is listed in."""

    case_from: str
    resource: Json = {}
    service: str = ""
    scope: str = ""
    parent_id: str = ""
    trace_id: str = ""


def _matches(source: Source) -> bool:
    return source.opens_with(lambda row: first(row, *_BATCHES) or _is_span(row))


def _is_span(row: Json) -> bool:
    has_id = first(row, *_SPAN_IDS) or dig(row, "context", "span_id")
    return "role" not in row and bool(has_id or ("attributes" in row and "name" in row))


def _read(source: Source) -> list[Run]:
    return read_spans(_spans_in(source.rows, SpanOrigin(case_from=source.options.case_from)))


def _spans_in(rows: list[Json], outer: SpanOrigin) -> Iterator[Span]:
    for row in rows:
        if outer.scope and _is_plain_otlp(row):
            yield _otlp_span(row, outer)
            continue
        origin = _within(row, outer)
        batch = first(row, *_BATCHES) if "name" not in row else None
        if batch or not _is_span(row):
            yield from _spans_in(records(batch or row.get("spans") or None, "spans"), origin)
            continue
        span = listed_span(row, origin)
        yield span
        if children := blocks(first(row, "children", "child_spans")):
            origin = replace(origin, parent_id=span.id, trace_id=span.trace_id)
            yield from _spans_in(children, origin)


def _within(row: Json, origin: SpanOrigin) -> SpanOrigin:
    if scope := text(dig(first(row, *_SCOPE), "name")):
        origin = replace(origin, scope=scope)
    if resource := mapping(row.get("resource")):
        attributes = flat_attributes(resource.get("attributes", resource))
        origin = replace(origin, resource=attributes, service=service_of(attributes))
    return origin


def service_of(resource: Json) -> str:
    """Return a name that tells apart the processes whose clocks may differ."""
    return " ".join(identifier(resource.get(key)) for key in _SERVICE).strip()


def _is_plain_otlp(row: Json) -> bool:
    return "spanId" in row and "startTimeUnixNano" in row and "traceId" in row


def _otlp_span(row: Json, origin: SpanOrigin) -> Span:
    """Read a span in OTLP's own spelling.

    The largest files are OTLP's, and reading its one spelling is 14% to 25% quicker.
    """
    span = Span(
        identifier(row["spanId"]),
        identifier(row.get("parentSpanId")),
        identifier(row["traceId"]),
        text(row.get("name")),
        start_ms=instant_ms(row["startTimeUnixNano"], _NS_PER_MS),
        end_ms=instant_ms(row.get("endTimeUnixNano"), _NS_PER_MS),
    )
    return _described(span, row, flat_attributes(row.get("attributes")), origin)


def listed_span(row: Json, origin: SpanOrigin) -> Span:
    """Return a span in any of the spellings that exporters and people use."""
    row = filled_cells(row)
    context = mapping(row.get("context"))
    parent = first(row, *_PARENTS)
    if isinstance(parent, dict):
        parent = first(parent, *_SPAN_IDS)
    trace_id = first(row, "traceId", "trace_id", "context.trace_id") or context.get("trace_id")
    span = Span(
        identifier(first(row, *_SPAN_IDS) or context.get("span_id") or row.get("id")),
        identifier(parent) or origin.parent_id,
        identifier(trace_id) or origin.trace_id,
        text(first(row, "name", "span_name")),
    )
    if not span.parent_id.strip("0x") and len(span.parent_id) >= 16:  # a root's, in some exports
        span.parent_id = ""
    _set_times(span, row)

    attributes = flat_attributes(first(row, "attributes", "span_attributes") or _columns(row))
    if "span_kind" in row:
        attributes.setdefault("openinference.span.kind", row["span_kind"])
    if not isinstance(row.get("status"), dict):
        code = row.get("status") or first(row, "status_code", "statusCode")
        row["status"] = {"code": code, "message": row.get("status_message")}
    return _described(span, row, attributes, origin)


def _described(span: Span, row: Json, attributes: Json, origin: SpanOrigin) -> Span:
    span.scope, span.service = origin.scope, origin.service
    if "mlflow.spanType" in attributes:  # MLflow saves every value as JSON text
        attributes = {key: embedded(value) for key, value in attributes.items()}
    if origin.case_from:
        span.case = case_among(origin.case_from, attributes, row, origin.resource)
    if "kind" in row or "flags" in row:
        _set_arrival(span, row)

    error_text = ""
    if status := row.get("status"):
        status = mapping(status) or {"code": status}
        code = first(status, "code", "status_code")
        span.failed = code in (2, "2") or text(code).upper().endswith("ERROR")
        error_text = text(first(status, "message", "description"))
    events: Events = {}
    if "events" in row:
        for event in blocks(row["events"]):
            events[text(event.get("name"))] = flat_attributes(event.get("attributes"))
    return interpret(span, attributes, events, error_text)


def _set_arrival(span: Span, row: Json) -> None:
    kind, flags = row.get("kind"), row.get("flags")
    # Node's own objects number the kinds from 0, so only OTLP's numbers are read.
    if isinstance(kind, int) and ("startTimeUnixNano" in row or "start_time_unix_nano" in row):
        kind = _OTLP_KINDS.get(kind)
    set_otel_kind(span, text(kind))
    if span.arrival == "local" and isinstance(flags, int) and flags & _PARENT_IS_REMOTE:
        span.arrival = "remote"


def set_otel_kind(span: Span, kind: str) -> None:
    """Set how work reached a span, from `SERVER`, `SPAN_KIND_SERVER`, `server` and so on."""
    kind = kind.upper()
    if kind.endswith("SERVER"):
        span.arrival = "request"
    elif kind.endswith("CONSUMER"):
        span.arrival = "queue"
    elif kind.endswith("PRODUCER"):
        span.sends_to_queue = True


def _columns(row: Json) -> Json:
    """Return the attributes of a data frame's row, which has a column for each."""
    return {k.removeprefix("attributes."): v for k, v in row.items() if k.startswith("attributes.")}


def _set_times(span: Span, row: Json) -> None:
    start = first(row, "start_time", "startTime", "start")
    end = first(row, "end_time", "endTime", "end")
    set_times(span, start, end)
    if (start_ms := _from_nanoseconds_ms(row, "start", start)) is not None:
        span.start_ms = start_ms
    if (end_ms := _from_nanoseconds_ms(row, "end", end)) is not None:
        span.end_ms = end_ms
    if span.start_ms and not span.end_ms:
        duration_ms = amount(row.get("duration_ms"), "duration_ms")
        if duration_ms is not None:
            span.end_ms, span.end_has_no_zone = span.start_ms + duration_ms, span.start_has_no_zone


def _from_nanoseconds_ms(row: Json, edge: str, plain_time: object) -> float | None:
    match plain_time:
        case [int(seconds), int(nanoseconds)]:  # Node's high-resolution time
            return instant_ms(seconds * 10**9 + nanoseconds, _NS_PER_MS)
    reported = first(row, f"{edge}TimeUnixNano", f"{edge}_time_unix_nano", f"{edge}_time_ns")
    return instant_ms(reported, _NS_PER_MS)


def flat_attributes(attributes: object, prefix: str = "") -> Json:
    """Return dotted keys and plain values, from OTLP's key-value list or from nested objects."""
    if isinstance(attributes, str) and not prefix:
        attributes = embedded(attributes)
    if isinstance(attributes, list):
        return _from_pairs(attributes)
    flat: Json = {}
    for key, value in mapping(attributes).items():
        if value is not None and not (isinstance(value, float) and math.isnan(value)):
            flat[prefix + key] = value
        if isinstance(value, dict):
            flat |= flat_attributes(value, f"{prefix}{key}.")
    return flat


def _from_pairs(pairs: list[Any]) -> Json:
    flat: Json = {}
    for pair in pairs:
        if not isinstance(pair, dict):
            continue
        key, value = pair.get("key"), pair.get("value")
        if isinstance(value, dict):
            value = value.get("stringValue") or _plain(value)
        if value is not None and isinstance(key, str):
            flat[key] = value
    return flat


def _plain(value: Json) -> Any:
    """Unwrap OTLP's typed values, such as `{"intValue": ...}`."""
    for kind, inner in value.items():
        if kind == "intValue" and isinstance(inner, str) and inner.isdecimal() and len(inner) < 20:
            return int(inner)
        if isinstance(inner, dict):
            items = blocks(inner.get("values"))
            return list(map(_plain, items)) if kind.startswith("array") else _from_pairs(items)
        if inner is not None:
            return inner
    return None


FORMAT = Format("opentelemetry", _matches, _read, general=True)
