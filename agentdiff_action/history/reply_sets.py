"""The model's replies for the last few stored commits, as opaque files.

Each commit's set is on a reference of its own under `refs/agentdiff/`, which clones do not fetch.
No set descends from another, so deleting its reference makes it unreachable.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from agentdiff_action.github.api_errors import GitHubError
from agentdiff_action.github.client import Client
from agentdiff_action.github.git_data import GitData
from agentdiff_action.history import HistoryError, layout
from agentdiff_action.history.baseline import WriteTarget
from agentdiff_action.history.data_branch import GitReader, read_data_branch
from agentdiff_action.history.reply_files import SUFFIX, files_in
from agentdiff_action.history.taking_turns import PlannedCommit, commit_in_turn, explain

_KEPT_COMMITS = 5
_OWN_NAME = re.compile(rf"[0-9a-f]{{32}}\{SUFFIX}")


def replies_in(folder: Path) -> list[bytes]:
    """Return the content of each file of replies in a recording's folder."""
    try:
        return [path.read_bytes() for path in files_in(folder)] if os.path.isdir(folder) else []
    except OSError as error:
        raise HistoryError(f"The replies were not stored: {error.strerror}.") from None


def read_replies(git: GitReader, key: str, commit: str) -> dict[str, bytes]:
    """Return a commit's files of replies by name, if it has any."""
    tip = git.read_reference(layout.replies_prefix(key) + commit)
    if tip is None:
        return {}
    tree = git.read_tree(tip)
    names = [
        name
        for name, entry in tree.entries.items()
        if entry.type == "blob" and _OWN_NAME.fullmatch(name)
    ]
    return {name: content for name in names if (content := git.read_file(tree, name))}


def store_replies(client: Client, target: WriteTarget, replies: Iterable[bytes]) -> bool:
    """Add replies to a stored commit's set, and delete the sets of older commits.

    Returns whether any were kept: an old commit's are not.
    """
    git, branch, key = GitData(client), target.data.branch, target.data.key
    prefix = layout.replies_prefix(key)
    reference = prefix + target.commit
    files = {hashlib.sha256(data).hexdigest()[:32] + SUFFIX: data for data in replies}

    def change_at(tip: str | None) -> PlannedCommit:
        tree = git.read_tree(tip) if tip else None
        stored = tree.entries if tree else {}
        return PlannedCommit(
            tree, {name: data for name, data in files.items() if name not in stored}
        )

    try:
        existing = git.list_references(prefix)
        if not existing and not files:
            return False
        # Read after the list: a job stores its runs first, so the index knows every new set.
        data = read_data_branch(git, branch, key, git.read_reference(f"heads/{branch}"))
        recent = {prefix + entry.commit for entry in data.indexed[-_KEPT_COMMITS:]}
        for name in existing:
            if name not in recent:
                git.delete_reference(name)
        if not files or reference not in recent:
            return False
        message = f"Store replies of {target.commit[:12]} [skip ci]\n"
        commit_in_turn(git, reference, None, change_at, message)
    except (GitHubError, HistoryError) as error:
        problem = "The replies were not stored" if files else "Old replies may remain"
        raise HistoryError(f"{problem}: {explain(error, reference)}") from None
    return True
