"""`tolerance` as people type it."""

from agentdiff_action.errors import SettingError
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.rules import Tolerance
from agentdiff_action.settings.amounts import AmountError, Entry, amount_of, entries_in

_ALLOWED = (
    "write one percentage for all, such as 5%, or percentages and amounts for some of "
    f"{', '.join(MEASURES)}, such as latency=10%, latency=500ms, tokens=2%"
)


def parse_tolerance(typed: object) -> dict[MeasureName, Tolerance]:
    """A percentage with no name is for every measure that has none of its own."""
    text = "" if typed is None else str(typed)
    try:
        return _tolerances(text)
    except AmountError as fault:
        raise SettingError(f"tolerance: {text[:200]!r} {fault}") from None


def _tolerances(typed: str) -> dict[MeasureName, Tolerance]:
    shares: dict[MeasureName | None, float] = {}
    amounts: dict[MeasureName, float] = {}
    for entry in entries_in(typed, _ALLOWED):
        measure = entry.measure
        is_share = _is_share(entry)
        if measure in (shares if is_share else amounts):
            raise AmountError(f"sets {measure or 'the tolerance for all'} twice; {_ALLOWED}")
        if is_share:
            shares[measure] = float(entry.number / 100)
        elif measure:
            amounts[measure] = amount_of(entry, measure)
        else:
            raise AmountError(f"has an amount without its measure's name; {_ALLOWED}")
    for_all = shares.get(None, 0)
    return {
        name: Tolerance(share=shares.get(name, for_all), amount=amounts.get(name, 0))
        for name in MEASURES
    }


def _is_share(entry: Entry) -> bool:
    """A bare number is refused where it could as well be a percentage that lost its sign."""
    if entry.suffix or entry.has_noun:
        return entry.suffix == "%"
    if not entry.number:
        return True
    number, digits = entry.number, entry.digits
    match entry.measure:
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
