"""`unpaired`: a case has a trace on one side only."""

from agentdiff_action.analysis.cases.case_facts import one_sided_in
from agentdiff_action.analysis.gates.gate import Gate
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Passed, Tripped


def _check(comparison: Comparison) -> GateResult:
    facts = () if comparison.awaits_baseline else one_sided_in(comparison.outcomes)
    cases = tuple(case for fact in facts for case in fact.cases)
    return Tripped(facts=facts, cases=cases) if facts else Passed()


GATE = Gate(check=_check, takes_a_as_baseline=False)
