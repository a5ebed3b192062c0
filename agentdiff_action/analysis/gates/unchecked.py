"""What keeps a check from being made, so that a lack of evidence never counts as a pass."""

from collections.abc import Iterable, Iterator, Sequence

from agentdiff_action.analysis.cases.budgets import limits_of, range_of
from agentdiff_action.analysis.cases.case_facts import interruptions_of, shared_crash
from agentdiff_action.analysis.cases.figures import is_graded
from agentdiff_action.analysis.gates.changes import (
    change_in_spending,
    is_beyond_tolerance,
    worse_changes,
)
from agentdiff_action.model.cases import SIDES, Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.facts import Change
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, SPENT_MEASURES, MeasureName
from agentdiff_action.model.notes import Note, NoteKind
from agentdiff_action.model.obstacles import (
    IncompleteRecording,
    LostCases,
    MissingCases,
    NoModelCall,
    NothingCompared,
    NotMeasured,
    Obstacle,
    OnlyEstimated,
    TooFewRuns,
)
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import is_above
from agentdiff_action.model.run import Run

_MAX_MISSING_SHARE = 0.2  # of the baseline's cases
_MIN_NOTABLE_ESTIMATE = 0.005  # of what the baseline spends
_NOTES_ON: dict[MeasureName, tuple[NoteKind, ...]] = {
    "tokens": ("tokens-not-recorded", "subagent-logs-missing"),
    "cost": ("tokens-not-recorded", "cost-not-recorded", "subagent-logs-missing"),
    "latency": ("latency-not-recorded", "latency-left-out"),
    "steps": ("models-not-recorded", "tools-not-recorded", "unlisted-calls"),
    "wasted": ("tools-not-recorded", "failures-not-recorded"),
}


def suite_obstacles(comparison: Comparison) -> list[Obstacle]:
    """Return what leaves the suite unchecked, whichever gates were asked for."""
    outcomes = comparison.outcomes
    found: list[Obstacle] = []
    lost = [outcome for outcome in outcomes if outcome.status == "lost"]
    lost_runs = [run for outcome in lost for side in SIDES for run in outcome.set_aside(side)]
    if interruptions := interruptions_of(lost_runs):
        found.append(LostCases(cases=tuple(o.name for o in lost), interruptions=interruptions))
    elif lost:
        found.append(NoModelCall(crash=shared_crash(lost_runs)))

    found += _incomplete_recordings(outcomes)
    in_baseline = [outcome for outcome in outcomes if outcome.a]
    missing = tuple(o.name for o in in_baseline if o.status in ("unpaired", "unread"))
    are_many = len(missing) > len(in_baseline) * _MAX_MISSING_SHARE
    if comparison.rules.a_is_baseline and are_many and not lost:
        found.append(MissingCases(cases=missing, out_of=len(in_baseline)))
    if not found and not comparison.tally.scored and comparison.has_baseline:
        found.append(NothingCompared())
    return found


def obstacles_to(comparison: Comparison, measures: Sequence[MeasureName]) -> list[Obstacle]:
    """Return what keeps a gate from clearing these measures."""
    if not comparison.tally.scored:  # the suite's own obstacle says why
        return []
    return [*estimate_obstacles(comparison, measures), *unmeasured(comparison, measures)]


def unmeasured(comparison: Comparison, measures: Iterable[MeasureName]) -> Iterator[NotMeasured]:
    """Yield each of these measures that some scored case does not record."""
    scored = [outcome for outcome in comparison.outcomes if outcome.winner]
    for name in measures:
        lacking = {
            outcome.name: (outcome, sides)
            for outcome in scored
            if (sides := _sides_lacking(outcome, name, comparison))
        }
        if lacking:
            runs = [
                run
                for outcome, sides in lacking.values()
                for side in sides
                if (result := outcome.side(side))
                for run in result.runs
            ]
            all_sides = {side for _, sides in lacking.values() for side in sides}
            yield NotMeasured(
                measure=name,
                sides=tuple(sorted(all_sides)),
                cases=tuple(lacking),
                note=_note_on(name, runs),
            )
        elif MEASURES[name].is_effort and scored and not any(map(_has_good_runs, scored)):
            yield NotMeasured(measure=name, sides=(), cases=())
            return


def untestable_losses(comparison: Comparison, measures: Sequence[MeasureName]) -> list[Obstacle]:
    """Return the worst of these measures that is worse, in too few runs for any test."""
    if comparison.estimated_cases:
        return []
    untestable = {c.measure: c for c in worse_changes(comparison, measures) if _is_untestable(c)}
    evidence = {spent.evidence for spent in comparison.spending_totals.values()}
    if not comparison.rules.watch_is_given and evidence - {"too few runs to tell"}:
        untestable = {}  # few runs are good, but the gate could still trip on what all runs spend
    for name, tested in comparison.spending_totals.items():
        spending = change_in_spending(comparison, name)
        if spending is None or name not in measures:
            continue
        is_in_doubt = tested.needs_more_runs or _is_untestable(spending)
        is_up = is_in_doubt and is_beyond_tolerance(comparison, spending)
        if is_up or (is_in_doubt and name in untestable and spending.is_worse):
            untestable[name] = spending
        else:  # the few good runs may cost more, but all runs together were tested or cost no more
            untestable.pop(name, None)
    worst = min(untestable, key=BY_IMPORTANCE.index, default=None)
    return [TooFewRuns(change=untestable[worst])] if worst else []


def _is_untestable(change: Change) -> bool:
    return change.evidence == "too few runs to tell"


def estimate_obstacles(comparison: Comparison, measures: Sequence[MeasureName]) -> list[Obstacle]:
    """Return an obstacle unless the high end of the estimate clears all of these measures.

    An estimate follows the baseline's path, so it can clear only tokens and cost.
    """
    estimated = comparison.estimated_cases

    def is_cleared(name: MeasureName) -> bool:
        change = change_in_spending(comparison, name)
        if change is None or change.estimated_range is None:
            return False
        return not is_beyond_tolerance(comparison, change, change.estimated_range[1])

    if not estimated or (all(map(_is_estimable, estimated)) and all(map(is_cleared, measures))):
        return []
    return [_only_estimated(comparison)]


def budget_obstacles(comparison: Comparison) -> list[Obstacle]:
    """Return the budgets that some run of B does not record, or that its estimate straddles."""
    lacking: dict[MeasureName, list[tuple[str, Run]]] = {}
    in_doubt = False
    for outcome in comparison.outcomes:
        runs = [run for run in outcome.b.runs if _has_figures(run)] if outcome.b else []
        for name, limit in limits_of(outcome, comparison.rules).items():
            for run in runs:
                ends = range_of(run, outcome, name)
                if run.estimation:
                    in_doubt |= not ends or name not in SPENT_MEASURES or is_above(ends[1], limit)
                elif ends is None:
                    lacking.setdefault(name, []).append((outcome.name, run))
    found: list[Obstacle] = [
        NotMeasured(
            measure=name,
            sides=("b",),
            cases=tuple(dict.fromkeys(case for case, _ in runs)),
            for_budget=True,
            note=_note_on(name, [run for _, run in runs]),
            unpriced_models=comparison.unpriced_models if name == "cost" else (),
        )
        for name, runs in lacking.items()
    ]
    return [*found, _only_estimated(comparison)] if in_doubt else found


def _sides_lacking(outcome: Outcome, name: MeasureName, comparison: Comparison) -> list[Side]:
    rules = comparison.rules
    if outcome.source == "estimated" or any(_incomplete_recordings([outcome])):
        return []  # those have obstacles of their own
    if name == "bad-runs":
        return _sides_ungraded(outcome, is_watch_given=rules.watch_is_given)
    if name == "cost" and rules.tokens_stand_in:
        return []  # tokens are watched in its place
    sides = [
        side
        for side, result in zip(SIDES, outcome.scored_sides or (), strict=False)
        if not result.values[name] and (result.good or not MEASURES[name].is_effort)
    ]
    if not rules.watch_is_given and not any(s.values[name] for s in outcome.scored_sides or ()):
        return []  # the default `watch` asks only for what a side records
    return sides


def _sides_ungraded(outcome: Outcome, *, is_watch_given: bool) -> list[Side]:
    """Return the side that states no success, where that could hide failures of B."""
    a, b = (side.runs for side in outcome.scored_sides or ())
    if not is_graded(a) and any(run.success is False and run.finished for run in b):
        return ["a"]
    is_b_silent = not is_graded(b) and any(run.finished for run in b)
    return ["b"] if is_watch_given and is_graded(a) and is_b_silent else []


def _incomplete_recordings(outcomes: Sequence[Outcome]) -> list[IncompleteRecording]:
    found = (
        IncompleteRecording(side=side, note=note)
        for side in reversed(SIDES)
        for outcome in outcomes
        if (result := outcome.side(side))
        for run in result.runs
        for note in run.notes
        if note.kind == "recording-incomplete"
    )
    return list(dict.fromkeys(found))


def _only_estimated(comparison: Comparison) -> OnlyEstimated:
    estimated = comparison.estimated_cases
    change = change_in_spending(comparison, "cost") or change_in_spending(comparison, "tokens")
    is_notable = change and abs(change.b - change.a) > change.a * _MIN_NOTABLE_ESTIMATE
    hindrances = (each.hindrance for case in estimated if case.a for each in case.estimations)
    return OnlyEstimated(
        reason=estimated[0].estimations[0].reason,
        cases=tuple(outcome.name for outcome in estimated),
        change=change if is_notable and all(map(_is_estimable, estimated)) else None,
        hindrance=next(filter(None, hindrances), None),
        some_are_new=any(outcome.a is None for outcome in estimated),
    )


def _is_estimable(outcome: Outcome) -> bool:
    return all(estimation.uncertainty is not None for estimation in outcome.estimations)


def _has_good_runs(outcome: Outcome) -> bool:
    return all(side.good for side in outcome.scored_sides or ())


def _has_figures(run: Run) -> bool:
    """Return False for a run that failed before any call was answered, and so spent nothing."""
    return run.is_good or any(not step.failed for step in run.steps) or bool(run.tokens)


def _note_on(name: MeasureName, runs: Sequence[Run]) -> Note | None:
    kinds = _NOTES_ON.get(name, ())
    return next((note for run in runs for note in run.notes if note.kind in kinds), None)
