"""The inputs of a comparison."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from agentdiff_action.errors import SettingError
from agentdiff_action.model.cases import LETTERS, Side
from agentdiff_action.model.causes import Rates
from agentdiff_action.model.formats import FormatName
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.rules import DEFAULT_WATCH, GateName, Rules, TemplateFile, Tolerance
from agentdiff_action.processes import Processes
from agentdiff_action.settings.budget import parse_budget
from agentdiff_action.settings.file_inputs import (
    ListedCase,
    load_agents,
    load_cases,
    load_prices,
    load_template,
)
from agentdiff_action.settings.inputs import FromText, Inputs, input_name
from agentdiff_action.settings.tolerance import parse_tolerance

_ALLOWED_GATES = f"recommended, any of {', '.join(get_args(GateName))}, or never alone"
_RECOMMENDED_GATES = ("error", "over-budget", "regression", "growth", "spike")
_RECOMMENDED_DEFAULTS = {"watch": "cost, bad-runs", "tolerance": "5%"}


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,]+", input_name(text)))) or [text]


def _gate_names(text: str) -> list[str]:
    words = _words(text)
    if words == ["never"]:
        return []
    expanded = (_RECOMMENDED_GATES if word == "recommended" else [word] for word in words)
    return list(dict.fromkeys(chain.from_iterable(expanded)))


def _existing_folder(text: str) -> Path:
    if not os.path.isdir(text):  # unlike `Path.is_dir`, it never raises
        raise ValueError(f"{text!r} is not a folder; use one that exists")
    return Path(text)


def _from_file(loader: Callable[[str, Path], object]) -> FromText:
    return FromText(loader, may_name_a_file=True)


@dataclass(frozen=True, kw_only=True)
class Settings(Inputs):
    """The inputs that the CLI and the Action share."""

    agent_a: str = ""
    agent_b: str = ""
    cases: Annotated[tuple[ListedCase, ...], _from_file(load_cases)] = ()
    # Each agent's traces by its label, or one side that holds all the agents.
    agents: Annotated[dict[str, str] | str, _from_file(load_agents)] = ""
    label_a: str = ""
    label_b: str = ""
    working_directory: Annotated[Path, FromText(_existing_folder)] = Path()
    format: Annotated[FormatName | None, FromText(str.lower)] = None
    case_from: str = ""
    watch: Annotated[tuple[MeasureName, ...], FromText(_words)] = field(
        default=(), metadata={"description": f"any of {', '.join(MEASURES)}"}
    )
    budget: Annotated[Mapping[MeasureName, int | float], FromText(parse_budget)] = field(
        default_factory=dict
    )
    tolerance: Annotated[Mapping[MeasureName, Tolerance], FromText(parse_tolerance)] = field(
        default_factory=lambda: dict.fromkeys(MEASURES, Tolerance())
    )
    fail_on: Annotated[tuple[GateName, ...], FromText(_gate_names)] = field(
        default=("error", "over-budget"), metadata={"description": _ALLOWED_GATES}
    )
    prices: Annotated[Mapping[str, Rates], _from_file(load_prices)] = field(default_factory=dict)
    workers: int | None = field(
        default=None, metadata={"ge": 1, "description": "a whole number from 1 up"}
    )
    template: Annotated[TemplateFile | None, _from_file(load_template)] = None
    report_dir: Path | None = None
    data_branch: str = ""

    @property
    def labels(self) -> dict[Side, str]:
        return {"a": self.label_a or LETTERS["a"], "b": self.label_b or LETTERS["b"]}

    @property
    def rules(self) -> Rules:
        return Rules(
            tolerance=self.tolerance,
            watch=self.watch or DEFAULT_WATCH,
            watch_is_given=bool(self.watch),
            budget=self.budget,
            prices=self.prices,
            fail_on=self.fail_on,
        )

    def processes(self) -> Processes:
        return Processes.available(self.workers)

    def with_default_labels(self, a: str, b: str) -> Self:
        """Return a copy with these labels in place of those not given, unless they would clash."""
        relabelled = replace(self, label_a=self.label_a or a, label_b=self.label_b or b)
        return self if relabelled.label_a == relabelled.label_b else relabelled

    @classmethod
    def _with_implied(cls, given: dict[str, str]) -> dict[str, str]:
        """Fill in an empty `watch` and `tolerance` under `fail-on: recommended`, as if typed."""
        is_recommended = "recommended" in _words(given.get("fail-on", ""))
        return _RECOMMENDED_DEFAULTS | given if is_recommended else given

    def _check_together(self) -> None:
        self._check_sides()
        if self.labels["a"] == self.labels["b"]:
            problem = f"{self.labels['a']!r} is label-b too; use two names"
            raise SettingError(problem, setting="label-a")

    def _check_sides(self) -> None:
        if self.agents and self.data_branch:
            problem = "it keeps one agent's runs, so it cannot go with agents"
            raise SettingError(problem, setting="data-branch")
        sides = {"agent-a": self.agent_a or self.data_branch, "agent-b": self.agent_b}
        if self.cases and (self.agent_a or self.agent_b):
            problem = "give either cases, or agent-a and agent-b, but not both"
            raise SettingError(problem, setting="cases")
        if self.agents and (self.cases or any(sides.values())):
            raise SettingError("give it alone, without agent-a, agent-b or cases", setting="agents")
        missing = [name for name, value in sides.items() if not value]
        if missing and not (self.cases or self.agents):
            raise SettingError(
                "no value; give a file, a folder or a pattern for each of agent-a and agent-b, "
                "or list the cases in cases",
                setting=missing[0],
            )


@dataclass(frozen=True, kw_only=True)
class LibrarySettings(Settings):
    """The options of `run_benchmark`, which runs inside someone else's program."""

    fail_on: tuple[GateName, ...] = ()

    def processes(self) -> Processes:
        return Processes(1)


@dataclass(frozen=True, kw_only=True)
class ActionSettings(Settings):
    """The inputs of the Action."""

    baseline: str = ""
    comment: Annotated[Literal["always", "on-failure", "never"], FromText(str.lower)] = field(
        default="always", metadata={"description": "always, on-failure or never"}
    )
    comment_key: str = field(
        default="default", metadata={"max_length": 200, "description": "at most 200 characters"}
    )
    pr_number: int | None = field(
        default=None,
        metadata={"ge": 1, "lt": 10**18, "description": "a pull request's number, such as 12"},
    )
    job_summary: bool = field(default=True, metadata={"description": "true or false"})
    github_token: str = field(
        default="",
        repr=False,
        metadata={"pattern": "^[!-~]+$", "description": "a token, with no spaces or line breaks"},
    )

    def _check_sides(self) -> None:
        if self.baseline and not self.data_branch:
            raise SettingError("it names stored runs, so it needs data-branch", setting="baseline")
        if self.baseline and (self.agent_a or self.cases):
            problem = "give either baseline, or A's traces, but not both"
            raise SettingError(problem, setting="baseline")
        super()._check_sides()
