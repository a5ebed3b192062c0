"""Where a recording's folder keeps the model's replies. `record` reads this without the API."""

from pathlib import Path

SUFFIX = ".replies"


def files_in(folder: Path, suffix: str = SUFFIX) -> list[Path]:
    """Return a recording's files of one kind, at any depth, as when artifacts were downloaded.

    Hidden folders hold what a later recording set aside. A link could lead to any other file.
    """
    return [
        path
        for path in sorted(folder.rglob(f"*{suffix}"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not path.is_symlink()
    ]
