"""One key's part of the data branch, as it was at one moment. All of it is data from outside."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from agentdiff_action import runfile
from agentdiff_action.errors import SettingError, TraceError
from agentdiff_action.github.git_data import Tree
from agentdiff_action.history import HistoryError, layout
from agentdiff_action.model.history import Baseline, StoredCommit
from agentdiff_action.model.run import MEASURING_RULES, Run

# What git forbids in a name. A `..` would also lead a request to another address.
_NOT_IN_A_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|^/|[/.]$|\.lock(/|$)")

# A commit's first parents, nearest first, each with how many commits lie between.
Ancestors = Mapping[str, int]


class GitReader(Protocol):
    """The repository that holds the history: GitHub's API, or `origin` through the local git."""

    def read_reference(self, name: str) -> str | None: ...
    def read_tree(self, commit: str) -> Tree: ...
    def read_file(self, tree: Tree, path: str) -> bytes | None: ...


class DataBranch(NamedTuple):
    git: GitReader
    branch: str
    key: str
    tree: Tree | None  # None until the branch exists
    indexed: list[layout.IndexEntry]

    @property
    def tip(self) -> str | None:
        return self.tree.commit if self.tree else None

    @property
    def hides_commits(self) -> bool:
        """Whether some may be stored that neither the tree nor the index lists."""
        if self.tree is None or not self.tree.truncated:
            return False
        return any(e.previous and not self.lists(e.previous) for e in self.indexed)

    @property
    def is_empty(self) -> bool:
        if self.tree is None:
            return True
        return not self.indexed and layout.key_folder(self.key) not in self.tree.entries

    def lists(self, commit: str) -> bool:
        """Return whether this commit is known to have runs. A truncated tree hides old ones."""
        if self.tree is None:
            return False
        if layout.runs_path(self.key, commit) in self.tree.entries:
            return True
        return self.tree.truncated and any(entry.commit == commit for entry in self.indexed)

    def read_runs(self, commit: str) -> list[Run]:
        """Return the runs that are stored for a commit, if any."""
        path = layout.runs_path(self.key, commit)
        content = self.git.read_file(self.tree, path) if self.tree else None
        try:
            return [] if content is None else runfile.decode(content)
        except TraceError as error:
            raise HistoryError(
                f"{path} on the branch {self.branch!r} {error}. "
                "Deleting it there makes an earlier commit the baseline."
            ) from None

    def nearest_stored(self, ancestors: Ancestors) -> str | None:
        return next(filter(self.lists, ancestors), None)

    def baseline(self, ancestors: Ancestors) -> Baseline | None:
        """Return the runs of the nearest ancestor that has any."""
        # The parent comes first even if it is not listed, since a truncated tree may hide it.
        parent = next(iter(ancestors), None)
        for commit in dict.fromkeys((parent, self.nearest_stored(ancestors))):
            if commit and (runs := self.read_runs(commit)):
                return Baseline(commit=commit, behind=ancestors[commit], runs=tuple(runs))
        return None

    def trend(self, ancestors: Ancestors) -> tuple[StoredCommit, ...]:
        """Return the indexed ancestors, oldest first.

        The index also holds later commits, and those that a force-push undid.
        """
        # Figures that were measured by other rules would show a drift where only the rules changed.
        unused = {e.commit: e for e in self.indexed if e.measuring_rules == MEASURING_RULES}
        entries = [unused.pop(commit) for commit in ancestors if commit in unused]
        while entries and entries[-1].previous in unused:  # on from where the known ancestors end
            entries.append(unused.pop(entries[-1].previous))
        return tuple(StoredCommit(commit=e.commit, figures=e.figures) for e in reversed(entries))


def check_name(setting: str, name: str) -> None:
    if _NOT_IN_A_NAME.search(name):
        raise SettingError(f"{name[:200]!r} is not a name that git allows", setting=setting)


def open_data_branch(git: GitReader, branch: str, key: str, default_branch: str) -> DataBranch:
    """Check the `data-branch` setting, and read the branch as it is now."""
    branch = branch.removeprefix("refs/heads/")
    check_name("data-branch", branch)
    if branch == default_branch:
        raise SettingError(
            f"{branch!r} is the default branch, and is left untouched; "
            "use a name that no branch has yet, such as agentdiff-data",
            setting="data-branch",
        )
    return read_data_branch(git, branch, key, git.read_reference(f"heads/{branch}"))


def read_data_branch(git: GitReader, branch: str, key: str, tip: str | None) -> DataBranch:
    """Read the branch as it is at the commit `tip`."""
    if tip is None:
        return DataBranch(git, branch, key, None, [])
    tree = git.read_tree(tip)
    _refuse_other_files(tree, branch)
    path = layout.index_path(key)
    index = git.read_file(tree, path)
    try:
        indexed = [] if index is None else layout.decode_index(index)
    except (ValueError, RecursionError):  # its message could quote the file
        raise HistoryError(
            f"{path} on the branch {branch!r} is damaged; restore it, or delete it to start the "
            "trend again."
        ) from None
    return DataBranch(git, branch, key, tree, indexed)


def _refuse_other_files(tree: Tree, branch: str) -> None:
    version = layout.newest_version(tree.entries)
    if version is not None and version > layout.VERSION:
        raise HistoryError(
            f"the branch {branch!r} has layout version {version}, which is newer than this release "
            f"reads ({layout.VERSION}); upgrade agentdiff-action."
        )
    for path, entry in tree.entries.items():
        # Without our folder beside it, a README is someone else's.
        if version is None or not layout.is_own(path, is_folder=entry.type == "tree"):
            raise HistoryError(
                f"the branch {branch!r} holds other files than stored runs, such as "
                f"{path[:200]!r}, so it is left untouched; give `data-branch` a name that no "
                "branch has yet."
            )
