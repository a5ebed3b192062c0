"""A digest of the repository's files, which tells whether the agent may have changed.

Git's tracked files count. Of the others only code, settings and prompts do, since the rest is
mostly what evals and people leave behind: logs, reports and earlier runs.
"""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from agentdiff_action.recorder.repository import DEPENDENCY_FOLDERS, is_environment, repository_root

_SOURCE = re.compile(
    r"""\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|sh|toml|ya?ml|j2|jinja2?|prompty?|baml)$
      | (?:prompt|instruction|system|skill|agent|claude).*\.(?:md|txt)$""",
    re.VERBOSE | re.IGNORECASE,
)
_RUN_FILE = re.compile(r"(?:^|/)\d{8}T\d{6}Z-[0-9a-f]{12}\.json$")
_MAX_WALKED_FILES = 20_000  # outside a repository, the current folder may be anything


def files_digest(runs_folder: Path) -> str:
    root, runs_folder = repository_root(), runs_folder.resolve()
    try:
        index, paths = _index_and_changed_paths(root)
    except (OSError, subprocess.CalledProcessError):
        index, paths = "", list(filter(_is_source, islice(_walk(root), _MAX_WALKED_FILES)))
    has_own_folder = root in runs_folder.parents
    runs_prefix = f"{runs_folder.relative_to(root).as_posix()}/" if has_own_folder else "/"
    return _digest(index, tuple((path, _blob_id(root / path)) for path in paths), runs_prefix)


@lru_cache(maxsize=1)  # it is taken after each repeat, and most change nothing
def _digest(index: str, changed_blobs: tuple[tuple[str, str], ...], runs_prefix: str) -> str:
    """Files count by git's ids for them, so committing them changes nothing."""
    staged = (entry.partition("\t") for entry in _entries(index))
    blobs = {path: facts.split()[1] for facts, _, path in staged} | dict(changed_blobs)
    entries = sorted(
        f"{path}\0{blob}\0"
        for path, blob in blobs.items()
        if blob and not path.startswith(runs_prefix) and not _is_run_file(path)
    )
    return hashlib.sha256(os.fsencode("".join(entries))).hexdigest()[:16]


def _index_and_changed_paths(root: Path) -> tuple[str, list[str]]:
    """Return git's listing of its index, and the files that count and differ from it."""
    listings = (["--stage"], ["--modified"], ["--others", "--exclude-standard"])
    with ThreadPoolExecutor() as pool:  # each takes a while in a large repository
        index, modified, untracked = pool.map(partial(_list_files, root), listings)
    return index, [*_entries(modified), *filter(_is_source, _entries(untracked))]


def _list_files(root: Path, options: list[str]) -> str:
    command = ["git", "ls-files", "-z", *options]
    done = subprocess.run(
        command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    return os.fsdecode(done.stdout)


def _entries(listing: str) -> list[str]:
    return listing.split("\0")[:-1]


def _walk(root: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if name not in {".git", "__pycache__", *DEPENDENCY_FOLDERS}
            and not is_environment(Path(parent, name))
        )
        yield from (Path(parent, name).relative_to(root).as_posix() for name in sorted(files))


def _is_run_file(path: str) -> bool:
    return path.endswith(".json") and _RUN_FILE.search(path) is not None


def _is_source(path: str) -> bool:
    return bool(_SOURCE.search(path)) and DEPENDENCY_FOLDERS.isdisjoint(path.split("/"))


def _blob_id(path: Path) -> str:
    """Return the id that git would give the file, or nothing if it is gone or is no file."""
    with suppress(OSError):
        if path.is_file():
            header = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
            with path.open("rb") as file:
                return hashlib.file_digest(file, lambda: header).hexdigest()
    return ""
