"""A model call that a conversation lists more than once counts once."""

from agentdiff_action.json_values import Json, dig, first, identifier
from agentdiff_action.providers.messages import Reply


def once_each(events: list[Json], id_field: str = "id") -> list[Json]:
    """Without the events that were logged again, id and all."""
    kept = []
    by_id: dict[str, Json] = {}
    for event in events:
        key = identifier(event.get(id_field)) or identifier(dig(event, "part", "id"))
        if not key or by_id.get(key) != event:
            kept.append(event)
        by_id[key] = event
    return kept


def is_repeat(earlier: Reply, reply: Reply) -> bool:
    """For replies under one id. Some servers give many the same, so the id alone is no proof."""
    if not reply.usage:
        return False
    return earlier.usage == reply.usage and earlier.content == reply.content


def is_piece(earlier: Reply, reply: Reply, *, adjacent: bool) -> bool:
    """For a reply that is saved block by block, or as it progresses, under one id."""
    if not reply.id or reply.id != earlier.id:
        return False
    if earlier.usage and reply.usage:
        return earlier.usage.input_tokens == reply.usage.input_tokens
    return adjacent


def is_echo(earlier: Reply, reply: Reply) -> bool:
    """For replies side by side: a response and its own message, or either of them twice."""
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
    """The plain text of a message, a block or a list of them."""
    if isinstance(content, dict):
        return words_in(first(content, "text", "content", "parts", "contents", "blocks"))
    if isinstance(content, list):
        return "".join(map(words_in, content))
    return content if isinstance(content, str) else ""
