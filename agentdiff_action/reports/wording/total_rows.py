"""The suite's totals as rows, and the sentences that say how far to trust them."""

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.cases import Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, MeasureName
from agentdiff_action.model.totals import Total
from agentdiff_action.reports.wording.phrases import (
    change,
    counted,
    dollars,
    is_tiny,
    noun_of,
    percent,
    quantity,
    sentence,
    signed,
    signed_percent,
)
from agentdiff_action.reports.wording.trends import sparkline

_COST_TITLES = {
    "stated": "Cost",
    "sdk-estimate": "Cost (SDK's estimate)",
    "list-prices": "Cost (list prices)",
}


class TotalRow(Struct, frozen=True, kw_only=True):
    measure: MeasureName
    title: str
    a: str
    b: str
    change: str
    typical: str  # the change in a typical case with its interval; empty without one
    evidence: str
    trend: str
    scope: str = ""  # which cases it covers, if it leaves some out
    stands_out: bool  # a real change beyond the tolerance


def total_rows(comparison: Comparison) -> list[TotalRow]:
    """A total that is 0 on both sides has nothing to say."""
    totals = [comparison.totals[name] for name in BY_IMPORTANCE if name in comparison.totals]
    return [_row(total, comparison) for total in totals if total.a or total.b]


def spending_sentence(comparison: Comparison) -> str:
    """Return the cost of a success and the cached share, where the runs record them."""
    if not comparison.spending:
        return ""
    a, b = comparison.spending["a"], comparison.spending["b"]
    clauses = []
    if a.cost_per_success_usd is not None and b.cost_per_success_usd is not None:
        costs = (a.cost_per_success_usd, b.cost_per_success_usd)
        what, count = ("1,000 successes cost", 1000) if is_tiny(*costs) else ("a success costs", 1)
        clauses.append(f"{what} {' → '.join(dollars(cost * count) for cost in costs)}")
    if (a.cached_share or b.cached_share) and None not in (a.cached_share, b.cached_share):
        shares = f"{percent(a.cached_share or 0)} → {percent(b.cached_share or 0)}"
        clauses.append(f"{shares} of the input is cached")
    return sentence("; ".join(clauses)) if clauses else ""


def suite_run_rows(conclusion: Conclusion) -> list[TotalRow]:
    """Return the totals, with tokens and cost as what a suite run really spends."""
    comparison = conclusion.comparison
    rows = {row.measure: _with_scope(row, conclusion) for row in total_rows(comparison)}
    for spent in conclusion.spending:
        name, total = spent.measure, rows.get(spent.measure)
        tested = comparison.spending_totals.get(name)
        stands_out = bool(tested and tested.evidence == "real" and tested.beyond_tolerance)
        evidence: str = spent.evidence
        medians = comparison.totals.get(name)
        if total and medians and not stands_out and (medians.b > medians.a) == (spent.b > spent.a):
            evidence, stands_out = total.evidence, total.stands_out
        if spent.estimated_range:
            low, high = (change(spent.a, end, name) for end in spent.estimated_range)
            evidence = "estimate" if low == high else f"estimate ({low} to {high})"
            stands_out = False
        rows[name] = TotalRow(
            measure=name,
            title=measure_title(name, comparison),
            a=quantity(name, spent.a),
            b=quantity(name, spent.b),
            change=change(spent.a, spent.b, name),
            typical="",
            evidence=evidence,
            trend=total.trend if total else "",
            stands_out=stands_out,
        )
    if comparison.estimated_cases:  # an estimate knows nothing of the other measures
        return [rows[spent.measure] for spent in conclusion.spending]
    return [rows[name] for name in BY_IMPORTANCE if name in rows]


def _with_scope(row: TotalRow, conclusion: Conclusion) -> TotalRow:
    """Say where a total, or its evidence, holds for only some of the cases."""
    total, scored = conclusion.comparison.totals[row.measure], conclusion.comparison.tally.scored
    if row.measure in conclusion.regressions and row.measure == "bad-runs" and not row.stands_out:
        return replace(row, evidence="real in some cases")
    if total.cases < scored:
        return replace(row, scope=f"{total.cases:,} of {scored:,} cases")
    return row


def measure_title(measure: MeasureName, comparison: Comparison) -> str:
    return _COST_TITLES[comparison.cost_basis] if measure == "cost" else MEASURES[measure].title


def typical_text(total: Total) -> str:
    """As in "+23% (+18% to +28%)"."""
    # Most runs waste no step, and a percentage of nothing would mislead.
    if total.typical is None or total.typical.interval is None or total.measure == "wasted":
        return ""
    typical, low, high = (
        signed_percent(value)
        if MEASURES[total.measure].is_effort
        else signed(total.measure, round(value, 3))
        for value in (total.typical.change, *total.typical.interval)
    )
    return typical if low == high else f"{typical} ({low.removesuffix(' points')} to {high})"


def bad_runs_cell(comparison: Comparison, side: Side) -> str:
    scored = [result for o in comparison.outcomes if o.winner and (result := o.side(side))]
    count = f"{sum(r.bad for r in scored):,} of {sum(len(r.runs) for r in scored):,}"
    # Each case weighs the same, so with unequal numbers of runs the count is not the share.
    if len({len(result.runs) for result in scored}) == 1:
        return count
    total = comparison.totals["bad-runs"]
    return f"{percent(total.a if side == 'a' else total.b)} per case ({count})"


def totals_scope(comparison: Comparison) -> str:
    """Says which cases the effort counts, where bad runs keep some out."""
    scored = [sides for outcome in comparison.outcomes if (sides := outcome.scored_sides)]
    both_good = sum(1 for a, b in scored if a.good and b.good)
    if both_good == len(scored):
        return ""
    if not both_good:
        return "No case has a good run on both sides, so only bad runs are compared."
    return f"Effort is totalled over the {counted(both_good, 'case')} that both sides passed."


def sensitivity_sentence(comparison: Comparison) -> str:
    """How large a change could have been missed, in the measure that is most about money."""
    effort = [name for name in BY_IMPORTANCE if MEASURES[name].is_effort and name != "wasted"]
    totals = [comparison.totals[name] for name in effort if name in comparison.totals]
    total = next((t for t in totals if t.watched), totals[0] if totals else None)
    if total is None:
        return ""
    if total.sensitivity is None:
        if total.evidence == "too few runs to tell":
            return "There are too few good runs to tell a change from noise: add repeats or cases."
        return ""
    missed, repeats = total.sensitivity.missed_change, total.sensitivity.repeats_for_ten_percent
    if missed < 0.001:
        return f"The good runs do not vary in {noun_of(total.measure)}."
    said = f"A change of up to {percent(missed)} in {noun_of(total.measure)} could have been missed"
    if not repeats:
        return f"{said}."
    return f"{said}; about {counted(repeats, 'run')} of each case would show one of 10%."


def _row(total: Total, comparison: Comparison) -> TotalRow:
    measure = total.measure
    a, b = quantity(measure, total.a), quantity(measure, total.b)
    if measure == "bad-runs":
        a, b = bad_runs_cell(comparison, "a"), bad_runs_cell(comparison, "b")
    moved = total.worse or total.better
    evidence: str = total.evidence
    if total.evidence == "real" and not moved:
        evidence = "real, within tolerance"
    elif total.evidence == "real" and not total.watched and measure == "latency":
        is_same_day = measure in comparison.rules.voting
        evidence, moved = "real, not watched" if is_same_day else "on another machine", False
    if comparison.estimated_cases:
        evidence, moved = "estimate", False
    return TotalRow(
        measure=measure,
        title=measure_title(measure, comparison),
        a=a,
        b=b,
        change=change(total.a, total.b, measure),
        typical=typical_text(total),
        evidence=evidence,
        trend=sparkline(comparison.history, measure) if comparison.history else "",
        stands_out=total.evidence == "real" and moved,
    )
