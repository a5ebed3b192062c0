"""Whether a model call failed because of the provider, or because of what the agent sent.

The provider's failures are 401, 403, 408, 429, any 5xx, no connection, and no credit left,
whichever status that comes with. Any other 4xx is the agent's own.
"""

import re

from agentdiff_action.model.run import Interruption

NO_CONNECTION = Interruption(reason="no-connection")

_PAYMENT_REQUIRED = 402
_PROVIDER_STATUSES = frozenset({401, 403, 408, 429, *range(500, 600)})
_MAX_ERROR_CHARS = 2000

_NO_CREDIT = re.compile(
    r"""insufficient[ _](?:quota|balance|credits?) | credit[ ]balance[ ]is[ ]too[ ]low
      | billing_(?:error|hard_limit_reached|not_active) | exceeded[ ]your[ ]current[ ]quota
      | (?:out[ ]of|requires[ ]more|used[ ]all[ ]available)[ ]credits | Arrearage
      | reached[ ]your[ ]specified[ ](?:workspace[ ])?API[ ]usage[ ]limits
      | budget_?exceeded | budget[ ]has[ ]been[ ]exceeded
    """,
    re.IGNORECASE | re.VERBOSE,
)
# As in `{'code': 503}`, `Error code: 429 - …`, `status_code: 500` and `API Error: 529`.
_STATED_STATUS = re.compile(
    r"""(?:code|status|API[ ]Error|HTTP|(?:Client|Server)Error)['"]?[:=]?[ ]?['"]?([45]\d\d)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# The APIs' error types and their SDKs' exceptions, for errors that come without a status.
_PROVIDER_ERROR = re.compile(
    r"""overloaded | rate[ _]?limit | too[ _]?many[ _]?requests | throttling | resource_?exhausted
      | service[ _]?unavailable | bad[ _]?gateway | internal[ _]?server | \bserver_error
      | ['"](?:api_error|timeout_error|internal|unavailable|deadline_exceeded)['"]
      | authentication_?error | permission_?(?:denied_?)?error['"] | PermissionDeniedError
      | model(?:StreamError|Timeout|NotReady)Exception
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CONNECTION_ERROR = re.compile(
    r"API(?:Connection|Timeout)Error|EndpointConnectionError|litellm\.Timeout|Connection error\."
)


def outage_of_status(status: int, body: str = "") -> Interruption | None:
    """Return the interruption for an HTTP error, or None if the request itself was at fault."""
    if not 400 <= status < 600:
        return None
    if status == _PAYMENT_REQUIRED or _NO_CREDIT.search(body[:_MAX_ERROR_CHARS]):
        return Interruption(reason="no-credit", status=status)
    if status in _PROVIDER_STATUSES:
        return Interruption(reason="provider-error", status=status)
    return None


def outage_of_error(error: object) -> Interruption | None:
    """Return the interruption for a model call's error that has no HTTP status of its own.

    `error` is an error event of a stream, or the message or class name that a trace kept. It must
    be a model call's: a tool can get a 503 too, and that is the agent's to handle.
    """
    message = str(error)[:_MAX_ERROR_CHARS]
    if stated := _STATED_STATUS.search(message):
        return outage_of_status(int(stated[1]), message)
    if _NO_CREDIT.search(message):
        return Interruption(reason="no-credit")
    if _PROVIDER_ERROR.search(message):
        return Interruption(reason="provider-error")
    return NO_CONNECTION if _CONNECTION_ERROR.search(message) else None
