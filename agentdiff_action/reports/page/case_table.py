"""The table of cases, with what filters it."""

from collections import Counter

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.comparison import Comparison, Group
from agentdiff_action.model.measures import MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.page.case_detail import CaseDetail
from agentdiff_action.reports.page.figure_pairs import FigurePair, figure_pair
from agentdiff_action.reports.page.markup import HtmlWriter, full_name
from agentdiff_action.reports.wording.phrases import counted

_CASES_EXPLAINED_WITHOUT_SCRIPT = 20
_SHOWN_ON_A_PHONE: tuple[MeasureName, ...] = ("tokens", "steps", "latency")  # the first there is
_NOT_RECORDED = FigurePair()
# Each tag is also a filter, whose key is in the page's address.
_TAG_TITLES = {
    "a": "{a} wins",
    "b": "{b} wins",
    "tie": "tie",
    "error": "error",
    "unpaired": "unpaired",
    "left-out": "left out",
    "broke": "broke",
    "bad-a": "bad runs in {a}",
    "bad-b": "bad runs in {b}",
    "spike": "spike",
    "over": "over budget",
    "estimated": "estimated",
    "unchanged": "unchanged",
    "renamed": "renamed",
}


class CaseRow(Struct, frozen=True, kw_only=True):
    anchor: str
    name: str
    tags: list[str]
    outlier: str  # the run that the row's medians hide, as in "run 3: 90,000 tokens"
    group: int | None  # its position among the groups
    cells: list[FigurePair]


class CaseFilter(Struct, frozen=True, kw_only=True):
    title: str
    cases: int


class GroupRow(Struct, frozen=True, kw_only=True):
    name: str
    size: str
    cells: list[FigurePair]


class CaseTable(Struct, frozen=True, kw_only=True):
    anchor: str
    columns: list[Measure]
    phone_column: int
    rows: list[CaseRow]  # what needs attention first
    filters: dict[str, CaseFilter]
    groups: list[GroupRow]
    explained: list[tuple[str, list[Markup]]]  # the first cases' names and sentences
    has_repeats: bool
    is_b_alone: bool


def case_table(details: list[CaseDetail], writer: HtmlWriter) -> CaseTable:
    """Return the table. `details` are in the order of the conclusion's cases."""
    comparison = writer.comparison
    with_figures = {
        name for case in details for name, pair in case.figures.items() if any(pair.values)
    }
    names = [name for name in MEASURES if name in with_figures]
    columns = [MEASURES[name] for name in names]
    rows = _rows(details, names, writer)
    sources = {outcome.name: outcome.source for outcome in comparison.outcomes}
    return CaseTable(
        anchor=writer.table_anchor,
        columns=columns,
        phone_column=next((names.index(name) for name in _SHOWN_ON_A_PHONE if name in names), 0),
        rows=rows,
        filters=_filters(rows, writer),
        groups=[
            _group_row(group, Counter(sources[case] for case in group.cases), columns, comparison)
            for group in comparison.groups
        ],
        explained=[
            (row.name, case.sentences)
            for row, case in zip(rows[:_CASES_EXPLAINED_WITHOUT_SCRIPT], details, strict=False)
            if case.sentences
        ],
        has_repeats=comparison.has_repeats,
        is_b_alone=not comparison.has_baseline,
    )


def _rows(details: list[CaseDetail], names: list[MeasureName], writer: HtmlWriter) -> list[CaseRow]:
    comparison = writer.comparison
    has_baseline = comparison.has_baseline
    group_of = {
        case: position for position, group in enumerate(comparison.groups) for case in group.cases
    }
    flagged = {
        "spike": {spike.case for spike in comparison.spikes},
        "over": {overrun.case for overrun in comparison.overruns},
    }
    return [
        CaseRow(
            anchor=writer.anchor(outcome.name),
            name=full_name(outcome.name),
            tags=[
                *_tags(outcome, has_baseline=has_baseline),
                *(tag for tag, cases in flagged.items() if outcome.name in cases),
            ],
            outlier=_outlier(case),
            group=group_of.get(outcome.name),
            cells=[case.figures.get(name, _NOT_RECORDED) for name in names],
        )
        for outcome, case in zip(writer.conclusion.cases, details, strict=True)
    ]


def _tags(outcome: Outcome, *, has_baseline: bool) -> list[str]:
    tags: list[str] = []
    if outcome.is_error:
        tags.append("error")
    elif outcome.status == "lost":
        tags.append("left-out")
    elif has_baseline:
        tags.append(outcome.winner or "unpaired")
    if outcome.broke and outcome.b:  # a case that B lacks is tagged as unpaired
        tags.append("broke")
    tags += [f"bad-{side}" for side in SIDES if (result := outcome.side(side)) and result.bad]
    if outcome.source != "live":
        tags.append(outcome.source)
    if outcome.renamed_from:
        tags.append("renamed")
    return tags


def _outlier(case: CaseDetail) -> str:
    if case.focus is None:
        return ""
    run = case.sides["b"].runs[case.focus.run]
    tokens = f"{run.figures['tokens'][1]} tokens" if "tokens" in run.figures else ""
    about = ", ".join(filter(None, (run.status, tokens))) or "stands out"
    return f"run {case.focus.run + 1:,}: {about}"


def _filters(rows: list[CaseRow], writer: HtmlWriter) -> dict[str, CaseFilter]:
    cases = Counter(tag for row in rows for tag in row.tags)
    a, b = (writer.labels[side] for side in SIDES)
    return {
        tag: CaseFilter(title=title.format(a=a, b=b), cases=cases[tag])
        for tag, title in _TAG_TITLES.items()
        if cases[tag]
    }


def _group_row(
    group: Group, sources: Counter[str], columns: list[Measure], comparison: Comparison
) -> GroupRow:
    not_live = [f"{cases:,} {source}" for source, cases in sources.items() if source != "live"]
    return GroupRow(
        name=full_name(group.name),
        size=", ".join([counted(len(group.cases), "case"), *not_live]),
        cells=[
            figure_pair(
                measure,
                group.subtotals.get(measure.name, (None, None)),
                comparison.rules,
                is_estimate="estimated" in sources,
            )
            for measure in columns
        ],
    )
