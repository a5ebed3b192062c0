"""Who wins one case."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.cases.alignment import tdi
from agentdiff_action.analysis.cases.figures import is_graded, side_result
from agentdiff_action.model.cases import Case
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult, Status, majority
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run


def reached_no_model(cases: Sequence[Case]) -> bool:
    """Return whether every recorded test of B failed before its first call, as with no key."""
    runs = [run for case in cases for run in case.b.runs]
    return bool(runs) and all(map(_never_started, runs))


def score_case(case: Case, rules: Rules, *, no_model_reached: bool = False) -> Outcome:
    """Score a case whose runs are priced, leaving out those that say nothing about the agent."""
    runs_a, set_aside_a = _split(case.a.runs)
    runs_b, set_aside_b = ((), case.b.runs) if no_model_reached else _split(case.b.runs)
    # A stated failure counts only against a side that could have stated one too. With no
    # baseline, B's own figures show it.
    judged = is_graded(runs_b) and (is_graded(runs_a) or not runs_a)
    a, b = side_result(runs_a, judged=judged), side_result(runs_b, judged=judged)

    status: Status = "scored"
    if case.a.problems or case.b.problems:
        status = "unread"
    elif (set_aside_a and not a) or (set_aside_b and not b):
        status = "lost"
    elif not a and runs_b and all(map(_never_started, runs_b)):
        status = "never-started"
    elif not a or not b:
        status = "unpaired"
    outcome = Outcome(
        name=case.name,
        a=a,
        b=b,
        status=status,
        problems_a=case.a.problems,
        problems_b=case.b.problems,
        budget=case.budget,
        renamed_from=case.renamed_from,
        set_aside_a=set_aside_a,
        set_aside_b=set_aside_b,
    )
    return with_winner(outcome, a, b, rules) if status == "scored" and a and b else outcome


def with_winner(outcome: Outcome, a: SideResult, b: SideResult, rules: Rules) -> Outcome:
    outcome = replace(outcome, distance=_distance(a, b, rules))
    if a.typical.step_count is not None and b.typical.step_count is not None:
        outcome = replace(outcome, tdi=tdi(a.path, b.path))
    if a.figures["bad-runs"] != b.figures["bad-runs"] or not a.good:
        winner = majority(a.bad_share < b.bad_share, b.bad_share < a.bad_share)
        return replace(outcome, winner=winner, decided_by_bad_runs=True)
    won_a, won_b = _dimensions_won(a, b, rules), _dimensions_won(b, a, rules)
    return replace(outcome, winner=majority(len(won_a), len(won_b)), won_a=won_a, won_b=won_b)


def _split(runs: tuple[Run, ...]) -> tuple[tuple[Run, ...], tuple[Run, ...]]:
    """Return the runs that count, and those that were interrupted."""
    interrupted = tuple(run for run in runs if run.interruption)
    return tuple(run for run in runs if not run.interruption), interrupted


def _never_started(run: Run) -> bool:
    return run.format == "recorded" and run.failed_before_first_call


def _dimensions_won(ours: SideResult, theirs: SideResult, rules: Rules) -> tuple[MeasureName, ...]:
    won: list[MeasureName] = []
    for dimension in rules.voting:
        our_figure, their_figure = ours.figures[dimension], theirs.figures[dimension]
        if our_figure is None or their_figure is None:
            continue
        if rules.tolerance[dimension].exceeded(their_figure, our_figure):
            won.append(dimension)
    return tuple(won)


def _distance(a: SideResult, b: SideResult, rules: Rules) -> float:
    """By ratios, so that a long case does not outweigh the short ones."""
    distance = 0.0
    for name in (*rules.voting, "cost"):
        figure_a, figure_b, least = a.figures[name], b.figures[name], MEASURES[name].resolution
        if figure_a is not None and figure_b is not None:
            distance += abs(math.log1p(figure_a / least) - math.log1p(figure_b / least))
    return distance
