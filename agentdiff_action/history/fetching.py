"""The baseline for `record` and for the CLI, from GitHub's API or through the local git."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agentdiff_action import runfile
from agentdiff_action.github import ancestry
from agentdiff_action.github.client import Client
from agentdiff_action.github.event import read_event
from agentdiff_action.github.git_data import GitData
from agentdiff_action.history import HistoryError
from agentdiff_action.history.baseline import explaining_failures, load
from agentdiff_action.history.data_branch import GitReader, open_data_branch
from agentdiff_action.history.local_git import LocalGit
from agentdiff_action.history.reply_sets import read_replies
from agentdiff_action.model.history import Baseline, StoredHistory


class Fetched(NamedTuple):
    commit: str | None = None  # the baseline's, if there is one
    has_replies: bool = False
    is_default_branch: bool = False  # its own runs are always live, so nothing is downloaded
    note: str = ""  # why there is nothing to replay


def through_api(
    environ: Mapping[str, str], folder: Path, *, branch: str, key: str, token: str
) -> Fetched:
    """Save this job's baseline and its replies in a folder, as `record` would have left them."""
    event = read_event(environ)
    client = Client(event.api_url, event.graphql_url, event.repository, token)
    with explaining_failures():
        if ancestry.tests_branch(event, ancestry.default_branch(event, client)):
            return Fetched(is_default_branch=True, note="The default branch always runs live.")
    baseline = load(client, event, branch=branch, key=key).history.baseline
    return _save(GitData(client), baseline, folder, branch, key)


def through_git(folder: Path, *, branch: str, key: str = "default", cwd: Path = Path()) -> Fetched:
    """Save the baseline of the checkout in `cwd` and its replies in a folder."""
    baseline = history_through_git(branch=branch, key=key, cwd=cwd).baseline
    return _save(LocalGit(cwd), baseline, folder, branch, key)


def history_through_git(*, branch: str, key: str = "default", cwd: Path = Path()) -> StoredHistory:
    """Load the history of the checkout in `cwd` from `origin`.

    The work tree was built on the last commit that it shares with the default branch.
    """
    git = LocalGit(cwd)
    with explaining_failures():
        default = git.default_branch()
        data = open_data_branch(git, branch, key, default)
        ancestors = {commit: behind for behind, commit in enumerate(git.ancestors_on(default))}
        baseline = data.baseline(ancestors)
        if baseline is None and not data.is_empty and git.is_shallow:
            raise HistoryError(
                "this shallow clone reaches no stored commit; run `git fetch --unshallow`."
            )
    return StoredHistory(baseline=baseline, earlier=data.trend(ancestors), default_branch=default)


def _save(
    git: GitReader, baseline: Baseline | None, folder: Path, branch: str, key: str
) -> Fetched:
    if baseline is None:
        return Fetched(note=f"The branch {branch!r} has no baseline yet under the key {key!r}.")
    with explaining_failures():
        replies = read_replies(git, key, baseline.commit)
    files = {"baseline.json": runfile.encode(baseline.runs).encode(), **replies}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise HistoryError(f"The baseline could not be saved: {error.strerror}.") from None
    if replies:
        return Fetched(baseline.commit, has_replies=True)
    note = (
        f"The baseline ({baseline.commit[:7]}) has no stored replies. They are kept for the last "
        "few commits that the default branch recorded with `store-replies`."
    )
    return Fetched(baseline.commit, note=note)
