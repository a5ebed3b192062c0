"""What people have decided on GitHub: a label on a pull request, or its merge."""

from contextlib import suppress
from urllib.parse import quote

from pydantic import BaseModel

from agentdiff_action.github.api_errors import GitHubError, RefusedError
from agentdiff_action.github.client import Client, nested
from agentdiff_action.github.event import Event, PullRequest

_QUEUE_BRANCH = "gh-readonly-queue/"


class _IssueEvent(BaseModel):
    id: int
    event: str = ""
    label: str | None = nested("label", "name")


class _ClosedPull(BaseModel):
    merged_at: str | None = None
    base_repository: str | None = nested("base", "repo", "full_name")


def label_event(client: Client, pull: PullRequest, label: str) -> int | None:
    """Return the id of the event that last added this label, or None if the label is not set.

    The id tells a label that was removed and added again from one that stayed. It is 0 on a
    server that does not list such events.
    """
    if pull.labels is None:
        raise GitHubError("the token may not read the pull request; give it `pull-requests: read`.")
    if label not in map(str.lower, pull.labels):
        return None
    with suppress(RefusedError):
        events = client.pages(f"issues/{pull.number}/events", _IssueEvent)
        added = (e.id for e in events if e.event == "labeled" and (e.label or "").lower() == label)
        return max(added, default=0)
    return 0


def is_merge_queue(event: Event) -> bool:
    """Return whether this run tests a merge queue's commit, whose branch also gets a `push`."""
    return event.name == "merge_group" or event.branch.startswith(_QUEUE_BRANCH)


def merged_a_pull_request(client: Client, event: Event) -> bool:
    """Return whether the commit under test came from a pull request, by any way of merging."""
    pulls = client.pages(f"commits/{quote(event.sha, safe='')}/pulls", _ClosedPull)
    ours = event.repository.lower()
    return any(pull.merged_at and (pull.base_repository or ours).lower() == ours for pull in pulls)
