"""mini-swe-agent's `.traj.json` files. Its one tool is a shell."""

import re
from itertools import pairwise

from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    dollars,
    identifier,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import unknown_role
from agentdiff_action.readers.conversations.repeated_replies import words_in
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.harnesses.common import normal, unlisted_calls, with_model
from agentdiff_action.readers.interruptions import outage_of_call
from agentdiff_action.readers.measure import ReportedTotals

# Version 1 keeps a command and its outcome only in the messages' text.
_FENCED_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*?)\n```", re.DOTALL)
_RETURN_CODE = re.compile(r"\s*<returncode>(-?\d+)<")
_TIMED_OUT = "</command> timed out and has been killed"
# The Responses API's items have no role.
_ROLES = (None, "system", "developer", "user", "assistant", "tool", "exit")


def _matches(source: Source) -> bool:
    return text(source.top.get("trajectory_format")).startswith("mini-swe-agent")


def _read(source: Source) -> list[Run]:
    info = mapping(source.top.get("info"))
    stats = mapping(info.get("model_stats"))
    messages = records(source.top.get("messages"), "messages")
    if any(message.get("role") not in _ROLES for message in messages):
        raise unknown_role()
    submitted = info.get("exit_status") == "Submitted"
    # A call that raised leaves no message. In a run that went on, its place is not known.
    lost = unlisted_calls(stats.get("api_calls"), "api_calls", sum(map(_is_model_call, messages)))
    conversation = Conversation()
    _add_failures(conversation, lost if submitted else 0)
    for message, following in pairwise([*messages, {}]):
        is_submission = submitted and following is messages[-1]
        _add_message(conversation, message, ran=is_submission or _is_outcome(following))
    _add_failures(conversation, 0 if submitted else lost)

    reported = ReportedTotals(
        cost_usd=dollars(stats.get("instance_cost"), "instance_cost"),
        cost_basis="sdk-estimate",
        unfinished=not submitted,
        interruption=outage_of_call(info.get("exit_status")),  # its shell raises no API errors
    )
    model = text(dig(info, "config", "model", "model_name"))
    run = with_model(conversation.measure(reported), model)
    return [replace(run, case=normal(identifier(source.top.get("instance_id"))), agent=model)]


def _add_failures(conversation: Conversation, number: int) -> None:
    for _ in range(number):
        conversation.model(failed=True)


def _is_model_call(message: Json) -> bool:
    """Return whether a message stands for a model call.

    A reply that could not be parsed is replaced by the complaint about it.
    """
    return (
        message.get("role") == "assistant"
        or message.get("object") == "response"
        or dig(message, "extra", "interrupt_type") == "FormatError"
    )


def _is_outcome(message: Json) -> bool:
    said = words_in(message.get("content"))
    return bool(_RETURN_CODE.match(said)) or _TIMED_OUT in said


def _add_message(conversation: Conversation, message: Json, *, ran: bool) -> None:
    """Add a message. `ran` is whether the next message shows that a command ran."""
    extra = mapping(message.get("extra"))
    conversation.clock.stamp(extra.get("timestamp") or message.get("timestamp"))
    if _is_model_call(message):
        response = mapping(extra.get("response")) or message
        commands = _commands(message, extra, ran=ran)
        conversation.model(
            response.get("model"),
            read_usage(response.get("usage")),
            failed=not commands,
            cost_usd=dollars(extra.get("cost"), "cost"),
        )
        for command in commands:
            conversation.ask(None, "bash", command)
    elif conversation.awaits_result() and message.get("role") != "exit":
        conversation.answer(None, None, failed=_failed(message, extra))


def _failed(result: Json, extra: Json) -> bool:
    if extra.get("interrupt_type") == "UserRejection":
        return True
    if "returncode" in extra or "exception_info" in extra:
        return is_set(extra.get("returncode")) or is_set(extra.get("exception_info"))
    said = words_in(result.get("content"))
    if code := _RETURN_CODE.match(said):
        return is_set(code[1])
    return _TIMED_OUT in said


def _commands(reply: Json, extra: Json, *, ran: bool) -> list[object]:
    if reply.get("role") == "user":
        return []
    if "actions" in extra:
        return [action.get("command") for action in blocks(extra["actions"])]
    fenced = _FENCED_COMMAND.findall(words_in(reply.get("content")))
    if len(fenced) == 1:
        return fenced
    return [None] if ran else []  # its settings can give a command other marks than a fence


FORMAT = Format("mini-swe-agent", _matches, _read, extensions=(".traj.json",))
