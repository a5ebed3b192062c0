"""Committing to a reference that many jobs write to at once.

A commit takes three content-creating requests, and GitHub allows 80 of those a minute, so a
collision is expensive and a read is not. A job therefore writes only after it has seen the
reference stand still across a random pause.
"""

import logging
import random
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from agentdiff_action.github.api_errors import (
    DelayedWriteError,
    GitHubError,
    OutageError,
    RefusedError,
)
from agentdiff_action.github.git_data import GitData, Tree, is_empty_repository
from agentdiff_action.history import HistoryError

_log = logging.getLogger(__name__)

# GitHub refuses a request of about 40 MiB, and encoding adds up to a third to the files.
_MAX_MEGABYTES = 30
_FIRST_PAUSE_SECONDS = 8.0  # at most; it spreads out the jobs that ended together
_PAUSE_SECONDS = 30.0  # at most, once another job has been seen
_MAX_ROUNDS = 80
_MAX_FAILURES_AT_ONE_TIP = 4  # while the reference moves, others are landing and our turn will come
_MAX_RATE_LIMIT_WAIT_SECONDS = 600
_NAMES_A_RULE = re.compile(
    r"protected (branch|ref)|\brule|pull request|status check|authorized to push", re.IGNORECASE
)


class PlannedCommit(NamedTuple):
    parent: Tree | None
    files: Mapping[str, str | bytes]  # none, if the parent already has all that is to be stored


def commit_in_turn(
    git: GitData,
    reference: str,
    tip: str | None,
    change_at: Callable[[str | None], PlannedCommit],
    message: str,
) -> None:
    """Commit a change to a reference that was last seen at `tip`.

    `change_at(tip)` is called before every attempt. It must leave out what is already there,
    since an attempt whose reply was lost may have landed.
    """
    client = git.client
    client.max_wait_seconds = _MAX_RATE_LIMIT_WAIT_SECONDS
    pause, failures = _FIRST_PAUSE_SECONDS, 0
    for _ in range(_MAX_ROUNDS):
        client.sleep(random.uniform(0, pause))
        pause = _PAUSE_SECONDS
        last_seen, tip = tip, git.read_reference(reference)
        if tip != last_seen:
            failures = 0
            continue
        parent, files = change_at(tip)
        if not files:
            return
        _check_size(files)
        try:
            git.commit_files(reference, parent, files, message)
            return
        except DelayedWriteError:
            _log.debug("A rate limit delayed the write to %s", reference)
        except (OutageError, RefusedError) as error:
            _log.debug("The write to %s failed: %s", reference, error)
            failures += 1
            if failures == _MAX_FAILURES_AT_ONE_TIP or not _is_temporary(error):
                raise
    raise HistoryError(f"other jobs kept writing to refs/{reference}; run the job again.")


def explain(error: GitHubError | HistoryError, reference: str) -> str:
    """Say why a write failed, and what to do about it."""
    if not isinstance(error, RefusedError):
        return str(error)
    exempt = f"leave {reference.removeprefix('heads/')!r} out of branch protection and rulesets."
    if _is_rule(error):
        return f"the branch is protected ({error.reason}); {exempt}"
    if error.is_about_permission or error.status == 404:
        return (
            f"the token may not write to the repository ({error.status}); "
            "give the job `permissions: contents: write`."
        )
    if is_empty_repository(error):
        return "the repository is empty, and GitHub's API makes no first branch; push a commit."
    if _is_too_large(error):
        return "they are too large for GitHub; split the suite over several `comment-key`s."
    if error.status in (409, 422):
        return f"{error}. Run the job again; if it fails again, {exempt}"
    return str(error)


def _check_size(files: Mapping[str, str | bytes]) -> None:
    sizes = (len(data.encode() if isinstance(data, str) else data) for data in files.values())
    megabytes = sum(sizes) / 1e6
    if megabytes > _MAX_MEGABYTES:
        raise HistoryError(
            f"they come to {megabytes:.0f} MB, and GitHub's API takes about {_MAX_MEGABYTES}; "
            "repeat less, or split the suite over several `comment-key`s."
        )


def _is_temporary(error: GitHubError) -> bool:
    """Return whether another attempt may work. A moved reference gives a 409 or a 422."""
    if not isinstance(error, RefusedError):
        return True
    is_final = _is_rule(error) or _is_too_large(error) or is_empty_repository(error)
    return error.status in (409, 422) and not is_final


def _is_rule(error: RefusedError) -> bool:
    return _NAMES_A_RULE.search(error.reason) is not None


def _is_too_large(error: RefusedError) -> bool:
    return error.status == 413 or error.mentions("too large")
