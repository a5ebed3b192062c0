"""A conclusion in words: its headline, what to do, and its other statements."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentdiff_action.model import facts
from agentdiff_action.model.acceptance import ACCEPT_LABEL, Escalation
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.conclusion import Conclusion, Statement, TrippedGate
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import MEASURES
from agentdiff_action.model.obstacles import Obstacle
from agentdiff_action.model.totals import Growth
from agentdiff_action.reports.escaping import Quoting, markdown_quoting
from agentdiff_action.reports.wording.cause_sentences import (
    adds_to_the_bill,
    main_reason,
    next_step,
)
from agentdiff_action.reports.wording.fact_sentences import describe, predicate
from agentdiff_action.reports.wording.obstacle_sentences import (
    idle_gate_sentence,
    obstacle_clause,
    what_to_do,
)
from agentdiff_action.reports.wording.phrases import (
    counted,
    listing,
    noun_of,
    percent,
    quantity,
    some_of,
)
from agentdiff_action.reports.wording.ranking_sentences import ranking_headline
from agentdiff_action.reports.wording.trends import short_commit

_MAX_HEADLINE_CHARS = 136  # which leaves room for an icon within 140
_ABOUT_THE_SUITE = (facts.Change, facts.GoodRunsCostMore, facts.OverallWin, Growth)
_LABEL = f"`{ACCEPT_LABEL}`"
_NOT_FAILED = "the pull request was the place to decide, so this step does not fail."


class WordedHeadline(NamedTuple):
    text: str
    causes: Sequence[Cause] = ()  # those that it had room for


class _Brevity(NamedTuple):
    with_cause: bool
    with_second_change: bool
    max_names: int
    max_name_chars: int


# What a headline gives up, in order, until it fits.
_EVER_BRIEFER = (
    _Brevity(True, True, 2, 60),
    _Brevity(True, False, 2, 60),
    _Brevity(True, False, 1, 36),
    _Brevity(False, True, 1, 36),
    _Brevity(False, False, 1, 24),
    _Brevity(False, False, 0, 12),
)


def headline(conclusion: Conclusion, quoting: Quoting) -> WordedHeadline:
    """Return one sentence of at most 140 characters, which is the same in every report."""
    longest_quoting = markdown_quoting(quoting.labels, conclusion.comparison)
    for brevity in _EVER_BRIEFER:
        if len(_headline(conclusion, longest_quoting, brevity).text) <= _MAX_HEADLINE_CHARS:
            return _headline(conclusion, quoting, brevity)
    said = {
        "fail": "The check failed",
        "inconclusive": "Could not check",
        "pass": "The check passed",
    }
    return WordedHeadline(said[conclusion.verdict] + _unread(conclusion))


def icon(conclusion: Conclusion) -> str:
    """Return the verdict's icon. Peers that pass get none, since neither is the right one."""
    if conclusion.waiver and conclusion.blocks:
        return "☑️"
    if conclusion.verdict != "pass":
        return "❌" if conclusion.verdict == "fail" else "❓"
    if conclusion.between_peers:
        return ""
    return "⚠️" if any(each.has_bad_news for each in conclusion.each_candidate) else "✅"


def advice(conclusion: Conclusion, quoting: Quoting) -> str:
    """Return what to do about the headline."""
    if conclusion.ranking or conclusion.waiver or conclusion.verdict == "pass":
        return ""
    told = headline(conclusion, quoting).causes
    if conclusion.verdict == "fail" and told and adds_to_the_bill(told[0]):
        return next_step(told[0])
    match fact := conclusion.headline.lead.fact:
        case _ if isinstance(fact, Obstacle):
            return what_to_do(fact, quoting)
        case facts.NoBaseline() if conclusion.comparison.awaits_baseline:
            return "Each run on the default branch stores one."
        case facts.NoBaseline():
            return "Check where A's traces are meant to be."
        case facts.CasesBroke(crash=crash) | facts.NewCasesCrashed(crash=crash) if crash:
            where = f" at {quoting.location(crash.location)}" if crash.location else ""
            return f"Fix the exception{where}."
        case facts.UnreadCases():
            return "Fix or remove the files that are listed below."
        case facts.CasesBroke() | facts.NewCasesCrashed() | facts.Change(measure="bad-runs"):
            return "Start with the cases at the top of the table."
        case Spike() | Overrun():
            return "That case's steps are under “Case by case”."
    return "Start with the first cause below." if conclusion.findings else "See the cases below."


def acceptance(conclusion: Conclusion, quoting: Quoting) -> str:
    """Return how to accept a red check, or why this one does not fail."""
    if not conclusion.blocks:
        return ""
    if conclusion.escalation:
        return _escalation(conclusion.escalation, quoting)
    match conclusion.waiver:
        case None:
            return f"To accept the change as it is, add the label {_LABEL} and re-run the job."
        case "accepted" if commit := short_commit(conclusion.accepted_commit):
            return (
                f"Accepted with the label {_LABEL} at commit {commit}. "
                "A later commit that is worse fails."
            )
        case "accepted":
            return (
                f"Accepted with the label {_LABEL}. Where no comment can be written, as for a "
                "fork, it accepts later commits too."
            )
        case "merged":
            return f"This commit is merged, and {_NOT_FAILED}"
        case "merge-queue":
            return f"This is a merge queue's run, and {_NOT_FAILED}"


def detail_sentences(conclusion: Conclusion, quoting: Quoting) -> list[str]:
    """Return a line for each statement beside the headline."""
    lines = [statement_sentence(statement, conclusion, quoting) for statement in conclusion.details]
    if isinstance(growth := conclusion.headline.lead.fact, Growth):
        lines.insert(0, f"With the rest unchanged, that adds {_size_of(growth)}.")
    return lines + [idle_gate_sentence(*idle) for idle in conclusion.idle_gates]


def statement_sentence(statement: Statement, conclusion: Conclusion, quoting: Quoting) -> str:
    fact = statement.fact
    if isinstance(fact, Obstacle):
        opening = "Could not check" if fact in conclusion.obstacles else "Not measured"
        return f"{opening}: {obstacle_clause(fact, quoting)}. {what_to_do(fact, quoting)}"
    return _fact_sentence(statement, quoting)


def _fact_sentence(statement: Statement, quoting: Quoting) -> str:
    return f"{_described(statement, quoting)}{_because(statement, quoting)}."


def gate_sentence(tripped: TrippedGate, quoting: Quoting) -> str:
    """Return all that tripped a gate, for where it stands alone, as in an annotation."""
    said = " ".join(_with_figures(statement, quoting) for statement in tripped.statements)
    names_no_case = isinstance(tripped.statements[0].fact, _ABOUT_THE_SUITE)
    if names_no_case and tripped.cases:
        said += f" It shows most in {listing([quoting.case(case) for case in tripped.cases[:3]])}."
    return f"`fail-on: {tripped.gate}` tripped: {said}"


def _with_figures(statement: Statement, quoting: Quoting) -> str:
    match fact := statement.fact:
        case facts.Change() if MEASURES[fact.measure].is_effort:
            figures = f"{quantity(fact.measure, fact.a)} → {quantity(fact.measure, fact.b)}"
        case Growth():
            figures = f"it adds {_size_of(fact)}"
        case _:
            return _fact_sentence(statement, quoting)
    return f"{describe(fact, quoting)} ({figures}){_because(statement, quoting)}."


def _described(statement: Statement, quoting: Quoting) -> str:
    return describe(statement.fact, quoting) + (", by an estimate" if statement.is_estimate else "")


def _because(statement: Statement, quoting: Quoting) -> str:
    return f": {main_reason(statement.causes, quoting)[0]}" if statement.causes else ""


def _size_of(growth: Growth) -> str:
    return f"about {percent(growth.effect)} to the {noun_of(growth.measure)}"


def _headline(conclusion: Conclusion, quoting: Quoting, brevity: _Brevity) -> WordedHeadline:
    quoting = quoting.briefer(brevity.max_names, brevity.max_name_chars)
    if conclusion.ranking:
        return WordedHeadline(ranking_headline(conclusion, quoting))
    lead, besides = conclusion.headline.lead, conclusion.headline.besides
    fact = lead.fact
    if isinstance(fact, Obstacle):
        said = f"Could not check: {obstacle_clause(fact, quoting)}"
    else:
        said = _described(lead, quoting)

    causes = lead.causes
    if isinstance(fact, facts.Change):
        if isinstance(besides, facts.Change) and brevity.with_second_change:
            joint = ", and" if "," in predicate(fact) else " and"
            joint = joint if besides.is_worse == fact.is_worse else ", but"
            said += f"{joint} {predicate(besides)}"
            causes = causes if besides.is_worse == fact.is_worse else ()
        if fact.evidence == "too few runs to tell" and not fact.estimated_range:
            said += ", in too few runs to be sure"

    told: Sequence[Cause] = ()
    if causes and brevity.with_cause:
        reason, told = main_reason(causes, quoting)
        if isinstance(fact, facts.NoChange):
            is_repaid = fact.is_growth_repaid
            said += f": {reason}, but fewer turns repay it" if is_repaid else f", though {reason}"
        else:
            said += f"; {reason}" if isinstance(fact, Obstacle) else f": {reason}"
    return WordedHeadline(said + _unread(conclusion), told)


def _unread(conclusion: Conclusion) -> str:
    unread = conclusion.headline.unread
    return f"; {counted(len(unread.cases), 'case')} could not be read" if unread else ""


def _escalation(escalation: Escalation, quoting: Quoting) -> str:
    return (
        f"The label {_LABEL} accepted commit {short_commit(escalation.since_commit)}, and this "
        f"one goes further: {listing(list(_how_it_is_worse(escalation, quoting)), ', and ')}. "
        "To accept it too, remove the label, add it again and re-run the job."
    )


def _how_it_is_worse(escalation: Escalation, quoting: Quoting) -> Iterator[str]:
    if escalation.measures:
        yield f"it is worse in {listing([noun_of(name) for name in escalation.measures])}"
    if escalation.grew:
        yield "its requests grew further"
    if escalation.cases:
        yield f"{some_of(escalation.cases, quoting.case)} got worse"
    if escalation.unchecked:
        yield "it could not be checked"
    if escalation.gates:
        yield f"it trips {listing([quoting.code(gate) for gate in escalation.gates])}"
