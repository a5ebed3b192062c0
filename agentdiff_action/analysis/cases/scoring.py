"""Who wins one case."""

import math

from msgspec.structs import replace

from agentdiff_action.analysis.cases.alignment import tdi
from agentdiff_action.analysis.cases.figures import is_graded, side_result
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.cases import Case
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome, SideResult, majority
from agentdiff_action.model.rules import Rules


def score_case(case: Case, rules: Rules, prices: PriceList) -> Outcome:
    # A stated failure counts only against a side that could have stated one too. With no
    # baseline, B's own figures show it.
    judged = is_graded(case.b.runs) and (is_graded(case.a.runs) or not case.a.runs)
    a = side_result(tuple(map(prices.priced, case.a.runs)), judged=judged)
    b = side_result(tuple(map(prices.priced, case.b.runs)), judged=judged)
    outcome = Outcome(
        name=case.name,
        a=a,
        b=b,
        problems_a=case.a.problems,
        problems_b=case.b.problems,
        budget=case.budget,
        distance=_distance(a, b, rules) if a and b else 0,
    )
    if outcome.problems or a is None or b is None:
        return outcome

    if a.typical.step_count is not None and b.typical.step_count is not None:
        outcome = replace(outcome, tdi=tdi(a.path, b.path))
    if a.figures["bad-runs"] != b.figures["bad-runs"] or not a.good:
        winner = majority(a.bad_share < b.bad_share, b.bad_share < a.bad_share)
        return replace(outcome, winner=winner, decided_by_bad_runs=True)
    won_a, won_b = _dimensions_won(a, b, rules), _dimensions_won(b, a, rules)
    return replace(outcome, winner=majority(len(won_a), len(won_b)), won_a=won_a, won_b=won_b)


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
