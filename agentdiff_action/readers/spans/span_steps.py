"""Settled spans → the run's steps, in the order that a conversation would list them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from agentdiff_action.model.run import Step, tool_key
from agentdiff_action.readers.safe_names import is_tool_identifier, reports_unknown_tool
from agentdiff_action.readers.spans.serving import provider_of
from agentdiff_action.readers.spans.span import (
    RequestedTool,
    Span,
    by_parent,
    by_start,
    nearest_ancestors,
    roots_of,
)


def ordered_calls(spans: list[Span]) -> list[Span]:
    """Return the calls by time, with a sub-agent's steps after the whole turn that started it.

    Parallel sub-agents would otherwise interleave differently on every run.
    """
    hosts = nearest_ancestors(spans, "tool")
    levels: dict[Span | None, list[Span]] = defaultdict(list)
    for span in spans:
        if span.is_step:
            levels[hosts.get(span)].append(span)
    roots = roots_of(spans)

    ordered: list[Span] = []
    stack = [_turns(by_start(levels[None]))]
    while stack:
        turn = next(stack[-1], None)
        if turn is None:
            stack.pop()
            continue
        ordered += _without_resumed(turn, roots)
        if hosts:
            delegations = [span for span in turn if span in levels]
            delegations.sort(key=lambda span: tool_key(span.name))
            stack += [_turns(by_start(levels[span])) for span in reversed(delegations)]
    return ordered


def _turns(calls: list[Span]) -> Iterator[list[Span]]:
    turn: list[Span] = []
    for span in calls:
        if span.kind == "model" and turn:
            yield turn
            turn = []
        turn.append(span)
    yield turn


def _without_resumed(turn: list[Span], roots: dict[Span, Span]) -> list[Span]:
    """Drop the first attempt of each resumed tool call.

    A tool that paused for a person runs again on resuming, and is still one call.
    """
    if len(turn) < 2 or (len(turn) == 2 and turn[0].kind == "model"):
        return turn
    completed = {(span.name, span.fingerprint): span for span in turn if not span.paused}

    def is_resumed(span: Span) -> bool:
        again = completed.get((span.name, span.fingerprint))
        if again is None or span.kind == "model":
            return False
        if span.paused:
            return True
        # Unmarked, a pause shows as one invocation ending and the next opening with the same call.
        asked_here = turn[0].kind == "model" and roots[turn[0]] is roots[span]
        invocation, next_invocation = roots[span], roots[again]
        follows = (invocation.end_ms or 0) <= (next_invocation.start_ms or 0)
        is_another = again.parent is not None and next_invocation is not invocation
        return asked_here and is_another and follows

    return [span for span in turn if not is_resumed(span)]


def to_steps(calls: list[Span], spanless: dict[Span, list[RequestedTool]]) -> list[Step]:
    """Return the calls' steps, and one for each tool that was asked for and has no span."""
    tools_in = by_parent(span for span in calls if span.kind == "tool")
    steps: list[Step] = []
    for span in calls:
        if span.kind == "tool":
            steps.append(_tool_step(span))
            continue
        steps.append(_model_step(span, tools_in.get(span)))
        for call in spanless.get(span, ()):
            name = call.name if is_tool_identifier(call.name) else ""
            steps.append(Step(kind="tool", name=name, arguments_id=call.fingerprint))
    return steps


def asked_without_span(calls: list[Span]) -> dict[Span, list[RequestedTool]]:
    askers = [span for span in calls if span.asked]
    if not askers:
        return {}
    unclaimed = Counter(tool_key(span.name) for span in calls if span.kind == "tool")
    unmatched: list[tuple[Span, RequestedTool]] = []
    for span in askers:
        for call in span.asked:
            if unclaimed[tool_key(call.name)] > 0:
                unclaimed[tool_key(call.name)] -= 1
            else:
                unmatched.append((span, call))
    # A span that nobody asked for is taken as an asked call under another name.
    spanless: dict[Span, list[RequestedTool]] = defaultdict(list)
    for span, call in unmatched[unclaimed.total() :]:
        spanless[span].append(call)
    return spanless


def _model_step(span: Span, tools: list[Span] | None) -> Step:
    end_ms, failed = span.end_ms, span.failed
    if tools:  # some producers run them inside the model's span, which takes their time and errors
        end_ms = min((tool.start_ms for tool in tools if tool.start_ms), default=end_ms)
        failed = failed and not any(tool.failed for tool in tools)
    return Step(
        kind="model",
        name=span.model,
        failed=failed,
        start_ms=span.start_ms,
        end_ms=end_ms,
        usage=span.usage,
        cost_usd=span.cost_usd,
        provider=provider_of(span.provider, span.address),
    )


def _tool_step(span: Span) -> Step:
    return Step(
        kind="tool",
        name="" if span.failed and reports_unknown_tool(span.error) else span.name,
        failed=span.failed,
        start_ms=span.start_ms,
        end_ms=span.end_ms,
        arguments_id=span.fingerprint,
    )
