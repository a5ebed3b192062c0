"""unittest, and the runners that are built on it, such as Django's."""

from __future__ import annotations

from typing import Any

from ..injected.patching import around, quietly
from ..injected.reporting import Runner, crash_of, method_name_without_text

# The methods by which a test reports to its result.
_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",  # unless it is given no error
}


def attach(case_module: Any) -> None:
    runner = Runner("unittest")

    @around(case_module.TestCase, "run")
    def _(run: Any, test: Any, result: Any = None) -> Any:
        case = _case_of(test)
        if result is None or case is None or runner.is_inside_test:
            return run(test, result)
        if runner.skips(case):
            result.startTest(test)
            result.addSkip(test, "unchanged")
            result.stopTest(test)
            return result
        running, verdict = runner.start(case), _Verdict()
        run(test, _WatchedResult(result, verdict))
        running.end(verdict.outcome, crash=verdict.crash)
        return result


@quietly
def _case_of(test: Any) -> str | None:
    scope, separator, name = str(test.id()).rpartition(".")
    if scope.startswith("unittest.loader."):  # it stands for a module that could not be imported
        return None
    return scope + separator + method_name_without_text(name, getattr(type(test), name, None))


class _Verdict:
    def __init__(self) -> None:
        self.outcome = "ungraded"
        self.crash: dict[str, Any] | None = None

    @quietly
    def note(self, method: str, arguments: tuple[Any, ...]) -> None:
        error = arguments[-1]
        if method == "addSubTest" and error is None:
            return
        # After a skipped subtest, unittest reports no success, though the other subtests ran.
        skips_a_subtest = method == "addSkip" and hasattr(arguments[0], "test_case")
        if self.outcome != "failed":
            self.outcome = "passed" if skips_a_subtest else _OUTCOMES[method]
        if method in ("addError", "addSubTest") and self.crash is None:
            self.crash = crash_of(error[1])


class _WatchedResult:
    """Passes for the result, which tests that run at the same time may share."""

    def __init__(self, result: Any, verdict: _Verdict) -> None:
        object.__setattr__(self, "_watched", (result, verdict))

    def __getattribute__(self, name: str) -> Any:
        result, verdict = object.__getattribute__(self, "_watched")
        value = getattr(result, name)
        if name not in _OUTCOMES:
            return value

        def report(*args: Any, **kwargs: Any) -> Any:
            verdict.note(name, args)
            return value(*args, **kwargs)

        return report

    def __setattr__(self, name: str, value: object) -> None:
        setattr(object.__getattribute__(self, "_watched")[0], name, value)
