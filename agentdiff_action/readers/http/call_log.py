"""HTTP exchanges → a Run."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from agentdiff_action.model.run import Run
from agentdiff_action.providers.decoding import decode
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_steps import run_of
from agentdiff_action.readers.http.call_summary import (
    Call,
    Received,
    summarise_reply,
    summarise_request,
)
from agentdiff_action.readers.http.tool_results import ToolUse


class CallLog:
    """Collects one run's exchanges, in any order, and keeps none of their payloads.

    `ignore_models` are glob patterns for the names of models whose calls are left out.
    """

    def __init__(self, ignore_models: Sequence[str] = ()) -> None:
        self._ignored_patterns = [pattern.lower() for pattern in ignore_models]
        self._ignored_aliases: set[str] = set()
        self._calls: list[Call] = []
        self._polled: dict[str, tuple[Received, float | None]] = {}  # by the response's id
        self._results: dict[ToolUse, ToolUse] = {}

    def add(self, exchange: Exchange) -> bool:
        """Returns whether it was a model call, and not one to ignore."""
        decoded = decode(exchange)
        if decoded is None:
            return False
        served_model = decoded.reply.model if decoded.reply else ""
        if self._is_ignored(decoded.requested_model) or self._is_ignored(served_model):
            self._ignored_aliases.add(decoded.requested_model)
            return False
        try:
            received = summarise_reply(decoded.reply) if decoded.reply else None
            sent = summarise_request(decoded.request, self._results) if decoded.request else None
        except RecursionError:
            sent = received = None
        if decoded.kind == "poll":
            if received and received.id and not received.unfinished:
                self._polled.setdefault(received.id, (received, exchange.end_ms))
            return False
        call = Call(
            requested_model=decoded.requested_model,
            provider=decoded.provider,
            endpoint=decoded.endpoint,
            certain=decoded.kind == "call",
            body_hash=hash(exchange.request_body),
            start_ms=exchange.start_ms,
            end_ms=exchange.end_ms,
            sent=sent,
            received=received,
        )
        self._calls.append(call)
        return call.certain

    def run(self, format: str, *, broke_off: bool = False) -> Run | None:
        """None if there was no model call."""
        calls = [self._with_polled_reply(call) for call in self._model_calls()]
        return replace(run_of(calls, broke_off), format=format) if calls else None

    def ends_in_mid_reply(self) -> bool:
        """Whether the last call to start never got the end of its reply."""
        calls = sorted(self._model_calls(), key=lambda call: call.start_ms or 0)
        received = self._with_polled_reply(calls[-1]).received if calls else None
        return bool(received and received.unfinished)

    def _is_ignored(self, model: str) -> bool:
        return any(fnmatchcase(model.lower(), pattern) for pattern in self._ignored_patterns)

    def _model_calls(self) -> list[Call]:
        endpoints = {call.endpoint for call in self._calls if call.certain}
        return [
            call
            for call in self._calls
            if call.endpoint in endpoints and not self._is_ignored_by_alias(call)
        ]

    def _is_ignored_by_alias(self, call: Call) -> bool:
        """A call that failed names no served model, but others that asked for the same one do."""
        served_model = call.received.model if call.received else ""
        return not served_model and call.requested_model in self._ignored_aliases

    def _with_polled_reply(self, call: Call) -> Call:
        if call.received and call.received.unfinished and call.received.id in self._polled:
            received, end_ms = self._polled[call.received.id]
            return replace(call, received=received, end_ms=end_ms)
        return call
