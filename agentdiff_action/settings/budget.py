"""`budget` as people type it, for the suite or for a listed case."""

from agentdiff_action.errors import SettingError
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.settings.amounts import AmountError, amount_of, entries_in

_LIMITED = [name for name, measure in MEASURES.items() if measure.is_effort]
_ALLOWED = (
    f"write limits for some of {', '.join(_LIMITED)}, such as "
    "cost=$0.20, tokens=50k, steps=30, latency=60s"
)


def parse_budget(typed: str) -> dict[MeasureName, float]:
    """Each limit, in its measure's own unit."""
    try:
        return _limits(typed)
    except AmountError as fault:
        raise SettingError(f"budget: {typed[:200]!r} {fault}") from None


def _limits(typed: str) -> dict[MeasureName, float]:
    limits: dict[MeasureName, float] = {}
    for entry in entries_in(typed, _ALLOWED):
        if entry.measure is None or entry.measure not in _LIMITED:
            raise AmountError(f"is not allowed; {_ALLOWED}")
        if entry.measure in limits:
            raise AmountError(f"sets {entry.measure} twice; give it one limit")
        if entry.measure == "cost" and not entry.number and not entry.suffix:
            raise AmountError(
                "has a cost of 0, as when a shell replaces the $1 of $10; "
                "put it in single quotes, or write it like 10 USD"
            )
        limits[entry.measure] = amount_of(entry, entry.measure)
    return limits
