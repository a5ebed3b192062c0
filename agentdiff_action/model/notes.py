"""What a reader has to say about a run. Reports word it.

Run files store notes, and come from outside, so a note holds no free text. Its kinds and hints
are never renamed or removed.
"""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

NoteKind = Literal[
    # A figure that is missing.
    "tokens-not-recorded",  # `count` of `out_of` model calls lack usage, where only some do
    "cost-not-recorded",
    "unknown-ending",
    "latency-not-recorded",
    "latency-left-out",
    "models-not-recorded",
    "tools-not-recorded",
    "failures-not-recorded",
    "unlisted-calls",
    "subagent-logs-missing",
    "recording-incomplete",
    # A figure to doubt.
    "damaged-lines",  # `count` of them
    "several-traces",  # `count` of them
    "earlier-turns",
    "ends-on-a-call",
    "subagents-not-counted",
    "run-over-a-day",
    "call-over-an-hour",
    "crewai-totals-may-be-multiplied",
    # What the reader did about the file.
    "case-numbered",
    "crewai-total-divided",
    "inherited-events-left-out",
    "finished-ignored",
    "success-ignored",
    "score-ignored",
]

Hint = Literal[
    # For tokens.
    "save-usage",
    "stream-without-usage",
    "span-stream-usage",
    "langchain-stream-usage",
    "autogen-stream-usage",
    "adk-version",
    "agentdiff-total-tokens",
    "atif-metrics",
    "codex-token-counts",
    "crewai-usage-empty",
    "crewai-counter-reused",
    "opencode-step-finish",
    # For recorded HTTP.
    "stream-closed-early",
    "reply-without-usage",
    "reply-unreadable",
    "tools-in-text",
    "results-in-text",
    "request-unreadable",
    "calls-differ",
    # For a usage that does not reconcile. The note names the field.
    "unread-count",
    "no-rate",
    # For an incomplete recording.
    "untapped-program",
    "model-websocket",
    "unknown-api",
    "messages-lost",
    "unreadable-tunnel",
    "outlived-command",
    # For tool calls.
    "instrument-framework",
    "unknown-content",
    "calls-in-text",
    "calls-beside-messages",
    "atif-tool-calls",
    "harbor-trajectory",
    "inner-calls",
    "crewai-version",
    "langfuse-tool-type",
    # For latency.
    "cached-reply",
    "runs-share-no-clock",
    "crash-without-time",
    "times-out-of-order",
    "mixed-time-zones",
    "span-never-ended",
    "span-ends-before-start",
    "span-outside-parent",
    "span-mixed-zones",
    "span-without-time",
]

_FIELD_NAME = r"[A-Za-z][A-Za-z0-9_]{0,47}"

FieldName = Annotated[str, Meta(pattern=f"^({_FIELD_NAME})?$")]
_Number = Annotated[int, Meta(ge=0, le=10**18)]


class Note(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: NoteKind
    cure: Hint | None = None  # why a figure is missing and how to record it, in this format
    count: _Number = 0
    out_of: _Number = 0
    name: FieldName = ""  # of the field or the finish reason that was not understood


def field_name(name: str) -> str:
    """Return a name from a trace if it is plainly an identifier, and otherwise nothing."""
    return name if re.fullmatch(_FIELD_NAME, name) else ""
