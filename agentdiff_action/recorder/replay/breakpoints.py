"""A cache that holds only the prefixes which a request marks, as Anthropic's and Bedrock's do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentdiff_action.json_values import Json, dig, mapping
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.request_sizes import chars

_MARKS = (b'"cache_control"', b'"cachePoint"')
_MODELS_THAT_READ_MARKS = re.compile("claude|anthropic|nova", re.IGNORECASE)


class CacheUse(NamedTuple):
    read_chars: int  # up to the last mark of an earlier request that this one repeats
    marked_chars: int  # up to its own last mark


def has_breakpoints(exchange: Exchange, model: str) -> bool:
    is_marked = any(mark in exchange.request_body for mark in _MARKS)
    return is_marked and _MODELS_THAT_READ_MARKS.search(model or exchange.url) is not None


class MarkedPrefixes:
    def __init__(self) -> None:
        self._written: set[int] = set()

    def clear(self) -> None:
        self._written.clear()

    def send(self, prefix: int, body: Json) -> CacheUse:
        """Return how a request uses the cache that `prefix` names, and note what it writes."""
        offset = read = marked = 0
        for block in _blocks_of(body):
            fields = mapping(block)
            if "cachePoint" not in fields:
                content = fields.get("text") or {
                    key: value for key, value in fields.items() if key != "cache_control"
                }
                prefix = hash((prefix, str(content or block)))
                offset += chars(content or block)
                read = offset if prefix in self._written else read
            if fields.get("cache_control") or "cachePoint" in fields:
                self._written.add(prefix)
                marked = offset
        if body.get("cache_control"):  # it stands for a mark on the last block
            self._written.add(prefix)
            marked = offset
        return CacheUse(min(read, marked), marked)


def _blocks_of(body: Json) -> Iterator[object]:
    """Yield the tools, the instructions and the messages' parts, in the order of the cache."""
    contents = [body.get("tools") or dig(body, "toolConfig", "tools"), body.get("system")]
    messages = body.get("messages")
    for message in map(mapping, messages if isinstance(messages, list) else ()):
        contents += [message.get("content"), message.get("tool_calls")]
        if message.get("cache_control"):
            contents.append({"cachePoint": {}})
    for content in filter(None, contents):
        yield from content if isinstance(content, list) else [content]
