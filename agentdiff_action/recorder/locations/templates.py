"""Reads a file as the texts that it could send: its string literals, or all of its prose.

Texts are compared by their letters and digits alone. That makes quotes, escapes, indentation, line
breaks and concatenation irrelevant, in any language, with no parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

_PYTHON = (".py",)
_C_LIKE = (
    ".ts",
    ".tsx",
    ".mts",
    ".cts",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".go",
    ".rs",
    ".java",
    ".kt",
)
_DATA = (".yaml", ".yml", ".toml", ".sh")
_PROSE = (".md", ".mdc", ".mdx", ".txt", ".rst", ".xml", ".prompt", ".prompty", ".baml", "rules")
_TEMPLATES = (".j2", ".jinja", ".jinja2", ".hbs", ".mustache", ".liquid", ".njk", ".tmpl", ".tpl")
CODE_SUFFIXES = _PYTHON + _C_LIKE
READ_SUFFIXES = (*CODE_SUFFIXES, ".json", *_DATA, *_PROSE, *_TEMPLATES)

_ONE_LINE_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_TRIPLE_QUOTED = r'""".*?(?<!\\)"""' + r"|'''.*?(?<!\\)'''"
_BACKTICKED = r"`(?:\\.|\$\{(?:[^{}]|\{[^{}]*+\})*+\}|[^`\\])*+`"
_PYTHON_TOKEN = re.compile(rf"#[^\n]*|(?P<string>{_TRIPLE_QUOTED}|{_ONE_LINE_STRING})", re.DOTALL)
_C_LIKE_TOKEN = re.compile(
    rf"//[^\n]*|/\*.*?\*/|(?P<string>{_TRIPLE_QUOTED}|{_BACKTICKED}|{_ONE_LINE_STRING})", re.DOTALL
)
# What may stand between two literals of one text: `+`, a comma, a comment, a string's prefix.
_JOINT = re.compile(r"(?:[\s+,\\]|(?:#|//)[^\n]*)*+[rRfFbBuU]{0,2}")
_RAW_PREFIXES = ("r", "rf", "raw")
_APPENDED_VALUE = re.compile(r"\s*\+")
_PLACEHOLDER = re.compile(
    r"(\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|\$?\{[^{}]{0,200}\}|%(?:\(\w+\))?[sd]\b|\$[A-Za-z_]\w*)"
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt\\])")
_DATA_KEY = re.compile(r"^[\s-]*[\w.-]+\s*[:=]", re.ASCII)
_NO_LETTER = re.compile(r"[\W_]+")


class Fragment(NamedTuple):
    """A part of one line: fixed text, or a placeholder for a value."""

    line: int
    letters: str
    chars: int
    is_placeholder: bool = False


@dataclass(frozen=True, eq=False)
class Template:
    """Fragments that are sent in this order, if at all."""

    path: str
    fragments: tuple[Fragment, ...]


def letters_of(text: str) -> str:
    return _NO_LETTER.sub("", text)


def templates_in(path: str, source: str) -> list[Template]:
    suffix = PurePosixPath(path).suffix
    if suffix in (*CODE_SUFFIXES, ".json"):
        token = _PYTHON_TOKEN if suffix in _PYTHON else _C_LIKE_TOKEN
        return [Template(path, tuple(group)) for group in _literal_groups(source, token) if group]
    fragments: list[Fragment] = []
    for number, line in enumerate(source.split("\n"), 1):
        if suffix in _DATA:
            key = _DATA_KEY.match(line)
            key_end = key.end() if key else 0
            fragments += _fragments_of(number, line[:key_end])
            line = _unescaped(line[key_end:])
        fragments += _fragments_of(number, line)
    return [Template(path, tuple(fragments))]


def _literal_groups(source: str, token: re.Pattern[str]) -> Iterator[list[Fragment]]:
    """Yield the fragments of each run of string literals that are joined together."""
    group: list[Fragment] = []
    line, counted_to, previous_end = 1, 0, 0
    for literal in token.finditer(source):
        if literal["string"] is None:
            continue
        start = literal.start()
        if not _JOINT.fullmatch(source, previous_end, start):
            yield _closed(group, source, previous_end)
            group = []
        line += source.count("\n", counted_to, start)
        counted_to, previous_end = start, literal.end()
        is_raw = source[max(start - 3, 0) : start].lower().endswith(_RAW_PREFIXES)
        for number, text in enumerate(literal[0].strip("\"'`").split("\n"), line):
            group += _fragments_of(number, text if is_raw else _unescaped(text))
    yield _closed(group, source, previous_end)


def _closed(group: list[Fragment], source: str, end: int) -> list[Fragment]:
    """Return the group, ending in a placeholder if the code goes on to add a value to it."""
    if group and _APPENDED_VALUE.match(source, end):
        return [*group, Fragment(group[-1].line, "", 0, is_placeholder=True)]
    return group


def _fragments_of(line: int, text: str) -> Iterator[Fragment]:
    for index, piece in enumerate(_PLACEHOLDER.split(text)):
        is_placeholder = index % 2 == 1
        letters = letters_of(piece)
        if letters or is_placeholder:
            yield Fragment(line, letters, len(piece.strip()), is_placeholder)


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        digits = "".join(escape.groups(""))
        return chr(int(digits, 16)) if digits else " "

    return _ESCAPE.sub(character, text)
