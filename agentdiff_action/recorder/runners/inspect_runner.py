"""Inspect, through its public hooks. A sample's case is `TASK::ID`, and each epoch is a run."""

from __future__ import annotations

import importlib
from typing import Any

from ..injected.patching import around, quietly
from ..injected.reporting import Runner, RunningTest, crash_in_traceback

_SCORE_BY_GRADE = {"c": 1, "yes": 1, "true": 1, "p": 0.5, "i": 0, "n": 0, "no": 0, "false": 0}
_OUTCOME_BY_SCORE = {1.0: "passed", 0.0: "failed"}


def attach(inspect_ai: Any) -> None:
    runner = Runner("Inspect", selects=quietly(_early_stop_class)() is not None)
    has_hooks = quietly(_register_hooks)(runner)

    @around(inspect_ai.Task, "__init__")
    def _(initialise: Any, task: Any, *args: Any, **kwargs: Any) -> None:
        initialise(task, *args, **kwargs)
        runner.announce("" if has_hooks else "unknown-version")
        if runner.skips_any and getattr(task, "early_stopping", False) is None:
            task.early_stopping = _Selection(runner)


def _register_hooks(runner: Runner) -> bool:
    api = importlib.import_module("inspect_ai.hooks")
    hooks_class = type("Samples", (_Samples, api.Hooks), {"runner": runner})
    api.hooks(name="agentdiff-record", description="Names the cases of a recording")(hooks_class)
    _keep_out_of_banner()
    return True


@quietly
def _keep_out_of_banner() -> None:
    """Inspect lists the enabled hooks as it starts, and its output is to stay as it was."""

    @around(importlib.import_module("inspect_ai.hooks._startup"), "_load_registry_hooks")
    def _(load: Any) -> Any:
        return [hook for hook in load() if not isinstance(hook, _Samples)]


class _Samples:
    """Inspect awaits a sample's hooks in that sample's own task, whose context its solver gets."""

    runner: Runner

    def __init__(self) -> None:
        self._specs: dict[str, Any] = {}  # by the eval's id
        self._running: dict[str, RunningTest] = {}  # by the id of the sample's execution

    async def on_task_start(self, data: Any) -> None:
        self._specs[data.eval_id] = data.spec

    async def on_sample_start(self, data: Any) -> None:
        self._start(data)

    async def on_sample_attempt_start(self, data: Any) -> None:
        self._start(data)

    async def on_sample_attempt_end(self, data: Any) -> None:
        if data.will_retry:
            self._end(data, data.error, {})

    async def on_sample_end(self, data: Any) -> None:
        self._end(data, data.sample.error, data.sample.scores or {})

    @quietly
    def _start(self, data: Any) -> None:
        if data.sample_id not in self._running and not self.runner.is_inside_test:
            case = _case(self._specs[data.eval_id], data.summary.id)
            self._running[data.sample_id] = self.runner.start(case)

    @quietly
    def _end(self, data: Any, error: Any, scores: dict[str, Any]) -> None:
        test = self._running.pop(data.sample_id)
        if error is None:
            test.end(*_grade(self._specs[data.eval_id], scores))
            return
        crash = crash_in_traceback(error.traceback)
        was_cancelled = crash is not None and crash["exception"] in ("CancelledError", "Cancelled")
        test.end("skipped" if was_cancelled else "failed", crash=crash)


class _Selection:
    """Inspect's `EarlyStopping`, which is asked before each sample whether to run it."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    async def start_task(self, task: Any, samples: Any, epochs: int) -> str:
        self._spec = task
        return "agentdiff-record"

    async def schedule_sample(self, id: str | int, epoch: int) -> Any:
        if self._runner.skips(_case(self._spec, id)):
            return _early_stop_class()(id=id, epoch=epoch, reason="unchanged")
        return None

    async def complete_sample(self, id: str | int, epoch: int, scores: Any) -> None:
        pass

    async def complete_task(self) -> dict[str, Any]:
        return {}


def _early_stop_class() -> Any:
    return importlib.import_module("inspect_ai.util").EarlyStop


def _case(spec: Any, sample_id: str | int) -> str:
    return f"{spec.task}::{sample_id}"


def _grade(spec: Any, scores: dict[str, Any]) -> tuple[str, float | None]:
    """Return the outcome and the score that the headline scorer gave, or else the first."""
    headline = getattr(spec, "headline_metric", None)
    score = scores.get(getattr(headline, "scorer", "")) or next(iter(scores.values()), None)
    value: Any = getattr(score, "value", None)
    if isinstance(value, dict):  # several scores, of which one is the grade
        only_key = next(iter(value)) if len(value) == 1 else getattr(headline, "score", "")
        value = value.get(only_key)
    if (grade := _SCORE_BY_GRADE.get(str(value).lower())) is not None:
        return ("passed" if grade == 1 else "failed"), grade
    if isinstance(value, (int, float)) and value == value:  # NaN marks a sample with no score
        return _OUTCOME_BY_SCORE.get(value, "ungraded"), value
    return "ungraded", None
