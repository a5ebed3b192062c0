"""A list of LangChain messages → steps, whether they are whole or the chunks of a stream."""

from typing import Any

from agentdiff_action.json_values import Json, blocks, identifier, mapping, records, text
from agentdiff_action.providers import anthropic, openai_responses
from agentdiff_action.providers import openai_chat as openai_api
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.langchain_messages import (
    message_model,
    message_usage,
    refuse_stringified,
    unwrap_message,
)
from agentdiff_action.readers.formats import openai_messages

_PROMPT_ROLES = ("user", "human", "system")
_RUN_BY_THE_CLIENT = (
    "tool_use",
    "tool_call",
    "invalid_tool_call",
    "function_call",
    "custom_tool_call",
    "computer_call",
    "apply_patch_call",
    "local_shell_call",
)


def listed_messages(messages: object) -> list[Json]:
    if not isinstance(messages, list):
        return records(messages, "messages")
    refuse_stringified(messages)
    if list in map(type, messages):
        messages = [without_tuple(message) for message in messages]
    return records(messages, "messages")


def without_tuple(message: Any) -> Any:
    """Return a message that may be wrapped in a tuple.

    A prompt can stay as it was typed, `("user", "text")`, and a stream pairs each message with its
    metadata.
    """
    if not isinstance(message, list) or len(message) != 2:
        return message
    if message[0] in _PROMPT_ROLES:
        return {"role": "system" if message[0] == "system" else "user", "content": message[1]}
    return message[0] if "langgraph_node" in mapping(message[1]) else message


def converse(messages: list[Json]) -> Conversation:
    conversation = Conversation()
    for role, fields in _each_reply_once(messages):
        if role == "ai":
            _add_reply(conversation, fields)
        elif role == "tool":
            conversation.answer(
                fields.get("tool_call_id"),
                fields.get("content"),
                name=fields.get("name"),
                failed=fields.get("status") == "error",
            )
        elif role is None:
            openai_messages.add_message(conversation, fields)
    return conversation


def _each_reply_once(messages: list[Json]) -> list[tuple[str | None, Json]]:
    """Return the messages, with each reply's chunks and copies joined.

    A reply's chunks share its id, and so does the reply when it is saved again.
    """
    found: list[tuple[str | None, Json]] = []
    position_by_id: dict[str, int] = {}
    chunks_at: dict[int, list[Json]] = {}
    for message in messages:
        role, fields = unwrap_message(message)
        if role != "ai":
            position_by_id.pop("", None)  # chunks without an id belong together while adjacent
            found.append((role, fields))
            continue
        key = identifier(fields.get("id"))
        position = position_by_id.get(key)
        if _is_chunk(message, fields):
            if position in chunks_at:
                chunks_at[position].append(fields)
                continue
            if _only_announces(fields):
                continue
            chunks_at[len(found)] = [fields]
        elif (
            key
            and position is not None
            and (position in chunks_at or _is_same_call(found[position][1], fields))
        ):
            chunks_at.pop(position, None)
            found[position] = (role, fields)
            continue
        position_by_id[key] = len(found)
        found.append((role, fields))
    for position, chunks in chunks_at.items():
        if len(chunks) > 1:
            found[position] = ("ai", _joined(chunks))
    return found


def _is_chunk(message: Json, fields: Json) -> bool:
    return "tool_call_chunks" in fields or "AIMessageChunk" in (
        message.get("type"),
        fields.get("type"),
    )


def _only_announces(chunk: Json) -> bool:
    """Return whether a chunk only opens a stream.

    A stream from the Responses API opens with an empty chunk, under an id of its own.
    """
    is_empty = not any(chunk.get(key) for key in ("content", "tool_call_chunks", "usage_metadata"))
    return is_empty and text(chunk.get("id")).startswith("resp_")


def _is_same_call(earlier: Json, fields: Json) -> bool:
    """Return whether a message comes from the same model call as an earlier one.

    A node may hand a reply back edited, under its id. Its usage shows that no model ran.
    """
    usage = fields.get("usage_metadata")
    return earlier == fields or (bool(usage) and usage == earlier.get("usage_metadata"))


def _joined(chunks: list[Json]) -> Json:
    """Join a reply's chunks into one message.

    LangChain parses each chunk's piece of the arguments alone, into calls that are none.
    """
    calls: list[Json] = []
    open_calls: dict[str, Json] = {}
    usage: Json = {}
    metadata: Json = {}
    for chunk in chunks:
        _add_counts(usage, mapping(chunk.get("usage_metadata")))
        metadata |= mapping(chunk.get("response_metadata"))
        for piece in blocks(chunk.get("tool_call_chunks")):
            index = identifier(piece.get("index"))
            call = open_calls.get(index)
            if call is None or (
                piece.get("name") and piece.get("id") not in (None, "", call["id"])
            ):
                call = open_calls[index] = {"id": piece.get("id"), "name": "", "args": ""}
                calls.append(call)
            call["name"] = call["name"] or piece.get("name")
            call["args"] += text(piece.get("args"))
    if not calls:
        calls = [call for chunk in chunks for call in blocks(chunk.get("tool_calls"))]
    return {"tool_calls": calls, "usage_metadata": usage, "response_metadata": metadata}


def _add_counts(total: Json, counts: Json) -> None:
    """Add a chunk's counts to the total."""
    for key, value in counts.items():
        so_far = total.get(key)
        if isinstance(value, dict):
            total[key] = mapping(so_far)
            _add_counts(total[key], value)
        elif isinstance(value, int) and isinstance(so_far, int):
            total[key] = so_far + value
        elif value:
            total[key] = value


def _add_reply(conversation: Conversation, fields: Json) -> None:
    if metadata := fields.get("response_metadata"):
        provider = mapping(metadata).get("model_provider")
        conversation.model(message_model(fields), message_usage(fields), provider=provider)
    else:
        conversation.model(usage=read_usage(fields.get("usage_metadata")))
    if isinstance(fields.get("content"), list):
        _add_hosted_tools(conversation, blocks(fields["content"]))
    calls, invalid = fields.get("tool_calls"), fields.get("invalid_tool_calls")
    for call in records(calls, "tool_calls"):
        conversation.ask(call.get("id"), call.get("name"), call.get("args"))
    if invalid:
        for call in records(invalid, "invalid_tool_calls"):
            conversation.ask(call.get("id"), call.get("name"), call.get("args"), failed=True)
    elif not calls:  # older messages keep only the provider's spelling
        conversation.add_calls(openai_api.tool_calls(mapping(fields.get("additional_kwargs"))))
        uses = [block for block in blocks(fields.get("content")) if block.get("type") == "tool_use"]
        conversation.add_calls(anthropic.tool_calls({"content": uses}))
        conversation.check_text(fields.get("content"))


def _add_hosted_tools(conversation: Conversation, content: list[Json]) -> None:
    """Add the calls of tools that the provider ran.

    Tools that the provider runs are not among `tool_calls`, but only in the content.
    """
    for block in content:
        kind = text(block.get("type"))
        if kind == "server_tool_call":  # LangChain's own spelling
            conversation.ask(block.get("id"), block.get("name"), block.get("args"))
        elif kind == "server_tool_result":
            conversation.answer(
                block.get("tool_call_id"), None, failed=block.get("status") == "error"
            )
        elif kind not in _RUN_BY_THE_CLIENT:
            conversation.add_calls(anthropic.tool_calls({"content": [block]}))
            conversation.add_results(anthropic.tool_results({"content": [block]}))
            conversation.add_calls(openai_responses.tool_calls(block))
    conversation.expect_no_results()
