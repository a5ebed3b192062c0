"""Read single JSON values, in the spellings that real files use."""

import json
import math
from datetime import UTC, datetime
from typing import Any

from agentdiff_action.errors import TraceError

Json = dict[str, Any]

_MAX_FIGURE = 10**15


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def identifier(value: object) -> str:
    """Return an id as text.

    Ids come as text and as integers.
    """
    return str(value) if isinstance(value, str | int) else ""


def is_set(mark: object) -> bool:
    """Return whether a flag or an error says yes.

    Flags come as text too, and empty cells as NaN.
    """
    if isinstance(mark, str):
        return mark.strip().lower() not in ("", "false", "none", "null", "nan", "0")
    return bool(mark) and not _is_nan(mark)


def records(value: object, field: str) -> list[Json]:
    """Return the objects in a list.

    Anything else in it is refused: skipping it could drop a step.
    """
    if isinstance(value, list):
        objects = blocks(value)
        if len(objects) == len(value) or len(objects) + value.count(None) == len(value):
            return objects
    elif value is None or _is_nan(value):
        return []
    raise TraceError(f"`{field}` is not a list of objects; save the trace again, unedited")


def blocks(content: object) -> list[Json]:
    """Return the typed parts of a message's content, which may be plain text instead."""
    return [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []


def first(source: Json, *keys: str) -> Any:
    """Return the value under the first of several spellings that is present and not null."""
    for key in keys:
        if (value := source.get(key)) is not None:
            return value
    return None


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def embedded(value: Any) -> Any:
    """Return the JSON that a string holds; any other value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return value


def amount(value: Any, field: str) -> float | None:
    """Return a number from 0 up, such as a duration."""
    if value is None or value == "":
        return None
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number <= _MAX_FIGURE:
        fault = "negative" if number < 0 else "not a finite number of a plausible size"
        raise TraceError(f"`{field}` is {fault}; write a number from 0 up, or null if unknown")
    return number


def dollars(value: Any, field: str) -> float | None:
    """Return a cost. Libraries write NaN for a model that they have no price for."""
    if str(value).lower() == "nan":
        return None
    return amount(value, field)


def count(value: Any, field: str) -> int | None:
    """Return a whole number, also when written `12.0` or `"12"`."""
    if type(value) is int and 0 <= value <= _MAX_FIGURE:
        return value
    number = amount(value, field)
    if number is not None and not number.is_integer():
        raise TraceError(f"`{field}` has a fraction; write a whole number, or null if unknown")
    return None if number is None else int(number)


def seconds_as_ms(value: object, field: str) -> float | None:
    seconds = amount(value, field)
    return None if seconds is None else seconds * 1000


def instant_ms(value: Any, units_per_ms: float | None = None) -> float | None:
    """Return milliseconds since the epoch, from ISO 8601 text or a number. No zone means UTC."""
    if value is None or isinstance(value, bool) or _is_nan(value):
        return None
    try:
        number = float(value)
    except (TypeError, OverflowError):
        return None
    except ValueError:
        return _iso_instant_ms(value)
    if not 0 <= number < 1e20:
        raise TraceError("a timestamp is negative or not finite; save the trace again, unedited")
    if units_per_ms:
        return number / units_per_ms
    # Between 1973 and 5138, an epoch time's size gives its unit away.
    for floor, divisor in ((1e17, 1e6), (1e14, 1e3), (1e11, 1), (1e8, 1e-3)):
        if number >= floor:
            return number / divisor
    return None


def _is_nan(value: object) -> bool:
    """Return whether this is NaN, as a data frame's empty cell is."""
    return isinstance(value, float) and math.isnan(value)


def _iso_instant_ms(value: str) -> float | None:
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    time_ms = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000
    return time_ms if time_ms >= 0 else None  # Go and .NET write year 1 for a time never set


def fingerprint(arguments: object) -> int | None:
    """Tell equal arguments from different ones without keeping them. It is never shown."""
    if isinstance(arguments, str):
        arguments = embedded(arguments)
    return None if arguments is None else _digest(arguments)


def _digest(value: object) -> int:
    if isinstance(value, dict):  # XOR, so that the order of the keys does not matter
        digest = 0
        for key, item in value.items():
            digest ^= hash(f"{key}\0{item if isinstance(item, str) else _digest(item)}")
        return digest
    if isinstance(value, list):
        return hash(tuple(map(_digest, value)))
    return hash((type(value), repr(value)))  # by its text, since -1 and -2 have the same hash
