"""Microsoft Agent Framework: a response, a session or their messages, from Python or .NET."""

from typing import Any

from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    first,
    identifier,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run, Usage, tool_key
from agentdiff_action.providers.messages import Reply, ToolCall, ToolResult
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import (
    read_message_list,
    stream_chunks,
    unknown_role,
)
from agentdiff_action.readers.conversations.threads import role_of
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.unread import check_kinds

_NO_STEPS = ("usage", "error", "hostedvectorstore", "oauthconsentrequest", "shellcommandoutput")


def _matches(source: Source) -> bool:
    return _messages_in(source).opens_with(lambda row: _is_message(row) or _is_pascal_case(row))


def _is_pascal_case(row: Json) -> bool:
    """Return whether a message has .NET's default spelling of its keys."""
    return "Role" in row and isinstance(row.get("Contents"), list)


def _is_message(row: Json) -> bool:
    return "role" in row and isinstance(row.get("contents"), list)


def _messages_in(source: Source) -> Source:
    """Return the source's messages.

    A session keeps the messages in its state, under the name of its history's provider.
    """
    top = source.top
    state = top.get("state") if top.get("type") == "session" else top.get("stateBag")
    if not state and "Messages" not in top:
        return source
    histories = [blocks(dig(held, "messages")) for held in mapping(state).values()]
    messages = max(histories, key=len, default=blocks(top.get("Messages")))
    return Source(items=messages) if messages else source


def _read(source: Source) -> list[Run]:
    rows = _messages_in(source).rows
    if any(map(_is_pascal_case, rows)):
        source, rows = replace(source, top=_camel_case(source.top)), _camel_case(rows)
    return read_message_list(source, _add_message, rows)


def _camel_case(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _camel_case(item) for key, item in value.items()}
    return list(map(_camel_case, value)) if isinstance(value, list) else value


def _add_message(conversation: Conversation, message: Json) -> None:
    if text(message.get("type")).endswith("_update"):
        raise stream_chunks()
    role, contents = role_of(message), records(message.get("contents"), "contents")
    results = [_result(item) for item in contents if _kind(item).endswith("result")]
    if role == "assistant" and (len(results) < len(contents) or not contents):
        conversation.add_reply(_reply(message, contents, results))
        check_kinds(conversation, [kind for kind in map(_kind, contents) if _is_unread(kind)])
    elif role in ("assistant", "tool", "user", "system", "developer"):
        conversation.add_prompt()
        conversation.add_results(results)
    else:
        raise unknown_role()


def _reply(message: Json, contents: list[Json], results: list[ToolResult]) -> Reply:
    calls = []
    for item in contents:
        if _kind(item).endswith("call"):
            calls.append(_call(item))
        elif _kind(item).endswith("approvalrequest"):
            calls.append(_call(mapping(first(item, "function_call", "functionCall", "toolCall"))))
    return Reply(
        id=text(first(message, "message_id", "messageId")),
        usage=_usage(contents),
        content=contents,
        calls=calls,
        results=results,
        failed=any(_kind(item) == "error" for item in contents),
    )


def _call(item: Json) -> ToolCall:
    """Return an item as a tool call.

    A hosted tool has no name but its type, such as `code_interpreter_tool_call`.
    """
    name = text(first(item, "name", "tool_name", "toolName"))
    return ToolCall(
        id=identifier(first(item, "call_id", "callId")),
        name=name or text(item.get("type")).removesuffix("_tool_call"),
        arguments=first(item, "arguments", "inputs", "commands"),
        failed=is_set(item.get("exception")),
    )


def _result(item: Json) -> ToolResult:
    return ToolResult(
        call_id=identifier(first(item, "call_id", "callId")),
        content=first(item, "result", "output", "items"),
        failed=is_set(item.get("exception")) or item.get("status") == "failed",
    )


def _usage(contents: list[Json]) -> Usage | None:
    for item in reversed(contents):
        if _kind(item) == "usage":
            return read_usage(first(item, "usage_details", "details"))
    return None


def _is_unread(kind: str) -> bool:
    is_about_tools = kind.endswith(("call", "result", "approvalrequest", "approvalresponse"))
    return not is_about_tools and kind not in _NO_STEPS


def _kind(item: Json) -> str:
    """Return an item's type in one spelling.

    Python's `function_call` and .NET's `functionCall` both become `functioncall`.
    """
    return tool_key(text(first(item, "type", "$type")))


FORMAT = Format("agent-framework", _matches, _read)
