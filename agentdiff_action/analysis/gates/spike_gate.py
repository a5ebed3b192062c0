"""`spike`: one case is worse by far more than the suite's runs vary."""

from agentdiff_action.analysis.gates.gate import Gate, passed_unless
from agentdiff_action.analysis.gates.unchecked import obstacles_to, untestable_losses
from agentdiff_action.analysis.totals.spikes import SPIKING_MEASURES, can_tell_spikes
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import GateResult, Passed, Tripped
from agentdiff_action.model.measures import MEASURES


def _check(comparison: Comparison) -> GateResult:
    if spikes := comparison.spikes:
        return Tripped(facts=spikes, cases=tuple(dict.fromkeys(spike.case for spike in spikes)))
    measures = [name for name in SPIKING_MEASURES if name in comparison.rules.watch]
    if not measures:
        return Passed(needs="watched-measure")
    obstacles = obstacles_to(comparison, measures)
    if any(can_tell_spikes(comparison.outcomes, MEASURES[name]) for name in measures):
        return passed_unless(obstacles)
    obstacles += untestable_losses(comparison, measures)
    return passed_unless(obstacles, Passed(needs="more-runs"))


GATE = Gate(check=_check)
