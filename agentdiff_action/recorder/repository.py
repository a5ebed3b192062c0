"""The repository that the command is recorded in."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentdiff_action.model.locations import Location

# Other people's code, wherever it is installed.
DEPENDENCY_FOLDERS = frozenset({"site-packages", "dist-packages", "node_modules", ".tox", ".nox"})
_PRODUCT = Path(__file__).resolve().parents[1]


def repository_root() -> Path:
    """Return the work tree that holds the current folder, or that folder if there is none."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def is_environment(folder: Path) -> bool:
    """Return whether a folder is a virtual environment, or one of conda's."""
    return any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def innermost_location(frames: Sequence[tuple[str, int]]) -> Location | None:
    """Return the last of a traceback's frames that is in the repository's own code."""
    root = repository_root()
    for file, line in reversed(frames):
        path = Path(os.path.realpath(file)) if os.path.isfile(file) else None
        if path is None or line < 1 or not path.is_relative_to(root) or _PRODUCT in path.parents:
            continue
        relative = path.relative_to(root)
        is_installed = not DEPENDENCY_FOLDERS.isdisjoint(relative.parts)
        if not is_installed and not any(is_environment(root / up) for up in relative.parents[:-1]):
            return Location(path=relative.as_posix(), line=line)
    return None
