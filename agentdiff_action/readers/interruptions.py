"""What saved traces and logs say of a provider's or a harness's failure.

`providers.outages` decides whose fault a model call's error is. This module finds such an error
among those that a file keeps, which may as well be a tool's or the agent's own.
"""

import re

from msgspec.structs import replace

from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.providers.outages import NO_CONNECTION, outage_of_error

HARNESS_ERROR = Interruption(reason="harness-error")
PROVIDER_ERROR = Interruption(reason="provider-error")
NO_CREDIT = Interruption(reason="no-credit")

_MAX_ERROR_CHARS = 2000
# How model SDKs name and word their exceptions.
_FROM_MODEL_SDK = re.compile(
    r"""\b(?:openai|anthropic|litellm|groq|mistralai|google\.genai)(?:\.\w+)*\.\w*(?:Error|Timeout)
      | Error[ ]code:[ ]\d{3}[ ]- | API[ ]Error:[ ]\d{3} | ModelHTTPError | AI_APICallError
      | API(?:Connection|Timeout)Error | insufficient_quota | overloaded_error
      | \d{3}[ ](?:RESOURCE_EXHAUSTED|UNAVAILABLE)\.
      | calling[ ]the[ ](?:Converse|InvokeModel)\w*[ ]operation
    """,
    re.VERBOSE,
)
# Coding agents' own words for a model call's failure: Claude Code's, Codex's and opencode's.
_AGENTS_MARKS = {
    "authentication_failed": PROVIDER_ERROR,
    "Invalid API key": PROVIDER_ERROR,
    "usage limit reached": NO_CREDIT,
    "unauthorized": PROVIDER_ERROR,
    "usage_limit_exceeded": NO_CREDIT,
    "connection_failed": NO_CONNECTION,
    "stream_disconnected": NO_CONNECTION,
    "stream disconnected before completion": NO_CONNECTION,
    "ProviderAuthError": PROVIDER_ERROR,
}


def outage_of_call(error: object) -> Interruption | None:
    """Return the interruption for an error that is known to be a model call's."""
    if not error:
        return None
    message = str(error)[:_MAX_ERROR_CHARS]
    marked = (outage for mark, outage in _AGENTS_MARKS.items() if mark in message)
    return outage_of_error(message) or next(marked, None)


def outage_of_run(error: object) -> Interruption | None:
    """Return the interruption for an error that ended a run, if a model's SDK raised it.

    A tool can get a 503 too, and that is the agent's to handle.
    """
    message = str(error)[:_MAX_ERROR_CHARS]
    return outage_of_error(message) if _FROM_MODEL_SDK.search(message) else None


def interrupted(run: Run, interruption: Interruption | None) -> Run:
    """Return the run as ended from outside, if it was. Any grade then says nothing of the agent."""
    if interruption is None:
        return run
    return replace(run, interruption=interruption, finished=False, success=None, score=None)
