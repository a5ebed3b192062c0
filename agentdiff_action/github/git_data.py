"""Branches, trees and files through GitHub's API, with no git and no checkout."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel

from agentdiff_action.github.api_errors import RefusedError
from agentdiff_action.github.client import Client, parse

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"  # git's own; the API answers 404 for it
_RAW = "application/vnd.github.raw+json"  # as JSON, a file over 1 MB comes without its content


class GitObject(BaseModel):
    sha: str


class Entry(BaseModel):
    path: str
    type: str
    sha: str


class _Reference(BaseModel):
    object: GitObject


class _Commit(BaseModel):
    tree: GitObject


class _Listing(BaseModel):
    tree: list[Entry]
    truncated: bool = False


class _Blob(BaseModel):
    content: Base64Bytes


class Tree(NamedTuple):
    """What a commit holds, at every depth."""

    commit: str
    sha: str
    entries: Mapping[str, Entry]  # by path
    truncated: bool  # past 100,000 entries or 7 MB, only the top level is complete


def read_reference(client: Client, name: str) -> str | None:
    """Return the commit that a name such as `heads/main` points at, or None if there is none."""
    try:
        return client.get(f"git/ref/{quote(name)}", _Reference).object.sha
    except RefusedError as error:
        if error.status == 404 or is_empty_repository(error):
            return None
        raise


def is_empty_repository(error: RefusedError) -> bool:
    """Tell an empty repository from an unavailable one, which answers 409 too."""
    return error.status == 409 and error.mentions("empty")


def read_tree(client: Client, commit: str) -> Tree:
    sha = client.get(f"git/commits/{commit}", _Commit).tree.sha
    if sha == _EMPTY_TREE:
        return Tree(commit, sha, {}, truncated=False)
    listing = client.get(f"git/trees/{sha}?recursive=1", _Listing)
    entries = listing.tree
    if listing.truncated:
        entries += client.get(f"git/trees/{sha}", _Listing).tree
    return Tree(commit, sha, {entry.path: entry for entry in entries}, listing.truncated)


def read_file(client: Client, tree: Tree, path: str) -> bytes | None:
    """Return a file's content, or None if the tree has no such file."""
    if entry := tree.entries.get(path):
        return client.get(f"git/blobs/{entry.sha}", _Blob).content
    if not tree.truncated:
        return None
    url = f"{client.repository_url}/contents/{quote(path)}?ref={tree.commit}"
    try:
        return client.request("GET", url, accept=_RAW).content
    except RefusedError as error:
        if error.status == 404 and not error.mentions("no commit found"):
            return None
        raise


def create_commit(
    client: Client, parent: Tree | None, files: Mapping[str, str], message: str
) -> str:
    """A commit that adds or replaces these files. It has no effect until a branch points at it."""
    entries = [
        {"path": path, "mode": "100644", "type": "blob", "content": text}
        for path, text in files.items()
    ]
    base = {"base_tree": parent.sha} if parent and parent.entries else {}
    tree = _create(client, "git/trees", {"tree": entries, **base})
    parents = [parent.commit] if parent else []
    # With no author of ours, GitHub signs an App's commit, which some rulesets ask for.
    return _create(client, "git/commits", {"message": message, "tree": tree, "parents": parents})


def create_branch(client: Client, branch: str, commit: str) -> None:
    """Refused if the branch exists."""
    payload = {"ref": f"refs/heads/{branch}", "sha": commit}
    client.request("POST", f"{client.repository_url}/git/refs", payload)


def advance_branch(client: Client, branch: str, commit: str) -> None:
    """Refused unless the commit descends from the branch's tip, so it undoes no other write."""
    url = f"{client.repository_url}/git/refs/heads/{quote(branch)}"
    client.request("PATCH", url, {"sha": commit, "force": False})


def _create(client: Client, path: str, payload: object) -> str:
    return parse(GitObject, client.request("POST", f"{client.repository_url}/{path}", payload)).sha
