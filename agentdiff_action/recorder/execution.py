"""Runs the command once under the taps, and returns its runs."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from agentdiff_action.model.run import Run
from agentdiff_action.recorder.cases import Cases
from agentdiff_action.recorder.diagnosis import warnings_of
from agentdiff_action.recorder.environment import tapped_environment
from agentdiff_action.recorder.hooks import Attempt, Hooks
from agentdiff_action.recorder.listener import listening
from agentdiff_action.recorder.process import run_to_end

_NO_HOOKS = Hooks()
_NO_MODEL_CALL = """\
No model call was seen. Why that may be, and what to do:
  - The command made none, or it failed before the first. See its output above.
  - Python was started with -I, -S or -E, which turn the tap off. Leave the option out.
  - The command replaced PYTHONPATH or NODE_OPTIONS. Add to them instead, as in
    PYTHONPATH=src:$PYTHONPATH. A container, tox or sudo drops them: run `record` inside it.
  - The command left the agent in the background. Let it wait, as a shell's `wait` does.
  - The client speaks gRPC, as Vertex AI's does by default. Give it transport="rest".
  - The agent is neither Python nor Node, or sends through none of httpx, aiohttp, requests,
    urllib3 and fetch. Save its traces or a HAR file, and compare those."""


@dataclass(frozen=True, kw_only=True)
class Execution:
    """What one execution of the command left."""

    status: int
    runs_by_attempt: Mapping[Attempt, Run]
    only_evals_failed: bool  # tests failed, and each of them is among the runs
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
    cases = Cases(case or os.environ.get("AGENTDIFF_CASE") or "main", ignore_models, hooks)
    with listening(cases, hooks) as listener, ExitStack() as companions:
        environment = tapped_environment(listener.variable, case, hooks)
        for companion in hooks.companions:
            environment.update(companions.enter_context(companion(environment)))
        status = run_to_end(command, environment, signals, listener.serve, hooks.should_stop)
    if signals:
        status = 128 + signals[0]
    runs = cases.runs(command_failed=status != 0)
    outlived = listener.left_calls_open and not signals
    return Execution(
        status=status,
        runs_by_attempt=runs,
        only_evals_failed=cases.only_evals_failed(),
        warnings=list(warnings_of(cases, list(runs.values()), ignore_models, outlived=outlived)),
        likely_cause=_NO_MODEL_CALL
        + ("\n  - Every call matched --ignore-model." if ignore_models else ""),
    )
