"""Sentences that stand alone: in a job's annotations, or on a terminal's standard error."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model import facts
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.locations import Location
from agentdiff_action.model.obstacles import Obstacle
from agentdiff_action.reports.escaping import Quoting, plain_quoting
from agentdiff_action.reports.wording import cause_sentences, verdict_sentences
from agentdiff_action.reports.wording.fact_sentences import cases_named
from agentdiff_action.reports.wording.obstacle_sentences import idle_gate_sentence

Level = Literal["error", "warning", "notice"]


class Annotation(Struct, frozen=True, kw_only=True):
    level: Level
    text: str
    location: Location | None = None


def annotations_of(conclusion: Conclusion) -> list[Annotation]:
    """Return the verdict's reasons, then the warnings, then the lines that are to blame."""
    found: list[Annotation] = []
    for each in conclusion.each_candidate:
        quoting = plain_quoting(each.comparison.labels, each.comparison)
        level: Level = "error" if each.blocks and conclusion.failed else "warning"
        found += _on_the_verdict(each, level, quoting)
        found += _on_lines(each, level if each.verdict == "fail" else "notice", quoting)
    return list(dict.fromkeys(found))


def _on_the_verdict(conclusion: Conclusion, level: Level, quoting: Quoting) -> Iterator[Annotation]:
    for tripped in conclusion.tripped:
        yield Annotation(level=level, text=verdict_sentences.gate_sentence(tripped, quoting))
    for statement in (conclusion.headline.lead, *conclusion.details):
        fact = statement.fact
        if isinstance(fact, Obstacle | facts.InterruptedRuns | facts.TokensStandIn):
            is_the_reason = conclusion.verdict == "inconclusive" and fact in conclusion.obstacles
            text = verdict_sentences.statement_sentence(statement, conclusion, quoting)
            yield Annotation(level=level if is_the_reason else "warning", text=text)
    for gate, passed in conclusion.idle_gates:
        yield Annotation(level="warning", text=idle_gate_sentence(gate, passed))


def _on_lines(conclusion: Conclusion, level: Level, quoting: Quoting) -> Iterator[Annotation]:
    for crash, cases in conclusion.new_crashes.items():
        text = f"{quoting.code(crash.exception)} is raised here in {cases_named(cases, quoting)}."
        yield Annotation(level=level, text=text, location=crash.location)

    for finding in () if conclusion.is_quiet else conclusion.findings:
        cause = finding.cause
        if cause.location and cause_sentences.adds_to_the_bill(cause):
            here = replace(cause, location=None)
            said = cause_sentences.finding_sentence(here, conclusion.comparison, quoting)
            text = f"{said} {cause_sentences.next_step(cause)}"
            yield Annotation(level=level, text=text, location=cause.location)
