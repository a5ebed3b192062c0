"""The `fail-on` conditions. Those that ask whether B got worse take A as the baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from agentdiff_action.analysis.attribution.growth import GROWING_MEASURES
from agentdiff_action.analysis.totals.spikes import SPIKING_MEASURES, can_tell_spikes
from agentdiff_action.analysis.totals.suite_totals import contributions
from agentdiff_action.model.cases import Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.gates import TrippedGate
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import GateName
from agentdiff_action.model.totals import Total


class Gate(Struct, frozen=True, kw_only=True):
    check: Callable[[Comparison], TrippedGate | None]
    # Whether it would have passed whatever the figures were, which is worth a warning.
    cannot_trip: Callable[[Comparison], bool] | None = None
    measures: tuple[MeasureName, ...] = ()  # those that it looks at, if they are watched


def _error(comparison: Comparison) -> TrippedGate | None:
    return _in_cases("error", (o for o in comparison.outcomes if o.problems))


def _unpaired(comparison: Comparison) -> TrippedGate | None:
    if comparison.awaits_baseline:
        return None
    return _in_cases("unpaired", (o for o in comparison.outcomes if o.unpaired))


def _a_wins(comparison: Comparison) -> TrippedGate | None:
    return _in_cases("a-wins", _cases_of_overall_winner(comparison, "a"))


def _b_wins(comparison: Comparison) -> TrippedGate | None:
    return _in_cases("b-wins", _cases_of_overall_winner(comparison, "b"))


def _broke(comparison: Comparison) -> TrippedGate | None:
    return _in_cases("broke", (o for o in comparison.outcomes if o.broke))


def _worse(comparison: Comparison) -> TrippedGate | None:
    totals = [total for total in _under_worse(comparison) if total.worse]
    return _in_totals("worse", totals, comparison)


def _regression(comparison: Comparison) -> TrippedGate | None:
    totals = [total for total in comparison.totals.values() if total.regressed]
    return _in_totals("regression", totals, comparison)


def _over_budget(comparison: Comparison) -> TrippedGate | None:
    return _naming("over-budget", (overrun.case for overrun in comparison.overruns))


def _growth(comparison: Comparison) -> TrippedGate | None:
    growth = comparison.growth
    if growth is None or growth.may_be_trade or not _watched(comparison, GROWING_MEASURES):
        return None
    return TrippedGate(gate="growth", cases=growth.cases)


def _spike(comparison: Comparison) -> TrippedGate | None:
    return _naming("spike", (spike.case for spike in comparison.spikes))


def _has_no_total(comparison: Comparison) -> bool:
    return not _under_worse(comparison)


def _has_too_few_runs(comparison: Comparison) -> bool:
    watched = [total for total in comparison.totals.values() if total.watched]
    if not watched and comparison.tally.scored:
        return False  # each watched measure has a warning of its own
    return all(total.evidence == "too few runs to tell" for total in watched)


def _tests_no_part(comparison: Comparison) -> bool:
    untested = all(part.evidence == "too few runs to tell" for part in comparison.parts)
    return untested or not _watched(comparison, GROWING_MEASURES)


def _can_tell_no_spike(comparison: Comparison) -> bool:
    watched = _watched(comparison, SPIKING_MEASURES)
    return not any(can_tell_spikes(comparison.outcomes, MEASURES[name]) for name in watched)


GATES: Mapping[GateName, Gate] = {
    "error": Gate(check=_error),
    "unpaired": Gate(check=_unpaired),
    "a-wins": Gate(check=_a_wins),
    "b-wins": Gate(check=_b_wins),
    "broke": Gate(check=_broke),
    "worse": Gate(check=_worse, cannot_trip=_has_no_total, measures=tuple(MEASURES)),
    "regression": Gate(check=_regression, cannot_trip=_has_too_few_runs, measures=tuple(MEASURES)),
    "over-budget": Gate(check=_over_budget),
    "growth": Gate(check=_growth, cannot_trip=_tests_no_part, measures=GROWING_MEASURES),
    "spike": Gate(check=_spike, cannot_trip=_can_tell_no_spike, measures=SPIKING_MEASURES),
}


def _watched(comparison: Comparison, measures: Iterable[MeasureName]) -> list[MeasureName]:
    return [name for name in measures if name in comparison.rules.watch]


def _under_worse(comparison: Comparison) -> list[Total]:
    """`worse` asks for no evidence, so one unlucky run would trip it on bad runs, unasked."""
    is_asked = comparison.rules.watch_is_given
    watched = [total for total in comparison.totals.values() if total.watched]
    return [total for total in watched if is_asked or total.measure != "bad-runs"]


def _in_cases(gate: GateName, outcomes: Iterable[Outcome]) -> TrippedGate | None:
    return _naming(gate, (outcome.name for outcome in outcomes))


def _naming(gate: GateName, cases: Iterable[str]) -> TrippedGate | None:
    names = tuple(dict.fromkeys(cases))
    return TrippedGate(gate=gate, cases=names) if names else None


def _cases_of_overall_winner(comparison: Comparison, side: Side) -> list[Outcome]:
    if comparison.tally.winner != side:
        return []
    won = [outcome for outcome in comparison.outcomes if outcome.winner == side]
    return sorted(won, key=lambda outcome: outcome.size_of_difference, reverse=True)


def _in_totals(gate: GateName, totals: list[Total], comparison: Comparison) -> TrippedGate | None:
    """Ranks the cases by their share of what each total lost."""
    if not totals:
        return None
    blame: dict[str, float] = defaultdict(float)
    for total in totals:
        cases = contributions(comparison.outcomes, MEASURES[total.measure])
        if MEASURES[total.measure].higher_is_better:
            losses = {case.case: case.a - case.b for case in cases if case.b < case.a}
        else:
            losses = {case.case: case.b - case.a for case in cases if case.b > case.a}
        overall = sum(losses.values())
        for name, loss in losses.items():
            blame[name] += loss / overall
    worst_first = sorted(blame, key=blame.__getitem__, reverse=True)
    return TrippedGate(gate=gate, cases=tuple(worst_first), totals=tuple(totals))
