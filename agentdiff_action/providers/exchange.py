"""One HTTP request and its reply, as a tap or a recording has them."""

from msgspec import Struct

_TELLING_HEADERS = ("x-ms-served-model", "x-amzn-bedrock-")


class Exchange(Struct, frozen=True, kw_only=True):
    """An encoding is the `Content-Encoding` header. The body may be decoded already."""

    url: str
    request_body: bytes
    status: int | None  # None if no reply came, as after a time-out
    response_body: bytes
    request_encoding: str = ""
    response_encoding: str = ""
    response_headers: dict[str, str] = {}  # the few that say something of the call, in lower case
    tap: str = ""  # who saw it, such as "proxy", where two taps can see one call
    start_ms: float | None = None  # since the Unix epoch
    end_ms: float | None = None
    complete: bool = True  # False if the reply was cut, or closed before its last byte

    def __repr__(self) -> str:
        return f"Exchange(status={self.status})"  # the rest may hold keys and payloads


def telling_headers(headers: dict[str, str]) -> dict[str, str]:
    """Return those of a reply's lower-case headers that say something of its model or usage."""
    return {name: value for name, value in headers.items() if name.startswith(_TELLING_HEADERS)}
