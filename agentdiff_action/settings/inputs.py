"""The base of every set of inputs: text in, and typed values or one `SettingError` out.

Inputs are dataclasses that pydantic validates. Importing pydantic takes about as long as a small
comparison, so it is left until an input is given that is more than plain text.
"""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from agentdiff_action.errors import SettingError

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler
    from pydantic_core import CoreSchema, ErrorDetails

MAX_QUOTED_CHARS = 200


def input_name(spelling: str) -> str:
    """Return a name as the docs spell it: `agent-a` for `agent_a` or `Agent-A`."""
    return spelling.lower().replace("_", "-")


@dataclass(frozen=True)
class FromText:
    """Annotates a field with the parser of its text, whose `ValueError` says what is wrong.

    With `may_name_a_file`, the parser also gets the working directory.
    """

    parser: Callable[..., object]
    may_name_a_file: bool = False

    def __get_pydantic_core_schema__(
        self, source: Any, handler: "GetCoreSchemaHandler"
    ) -> "CoreSchema":
        from pydantic_core.core_schema import ValidationInfo, with_info_before_validator_function

        def parse(text: str, info: ValidationInfo) -> object:
            return self.parser(text, info.context) if self.may_name_a_file else self.parser(text)

        return with_info_before_validator_function(parse, handler(source))


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """A command's inputs.

    A field's metadata holds pydantic's constraints, and a `description` of what is allowed, which
    completes the message "...; use ". A field with `repr=False` is a secret, and is never quoted.
    """

    __pydantic_config__: ClassVar = {"alias_generator": input_name, "arbitrary_types_allowed": True}

    @classmethod
    def input_names(cls) -> list[str]:
        return [input_name(field.name) for field in fields(cls)]

    @classmethod
    def parse(cls, typed: Mapping[str, str | None]) -> Self:
        """Parse the text of the inputs, by their names, and check that they go together."""
        inputs = cls.parse_each(typed)
        inputs._check_together()
        return inputs

    @classmethod
    def parse_each(cls, typed: Mapping[str, str | None]) -> Self:
        """Parse each input by itself. An empty one gets its default."""
        trimmed = {name: textwrap.dedent(text or "").strip() for name, text in typed.items()}
        given = cls._with_implied({name: text for name, text in trimmed.items() if text})
        plain_text = {
            input_name(field.name): field.name
            for field in fields(cls)
            if field.type is str and not field.metadata
        }
        if given.keys() <= plain_text.keys():
            return cls(**{plain_text[name]: text for name, text in given.items()})
        return cls._validated(given)

    @classmethod
    def _with_implied(cls, given: dict[str, str]) -> dict[str, str]:
        """Add the text of the inputs that the given ones stand for."""
        return given

    def _check_together(self) -> None:
        """Raise `SettingError` if the inputs contradict each other."""

    @classmethod
    def _validated(cls, given: dict[str, str]) -> Self:
        from pydantic import TypeAdapter, ValidationError

        root = Path(given.get("working-directory", ""))
        try:
            return TypeAdapter(cls).validate_python(given, context=root)
        except ValidationError as invalid:  # it quotes secrets, so it must not be chained
            errors = {str(error["loc"][0]): error for error in invalid.errors()}
        problems = {name: cls._problem(name, given[name], error) for name, error in errors.items()}
        (setting, problem), *others = problems.items()
        rest = "".join(f"; {name}: {other}" for name, other in others)
        raise SettingError(problem + rest, setting=setting)

    @classmethod
    def _problem(cls, name: str, text: str, error: "ErrorDetails") -> str:
        if error["type"] == "value_error":
            return str(error["ctx"]["error"])
        [field] = (field for field in fields(cls) if input_name(field.name) == name)
        shown = repr(text[:MAX_QUOTED_CHARS]) if field.repr else "the value"
        allowed = field.metadata.get("description") or error.get("ctx", {}).get("expected", "text")
        return f"{shown} is not allowed; use {allowed}"
