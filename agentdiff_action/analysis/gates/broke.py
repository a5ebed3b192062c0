"""`broke`: in some case all of A's runs are good, and B's are all bad or missing."""

from agentdiff_action.analysis.cases.case_facts import cases_broke
from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import obstacles_to
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Tripped


def _check(comparison: Comparison) -> GateResult:
    if broken := [outcome for outcome in comparison.outcomes if outcome.broke]:
        fact = cases_broke(broken)
        return Tripped(facts=(fact,), cases=fact.cases)
    return passed_unless(obstacles_to(comparison, ["bad-runs"]))


GATE = Gate(check=_check)
