"""What the reader should know beside the figures. What holds for many cases is said once."""

from collections import defaultdict
from collections.abc import Iterator

from agentdiff_action.analysis.cases.figures import mean
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.cases import SIDES, Side
from agentdiff_action.model.comparison import Comparison, Remark, RemarkKind
from agentdiff_action.model.notes import Note
from agentdiff_action.model.outcome import Outcome, SideResult

_MIN_COLD_START_SHARE = 0.05  # of the cost


def remarks_on(comparison: Comparison, prices: PriceList) -> list[Remark]:
    return [
        *_mixed_evidence(comparison),
        *_on_stored_runs(comparison),
        *_on_cost_bases(comparison),
        *_on_cold_starts(comparison),
        *_on_cases(comparison),
        *_unpriced_models(comparison, prices),
    ]


def _on_cost_bases(comparison: Comparison) -> Iterator[Remark]:
    def is_listed(side: SideResult) -> bool:
        return any(run.cost_basis == "list-prices" for run in side.runs)

    cases = tuple(
        outcome.name
        for outcome in comparison.outcomes
        if (sides := outcome.scored_sides) and all(side.values["cost"] for side in sides)
        if is_listed(sides[0]) != is_listed(sides[1])
    )
    if cases:
        yield Remark(about="cost-bases-differ", cases=cases)


def _on_cold_starts(comparison: Comparison) -> Iterator[Remark]:
    """Yield a remark if one side paid noticeably more for them than the other."""
    scored = [sides for outcome in comparison.outcomes if (sides := outcome.scored_sides)]
    a, b = (
        sum(mean([run.cold_start_usd for run in sides[side].runs]) for sides in scored)
        for side in (0, 1)
    )
    cost = comparison.totals.get("cost")
    if cost and abs(b - a) > cost.a * _MIN_COLD_START_SHARE:
        yield Remark(about="cold-cache", sides=("b" if b > a else "a",))


def _on_stored_runs(comparison: Comparison) -> Iterator[Remark]:
    if "latency" in comparison.totals and "latency" not in comparison.rules.voting:
        yield Remark(about="latency-from-another-day")
    versions: dict[Side, set[int]] = {"a": set(), "b": set()}
    for outcome in comparison.outcomes:
        for side, result in zip(SIDES, outcome.scored_sides or (), strict=False):
            versions[side].update(run.measuring_rules for run in result.runs)
    newest = max(versions["a"] | versions["b"], default=0)
    if older := tuple(side for side in SIDES if versions[side] - {newest}):
        yield Remark(about="older-measuring-rules", sides=older)


def _unpriced_models(comparison: Comparison, prices: PriceList) -> Iterator[Remark]:
    models: set[str] = set()
    sides: set[Side] = set()
    cases: dict[str, None] = {}
    for outcome in comparison.outcomes:
        for side in SIDES:
            result = outcome.side(side)
            for run in result.runs if result else ():
                if run.cost_usd is None and (unpriced := prices.unpriced_models(run)):
                    models.update(unpriced)
                    sides.add(side)
                    cases[outcome.name] = None
    if models:
        names = tuple(sorted(models))
        yield Remark(about="no-price", names=names, sides=tuple(sorted(sides)), cases=tuple(cases))


def _mixed_evidence(comparison: Comparison) -> Iterator[Remark]:
    for total in comparison.totals.values():
        if total.evidence == "mixed" and total.better_beyond_noise:
            sides = (total.better_beyond_noise,)
            yield Remark(about="mixed-evidence", measure=total.measure, sides=sides)


def _on_cases(comparison: Comparison) -> list[Remark]:
    """Those about the most cases come first."""
    sides: dict[RemarkKind | Note, set[Side]] = defaultdict(set)
    cases: dict[RemarkKind | Note, list[str]] = defaultdict(list)
    for outcome in comparison.outcomes:
        for about, its_sides in _on_case(outcome).items():
            sides[about] |= its_sides
            cases[about].append(outcome.name)
    remarks = [
        Remark(about=about, sides=tuple(sorted(sides[about])), cases=tuple(names))
        for about, names in cases.items()
    ]
    return sorted(remarks, key=lambda remark: len(remark.cases), reverse=True)


def _on_case(outcome: Outcome) -> dict[RemarkKind | Note, set[Side]]:
    """What there is to say of a case, and the sides that it is about."""
    found: dict[RemarkKind | Note, set[Side]] = defaultdict(set)
    for side in SIDES:
        if result := outcome.side(side):
            for run in result.runs:
                for note in run.notes:
                    found[note].add(side)
            if outcome.winner and any(run.success is False for run in result.good):
                found["one-states-success"].add(side)
    if (scored := outcome.scored_sides) and len(scored[0].runs) != len(scored[1].runs):
        found["unequal-runs"] = set()
    return found
