"""How each measure changed over the suite: by its total, by what is spent, or by an estimate."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from agentdiff_action.analysis.cases.figures import mean, recorded
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.facts import Change, CostlyRun
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, SPENT_MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.totals import Total


def change_in_total(total: Total) -> Change:
    return Change(measure=total.measure, a=total.a, b=total.b, evidence=total.evidence)


def change_in_spending(comparison: Comparison, name: MeasureName) -> Change | None:
    """Return the change in what one suite run spends, bad runs included."""
    cases = [(o, means) for o in comparison.outcomes if (means := _mean_runs(o, name))]
    if name not in SPENT_MEASURES or not cases:
        return None
    a, b = (math.fsum(means[side] for _, means in cases) for side in (0, 1))
    tested = comparison.spending_totals.get(name) or comparison.totals.get(name)
    evidence = tested.evidence if tested else "too few runs to tell"

    estimated = [(o, b - a) for o, (a, b) in cases if o.source == "estimated"]
    if not estimated:
        return Change(measure=name, a=a, b=b, evidence=evidence, is_spending=True)
    margin = math.fsum(abs(change) * _uncertainty(outcome) for outcome, change in estimated)
    # What the live cases add may be noise, so it is in doubt as a whole.
    margin += abs(b - a - math.fsum(change for _, change in estimated))
    ends = (max(b - margin, 0), b + margin)
    return Change(measure=name, a=a, b=b, evidence=evidence, is_spending=True, estimated_range=ends)


def is_beyond_tolerance(comparison: Comparison, change: Change, b: float | None = None) -> bool:
    """Return whether a change in spending, or the end `b` of its range, is a loss that counts."""
    cases = sum(1 for outcome in comparison.outcomes if _mean_runs(outcome, change.measure))
    tolerance = comparison.rules.tolerance[change.measure]
    return tolerance.exceeded(change.b if b is None else b, change.a, cases)


def worse_changes(comparison: Comparison, measures: Iterable[MeasureName]) -> tuple[Change, ...]:
    """Return the totals that are worse by more than the tolerance, real or not.

    An estimate is worse only if the low end of its range is.
    """
    changes = []
    for name in sorted(measures, key=BY_IMPORTANCE.index):
        spending = change_in_spending(comparison, name) if comparison.estimated_cases else None
        if spending and spending.estimated_range:
            if is_beyond_tolerance(comparison, spending, spending.estimated_range[0]):
                changes.append(spending)
        elif (total := comparison.totals.get(name)) and total.worse:
            changes.append(change_in_total(total))
    return tuple(changes)


def real_losses(comparison: Comparison) -> tuple[Change, ...]:
    """Return the watched measures that are really worse, in their total or in what is spent."""
    worse = worse_changes(comparison, comparison.rules.watch)
    losses = {c.measure: c for c in worse if c.evidence == "real" or c.estimated_range}
    for name, spent in comparison.spending_totals.items():
        if spent.regressed and name not in losses:
            change = change_in_spending(comparison, name)
            if change and not change.estimated_range:
                losses[name] = change
    return tuple(losses[name] for name in BY_IMPORTANCE if name in losses)


def most_to_blame(comparison: Comparison, changes: Sequence[Change]) -> tuple[str, ...]:
    """Return the cases that got worse, ordered by their share of what each measure lost."""
    blame: dict[str, float] = defaultdict(float)
    for change in changes:
        losses = {o.name: loss for o in comparison.outcomes if (loss := _loss(o, change)) > 0}
        overall = sum(losses.values())
        for name, loss in losses.items():
            blame[name] += loss / overall
    return tuple(sorted(blame, key=blame.__getitem__, reverse=True))


def costly_run(comparison: Comparison, name: MeasureName) -> CostlyRun | None:
    """Return the run behind a rise in spending that the medians hide, if one ran away."""
    spent = comparison.spending_totals.get(name)
    if spent is None or not spent.runaways:
        return None
    worst = max(spent.runaways, key=lambda run: run.b - run.a)
    return CostlyRun(case=worst.case, measure=name, usual=worst.a, spent=worst.b)


def _loss(outcome: Outcome, change: Change) -> float:
    name = change.measure
    if change.is_spending:
        a, b = _mean_runs(outcome, name) or (0, 0)
    elif (sides := outcome.scored_sides) and all(side.values[name] for side in sides):
        a, b = (side.figures[name] or 0 for side in sides)
    else:
        return 0
    return a - b if MEASURES[name].higher_is_better else b - a


def _mean_runs(outcome: Outcome, name: MeasureName) -> tuple[float, float] | None:
    """Return the mean of all runs on each side, if both record the measure."""
    if not (sides := outcome.scored_sides):
        return None
    a, b = (recorded(side.runs, MEASURES[name]) for side in sides)
    return (mean(a), mean(b)) if a and b else None


def _uncertainty(outcome: Outcome) -> float:
    return max(estimation.uncertainty or 0 for estimation in outcome.estimations)
