"""Several conversations in one list of messages: counted whole with a note, or split by case."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, dig, first, identifier, mapping, text
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run, Usage
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.case_from import case_in, named
from agentdiff_action.readers.conversations.langchain_messages import unwrap_message
from agentdiff_action.readers.conversations.repeated_replies import words_in
from agentdiff_action.readers.format import Source

_THREAD_IDS = (
    "conversation_id",
    "conversationId",
    "thread_id",
    "threadId",
    "session_id",
    "sessionId",
)
_AUTHORS = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "request"), "user"),
    **dict.fromkeys(("tool", "function", "function_call_output"), "tool"),
}
_RESPONSE_MARKS = (("choices",), ("candidates",), ("stopReason", "output"), ("role", "usage"))


def read_threads(
    source: Source, rows: list[Json], read: Callable[[list[Json], Json], Run]
) -> list[Run]:
    """Read a list of messages as one run, or as one for each case.

    `read` is given a run's rows, and the top-level object if that speaks of those alone.
    """
    field = source.options.case_from
    by_case = group_rows(rows, lambda row: case_in(row, field)) if field else {}
    if not any(by_case):
        return [_with_note_of_several(read(rows, source.top), rows)]
    parts = [(case, part) for case, own in by_case.items() for part in _conversations(own)]
    top = source.top if len(parts) == 1 else {}
    return [named(_with_note_of_several(read(part, top), part), case) for case, part in parts]


def group_rows(rows: list[Json], key_of: Callable[[Json], str]) -> dict[str, list[Json]]:
    """Group rows by their key.

    A row without a key goes with the row before it, or else with the first to have one.
    """
    keys = [key_of(row) for row in rows]
    current = next(filter(None, keys), "")
    groups: dict[str, list[Json]] = {}
    for key, row in zip(keys, rows, strict=True):
        current = key or current
        groups.setdefault(current, []).append(row)
    return groups


def role_of(message: Json) -> str:
    role = message.get("role")
    return text(role.get("value") if isinstance(role, dict) else role).lower()


def with_response(top: Json, messages: list[Any]) -> list[Any]:
    """Return a request that was logged with its response, as one conversation."""
    response = mapping(top.get("response")) or top
    is_whole = any(all(map(response.get, marks)) for marks in _RESPONSE_MARKS)
    if is_whole and messages and role_of(mapping(messages[-1])) in _AUTHORS:
        return [*messages, response]
    return messages


def refuse_growing_history(conversations: Sequence[list[Any]]) -> None:
    for earlier, later in pairwise(conversations):
        if earlier and len(later) > len(earlier) and later[: len(earlier)] == earlier:
            raise TraceError("repeats one conversation as it grew; save its last state alone")


def _with_note_of_several(run: Run, rows: list[Json]) -> Run:
    count = sum(1 + _count_likely_restarts(part) for part in _conversations(rows))
    if count < 2:
        return run
    return replace(run, notes=(Note(kind="several-traces", count=count), *run.notes))


def _conversations(rows: list[Json]) -> list[list[Json]]:
    """Split where it is certain: by an id, and wherever the opening message comes again."""
    threads = [rows]
    if set().union(*rows).intersection(_THREAD_IDS):
        threads = list(group_rows(rows, lambda row: identifier(first(row, *_THREAD_IDS))).values())
    parts = [part for thread in threads for part in _split_at_opening(thread)]
    refuse_growing_history(parts)
    return [part for part in parts if _has_reply(part)] or [rows]


def _split_at_opening(rows: list[Json]) -> list[list[Json]]:
    author = _author(rows[0]) if rows else ""
    opening = words_in(_fields(rows[0])) if author in ("system", "user") else ""
    if not opening:
        return [rows]
    parts: list[list[Json]] = [[]]
    replied = False
    for row in rows:
        speaker = _author(row)
        if replied and speaker == author and words_in(_fields(row)) == opening:
            parts.append([])
            replied = False
        replied = replied or speaker == "model"
        parts[-1].append(row)
    return parts


def _count_likely_restarts(rows: list[Json]) -> int:
    """Count the system prompts, and the questions without history, that follow a reply."""
    authors = [_author(row) for row in rows]
    restarts = 0
    opening_usage = _usage(rows[authors.index("model")]) if "model" in authors else None
    for number in range(1, len(rows) - 1):
        before, author, after = authors[number - 1 : number + 2]
        if before != "model":
            continue
        if (authors[0], author, after) == ("system", "system", "user"):
            restarts += 1
        elif (author, after) == ("user", "model") and opening_usage:
            last, following = _usage(rows[number - 1]), _usage(rows[number + 1])
            if last and following:
                least_with_history = min(last.input_tokens, opening_usage.total_tokens)
                if 0 < following.input_tokens < least_with_history:
                    restarts += 1
    return restarts


def _has_reply(rows: list[Json]) -> bool:
    return any(_author(row) == "model" for row in rows)


def _author(row: Json) -> str:
    """Return who wrote a row.

    Whole responses have no role, so whatever is no one else's is the model's.
    """
    return _AUTHORS.get(role_of(row) or text(row.get("kind")) or _langchain_type(row), "model")


def _langchain_type(row: Json) -> str:
    kind = row.get("type")
    if kind == "constructor" and isinstance(path := row.get("id"), list) and path:
        kind = path[-1]
    return text(kind).removesuffix("Message").lower()


def _fields(row: Json) -> Json:
    return unwrap_message(row)[1]


def _usage(row: Json) -> Usage | None:
    reported = first(_fields(row), "usage", "usage_metadata", "usageMetadata")
    return read_usage(reported or dig(row, "metadata", "usage"))
