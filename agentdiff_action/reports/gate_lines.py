"""What the comment says of each tripped gate: only what its headline has not said.

An annotation stands alone, and gets the whole sentence from `gates`.
"""

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.gates import TrippedGate
from agentdiff_action.reports import gates
from agentdiff_action.reports.claims import claim_of
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import (
    change,
    listing,
    noun_of,
    percent,
    signed_percent,
    some_of,
)


def gate_lines(comparison: Comparison, quoting: Quoting, headline: str, who: str = "") -> list[str]:
    """`who` names the candidate, where there are several."""
    lines: list[str] = []
    for tripped in comparison.tripped:
        if gates.what_tripped(tripped, comparison, quoting) in headline:
            continue
        if news := _news(tripped, comparison, quoting, said=" ".join([headline, *lines])):
            lines.append(f"{quoting.code(tripped.gate)} tripped{who and f' for {who}'}{news}.")
    return lines


def _news(tripped: TrippedGate, comparison: Comparison, quoting: Quoting, said: str) -> str:
    """Goes on from the word "tripped". Empty if nothing is left to say."""
    cases, most_in = some_of(tripped.cases, quoting.name), gates.most_in(tripped, quoting)
    match tripped.gate:
        case "worse" | "regression":
            sizes = [
                f"{noun_of(t.measure)} ({change(t.a, t.b, t.measure)})" for t in tripped.totals
            ]
            causes = gates.causes_of_worse(tripped, comparison, quoting)
            return f" on {listing(sizes)}{most_in}{_unsaid(causes, said)}"
        case "growth":
            return _growth(tripped, comparison, quoting, said)
        case "broke" if f"fails in {cases}, which" in said:
            return ""
        case "error" | "unpaired" | "broke":
            return f" in {cases}"
        case "spike" if len(comparison.spikes) == 1:
            cause = gates.cause_in_case(comparison.spikes[0], comparison, quoting)
            return cause and f" in {quoting.name(tripped.cases[0])}: {cause}"
    return f": {gates.what_tripped(tripped, comparison, quoting)}"


def _growth(tripped: TrippedGate, comparison: Comparison, quoting: Quoting, said: str) -> str:
    causes = _unsaid(gates.causes_of_growth(comparison, quoting), said)
    # One list of cases is enough.
    most_in = "" if any(t.totals for t in comparison.tripped) else gates.most_in(tripped, quoting)
    if claim_of(comparison).basis == "growth":  # the headline has the size and the doubt
        return f"{most_in}{causes}. To accept the growth, raise `tolerance`"
    if rise := gates.real_rise_in_tokens(comparison):
        is_told = f"uses {percent(rise)} more tokens" in said and not (most_in or causes)
        return "" if is_told else f" on tokens ({signed_percent(rise)}){most_in}{causes}"
    effect = comparison.growth.effect if comparison.growth else 0
    return f" on tokens (about {signed_percent(effect)}){most_in}{causes}. {gates.MAY_BE_REPAID}"


def _unsaid(causes: list[str], said: str) -> str:
    unsaid = [cause for cause in causes if cause not in said]
    return f": {listing(unsaid, ', and ')}" if unsaid else ""
