"""A strict, stateful GitHub on loopback, for what a real Gitea cannot show."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

BOT = {"login": "github-actions[bot]", "type": "Bot"}
APP = {"login": "our-app[bot]", "type": "Bot"}
PERSON = {"login": "kim", "type": "User"}
WRITES_A_MINUTE = 80  # the secondary limit on requests that create content
FORBIDDEN = (403, {"message": "Resource not accessible by integration"})


class FakeGitHub:
    """Laid out as GitHub Enterprise Server is, so that no address can be guessed from another."""

    def __init__(self, tls=None):
        self.token = "ghs_" + "t0ken" * 100
        self.user = BOT
        self.versions = ["2022-11-28", "2026-03-10"]
        self.head = "c0ffee" + "1" * 34
        self.comments, self.pulls, self.requests = [], [], []
        self.labels, self.label_events = [], []
        self.now = time.monotonic
        self.writes_a_minute = None  # no limit, for tests whose jobs do not really pause
        self.write_times, self.rate_limited = [], 0
        self._faults, self._last_id = [], 2**33
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.github = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "GITHUB_API_URL": f"{self.origin}/api/v3",
            "GITHUB_GRAPHQL_URL": f"{self.origin}/api/graphql",
            "GITHUB_SERVER_URL": self.origin,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_RUN_ID": "42",
            "GITHUB_SHA": "9" * 40,
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, body, user=BOT, number=7):
        self._last_id += 1
        url = f"{self.origin}/o/r/pull/{number}#issuecomment-{self._last_id}"
        comment = {"id": self._last_id, "body": body, "user": user, "html_url": url, "pr": number}
        self.comments.append(comment)
        return comment

    def add_label(self, name):
        self._last_id += 1
        self.labels.append(name)
        self.label_events.append({"id": self._last_id, "event": "labeled", "label": {"name": name}})

    def pull(self, number=7, state="open", head=None, base="o/r"):
        head = {"sha": head or self.head, "ref": "fix/tools", "repo": {"full_name": "o/r"}}
        return {
            "number": number,
            "state": state,
            "head": head,
            "base": {"repo": {"full_name": base}},
        }

    def fail(self, pattern, reply, times=1):
        """Answer requests that match "METHOD path" with `reply`, or with what it returns.

        A function is given the real handler, to call if the request should take effect.
        The reply None drops the connection.
        """
        self._faults.append([pattern, reply, times])

    @property
    def writes(self):
        return [
            r.split()[0] for r in self.requests if not r.startswith("GET") and "graphql" not in r
        ]

    def answer(self, method, target, headers, payload):
        line = f"{method} {target}"
        self.requests.append(line)
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}
        if not headers["User-Agent"]:
            return 403, {"message": "Please make sure your request has a User-Agent header"}
        if (version := headers["X-GitHub-Api-Version"]) and version not in self.versions:
            retired = version < min(self.versions)
            return (410, {"message": "Gone"}) if retired else (400, {"message": "Bad Request"})

        if method != "GET" and "graphql" not in target and (refusal := self._count_write()):
            return refusal

        def handle():
            return self._route(method, urlsplit(target), payload, headers)

        for fault in self._faults:
            if fault[2] and re.search(fault[0], line):
                fault[2] -= 1
                return fault[1](handle) if callable(fault[1]) else fault[1]
        return handle()

    def _count_write(self):
        """Return GitHub's refusal if this write is over the secondary limit."""
        now = self.now()
        last_minute = [at for at in self.write_times if at > now - 60]
        if self.writes_a_minute and len(last_minute) >= self.writes_a_minute:
            self.rate_limited += 1
            message = "You have exceeded a secondary rate limit. Please wait a few minutes."
            return 403, {"message": message}, {"retry-after": 60}
        self.write_times.append(now)
        return None

    def _route(self, method, url, payload, headers):
        if url.path == "/api/graphql":
            return 200, {"data": {"viewer": {"login": self.user["login"]}}}
        if url.path == "/api/v3/user":
            return (200, self.user) if self.user["type"] == "User" else FORBIDDEN
        if payload and len(payload["body"]) > 65_536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        match method, re.sub("^/api/v3/(repos/o/r|repositories/1)/", "", url.path).split("/"):
            case "GET", ["pulls", number]:
                return 200, self.pull(int(number)) | {"labels": [{"name": n} for n in self.labels]}
            case "GET", ["issues", _, "events"]:
                return self._page(url, self.label_events)
            case "GET", ["pulls"] | ["commits", _, "pulls"]:
                return 200, self.pulls
            case "GET", ["issues", number, "comments"]:
                return self._page(url, [c for c in self.comments if c["pr"] == int(number)])
            case "POST", ["issues", number, "comments"]:
                return 201, self.add(payload["body"], self.user, int(number))
            case "PATCH" | "DELETE", ["issues", "comments", comment_id]:
                return self._change(method, int(comment_id), payload)
        return 404, {"message": "Not Found"}

    def _change(self, method, comment_id, payload):
        """A token with write access may change anyone's comment, as on GitHub."""
        for comment in self.comments:
            if comment["id"] == comment_id:
                if method == "DELETE":
                    self.comments.remove(comment)
                    return 204, None
                comment["body"] = payload["body"]
                return 200, comment
        return 404, {"message": "Not Found"}

    def _page(self, url, items):
        query = {key: int(values[0]) for key, values in parse_qs(url.query).items()}
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        link = {"Link": f'<{self.origin}{url.path}?per_page={size}&page={page + 1}>; rel="next"'}
        return 200, items[(page - 1) * size : page * size], link if page * size < len(items) else {}


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # for many jobs at once


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        payload = json.loads(sent) if sent else None
        reply = self.server.github.answer(self.command, self.path, self.headers, payload)
        if reply is None:
            return
        status, content, headers = (*reply, {})[:3]
        body = content or b""
        if not isinstance(content, bytes | None):
            body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve  # noqa: N815 (http.server's names)

    def log_message(self, *_):
        pass
