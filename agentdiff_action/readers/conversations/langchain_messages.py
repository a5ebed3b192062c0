"""LangChain's three spellings of a message, which turn up inside many formats."""

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, dig, first, mapping, text
from agentdiff_action.model.run import Usage
from agentdiff_action.providers.usage import read_usage, with_cache_from

_ROLE_BY_TYPE = {
    spelling: role
    for role, spellings in {
        "ai": "ai AIMessage AIMessageChunk",
        "tool": "tool function ToolMessage ToolMessageChunk FunctionMessage",
        "other": "human system remove HumanMessage SystemMessage RemoveMessage",
    }.items()
    for spelling in spellings.split()
}


def unwrap_message(message: Json) -> tuple[str | None, Json]:
    """Return the role (`ai`, `tool` or `other`) and the fields.

    The role is None for anything else.
    """
    kind, fields = message.get("type"), message.get("data")
    if kind == "constructor":
        path, fields = message.get("id"), message.get("kwargs")
        kind = path[-1] if isinstance(path, list) and path else None
    elif fields is None and ("content" in message or "tool_calls" in message):
        fields = message
    if isinstance(kind, str) and isinstance(fields, dict):
        return _ROLE_BY_TYPE.get(kind), fields
    return None, message


def message_usage(fields: Json) -> Usage | None:
    """Return a message's usage. `usage_metadata` comes first, since it includes cached input."""
    metadata = mapping(fields.get("response_metadata"))
    if not metadata:
        return read_usage(fields.get("usage_metadata"))
    tier = metadata.get("service_tier") or dig(metadata, "usage", "service_tier")
    usage = read_usage(fields.get("usage_metadata"), tier)
    if usage is None:
        return read_usage(first(metadata, "token_usage", "tokenUsage", "usage"), tier)
    if usage.cache_write_tokens or "usage" not in metadata:
        return usage
    return with_cache_from(usage, read_usage(metadata["usage"]))


def message_model(fields: Json) -> str:
    metadata = mapping(fields.get("response_metadata"))
    return text(metadata.get("model_name") or metadata.get("model"))


def refuse_stringified(messages: list[object]) -> None:
    """Raise `TraceError` if the messages were saved as their `repr`.

    `json.dump(result, default=str)` is the usual first try at saving a LangGraph run.
    """
    last = text(messages[-1]) if messages else ""
    if last.startswith(("content=", "AIMessage(", "ToolMessage(", "HumanMessage(")):
        raise TraceError(
            "holds LangChain messages saved through `str`, which cannot be read back; "
            "save them with `langchain_core.load.dumps`, or with `record`"
        )
