"""Collect HTTP exchanges, and make a `Run` of the model calls among them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.providers.decoding import decode
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_steps import run_of
from agentdiff_action.readers.http.call_summary import (
    HttpCall,
    ReplySummary,
    RequestSummary,
    summarise_reply,
    summarise_request,
)
from agentdiff_action.readers.http.relays import without_relays
from agentdiff_action.readers.http.tool_results import ToolUse


class CallLog:
    """Collects one run's exchanges, in any order, and keeps none of their payloads.

    `ignore_models` are glob patterns for the names of models whose calls are left out.
    """

    def __init__(self, ignore_models: Sequence[str] = ()) -> None:
        self._ignored_patterns = [pattern.lower() for pattern in ignore_models]
        self._calls: list[HttpCall] = []
        self._polled: dict[str, tuple[ReplySummary, float | None]] = {}  # by the response's id
        self._results: dict[ToolUse, ToolUse] = {}

    def add(self, exchange: Exchange) -> bool:
        """Add an exchange. Return whether it was a model call, and not one to ignore."""
        decoded = decode(exchange)
        if decoded is None:
            return False
        try:
            reply = summarise_reply(decoded.reply) if decoded.reply else None
            request = summarise_request(decoded.request, self._results) if decoded.request else None
        except RecursionError:
            request = reply = None
        if decoded.kind == "poll":
            if reply and reply.id and not reply.unfinished:
                self._polled.setdefault(reply.id, (reply, exchange.end_ms))
            return False
        call = HttpCall(
            requested_model=decoded.requested_model,
            provider=decoded.provider,
            server=decoded.server,
            endpoint=decoded.endpoint,
            is_local=decoded.is_local,
            tap=exchange.tap,
            is_certain=decoded.kind != "attempt",
            is_unknown_api=decoded.kind == "unknown-api",
            is_ignored=self._ignores(decoded.requested_model, reply.model if reply else ""),
            body_hash=hash(exchange.request_body),
            start_ms=exchange.start_ms,
            end_ms=exchange.end_ms,
            request=request,
            reply=reply,
        )
        self._calls.append(call)
        return call.is_certain and not call.is_ignored

    def run(self, format: str, *, unfinished: bool = False) -> Run | None:
        """Return the run, or None if there was no model call."""
        calls = self._model_calls()
        counted = _without_ignored(calls)
        if not counted:
            return None
        return replace(run_of(counted, unfinished, _final_outage(calls)), format=format)

    def ends_in_mid_reply(self) -> bool:
        """Return whether the last call to start never got the end of its reply."""
        calls = _without_ignored(self._model_calls())
        return bool(calls and calls[-1].reply and calls[-1].reply.unfinished)

    def _ignores(self, *models: str) -> bool:
        patterns = self._ignored_patterns
        return any(fnmatchcase(model.lower(), pattern) for model in models for pattern in patterns)

    def _model_calls(self) -> list[HttpCall]:
        """Return each call once, in the order of their start, or without times as they came."""
        calls = [self._with_polled_reply(call) for call in self._calls]
        if all(call.start_ms is not None for call in calls):
            calls.sort(key=lambda call: call.start_ms or 0)
        endpoints = {call.endpoint for call in calls if call.is_certain}
        return [
            call for call in without_relays(calls) if call.is_certain or call.endpoint in endpoints
        ]

    def _with_polled_reply(self, call: HttpCall) -> HttpCall:
        if call.reply and call.reply.unfinished and call.reply.id in self._polled:
            reply, end_ms = self._polled[call.reply.id]
            return replace(call, reply=reply, end_ms=end_ms)
        return call


def _without_ignored(calls: list[HttpCall]) -> list[HttpCall]:
    """Leave out ignored models. A failed call names no served model, so its request must tell."""
    aliases = {call.requested_model for call in calls if call.is_ignored}
    return [
        call
        for call in calls
        if not call.is_ignored
        and ((call.reply and call.reply.model) or call.requested_model not in aliases)
    ]


def _final_outage(calls: list[HttpCall]) -> Interruption | None:
    """Return the provider's failure that the run ended on, if it did.

    That is the last call's, that of a parallel call which nothing came after, or that of an agent
    which gave up and left only a judge to call. An ignored model's counts too: a test whose judge
    was down says nothing about the agent.
    """
    last = calls[-1]
    if last.reply and last.reply.failed:
        return last.reply.outage
    went_on: set[object] = set()
    for call in reversed(calls):
        outage = call.reply.outage if call.reply else None
        is_final = call.end_ms is not None and call.end_ms > (last.start_ms or call.end_ms)
        marks = _marks_of_agent(call.request)
        gave_up = None not in marks and None not in went_on and went_on.isdisjoint(marks)
        # With no status, it may be a call that the agent dropped when another came back first.
        if outage and outage.status and (is_final or gave_up):
            return outage
        if not call.failed:
            went_on |= marks
    return None


def _marks_of_agent(request: RequestSummary | None) -> set[object]:
    """Return what a retry, a fallback to another model or a later turn shares with a request."""
    if request is None:
        return {None}
    instructions_chars = request.instructions_chars + request.history.system_chars
    return {request.last_text, (instructions_chars, request.tool_keys)}
