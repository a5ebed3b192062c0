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

    They must all jump one way, and be at least half of the cases that have repeats on both sides.
    """
    repeated = [index for index, (a, b) in enumerate(cases) if len(a) > 1 and len(b) > 1]
    rose = [index for index in repeated if _jumps(*cases[index], min_gap)]
    fell = [index for index in repeated if _jumps(*cases[index][::-1], min_gap)]
    jumped = rose or fell
    if (rose and fell) or 2 * len(jumped) < len(repeated):
        return []
    chance = math.prod(_chance_of_a_jump(cases[index]) for index in jumped)
    return jumped if chance <= alpha else []


def _jumps(low: Sequence[float], high: Sequence[float], min_gap: float) -> bool:
    spread = max(max(low) - min(low), max(high) - min(high))
    return min(high) - max(low) >= max(min_gap, _TIMES_THE_SPREAD * spread)


def _chance_of_a_jump(case: Samples) -> float:
    """Return the highest chance that an agent with two behaviours shows one on each side."""
    runs_a, runs_b = map(len, case)
    share_a = runs_a / (runs_a + runs_b)
    return share_a**runs_a * (1 - share_a) ** runs_b
