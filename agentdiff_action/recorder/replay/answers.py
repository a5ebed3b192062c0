"""The replies that `record` gives in a provider's place, and which requests need one."""

import json

from agentdiff_action.providers.decoding import decode
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.hooks import Answer
from agentdiff_action.recorder.replay.store import StoredReply

MAX_REFUSALS = 1000  # of one attempt; an agent that goes on after so many will never stop

_MARK = "x-agentdiff"
_JSON = {"content-type": "application/json"}

ACKNOWLEDGED = Answer(status=200, headers={**_JSON, _MARK: "dropped"}, body=b"{}")


def is_model_request(request: Exchange) -> bool:
    """Return True for a model call, before it has a reply. A tool's own requests must go on."""
    decoded = decode(request)
    if decoded is not None and decoded.kind == "attempt":  # at an address of no API that we know
        return bool(decoded.requested_model) and b'"messages"' in request.request_body
    return decoded is not None and decoded.kind != "poll"


def replayed(reply: StoredReply) -> Answer:
    """Return a stored reply as an answer."""
    return Answer(
        status=reply.status, headers={**reply.headers, _MARK: "replayed"}, body=reply.body
    )


def refusal(reason: str) -> Answer:
    """Return an error that every SDK can show, with a status that none retries."""
    message = f"agentdiff-action refused this call: {reason}"
    error = {"type": "invalid_request_error", "code": "agentdiff_refused", "message": message}
    body = json.dumps({"type": "error", "error": error, "message": message})
    return Answer(status=400, headers={**_JSON, _MARK: "refused"}, body=body.encode())


def was_answered(exchange: Exchange) -> bool:
    """Return True if the reply came from `record`, so that no provider saw the call."""
    return _MARK in exchange.response_headers
