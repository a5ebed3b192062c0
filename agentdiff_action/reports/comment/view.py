"""All that the comment's template lays out, from everything down to the verdict alone."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.cases import LETTERS
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.comment import tables
from agentdiff_action.reports.comment.ab_table import ab_table, overall_line
from agentdiff_action.reports.comment.chart import totals_chart
from agentdiff_action.reports.comment.diff import diff_block
from agentdiff_action.reports.comment.templating import Table
from agentdiff_action.reports.context import Destination, Origin
from agentdiff_action.reports.escaping import Quoting, link_target, markdown_quoting
from agentdiff_action.reports.wording import total_rows, trends, verdict_sentences
from agentdiff_action.reports.wording.case_sentences import why
from agentdiff_action.reports.wording.cause_sentences import case_causes_sentence, finding_sentences
from agentdiff_action.reports.wording.phrases import counted, listing
from agentdiff_action.reports.wording.ranking_sentences import ranking_scope
from agentdiff_action.reports.wording.remark_sentences import error_lines, remark_texts
from agentdiff_action.reports.wording.tally import tally_sentence, what_does_not_vote

_ROWS_IN_VIEW = 5
_MAX_ROWS_IN_VIEW = 10  # where that many need attention
_MAX_REMARKS = 10  # of each kind: subtotals, errors and notes
_MIN_EXPLANATIONS = 10  # kept for as long as there are rows to drop in their place
# No row or explanation is shorter, which bounds how many are worth trying.
_ROW_BYTES, _EXPLANATION_BYTES = 20, 50
_NO_TABLE = Table(header=(), rows=())


class Explanation(Struct, frozen=True, kw_only=True):
    case: str
    why: str
    diff: str


class Standings(Struct, frozen=True, kw_only=True):
    table: Table
    scope: str
    candidates: list[str]  # a sentence on each against the baseline
    detail_title: str


class CommentView(Struct, frozen=True, kw_only=True):
    heading: str
    lede: str  # what to do if it is red, and what could have been missed if nothing changed
    details: list[str]
    footer: str
    ranking: Standings | None = None
    fold_title: str = ""  # if it is not empty, all that follows is folded beneath it
    totals: Table = _NO_TABLE
    causes_title: str = ""
    causes: list[str] = []
    chart: str = ""
    caption: str = ""
    cases: Table = _NO_TABLE
    more_cases: Table = _NO_TABLE
    more_cases_title: str = ""
    overall: str = ""
    errors: list[str] = []
    notes: list[str] = []
    explanations: list[Explanation] = []
    statistics: list[str] = []
    typical_cases: Table = _NO_TABLE
    groups: Table = _NO_TABLE
    folded_notes: list[str] = []
    cut: str = ""


def shrinking_views(
    conclusion: Conclusion, origin: Origin, destination: Destination
) -> Iterator[CommentView]:
    comparison = conclusion.comparison
    quoting = _quoting(conclusion, origin)
    verdict = _verdict_view(conclusion, origin, quoting)
    if all(
        outcome.source == "unchanged" or outcome.status == "lost" for outcome in conclusion.cases
    ):
        yield verdict  # there are no figures of B's own to show
        return

    overview = _with_totals(verdict, conclusion, destination, quoting)
    table = _case_table(conclusion, quoting)
    rows = len(table.rows)
    in_view = rows if overview.fold_title or conclusion.between_peers else _rows_in_view(conclusion)
    differing = [o for o in conclusion.cases if _needs_explaining(o, conclusion, quoting)]
    outcomes = [outcome for each in conclusion.each_candidate for outcome in each.cases]
    errors = list(dict.fromkeys(error_lines(outcomes, quoting)))
    notes = _notes(conclusion, origin)
    groups = comparison.groups if comparison.has_baseline else ()

    @cache
    def explanation(position: int) -> Explanation:
        return _explanation(differing[position], conclusion, quoting, destination)

    for row_count, explained in _extents(rows, len(differing), destination.budget_bytes):
        most = _max_remarks(destination, row_count, is_whole=row_count == rows)
        left_out = {
            "case": rows - row_count,
            "subtotal": len(groups) - most,
            "explanation": len(differing) - explained,
            "error message": len(errors) - most,
            "note": len(notes) - most,
        }
        cuts = listing([counted(number, noun) for noun, number in left_out.items() if number > 0])
        shown = table.rows[:row_count]
        if conclusion.between_peers and row_count == rows:  # in the order of `to_markdown()`
            shown = ab_table(comparison, comparison.outcomes).rows
        yield replace(
            overview,
            cases=replace(table, rows=shown[:in_view]),
            more_cases=replace(table, rows=shown[in_view:]),
            more_cases_title=counted(row_count - in_view, "more case"),
            errors=errors[:most],
            notes=notes[:most] if conclusion.between_peers else [],
            folded_notes=[] if conclusion.between_peers else notes[:most],
            explanations=[explanation(position) for position in range(explained)],
            groups=tables.groups_table(groups[:most], tables.case_measures(comparison), quoting),
            cut=cuts and f"Left out for size: {cuts}. The rest is in {destination.rest_is_in}.",
        )


def _quoting(conclusion: Conclusion, origin: Origin) -> Quoting:
    comparison = conclusion.comparison
    return markdown_quoting(comparison.labels, comparison)._replace(source_url=origin.source_url)


def _verdict_view(conclusion: Conclusion, origin: Origin, quoting: Quoting) -> CommentView:
    title = origin.title and f"{quoting.name(origin.title)}:"
    headline = verdict_sentences.headline(conclusion, quoting).text
    details = [] if conclusion.ranking else verdict_sentences.detail_sentences(conclusion, quoting)
    lede = [
        verdict_sentences.advice(conclusion, quoting),
        verdict_sentences.acceptance(conclusion, quoting),
    ]
    if conclusion.is_quiet and not conclusion.ranking:
        lede.append(total_rows.sensitivity_sentence(conclusion.comparison))
    return CommentView(
        heading=_joined([verdict_sentences.icon(conclusion), title, headline]),
        lede=_joined(lede),
        details=details,
        footer=_footer(conclusion, origin),
        ranking=_standings(conclusion, origin, quoting),
    )


def _with_totals(
    view: CommentView, conclusion: Conclusion, destination: Destination, quoting: Quoting
) -> CommentView:
    comparison = conclusion.comparison
    is_quiet, between_peers = conclusion.is_quiet, conclusion.between_peers
    told = () if conclusion.ranking else verdict_sentences.headline(conclusion, quoting).causes
    # Beneath the peers' table stands a tally already, to which this one may add the reasons.
    tells_more = not between_peers or any(o.decided_by_bad_runs for o in comparison.outcomes)
    statistics = [
        tally_sentence(comparison, quoting) if tells_more else "",
        total_rows.totals_scope(comparison),
        total_rows.spending_sentence(comparison),
        trends.drifts_sentence(comparison.history) if comparison.history else "",
    ]
    # The totals of one run against one would only repeat that case's row.
    has_totals = comparison.has_totals_to_show or "cost" in comparison.totals or not between_peers
    is_folded = conclusion.ranking or (is_quiet and not between_peers)
    return replace(
        view,
        fold_title="Totals and cases" if is_folded else "",
        totals=tables.totals_table(conclusion, quoting) if has_totals else _NO_TABLE,
        causes_title="Why, in these runs" if conclusion.findings_are_untested else "Why",
        causes=finding_sentences(conclusion, quoting, told, is_advised=conclusion.asks_for_a_fix),
        chart=totals_chart(conclusion) if destination.full and not is_quiet else "",
        caption=_caption(conclusion, quoting),
        overall=_overall(comparison) if between_peers else "",
        statistics=list(filter(None, statistics)),
        typical_cases=tables.statistics_table(comparison),
    )


def _overall(comparison: Comparison) -> str:
    return _joined([overall_line(comparison.tally), what_does_not_vote(comparison)])


def _case_table(conclusion: Conclusion, quoting: Quoting) -> Table:
    if conclusion.between_peers:
        return ab_table(conclusion.comparison, conclusion.cases)
    changed = [outcome for outcome in conclusion.cases if outcome.source != "unchanged"]
    return tables.cases_table(conclusion.comparison, changed, quoting)


def _caption(conclusion: Conclusion, quoting: Quoting) -> str:
    comparison = conclusion.comparison
    a, b = quoting.side("a"), quoting.side("b")
    if conclusion.between_peers:
        return "" if comparison.labels == LETTERS else f"A is {a}, and B is {b}."
    if not comparison.tally.scored or not tables.case_measures(comparison):
        return ""
    return f"A typical run of each case with {b}, and its change from {a}:"


def _rows_in_view(conclusion: Conclusion) -> int:
    flagged, cases = conclusion.comparison.flagged_cases, conclusion.cases
    urgent = sum(1 for o in cases if o.is_error or o.broke or o.name in flagged)
    rows = min(max(urgent, _ROWS_IN_VIEW), _MAX_ROWS_IN_VIEW)
    return len(cases) if len(cases) <= rows + 2 else rows  # a fold takes two lines itself


def _extents(cases: int, differing: int, budget_bytes: int) -> Iterator[tuple[int, int]]:
    """Yield ever fewer rows and explanations. The explanations go first."""
    rows = min(cases, budget_bytes // _ROW_BYTES)
    explanations = min(differing, budget_bytes // _EXPLANATION_BYTES)
    yield rows, explanations
    while rows or explanations:
        if explanations > _MIN_EXPLANATIONS or (explanations and rows <= _MAX_ROWS_IN_VIEW):
            explanations = explanations * 3 // 4
        else:
            rows = rows * 3 // 4
        yield rows, explanations


def _max_remarks(destination: Destination, rows: int, *, is_whole: bool) -> int:
    if not destination.full:
        return _MAX_REMARKS
    return sys.maxsize if is_whole else max(rows, _MAX_REMARKS)


def _needs_explaining(outcome: Outcome, conclusion: Conclusion, quoting: Quoting) -> bool:
    """A check skips a case on A's own path whose causes are those of the whole suite."""
    if outcome.source != "live":
        return False
    told = [finding.cause for finding in conclusion.findings]
    if outcome.focus or case_causes_sentence(outcome, quoting, told):
        return True
    has_own_story = outcome.tdi != 0 or outcome.decided_by_bad_runs
    return bool(outcome.winning_side and (conclusion.between_peers or has_own_story))


def _explanation(
    outcome: Outcome, conclusion: Conclusion, quoting: Quoting, destination: Destination
) -> Explanation:
    told = [finding.cause for finding in conclusion.findings]
    shown = outcome.focus or outcome
    which = " (the run that stands out)" if outcome.focus else ""
    return Explanation(
        case=f"**{quoting.case(outcome.name)}**{which}",
        why=_joined([why(shown, quoting), case_causes_sentence(shown, quoting, told)]),
        diff=diff_block(shown, quoting, most_lines=80 if destination.full else 24),
    )


def _notes(conclusion: Conclusion, origin: Origin) -> list[str]:
    """Return the notes on every candidate, not on the best alone."""
    worded = (
        text
        for each in conclusion.each_candidate
        for text in remark_texts(each.notes, each.comparison, _quoting(each, origin))
    )
    return list(dict.fromkeys(worded))


def _standings(conclusion: Conclusion, origin: Origin, quoting: Quoting) -> Standings | None:
    if conclusion.ranking is None:
        return None
    candidates = []
    for each in conclusion.candidates:
        its_quoting = _quoting(each, origin)
        name, headline = its_quoting.side("b"), verdict_sentences.headline(each, its_quoting).text
        rest = headline.removeprefix(name) if headline.startswith(f"{name} ") else f": {headline}"
        sentences = [
            f"**{name}**{rest}.",
            verdict_sentences.advice(each, its_quoting) if each.verdict == "inconclusive" else "",
            *verdict_sentences.detail_sentences(each, its_quoting),
        ]
        candidates.append(_joined([verdict_sentences.icon(each), *sentences]))
    return Standings(
        table=tables.ranking_table(conclusion.ranking, quoting),
        scope=ranking_scope(conclusion.ranking, quoting),
        candidates=candidates,
        detail_title=f"{quoting.side('b')} against {quoting.side('a')}.",
    )


def _footer(conclusion: Conclusion, origin: Origin) -> str:
    history = conclusion.comparison.history
    commit = trends.short_commit(origin.commit)
    baseline = trends.baseline_phrase(history) if history else ""
    parts = [
        commit and f"Commit {commit}",
        baseline and f"baseline {baseline}",
        origin.run_url and f"[workflow run]({link_target(origin.run_url)})",
        "agentdiff measures effort; answers are not judged",
    ]
    return " · ".join(filter(None, parts))


def _joined(sentences: Sequence[str]) -> str:
    return " ".join(filter(None, sentences))
