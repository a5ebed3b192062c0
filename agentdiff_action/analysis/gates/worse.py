"""`worse`: a watched total is worse by more than the tolerance, real or not."""

from agentdiff_action.analysis.gates.changes import most_to_blame, worse_changes
from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import obstacles_to
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Passed, Tripped


def _check(comparison: Comparison) -> GateResult:
    rules = comparison.rules
    # It asks for no evidence, so under the default `watch` one unlucky run would trip it.
    measures = [name for name in rules.watch if rules.watch_is_given or name != "bad-runs"]
    if changes := worse_changes(comparison, measures):
        return Tripped(facts=changes, cases=most_to_blame(comparison, changes))
    has_total = any(name in comparison.totals for name in measures)
    passed = Passed(needs=None if has_total else "watched-measure")
    return passed_unless(obstacles_to(comparison, measures), passed)


GATE = Gate(check=_check)
