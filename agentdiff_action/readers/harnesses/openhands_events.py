"""OpenHands' events → steps. Its SDK's events have a `kind`, and the older ones do not."""

from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, count, dig, dollars, is_set, mapping, text
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Interruption, Run, Step
from agentdiff_action.providers.usage import read_usage, total_tokens
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.interruptions import PROVIDER_ERROR, outage_of_run
from agentdiff_action.readers.measure import MissingData, ReportedTotals

_SOURCES = ("agent", "user", "environment")
_NO_STEPS = ("system", "recall", "change_agent_state", "condensation", "null")
_HARMLESS_EXITS = (None, 0, "0", -1, "-1")  # -1 is a command that still runs
_SUBAGENT_TOOLS = ("delegate", "task")
_SDK_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_SDK_KINDS = (*_SDK_RESULTS, "ActionEvent", "MessageEvent", "SystemPromptEvent")
_SDK_STATE = "ConversationStateUpdateEvent"


def is_event(row: Json) -> bool:
    if row.get("source") not in _SOURCES:
        return False
    has_payload = ("action" in row and "args" in row) or ("observation" in row and "extras" in row)
    return has_payload or row.get("kind") in (*_SDK_KINDS, _SDK_STATE)


class _Session:
    """Parallel calls share one model response, and an observation repeats its action's."""

    def __init__(self) -> None:
        self.conversation = Conversation()
        self.responses: dict[int, str] = {}  # each model call's response id, by its step's index
        self.unfinished = False
        self.interruption: Interruption | None = None  # of the latest error
        self.awaits_reply = False  # to a tool's result
        self.running_total: Json = {}
        self._latest_response = ""
        self._calls_left: int | None = None  # of that response, where it says how many it has

    def add(self, event: Json) -> None:
        source = event.get("source", "agent" if "args" in event else None)  # old ones name none
        if "kind" in event:
            self._add_from_sdk(event, event["kind"])
        elif "action" in event and source in _SOURCES:
            self._add_action(event, event["action"])
        elif "observation" in event:
            self._add_observation(event, event["observation"])
        else:
            raise TraceError("has an entry that is no OpenHands event; save the run unedited")

    def set_status(self, status: object) -> None:
        if status == "finished":  # a tool of the user's own can end a run too
            self.awaits_reply = self.unfinished = False
        elif status not in (None, "idle"):
            self.unfinished = True

    def _add_action(self, event: Json, action: object) -> None:
        call = mapping(event.get("tool_call_metadata"))
        if action in _NO_STEPS or (action == "condensation_request" and not call):
            return
        self.conversation.clock.stamp(event.get("timestamp"))
        if event.get("source", "agent") != "agent":
            return
        self.awaits_reply = False
        calls = count(call.get("total_calls_in_response"), "total_calls_in_response")
        self._reply(mapping(call.get("model_response")), calls)
        self.running_total = mapping(event.get("llm_metrics"))
        if call or action != "message":
            arguments = {k: v for k, v in mapping(event.get("args")).items() if k != "thought"}
            self.conversation.ask(None, call.get("function_name") or action, arguments)
        if action in ("finish", "reject", "message"):  # nothing answers these
            self.conversation.expect_no_results()

    def _add_observation(self, event: Json, observation: object) -> None:
        if observation == "agent_state_changed":
            state = dig(event, "extras", "agent_state")
            self.unfinished = state in ("error", "rate_limited")
            outage = outage_of_run(dig(event, "extras", "reason"))
            self.interruption = PROVIDER_ERROR if state == "rate_limited" else outage
            self.awaits_reply = self.awaits_reply and state != "finished"
        elif observation not in _NO_STEPS and self.conversation.awaits_result():
            self.conversation.clock.stamp(event.get("timestamp"))
            self.conversation.answer(None, event.get("content"), failed=_failed(event))
            self.awaits_reply = True
        elif observation == "error":  # about a reply that could not be made into an action
            self.conversation.steps.append(Step(kind="other", name="invalid reply", failed=True))

    def _add_from_sdk(self, event: Json, kind: object) -> None:
        conversation = self.conversation
        if kind == "ConversationErrorEvent":
            self.interruption = outage_of_run(f"{event.get('code')}: {event.get('detail')}")
            self.unfinished = True
        elif kind == _SDK_STATE and event.get("key") in ("execution_status", "agent_status"):
            self.set_status(None if event.get("value") == "running" else event.get("value"))
        if kind == "SystemPromptEvent" or kind not in (*_SDK_KINDS, "Condensation"):
            return
        conversation.clock.stamp(event.get("timestamp"))
        call_id, tool = event.get("tool_call_id"), event.get("tool_name")
        if kind in _SDK_RESULTS:
            result = mapping(event.get("observation"))
            failed = kind != "ObservationEvent" or is_set(result.get("is_error"))
            failed = failed or result.get("exit_code") not in _HARMLESS_EXITS
            conversation.answer(call_id, result.get("content"), name=tool, failed=failed)
            self.awaits_reply = failed or tool != "finish"
        elif event.get("source") == "agent" or event.get("llm_response_id"):
            self.unfinished = False
            self.awaits_reply = kind == "Condensation"
            self._reply({"id": event.get("llm_response_id")})
            if kind == "ActionEvent":
                conversation.ask(call_id, tool, event.get("action"))

    def _reply(self, response: Json, calls: int | None = None) -> None:
        """Add a model call, unless this action belongs to the latest one.

        Some servers give every response one id, or none, so the number of `calls` decides.
        """
        response_id = text(response.get("id"))
        goes_on = bool(response_id) if self._calls_left is None else self._calls_left > 0
        if not goes_on or response_id != self._latest_response:
            usage = read_usage(response.get("usage"))
            index = self.conversation.model(response.get("model"), usage)
            self.responses[index] = self._latest_response = response_id
            self._calls_left = calls
        if self._calls_left:
            self._calls_left -= 1


def _failed(event: Json) -> bool:
    kind, extras = event["observation"], mapping(event.get("extras"))
    exit_code = dig(extras, "metadata", "exit_code") or extras.get("exit_code")
    return (
        kind in ("error", "user_rejected")
        or exit_code not in _HARMLESS_EXITS
        or is_set(extras.get("error"))  # the browser's mark
        or (kind != "run" and text(event.get("content")).startswith("ERROR:"))  # the editor's
    )


def measure_events(events: list[Json], metrics: Sequence[Json], *, status: object = None) -> Run:
    """Measure a run's events.

    `metrics` (what each of the agent's models used) and `status` are saved beside the events.
    """
    session = _Session()
    events = once_each(events)
    for event in events:
        session.add(event)
    session.set_status(status)
    metrics = metrics or [session.running_total]
    _fill_usage(session, [usage for each in metrics for usage in blocks(each.get("token_usages"))])
    tokens = sum(total_tokens(each.get("accumulated_token_usage")) or 0 for each in metrics)
    cost_usd = sum(
        dollars(each.get("accumulated_cost"), "accumulated_cost") or 0 for each in metrics
    )
    in_mid_turn = session.awaits_reply or session.conversation.awaits_result()
    reported = ReportedTotals(
        tokens=tokens or None,
        tokens_are_final=True,
        cost_usd=cost_usd or None,
        cost_basis="sdk-estimate",
        unfinished=session.unfinished or in_mid_turn,
        interruption=session.interruption if session.unfinished else None,
    )
    # Another program, which the SDK only drives, does not report its model calls.
    driven = any(event.get("kind") == "ACPToolCallEvent" for event in events)
    missing = MissingData(model_calls=driven, tool_calls=driven, tools_hint="inner-calls")
    delegated = any(event.get("tool_name") in _SUBAGENT_TOOLS for event in events)
    notes = [Note(kind="subagents-not-counted")] if delegated else []
    openings = sum(
        each.get("id") == 0 or each.get("kind") == "SystemPromptEvent" for each in events
    )
    if openings > 1:
        notes.append(Note(kind="several-traces", count=openings))
    return session.conversation.measure(reported, missing, notes)


def _fill_usage(session: _Session, usages: list[Json]) -> None:
    """Give each model call its usage.

    A plain message has no response id. Such calls take what is left, if it comes out even.
    """
    known = set(session.responses.values()) - {""}
    by_id = {text(usage.get("response_id")): usage for usage in usages}
    by_index = {index: by_id.get(key, {}) for index, key in session.responses.items() if key}
    unnamed = [index for index, key in session.responses.items() if not key]
    left = [usage for usage in usages if text(usage.get("response_id")) not in known]
    if len(left) == len(unnamed):
        by_index.update(zip(unnamed, left, strict=True))
    steps = session.conversation.steps
    for index, usage in by_index.items():
        step = steps[index]
        name = step.name or text(usage.get("model"))
        steps[index] = replace(step, name=name, usage=step.usage or read_usage(usage))
