"""Users' text stays text: every name passes through here on its way into a report."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import quote

from agentdiff_action.model.cases import LETTERS, Side
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.locations import Location

_OUR_LABELS = ("this PR", "this commit", "this change")
_LONGEST_NAME = 160
_MAX_SHORT_CASE_NAME = 24
_UP_TO_A_SEPARATOR = re.compile(r"[^\[]*(?:::|/| > )")  # but none within a test's parameters
_RENDERED_BY_GITHUB = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".csv")  # so with no lines
# Controls, the marks that reorder text, and lone surrogates, which no encoder takes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_HARMLESS = re.compile(r"[^\W_](?:[^\W_]|[ (),'+=/.-]|(?<=[^\W_])_(?=[^\W_]))*")
_STILL_LINKED = re.compile(r"www\.|(?:GH|GHSA|CVE)-|[0-9a-f]{7}|^\d+[.)](?: |$)", re.IGNORECASE)


def printable(text: str, longest: int = _LONGEST_NAME) -> str:
    """One line that a terminal and GitHub's runner both take as text."""
    line = _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[-(longest // 2) :]}"
    line = line.replace("##[", "## [")
    return f": :{line[2:]}" if line.startswith("::") else line


def markdown_code(text: str) -> str:
    """A code span is the one place where GitHub finds no mention, reference, emoji or link."""
    line = printable(text) or "(unnamed)"
    fence = backtick_fence(line, shortest=1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def markdown_name(text: str) -> str:
    """Bare if nothing in it can mean anything to GitHub, else a code span."""
    line = printable(text)
    return (
        line
        if _HARMLESS.fullmatch(line) and not _STILL_LINKED.search(line)
        else markdown_code(text)
    )


def markdown_cell(markdown: str) -> str:
    """A pipe splits a table's cell even inside a code span."""
    return markdown.replace("|", "\\|")


def backtick_fence(content: str, shortest: int) -> str:
    longest_run = max(map(len, re.findall("`+", content)), default=0)
    return "`" * max(shortest, longest_run + 1)


class Quoting(NamedTuple):
    """How one kind of output quotes names, so that each sentence is worded only once."""

    labels: Mapping[Side, str]
    name: Callable[[str], str]
    code: Callable[[str], str]
    case_prefix: str = ""  # that every case's name shares, and that is left out
    source_url: str = ""  # to which a path is added, for Markdown to link it
    max_names: int = 3  # in a list, beyond which there is only a count
    with_locations: bool = True

    def side(self, side: Side) -> str:
        return self.name(self.labels[side])

    def subject(self, side: Side) -> str:
        """Return a side's name at the start of a sentence. A user's label keeps its case."""
        label = self.labels[side]
        return self.name(f"T{label[1:]}" if label in _OUR_LABELS else label)

    def case(self, name: str) -> str:
        return self.name(name.removeprefix(self.case_prefix))

    def location(self, location: Location) -> str:
        text = self.code(f"{location.path}:{location.line}")
        is_in_repository = ".." not in location.path.split("/")
        if not self.source_url or not is_in_repository:
            return text
        path = quote(location.path, errors="replace")
        plain = "?plain=1" if location.path.lower().endswith(_RENDERED_BY_GITHUB) else ""
        return f"[{text}]({self.source_url}/{path}{plain}#L{location.line})"

    def briefer(self, max_names: int, max_name_chars: int) -> "Quoting":
        """Return a quoting for a headline, with fewer and shorter names and no locations."""
        return self._replace(
            name=lambda text: self.name(printable(text, max_name_chars)),
            code=lambda text: self.code(printable(text, max_name_chars)),
            max_names=max_names,
            with_locations=False,
        )


def plain_quoting(
    labels: Mapping[Side, str] = LETTERS, comparison: Comparison | None = None
) -> Quoting:
    """With a `comparison`, its cases' names lose the prefix that they share."""
    return Quoting(labels, printable, _plain_code, _case_prefix(comparison))


def markdown_quoting(
    labels: Mapping[Side, str] = LETTERS, comparison: Comparison | None = None
) -> Quoting:
    return Quoting(labels, markdown_name, markdown_code, _case_prefix(comparison))


def _plain_code(text: str) -> str:
    return f"`{printable(text) or '(unnamed)'}`"


def _case_prefix(comparison: Comparison | None) -> str:
    """Return the folders, file and class that all of a suite's long test ids begin with."""
    names = [outcome.name for outcome in comparison.outcomes] if comparison else []
    if not names or max(map(len, names)) <= _MAX_SHORT_CASE_NAME:
        return ""
    first, last = min(names), max(names)
    length = next((n for n, (x, y) in enumerate(zip(first, last, strict=False)) if x != y), None)
    shared = first[:length]
    prefix = _UP_TO_A_SEPARATOR.match(shared)
    return prefix[0] if prefix and prefix[0] != first else ""


def json_for_logs(document: str) -> str:
    """The same JSON, spelled so that the runner finds no `##[command]` inside a string."""
    return document.replace("##[", "#\\u0023[")


def link_target(address: str) -> str:
    """Return an address with nothing in it that could end a link."""
    return quote(address, safe=":/%")
