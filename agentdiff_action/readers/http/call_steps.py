"""Turn a run's model calls into its steps."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.model.notes import Hint
from agentdiff_action.model.run import Interruption, RequestSizes, Run, Step, tool_key
from agentdiff_action.readers.http.call_gaps import missing_from
from agentdiff_action.readers.http.call_summary import HttpCall, ReplySummary, RequestSummary
from agentdiff_action.readers.http.request_sizes import HistorySizes
from agentdiff_action.readers.http.tool_results import ToolUse, Trajectory
from agentdiff_action.readers.measure import ReportedTotals, measure
from agentdiff_action.readers.safe_names import is_tool_identifier


def run_of(calls: Sequence[HttpCall], unfinished: bool, interruption: Interruption | None) -> Run:
    """Return the run that these calls make, in their order."""
    times_ms = [ms for call in calls for ms in (call.start_ms, call.end_ms) if ms is not None]
    if calls[-1].end_ms is None or any(call.start_ms is None for call in calls):
        times_ms = []  # they would measure a part of the run
    calls = _with_cut_replies_judged(calls, unfinished)
    steps, unread_results = _steps(calls)
    return measure(
        _without_garbled_names(steps, calls),
        times_ms=times_ms,
        reported=ReportedTotals(unfinished=unfinished, interruption=interruption),
        missing=missing_from(calls, steps, unread_results),
    )


def _with_cut_replies_judged(calls: Sequence[HttpCall], unfinished: bool) -> list[HttpCall]:
    """Mark a reply without its end as failed if it was retried, or if the run stopped there.

    Otherwise the agent had read enough. The usage is then unknown, as any so far is too low.
    """
    last_sent_at = {call.body_hash: place for place, call in enumerate(calls)}
    judged = []
    for place, call in enumerate(calls):
        reply = call.reply
        if reply and reply.unfinished and not reply.failed:
            retried = last_sent_at[call.body_hash] > place
            if retried or (unfinished and place == len(calls) - 1):
                reply = replace(reply, failed=True)
            else:
                reply = replace(reply, usage=None)
        judged.append(replace(call, reply=reply))
    return judged


def _steps(calls: Sequence[HttpCall]) -> tuple[list[Step], Hint | None]:
    """Return the steps, and why a tool's result could not be read, if one could not."""
    trajectory = Trajectory()
    stored: dict[str, HistorySizes] = {}  # what the server holds, by a reply's or conversation's id
    latest_tools: dict[int, range] = {}  # the steps that each conversation's last reply asked for
    unread_results: Hint | None = None
    for call in calls:
        request, reply = call.request, call.reply
        sizes = None
        if request:
            trajectory.answer(request.results, call.start_ms)
            sizes = _request_sizes(request, reply, stored, trajectory.tool_names)
            tools = latest_tools.pop(request.conversation, range(0))
            failed = request.text_result == "failed"
            if request.text_result == "unknown" or (failed and len(tools) > 1):
                unread_results = "results-in-text"
            elif request.text_result:
                trajectory.settle(tools, failed=failed, time_ms=call.start_ms)
        elif not call.failed and trajectory.awaits_results:
            unread_results = unread_results or "request-unreadable"

        # The tools that a failed reply began to ask for never ran.
        answered = reply if reply and not reply.failed else None
        tools = trajectory.add(_model_step(call, sizes), answered.calls if answered else ())
        if answered:
            trajectory.answer(answered.results, None)
        if answered and request:
            latest_tools[request.conversation] = tools
    return trajectory.steps, unread_results


def _model_step(call: HttpCall, sizes: RequestSizes | None) -> Step:
    served_model = call.reply.model if call.reply else ""
    if call.provider == "aws":  # Bedrock prices by its own id, which a reply does not repeat
        name = call.requested_model or served_model
    else:
        name = served_model or call.requested_model
    return Step(
        kind="model",
        name=name,
        failed=call.failed,
        outage=call.reply.outage if call.reply and call.failed else None,
        start_ms=call.start_ms,
        end_ms=call.end_ms,
        usage=call.reply.usage if call.reply else None,
        cost_usd=call.reply.cost_usd if call.reply else None,
        provider=call.provider,
        request=sizes,
    )


def _request_sizes(
    request: RequestSummary,
    reply: ReplySummary | None,
    stored: dict[str, HistorySizes],
    tool_names: dict[str, str],
) -> RequestSizes | None:
    """Return a request's sizes, and add to `stored` what the server now holds.

    Returns None where the server adds a part that was never seen.
    """
    previous_id = request.previous_reply_id
    if request.stored_prompt or (previous_id and previous_id not in stored):
        return None
    history = request.history
    if earlier := stored.get(previous_id or request.conversation_id):
        history = earlier + history
    for call_id, size in request.unnamed_result_chars.items():
        name = tool_names.get(call_id)
        history += (
            HistorySizes(result_chars={name: size}) if name else HistorySizes(user_chars=size)
        )
    if reply and not reply.failed:
        for key in filter(None, (reply.id, request.conversation_id)):
            stored[key] = history + HistorySizes(model_chars=reply.chars)
    return history.sent_with(request.instructions_chars, request.tool_definitions_chars)


def _without_garbled_names(steps: Sequence[Step], calls: Sequence[HttpCall]) -> list[Step]:
    """Drop each tool's name that is free text, or that the model made up."""
    offered = {key for call in calls if call.request for key in call.request.tool_keys}
    made_up: set[str] = set()
    for call in calls:
        if call.request and call.request.tool_keys:
            uses: tuple[ToolUse, ...] = call.reply.calls if call.reply else ()
            made_up |= {use.name for use in uses if not use.hosted}
    made_up = {name for name in made_up if tool_key(name) not in offered}

    def safe(name: str) -> str:
        is_real = tool_key(name) in offered or (is_tool_identifier(name) and name not in made_up)
        return name if is_real else ""

    safe_steps = []
    for step in steps:
        if step.kind == "tool":
            step = replace(step, name=safe(step.name))
        elif step.request:
            result_chars: Counter[str] = Counter()
            for name, size in step.request.tool_results_chars.items():
                result_chars[safe(name)] += size
            sizes = replace(step.request, tool_results_chars=dict(result_chars))
            step = replace(step, request=sizes)
        safe_steps.append(step)
    return safe_steps
