"""Tells `record` of each exchange with a model host, as it happens."""

# mypy: disable-error-code="import-not-found"

import itertools
from functools import partial

from mitmproxy import http

from .gateway import Gateway
from .uplink import GivenAnswer, Uplink

# Both sides keep talking, so the request cannot be waited for, and neither can be decoded.
_TWO_WAY_TYPES = ("application/grpc", "application/vnd.amazon.eventstream")
_TOLD_HEADERS = ("content-type", "x-ms-served-model", "x-amzn-bedrock-", "x-amzn-errortype")


class Tap:
    """A mitmproxy addon: its public methods are mitmproxy's event hooks."""

    def __init__(self, gateway: Gateway, uplink: Uplink, *, waits_for_answers: bool) -> None:
        self._gateway = gateway
        self._uplink = uplink
        self._waits_for_answers = waits_for_answers
        self._call_ids = itertools.count()
        self._open_calls: dict[str, int] = {}  # by the flow's id

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if not self._gateway.is_for_model(flow):
            return
        headers = flow.request.headers
        if headers.get("upgrade", "").lower() == "websocket":
            self._open_websocket(flow)
        elif headers.get("content-type", "").startswith(_TWO_WAY_TYPES):
            self._uplink.tell("gap", reason="unreadable-tunnel", **self._gateway.caller(flow))
            flow.request.stream = True
            if self._waits_for_answers:  # `record` cannot be asked whether it may go out
                flow.kill()

    async def request(self, flow: http.HTTPFlow) -> None:
        if not self._gateway.is_for_model(flow) or flow.response or flow.request.stream:
            return
        call = next(self._call_ids)
        body = flow.request.raw_content or b""
        fields = {
            "tap": "proxy",
            "method": flow.request.method,
            "url": flow.metadata["model_url"],
            "encoding": flow.request.headers.get("content-encoding", ""),
            **self._gateway.caller(flow),
        }
        if not self._waits_for_answers:
            self._uplink.tell("request", body, call=call, **fields)
        elif (answer := await self._uplink.ask(call, body, **fields)) is None:
            flow.kill()
            return
        elif answer.status is not None:
            flow.response = _response_of(answer)
            return
        self._open_calls[flow.id] = call

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        call = self._open_calls.get(flow.id)
        if call is None:
            return
        headers = {name.lower(): value for name, value in flow.response.headers.items()}
        self._uplink.tell(
            "reply",
            call=call,
            status=flow.response.status_code,
            encoding=headers.get("content-encoding", ""),
            headers={name: headers[name] for name in headers if name.startswith(_TOLD_HEADERS)},
        )
        flow.response.stream = partial(self._pass_on, call)

    def response(self, flow: http.HTTPFlow) -> None:
        self._end(flow, complete=True)

    def error(self, flow: http.HTTPFlow) -> None:
        self._end(flow, complete=False)

    def _open_websocket(self, flow: http.HTTPFlow) -> None:
        """Refuse it if the client then uses HTTP, or if `record` must be asked before each call."""
        falls_back = _is_codex(flow.request)
        if not falls_back:
            url = flow.metadata["model_url"]
            self._uplink.tell("websocket", url=url, **self._gateway.caller(flow))
        if falls_back or self._waits_for_answers:
            flow.response = http.Response.make(426)

    def _pass_on(self, call: int, chunk: bytes) -> bytes:
        if chunk:
            self._uplink.tell("data", chunk, call=call)
        return chunk

    def _end(self, flow: http.HTTPFlow, *, complete: bool) -> None:
        call = self._open_calls.pop(flow.id, None)
        if call is not None:
            self._uplink.tell("end", call=call, complete=complete)


def _is_codex(request: http.Request) -> bool:
    names = (request.headers.get(header, "") for header in ("originator", "user-agent"))
    return any(name.lower().startswith("codex") for name in names)


def _response_of(answer: GivenAnswer) -> http.Response:
    return http.Response.make(answer.status, answer.body, answer.headers)
