"""Makes a run of each attempt, from its calls and from how its test or the command ended."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from agentdiff_action.model.formats import RECORDED
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import MEASURING_RULES, Crash, Run
from agentdiff_action.readers.top_level import read_score
from agentdiff_action.recorder.case_logs import CaseLog, CaseLogs
from agentdiff_action.recorder.hooks import Attempt
from agentdiff_action.recorder.protocol import TestEnd, UncaughtError
from agentdiff_action.recorder.repository import innermost_location
from agentdiff_action.recorder.timeline import Test

# "no-key": it failed, and a variable for a model's key is empty.
Ending = Literal["succeeded", "failed", "no-key", "stopped"]

_EMPTY_RUN = Run(format=RECORDED, measuring_rules=MEASURING_RULES)
_MAX_CLASS_NAME_CHARS = 80


def runs_of(cases: CaseLogs, ending: Ending) -> dict[Attempt, Run]:
    """Return the runs in the order of their cases."""
    logs_by_test: dict[Test | None, list[CaseLog]] = defaultdict(list)
    for log in cases.logs.values():
        logs_by_test[log.test].append(log)
    runs = _runs_outside_tests(logs_by_test[None], ending)
    for test in cases.timeline.tests.values():
        runs |= _runs_of_test(test, logs_by_test[test])
    runs |= _failures_before_first_call(cases, runs, ending)
    is_runners_failure = cases.timeline.names_tests and ending != "no-key"
    if not runs and ending != "succeeded" and not is_runners_failure:
        log = cases.log_of(None, cases.default_case)
        runs[log] = replace(_EMPTY_RUN, finished=False)
    if ending in ("failed", "no-key") and not cases.timeline.names_tests:
        runs |= _crashed_script(runs, cases.last_uncaught)
    in_order = sorted(runs, key=lambda log: log.attempt.case)
    return {log.attempt: replace(runs[log], case=log.attempt.case) for log in in_order}


def _runs_outside_tests(logs: Sequence[CaseLog], ending: Ending) -> dict[CaseLog, Run]:
    """If the command fails, the case of its last call did not finish, unless a runner made it."""
    has_failed = ending != "succeeded"
    last = _with_last_call(logs)
    is_in_runner = bool(last and last.last_request and last.last_request.runner)
    runs = {}
    for log in logs:
        is_unfinished = has_failed and log is last and not is_in_runner
        if run := _measured(log, is_unfinished=is_unfinished, has_passed=False):
            runs[log] = run
    return runs


def _crashed_script(runs: dict[CaseLog, Run], error: UncaughtError | None) -> dict[CaseLog, Run]:
    """Give the exception to the run of the last call, unless the command went on after it."""
    log = _with_last_call(list(runs)) or next(iter(runs))
    if error is None or (log.last_request and log.last_request.at_ms > error.at_ms):
        return {}
    return {log: replace(runs[log], crash=_crash_of(error))}


def _runs_of_test(test: Test, logs: Sequence[CaseLog]) -> dict[CaseLog, Run]:
    """A test has several logs if it names several cases. Its failure and score go to the last."""
    result = test.result
    if result is not None and result.outcome == "skipped":
        return {}
    last = _with_last_call(logs)
    has_passed = result is not None and result.outcome == "passed"
    runs = {}
    for log in logs:
        is_last = last in (log, None)
        run = _measured(log, is_unfinished=is_last and result is None, has_passed=has_passed)
        if run is not None and result is not None:
            run = _graded(run, result) if is_last else replace(run, success=has_passed or None)
        if run is not None:
            runs[log] = run
    return runs


def _failures_before_first_call(
    cases: CaseLogs, runs: dict[CaseLog, Run], ending: Ending
) -> dict[CaseLog, Run]:
    """A test that fails only because the provider failed its shared set-up is interrupted too."""
    tests_with_runs = {log.test for log in runs}
    failed = [test for test in cases.timeline.failed_tests() if test not in tests_with_runs]
    errors_of_tests = {_error_of(test) for test in failed if not test.start.shared}
    interruptions = {
        _error_of(log.test): run.interruption
        for log, run in runs.items()
        if log.test is not None and log.test.start.shared and run.interruption
    }
    found = {}
    for test in failed:
        if test.start.shared and _error_of(test) in errors_of_tests:
            continue  # the tests that needed it have failed in its place
        if test.result is None and ending == "stopped":
            continue
        run = replace(_EMPTY_RUN, model_calls=0, interruption=interruptions.get(_error_of(test)))
        log = cases.log_of(test, test.start.case)
        found[log] = _graded(run, test.result) if test.result else replace(run, finished=False)
    return found


def _error_of(test: Test) -> tuple[str, str | None]:
    return test.start.runner, test.result.exception if test.result else None


def _with_last_call(logs: Sequence[CaseLog]) -> CaseLog | None:
    start_ms = {log: log.last_request.at_ms for log in logs if log.last_request}
    return max(start_ms, key=start_ms.__getitem__, default=None)


def _measured(log: CaseLog, *, is_unfinished: bool, has_passed: bool) -> Run | None:
    """Return None if the attempt called no model, as far as anyone knows."""
    run = log.calls.run(RECORDED, unfinished=is_unfinished)
    if run is not None and run.interruption is not None:
        reason = run.interruption.reason
        if has_passed:
            run = replace(run, interruption=None, finished=True)
        elif reason == "no-connection" and not log.last_call_failed:
            run = replace(run, interruption=None)  # the agent cancelled it, as when out of time
    if not log.gaps:
        return run
    run = run or replace(_EMPTY_RUN, finished=not is_unfinished)
    notes = [Note(kind="recording-incomplete", cure=gap) for gap in sorted(log.gaps)]
    totals = ("model_calls", "step_count", "wasted", "tokens", "latency_ms", "cost_usd")
    return replace(run, partial=True, notes=(*notes, *run.notes), **dict.fromkeys(totals))


def _graded(run: Run, result: TestEnd) -> Run:
    crash = _crash_of(result) if result.outcome == "failed" and result.exception else None
    success = None if result.outcome == "ungraded" else result.outcome == "passed"
    return replace(run, success=success, score=read_score(result.score), crash=crash)


def _crash_of(error: TestEnd | UncaughtError) -> Crash:
    name = error.exception
    is_name = name.isidentifier() and len(name) <= _MAX_CLASS_NAME_CHARS
    return Crash(exception=name if is_name else "Error", location=innermost_location(error.frames))
