"""What a runner's adapter tells `record`: that it is there, and how each test starts and ends."""

from __future__ import annotations

import json
import math
import os
import re
from traceback import walk_tb
from typing import Any

from ...model.case_names import stand_in
from .channel import CHANNEL
from .patching import quietly
from .scope import PROCESS, RUNNER_VARIABLE, TEST, TestScope

_FRAME = re.compile(r'^[ |]*File "(.+)", line (\d+)', re.MULTILINE)
_CLASS_NAME = re.compile(r"^(?: *\| )?(?:[\w<>]+\.)*([A-Za-z_]\w*)(?::|$)", re.MULTILINE)
_CHAINED = re.compile(r"^(?:During handling of the above|The above exception was).*", re.MULTILINE)
_ONLY_FILE = os.environ.get("AGENTDIFF_ONLY", "")


class Runner:
    """With `names_by_variable`, AGENTDIFF_CASE that is set inside a test names its case."""

    def __init__(self, name: str, *, selects: bool = True, names_by_variable: bool = True) -> None:
        self.id = os.urandom(8).hex()
        self.names_by_variable = names_by_variable
        self._fields = {"runner": self.id, "name": name, "selects": selects}
        self._is_announced = False
        self._skipped = _read_skipped_cases() or frozenset()

    @property
    def is_inside_test(self) -> bool:
        """Whether another runner's test started this one, which is then a part of that test."""
        is_another_running = bool(PROCESS.running_tests) and PROCESS.runner != self.id
        return PROCESS.is_started_by_test or is_another_running

    def announce(self, problem: str = "") -> None:
        if not self._is_announced and not self.is_inside_test:
            self._is_announced = True
            CHANNEL.tell("runner", problem=problem, **self._fields)

    @property
    def skips_any(self) -> bool:
        return bool(self._skipped)

    def skips(self, case: str) -> bool:
        self.announce()
        return case in self._skipped and not self.is_inside_test

    def start(self, case: str, *, shared: bool = False) -> RunningTest:
        self.announce()
        test = RunningTest(self, case, shared=shared)
        test.resume()
        return test


class RunningTest(TestScope):
    def __init__(self, runner: Runner, case: str, *, shared: bool) -> None:
        super().__init__(is_shared=shared, can_be_named=runner.names_by_variable)
        self._fields = {"runner": runner.id, "test": self.id, "case": case, "shared": shared}
        self._runner_id = runner.id

    @quietly
    def resume(self) -> None:
        # For the test's subprocesses. Set any earlier, xdist's workers would inherit it.
        PROCESS.runner = os.environ[RUNNER_VARIABLE] = self._runner_id
        PROCESS.running_tests.append(self)
        if not self.is_shared:
            TEST.set(self)
        # With the receipt, `record` knows of the test before another process can make a call.
        CHANNEL.ask("test", receipt=True, **self._fields)

    @quietly
    def end(self, outcome: str, score: object = None, crash: dict[str, Any] | None = None) -> None:
        PROCESS.running_tests.remove(self)
        if not PROCESS.running_tests:
            os.environ.pop(RUNNER_VARIABLE, None)
        number = None if score is None else _finite_number(score)
        CHANNEL.tell(
            "result",
            test=self.id,
            outcome=outcome,
            score=number,
            score_is_no_number=score is not None and number is None,
            **(crash or {}),
        )


@quietly
def crash_of(error: BaseException) -> dict[str, Any] | None:
    """Return a result's `exception` and `frames`, or None for a failed assertion."""
    frames = list(walk_tb(error.__traceback__))
    while type(error).__name__.endswith("ExceptionGroup"):  # as a task group raises
        error = error.exceptions[0]  # type: ignore[attr-defined]
        frames += walk_tb(error.__traceback__)
    if isinstance(error, AssertionError):
        return None
    places = [(os.path.abspath(frame.f_code.co_filename), line or 0) for frame, line in frames]
    return {"exception": type(error).__name__, "frames": places}


@quietly
def crash_in_traceback(text: str) -> dict[str, Any] | None:
    """As `crash_of`, for a runner that keeps only the printed traceback."""
    last_error = _CHAINED.split(text)[-1]
    frames = list(_FRAME.finditer(last_error))
    name = _CLASS_NAME.search(last_error, frames[-1].end())
    if name is None or name[1] == "AssertionError":
        return None
    places = [(os.path.abspath(frame[1]), int(frame[2])) for frame in frames]
    return {"exception": name[1], "frames": places}


def method_name_without_text(name: str, function: Any) -> str:
    """Return a test's name without the values that `parameterized` or `ddt` pasted into it.

    They call each copy NAME_INDEX_VALUES, with an underscore for any other character.
    """
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    written_name = getattr(getattr(function, "__code__", None), "co_name", name)
    generated = re.fullmatch(rf"({re.escape(written_name)}_\d+_)(.*_.*|.{{33,}})", name)
    return generated[1] + stand_in(name) if generated else name


@quietly
def _read_skipped_cases() -> frozenset[str]:
    with open(_ONLY_FILE, encoding="utf-8") as file:
        return frozenset(json.load(file)["skip"])


@quietly
def _finite_number(value: Any) -> float | None:
    number = float(value)
    return number if math.isfinite(number) else None
