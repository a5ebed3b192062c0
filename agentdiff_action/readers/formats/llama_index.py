"""LlamaIndex's chat messages, whose content is a list of `blocks`."""

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, identifier, mapping, records, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers import openai_chat
from agentdiff_action.providers.messages import Reply, ToolCall
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import read_message_list, unknown_role
from agentdiff_action.readers.conversations.repeated_replies import words_in
from agentdiff_action.readers.conversations.threads import role_of
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.unread import check_kinds, kind_of


def _matches(source: Source) -> bool:
    if not source.items:  # what `agent.run()` returns
        return "current_agent_name" in source.top and "blocks" in mapping(
            source.top.get("response")
        )
    return source.opens_with(_is_message)


def _is_message(row: Json) -> bool:
    """Return whether a row is a LlamaIndex message.

    Before `blocks`, a message had `content`, and kept its calls in `additional_kwargs`.
    """
    if "role" not in row or "type" in row or "tool_calls" in row:
        return False
    return isinstance(row.get("blocks"), list) or isinstance(row.get("additional_kwargs"), dict)


def _read(source: Source) -> list[Run]:
    if not source.items:
        raise TraceError(
            "holds only the last message of a LlamaIndex agent; save the messages of its memory"
        )
    return read_message_list(source, _add_message)


def _add_message(conversation: Conversation, message: Json) -> None:
    role, extras = role_of(message), mapping(message.get("additional_kwargs"))
    parts = records(message.get("blocks"), "blocks")
    said = words_in(parts or message.get("content"))
    if role in ("assistant", "model", "chatbot"):
        calls = [_call(part) for part in parts if kind_of(part) == "tool_call"]
        check_kinds(conversation, [kind for kind in map(kind_of, parts) if kind != "tool_call"])
        usage = read_usage(extras.get("usage") or extras)
        calls = calls or openai_chat.tool_calls(extras)
        conversation.add_reply(Reply(usage=usage, content=said, calls=calls))
    elif role in ("tool", "function"):
        conversation.answer(extras.get("tool_call_id"), said, name=extras.get("name"))
    elif role in ("user", "system", "developer"):
        conversation.add_prompt()
    else:
        raise unknown_role()


def _call(block: Json) -> ToolCall:
    return ToolCall(
        id=identifier(block.get("tool_call_id")),
        name=text(block.get("tool_name")),
        arguments=block.get("tool_kwargs"),
    )


FORMAT = Format("llamaindex", _matches, _read)
