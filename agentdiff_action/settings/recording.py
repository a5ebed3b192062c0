"""The inputs of `record`, for the CLI and the record action alike.

They are parsed without pydantic, since installing it would triple the time that the record action
takes to start.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

from msgspec import Struct

from agentdiff_action.errors import SettingError

LiveMode = Literal["changed", "never", "always"]

_MAX_QUOTED_CHARS = 200
_MAX_KEY_CHARS = 200
_TRUE = ("true", "yes", "on", "1", "t", "y")
_FALSE = ("false", "no", "off", "0", "f", "n")


class RecordSettings(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...]
    path: Path = Path("agentdiff-runs")
    repeat: int = 1
    case: str | None = None
    ignore_model: tuple[str, ...] = ()
    proxy: bool = False
    proxy_host: tuple[str, ...] = ()
    store_replies: bool = False
    replay: Path | None = None
    data_branch: str = ""
    comment_key: str = "default"
    live: LiveMode = "changed"
    max_cost: float | None = None  # in US dollars

    @classmethod
    def input_names(cls) -> list[str]:
        return [name.replace("_", "-") for name in cls.__struct_fields__ if name != "command"]

    @classmethod
    def parse(cls, command: Sequence[str], typed: Mapping[str, str | None]) -> Self:
        """Parse the text of the inputs, by their names. An empty one gets its default."""
        values = {}
        for name, text in typed.items():
            if text := (text or "").strip():
                values[name.replace("-", "_")] = _parse_input(name, text)
        settings = cls(command=tuple(command), **values)
        settings._check_together()
        return settings

    @property
    def uses_proxy(self) -> bool:
        return self.proxy or bool(self.proxy_host)

    def _check_together(self) -> None:
        if self.replay and self.data_branch:
            raise SettingError("give either it or data-branch, but not both", setting="replay")
        if self.replay and os.path.realpath(self.replay) == os.path.realpath(self.path):
            raise SettingError(
                "it is the folder that is recorded into; record into another", setting="replay"
            )
        if self.live == "never" and not (self.replay or self.data_branch):
            raise SettingError(
                "never needs stored replies; give data-branch, or --replay in the CLI",
                setting="live",
            )


def _parse_input(name: str, text: str) -> Any:
    try:
        return _PARSERS.get(name, str)(text)
    except ValueError as problem:
        raise SettingError(f"{text[:_MAX_QUOTED_CHARS]!r} {problem}", setting=name) from None


def _count(text: str) -> int:
    number = re.fullmatch(r"\+?0*([1-9][0-9]{0,8})(?:\.0*)?", text)
    if not number:
        raise ValueError("is not a whole number from 1 up")
    return int(number[1])


def _switch(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ValueError("is not allowed; use true or false")
    return text.lower() in _TRUE


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split("[,\n]", text))))


def _live_mode(text: str) -> str:
    if text.lower() not in get_args(LiveMode):
        raise ValueError("is not allowed; use changed, never or always")
    return text.lower()


def _comment_key(text: str) -> str:
    if len(text) > _MAX_KEY_CHARS:
        raise ValueError(f"is not allowed; use at most {_MAX_KEY_CHARS} characters")
    return text


def _dollars(text: str) -> float:
    from agentdiff_action.settings.amounts import AmountError, amounts_in  # it needs pydantic

    hint = "write one amount above 0, such as 2, 0.50 USD or '$0.50'"
    try:
        amounts = [each.value_for("cost") for each in amounts_in(f"cost={text}", hint)]
    except AmountError as error:
        raise ValueError(str(error)) from None
    if len(amounts) != 1 or not amounts[0]:
        raise ValueError(f"is not allowed; {hint}")
    return amounts[0]


# An input that is not listed is plain text.
_PARSERS: Mapping[str, Callable[[str], object]] = {
    "path": Path,
    "repeat": _count,
    "ignore-model": _items,
    "proxy": _switch,
    "proxy-host": _items,
    "store-replies": _switch,
    "replay": Path,
    "comment-key": _comment_key,
    "live": _live_mode,
    "max-cost": _dollars,
}
