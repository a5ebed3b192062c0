"""Recognises a request that a gateway of the command's own passes on for one of its clients."""

import json
from collections.abc import Iterator
from urllib.parse import urlsplit

from agentdiff_action.providers.exchange import Exchange

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "0.0.0.0", "::1")


def forwarded_share(original: Exchange, copy: Exchange) -> float:
    """Return how much of their text two requests share, if the first went to a local server.

    A gateway may translate a request for another API, but it leaves the messages' text alone.
    """
    try:
        gateway, upstream = urlsplit(original.url), urlsplit(copy.url)
        if gateway.hostname not in _LOOPBACK_NAMES or gateway.netloc == upstream.netloc:
            return 0
        sent, passed_on = (set(_texts(json.loads(each.request_body))) for each in (original, copy))
    except (ValueError, RecursionError):
        return 0
    return sum(map(len, sent & passed_on)) / max(sum(map(len, sent | passed_on)), 1)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
