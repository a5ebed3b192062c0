"""A list of messages that people keep themselves, with whatever totals they put beside it."""

from collections.abc import Callable

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, count, dig, first, instant_ms, mapping, text
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import total_tokens
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.threads import read_threads, role_of
from agentdiff_action.readers.format import DOCS_POINTER, Source
from agentdiff_action.readers.measure import NOTHING_REPORTED, MissingData, ReportedTotals
from agentdiff_action.readers.unread import check_fields

AddMessage = Callable[[Conversation, Json], None]

_INTERRUPTED = ("interrupted", "aborted", "cancelled", "canceled", "killed")


def read_message_list(source: Source, add: AddMessage, rows: list[Json] | None = None) -> list[Run]:
    """Return the runs of a file.

    `rows` stand in for the source's, if a format has to prepare them.
    """

    def read(messages: list[Json], top: Json) -> Run:
        conversation = converse(messages, top, add)
        check_fields(conversation, top, [row for row in messages if role_of(row) == "assistant"])
        run = measure_with_usage(
            conversation, usage_in(top), ReportedTotals(unfinished=is_interrupted(top))
        )
        return with_note_of_open_end(run, conversation, _ends_on_a_result(run, messages))

    return read_threads(source, source.rows if rows is None else rows, read)


def converse(messages: list[Json], top: Json, add: AddMessage) -> Conversation:
    conversation = Conversation()
    # Times on some messages only would measure a part of the run.
    timed = all(
        instant_ms(message.get("timestamp")) or role_of(message) == "system" for message in messages
    )
    for message in messages:
        if timed:
            conversation.clock.stamp(message.get("timestamp"))
        add(conversation, message)
    if model := text(first(top, "model", "modelId", "model_id")):
        conversation.name_models(model)
    return conversation


def measure_with_usage(
    conversation: Conversation, usage: object, reported: ReportedTotals = NOTHING_REPORTED
) -> Run:
    """Measure a conversation that has a total beside it.

    `usage` is the run's own total. Its `requests` shows whether the messages are the run.
    """
    listed = sum(1 for step in conversation.steps if step.kind == "model")
    requests = count(dig(usage, "requests"), "requests") or listed
    if requests < listed:
        return conversation.measure(reported, notes=[Note(kind="earlier-turns")])
    reported = replace(reported, tokens=total_tokens(usage) or reported.tokens)
    if requests == listed:
        return conversation.measure(reported)
    return conversation.measure(
        replace(reported, tokens_are_final=True, model_calls=requests),
        MissingData(model_calls=True),
        [Note(kind="unlisted-calls")],
    )


def with_note_of_open_end(run: Run, conversation: Conversation, on_a_result: bool = False) -> Run:
    """Add a note if the run ends on a tool call.

    A run that was killed ends on a call, but so does an eval that only checks the call.
    """
    if run.finished and (on_a_result or conversation.awaits_result()):
        return replace(run, notes=(*run.notes, Note(kind="ends-on-a-call")))
    return run


def _ends_on_a_result(run: Run, messages: list[Json]) -> bool:
    """Return whether the run stops at a tool's result, as at a limit on steps."""
    if not run.steps or run.steps[-1].kind != "tool":
        return False
    last = messages[-1]
    return role_of(last) in ("tool", "function", "user") or last.get("finishReason") == "tool-calls"


def is_interrupted(top: Json) -> bool:
    return top.get("interrupted") is True or top.get("status") in _INTERRUPTED


def unknown_role() -> TraceError:
    return TraceError(f"has a message whose `role` is missing or unknown ({DOCS_POINTER})")


def stream_chunks() -> TraceError:
    return TraceError("holds the chunks of a stream; save each whole response instead")


def usage_in(top: Json) -> object:
    if reported := first(top, "totalUsage", "usage", "token_usage", "usage_details"):
        return reported
    if reported := mapping(dig(top, "metrics", "accumulated_usage")):  # Strands drops old messages
        return reported | {"requests": first(top["metrics"], "total_cycles", "cycle_count")}
    return top
