"""Which test and which case the code that is running belongs to.

Both follow the async context. `os.environ` is one for the whole process, so each assignment to
AGENTDIFF_CASE is also noted in the context that made it.
"""

from __future__ import annotations

import os
import sys
from _contextvars import ContextVar
from _thread import get_ident

from .patching import hide_taps_from, quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CASE_VARIABLE = "AGENTDIFF_CASE"
RUNNER_VARIABLE = "AGENTDIFF_RUNNER"
TEST_VARIABLE = "AGENTDIFF_TEST"
TEST_CASE_VARIABLE = "AGENTDIFF_TEST_CASE"  # the name that the test gave its case, if any


class Name:
    """One assignment to AGENTDIFF_CASE."""

    def __init__(self, value: str, test: TestScope | None = None) -> None:
        self.value = value
        self.test = test  # the one that it was made in
        self.has_ended_call = False
        self.successor: Name | None = None  # the next case of a script that takes them in turn


class TestScope:
    def __init__(self, *, is_shared: bool, can_be_named: bool) -> None:
        self.id = os.urandom(8).hex()
        self.is_shared = is_shared
        self.can_be_named = can_be_named  # by AGENTDIFF_CASE
        self.outer_case = current_name().value
        self.name: Name | None = None  # the latest that was set in it


class _Process:
    def __init__(self) -> None:
        self.runner = os.environ.get(RUNNER_VARIABLE, "")
        self.is_started_by_test = bool(self.runner)
        self.parent_test = os.environ.get(TEST_VARIABLE, "")
        self.parent_test_case = os.environ.get(TEST_CASE_VARIABLE, "")
        self.name = Name(os.environ.get(CASE_VARIABLE, ""))  # the main thread's, outside any task
        self.names_by_owner: dict[Any, Name] = {}  # of the other threads and the tasks
        self.running_tests: list[TestScope] = []
        self.main_thread = get_ident()


PROCESS = _Process()
NAME: ContextVar[Name | None] = ContextVar("agentdiff_name", default=None)
TEST: ContextVar[TestScope | None] = ContextVar("agentdiff_test", default=None)
# What a thread took over from the code that started it.
STARTER_NAME: ContextVar[Name | None] = ContextVar("agentdiff_starter_name", default=None)


def current_test() -> TestScope | None:
    running = list(PROCESS.running_tests)
    if shared := [test for test in running if test.is_shared]:
        return shared[-1]
    own = TEST.get()
    if own in running:
        return own
    return running[0] if len(running) == 1 else None


def current_name() -> Name:
    """Return this context's name. A worker that has none takes the only one that is in use."""
    if name := NAME.get():
        return name
    if name := STARTER_NAME.get():
        while name.successor is not None:
            name = name.successor
        return name
    in_use = [name for owner, name in list(PROCESS.names_by_owner.items()) if _is_alive(owner)]
    return in_use[0] if len(in_use) == 1 else PROCESS.name


def event_fields() -> dict[str, str]:
    """Return `case`, `test` and `runner`, as `recorder/protocol.py` describes them."""
    test, name = current_test(), current_name()
    if test is not None:
        return {"case": _case_in(test, name), "test": test.id, "runner": PROCESS.runner}
    outside_tests = name.test.outer_case if name.test else name.value
    case = PROCESS.parent_test_case if PROCESS.parent_test else outside_tests
    return {"case": case, "test": PROCESS.parent_test, "runner": PROCESS.runner}


def child_variables() -> dict[str, str]:
    """Return what a process that is started from this context must know of it."""
    fields = event_fields()
    is_in_test = PROCESS.running_tests or PROCESS.is_started_by_test  # unlike xdist's workers
    return {
        CASE_VARIABLE: current_name().value,
        RUNNER_VARIABLE: fields["runner"] if is_in_test else "",
        TEST_VARIABLE: fields["test"],
        TEST_CASE_VARIABLE: fields["case"] if fields["test"] else "",
    }


def adopt(variables: dict[str, str]) -> None:
    """Take over the `child_variables` of a parent that could not put them in the environment."""
    PROCESS.name = Name(variables[CASE_VARIABLE])
    PROCESS.runner = variables[RUNNER_VARIABLE]
    PROCESS.is_started_by_test = bool(PROCESS.runner)
    PROCESS.parent_test = variables[TEST_VARIABLE]
    PROCESS.parent_test_case = variables[TEST_CASE_VARIABLE]
    PROCESS.running_tests = []  # a forked worker has those of the moment that it started
    NAME.set(None)


def follow_assignments() -> None:
    environ_class: Any = type(os.environ)
    set_item, delete_item = environ_class.__setitem__, environ_class.__delitem__

    def change(original: Any, environ: Any, key: Any, *value: Any) -> None:
        try:
            original(environ, key, *value)
        except BaseException as error:
            hide_taps_from(error)
            raise
        if environ is os.environ and key == CASE_VARIABLE:
            _note_assignment(*value)

    def __setitem__(self: Any, key: Any, value: Any) -> None:  # noqa: N807
        change(set_item, self, key, value)

    def __delitem__(self: Any, key: Any) -> None:  # noqa: N807
        change(delete_item, self, key)

    environ_class.__setitem__, environ_class.__delitem__ = __setitem__, __delitem__


def _case_in(test: TestScope, name: Name) -> str:
    in_test = name if name.test is test else test.name
    if in_test is None or not test.can_be_named or in_test.value == test.outer_case:
        return ""
    return in_test.value


@quietly
def _note_assignment(value: str = "") -> None:
    name, previous = Name(value, current_test()), NAME.get()
    NAME.set(name)
    if previous is not None and previous.has_ended_call:
        previous.successor = name
    if name.test is not None:
        name.test.name = name
    owner = _current_owner()
    if owner is None:
        PROCESS.name = name
    else:
        others = list(PROCESS.names_by_owner.items())
        PROCESS.names_by_owner = {other: its for other, its in others if _is_alive(other)}
        PROCESS.names_by_owner[owner] = name


def _current_owner() -> Any:
    """Return the task or the thread that is running, or None for the main thread itself."""
    asyncio = sys.modules.get("asyncio")
    if task := asyncio and quietly(asyncio.current_task)():
        return task
    if get_ident() == PROCESS.main_thread:
        return None
    return sys.modules["threading"].current_thread()


def _is_alive(owner: Any) -> bool:
    return bool(owner.is_alive() if hasattr(owner, "is_alive") else not owner.done())
