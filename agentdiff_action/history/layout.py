"""The data branch's paths and index. Users' branches hold these, so a change needs a version."""

import hashlib
import re
from collections.abc import Iterable
from typing import Annotated

import msgspec

from agentdiff_action.model.history import CaseFigures

VERSION = 1
FOLDER = f"agentdiff-v{VERSION}"
INDEXED_COMMITS = 30
_MAX_INDEX_BYTES = 5_000_000  # every job reads it, and it is sent along with each commit's runs
_MAX_FIGURE = 1e20  # as in a run file
README_PATH = "README.md"
README = f"""\
# Stored agent runs

agentdiff-action keeps the default branch's runs here, to compare pull requests with and to show
trends. They hold names and numbers, and no prompt, argument or result.

| Path | Holds |
| --- | --- |
| `{FOLDER}/KEY/AB/COMMIT.json` | A commit's runs under a `comment-key`; `AB` is how its id begins |
| `{FOLDER}/KEY/index.json` | The figures of that key's last {INDEXED_COMMITS} commits |

Do not merge this branch or add files to it. You may delete old runs, or the whole branch.
"""

_PLAIN_KEY = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")
_VERSIONED_FOLDER = re.compile(r"agentdiff-v(\d{1,9})(/|\Z)")
_OWN_FOLDER = re.compile(rf"{FOLDER}(/[a-z0-9._-]+(/[0-9a-f]{{2}})?)?")
_OWN_FILE = re.compile(rf"{FOLDER}/[a-z0-9._-]+/(index|[0-9a-f]{{2}}/[0-9a-f]{{40,64}})\.json")

_CommitId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40,64}\Z")]


class IndexEntry(msgspec.Struct, frozen=True, kw_only=True):
    commit: _CommitId
    date: str  # orders the index, so that an old commit's re-run pushes no newer one out
    previous: _CommitId | None  # its nearest stored ancestor when it was stored
    measuring_rules: int  # the oldest among its runs
    figures: CaseFigures


class _Index(msgspec.Struct, frozen=True, kw_only=True):
    commits: list[IndexEntry]  # oldest first


def key_folder(key: str) -> str:
    return f"{FOLDER}/{_key_name(key)}"


def replies_prefix(key: str) -> str:
    """Return how the references to a key's replies begin, below `refs/`. A commit's id follows."""
    return f"agentdiff/replies/{_key_name(key)}/"


def runs_path(key: str, commit: str) -> str:
    """Return the path of a commit's runs. Sub-folders keep small the tree that a write changes."""
    return f"{key_folder(key)}/{commit[:2]}/{commit}.json"


def index_path(key: str) -> str:
    return f"{key_folder(key)}/index.json"


def is_own(path: str, *, is_folder: bool) -> bool:
    if is_folder:
        return _OWN_FOLDER.fullmatch(path) is not None
    return path == README_PATH or _OWN_FILE.fullmatch(path) is not None


def newest_version(paths: Iterable[str]) -> int | None:
    """Return the newest layout version among the paths, or None if no release wrote here."""
    matches = (_VERSIONED_FOLDER.match(path) for path in paths)
    return max((int(match[1]) for match in matches if match), default=None)


def decode_index(data: bytes) -> list[IndexEntry]:
    """Parse an index, or raise `ValueError` if it is damaged."""
    entries = msgspec.json.decode(data, type=_Index).commits[-INDEXED_COMMITS:]
    if not all(_in_range(entry.figures) for entry in entries):
        raise ValueError("a figure is out of range")
    return entries


def index_with(index: Iterable[IndexEntry], new: IndexEntry) -> str:
    """Return the index's text with this entry added: a line a commit, for a readable diff."""
    by_commit = {entry.commit: entry for entry in (*index, new)}
    kept = sorted(by_commit.values(), key=lambda entry: entry.date)[-INDEXED_COMMITS:]
    lines = [msgspec.json.encode(entry) for entry in kept]
    while len(lines) > 2 and sum(map(len, lines)) > _MAX_INDEX_BYTES:
        del lines[0]  # a very large suite gets a shorter trend
    return '{"commits": [\n' + b",\n".join(lines).decode() + "\n]}\n"


def _key_name(key: str) -> str:
    """Return a short name that is unique to the key, even where case is ignored."""
    if _PLAIN_KEY.fullmatch(key):
        return key
    readable = "-".join(re.findall("[a-z0-9]+", key.lower()))[:40] or "key"
    digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{readable}.{digest}"


def _in_range(figures: CaseFigures) -> bool:
    for by_measure in figures.values():
        for measure, values in by_measure.items():
            minimum = -_MAX_FIGURE if measure == "score" else 0
            if not all(minimum <= value <= _MAX_FIGURE for value in values):
                return False
    return True
