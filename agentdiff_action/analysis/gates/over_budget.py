"""`over-budget`: a run of B is over a limit, whether or not A has the case."""

from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import budget_obstacles
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Tripped


def _check(comparison: Comparison) -> GateResult:
    if overruns := comparison.overruns:
        cases = dict.fromkeys(overrun.case for overrun in overruns)
        return Tripped(facts=overruns, cases=tuple(cases))
    return passed_unless(budget_obstacles(comparison))


GATE = Gate(check=_check, takes_a_as_baseline=False)
