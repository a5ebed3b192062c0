"""Cases that newly fail in every run, which one case's few runs are too little to test."""

import math
from collections.abc import Sequence

from agentdiff_action.analysis.stats.jumps import chance_of_split
from agentdiff_action.analysis.stats.significance import NEW_FAILURE_ALPHA
from agentdiff_action.model.outcome import Outcome, SideResult

_MAX_FLAKY_SHARE = 0.1  # of the baseline's repeated cases


def newly_failing(outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    """Return the cases that now fail in every run, where chance cannot explain that."""
    cases = {outcome.name: sides for outcome in outcomes if (sides := outcome.scored_sides)}
    baseline = [a for a, _ in cases.values()]
    baseline_crashes = any(crashes(a) for a in baseline)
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
    if not failing or _may_be_flaky(baseline, list(failing.values())):
        failing = {}
    return tuple(name for name in cases if name in crashing or name in failing)


def crashes(side: SideResult) -> int:
    """Return how many of the runs raised an exception, or did not finish."""
    return sum(run.crash is not None or not run.finished for run in side.runs)


def _may_be_flaky(baseline: Sequence[SideResult], chances: Sequence[float]) -> bool:
    """Return True if the baseline flips often enough to explain failures with these chances."""
    repeated = [side for side in baseline if len(side.runs) > 1]
    flaky = sum(1 for side in repeated if side.good and side.bad)
    if flaky > _MAX_FLAKY_SHARE * len(repeated):
        return True
    # Any of the flaky cases could have been among those that failed. This is in logarithms.
    choices = math.log(math.comb(flaky + len(chances), flaky))
    return choices + math.fsum(map(math.log, chances)) > math.log(NEW_FAILURE_ALPHA)
