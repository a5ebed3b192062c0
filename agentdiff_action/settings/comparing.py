"""The inputs of a comparison."""

import os
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from agentdiff_action.errors import SettingError
from agentdiff_action.model.cases import Side
from agentdiff_action.model.causes import Rates
from agentdiff_action.model.formats import FormatName
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.rules import DEFAULT_WATCH, GateName, Rules, TemplateFile, Tolerance
from agentdiff_action.settings.budget import parse_budget
from agentdiff_action.settings.file_inputs import (
    ListedCase,
    load_agents,
    load_cases,
    load_prices,
    load_template,
)
from agentdiff_action.settings.inputs import Inputs, input_name, loaded_by, parsed_by
from agentdiff_action.settings.tolerance import parse_tolerance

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


def _existing_folder(path: Path) -> Path:
    if not os.path.isdir(path):  # unlike `Path.is_dir`, it never raises
        raise ValueError(f"{str(path)!r} is not a folder; use one that exists")
    return path


class Settings(Inputs):
    """The inputs that the CLI and the Action share."""

    may_start_processes: ClassVar[bool] = True

    agent_a: str = ""
    agent_b: str = ""
    cases: Annotated[tuple[ListedCase, ...], loaded_by(load_cases)] = ()
    # Each agent's traces by its label, or one side that holds all the agents.
    agents: Annotated[dict[str, str] | str, loaded_by(load_agents)] = ""
    label_a: str = "A"
    label_b: str = "B"
    working_directory: Annotated[Path, AfterValidator(_existing_folder)] = Path()
    format: Annotated[FormatName | None, parsed_by(str.lower)] = None
    case_from: str = ""
    watch: Annotated[tuple[MeasureName, ...], parsed_by(_words)] = Field(
        default=(), description=f"any of {', '.join(MEASURES)}"
    )
    budget: Annotated[Mapping[MeasureName, int | float], parsed_by(parse_budget)] = {}
    tolerance: Annotated[Mapping[MeasureName, Tolerance], parsed_by(parse_tolerance)] = (
        dict.fromkeys(MEASURES, Tolerance())
    )
    fail_on: Annotated[tuple[GateName, ...], parsed_by(_gate_names)] = Field(
        default=("error", "over-budget"),
        description=f"recommended, any of {', '.join(get_args(GateName))}, or never alone",
    )
    prices: Annotated[Mapping[str, Rates], loaded_by(load_prices)] = {}
    workers: int | None = Field(default=None, ge=1, description="a whole number from 1 up")
    template: Annotated[TemplateFile | None, loaded_by(load_template)] = None
    report_dir: Path | None = None
    data_branch: str = ""

    @model_validator(mode="before")
    @classmethod
    def _with_recommended_defaults(cls, given: dict[str, object]) -> dict[str, object]:
        """Fill in an empty `watch` and `tolerance` under `fail-on: recommended`, as if typed."""
        fail_on = given.get("fail-on")
        if isinstance(fail_on, str) and "recommended" in _words(fail_on):
            return {**_RECOMMENDED_DEFAULTS, **given}
        return given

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
            prices=self.prices,
            fail_on=self.fail_on,
        )

    def with_default_labels(self, a: str, b: str) -> Self:
        """Return a copy with these labels in place of those not given, unless they would clash."""
        defaults = {"label_a": a, "label_b": b}
        unset = {name: defaults[name] for name in defaults.keys() - self.model_fields_set}
        relabelled = self.model_copy(update=unset)
        return self if relabelled.label_a == relabelled.label_b else relabelled

    def check_together(self) -> None:
        self._check_sides()
        if self.label_a == self.label_b:
            problem = f"{self.label_a!r} is label-b too; use two names"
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


class LibrarySettings(Settings):
    """The options of `run_benchmark`, which runs inside someone else's program."""

    may_start_processes: ClassVar[bool] = False

    fail_on: tuple[GateName, ...] = ()


class ActionSettings(Settings):
    """The inputs of the Action."""

    baseline: str = ""
    comment: Annotated[Literal["always", "on-failure", "never"], parsed_by(str.lower)] = Field(
        default="always", description="always, on-failure or never"
    )
    comment_key: str = Field(
        default="default", max_length=200, description="at most 200 characters"
    )
    pr_number: int | None = Field(
        default=None, ge=1, lt=10**18, description="a pull request's number, such as 12"
    )
    job_summary: bool = Field(default=True, description="true or false")
    github_token: str = Field(
        default="",
        pattern="^[!-~]+$",
        description="a token, with no spaces or line breaks",
        repr=False,
    )

    def _check_sides(self) -> None:
        if self.baseline and not self.data_branch:
            raise SettingError("it names stored runs, so it needs data-branch", setting="baseline")
        if self.baseline and (self.agent_a or self.cases):
            problem = "give either baseline, or A's traces, but not both"
            raise SettingError(problem, setting="baseline")
        super()._check_sides()
