"""All that the comment's template lays out, from everything down to the verdict alone."""

import sys
from collections.abc import Iterator
from functools import cache
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports import causes, claims, comment_tables, trends
from agentdiff_action.reports.chart import totals_chart
from agentdiff_action.reports.context import Destination, Origin
from agentdiff_action.reports.diff import diff_block
from agentdiff_action.reports.escaping import Quoting, markdown_quoting
from agentdiff_action.reports.gate_lines import gate_lines
from agentdiff_action.reports.ranking import ranking_headline, ranking_scope
from agentdiff_action.reports.remarks import error_lines, remark_text
from agentdiff_action.reports.tables import most_notable_first
from agentdiff_action.reports.tally import tally_sentence
from agentdiff_action.reports.templating import Table
from agentdiff_action.reports.totals import sensitivity_sentence, totals_scope
from agentdiff_action.reports.why import tools_behind_the_difference, why
from agentdiff_action.reports.wording.phrases import counted, listing

_ROWS_IN_VIEW = 5
_MAX_ROWS_IN_VIEW = 10  # where that many need attention
_MAX_REMARKS = 10  # of each kind: subtotals, errors and notes
_FEWEST_EXPLANATIONS = 10  # kept for as long as there are rows to drop in their place
# No row or explanation is shorter, which bounds how many are worth trying.
_ROW_BYTES, _EXPLANATION_BYTES = 20, 50


class Explanation(Struct, frozen=True, kw_only=True):
    case: str
    why: str
    diff: str


class RankingView(Struct, frozen=True, kw_only=True):
    table: Table
    scope: str
    candidates: list[str]  # a sentence on each against the baseline
    detail_title: str


class CommentView(Struct, frozen=True, kw_only=True):
    title: str
    tripped: bool
    headline: str
    tally: str
    gates: list[str]
    warnings: list[str]
    ranking: RankingView | None
    fold_title: str  # if it is not empty, all else is folded beneath it
    totals: Table
    under_totals: list[str]
    causes_title: str
    causes: list[str]
    chart: str
    caption: str
    footer: str
    groups: Table | None = None
    cases: Table | None = None
    more_cases: Table | None = None
    more_cases_title: str = ""
    errors: list[str] = []
    notes: list[str] = []
    explanations: list[Explanation] = []
    cut: str = ""


def shrinking_views(
    comparison: Comparison, ranking: Ranking | None, origin: Origin, destination: Destination
) -> Iterator[CommentView]:
    quoting = markdown_quoting(comparison.labels)
    overview = _overview(comparison, ranking, origin, destination)
    outcomes = most_notable_first(comparison)
    measures = comment_tables.case_measures(comparison)
    header = comment_tables.case_header(comparison, measures)
    rows = [comment_tables.case_row(outcome, comparison, measures, quoting) for outcome in outcomes]
    if _totals_are_the_one_case(comparison):
        rows = []
    in_view = len(rows) if overview.fold_title else _rows_in_view(outcomes, comparison)
    differing = [o for o in outcomes if o.winning_side or causes.case_causes_sentence(o, quoting)]
    others = [o for each in (ranking.comparisons if ranking else ()) for o in each.outcomes]
    errors = list(dict.fromkeys(error_lines([*outcomes, *others], quoting)))
    notes = _remarks(comparison, ranking, warnings=False)

    @cache
    def explanation(position: int) -> Explanation:
        return _explanation(differing[position], quoting, destination)

    for row_count, explained in _extents(len(rows), len(differing), destination.budget_bytes):
        most = _most_remarks(destination, row_count, is_whole=row_count == len(rows))
        left_out = {
            "case": len(rows) - row_count,
            "subtotal": len(comparison.groups) - most,
            "explanation": len(differing) - explained,
            "error message": len(errors) - most,
            "note": len(notes) - most,
        }
        cuts = listing([counted(number, noun) for noun, number in left_out.items() if number > 0])
        groups = () if comparison.awaits_baseline else comparison.groups[:most]
        yield replace(
            overview,
            groups=comment_tables.groups_table(groups, measures, quoting),
            cases=Table(header=header, rows=rows[: min(row_count, in_view)]),
            more_cases=Table(header=header, rows=rows[in_view:row_count]),
            more_cases_title=counted(row_count - in_view, "more case"),
            errors=errors[:most],
            notes=notes[:most],
            explanations=[explanation(position) for position in range(explained)],
            cut=cuts and f"Left out for size: {cuts}. The rest is in {destination.rest_is_in}.",
        )


def _extents(cases: int, differing: int, budget_bytes: int) -> Iterator[tuple[int, int]]:
    """Ever fewer rows and explanations. The explanations go first."""
    rows = min(cases, budget_bytes // _ROW_BYTES)
    explanations = min(differing, budget_bytes // _EXPLANATION_BYTES)
    yield rows, explanations
    while rows or explanations:
        if explanations > _FEWEST_EXPLANATIONS or (explanations and rows <= _MAX_ROWS_IN_VIEW):
            explanations = explanations * 3 // 4
        else:
            rows = rows * 3 // 4
        yield rows, explanations


def _most_remarks(destination: Destination, rows: int, *, is_whole: bool) -> int:
    if not destination.full:
        return _MAX_REMARKS
    return sys.maxsize if is_whole else max(rows, _MAX_REMARKS)


def _totals_are_the_one_case(comparison: Comparison) -> bool:
    """Then the tally names the case and its winner, and a row would only repeat the figures."""
    outcomes = comparison.outcomes
    if len(outcomes) != 1 or not (sides := outcomes[0].scored_sides):
        return False
    shown = comment_tables.case_measures(comparison)
    return not any(side.bad for side in sides) and all(name in comparison.totals for name in shown)


def _rows_in_view(outcomes: list[Outcome], comparison: Comparison) -> int:
    flagged = comparison.flagged_cases
    urgent = sum(1 for o in outcomes if o.problems or o.broke or o.name in flagged)
    rows = min(max(urgent, _ROWS_IN_VIEW), _MAX_ROWS_IN_VIEW)
    return len(outcomes) if len(outcomes) <= rows + 2 else rows  # a fold takes two lines itself


def _explanation(outcome: Outcome, quoting: Quoting, destination: Destination) -> Explanation:
    sentences = (why(outcome, quoting), causes.case_causes_sentence(outcome, quoting))
    return Explanation(
        case=quoting.name(outcome.name),
        why=" ".join(filter(None, sentences)),
        diff=diff_block(outcome, quoting, most_lines=80 if destination.full else 24),
    )


def _overview(
    comparison: Comparison, ranking: Ranking | None, origin: Origin, destination: Destination
) -> CommentView:
    quoting = markdown_quoting(comparison.labels)
    is_quiet = claims.is_quiet(comparison)
    tally = tally_sentence(comparison, quoting)
    # Beside "no change", what could have been missed is part of the answer.
    missed = _what_was_missed(comparison)
    if is_quiet and not ranking:
        tally, missed = f"{tally} {missed}".strip(), ""
    under_totals = [
        "" if _warns_of_no_good_runs(comparison) else totals_scope(comparison),
        causes.spending_sentence(comparison),
        missed,
        trends.drifts_sentence(comparison.history) if comparison.history else "",
    ]
    if ranking:
        headline = ranking_headline(ranking, quoting)
        gates = [line for each in ranking.comparisons for line in _candidate_gate_lines(each)]
    else:
        headline = claims.headline(comparison, quoting)
        gates = gate_lines(comparison, quoting, headline)
    untested = {f.evidence for f in comparison.findings} == {"too few runs to tell"}
    return CommentView(
        title=origin.title and quoting.name(origin.title),
        tripped=any(each.tripped for each in _all(comparison, ranking)),
        headline=headline,
        tally=tally,
        gates=gates,
        warnings=_remarks(comparison, ranking, warnings=True),
        ranking=_ranking_view(ranking, quoting) if ranking else None,
        fold_title="Totals and cases" if is_quiet or ranking else "",
        totals=comment_tables.totals_table(comparison, quoting),
        under_totals=list(filter(None, under_totals)),
        causes_title="Why, in these runs" if untested else "Why",
        causes=_causes(comparison, quoting),
        chart=totals_chart(comparison) if destination.full and not is_quiet else "",
        caption=_caption(comparison, quoting),
        footer=_footer(comparison, origin),
    )


def _all(comparison: Comparison, ranking: Ranking | None) -> tuple[Comparison, ...]:
    return ranking.comparisons if ranking else (comparison,)


def _what_was_missed(comparison: Comparison) -> str:
    """Nothing beside a spike or an overrun, which is a large change that was not missed."""
    is_unsure = claims.claim_of(comparison).basis in ("no change", "growth", "mixed")
    return sensitivity_sentence(comparison) if is_unsure and not comparison.flagged_cases else ""


def _warns_of_no_good_runs(comparison: Comparison) -> bool:
    return any(r.about == "not-compared" and not r.sides for r in comparison.remarks)


def _causes(comparison: Comparison, quoting: Quoting) -> list[str]:
    tools = causes.lone_tools_sentence(comparison, quoting)
    if not tools and any(finding.cause.kind == "calls" for finding in comparison.findings):
        tools = tools_behind_the_difference(comparison, quoting)
    return [*causes.finding_sentences(comparison, quoting), *filter(None, [tools])]


def _caption(comparison: Comparison, quoting: Quoting) -> str:
    if comparison.awaits_baseline or not comment_tables.case_measures(comparison):
        return ""
    return f"The figures are {quoting.side('b')}'s, with the change from {quoting.side('a')}:"


def _remarks(comparison: Comparison, ranking: Ranking | None, *, warnings: bool) -> list[str]:
    """On every candidate, not on the best alone."""
    worded = (
        remark_text(remark, each, markdown_quoting(each.labels))
        for each in _all(comparison, ranking)
        for remark in each.remarks
        if remark.is_warning == warnings
    )
    return list(dict.fromkeys(worded))


def _ranking_view(ranking: Ranking, quoting: Quoting) -> RankingView:
    return RankingView(
        table=comment_tables.ranking_table(ranking, quoting),
        scope=ranking_scope(ranking, quoting),
        candidates=list(map(_candidate_sentence, ranking.comparisons)),
        detail_title=f"{quoting.side('b')} against {quoting.side('a')}.",
    )


def _candidate_sentence(comparison: Comparison) -> str:
    quoting = markdown_quoting(comparison.labels)
    said, label = claims.headline(replace(comparison, tripped=()), quoting), quoting.side("b")
    if said.startswith(f"{label} "):
        return f"**{label}**{said.removeprefix(label)}."
    return f"**{label}**: {said}."


def _candidate_gate_lines(comparison: Comparison) -> list[str]:
    quoting = markdown_quoting(comparison.labels)
    return gate_lines(comparison, quoting, _candidate_sentence(comparison), who=quoting.side("b"))


def _footer(comparison: Comparison, origin: Origin) -> str:
    commit = trends.short_commit(origin.commit)
    baseline = trends.baseline_phrase(comparison.history) if comparison.history else ""
    commits = [f"Commit {commit}" if commit else "", f"baseline {baseline}" if baseline else ""]
    run = f"[workflow run]({quote(origin.run_url, safe=':/%')})" if origin.run_url else ""
    parts = [*commits, run, "agentdiff measures effort; answers are not judged"]
    return " · ".join(filter(None, parts))
