"""Numbers and lists as a person writes them."""

import math
from collections.abc import Callable, Sequence

from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.run import Step

NOT_RECORDED = "n/a"

_CASES_NAMED = 3


def figure(dimension: MeasureName, value: float | None) -> str:
    """A case's figure, unrounded. A median can end in a half."""
    if value is None:
        return NOT_RECORDED
    return f"{value}ms" if MEASURES[dimension].unit == "ms" else str(value)


def index(tdi: float | None) -> str:
    return NOT_RECORDED if tdi is None else f"{tdi:.3f}"


def quantity(measure: MeasureName, value: float) -> str:
    match MEASURES[measure].unit:
        case "ms":
            return duration(value)
        case "usd":
            return dollars(value)
        case "share":
            return percent(value)
        case "points":
            return (
                f"{value:.4f}".rstrip("0").removesuffix(".") if abs(value) < 100 else number(value)
            )
        case "count":
            return number(value if value < 1000 else round(value))


def amount_of(measure: MeasureName, value: float) -> str:
    """Return a quantity that can stand alone, as in "$0.20" or "50,000 tokens"."""
    is_count = MEASURES[measure].unit == "count"
    return quantity(measure, value) + (f" {noun_of(measure)}" if is_count else "")


def noun_of(measure: MeasureName) -> str:
    """As it stands in a sentence."""
    return "wasted steps" if measure == "wasted" else MEASURES[measure].title.lower()


def number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def duration(milliseconds: float) -> str:
    minutes = milliseconds / 60_000
    if minutes >= 120:
        return f"{number(minutes / 60)} h"
    if minutes >= 2:
        return f"{number(minutes)} min"
    return seconds(round(milliseconds) if milliseconds >= 100 else milliseconds)


def seconds(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{round(milliseconds, 1):g} ms"
    decimals = 2 if milliseconds < 10_000 else 1 if milliseconds < 100_000 else 0
    return f"{milliseconds / 1000:,.{decimals}f} s"


def tokens_and_time(step: Step) -> tuple[str, str]:
    """Each is empty where the step does not record it."""
    tokens = f"{step.usage.total_tokens:,} tokens" if step.usage else ""
    return tokens, "" if step.duration_ms is None else duration(round(step.duration_ms))


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1:  # 100% would say that nothing is left
        return "99%"
    return f"{share:.1%}".replace(".0%", "%") if share < 0.1 else f"{share * 100:,.0f}%"


def dollars(usd: float) -> str:
    """A digit always follows the sign, so GitHub never takes it for the end of a formula."""
    if usd >= 1 or usd < 1e-9:
        return f"${usd:,.2f}"
    whole, _, decimals = f"{usd:.{2 - math.floor(math.log10(usd))}f}".partition(".")
    return f"${whole}.{decimals.rstrip('0'):0<2}"


def is_tiny(*amounts_usd: float) -> bool:
    """Whether they read better by the thousand."""
    return 0 < max(amounts_usd, default=0) < 0.01


def signed_percent(share: float) -> str:
    if abs(share) < 0.001:
        return "≈0%" if share else "0%"
    return f"{'+' if share > 0 else '-'}{percent(abs(share))}"


def signed(measure: MeasureName, difference: float) -> str:
    """A difference in the measure's own unit. Shares differ by points."""
    sign = "+" if difference > 0 else "-" if difference < 0 else ""
    return sign + quantity(measure, abs(difference)).replace("%", " points").replace("<0.1", "0.0")


def ratio_change(a: float, b: float, measure: MeasureName) -> str:
    """B against A as a ratio, or as the difference where A is 0."""
    if a == b:
        return "0%"
    return signed_percent(b / a - 1) if a else signed(measure, b)


def change(a: float, b: float, measure: MeasureName = "steps") -> str:
    """B against A: a ratio for effort, and a difference for a share or a score."""
    return ratio_change(a, b, measure) if MEASURES[measure].is_effort else signed(measure, b - a)


def counted(amount: float, noun: str) -> str:
    """`counted(2, "more step")` is "2 more steps"."""
    shown = number(amount)
    return f"{shown} {noun}" if shown == "1" else f"{shown} {noun}s"


def times(amount: int) -> str:
    return {1: "once", 2: "twice"}.get(amount, f"{amount:,} times")


def listing(items: Sequence[str], conjunction: str = " and ") -> str:
    return f"{', '.join(items[:-1])}{conjunction}{items[-1]}" if len(items) > 1 else "".join(items)


def some_of(names: Sequence[str], quote: Callable[[str], str], most: int = _CASES_NAMED) -> str:
    """The first few names, with the count of the rest."""
    shown = [quote(name) for name in names[:most]]
    return listing([*shown, f"{len(names) - most:,} more"] if len(names) > most else shown)


def sentence(clause: str) -> str:
    """For a clause that opens with a word of ours. A user's name must keep its case."""
    return f"{clause[:1].upper()}{clause[1:]}."
