"""Jinja for Markdown: the built-in templates, and a user's own in the same sandbox."""

import traceback
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec import Struct

from agentdiff_action.errors import SettingError
from agentdiff_action.model.rules import TemplateFile
from agentdiff_action.reports.escaping import markdown_cell

_USER_TEMPLATE_FILE = "<template>"  # what Jinja calls a template made from a string


class Table(Struct, frozen=True, kw_only=True):
    """Its cells are Markdown already."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@cache
def _environment() -> jinja2.Environment:
    environment = ImmutableSandboxedEnvironment(
        loader=jinja2.PackageLoader("agentdiff_action.reports.comment"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["row"] = lambda cells: f"| {' | '.join(map(markdown_cell, cells))} |"
    return environment


def render(name: str, variables: Mapping[str, Any]) -> str:
    return _environment().get_template(name).render(variables).strip()


def render_user_template(template: TemplateFile, variables: Mapping[str, Any], most: int) -> str:
    """Stops soon after `most` characters, since the rest would be cut anyway."""
    chunks, size = [], 0
    try:
        for chunk in _environment().from_string(template.source).generate(variables):
            chunks.append(chunk)
            size += len(chunk)
            if size > most:
                return "".join(chunks)
    except Exception as error:  # a template is a program, and can raise anything
        raise SettingError(
            f"{template.path}, line {_line(error)}: {_fault(error)}", setting="template"
        ) from None
    return "".join(chunks).strip()


def _line(error: Exception) -> int:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    return next((f.lineno or 1 for f in reversed(frames) if f.filename == _USER_TEMPLATE_FILE), 1)


def _fault(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateNotFound):
        return f"there is no template {error.name!r}; the built-in one is 'comment.md'"
    return getattr(error, "message", None) or f"{type(error).__name__}: {error}"
