"""Harnesses' folders, in which one file stands for a run and the others only belong to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from agentdiff_action.errors import TraceError
from agentdiff_action.readers.files import load_bytes

# A part is read with its run, or repeats it. What is left out may be a run that we cannot count.
Role = Literal["part", "left-out"]

CONVERSATION_STATE = "base_state.json"

_SWE_TRAJECTORY = (".traj", ".traj.json", ".traj.gz", ".traj.json.gz")
_SWE_PART = re.compile(
    r"(?:all_)?preds\.jsonl?|results\.json|.*\.(?:pred|patch|log|html)"
    r"|(?:args|.*config|.*exit_statuses.*)\.yaml"
)
_INSPECT_LOG = re.compile(r"\d{4}-\d\d-\d\dT[^_]+_.+_[0-9A-Za-z]{22}\.(?:eval|json)")
_INSPECT_PARTS = ("logs.json", "listing.json", "eval-set.json")
_STRANDS_SNAPSHOTS = re.compile(
    r".*/scopes/(?P<scope>agent|multiAgent)/[^/]+/snapshots/(?P<history>immutable_history/)?"
)

_Roles = Iterator[tuple[str, Role]]


class _Files:
    """Files by their folder. A name is relative to `base`, and a folder's ends in a slash."""

    def __init__(self, base: Path, names: Sequence[str]) -> None:
        self.base = base
        self.by_folder: dict[str, list[str]] = defaultdict(list)
        self._below: dict[str, list[str]] = defaultdict(list)
        for name in names:
            folder = _folder_of(name)
            self.by_folder[folder].append(name.removeprefix(folder))
        for folder in self.by_folder:
            above = folder
            while above:
                above = _folder_of(above)
                self._below[above].append(folder)

    def within(self, folder: str) -> Iterator[str]:
        """Yield the files in a folder, at any depth."""
        for inner in (folder, *self._below.get(folder, ())):
            yield from (inner + name for name in self.by_folder.get(inner, ()))

    def has_keys(self, name: str, *keys: str) -> bool:
        return has_keys(self.base / name, *keys)


def side_files(base: Path, names: Sequence[str]) -> dict[str, Role]:
    """Return the files that are not runs of their own. `names` are relative to `base`.

    A file steps back only for one that is also among them, so a pattern may still pick it alone.
    """
    files = _Files(base, names)
    roles: dict[str, Role] = {}
    for folder, held in files.by_folder.items():
        for layout in _LAYOUTS:
            roles.update(layout(files, folder, held))
    return roles


def has_keys(path: Path, *keys: str) -> bool:
    """Return whether a file's bytes hold these keys, so that a truncated file is still known."""
    try:
        data = load_bytes(path)
    except TraceError:
        return False
    return all(f'"{key}"'.encode() in data for key in keys)


def _harbor(files: _Files, folder: str, held: list[str]) -> _Roles:
    result = f"{folder}result.json"
    if "result.json" in held and files.has_keys(result, "n_total_trials"):
        yield from ((folder + name, "part") for name in held)
        return
    is_trial = "config.json" in held and files.has_keys(
        f"{folder}config.json", "trial_name", "trials_dir"
    )
    if "result.json" in held and (is_trial or files.has_keys(result, "trial_name", "agent_info")):
        yield from _parts_of(result, files, folder)
    elif is_trial:  # it was killed, or still runs, and only its result would name its task
        yield from _parts_of(f"{folder}config.json", files, folder)
        yield f"{folder}config.json", "left-out"
    else:
        return
    if folder:
        yield from ((_folder_of(folder) + name, "part") for name in ("config.json", "lock.json"))


def _inspect(files: _Files, folder: str, held: list[str]) -> _Roles:
    """Yield the roles of an Inspect folder's files.

    A task that is tried again keeps its id, and its new log takes over the finished samples.
    """
    latest: dict[str, str] = {}
    for name in sorted(filter(_INSPECT_LOG.fullmatch, held)):
        task_id = name.rpartition("_")[2].partition(".")[0]
        if task_id in latest:
            yield folder + latest[task_id], "left-out"
        latest[task_id] = name
    if any(name in _INSPECT_PARTS for name in held) and (
        latest or any(name.endswith(".eval") for name in held)
    ):
        yield from ((folder + name, "part") for name in _INSPECT_PARTS)


def _openhands(files: _Files, folder: str, held: list[str]) -> _Roles:
    output = f"{folder}output.jsonl"
    if CONVERSATION_STATE in held and files.has_keys(folder + CONVERSATION_STATE, "agent", "stats"):
        yield from _parts_of(folder + CONVERSATION_STATE, files, folder)
    elif "output.jsonl" in held and files.has_keys(output, "instance_id", "history", "test_result"):
        others = (name for name in files.within(folder) if not name.endswith("/output.jsonl"))
        yield from ((name, "part") for name in others if name != output)
        yield f"{folder}output_errors.jsonl", "left-out"


def _strands(files: _Files, folder: str, held: list[str]) -> _Roles:
    session = f"{folder}session.json"
    if "session.json" in held and files.has_keys(session, "session_id", "session_type", "AGENT"):
        for inner in "agents/", "multi_agents/":
            yield from _parts_of(session, files, folder + inner)


def _strands_snapshots(files: _Files, folder: str, held: list[str]) -> _Roles:
    """Yield the roles of a Strands session's snapshots.

    An agent's latest snapshot holds all that its history of snapshots does.
    """
    place = _STRANDS_SNAPSHOTS.fullmatch(f"{files.base.absolute().as_posix()}/{folder}")
    if not place:
        return
    if place["scope"] != "agent":  # an orchestrator keeps its state here, and no messages
        yield from ((folder + name, "part") for name in held)
    elif place["history"]:
        has_latest = "snapshot_latest.json" in files.by_folder.get(_folder_of(folder), ())
        older = held if has_latest else sorted(held)[:-1]  # their names are in order of time
        yield from ((folder + name, "part") for name in older)
    else:
        yield f"{folder}manifest.json", "part"


def _swe_agent(files: _Files, folder: str, held: list[str]) -> _Roles:
    """Yield the roles of a SWE-agent batch's files.

    A batch keeps each instance in a folder of its name, and all predictions above them.
    """
    trajectories = [name for name in held if name.endswith(_SWE_TRAJECTORY)]
    if not trajectories or not files.has_keys(folder + trajectories[0], "info"):
        return
    yield from ((folder + name, "part") for name in held if _SWE_PART.fullmatch(name))
    if f"/{folder}".endswith(f"/{trajectories[0].partition('.traj')[0]}/"):
        attempts = (name for name in files.within(folder) if name.startswith(f"{folder}attempt_"))
        yield from ((name, "part") for name in attempts)
        batch = _folder_of(folder)
        beside = files.by_folder.get(batch, ())
        yield from ((batch + name, "part") for name in beside if _SWE_PART.fullmatch(name))


def _tau2(files: _Files, folder: str, held: list[str]) -> _Roles:
    simulations = f"{folder}simulations/"
    if "results.json" not in held or simulations not in files.by_folder:
        return
    if files.has_keys(f"{folder}results.json", "agent_info", "tasks"):
        yield from _parts_of(f"{folder}results.json", files, simulations)


def _parts_of(run: str, files: _Files, folder: str) -> _Roles:
    return ((name, "part") for name in files.within(folder) if name != run)


def _folder_of(name: str) -> str:
    above, slash, _ = name.removesuffix("/").rpartition("/")
    return above + slash


_LAYOUTS: tuple[Callable[[_Files, str, list[str]], _Roles], ...] = (
    _harbor,
    _inspect,
    _openhands,
    _strands,
    _strands_snapshots,
    _swe_agent,
    _tau2,
)
