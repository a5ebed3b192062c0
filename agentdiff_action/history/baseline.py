"""Finding the baseline and the trend, in a number of requests that history does not raise."""

import logging
import re
from typing import NamedTuple

from agentdiff_action.errors import SettingError
from agentdiff_action.github import ancestry
from agentdiff_action.github.api_errors import GitHubError, RefusedError
from agentdiff_action.github.client import Client
from agentdiff_action.github.event import Event
from agentdiff_action.github.git_data import read_reference
from agentdiff_action.history.data_branch import (
    DataBranch,
    HistoryError,
    open_data_branch,
    read_runs,
)
from agentdiff_action.model.history import Baseline, StoredCommit, StoredHistory
from agentdiff_action.model.run import MEASURING_RULES

_log = logging.getLogger(__name__)

_MAX_PAGES = 3  # of ancestors, before the search leaps
# What git forbids in a name. A `..` would also lead the request to another address.
_NOT_IN_A_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|^/|[/.]$|\.lock(/|$)")


class WriteTarget(NamedTuple):
    """Where this run's B is to be stored."""

    data: DataBranch
    commit: str
    date: str
    previous: str | None


class Loaded(NamedTuple):
    memory: StoredHistory
    target: WriteTarget | None  # None unless this is the default branch's own run


def load(
    client: Client, event: Event, *, branch: str, key: str, named: str, needs_baseline: bool
) -> Loaded:
    """`named` is the `baseline` input. Whatever goes wrong is an error, never an empty history."""
    branch = branch.removeprefix("refs/heads/")
    for setting, name in (("data-branch", branch), ("baseline", named)):
        if _NOT_IN_A_NAME.search(name):
            raise SettingError(f"{setting}: {name[:200]!r} is not a name that git allows")
    try:
        return _load(client, event, branch, key, named, needs_baseline)
    except (GitHubError, HistoryError) as error:
        raise HistoryError(f"The baseline could not be loaded: {_explain(error)}") from None


def _load(
    client: Client, event: Event, branch: str, key: str, named: str, needs_baseline: bool
) -> Loaded:
    default = ancestry.default_branch(event, client)
    if branch == default:
        raise SettingError(
            f"data-branch: {branch!r} is the default branch, and is left untouched; "
            "use a name that no branch has yet, such as agentdiff-data"
        )
    data = open_data_branch(client, branch, key)
    commit = ancestry.tested_commit(event, client, default)
    # Asked for even with nothing stored: it shows that a 404 did not hide the repository itself.
    line = ancestry.first_parents(client, commit)
    ancestors = _ancestors(client, data, line, may_go_far=not named and not data.is_empty)
    nearest = next((ancestor for ancestor in ancestors if data.lists(ancestor)), None)
    _log.debug("Of %d ancestors of %s, the nearest stored is %s", len(ancestors), commit, nearest)

    target = None
    if ancestry.tests_branch(event, default):
        # Never older than an ancestor, or one wrong clock would keep all later commits unindexed.
        date = max([line.date, *(e.date for e in data.indexed if e.commit in ancestors)])
        target = WriteTarget(data, commit, date, nearest)

    baseline = None
    # With `baseline: main`, main's first run must get through, or nothing would ever be stored.
    if named and not (data.is_empty and named.removeprefix("refs/heads/") == default):
        baseline = _named_baseline(client, data, named)
    elif needs_baseline:
        baseline = _nearest_baseline(client, data, ancestors, nearest)
        if baseline is None and target is None and data.hides_commits:
            raise HistoryError(
                f"the branch {branch!r} has more files than GitHub lists, and this commit was "
                "built on an old one; merge the default branch into it, or delete old run files."
            )
    return Loaded(StoredHistory(baseline=baseline, earlier=_trend(data, ancestors)), target)


def _numbered(commits: list[str], behind: int) -> dict[str, int]:
    """Each commit with how far behind it is, where the first is `behind`."""
    return {commit: steps for steps, commit in enumerate(commits, behind)}


def _ancestors(
    client: Client, data: DataBranch, line: ancestry.FirstParents, *, may_go_far: bool
) -> dict[str, int]:
    """Those of the line's first commit, nearest first. Going far ends at one that is stored."""
    tested, ancestors = line.commits[0], _numbered(line.commits[1:], 0)
    if not may_go_far or not ancestors:
        return ancestors
    # A truncated tree costs requests of its own.
    pages = _MAX_PAGES - 1 if data.tree and data.tree.truncated else _MAX_PAGES
    for page in range(1, pages + 1):
        if not line.has_more or any(map(data.lists, ancestors)):
            break
        start = line.commits[-1]
        behind = ancestors[start]
        if page == pages:
            # A long-lived branch, or a path filter that skips most commits: leap to where this
            # line meets the last commit that was stored before it.
            before = [e.commit for e in data.indexed if e.date <= line.date and e.commit != tested]
            meeting = ancestry.merge_base(client, start, before[-1]) if before else None
            if meeting is None:
                break
            start, leap = meeting
            behind += leap
        line = ancestry.first_parents(client, start)
        ancestors |= _numbered(line.commits, behind)
    return ancestors


def _nearest_baseline(
    client: Client, data: DataBranch, ancestors: dict[str, int], nearest: str | None
) -> Baseline | None:
    # The parent comes first even if it is not listed, since a truncated tree may hide it.
    parent = next(iter(ancestors), None)
    for commit in dict.fromkeys((parent, nearest)):
        if commit and (runs := read_runs(client, data, commit)):
            return Baseline(commit=commit, behind=ancestors[commit], runs=tuple(runs))
    return None


def _named_baseline(client: Client, data: DataBranch, name: str) -> Baseline:
    """A commit or a tag is meant exactly. A branch moves, and its tip may not be stored yet."""
    commit = ancestry.resolve(client, name)
    if commit is None:
        raise SettingError(f"baseline: {name[:200]!r} is no commit, tag or branch here")
    runs = read_runs(client, data, commit)
    if not runs and read_reference(client, f"heads/{name.removeprefix('refs/heads/')}") == commit:
        commit = next(filter(data.lists, ancestry.first_parents(client, commit).commits), commit)
        runs = read_runs(client, data, commit)
    if not runs:
        raise SettingError(
            f"baseline: {name[:200]!r} ({commit[:7]}) has no runs on the branch {data.branch!r} "
            f"under the key {data.key!r}; name a commit that the default branch has run"
        )
    return Baseline(commit=commit, behind=None, runs=tuple(runs))


def _trend(data: DataBranch, ancestors: dict[str, int]) -> tuple[StoredCommit, ...]:
    """The indexed ancestors. The index also holds later commits, and those a force-push undid."""
    # Figures that were measured by other rules would show a drift where only the rules changed.
    unused = {e.commit: e for e in data.indexed if e.measuring_rules == MEASURING_RULES}
    entries = [unused.pop(commit) for commit in ancestors if commit in unused]
    while entries and entries[-1].previous in unused:  # on from where the known ancestors end
        entries.append(unused.pop(entries[-1].previous))
    return tuple(StoredCommit(commit=e.commit, figures=e.figures) for e in reversed(entries))


def _explain(error: Exception) -> str:
    if isinstance(error, RefusedError) and (error.is_about_permission or error.status == 404):
        return (
            f"the token cannot see the repository or the commit under test ({error.status}); give "
            "the job `permissions: contents: read`, and `contents: write` on the default branch."
        )
    return str(error)
