"""What HAR files and cassettes share."""

import base64
from collections.abc import Iterable

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import amount, count, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers.exchange import Exchange


def read_exchanges(exchanges: Iterable[Exchange]) -> list[Run]:
    """Return the one run that a file's exchanges make."""
    from agentdiff_action.readers.http.call_log import CallLog  # other formats need none of it

    log = CallLog()
    for exchange in exchanges:
        log.add(exchange)
    if run := log.run(""):
        # No exit status is there to say that the agent had only read enough.
        return [replace(run, finished=False) if log.ends_in_mid_reply() else run]
    raise TraceError(
        "holds no call to a model among its HTTP requests; "
        "record the agent's own requests, with their bodies"
    )


def may_call_a_model(method: object) -> bool:
    """Return False for a browser's preflight and the like. A GET may be a poll."""
    return text(method).upper() not in ("OPTIONS", "HEAD", "CONNECT", "DELETE")


def status_of(code: object) -> int | None:
    """Return an HTTP status, or None where no reply came, for which recorders write 0 or -1."""
    return None if _is_negative(code) else count(code, "status") or None


def elapsed_ms(time: object) -> float | None:
    """Return a duration, or None for a HAR file's -1."""
    return None if _is_negative(time) else amount(time, "time")


def _is_negative(value: object) -> bool:
    return isinstance(value, int | float) and value < 0


def bytes_of(body: object) -> bytes:
    """Return a body that was saved as text or as bytes."""
    return body if isinstance(body, bytes) else text(body).encode(errors="replace")


def from_base64(body: object) -> bytes:
    """Decode a body. A damaged one becomes empty, which the run then notes."""
    try:
        return base64.b64decode(text(body))
    except ValueError:
        return b""
