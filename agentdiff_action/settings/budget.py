"""`budget` as people type it, for the suite or for a listed case."""

from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.settings.amounts import AmountError, amounts_in, quoting

_LIMITED = [name for name, measure in MEASURES.items() if measure.is_effort]
_HINT = (
    f"write limits for some of {', '.join(_LIMITED)}, such as "
    "cost=$0.20, tokens=50k, steps=30, latency=60s"
)


def parse_budget(typed: str) -> dict[MeasureName, float]:
    """Return each limit in its measure's own unit. Raises `ValueError`."""
    limits: dict[MeasureName, float] = {}
    with quoting(typed):
        for amount in amounts_in(typed, _HINT):
            if amount.measure is None or amount.measure not in _LIMITED:
                raise AmountError(f"is not allowed; {_HINT}")
            if amount.measure in limits:
                raise AmountError(f"sets {amount.measure} twice; give it one limit")
            if amount.measure == "cost" and not amount.number and not amount.suffix:
                raise AmountError(
                    "has a cost of 0, as when a shell replaces the $1 of $10; "
                    "put it in single quotes, or write it like 10 USD"
                )
            limits[amount.measure] = amount.value_for(amount.measure)
    return limits
