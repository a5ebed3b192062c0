"""The inputs that may name a file: `cases`, `agents`, `prices` and `template`.

Each loader raises `ValueError` with what is wrong and how to fix it. YAML is imported only by a
run that has such an input.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from agentdiff_action.model.causes import Rates
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.rules import TemplateFile
from agentdiff_action.settings.inputs import MAX_QUOTED_CHARS


class ListedCase(Struct, frozen=True, kw_only=True):
    """A case that the user names. Several sources on a side are repeated runs.

    A source is a path. In `cases` it may be a pattern, and in the library a trace in memory.
    """

    name: str
    a: tuple[object, ...]
    b: tuple[object, ...]
    budget: Mapping[MeasureName, float] = {}


def load_cases(typed: str, root: Path) -> list[ListedCase]:
    from agentdiff_action.settings.yaml_schemas import CASES

    return [
        ListedCase(name=case.name, a=case.agent_a, b=case.agent_b, budget=case.budget)
        for case in CASES.load(typed, root)
    ]


def load_agents(typed: str, root: Path) -> dict[str, str] | str:
    """Return each agent's side by its label, or `typed` if it is a side and not YAML."""
    looks_inline = "\n" in typed or ": " in typed or typed.startswith('{"')
    is_inline = looks_inline and not os.path.exists(root / typed)
    if not is_inline and not typed.lower().endswith((".yml", ".yaml")):
        return typed
    from agentdiff_action.settings.yaml_schemas import AGENTS

    return AGENTS.load(typed, root)


def load_prices(typed: str, root: Path) -> dict[str, Rates]:
    from agentdiff_action.settings.yaml_schemas import PRICES

    return {model.lower(): prices.rates for model, prices in PRICES.load(typed, root).items()}


def load_template(typed: str, root: Path) -> TemplateFile:
    path = root / typed
    try:
        return TemplateFile(path=str(path), source=path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        problem = f"cannot be opened ({error.strerror}); give the path of a Jinja template"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text; save it as UTF-8"
    raise ValueError(f"{str(path)[:MAX_QUOTED_CHARS]!r} {problem}")
