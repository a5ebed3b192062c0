"""Answers the calls of one execution from stored replies, and notes how they differed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from agentdiff_action.model.run import Hindrance, Run
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.hooks import Answer, Attempt
from agentdiff_action.recorder.replay import answers
from agentdiff_action.recorder.replay.addresses import read_address
from agentdiff_action.recorder.replay.fingerprints import Fingerprinter
from agentdiff_action.recorder.replay.matcher import Matcher, Openings
from agentdiff_action.recorder.replay.store import Fingerprint, StoredCall
from agentdiff_action.recorder.replay.takes import Take

_NO_REPLY = answers.refusal("it is replaying, and no reply to such a request is stored.")


@dataclass
class Sent:
    """What one attempt sent during a replay."""

    requests: list[Fingerprint] = field(default_factory=list)
    by_start_ms: dict[float | None, Fingerprint] = field(default_factory=dict)
    differs: bool = False  # a request was not among the stored ones
    hindrance: Hindrance | None = None
    refusals: int = 0  # also of calls that are never stored, such as a file's upload


@dataclass
class Played:
    """One case during one replay."""

    take: Take | None  # None if nothing is stored for it
    matcher: Matcher
    attempts: dict[Attempt, Sent] = field(default_factory=lambda: defaultdict(Sent))


class Playback:
    """Lets no call reach a provider."""

    def __init__(self, takes: Mapping[str, Take], fingerprinter: Fingerprinter) -> None:
        self._takes = takes
        self._openings = Openings(takes.values())
        self._addresses = {call.request.address for take in takes.values() for call in take.calls}
        self._fingerprinter = fingerprinter
        self._forwarded: set[int] = set()  # the `id` of each body that went on to a gateway
        self.cases: dict[str, Played] = {}
        self._most_refusals = 0

    def is_stuck(self) -> bool:
        """Return True if the agent keeps asking for what it is refused."""
        return self._most_refusals >= answers.MAX_REFUSALS

    def answer(self, attempt: Attempt, exchange: Exchange) -> Answer | None:
        address = read_address(exchange.url)
        if address.purpose == "telemetry":
            return answers.ACKNOWLEDGED if address.is_model_api else None
        if not self._is_stored_kind(exchange):
            return self._refuse(attempt) if address.is_model_api else None
        stored = self._match(attempt, exchange)
        if stored is not None and stored.reply is not None:
            return answers.replayed(stored.reply)
        if stored is not None and address.is_loopback:
            self._forwarded.add(id(exchange.request_body))
            return None
        self._played(attempt.case).attempts[attempt].hindrance = "no-stored-reply"
        return self._refuse(attempt)

    def observe(self, attempt: Attempt, exchange: Exchange, *, is_counted: bool) -> None:
        """Match a call that was never put to us, as when a cassette of the user's answered it."""
        if id(exchange.request_body) in self._forwarded:
            self._forwarded.remove(id(exchange.request_body))
        elif not answers.was_answered(exchange) and (is_counted or self._is_stored_kind(exchange)):
            self._match(attempt, exchange)

    def finish(self, attempt: Attempt, run: Run) -> Run:
        self._played(attempt.case).attempts.setdefault(attempt, Sent())
        return run

    def _is_stored_kind(self, exchange: Exchange) -> bool:
        address = read_address(exchange.url)
        if address.purpose in ("poll", "support") or address.digest in self._addresses:
            return True
        return answers.is_model_request(exchange)

    def _match(self, attempt: Attempt, exchange: Exchange) -> StoredCall | None:
        request = self._fingerprinter.fingerprint(exchange)
        played = self._played(attempt.case, request)
        sent = played.attempts[attempt]
        sent.by_start_ms[exchange.start_ms] = request
        if same := played.matcher.take_same(request):
            sent.requests.append(request)
            return same
        nearest = played.matcher.take_nearest(request)
        sent.differs = True
        if nearest is None or nearest.request.settings != request.settings:
            sent.hindrance = "other-settings" if nearest else "no-stored-reply"
        return nearest

    def _refuse(self, attempt: Attempt) -> Answer:
        sent = self._played(attempt.case).attempts[attempt]
        sent.refusals += 1
        self._most_refusals = max(self._most_refusals, sent.refusals)
        return _NO_REPLY

    def _played(self, case: str, first_request: Fingerprint | None = None) -> Played:
        if case not in self.cases:
            take = self._takes.get(case)
            if take is None and first_request is not None:
                take = self._openings.take_for(first_request)
            self.cases[case] = Played(take, Matcher(take.calls if take else ()))
        return self.cases[case]


class UnchangedPlayback:
    """While other cases run live, answers the unchanged ones that could not be skipped."""

    def __init__(self, takes: Mapping[str, Take]) -> None:
        self._matchers = {case: Matcher(take.calls) for case, take in takes.items()}
        self._fingerprinter = Fingerprinter()
        self._answered: set[Attempt] = set()
        self.gone_live: set[str] = set()  # as when a case builds on another's live reply

    def answer(self, attempt: Attempt, exchange: Exchange) -> Answer | None:
        matcher = self._matchers.get(attempt.case)
        if matcher is None or attempt.case in self.gone_live:
            return None
        stored = matcher.take_same(self._fingerprinter.fingerprint(exchange))
        if stored is not None and stored.reply is not None:
            self._answered.add(attempt)
            return answers.replayed(stored.reply)
        if stored is None and answers.is_model_request(exchange):
            self.gone_live.add(attempt.case)
        return None

    def was_answered(self, attempt: Attempt) -> bool:
        return attempt in self._answered
