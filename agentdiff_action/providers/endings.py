"""Why a model stopped, in every API's words. Gateways pass them on, so one table serves all."""

# The agent got an answer, even if it was cut at a limit or is a refusal.
_ANSWERED = """stop end_turn stop_sequence eos eos_token end normal complete completed done finish
    tool_calls tool_call tool_use function_call requires_action pause_turn compaction continuation
    requires_continuation length max_tokens max_output_tokens max_messages model_length incomplete
    model_context_window_exceeded refusal content_filter content_filtered guardrail_intervened
    sensitive safety recitation blocklist prohibited_content spii model_armor image_safety
    image_prohibited_content image_recitation escalation steered reasoning_deadline_exceeded"""
_PROVIDER_FAILED = "insufficient_system_resource network_error timeout"
_MODEL_FAILED = """error error_limit error_toxic failed cancelled user_cancel abort aborted
    malformed_function_call malformed_response malformed_model_output malformed_tool_use
    unexpected_tool_call too_many_tool_calls missing_thought_signature schema_enforcement_failed"""

_OUTAGES = frozenset(_PROVIDER_FAILED.split())
_FAILURES = _OUTAGES | set(_MODEL_FAILED.split())
_KNOWN = _FAILURES | {"", *_ANSWERED.split()}  # many servers give no reason


def ending_of(reason: object) -> str:
    """Return a finish reason in the tables' spelling, or "" if there is none."""
    return str(reason or "").lower().rpartition(".")[2]  # Python saves `FinishReason.STOP`


def is_failure(ending: str) -> bool:
    """Return whether a reply that ended so gave the agent nothing to use."""
    return ending in _FAILURES


def is_outage(ending: str) -> bool:
    """Return whether the provider gave up for a reason of its own."""
    return ending in _OUTAGES


def is_known(ending: str) -> bool:
    """Return whether it is known that a reply that ended so succeeded, or that it failed."""
    return ending in _KNOWN
