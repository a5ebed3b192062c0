"""Content that a reader does not understand may be a tool call, so it never counts as nothing."""

import re
from collections.abc import Iterable

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, first, is_set, mapping, text
from agentdiff_action.providers.text_tools import is_result_in_text
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.format import DOCS_POINTER

# Every API's words for what a model says or shows.
_NO_CALL = re.compile(
    "text|thinking|thought|reasoning|refusal|summary|compaction|signature|cita|source|cache|guard"
    "|image|audio|video|file|document|data|uri|url|upload|step-start",
    re.IGNORECASE,
)
_A_CALL = re.compile("tool|function", re.IGNORECASE)
_LIKE_A_CALL = re.compile("call|invo[ck]|execution", re.IGNORECASE)
_HOLDS_CALLS = re.compile(
    r"(tool|function)_?(calls?|uses?|invocations?|requests?)|actions?|tools_used", re.IGNORECASE
)
_LISTS_CALLS = re.compile(
    r"(?:tool|function)s?_?(?:calls?|called|use[sd]?|invocations?|executions?|results?|input)"
    r"|intermediate_?steps",
    re.IGNORECASE,
)
_NAMES_A_TOOL = ("tool", "tool_name", "toolName")
_HOLDERS = ("metadata", "meta", "extra", "data", "steps", "provider_specific_fields")
_CALLS_AS_JSON = re.compile(
    r'"type": ?"(?:tool[_-](?:use|call)|function_call)"|"tool_calls": ?\[ ?\{'
)
_USUAL_KEYS = frozenset({"role", "content", "tool_calls", "usage", "model", "id", "timestamp"})
_LISTS_OF_PARTS = ("content", "parts", "contents", "blocks", "items")


def check_kinds(conversation: Conversation, kinds: Iterable[str]) -> None:
    """Check the types of those parts of a reply that its reader did not take for calls."""
    for kind in kinds:
        if _A_CALL.search(kind):
            raise _calls_kept_another_way()
        if _LIKE_A_CALL.search(kind) or not _NO_CALL.search(kind):
            conversation.unread = "unknown-content"


def check_reply(conversation: Conversation, message: Json) -> None:
    """Check a chat's reply in which no call was found, since other APIs use `role` too."""
    if any(
        is_set(message[key]) and _HOLDS_CALLS.fullmatch(key) for key in message.keys() - _USUAL_KEYS
    ):
        raise _calls_kept_another_way()
    for key in _LISTS_OF_PARTS:
        check_kinds(conversation, map(kind_of, blocks(message.get(key))))
    for key in ("content", "additional_kwargs"):
        if isinstance(inner := message.get(key), dict):
            if inner.get("tool_calls") or _A_CALL.search(text(inner.get("type"))):
                raise _calls_kept_another_way()
            check_reply(conversation, inner)
    said = text(message.get("content"))
    if said.startswith(("[", "{")) and _CALLS_AS_JSON.search(said):
        conversation.unread = conversation.unread or "calls-in-text"


def check_prompt(conversation: Conversation, message: Json) -> None:
    """Check a user's message, as which an agent whose calls are text sends their results."""
    if conversation.steps and is_result_in_text(message):
        conversation.unread = conversation.unread or "calls-in-text"


def check_fields(conversation: Conversation, top: Json, messages: list[Json]) -> None:
    """Check a run in which no call was found, for custom fields that list some."""
    if any(step.kind == "tool" for step in conversation.steps):
        return
    beside = {key: value for key, value in top.items() if isinstance(value, list)}
    if any(map(_lists_calls, [beside, *messages])):
        conversation.unread = "calls-beside-messages"


def _lists_calls(fields: Json) -> bool:
    for key, value in fields.items():
        if key in _NAMES_A_TOOL and text(value):
            return True
        if not value or not isinstance(value, list | dict):
            continue
        if _LISTS_CALLS.fullmatch(key):
            return True
        if key in _HOLDERS and any(map(_lists_calls, blocks(value) or [mapping(value)])):
            return True
    return False


def kind_of(part: Json) -> str:
    """Return a part's type, or if it states none, the keys that it fills."""
    reported = text(first(part, "type", "block_type", "content_type", "kind"))
    return reported or " ".join(key for key, value in part.items() if value is not None) or "text"


def _calls_kept_another_way() -> TraceError:
    return TraceError(f"has chat messages that keep tool calls in an unknown way ({DOCS_POINTER})")
