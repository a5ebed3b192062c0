"""One sample of an Inspect log → the agent's steps. Its scorers' work is not the agent's."""

import re
from collections.abc import Iterator

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    blocks,
    count,
    dig,
    dollars,
    fingerprint,
    instant_ms,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.notes import Hint
from agentdiff_action.model.run import Interruption, Run, Step
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.harnesses.common import is_outsider, split_model, unlisted_calls
from agentdiff_action.readers.interruptions import outage_of_call, outage_of_run
from agentdiff_action.readers.measure import MissingData, ReportedTotals, measure
from agentdiff_action.readers.tool_failures import result_failed

_EVENT_KIND = re.compile(r"[a-z][a-z0-9_]*")
_GRADING = ("scorer", "scorers", "scanner", "scanners")
_ATTACHMENT = "attachment://"


def measure_sample(sample: Json) -> Run:
    listed = sample.get("events") or dig(sample, "transcript", "events")  # the second, in 2024
    events = list(_agents_events(records(listed, "events")))
    calls = _agents_calls(events, blocks(sample.get("messages")))
    clock: Hint | None = None
    if any(call.get("cache") == "read" for call in calls):
        clock = "cached-reply"
    stopped = sample.get("error") or sample.get("limit") or any(c.get("pending") for c in calls)
    # An agent that calls its model past Inspect leaves no event.
    unseen = not calls and (not stopped or bool(dig(sample, "output", "choices")))
    return measure(
        list(_steps(calls, sample)),
        times_ms=_times_ms(calls, events),
        reported=ReportedTotals(
            cost_basis="sdk-estimate",
            unfinished=bool(stopped),
            interruption=_interruption(sample, calls),
        ),
        missing=MissingData(
            model_calls=unseen, tool_calls=unseen, tools_hint="inner-calls", clock=clock
        ),
    )


def _agents_events(events: list[Json]) -> Iterator[Json]:
    """Yield the events that are not a scorer's.

    Newer logs put a scorer's events under its span, and older ones between its two steps.
    """
    grading_spans = set()
    open_scorers = 0
    for event in events:
        kind, is_grading = text(event.get("event")), event.get("type") in _GRADING
        if not _EVENT_KIND.fullmatch(kind):  # new kinds come often, but none is spelled otherwise
            raise TraceError("has an entry that is no Inspect event; save the log again, unedited")
        if kind == "span_begin" and (is_grading or text(event.get("parent_id")) in grading_spans):
            grading_spans.add(text(event.get("id")))
        elif kind == "step" and is_grading:
            open_scorers += 1 if event.get("action") == "begin" else -1
        elif open_scorers <= 0 and text(event.get("span_id")) not in grading_spans:
            if not is_outsider(event.get("role")):
                yield event
            yield from _agents_events(records(event.get("events"), "events"))  # a sub-agent's


def _agents_calls(events: list[Json], messages: list[Json]) -> list[Json]:
    """Return the agent's own model and tool calls.

    An agent with several attempts has each graded as it goes, outside any scorer's span.

    The judge's calls then stand just before the score, and after the agent's use of a tool.
    """
    said = {text(message.get("id")) for message in messages}
    calls: list[Json] = []
    for event in events:
        if event["event"] in ("model", "tool"):
            calls.append(event)
        elif event["event"] == "score" and event.get("intermediate"):
            own = len(calls)
            while own and _is_aside(calls[own - 1], said):
                own -= 1
            if own and calls[own - 1]["event"] == "tool":
                del calls[own:]
    return calls


def _is_aside(call: Json, said: set[str]) -> bool:
    """Return whether a model call offers no tools, and its reply never joins the conversation."""
    if call["event"] != "model" or call.get("tools"):
        return False
    return text(_reply(call).get("id")) not in said


def _reply(event: Json) -> Json:
    choices = blocks(dig(event, "output", "choices"))
    return mapping(choices[0].get("message")) if choices else {}


def _times_ms(calls: list[Json], events: list[Json]) -> list[float]:
    timed = calls
    if not all(call.get("completed") for call in calls):
        # Older logs have only each call's start, and no end to a solver that was stopped.
        timed = calls + [
            event
            for event in events
            if event.get("type") == "solver" or event["event"] in ("sample_limit", "error")
        ]
    times_ms = (instant_ms(event.get(key)) for event in timed for key in ("timestamp", "completed"))
    return [time_ms for time_ms in times_ms if time_ms]


def _interruption(sample: Json, calls: list[Json]) -> Interruption | None:
    if not sample.get("error"):
        return None
    last = calls[-1] if calls and calls[-1]["event"] == "model" else {}
    error = dig(sample, "error", "message") or sample["error"]
    return outage_of_call(last.get("error")) or outage_of_run(error)


def _steps(calls: list[Json], sample: Json) -> Iterator[Step]:
    executed = {text(call.get("id")) for call in calls if call["event"] == "tool"}
    results = {text(m.get("tool_call_id")): m for m in blocks(sample.get("messages"))}
    failed_attempts = 0
    for event in calls:
        if event["event"] == "tool":
            yield _tool(event, event, sample)
            continue
        step = _model(event)
        if step.failed:
            failed_attempts += 1
        else:
            for _ in range(unlisted_calls(event.get("retries"), "retries", failed_attempts)):
                yield Step(kind="model", name=step.name, provider=step.provider, failed=True)
            failed_attempts = 0
        yield step
        # An agent that runs its tools itself, as a bridged one does, leaves no event for them.
        for call in blocks(_reply(event).get("tool_calls")):
            if (call_id := text(call.get("id"))) not in executed:
                yield _tool(call, results.get(call_id, {}), sample)


def _model(event: Json) -> Step:
    output = mapping(event.get("output"))
    usage = mapping(output.get("usage"))
    provider, name = split_model(event.get("model"))
    counts = {key: usage.get(key) for key in ("input_tokens", "output_tokens", "total_tokens")}
    for key, ours in (("read", "cache_read_tokens"), ("write", "cache_write_tokens")):
        counts[ours] = count(usage.get(f"input_tokens_cache_{key}"), f"input_tokens_cache_{key}")
    return Step(
        kind="model",
        name=(provider and text(output.get("model")).removeprefix(f"{provider}/")) or name,
        provider=provider,
        failed=is_set(event.get("error")) or is_set(output.get("error")),
        start_ms=instant_ms(event.get("timestamp")),
        end_ms=instant_ms(event.get("completed")),
        usage=read_usage(counts),
        cost_usd=dollars(usage.get("total_cost"), "total_cost"),
    )


def _tool(call: Json, outcome: Json, sample: Json) -> Step:
    result = outcome.get("result", outcome.get("content"))
    if text(result).startswith(_ATTACHMENT):
        result = dig(sample, "attachments", text(result).removeprefix(_ATTACHMENT))
    marked = is_set(outcome.get("error")) or is_set(outcome.get("failed"))
    return Step(
        kind="tool",
        name=text(call.get("function")),
        failed=marked or result_failed(result),
        start_ms=instant_ms(call.get("timestamp")),
        end_ms=instant_ms(call.get("completed")),
        arguments_id=fingerprint(call.get("arguments")),
    )
