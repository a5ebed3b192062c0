"""What every gate is made of."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, NotChecked, Passed
from agentdiff_action.model.obstacles import Obstacle


class Gate(Struct, frozen=True, kw_only=True):
    check: Callable[[Comparison], GateResult]
    takes_a_as_baseline: bool = True  # it asks whether B got worse, so the sides are no peers


def passed_unless(obstacles: Iterable[Obstacle], passed: Passed | None = None) -> GateResult:
    """Return the result of a gate that did not trip."""
    found = tuple(obstacles)
    return NotChecked(obstacles=found) if found else passed or Passed()
