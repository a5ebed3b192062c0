"""Cases that newly fail in every run, which one case's few runs are too little to test."""

import math
from collections.abc import Sequence

from agentdiff_action.analysis.stats.jumps import chance_of_split
from agentdiff_action.analysis.stats.significance import ALPHA, NEW_FAILURE_ALPHA
from agentdiff_action.model.outcome import Outcome, SideResult

_MAX_FLAKY_SHARE = 0.1  # of the baseline's repeated cases


def newly_failing(outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    """Return the cases that now fail in every run, where chance cannot explain that."""
    cases = {outcome.name: sides for outcome in outcomes if (sides := outcome.scored_sides)}
    baseline_crashes = any(crashes(a) for a, _ in cases.values())
    crashing = {
        name
        for name, (a, b) in cases.items()
        if a.good and not crashes(a) and crashes(b) == len(b.runs)
        if len(b.runs) > 1 or not baseline_crashes
    }
    failing = {
        name: chance_of_split(len(a.runs), len(b.runs))
        for name, (a, b) in cases.items()
        if not a.bad and not b.good and min(len(a.runs), len(b.runs)) > 1
    }
    is_steady = any(_keeps_its_path(side) for name in failing for side in cases[name])
    alpha = NEW_FAILURE_ALPHA if is_steady else ALPHA
    if not failing or _may_be_flaky(list(cases.values()), list(failing.values()), alpha):
        failing = {}
    return tuple(name for name in cases if name in crashing or name in failing)


def may_be_chance(broken: Sequence[Outcome], outcomes: Sequence[Outcome]) -> bool:
    """Return True if the baseline shows flaky cases, and none of these failures is beyond that."""
    is_flaky = any(outcome.a and _flips(outcome.a) for outcome in outcomes)
    return is_flaky and {outcome.name for outcome in broken}.isdisjoint(newly_failing(outcomes))


def _flips(side: SideResult) -> bool:
    return bool(side.good and side.bad)


def _keeps_its_path(side: SideResult) -> bool:
    """Runs that wander are likelier to pass and fail by chance than runs of equal length."""
    return len({len(run.steps) for run in side.runs}) == 1


def crashes(side: SideResult) -> int:
    """Return how many of the runs raised an exception, or did not finish."""
    return sum(run.crash is not None or not run.finished for run in side.runs)


def _may_be_flaky(
    cases: Sequence[tuple[SideResult, SideResult]], chances: Sequence[float], alpha: float
) -> bool:
    """Return True if the suite's cases flip often enough to explain failures with these chances."""
    repeated = [a for a, _ in cases if len(a.runs) > 1]
    if sum(map(_flips, repeated)) > _MAX_FLAKY_SHARE * len(repeated):
        return True
    flaky = sum(_flips(a) or _flips(b) or (not a.good and not b.bad) for a, b in cases)
    # Any of the flaky cases could have been among those that failed. This is in logarithms.
    choices = math.log(math.comb(flaky + len(chances), flaky))
    return choices + math.fsum(map(math.log, chances)) > math.log(alpha)
