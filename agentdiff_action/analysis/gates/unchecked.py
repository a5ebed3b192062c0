"""What the user asked to have checked and could not be, so that nothing passes in silence."""

from collections import defaultdict
from collections.abc import Iterator

from agentdiff_action.analysis.gates.over_budget import limits_of
from agentdiff_action.analysis.gates.registry import GATES
from agentdiff_action.model.cases import SIDES, Side
from agentdiff_action.model.comparison import Comparison, Remark
from agentdiff_action.model.measures import MEASURES, MeasureName


def unchecked(comparison: Comparison) -> Iterator[Remark]:
    """Warnings: gates that cannot trip, measures not compared, and budgets not held."""
    if not comparison.awaits_baseline:
        yield from _idle_gates(comparison)
    if comparison.tally.scored:  # or the reason is another, and is given already
        yield from _not_compared(comparison)
    yield from _unchecked_budgets(comparison)


def _idle_gates(comparison: Comparison) -> Iterator[Remark]:
    for name in comparison.rules.fail_on:
        cannot_trip = GATES[name].cannot_trip
        if cannot_trip and cannot_trip(comparison):
            yield Remark(about="gate-cannot-trip", gate=name, is_warning=True)


def _not_compared(comparison: Comparison) -> Iterator[Remark]:
    """`sides` do not record the measure; with none, no case has a good run on both.

    `cases` is empty unless the others were compared. The default `watch` is no request, so it
    warns only of a measure that a gate looks at, and that is missing altogether.
    """
    rules = comparison.rules
    gated = {name for gate in rules.fail_on for name in GATES[gate].measures}
    for name in rules.watch:
        is_compared = name in comparison.totals
        if not rules.watch_is_given and (is_compared or name not in gated):
            continue
        sides, cases = _lacking(comparison, name)
        if cases or not is_compared:
            yield Remark(
                about="not-compared",
                measure=name,
                sides=sides,
                cases=cases if is_compared else (),
                is_warning=True,
            )


def _lacking(comparison: Comparison, name: MeasureName) -> tuple[tuple[Side, ...], tuple[str, ...]]:
    """The sides and cases in which runs count toward the measure, but none records it."""
    lacking = [
        (side, outcome.name)
        for outcome in comparison.outcomes
        for side, result in zip(SIDES, outcome.scored_sides or (), strict=False)
        if not result.values[name] and (result.good or not MEASURES[name].is_effort)
    ]
    sides = sorted({side for side, _ in lacking})
    return tuple(sides), tuple(dict.fromkeys(case for _, case in lacking))


def _unchecked_budgets(comparison: Comparison) -> Iterator[Remark]:
    """`count` is how many of B's runs do not record the measure."""
    cases_of_runs: dict[MeasureName, list[str]] = defaultdict(list)
    for outcome in comparison.outcomes:
        for name in limits_of(outcome, comparison.rules):
            for run in outcome.b.runs if outcome.b else ():
                if MEASURES[name].read(run) is None:
                    cases_of_runs[name].append(outcome.name)
    for name, cases in cases_of_runs.items():
        yield Remark(
            about="budget-unchecked",
            measure=name,
            sides=("b",),
            cases=tuple(dict.fromkeys(cases)),
            count=len(cases),
            is_warning=True,
        )
