"""Who may use the proxy, which connections are decrypted, and where they go next."""

# mypy: disable-error-code="import-not-found"

import secrets
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from mitmproxy import connection, http, tcp, tls
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy

from .callers import caller_of
from .control import Configuration, Summary
from .routes import OwnProxy, Routes, basic_credentials
from .uplink import Uplink

_AUTHORIZATION = "Proxy-Authorization"


@dataclass
class _Client:
    """One connection from the command."""

    tunnel: str = ""  # the `host:port` that it asked for with CONNECT
    is_decrypted: bool = False
    has_sent_request: bool = False
    own_proxy: OwnProxy | None = None
    caller: dict[str, str] = field(default_factory=dict)
    start_ms: float = field(default_factory=lambda: time.time() * 1000)


class Gateway:
    """A mitmproxy addon. From `client_connected` on, its public methods are event hooks."""

    def __init__(self, configuration: Configuration, uplink: Uplink) -> None:
        self._configuration = configuration
        self._uplink = uplink
        self._credentials = basic_credentials("agentdiff", configuration.password).encode()
        self._routes = Routes(configuration.own_proxies, configuration.exemptions)
        self._clients: dict[str, _Client] = {}
        self._read_hosts: set[str] = set()
        self._unread_hosts: set[str] = set()
        self._untrusted_hosts: set[str] = set()
        self._refusing_hosts: set[str] = set()
        self._silent_clients: dict[str, _Client] = {}  # by their tunnel

    def is_for_model(self, flow: http.HTTPFlow) -> bool:
        return "model_url" in flow.metadata

    def caller(self, flow: http.HTTPFlow) -> dict[str, str]:
        """Return the fields that say which case a message about this flow belongs to."""
        return self._clients[flow.client_conn.id].caller

    def finish(self) -> Summary:
        """Report the tunnels that never carried a request, and return what the user should know.

        Node refuses a certificate by hanging up. A client that connects ahead of need looks the
        same, so this only counts where no request to that host was ever read.
        """
        for tunnel, client in self._silent_clients.items():
            if tunnel not in self._read_hosts | self._refusing_hosts:
                self._report_refusal(client)
        return Summary(
            unread_hosts=sorted(self._unread_hosts),
            untrusted_hosts=sorted(self._untrusted_hosts),
            refusing_hosts=sorted(self._refusing_hosts),
        )

    def client_connected(self, client: connection.Client) -> None:
        self._clients[client.id] = _Client()

    def client_disconnected(self, client: connection.Client) -> None:
        ended = self._clients.pop(client.id)
        if ended.is_decrypted and not ended.has_sent_request:
            self._silent_clients.setdefault(ended.tunnel, ended)

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if not self._admit(flow):
            return
        client = self._clients[flow.client_conn.id]
        client.tunnel = _address(flow.request)
        client.is_decrypted = self._should_read(flow)
        client.own_proxy = self._routes.proxy_for("https", flow.request.host, flow.request.port)
        if client.own_proxy:
            proxy = client.own_proxy
            flow.server_conn.via = (proxy.scheme, (proxy.host, proxy.port))

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        _authorize(flow.request, self._clients[flow.client_conn.id].own_proxy)

    def next_layer(self, choice: layer.NextLayer) -> None:
        """Pass a tunnel's bytes on untouched, unless it leads to a model host."""
        client = self._clients.get(choice.context.client.id)
        if client is None or not client.tunnel or client.is_decrypted:
            return
        if client.own_proxy:
            stack = HttpUpstreamProxy.make(choice.context, True)
            stack /= layers.TCPLayer(choice.context, ignore=True)
            choice.layer = stack[0]
        else:
            choice.layer = layers.TCPLayer(choice.context, ignore=True)

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        """Connect to the host first where that is allowed, so as to offer its version of HTTP.

        Between HTTP/2 and HTTP/1.1, mitmproxy opens a new connection for every call. It would
        make the early one without the user's proxy.
        """
        client = self._clients[data.context.client.id]
        may_connect = not self._configuration.waits_for_answers and not client.own_proxy
        data.establish_server_tls_first = client.is_decrypted and may_connect

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        client = self._clients[flow.client_conn.id]
        if not client.tunnel and not self._admit(flow):
            return
        client.has_sent_request = True
        if client.is_decrypted or self._should_read(flow):
            self._read_hosts.add(_address(flow.request))
            flow.metadata["model_url"] = flow.request.url
        else:
            flow.request.stream = True
        if not client.tunnel:
            self._route_plain_request(flow.request)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        flow.response.stream = True

    def error(self, flow: http.HTTPFlow) -> None:
        """Hang up, so that a failed connection is one to the client too, and no 502 of ours."""
        if flow.killable:
            flow.kill()

    def tls_failed_server(self, data: tls.TlsData) -> None:
        if "certificate verify failed" in (data.conn.error or "").lower():
            self._untrusted_hosts.add(":".join(map(str, data.conn.address)))

    def tls_failed_client(self, data: tls.TlsData) -> None:
        client = self._clients[data.context.client.id]
        if client.is_decrypted and "does not trust" in (data.conn.error or ""):
            self._report_refusal(client)

    def tcp_start(self, flow: tcp.TCPFlow) -> None:
        """Report a tunnel to a model host that carries something other than HTTP."""
        client = self._clients[flow.client_conn.id]
        if client.is_decrypted and not client.has_sent_request:
            self._read_hosts.add(client.tunnel)
            self._uplink.tell("gap", reason="unreadable-tunnel", **client.caller)

    def tcp_message(self, flow: tcp.TCPFlow) -> None:
        flow.messages.clear()  # mitmproxy would keep them all

    def _admit(self, flow: http.HTTPFlow) -> bool:
        """Return whether the request has the command's password. If not, refuse it."""
        given = flow.request.headers.pop(_AUTHORIZATION, "").encode(errors="replace")
        flow.request.headers.pop("Proxy-Connection", None)
        if secrets.compare_digest(given, self._credentials):
            return True
        challenge = {"Proxy-Authenticate": 'Basic realm="agentdiff-action record"'}
        flow.response = http.Response.make(407, headers=challenge)
        return False

    def _should_read(self, flow: http.HTTPFlow) -> bool:
        """Return whether the flow leads to a model host, and note its caller or its host."""
        address = _address(flow.request)
        if not any(fnmatchcase(address, pattern) for pattern in self._configuration.model_hosts):
            self._unread_hosts.add(address)
            return False
        client = self._clients[flow.client_conn.id]
        if not client.caller:
            client.caller = caller_of(flow.client_conn.peername, flow.client_conn.sockname)
        return True

    def _route_plain_request(self, request: http.Request) -> None:
        """Address it to the user's proxy with its whole URL: many refuse CONNECT to port 80."""
        if proxy := self._routes.proxy_for(request.scheme, request.host, request.port):
            request.path = request.url
            request.scheme = proxy.scheme
            request.data.host, request.data.port = proxy.host, proxy.port  # keeps the Host header
            _authorize(request, proxy)

    def _report_refusal(self, client: _Client) -> None:
        self._refusing_hosts.add(client.tunnel)
        self._uplink.tell("gap", reason="unreadable-tunnel", at_ms=client.start_ms, **client.caller)


def _address(request: http.Request) -> str:
    return f"{request.host.lower().rstrip('.')}:{request.port}"


def _authorize(request: http.Request, proxy: OwnProxy | None) -> None:
    if proxy and proxy.authorization:
        request.headers[_AUTHORIZATION] = proxy.authorization
