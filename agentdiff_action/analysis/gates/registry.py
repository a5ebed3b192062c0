"""Each gate, by its name in `fail-on`."""

from collections.abc import Mapping

from agentdiff_action.analysis.gates import (
    broke,
    error,
    growth_gate,
    over_budget,
    regression,
    spike_gate,
    unpaired,
    wins,
    worse,
)
from agentdiff_action.analysis.gates.gate import Gate
from agentdiff_action.model.rules import GateName

GATES: Mapping[GateName, Gate] = {
    "error": error.GATE,
    "unpaired": unpaired.GATE,
    "a-wins": wins.gate_for("a"),
    "b-wins": wins.gate_for("b"),
    "broke": broke.GATE,
    "worse": worse.GATE,
    "regression": regression.GATE,
    "over-budget": over_budget.GATE,
    "growth": growth_gate.GATE,
    "spike": spike_gate.GATE,
}
