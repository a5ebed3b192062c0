"""`tolerance` as people type it."""

from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.rules import Tolerance
from agentdiff_action.settings.amounts import AmountError, TypedAmount, amounts_in, quoting

_HINT = (
    "write one percentage for all, such as 5%, or percentages and amounts for some of "
    f"{', '.join(MEASURES)}, such as latency=10%, latency=500ms, tokens=2%"
)


def parse_tolerance(typed: str) -> dict[MeasureName, Tolerance]:
    """Return every measure's tolerance. Raises `ValueError`.

    A percentage with no name is for every measure that has none of its own.
    """
    shares: dict[MeasureName | None, float] = {}
    amounts: dict[MeasureName, float] = {}
    with quoting(typed):
        for amount in amounts_in(typed, _HINT):
            measure = amount.measure
            is_share = _is_share(amount)
            if measure in (shares if is_share else amounts):
                raise AmountError(f"sets {measure or 'the tolerance for all'} twice; {_HINT}")
            if is_share:
                shares[measure] = float(amount.number / 100)
            elif measure:
                amounts[measure] = amount.value_for(measure)
            else:
                raise AmountError(f"has an amount without its measure's name; {_HINT}")
    for_all = shares.get(None, 0)
    return {
        name: Tolerance(share=shares.get(name, for_all), amount=amounts.get(name, 0))
        for name in MEASURES
    }


def _is_share(amount: TypedAmount) -> bool:
    """Return whether it is a percentage. A bare number that could be one is refused."""
    if amount.suffix or amount.has_noun:
        return amount.suffix == "%"
    if not amount.number:
        return True
    number, digits = amount.number, amount.digits
    match amount.measure:
        case "score":
            return False
        case "steps" | "wasted" if number.denominator == 1:
            return False
        case "tokens" if number >= 100:
            return False
        case "tokens" if number.denominator == 1:
            choices = [f"{digits}%", f"{digits} tokens"]
        case "latency":
            choices = [f"{digits}%", f"{digits}ms", f"{digits}s"]
        case "cost":
            choices = [f"{digits}%", f"{digits} USD"]
        case _:
            choices = [f"{float(number):g}%", f"{float(number * 100):g}%"]
    meanings = " or ".join(choices)
    raise AmountError(f"is ambiguous: {digits} could mean {meanings}; write the one that you mean")
