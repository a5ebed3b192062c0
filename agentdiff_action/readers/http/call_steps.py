"""A run's model calls → its steps, and what they cannot tell."""

from msgspec.structs import replace

from agentdiff_action.model.notes import Hint
from agentdiff_action.model.run import RequestSizes, Run, Step
from agentdiff_action.readers.http.call_summary import Call, Received, Sent
from agentdiff_action.readers.http.request_sizes import History
from agentdiff_action.readers.http.tool_results import Trajectory
from agentdiff_action.readers.measure import MissingData, ReportedTotals, is_answer_tool, measure


def run_of(calls: list[Call], broke_off: bool) -> Run:
    """Calls are put in the order of their start. Without times, they stay as they came."""
    times_ms = [ms for call in calls for ms in (call.start_ms, call.end_ms) if ms is not None]
    if all(call.start_ms is not None for call in calls):
        calls = sorted(calls, key=lambda call: call.start_ms or 0)
    if calls[-1].end_ms is None or any(call.start_ms is None for call in calls):
        times_ms = []  # they would measure a part of the run
    calls = _with_cut_replies_judged(calls, broke_off)
    steps, request_missed = _steps(calls)
    lacks = _lacks(calls, steps, request_missed)
    return measure(
        steps,
        times_ms=times_ms,
        reported=ReportedTotals(unfinished=broke_off),
        missing=lacks,
        tools_named_by_model=True,
    )


def _with_cut_replies_judged(calls: list[Call], broke_off: bool) -> list[Call]:
    """A reply without its end failed if the request was sent again, or the run broke off there.

    Otherwise the agent had read enough. The usage is then unknown, as any so far is too low.
    """
    last_sent_at = {call.body_hash: place for place, call in enumerate(calls)}
    judged = []
    for place, call in enumerate(calls):
        received = call.received
        if received and received.unfinished and not received.failed:
            retried = last_sent_at[call.body_hash] > place
            if retried or (broke_off and place == len(calls) - 1):
                received = replace(received, failed=True)
            else:
                received = replace(received, usage=None)
        judged.append(replace(call, received=received))
    return judged


def _steps(calls: list[Call]) -> tuple[list[Step], bool]:
    """Also returns whether a request that may have held a tool's result could not be read."""
    trajectory = Trajectory()
    stored: dict[str, History] = {}  # what the server holds, by a reply's or a conversation's id
    request_missed = False
    for call in calls:
        sent, received = call.sent, call.received
        sizes = None
        if sent:
            trajectory.answer(sent.results, call.start_ms)
            sizes = _request_sizes(sent, received, stored, trajectory.tool_names)
        step = Step(
            kind="model",
            name=_model_name(call),
            failed=bool(received and received.failed),
            start_ms=call.start_ms,
            end_ms=call.end_ms,
            usage=received.usage if received else None,
            cost_usd=received.cost_usd if received else None,
            provider=call.provider,
            request=sizes,
        )
        if not sent and not step.failed and trajectory.awaits_results:
            request_missed = True
        if received and not received.failed:
            trajectory.add(step, received.calls)
            trajectory.answer(received.results, None)
        else:  # the tools that a failed reply began to ask for never ran
            trajectory.add(step, ())
    return trajectory.steps, request_missed


def _request_sizes(
    sent: Sent, received: Received | None, stored: dict[str, History], tool_names: dict[str, str]
) -> RequestSizes | None:
    """None where the server adds a part that was never seen. Notes what the server now stores."""
    if sent.stored_prompt or (sent.previous_reply_id and sent.previous_reply_id not in stored):
        return None
    history = sent.history
    if earlier := stored.get(sent.previous_reply_id or sent.conversation_id):
        history = earlier + history
    for call_id, size in sent.unnamed_result_chars.items():
        name = tool_names.get(call_id)
        history += History(result_chars={name: size}) if name else History(user_chars=size)
    if received and not received.failed:
        for key in filter(None, (received.id, sent.conversation_id)):
            stored[key] = history + History(model_chars=received.chars)
    return history.sent_with(sent.instructions_chars, sent.tool_definitions_chars)


def _model_name(call: Call) -> str:
    served_model = call.received.model if call.received else ""
    if call.provider == "aws":  # Bedrock prices by its own id, which a reply does not repeat
        return call.requested_model or served_model
    return served_model or call.requested_model


def _lacks(calls: list[Call], steps: list[Step], request_missed: bool) -> MissingData:
    results_in_text = any(call.sent and call.sent.results_in_text for call in calls)
    has_tools = any(step.kind == "tool" and not is_answer_tool(step.name) for step in steps)
    lacks = MissingData(usage_hint=_usage_hint(calls))
    if not all(call.received for call in calls):
        return replace(lacks, tool_calls=True, tools_hint="reply-unreadable")
    if _acts_on_call_in_text(calls) or (results_in_text and not has_tools):
        return replace(lacks, tool_calls=True, tools_hint="tools-in-text")
    if results_in_text:
        return replace(lacks, tool_results=True, tools_hint="results-in-text")
    if request_missed:
        return replace(lacks, tool_results=True, tools_hint="request-unreadable")
    return lacks


def _acts_on_call_in_text(calls: list[Call]) -> bool:
    """Return whether a reply wrote a tool call as text, and a later request holds one more."""
    known_before = None  # those in the request of that reply, as in a framework's instructions
    for call in calls:
        if known_before is not None and (not call.sent or call.sent.calls_in_text > known_before):
            return True
        if call.received and call.received.calls_in_text:
            known_before = call.sent.calls_in_text if call.sent else 0
    return False


def _usage_hint(calls: list[Call]) -> Hint:
    """For the first call that lacks its usage."""
    for call in calls:
        if call.received is None:
            return "reply-unreadable"
        if call.received.usage or call.received.failed:
            continue
        if call.sent and call.sent.usage_not_requested:
            return "stream-without-usage"
        if call.received.unfinished:
            return "stream-closed-early"
        break
    return "reply-without-usage"
