"""Masks what differs between two runs of one agent: dates, times, UUIDs and temporary paths."""

import os
import re
import tempfile
import time
from collections.abc import Iterator

_UNIX_TIME_RANGE_SECONDS = 400 * 86_400  # a number further from now is more likely an id

_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_TIME = r"[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d{1,9})?)?(?:\s?[AaPp][Mm])?(?:Z|[+-]\d\d:?\d\d)?"
_DATE = "|".join(
    (
        rf"{_YEAR}[-/][01]?\d[-/][0-3]?\d(?:T{_TIME})?",
        rf"[0-3]?\d[./][0-3]?\d[./]{_YEAR}",
        rf"{_YEAR}[01]\d[0-3]\d[T_-][0-2]\d[0-5]\d[0-6]\dZ?",
        rf"{_MONTH} +{_DAY}(?: {_TIME}(?: [A-Z]{{3,4}})?|,)? {_YEAR}",
        rf"{_DAY} {_MONTH},? {_YEAR}",
    )
)
_HEX = "[0-9a-fA-F]"
_UUID = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|{_HEX}{{12}}4{_HEX}{{3}}[89ab]{_HEX}{{15}}"
_UNIX_TIME = r"(?P<seconds>[12]\d{9})(?:\.\d{1,9}|(?:\d{3}){0,3})"
# Each of those values holds a clue. Searching only around clues is many times faster on prose.
_CLUE = re.compile(rf"[0-9](?:(?P<base64>[A-Za-z0-9+/]{{256,}})|:\d\d|{_HEX}{{3}})")
_MAX_VALUE_CHARS = 64

# These are sought in JSON, where a line may start after `\n`, and a backslash is doubled.
_NAME = r"[\w.@~+=-]+"
_TEMPORARY_FOLDERS = (
    r"/(?:private/)?(?:var/)?tmp",
    rf"/(?:private/)?var/folders/{_NAME}/{_NAME}/T",
    rf"[A-Za-z]:\\+Users\\+{_NAME}\\+AppData\\+Local\\+Temp",
)


class Masker:
    """Replaces each such value by its kind. A temporary file keeps its own name."""

    def __init__(self) -> None:
        self._now = time.time()
        self._values = re.compile(
            rf"(?<!\d)(?:(?P<uuid>{_UUID})|(?P<date>(?:{_WEEKDAY},? )?(?:{_DATE})(?:,? {_WEEKDAY}"
            rf"| \({_WEEKDAY}\))?)|(?P<time>{_TIME})|(?P<unix>{_UNIX_TIME}))(?!\d)"
        )
        own = list(filter(None, (tempfile.gettempdir(), os.environ.get("RUNNER_TEMP"))))
        self._path_clues = {"/tmp", "/var/folders/", "Temp", *map(os.path.basename, own)}
        folders = [re.escape(folder).replace(r"\\", r"\\+") for folder in own]
        paths = "|".join(map(_path_under, (*folders, *_TEMPORARY_FOLDERS)))
        self._paths = re.compile(rf"(?:(?<![\w.])|(?<=\\[nt]))(?:{paths})")

    def mask(self, json_text: str) -> str:
        if any(clue in json_text for clue in self._path_clues):
            json_text = self._paths.sub("<temporary>", json_text)
        parts: list[str] = []
        done = 0
        for start, end in _around_clues(json_text):
            parts += json_text[done:start], self._values.sub(self._kind_of, json_text[start:end])
            done = end
        return "".join((*parts, json_text[done:]))

    def _kind_of(self, match: re.Match[str]) -> str:
        seconds = match["seconds"]
        if seconds and abs(int(seconds) - self._now) > _UNIX_TIME_RANGE_SECONDS:
            return match[0]
        return f"<{match.lastgroup}>"


def _path_under(folder: str) -> str:
    """Return a pattern for all the folders of a path below `folder`, or for its only name."""
    separator = "/" if folder.startswith("/") else r"\\{2,}"
    return rf"{folder}(?:(?:{separator}{_NAME})+(?={separator}\w)|{separator}{_NAME})"


def _around_clues(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each stretch that may hold a value, in order."""
    start = end = 0
    for clue in _CLUE.finditer(text):
        if clue["base64"]:
            continue
        if clue.start() - _MAX_VALUE_CHARS > end:
            yield start, end
            start = clue.start() - _MAX_VALUE_CHARS
        end = clue.end() + _MAX_VALUE_CHARS
    yield start, end
