"""Lists of amounts as people type them, such as `cost=$0.20, tokens=50k, latency=20%`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction

from msgspec import Struct

from agentdiff_action.model.measures import MEASURES, MeasureName, Unit
from agentdiff_action.settings.inputs import MAX_QUOTED_CHARS, input_name

_MEASURE_BY_NAME: Mapping[str, MeasureName] = {name: name for name in MEASURES}

# What a suffix multiplies by, for a measure of each unit. So `2m` is minutes or millions.
_FACTORS: Mapping[Unit, Mapping[str, Fraction | int]] = {
    "count": {"": 1, "k": 1000, "m": 10**6},
    "ms": {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000},
    "usd": {"": 1, "usd": 1, "c": Fraction(1, 100)},
    "share": {},
    "points": {"": 1},
}
_EXAMPLES: Mapping[Unit, str] = {
    "count": "30 or 50k",
    "ms": "500ms, 1.5s, 2m or 1h",
    "usd": "$0.20 or 0.20 USD",
    "share": "5%",
    "points": "0.05",
}

# Compiled on first use, since most runs set no amount.
_AMOUNT = r"""(?x)
    (?: (?P<name> [a-z][a-z_-]* ) \s* [=:] \s* )?
    (?P<dollar> \$ )? [ ]?
    (?P<number> (?: [1-9]\d{0,2} (?:,\d{3}){1,4} | \d{1,15} ) (?: \.\d{0,9} )? | \.\d{1,9} )
    (?: [ ]? (?P<suffix> % | usd | ms | [ckhms] ) )?
    (?: [ ]? (?P<noun> tokens ) (?! [ ]? [=:] ) )?  # unless it names the next amount
    (?: [\s,]+ | \Z )
"""
_YAML_MARKS = r"""(?m)(?:^|\s)#.*|^\s*-\s|[{}\[\]"']"""
_NUMBER_WITH_COMMAS = r"[\d.]*\d(?:,\d+)+ ?%?"
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+ ?"
# A shell turns `$0.20` into its own name and `.20`, `$1.50` into `.50`, and `$5` into nothing.
_EXPANDED_BY_SHELL = r"cost *[=:] *(?:[^\s,$]*sh)?(?:\.\d+)? *(?:[,\n]|\Z)"
_MAX_CHARS = 2000


class AmountError(Exception):
    """Its message follows the text that was typed, and says what to write."""


class TypedAmount(Struct, frozen=True, kw_only=True):
    measure: MeasureName | None
    digits: str  # as typed
    suffix: str  # `usd` for a leading `$`
    has_noun: bool  # as in `50 tokens`

    @property
    def number(self) -> Fraction:
        return Fraction(self.digits.replace(",", ""))

    def value_for(self, measure: MeasureName) -> float:
        """Return the amount in the measure's own unit."""
        unit, digits = MEASURES[measure].unit, self.digits
        if unit == "ms" and not self.suffix:
            raise AmountError(f"is ambiguous without s or ms; write {digits}s or {digits}ms")
        if self.suffix not in _FACTORS[unit]:
            raise AmountError(f"has the wrong unit for {measure}; write it like {_EXAMPLES[unit]}")
        factor = _FACTORS[unit][self.suffix]
        if unit in ("count", "ms") and factor == 1 and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
            raise AmountError(
                f"is ambiguous: {digits} could mean {float(digits):g} or "
                f"{digits.replace('.', '')}; write it without the point"
            )
        value = self.number * factor
        if unit == "count" and value.denominator != 1:
            raise AmountError(f"has a fraction for {measure}; write it like {_EXAMPLES[unit]}")
        return int(value) if value.denominator == 1 else float(value)


@contextmanager
def quoting(typed: str) -> Iterator[None]:
    """Turn an `AmountError` into a `ValueError` whose message starts with what was typed."""
    try:
        yield
    except AmountError as error:
        raise ValueError(f"{typed[:MAX_QUOTED_CHARS]!r} {error}") from None


def amounts_in(typed: str, hint: str) -> Iterator[TypedAmount]:
    """Yield each amount of a list. `hint` says what to write, for text that is no such list."""
    if len(typed) > _MAX_CHARS:
        raise AmountError(f"is over {_MAX_CHARS:,} characters long; {hint}")
    plain_spaces = re.sub(r"[^\S\n]+", " ", typed.lower())
    text = re.sub(_YAML_MARKS, " ", plain_spaces).strip(" \n,")
    _refuse_ambiguous_numbers(text)
    while text:
        match = re.match(_AMOUNT, text)
        amount = _typed_amount(match) if match else None
        if not match or not amount:
            raise AmountError(f"is not allowed; {hint}")
        yield amount
        text = text[match.end() :]


def _refuse_ambiguous_numbers(text: str) -> None:
    if re.search(_EXPANDED_BY_SHELL, text):
        raise AmountError(
            "has no whole amount for cost, as when a shell replaces the $; "
            "put it in single quotes, or write it like 0.20 USD"
        )
    for number in re.findall(_NUMBER_WITH_COMMAS, text):
        if not re.fullmatch(_THOUSANDS, number):
            raise AmountError(
                "has a comma in a number; write decimals with a point, such as 2.5, and thousands "
                "in threes, such as 50,000"
            )
    if re.search(r"\d \d{3}(?![\d.]* ?%)", text):
        raise AmountError("has a space in a number; write it like 50000, 50,000 or 50k")


def _typed_amount(match: re.Match[str]) -> TypedAmount | None:
    """Return None if the name is unknown, or if the parts contradict each other."""
    name, suffix = input_name(match["name"] or ""), match["suffix"] or ""
    if name and name not in _MEASURE_BY_NAME:
        return None
    if (match["noun"] and name != "tokens") or (match["dollar"] and suffix not in ("", "usd")):
        return None
    return TypedAmount(
        measure=_MEASURE_BY_NAME.get(name),
        digits=match["number"],
        suffix="usd" if match["dollar"] else suffix,
        has_noun=bool(match["noun"]),
    )
