"""Masks what differs between two runs of one agent: dates, times, UUIDs and temporary paths."""

import os
import re
import tempfile
import time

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

# These are sought in JSON, where a line may start after `\n`, and a backslash is doubled.
_SEPARATOR = r"(?:/|\\+)"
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
        own = filter(None, (tempfile.gettempdir(), os.environ.get("RUNNER_TEMP")))
        folders = [re.escape(folder).replace(r"\\", r"\\+") for folder in own]
        self._paths = re.compile(
            rf"(?:(?<![\w.])|(?<=\\[nt]))(?:{'|'.join((*folders, *_TEMPORARY_FOLDERS))})"
            rf"(?:(?:{_SEPARATOR}{_NAME})+(?=/\w|\\\\+\w)|{_SEPARATOR}{_NAME})"
        )

    def mask(self, json_text: str) -> str:
        return self._values.sub(self._kind_of, self._paths.sub("<temporary>", json_text))

    def _kind_of(self, match: re.Match[str]) -> str:
        seconds = match["seconds"]
        if seconds and abs(int(seconds) - self._now) > _UNIX_TIME_RANGE_SECONDS:
            return match[0]
        return f"<{match.lastgroup}>"
