"""Where a connection goes next: straight to its host, or through the user's own proxy."""

import base64
import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class OwnProxy:
    scheme: str
    host: str
    port: int
    authorization: str  # the value of Proxy-Authorization; empty if it needs none

    @classmethod
    def from_url(cls, url: str) -> "OwnProxy":
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        authorization = ""
        if parts.username:
            authorization = basic_credentials(
                unquote(parts.username), unquote(parts.password or "")
            )
        return cls(parts.scheme, parts.hostname or "", port, authorization)


class Routes:
    def __init__(self, own_proxies: Mapping[str, str], exemptions: list[str]) -> None:
        self._proxies = {scheme: OwnProxy.from_url(url) for scheme, url in own_proxies.items()}
        self._exemptions = exemptions

    def proxy_for(self, scheme: str, host: str, port: int) -> OwnProxy | None:
        if is_exempt(host, str(port), self._exemptions):
            return None
        return self._proxies.get(scheme)


def basic_credentials(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def is_exempt(host: str, port: str, entries: Iterable[str]) -> bool:
    """Return whether NO_PROXY lists the host: by `*`, a domain, `domain:port` or a network."""
    host = host.lower()
    for entry in entries:
        domain = entry.lower().removesuffix(f":{port}").lstrip("*.").strip("[]")
        if entry == "*" or f".{host}".endswith(f".{domain}") or _is_in_network(host, domain):
            return True
    return False


def _is_in_network(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
