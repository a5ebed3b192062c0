"""One key's part of the data branch, as it was at one moment. All of it is data from outside."""

from typing import NamedTuple

from agentdiff_action import runfile
from agentdiff_action.errors import TraceError
from agentdiff_action.github.client import Client
from agentdiff_action.github.git_data import Tree, read_file, read_reference, read_tree
from agentdiff_action.history import layout
from agentdiff_action.model.run import Run


class HistoryError(Exception):
    """The history cannot be read or written. The message gives the cause and the cure."""


class DataBranch(NamedTuple):
    branch: str
    key: str
    tree: Tree | None  # None until the branch exists
    indexed: list[layout.IndexEntry]

    def lists(self, commit: str) -> bool:
        """Whether this commit is known to have runs here. A truncated tree hides old ones."""
        if self.tree is None:
            return False
        if layout.runs_path(self.key, commit) in self.tree.entries:
            return True
        return self.tree.truncated and any(entry.commit == commit for entry in self.indexed)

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


def open_data_branch(client: Client, branch: str, key: str) -> DataBranch:
    tip = read_reference(client, f"heads/{branch}")
    if tip is None:
        return DataBranch(branch, key, None, [])
    tree = read_tree(client, tip)
    _refuse_others_files(tree, branch)
    path = layout.index_path(key)
    data = read_file(client, tree, path)
    try:
        return DataBranch(branch, key, tree, [] if data is None else layout.decode_index(data))
    except (ValueError, RecursionError):  # its message could quote the file
        raise HistoryError(
            f"{path} on the branch {branch!r} is damaged; restore it, or delete it to start the "
            "trend anew."
        ) from None


def read_runs(client: Client, data: DataBranch, commit: str) -> list[Run]:
    """Empty if the commit has none."""
    path = layout.runs_path(data.key, commit)
    content = read_file(client, data.tree, path) if data.tree else None
    try:
        return [] if content is None else runfile.decode(content)
    except TraceError as error:
        raise HistoryError(
            f"{path} on the branch {data.branch!r} {error}. "
            "Deleting it there makes an earlier commit the baseline."
        ) from None


def _refuse_others_files(tree: Tree, branch: str) -> None:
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
