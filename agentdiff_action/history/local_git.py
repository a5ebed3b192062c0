"""`origin` through the local git. It fetches objects, and changes no reference and no file."""

import re
import subprocess
from pathlib import Path

from agentdiff_action.github.git_data import Tree, TreeEntry
from agentdiff_action.history import HistoryError

# No remote-tracking branch, tag or FETCH_HEAD is written, and nothing else is started.
_FETCH = (
    "fetch",
    "--quiet",
    "--refmap=",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
)
_CREDENTIALS_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


class LocalGit:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def default_branch(self) -> str:
        """Return the name of the branch that origin's HEAD points at."""
        listing = self._text("ls-remote", "--symref", "origin", "HEAD")
        found = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", listing, re.MULTILINE)
        if not found:
            raise HistoryError("`origin` has no default branch; push one first.")
        return found[1]

    def ancestors_on(self, branch: str) -> list[str]:
        """Return the last commit that HEAD shares with origin's branch, and its first parents."""
        tip = self.read_reference(f"heads/{branch}") or branch
        shared = self._text("merge-base", "HEAD", tip, allowed_status=1).strip()
        if not shared:
            raise HistoryError(
                f"this checkout shares no commit with {branch!r} on `origin`; "
                "if it is a shallow clone, run `git fetch --unshallow`."
            )
        return self._text("rev-list", "--first-parent", shared).split()

    @property
    def is_shallow(self) -> bool:
        return self._text("rev-parse", "--is-shallow-repository").strip() == "true"

    def read_reference(self, name: str) -> str | None:
        """Fetch one of origin's references and return its commit, or None if there is none."""
        reference = f"refs/{name}"
        for line in self._text("ls-remote", "origin", reference).splitlines():
            commit, _, listed = line.partition("\t")
            if listed == reference:  # the pattern also matches the end of longer names
                self._run(*_FETCH, "origin", reference)
                return commit
        return None

    def read_tree(self, commit: str) -> Tree:
        entries = {}
        listing = self._text("ls-tree", "--full-tree", "-r", "-t", "-z", commit)
        for line in filter(None, listing.split("\0")):
            details, _, path = line.partition("\t")
            _, kind, sha = details.split()
            entries[path] = TreeEntry(path=path, type=kind, sha=sha)
        sha = self._text("rev-parse", f"{commit}^{{tree}}").strip()
        return Tree(commit, sha, entries, truncated=False)

    def read_file(self, tree: Tree, path: str) -> bytes | None:
        entry = tree.entries.get(path)
        return self._run("cat-file", "blob", entry.sha) if entry else None

    def _text(self, *arguments: str, allowed_status: int = 0) -> str:
        return self._run(*arguments, allowed_status=allowed_status).decode(errors="replace")

    def _run(self, *arguments: str, allowed_status: int = 0) -> bytes:
        try:
            done = subprocess.run(["git", *arguments], cwd=self._folder, capture_output=True)
        except OSError as error:
            raise HistoryError(f"git could not be started ({error.strerror}).") from None
        if done.returncode not in (0, allowed_status):
            first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise HistoryError(
                f"`git {arguments[0]}` failed ({_CREDENTIALS_IN_URL.sub('', first_line)}); "
                "run this in a clone whose remote `origin` has the data branch."
            )
        return done.stdout
