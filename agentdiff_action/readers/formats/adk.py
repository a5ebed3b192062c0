"""A Google ADK session, or its events, with keys in camel case or snake case."""

from agentdiff_action.json_values import Json, dig, first, is_set, mapping, records
from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.providers import gemini
from agentdiff_action.providers.messages import Reply
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.interruptions import outage_of_call, outage_of_run
from agentdiff_action.readers.measure import MissingData, ReportedTotals

_ASKS_A_PERSON = "adk_request_"  # calls that ADK itself makes, for a confirmation or a login
_ENDS_THE_TURN = (
    *("skipSummarization", "skip_summarization", "escalate"),
    *("requestedToolConfirmations", "requested_tool_confirmations"),
    *("requestedAuthConfigs", "requested_auth_configs"),
)


def _is_event(row: Json) -> bool:
    return "author" in row and ("invocationId" in row or "invocation_id" in row)


def _matches(source: Source) -> bool:
    is_session = "events" in source.top and ("appName" in source.top or "app_name" in source.top)
    return is_session or source.opens_with(_is_event)


def _read(source: Source) -> list[Run]:
    events = records(source.top["events"], "events") if "events" in source.top else source.rows
    conversation = Conversation()
    unfinished = False
    for event in once_each(events):
        conversation.clock.stamp(event.get("timestamp"))
        parts = records(dig(event, "content", "parts"), "parts")
        # An event is a response whose one candidate's content stands at its top.
        reply = gemini.read_reply(event | {"candidates": [{"content": event.get("content")}]})
        if not parts and is_set(first(event, "errorCode", "error_code")):
            if reply.usage:  # the model answered, but with nothing usable
                conversation.model(reply.model, reply.usage, failed=True)
            else:
                conversation.crash()
            unfinished = True
        elif is_set(event.get("partial")) or (is_set(event.get("interrupted")) and not parts):
            unfinished = True  # unless a whole event follows
        elif parts or reply.usage:
            _add_event(conversation, event, reply)
            unfinished = is_set(event.get("interrupted")) or _is_mid_turn(event, reply)
    interruption = _interruption(events[-1]) if events and unfinished else None
    if any(event.get("branch") for event in events):
        conversation.clock.fault = None  # parallel agents' events are stamped as they begin
    return [
        conversation.measure(
            ReportedTotals(unfinished=unfinished, interruption=interruption),
            MissingData(usage_hint="adk-version"),
        )
    ]


def _interruption(event: Json) -> Interruption | None:
    """Read an error event, whose code is the model's status or the name of any exception."""
    code = str(first(event, "errorCode", "error_code"))
    if code.isdecimal() or code.isupper():
        return outage_of_call({"code": code})
    return outage_of_run(f"{code}: {first(event, 'errorMessage', 'error_message')}")


def _add_event(conversation: Conversation, event: Json, reply: Reply) -> None:
    if _asks_a_person(reply):
        return
    from_model = reply.usage or dig(event, "content", "role") == "model"
    if reply.calls or (from_model and not reply.results):
        conversation.model(reply.model, reply.usage)
    conversation.add_calls(reply.calls)
    conversation.add_results(reply.results)


def _is_mid_turn(event: Json, reply: Reply) -> bool:
    """Return whether another event must follow this one.

    ADK answers each call and shows the model each result, unless the event says otherwise.
    """
    if _asks_a_person(reply) or first(event, "longRunningToolIds", "long_running_tool_ids"):
        return False
    actions = mapping(event.get("actions"))
    if any(actions.get(key) for key in _ENDS_THE_TURN):
        return False
    ran_within_the_reply = reply.calls and reply.results
    return bool(reply.calls or reply.results) and not ran_within_the_reply


def _asks_a_person(reply: Reply) -> bool:
    names = [call.name for call in reply.calls] + [result.name for result in reply.results]
    return any(name.startswith(_ASKS_A_PERSON) for name in names)


FORMAT = Format("google-adk", _matches, _read)
