"""Finding a job's baseline and trend, in a number of requests that does not grow with history."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from agentdiff_action.errors import SettingError
from agentdiff_action.github import ancestry
from agentdiff_action.github.api_errors import GitHubError, RefusedError
from agentdiff_action.github.client import Client
from agentdiff_action.github.event import Event
from agentdiff_action.github.git_data import GitData
from agentdiff_action.history import HistoryError
from agentdiff_action.history.data_branch import Ancestors, DataBranch, check_name, open_data_branch
from agentdiff_action.model.history import Baseline, StoredHistory

_log = logging.getLogger(__name__)

_MAX_PAGES = 3  # of ancestors, before the search skips ahead


class WriteTarget(NamedTuple):
    """Where this run's B is to be stored."""

    data: DataBranch
    commit: str
    date: str
    previous: str | None


class Loaded(NamedTuple):
    history: StoredHistory
    target: WriteTarget | None  # None unless this is the default branch's own run


def load(
    client: Client,
    event: Event,
    *,
    branch: str,
    key: str,
    named: str = "",
    needs_baseline: bool = True,
) -> Loaded:
    """Load the history of the commit under test. `named` is the `baseline` input.

    Whatever goes wrong raises an error, and never gives an empty history.
    """
    check_name("baseline", named)
    with explaining_failures():
        default = ancestry.default_branch(event, client)
        data = open_data_branch(GitData(client), branch, key, default)
        commit = ancestry.tested_commit(event, client, default)
        # Asked for even with nothing stored: it shows that a 404 did not hide the repository.
        line = ancestry.first_parents(client, commit)
        ancestors = _ancestors(client, data, line, may_go_far=not named and not data.is_empty)
        nearest = data.nearest_stored(ancestors)
        _log.debug("Nearest stored of %d ancestors of %s: %s", len(ancestors), commit, nearest)

        target = None
        if ancestry.tests_branch(event, default):
            # Never older than an ancestor, or one wrong clock would keep later commits unindexed.
            date = max([line.date, *(e.date for e in data.indexed if e.commit in ancestors)])
            target = WriteTarget(data, commit, date, nearest)

        baseline = None
        # With `baseline: main`, main's first run must pass, or nothing would ever be stored.
        if named and not (data.is_empty and named.removeprefix("refs/heads/") == default):
            baseline = _named_baseline(client, data, named)
        elif needs_baseline:
            baseline = data.baseline(ancestors)
            if baseline is None and target is None and data.hides_commits:
                raise HistoryError(
                    f"the branch {data.branch!r} has more files than GitHub lists, and this commit "
                    "was built on an old one; merge the default branch into it, or delete old run "
                    "files."
                )
    trend = data.trend(ancestors)
    return Loaded(StoredHistory(baseline=baseline, earlier=trend, default_branch=default), target)


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn any failure to read the history into one `HistoryError` that says what to do."""
    try:
        yield
    except (GitHubError, HistoryError) as error:
        cause = str(error)
        if isinstance(error, RefusedError) and (error.is_about_permission or error.status == 404):
            cause = (
                f"the token cannot see the repository or the commit under test ({error.status}); "
                "give the job `permissions: contents: read`, and `contents: write` on the default "
                "branch."
            )
        raise HistoryError(f"The baseline could not be loaded: {cause}") from None


def _numbered(commits: list[str], behind: int) -> dict[str, int]:
    """Return each commit with how far behind it is, where the first is `behind`."""
    return {commit: steps for steps, commit in enumerate(commits, behind)}


def _ancestors(
    client: Client, data: DataBranch, line: ancestry.FirstParents, *, may_go_far: bool
) -> Ancestors:
    """Return the ancestors of the line's first commit. Going far ends at one that is stored."""
    tested, ancestors = line.commits[0], _numbered(line.commits[1:], 0)
    if not may_go_far or not ancestors:
        return ancestors
    # A truncated tree costs requests of its own.
    pages = _MAX_PAGES - 1 if data.tree and data.tree.truncated else _MAX_PAGES
    for page in range(1, pages + 1):
        if not line.has_more or data.nearest_stored(ancestors):
            break
        start = line.commits[-1]
        behind = ancestors[start]
        if page == pages:
            # A long-lived branch, or a path filter that skips most commits: go straight to where
            # this line meets the last commit that was stored before it.
            before = [e.commit for e in data.indexed if e.date <= line.date and e.commit != tested]
            merge_base = ancestry.merge_base(client, start, before[-1]) if before else None
            if merge_base is None:
                break
            start, skipped = merge_base
            behind += skipped
        line = ancestry.first_parents(client, start)
        ancestors |= _numbered(line.commits, behind)
    return ancestors


def _named_baseline(client: Client, data: DataBranch, name: str) -> Baseline:
    """Return a commit's or a tag's own runs, or those of a branch's latest stored commit."""
    commit = ancestry.resolve(client, name)
    if commit is None:
        raise SettingError(f"{name[:200]!r} is no commit, tag or branch here", setting="baseline")
    runs = data.read_runs(commit)
    if not runs and data.git.read_reference(f"heads/{name.removeprefix('refs/heads/')}") == commit:
        commit = next(filter(data.lists, ancestry.first_parents(client, commit).commits), commit)
        runs = data.read_runs(commit)
    if not runs:
        raise SettingError(
            f"{name[:200]!r} ({commit[:7]}) has no runs on the branch {data.branch!r} "
            f"under the key {data.key!r}; name a commit that the default branch has run",
            setting="baseline",
        )
    return Baseline(commit=commit, behind=None, runs=tuple(runs))
