"""Claude Code: session logs, and the event array of its GitHub Action and `stream-json`."""

import re
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    amount,
    blocks,
    count,
    dig,
    dollars,
    first,
    identifier,
    instant_ms,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.providers import anthropic
from agentdiff_action.providers.usage import total_tokens
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_times import CLOCK_SKEW_MS
from agentdiff_action.readers.conversations.repeated_replies import words_in
from agentdiff_action.readers.files import load_json, parse_json_lines
from agentdiff_action.readers.format import File, Format, Source
from agentdiff_action.readers.interruptions import outage_of_call
from agentdiff_action.readers.measure import MissingData, ReportedTotals, counted_tokens, measure
from agentdiff_action.readers.several_runs import each_or_whole

_SUBAGENT_TOOLS = ("Task", "Agent")
_ANSWER_TOOL = "StructuredOutput"
_INTERRUPTED = "[Request interrupted by user"
_NO_MODEL = "<synthetic>"  # on replies that Claude Code writes itself
_MODEL_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_RESULT_LINE = re.compile(rb'"type": ?"result"')
_OTHER_THAN_A_REPLY = re.compile(rb'\s*\{\s*"type": ?"(?:user|system)"')


def is_subagent_log(path: Path) -> bool:
    """Return whether this is a sub-agent's log, which is part of its session's run."""
    return path.name.startswith("agent-") and "subagents" in path.parts


def read_damaged_log(file: File) -> Run | None:
    """Return the run of a log with damaged lines, if its result line still has the totals.

    Long runs are the likeliest to have a line cut or redacted, so refusing them would hide the
    most expensive ones.
    """
    if file.options.format not in (None, FORMAT.name) or not _RESULT_LINE.search(file.data):
        return None
    values, damaged = parse_json_lines(file.data)
    source = Source(items=blocks(values), path=file.path, options=file.options)
    events = [row for row in source.rows if _is_message(row) or row.get("type") == "result"]
    if not _matches(source) or len(_sessions(source.rows)) > 1 or _is_message(events[-1]):
        return None
    tokens = _total_tokens([event for event in events if not _is_message(event)])
    if not tokens:
        return None
    [run] = _read(source)
    notes = (Note(kind="damaged-lines", count=len(damaged)), *run.notes)
    run = replace(run, tokens=max(tokens, run.tokens or 0), wasted=None, notes=notes)
    if all(_OTHER_THAN_A_REPLY.match(line) and b'"assistant"' not in line for line in damaged):
        return run  # every call is still listed, but not whether it failed
    return replace(run, model_calls=None, step_count=None, tools_recorded=False)


def _subagent_lines(session: Path) -> list[Json]:
    """Return the lines of `SESSION/subagents/agent-*.jsonl`, which belong to `SESSION.jsonl`."""
    name = Path(session.name.removesuffix(".gz")).stem
    lines: list[Json] = []
    for log in sorted((session.parent / name / "subagents").glob("**/agent-*")):
        if not log.name.endswith((".jsonl", ".jsonl.gz")):
            continue
        try:
            found = load_json(log)
        except TraceError as error:
            raise TraceError(f"has a sub-agent's log beside it that {error}") from None
        lines += records(found if isinstance(found, list) else [found], "the trace")
    return lines


def _is_message(line: Json) -> bool:
    return line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict)


def _is_subagents(line: Json) -> bool:
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


def _matches(source: Source) -> bool:
    return "message" in source.marks.row_keys and source.any_row(_is_message)


def _read(source: Source) -> list[Run]:
    rows = source.rows
    if source.path:
        rows = rows + _subagent_lines(source.path)
    by_uuid = {identifier(row.get("uuid")) or number: row for number, row in enumerate(rows)}
    sessions = _sessions([_typed_by_role(row) for row in by_uuid.values()])
    return each_or_whole([(_read_session(own), own) for own in sessions], source)


def _typed_by_role(line: Json) -> Json:
    """Give a message's line the type that its role implies.

    A message must not be lost because its line is of a type that we do not know.
    """
    role = dig(line, "message", "role")
    if role in ("user", "assistant") and not _is_message(line):
        return line | {"type": role}
    return line


def _sessions(rows: list[Json]) -> list[list[Json]]:
    """Split a log into its sessions.

    A session that was resumed goes on under a new id, from a line of the old one.
    """
    sessions: list[list[Json]] = [[]]
    by_id: dict[str, list[Json]] = {}
    current = sessions[0]
    for row in rows:
        key = identifier(first(row, "sessionId", "session_id"))
        if key in by_id:
            current = by_id[key]
        elif key and (_is_message(row) or row.get("subtype") == "init"):
            if by_id and not row.get("parentUuid") and not _is_subagents(row):
                current = []
                sessions.append(current)
            by_id[key] = current
        current.append(row)
    return sessions


def _read_session(rows: list[Json]) -> Run:
    lines = [row for row in rows if _is_message(row)]
    out_of_order = _has_reply_before_its_cause(lines)
    if not out_of_order and all(instant_ms(line.get("timestamp")) for line in lines):
        lines.sort(key=lambda line: instant_ms(line["timestamp"]) or 0)
    conversation = _converse(lines)
    steps = conversation.steps

    results = [row for row in rows if row.get("type") == "result"]
    result = results[-1] if results else {}
    whole = result if len(results) == 1 else {}  # with several, each covers one prompt
    tokens = _total_tokens(results)
    failed = is_set(result.get("is_error")) or str(result.get("subtype")).startswith("error")
    reported = ReportedTotals(
        tokens=tokens,
        tokens_are_final=tokens > counted_tokens(steps),  # events can keep an early output count
        latency_ms=amount(whole.get("duration_ms"), "duration_ms"),
        cost_usd=dollars(result.get("total_cost_usd"), "total_cost_usd"),
        cost_basis="sdk-estimate",
        unfinished=failed or _stops_in_mid_turn(rows, conversation),
        interruption=_interruption(lines, result),
    )
    delegated = any(step.name in _SUBAGENT_TOOLS and not step.failed for step in steps)
    missing = MissingData(subagents=delegated and not _has_every_subagent(lines))
    if conversation.clock.fault == "mixed-time-zones":
        missing = replace(missing, clock="mixed-time-zones")
    elif out_of_order:
        missing = replace(missing, clock="times-out-of-order")
    return measure(steps, times_ms=conversation.times_ms, reported=reported, missing=missing)


def _is_api_error(line: Json) -> bool:
    return is_set(line.get("isApiErrorMessage")) or is_set(line.get("error"))


def _interruption(lines: list[Json], result: Json) -> Interruption | None:
    """Return the provider's failure, if the main thread's last reply or the result reports one."""
    if status := result.get("api_error_status"):
        return outage_of_call({"status": status, "message": result.get("result")})
    replies = [line for line in lines if line["type"] == "assistant" and not _is_subagents(line)]
    if replies and _is_api_error(replies[-1]):
        return outage_of_call(f"{replies[-1].get('error')} {words_in(replies[-1]['message'])}")
    is_api_error = is_set(result.get("is_error")) and text(result.get("result")).startswith("API ")
    return outage_of_call(result["result"]) if is_api_error else None


def _total_tokens(results: list[Json]) -> int:
    """Return the tokens that a session's result lines report, or 0.

    `usage` covers one prompt, without sub-agents and side calls. `modelUsage` covers everything.
    """
    if not results:
        return 0
    usages = map(mapping, mapping(first(results[-1], "modelUsage", "model_usage")).values())
    of_all_models = sum(
        count(usage.get(key), key) or 0 for usage in usages for key in _MODEL_COUNTS
    )
    of_only_prompt = total_tokens(results[0].get("usage")) if len(results) == 1 else None
    return max(of_only_prompt or 0, of_all_models)


def _stops_in_mid_turn(rows: list[Json], conversation: Conversation) -> bool:
    """Return whether the main thread's last word is a tool's call or result, or an interruption."""
    if conversation.steps and conversation.steps[-1].name == _ANSWER_TOOL:
        return False
    main_thread = [row for row in rows if not _is_subagents(row)]
    for row in reversed(main_thread if any(map(_is_message, main_thread)) else rows):
        if row.get("type") == "result":
            return False
        if not _is_message(row) or row["message"].get("model") == _NO_MODEL:
            continue
        message = row["message"]
        if row["type"] == "assistant":
            return _has_more_to_do(message)
        if anthropic.tool_results(message) or words_in(message).startswith(_INTERRUPTED):
            return True
    return False


def _has_more_to_do(reply: Json) -> bool:
    if reply.get("stop_reason") == "tool_use" or anthropic.tool_calls(reply):
        return True
    kinds = {text(block.get("type")) for block in blocks(reply.get("content"))}
    return kinds == {"thinking"} and not reply.get("stop_reason")


def _has_reply_before_its_cause(lines: list[Json]) -> bool:
    """Return whether a reply or a result is timed before its parent.

    Lines are not strictly in order of time, but a reply or a result follows its parent.
    """
    times_ms = {identifier(line.get("uuid")): instant_ms(line.get("timestamp")) for line in lines}
    for line in lines:
        parent = identifier(line.get("parentUuid"))
        own_ms, parents_ms = times_ms[identifier(line.get("uuid"))], times_ms.get(parent)
        if not (parent and own_ms and parents_ms) or own_ms >= parents_ms - CLOCK_SKEW_MS:
            continue
        if line["type"] == "assistant" or anthropic.tool_results(line["message"]):
            return True
    return False


def _has_every_subagent(lines: list[Json]) -> bool:
    theirs = list(filter(_is_subagents, lines))
    present = {identifier(line.get("agentId")) for line in theirs}
    started = {identifier(dig(line, "toolUseResult", "agentId")) for line in lines} - {""}
    return bool(theirs) and ("" in present or started <= present)  # older logs name no agents


def _converse(lines: list[Json]) -> Conversation:
    """Build the conversation from a log's lines.

    A reply is a line for each of its blocks, under one id; the last has the final usage.
    """
    conversation = Conversation()
    index_by_id: dict[str, int] = {}
    for line in lines:
        reply = anthropic.read_reply(line["message"])
        conversation.clock.stamp(line.get("timestamp"))
        if line["type"] == "assistant":
            if _is_api_error(line):
                conversation.model(failed=True)
            elif reply.id and reply.id in index_by_id:
                conversation.set_usage(index_by_id[reply.id], reply.usage)
            elif reply.model != _NO_MODEL:
                index_by_id[reply.id] = conversation.model(reply.model, reply.usage)
        conversation.add_calls(reply.calls)
        conversation.add_results(reply.results)
    return conversation


FORMAT = Format("claude-code", _matches, _read)
