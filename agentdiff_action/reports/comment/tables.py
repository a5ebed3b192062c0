"""The comment's tables. They stay narrow, for a phone and for plain text in an e-mail."""

from collections.abc import Sequence

from agentdiff_action.model.comparison import Comparison, Group
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, SPENT_MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports.case_cells import winner_cell
from agentdiff_action.reports.comment.templating import Table
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, change, counted, quantity
from agentdiff_action.reports.wording.ranking_sentences import ranking_measures
from agentdiff_action.reports.wording.total_rows import measure_title, suite_run_rows, total_rows

_MIN_CASE_MEASURES = 3  # columns, if fewer are watched


def totals_table(conclusion: Conclusion, quoting: Quoting) -> Table:
    """Return what one run of the suite takes on each side."""
    comparison = conclusion.comparison
    if not comparison.has_baseline:
        rows = [
            [measure_title(measure, comparison), quantity(measure, value)]
            for measure in BY_IMPORTANCE
            if (value := comparison.totals_of_b.get(measure)) is not None
        ]
        return Table(header=["Per suite run", quoting.side("b")], rows=rows)

    totals = suite_run_rows(conclusion)
    columns = {
        "Per suite run": [row.title + (row.scope and f", in {row.scope}") for row in totals],
        "Change": [f"**{row.change}**" if row.stands_out else row.change for row in totals],
        f"{quoting.side('a')} → {quoting.side('b')}": [f"{row.a} → {row.b}" for row in totals],
        "Evidence": [row.evidence for row in totals],
    }
    return Table(header=list(columns), rows=list(zip(*columns.values(), strict=True)))


def statistics_table(comparison: Comparison) -> Table:
    """Return each measure's change in a typical case, and its trend."""
    totals = [row for row in total_rows(comparison) if row.typical or row.trend]
    columns = {
        "Measure": [MEASURES[row.measure].title for row in totals],
        "Typical case (95% interval)": [row.typical for row in totals],
        "Trend": [row.trend for row in totals],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    rows = [] if comparison.estimated_cases else list(zip(*shown.values(), strict=True))
    return Table(header=list(shown), rows=rows)


def case_measures(comparison: Comparison) -> list[MeasureName]:
    """Return the measures that get a column: few enough for a phone, the watched ones first."""
    sides = [outcome.b for outcome in comparison.outcomes if outcome.b]
    recorded = [name for name in BY_IMPORTANCE if any(side.figures[name] for side in sides)]
    if comparison.estimated_cases:
        recorded = [name for name in recorded if name in SPENT_MEASURES]
    rules = comparison.rules
    wanted = sorted(recorded, key=lambda name: name not in rules.watch and name != "cost")
    columns = max(_MIN_CASE_MEASURES, len(rules.watch))
    return [name for name in recorded if name in wanted[:columns]]


def cases_table(comparison: Comparison, outcomes: Sequence[Outcome], quoting: Quoting) -> Table:
    """Return B's figures in each case, with their change from A's."""
    measures = case_measures(comparison)
    if not measures and all(outcome.source == "estimated" for outcome in outcomes):
        outcomes = ()  # a list of names would say nothing
    rows = [
        [_case_title(outcome, comparison, quoting), *(_case_cell(outcome, m) for m in measures)]
        for outcome in outcomes
    ]
    header = ["Case", *(MEASURES[name].title for name in measures)]
    if not {"a-wins", "b-wins"}.isdisjoint(comparison.rules.fail_on):
        header.append("Winner")
        for row, outcome in zip(rows, outcomes, strict=True):
            row.append(winner_cell(outcome, quoting))
    return Table(header=header, rows=rows)


def _case_title(outcome: Outcome, comparison: Comparison, quoting: Quoting) -> str:
    mark: str = "" if outcome.source == "live" else outcome.source
    if outcome.unpaired and comparison.has_baseline:
        mark = f"only in {quoting.side('a' if outcome.a else 'b')}"
    elif outcome.winner is None and not outcome.unpaired:
        mark = winner_cell(outcome, quoting)
    return quoting.case(outcome.name) + (f" ({mark})" if mark else "")


def _case_cell(outcome: Outcome, measure: MeasureName) -> str:
    if outcome.b is None:
        return NOT_RECORDED
    sides = outcome.scored_sides
    if measure == "bad-runs":
        was = f" (was {sides[0].bad:,})" if sides and sides[0].bad != outcome.b.bad else ""
        return f"{outcome.b.bad:,} of {len(outcome.b.runs):,}{was}"
    # Where only one side passed, a change would make a crash look like a saving.
    a = sides[0].figures[measure] if sides and all(side.good for side in sides) else None
    return _cell(measure, a, outcome.b.figures[measure])


def groups_table(
    groups: Sequence[Group], measures: Sequence[MeasureName], quoting: Quoting
) -> Table:
    rows = [
        [
            f"{quoting.name(group.name)} ({counted(len(group.cases), 'case')})",
            f"{group.tally.wins_a:,} : {group.tally.wins_b:,}",
            *(_cell(name, *group.subtotals.get(name, (None, None))) for name in measures),
        ]
        for group in groups
    ]
    wins = f"Wins, {quoting.side('a')} : {quoting.side('b')}"
    return Table(header=["Group", wins, *(MEASURES[name].title for name in measures)], rows=rows)


def ranking_table(ranking: Ranking, quoting: Quoting) -> Table:
    """Each figure comes with its change from the baseline's."""
    label = ranking.comparisons[0].labels["a"]
    baseline = next(standing for standing in ranking.standings if standing.label == label)
    measures = ranking_measures(ranking)
    rows = [
        [
            str(standing.rank),
            quoting.name(standing.label) + (" (baseline)" if standing is baseline else ""),
            *(
                _cell(name, baseline.totals.get(name), standing.totals.get(name))
                for name in measures
            ),
        ]
        for standing in ranking.standings
        if ranking.cases
    ]
    return Table(header=["Rank", "Agent", *(MEASURES[name].title for name in measures)], rows=rows)


def _cell(measure: MeasureName, a: float | None, b: float | None) -> str:
    """B's figure, with its change from A's."""
    if b is None:
        return NOT_RECORDED
    if a is None or a == b:
        return quantity(measure, b)
    return f"{quantity(measure, b)} ({change(a, b, measure)})"
