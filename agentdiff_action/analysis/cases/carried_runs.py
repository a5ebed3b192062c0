"""Checks that the runs which replay carried forward are those of the baseline being compared."""

from msgspec.structs import replace

from agentdiff_action.model.cases import Case
from agentdiff_action.model.run import Run


def with_carried_runs_checked(case: Case) -> Case:
    """Return the case with B marked unchanged only if it was replayed against these runs of A.

    Runs carried from another baseline are real runs of B's agent, and are tested like any others.
    """
    carried = [run for run in case.b.runs if run.source == "unchanged"]
    if not carried or not case.a.runs:
        return case
    if len(carried) == len(case.b.runs) and all(_is_among(run, case.a.runs) for run in carried):
        # The baseline may have gained repeats since the replay, and the case must still tie.
        runs = tuple(replace(run, case=carried[0].case, source="unchanged") for run in case.a.runs)
    else:
        runs = tuple(replace(run, source="live") if run in carried else run for run in case.b.runs)
    return replace(case, b=replace(case.b, runs=runs))


def _is_among(run: Run, others: tuple[Run, ...]) -> bool:
    return any((run.steps, run.is_good) == (other.steps, other.is_good) for other in others)
