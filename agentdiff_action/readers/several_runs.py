"""A file that holds several whole runs is counted whole, with a note that says so."""

from msgspec.structs import replace

from agentdiff_action.json_values import Json
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run, Step
from agentdiff_action.readers.case_from import case_in, named
from agentdiff_action.readers.format import Source
from agentdiff_action.readers.measure import MissingData, ReportedTotals, measure


def each_or_whole(parts: list[tuple[Run, list[Json]]], source: Source) -> list[Run]:
    """Return a log's sessions as named runs if `case-from` names them, or else as one run."""
    parts = [(run, rows) for run, rows in parts if run.steps] or parts[:1]
    runs = [run for run, _ in parts]
    if field := source.options.case_from:
        runs = [named(run, _first_case(rows, field)) for run, rows in parts]
    return runs if any(run.case for run in runs) else [counted_whole(runs)]


def counted_whole(runs: list[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    tokens = [run.tokens for run in runs if run.tokens]
    costs_usd = [run.cost_usd for run in runs if run.cost_usd]
    results = [run.success for run in runs]
    estimated = any(run.cost_basis == "sdk-estimate" for run in runs)
    reported = ReportedTotals(
        tokens=sum(tokens) if len(tokens) == len(runs) else None,
        tokens_are_final=True,
        cost_usd=sum(costs_usd) if len(costs_usd) == len(runs) else None,
        cost_basis="sdk-estimate" if estimated else "stated",
        model_calls=sum(run.model_calls or 0 for run in runs) or None,
        unfinished=not all(run.finished for run in runs),
        interruption=next((run.interruption for run in runs if run.interruption), None),
        success=None if None in results else all(results),
    )
    missing = MissingData(
        model_calls=any(not run.steps or run.model_calls is None for run in runs),
        tool_calls=not all(run.tools_recorded for run in runs),
        tool_results=any(run.wasted is None for run in runs),
        subagents=any(run.partial for run in runs),
        clock="runs-share-no-clock",
    )
    note = Note(kind="several-traces", count=len(runs))
    whole = measure(
        _all_steps(runs), reported=reported, missing=missing, notes=[note], as_listed=True
    )
    return replace(whole, format=runs[0].format)


def _first_case(rows: list[Json], field: str) -> str:
    return next(filter(None, (case_in(row, field) for row in rows)), "")


def _all_steps(runs: list[Run]) -> list[Step]:
    """Join the runs' steps.

    Each run numbers its arguments from 1, so the numbers are moved apart.
    """
    steps: list[Step] = []
    for run in runs:
        offset = len(steps)
        for step in run.steps:
            if step.arguments_id is not None:
                step = replace(step, arguments_id=step.arguments_id + offset)
            steps.append(step)
    return steps
