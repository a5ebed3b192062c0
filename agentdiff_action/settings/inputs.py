"""The options, checked once, for the library, the CLI and the Action alike."""

import os
import re
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, get_args

from msgspec import Struct, field

from agentdiff_action.errors import SettingError
from agentdiff_action.model.cases import Side
from agentdiff_action.model.formats import FORMAT_NAMES
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.rules import DEFAULT_WATCH, GateName, Rules, Tolerance
from agentdiff_action.settings.budget import parse_budget
from agentdiff_action.settings.tolerance import parse_tolerance

CommentMode = Literal["always", "on-failure", "never"]


class Settings(Struct, frozen=True, kw_only=True):
    agent_a: str = ""
    agent_b: str = ""
    cases: str = ""
    agents: str = ""
    label_a: str = "A"
    label_b: str = "B"
    working_directory: Path = field(default_factory=Path)
    format: str = ""
    case_from: str = ""
    watch: tuple[MeasureName, ...] = ()  # empty unless it is given
    budget: Mapping[MeasureName, float] = {}
    tolerance: Mapping[MeasureName, Tolerance] = field(default_factory=lambda: parse_tolerance(""))
    fail_on: tuple[GateName, ...] = ("error", "over-budget")
    prices: str = ""
    workers: int | None = None
    template: Path | None = None
    report_dir: Path | None = None

    @classmethod
    def input_names(cls) -> list[str]:
        return [name.replace("_", "-") for name in cls.__struct_fields__]

    @classmethod
    def parse(cls, typed: Mapping[str, str | None]) -> Self:
        """From text, under the inputs' own names. An empty value means the default."""
        values, faults = {}, []
        for name in cls.input_names():
            if text := textwrap.dedent(typed.get(name) or "").strip():
                try:
                    values[name.replace("-", "_")] = parse_input(name, text)
                except SettingError as fault:
                    faults.append(str(fault))
        if faults:
            raise SettingError("; ".join(faults))
        settings = cls(**values)
        settings.check_sides()
        if settings.label_a == settings.label_b:
            raise SettingError(f"label-a and label-b: both are {settings.label_a!r}; use two names")
        if not os.path.isdir(settings.working_directory):  # it never raises
            raise SettingError(
                f"working-directory: {str(settings.working_directory)!r} is not a folder; "
                "use one that exists"
            )
        return settings

    @property
    def labels(self) -> dict[Side, str]:
        return {"a": self.label_a, "b": self.label_b}

    @property
    def rules(self) -> Rules:
        return Rules(
            tolerance=self.tolerance,
            watch=self.watch or DEFAULT_WATCH,
            watch_is_given=bool(self.watch),
            budget=self.budget,
            fail_on=self.fail_on,
        )

    def check_sides(self) -> None:
        sides = {"agent-a": self.agent_a, "agent-b": self.agent_b}
        if self.cases and any(sides.values()):
            raise SettingError("cases: give either cases, or agent-a and agent-b, but not both")
        if self.agents and (self.cases or any(sides.values())):
            raise SettingError("agents: give it alone, without agent-a, agent-b or cases")
        missing = [name for name, value in sides.items() if not value]
        if missing and not (self.cases or self.agents):
            raise SettingError(
                f"{' and '.join(missing)}: no value; give a file, a folder or a pattern for each "
                "side, or list the cases in cases"
            )


class ActionSettings(Settings, frozen=True, kw_only=True):
    data_branch: str = ""
    baseline: str = ""
    comment: CommentMode = "always"
    comment_key: str = "default"
    pr_number: int | None = None
    job_summary: bool = True
    github_token: str = ""

    def check_sides(self) -> None:
        if self.agents and self.data_branch:
            raise SettingError(
                "data-branch: it keeps one agent's runs, so it cannot go with agents"
            )
        if self.baseline and not self.data_branch:
            raise SettingError("baseline: it names stored runs, so it needs data-branch")
        if self.baseline and (self.agent_a or self.cases):
            raise SettingError("baseline: give either baseline, or A's traces, but not both")
        if not (self.data_branch and self.agent_b and not self.cases):
            super().check_sides()

    def __repr__(self) -> str:
        return "<ActionSettings>"  # the token must reach no traceback


def parse_input(name: str, text: str) -> Any:
    parser = _PARSERS.get(name, str)
    try:
        return parser(text)
    except _NotAllowedError as allowed:
        shown = "the value" if name == "github-token" else repr(text)
        raise SettingError(f"{name}: {shown} is not allowed; use {allowed}") from None


class _NotAllowedError(Exception):
    """Its message says what is allowed."""


def _one_of(choices: tuple[str, ...]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise _NotAllowedError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return text.lower()

    return parse


def _from_one_up(allowed: str) -> Callable[[str], int]:
    def parse(text: str) -> int:
        number = re.fullmatch(r"\+?0*([1-9][0-9]{0,17})(?:\.0*)?", text.replace("_", ""))
        if not number:
            raise _NotAllowedError(allowed)
        return int(number[1])

    return parse


def _words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"[^\s,]+", text.lower())))


def _gates(text: str) -> tuple[str, ...]:
    words = _words(text)
    if words == ("never",):
        return ()
    if not words or not set(words) <= set(get_args(GateName)):
        raise _NotAllowedError(f"any of {', '.join(get_args(GateName))}, or never alone")
    return words


def _measures(text: str) -> tuple[str, ...]:
    words = _words(text.replace("_", "-"))
    if not words or not set(words) <= set(MEASURES):
        raise _NotAllowedError(f"any of {', '.join(MEASURES)}")
    return words


def _switch(text: str) -> bool:
    if text.lower() in ("true", "yes", "on", "1", "t", "y"):
        return True
    if text.lower() in ("false", "no", "off", "0", "f", "n"):
        return False
    raise _NotAllowedError("true or false")


def _comment_key(text: str) -> str:
    if len(text) > 200:
        raise _NotAllowedError("at most 200 characters")
    return text


def _token(text: str) -> str:
    if not re.fullmatch("[!-~]+", text):
        raise _NotAllowedError("a token, with no spaces or line breaks")
    return text


# An input that is not listed is plain text.
_PARSERS: Mapping[str, Callable[[str], object]] = {
    "working-directory": Path,
    "format": _one_of(FORMAT_NAMES),
    "watch": _measures,
    "budget": parse_budget,
    "tolerance": parse_tolerance,
    "fail-on": _gates,
    "workers": _from_one_up("a whole number from 1 up"),
    "template": Path,
    "report-dir": Path,
    "comment": _one_of(get_args(CommentMode)),
    "comment-key": _comment_key,
    "pr-number": _from_one_up("a pull request's number, such as 12"),
    "job-summary": _switch,
    "github-token": _token,
}
