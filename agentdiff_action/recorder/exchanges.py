"""Joins the messages of each call into an exchange. A payload is held only until it is read."""

from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentdiff_action.model.notes import Hint
from agentdiff_action.providers.decoding import could_be_model_call
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.case_logs import CaseLog, CaseLogs
from agentdiff_action.recorder.gateways import forwarded_share
from agentdiff_action.recorder.hooks import Answer, Hooks
from agentdiff_action.recorder.protocol import CallData, CallEnd, CallReply, CallRequest

_MAX_REPLY_BYTES = 256 * 2**20
_MAX_BACKLOG = 4
_MIN_FORWARDED_SHARE = 0.5  # a gateway changes ids, roles and the model's name


@dataclass
class _Call:
    peer: object
    request: CallRequest
    log: CaseLog
    exchange: Exchange
    may_be_model_call: bool
    last_heard_ms: float
    reply_body: bytearray = field(default_factory=bytearray)
    was_seen_by_proxy: bool = False
    was_cancelled: bool = False


class Exchanges:
    """The calls that are under way, and a backlog of ended ones to read when the command is quiet.

    An agent sends its next request as soon as it has a reply. A long one would have to wait if we
    were busy with the last just then, and there is time enough while the model thinks.
    """

    def __init__(self, cases: CaseLogs, hooks: Hooks) -> None:
        self._cases = cases
        self._hooks = hooks
        self._open: dict[tuple[object, int], _Call] = {}  # by the connection and the call's number
        self._backlog: deque[_Call] = deque()

    def begin(self, peer: object, request: CallRequest, body: bytes) -> Answer | None:
        """Open a call, and return the answer to give it, if any."""
        may_be_model_call = could_be_model_call(request.url, body, request.encoding)
        if not may_be_model_call and not self._hooks.also_wants(request.url):
            return None
        if request.tap == "proxy" and (original := self._seen_by_another_tap(request, body)):
            original.was_seen_by_proxy = True
            return None
        exchange = Exchange(
            url=request.url,
            request_body=body,
            request_encoding=request.encoding,
            status=None,
            response_body=b"",
            tap=request.tap,
            start_ms=request.at_ms,
        )
        log = self._log_for(peer, request, exchange)
        call = _Call(peer, request, log, exchange, may_be_model_call, request.at_ms)
        answer = None
        if self._hooks.answerer is not None and request.waits:
            self.read_backlog()  # the answer may depend on what has been spent
            answer = self._hooks.answerer(log.attempt, exchange)
        if answer is None:
            self._open[peer, request.call] = call
            return None
        headers = dict(answer.headers)
        call.exchange = replace(exchange, status=answer.status, response_headers=headers)
        call.reply_body += answer.body
        self._end(call, complete=True)
        return answer

    def go_on(self, peer: object, message: CallReply | CallData | CallEnd, body: bytes) -> None:
        call = self._open.get((peer, message.call))
        if call is None:
            return
        call.last_heard_ms = message.at_ms
        if isinstance(message, CallReply):
            call.exchange = replace(
                call.exchange,
                status=message.status,
                response_encoding=message.encoding,
                response_headers=message.headers,
            )
        elif isinstance(message, CallData) and len(call.reply_body) < _MAX_REPLY_BYTES:
            call.reply_body += body
        else:
            del self._open[peer, message.call]
            call.was_cancelled = isinstance(message, CallEnd) and message.cancelled
            self._end(call, complete=isinstance(message, CallEnd) and message.complete)

    def cut_calls_of(self, peer: object, at_ms: float, gap: Hint | None) -> None:
        """End the calls of a connection that has closed. With a `gap`, they went on unseen."""
        for key in [key for key in self._open if key[0] is peer]:
            call = self._open.pop(key)
            if call.exchange.status is None:  # it was waiting until now for the reply to begin
                call.last_heard_ms = max(call.last_heard_ms, at_ms)
            if gap is not None and call.may_be_model_call:
                call.log.gaps.add(gap)
            call.was_cancelled = True
            self._end(call, complete=False)

    def read_backlog(self, leave: int = 0) -> None:
        while len(self._backlog) > leave:
            call = self._backlog.popleft()
            self._cases.add(call.log, call.request, call.exchange, cancelled=call.was_cancelled)

    def _seen_by_another_tap(self, request: CallRequest, body: bytes) -> _Call | None:
        """A tap in the agent tells of a request before the proxy can receive it.

        Where that tap could not read the body, as of a stream, the path has to do.
        """
        unmatched = [
            call
            for call in self._open.values()
            if call.request.tap != "proxy" and not call.was_seen_by_proxy
        ]
        same_body = (call for call in unmatched if call.exchange.request_body == body)
        unread = (call for call in unmatched if not call.exchange.request_body)
        same_path = (call for call in unread if _path_of(call.request) == _path_of(request))
        return next(same_body, None) or next(same_path, None)

    def _log_for(self, peer: object, request: CallRequest, exchange: Exchange) -> CaseLog:
        """A gateway's copy of a call joins the original, whose log then counts the two as one."""
        log = self._cases.log_for(request)
        test = self._cases.timeline.tests.get(request.test)
        clients = [call for call in self._open.values() if call.log is not log]
        if test is not None and test.is_running_at(request.at_ms):
            clients = []
        elif request.case:  # in another process, it is only what the gateway inherited
            clients = [call for call in clients if call.peer is not peer]
        shares = [(forwarded_share(call.exchange, exchange), call.log) for call in clients]
        share, clients_log = max(shares, key=lambda pair: pair[0], default=(0, log))
        return clients_log if share >= _MIN_FORWARDED_SHARE else log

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


def _path_of(request: CallRequest) -> str:
    return request.url.partition("://")[2].partition("/")[2]
