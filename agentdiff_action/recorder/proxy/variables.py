"""The user's own proxy settings, and the variables that send the command through ours."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from agentdiff_action.errors import SettingError
from agentdiff_action.recorder.proxy.server.routes import is_exempt

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def own_proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the URL of the user's proxy for each scheme that has one. Raises `SettingError`."""
    proxies = {}
    for scheme in ("http", "https"):
        url = _setting(environment, f"{scheme}_proxy") or _setting(environment, "all_proxy")
        if not url:
            continue
        proxies[scheme] = url if "://" in url else f"http://{url}"
        if not _is_http_url(proxies[scheme]):
            raise SettingError(  # without the value, which can hold a password
                f"the proxy can only pass calls on to an HTTP proxy, and {scheme.upper()}_PROXY "
                "or ALL_PROXY names something else. Set it to http://HOST:PORT, or unset it."
            )
    return proxies


def own_exemptions(environment: Mapping[str, str]) -> list[str]:
    """Return the entries of the user's NO_PROXY."""
    return _setting(environment, "no_proxy").replace(",", " ").split()


def proxy_variables(
    environment: Mapping[str, str], url: str, model_hosts: Sequence[str]
) -> dict[str, str]:
    """Return the variables that point the command at `url`.

    No model host stays in NO_PROXY, or its calls would be missed. The proxy applies those entries.
    """
    entries = own_exemptions(environment)
    if not own_proxies(environment):
        entries += [host for host in _LOOPBACK if host not in entries]
    kept = [entry for entry in entries if not any(_covers(entry, host) for host in model_hosts)]
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(kept)}
    return variables | {name.upper(): value for name, value in variables.items()}


def _covers(entry: str, pattern: str) -> bool:
    """Return whether an entry of NO_PROXY exempts some address that fits the pattern."""
    host, _, port = pattern.rpartition(":")
    entry = entry.lower()
    if is_exempt(host, port, [entry]):
        return True
    return fnmatchcase(entry, pattern) or fnmatchcase(entry, host)


def _setting(environment: Mapping[str, str], name: str) -> str:
    return (environment.get(name) or environment.get(name.upper()) or "").strip()


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
