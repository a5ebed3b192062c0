"""Node agents for each HTTP client, and a `record` that answers their calls."""

import atexit
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from support import save
from support.clients import EXPECTED_CALLS, node_agent
from support.recorded import FaultyModel, calls_of, closed_port, finish, saved_runs, start

# Each defines `open(address, request, signal)`: a promise of the status, type and a Node stream.
_HTTP = """
import http from "node:http";
import https from "node:https";
const open = (address, request, signal) =>
  new Promise((resolve, reject) => {
    const text = JSON.stringify(request);
    const headers = { "Content-Length": Buffer.byteLength(text) };
    const client = address.startsWith("https") ? https : http;
    const sent = client.request(address, { method: "POST", headers, signal }, (body) =>
      resolve({ status: body.statusCode, headers: body.headers, body }));
    sent.on("error", reject).write(text.slice(0, 9));
    sent.end(Buffer.from(text.slice(9)));
  });
"""
_HTTP2 = """
import { connect } from "node:http2";
const open = (address, request, signal) =>
  new Promise((resolve, reject) => {
    const { origin, pathname } = new URL(address.replace(process.env.MODEL_URL, process.env.H2));
    const session = connect(origin).on("error", reject);
    const body = session.request({ ":method": "POST", ":path": pathname });
    signal?.addEventListener("abort", () => body.destroy(signal.reason));
    body.on("response", (headers) => resolve({ status: headers[":status"], headers, body }));
    body.on("error", reject).on("close", () => session.destroy());
    const text = JSON.stringify(request);
    body.write(text.slice(0, 9));
    body.end(Buffer.from(text.slice(9)));
  });
"""
_FETCH = """
import { Readable } from "node:stream";
async function open(address, request, signal) {
  const init = { method: "POST", body: JSON.stringify(request), signal, redirect: "manual" };
  const { status, headers, body } = await send(address, init);
  const type = { "content-type": headers.get("content-type") };
  return { status, headers: type, body: Readable.fromWeb(body) };
}
"""
CLIENTS = {"http": _HTTP, "http2": _HTTP2, "fetch": f"const send = fetch;{_FETCH}"}
PACKAGE_CLIENTS = {
    "undici.fetch": f'import {{ fetch as send }} from "undici";{_FETCH}',
    "undici.request": """
        import undici from "undici";
        async function open(address, request, signal) {
          const options = { method: "POST", body: JSON.stringify(request), signal };
          const { statusCode, headers, body } = await undici.request(address, options);
          return { status: statusCode, headers, body };
        }
    """,
    "axios": """
        import axios from "axios";
        async function open(address, request, signal) {
          const options = { signal, responseType: "stream", validateStatus: null };
          const { status, headers, data } = await axios.post(address, request, options);
          return { status, headers, body: data };
        }
    """,
}
_MEETS_FAULTS = """
import { gunzipSync } from "node:zlib";
async function meet(name, address, request, { timeout, stopEarly } = {}) {
  process.env.AGENTDIFF_CASE = name;
  try {
    const signal = timeout && AbortSignal.timeout(timeout);
    let { status, headers, body } = await open(address, request, signal);
    if (status === 307) {
      body.resume();
      ({ status, headers, body } = await open(url(), request));
    }
    console.log(name, status, headers["content-type"]);
    const chunks = [];
    for await (const chunk of body) {
      if (stopEarly) break;
      const isFirst = chunks.push(chunk) === 1;
      if (isFirst && /paced|torn/.test(address)) await (await fetch(url())).text();
    }
    if (stopEarly) await (await fetch(url())).text();
    const bytes = Buffer.concat(chunks);
    console.log((headers["content-encoding"] ? gunzipSync(bytes) : bytes).toString("latin1"));
  } catch (error) {
    console.log(name, error.name, error.code, error.message);
  }
}

await meet("plain", url(), PLAIN);
await meet("gzip", url("gzip"), PLAIN);
await meet("redirect", url("moved"), PLAIN);
await meet("stream", url("paced"), STREAMED);
await meet("closed early", url("paced"), STREAMED, { stopEarly: true });
await meet("torn", url("torn"), STREAMED);
await meet("500", url("error"), PLAIN);
await meet("unknown body", url("unknown"), PLAIN);
await meet("no model call", url("unknown").replace("chat/completions", "events"), { event: 1 });
await meet("refused", process.env.CLOSED_URL, PLAIN);
await meet("timeout", url("silent"), PLAIN, { timeout: 500 });
"""
_HTTP2_FRONT = """
const server = require("http2").createServer().on("stream", async (stream, { ":path": path }) => {
  stream.on("error", () => {});
  const chunks = [];
  stream.on("data", (chunk) => chunks.push(chunk));
  await require("events").once(stream, "end");
  const sent = require("http").request(process.argv[1] + path, { method: "POST" }, (reply) => {
    if (stream.destroyed) return;
    const { connection, "transfer-encoding": _, ...headers } = reply.headers;
    stream.respond({ ":status": reply.statusCode, ...headers });
    reply.on("error", () => stream.destroy(new Error())).pipe(stream);
  });
  sent.on("error", () => {}).end(Buffer.concat(chunks));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
"""
# Answers each model call with ANSWER, or lets it go on if there is none.
_ANSWERING_RECORD = """
import os, sys
from agentdiff_action import runfile
from agentdiff_action.recorder.execution import execute_once
from agentdiff_action.recorder.hooks import Answer, Hooks

def answer(attempt, exchange):
    if "ANSWER" not in os.environ:
        return None
    body = open(os.environ["ANSWER"], "rb").read()
    status = 429 if b"refuse" in exchange.request_body else 200
    return Answer(status=status, headers={"content-type": "application/json"}, body=body)

hooks = Hooks(answerer=answer)
if "SKIP" in os.environ:
    hooks = Hooks(environment={"AGENTDIFF_ONLY": os.path.abspath(os.environ["SKIP"])})
done = execute_once(sys.argv[1:], case=None, ignore_models=[], signals=[], hooks=hooks)
os.makedirs("runs", exist_ok=True)
open("runs/answered.json", "w").write(runfile.encode(done.runs))
sys.exit(done.status)
"""


@cache
def install_packages(*packages):
    """Return a node_modules folder that has these packages. It lasts until the tests end."""
    home = tempfile.mkdtemp(prefix="agentdiff-npm-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    subprocess.run(["npm", "install", "--silent", "--prefix", home, *packages], check=True)
    return Path(home, "node_modules")


def agent_with(client, source, node="node"):
    return node_agent((CLIENTS | PACKAGE_CLIENTS)[client] + source, node)


def meets_faults(client, node="node"):
    return agent_with(client, _MEETS_FAULTS, node)


@contextmanager
def model_with_http2():
    """Yield a `FaultyModel` that also speaks HTTP/2, at the address in the variable H2."""
    with FaultyModel() as model:

        class TearsLater(model.RequestHandlerClass):
            def answer_torn(self, body):
                """Wait until the first chunk was read, or a client might drop it."""
                content_type, (first, *_) = self.reply_to(body)

                def chunks():
                    yield first
                    model.may_go_on.acquire(timeout=60)
                    raise ConnectionError

                self.send(200, content_type, chunks())

        model.RequestHandlerClass = TearsLater
        command = ["node", "-e", _HTTP2_FRONT, model.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as front:
            try:
                model.environment["H2"] = front.stdout.readline().strip()
                yield model
            finally:
                front.kill()


def record_with_hooks(model, command, **variables):
    """Record as replay does. ANSWER names the file of every reply, and SKIP a list of cases."""
    driver = [sys.executable, save("driver.py", _ANSWERING_RECORD)]
    return finish(start(model, [*driver, *command], **variables))


def check_answered(model, client, node="node"):
    """Calls get `record`'s answers, though nothing listens at their address."""
    reply = {
        "object": "chat.completion",
        "model": "gpt-4o-mini",
        "choices": [{"message": {"content": "é" * 200_000}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 5, "completion_tokens": 2},
    }
    source = """
        async function show(origin, request) {
          const { status, headers, body } = await open(`${origin}/v1/chat/completions`, request);
          const chunks = [];
          for await (const chunk of body) chunks.push(chunk);
          const { content } = JSON.parse(Buffer.concat(chunks)).choices[0].message;
          return `${status} ${headers["content-type"]} ${content.length}`;
        }
        const shown = await Promise.all([
          show(process.env.MODEL_URL, PLAIN),
          show(process.env.CLOSED, { ...PLAIN, user: "x".repeat(1e6) }),
          show(process.env.CLOSED.replace("http", "https"), { ...PLAIN, user: "refuse" }),
        ]);
        console.log(shown.join());
    """
    answer = str(save("answer.json", reply))
    with closed_port() as closed:
        agent = agent_with(client, source, node)
        done = record_with_hooks(model, agent, ANSWER=answer, CLOSED=closed, H2=closed)
    shown = [f"{status} application/json 200000" for status in (200, 200, 429)]
    assert (done.stdout, done.returncode) == (",".join(shown) + "\n", 0), done.stderr
    assert model.bodies == []
    assert sorted(calls_of(saved_runs()[0])) == ["failed", "ok", "ok"]


def check_let_go_on(model, agent):
    """A call that `record` is asked about, and lets go on, is the same as without `record`."""
    with closed_port() as closed:
        closed_url = f"{closed}/v1/chat/completions"
        bare = finish(start(model, agent, CLOSED_URL=closed_url))
        bare_bodies, model.bodies = model.bodies, []
        model.may_go_on.release()  # for the call that timed out
        asked = record_with_hooks(model, agent, CLOSED_URL=closed_url)
    assert (bare.returncode, asked.returncode) == (0, 0), asked.stderr
    before, after = (
        re.sub(r'"created": \d+', "", done.stdout).split("\n") for done in (bare, asked)
    )
    assert after == before, set(after) ^ set(before)
    assert model.bodies == bare_bodies
    calls = {run.case: calls_of(run) for run in saved_runs()}
    assert calls == EXPECTED_CALLS, calls
