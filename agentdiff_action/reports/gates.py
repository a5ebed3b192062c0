"""Tripped gates in words: the measure, the size, the cases and the cause."""

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.gates import Overrun, Spike, TrippedGate
from agentdiff_action.reports.causes import (
    cause_clause,
    grown_causes,
    main_cause_of_case,
    main_causes,
    part_clause,
)
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import (
    change,
    counted,
    listing,
    noun_of,
    number,
    percent,
    quantity,
    some_of,
)

MAY_BE_REPAID = (
    "The total does not show it beyond noise, so fewer turns may yet repay it; "
    "to accept the growth, raise `tolerance`"
)

_CASES_NAMED = 3


def gate_sentence(tripped: TrippedGate, comparison: Comparison, quoting: Quoting) -> str:
    condition = quoting.code(f"fail-on: {tripped.gate}")
    return f"{condition} tripped: {what_tripped(tripped, comparison, quoting)}."


def what_tripped(tripped: TrippedGate, comparison: Comparison, quoting: Quoting) -> str:
    a, b, tally = quoting.side("a"), quoting.side("b"), comparison.tally
    how_many, cases = counted(len(tripped.cases), "case"), some_of(tripped.cases, quoting.name)
    most = most_in(tripped, quoting)
    match tripped.gate:
        case "error":
            return f"{how_many} could not be read ({cases})"
        case "unpaired":
            return f"a trace is missing in {how_many} ({cases})"
        case "broke":
            return f"{b} failed or left no trace in {how_many} where {a} was good ({cases})"
        case "a-wins":
            return f"{a} wins {how_many} to {b}'s {tally.wins_b:,}{most}"
        case "b-wins":
            return f"{b} wins {how_many} to {a}'s {tally.wins_a:,}{most}"
        case "worse" | "regression":
            return _worse_totals(tripped, comparison, quoting)
        case "growth":
            return _growth(tripped, comparison, quoting)
        case "spike":
            spikes = [spike_clause(spike, quoting) for spike in comparison.spikes[:_CASES_NAMED]]
            shown = _first_few(spikes, len(comparison.spikes))
            return shown + _reason(comparison.spikes[0], comparison, quoting)
        case "over-budget":
            overruns = [overrun_clause(o, quoting) for o in comparison.overruns[:_CASES_NAMED]]
            shown = _first_few(overruns, len(comparison.overruns))
            return shown + _reason(comparison.overruns[0], comparison, quoting)


def spike_clause(spike: Spike, quoting: Quoting) -> str:
    measure = spike.measure
    size = f"{number(spike.b / spike.a)} times the" if spike.a else "far more"
    figures = f"{quantity(measure, spike.a)} to {quantity(measure, spike.b)}"
    case = quoting.name(spike.case)
    return f"in {case}, {quoting.side('b')} has {size} {noun_of(measure)} ({figures})"


def overrun_clause(overrun: Overrun, quoting: Quoting) -> str:
    measure = overrun.measure
    limit, highest = quantity(measure, overrun.limit), quantity(measure, overrun.highest)
    size = f"up to {highest}"
    if highest == limit:  # once rounded
        size = f"by {quantity(measure, overrun.highest - overrun.limit)}"
    return (
        f"in {quoting.name(overrun.case)}, {counted(overrun.runs_over, 'run')} of "
        f"{quoting.side('b')} went over the {noun_of(measure)} budget of {limit}, {size}"
    )


def _worse_totals(tripped: TrippedGate, comparison: Comparison, quoting: Quoting) -> str:
    rises = [
        f"{noun_of(t.measure)} ({quantity(t.measure, t.a)} to {quantity(t.measure, t.b)}, "
        f"{change(t.a, t.b, t.measure)})"
        for t in tripped.totals
    ]
    beyond = ", beyond noise," if tripped.gate == "regression" else ""
    said = f"{quoting.side('b')} is worse than {quoting.side('a')}{beyond} in {listing(rises)}"
    said += most_in(tripped, quoting)
    causes = causes_of_worse(tripped, comparison, quoting)
    return f"{said}; {listing(causes, ', and ')}" if causes else said


def causes_of_worse(tripped: TrippedGate, comparison: Comparison, quoting: Quoting) -> list[str]:
    causes = [cause_clause(cause, quoting) for cause in main_causes(tripped.totals, comparison)]
    if not causes and any(total.measure == "steps" for total in tripped.totals):
        calls = (f.cause for f in comparison.findings if f.cause.kind == "calls")
        causes = [cause_clause(cause, quoting) for cause in calls if cause.tokens > 0]
    return causes


def _growth(tripped: TrippedGate, comparison: Comparison, quoting: Quoting) -> str:
    what, b = listing(causes_of_growth(comparison, quoting)), quoting.side("b")
    most = most_in(tripped, quoting)
    if rise := real_rise_in_tokens(comparison):
        return f"{what}, and {b} takes {percent(rise)} more tokens{most}"
    effect = percent(comparison.growth.effect if comparison.growth else 0)
    return f"{what}, so {b} takes about {effect} more tokens{most}. {MAY_BE_REPAID}"


def causes_of_growth(comparison: Comparison, quoting: Quoting) -> list[str]:
    """A recording tells the system prompt from the tools' schemas, which a part cannot."""
    parts = [part for part in comparison.parts if part.evidence == "real" and part.effect > 0]
    grown = [cause_clause(cause, quoting) for cause in grown_causes(comparison)]
    return (grown or [part_clause(part, quoting) for part in parts])[:_CASES_NAMED]


def real_rise_in_tokens(comparison: Comparison) -> float | None:
    tokens = comparison.totals.get("tokens")
    if tokens and tokens.evidence == "real" and tokens.b > tokens.a > 0:
        return tokens.b / tokens.a - 1
    return None


def most_in(tripped: TrippedGate, quoting: Quoting) -> str:
    named = listing([quoting.name(name) for name in tripped.cases[:_CASES_NAMED]])
    if not named:
        return ""
    return f", most in {named}" if len(tripped.cases) > 1 else f", in {named}"


def _first_few(clauses: list[str], total: int) -> str:
    rest = [f"and {total - len(clauses):,} more"] if total > len(clauses) else []
    return "; ".join(clauses + rest)


def _reason(worst: Spike | Overrun, comparison: Comparison, quoting: Quoting) -> str:
    cause = cause_in_case(worst, comparison, quoting)
    return cause and f". In {quoting.name(worst.case)}, {cause}"


def cause_in_case(worst: Spike | Overrun, comparison: Comparison, quoting: Quoting) -> str:
    outcome = next(outcome for outcome in comparison.outcomes if outcome.name == worst.case)
    cause = main_cause_of_case(outcome, worst.measure)
    return cause_clause(cause, quoting) if cause else ""
