"""Which tests ran when, and so which test a call belongs to."""

import math
from dataclasses import dataclass, field

from agentdiff_action.recorder.protocol import CaseEvent, RunnerStart, TestEnd, TestStart

_LATE_MESSAGE_MS = 60_000  # how long after a test's end a message of its time may still be read


@dataclass(eq=False)
class Test:
    """One attempt at a test. Without a result, it is still running, or its process has died."""

    start: TestStart
    result: TestEnd | None = None
    periods_ms: list[tuple[float, float]] = field(default_factory=list)

    def is_running_at(self, at_ms: float) -> bool:
        return any(begin <= at_ms <= end for begin, end in self.periods_ms)


class Timeline:
    def __init__(self) -> None:
        self.runners: dict[str, RunnerStart] = {}
        self.tests: dict[str, Test] = {}
        self._recent: dict[str, Test] = {}

    def take(self, message: RunnerStart | TestStart | TestEnd) -> None:
        if isinstance(message, RunnerStart):
            self.runners[message.runner] = message
        elif isinstance(message, TestStart):
            test = self.tests.setdefault(message.test, Test(message))
            test.periods_ms.append((message.at_ms, math.inf))
            self._recent[message.test] = test
        elif message.test in self.tests:
            test = self.tests[message.test]
            test.periods_ms[-1] = (test.periods_ms[-1][0], message.at_ms)
            if test.result is None or message.outcome == "failed":
                test.result = message

    @property
    def names_tests(self) -> bool:
        return any(not runner.problem for runner in self.runners.values())

    def failed_tests(self) -> list[Test]:
        """Return the tests that failed, or whose process died."""
        tests = self.tests.values()
        return [test for test in tests if test.result is None or test.result.outcome == "failed"]

    def candidates_for(self, event: CaseEvent) -> list[Test]:
        """Return the tests that may have caused the event: several if they ran at the same time.

        The test of its async context counts only while it runs, since a server or a worker that
        one test starts goes on to serve the others.
        """
        own = self.tests.get(event.test)
        if own is not None and own.is_running_at(event.at_ms):
            return [own]
        running = self._running_at(event.at_ms)
        if event.runner:
            running = [test for test in running if test.start.runner == event.runner]
        if len({test.start.runner for test in running}) == 1:
            # Shared set-up happens inside the first test that needs it, and can be nested.
            shared = [test for test in running if test.start.shared]
            running = sorted(shared, key=lambda test: test.periods_ms[-1])[-1:] or running
        return [own] if own is not None and len(running) != 1 else running

    def _running_at(self, at_ms: float) -> list[Test]:
        self._recent = {
            key: test
            for key, test in self._recent.items()
            if test.periods_ms[-1][1] >= at_ms - _LATE_MESSAGE_MS
        }
        return [test for test in self._recent.values() if test.is_running_at(at_ms)]
