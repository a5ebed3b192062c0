"""A Codex session log (a rollout)."""

import re

from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    amount,
    dig,
    embedded,
    instant_ms,
    is_set,
    mapping,
    text,
)
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run, Usage
from agentdiff_action.providers import openai_responses
from agentdiff_action.providers.openai_responses import is_model_output
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.interruptions import outage_of_call
from agentdiff_action.readers.measure import MissingData, ReportedTotals
from agentdiff_action.readers.several_runs import each_or_whole
from agentdiff_action.readers.tool_failures import result_failed

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_UUID7_TIME = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_NONZERO_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]", re.MULTILINE)
_REPLAY_MS = 1000


def _read(source: Source) -> list[Run]:
    return each_or_whole([(_read_session(own), own) for own in _sessions(source.rows)], source)


def _sessions(lines: list[Json]) -> list[list[Json]]:
    """Split a log into its sessions.

    Each log opens with its session's id. A fork then replays its parent's log, id and all.
    """
    sessions: list[list[Json]] = []
    for line in lines:
        if not sessions or (
            line.get("type") == "session_meta" and _is_unrelated(line, sessions[-1][0])
        ):
            sessions.append([])
        sessions[-1].append(line)
    return sessions


def _is_unrelated(line: Json, opening: Json) -> bool:
    if opening.get("type") != "session_meta" or _is_fork(mapping(opening.get("payload"))):
        return False
    return bool(dig(line, "payload", "id") != dig(opening, "payload", "id"))


def _is_fork(session: Json) -> bool:
    return bool(session.get("forked_from_id") or dig(session, "source", "subagent"))


def _read_session(lines: list[Json]) -> Run:
    inherited = _count_inherited(lines)
    usages = _usage_by_line(lines)
    conversation = _converse(lines, inherited, usages)
    events = [mapping(line.get("payload")) for line in lines[inherited:]]
    completions = [event for event in events if event.get("type") == "task_complete"]
    only_turn = completions[0] if len(completions) == 1 else {}
    spawned = any(step.name == "spawn_agent" and not step.failed for step in conversation.steps)
    unfinished = _is_unfinished(events)
    return conversation.measure(
        reported=ReportedTotals(
            latency_ms=amount(only_turn.get("duration_ms"), "duration_ms"),
            unfinished=unfinished,
            interruption=outage_of_call(_last_error(events)) if unfinished else None,
        ),
        missing=MissingData(subagents=spawned, usage_hint="codex-token-counts"),
        notes=[Note(kind="inherited-events-left-out")] if inherited else [],
    )


def _converse(lines: list[Json], start: int, usages: dict[int, Usage]) -> Conversation:
    """Build the conversation from a log's lines.

    Each new token count is one model call. It may stand before or after the call's items.
    """
    conversation = Conversation()
    model = ""
    provider = dig(lines[0], "payload", "model_provider")
    open_call: int | None = None
    for number, line in enumerate(lines[start:], start):
        payload = mapping(line.get("payload"))
        conversation.clock.stamp(line.get("timestamp"))
        awaits_usage = open_call is not None and not conversation.steps[open_call].usage
        if line.get("type") == "turn_context":
            model = text(payload.get("model"))
        elif number in usages and open_call is not None and awaits_usage:
            conversation.set_usage(open_call, usages[number])
            open_call = None
        elif number in usages:
            open_call = conversation.model(model, usages[number], provider=provider)
        elif line.get("type") == "response_item":
            if is_model_output(payload):
                if open_call is None:
                    open_call = conversation.model(model, provider=provider)
            elif not (usages and awaits_usage) or payload.get("role") == "user":
                open_call = None
            conversation.add_calls(openai_responses.tool_calls(payload))
            conversation.add_results(openai_responses.tool_results(payload))
        if _reports_failure(payload):
            conversation.fail(payload.get("call_id") or dig(payload, "item", "id"))
    return conversation


def _usage_by_line(lines: list[Json]) -> dict[int, Usage]:
    """Return each model call's usage, by the number of its line.

    The totals are cumulative, and an event is sent again whenever the rate limits change.
    """
    usages: dict[int, Usage] = {}
    before = Usage(total_tokens=0)
    for number, line in enumerate(lines):
        info = mapping(dig(line, "payload", "info"))
        total = read_usage(info.get("total_token_usage"))
        usage = read_usage(info.get("last_token_usage"))
        if total and not usage and total.total_tokens > before.total_tokens:
            usage = _usage_since(before, total)
        if usage and total != before:
            usages[number] = usage
        before = total or before
    return usages


def _usage_since(before: Usage, now: Usage) -> Usage:
    return replace(
        now,
        total_tokens=now.total_tokens - before.total_tokens,
        input_tokens=max(0, now.input_tokens - before.input_tokens),
        output_tokens=max(0, now.output_tokens - before.output_tokens),
        cached_tokens=max(0, now.cached_tokens - before.cached_tokens),
        cache_write_tokens=max(0, now.cache_write_tokens - before.cache_write_tokens),
    )


def _count_inherited(lines: list[Json]) -> int:
    """Count the lines that a log took over from its parent.

    A forked or spawned log opens with a replay of its parent, stamped with new times.
    """
    session = mapping(lines[0].get("payload"))
    if not _is_fork(session):
        return 0
    forked_at = _minted_at(session.get("id"))
    turns = [_minted_at(dig(line, "payload", "turn_id")) for line in lines]
    if forked_at and any(turns):  # ids keep the time at which a turn really ran
        own = next((n for n, at in enumerate(turns) if at >= forked_at), len(lines))
        return own if any(dig(line, "payload", "info") for line in lines[:own]) else 0
    deadline_ms = (instant_ms(lines[0].get("timestamp")) or 0) + _REPLAY_MS
    replayed = (
        number + 1
        for number, line in enumerate(lines)
        if dig(line, "payload", "info")
        and 0 < (instant_ms(line.get("timestamp")) or 0) < deadline_ms
    )
    return max(replayed, default=0)


def _minted_at(uuid: object) -> str:
    found = _UUID7_TIME.match(text(uuid))
    return found[1] + found[2] if found else ""


def _reports_failure(payload: Json) -> bool:
    event = mapping(payload.get("item")) or payload
    output = payload.get("output")
    header = text(output).partition("\nOutput:")[0] if "\nOutput:" in text(output) else ""
    return bool(
        event.get("status") in ("failed", "declined")
        or event.get("success") is False
        or event.get("exit_code") not in (None, 0, "0")
        or dig(event, "result", "Err")
        or result_failed(dig(event, "result", "Ok"))
        or _NONZERO_EXIT.search(header)
        or dig(embedded(output), "metadata", "exit_code")
    )


def _last_error(events: list[Json]) -> object:
    """Return the error that the log ends on. A tool's failure is never such an event."""
    for event in reversed(events):
        if event.get("type") == "error":
            return event
        if event.get("type") == "task_complete" and event.get("error"):
            return event["error"]
        if event.get("type") == "task_started" or is_model_output(event):
            break
    return None


def _is_unfinished(events: list[Json]) -> bool:
    """Return whether the last turn failed or never ended. Old logs do not mark where turns end."""
    marks_turns = any(event.get("type") == "task_started" for event in events)
    completed = False
    for event in reversed(events):
        kind = text(event.get("type"))
        if kind in ("turn_aborted", "error"):
            return True
        if kind == "task_complete":
            if is_set(event.get("error")):
                return True
            completed = True
        elif kind == "task_started":
            return not completed
        elif is_model_output(event):
            return not completed and (marks_turns or event.get("role") != "assistant")
    return False


def _matches(source: Source) -> bool:
    return source.opens_with(lambda row: row.get("type") in _LINE_TYPES and "payload" in row)


FORMAT = Format("codex", _matches, _read)
