"""Find times that contradict the order of events, and move them so that the order holds.

The moves are estimates. They put the steps in order, and a run that needed one has no latency.
"""

from collections import defaultdict

from agentdiff_action.model.notes import Hint
from agentdiff_action.readers.spans.span import Span, by_parent

_ROUNDING_MS = 1000  # some files have whole seconds
_MAX_HANDOVER_MS = 30_000
_SMALLEST_ZONE_SHIFT_MS = 25 * 60_000
_ZONE_STEP_MS = 15 * 60_000


def align_clocks(spans: list[Span]) -> None:
    _align_zones(spans)
    for span in spans:
        if span.start_ms and span.end_ms and span.end_ms < span.start_ms - _ROUNDING_MS:
            span.clock_fault = "span-ends-before-start"
    if any(map(_is_misplaced, spans)):
        _align_with_parents(spans)


def clock_fault(spans: list[Span]) -> Hint | None:
    for span in spans:
        if span.clock_fault:
            return span.clock_fault
    return None


def _align_zones(spans: list[Span]) -> None:
    """Move times that were written without their zone.

    Times without a zone are UTC, unless that puts them far from all of their trace's others.
    """
    doubtful = {span.trace_id for span in spans if span.start_has_no_zone or span.end_has_no_zone}
    traces: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if span.trace_id in doubtful:
            traces[span.trace_id].append(span)
    for trace in traces.values():
        if shift_ms := _zone_shift_ms(trace):
            for span in trace:
                span.clock_fault = "span-mixed-zones"
                if span.start_ms and span.start_has_no_zone:
                    span.start_ms += shift_ms
                if span.end_ms and span.end_has_no_zone:
                    span.end_ms += shift_ms


def _zone_shift_ms(trace: list[Span]) -> float:
    times = [(span.start_ms, span.start_has_no_zone) for span in trace]
    times += [(span.end_ms, span.end_has_no_zone) for span in trace]
    local = [time_ms for time_ms, lacks_zone in times if time_ms and lacks_zone]
    zoned = [time_ms for time_ms, lacks_zone in times if time_ms and not lacks_zone]
    if not local or not zoned:
        return 0
    gap_ms = max(min(local) - max(zoned), min(zoned) - max(local))
    if gap_ms < _SMALLEST_ZONE_SHIFT_MS:
        return 0
    return round((min(zoned) - min(local)) / _ZONE_STEP_MS) * _ZONE_STEP_MS


def _is_misplaced(span: Span) -> bool:
    parent = span.parent
    if not (parent and parent.start_ms and span.start_ms):
        return False
    if span.start_ms < parent.start_ms - _ROUNDING_MS:
        return True
    if not parent.end_ms or span.start_ms <= parent.end_ms:
        return False
    return span.start_ms - parent.end_ms > _max_delay_ms(span, parent)


def _max_delay_ms(span: Span, parent: Span) -> float:
    """Return how long after its parent's end a span may begin.

    Queues and background tasks do so.
    """
    if span.arrival == "queue" or parent.sends_to_queue:
        return _SMALLEST_ZONE_SHIFT_MS
    is_served_call = parent.is_step and span.service != parent.service
    if span.arrival == "request" or is_served_call:
        return _ROUNDING_MS
    if span.service and span.service == parent.service:
        return _SMALLEST_ZONE_SHIFT_MS
    return _MAX_HANDOVER_MS


def _align_with_parents(spans: list[Span]) -> None:
    """Move spans into their parents' time.

    From the top down, so a span that has moved takes those beneath it along.
    """
    children = by_parent(spans)
    shifts_ms: dict[Span, float] = {}
    for parent in spans:
        by_service: dict[str, list[Span]] = defaultdict(list)
        for span in children.get(parent, ()):
            by_service[span.service].append(span)
        for service, siblings in by_service.items():
            if service == parent.service:
                _move(siblings, shifts_ms.get(parent, 0), shifts_ms)
            misplaced = [span for span in siblings if _is_misplaced(span)]
            if not misplaced:
                continue
            # All of another service's spans share its clock, also those that happen to fit.
            skewed = misplaced if service == parent.service else siblings
            _move(skewed, _shift_into_ms(parent, skewed), shifts_ms)
            misplaced[0].clock_fault = "span-outside-parent"


def _shift_into_ms(parent: Span, spans: list[Span]) -> float:
    """Return the shift that centres spans in their parent, or aligns their starts if too long."""
    start_ms = min(span.start_ms for span in spans if span.start_ms)
    end_ms = max(span.end_ms or start_ms for span in spans)
    slack_ms = max(0, (parent.duration_ms or 0) - (end_ms - start_ms))
    return (parent.start_ms or 0) + slack_ms / 2 - start_ms


def _move(spans: list[Span], shift_ms: float, shifts_ms: dict[Span, float]) -> None:
    for span in spans:
        shifts_ms[span] = shifts_ms.get(span, 0) + shift_ms
        if span.start_ms:
            span.start_ms = max(0, span.start_ms + shift_ms)
        if span.end_ms:
            span.end_ms = max(0, span.end_ms + shift_ms)
