"""One path by itself, for `inspect` and `snapshot`, found and read as a comparison would."""

import os
from pathlib import Path

from agentdiff_action.errors import SettingError, TraceError
from agentdiff_action.model.cases import Problem, RunSet
from agentdiff_action.model.run import Run
from agentdiff_action.sources.agents import no_such_agent_problem
from agentdiff_action.sources.finding import no_match, one_file, without_paths
from agentdiff_action.sources.loading import Loader
from agentdiff_action.sources.sides import side_of_traces


def load_by_file(typed: str, loader: Loader) -> tuple[dict[str, RunSet], int]:
    """Return each file's runs or problem, and the number of files that were skipped."""
    matches = loader.finder.find(typed)
    if not matches.files and not os.path.isdir(typed):  # the reader will say what is wrong
        matches = one_file(typed, loader.root)
    [traces] = loader.load([matches])
    by_file = {
        matches.typed if matches.is_one_file else str(file.path): content
        for file, content in zip(traces.matches.files, traces.contents, strict=True)
        if content != RunSet()
    }
    if not by_file:
        problem = Problem(
            file=typed, reason="holds no trace; name a trace file, or a folder of them"
        )
        if traces.misses_its_agent:
            problem = no_such_agent_problem(matches.typed, traces.agents)
        by_file[problem.file] = RunSet(problems=(problem,))
    return by_file, len(traces.matches.skipped)


def load_every_run(typed: str, loader: Loader, *, leave_out: Path) -> list[Run]:
    """Return a side's runs, each named after its case. Raises `TraceError` if one is unreadable.

    `leave_out` is a file that is about to be replaced, such as an earlier snapshot.
    """
    matches = without_paths(loader.finder.find(typed), {os.path.abspath(leave_out)})
    [side] = map(side_of_traces, loader.load([matches]))
    if not side.by_case:
        raise SettingError(no_match(typed, loader.root), setting="TRACES")
    if side.problems:
        first, *others = side.problems
        rest = f" ({len(others):,} more cannot be read either)" if others else ""
        raise TraceError(f"{first.file} {first.reason}{rest}")
    return list(side.runs)
