"""An agent for each HTTP client, which meets every fault and prints all that it gets."""

import re
import textwrap

from support import save
from support.recorded import calls_of, closed_port, finish, python_agent, record, saved_runs, start

# Each defines `post(address, request, timeout)`, a generator of the status and then the chunks.
_SYNC_HTTPX = """
import {0} as httpx
client = httpx.Client(follow_redirects=True)
def post(address, request, timeout):
    with client.stream("POST", address, json=request, timeout=timeout) as response:
        yield response.status_code
        yield from response.iter_bytes()
    response.elapsed
"""
_ASYNC_HTTPX = """
import {0} as httpx
client = httpx.AsyncClient(follow_redirects=True)
async def async_post(address, request, timeout):
    async with client.stream("POST", address, json=request, timeout=timeout) as response:
        yield response.status_code
        async for chunk in response.aiter_bytes():
            yield chunk
"""
_AIOHTTP = """
import aiohttp
async def async_post(address, request, timeout):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout)) as session:
        async with session.post(address, json=request) as response:
            yield response.status
            async for chunk in response.content.iter_any():
                yield chunk
"""
_FROM_ASYNC = """
import asyncio
loop = asyncio.new_event_loop()
def post(*arguments):
    items = async_post(*arguments)
    try:
        while True:
            yield loop.run_until_complete(items.__anext__())
    except StopAsyncIteration:
        pass
    finally:
        loop.run_until_complete(items.aclose())
"""
_REQUESTS = """
import requests
def post(address, request, timeout):
    with requests.post(address, json=request, timeout=timeout, stream=True) as response:
        yield response.status_code
        yield from response.iter_content(None)
"""
_URLLIB = """
import gzip, urllib.request
def post(address, request, timeout):
    try:
        response = urllib.request.urlopen(address, json.dumps(request).encode(), timeout)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        if response.status == 307:  # which urllib does not follow for a POST
            yield from post(url(), request, timeout)
            return
        yield response.status
        if response.headers["content-encoding"]:
            yield gzip.decompress(response.read())
        yield from iter(lambda: response.read1(2**16), b"")
"""
PYTHON_CLIENTS = {
    "httpx": _SYNC_HTTPX.format("httpx"),
    "httpx2": _SYNC_HTTPX.format("httpx2"),
    "httpx-async": _ASYNC_HTTPX.format("httpx") + _FROM_ASYNC,
    "httpx2-async": _ASYNC_HTTPX.format("httpx2") + _FROM_ASYNC,
    "aiohttp": _AIOHTTP + _FROM_ASYNC,
    "requests": _REQUESTS,
    "urllib": _URLLIB,
}
_PYTHON_MEETS_FAULTS = """
import traceback, urllib.request
def meet(case, address, request, timeout=30, stop_early=False):
    os.environ["AGENTDIFF_CASE"] = case
    items, received = post(address, request, timeout), b""
    try:
        print(case, next(items))
        received = next(items, b"")
        if stop_early:
            items.close()
        if "paced" in address:
            urllib.request.urlopen(url()).close()
        for chunk in items:
            received += chunk
        print(received)
    except Exception as error:
        print(case, type(error))
        if sys.version_info >= (3, 11):
            frames = [frame.name for frame in traceback.extract_tb(error.__traceback__)]
            # By chance, aiohttp finds a stream torn either before it waits or while it does.
            if case == "torn" and frames[-2:] == ["readany", "_wait"]:
                frames.pop()
            print(frames)

meet("plain", url(), body())
meet("gzip", url("gzip"), body())
meet("redirect", url("moved"), body())
meet("stream", url("paced"), STREAMED)
meet("closed early", url("paced"), STREAMED, stop_early=True)
meet("torn", url("torn"), STREAMED)
meet("500", url("error"), body())
meet("unknown body", url("unknown"), body())
meet("no model call", url("unknown").replace("chat/completions", "events"), {"event": 1})
meet("refused", os.environ["CLOSED_URL"], body())
meet("timeout", url("silent"), body(), timeout=0.2)
"""
NODE_PRELUDE = """
const url = (fault = "v1") => `${process.env.MODEL_URL}/${fault}/chat/completions`;
const messages = [
  { role: "user", content: "Which city does the customer Kim live in? PAYLOAD-SECRET" },
  { role: "assistant", content: "Let me think." },
];
const PLAIN = { model: "gpt-4o-mini", messages };
const STREAMED = { ...PLAIN, stream: true, stream_options: { include_usage: true } };
const post = (address, request, more) =>
  fetch(address, { method: "POST", body: JSON.stringify(request), ...more });
"""
_NODE_MEETS_FAULTS = """
async function meet(name, address, request, { timeout = 30000, stopEarly } = {}) {
  process.env.AGENTDIFF_CASE = name;
  try {
    const response = await post(address, request, { signal: AbortSignal.timeout(timeout) });
    const { status, statusText, ok, redirected, type, headers } = response;
    console.log(name, status, statusText, ok, redirected, type, headers.get("content-type"));
    console.log(response.url, response instanceof Response, Object.keys(response));
    const reader = response.body.getReader();
    const chunks = [(await reader.read()).value];
    if (stopEarly) await reader.cancel();
    if (address.includes("paced")) await (await fetch(url())).text();
    for (let next; !(next = await reader.read()).done; ) chunks.push(next.value);
    console.log(Buffer.concat(chunks).toString("latin1"), response.bodyUsed);
  } catch (error) {
    console.log(name, error.name, error.message);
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
EXPECTED_CALLS = {
    "plain": ["ok"],
    "gzip": ["ok"],
    "redirect": ["ok"],
    "stream": ["ok"],
    "closed early": ["no usage"],
    "torn": ["no usage"],
    "500": ["failed"],
    "unknown body": ["no usage"],
    "refused": ["failed"],
    "timeout": ["failed"],
}


def python_meets_faults(client, **options):
    return python_agent(PYTHON_CLIENTS[client] + _PYTHON_MEETS_FAULTS, **options)


def node_agent(source, node="node"):
    return [node, save("agent.mjs", NODE_PRELUDE + textwrap.dedent(source))]


def node_meets_faults(**options):
    return node_agent(_NODE_MEETS_FAULTS, **options)


def check_against_untapped(model, agent):
    """The agent and the model see the same with the taps as without, and each call is known."""
    with closed_port() as closed:
        closed_url = f"{closed}/v1/chat/completions"
        bare = finish(start(model, agent, CLOSED_URL=closed_url))
        bare_bodies, model.bodies = model.bodies, []
        model.may_go_on.release()  # for the call that timed out
        tapped = record(model, agent, CLOSED_URL=closed_url)
    assert (bare.returncode, tapped.returncode) == (0, 0), bare.stderr + tapped.stderr
    assert "Kim lives in New York" in bare.stdout
    assert _timeless(tapped.stdout) == _timeless(bare.stdout)
    assert _OUR_LINES.sub("", tapped.stderr).count("\n") == bare.stderr.count("\n"), tapped.stderr
    assert model.bodies == bare_bodies
    assert {run.case: calls_of(run) for run in saved_runs()} == EXPECTED_CALLS
    interrupted = {run.case for run in saved_runs() if run.interruption}
    assert interrupted == {"500", "refused", "timeout"}


_OUR_LINES = re.compile(r"^(Recording|Recorded|Note:|Warning: the provider's) .*\n", re.MULTILINE)


def _timeless(output):
    return re.sub(r'"created": \d+', "", output)
