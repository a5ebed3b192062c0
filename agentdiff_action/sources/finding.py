"""A file, a folder or a pattern → the trace files that it means, each with a case's name."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.errors import OUTSIDE_WORKSPACE
from agentdiff_action.readers.formats.claude_code import is_subagent_log
from agentdiff_action.readers.harnesses.common import normal
from agentdiff_action.readers.harnesses.folders import CONVERSATION_STATE, side_files
from agentdiff_action.sources.extensions import is_plain_json, stem
from agentdiff_action.sources.listing import Listing
from agentdiff_action.sources.patterns import (
    CASE,
    case_name,
    compile_pattern,
    is_pattern,
    literals,
)

_OUR_FILES = re.compile(r"report\.md|report\.html|.*\.replies")  # written beside traces

_log = logging.getLogger(__name__)


class Found(NamedTuple):
    name: str
    path: Path


class Matches(Struct, frozen=True, kw_only=True, eq=False):
    typed: str = ""  # without `#AGENT`
    agent: str = ""
    files: Sequence[Found] = ()  # in name order
    skipped: Sequence[Path] = ()  # files that are no traces
    is_one_file: bool = False
    allows_repeats: bool = False
    specificity: int = 0  # how much of the path is spelled out


class TraceFinder:
    """Finds files under `root`, and lists no folder twice for the same kind of pattern."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[tuple[Path, int | None, tuple[str, ...]], Listing] = {}
        self._found: dict[str, Matches] = {}

    def find(self, typed: str) -> Matches:
        """Find a file, a folder or a pattern. A path that exists is taken literally first."""
        if typed not in self._found:
            self._found[typed] = _with_agent(typed, self._matches)
        return self._found[typed]

    def find_literally(self, typed: str) -> Matches:
        """Find a file or a folder. One that holds no trace is left for the reader to refuse."""
        if typed not in self._found:
            matches = _with_agent(typed, self._existing)
            self._found[typed] = matches if matches.files else one_file(typed, self._root)
        return self._found[typed]

    def _matches(self, typed: str) -> Matches:
        parts = Path(typed).parts
        fixed = next((n for n, part in enumerate(parts) if is_pattern(part)), None)
        if fixed is None or os.path.lexists(self._root / typed):
            return self._existing(typed)
        segments = [normal(part) for part in parts[fixed:]]
        if segments[-1] == "**":
            segments.append("*")
        wildcards = len(typed) - sum(map(len, literals(typed)))
        return replace(
            self._search(self._root.joinpath(*parts[:fixed]), segments),
            typed=typed,
            allows_repeats=CASE in typed,
            specificity=_length(self._root / typed) - wildcards,
        )

    def _existing(self, typed: str) -> Matches:
        path = self._root / typed
        if not typed or not os.path.isdir(path):  # unlike `Path`, it never raises
            return one_file(typed, self._root) if os.path.lexists(path) else Matches(typed=typed)
        matches = replace(self._search(path, ["**", "*"]), typed=typed, specificity=_length(path))
        if len(matches.files) == 1 and matches.files[0].path == path / CONVERSATION_STATE:
            return replace(one_file(f"{typed}/{CONVERSATION_STATE}", self._root), typed=typed)
        return matches

    def _search(self, base: Path, segments: list[str]) -> Matches:
        pattern = compile_pattern(segments)
        entries = self._listing(base, segments).candidates(literals("/".join(segments)))
        matched = {e.on_disk: match for e in entries if (match := pattern.fullmatch(e.name))}
        roles = side_files(base, list(matched))
        plain_stems = {stem(name) for name in matched if is_plain_json(name) and name not in roles}
        # A pattern that leaves the extension open still means trace files only.
        any_extension = not literals(segments[-1])[-1]
        files, skipped = [], []
        for name, match in matched.items():
            path, bare = base / name, stem(name)
            if (
                roles.get(name) == "part"
                or is_subagent_log(path)
                or _OUR_FILES.fullmatch(path.name)
            ):
                _log.debug("%s is no run of its own", path)
                continue
            is_second_copy = bare in plain_stems and not is_plain_json(name)
            if name in roles or is_second_copy or (any_extension and bare == name):
                skipped.append(path)
                continue
            if path.name == CONVERSATION_STATE:  # its folder is the run
                bare = bare.rpartition("/")[0] or bare
            files.append(Found(case_name(match, len(normal(bare))), path))
        files.sort(key=lambda file: (file.name, str(file.path)))
        return Matches(files=files, skipped=sorted(skipped))

    def _listing(self, base: Path, segments: list[str]) -> Listing:
        depth = None if "**" in segments else len(segments)
        dotted = tuple(segment for segment in segments if segment.startswith("."))
        key = base, depth, dotted
        if key not in self._listings:
            self._listings[key] = Listing(base, depth, [compile_pattern([s]) for s in dotted])
        return self._listings[key]


def one_file(typed: str, root: Path) -> Matches:
    """Match a file that is named outright. If it is missing, reading it gives the error."""
    path = root / typed
    name = stem(path.name)
    if path.name == CONVERSATION_STATE:
        name = os.path.basename(os.path.abspath(path.parent))
    files = [Found(normal(name), path)]
    return Matches(typed=typed, files=files, is_one_file=True, specificity=_length(path))


def without_claimed(ours: Matches, by: Iterable[Matches]) -> Matches:
    """Drop the files that a more specific side matches too, unless it picks another agent."""
    closer = (
        theirs
        for theirs in by
        if theirs.specificity > ours.specificity and theirs.agent == ours.agent
    )
    return without_paths(ours, {path for theirs in closer for path in absolute_paths(theirs)})


def without_paths(matches: Matches, unwanted: Set[str]) -> Matches:
    """Drop the files whose absolute paths are `unwanted`."""
    if not unwanted:
        return matches
    kept = [file for file in matches.files if os.path.abspath(file.path) not in unwanted]
    return replace(matches, files=kept)


def absolute_paths(matches: Matches) -> set[str]:
    return {os.path.abspath(file.path) for file in matches.files}


def no_match(typed: str, root: Path) -> str:
    """Return the message for a side that matches no trace."""
    hint = "give a file, a folder of traces such as .json or .jsonl files, or a pattern"
    if Path(typed).is_absolute() or typed.startswith(".."):
        hint += OUTSIDE_WORKSPACE
    elif "\n" in typed or "," in typed:
        hint += " (only one: for several, use `cases`)"
    where = "" if root == Path() else f" under {str(root)!r}"
    return f"{typed!r} matches no trace file{where}; {hint}"


def _with_agent(typed: str, find: Callable[[str], Matches]) -> Matches:
    """Split off `#AGENT`. Both parts may hold `#`, so the longest path that finds a file wins."""
    whole = find(typed)
    path = typed
    while not whole.files and (path := path.rpartition("#")[0]):
        if (matches := find(path)).files:
            return replace(matches, agent=typed.removeprefix(f"{path}#"))
    return whole


def _length(path: Path) -> int:
    return len(os.path.abspath(path))  # links must not be resolved
