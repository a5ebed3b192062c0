"""Requests and replies in a form that every API shares. These hold payloads, so none is kept."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.json_values import Json
from agentdiff_action.model.run import Interruption, Usage
from agentdiff_action.providers.endings import ending_of, is_failure

Author = Literal["system", "model", "user"]


class ToolCall(Struct, frozen=True, kw_only=True):
    id: str = ""
    name: str
    arguments: object = None
    hosted: bool = False  # the provider runs it itself
    failed: bool = False  # a hosted tool can fail within the reply


class ToolResult(Struct, frozen=True, kw_only=True):
    call_id: str = ""
    name: str = ""
    content: object = None  # what the tool returned, out of the API's wrapping
    failed: bool = False  # the API's own mark; the content may also say so


class Reply(Struct, frozen=True, kw_only=True):
    id: str = ""
    model: str = ""
    usage: Usage | None = None
    cost_usd: float | None = None
    content: object = None  # all that the model said
    calls: Sequence[ToolCall] = ()
    results: Sequence[ToolResult] = ()  # of the tools that the provider ran itself
    failed: bool = False
    unfinished: bool = False  # a stream without its end, or a response that is still queued
    ending: str = ""  # the finish reason
    outage: Interruption | None = None  # if it failed through no fault of the agent's

    def ended_by(self, finish_reason: object) -> "Reply":
        """Return the reply with this finish reason, and as failed if the reason says so."""
        if not finish_reason:
            return self
        ending = ending_of(finish_reason)
        return replace(self, ending=ending, failed=self.failed or is_failure(ending))


class Turn(Struct, frozen=True, kw_only=True):
    """One message of a request. Tools' results count as the user's."""

    author: Author
    content: object
    calls: Sequence[ToolCall] = ()
    results: Sequence[ToolResult] = ()


class Request(Struct, frozen=True, kw_only=True):
    instructions: object = None
    tool_definitions: object = None
    turns: Sequence[Turn] = ()
    previous_reply_id: str = ""  # the server puts that reply, and all before it, first
    conversation_id: str = ""  # likewise, for what it has stored under this id
    stored_prompt: bool = False  # the server adds a prompt of a size that we never see
    usage_not_requested: bool = False  # a stream that states its usage only when asked to


class Api(Struct, frozen=True, kw_only=True):
    """How to recognise one API's exchanges, and how to read them."""

    path: re.Pattern[str]  # how its address usually ends
    prompt_keys: tuple[str, ...]  # a request holds one of these
    is_reply: Callable[[Json], bool]  # given a whole response, or an event of a stream
    read_request: Callable[[Json], Request]
    read_reply: Callable[[Json], Reply]
    read_stream: Callable[[list[Json]], Reply]
    # Changes a reply's events in place, where their meaning depends on the request.
    settle_events: Callable[[Json, list[Json]], None] | None = None


def read_turns(
    messages: list[Json],
    tool_calls: Callable[[Json], list[ToolCall]],
    tool_results: Callable[[Json], list[ToolResult]],
) -> list[Turn]:
    """Return a request's messages as turns, given how its API lists calls and results."""
    turns = []
    for message in messages:
        calls, results = tool_calls(message), tool_results(message)
        author = "model" if calls else _author(message)
        turns.append(Turn(author=author, content=message, calls=calls, results=results))
    return turns


def _author(message: Json) -> Author:
    role = message.get("role")
    if role in ("assistant", "model") or message.get("type") == "reasoning":
        return "model"
    return "system" if role in ("system", "developer") else "user"
