"""Adding runs to the data branch: once, and over nobody else's write."""

import logging
import random
import re
import uuid
from collections.abc import Sequence

from agentdiff_action import runfile
from agentdiff_action.analysis.totals.trend import case_figures
from agentdiff_action.github import git_data
from agentdiff_action.github.ancestry import recent_commits
from agentdiff_action.github.api_errors import GitHubError, OutageError, RefusedError
from agentdiff_action.github.client import Client
from agentdiff_action.history import layout
from agentdiff_action.history.baseline import WriteTarget
from agentdiff_action.history.data_branch import (
    DataBranch,
    HistoryError,
    open_data_branch,
    read_runs,
)
from agentdiff_action.model.run import Run

_log = logging.getLogger(__name__)

# GitHub turns down a request of about 40 MiB, and JSON's escapes add a fifth to the files.
_MAX_MEGABYTES = 30
# While the branch moves, other jobs are getting through, and our turn will come.
_MAX_ATTEMPTS = 40
_MAX_ATTEMPTS_AT_ONE_TIP = 6
_LONGEST_PAUSE_SECONDS = 8.0
_NAMES_A_RULE = re.compile(
    r"protected (branch|ref)|\brule|pull request|status check|authorized to push", re.IGNORECASE
)


def store(client: Client, target: WriteTarget, runs: Sequence[Run]) -> int:
    """Returns how many runs the commit now has."""
    try:
        return _store(client, target, runs)
    except OutageError as error:
        raise HistoryError(f"The runs may not have been stored: {error}") from None
    except (GitHubError, HistoryError) as error:
        raise HistoryError(f"The runs were not stored: {_explain(error, target.data)}") from None


def _store(client: Client, target: WriteTarget, runs: Sequence[Run]) -> int:
    data = target.data
    offered: dict[str, int] = {}  # our commits, each with its number of runs
    attempts = attempts_at_tip = 0
    while True:
        attempts += 1
        attempts_at_tip += 1
        try:
            all_runs = [*read_runs(client, data, target.commit), *runs]
            commit = _commit(client, data, target, all_runs)
            offered[commit] = len(all_runs)
            move = git_data.advance_branch if data.tree else git_data.create_branch
            move(client, data.branch, commit)
            return len(all_runs)
        except (OutageError, RefusedError) as error:
            if not _may_pass(error):
                raise
            failure = error
        _log.debug("Attempt %d to store failed: %s", attempts, failure)
        # At random, so that jobs which collided do not collide again.
        client.sleep(random.uniform(0, min(0.25 * 2**attempts, _LONGEST_PAUSE_SECONDS)))

        earlier, data = data, open_data_branch(client, data.branch, data.key)
        if data.tree and (earlier.tree is None or earlier.tree.commit != data.tree.commit):
            attempts_at_tip = 0
            # A lost reply may have hidden that a write of ours landed, perhaps under others'.
            if landed := recent_commits(client, data.tree.commit) & offered.keys():
                return offered[landed.pop()]
        if attempts == _MAX_ATTEMPTS or attempts_at_tip == _MAX_ATTEMPTS_AT_ONE_TIP:
            raise failure


def _commit(client: Client, data: DataBranch, target: WriteTarget, runs: list[Run]) -> str:
    entry = layout.IndexEntry(
        commit=target.commit,
        date=target.date,
        previous=target.previous,
        measuring_rules=min(run.measuring_rules for run in runs),
        figures=case_figures(runs),
    )
    path = layout.runs_path(data.key, target.commit)
    files = {
        path: runfile.encode(runs),
        layout.index_path(data.key): layout.index_with(data.indexed, entry),
    }
    if data.tree is None or not data.tree.entries:
        files[layout.README_PATH] = layout.README
    megabytes = sum(len(text.encode()) for text in files.values()) / 1e6
    if megabytes > _MAX_MEGABYTES:
        raise HistoryError(
            f"this commit's runs come to {megabytes:.0f} MB, and GitHub's API takes about "
            f"{_MAX_MEGABYTES}; repeat less, or split the suite over several `comment-key`s."
        )
    # Without an id, two jobs with equal runs could make the very same commit, and count as one.
    message = f"Store runs of {target.commit[:12]} [skip ci]\n\nWrite {uuid.uuid4()}\n"
    return git_data.create_commit(client, data.tree, files, message)


def _may_pass(error: GitHubError) -> bool:
    """A branch that has moved gives a 409 or a 422, in words that vary."""
    if not isinstance(error, RefusedError):
        return True
    is_final = _is_rule(error) or _is_too_large(error) or git_data.is_empty_repository(error)
    return error.status in (409, 422) and not is_final


def _is_rule(error: RefusedError) -> bool:
    return _NAMES_A_RULE.search(error.reason) is not None


def _is_too_large(error: RefusedError) -> bool:
    return error.status == 413 or error.mentions("too large")


def _explain(error: Exception, data: DataBranch) -> str:
    if not isinstance(error, RefusedError):
        return str(error)
    exempt = f"leave {data.branch!r} out of branch protection and rulesets."
    if _is_rule(error):
        return f"the branch is protected ({error.reason}); {exempt}"
    if error.is_about_permission or error.status == 404:
        return (
            f"the token may not write to the repository ({error.status}); "
            "give the job `permissions: contents: write`."
        )
    if git_data.is_empty_repository(error):
        return "the repository is empty, and GitHub's API makes no first branch; push a commit."
    if _is_too_large(error):
        return "they are too large for GitHub; split the suite over several `comment-key`s."
    if error.status in (409, 422):
        return f"{error}. Run the job again; if it stays so, {exempt}"
    return str(error)
