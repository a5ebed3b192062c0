"""Cases that the user names, in `cases` or in the library → each one's runs on both sides."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.errors import SettingError, TraceError
from agentdiff_action.model.case_names import stand_in_key
from agentdiff_action.model.cases import Case, Problem, RunSet
from agentdiff_action.model.run import Run
from agentdiff_action.readers.harnesses.common import normal
from agentdiff_action.readers.read import read_object
from agentdiff_action.settings.file_inputs import ListedCase
from agentdiff_action.sources.agents import agents_of, no_such_agent_problem, several_agents_problem
from agentdiff_action.sources.case_ids import parse_case_id
from agentdiff_action.sources.finding import (
    Matches,
    absolute_paths,
    no_match,
    one_file,
    without_claimed,
    without_paths,
)
from agentdiff_action.sources.loading import Loader, Traces
from agentdiff_action.sources.patterns import is_pattern
from agentdiff_action.sources.task_sets import need_full_names, with_full_name

_JSON_TEXT = re.compile(r'[\s\[]*\{\s*"')
_NO_BASELINE = "No case has a trace for A, so B's are reported as unpaired."


class ListedRuns(Struct, frozen=True, kw_only=True):
    cases: list[Case]
    skipped_files: int


class _SourceRuns(Struct, frozen=True, kw_only=True):
    """What one source holds. A run that names no case of its own is under the empty name."""

    typed: str
    by_case: Mapping[str, list[Run]] = {}
    problems: Sequence[Problem] = ()
    has_a_listed_case: bool = False  # if so, its other cases are simply not wanted


def find_listed(cases: Sequence[ListedCase], loader: Loader) -> tuple[list[ListedCase], list[str]]:
    """Return the cases of `cases` with `Matches` for their paths, and warnings for the log."""
    warnings: list[str] = []

    @cache  # every case may name the same large folders
    def find_side(key: str, ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[Matches, ...]:
        rivals = [loader.finder.find(path) for path in theirs]
        kept = []
        for path in ours:
            matches = without_claimed(loader.finder.find(path), by=rivals)
            if matches.files:
                kept.append(matches)
            elif is_pattern(path) or os.path.isdir(loader.root / path):
                warnings.append(f"{key}: {no_match(path, loader.root)}.")
            else:
                kept.append(one_file(path, loader.root))
        return _each_file_once(kept)

    sides_a = [find_side("agent-a", case.a, case.b) for case in cases]
    sides_b = [find_side("agent-b", case.b, case.a) for case in cases]
    if not any(sides_b):
        raise SettingError(f"no case has a trace for B. {warnings[-1]}", setting="cases")
    distinct_a = dict.fromkeys(matches for side in sides_a for matches in side)
    paths_a = [file.path for matches in distinct_a for file in matches.files]
    if paths_a and not any(map(os.path.lexists, paths_a)):  # there is no baseline yet
        warnings.append(f"agent-a: {no_match(str(paths_a[0]), Path())}. {_NO_BASELINE}")
        sides_a = [()] * len(cases)
    found = [replace(case, a=a, b=b) for case, a, b in zip(cases, sides_a, sides_b, strict=True)]
    return found, warnings


def find_literal(case: ListedCase, loader: Loader) -> ListedCase:
    """Return a case of the library with `Matches` for its paths, which are never patterns."""

    def find(source: object) -> object:
        if isinstance(source, str | os.PathLike) and not _is_json_text(source):
            return loader.finder.find_literally(os.fspath(source))
        return source

    return replace(case, a=tuple(map(find, case.a)), b=tuple(map(find, case.b)))


def load_listed(cases: Sequence[ListedCase], loader: Loader) -> ListedRuns:
    """Load cases whose sources are `Matches`, or traces in memory."""
    sources = (source for case in cases for source in (*case.a, *case.b))
    found = list(dict.fromkeys(source for source in sources if isinstance(source, Matches)))
    loaded = loader.load(found)
    names = {_name_key(case.name) for case in cases}
    on_disk = {
        matches: _on_disk(traces, names) for matches, traces in zip(found, loaded, strict=True)
    }

    def side_runs(name: str, sources: Sequence[object], argument: str) -> RunSet:
        held = [
            on_disk[source] if isinstance(source, Matches) else _in_memory(source, argument, names)
            for source in sources
        ]
        return _runs_of_case(name, held)

    paired = []
    for case in cases:
        a, b = side_runs(case.name, case.a, "agent_a"), side_runs(case.name, case.b, "agent_b")
        if a == b == RunSet():
            reason = "has no trace on either side; check its paths"
            b = RunSet(problems=(Problem(file=case.name, reason=reason),))
        paired.append(Case(name=case.name, a=a, b=b, budget=case.budget))
    skipped = {path for traces in loaded for path in traces.matches.skipped}
    return ListedRuns(cases=paired, skipped_files=len(skipped))


def _each_file_once(sources: list[Matches]) -> tuple[Matches, ...]:
    """Drop the files that an earlier source matches, so that none counts as two repeats."""
    if len(sources) == 1:
        return tuple(sources)
    kept = []
    seen_by_agent: dict[str, set[str]] = defaultdict(set)
    for matches in sources:
        kept.append(without_paths(matches, seen_by_agent[matches.agent]))
        seen_by_agent[matches.agent] |= absolute_paths(matches)
    return tuple(kept)


def _is_json_text(source: object) -> bool:
    return isinstance(source, str) and _JSON_TEXT.match(source) is not None


def _on_disk(traces: Traces, names: Set[str]) -> _SourceRuns:
    typed, problems = traces.matches.typed, traces.problems
    if traces.misses_its_agent:
        problems = [no_such_agent_problem(typed, traces.agents)]
    return replace(_indexed(typed, traces.runs, names), problems=problems)


def _in_memory(trace: object, argument: str, names: Set[str]) -> _SourceRuns:
    if _is_json_text(trace):  # taken as a path, it would be quoted in the report
        reason = "is JSON text; parse it, or give a file's path"
    else:
        try:
            return _indexed(argument, read_object(trace), names)
        except TraceError as error:
            reason = str(error)
    return _SourceRuns(typed=argument, problems=[Problem(file=argument, reason=reason)])


def _indexed(typed: str, runs: list[Run], names: Set[str]) -> _SourceRuns:
    by_case: dict[str, list[Run]] = defaultdict(list)
    only_full_names = need_full_names(runs)
    for run in runs:
        full_name = _name_key(with_full_name(run).case)
        name = full_name if only_full_names or full_name in names else _name_key(run.case)
        by_case["" if run.lone else name].append(run)
    has_a_listed_case = any(case in names for case in by_case if case)
    return _SourceRuns(typed=typed, by_case=dict(by_case), has_a_listed_case=has_a_listed_case)


def _name_key(name: str) -> str:
    """Return the same key for a name, whichever accents and spaces it was typed or pasted with.

    A test's id that spells out its parameters gets the key of the stand-in that replaced them.
    """
    name = normal(name).replace("\N{NO-BREAK SPACE}", " ")
    return stand_in_key(name) if parse_case_id(name).parameters else name


def _runs_of_case(name: str, sources: Sequence[_SourceRuns]) -> RunSet:
    """Return the runs that name this case or none, or else those of the sources' only case."""
    problems = [problem for source in sources for problem in source.problems]
    wanted = ["", _name_key(name)] if name else [""]
    if not any(source.has_a_listed_case for source in sources):
        held = {case for source in sources for case in source.by_case if case}
        if len(held) == 1:
            wanted += held
        elif held:
            reason = f"holds runs of {len(held):,} cases, and none has this case's name"
            problems.append(Problem(file=sources[0].typed, reason=reason))
    runs: list[Run] = []
    for source in sources:
        own = [run for case in wanted for run in source.by_case.get(case, ())]
        if len(agents := agents_of(own)) > 1:
            problems.append(several_agents_problem(source.typed, agents))
        else:
            runs += (replace(run, case=name, task_set="") for run in own)
    return RunSet(runs=tuple(runs), problems=tuple(problems))
