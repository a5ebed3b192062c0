"""Whether a run did not finish: because of an error, or because its process was killed."""

import math
import re

from agentdiff_action.model.run import Interruption
from agentdiff_action.readers.interruptions import outage_of_call, outage_of_run
from agentdiff_action.readers.measure import is_answer_tool
from agentdiff_action.readers.spans.span import Span, ancestors_of, nearest_ancestors, roots_of

_LANGGRAPH_MODEL_NODE = "agent"
_ONE_TURN = re.compile(r"(?:\b|_)(?:step|turn|cycle|iteration)(?:\b|_)", re.IGNORECASE)


def ended_in_error(spans: list[Span], calls: list[Span]) -> bool:
    """Return whether an outermost span failed, and no step began after it."""
    failed = [span for span in spans if span.failed and not span.is_step]
    if not failed:
        return False
    last_start_ms = max(span.start_ms or 0 for span in calls)
    holders = ancestors_of(calls)
    inner = nearest_ancestors(spans, "agent", "tool")
    for span in failed:
        is_outermost = span.parent is None or (span.kind == "agent" and span not in inner)
        is_stray = span.kind == "unknown" and span not in holders  # an HTTP request, say
        if is_outermost and not is_stray and (span.end_ms or math.inf) >= last_start_ms:
            return True
    return False


def outage_at_end(spans: list[Span], calls: list[Span]) -> Interruption | None:
    """Return the provider's failure that the run ended on, if it ended on one."""
    last = calls[-1] if calls else None
    if last and last.kind == "model" and last.failed and (outage := outage_of_call(last.error)):
        return outage
    if last and not (last.kind == "model" and last.failed) and not ended_in_error(spans, calls):
        return None
    # Some instrumentors leave no span for a failed call, or keep its error on a span above it.
    errors = (span.error for span in spans if span.failed and not span.is_step)
    return next(filter(None, map(outage_of_run, errors)), None)


def never_ended(spans: list[Span], calls: list[Span]) -> bool:
    """Return whether the run's own span is still open, or a call that the run did not get past."""
    still_open = {span for span in spans if span.start_ms and not span.end_ms}
    if not still_open:
        return False
    some_call_ended = any(span.end_ms for span in calls)
    if some_call_ended and any(not span.parent for span in still_open & ancestors_of(calls)):
        return True
    if len(calls) > 1 and not any(span.end_ms for span in spans):  # the file has no ends at all
        return False
    unanswered = {span for span in still_open if not _has_outcome(span)}
    return not unanswered.isdisjoint(_last_turn(spans, calls))


def stopped_in_mid_turn(spans: list[Span], calls: list[Span]) -> bool:
    """Return whether the spans stop in mid-turn, and the span around them never arrived.

    A span is exported as it ends, so a killed process leaves children without their parent. So does
    a whole run whose caller is traced elsewhere, but there the run's own span has ended.
    """
    if not any(span.parent_id and not span.parent for span in spans):
        return False
    roots = roots_of(spans)
    # An agent whose own parent is missing may be a sub-agent, at work in a tool that never ended.
    whole = _whole_invocations(_last_turn(spans, calls), roots)
    outer_calls = [span for span in calls if roots[span] not in whole]
    turn = _last_turn(spans, outer_calls)
    if not turn or not _needs_another_turn(turn):
        return False
    root = roots[turn[-1]]
    if not root.parent_id:
        return False
    if root.is_step or turn[-1].kind == "model" or _ONE_TURN.search(root.name):
        return True
    # A wrapper around all the calls is the run's own, and a run may end on a tool's result.
    return any(roots[span] is not root for span in outer_calls)


def _whole_invocations(last_turn: list[Span], roots: dict[Span, Span]) -> set[Span]:
    """Return the topmost spans that hold an agent's work from its start to its end.

    OpenInference takes a graph's node for an agent by its name, though the node only asks for
    tools, and the next one runs them.
    """
    agents = {root for root in roots.values() if root.kind == "agent"}
    if last_turn and last_turn[0].asked:
        asker = roots[last_turn[0]]
        if asker.name == _LANGGRAPH_MODEL_NODE or roots[last_turn[-1]] is not asker:
            agents.discard(asker)
    return agents | {root for root in roots.values() if root.arrival != "local"}


def _has_outcome(span: Span) -> bool:
    """Return whether a span shows how its call ended.

    People forget to end a span that they have filled in.
    """
    return span.has_output or span.usage is not None or span.failed or span.paused


def _last_turn(spans: list[Span], calls: list[Span]) -> list[Span]:
    """Return the last model call outside any tool, and the tool calls after it."""
    in_tools = nearest_ancestors(spans, "tool")
    turn: list[Span] = []
    for span in calls:
        if span in in_tools:
            continue
        if span.kind == "model":
            turn = []
        turn.append(span)
    return turn


def _needs_another_turn(turn: list[Span]) -> bool:
    model, *tools = turn
    if model.kind != "model" or any(span.paused for span in turn):
        return False
    names = [span.name for span in tools] + [call.name for call in model.asked]
    if any(map(is_answer_tool, names)):
        return False
    return bool(names) or model.stopped_for_tools
