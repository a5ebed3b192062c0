"""Tell a file's runs apart. A run is mostly a trace, but need not be."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct

from agentdiff_action.readers.spans.span import Span, SpanKind, ancestors_of, roots_of

_OPEN_TRACES_CONSIDERED = 64  # keeps the search linear however many traces overlap


class Trace(Struct, kw_only=True, eq=False):
    spans: list[Span]  # parents before children
    case: str
    start_ms: float
    end_ms: float
    step_kinds: set[SpanKind]
    is_lone_call: bool  # made outside any trace's context, so it began a trace of its own
    has_calls: bool


def separate_runs(spans: list[Span]) -> list[Trace]:
    """Return the traces in order of time, including those without calls."""
    traces = sorted(map(_trace, _grouped(spans)), key=lambda trace: trace.start_ms)
    hosts = [trace for trace in traces if not trace.is_lone_call]
    runs = hosts.copy()
    in_mid_turn: dict[str, Trace] = {}  # by case: lone calls whose last one asks for more
    for trace in traces:
        if not trace.is_lone_call or not trace.has_calls:
            continue
        run = _host_of(trace, hosts) or in_mid_turn.pop(trace.case, None)
        if run:
            run.spans += trace.spans
            run.case = run.case or trace.case
            run.has_calls = True
        else:
            run = trace
            runs.append(run)
        if run.is_lone_call and run.case and _asks_for_more(trace):
            in_mid_turn[run.case] = run
    return sorted(runs, key=lambda trace: trace.start_ms)


def _grouped(spans: list[Span]) -> list[list[Span]]:
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_trace[span.trace_id].append(span)
    groups = _by_root(by_trace.pop("", [])) + list(by_trace.values())
    return [part for group in groups for part in _by_case(group)]


def _by_root(spans: list[Span]) -> list[list[Span]]:
    """Group spans by their root.

    Without trace ids, each root that holds model calls begins a trace.
    """
    holders = ancestors_of(span for span in spans if span.kind == "model")
    trace_roots = {span for span in holders if not (span.parent_id or span.is_spare)}
    if len(trace_roots) < 2:
        return [spans] if spans else []
    groups: dict[Span | None, list[Span]] = defaultdict(list)
    for span, root in roots_of(spans).items():
        groups[root if root in trace_roots else None].append(span)
    return list(groups.values())


def _by_case(spans: list[Span]) -> list[list[Span]]:
    """Group spans by the case that they name.

    A test runner may put a whole suite in one trace. The outermost name is the case's.
    """
    if not any(span.case for span in spans):
        return [spans]
    namers: dict[Span, Span] = {}
    for span in spans:
        if span.parent in namers:
            namers[span] = namers[span.parent]
        elif span.case:
            namers[span] = span
    if len({namer.case for namer in namers.values()}) == 1:
        return [spans]

    holders = ancestors_of(span for span in spans if span.is_step)
    groups: dict[Hashable, list[Span]] = defaultdict(list)
    for span in spans:
        namer = namers.get(span)
        if namer is None:
            groups[None].append(span)
        elif namer in holders and not (namer.is_step or namer.is_spare):
            groups[namer].append(span)
        else:  # the calls carry the name themselves
            groups[namer.case].append(span)
        if namer is span and span.parent:
            span.parent, span.parent_id = None, ""
    return list(groups.values())


def _trace(spans: list[Span]) -> Trace:
    roots = [span for span in spans if span.parent is None]
    is_call = roots[0].is_step or roots[0].is_spare
    step_kinds = {span.kind for span in spans} & {"model", "tool"}
    return Trace(
        spans=spans,
        case=next((span.case for span in spans if span.case), ""),
        start_ms=min(root.start_ms or 0 for root in roots),
        end_ms=max(root.end_ms or math.inf for root in roots),
        step_kinds=step_kinds,
        is_lone_call=len(roots) == 1 and is_call and not roots[0].parent_id,
        has_calls=bool(step_kinds),
    )


def _host_of(call: Trace, hosts: list[Trace]) -> Trace | None:
    """Return the trace that was open when a lone call began, if it has no call of that kind."""
    opened = bisect_right(hosts, call.start_ms, key=lambda host: host.start_ms)
    candidates = [
        host
        for host in hosts[max(0, opened - _OPEN_TRACES_CONSIDERED) : opened]
        if call.start_ms < host.end_ms and host.step_kinds.isdisjoint(call.step_kinds)
    ]
    if call.case:
        candidates = [host for host in candidates if host.case in (call.case, "")]
    named = [host for host in candidates if host.case]
    if len(named) > 1:  # cases that ran at the same time: to pick one would be a guess
        return None
    candidates = named or candidates
    return candidates[-1] if candidates else None


def _asks_for_more(call: Trace) -> bool:
    if "tool" in call.step_kinds:
        return True
    return any(span.asked or span.stopped_for_tools for span in call.spans)
