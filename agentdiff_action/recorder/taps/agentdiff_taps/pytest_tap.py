"""Tells `record` when each test begins, and how it ends."""

from __future__ import annotations

import math
import os
from collections.abc import Generator
from typing import Any

from pluggy import HookimplMarker  # pytest has imported it

from .calls import around, tell
from .channel import CHANNEL, PYTEST_VARIABLE, quietly

hookimpl = HookimplMarker("pytest")


def attach(config_module: Any) -> None:
    @around(config_module.PytestPluginManager, "__init__")
    def _(initialise: Any, manager: Any, *args: Any, **kwargs: Any) -> None:
        initialise(manager, *args, **kwargs)
        if not CHANNEL.pytest_id:  # a pytest that a test starts is a part of that test
            quietly(manager.register)(_Plugin(), "agentdiff-record")


class _Plugin:
    def __init__(self) -> None:
        self._reports: list[Any] = []
        self._earlier_properties = 0
        CHANNEL.open()
        self._id = os.urandom(8).hex()
        self._test = ""
        tell(
            "runner", runner=self._id, name="pytest"
        )  # this early, since a broken conftest.py ends it before any hook

    def pytest_sessionstart(self) -> None:
        CHANNEL.pytest_id = self._id

    def pytest_unconfigure(self) -> None:
        CHANNEL.pytest_id = ""
        os.environ.pop(PYTEST_VARIABLE, None)

    # Here, and not around the whole test: a plugin that reruns a test sets it up again.
    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> Generator[None, Any, None]:
        self._reports = []
        self._earlier_properties = len(item.user_properties)
        # For the test's subprocesses. Set any earlier, xdist's workers would inherit it.
        os.environ[PYTEST_VARIABLE] = CHANNEL.pytest_id
        CHANNEL.open()
        # With the receipt, `record` knows of the test before a subprocess can make a call.
        self._test = os.urandom(8).hex()
        tell(
            "test",
            await_receipt=True,
            receipt=True,
            runner=self._id,
            test=self._test,
            case=item.nodeid,
        )
        yield

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        made = yield
        self._note(item, call.when, made)

    @quietly
    def _note(self, item: Any, phase: str, made: Any) -> None:
        self._reports.append(made.get_result())
        if phase != "teardown":
            return
        properties = item.user_properties[self._earlier_properties :]
        scores = [value for name, value in properties if name == "score"]
        score = _number(scores[-1]) if scores else None
        CHANNEL.open()
        tell(
            "result",
            test=self._test,
            outcome=_outcome(self._reports),
            score=score,
            score_is_no_number=bool(scores) and score is None,
        )


def _outcome(reports: list[Any]) -> str:
    """A test has a report for its setup, each subtest, its body and its teardown."""
    if any(not report.passed and not report.skipped for report in reports):
        return "failed"
    last_before_teardown = reports[-2]
    if last_before_teardown.passed:
        return "passed"
    return "xfailed" if hasattr(last_before_teardown, "wasxfail") else "skipped"


@quietly
def _number(value: Any) -> float | None:
    number = float(value)
    return number if math.isfinite(number) else None
