"""Keep free text and account numbers out of the names that a run stores."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.model.run import Step, StepKind

_IDENTIFIER = re.compile(r"[\w.:/$-]{1,128}")
# A framework may show a tool under a title, such as "Search the web".
_TITLE = re.compile(r"[\w .'/&()-]{1,80}")
_MAX_TITLE_WORDS = 5
_ARN_PREFIX = re.compile(
    r"arn(?::|%3A)aws[\w-]*(?::|%3A)[\w-]+(?::|%3A)[\w-]*(?::|%3A)\w*(?::|%3A)[\w-]+(?:/|%2F)",
    re.IGNORECASE,
)
_NO_SUCH_TOOL = re.compile(
    r"""is[ ]not[ ]a[ ]valid[ ]tool | Unknown[ ](?:tool|function) | No[ ]such[ ]tool
      | tried[ ]to[ ]call[ ]unavailable[ ]tool | \b(?:Tool|Function)[ ]\S.{0,200}[ ]not[ ]found
    """,
    re.VERBOSE,
)
_RESULT_OPENING_CHARS = 400


def without_account(name: str) -> str:
    """Return a name with each AWS ARN in it cut down to its last part, the model's id."""
    return _ARN_PREFIX.sub("", name)


def is_tool_identifier(name: str) -> bool:
    """Return whether a model API would accept this as a tool's name. Otherwise it is garbled."""
    return _IDENTIFIER.fullmatch(name) is not None


def reports_unknown_tool(result: object) -> bool:
    """Return whether a failed call's result says that the model made the tool's name up."""
    return _NO_SUCH_TOOL.search(str(result)[:_RESULT_OPENING_CHARS]) is not None


def with_safe_names(steps: Sequence[Step], *, named_by_model: bool) -> Sequence[Step]:
    """Return the steps without garbled tool names, and without the accounts in models' names."""
    changed: dict[tuple[StepKind, str], str] = {}
    for kind, name in {(step.kind, step.name) for step in steps}:
        if kind == "model" and (short_name := without_account(name)) != name:
            changed[kind, name] = short_name
        elif kind == "tool" and name and not is_tool_identifier(name):
            is_title = _TITLE.fullmatch(name) and (
                not named_by_model or _is_real_title(name, steps)
            )
            if not is_title:
                changed[kind, name] = ""
    if not changed:
        return steps
    return [replace(step, name=changed.get((step.kind, step.name), step.name)) for step in steps]


def _is_real_title(name: str, steps: Sequence[Step]) -> bool:
    """Return whether words that the model wrote name a tool: it ran, and the run went on."""
    if len(name.split()) > _MAX_TITLE_WORDS:
        return False
    last_turn = max((at for at, step in enumerate(steps) if step.kind == "model"), default=0)
    return any(step.name == name and not step.failed for step in steps[:last_turn])
