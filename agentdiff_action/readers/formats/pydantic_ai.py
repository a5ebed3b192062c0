"""Pydantic AI's message history."""

from agentdiff_action.json_values import Json, dig, dollars, records, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import (
    is_interrupted,
    measure_with_usage,
    with_note_of_open_end,
)
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.conversations.threads import read_threads
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.measure import ReportedTotals, is_answer_tool

_FAILED_OUTCOMES = ("retried", "failed", "denied")
_OUTPUT_ACCEPTED = "Final result processed."


def _matches(source: Source) -> bool:
    return source.opens_with(
        lambda row: row.get("kind") in ("request", "response") and "parts" in row
    )


def _read(source: Source) -> list[Run]:
    return read_threads(source, source.rows, _read_messages)


def _read_messages(messages: list[Json], top: Json) -> Run:
    conversation = Conversation()
    for message in once_each(messages, "provider_response_id"):
        parts = records(message.get("parts"), "parts")
        if message.get("kind") == "response":
            conversation.clock.stamp(message.get("timestamp"))
            conversation.model(
                message.get("model_name"),
                read_usage(message.get("usage"), dig(message, "provider_details", "service_tier")),
                failed=message.get("finish_reason") == "error",
                cost_usd=dollars(dig(message, "usage", "cost"), "cost"),
                provider=message.get("provider_name"),
            )
        for part in parts:
            _add_part(conversation, part)
        if message.get("kind") == "request":
            conversation.clock.stamp(message.get("timestamp"))
    unfinished = is_interrupted(top) or _is_unfinished(messages[-1], conversation)
    reported = ReportedTotals(unfinished=unfinished, cost_basis="sdk-estimate")
    run = measure_with_usage(conversation, top.get("usage"), reported)
    return with_note_of_open_end(run, conversation)


def _is_unfinished(last: Json, conversation: Conversation) -> bool:
    """Return whether the run stopped before its end.

    A run ends on a request only to accept its output, or to defer the other tools of a turn.
    """
    if last.get("state") == "interrupted":
        return True
    if last.get("kind") != "request" or not conversation.steps or conversation.awaits_result():
        return False
    for part in records(last.get("parts"), "parts"):
        accepted = part.get("content") == _OUTPUT_ACCEPTED or is_answer_tool(
            text(part.get("tool_name"))
        )
        if accepted and part.get("part_kind") == "tool-return":
            return False
    return True


def _add_part(conversation: Conversation, part: Json) -> None:
    conversation.clock.stamp(part.get("timestamp"))
    kind, call_id, name = (
        text(part.get("part_kind")),
        part.get("tool_call_id"),
        part.get("tool_name"),
    )
    if kind.endswith("tool-call"):
        conversation.ask(call_id, name, part.get("args"))
    elif kind.endswith("tool-return"):
        failed = part.get("outcome") in _FAILED_OUTCOMES
        conversation.answer(call_id, part.get("content"), name=name, failed=failed)
    elif kind == "retry-prompt" and name:
        conversation.answer(call_id, None, name=name, failed=True)


FORMAT = Format("pydantic-ai", _matches, _read)
