"""Finds the stored call that a request stands for, within one case."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from agentdiff_action.recorder.replay.store import Fingerprint, StoredCall
from agentdiff_action.recorder.replay.takes import Take

_Key = tuple[object, ...]


class Matcher:
    """Hands out each of a case's stored calls once, and a poll as often as it is asked for."""

    def __init__(self, calls: Sequence[StoredCall]) -> None:
        self._polls = {call.request.address: call for call in calls if call.is_poll}
        self._calls = [call for call in calls if not call.is_poll]
        self._unused = set(range(len(self._calls)))
        self._queues: dict[_Key, deque[int]] = defaultdict(deque)
        for number, call in enumerate(self._calls):
            for key in (*_same_request(call.request), *_same_place(call.request)):
                self._queues[key].append(number)

    @property
    def is_used_up(self) -> bool:
        return not self._unused

    def take_same(self, request: Fingerprint) -> StoredCall | None:
        """Return the earliest unused call with this very request, once both are masked."""
        return self._polls.get(request.address) or self._take(_same_request(request))

    def take_nearest(self, request: Fingerprint) -> StoredCall | None:
        """Return the earliest unused call at the same place in the most similar conversation."""
        return self._take(_same_place(request))

    def _take(self, keys: Iterable[_Key]) -> StoredCall | None:
        for key in keys:
            queue = self._queues.get(key)
            while queue:
                number = queue.popleft()
                if number in self._unused:
                    self._unused.remove(number)
                    return self._calls[number]
        return None


class Openings:
    """Knows a moved or renamed test by how it starts, where no other case starts that way."""

    def __init__(self, takes: Iterable[Take]) -> None:
        self._takes: dict[str, list[Take]] = defaultdict(list)
        for take in takes:
            for first in take.calls[:1]:
                self._takes[first.request.opening].append(take)

    def take_for(self, first_request: Fingerprint) -> Take | None:
        found = self._takes.get(first_request.opening, [])
        return found[0] if len(found) == 1 else None


def _same_request(request: Fingerprint) -> Iterator[_Key]:
    yield "exact", request.exact
    yield "masked", request.masked


def _same_place(request: Fingerprint) -> Iterator[_Key]:
    """Yield what a changed request may still share with its stored call, the most telling first.

    The model's last turn is a stored reply, so it fixes the place in all but the first call of a
    conversation. Those are told apart by their texts, as a sub-agent's is from a judge's.
    """
    form, place = request.reply_form, request.last_reply
    yield "both texts", form, place, request.opening, request.instructions
    yield "opening", form, place, request.opening
    yield "instructions", form, place, request.instructions
    yield "settings", form, place, request.settings
    yield "place", form, place
    # The agent now sends its history back in another way, or sends less of it.
    yield "depth", form, request.opening, request.depth
    yield "conversation", form, request.opening, request.instructions
