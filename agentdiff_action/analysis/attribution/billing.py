"""Turn shifts in tokens into dollars, and tell a change of cache from a change of price.

Added tokens are charged at what tokens of their age cost on the side that has more of them, and a
longer prompt at what its added part was billed. So a larger result, which is sent fresh, is not
mistaken for a broken cache. Only the tokens that both sides have can be more expensive because of
the cache or the price.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from agentdiff_action.analysis.attribution.breakdown import (
    AGES,
    CALLS,
    OTHER,
    PROMPT,
    Age,
    CaseBreakdown,
    CauseKey,
)
from agentdiff_action.analysis.attribution.shifts import Amounts, MatchedConversations, Sample
from agentdiff_action.analysis.pricing.price_list import PriceList

_ByKind = dict[str, float]  # by the kind of token, as a Bill names them
_KINDS = ("fresh", "cached", "written", "output")
_EACH_AGE = [[age] for age in AGES]
_RESENT_TOGETHER: list[list[Age]] = [["first"], ["new"], ["prompt-resent", "resent"], ["output"]]
_STEADY_CACHE = 0.02  # of the input
_CACHE_STEP_TOKENS = 128  # an automatic cache grows in such steps
_ROUNDING = 1e-6  # of a share
_MIN_USD = 1e-12  # below this is rounding


def dollar_changes(
    matches: Sequence[MatchedConversations], change_usd: float, prices: PriceList
) -> Amounts:
    """Return each cause's part of a case's change in cost, as far as the tokens explain it."""
    dollars: Amounts = defaultdict(float)
    for match in matches:
        for key, amount in _dollar_shifts(match, prices).items():
            dollars[key] += amount
    explained_usd = sum(dollars.values())
    if abs(explained_usd) < _MIN_USD:
        return dollars
    # A stated cost may be at other rates than the list's, or have fees on top. So the list's
    # dollars move toward the stated rates only as far as that explains more of the change.
    _, scale, _ = sorted([1, _stated_over_listed(matches[0], prices), change_usd / explained_usd])
    return {key: amount * scale for key, amount in dollars.items()}


def relative_price(part: CauseKey, case: CaseBreakdown, prices: PriceList) -> float:
    """Return the price of a token that B adds to this part, over that of A's average token.

    It is low for a prompt that the cache holds, and high for output. Without prices it is 1.
    """
    if part == CALLS:
        return 1
    a, b = (
        Sample.of(runs, [each for run in runs for each in run.groups]) for runs in (case.a, case.b)
    )
    bill_a, rates = prices.bill([turn.call for turn in a.turns]), _list_rates(b, prices)
    if not bill_a or not bill_a.total or not rates:
        return 1
    rates = (_list_rates(a, prices) or {}) | rates
    if part == PROMPT:
        a, b = (Sample.of(runs, [r.main for r in runs if r.main]) for runs in (case.a, case.b))
        times_sent = _times_prompt_is_sent(b)
        mixes = {age: _mix_of_added_prompt(a, b, age) or _mix(b, age)[1] for age in times_sent}
    else:
        components = b.breakdown.components.items()
        times_sent = {age: each.times_sent for (key, age), each in components if key == part}
        mixes = {age: _mix(b, age)[1] for age in times_sent}
    dollars = sum(times * _price(mixes[age], rates) for age, times in times_sent.items())
    return dollars / sum(times_sent.values()) / (bill_a.total / bill_a.tokens)


def _price(mix: _ByKind, rates: _ByKind) -> float:
    return sum(mix[kind] * rate for kind, rate in rates.items())


def _times_prompt_is_sent(sample: Sample) -> dict[Age, float]:
    first_calls = len(sample.breakdown.conversations)
    return {"first": first_calls, "prompt-resent": len(sample.turns) - first_calls}


def _mix_of_added_prompt(a: Sample, b: Sample, age: Age) -> _ByKind | None:
    """Return how the tokens are billed by which one side's prompt is the longer.

    Text before a cache breakpoint comes from the cache, while text after it and a longer question
    do not. Returns None if the prompts are as long, or if the cache moved for another reason.
    """
    counts = []
    for sample in (a, b):
        if not (times := _times_prompt_is_sent(sample).get(age)):
            return None
        tokens, mix = _mix(sample, age)
        counts.append({kind: mix[kind] * tokens * len(sample.runs) / times for kind in _KINDS})
    added = {kind: counts[1][kind] - counts[0][kind] for kind in _KINDS}
    size = sum(added.values())
    if abs(size) < 1 or max(map(abs, added.values())) > abs(size) + _CACHE_STEP_TOKENS:
        return None
    return {kind: tokens / size for kind, tokens in added.items()}


def _stated_over_listed(match: MatchedConversations, prices: PriceList) -> float:
    runs = match.a.runs + match.b.runs
    if all(run.cost_basis == "list-prices" for run in runs):
        return 1
    bill = prices.bill([step for run in runs for step in run.steps])
    return math.fsum(run.cost_usd or 0 for run in runs) / bill.total if bill and bill.total else 1


def _dollar_shifts(match: MatchedConversations, prices: PriceList) -> Amounts:
    a, b = match.a, match.b
    rates_a, rates_b = _list_rates(a, prices), _list_rates(b, prices)
    rate_change: CauseKey = ("price", "")
    if rates_a is None or rates_b is None:  # all that is known is the cost that the files state
        rates_a, rates_b = _flat_rates(a), _flat_rates(b)
        if not (new_model(a, b) or new_model(b, a)):
            cache_moved = abs(_cached_share(b) - _cached_share(a)) > _STEADY_CACHE
            rate_change = ("cache", "") if cache_moved else OTHER
    # A kind of token that one side never uses is no change of price.
    rates_a, rates_b = rates_b | rates_a, rates_a | rates_b
    mean_rates = {kind: (rates_a[kind] + rates_b[kind]) / 2 for kind in rates_a}

    # Only where both sides cache can the counts show which of the resent text a change lies in.
    both_cache = bool(_cached_share(a) and _cached_share(b))
    dollars: Amounts = defaultdict(float)
    price_of_added: dict[Age, float] = {}
    for ages in _EACH_AGE if both_cache else _RESENT_TOGETHER:
        (tokens_a, mix_a), (tokens_b, mix_b) = _mix(a, *ages), _mix(b, *ages)
        price_a, price_b = _price(mix_a, rates_a), _price(mix_b, rates_b)
        price = price_a if tokens_a > tokens_b else price_b
        if tokens_a == tokens_b:
            price = (price_a + price_b) / 2
        price_of_added |= dict.fromkeys(ages, price)
        in_common = min(tokens_a, tokens_b)
        for kind, mean_rate in mean_rates.items():
            mean_share = (mix_a[kind] + mix_b[kind]) / 2
            dollars["cache", ""] += in_common * (mix_b[kind] - mix_a[kind]) * mean_rate
            dollars[rate_change] += in_common * mean_share * (rates_b[kind] - rates_a[kind])

    surcharges = _surcharges_on_prompt(a, b, mean_rates) if both_cache else {}
    for shift in match.shifts:
        surcharge = 0 if shift.cause == CALLS else surcharges.get(shift.age, 0)
        dollars[shift.cause] += shift.tokens * (price_of_added[shift.age] + surcharge)
        dollars["cache", ""] -= shift.tokens * surcharge
    return dollars


def _surcharges_on_prompt(a: Sample, b: Sample, rates: _ByKind) -> dict[Age, float]:
    """Return how much more an added token of the prompt costs than its average token."""
    surcharges = {}
    for age in _times_prompt_is_sent(a):
        if (mix := _mix_of_added_prompt(a, b, age)) and min(mix.values()) > -_ROUNDING:
            _, average = max(_mix(a, age), _mix(b, age), key=lambda each: each[0])
            surcharges[age] = _price(mix, rates) - _price(average, rates)
    return surcharges


def new_model(a: Sample, b: Sample) -> str:
    """Return the model that gains the largest share of the calls in B, or "" if none gains."""
    if not a.turns or not b.turns:
        return ""
    calls_a, calls_b = (Counter(turn.call.name for turn in side.turns) for side in (a, b))
    gains = {
        model: calls / len(b.turns) - calls_a[model] / len(a.turns)
        for model, calls in sorted(calls_b.items())
    }
    model = max(gains, key=gains.__getitem__)
    return model if gains[model] > 0 else ""


def _cached_share(sample: Sample) -> float:
    sent = sum([turn.usage.input_tokens for turn in sample.turns])
    return sum([turn.usage.cached_tokens for turn in sample.turns]) / (sent or 1)


def _list_rates(sample: Sample, prices: PriceList) -> _ByKind | None:
    """Return the dollars a token, for each kind that the runs use."""
    bill = prices.bill([turn.call for turn in sample.turns])
    if bill is None:
        return None
    usages = [turn.usage for turn in sample.turns]
    tokens = {
        "fresh": sum([usage.fresh_tokens for usage in usages]),
        "cached": sum([usage.cached_tokens for usage in usages]),
        "written": sum([usage.cache_write_tokens for usage in usages]),
        "output": sum([usage.output_tokens for usage in usages]),
    }
    return {kind: getattr(bill, kind) / tokens[kind] for kind in _KINDS if tokens[kind]}


def _flat_rates(sample: Sample) -> _ByKind:
    cost_usd = sum(run.cost_usd or 0 for run in sample.runs)
    return dict.fromkeys(_KINDS, cost_usd / sum(run.tokens or 1 for run in sample.runs))


def _mix(sample: Sample, *ages: Age) -> tuple[float, _ByKind]:
    """Return a run's tokens of these ages, and the share of them that is of each kind."""
    breakdown = sample.breakdown
    tokens = sum([each.tokens for key, each in breakdown.components.items() if key[1] in ages])
    mix = dict.fromkeys(_KINDS, 0.0)
    if "output" in ages:
        mix["output"] = 1
    elif tokens:
        mix["cached"] = sum([breakdown.cached_tokens[age] for age in ages]) / tokens
        mix["written"] = sum([breakdown.written_tokens[age] for age in ages]) / tokens
        mix["fresh"] = 1 - mix["cached"] - mix["written"]
    return round(tokens / len(sample.runs), 6), mix
