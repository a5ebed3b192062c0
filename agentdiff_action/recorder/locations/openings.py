"""The start of a request, in any API: its tools, its instructions and the user's first messages."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from agentdiff_action.providers.messages import Request

_MAX_TEXT_CHARS = 400_000
_TEXT_KEYS = ("content", "parts", "text")
_TOOL_WRAPPERS = ("function", "custom", "toolSpec")
_TOOL_LISTS = ("functionDeclarations", "function_declarations", "tools")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)
_TOOL_NAME = re.compile(r"[\w.:-]{1,128}")
# Claude Code sends this as a block of its instructions. It varies, and the model never gets it.
_BILLING_HEADER = "x-anthropic-billing-header:"


class Tool(NamedTuple):
    name: str
    description: str
    definition: str  # as JSON


class Opening(NamedTuple):
    tools: tuple[Tool, ...]
    instructions: str
    messages: str


def opening_of(request: Request) -> Opening:
    turns = list(takewhile(lambda turn: turn.author != "model", request.turns))
    system = [turn.content for turn in turns if turn.author == "system"]
    user = [turn.content for turn in turns if turn.author == "user" and not turn.results]
    continues = bool(request.previous_reply_id)  # the server holds the real opening
    return Opening(
        tools=tuple(_tools_in(request.tool_definitions)),
        instructions=_joined([request.instructions, system]),
        messages="" if continues else _joined(user),
    )


def _joined(content: object) -> str:
    texts = (text for text in _texts_in(content) if not text.startswith(_BILLING_HEADER))
    return "\n".join(texts)[:_MAX_TEXT_CHARS]


def _texts_in(content: object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for item in content:
            yield from _texts_in(item)
    elif isinstance(content, dict):
        for key in _TEXT_KEYS:
            yield from _texts_in(content.get(key))


def _tools_in(definitions: object) -> Iterator[Tool]:
    for entry in definitions if isinstance(definitions, list) else ():
        if not isinstance(entry, dict):
            continue
        if members := next((entry[key] for key in _TOOL_LISTS if key in entry), None):
            yield from _tools_in(members)
            continue
        wrapped = (entry[key] for key in _TOOL_WRAPPERS if isinstance(entry.get(key), dict))
        fields = next(wrapped, entry)
        name = fields.get("name") or fields.get("type")  # a provider's own tool has only a type
        if isinstance(name, str) and _TOOL_NAME.fullmatch(name):
            description = fields.get("description")
            yield Tool(
                name=name,
                description=description if isinstance(description, str) else "",
                definition=_ENCODER.encode(entry),
            )
