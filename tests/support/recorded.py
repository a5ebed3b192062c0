"""Commands under `agentdiff-action record`, against the examples' scripted model."""

import gzip
import json
import os
import socket
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager
from pathlib import Path

from agentdiff_action import runfile
from support import ROOT, save

AGENTS = ROOT / "examples" / "agents"
sys.path.insert(0, str(AGENTS))

from model_apis import openai_chat  # noqa: E402
from scripted_model import Handler, Model  # noqa: E402
from shop import TASKS  # noqa: E402

RECORD = (sys.executable, "-m", "agentdiff_action", "record")
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")

# The start of every Python agent in the tests. `ask()` makes one model call, which gets an answer.
PRELUDE = f"""
import json, os, sys
def url(fault="v1"):
    return f"{{os.environ['MODEL_URL']}}/{{fault}}/chat/completions"
def body(**more):
    messages = [
        {{"role": "user", "content": {TASKS["lookup"][0] + " PAYLOAD-SECRET"!r}}},
        {{"role": "assistant", "content": "Let me think."}},
    ]
    return {{"model": "gpt-4o-mini", "messages": messages, **more}}
STREAMED = body(stream=True, stream_options={{"include_usage": True}})
def ask(fault="v1", **more):
    import urllib3
    headers = {{"Authorization": "Bearer KEY-SECRET"}}
    return urllib3.request("POST", url(fault), json=body(**more), headers=headers, retries=False)
"""


class FaultyModel(Model):
    """The first part of a call's path says what goes wrong with it."""

    def __init__(self):
        super().__init__("evals", seconds_per_turn=0)
        self.RequestHandlerClass = _FaultyHandler
        self.environment["MODEL_URL"] = self.url
        self.bodies = []
        self.stalled = threading.Event()
        self.may_go_on = threading.Semaphore(0)
        self.is_busy = True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.may_go_on.release(100)
        self.shutdown()
        self.server_close()

    def tokens(self, case=None):
        replies = [reply for reply in self.ledger if case in (None, reply.case)]
        return sum(reply.input_tokens + reply.output_tokens for reply in replies)


class _FaultyHandler(Handler):
    def do_GET(self):  # noqa: N802
        """Finishes a response in the background, or lets a paced stream send its rest."""
        if "/responses/" in self.path:
            usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
            self.send_response_object(status="completed", usage=usage)
            return
        self.server.may_go_on.release()
        self.send(200, "text/plain", b"")

    def answer(self, body):
        self.server.bodies.append(body)
        fault = getattr(self, f"answer_{self.path.split('/')[1]}", super().answer)
        fault(body)

    def reply_to(self, body):
        request = json.loads(body)
        return openai_chat(self.server.answer(request), request)

    def answer_error(self, _body):
        self.send(500, "application/json", b'{"error": {"message": "ERROR-SECRET"}}')

    def answer_status(self, _body):
        self.send(int(self.path.split("/")[2]), "application/json", b'{"error": {"message": "no"}}')

    def answer_azure(self, body):
        content_type, reply = self.reply_to(body)
        self.send_with("X-MS-Served-Model", "gpt-4.1-2025-04-14", 200, content_type, reply)

    def answer_busy(self, body):
        """Every other call is refused."""
        was_busy, self.server.is_busy = self.server.is_busy, not self.server.is_busy
        if was_busy:
            self.send(429, "application/json", b'{"error": {"message": "busy"}}')
        else:
            super().answer(body)

    def answer_unknown(self, _body):
        self.send(200, "application/octet-stream", bytes(range(256)))

    def answer_silent(self, _body):
        self.server.stalled.set()
        self.server.may_go_on.acquire(timeout=60)
        self.close_connection = True

    def answer_paced(self, body):
        """The first chunk, and the rest only after a GET: a tap that held it back would hang."""
        content_type, (first, *rest) = self.reply_to(body)

        def chunks():
            yield first
            self.server.may_go_on.acquire(timeout=60)
            yield from rest

        self.send(200, content_type, chunks())

    def answer_torn(self, body):
        content_type, (first, *_) = self.reply_to(body)

        def chunks():
            yield first
            raise ConnectionError

        self.send(200, content_type, chunks())

    def answer_gzip(self, body):
        content_type, plain = self.reply_to(body)
        self.send_with("Content-Encoding", "gzip", 200, content_type, gzip.compress(plain, mtime=0))

    def answer_unsized(self, body):
        """The reply ends where the connection does."""
        content_type, reply = self.reply_to(body)
        self.wfile.write(
            f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode() + reply
        )
        self.close_connection = True

    def answer_moved(self, _body):
        self.send_with("Location", "/v1/chat/completions", 307, "text/plain", b"")

    def answer_background(self, _body):
        self.send_response_object(status="queued")

    def send_response_object(self, **fields):
        response = {"id": "resp_1", "object": "response", "model": "m", "output": [], **fields}
        self.send(200, "application/json", json.dumps(response).encode())

    def answer_download(self, _body):
        self.send(200, "application/json", (b" " * 2**20 for _ in range(200)))

    def send_with(self, header, value, status, content_type, body):
        self.send_response(status)
        self.send_header(header, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def closed_port():
    """Yield the origin of a port that refuses connections."""
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def python_agent(source, name="agent.py", python=sys.executable):
    """The command that runs this source."""
    return [python, save(name, PRELUDE + textwrap.dedent(source))]


def start(model, command, **variables):
    """Away from any terminal that the tests run in, and from any proxy."""
    environment = os.environ | model.environment | {"NO_PROXY": "*", "no_proxy": "*"} | variables
    return subprocess.Popen(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, stdin=""):
    with process:
        try:
            stdout, stderr = process.communicate(stdin, timeout=120)
        finally:
            process.terminate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def record(model, command, *options, **variables):
    return finish(start(model, [*RECORD, "runs", *options, "--", *command], **variables))


def saved_runs(folder="runs"):
    """By case. No file may hold a payload."""
    files = [path.read_bytes() for path in sorted(Path(folder).glob("*.json"))]
    assert not any(b"SECRET" in data or b"New York" in data for data in files)
    runs = [run for data in files for run in runfile.decode(data)]
    return sorted(runs, key=lambda run: run.case)


def calls_of(run):
    """Each model call as `ok`, `failed`, or `no usage`."""
    calls = [step for step in run.steps if step.kind == "model"]
    return ["failed" if call.failed else "ok" if call.usage else "no usage" for call in calls]
