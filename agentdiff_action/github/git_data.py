"""References, trees and files through GitHub's API, with no git and no checkout."""

import base64
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel
from requests import Response

from agentdiff_action.github.api_errors import RefusedError
from agentdiff_action.github.client import Client, parse

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"  # git's own; the API answers 404 for it
_RAW = "application/vnd.github.raw+json"  # as JSON, a file over 1 MB comes without its content


class GitObject(BaseModel):
    sha: str


class TreeEntry(BaseModel):
    path: str
    type: str
    sha: str


class _Reference(BaseModel):
    ref: str = ""
    object: GitObject


class _Commit(BaseModel):
    tree: GitObject


class _Listing(BaseModel):
    tree: list[TreeEntry]
    truncated: bool = False


class _Blob(BaseModel):
    content: Base64Bytes


class Tree(NamedTuple):
    """What a commit holds, at every depth."""

    commit: str
    sha: str
    entries: Mapping[str, TreeEntry]  # by path
    truncated: bool  # past 100,000 entries or 7 MB, only the top level is complete


class GitData:
    """A repository's git objects. A reference is named without `refs/`, as in `heads/main`."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def read_reference(self, name: str) -> str | None:
        """Return the commit that a reference points at, or None if there is no such reference."""
        try:
            return self.client.get(f"git/ref/{quote(name)}", _Reference).object.sha
        except RefusedError as error:
            if error.status == 404 or is_empty_repository(error):
                return None
            raise

    def list_references(self, prefix: str) -> list[str]:
        listed = self.client.pages(f"git/matching-refs/{quote(prefix)}", _Reference)
        try:
            names = [reference.ref.removeprefix("refs/") for reference in listed]
        except RefusedError as error:
            if error.status == 404:  # not every server has this route
                return []
            raise
        return [name for name in names if name.startswith(prefix)]

    def read_tree(self, commit: str) -> Tree:
        sha = self.client.get(f"git/commits/{commit}", _Commit).tree.sha
        if sha == _EMPTY_TREE:
            return Tree(commit, sha, {}, truncated=False)
        listing = self.client.get(f"git/trees/{sha}?recursive=1", _Listing)
        entries = listing.tree
        if listing.truncated:
            entries += self.client.get(f"git/trees/{sha}", _Listing).tree
        return Tree(commit, sha, {entry.path: entry for entry in entries}, listing.truncated)

    def read_file(self, tree: Tree, path: str) -> bytes | None:
        """Return a file's content, or None if the tree has no such file."""
        if entry := tree.entries.get(path):
            return self.client.get(f"git/blobs/{entry.sha}", _Blob).content
        if not tree.truncated:
            return None
        url = f"{self.client.repository_url}/contents/{quote(path)}?ref={tree.commit}"
        try:
            return self.client.request("GET", url, accept=_RAW).content
        except RefusedError as error:
            if error.status == 404 and not error.mentions("no commit found"):
                return None
            raise

    def commit_files(
        self, reference: str, parent: Tree | None, files: Mapping[str, str | bytes], message: str
    ) -> None:
        """Add or replace files in a new commit, and point the reference at it.

        GitHub refuses if the reference is no longer at `parent`, so this undoes no other write.
        """
        entries = [self._entry(path, content) for path, content in files.items()]
        base = {"base_tree": parent.sha} if parent and parent.entries else {}
        tree = self._create("git/trees", {"tree": entries, **base})
        parents = [parent.commit] if parent else []
        # With no author of ours, GitHub signs an App's commit, which some rulesets ask for.
        commit = self._create("git/commits", {"message": message, "tree": tree, "parents": parents})
        if parent:
            self._send("PATCH", f"git/refs/{quote(reference)}", {"sha": commit, "force": False})
        else:
            self._send("POST", "git/refs", {"ref": f"refs/{reference}", "sha": commit})

    def delete_reference(self, name: str) -> None:
        try:
            self.client.request("DELETE", f"{self.client.repository_url}/git/refs/{quote(name)}")
        except RefusedError as error:
            if error.status != 404 and not error.mentions("does not exist"):
                raise

    def _entry(self, path: str, content: str | bytes) -> dict[str, str]:
        """Describe a file for a new tree. Text goes inline, and bytes take a request."""
        entry = {"path": path, "mode": "100644", "type": "blob"}
        if isinstance(content, str):
            return entry | {"content": content}
        blob = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
        return entry | {"sha": self._create("git/blobs", blob)}

    def _create(self, path: str, payload: object) -> str:
        return parse(GitObject, self._send("POST", path, payload)).sha

    def _send(self, method: str, path: str, payload: object) -> Response:
        url = f"{self.client.repository_url}/{path}"
        return self.client.request(method, url, payload, resend_after_wait=False)


def is_empty_repository(error: RefusedError) -> bool:
    """Tell an empty repository from an unavailable one, which answers 409 too."""
    return error.status == 409 and error.mentions("empty")
