"""A provider on loopback whose every reply is new, and `record` as the replay tests call it."""

import gzip
import json
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from click.testing import CliRunner

from agentdiff_action import runfile
from agentdiff_action.cli import commands
from support import save

KEY = "sk-KEY-SECRET"
# The start of every agent. `ask` makes one call, and `talk` a conversation of two.
PRELUDE = """
import json, os, sys, urllib3
RULES = "Follow the SECRET rules of this shop, always. " * 200
def post(path, request):
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    return urllib3.request(
        "POST", os.environ["PROVIDER"] + path, json=request, headers=headers, retries=False
    )
def ask(*turns, system=RULES, path="/v1/chat/completions", **more):
    messages = [{"role": "system", "content": system}]
    messages += [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(turns)]
    reply = post(path, {"model": "gpt-4.1", "messages": messages, **more})
    return reply.json()["choices"][0]["message"]["content"]
def talk(question, then="Go on.", **more):
    return ask(question, ask(question, **more), then, **more)
def case(name):
    os.environ["AGENTDIFF_CASE"] = name
"""


class Provider(ThreadingHTTPServer):
    """`script` holds replies to give first, each a status and a body. `calls` lists the paths."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.script, self.served = [], [], 0
        self.reports_usage = True
        self.last_prompt = ""
        self.marked_prefixes = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reply_to(self, request):
        """A token is four characters, and the last request's instructions are cached."""
        self.served += 1
        if "system" in request:
            return self.anthropic_reply_to(request)
        system = request["messages"][0]["content"]
        cached, self.last_prompt = len(system) // 4 * (system == self.last_prompt), system
        usage = {
            "prompt_tokens": len(json.dumps(request["messages"])) // 4,
            "completion_tokens": 10 + self.served,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        message = {"role": "assistant", "content": f"REPLY number {self.served}"}
        reply = {"id": f"c{self.served}", "object": "chat.completion", "model": request["model"]}
        reply["choices"] = [{"message": message, "finish_reason": "stop"}]
        return reply | ({"usage": usage} if self.reports_usage else {})

    def anthropic_reply_to(self, request):
        """Only a first block of the system prompt that is marked is cached, and only whole."""
        first, *rest = request["system"]
        sent = sum(len(block["text"]) for block in rest) + len(json.dumps(request["messages"]))
        usage = {"input_tokens": sent // 4, "output_tokens": 10 + self.served}
        if "cache_control" in first:
            use = "read" if first["text"] in self.marked_prefixes else "creation"
            usage[f"cache_{use}_input_tokens"] = len(first["text"]) // 4
            self.marked_prefixes.add(first["text"])
        else:
            usage["input_tokens"] += len(first["text"]) // 4
        reply = {"type": "message", "role": "assistant", "model": request["model"], "usage": usage}
        return reply | {"content": [{"type": "text", "text": "REPLY"}], "stop_reason": "end_turn"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(self.path)
        if self.headers.get("Authorization") != f"Bearer {KEY}":
            status, body = 401, {"error": {"message": "Incorrect API key"}}
        elif self.server.script:
            status, body = self.server.script.pop(0)
        else:
            status, body = 200, self.server.reply_to(json.loads(request))
        data = gzip.compress(body if isinstance(body, bytes) else json.dumps(body).encode())
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Set-Cookie", "session=SECRET")
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


def record(provider, folder, source, *options, tests=False, key=KEY):
    """Record a script, or with `tests` a file of tests. `calls` is what reached the provider."""
    file = save("test_agent.py" if tests else "agent.py", PRELUDE + textwrap.dedent(source))
    runner = ["-m", "pytest", "-q", "-p", "no:cacheprovider"] if tests else []
    environment = {"PROVIDER": provider.url, "OPENAI_API_KEY": key, "NO_PROXY": "*"}
    environment |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    provider.calls.clear()
    arguments = ["record", folder, *options, "--", sys.executable, *runner, str(file)]
    done = CliRunner().invoke(commands, arguments, env=environment, catch_exceptions=False)
    files = sorted(Path(folder).glob("*.json"))
    runs = [run for path in files for run in runfile.decode(path.read_bytes())]
    return SimpleNamespace(
        status=done.exit_code,
        log=done.stderr,
        runs=runs,
        sources={run.case: run.source for run in runs},
        calls=list(provider.calls),
    )


def store(provider, source, *options, **how):
    return record(provider, "main", source, "--store-replies", *options, **how)


def replay(provider, source, *options, **how):
    return record(provider, "pr", source, "--replay", "main", *options, **how)


def stored_bytes(folder="main"):
    """Everything in the folder, unpacked."""
    files = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in files)
