"""The table of cases, with what filters it."""

from collections import Counter

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.comparison import Comparison, Group
from agentdiff_action.model.measures import MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.page.detail import reasons
from agentdiff_action.reports.page.figures import Figures, case_figures, compared, pair_of
from agentdiff_action.reports.page.text import Wording, full_name

_CASES_WITH_FIGURES_WITHOUT_SCRIPT = 100
_CASES_EXPLAINED_WITHOUT_SCRIPT = 20
_TAGS = {
    "tie": "tie",
    "error": "error",
    "unpaired": "unpaired",
    "broke": "broke",
    "bad": "bad runs",
    "spike": "spike",
    "over": "over budget",
}
_SHOWN_ON_A_PHONE: tuple[MeasureName, ...] = ("tokens", "steps", "latency")  # the first there is


class CaseRow(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    anchor: str
    name: str
    tags: list[str]  # each is the key of a filter
    group: int | None
    cells: list[Figures]
    is_bare: bool  # the script adds its cells, which take far less room as compressed data


class Filter(Struct, frozen=True, kw_only=True):
    title: str
    cases: int


class GroupRow(Struct, frozen=True, kw_only=True):
    name: str
    group: Group
    cells: list[Figures]


class CaseTable(Struct, frozen=True, kw_only=True):
    anchor: str
    columns: list[Measure]
    phone_column: int
    rows: list[CaseRow]  # what needs attention first
    filters: dict[str, Filter]
    groups: list[GroupRow]
    explained: list[tuple[str, list[Markup]]]  # the first cases' names and reasons
    has_repeats: bool
    is_b_alone: bool


def case_table(comparison: Comparison, wording: Wording) -> CaseTable:
    columns = [measure for measure in MEASURES.values() if _says_something(measure, comparison)]
    rows = _rows(comparison, columns, wording)
    names = [measure.name for measure in columns]
    return CaseTable(
        anchor=wording.table_anchor,
        columns=columns,
        phone_column=next((names.index(name) for name in _SHOWN_ON_A_PHONE if name in names), 0),
        rows=rows,
        filters=_filters(rows, wording),
        groups=[_group_row(group, columns, comparison) for group in comparison.groups],
        explained=[
            (row.name, sentences)
            for row in rows[:_CASES_EXPLAINED_WITHOUT_SCRIPT]
            if (sentences := reasons(row.outcome, wording))
        ],
        has_repeats=comparison.has_repeats,
        is_b_alone=comparison.awaits_baseline,
    )


def sort_keys(outcome: Outcome, table: CaseTable) -> list[tuple[float, float] | None]:
    """A's figure and B's in each column. B alone is sorted as if A had nothing."""
    keys: list[tuple[float, float] | None] = []
    for measure in table.columns:
        a, b = pair_of(outcome, measure)
        if table.is_b_alone:
            a = 0
        keys.append(None if a is None or b is None else (a, b))
    return keys


def _says_something(measure: Measure, comparison: Comparison) -> bool:
    return any(any(pair_of(outcome, measure)) for outcome in comparison.outcomes)


def _rows(comparison: Comparison, columns: list[Measure], wording: Wording) -> list[CaseRow]:
    group_of = {
        case: place for place, group in enumerate(comparison.groups) for case in group.cases
    }
    outcomes = wording.conclusion.cases
    flagged = {
        "broke": {outcome.name for outcome in outcomes if outcome.broke},
        "bad": {outcome.name for outcome in outcomes if _has_bad_runs(outcome)},
        "spike": {spike.case for spike in comparison.spikes},
        "over": {overrun.case for overrun in comparison.overruns},
    }
    return [
        CaseRow(
            outcome=outcome,
            anchor=wording.anchor(outcome.name),
            name=full_name(outcome.name),
            tags=[
                *_results(outcome, comparison),
                *(flag for flag, cases in flagged.items() if outcome.name in cases),
            ],
            group=group_of.get(outcome.name),
            cells=[case_figures(outcome, measure, comparison.rules) for measure in columns],
            is_bare=place >= _CASES_WITH_FIGURES_WITHOUT_SCRIPT,
        )
        for place, outcome in enumerate(outcomes)
    ]


def _results(outcome: Outcome, comparison: Comparison) -> list[str]:
    """One, or none where there is no baseline yet to pair a case with."""
    if outcome.is_error:
        return ["error"]
    return [] if comparison.awaits_baseline else [outcome.winner or "unpaired"]


def _has_bad_runs(outcome: Outcome) -> bool:
    return any(result.bad for side in SIDES if (result := outcome.side(side)))


def _filters(rows: list[CaseRow], wording: Wording) -> dict[str, Filter]:
    cases = Counter(key for row in rows for key in row.tags)
    titles = {"a": f"{wording.labels['a']} wins", "b": f"{wording.labels['b']} wins"} | _TAGS
    return {
        key: Filter(title=title, cases=cases[key]) for key, title in titles.items() if cases[key]
    }


def _group_row(group: Group, columns: list[Measure], comparison: Comparison) -> GroupRow:
    cells = []
    for measure in columns:
        a, b = group.subtotals.get(measure.name, (None, None))
        cells.append(compared(measure, a, b, comparison.rules))
    return GroupRow(name=full_name(group.name), group=group, cells=cells)
