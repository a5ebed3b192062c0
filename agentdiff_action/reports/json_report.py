"""A comparison → the JSON report."""

import json
from collections.abc import Callable, Mapping

from msgspec.structs import asdict

from agentdiff_action.model.cases import SIDES, Side
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion, Statement
from agentdiff_action.model.locations import Location
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.run import Crash
from agentdiff_action.model.totals import Estimate, Part, Total
from agentdiff_action.reports import json_schema as fields
from agentdiff_action.reports.escaping import (
    Quoting,
    json_for_logs,
    markdown_cell,
    markdown_name,
    markdown_quoting,
    plain_quoting,
)
from agentdiff_action.reports.wording.case_sentences import unscored_reason, why
from agentdiff_action.reports.wording.remark_sentences import error_sentences, remark_texts
from agentdiff_action.reports.wording.verdict_sentences import (
    detail_sentences,
    gate_sentence,
    headline,
    statement_sentence,
)

# The first schema listed the names that `totals` may hold, so later measures stand apart.
_IN_TOTALS = ("steps", "wasted", "tokens", "latency", "bad-runs")

_Name = Callable[[str], str]


def to_json(conclusion: Conclusion) -> str:
    return json_for_logs(json.dumps(build_report(conclusion).model_dump(), indent=2))


def build_report(conclusion: Conclusion, *, for_markdown: bool = False) -> fields.Report:
    """For a template, names are quoted beforehand, so that they stay text through any filter."""
    comparison, ranking = conclusion.comparison, conclusion.ranking
    labels, history = comparison.labels, comparison.history
    quoting = (markdown_quoting if for_markdown else plain_quoting)(labels, comparison)
    name: _Name = _quoted if for_markdown else str
    totals = comparison.totals.values()
    baseline = None
    if history and history.baseline_commit:
        baseline = fields.BaselineReport(commit=history.baseline_commit, behind=history.behind)
    return fields.Report(
        schema_version=1,
        generator="agentdiff-action",
        label_a=name(labels["a"]),
        label_b=name(labels["b"]),
        headline=headline(conclusion, quoting).text,
        verdict=conclusion.verdict,
        accepted=conclusion.accepted,
        unchecked=[
            statement_sentence(Statement(fact=obstacle), conclusion, quoting)
            for obstacle in conclusion.obstacles
        ],
        winner=comparison.tally.winner,
        **asdict(comparison.tally),
        regressions=list(conclusion.regressions),
        tripped=[
            fields.TripReport(condition=t.gate, message=gate_sentence(t, quoting))
            for t in conclusion.tripped
        ],
        totals=[_total(total) for total in totals if total.measure in _IN_TOTALS],
        other_totals=[_total(total) for total in totals if total.measure not in _IN_TOTALS],
        cost_basis=comparison.cost_basis if "cost" in comparison.totals_of_b else None,
        spending={
            side: fields.SpendingReport(**{key: _tidy(n) for key, n in asdict(spent).items()})
            for side, spent in comparison.spending.items()
        },
        causes=[_cause(cause, name) for cause in comparison.causes],
        parts=[_part(part, name) for part in comparison.parts],
        tools_only_in={
            side: [name(lone.tool) for lone in comparison.lone_tools if lone.side == side]
            for side in SIDES
        },
        baseline=baseline,
        history=[
            fields.CommitReport(commit=point.commit, totals=_by_measure(point.totals))
            for point in (history.stored if history else ())
        ],
        drifts=[
            fields.DriftReport(name=d.measure, since=d.since_commit, a=_whole(d.a), b=_whole(d.b))
            for d in (history.drifts if history else ())
        ],
        notes=[
            *detail_sentences(conclusion, quoting),
            *remark_texts(conclusion.notes, comparison, quoting),
        ],
        cases=[_case(o, comparison, quoting, name, for_markdown) for o in comparison.outcomes],
        ranking=[
            fields.StandingReport(label=name(s.label), rank=s.rank, totals=_by_measure(s.totals))
            for s in (ranking.standings if ranking else ())
        ],
        comparisons=[
            build_report(each, for_markdown=for_markdown) for each in conclusion.candidates
        ],
    )


def _quoted(name: str) -> str:
    return markdown_cell(markdown_name(name))


def _case(
    outcome: Outcome, comparison: Comparison, quoting: Quoting, name: _Name, for_markdown: bool
) -> fields.CaseReport:
    sides = outcome.scored_sides
    both_cost = sides is not None and all(side.figures["cost"] is not None for side in sides)
    with_cost = both_cost or comparison.awaits_baseline
    error = " ".join(error_sentences(outcome, quoting)) if for_markdown else outcome.error
    if outcome.status == "never-started":
        error = unscored_reason(outcome, quoting)
    return fields.CaseReport(
        name=name(outcome.name),
        winner=outcome.winner,
        decided_by=outcome.winner and ("bad-runs" if outcome.decided_by_bad_runs else "dimensions"),
        error=error or None,
        why=why(outcome, quoting) or None,
        tdi=outcome.tdi,
        a=_side(outcome, "a", name, with_cost=with_cost),
        b=_side(outcome, "b", name, with_cost=with_cost),
        causes=[_cause(cause, name) for cause in outcome.causes],
        source=outcome.source,
        renamed_from=name(outcome.renamed_from) if outcome.renamed_from else None,
    )


def _side(outcome: Outcome, side: Side, name: _Name, *, with_cost: bool) -> fields.SideReport:
    result, left_out = outcome.side(side), len(outcome.set_aside(side))
    if result is None:
        return fields.SideReport(runs_left_out=left_out)
    crash = next((run.crash for run in result.runs if run.crash), None)
    return fields.SideReport(
        steps=result.figures["steps"],
        wasted=result.figures["wasted"],
        tokens=result.figures["tokens"],
        latency_ms=result.figures["latency"],
        cost_usd=_tidy(result.figures["cost"]) if with_cost else None,
        score=_tidy(result.figures["score"]),
        runs=len(result.runs),
        bad_runs=result.bad,
        runs_left_out=left_out,
        crash=_crash(crash, name) if crash else None,
    )


def _crash(crash: Crash, name: _Name) -> fields.CrashReport:
    location = _location(crash.location, name)
    return fields.CrashReport(exception=name(crash.exception), location=location)


def _location(location: Location | None, name: _Name) -> fields.LocationReport | None:
    return fields.LocationReport(path=name(location.path), line=location.line) if location else None


def _cause(cause: Cause, name: _Name) -> fields.CauseReport:
    return fields.CauseReport(
        kind=cause.kind,
        name=name(cause.name) if cause.name else None,
        tokens=_whole(cause.tokens),
        cost_usd=_tidy(cause.cost_usd),
        location=_location(cause.location, name),
        never_called=cause.never_called,
    )


def _part(part: Part, name: _Name) -> fields.PartReport:
    return fields.PartReport(
        kind=part.kind,
        name=name(part.name) if part.name else None,
        change=_estimated(part.size.change),
        interval=_interval(part.size),
        evidence=part.evidence,
        effect=_estimated(part.effect),
    )


def _total(total: Total) -> fields.TotalReport:
    a, b = _whole(total.a), _whole(total.b)
    if total.measure not in _IN_TOTALS:
        a, b = round(a, 9), round(b, 9)
    return fields.TotalReport(
        name=total.measure,
        a=a,
        b=b,
        change=b / a - 1 if a else None,
        cases=total.cases,
        evidence=total.evidence,
        p_value=_estimated(total.p_value),
        typical_change=_estimated(total.typical.change) if total.typical else None,
        interval=_interval(total.typical),
    )


def _interval(estimate: Estimate | None) -> tuple[float, float] | None:
    if estimate is None or estimate.interval is None:
        return None
    return _estimated(estimate.interval[0]), _estimated(estimate.interval[1])


def _by_measure(totals: Mapping[MeasureName, float]) -> dict[MeasureName, float]:
    return {measure: _whole(round(value, 9)) for measure, value in totals.items()}


def _whole(value: float) -> float:
    return int(value) if value == int(value) else value


def _tidy(value: float | None) -> float | None:
    """Without the dust that adding up prices leaves."""
    return None if value is None else round(value, 9)


def _estimated(value: float) -> float:
    return float(f"{value:.6g}")  # the last digits differ between maths libraries
