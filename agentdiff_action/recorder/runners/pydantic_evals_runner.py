"""pydantic-evals. Its one public hook is the user's to pass, so a private function is wrapped."""

from __future__ import annotations

import inspect
from contextvars import ContextVar
from typing import Any

from ..injected.patching import around, quietly
from ..injected.reporting import Runner, RunningTest, crash_in_traceback, crash_of

_RUN_CASE = "_run_task_and_evaluators"
_LIST_CASES = "_build_tasks_to_run"
_dataset_name: ContextVar[str] = ContextVar("dataset_name", default="")


def attach(module: Any) -> None:
    runner = Runner("pydantic-evals", selects=hasattr(module.Dataset, _LIST_CASES))
    signature = quietly(inspect.signature)(getattr(module, _RUN_CASE, None))
    is_understood = signature is not None and "report_case_name" in signature.parameters

    @around(module.Dataset, "evaluate")
    async def _(evaluate: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        runner.announce("" if is_understood else "unknown-version")
        _dataset_name.set(getattr(dataset, "name", None) or "")
        return await evaluate(dataset, *args, **kwargs)

    if signature is not None and is_understood:
        _report_cases(module, runner, signature)
        if hasattr(module.Dataset, _LIST_CASES):
            _select_cases(module, runner)


def _report_cases(module: Any, runner: Runner, signature: inspect.Signature) -> None:
    @around(module, _RUN_CASE)
    async def _(run_case: Any, *args: Any, **kwargs: Any) -> Any:
        if runner.is_inside_test:
            return await run_case(*args, **kwargs)
        arguments = signature.bind(*args, **kwargs).arguments
        test = runner.start(_case(arguments["report_case_name"], arguments.get("source_case_name")))
        try:
            result = await run_case(*args, **kwargs)
        except Exception as error:  # from a lifecycle's teardown, or in an early version
            test.end("failed", crash=crash_of(error))
            raise
        _end(test, result)
        return result


def _select_cases(module: Any, runner: Runner) -> None:
    def is_skipped(entry: Any) -> bool:
        _, name, name_without_repeat = entry
        return runner.skips(_case(name, name_without_repeat))

    @around(module.Dataset, _LIST_CASES)
    def _(list_cases: Any, *args: Any, **kwargs: Any) -> Any:
        return [entry for entry in list_cases(*args, **kwargs) if not quietly(is_skipped)(entry)]


def _case(name: str, name_without_repeat: str | None) -> str:
    return "::".join(filter(None, [_dataset_name.get(), name_without_repeat or name]))


@quietly
def _end(test: RunningTest, result: Any) -> None:
    """A case passes if all its assertions hold, and its score is the mean of its scores."""
    has_raised = hasattr(result, "error_stacktrace")
    failures = [result] if has_raised else getattr(result, "evaluator_failures", [])
    if failures:
        test.end("failed", crash=crash_in_traceback(failures[0].error_stacktrace))
        return
    assertions = [assertion.value for assertion in result.assertions.values()]
    scores = [score.value for score in result.scores.values()]
    outcome = "passed" if all(assertions) else "failed"
    test.end(outcome if assertions else "ungraded", sum(scores) / len(scores) if scores else None)
