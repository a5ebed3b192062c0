"""Single cases that are worse by far more than the suite's runs vary."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from statistics import median_high

from msgspec import Struct

from agentdiff_action.analysis.cases.figures import median, recorded
from agentdiff_action.analysis.totals.failures import crashes
from agentdiff_action.model.gates import Spike
from agentdiff_action.model.measures import MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult
from agentdiff_action.model.rules import Rules, is_above
from agentdiff_action.model.run import Run

SPIKING_MEASURES: tuple[MeasureName, ...] = ("steps", "tokens", "cost", "latency")

_PAID_WHEN_FAILED = ("tokens", "cost")
_MIN_RATIO = 5
_MIN_RATIO_IF_ERRATIC = 7
_MIN_GAPS = 6  # times the usual gap between two runs
_QUIET_GAP = 0.1  # runs within about 10% of each other are never erratic
_MIN_GAP_COUNT = 4  # to tell what is usual
_MAX_PARTNERS = 8  # that one run's gaps are taken to, so that the work grows with the runs alone


class _Suspect(Struct, frozen=True, kw_only=True):
    """A case that may be a spike. Gaps and ratios are in logarithms."""

    spike: Spike
    log_ratio: float
    own_gap: float  # between two runs of one side
    scale: float  # of the medians' noise, against that of one run a side


def spikes_of(outcomes: Sequence[Outcome], rules: Rules, candidates: int = 1) -> tuple[Spike, ...]:
    """Return the spikes, the largest first. More candidates raise the threshold."""
    found = [
        suspect
        for name in SPIKING_MEASURES
        if name in rules.watch
        for suspect in _spikes_in(outcomes, MEASURES[name], rules, candidates)
    ]
    found.sort(key=lambda suspect: suspect.log_ratio, reverse=True)
    return tuple(suspect.spike for suspect in found)


def can_tell_spikes(outcomes: Sequence[Outcome], measure: Measure) -> bool:
    """Return True if there are enough runs to know how much they vary, or none need it."""
    if {outcome.source for outcome in outcomes if outcome.scored_sides} == {"unchanged"}:
        return True
    enough_cases = len(_gaps_between_sides(outcomes, measure)) > _MIN_GAP_COUNT
    return enough_cases or len(_gaps_within_sides(outcomes, measure)) >= _MIN_GAP_COUNT


def _spikes_in(
    outcomes: Sequence[Outcome], measure: Measure, rules: Rules, candidates: int
) -> Iterator[_Suspect]:
    suspects = [suspect for outcome in outcomes if (suspect := _suspect(outcome, measure))]
    if not suspects or not can_tell_spikes(outcomes, measure):
        return
    within = sorted(_gaps_within_sides(outcomes, measure))
    between = sorted(_gaps_between_sides(outcomes, measure))
    for suspect in suspects:
        if len(within) >= _MIN_GAP_COUNT:
            usual_gap = _middle(within)
        else:
            usual_gap = _middle(between, without=suspect.log_ratio)
        threshold = _threshold(suspect, usual_gap) + math.log(candidates) / 2
        is_tolerated = not rules.tolerance[measure.name].exceeded(suspect.spike.b, suspect.spike.a)
        if is_above(suspect.log_ratio, threshold) and not is_tolerated:
            yield suspect


def _threshold(suspect: _Suspect, usual_gap: float) -> float:
    """Return the log ratio to pass. Quiet cases say little of how far an erratic one can go."""
    far_gap = _MIN_GAPS * usual_gap
    is_erratic = suspect.own_gap > max(far_gap, _QUIET_GAP)
    min_ratio = _MIN_RATIO_IF_ERRATIC if is_erratic else _MIN_RATIO
    return max(math.log(min_ratio), far_gap * suspect.scale)


def _suspect(outcome: Outcome, measure: Measure) -> _Suspect | None:
    """Return a suspect if every run of B is above every run of A, and some are far above."""
    if not (sides := outcome.scored_sides):
        return None
    runs_a, runs_b = _compared_runs(*sides, measure)
    a, b = recorded(runs_a, measure), recorded(runs_b, measure)
    if not a or not b or max(b) <= _MIN_RATIO * min(a) or min(b) <= max(a):
        return None
    shown_by = next(run for run in runs_b if measure.read(run) == median_high(b))
    index = sides[1].runs.index(shown_by)
    spike = Spike(case=outcome.name, measure=measure.name, a=median(a), b=median(b), run=index)
    own_gaps = [median(_gaps(values, measure)) for values in (a, b) if len(values) > 1]
    return _Suspect(
        spike=spike,
        log_ratio=_log(spike.b, measure) - _log(spike.a, measure),
        own_gap=max(own_gaps, default=0),
        scale=math.sqrt((1 / len(a) + 1 / len(b)) / 2),
    )


def _compared_runs(
    a: SideResult, b: SideResult, measure: Measure
) -> tuple[Sequence[Run], Sequence[Run]]:
    """Return the good runs, or B's failed ones where it has no other and they are paid for.

    Failures vary too much to go by one, unless it crashed where A succeeds. A run of A that did
    not finish is no baseline.
    """
    is_repeated = min(len(a.runs), len(b.runs)) > 1
    now_crashes = bool(a.good) and crashes(b) == len(b.runs)
    if b.good or measure.name not in _PAID_WHEN_FAILED or not (is_repeated or now_crashes):
        return a.good, b.good
    return a.good or [run for run in a.runs if run.finished], b.runs


def _changed_sides(outcomes: Sequence[Outcome]) -> Iterator[tuple[SideResult, SideResult]]:
    """Yield the scored cases, but not those whose B is a copy of A and so shows no noise."""
    return filter(None, (each.scored_sides for each in outcomes if each.source != "unchanged"))


def _gaps_within_sides(outcomes: Sequence[Outcome], measure: Measure) -> list[float]:
    sides = [a for a, _ in filter(None, (outcome.scored_sides for outcome in outcomes))]
    sides += [b for _, b in _changed_sides(outcomes)]
    return [gap for side in sides for gap in _gaps(recorded(side.runs, measure), measure)]


def _gaps(values: Sequence[float], measure: Measure) -> list[float]:
    logs = [_log(value, measure) for value in values]
    return [abs(x - y) for n, x in enumerate(logs, 1) for y in logs[n : n + _MAX_PARTNERS]]


def _gaps_between_sides(outcomes: Sequence[Outcome], measure: Measure) -> list[float]:
    gaps = []
    for a, b in _changed_sides(outcomes):
        figure_a, figure_b = a.figures[measure.name], b.figures[measure.name]
        if figure_a is not None and figure_b is not None:
            gaps.append(abs(_log(figure_b, measure) - _log(figure_a, measure)))
    return gaps


def _middle(ordered: Sequence[float], without: float = math.inf) -> float:
    """Return the median, with one value left out so that a case is not judged by its own gap."""
    left_out = bisect_left(ordered, without)
    count = len(ordered) - 1 if left_out < len(ordered) else len(ordered)
    middle = ((count - 1) // 2, count // 2)
    return sum(ordered[index if index < left_out else index + 1] for index in middle) / 2


def _log(value: float, measure: Measure) -> float:
    return math.log(max(value, measure.resolution))
