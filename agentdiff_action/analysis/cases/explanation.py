"""Why each case came out as it did: its alignment, its reason, and the run to look at."""

import math

from msgspec.structs import replace

from agentdiff_action.analysis.attribution.attribute import attribute
from agentdiff_action.analysis.cases import reasons
from agentdiff_action.analysis.cases.alignment import align, path_of
from agentdiff_action.analysis.cases.budgets import limits_of, runs_over
from agentdiff_action.analysis.cases.figures import side_result
from agentdiff_action.analysis.cases.scoring import with_winner
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.cases import OTHER, SIDES, Side
from agentdiff_action.model.measures import MEASURES
from agentdiff_action.model.outcome import AlignedRun, Forfeit, Lead, Outcome, SideResult, Stretch
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run

_MIN_RUNAWAY_RATIO = 3  # to the tokens of the side's typical run


def explained_case(outcome: Outcome, rules: Rules, prices: PriceList) -> Outcome:
    other_runs = {side: _other_runs(outcome, side) for side in SIDES}
    outcome = replace(_with_reason(outcome), other_runs=other_runs)
    if outcome.a is None or outcome.b is None or outcome.status != "scored":
        return outcome
    run = _run_that_stands_out(outcome, outcome.a, outcome.b, rules)
    if run is None or len(outcome.b.runs) + len(outcome.set_aside_b) == 1:
        return outcome
    is_good = any(run is good for good in outcome.b.good)
    alone = side_result((run,), judged=not is_good)
    assert alone is not None
    focus = Outcome(name=outcome.name, a=outcome.a, b=alone, status="scored")
    focus = _with_reason(with_winner(focus, outcome.a, alone, rules))
    return replace(outcome, focus=attribute([focus], rules, prices).outcomes[0])


def _other_runs(outcome: Outcome, side: Side) -> tuple[AlignedRun, ...]:
    own, opposite = outcome.side(side), outcome.side(OTHER[side])
    if own is None:
        return ()
    aligned = []
    for run in (*own.runs, *outcome.set_aside(side)):
        if run is own.typical:
            continue
        path = path_of(run)
        alignment: tuple[Stretch, ...] = ()
        if opposite and None not in (run.step_count, opposite.typical.step_count):
            alignment = align(path, opposite.path) if side == "a" else align(opposite.path, path)
        aligned.append(AlignedRun(run=run, path=path, alignment=alignment))
    return tuple(aligned)


def _run_that_stands_out(
    outcome: Outcome, a: SideResult, b: SideResult, rules: Rules
) -> Run | None:
    """Return B's run that is furthest over a budget, else one that ran away, else a failed one."""
    for name, limit in limits_of(outcome, rules).items():
        if over := runs_over(outcome, name, limit):
            return max(over, key=lambda run: MEASURES[name].read(run) or 0)
    longest = max(b.runs, key=lambda run: run.tokens or 0)
    if (longest.tokens or 0) > _MIN_RUNAWAY_RATIO * (b.typical.tokens or math.inf):
        return longest
    if b.good and b.bad_share > a.bad_share:
        return next(run for run in b.runs if not any(run is good for good in b.good))
    return None


def _with_reason(outcome: Outcome) -> Outcome:
    if outcome.scored_sides is None:
        return outcome
    a, b = outcome.scored_sides
    return replace(
        outcome,
        reason=_reason(outcome, a, b),
        alignment=() if outcome.tdi is None else align(a.path, b.path),
    )


def _reason(outcome: Outcome, a: SideResult, b: SideResult) -> Lead | Forfeit | None:
    if outcome.winning_side is None:
        return None
    winner, loser = (a, b) if outcome.winning_side == "a" else (b, a)
    if outcome.decided_by_bad_runs:
        return reasons.forfeit(winner, loser)
    return reasons.lead(winner, loser, outcome.won(outcome.winning_side))
