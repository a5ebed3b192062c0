"""A folder that `record --store-replies` wrote → its runs, each with the replies that it got."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from agentdiff_action import runfile
from agentdiff_action.errors import TraceError
from agentdiff_action.history.reply_files import files_in
from agentdiff_action.model.run import Run
from agentdiff_action.recorder.replay import store
from agentdiff_action.recorder.replay.store import ReplySet, RunId, StoredCall

_Content = TypeVar("_Content")


@dataclass(frozen=True, kw_only=True)
class Take:
    """One case, as it went in one of the baseline's repeats."""

    case: str
    runs: Sequence[Run]
    calls: Sequence[StoredCall]


@dataclass(frozen=True, kw_only=True)
class Repeat:
    takes: Mapping[str, Take] = field(default_factory=dict)  # of the cases that went to their end
    is_first: bool = True  # of its recording, so that the provider's cache was cold


@dataclass(frozen=True, kw_only=True)
class ReplayBaseline:
    runs: Mapping[str, Sequence[Run]] = field(default_factory=dict)  # by case
    repeats: Sequence[Repeat] = ()
    key_variables: frozenset[str] = frozenset()


def load_baseline(folder: Path) -> ReplayBaseline:
    """Return the folder's runs and replies. Raises `TraceError` if there is nothing to replay."""
    if not folder.is_dir():
        raise TraceError(f"{folder} is not a folder")
    reply_sets = [_read(path, store.decode) for path in files_in(folder)]
    if not reply_sets:
        raise TraceError(f"{folder} has no stored replies; record it with --store-replies")
    runs: dict[str, list[Run]] = defaultdict(list)
    for path in files_in(folder, ".json"):
        for run in _read(path, _runs_in):
            if run.source == "live" and run.interruption is None:
                runs[run.case].append(run)
    by_id = {(case, RunId.of(run)): run for case in runs for run in runs[case]}
    reply_sets.sort(key=lambda replies: replies.started_ms)
    repeats = [_linked(replies, by_id) for replies in reply_sets]
    repeats = [repeat for repeat in repeats if any(take.runs for take in repeat.takes.values())]
    if not repeats:
        raise TraceError(f"the replies in {folder} belong to none of its runs; record it again")
    keys = frozenset(name for replies in reply_sets for name in replies.key_variables)
    return ReplayBaseline(runs=dict(runs), repeats=repeats, key_variables=keys)


def _linked(replies: ReplySet, runs: Mapping[tuple[str, RunId], Run]) -> Repeat:
    """Leave out the cases whose runs are gone, as when a later recording set them aside."""
    takes = {
        case: Take(case=case, runs=[runs[case, each] for each in stored.runs], calls=stored.calls)
        for case, stored in replies.cases.items()
        if all((case, each) in runs for each in stored.runs)
    }
    has_steps = any(run.steps for take in takes.values() for run in take.runs)
    return Repeat(takes=takes if has_steps else {}, is_first=replies.repeat == 1)


def _read(path: Path, decode: Callable[[bytes], _Content]) -> _Content:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise TraceError(f"{path.name} cannot be read: {error.strerror}") from None
    except TraceError as error:
        raise TraceError(f"{path.name} {error}") from None


def _runs_in(data: bytes) -> list[Run]:
    return runfile.decode(data) if runfile.is_run_file(data) else []
