"""The calls of one execution of the command, sorted into cases → Runs."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from agentdiff_action.model.run import MEASURING_RULES, Run
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_log import CallLog
from agentdiff_action.readers.top_level import read_score
from agentdiff_action.recorder.messages import PytestStart, Request, TestResult, TestStart

_FORMAT = "recorded"
_CRASH = Run(format=_FORMAT, finished=False, measuring_rules=MEASURING_RULES)


@dataclass
class _Test:
    """One attempt at a test. Without a result, it is still running, or its process has died."""

    start: TestStart
    result: TestResult | None = None
    log: CallLog | None = None


class Cases:
    def __init__(self, default_case: str, ignore_models: Sequence[str]) -> None:
        self._default_case = default_case
        self._ignore_models = ignore_models
        self._tests_by_pytest: dict[str, list[_Test]] = {}
        self._logs_by_case: dict[str, CallLog] = {}  # of the calls outside any test
        self._last_request: Request | None = None  # of those same calls
        self._pytest_ran = False
        self.unreadable_calls = 0
        self.all_calls_counted = True

    def hear_from_pytest(self, message: PytestStart | TestStart | TestResult) -> None:
        self._pytest_ran = True
        if isinstance(message, TestStart):
            self._tests_by_pytest.setdefault(message.pytest, []).append(_Test(message))
        elif isinstance(message, TestResult) and message.pytest in self._tests_by_pytest:
            self._tests_by_pytest[message.pytest][-1].result = message

    def add(self, request: Request, exchange: Exchange) -> None:
        test = self._test_that_made(request)
        if test is not None:
            test.log = test.log or CallLog(self._ignore_models)
            self._add_to(test.log, exchange)
            return
        case = request.case or self._default_case
        if case not in self._logs_by_case:
            self._logs_by_case[case] = CallLog(self._ignore_models)
        is_latest = self._last_request is None or self._last_request.at_ms <= request.at_ms
        if self._add_to(self._logs_by_case[case], exchange) and is_latest:
            self._last_request = request

    def runs(self, *, command_failed: bool) -> list[Run]:
        broken_case = self._case_under_way() if command_failed else None
        found = [_run_of_test(test) for test in self._tests()]
        for case, log in self._logs_by_case.items():
            if run := log.run(_FORMAT, broke_off=case == broken_case):
                found.append(replace(run, case=case))
        runs = sorted((run for run in found if run is not None), key=lambda run: run.case)
        if not runs and broken_case is not None:  # a crash before the first call is a crash too
            return [replace(_CRASH, case=broken_case)]
        return runs

    def only_evals_failed(self) -> bool:
        """Whether tests failed or died, and every one of them left a run."""
        failed = [
            test for test in self._tests() if not test.result or test.result.outcome == "failed"
        ]
        return bool(failed) and all(_run_of_test(test) for test in failed)

    def scores_that_are_no_number(self) -> int:
        return sum(bool(test.result and test.result.score_is_no_number) for test in self._tests())

    def _add_to(self, log: CallLog, exchange: Exchange) -> bool:
        try:
            is_counted = log.add(exchange)
        except Exception:  # a fault of ours must not end a command that may have run for an hour
            self.unreadable_calls += 1
            return False
        if not is_counted:
            self.all_calls_counted = False
        return is_counted

    def _test_that_made(self, request: Request) -> _Test | None:
        """Found by the time, since a server that one test starts goes on to serve the others."""
        tests = self._tests_by_pytest.get(request.pytest, [])
        begun = bisect_right(tests, request.at_ms, key=lambda test: test.start.at_ms)
        if not begun:
            return None
        test = tests[begun - 1]
        return test if test.result is None or request.at_ms <= test.result.at_ms else None

    def _case_under_way(self) -> str | None:
        """The case that the command's failure breaks off. A failure of pytest's breaks none."""
        if self._last_request is None:
            return None if self._pytest_ran else self._default_case
        if self._last_request.pytest:
            return None
        return self._last_request.case or self._default_case

    def _tests(self) -> list[_Test]:
        return [test for tests in self._tests_by_pytest.values() for test in tests]


def _run_of_test(test: _Test) -> Run | None:
    result = test.result
    if test.log is None or (result is not None and result.outcome == "skipped"):
        return None
    run = test.log.run(_FORMAT, broke_off=result is None)
    if run is None:
        return None
    if result is None:
        return replace(run, case=test.start.case)
    success = result.outcome == "passed"
    return replace(run, case=test.start.case, success=success, score=read_score(result.score))
