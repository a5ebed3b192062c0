"""Gemini's `contents`, bare or with whole responses among them."""

from agentdiff_action.json_values import Json, blocks, dig, first, records
from agentdiff_action.model.run import Run
from agentdiff_action.providers import gemini
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import read_message_list, unknown_role
from agentdiff_action.readers.conversations.threads import role_of, with_response
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.unread import check_kinds, kind_of

_OTHER_ROLES = ("", "user", "system", "function", "tool")
_AUTOMATIC_HISTORY = ("automatic_function_calling_history", "automaticFunctionCallingHistory")


def _matches(source: Source) -> bool:
    if not source.items:
        return any(map(_is_content, blocks(source.top.get("contents"))))
    return source.opens_with(lambda row: _is_content(row) or _is_response(row))


def _is_content(row: Json) -> bool:
    """Return whether a row is a Gemini content. Other formats' parts have a type."""
    parts = row.get("parts")
    if "role" not in row or not parts or not isinstance(parts, list | dict):
        return False
    return not any("type" in part or "kind" in part for part in blocks(_as_list(parts)))


def _as_list(parts: object) -> list[object]:
    return parts if isinstance(parts, list) else [parts]


def _spelled_out(row: Json) -> Json:
    """Return a row with its parts as a list of objects.

    The API also takes one part without its list, and its SDKs a text without its part.
    """
    if row.get("parts") is None:
        return row
    parts = _as_list(row["parts"])
    return row | {"parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def _is_response(row: Json) -> bool:
    candidates = blocks(row.get("candidates"))
    return bool(candidates) and bool(
        dig(candidates[0], "content", "parts") or _finish_reason(candidates[0])
    )


def _read(source: Source) -> list[Run]:
    listed = source.rows or with_response(
        source.top, records(source.top.get("contents"), "contents")
    )
    rows: list[Json] = []
    for row in map(_spelled_out, listed):
        for each in (*_automatic_turns(row), row):
            if rows and _continues(rows[-1], each):
                _extend(rows[-1], each)
            else:
                rows.append(_as_response(each) if _is_from_model(each) else each)
    return read_message_list(source, _add_row, rows)


def _automatic_turns(response: Json) -> list[Json]:
    """Return the turns that the SDK took by itself.

    The SDK can run the tools itself, and then lists those turns on its last response.
    """
    turns: list[Json] = []
    for content in blocks(first(response, *_AUTOMATIC_HISTORY)):
        if role_of(content) == "model" or gemini.tool_results(content):
            turns.append(content)
        else:  # what came before the last question is the history that was sent
            turns.clear()
    return turns


def _is_from_model(row: Json) -> bool:
    return role_of(row) in ("model", "assistant") or "candidates" in row


def _as_response(row: Json) -> Json:
    """Return a copy that `_extend` may change.

    A bare content keeps its role, to show what it was.
    """
    candidate = _candidate(row)
    parts = records(dig(candidate, "content", "parts"), "parts")
    return row | {"candidates": [candidate | {"content": {"parts": parts}}]}


def _continues(response: Json, row: Json) -> bool:
    """Return whether a row is a further chunk of this response.

    A stream leaves a response for each chunk, and a streamed chat a content for each.
    """
    if not (_is_from_model(response) and _is_from_model(row)):
        return False
    if ("role" in response) != ("role" in row):
        return False  # a response beside its own content
    ids = {first(each, "responseId", "response_id") for each in (response, row) if _has_id(each)}
    if len(ids) > 1:
        return False
    if _finish_reason(_candidate(response)):  # its usage may still follow, in a chunk of its own
        return bool(ids) and not any(map(_says_anything, _parts(row)))
    return True


def _extend(response: Json, row: Json) -> None:
    candidate = _candidate(response)
    parts = candidate["content"]["parts"]
    parts += _parts(row)
    candidate |= {key: value for key, value in _candidate(row).items() if value}
    response |= {key: value for key, value in row.items() if value}
    response["candidates"] = [candidate | {"content": {"parts": parts}}]


def _add_row(conversation: Conversation, row: Json) -> None:
    if _is_from_model(row):
        reply = gemini.read_reply(row)
        check_kinds(conversation, [kind_of(part) for part in _parts(row) if _is_unread(part)])
        conversation.add_reply(reply)
        if all(call.name.startswith("google_search") for call in reply.calls):
            conversation.expect_no_results()
    elif role_of(row) in _OTHER_ROLES and "parts" in row:
        conversation.add_prompt()
        conversation.add_results(gemini.tool_results(row))
    else:
        raise unknown_role()


def _is_unread(part: Json) -> bool:
    content = {"parts": [part]}
    return not (gemini.tool_calls(content) or gemini.tool_results(content))


def _candidate(row: Json) -> Json:
    if "candidates" not in row:
        return {"content": {"parts": row.get("parts")}}
    return next(iter(blocks(row["candidates"])), {})


def _parts(row: Json) -> list[Json]:
    return blocks(dig(_candidate(row), "content", "parts"))


def _says_anything(part: Json) -> bool:
    return any(part.values())


def _has_id(row: Json) -> bool:
    return isinstance(first(row, "responseId", "response_id"), str)


def _finish_reason(candidate: Json) -> object:
    return first(candidate, "finishReason", "finish_reason")


FORMAT = Format("gemini", _matches, _read)
