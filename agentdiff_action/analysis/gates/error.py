"""`error`: a case cannot be read, or a new test fails before it calls a model."""

from agentdiff_action.analysis.cases.case_facts import errors_in
from agentdiff_action.analysis.gates.gate import Gate
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Passed, Tripped


def _check(comparison: Comparison) -> GateResult:
    facts = errors_in(comparison.outcomes)
    cases = tuple(case for fact in facts for case in fact.cases)
    return Tripped(facts=facts, cases=cases) if facts else Passed()


GATE = Gate(check=_check, takes_a_as_baseline=False)
