"""Which commit a run tests, and the commits that it was built on."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from agentdiff_action.github.api_errors import RefusedError, UnexpectedReplyError
from agentdiff_action.github.client import Client, nested
from agentdiff_action.github.event import Event, StaleRunError, find_pull_request
from agentdiff_action.github.git_data import GitData, GitObject, is_empty_repository


class _ListedCommit(BaseModel):
    sha: str
    parents: list[GitObject]
    date: str | None = nested("commit", "committer", "date")


class _Page(RootModel[list[_ListedCommit]]):
    pass


class _Comparison(BaseModel):
    merge_base_commit: GitObject
    ahead_by: int


class _Repository(BaseModel):
    default_branch: str


class FirstParents(NamedTuple):
    """A commit, its first parent, that one's first parent, and so on."""

    commits: list[str]
    has_more: bool  # the last one's parents are not known yet
    date: str  # the latest among them, so that a commit is never older than its ancestors


def default_branch(event: Event, client: Client) -> str:
    """Return the default branch's name, or "" for an event that is not its own and omits it."""
    if not event.default_branch and event.name in ("push", "workflow_dispatch"):
        return client.get("", _Repository).default_branch
    return event.default_branch


def tests_branch(event: Event, branch: str) -> bool:
    """Return whether the code under test is that branch's own.

    `pull_request_target`, `workflow_run` and `issue_comment` run on the default branch too, but
    on behalf of other code. So does a manual run that is given a pull request's number.
    """
    if event.branch != branch:
        return False
    if event.name == "push":
        return True
    return event.name in ("schedule", "workflow_dispatch") and event.number is None


def tested_commit(event: Event, client: Client, default: str) -> str:
    """Return the commit under test: a pull request's merge commit, or with conflicts its head."""
    if not _runs_for_pull_request(event, default):
        return event.commit if event.name == "workflow_run" else event.sha
    with suppress(StaleRunError):  # the merge commit is then a newer head's
        if pull := find_pull_request(event, client):
            merge = GitData(client).read_reference(f"pull/{pull.number}/merge")
            return merge or pull.head or event.sha
    return event.commit or event.sha


def resolve(client: Client, name: str) -> str | None:
    """Return the commit that a short id, a tag or a branch stands for."""
    try:
        # A list of one, since a commit that is asked for by itself comes with its diff.
        listed = client.get(f"commits?sha={quote(name, safe='')}&per_page=1", _Page).root
    except RefusedError as error:
        if error.status in (404, 422):
            return None
        raise
    return listed[0].sha if listed else None


def first_parents(client: Client, start: str) -> FirstParents:
    """List first parents as far as one request reaches: 100 commits, less merged ones."""
    try:
        listed = {commit.sha: commit for commit in _list(client, start)}
    except RefusedError as error:
        if is_empty_repository(error):
            return FirstParents([start], has_more=False, date="")
        raise
    date = max(commit.date or "" for commit in listed.values())
    commits = [start]
    while commit := listed.pop(commits[-1], None):
        if not commit.parents:
            return FirstParents(commits, has_more=False, date=date)
        commits.append(commit.parents[0].sha)
    return FirstParents(commits, has_more=True, date=date)


def merge_base(client: Client, commit: str, other: str) -> tuple[str, int] | None:
    """Return the latest commit that both descend from, and how many `commit` has added since."""
    try:
        # Every page has these two fields. Only the first has the diff, which can time out.
        compared = client.get(f"compare/{other}...{commit}?per_page=1&page=2", _Comparison)
    except RefusedError as error:
        if error.status == 404:  # they share none, or a force-push has taken `other` away
            return None
        raise
    return compared.merge_base_commit.sha, compared.ahead_by


def _runs_for_pull_request(event: Event, default: str) -> bool:
    """Return whether the workflow ran from the default branch, to test a pull request."""
    if event.name == "workflow_run":
        return event.triggered_by.startswith("pull_request")
    if event.name == "workflow_dispatch":
        return event.number is not None and event.branch == default
    return event.name in ("pull_request_target", "issue_comment")


def _list(client: Client, start: str) -> list[_ListedCommit]:
    commits = client.get(f"commits?sha={quote(start)}&per_page=100", _Page).root
    if all(commit.sha != start for commit in commits):  # it would seem to have no ancestors
        raise UnexpectedReplyError
    return commits
