"""Keeps the replies of one live execution, for `store-replies`."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentdiff_action.json_values import mapping
from agentdiff_action.model.run import Run, Usage
from agentdiff_action.providers.bodies import read_body, unpacked
from agentdiff_action.providers.decoding import decode
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.providers.messages import Reply
from agentdiff_action.providers.outages import outage_of_status
from agentdiff_action.recorder.hooks import Attempt
from agentdiff_action.recorder.replay.addresses import read_address
from agentdiff_action.recorder.replay.answers import was_answered
from agentdiff_action.recorder.replay.echoes import without_echo, without_message
from agentdiff_action.recorder.replay.fingerprints import Fingerprinter
from agentdiff_action.recorder.replay.keys import key_variables
from agentdiff_action.recorder.replay.store import (
    ReplySet,
    RunId,
    StoredCall,
    StoredCase,
    StoredReply,
)


@dataclass
class _Served:
    call: StoredCall
    url: str
    end_ms: float
    usage: Usage | None
    is_cut: bool


@dataclass
class _Log:
    """One case's calls."""

    served: list[_Served] = field(default_factory=list)
    unserved: set[str] = field(default_factory=set)  # digests of requests that await a retry
    is_spoilt: bool = False


class ReplyKeeper:
    """Leaves out the provider's failures, so that a replay has no retries to wait for."""

    def __init__(self, fingerprinter: Fingerprinter, repeat: int) -> None:
        self._fingerprinter = fingerprinter
        self._repeat = repeat
        self._started_ms = time.time() * 1000
        self._logs: dict[str, _Log] = defaultdict(_Log)

    def observe(self, attempt: Attempt, exchange: Exchange, *, is_counted: bool) -> None:
        purpose = read_address(exchange.url).purpose
        decoded = decode(exchange)
        is_call = decoded is not None and decoded.kind not in ("poll", "attempt")
        if not is_call and purpose not in ("poll", "support"):
            return
        log = self._logs[attempt.case]
        read = decoded.reply if decoded else None
        is_unseen = purpose != "poll" and not exchange.request_body  # too large, or a stream
        if is_unseen or was_answered(exchange):
            log.is_spoilt = True
        elif purpose != "poll":
            self._add(log, exchange, read, is_poll=False)
        elif read is not None and read.id and not read.unfinished:  # the last poll is enough
            self._add(log, exchange, read, is_poll=True)

    def finish(self, attempt: Attempt, run: Run) -> Run:
        return run

    def reply_set(self, runs: Iterable[Run]) -> ReplySet:
        """Return the replies of each case that can be replayed from start to end."""
        ids: dict[str, list[RunId]] = defaultdict(list)
        for run in runs:
            ids[run.case].append(RunId.of(run))
            self._logs[run.case].is_spoilt |= run.partial or run.interruption is not None
        cases = {
            _storable(case): StoredCase(runs=tuple(ids[case]), calls=tuple(_calls_of(log.served)))
            for case, log in self._logs.items()
            if not log.is_spoilt and not log.unserved
        }
        return ReplySet(
            agentdiff_replies=1,
            started_ms=self._started_ms,
            repeat=self._repeat,
            key_variables=key_variables(),
            cases=cases,
        )

    def _add(self, log: _Log, exchange: Exchange, read: Reply | None, *, is_poll: bool) -> None:
        reply = _stored_reply(exchange, has_failed=bool(read and read.failed) and not is_poll)
        request = self._fingerprinter.fingerprint(exchange, was_served=reply is not None)
        if reply is None:
            log.unserved.add(request.exact)
            return
        log.unserved.discard(request.exact)
        call = StoredCall(request=request, start_ms=exchange.start_ms, reply=reply, is_poll=is_poll)
        is_cut = not exchange.complete and bool(read and read.unfinished)
        usage = read.usage if read else None
        log.served.append(_Served(call, exchange.url, exchange.end_ms or 0, usage, is_cut))


def _stored_reply(exchange: Exchange, *, has_failed: bool) -> StoredReply | None:
    """Return None for a provider's failure, and for a reply that cannot be rid of the request."""
    status = exchange.status
    if status is None or not (200 <= status < 300 or 400 <= status < 500):
        return None
    body: bytes | None
    received = unpacked(exchange.response_body, exchange.response_encoding)
    if status >= 400:
        is_outage = outage_of_status(status, received.decode(errors="replace")) is not None
        body = None if is_outage else without_message(received)
    else:
        body = None if has_failed or _asks_for_echo(exchange) else without_echo(received)
    if body is None:
        return None
    headers = {
        name: value
        for name, value in exchange.response_headers.items()
        if value.isascii() and value.isprintable() and len(value) <= 500
    }
    try:
        return StoredReply(status=status, headers=headers, text=body.decode())
    except UnicodeDecodeError:
        return StoredReply(status=status, headers=headers, binary=body)


def _asks_for_echo(exchange: Exchange) -> bool:
    if b'"echo"' not in exchange.request_body:
        return False
    return bool(mapping(read_body(exchange.request_body, exchange.request_encoding)).get("echo"))


def _calls_of(served: list[_Served]) -> Iterator[StoredCall]:
    """Yield the calls in order, less the cut ones that were sent again."""
    served = sorted(served, key=lambda each: each.call.start_ms or 0)
    last_sent = {each.call.request.exact: each for each in served}
    for place, each in enumerate(served):
        if each.is_cut and last_sent[each.call.request.exact] is not each:
            continue
        later = (served[after] for after in range(place + 1, len(served)))
        yield replace(each.call, reply=None) if _was_forwarded(each, later) else each.call


def _was_forwarded(outer: _Served, later: Iterator[_Served]) -> bool:
    """Return True if a gateway of the command's own passed the call on, so that it must run."""
    if outer.usage is None or not read_address(outer.url).is_loopback:
        return False
    for inner in later:
        if (inner.call.start_ms or 0) > outer.end_ms:
            break
        if inner.url != outer.url and inner.usage == outer.usage:
            return True
    return False


def _storable(case: str) -> str:
    return case.encode(errors="replace").decode()  # as in a run file
