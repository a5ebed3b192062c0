"""Joins the messages of each call into an exchange. A payload is held only until it is read."""

from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentdiff_action.providers.decoding import could_be_model_call
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.cases import Cases, Entry
from agentdiff_action.recorder.hooks import Answer, Hooks
from agentdiff_action.recorder.messages import Data, End, Reply, Request

_MAX_REPLY_BYTES = 256 * 2**20
_MAX_BACKLOG = 4


@dataclass
class _Call:
    request: Request
    entry: Entry
    exchange: Exchange
    last_heard_ms: float
    reply_body: bytearray = field(default_factory=bytearray)


class Exchanges:
    """The calls that are under way, and a backlog of ended ones to read when the command is quiet.

    An agent sends its next request as soon as it has a reply. A long one would have to wait if we
    were busy with the last just then, and there is time enough while the model thinks.
    """

    def __init__(self, cases: Cases, hooks: Hooks) -> None:
        self._cases = cases
        self._hooks = hooks
        self._open: dict[tuple[object, int], _Call] = {}  # by the connection and the call's number
        self._backlog: deque[_Call] = deque()

    def begin(self, peer: object, request: Request, body: bytes) -> Answer | None:
        """Open a call, and return the answer to give it, if any."""
        may_be_call = could_be_model_call(request.url, body, request.encoding)
        if not may_be_call and not self._hooks.also_wants(request.url):
            return None
        if request.tap == "proxy" and self._is_seen_by_another_tap(body):
            return None
        exchange = Exchange(
            url=request.url,
            request_body=body,
            request_encoding=request.encoding,
            status=None,
            response_body=b"",
            start_ms=request.at_ms,
        )
        call = _Call(request, self._cases.entry_for(request), exchange, request.at_ms)
        answer = None
        if self._hooks.answerer is not None and request.waits:
            self.read_backlog()  # the answer may depend on what has been spent
            answer = self._hooks.answerer(call.entry.attempt, exchange)
        if answer is None:
            self._open[peer, request.call] = call
            return None
        headers = dict(answer.headers)
        call.exchange = replace(exchange, status=answer.status, response_headers=headers)
        call.reply_body += answer.body
        self._end(call, complete=True)
        return answer

    def go_on(self, peer: object, message: Reply | Data | End, body: bytes) -> None:
        call = self._open.get((peer, message.call))
        if call is None:
            return
        call.last_heard_ms = message.at_ms
        if isinstance(message, Reply):
            call.exchange = replace(
                call.exchange,
                status=message.status,
                response_encoding=message.encoding,
                response_headers=message.headers,
            )
        elif isinstance(message, Data) and len(call.reply_body) < _MAX_REPLY_BYTES:
            call.reply_body += body
        else:
            del self._open[peer, message.call]
            self._end(call, complete=isinstance(message, End) and message.complete)

    def cut_calls_of(self, peer: object, at_ms: float) -> list[Entry]:
        """End the calls of a process that has gone, and return whose they were."""
        calls = [self._open.pop(key) for key in list(self._open) if key[0] is peer]
        for call in calls:
            if call.exchange.status is None:  # it was waiting until now for the reply to begin
                call.last_heard_ms = max(call.last_heard_ms, at_ms)
            self._end(call, complete=False)
        return [call.entry for call in calls]

    def read_backlog(self, leave: int = 0) -> None:
        while len(self._backlog) > leave:
            call = self._backlog.popleft()
            self._cases.add(call.entry, call.request, call.exchange)

    def _is_seen_by_another_tap(self, body: bytes) -> bool:
        """A tap in the agent tells of a request before the proxy can receive it."""
        return any(
            call.request.tap != "proxy" and call.exchange.request_body == body
            for call in self._open.values()
        )

    def _end(self, call: _Call, *, complete: bool) -> None:
        call.exchange = replace(
            call.exchange,
            response_body=bytes(call.reply_body),
            end_ms=call.last_heard_ms,
            complete=complete,
        )
        call.reply_body.clear()
        self._backlog.append(call)
        self.read_backlog(leave=_MAX_BACKLOG)
