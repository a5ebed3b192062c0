"""A side that is given as a file, a folder or a pattern → its runs, grouped by case."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.cases import Problem, RunSet
from agentdiff_action.model.run import Run
from agentdiff_action.sources.agents import no_such_agent_error
from agentdiff_action.sources.loading import Traces
from agentdiff_action.sources.task_sets import need_full_names, with_full_name

_RUN_NUMBER = re.compile(r"(.+)/(?:(?:run|trial|repeat|attempt|seed)[_-]?)?\d+", re.IGNORECASE)
_CLASH = "are both this case's trace; remove one, or use `{case}` in a pattern for repeated runs"

_log = logging.getLogger(__name__)


class SideRuns(Struct, frozen=True, kw_only=True):
    by_case: Mapping[str, RunSet]
    lone: bool = False  # one file that names no case, so it pairs with a case of any name
    looks_repeated: bool = False  # its cases' names look like numbered runs of fewer cases
    skipped_files: int = 0  # those in its folder, or under its pattern, that are no traces
    agent: str = ""  # the one that was picked

    @property
    def runs(self) -> Iterator[Run]:
        return (run for case in self.by_case.values() for run in case.runs)

    @property
    def problems(self) -> list[Problem]:
        return [problem for case in self.by_case.values() for problem in case.problems]

    def with_runs(self, runs: Iterable[Run]) -> "SideRuns":
        """Return a copy with these runs in place of its own. Its problems stay."""
        problems = {name: case.problems for name, case in self.by_case.items() if case.problems}
        return replace(self, by_case=_by_case(list(runs), problems))


def side_of_runs(runs: Sequence[Run]) -> SideRuns:
    """Group runs that all name their case."""
    return SideRuns(by_case=_by_case(runs, {}), lone=all(run.lone for run in runs))


def side_of_traces(traces: Traces) -> SideRuns:
    """Group runs by the case that each names, or else by the one that its file's path names."""
    matches = traces.matches
    if traces.misses_its_agent:
        raise no_such_agent_error(matches.typed, matches.agent, traces.agents)
    runs: list[Run] = []
    problems: dict[str, list[Problem]] = defaultdict(list)
    named_by_path: dict[str, list[Path]] = defaultdict(list)
    for file, content in zip(matches.files, traces.contents, strict=True):
        if content.problems or not all(run.case for run in content.runs):
            named_by_path[file.name].append(file.path)
            _log.debug("%s is named %r by its path under %r", file.path, file.name, matches.typed)
        else:
            _log.debug("%s names its own cases", file.path)
        if content.problems:
            problems[file.name] += content.problems
        runs += (
            run if run.case else replace(run, case=file.name, lone=matches.is_one_file)
            for run in content.runs
        )

    by_case = _by_case(runs, problems)
    if not matches.allows_repeats:
        for name, paths in named_by_path.items():
            if len(paths) > 1:
                clash = Problem(file=f"{paths[0]} and {paths[1]}", reason=_CLASH)
                by_case[name] = RunSet(problems=(clash,))
    return SideRuns(
        by_case=by_case,
        lone=matches.is_one_file and all(run.lone for run in runs),
        looks_repeated=not matches.allows_repeats and _look_repeated(named_by_path),
        skipped_files=len(matches.skipped),
        agent=matches.agent,
    )


def _by_case(runs: Sequence[Run], problems: Mapping[str, Sequence[Problem]]) -> dict[str, RunSet]:
    if need_full_names(runs):
        runs = list(map(with_full_name, runs))
    by_case: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_case[run.case].append(run)
    return {
        name: RunSet(runs=tuple(by_case[name]), problems=tuple(problems.get(name, ())))
        for name in sorted({*by_case, *problems})
    }


def _look_repeated(names: Iterable[str]) -> bool:
    numbered = [_RUN_NUMBER.fullmatch(name) for name in names]
    tasks = Counter(match[1] for match in numbered if match)
    return all(numbered) and max(tasks.values(), default=0) > 1
