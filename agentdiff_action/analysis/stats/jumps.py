"""A change that a few cases show plainly: their runs agree within each side, and the sides do not.

Ranks cannot tell 840, 841 against 1,680, 1,682 from four scattered numbers, so they need many
cases, and most tools are called in a few.
"""

import math
from collections.abc import Sequence

from agentdiff_action.analysis.stats.significance import Samples

_TIMES_THE_SPREAD = 4


def find_jumps(cases: Sequence[Samples], alpha: float, min_gap: float) -> list[int]:
    """Return the indexes of the cases that jumped by `min_gap` or more, if chance is ruled out.

    They must all jump one way, and be at least half of the repeated cases whose runs lie far
    enough apart that luck could have sorted them into such a jump.
    """
    repeated = {index: case for index, case in enumerate(cases) if min(map(len, case)) > 1}
    rose = [index for index, (a, b) in repeated.items() if _jumps(a, b, min_gap)]
    fell = [index for index, (a, b) in repeated.items() if _jumps(b, a, min_gap)]
    if bool(rose) == bool(fell):
        return []
    jumped = rose or fell
    ranges = {index: max(*a, *b) - min(*a, *b) for index, (a, b) in repeated.items()}
    smallest_jump = min(ranges[index] for index in jumped)
    could_have_jumped = sum(width >= smallest_jump / 2 for width in ranges.values())
    if could_have_jumped > 2 * len(jumped):
        return []
    chance = math.prod(chance_of_split(*map(len, cases[index])) for index in jumped)
    return jumped if chance <= alpha else []


def chance_of_split(runs_a: int, runs_b: int) -> float:
    """Return the highest chance that an agent with two behaviours shows one on each side."""
    share_a = runs_a / (runs_a + runs_b)
    return max(share_a**runs_a * (1 - share_a) ** runs_b, math.ulp(0))


def _jumps(low: Sequence[float], high: Sequence[float], min_gap: float) -> bool:
    spread = max(max(low) - min(low), max(high) - min(high))
    return min(high) - max(low) >= max(min_gap, _TIMES_THE_SPREAD * spread)
