"""Anthropic Messages, bare or with whole responses as the assistant's turns."""

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, dollars
from agentdiff_action.model.run import Run
from agentdiff_action.providers import anthropic
from agentdiff_action.providers import openai_chat as openai_api
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import read_message_list
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats import openai_messages
from agentdiff_action.readers.unread import check_kinds, kind_of

_TOOL_BLOCKS = ("tool_use", "tool_result")


def add_message(conversation: Conversation, message: Json) -> None:
    if message.get("role") != "assistant":
        openai_messages.add_message(conversation, message)
        conversation.add_results(anthropic.tool_results(message))
        return
    reply = anthropic.read_reply(message)
    calls = [*openai_api.tool_calls(message), *reply.calls]  # gateways mix the two spellings
    kinds = map(kind_of, blocks(message.get("content")))
    check_kinds(conversation, [kind for kind in kinds if not _is_about_tools(kind)])
    cost_usd = dollars(message.get("cost"), "cost") or reply.cost_usd
    conversation.add_reply(replace(reply, calls=calls, cost_usd=cost_usd), in_pieces=True)


def _is_about_tools(kind: str) -> bool:
    return kind.endswith((*_TOOL_BLOCKS, "tool_listing", "tool_reference"))


def _matches(source: Source) -> bool:
    marks = source.marks
    return "stop_reason" in marks.message_keys or any(
        kind.endswith(_TOOL_BLOCKS) for kind in marks.content_kinds
    )


def _read(source: Source) -> list[Run]:
    return read_message_list(source, add_message)


FORMAT = Format("anthropic", _matches, _read, dialect_of=openai_messages.FORMAT)
