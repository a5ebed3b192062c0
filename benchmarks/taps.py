"""What `record` adds to a model call, to a process's start, and to memory: taps.py

Each agent runs with the taps and without, in turn, against the scripted model on loopback. Exits
with 1 if a target is missed, and writes its tables into docs/appendix.md. Needs Linux, Node, and
the packages of the `test` group. Bun is measured too if it is on PATH.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples" / "agents"))

from figures import table, write_between_marks
from model_apis import openai_chat
from node_agents import NODE_AGENTS, http2_front
from scripted_model import Handler, Model
from shop import TASKS

CALL_TARGET_MS = 2
START_TARGET_MS = 50
AGENT_GROWTH_TARGET_BYTES = 256  # a call; the allocator's own noise
RECORDER_GROWTH_TARGET_BYTES = 4096  # a call; its numbers are kept until the run file is written
ROUNDS, CALLS_A_ROUND = 7, 40
PAUSE_MS = 5  # between calls; no real model answers at once
STREAM_CHUNKS = 200
FEW_CALLS, MANY_CALLS = 1_000, 6_000
MISSED = ", missed"

MESSAGES = [
    {"role": "system", "content": "Be brief. " * 5_000},
    {"role": "user", "content": TASKS["lookup"][0]},
]
PLAIN = {"model": "gpt-4o-mini", "messages": MESSAGES}
STREAMED = PLAIN | {"stream": True, "stream_options": {"include_usage": True}}

# Each agent takes a file with the request, a number of calls and the pause between them, and
# prints the median call's ms.
PYTHON_AGENT = """
import asyncio, os, statistics, sys, time
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
body = open(sys.argv[1], "rb").read()
async def main():
    {setup}
    seconds = []
    for _ in range(int(sys.argv[2])):
        time.sleep(float(sys.argv[3]) / 1000)
        started = time.perf_counter()
        {call}
        seconds.append(time.perf_counter() - started)
    print(statistics.median(seconds) * 1000)
    {end}
asyncio.run(main())
"""
PEAKS = """for pid in (os.getpid(), os.getppid()):
        print(open(f"/proc/{pid}/status").read().split("VmHWM:")[1].split()[0])"""


def python_agent(setup, call, end=""):
    return [sys.executable, "-c", PYTHON_AGENT.format(setup=setup, call=call, end=end)]


HTTPX = ("import httpx; client = httpx.Client()", "client.post(url, content=body)")
AGENTS = {
    "httpx": python_agent(*HTTPX),
    "httpx2, async": python_agent(
        "import httpx2; client = httpx2.AsyncClient()", "await client.post(url, content=body)"
    ),
    "aiohttp": python_agent(
        "import aiohttp; client = aiohttp.ClientSession()",
        "await (await client.post(url, data=body)).read()",
        "await client.close()",
    ),
    "requests": python_agent(
        "import requests; client = requests.Session()", "client.post(url, data=body)"
    ),
    "urllib": python_agent("from urllib.request import urlopen", "urlopen(url, body).read()"),
    **NODE_AGENTS,
}
STARTS = {
    "Python": [sys.executable, "-c", "pass"],
    "Python, importing httpx": [sys.executable, "-c", "import httpx"],
    "Node": ["node", "-e", "0"],
}


class LongStreams(Handler):
    def answer(self, body):
        request = json.loads(body)
        content_type, reply = openai_chat(self.server.answer(request), request)
        if request.get("stream"):
            reply = reply[:1] * (STREAM_CHUNKS - len(reply)) + reply
        self.send(200, content_type, reply)


def output_of(command, environment=None):
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def recorded(command):
    """The command's output. `record` fails if it saw no call, so no figure is of a dead tap."""
    record = [sys.executable, "-m", "agentdiff_action", "record", "runs", "--"]
    done = subprocess.run([*record, *command], capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return done.stdout


def start_ms(command, environment):
    started = time.perf_counter()
    output_of(command, environment)
    return (time.perf_counter() - started) * 1000


def alone_and_added_ms(pairs):
    """A shared machine changes pace, so each recorded run is set against the one just before it."""
    alone_ms = statistics.median(without for without, _ in pairs)
    return alone_ms, statistics.median(tapped - without for without, tapped in pairs)


def time_starts():
    """Runs under `record`, so as to have its environment, and prints a line for each command."""
    bare = os.environ | {"PYTHONPATH": "", "NODE_OPTIONS": ""}
    for command in STARTS.values():
        pairs = [(start_ms(command, bare), start_ms(command, None)) for _ in range(11)]
        print(*alone_and_added_ms(pairs), flush=True)
    output_of([*AGENTS["httpx"], "plain.json", "1", "0"])


def time_row(name, alone_ms, added_ms, target_ms):
    times = (f"{ms:.2f} ms" for ms in (alone_ms, added_ms))
    return [name, *times, against_target(f"{target_ms} ms", added_ms <= target_ms)]


def time_rows():
    for name, agent in AGENTS.items():
        for kind, file in (("plain", "plain.json"), (f"{STREAM_CHUNKS} chunks", "streamed.json")):
            command = [*agent, file, str(CALLS_A_ROUND), str(PAUSE_MS)]
            pairs = [(float(output_of(command)), float(recorded(command))) for _ in range(ROUNDS)]
            yield time_row(f"A call: {name}, {kind}", *alone_and_added_ms(pairs), CALL_TARGET_MS)
    lines = recorded([sys.executable, __file__, "starts"]).splitlines()
    for name, line in zip(STARTS, lines, strict=True):
        yield time_row(f"A start: {name}", *map(float, line.split()), START_TARGET_MS)


def memory_rows():
    agent = [*python_agent(*HTTPX, PEAKS), "plain.json"]
    few, many = (
        recorded([*agent, str(calls), "0"]).split()[1:] for calls in (FEW_CALLS, MANY_CALLS)
    )
    targets = {"The agent": AGENT_GROWTH_TARGET_BYTES, "`record`": RECORDER_GROWTH_TARGET_BYTES}
    for (name, target), few_kib, many_kib in zip(targets.items(), few, many, strict=True):
        growth_bytes = (int(many_kib) - int(few_kib)) * 1024 / (MANY_CALLS - FEW_CALLS)
        peaks = (f"{int(kib) / 1024:.1f} MiB" for kib in (few_kib, many_kib))
        limit = against_target(f"{target:,} B", growth_bytes <= target)
        yield [name, *peaks, f"{growth_bytes:,.0f} B", limit]


def against_target(target, met):
    return target if met else target + MISSED


def main():
    with tempfile.TemporaryDirectory() as scratch, Model("evals", seconds_per_turn=0) as model:
        os.chdir(scratch)
        Path("plain.json").write_text(json.dumps(PLAIN))
        Path("streamed.json").write_text(json.dumps(STREAMED))
        model.RequestHandlerClass = LongStreams
        model.start()
        os.environ.update(model.environment, NO_PROXY="*", no_proxy="*")
        with http2_front(model.url):
            times = table(["Time", "Alone", "Added", "Target"], time_rows())
        heads = ["Memory", f"{FEW_CALLS:,} calls", f"{MANY_CALLS:,} calls", "A call", "Target"]
        tables = f"{times}\n\n{table(heads, memory_rows())}"
    print(tables)
    write_between_marks("docs/appendix.md", "taps", tables)
    return 1 if MISSED in tables else 0


if __name__ == "__main__":
    sys.exit(time_starts() if sys.argv[1:] == ["starts"] else main())
