"""One comment per key: ours has our marker as its first line, and us as its author.

Its last line can hide some state for later runs, which outlives the text above it.
"""

import re
from contextlib import suppress
from urllib.parse import quote

from pydantic import BaseModel

from agentdiff_action.github.api_errors import (
    DelayedWriteError,
    GitHubError,
    OutageError,
    RefusedError,
)
from agentdiff_action.github.client import Client, nested, parse
from agentdiff_action.github.event import PullRequest, StaleRunError, check_head
from agentdiff_action.github.identity import UnknownAuthorError, our_login

_COMMENT_BUDGET_BYTES = 60_000  # within GitHub's limit, whether that counts characters or bytes
MAX_STATE_BYTES = 14_000
_STATE_LINE = re.compile(r"<!-- agentdiff-state:([^<>]*) -->")
_MAX_ATTEMPTS = 3
_GITEA_JOB_LOGIN = "gitea-actions"  # Gitea does not mark its bot as one
_SUPERSEDED = (
    "A newer commit arrived while the last result was being written. That commit's run puts its "
    "result here; if it has already ended, the result is in its job summary."
)
_PERMISSION = (
    "give the job `permissions: pull-requests: write` (`issues: write` is not enough). "
    "A pull request from a fork gets a read-only token whatever the job asks for. "
    "To comment on those, use the `workflow_run` recipe in agentdiff-action's docs/recipes.md."
)


class _Comment(BaseModel):
    id: int
    html_url: str = ""
    body: str | None = None
    author: str | None = nested("user", "login")
    author_type: str | None = nested("user", "type")


def marker(key: str) -> str:
    """Return the comment's first line. Percent-encoding keeps any key inside the HTML comment."""
    return f"<!-- agentdiff-action:{quote(key, safe='', errors='replace')} -->"


def body_budget_bytes(key: str) -> int:
    return _COMMENT_BUDGET_BYTES - MAX_STATE_BYTES - len(_body(key, "", " "))


def read_state(client: Client, pull: PullRequest, key: str) -> str:
    """Return the state that our comment hides, or "" if there is none."""
    return _state_of(_our_comments(client, pull, key))


def upsert_comment(
    client: Client,
    pull: PullRequest,
    key: str,
    text: str,
    *,
    may_create: bool,
    state: str | None = None,
) -> str:
    """Leave exactly one comment with this text, and return its address, or "" if there is none.

    Without a `state`, the comment keeps the one that it has. Raises `StaleRunError` if the pull
    request has moved on, and then leaves the text nowhere.
    """
    try:
        comment = _write(client, pull, key, text, state, may_create)
        if comment is None:
            return ""
        # GitHub has no conditional write, so a push may have landed since the last check.
        with suppress(GitHubError):
            check_head(pull, client)
    except StaleRunError:
        _retract(client, pull, key, text)
        raise
    return comment.html_url


def no_result(key: str, cause: str, run_url: str, commit: str) -> str:
    """Return the text that replaces the last verdict when a run reaches none."""
    subject = f"Commit {commit[:7]}" if re.fullmatch("[0-9a-f]{7,64}", commit) else "This commit"
    log = f"[The run's log]({quote(run_url, safe=':/%')})" if run_url else "The run's log"
    return f"{_no_result_heading(key)}\n\n{subject} has no result: {cause}. {log} says more."


def explain(error: GitHubError) -> str:
    """Say why there is no comment, and what to do about it."""
    if not isinstance(error, RefusedError):
        return str(error)
    if error.mentions("locked"):
        return "the pull request is locked; unlock its conversation to get the comment."
    if error.is_about_permission:
        return f"the token may not write to this pull request (403); {_PERMISSION}"
    if error.status in (404, 410):
        return (
            f"no such pull request is visible ({error.status}); "
            f"check `pr-number`, and {_PERMISSION}"
        )
    return str(error)


def _no_result_heading(key: str) -> str:
    """Return the heading, with the key encoded and in a code span, so that it stays text."""
    which = "" if key == "default" else f" for `{quote(key, safe=' /', errors='replace')}`"
    return f"### No current result{which}"


def _body(key: str, text: str, state: str) -> str:
    body = f"{marker(key)}\n{text}"
    # A template's own last line must not pass for state.
    if state or _STATE_LINE.fullmatch(_lines(body)[-1]):
        body += f"\n\n<!-- agentdiff-state:{state} -->"
    return body


def _state_of(comments: list[_Comment]) -> str:
    """Return the state of the oldest, which is the one that every run keeps."""
    found = _STATE_LINE.fullmatch(_lines(comments[0].body)[-1]) if comments else None
    return found[1] if found and len(found[1].encode(errors="replace")) <= MAX_STATE_BYTES else ""


def _write(
    client: Client, pull: PullRequest, key: str, text: str, state: str | None, may_create: bool
) -> _Comment | None:
    failure = None
    for attempt in range(_MAX_ATTEMPTS + 1):
        # A write whose reply was lost may have worked, so every attempt lists them first.
        try:
            ours = _our_comments(client, pull, key)
        except UnknownAuthorError:
            if not may_create:
                raise
            ours = []  # a new comment's author will tell, and the new one is then the duplicate
        if not ours and not may_create:
            return None
        check_head(pull, client)
        try:
            if kept := _keep_oldest(client, ours, key, text, state):
                return kept
            if may_create and attempt < _MAX_ATTEMPTS:
                return _create(client, pull, key, text, state)
        except (OutageError, DelayedWriteError) as error:
            failure = error
    if failure:
        raise failure
    return None


def _create(client: Client, pull: PullRequest, key: str, text: str, state: str | None) -> _Comment:
    body = _body(key, text, state or "")
    created = parse(
        _Comment, client.write("POST", f"issues/{pull.number}/comments", {"body": body})
    )
    with suppress(GitHubError):  # a racing run may have created one at the same moment
        ours = _our_comments(client, pull, key, created.author)
        if len(ours) > 1:
            check_head(pull, client)
            return _keep_oldest(client, ours, key, text, state) or created
    return created


def _retract(client: Client, pull: PullRequest, key: str, text: str) -> None:
    """Remove this text, and leave alone whatever a newer run has written over it."""
    notice = f"{_no_result_heading(key)}\n\n{_SUPERSEDED}"
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        try:
            for position, comment in enumerate(_our_comments(client, pull, key)):
                state = _state_of([comment])
                if _lines(comment.body) != _lines(_body(key, text, state)):
                    continue
                if position == 0:  # the one that every run keeps
                    client.write("PATCH", _path(comment), {"body": _body(key, notice, state)})
                else:
                    client.write("DELETE", _path(comment))
            return
        except (OutageError, DelayedWriteError):
            if attempt == _MAX_ATTEMPTS:
                raise


def _our_comments(
    client: Client, pull: PullRequest, key: str, login: str | None = None
) -> list[_Comment]:
    """Return our comments that have this key's marker, oldest first."""
    comments = client.pages(f"issues/{pull.number}/comments", _Comment)
    marked = [c for c in comments if _lines(c.body)[:1] == [marker(key)]]
    if not marked:
        return []
    # Only an installation's token can be unable to name itself, and it writes as a bot.
    # Among several bots, a new comment's author will tell, and the new one is then the duplicate.
    bots = {c.author for c in marked if c.author_type == "Bot" or c.author == _GITEA_JOB_LOGIN}
    author = login or our_login(client) or (bots.pop() if len(bots) == 1 else None)
    return sorted((c for c in marked if author and c.author == author), key=lambda c: c.id)


def _keep_oldest(
    client: Client, comments: list[_Comment], key: str, text: str, state: str | None
) -> _Comment | None:
    """Update the oldest and delete the rest. Racing runs all agree on which one to keep."""
    body = _body(key, text, _state_of(comments) if state is None else state)
    for position, comment in enumerate(comments):
        try:
            if _lines(comment.body) != _lines(body):
                client.write("PATCH", _path(comment), {"body": body})
        except RefusedError as error:
            if error.status == 404:  # deleted since it was listed
                continue
            raise
        for duplicate in comments[position + 1 :]:
            with suppress(GitHubError):  # the next run will try again
                client.write("DELETE", _path(duplicate))
        return comment
    return None


def _path(comment: _Comment) -> str:
    return f"issues/comments/{comment.id}"


def _lines(body: str | None) -> list[str]:
    """Split a body into lines. Editing it in the browser turns its line ends into CRLF."""
    return (body or "").rstrip().splitlines()
