"""Narrows the repository down to the few tracked files that may hold a text."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentdiff_action.recorder.locations.templates import READ_SUFFIXES

MAX_PROBES = 160
_PROBE_CHARS = 14
_MIN_PROBE_CHARS = 6
_MAX_FILES = 200
_MAX_FILE_BYTES = 2**20
_MAX_TOTAL_BYTES = 2**22
_TIMEOUT_SECONDS = 20
# The search stops only at each probe's rarest character, which halves its time.
_COMMON_CHARACTERS = " etsrinaolfdcpmu.h(,:"
_COMMONEST_FIRST = _COMMON_CHARACTERS + "_gETNISOPARFCDLbywxvkzqj"
# Text that a source file would hold as it is: no quotes, escapes, placeholders or numbers.
_PLAIN_TEXT = re.compile(r"[^\W\d]+(?:[,.:]? [^\W\d]+)*")
# Coding agents send these in the midst of much text of their own, which the probes may all be from.
_INSTRUCTION_FILES = (
    *("*CLAUDE*.md", "*AGENTS*.md", "*GEMINI.md", "*SKILL.md", "*.claude/*", "*.cursor*"),
    *("*prompt*", "*instructions*"),
)
# Copies of what was sent, and other people's code.
_IGNORED_PATH = re.compile(
    r"(^|/)(cassettes?|__snapshots__|__recordings__|node_modules|vendor|dist)/|\.min\.js$"
)
_CASSETTE = re.compile(r"^(http_)?interactions:", re.MULTILINE)


def probes_for(text: str, count: int) -> list[str]:
    """Return up to `count` short pieces of the text, from its start to its end."""
    pieces = [
        plain[start : start + 2 * _PROBE_CHARS]
        for plain in _PLAIN_TEXT.findall(text)
        for start in range(0, len(plain), 2 * _PROBE_CHARS)
    ]
    usable = [piece for piece in pieces if len(piece) >= _PROBE_CHARS]
    usable = usable or [piece for piece in pieces if len(piece) >= _MIN_PROBE_CHARS]
    usable = [piece for piece in usable if piece.strip(_COMMON_CHARACTERS)] or usable
    if len(usable) > count:
        usable = [usable[(len(usable) - 1) * step // (count - 1)] for step in range(count)]
    return [_rarest_window(piece) for piece in usable]


def instruction_files(root: Path) -> list[str]:
    """Return the tracked files whose names say that they are meant for a model."""
    listed = os.fsdecode(_git(root, "ls-files", "-z", "--", *_INSTRUCTION_FILES) or b"").split("\0")
    named = [path for path in listed if path.endswith(READ_SUFFIXES)]
    return sorted(named, key=lambda path: path.count("/"))[:_MAX_FILES]


def files_with(root: Path, probes: Sequence[str]) -> list[str]:
    """Return the tracked files that hold any of the probes, those with the most first."""
    grep = ("grep", "--count", "-z", "-I", "--no-color", "--no-recurse-submodules")
    files = ("--", *(f"*{suffix}" for suffix in READ_SUFFIXES))
    output = _git(root, *grep, "-P", "-f", "-", *files, given=_alternation(probes))
    if output is None:  # a git without PCRE, which takes longer for each further probe
        output = _git(root, *grep, "-F", "-f", "-", *files, given="\n".join(probes))
    counts = re.findall(r"([^\0]+)\0(\d+)\n", os.fsdecode(output or b""))
    counts.sort(key=lambda found: -int(found[1]))
    return [path for path, _ in counts if not _IGNORED_PATH.search(path)][:_MAX_FILES]


def read_sources(root: Path, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each file that could be a prompt's source."""
    total_bytes = 0
    for path in paths:
        file = root / path
        try:
            if _IGNORED_PATH.search(path) or file.is_symlink() or not path.isprintable():
                continue
            size = file.stat().st_size
            if size > _MAX_FILE_BYTES or total_bytes + size > _MAX_TOTAL_BYTES:
                continue
            source = file.read_bytes().decode("utf-8-sig", errors="replace")
        except OSError:  # tracked, but deleted
            continue
        total_bytes += size
        if not _CASSETTE.search(source):
            yield path, source


def _rarest_index(text: str) -> int:
    def rarity(index: int) -> int:
        rank = _COMMONEST_FIRST.find(text[index])
        return rank if rank >= 0 else len(_COMMONEST_FIRST)

    return max(range(len(text)), key=rarity)


def _rarest_window(piece: str) -> str:
    start = min(_rarest_index(piece), max(len(piece) - _PROBE_CHARS, 0))
    return piece[start : start + _PROBE_CHARS]


def _alternation(probes: Sequence[str]) -> str:
    """Return one pattern that starts at each probe's rarest character, and then looks back."""
    branches: dict[str, list[str]] = defaultdict(list)
    for probe in probes:
        at = _rarest_index(probe)
        branches[re.escape(probe[at])].append(
            f"{re.escape(probe[at + 1 :])}(?<={re.escape(probe)})"
        )
    return "|".join(f"{first}(?:{'|'.join(rests)})" for first, rests in branches.items())


def _git(root: Path, *arguments: str, given: str = "") -> bytes | None:
    """Return git's output, or None if it failed, as it does outside a repository."""
    # In a job's container, the checkout belongs to another user, and git would refuse it.
    workspace = os.environ.get("GITHUB_WORKSPACE")
    trust = ["-c", f"safe.directory={workspace}"] if workspace else []
    try:
        finished = subprocess.run(
            ["git", *trust, *arguments],
            cwd=root,
            env=os.environ | {"LC_ALL": "C"},
            input=given.encode(errors="replace"),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return b""
    except OSError:
        return None
    return finished.stdout if finished.returncode in (0, 1) else None  # 1 is for no match
