"""What counts as a failed attempt. One rule serves every format."""

import ast
import re
import warnings

from agentdiff_action.json_values import Json, embedded, is_set
from agentdiff_action.readers.conversations.langchain_messages import unwrap_message

_FAILURE_TEXT = re.compile(
    r"""\s*+(?:
        (?:\w++[ ])?\w++(?<=Error):
      | Error[ ](?:executing|invoking)[ ]tool                   # CrewAI, MCP, LangGraph
      | I[ ]encountered[ ]an[ ]error(?::|[ ]while[ ]trying[ ]to[ ]use[ ]the[ ]tool)  # CrewAI
      | I[ ]tried[ ]reusing[ ]the[ ]same[ ]input
      | You[ ]tried[ ]to[ ]use[ ]the[ ]tool[ ]
      | Action[ ]'.{0,200}'[ ]don't[ ]exist
      | Tool[ ]'.{0,200}'[ ](?:not[ ]found|has[ ]reached[ ]its)
      | Tool[ ]execution[ ](?:blocked[ ]by[ ]hook|was[ ]not[ ]approved)  # CrewAI, OpenAI Agents
      | An[ ]error[ ]occurred[ ]while[ ](?:running[ ]the[ ]tool|parsing[ ]tool[ ]arguments)
    )""",
    re.VERBOSE,
)
_RETRY_PROMPT = "\n\nFix the errors and try again."  # Pydantic AI's
_CONTROL_FLOW = re.compile(
    r"\b(?:GraphInterrupt|NodeInterrupt|ParentCommand|ApprovalRequired|CallDeferred)\b"
    r"|\bInterrupt\(value=|\bCommand\(graph=|This tool call requires confirmation"
)
_MAX_REPR_CHARS = 100_000


def is_pause(error: object) -> bool:
    """Return whether an error only pauses the run.

    Frameworks wait for a person, and hand off, by raising. Such an error is no failure.
    """
    # Only the head, where the type stands: a traceback's frames can name anything.
    return bool(error) and _CONTROL_FLOW.search(str(error)[:200]) is not None


def is_real_error(error: object) -> bool:
    return is_set(error) and not is_pause(error)


def result_failed(result: object) -> bool:
    """Return whether a tool's result says that it failed, whatever its status in the format."""
    if isinstance(result, str):
        if _FAILURE_TEXT.match(result) or result.endswith(_RETRY_PROMPT):
            return True
        if result.lstrip()[:1] not in '{["' or "rror" not in result:
            return False
        structure = _structure_in(result)
        return structure is not result and result_failed(structure)
    if isinstance(result, list):  # content blocks; the first text is the result's opening
        opening = result[0] if result else None
        return isinstance(opening, dict) and _is_text(opening) and result_failed(opening["text"])
    if not isinstance(result, dict):
        return False
    role, fields = unwrap_message(result)
    if role == "tool":
        return fields.get("status") == "error" or result_failed(fields.get("content"))
    return any(is_real_error(result.get(key)) for key in ("error", "isError", "is_error"))


def _is_text(block: Json) -> bool:
    return "text" in block and (len(block) == 1 or str(block.get("type")).endswith("text"))


def _structure_in(result: str) -> object:
    """Parse a result that was saved as text.

    One framework saves a returned dict as JSON, and the next as Python's `str` of it.
    """
    if not result.startswith("{'") or len(result) > _MAX_REPR_CHARS:
        return embedded(result)
    try:
        with warnings.catch_warnings(action="ignore"):  # a SyntaxWarning would quote the trace
            return ast.literal_eval(result)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return {"error": result.startswith("{'error': '")}  # some other value is no literal
