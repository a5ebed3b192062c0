"""Cases → a complete Comparison, for each candidate."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.attribution.growth import parts_and_growth
from agentdiff_action.analysis.cases.groups import groups_of, own_totals, tally_of
from agentdiff_action.analysis.cases.scoring import score_case
from agentdiff_action.analysis.cases.tool_use import lone_tools
from agentdiff_action.analysis.explanation import explained, needs_explaining
from agentdiff_action.analysis.gates.over_budget import overruns_of
from agentdiff_action.analysis.gates.registry import GATES
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.analysis.remarks import remarks_on
from agentdiff_action.analysis.totals.spending import cost_basis_of, spending_of, spending_total
from agentdiff_action.analysis.totals.spikes import spikes_of
from agentdiff_action.analysis.totals.suite_totals import totals_of
from agentdiff_action.analysis.totals.trend import history_of
from agentdiff_action.model.comparison import Comparison, Pairing
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.totals import Total


def compare_all(
    pairings: Sequence[Pairing],
    rules: Rules,
    memory: StoredHistory | None = None,
    *,
    brief: bool = False,
) -> list[Comparison]:
    """Each candidate against the baseline, with one correction for noise across them all.

    `brief` is for a caller that shows the text summary alone. Where that could name no cause, the
    explanations are left out, which saves a third of a large suite's time.
    """
    if memory and memory.baseline and not (rules.watch_is_given and "latency" in rules.watch):
        rules = _without_latency(rules)
    cases = [case for pairing in pairings for case in pairing.cases]
    prices = PriceList(rules.prices, (run for case in cases for run in case.a.runs + case.b.runs))
    suites = [
        tuple(score_case(case, rules, prices) for case in pairing.cases) for pairing in pairings
    ]
    comparisons = []
    for pairing, outcomes, totals in zip(pairings, suites, totals_of(suites, rules), strict=True):
        comparison = _figures(pairing, outcomes, totals, rules, candidates=len(pairings))
        if memory:
            history = history_of(memory, comparison.runs_of_b, rules)
            comparison = replace(comparison, history=history)
        comparison = _judged(comparison, prices)
        if not brief or needs_explaining(comparison):
            comparison = explained(comparison, prices)
        comparisons.append(comparison)
    return comparisons


def _without_latency(rules: Rules) -> Rules:
    """A stored baseline ran on another day and machine."""
    return replace(
        rules,
        watch=tuple(name for name in rules.watch if name != "latency"),
        voting=tuple(name for name in rules.voting if name != "latency"),
    )


def _figures(
    pairing: Pairing,
    outcomes: tuple[Outcome, ...],
    totals: Mapping[MeasureName, Total],
    rules: Rules,
    *,
    candidates: int,
) -> Comparison:
    parts, growth = parts_and_growth(outcomes, rules, candidates=candidates)
    return Comparison(
        labels=pairing.labels,
        rules=rules,
        awaits_baseline=pairing.awaits_baseline,
        outcomes=outcomes,
        tally=tally_of(outcomes),
        totals=totals,
        totals_of_b=own_totals(outcomes),
        groups=groups_of(outcomes),
        parts=parts,
        growth=growth,
        spikes=spikes_of(outcomes, rules, candidates=candidates),
        overruns=overruns_of(outcomes, rules),
        cost_basis=cost_basis_of(outcomes),
        spending=spending_of(outcomes),
        spending_total=spending_total(outcomes, rules),
        lone_tools=lone_tools(outcomes),
        remarks=pairing.remarks,
    )


def _judged(comparison: Comparison, prices: PriceList) -> Comparison:
    """Adds what is worked out from the figures as a whole."""
    checked = (GATES[name].check(comparison) for name in comparison.rules.fail_on)
    return replace(
        comparison,
        tripped=tuple(filter(None, checked)),
        remarks=(*comparison.remarks, *remarks_on(comparison, prices)),
    )
