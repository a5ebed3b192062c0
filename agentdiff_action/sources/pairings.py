"""Settings → the baseline paired with each candidate, however the sides were named."""

import logging
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentdiff_action.errors import SettingError
from agentdiff_action.model.cases import LETTERS, SIDES, Case, RunSet, Side
from agentdiff_action.model.comparison import Pairing, Remark
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.settings.comparing import LibrarySettings, Settings
from agentdiff_action.sources.agents import agents_of, by_agent, several_agents_error
from agentdiff_action.sources.finding import no_match, without_claimed
from agentdiff_action.sources.listed_cases import find_listed, find_literal, load_listed
from agentdiff_action.sources.loading import Loader, Progress
from agentdiff_action.sources.renames import with_renames
from agentdiff_action.sources.sides import SideRuns, side_of_runs, side_of_traces
from agentdiff_action.sources.task_sets import has_full_name, with_full_name

_EACH_FILE_AN_AGENT = (
    "Each file is taken as an agent of its own. "
    "If a shell has expanded a pattern, put it in quotes."
)

_log = logging.getLogger(__name__)


def load_pairings(
    settings: Settings, history: StoredHistory | None = None, progress: Progress | None = None
) -> list[Pairing]:
    """Find, load and pair the runs. There is one pairing for each agent after the first."""
    loader = Loader(settings, progress)
    if settings.cases or isinstance(settings, LibrarySettings):
        return [_of_listed_cases(settings, loader)]
    if settings.agents:
        return _of_agents(settings.agents, loader)
    if history and not settings.agent_a:
        return [_of_stored_baseline(settings, history, loader)]
    return [_of_two_sides(settings, loader)]


def _of_listed_cases(settings: Settings, loader: Loader) -> Pairing:
    warnings: list[str] = []
    if isinstance(settings, LibrarySettings):
        found = [find_literal(case, loader) for case in settings.cases]
    else:
        found, warnings = find_listed(settings.cases, loader)
    listed = load_listed(found, loader)
    _log_cases(listed.cases)
    remarks = _skipped_remarks(listed.skipped_files, sides=())
    return Pairing(
        labels=settings.labels, cases=listed.cases, remarks=remarks, warnings=tuple(warnings)
    )


def _of_two_sides(settings: Settings, loader: Loader) -> Pairing:
    a, b = _load_sides([settings.agent_a, settings.agent_b], loader)
    _require_cases(b, "agent-b", settings.agent_b, loader)
    labels = settings.labels
    if labels == LETTERS and a.agent and b.agent and a.agent != b.agent:
        labels = {"a": a.agent, "b": b.agent}
    if a.by_case:
        return _paired(a, b, labels)
    no_a = no_match(settings.agent_a, loader.root)
    return _paired(a, b, labels, (f"agent-a: {no_a}. B's traces are reported as unpaired.",))


def _of_stored_baseline(settings: Settings, history: StoredHistory, loader: Loader) -> Pairing:
    [b] = _load_sides([settings.agent_b], loader)
    _require_cases(b, "agent-b", settings.agent_b, loader)
    a = side_of_runs(history.baseline.runs if history.baseline else ())
    return replace(_paired(a, b, settings.labels), awaits_baseline=history.baseline is None)


def _of_agents(agents: Mapping[str, str] | str, loader: Loader) -> list[Pairing]:
    if isinstance(agents, str):
        sides = _split_by_agent(agents, loader)
    else:
        sides = dict(zip(agents, _load_sides(list(agents.values()), loader), strict=True))
        for label, side in sides.items():
            _require_cases(side, "agents", agents[label], loader)
    (label_a, a), *candidates = sides.items()
    warnings = (_EACH_FILE_AN_AGENT,) if all(side.lone for side in sides.values()) else ()
    return [_paired(a, b, {"a": label_a, "b": label_b}, warnings) for label_b, b in candidates]


def _load_sides(paths: Sequence[str], loader: Loader) -> list[SideRuns]:
    """Load sides that must each hold one agent's runs."""
    found = [loader.finder.find(path) for path in paths]
    loaded = loader.load([without_claimed(matches, by=found) for matches in found])
    sides = list(map(side_of_traces, loaded))
    for matches, side in zip(found, sides, strict=True):
        if any(len(agents_of(case.runs)) > 1 for case in side.by_case.values()):
            raise several_agents_error(matches.typed, agents_of(side.runs))
    return sides


def _split_by_agent(path: str, loader: Loader) -> dict[str, SideRuns]:
    """Return a side for each agent in one path, in name order. Each gets the files' problems."""
    [whole] = map(side_of_traces, loader.load([loader.finder.find(path)]))
    _require_cases(whole, "agents", path, loader)
    runs = by_agent(whole.runs)
    if len(runs) > 1:
        return {agent: whole.with_runs(runs[agent]) for agent in sorted(runs)}
    problem = f"{path!r} holds one agent; give agent-a and agent-b, or list each agent's traces"
    if unread := whole.problems:
        problem = f"{unread[0].file} {unread[0].reason}"
    raise SettingError(problem, setting="agents")


def _require_cases(side: SideRuns, setting: str, path: str, loader: Loader) -> None:
    if not side.by_case:
        raise SettingError(no_match(path, loader.root), setting=setting)


def _paired(
    a: SideRuns, b: SideRuns, labels: Mapping[Side, str], warnings: tuple[str, ...] = ()
) -> Pairing:
    remarks: tuple[Remark, ...] = ()
    for side, runs in zip(SIDES, (a, b), strict=True):
        remarks += _skipped_remarks(runs.skipped_files, sides=(side,))
    if a.looks_repeated or b.looks_repeated:
        remarks += (Remark(about="looks-repeated"),)
    cases = _pair_cases(a, b)
    _log_cases(cases)
    return Pairing(labels=labels, cases=cases, remarks=remarks, warnings=warnings)


def _pair_cases(a: SideRuns, b: SideRuns) -> list[Case]:
    if len(a.by_case) == len(b.by_case) == 1 and (a.lone or b.lone):
        [(name_a, runs_a)], [(name_b, runs_b)] = a.by_case.items(), b.by_case.items()
        name = name_a if name_a == name_b else f"{name_a} vs {name_b}"
        return [Case(name=name, a=runs_a, b=runs_b)]
    if any(map(has_full_name, a.runs)) or any(map(has_full_name, b.runs)):
        a, b = (side.with_runs(map(with_full_name, side.runs)) for side in (a, b))
    by_name = [
        Case(name=name, a=a.by_case.get(name, RunSet()), b=b.by_case.get(name, RunSet()))
        for name in {*a.by_case, *b.by_case}
    ]
    return sorted(with_renames(by_name), key=lambda case: case.name)


def _skipped_remarks(count: int, sides: tuple[Side, ...]) -> tuple[Remark, ...]:
    return (Remark(about="files-skipped", sides=sides, count=count),) if count else ()


def _log_cases(cases: Sequence[Case]) -> None:
    for case in cases:
        _log.debug("%r pairs %d run(s) with %d", case.name, len(case.a.runs), len(case.b.runs))
