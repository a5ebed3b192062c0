"""The comment's tables. They stay narrow, for a phone and for plain text in an e-mail."""

from collections.abc import Sequence

from agentdiff_action.model.comparison import Comparison, Group
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.ranking import ranking_measures
from agentdiff_action.reports.tables import winner_cell
from agentdiff_action.reports.templating import Table
from agentdiff_action.reports.totals import measure_title, total_rows
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, change, counted, quantity


def totals_table(comparison: Comparison, quoting: Quoting) -> Table:
    if comparison.awaits_baseline:
        rows = [
            [measure_title(measure, comparison), quantity(measure, value)]
            for measure in BY_IMPORTANCE
            if (value := comparison.totals_of_b.get(measure)) is not None
        ]
        return Table(header=["Total", quoting.side("b")], rows=rows)

    totals = total_rows(comparison)
    columns = {
        "Total": [row.title for row in totals],
        "Change": [f"**{row.change}**" if row.stands_out else row.change for row in totals],
        f"{quoting.side('a')} → {quoting.side('b')}": [f"{row.a} → {row.b}" for row in totals],
        "Evidence": [row.evidence for row in totals],
        "Typical case (95% interval)": [row.typical for row in totals],
        "Trend": [row.trend for row in totals],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return Table(header=list(shown), rows=list(zip(*shown.values(), strict=True)))


def case_measures(comparison: Comparison) -> list[MeasureName]:
    """Those that B has a figure for in some case, other than 0."""
    sides = [outcome.b for outcome in comparison.outcomes if outcome.b]
    measures = [name for name in BY_IMPORTANCE if any(side.figures[name] for side in sides)]
    if not comparison.awaits_baseline:  # the winner's cell tells of bad runs
        measures = [name for name in measures if name != "bad-runs"]
    scored = [pair for outcome in comparison.outcomes if (pair := outcome.scored_sides)]
    if all(a.figures["wasted"] == b.figures["wasted"] for a, b in scored):
        return [name for name in measures if name != "wasted"]  # the table is wide enough
    return measures


def case_header(comparison: Comparison, measures: Sequence[MeasureName]) -> list[str]:
    titles = [MEASURES[name].title for name in measures]
    return ["Case", *titles] if comparison.awaits_baseline else ["Case", "Winner", *titles]


def case_row(
    outcome: Outcome, comparison: Comparison, measures: Sequence[MeasureName], quoting: Quoting
) -> list[str]:
    # Where only one side got through, a change would make a crash look like a saving.
    sides = outcome.scored_sides
    a = sides[0] if sides and all(side.good for side in sides) else None
    cells = [
        _cell(name, a.figures[name] if a else None, outcome.b.figures[name] if outcome.b else None)
        for name in measures
    ]
    if comparison.awaits_baseline:
        return [quoting.name(outcome.name), *cells]
    winner = winner_cell(outcome, quoting)
    if outcome.unpaired:
        winner += f" (only in {quoting.side('a' if outcome.a else 'b')})"
    return [quoting.name(outcome.name), winner, *cells]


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
