"""Sorts the calls of one execution of the command into cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentdiff_action.model.notes import Hint
from agentdiff_action.providers.decoding import could_be_model_call
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_log import CallLog
from agentdiff_action.recorder.gaps import is_agent_program, is_model_websocket
from agentdiff_action.recorder.hooks import Attempt, Hooks
from agentdiff_action.recorder.protocol import (
    CallRequest,
    CaseEvent,
    CaseMessage,
    Gap,
    Spawn,
    UncaughtError,
    WebSocket,
)
from agentdiff_action.recorder.timeline import Test, Timeline


@dataclass(eq=False)
class CaseLog:
    """What is known of an attempt so far."""

    attempt: Attempt
    test: Test | None
    calls: CallLog
    gaps: set[Hint] = field(default_factory=set)  # why some of its calls are missing
    last_request: CallRequest | None = None  # of a call that counts
    last_call_failed: bool = False  # of those that the agent did not cancel


class CaseLogs:
    def __init__(self, default_case: str, ignore_models: Sequence[str], hooks: Hooks) -> None:
        self.default_case = default_case
        self.timeline = Timeline()
        self.logs: dict[tuple[Test | None, str], CaseLog] = {}
        self.unreadable_calls = 0
        self.uncounted_calls = 0  # such as an ignored model's
        self.unassigned_calls = 0  # made for one of several tests that were running
        self.last_uncaught: UncaughtError | None = None
        self._ignore_models = ignore_models
        self._hooks = hooks
        self._programs_behind_proxy: list[Spawn] = []
        self._has_tapped_call = False
        self._has_call_of_program = False  # of one that may be an agent program

    def take(self, message: CaseMessage) -> None:
        if isinstance(message, Gap):
            self.note_gap(message, message.reason)
        elif isinstance(message, Spawn):
            if is_agent_program(message.program):
                self._note_agent_program(message)
        elif isinstance(message, WebSocket):
            if is_model_websocket(message.url):
                self.note_gap(message, "model-websocket")
        elif isinstance(message, UncaughtError):
            self.last_uncaught = message
        else:
            self.timeline.take(message)

    def close(self) -> None:
        """Mark the agent programs whose calls the proxy missed, while a tap saw a judge's."""
        if self._has_tapped_call and not self._has_call_of_program:
            for spawn in self._programs_behind_proxy:
                self.note_gap(spawn, "unreadable-tunnel")

    def note_gap(self, event: CaseEvent, reason: Hint) -> None:
        """Mark each attempt that the event may belong to as incomplete."""
        tests: list[Test | None] = [*self.timeline.candidates_for(event)]
        for test in tests or [None]:
            self.log_of(test, self._case_of(test, event)).gaps.add(reason)

    def log_for(self, event: CaseEvent) -> CaseLog:
        candidates = self.timeline.candidates_for(event)
        test = candidates[0] if len(candidates) == 1 else None
        return self.log_of(test, self._case_of(test, event))

    def log_of(self, test: Test | None, case: str) -> CaseLog:
        if (test, case) not in self.logs:
            attempt = Attempt(case=case, is_selectable=self._is_selectable(test, case))
            self.logs[test, case] = CaseLog(attempt, test, CallLog(self._ignore_models))
        return self.logs[test, case]

    def add(
        self, log: CaseLog, request: CallRequest, exchange: Exchange, *, cancelled: bool
    ) -> None:
        try:
            is_counted = log.calls.add(exchange)
            for observer in self._hooks.observers:
                observer.observe(log.attempt, exchange, is_counted=is_counted)
        except Exception:  # a fault of ours must not end a command that may have run for an hour
            self.unreadable_calls += 1
            log.gaps.add("messages-lost")
            return
        if not could_be_model_call(exchange.url, exchange.request_body, exchange.request_encoding):
            return
        if request.tap == "proxy" or request.compiled:
            self._has_call_of_program = True
        else:
            self._has_tapped_call = True
        if not cancelled:
            log.last_call_failed = not exchange.complete or not 0 < (exchange.status or 0) < 400
        if not is_counted:
            self.uncounted_calls += 1
            return
        if log.last_request is None or log.last_request.at_ms <= request.at_ms:
            log.last_request = request
        if log.test is None and len(self.timeline.candidates_for(request)) > 1:
            self.unassigned_calls += 1

    def _note_agent_program(self, spawn: Spawn) -> None:
        if self._hooks.has_proxy:
            self._programs_behind_proxy.append(spawn)
        else:
            self.note_gap(spawn, "untapped-program")

    def _case_of(self, test: Test | None, event: CaseEvent) -> str:
        if test is None:
            return event.case or self.default_case
        was_named_in_test = event.case and event.test == test.start.test
        return event.case if was_named_in_test else test.start.case

    def _is_selectable(self, test: Test | None, case: str) -> bool:
        if test is None or test.start.shared or test.start.case != case:
            return False
        runner = self.timeline.runners.get(test.start.runner)
        return runner is not None and runner.selects
