"""The base of every set of inputs: text in, and typed values or one `SettingError` out."""

import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from agentdiff_action.errors import SettingError

MAX_QUOTED_CHARS = 200


def input_name(spelling: str) -> str:
    """Return a name as the docs spell it: `agent-a` for `agent_a` or `Agent-A`."""
    return spelling.lower().replace("_", "-")


def parsed_by(parser: Callable[[str], object]) -> BeforeValidator:
    """Parse a field's text with `parser`, whose `ValueError` says what is wrong."""
    return BeforeValidator(lambda value: parser(value) if isinstance(value, str) else value)


def loaded_by(loader: Callable[[str, Path], object]) -> BeforeValidator:
    """Like `parsed_by`, for text that may name a file. `loader` also gets the working directory."""

    def load(value: object, info: ValidationInfo) -> object:
        return loader(value, info.context or Path()) if isinstance(value, str) else value

    return BeforeValidator(load)


class Inputs(BaseModel):
    """A command's inputs.

    A field's `description` says what is allowed, and completes the message "...; use ".
    A field with `repr=False` is a secret, and no message quotes it.
    """

    model_config = ConfigDict(
        frozen=True,
        alias_generator=input_name,
        populate_by_name=True,
        arbitrary_types_allowed=True,
        hide_input_in_errors=True,
        defer_build=True,  # a process uses only one of the subclasses
    )

    @classmethod
    def input_names(cls) -> list[str]:
        return [input_name(name) for name in cls.model_fields]

    @classmethod
    def parse(cls, typed: Mapping[str, str | None]) -> Self:
        """Parse the text of the inputs, by their names, and check that they go together."""
        inputs = cls.parse_each(typed)
        inputs.check_together()
        return inputs

    @classmethod
    def parse_each(cls, typed: Mapping[str, str | None]) -> Self:
        """Parse each input by itself. An empty one gets its default."""
        trimmed = {name: textwrap.dedent(text or "").strip() for name, text in typed.items()}
        given = {name: text for name, text in trimmed.items() if text}
        try:
            return cls.model_validate(given, context=Path(given.get("working-directory", "")))
        except ValidationError as invalid:
            errors = {str(error["loc"][0]): error for error in invalid.errors()}
        problems = {name: cls._problem(name, given[name], error) for name, error in errors.items()}
        (setting, problem), *others = problems.items()
        rest = "".join(f"; {name}: {other}" for name, other in others)
        raise SettingError(problem + rest, setting=setting)

    def check_together(self) -> None:
        """Raise `SettingError` if the inputs contradict each other."""

    @classmethod
    def _problem(cls, name: str, text: str, error: ErrorDetails) -> str:
        if error["type"] == "value_error":
            return str(error["ctx"]["error"])
        field = cls.model_fields[name.replace("-", "_")]
        shown = repr(text[:MAX_QUOTED_CHARS]) if field.repr else "the value"
        allowed = field.description or error.get("ctx", {}).get("expected", "plain text")
        return f"{shown} is not allowed; use {allowed}"
