"""Sorts the calls of one execution of the command into cases, and makes a run of each attempt."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from agentdiff_action.model.run import MEASURING_RULES, Run
from agentdiff_action.providers.decoding import could_be_model_call
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_log import CallLog
from agentdiff_action.readers.top_level import read_score
from agentdiff_action.recorder.hooks import Attempt, Hooks
from agentdiff_action.recorder.messages import (
    CaseMessage,
    Event,
    Request,
    RunnerStart,
    TestResult,
    TestStart,
)
from agentdiff_action.recorder.timeline import Test, Timeline

_FORMAT = "recorded"
_CRASH = Run(format=_FORMAT, finished=False, measuring_rules=MEASURING_RULES)


@dataclass
class Entry:
    """What is known of an attempt so far."""

    attempt: Attempt
    test: Test | None
    log: CallLog


class Cases:
    def __init__(self, default_case: str, ignore_models: Sequence[str], hooks: Hooks) -> None:
        self._default_case = default_case
        self._ignore_models = ignore_models
        self._hooks = hooks
        self._entries: dict[tuple[Test | None, str], Entry] = {}
        self._last_request: Request | None = None  # of the calls outside any test
        self.timeline = Timeline()
        self.unreadable_calls = 0
        self.all_calls_counted = True

    def take(self, message: CaseMessage) -> None:
        if isinstance(message, RunnerStart | TestStart | TestResult):
            self.timeline.take(message)

    def entry_for(self, event: Event) -> Entry:
        candidates = self.timeline.candidates_for(event)
        if len(candidates) != 1:
            return self._entry(None, event.case or self._default_case)
        [test] = candidates
        was_named_in_test = event.case and event.test == test.start.test
        return self._entry(test, event.case if was_named_in_test else test.start.case)

    def add(self, entry: Entry, request: Request, exchange: Exchange) -> None:
        try:
            is_counted = entry.log.add(exchange)
            for observer in self._hooks.observers:
                observer.observe(entry.attempt, exchange, is_counted=is_counted)
        except Exception:  # a fault of ours must not end a command that may have run for an hour
            self.unreadable_calls += 1
            return
        if not is_counted and could_be_model_call(
            exchange.url, exchange.request_body, exchange.request_encoding
        ):
            self.all_calls_counted = False
        is_latest = self._last_request is None or self._last_request.at_ms <= request.at_ms
        if entry.test is None and is_counted and is_latest:
            self._last_request = request

    def runs(self, *, command_failed: bool) -> dict[Attempt, Run]:
        broken_case = self._case_under_way() if command_failed else None
        runs = {}
        for entry in sorted(self._entries.values(), key=lambda entry: entry.attempt.case):
            if run := _run_of(entry, broken_case):
                runs[entry.attempt] = run
        if not runs and broken_case is not None:  # a crash before the first call is a crash too
            runs[self._entry(None, broken_case).attempt] = replace(_CRASH, case=broken_case)
        for observer in self._hooks.observers:
            runs = {attempt: observer.finish(attempt, run) for attempt, run in runs.items()}
        return runs

    def only_evals_failed(self) -> bool:
        """Whether tests failed or died, and every one of them left a run."""
        tests = self.timeline.tests.values()
        failed = {test for test in tests if not test.result or test.result.outcome == "failed"}
        with_runs = {entry.test for entry in self._entries.values() if _run_of(entry, None)}
        return bool(failed) and failed <= with_runs

    def _entry(self, test: Test | None, case: str) -> Entry:
        if (test, case) not in self._entries:
            attempt = Attempt(case=case, is_selectable=self._is_selectable(test, case))
            self._entries[test, case] = Entry(attempt, test, CallLog(self._ignore_models))
        return self._entries[test, case]

    def _is_selectable(self, test: Test | None, case: str) -> bool:
        if test is None or test.start.shared or test.start.case != case:
            return False
        runner = self.timeline.runners.get(test.start.runner)
        return runner is not None and runner.selects

    def _case_under_way(self) -> str | None:
        """The case that the command's failure breaks off. A runner's failure breaks none."""
        if self._last_request is None:
            return None if self.timeline.runners else self._default_case
        if self._last_request.runner:
            return None
        return self._last_request.case or self._default_case


def _run_of(entry: Entry, broken_case: str | None) -> Run | None:
    case = entry.attempt.case
    result = entry.test.result if entry.test else None
    broke_off = result is None if entry.test else case == broken_case
    run = entry.log.run(_FORMAT, broke_off=broke_off)
    if run is None or (result is not None and result.outcome == "skipped"):
        return None
    if result is None:
        return replace(run, case=case)
    success = None if result.outcome == "ungraded" else result.outcome == "passed"
    return replace(run, case=case, success=success, score=read_score(result.score))
