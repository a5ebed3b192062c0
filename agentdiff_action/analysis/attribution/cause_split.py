"""Split a case's change in tokens and in cost into causes that add up to it.

The change is that of the medians, so the runs at the median stand for each side.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from agentdiff_action.analysis.attribution.billing import dollar_changes, new_model
from agentdiff_action.analysis.attribution.shifts import (
    CALLS,
    Amounts,
    CauseKey,
    Sample,
    change_in_each,
    matched_samples,
    token_shifts,
)
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.analysis.totals.spending import cached_share
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult
from agentdiff_action.model.run import tool_key

_OTHER: CauseKey = ("other", "")
_DOLLAR_DECIMALS = 9


def case_causes(a: SideResult, b: SideResult, prices: PriceList) -> tuple[Cause, ...]:
    tokens_change, cost_change = _change(a, b, "tokens"), _change(a, b, "cost")
    if tokens_change is None:
        return ()

    by_tokens = matched_samples(a, b, "tokens")
    tokens, each = _token_changes(by_tokens)
    tokens = _adding_up_to(tokens_change, tokens, decimals=0)

    dollars: Amounts = {}
    names = _tool_names(by_tokens)
    if cost_change is not None:
        by_cost = matched_samples(a, b, "cost")
        dollars = dollar_changes(by_cost, cost_change, prices)
        dollars = _adding_up_to(cost_change, dollars, decimals=_DOLLAR_DECIMALS)
        names |= _tool_names(by_cost)
        names["price", ""] = next(filter(None, (new_model(*pair) for pair in by_cost)), "")
        cached_a, cached_b = (cached_share(side.good or side.runs) or 0 for side in (a, b))
        each["cache", ""] = cached_b - cached_a

    return _largest_first(
        Cause(
            kind=key[0],
            name=names.get(key, ""),
            tokens=tokens.get(key, 0),
            cost_usd=None if cost_change is None else dollars.get(key, 0),
            each=each.get(key, 0),
        )
        for key in {*tokens, *dollars}
    )


def suite_causes(outcomes: Sequence[Outcome]) -> tuple[Cause, ...]:
    """The cases' causes added up, over the cases that the totals count."""
    by_key: dict[CauseKey, list[tuple[str, Cause]]] = defaultdict(list)
    has_cost, cases = False, 0
    for outcome in outcomes:
        if (sides := outcome.scored_sides) and all(side.good for side in sides):
            cases += 1
            has_cost = has_cost or all(side.values["cost"] for side in sides)
            for cause in outcome.causes or _cost_alone(*sides):
                by_key[cause.kind, tool_key(cause.name)].append((outcome.name, cause))
    return _largest_first(_added_up(found, cases, has_cost=has_cost) for found in by_key.values())


def _token_changes(matched: Sequence[tuple[Sample, Sample]]) -> tuple[Amounts, Amounts]:
    """Each cause's tokens, and how much larger each prompt, result or reply is for it."""
    tokens: Amounts = defaultdict(float)
    each: Amounts = defaultdict(float)
    largest: Amounts = defaultdict(float)
    for a, b in matched:
        here: Amounts = defaultdict(float)
        for shift in token_shifts(a, b):
            here[shift.cause] += shift.tokens
        for key, amount in here.items():
            tokens[key] += amount
            if key != CALLS and abs(amount) > largest[key]:  # the conversation that moved most
                largest[key], each[key] = abs(amount), change_in_each(key, amount, a, b)
        each[CALLS] += b.calls_per_run - a.calls_per_run
    return tokens, each


def _cost_alone(a: SideResult, b: SideResult) -> list[Cause]:
    """A file can state a cost, and no tokens."""
    change = _change(a, b, "cost")
    return [Cause(kind="other", tokens=0, cost_usd=change)] if change else []


def _added_up(found: list[tuple[str, Cause]], cases: int, *, has_cost: bool) -> Cause:
    causes = [cause for _, cause in found]
    cost_usd = round(sum([cause.cost_usd or 0 for cause in causes]), _DOLLAR_DECIMALS)
    tokens = sum([cause.tokens for cause in causes])

    def amount(case: tuple[str, Cause]) -> tuple[float, float]:
        """Above zero where the case goes the way of the whole: in cost, or else in tokens."""
        return (case[1].cost_usd or 0) * cost_usd, case[1].tokens * tokens

    is_calls = causes[0].kind == "calls"  # which every case has, unlike a tool
    sizes = [cause.each for cause in causes if cause.each]
    with_it = sorted((case for case in found if amount(case) > (0, 0)), key=amount, reverse=True)
    return Cause(
        kind=causes[0].kind,
        name=min(cause.name for cause in causes),
        tokens=tokens,
        cost_usd=cost_usd if has_cost else None,
        each=sum(sizes) / (cases if is_calls else len(sizes) or 1),
        cases=tuple(name for name, _ in with_it),
    )


def _largest_first(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    def order(cause: Cause) -> tuple[float, float, str, str]:
        return -abs(cause.cost_usd or 0), -abs(cause.tokens), cause.kind, cause.name

    return tuple(sorted((c for c in causes if c.tokens or c.cost_usd), key=order))


def _change(a: SideResult, b: SideResult, name: MeasureName) -> float | None:
    figure_a, figure_b = a.figures[name], b.figures[name]
    return None if figure_a is None or figure_b is None else figure_b - figure_a


def _adding_up_to(change: float, amounts: Amounts, *, decimals: int) -> Amounts:
    """What is unexplained goes to `other`, and what rounding leaves over to the largest."""
    amounts = {**amounts, _OTHER: amounts.get(_OTHER, 0) + change - sum(amounts.values())}
    largest = max(amounts, key=lambda key: (round(abs(amounts[key]), decimals), key))
    rounded = {key: round(amount, decimals) for key, amount in amounts.items() if key != largest}
    rounded[largest] = round(change - sum(rounded.values()), _DOLLAR_DECIMALS)
    return rounded


def _tool_names(matched: Sequence[tuple[Sample, Sample]]) -> dict[CauseKey, str]:
    turns = (turn for samples in matched for sample in samples for turn in sample.turns)
    spellings = {tool for turn in turns for tool in turn.tools}
    return {("tool-results", tool_key(name)): name for name in sorted(spellings, reverse=True)}
