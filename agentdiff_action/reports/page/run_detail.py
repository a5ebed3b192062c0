"""Every run of a case with its steps, as data for the script to draw."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.cases import Side
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome, Path, SideResult, Stretch
from agentdiff_action.model.run import Run, Step
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.page.figure_pairs import figure_text
from agentdiff_action.reports.page.markup import HtmlWriter
from agentdiff_action.reports.wording.fact_sentences import crash_clause, interruptions_clause

# The steps are most of a large page, so each is an array: its name's position in the page's list,
# its start and duration in milliseconds, and then, if it has usage, its total, output and cached
# tokens.
StepRow = tuple[int | None, ...]


class RunDetail(Struct, frozen=True, kw_only=True, omit_defaults=True):
    steps: list[StepRow]
    failed: list[int]  # positions in `steps`
    repeats: list[int]
    # The stretches that it shares with the other side's typical run, each as its start in A, its
    # start in B and its length. None if the runs could not be matched up.
    matches: list[tuple[int, int, int]] | None
    costliest: tuple[int, str] | None = None  # a step's position and its cost
    status: str = ""  # empty for a good run
    ending: Markup | None = None
    figures: dict[MeasureName, tuple[float, str]] = {}  # only where there are repeats


class SideDetail(Struct, frozen=True, kw_only=True):
    summary: str  # what the side's figures are, such as "median of 3 runs"
    source: str  # empty for runs that are live
    typical: int
    runs: list[RunDetail]


class StepNames:
    """Numbers each distinct kind and name of a step, so that a page spells it once."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], int] = {}

    def number(self, step: Step) -> int:
        return self._numbers.setdefault((step.kind, step.name), len(self._numbers))

    def printable(self) -> list[tuple[str, str]]:
        return [(kind, printable(name)) for kind, name in self._numbers]


def side_detail(
    outcome: Outcome,
    side: Side,
    measures: list[MeasureName],
    names: StepNames,
    writer: HtmlWriter,
) -> SideDetail:
    result = outcome.side(side)
    assert result is not None
    has_repeats = len(_runs(outcome, "a")) > 1 or len(_runs(outcome, "b")) > 1
    aligned = {id(each.run): (each.path, each.alignment) for each in outcome.other_runs[side]}
    aligned[id(result.typical)] = result.path, outcome.alignment
    runs = []
    for run in _runs(outcome, side):
        path, alignment = aligned[id(run)]
        runs.append(
            RunDetail(
                steps=_step_rows(run, path, names),
                failed=[position for position, step in enumerate(path.steps) if step.failed],
                repeats=sorted(path.repeats),
                matches=_matches(alignment) if alignment else None,
                costliest=_costliest(run, path),
                status=_status(run, result),
                ending=_ending(run, writer),
                figures=_figures(run, measures) if has_repeats else {},
            )
        )
    return SideDetail(
        summary=_summary(result),
        source=outcome.source if side == "b" and outcome.source != "live" else "",
        typical=position_of(result.typical, outcome, side),
        runs=runs,
    )


def position_of(run: Run, outcome: Outcome, side: Side) -> int:
    """Return a run's position among its side's. Repeats may be equal, so it goes by identity."""
    return next(position for position, each in enumerate(_runs(outcome, side)) if each is run)


def _runs(outcome: Outcome, side: Side) -> tuple[Run, ...]:
    result = outcome.side(side)
    return (*result.runs, *outcome.set_aside(side)) if result else ()


def _matches(alignment: tuple[Stretch, ...]) -> list[tuple[int, int, int]]:
    return [(each.a.start, each.b.start, len(each.a)) for each in alignment if each.equal]


def _summary(result: SideResult) -> str:
    runs, good = len(result.runs), len(result.good)
    if runs == 1:
        return "one run" if good else "one bad run"
    if not good:
        return f"median of {runs:,} bad runs"
    return f"median of {good:,} good of {runs:,}" if result.bad else f"median of {runs:,} runs"


def _status(run: Run, result: SideResult) -> str:
    if run.interruption:
        return "left out"
    if any(run is good for good in result.good):
        return ""
    return "failed" if run.finished else "did not finish"


def _ending(run: Run, writer: HtmlWriter) -> Markup | None:
    """Return a clause on what ended the run, where that is known."""
    if run.interruption:
        return writer.prose(f"was left out, because {interruptions_clause([run.interruption])}")
    if run.crash:
        return writer.prose(f"raised {crash_clause(run.crash, writer.quoting)}")
    return None


def _figures(run: Run, measures: list[MeasureName]) -> dict[MeasureName, tuple[float, str]]:
    is_estimate = run.source == "estimated"
    return {
        name: (value, figure_text(name, value, is_estimate=is_estimate))
        for name in measures
        if name != "bad-runs" and (value := MEASURES[name].read(run)) is not None
    }


def _step_rows(run: Run, path: Path, names: StepNames) -> list[StepRow]:
    """Return the steps. An estimated run's times are a replay's, and so are left out."""
    has_times = run.source != "estimated"
    first_ms = min([step.start_ms for step in path.steps if step.start_ms is not None], default=0)
    rows: list[StepRow] = []
    for step in path.steps:
        start_ms = duration_ms = None
        if has_times and step.start_ms is not None and (taken_ms := step.duration_ms) is not None:
            start_ms, duration_ms = round(step.start_ms - first_ms), round(taken_ms)
        row: StepRow = (names.number(step), start_ms, duration_ms)
        if usage := step.usage:
            row += (usage.total_tokens, usage.output_tokens, usage.cached_tokens)
        rows.append(row)
    return rows


def _costliest(run: Run, path: Path) -> tuple[int, str] | None:
    """Return the most expensive step, if every step that used tokens has a cost."""
    if any(step.usage and step.cost_usd is None for step in path.steps):
        return None
    costs = [(step.cost_usd, n) for n, step in enumerate(path.steps) if step.cost_usd is not None]
    if not costs:
        return None
    usd, position = max(costs)
    return position, figure_text("cost", usd, is_estimate=run.source == "estimated")
