"""Split a case's change in tokens and in cost into causes that add up to it.

The change is that of the medians, so the runs at the median stand for each side.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from agentdiff_action.analysis.attribution.billing import dollar_changes, new_model
from agentdiff_action.analysis.attribution.breakdown import (
    CALLS,
    OTHER,
    CaseBreakdown,
    CauseKey,
)
from agentdiff_action.analysis.attribution.shifts import (
    Amounts,
    MatchedConversations,
    change_in_each,
    match_conversations,
    runs_at_median,
)
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.analysis.totals.spending import cached_share
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult
from agentdiff_action.model.run import tool_key

_DOLLAR_DECIMALS = 9


def case_causes(
    case: CaseBreakdown, a: SideResult, b: SideResult, prices: PriceList
) -> tuple[Cause, ...]:
    """Return the causes of one case's change, the largest first."""
    tokens_change, cost_change = _change(a, b, "tokens"), _change(a, b, "cost")
    if tokens_change is None:
        return ()

    by_tokens = runs_at_median(case.a, "tokens"), runs_at_median(case.b, "tokens")
    matches = match_conversations(*by_tokens)
    tokens, each = _token_changes(matches)
    tokens = _adding_up_to(tokens_change, tokens, decimals=0)

    dollars: Amounts = {}
    names = dict(case.tool_names)
    if cost_change is not None:
        by_cost = runs_at_median(case.a, "cost"), runs_at_median(case.b, "cost")
        if by_cost != by_tokens:
            matches = match_conversations(*by_cost)
        dollars = dollar_changes(matches, cost_change, prices)
        dollars = _adding_up_to(cost_change, dollars, decimals=_DOLLAR_DECIMALS)
        new_models = (new_model(match.a, match.b) for match in matches)
        names["price", ""] = next(filter(None, new_models), "")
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
    """Add up the cases' causes, over the cases that the totals count."""
    by_key: dict[CauseKey, list[tuple[str, Cause]]] = defaultdict(list)
    has_cost, cases = False, 0
    for outcome in outcomes:
        if (sides := outcome.scored_sides) and all(side.good for side in sides):
            cases += 1
            has_cost = has_cost or all(side.values["cost"] for side in sides)
            for cause in outcome.causes or _cost_alone(*sides):
                by_key[cause.kind, tool_key(cause.name)].append((outcome.name, cause))
    return _largest_first(_added_up(found, cases, has_cost=has_cost) for found in by_key.values())


def _token_changes(matches: Sequence[MatchedConversations]) -> tuple[Amounts, Amounts]:
    """Return each cause's tokens, and how much larger each prompt, result or reply is for it."""
    tokens: Amounts = defaultdict(float)
    each: Amounts = defaultdict(float)
    largest: Amounts = defaultdict(float)
    for match in matches:
        here: Amounts = defaultdict(float)
        for shift in match.shifts:
            here[shift.cause] += shift.tokens
        for key, amount in here.items():
            tokens[key] += amount
            if key != CALLS and abs(amount) > largest[key]:  # the conversation that moved most
                largest[key], each[key] = abs(amount), change_in_each(key, amount, match)
        each[CALLS] += match.b.calls_per_run - match.a.calls_per_run
    return tokens, each


def _cost_alone(a: SideResult, b: SideResult) -> list[Cause]:
    """Return the unexplained change of a case whose files state a cost, and no tokens."""
    change = _change(a, b, "cost")
    return [Cause(kind="other", tokens=0, cost_usd=change)] if change else []


def _added_up(found: list[tuple[str, Cause]], cases: int, *, has_cost: bool) -> Cause:
    causes = [cause for _, cause in found]
    cost_usd = round(sum([cause.cost_usd or 0 for cause in causes]), _DOLLAR_DECIMALS)
    tokens = sum([cause.tokens for cause in causes])

    def amount(case: tuple[str, Cause]) -> tuple[float, float]:
        """Return a size that is positive where the case moves with the suite, cost first."""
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
    """Round the amounts. The unexplained rest goes to `other`, and round-off to the largest."""
    amounts = {**amounts, OTHER: amounts.get(OTHER, 0) + change - sum(amounts.values())}
    largest = max(amounts, key=lambda key: (round(abs(amounts[key]), decimals), key))
    rounded = {key: round(amount, decimals) for key, amount in amounts.items() if key != largest}
    rounded[largest] = round(change - sum(rounded.values()), _DOLLAR_DECIMALS)
    return rounded
