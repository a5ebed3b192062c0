"""What started this run, and which pull request it belongs to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlencode

from pydantic import BaseModel, ValidationError

from agentdiff_action.github.api_errors import RefusedError
from agentdiff_action.github.client import Client, nested


class _Label(BaseModel):
    name: str


class _Pull(BaseModel):
    number: int
    state: str = "open"
    head_sha: str | None = nested("head", "sha")
    head_branch: str | None = nested("head", "ref")
    head_repository: str | None = nested("head", "repo", "full_name")
    base_repository: str | None = nested("base", "repo", "full_name")
    base_repository_id: int | None = nested("base", "repo", "id")
    labels: list[_Label] | None = []

    @property
    def label_names(self) -> tuple[str, ...] | None:
        return None if self.labels is None else tuple(label.name for label in self.labels)


class _WorkflowRun(BaseModel):
    event: str = ""
    head_sha: str = ""
    head_branch: str | None = None
    head_owner: str | None = nested("head_repository", "owner", "login")
    pull_requests: list[_Pull] | None = None


class _Payload(BaseModel):
    pull_request: _Pull | None = None
    issue_number: int | None = nested("issue", "number")
    issue_pull_request: dict[str, Any] | None = nested("issue", "pull_request")
    workflow_run: _WorkflowRun | None = None
    merge_group_sha: str | None = nested("merge_group", "head_sha")
    repository_id: int | None = nested("repository", "id")
    default_branch: str | None = nested("repository", "default_branch")
    deleted: bool | None = None  # a push that deleted a branch


class Event(NamedTuple):
    api_url: str
    graphql_url: str
    repository: str
    repository_url: str  # for a browser; empty if the runner does not name its server
    run_url: str
    name: str
    sha: str  # the commit that the workflow ran from
    commit: str  # the one to show; empty where only the pull request can tell
    default_branch: str = ""  # empty where the event does not say
    number: int | None = None
    commit_is_head: bool = False  # it was the pull request's head when the run began
    branch: str = ""  # the one that was pushed to
    triggered_by: str = ""  # under `workflow_run`, the event of the run that it follows
    lookup: str = ""  # the API path that lists candidates, where the event names no pull request

    def for_pull_request(self, number: int | None) -> Self:
        """Apply `pr-number`. The event's commit says nothing about another pull request."""
        if number is None or number == self.number:
            return self
        return self._replace(number=number, commit_is_head=self.commit_is_head and not self.number)


class PullRequest(NamedTuple):
    number: int
    commit: str  # the one under test
    head: str | None
    labels: tuple[str, ...] | None  # as they are now; None if the token may not read them


class StaleRunError(Exception):
    """A later run has, or will have, a newer result."""


def read_event(environ: Mapping[str, str]) -> Event:
    name, sha = environ.get("GITHUB_EVENT_NAME", ""), environ.get("GITHUB_SHA", "")
    server, repository = environ.get("GITHUB_SERVER_URL"), environ.get("GITHUB_REPOSITORY", "")
    run_id = environ.get("GITHUB_RUN_ID")
    payload = _read_payload(environ.get("GITHUB_EVENT_PATH", ""))
    event = Event(
        api_url=environ.get("GITHUB_API_URL", ""),
        graphql_url=environ.get("GITHUB_GRAPHQL_URL", ""),
        repository=repository,
        repository_url=f"{server}/{repository}" if server and repository else "",
        run_url=f"{server}/{repository}/actions/runs/{run_id}" if server and run_id else "",
        name=name,
        sha=sha,
        commit=sha,
        default_branch=payload.default_branch or "",
    )
    if pull := payload.pull_request:  # GITHUB_SHA is a merge commit here, or the base's tip
        return event._replace(number=pull.number, commit=pull.head_sha or "", commit_is_head=True)
    if payload.issue_number:
        is_pull = payload.issue_pull_request is not None
        return event._replace(number=payload.issue_number, commit="") if is_pull else event
    if payload.workflow_run:
        return _after_workflow(event, payload.workflow_run, payload.repository_id)
    if name == "merge_group":
        return event._replace(commit=payload.merge_group_sha or sha)
    match environ.get("GITHUB_REF", "").split("/"):
        case ["refs", "pull", number, _] if number.isdecimal():
            return event._replace(number=int(number), commit="")
        # After a branch is deleted, the run takes the default branch's name and commit.
        case ["refs", "heads", *branch] if not payload.deleted:
            event = event._replace(branch="/".join(branch))
    if name == "schedule":  # always on the default branch, which its payload may not name
        event = event._replace(default_branch=event.default_branch or event.branch)
    return event._replace(lookup=f"commits/{quote(sha, safe='')}/pulls" if sha else "")


def find_pull_request(event: Event, client: Client) -> PullRequest | None:
    if event.number is None:
        return _look_up(event, client) if event.lookup else None
    pull = _fetch(client, event.number)
    on_its_branch = (pull.head_repository, pull.head_branch) == (event.repository, event.branch)
    head = event.commit if event.commit_is_head or on_its_branch else None
    _require_head(pull, head)
    commit = event.commit or pull.head_sha or ""
    return PullRequest(event.number, commit, head or pull.head_sha, pull.label_names)


def check_head(pull: PullRequest, client: Client) -> None:
    """Raise `StaleRunError` if there has been a push since the pull request was found."""
    _require_head(_fetch(client, pull.number), pull.head)


def _fetch(client: Client, number: int) -> _Pull:
    try:
        return client.get(f"pulls/{number}", _Pull)
    except RefusedError:  # the comment's own calls will say what is wrong, if anything is
        return _Pull(number=number, labels=None)


def _require_head(pull: _Pull, head: str | None) -> None:
    if head and pull.head_sha and pull.head_sha != head:
        raise StaleRunError("The pull request has a newer commit, so its comment is left alone.")


def _read_payload(path: str) -> _Payload:
    try:
        return _Payload.model_validate_json(Path(path).read_bytes())
    except (OSError, ValidationError):
        return _Payload()


def _after_workflow(event: Event, run: _WorkflowRun, repository_id: int | None) -> Event:
    is_head = run.event.startswith("pull_request")
    event = event._replace(commit=run.head_sha, commit_is_head=is_head, triggered_by=run.event)
    # The list holds any repository's pull requests from a branch of this name, and never a fork's.
    ours = [
        pull
        for pull in run.pull_requests or []
        if repository_id is None or pull.base_repository_id in (None, repository_id)
    ]
    current = [pull for pull in ours if pull.head_sha == run.head_sha]
    if not current and run.head_owner and run.head_branch:
        query = urlencode({"state": "open", "head": f"{run.head_owner}:{run.head_branch}"})
        return event._replace(lookup=f"pulls?{query}")
    return (
        event._replace(number=(current or ours)[0].number, commit_is_head=True) if ours else event
    )


def _look_up(event: Event, client: Client) -> PullRequest | None:
    """Find the open pull request at this commit. The list also holds merged and unrelated ones."""
    try:
        pulls = list(client.pages(event.lookup, _Pull))
    except RefusedError as error:
        if error.status in (404, 422):  # a commit that the server does not know
            return None
        raise
    for pull in pulls:
        is_ours = (pull.base_repository or event.repository).lower() == event.repository.lower()
        if pull.state == "open" and is_ours and pull.head_sha == event.commit:
            return PullRequest(pull.number, event.commit, pull.head_sha, pull.label_names)
    return None
