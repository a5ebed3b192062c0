"""Why a case was lost, and which tools made the difference across the suite, in words."""

import math

from agentdiff_action.model.cases import OTHER, SIDES, Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import DIMENSIONS
from agentdiff_action.model.outcome import Forfeit, Lead, Outcome, SideResult, Surplus
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import (
    counted,
    duration,
    listing,
    number,
    percent,
    times,
)
from agentdiff_action.reports.wording.remark_sentences import error_sentences

_TOOLS_NAMED = 3


def why(outcome: Outcome, quoting: Quoting) -> str:
    """Empty unless one side won."""
    if outcome.winning_side is None:
        return ""
    match outcome.reason:
        case Lead() as lead:
            return _why_behind(outcome, OTHER[outcome.winning_side], lead, quoting)
        case Forfeit() as forfeit:
            return _why_forfeited(outcome, forfeit, quoting)
    return f"{bad_runs_reason(outcome, quoting, opens_sentence=True)}."


def outcome_sentences(outcome: Outcome, quoting: Quoting) -> list[str]:
    """Why a case of any kind came out as it did."""
    if outcome.problems:
        return error_sentences(outcome, quoting)
    if outcome.winner is None and not outcome.unpaired:
        return [f"It is not compared: {unscored_reason(outcome, quoting)}."]
    if outcome.winner is None:
        lacking = quoting.side("b" if outcome.a else "a")
        return [f"{lacking} has no trace of this name: the case is new, gone or renamed."]
    if outcome.source != "live":
        return [_why_not_run(outcome, quoting)]
    said = why(outcome, quoting) or _why_tied(outcome, quoting)
    if outcome.focus and not outcome.decided_by_bad_runs:
        return [f"In the typical runs: {said}"]
    return [said, *_tokens_of_failures(outcome, quoting)]


def unscored_reason(outcome: Outcome, quoting: Quoting) -> str:
    """Return why a case that could be read has no winner."""
    if outcome.status == "never-started":
        return "it failed before its first model call"
    if outcome.status == "lost":
        return f"every run of {quoting.side('a' if outcome.b else 'b')} was left out"
    return f"no trace for {quoting.side('b' if outcome.a else 'a')}"


def bad_runs_reason(outcome: Outcome, quoting: Quoting, *, opens_sentence: bool = False) -> str:
    """Why the dimensions did not decide this case."""
    clauses = {
        side: _what_went_wrong(result)
        for side in SIDES
        if (result := outcome.side(side)) and result.bad
    }
    if len(clauses) == len(SIDES) and clauses["a"] == clauses["b"]:
        return f"both {clauses['a']}"
    return ", ".join(
        f"{quoting.subject(side) if opens_sentence and not place else quoting.side(side)} {clause}"
        for place, (side, clause) in enumerate(clauses.items())
    )


def _why_not_run(outcome: Outcome, quoting: Quoting) -> str:
    a, b = quoting.side("a"), quoting.side("b")
    if outcome.source == "unchanged":
        return f"Unchanged: {b} sent the same requests, so it has the figures of {a}'s runs."
    return (
        f"Estimated: the tokens and cost of {b} can only be worked out from the sizes of its "
        "requests. How the model would now behave is not known."
    )


def _tokens_of_failures(outcome: Outcome, quoting: Quoting) -> list[str]:
    """Return a sentence on the tokens if both sides failed every run, as no total counts them."""
    sides = outcome.scored_sides
    if sides is None or any(side.good for side in sides):
        return []
    a, b = (side.figures["tokens"] for side in sides)
    if a is None or b is None:
        return []
    if a == b:
        return [f"Each used {counted(a, 'token')} before it failed."]
    difference = counted(abs(b - a), "more token" if b > a else "fewer token")
    figures = f"{number(a)} → {number(b)}"
    return [f"{quoting.subject('b')} used {difference} before it failed ({figures})."]


def _what_went_wrong(result: SideResult) -> str:
    broken = sum(not run.finished for run in result.runs)
    verb = "did not finish" if broken == result.bad else "failed"
    return verb if len(result.runs) == 1 else f"{verb} in {result.bad} of {len(result.runs)} runs"


def _why_tied(outcome: Outcome, quoting: Quoting) -> str:
    if outcome.decided_by_bad_runs:
        return f"It is a tie, because {bad_runs_reason(outcome, quoting)}."
    if outcome.won_a:
        wins = [f"{quoting.side(side)} wins on {listing(outcome.won(side))}" for side in SIDES]
        return f"It is a tie: {listing(wins, ', and ')}."
    sides = outcome.scored_sides or ()
    if any(all(side.figures[name] is not None for side in sides) for name in DIMENSIONS):
        return "It is a tie: no dimension differs by more than the tolerance."
    return "It is a tie, because no dimension is recorded on both sides."


def _why_behind(outcome: Outcome, loser: Side, lead: Lead, quoting: Quoting) -> str:
    effort, spending = _effort(outcome, lead, quoting), _spending(lead, quoting)
    if effort and spending:
        claim = f"{effort}. It also {spending}"
    elif spending and outcome.tdi == 0:
        claim = f"{spending} on the same path"
    else:
        claim = effort or spending
    though = f", though it wins on {listing(outcome.won(loser))}" if outcome.won(loser) else ""
    return f"{quoting.subject(loser)} {claim}{though}."


def _why_forfeited(outcome: Outcome, forfeit: Forfeit, quoting: Quoting) -> str:
    sentence = bad_runs_reason(outcome, quoting, opens_sentence=True)
    sentence += f" after {counted(forfeit.steps, 'step')}"
    if step := forfeit.fatal_step:
        culprit = "a model call" if step.kind == "model" else quoting.code(step.name)
        sentence += f", when {culprit} failed"
    sentence += f"{_parting(outcome)}."
    if names := [quoting.code(name) for name in forfeit.never_called[:_TOOLS_NAMED]]:
        sentence += f" It never called {listing(names, ' or ')}."
    return sentence


def _effort(outcome: Outcome, lead: Lead, quoting: Quoting) -> str:
    if "steps" in lead.gaps:
        claim = f"took {counted(lead.gaps['steps'], 'more step')}"
    elif "wasted" in lead.gaps:
        claim = f"wasted {counted(lead.gaps['wasted'], 'more step')}"
    else:
        return ""
    if not lead.surpluses:  # an even number of runs has a median that no single run took
        return f"{claim} in the median of its runs{_parting(outcome)}"

    by_tool: dict[str | None, Surplus] = {}
    for surplus in lead.surpluses:
        by_tool.setdefault(surplus.tool, surplus)  # each tool once, by its weightiest surplus
    named = list(by_tool.values())[:_TOOLS_NAMED]
    details = listing([_surplus(surplus, quoting) for surplus in named], ", and ")
    if others := sum(surplus.times for surplus in lead.surpluses if surplus not in named):
        details += f", besides {counted(others, 'further call')}"
    return f"{claim}: {details}{_parting(outcome)}"


def _surplus(surplus: Surplus, quoting: Quoting) -> str:
    if surplus.tool is None:
        calls = counted(surplus.times, "more model call")
        if surplus.kind == "failed":
            return f"{calls} failed"
        return f"it needed {calls}, and no more tool calls"
    tool = quoting.code(surplus.tool)
    if surplus.kind == "repeated":
        if surplus.times > 1:
            return f"{tool} was repeated {times(surplus.times)} with the same arguments"
        return f"{tool} ran twice with the same arguments"
    verb = "failed" if surplus.kind == "failed" else "ran"
    more = " more" if surplus.winner_has_some else ""
    return f"{tool} {verb} {times(surplus.times)}{more}"


def _parting(outcome: Outcome) -> str:
    if not outcome.tdi:
        return ""
    first = next(stretch for stretch in outcome.alignment if not stretch.equal)
    return f" (the paths part at step {first.a.start + 1:,})"


def _spending(lead: Lead, quoting: Quoting) -> str:
    parts = []
    if "tokens" in lead.gaps:
        where = f" (mostly {lead.tokens_mostly})" if lead.tokens_mostly else ""
        parts.append(f"used {counted(math.ceil(lead.gaps['tokens']), 'more token')}{where}")
    if "latency" in lead.gaps:
        where = ""
        if sink := lead.time_sink:
            where = (
                f" (mostly in {'model calls' if sink.tool is None else quoting.code(sink.tool)})"
            )
        parts.append(f"took {duration(lead.gaps['latency'])} longer{where}")
    return listing(parts)


def tools_behind_the_difference(comparison: Comparison, quoting: Quoting) -> str:
    gaps = comparison.tool_gaps
    if comparison.tally.scored < 2 or not gaps:
        return ""
    parts = [f"{quoting.code(gap.tool)} ({gap.calls_a:,} to {gap.calls_b:,})" for gap in gaps]
    share = math.fsum(gap.share for gap in gaps)
    extent = "The whole" if math.isclose(share, 1) else f"{percent(share)} of the"
    return (
        f"{extent} change in tool calls from {quoting.side('a')} to {quoting.side('b')} "
        f"is in {listing(parts)}."
    )
