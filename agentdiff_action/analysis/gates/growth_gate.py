"""`growth`: a part of the tokens really grew, such as the prompt or a tool's results."""

from agentdiff_action.analysis.gates.changes import most_to_blame, worse_changes
from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import obstacles_to, untestable_losses
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Passed, Tripped
from agentdiff_action.model.measures import SPENT_MEASURES
from agentdiff_action.model.obstacles import UnclearGrowth


def _check(comparison: Comparison) -> GateResult:
    measures = [name for name in SPENT_MEASURES if name in comparison.rules.watch]
    if not measures:
        return Passed(needs="watched-measure")
    obstacles = obstacles_to(comparison, measures)

    if comparison.estimated_cases:  # an estimate has no noise to test, and goes by its range
        losses = worse_changes(comparison, measures)
        if estimated := tuple(change for change in losses if change.estimated_range):
            return Tripped(facts=estimated, cases=most_to_blame(comparison, estimated))
        return passed_unless(obstacles)

    growth = comparison.growth
    if growth and growth.outlook == "grows":
        return Tripped(facts=(growth,), cases=growth.cases)
    if growth and growth.outlook == "unclear":
        obstacles.append(UnclearGrowth(growth=growth))
    if any(part.evidence != "too few runs to tell" for part in comparison.parts):
        return passed_unless(obstacles)
    has_usage = any(part.kind != "calls" for part in comparison.parts)
    passed = Passed(needs="more-runs" if has_usage else "usage-for-each-call")
    return passed_unless([*obstacles, *untestable_losses(comparison, measures)], passed)


GATE = Gate(check=_check)
