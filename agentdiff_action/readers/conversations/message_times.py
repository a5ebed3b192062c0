"""The times on a conversation's messages, and whether they can be true."""

import re

from agentdiff_action.json_values import instant_ms
from agentdiff_action.model.notes import Hint

# A provider stamps its replies by its own clock, in whole seconds.
CLOCK_SKEW_MS = 5000

_SMALLEST_ZONE_SHIFT_MS = 25 * 60_000
_WITHOUT_ZONE = re.compile(r"[T ]\d\d:\d\d[\d:.,]*\Z")


class Clock:
    """Follows the messages in order. Only the turns have to keep that order in time, as the
    results of parallel tools come as they will."""

    def __init__(self) -> None:
        self.times_ms: list[float] = []
        self.now_ms: float | None = None
        self.before_ms: float | None = None
        self.fault: Hint | None = None
        self._turn_began_ms = 0.0
        self._latest_ms = 0.0
        self._had_zone = True

    def tick(self, time_ms: float | None) -> None:
        if time_ms is None:
            return
        self.times_ms.append(time_ms)
        self.before_ms, self.now_ms = self.now_ms, time_ms
        self._latest_ms = max(self._latest_ms, time_ms)
        if 0 < time_ms < self._turn_began_ms - CLOCK_SKEW_MS:
            self.fault = self.fault or "times-out-of-order"

    def stamp(self, written: object) -> None:
        """Move on to a time as the file writes it."""
        time_ms = instant_ms(written)
        if time_ms is None:
            return
        has_zone = not (isinstance(written, str) and _WITHOUT_ZONE.search(written))
        leapt = self.now_ms is not None and abs(time_ms - self.now_ms) > _SMALLEST_ZONE_SHIFT_MS
        if leapt and has_zone != self._had_zone:
            self.fault = "mixed-time-zones"
        self._had_zone = has_zone
        self.tick(time_ms)

    def begin_turn(self) -> None:
        """Note that the latest message is a model's reply, so it came after all earlier ones."""
        if self.now_ms:
            self._turn_began_ms = self.now_ms
            if self.now_ms < self._latest_ms - CLOCK_SKEW_MS:
                self.fault = self.fault or "times-out-of-order"
