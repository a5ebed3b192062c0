"""A change that a few cases show plainly: their runs agree within each side, and the sides do not.

Ranks cannot tell 840, 841 against 1,680, 1,682 from four scattered numbers, so they need many
cases, and most tools are called in a few.
"""

import math
from collections.abc import Sequence

from agentdiff_action.analysis.stats.permutation import Samples

_TIMES_THE_SPREAD = 4


def jumped(cases: Sequence[Samples], significance: float, least: float) -> list[int]:
    """The places of the cases that jumped by at least `least`; none unless chance is ruled out.

    They must all jump one way, and be at least half of the cases that have repeats on both sides.
    """
    repeated = [place for place, (a, b) in enumerate(cases) if len(a) > 1 and len(b) > 1]
    rose = [place for place in repeated if _jumps(*cases[place], least)]
    fell = [place for place in repeated if _jumps(*cases[place][::-1], least)]
    places = rose or fell
    if (rose and fell) or 2 * len(places) < len(repeated):
        return []
    chance = math.prod(_chance_of_a_jump(cases[place]) for place in places)
    return places if chance <= significance else []


def _jumps(low: Sequence[float], high: Sequence[float], least: float) -> bool:
    spread = max(max(low) - min(low), max(high) - min(high))
    return min(high) - max(low) >= max(least, _TIMES_THE_SPREAD * spread)


def _chance_of_a_jump(case: Samples) -> float:
    """At its likeliest: the agent has two ways, and by luck each side keeps to one of them."""
    runs_a, runs_b = map(len, case)
    share_a = runs_a / (runs_a + runs_b)
    return share_a**runs_a * (1 - share_a) ** runs_b
