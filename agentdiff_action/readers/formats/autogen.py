"""AutoGen AgentChat: a task's result, its messages, or a team's saved state."""

from agentdiff_action.json_values import Json, dig, is_set, mapping, records, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import with_note_of_open_end
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.measure import MissingData

_REPLIES = ("TextMessage", "StructuredMessage")


def _matches(source: Source) -> bool:
    return bool(_team_thread(source.top) or _response(source.top)) or source.opens_with(_is_message)


def _is_message(row: Json) -> bool:
    if "source" not in row:
        return False
    return "models_usage" in row or text(row.get("type")).endswith(("TextMessage", "Event"))


def _team_thread(top: Json) -> list[Json]:
    """Return the messages in a team's saved state.

    The manager's thread is the run; each agent's `llm_context` only repeats it.
    """
    threads = (dig(state, "message_thread") for state in mapping(top.get("agent_states")).values())
    return records(next(filter(None, threads), None), "message_thread")


def _response(top: Json) -> list[Json]:
    """Return what one agent's `on_messages` returns."""
    if "source" not in mapping(top.get("chat_message")):
        return []
    return [*records(top.get("inner_messages"), "inner_messages"), top["chat_message"]]


def _read(source: Source) -> list[Run]:
    messages = once_each(_team_thread(source.top) or _response(source.top) or source.rows)
    # People and code executors write text messages too, so go by who is known to be a model.
    models = {text(message.get("source")) for message in messages if _is_model_call(message)}
    conversation = Conversation()
    for message in messages:
        kind, content = text(message.get("type")), message.get("content")
        if kind not in ("ThoughtEvent", "ModelClientStreamingChunkEvent"):  # parts of the next call
            conversation.clock.stamp(message.get("created_at"))
        is_reply = kind.startswith(_REPLIES) and text(message.get("source")) in models
        if _is_model_call(message) or is_reply:
            conversation.model(usage=read_usage(message.get("models_usage")))
        if kind == "ToolCallRequestEvent":
            for call in records(content, "content"):
                conversation.ask(call.get("id"), call.get("name"), call.get("arguments"))
        elif kind == "ToolCallExecutionEvent":
            for result in records(content, "content"):
                conversation.answer(
                    result.get("call_id"),
                    result.get("content"),
                    name=result.get("name"),
                    failed=is_set(result.get("is_error")),
                )
    run = conversation.measure(missing=MissingData(usage_hint="autogen-stream-usage"))
    return [with_note_of_open_end(run, conversation)]


def _is_model_call(message: Json) -> bool:
    kind = message.get("type")
    has_usage = message.get("models_usage") is not None and kind != "ToolCallSummaryMessage"
    return has_usage or kind == "ToolCallRequestEvent"


FORMAT = Format("autogen", _matches, _read)
