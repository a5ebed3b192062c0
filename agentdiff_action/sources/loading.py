"""Matched files → their runs. A file that cannot be read becomes a problem, and stops nothing."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.errors import MissingTraceError, TraceError
from agentdiff_action.model.cases import Problem, RunSet
from agentdiff_action.model.run import Run
from agentdiff_action.readers.format import ReadOptions
from agentdiff_action.readers.read import read_file
from agentdiff_action.settings import Settings
from agentdiff_action.sources.agents import agents_of, is_of
from agentdiff_action.sources.finding import Matches, TraceFinder
from agentdiff_action.sources.parallel import read_all
from agentdiff_action.sources.sifting import only_traces

Progress = Callable[[Iterator[RunSet], int], Iterable[RunSet]]  # given the number of files

_log = logging.getLogger(__name__)


class Traces(Struct, frozen=True, kw_only=True):
    """What one path or pattern holds: only traces, and only the runs of the agent it picks."""

    matches: Matches
    contents: Sequence[RunSet]  # of each of the matched files
    agents: Sequence[str]  # all that the files name, if one was picked

    @property
    def runs(self) -> list[Run]:
        return [run for content in self.contents for run in content.runs]

    @property
    def problems(self) -> list[Problem]:
        return [problem for content in self.contents for problem in content.problems]

    @property
    def misses_its_agent(self) -> bool:
        """Whether the files were all read, and none has a run of the agent that was picked."""
        return bool(self.contents) and all(content == RunSet() for content in self.contents)


class Loader:
    """Finds and reads traces as the settings say."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self.root = settings.working_directory
        self.finder = TraceFinder(self.root)
        self._settings = settings
        self._progress = progress

    def load(self, found: Sequence[Matches]) -> list[Traces]:
        """Return the traces of each of `found`. A file that several of them match is read once."""
        settings = self._settings
        options = ReadOptions(format=settings.format, case_from=settings.case_from)
        paths = list(dict.fromkeys(file.path for matches in found for file in matches.files))
        contents = read_all(
            partial(_read, options=options),
            paths,
            processes=settings.processes(),
            threads=settings.workers,
        )
        shown = self._progress(contents, len(paths)) if self._progress else contents
        by_path = dict(zip(paths, shown, strict=True))
        return [_picked(only_traces(matches, by_path), by_path) for matches in found]


def _picked(matches: Matches, by_path: dict[Path, RunSet]) -> Traces:
    contents = [by_path[file.path] for file in matches.files]
    if not matches.agent:
        return Traces(matches=matches, contents=contents, agents=())
    picked = [
        replace(content, runs=tuple(run for run in content.runs if is_of(run, matches.agent)))
        for content in contents
    ]
    agents = agents_of(run for content in contents for run in content.runs)
    return Traces(matches=matches, contents=picked, agents=agents)


def _read(path: Path, options: ReadOptions) -> RunSet:
    try:
        runs = read_file(path, options)
    except TraceError as error:
        _log.debug("%s %s", path, error)
        missing = isinstance(error, MissingTraceError)
        return RunSet(problems=(Problem(file=str(path), reason=str(error), missing=missing),))
    _log.debug("%s is read as %s: %d run(s)", path, runs[0].format, len(runs))
    return RunSet(runs=tuple(runs))
