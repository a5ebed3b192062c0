"""The core of every format that is a tree of spans."""

from agentdiff_action.readers.spans.describing import (
    case_among,
    describe_response,
    describe_tool,
    filled_cells,
    set_times,
)
from agentdiff_action.readers.spans.reading import read_spans
from agentdiff_action.readers.spans.requested_tools import asked_calls
from agentdiff_action.readers.spans.span import Arrival, RequestedTool, Span, SpanKind, by_start

__all__ = [
    "Arrival",
    "RequestedTool",
    "Span",
    "SpanKind",
    "asked_calls",
    "by_start",
    "case_among",
    "describe_response",
    "describe_tool",
    "filled_cells",
    "read_spans",
    "set_times",
]
