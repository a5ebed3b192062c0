"""One span as a format describes it, and the tree that spans form."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from agentdiff_action.errors import TraceError
from agentdiff_action.model.notes import Hint
from agentdiff_action.model.run import Usage

SpanKind = Literal["model", "tool", "agent", "wrapper", "unknown"]
# How a span's work reached it. Another process waits for a "request"; "remote" does not say.
Arrival = Literal["local", "request", "queue", "remote"]


class RequestedTool(NamedTuple):
    """A tool call that a model asked for."""

    name: str
    fingerprint: int | None


class Span(Struct, eq=False):
    """Mutable, because the core settles what each span is from its place in the tree."""

    id: str
    parent_id: str
    trace_id: str
    name: str  # the tool's name for a tool call, else the span's own
    kind: SpanKind = "unknown"
    case: str = ""  # by the field that `case-from` names, on the outermost span that has it
    failed: bool = False
    error: str = ""  # what the span says of its failure; it goes no further
    paused: bool = False
    has_output: bool = False
    call_id: str = ""  # the response's id, or the tool call's

    start_ms: float | None = None
    end_ms: float | None = None
    start_has_no_zone: bool = False
    end_has_no_zone: bool = False
    clock_fault: Hint | None = None

    # Who recorded it, as far as the file says.
    service: str = ""
    scope: str = ""  # the instrumentor
    convention: str = ""  # the attribute that gave its kind
    operation: str = ""  # what the instrumentor calls such spans
    arrival: Arrival = "local"
    sends_to_queue: bool = False
    is_spare: bool = False  # another span stands for the same call

    # Of a model call.
    model: str = ""
    only_names_model: bool = False  # nothing else marks it as a call
    provider: str = ""
    address: str = ""  # of the server; it names the provider, and goes no further
    usage: Usage | None = None
    usage_is_providers: bool = False  # read from the raw response, not from a copy
    cost_usd: float | None = None
    asked: tuple[RequestedTool, ...] = ()
    wrote_call_as_text: bool = False
    stopped_for_tools: bool = False  # by its finish reason, which does not say for which

    # Of a tool call.
    fingerprint: int | None = None
    result_failed: bool = False  # by its output, which counts only if it proves to be a tool
    over_mcp: bool = False
    runs_tools: bool = False  # a wrapper of tool calls, whose own spans may be bare

    # Links go up only, so that a file's spans are freed without the cycle collector.
    parent: "Span | None" = None

    @property
    def is_step(self) -> bool:
        return self.kind in ("model", "tool")

    @property
    def duration_ms(self) -> float | None:
        if self.start_ms is None or not self.end_ms:
            return None
        return self.end_ms - self.start_ms


def link(spans: Iterable[Span]) -> list[Span]:
    """Join spans to their parents, once each. Returns them with parents before children."""
    by_id: dict[tuple[str, str | int], Span] = {}
    for position, span in enumerate(spans):
        key = (span.trace_id, span.id or position)
        if span.end_ms or key not in by_id:  # some exporters also write a span as it starts
            by_id[key] = span
    for span in by_id.values():
        span.parent = by_id.get((span.trace_id, span.parent_id))

    children = by_parent(by_id.values())
    ordered = []
    stack = children[None][::-1]
    while stack:
        span = stack.pop()
        ordered.append(span)
        if span.parent and span.parent.case:
            span.case = span.parent.case
        if span in children:
            stack += children[span][::-1]
    if len(ordered) < len(by_id):
        raise TraceError("has spans whose parents form a cycle; export the trace again")
    return ordered


def by_parent(spans: Iterable[Span]) -> dict[Span | None, list[Span]]:
    children: dict[Span | None, list[Span]] = defaultdict(list)
    for span in spans:
        children[span.parent].append(span)
    return children


def roots_of(spans: list[Span]) -> dict[Span, Span]:
    """Map each span to the topmost one above it in the file, or to itself."""
    roots: dict[Span, Span] = {}
    for span in spans:
        roots[span] = roots[span.parent] if span.parent else span
    return roots


def nearest_ancestors(spans: list[Span], *kinds: SpanKind) -> dict[Span, Span]:
    """Map each span that lies beneath one of these kinds to the closest such ancestor."""
    nearest: dict[Span, Span] = {}
    for span in spans:
        parent = span.parent
        if parent and parent.kind in kinds:
            nearest[span] = parent
        elif parent in nearest:
            nearest[span] = nearest[parent]
    return nearest


def ancestors_of(spans: Iterable[Span]) -> set[Span]:
    found: set[Span] = set()
    for span in spans:
        parent = span.parent
        while parent and parent not in found:
            found.add(parent)
            parent = parent.parent
    return found


def by_start(spans: Iterable[Span]) -> list[Span]:
    """Sort spans by their start, or keep their order if a time is missing."""
    listed = list(spans)
    if any(span.start_ms is None for span in listed):
        return listed
    return sorted(listed, key=lambda span: span.start_ms or 0)
