"""Reconcile a run's calls with each other, and say what they cannot tell."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.model.notes import Hint
from agentdiff_action.model.run import Step
from agentdiff_action.providers import endings
from agentdiff_action.readers.http.call_summary import HttpCall
from agentdiff_action.readers.measure import MissingData, is_answer_tool


def missing_from(
    calls: Sequence[HttpCall], steps: Sequence[Step], unread_results: Hint | None
) -> MissingData:
    """Return what is not recorded. `unread_results` says why some tool's result was not read."""
    missing = MissingData(
        incomplete="unknown-api" if any(call.is_unknown_api for call in calls) else None,
        unknown_ending=_unknown_ending(calls),
        usage_hint=_usage_hint(calls),
    )
    if hint := _why_tools_are_unseen(calls, steps):
        return replace(missing, tool_calls=True, tools_hint=hint)
    if unread_results:
        return replace(missing, tool_results=True, tools_hint=unread_results)
    return missing


def _why_tools_are_unseen(calls: Sequence[HttpCall], steps: Sequence[Step]) -> Hint | None:
    if not all(call.reply for call in calls):
        return "reply-unreadable"
    has_tools = any(step.kind == "tool" and not is_answer_tool(step.name) for step in steps)
    has_text_results = any(call.request and call.request.text_result for call in calls)
    if _acts_on_call_in_text(calls) or (has_text_results and not has_tools):
        return "tools-in-text"
    return "calls-differ" if _repeats_other_calls(calls) else None


def _acts_on_call_in_text(calls: Sequence[HttpCall]) -> bool:
    """Return whether a reply wrote a tool call as text, and a later request holds one more."""
    known_before = None  # those in the request of that reply, as in a framework's instructions
    for call in calls:
        request = call.request
        if known_before is not None and (not request or request.calls_in_text > known_before):
            return True
        if call.reply and call.reply.has_call_in_text:
            known_before = request.calls_in_text if request else 0
    return False


def _repeats_other_calls(calls: Sequence[HttpCall]) -> bool:
    """Return whether a request goes on from a reply, with other tool calls than were read in it."""
    asked_at: dict[int | None, set[tuple[str, ...]]] = defaultdict(set)  # by the request's position
    call_ids: dict[str, set[str]] = defaultdict(set)  # by the reply's id
    for call in calls:
        request, reply = call.request, call.reply
        if request is None:
            continue
        candidates = asked_at.get(request.previous_position)
        if request.repeated_calls and candidates and request.repeated_calls not in candidates:
            return True
        if request.previous_reply_id in call_ids:  # the server holds the calls, so go by their ids
            answered = request.unnamed_result_chars.keys() - {""}
            if not answered <= call_ids[request.previous_reply_id]:
                return True
        if reply and not reply.failed and not reply.unfinished:
            asked_at[request.position].add(reply.agents_calls)
            if reply.id:
                call_ids[reply.id] |= {use.id for use in reply.calls}
    return False


def _unknown_ending(calls: Sequence[HttpCall]) -> str | None:
    answered = (call.reply for call in calls if call.reply and not call.reply.failed)
    return next((reply.ending for reply in answered if not endings.is_known(reply.ending)), None)


def _usage_hint(calls: Sequence[HttpCall]) -> Hint:
    """Return why the first call that lacks its usage does."""
    for call in calls:
        if call.reply is None:
            return "reply-unreadable"
        if call.reply.usage or call.reply.failed:
            continue
        if call.request and call.request.usage_not_requested:
            return "stream-without-usage"
        if call.reply.unfinished:
            return "stream-closed-early"
        break
    return "reply-without-usage"
