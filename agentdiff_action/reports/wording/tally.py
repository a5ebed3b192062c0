"""Who won how many cases, in a sentence."""

from agentdiff_action.model.cases import OTHER, SIDES
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.outcome import Winner
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import counted, listing, noun_of


def tally_sentence(comparison: Comparison, quoting: Quoting) -> str:
    """Empty if no case was scored."""
    if not comparison.tally.scored:
        return ""
    return f"{_wins(comparison, quoting)}."


def _wins(comparison: Comparison, quoting: Quoting) -> str:
    tally = comparison.tally
    case = "scored case" if tally.errors or tally.unpaired else "case"
    every = f"both {case}s" if tally.scored == 2 else f"all {tally.scored:,} {case}s"
    if tally.scored == 1:
        only = next(outcome for outcome in comparison.outcomes if outcome.winner)
        every = f"the one {case}, {quoting.case(only.name)}"

    if tally.ties == tally.scored:
        ties = ", is a tie" if tally.scored == 1 else " tie"
        return f"{every[0].upper()}{every[1:]}{ties}{_forfeits('tie', comparison, quoting)}"

    clauses = []
    for side, wins in zip(SIDES, (tally.wins_a, tally.wins_b), strict=True):
        who, because = quoting.side(side), _forfeits(side, comparison, quoting)
        if wins == tally.scored:
            return f"{quoting.subject(side)} wins {every}{because}"
        clauses.append(f"{who} wins {wins:,}{because}" if wins else f"{who} wins none")
    if tally.ties:
        ties = "1 is a tie" if tally.ties == 1 else f"{tally.ties:,} are ties"
        clauses.append(ties + _forfeits("tie", comparison, quoting))
    return f"Of {counted(tally.scored, case)}, {listing(clauses)}"


def _forfeits(winner: Winner, comparison: Comparison, quoting: Quoting) -> str:
    """How many of these cases bad runs decided."""
    cases = [outcome for outcome in comparison.outcomes if outcome.winner == winner]
    forfeits = sum(outcome.decided_by_bad_runs for outcome in cases)
    if not forfeits:
        return ""
    because = f"because {'both' if winner == 'tie' else quoting.side(OTHER[winner])} failed"
    return f" ({because})" if forfeits == len(cases) else f" ({forfeits:,} {because})"


def what_does_not_vote(comparison: Comparison) -> str:
    """Without this, "B costs 50% more" over "B wins most cases" reads as a contradiction."""
    for total in comparison.totals.values():
        better_side = "a" if total.worse else "b" if total.better else None
        differs = total.evidence == "real" and better_side not in (None, comparison.tally.winner)
        if differs and total.measure in ("cost", "score"):
            return f"({noun_of(total.measure)} does not decide a case)"
    return ""
