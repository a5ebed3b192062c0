"""The history of the default branch, in words and as sparklines."""

import re
from collections.abc import Sequence

from agentdiff_action.model.history import Drift, History
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.reports.wording.phrases import change, counted, listing, noun_of, quantity

_BARS = "▁▂▃▄▅▆▇█"
# A line that spans less than this share of its level is drawn flatter, so noise looks like noise.
_FULL_HEIGHT_SHARE = 0.25


def short_commit(commit: str) -> str:
    """Empty for anything but a hash."""
    return commit[:7] if re.fullmatch("[0-9a-f]{7,64}", commit) else ""


def sparkline(history: History, measure: MeasureName) -> str:
    """The stored commits, then B. Empty with fewer than three points."""
    points = [*history.stored, history.now]
    values = [point.totals[measure] for point in points if measure in point.totals]
    return _bars(values) if len(values) > 2 else ""


def _bars(values: Sequence[float]) -> str:
    lowest = min(values)
    height = max(max(values) - lowest, abs(lowest) * _FULL_HEIGHT_SHARE) or 1
    return "".join(_BARS[round((value - lowest) / height * (len(_BARS) - 1))] for value in values)


def drift_clause(drift: Drift) -> str:
    moved = change(drift.a, drift.b, drift.measure)
    return f"a drift of {moved} in {noun_of(drift.measure)} over {counted(drift.commits, 'commit')}"


def drifts_sentence(history: History) -> str:
    """Empty if there is no drift."""
    drifts = [
        f"{drift_clause(drift)} since {short_commit(drift.since_commit)} "
        f"({quantity(drift.measure, drift.a)} → {quantity(drift.measure, drift.b)})"
        for drift in history.drifts
    ]
    if not drifts:
        return ""
    return f"There is {listing(drifts, ', and ')}. It is real, though no single step showed it."


def baseline_phrase(history: History) -> str:
    """As in "a1b2c3d, 2 commits behind". Empty if A is not a stored commit."""
    commit = short_commit(history.baseline_commit or "")
    return f"{commit}, {counted(history.behind, 'commit')} behind" if history.behind else commit
