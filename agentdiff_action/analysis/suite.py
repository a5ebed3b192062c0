"""Cases → a complete Comparison, for each candidate."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.attribution.attribute import CaseMap, attribute
from agentdiff_action.analysis.attribution.findings import findings_of
from agentdiff_action.analysis.attribution.locating import locate_causes
from agentdiff_action.analysis.cases.budgets import overruns_of
from agentdiff_action.analysis.cases.carried_runs import with_carried_runs_checked
from agentdiff_action.analysis.cases.explanation import explained_case
from agentdiff_action.analysis.cases.groups import groups_of, own_totals, tally_of
from agentdiff_action.analysis.cases.retries import without_retried_calls
from agentdiff_action.analysis.cases.scoring import reached_no_model, score_case
from agentdiff_action.analysis.cases.tool_use import lone_tools, main_tool_gaps
from agentdiff_action.analysis.estimates.stale import estimate_stale_usage
from agentdiff_action.analysis.gates.registry import GATES
from agentdiff_action.analysis.pricing.cache_counts import with_consistent_cache_counts
from agentdiff_action.analysis.pricing.cold_starts import with_cold_start
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.analysis.remarks import remarks_on
from agentdiff_action.analysis.totals.spending import cost_basis_of, spending_of
from agentdiff_action.analysis.totals.spending_totals import spending_totals
from agentdiff_action.analysis.totals.spikes import spikes_of
from agentdiff_action.analysis.totals.suite_totals import totals_of
from agentdiff_action.analysis.totals.trend import history_of
from agentdiff_action.model.cases import Case
from agentdiff_action.model.comparison import Comparison, Pairing
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run
from agentdiff_action.model.totals import Total


def compare_all(
    pairings: Sequence[Pairing],
    rules: Rules,
    history: StoredHistory | None = None,
    map_cases: CaseMap | None = None,
) -> list[Comparison]:
    """Compare each candidate with the baseline, under one correction for noise across them all."""
    prices = PriceList(rules.prices, _runs_in([pairing.cases for pairing in pairings]))
    suites = [[_prepared(case, prices) for case in pairing.cases] for pairing in pairings]
    a_is_stored = (history and history.baseline) or any(each.awaits_baseline for each in pairings)
    if a_is_stored or any(GATES[name].takes_a_as_baseline for name in rules.fail_on):
        rules = replace(rules, a_is_baseline=True)
        suites = [list(map(without_retried_calls, cases)) for cases in suites]
    if history and history.baseline and not (rules.watch_is_given and "latency" in rules.watch):
        rules = _without_latency(rules)
    if "cost" in rules.watch:
        rules = _with_tokens_for_missing_prices(rules, _runs_in(suites))

    scored = [_scored(cases, rules, prices) for cases in suites]
    comparisons = []
    for pairing, outcomes, totals in zip(pairings, scored, totals_of(scored, rules), strict=True):
        comparison = _compare(
            pairing, outcomes, totals, rules, prices, candidates=len(pairings), map_cases=map_cases
        )
        if history:
            trend = history_of(history, comparison.runs_of_b, rules)
            comparison = replace(comparison, history=trend)
        comparisons.append(locate_causes(_with_findings(comparison, prices)))
    return comparisons


def _runs_in(suites: Sequence[Sequence[Case]]) -> list[Run]:
    return [run for cases in suites for case in cases for run in case.a.runs + case.b.runs]


def _prepared(case: Case, prices: PriceList) -> Case:
    """Correct what only both sides together can show, then price the runs."""
    case = estimate_stale_usage(with_consistent_cache_counts(with_carried_runs_checked(case)))
    case = case.map_runs(prices.priced)
    a, b = (replace(side, runs=with_cold_start(side.runs, prices)) for side in (case.a, case.b))
    return replace(case, a=a, b=b)


def _without_latency(rules: Rules) -> Rules:
    """A stored baseline ran on another day and machine."""
    return replace(
        rules,
        watch=tuple(name for name in rules.watch if name != "latency"),
        voting=tuple(name for name in rules.voting if name != "latency"),
    )


def _with_tokens_for_missing_prices(rules: Rules, runs: Sequence[Run]) -> Rules:
    """Watch tokens too, if some run has them and no cost."""
    if not any(run.tokens and run.cost_usd is None and not run.partial for run in runs):
        return rules
    if "tokens" in rules.watch:
        return replace(rules, tokens_stand_in=True)
    of_tokens, of_cost = rules.tolerance["tokens"], rules.tolerance["cost"]
    return replace(
        rules,
        watch=(*rules.watch, "tokens"),
        tolerance={**rules.tolerance, "tokens": replace(of_tokens, share=of_cost.share)},
        tokens_stand_in=True,
    )


def _scored(cases: Sequence[Case], rules: Rules, prices: PriceList) -> tuple[Outcome, ...]:
    no_model_reached = reached_no_model(cases)
    outcomes = (score_case(case, rules, no_model_reached=no_model_reached) for case in cases)
    return tuple(explained_case(outcome, rules, prices) for outcome in outcomes)


def _compare(
    pairing: Pairing,
    outcomes: tuple[Outcome, ...],
    totals: Mapping[MeasureName, Total],
    rules: Rules,
    prices: PriceList,
    *,
    candidates: int,
    map_cases: CaseMap | None,
) -> Comparison:
    attribution = attribute(outcomes, rules, prices, candidates, map_cases)
    outcomes = attribution.outcomes
    return Comparison(
        labels=pairing.labels,
        rules=rules,
        awaits_baseline=pairing.awaits_baseline,
        outcomes=outcomes,
        tally=tally_of(outcomes),
        totals=totals,
        totals_of_b=own_totals(outcomes),
        groups=groups_of(outcomes),
        causes=attribution.causes,
        parts=attribution.parts,
        growth=attribution.growth,
        spikes=spikes_of(outcomes, rules, candidates=candidates),
        overruns=overruns_of(outcomes, rules),
        cost_basis=cost_basis_of(outcomes),
        spending=spending_of(outcomes),
        spending_totals=spending_totals(outcomes, totals, rules, candidates),
        tool_gaps=main_tool_gaps(outcomes),
        lone_tools=lone_tools(outcomes),
        remarks=pairing.remarks,
    )


def _with_findings(comparison: Comparison, prices: PriceList) -> Comparison:
    """Add what is worked out from the figures as a whole."""
    return replace(
        comparison,
        findings=findings_of(comparison),
        remarks=(*comparison.remarks, *remarks_on(comparison, prices)),
    )
