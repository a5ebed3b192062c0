"""websockets and websocket-client. Only the address is told, since frames are not recorded."""

from __future__ import annotations

from typing import Any

from ..injected.calls import tell_of_websocket
from ..injected.patching import around


def attach_to_websockets(uri_module: Any) -> None:
    """Each of its clients, old and new, parses the address before it connects."""

    @around(uri_module, "parse_uri")
    def _(parse_uri: Any, uri: str) -> Any:
        tell_of_websocket(uri)
        return parse_uri(uri)


def attach_to_websocket_client(core_module: Any) -> None:
    @around(core_module.WebSocket, "connect")
    def _(connect: Any, socket: Any, url: str, **options: Any) -> Any:
        tell_of_websocket(url)
        return connect(socket, url, **options)
