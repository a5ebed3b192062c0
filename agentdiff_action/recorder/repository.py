"""The repository that the command is recorded in."""

from pathlib import Path


def repository_root() -> Path:
    """Return the work tree that holds the current folder, or that folder if there is none."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
