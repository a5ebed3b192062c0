"""opencode: the output of `opencode export`, or the events of `opencode run --format json`."""

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    blocks,
    count,
    dig,
    dollars,
    fingerprint,
    first,
    instant_ms,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run, Step, Usage
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.conversations.threads import group_rows
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.interruptions import outage_of_call
from agentdiff_action.readers.measure import MissingData, ReportedTotals, measure
from agentdiff_action.readers.several_runs import each_or_whole
from agentdiff_action.readers.tool_failures import result_failed

_SUBAGENT_TOOLS = ("task", "subagent")
_ANSWER_TOOL = "StructuredOutput"


class _Session:
    """A model call is the parts from a `step-start` to its `step-finish`."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.times_ms: list[float] = []
        self.in_mid_turn = False
        self.error: object = None  # of the latest model call
        self._open_call: int | None = None

    def add_part(self, part: Json, info: Json, time_ms: float | None = None) -> None:
        """Add one part. `info` is the part's message, which events do not give."""
        kind = part.get("type")
        if kind == "step-start":
            self._open(info, time_ms)
        elif kind == "step-finish":
            self._finish(part, info, time_ms)
        elif kind == "retry":
            self._add_failed_attempt(info)
        elif kind == "tool":
            self.steps.append(_tool_step(part))

    def add_error(self, error: object, info: Json) -> None:
        if dig(error, "name") != "MessageAbortedError":  # the user's doing, not the model's
            index = self._open(info, None) if self._open_call is None else self._open_call
            self.steps[index] = replace(self.steps[index], failed=True)
        self._open_call = None
        self.in_mid_turn = True
        self.error = error

    def _open(self, info: Json, time_ms: float | None) -> int:
        self._open_call = len(self.steps)
        self.error = None
        self.in_mid_turn = True
        self.steps.append(replace(_model_step(info), start_ms=time_ms))
        return self._open_call

    def _finish(self, part: Json, info: Json, time_ms: float | None) -> None:
        index = self._open(info, None) if self._open_call is None else self._open_call
        self.steps[index] = replace(
            self.steps[index],
            end_ms=time_ms,
            usage=_usage(mapping(part.get("tokens"))),
            cost_usd=dollars(part.get("cost"), "cost") or None,
            failed=part.get("reason") == "error",
        )
        self._open_call = None
        self.in_mid_turn = (
            part.get("reason") == "tool-calls" and self.steps[-1].name != _ANSWER_TOOL
        )

    def _add_failed_attempt(self, info: Json) -> None:
        """Add a failed attempt, before the call that then succeeded."""
        index = len(self.steps) if self._open_call is None else self._open_call
        self.steps.insert(index, replace(_model_step(info), failed=True))
        if self._open_call is not None:
            self._open_call += 1


def _matches(source: Source) -> bool:
    return source.opens_with(lambda row: _is_event(row) or _is_message(row) or _is_flat(row))


def _is_event(row: Json) -> bool:
    return "sessionID" in row and "type" in row and ("part" in row or "error" in row)


def _is_message(row: Json) -> bool:
    return "parts" in row and "role" in mapping(row.get("info"))


def _is_flat(row: Json) -> bool:
    """Return whether a row is a message of opencode's version 2.

    Version 2 has no `info` or `parts`, and a message for each model call.
    """
    is_turn = row.get("type") in ("user", "assistant", "compaction")
    return is_turn and "role" not in row and "created" in mapping(row.get("time"))


def _as_version_1(message: Json) -> Json:
    if message["type"] == "compaction":  # a model wrote its summary
        message = message | {"type": "assistant", "finish": "stop"}
    model = mapping(message.get("model"))
    names = {"modelID": model.get("id"), "providerID": model.get("providerID")}
    parts = [part | {"tool": part.get("name")} for part in blocks(message.get("content"))]
    return {"info": message | names | {"role": message["type"]}, "parts": parts}


def _read(source: Source) -> list[Run]:
    sessions = group_rows(source.rows, lambda row: text(row.get("sessionID")))
    return each_or_whole([(_read_session(rows), rows) for rows in sessions.values()], source)


def _read_session(rows: list[Json]) -> Run:
    session = _Session()
    for row in once_each(rows):
        if _is_message(row) or _is_flat(row):
            _add_message(session, row if _is_message(row) else _as_version_1(row))
            continue
        if "tokens" in row or blocks(row.get("content")):
            raise TraceError("has a reply of a kind that opencode does not write; export it again")
        time_ms = instant_ms(row.get("timestamp"))
        if time_ms:
            session.times_ms.append(time_ms)
        if row.get("type") == "error":
            session.add_error(row.get("error"), {})
        else:
            session.add_part(mapping(row.get("part")), {}, time_ms)
    delegated = any(step.name in _SUBAGENT_TOOLS and not step.failed for step in session.steps)
    return measure(
        session.steps,
        times_ms=session.times_ms,
        reported=ReportedTotals(
            unfinished=session.in_mid_turn,
            interruption=outage_of_call(session.error),
            cost_basis="sdk-estimate",
        ),
        missing=MissingData(subagents=delegated, usage_hint="opencode-step-finish"),
    )


def _add_message(session: _Session, message: Json) -> None:
    info = message["info"]
    for edge in ("created", "completed"):
        if time_ms := instant_ms(dig(info, "time", edge)):
            session.times_ms.append(time_ms)
    if info["role"] != "assistant":
        session.in_mid_turn = True
        return
    parts = records(message["parts"], "parts")
    has_marks = any(text(part.get("type")).startswith("step-") for part in parts)
    if (parts or info.get("finish")) and not has_marks:
        parts = _as_one_step(parts, info)
    for part in parts:
        session.add_part(part, info)
    if is_set(info.get("error")):
        session.add_error(info["error"], info)
    elif not parts:  # killed before the model began to answer
        session.in_mid_turn = True


def _as_one_step(parts: list[Json], info: Json) -> list[Json]:
    """Add the step's marks to a reply that was saved without them, from its message's figures."""
    parts = [{"type": "step-start"}, *parts]
    never_ended = "created" in mapping(info.get("time")) and not (
        info.get("finish") or info["time"].get("completed")
    )
    if not (is_set(info.get("error")) or never_ended):
        parts.append(info | {"type": "step-finish", "reason": info.get("finish")})
    return parts


def _model_step(info: Json) -> Step:
    return Step(kind="model", name=text(info.get("modelID")), provider=text(info.get("providerID")))


def _tool_step(part: Json) -> Step:
    state = mapping(part.get("state"))
    times = mapping(state.get("time") or part.get("time"))
    return Step(
        kind="tool",
        name=text(part.get("tool")),
        # A call that cannot be parsed is handed to a tool of this name.
        failed=state.get("status") == "error"
        or part.get("tool") == "invalid"
        or result_failed(first(state, "output", "content")),
        start_ms=instant_ms(first(times, "start", "created")),
        end_ms=instant_ms(first(times, "end", "completed")),
        arguments_id=fingerprint(state.get("input")),
    )


def _usage(tokens: Json) -> Usage | None:
    """Return a step's usage.

    The five counts overlap only in old versions, which the total corrects.
    """
    fresh, output, reasoning, total = (
        count(tokens.get(key), key) or 0 for key in ("input", "output", "reasoning", "total")
    )
    cached, written = (count(dig(tokens, "cache", key), key) or 0 for key in ("read", "write"))
    sent = fresh + cached + written
    if not sent:
        return Usage(total_tokens=total) if total else None
    if total < sent:
        total = sent + output + reasoning
    return Usage(
        total_tokens=total,
        input_tokens=sent,
        output_tokens=total - sent,
        cached_tokens=cached,
        cache_write_tokens=written,
    )


FORMAT = Format("opencode", _matches, _read)
