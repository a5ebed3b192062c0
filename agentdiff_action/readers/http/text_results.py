"""Tools' results that go back to the model as the user's text, and not as a tool's message."""

from collections.abc import Sequence
from typing import Literal

from agentdiff_action.providers.messages import Turn
from agentdiff_action.providers.text_tools import is_result_in_text, visible_text
from agentdiff_action.readers.tool_failures import result_failed

TextResult = Literal["succeeded", "failed", "unknown"]

# smolagents writes its native calls and their results back as text, in fixed words.
_SMOLAGENTS_CALLS = "Calling tools:\n["
_SMOLAGENTS_RESULT = "Observation:\n"
_SMOLAGENTS_ERROR = "\nNow let's retry: take care not to repeat previous errors!"


def last_result_in_text(turns: Sequence[Turn]) -> TextResult | None:
    """Return how the latest tool fared, if the request ends with its result as text."""
    if not turns or turns[-1].author != "user" or turns[-1].results:
        return None
    said = visible_text(turns[-1].content).rstrip()
    if _SMOLAGENTS_ERROR in said and "\n" not in said.rpartition(_SMOLAGENTS_ERROR)[2]:
        return "failed"
    if not any(turn.author == "model" for turn in turns) or not is_result_in_text(said):
        return None
    if _SMOLAGENTS_CALLS not in visible_text(turns[-2].content):
        return "unknown"
    observation = said.partition(_SMOLAGENTS_RESULT)[2]
    if result_failed(observation):
        return "failed"
    # The results of parallel calls are joined by lines, so this may be another call's failure.
    return "unknown" if any(map(result_failed, observation.splitlines())) else "succeeded"
