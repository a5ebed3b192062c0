"""pytest, xdist included. A test's case is its node id, and a shared fixture is a case too."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Generator
from typing import Any

from pluggy import HookimplMarker  # pytest has imported it

from ...model.case_names import is_free_text, stand_in
from ..injected.patching import around, quietly
from ..injected.reporting import Runner, RunningTest, crash_of, method_name_without_text
from ..injected.scope import PROCESS

hookimpl = HookimplMarker("pytest")
_Wrapper = Generator[None, Any, None]
_ESCAPED = re.compile(r"(?:[^ -~]|\\)+")  # what pytest may spell otherwise in an id
_OPENING_CHARS = 40  # enough to find a text in an id


def attach(config_module: Any) -> None:
    @around(config_module.PytestPluginManager, "__init__")
    def _(initialise: Any, manager: Any, *args: Any, **kwargs: Any) -> None:
        initialise(manager, *args, **kwargs)
        runner = Runner("pytest", names_by_variable=False)
        if not runner.is_inside_test:
            runner.announce()  # this early, since a broken conftest.py ends it before any hook
            names = _CaseNames()
            for plugin in (names, _Tests(runner, names), _SharedFixtures(runner)):
                quietly(manager.register)(plugin, f"agentdiff{type(plugin).__name__}")


class _CaseNames:
    """pytest asks its plugins for a parameter's id only where the user has given none."""

    def __init__(self) -> None:
        self._definition = ""
        self._free_text: dict[str, set[int]] = defaultdict(set)  # object ids, by test function

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: Any) -> _Wrapper:
        self._definition = metafunc.definition.nodeid
        yield

    @hookimpl(trylast=True)
    def pytest_make_parametrize_id(self, val: object) -> None:
        if is_free_text(_pasted_text(val)):
            self._free_text[self._definition].add(id(val))

    def of(self, item: Any) -> str:
        if not hasattr(item, "callspec"):
            scope, separator, name = item.nodeid.rpartition("::")
            function = getattr(item, "function", None)
            return str(scope + separator + method_name_without_text(name, function))
        callspec = item.callspec
        generated = self._free_text[f"{item.parent.nodeid}::{item.originalname}"]
        texts = [
            _pasted_text(value) for value in callspec.params.values() if id(value) in generated
        ]
        parts = list(getattr(callspec, "_idlist", [callspec.id]))  # one for each `parametrize`
        kept = [_before_texts(part, texts) for part in parts] if texts else parts
        if kept == parts:
            return str(item.nodeid)
        new_id = "-".join([*filter(None, kept), stand_in(callspec.id)])
        return str(item.nodeid.replace(f"[{callspec.id}]", f"[{new_id}]"))


def _pasted_text(value: object) -> str:
    if isinstance(value, re.Pattern):
        value = value.pattern
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return str.__str__(value) if isinstance(value, str) else ""


def _before_texts(part: str, texts: list[str]) -> str:
    """Cut an id at its first free text: a short value after a prompt is its expected answer."""
    openings = (_ESCAPED.split(text[:_OPENING_CHARS]) for text in texts)
    pattern = "|".join(".+".join(map(re.escape, pieces)) for pieces in openings)
    found = re.search(pattern, part, re.DOTALL)
    return part[: found.start()].rstrip("-") if found else part


class _Attempt:
    def __init__(self, test: RunningTest, item: Any) -> None:
        self.test = test
        self.reports: list[Any] = []  # of the setup, each subtest, the body and the teardown
        self.crash: dict[str, Any] | None = None
        self.earlier_properties = len(item.user_properties)

    def outcome(self) -> str:
        if any(not report.passed and not report.skipped for report in self.reports):
            return "failed"
        last_before_teardown = self.reports[-2]
        if last_before_teardown.passed:
            return "passed"
        return "xfailed" if hasattr(last_before_teardown, "wasxfail") else "skipped"


class _Tests:
    def __init__(self, runner: Runner, names: _CaseNames) -> None:
        self._runner = runner
        self._names = names
        self._attempts: dict[Any, _Attempt] = {}  # by item

    def pytest_sessionstart(self) -> None:
        PROCESS.runner = self._runner.id

    def pytest_unconfigure(self) -> None:
        PROCESS.runner = ""

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            if self._runner.skips(self._case_of(item)):
                item.add_marker("skip")

    # Here, and not around the whole test: a plugin that reruns a test sets it up again.
    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> _Wrapper:
        if unfinished := self._attempts.get(item):  # rerun with no teardown, as by pytest-retry
            unfinished.test.end("failed", crash=unfinished.crash)
        self._attempts[item] = _Attempt(self._runner.start(self._case_of(item)), item)
        yield

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> _Wrapper:
        made = yield
        self._note(item, call, made)

    def _case_of(self, item: Any) -> str:
        return quietly(self._names.of)(item) or stand_in(item.nodeid)

    @quietly
    def _note(self, item: Any, call: Any, made: Any) -> None:
        attempt, report = self._attempts[item], made.get_result()
        attempt.reports.append(report)
        if report.failed and call.excinfo is not None and attempt.crash is None:
            attempt.crash = _crash_of(call.excinfo.value)
        if call.when == "teardown":
            del self._attempts[item]
            properties = item.user_properties[attempt.earlier_properties :]
            attempt.test.end(attempt.outcome(), dict(properties).get("score"), attempt.crash)


class _SharedFixtures:
    """Their calls would otherwise count for whichever test happens to come first or last."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._in_teardown: dict[Any, RunningTest] = {}  # by fixture

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> _Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        test = self._runner.start(_fixture_case(fixturedef, request), shared=True)
        outcome = yield
        error = outcome.excinfo[1] if outcome.excinfo else None
        if isinstance(error, Exception):
            test.end("failed", crash=_crash_of(error))
        else:
            test.end("ungraded")

        def begin_teardown() -> None:
            self._in_teardown[fixturedef] = test
            test.resume()

        request.addfinalizer(begin_teardown)  # added after the fixture's own, so it runs before

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if test := self._in_teardown.pop(fixturedef, None):
            test.end("ungraded")


def _fixture_case(fixturedef: Any, request: Any) -> str:
    name = f"{fixturedef.baseid}::{fixturedef.argname}".lstrip(".:")
    parameter = f"[{request.param_index}]" if fixturedef.params else ""
    return f"{name}{parameter} (fixture)"


def _crash_of(error: BaseException) -> dict[str, Any] | None:
    """`pytest.fail` and `pytest.raises` raise `Failed`, which stands for a failed assertion."""
    return None if type(error).__name__ == "Failed" else crash_of(error)
