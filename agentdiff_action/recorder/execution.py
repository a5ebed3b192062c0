"""Runs the command once under the taps, and returns its runs."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from agentdiff_action.model.run import Run
from agentdiff_action.recorder.case_logs import CaseLogs
from agentdiff_action.recorder.diagnosis import empty_key_variables, likely_cause, warnings_of
from agentdiff_action.recorder.environment import tapped_environment
from agentdiff_action.recorder.gaps import Descendants, spawn_of
from agentdiff_action.recorder.hooks import Attempt, Hooks
from agentdiff_action.recorder.listener import listening
from agentdiff_action.recorder.outcomes import Ending, runs_of
from agentdiff_action.recorder.process import run_to_end

_NO_HOOKS = Hooks()
_STATUS_FOR_FAILED_TESTS = 1  # every runner's


@dataclass(frozen=True, kw_only=True)
class Execution:
    """What one execution of the command left."""

    status: int
    runs_by_attempt: Mapping[Attempt, Run]
    # Whether the command succeeded, or its runs hold its failure for the comparison to report.
    can_be_compared: bool
    warnings: Sequence[str]  # to show after this execution
    likely_cause: str  # why no model call was seen, if none was, and what to do

    @property
    def runs(self) -> list[Run]:
        return list(self.runs_by_attempt.values())


def execute_once(
    command: Sequence[str],
    *,
    case: str | None,
    ignore_models: Sequence[str],
    signals: Sequence[int],
    hooks: Hooks = _NO_HOOKS,
) -> Execution:
    """Run the command, and print and save nothing. Raises `SettingError`.

    `signals` is the list that `catching_signals` yields.
    """
    cases = CaseLogs(case or os.environ.get("AGENTDIFF_CASE") or "main", ignore_models, hooks)
    cases.take(spawn_of(command))
    descendants = Descendants()
    with listening(cases, hooks) as listener, ExitStack() as companions:

        def serve(wait_seconds: float) -> None:
            listener.serve(wait_seconds)
            for spawn in descendants.new_agent_programs():
                listener.serve(0)  # its test may have started just now
                cases.take(spawn)

        environment = tapped_environment(listener.variable, case, hooks)
        for companion in hooks.companions:
            environment.update(companions.enter_context(companion(environment)))
        status = run_to_end(command, environment, signals, serve, hooks.should_stop)
        listener.expects_open_calls = is_stopped = bool(signals) or hooks.should_stop()
    if signals:
        status = 128 + signals[0]
    ending = "stopped" if is_stopped else _ending(status, environment)
    runs = runs_of(cases, ending)
    for observer in hooks.observers:
        runs = {attempt: observer.finish(attempt, run) for attempt, run in runs.items()}
    return Execution(
        status=status,
        runs_by_attempt=runs,
        can_be_compared=_can_be_compared(cases, runs, status, ending),
        warnings=list(warnings_of(cases, list(runs.values()), ignore_models)),
        likely_cause=likely_cause(
            cases,
            command,
            status=status,
            ignores_models=bool(ignore_models),
            has_proxy=hooks.has_proxy,
        ),
    )


def _ending(status: int, environment: Mapping[str, str]) -> Ending:
    if status == 0:
        return "succeeded"
    return "no-key" if empty_key_variables(environment) else "failed"


def _can_be_compared(
    cases: CaseLogs, runs: Mapping[Attempt, Run], status: int, ending: Ending
) -> bool:
    if status == 0 or (status == _STATUS_FOR_FAILED_TESTS and cases.timeline.failed_tests()):
        return True
    if ending == "no-key" and all(run.failed_before_first_call for run in runs.values()):
        return True
    outside_tests = [runs.get(log.attempt) for log in cases.logs.values() if log.test is None]
    return ending != "stopped" and any(run and run.interruption for run in outside_tests)
