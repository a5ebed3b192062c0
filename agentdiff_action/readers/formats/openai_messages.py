"""OpenAI Chat Completions messages, bare or with whole responses among them."""

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, dollars, mapping, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers import openai_chat
from agentdiff_action.providers.messages import Reply
from agentdiff_action.providers.usage import read_usage, stated_cost_usd
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import (
    AddMessage,
    converse,
    measure_with_usage,
    read_message_list,
    stream_chunks,
    unknown_role,
    usage_in,
)
from agentdiff_action.readers.conversations.threads import role_of
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.measure import NOTHING_REPORTED, ReportedTotals
from agentdiff_action.readers.unread import check_prompt, check_reply

_PROMPT_ROLES = ("system", "developer", "user")
_RESULT_ROLES = ("tool", "function")
_ROLES = (*_PROMPT_ROLES, *_RESULT_ROLES, "assistant")


def read_messages(
    source: Source, add: AddMessage, reported: ReportedTotals = NOTHING_REPORTED
) -> Run:
    """Read messages that are known to be one run, as a harness's are."""
    conversation = converse(source.rows, source.top, add)
    return measure_with_usage(conversation, usage_in(source.top), reported)


def add_message(conversation: Conversation, message: Json) -> None:
    role = role_of(message)
    if choices := blocks(message.get("choices")):
        if "delta" in choices[0] and "message" not in choices[0]:
            raise stream_chunks()
        _add_reply(conversation, openai_chat.read_reply(message), message)
    elif role == "assistant":
        _add_reply(conversation, _bare_reply(message), message)
    elif role in _RESULT_ROLES:
        conversation.add_results(openai_chat.tool_results(message))
    elif role in _PROMPT_ROLES:
        conversation.add_prompt()
        check_prompt(conversation, message)
    else:
        raise unknown_role()


def _bare_reply(message: Json) -> Reply:
    """Return an assistant's message, with any fields copied onto it from the response."""
    return Reply(
        id=text(message.get("id")),
        model=text(message.get("model")),
        usage=read_usage(message.get("usage"), message.get("service_tier")),
        cost_usd=stated_cost_usd(message.get("usage")),
        content=message,
        calls=openai_chat.tool_calls(message),
    )


def _add_reply(conversation: Conversation, reply: Reply, row: Json) -> None:
    if not reply.calls:
        check_reply(conversation, mapping(reply.content))
    litellm = mapping(row.get("_hidden_params")) or row
    if cost_usd := dollars(row.get("cost"), "cost"):
        reply = replace(reply, cost_usd=cost_usd)
    elif not reply.cost_usd and "response_cost" in litellm:
        reply = replace(reply, cost_usd=dollars(litellm["response_cost"], "response_cost"))
        conversation.costs_are_estimates = True
    conversation.add_reply(reply, provider=litellm.get("custom_llm_provider"))


def _matches(source: Source) -> bool:
    return source.opens_with(lambda row: role_of(row) in _ROLES or "choices" in row)


def _read(source: Source) -> list[Run]:
    return read_message_list(source, add_message)


FORMAT = Format("openai-chat", _matches, _read, general=True)
