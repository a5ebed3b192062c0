"""A model call that a conversation lists more than once counts once."""

from agentdiff_action.json_values import Json, dig, first, identifier
from agentdiff_action.providers.messages import Reply


def once_each(events: list[Json], id_field: str = "id") -> list[Json]:
    """Drop the events that were logged a second time under the same id."""
    kept = []
    by_id: dict[str, Json] = {}
    for event in events:
        key = identifier(event.get(id_field)) or identifier(dig(event, "part", "id"))
        if not key or by_id.get(key) != event:
            kept.append(event)
        by_id[key] = event
    return kept


def is_repeat(earlier: Reply, reply: Reply) -> bool:
    """Return whether a reply repeats an earlier one with its id. Some servers reuse ids."""
    if not reply.usage:
        return False
    return earlier.usage == reply.usage and earlier.content == reply.content


def is_piece(earlier: Reply, reply: Reply, *, adjacent: bool) -> bool:
    """Return whether a reply continues one that is saved block by block under one id."""
    if not reply.id or reply.id != earlier.id:
        return False
    if earlier.usage and reply.usage:
        return earlier.usage.input_tokens == reply.usage.input_tokens
    return adjacent


def is_echo(earlier: Reply, reply: Reply) -> bool:
    """Return whether adjacent replies are the same, such as a response and its own message."""
    if earlier.id and reply.id and earlier.id != reply.id:
        return False
    if earlier.usage and reply.usage and earlier.usage != reply.usage:
        return False
    calls = [(call.id, call.name) for call in reply.calls]
    if calls != [(call.id, call.name) for call in earlier.calls]:
        return False
    if any(call.id for call in reply.calls):
        return True
    if not (earlier.id or earlier.usage or reply.id or reply.usage):
        return False  # two agents can say the same thing
    if calls:
        return list(earlier.calls) == list(reply.calls)
    return words_in(reply.content) == words_in(earlier.content) != ""


def words_in(content: object) -> str:
    """Return the plain text of a message, a block or a list of them."""
    if isinstance(content, dict):
        return words_in(first(content, "text", "content", "parts", "contents", "blocks"))
    if isinstance(content, list):
        return "".join(map(words_in, content))
    return content if isinstance(content, str) else ""
