"""The Node and Bun agents of taps.py.

Each takes a file with the request, a number of calls and the pause between them, and prints the
median call's ms.
"""

import os
import shutil
import subprocess
from contextlib import contextmanager

_TIMING = """
const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
const [file, calls, pauseMs] = process.argv.slice(-3);
const body = require("fs").readFileSync(file, "utf8");
const { text } = require("stream/consumers");
(async () => {
  const times = [];
  while (times.length < Number(calls)) {
    await new Promise((resolve) => setTimeout(resolve, Number(pauseMs)));
    const started = performance.now();
    await call();
    times.push(performance.now() - started);
  }
  console.log(times.sort((a, b) => a - b)[times.length >> 1]);
  process.exit();
})();
"""
_FETCH = 'const call = async () => (await fetch(url, { method: "POST", body })).text();'
_HTTP = """
const call = () =>
  new Promise((resolve) => require("http").request(url, { method: "POST" }, resolve).end(body))
    .then(text);
"""
_HTTP2 = """
const session = require("http2").connect(process.env.HTTP2_URL);
const head = { ":method": "POST", ":path": "/v1/chat/completions" };
const call = () => text(session.request(head).end(body));
"""
_HTTP2_FRONT = """
const server = require("http2").createServer(async (request, response) => {
  const body = await require("stream/consumers").buffer(request);
  require("http").request(process.argv[1] + request.url, { method: "POST" }, (reply) =>
    reply.pipe(response.writeHead(200, { "content-type": reply.headers["content-type"] }))
  ).end(body);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
"""

NODE_AGENTS = {
    "Node's fetch": ["node", "-e", _FETCH + _TIMING],
    "Node's http": ["node", "-e", _HTTP + _TIMING],
    "Node's http2": ["node", "-e", _HTTP2 + _TIMING],
}
if shutil.which("bun"):
    NODE_AGENTS["Bun's fetch"] = ["bun", "-e", _FETCH + _TIMING]


@contextmanager
def http2_front(url):
    """Serve the model at `url` over HTTP/2, at the address in the variable HTTP2_URL."""
    command = ["node", "-e", _HTTP2_FRONT, url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as front:
        try:
            os.environ["HTTP2_URL"] = front.stdout.readline().strip()
            yield
        finally:
            front.kill()
