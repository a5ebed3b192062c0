"""`a-wins` and `b-wins`: that side wins more cases."""

from functools import partial

from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import estimate_obstacles
from agentdiff_action.model.cases import Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Tripped
from agentdiff_action.model.facts import OverallWin


def gate_for(side: Side) -> Gate:
    return Gate(check=partial(_check, side))


def _check(side: Side, comparison: Comparison) -> GateResult:
    tally = comparison.tally
    if tally.winner != side:
        return passed_unless(estimate_obstacles(comparison, comparison.rules.voting))
    won = [outcome for outcome in comparison.outcomes if outcome.winner == side]
    won.sort(key=lambda outcome: outcome.size_of_difference, reverse=True)
    fact = OverallWin(side=side, wins=len(won), losses=min(tally.wins_a, tally.wins_b))
    return Tripped(facts=(fact,), cases=tuple(outcome.name for outcome in won))
