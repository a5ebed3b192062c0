"""Tool calls and results that are written as plain text, as ReAct agents write them.

No reader can count these. Where a reply has such a call and no native one, and a later turn acts
on it, the run's steps are not recorded.
"""

import re

from agentdiff_action.json_values import first, is_set

_TEXT_KEYS = ("text", "content", "parts", "contents", "blocks", "message", "choices", "output")
_CALL = re.compile(
    r"""Action\**[ ]Input\**: | Action:\s*(?:```\w*\s*)?\{ | "action_input"   # ReAct
      | <tool_call> | <function= | <function_calls> | \[TOOL_CALLS\]          # chat templates
    """,
    re.VERBOSE,
)
_RESULT = re.compile(
    r"""Observation: | API[ ]output: | Call[ ]id:[ ] | <returncode> | <tool_response>
      | \[\w+[^\n]{0,200}\][ ]Result:
    """,
    re.VERBOSE,
)
_INLINE_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def visible_text(content: object) -> str:
    """Return the text of a message, a block or a list of them, without the model's reasoning."""
    if isinstance(content, str):
        return _INLINE_REASONING.sub("", content)
    if isinstance(content, list):
        return "".join(map(visible_text, content))
    if not isinstance(content, dict):
        return ""
    if is_set(content.get("thought")) or content.get("type") in ("reasoning", "thinking"):
        return ""
    return visible_text(first(content, *_TEXT_KEYS))


def count_calls_in_text(content: object) -> int:
    """Return how many tool calls a message's text seems to hold."""
    return len(_CALL.findall(visible_text(content)))


def is_result_in_text(content: object) -> bool:
    """Return whether a message that is sent in the user's name is a tool's result."""
    return _RESULT.match(visible_text(content)) is not None
