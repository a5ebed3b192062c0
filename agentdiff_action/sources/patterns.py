"""Patterns of paths: `*`, `**`, `?`, `[a-z]` and `{case}`."""

import re
from collections.abc import Sequence

from agentdiff_action.errors import SettingError

CASE = "{case}"

_ONE_WILDCARD = re.compile(r"\*+|\?|\[!?[^\]/]+\]")
_WILDCARD = re.compile(rf"(\{{case\}}|(?:{_ONE_WILDCARD.pattern})+)")


def is_pattern(typed: str) -> bool:
    return _WILDCARD.search(typed) is not None


def literals(typed: str) -> list[str]:
    """Return the text between the wildcards. The last is empty if a wildcard ends the pattern."""
    return _WILDCARD.split(typed)[::2]


def compile_pattern(segments: Sequence[str]) -> re.Pattern[str]:
    """Return a regular expression with one group for each run of wildcards."""
    regex = ""
    for segment in segments:
        if segment == "**":
            regex += "(?:(.+)/)?"
            continue
        for position, piece in enumerate(_WILDCARD.split(segment)):
            if position % 2 == 0:
                regex += re.sub(r"(?i)\\\.jsonl?\Z", r"(?i:\g<0>)", re.escape(piece))
            elif piece == CASE:
                regex += "(?P=case)" if "(?P<case>" in regex else "(?P<case>[^/]+)"
            else:
                regex += f"({_ONE_WILDCARD.sub(_wildcard_regex, piece)})"
        regex += "/"
    try:
        return re.compile(regex.removesuffix("/"), re.DOTALL)
    except re.error:
        raise SettingError(
            f"{'/'.join(segments)!r} has a [...] that is not a valid range"
        ) from None


def case_name(match: re.Match[str], stem_length: int) -> str:
    """Return what `{case}` matched, or else all wildcards, without the file's extension."""
    groups = ["case"] if "case" in match.re.groupindex else range(1, match.re.groups + 1)
    pieces = (match.string[match.start(g) : min(match.end(g), stem_length)] for g in groups)
    return "/".join(filter(None, pieces)) or "(unnamed)"


def _wildcard_regex(wildcard: re.Match[str]) -> str:
    token = wildcard[0]
    if token[0] != "[":
        return "[^/]" if token == "?" else "[^/]*?"  # lazy, so that {case} takes all that it can
    members = "".join(c if c == "-" else re.escape(c) for c in token[1:-1].removeprefix("!"))
    return f"[^/{members}]" if token[1] == "!" else f"[{members}]"
