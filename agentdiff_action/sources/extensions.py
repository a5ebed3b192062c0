"""What a file's name says of it."""

import re

from agentdiff_action.readers.read import EXTENSIONS

_KNOWN = "|".join(map(re.escape, sorted(EXTENSIONS)))
_EXTENSION = re.compile(rf"(?:(?:{_KNOWN})(?:\.gz)?|(?<!\.tar)\.gz)\Z", re.IGNORECASE)


def stem(name: str) -> str:
    """Return the name without a trace's extension. Any other extension stays."""
    return _EXTENSION.sub("", name)


def extension(name: str) -> str:
    """Return the name's extension if a trace can have it, or else the empty string."""
    return name.removeprefix(stem(name)).lower()


def is_plain_json(name: str) -> bool:
    """Return whether this is a kind of file that, among traces, must be a trace itself."""
    return name.lower().endswith((".json", ".jsonl"))
