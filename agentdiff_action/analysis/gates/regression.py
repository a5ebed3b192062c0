"""`regression`: a watched measure is really worse, in its total or in what the medians hide."""

from collections.abc import Sequence

from agentdiff_action.analysis.cases.case_facts import cases_broke
from agentdiff_action.analysis.gates.changes import most_to_blame, real_losses
from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import obstacles_to, untestable_losses
from agentdiff_action.analysis.totals.failures import newly_failing
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Passed, Tripped
from agentdiff_action.model.facts import Fact
from agentdiff_action.model.measures import MEASURES, MeasureName


def regressed_measures(comparison: Comparison) -> tuple[MeasureName, ...]:
    """Return the measures that would trip this gate, whether or not it is asked for."""
    regressed = {change.measure for change in real_losses(comparison)}
    if _newly_failing(comparison):
        regressed.add("bad-runs")
    return tuple(name for name in MEASURES if name in regressed)


def _newly_failing(comparison: Comparison) -> Sequence[str]:
    return newly_failing(comparison.outcomes) if "bad-runs" in comparison.rules.watch else ()


def _check(comparison: Comparison) -> GateResult:
    watch = comparison.rules.watch
    losses = real_losses(comparison)
    facts: list[Fact] = [*losses]
    failing = _newly_failing(comparison)
    if failing:
        facts.append(cases_broke([o for o in comparison.outcomes if o.name in failing]))
    if facts:
        cases = dict.fromkeys([*failing, *most_to_blame(comparison, losses)])
        return Tripped(facts=tuple(facts), cases=tuple(cases))

    totals = [total for total in comparison.totals.values() if total.watched]
    is_untestable = all(total.evidence == "too few runs to tell" for total in totals)
    obstacles = [*obstacles_to(comparison, watch), *untestable_losses(comparison, watch)]
    return passed_unless(obstacles, Passed(needs="more-runs" if is_untestable else None))


GATE = Gate(check=_check)
