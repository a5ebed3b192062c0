"""A stand-in model behind TLS, and a user's own proxy, both on loopback."""

import json
import select
import socket
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REQUEST = json.dumps({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "SECRET"}]})
TOKENS = 15
_USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": TOKENS}
_MESSAGE = {"role": "assistant", "content": "Hello"}
REPLY = json.dumps(
    {
        "model": "gpt-4o-mini",
        "choices": [{"message": _MESSAGE, "finish_reason": "stop"}],
        "usage": _USAGE,
    }
)
_CHUNKS = [
    {"model": "gpt-4o-mini", "choices": [{"delta": _MESSAGE}]},
    {"model": "gpt-4o-mini", "choices": [{"delta": {}, "finish_reason": "stop"}], "usage": _USAGE},
]
EVENTS = [f"data: {data}\n\n" for data in (*map(json.dumps, _CHUNKS), "[DONE]")]


class _Server(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.connections = 0
        self.requests = []  # the request line and the headers of each

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def verify_request(self, request, address):
        self.connections += 1
        return True

    def handle_error(self, request, address):
        """Clients hang up, and refuse certificates, on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def parse_request(self):
        is_valid = super().parse_request()
        self.server.requests.append((self.requestline, dict(self.headers)))
        return is_valid

    def log_message(self, *arguments):
        pass

    def send_whole(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


class _ModelHandler(_Handler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if "?" not in self.path:
            self.send_whole(REPLY)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._send_chunk(EVENTS[0])
        if self.path.endswith("?torn") or not self._wait_for_client():
            self.close_connection = True
            return
        for event in (*EVENTS[1:], ""):
            self._send_chunk(event)

    def do_GET(self):
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.end_headers()
        self.close_connection = True

    def _send_chunk(self, text):
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())

    def _wait_for_client(self):
        deadline = time.monotonic() + 20
        while not self.server.may_finish_stream() and time.monotonic() < deadline:
            time.sleep(0.01)
        return self.server.may_finish_stream()


class TlsModel(_Server):
    """Answers any POST. `?stream` streams, `?torn` breaks off, and a GET opens a WebSocket."""

    def __init__(self, authority=None):
        """`authority` is a `trustme.CA`. Without one, the model speaks plain HTTP."""
        super().__init__(_ModelHandler)
        self.may_finish_stream = lambda: True
        self.address = f"localhost:{self.server_port}"
        self.base_url = f"{'https' if authority else 'http'}://{self.address}/v1"
        self.url = f"{self.base_url}/chat/completions"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("localhost").configure_cert(context)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )


class _ProxyHandler(_Handler):
    def do_CONNECT(self):
        port = int(self.path.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as target, suppress(OSError):
            self.send_response(200)
            self.end_headers()
            other_end = {target: self.connection, self.connection: target}
            while data := (source := select.select(list(other_end), [], [])[0][0]).recv(2**16):
                other_end[source].sendall(data)
        self.close_connection = True

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_whole(REPLY)


class OwnProxy(_Server):
    """Tunnels to ports on loopback, and answers a plain POST itself."""

    def __init__(self):
        super().__init__(_ProxyHandler)
        self.url = f"http://kim:p%40ss@127.0.0.1:{self.server_port}"
