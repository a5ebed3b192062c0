"""An input that is YAML, inline or in a file, validated with errors that name the line."""

import os
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails
from yaml.composer import Composer

from agentdiff_action.settings.inputs import MAX_QUOTED_CHARS, input_name

T = TypeVar("T")


class YamlInput(Generic[T]):
    """The schema of one input.

    `shape` says what to write. Two keys of one mapping are the same if their `key_identity` is.
    """

    def __init__(
        self,
        schema: Any,
        shape: str,
        value_noun: str = "value",
        key_identity: Callable[[str], str] = input_name,
    ) -> None:
        self._adapter = TypeAdapter[T](schema, config=ConfigDict(defer_build=True))
        self._shape = shape
        self._value_noun = value_noun
        self._key_identity = key_identity

    def load(self, typed: str, root: Path) -> T:
        """Return the validated value. Raises `ValueError` with the first thing that is wrong."""
        try:
            loader = _TextLoader(_read(typed, root), self._key_identity)
            document = loader.get_single_node()
            value = loader.construct_document(document) if document else None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ValueError(
                f"line {line}: not valid YAML ({error.problem}); use plain spaces, not tabs or "
                "non-breaking ones, and quote a value that starts with * or { or holds a colon"
            ) from None
        except (yaml.YAMLError, UnicodeError, RecursionError):
            shown = typed[:MAX_QUOTED_CHARS]
            raise ValueError(f"{shown!r} is not YAML text; save it as UTF-8") from None
        try:
            return self._adapter.validate_python(value)
        except ValidationError as invalid:
            # A misspelt key is reported before the key that is missing because of it.
            first = min(invalid.errors(), key=lambda error: error["type"] == "missing")
        line = _line_of(document, first["loc"]) if document else 1
        raise ValueError(f"line {line}: {self._problem(first)}")

    def _problem(self, error: ErrorDetails) -> str:
        key = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "")
        match error["type"]:
            case "value_error":
                return str(error["ctx"]["error"])
            case "missing":
                return f"there is no {key} {self._value_noun}; write {self._shape}"
            case "extra_forbidden" if key.isdecimal():  # the second half of `{input: 0,2}`
                return "a number has a comma; write decimals with a point, such as 0.2"
            case "extra_forbidden" if ":" in key:  # YAML reads `{input:1}` as one word
                return f"put a space after the colon in {key!r}"
            case "extra_forbidden":
                return f"{key!r} is not allowed; write {self._shape}"
            case "string_type" | "string_too_short" | "string_pattern_mismatch":
                return f"{'a name' if key == '[key]' else key} must be a piece of text"
            case _:
                return f"write {self._shape}"


class _TextLoader(Composer, yaml.CBaseLoader):
    """Keeps every scalar as text, so that `007` and `no` stay as typed, and refuses a repeated key.

    It has libyaml's parser, for speed, under Python's composer, which deep nesting cannot crash.
    """

    def __init__(self, stream: str | bytes, key_identity: Callable[[str], str]) -> None:
        yaml.CBaseLoader.__init__(self, stream)
        Composer.__init__(self)
        self._key_identity = key_identity

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            identity = self._key_identity(key.value.strip())
            if identity in seen:
                raise ValueError(
                    f"line {key.start_mark.line + 1}: {key.value!r} is given twice; keep one, "
                    "or start each item of a list with a dash"
                )
            seen.add(identity)
        return mapping


def _read(typed: str, root: Path) -> str | bytes:
    if os.path.isfile(root / typed):  # `Path.is_file` raises on a long inline text
        try:
            return (root / typed).read_bytes()
        except OSError as error:
            raise ValueError(f"{typed!r} cannot be opened ({error.strerror})") from None
    if "\n" in typed or ": " in typed or typed.startswith(("-", "[", "{")):
        return typed
    shown = typed[:MAX_QUOTED_CHARS]
    raise ValueError(f"{shown!r} is not a file; give a YAML file's path, or the YAML itself")


def _line_of(node: yaml.Node, location: Sequence[int | str]) -> int:
    """Return the line of the innermost node on the path of a validation error."""
    for part in location:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and node.value:
            node = node.value[part]
        elif isinstance(node, yaml.MappingNode):
            named = (
                value for key, value in node.value if part in (key.value, input_name(key.value))
            )
            node = next(named, node)
    return node.start_mark.line + 1
