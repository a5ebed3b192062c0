"""Single cases that stand out."""

from msgspec import Struct

from agentdiff_action.model.measures import MeasureName


class Spike(Struct, frozen=True, kw_only=True):
    """One case that is worse in B by far more than the suite's runs vary. These are medians."""

    case: str
    measure: MeasureName
    a: float
    b: float
    run: int = 0  # the index of the run of B that shows it


class Overrun(Struct, frozen=True, kw_only=True):
    """A case in which some of B's runs went over a budget."""

    case: str
    measure: MeasureName
    limit: float
    highest: float
    runs_over: int
