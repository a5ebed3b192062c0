"""Bedrock Converse messages, bare or with whole responses among them. Strands uses them too."""

from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, count, dig, mapping, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers import bedrock
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import read_message_list, unknown_role
from agentdiff_action.readers.conversations.threads import role_of
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats import openai_messages
from agentdiff_action.readers.harnesses.common import load_part
from agentdiff_action.readers.several_runs import counted_whole
from agentdiff_action.readers.unread import check_kinds, kind_of

_TOOL_BLOCKS = frozenset({"toolUse", "toolResult"})


def _matches(source: Source) -> bool:
    if not source.items:
        return _is_strands_result(source.top) or _is_strands_session(source.top)
    if source.opens_with(_is_stored_by_strands):
        return True
    marks = source.marks
    if not _TOOL_BLOCKS.isdisjoint(marks.content_kinds):
        return True
    if "stopReason" in marks.row_keys and source.any_row(_is_response):
        return True
    return "metadata" in marks.message_keys and source.any_row(_has_strands_usage)


def _is_response(row: Json) -> bool:
    return isinstance(dig(row, "output", "message"), dict)


def _has_strands_usage(message: Json) -> bool:
    is_untyped = any("type" not in block for block in blocks(message.get("content")))
    return is_untyped and "inputTokens" in mapping(dig(message, "metadata", "usage"))


def _is_stored_by_strands(row: Json) -> bool:
    return "redact_message" in row and "role" in mapping(row.get("message"))


def _is_strands_result(top: Json) -> bool:
    return "stop_reason" in top and "role" in mapping(top.get("message")) and "messages" not in top


def _is_strands_session(top: Json) -> bool:
    return top.get("session_type") == "AGENT" and "session_id" in top and "messages" not in top


def _read(source: Source) -> list[Run]:
    if _is_strands_session(source.top):
        return [_read_session(source.path)]
    if dig(source.top, "conversation_manager_state", "removed_message_count"):
        raise TraceError(
            "holds only the latest messages of a Strands agent; "
            "give it a `NullConversationManager`, or save its spans"
        )
    if not source.items:
        raise TraceError("holds only the last message of a Strands agent; save `agent.messages`")
    if _is_stored_by_strands(source.top):
        raise TraceError("holds only one message of a Strands session; name its whole folder")
    rows = [row["message"] if _is_stored_by_strands(row) else row for row in source.rows]
    return read_message_list(source, _add_row, rows)


def _read_session(path: Path | None) -> Run:
    """Read a Strands session.

    Its folder has a file for each message of each agent.
    """
    runs = []
    for folder in sorted(path.parent.glob("agents/*/messages")) if path else ():
        stored = [load_part(file, "a message") for file in folder.glob("message_*.json")]
        by_place = {count(each.get("message_id"), "message_id"): each for each in stored}
        if by_place.keys() != set(range(len(stored))):
            raise TraceError("is a Strands session that is missing messages; copy its folder whole")
        if rows := [mapping(by_place[place].get("message")) for place in range(len(stored))]:
            runs += read_message_list(Source(), _add_row, rows)
    if not runs:
        raise TraceError("is a Strands session without messages; copy its `agents` folder too")
    return counted_whole(runs)


def _add_row(conversation: Conversation, row: Json) -> None:
    role = role_of(row)
    if _is_response(row):
        _add_response(conversation, row, provider="bedrock")
    elif role == "assistant":  # Strands keeps every provider's replies in this shape
        usage = dig(row, "metadata", "usage") or row.get("usage")
        _add_response(conversation, {"output": {"message": row}, "usage": usage}, provider="")
    elif role in ("user", "system"):
        conversation.add_prompt()
        conversation.add_results(bedrock.tool_results(row))
    else:
        raise unknown_role()


def _add_response(conversation: Conversation, response: Json, provider: str) -> None:
    content = blocks(dig(response, "output", "message", "content"))
    check_kinds(conversation, [kind_of(part) for part in content if _TOOL_BLOCKS.isdisjoint(part)])
    request_id = text(dig(response, "ResponseMetadata", "RequestId"))
    conversation.add_reply(replace(bedrock.read_reply(response), id=request_id), provider=provider)


FORMAT = Format("bedrock", _matches, _read, dialect_of=openai_messages.FORMAT)
