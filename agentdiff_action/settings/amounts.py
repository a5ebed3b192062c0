"""Lists of amounts as people type them, such as `cost=$0.20, tokens=50k, latency=20%`."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction

from msgspec import Struct

from agentdiff_action.model.measures import MEASURES, MeasureName, Unit

MEASURE_BY_NAME: Mapping[str, MeasureName] = {name: name for name in MEASURES}

# What a suffix multiplies by, for a measure of each unit. So `2m` is minutes or millions.
_FACTORS: Mapping[Unit, Mapping[str, Fraction | int]] = {
    "count": {"": 1, "k": 1000, "m": 10**6, "million": 10**6},
    "ms": {
        **dict.fromkeys(("ms", "msec", "milliseconds"), 1),
        **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000),
        **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60_000),
        **dict.fromkeys(("h", "hr", "hour", "hours"), 3_600_000),
    },
    "usd": {
        **dict.fromkeys(("", "$", "usd", "dollar", "dollars"), 1),
        **dict.fromkeys(("c", "¢", "cent", "cents"), Fraction(1, 100)),
    },
    "share": {},
    "points": {"": 1},
}
_EXAMPLES: Mapping[Unit, str] = {
    "count": "30 or 50k",
    "ms": "500ms, 1.5s or 2m",
    "usd": "$0.20 or 0.20 USD",
    "share": "5%",
    "points": "0.05",
}
_SUFFIXES = "|".join(re.escape(suffix) for unit in _FACTORS.values() for suffix in unit if suffix)

# Compiled when first used, since most runs set no amount.
_ENTRY = rf"""(?x)
    (?: (?P<name>[a-z][a-z_-]*) \s* (?:[=:]|<=)? \s* )?
    (?P<currency> \$ | us\$ | usd )? [ ]?
    (?P<number> (?: [1-9]\d{{0,2}} (?:,\d{{3}}){{1,4}} | \d{{1,15}} (?:_\d{{3}}){{0,4}} )
                (?: \.\d{{0,9}} )?
              | \.\d{{1,9}} )
    (?: \s* (?P<suffix> % | {_SUFFIXES} ) )?
    (?: [ ]* (?P<noun> tokens? | steps? ) (?! [ ]* [=:<\d.] ) )?  # unless it names the next entry
    (?: [\s,;]+ | \Z )
"""
_YAML_MARKS = r"""(?m)(?:^|\s)#.*|^\s*-\s|[{}\[\]"']"""
_NUMBER_WITH_COMMAS = r"[\d.]*\d(?:,\d+)+ ?%?"
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+ ?"
# A shell turns `$0.20` into its own name and `.20`, `$1.50` into `.50`, and `$5` into nothing.
_EATEN_BY_SHELL = r"cost *[=:] *(?:[^\s,;$]*sh)?(?:\.\d+)? *(?:[,;\n]|\Z)"
_LONGEST_TEXT = 2000


class AmountError(Exception):
    """Its message follows the text that was typed, and says what to write."""


class Entry(Struct, frozen=True, kw_only=True):
    measure: MeasureName | None
    digits: str  # as typed
    suffix: str  # `$` stands here, wherever it was typed
    has_noun: bool  # as in `5 tokens`

    @property
    def number(self) -> Fraction:
        return Fraction(self.digits.replace(",", "").replace("_", ""))


def entries_in(typed: str, allowed: str) -> Iterator[Entry]:
    """`allowed` says what to write, for text that is no such list."""
    if len(typed) > _LONGEST_TEXT:
        raise AmountError(f"is over {_LONGEST_TEXT:,} characters long; {allowed}")
    if not typed:
        return
    plain_spaces = re.sub(r"[^\S\n]+", " ", typed.lower())
    text = re.sub(_YAML_MARKS, " ", plain_spaces).strip(" \n,;")
    _refuse_misreadings(text)
    position = 0
    while position < len(text):
        found = re.compile(_ENTRY).match(text, position)
        if not found:
            raise AmountError(f"is not allowed; {allowed}")
        yield _entry(found, allowed)
        position = found.end()


def amount_of(entry: Entry, measure: MeasureName) -> float:
    """In the measure's own unit."""
    unit = MEASURES[measure].unit
    digits = entry.digits
    if unit == "ms" and not entry.suffix:
        raise AmountError(f"is ambiguous: {digits} has no unit; write {digits}s or {digits}ms")
    if entry.suffix not in _FACTORS[unit]:
        raise AmountError(f"has the wrong unit for {measure}; write it like {_EXAMPLES[unit]}")
    factor = _FACTORS[unit][entry.suffix]
    if unit in ("count", "ms") and factor == 1 and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        thousands = digits.replace(".", "")
        raise AmountError(
            f"is ambiguous: {digits} could mean {float(digits):g} or {thousands}; "
            "write it without the point"
        )
    amount = entry.number * factor
    if unit == "count" and amount.denominator != 1:
        raise AmountError(f"has a fraction for {measure}; write it like {_EXAMPLES[unit]}")
    return int(amount) if amount.denominator == 1 else float(amount)


def _refuse_misreadings(text: str) -> None:
    if re.search(_EATEN_BY_SHELL, text):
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


def _entry(found: re.Match[str], allowed: str) -> Entry:
    name = (found["name"] or "").replace("_", "-")
    noun = found["noun"] or ""
    suffix = found["suffix"] or ""
    if name and name not in MEASURE_BY_NAME:
        raise AmountError(f"is not allowed; {allowed}")
    if not name.startswith(noun) or (found["currency"] and suffix not in ("", "usd")):
        raise AmountError(f"is not allowed; {allowed}")
    return Entry(
        measure=MEASURE_BY_NAME.get(name),
        digits=found["number"],
        suffix="$" if found["currency"] else suffix,
        has_noun=bool(noun),
    )
