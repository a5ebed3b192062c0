"""What replay adds to a model call, and how its time and memory grow: replay.py [FEW MANY]

An agent makes all of its calls in one case, in conversations of five turns, with 10 kB of
instructions. "Alone" is that agent with no recorder, against a model on loopback that answers at
once. A replay's time is the whole `record` command's, from start to exit. Exits with 1 if a target
is missed, and with the default sizes writes its table into docs/appendix.md. Needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from figures import table, write_between_marks

CALL_TARGET_MS = 5
MAX_GROWTH = 1.25  # of the time and the memory that a call takes, from few calls to many
FEW_CALLS, MANY_CALLS = 1_000, 10_000
RECORD = (sys.executable, "-m", "agentdiff_action", "record")

AGENT = """
import os, sys, httpx
client = httpx.Client(base_url=os.environ["MODEL_URL"])
rules = "Answer briefly, and say what you looked up. " * int(sys.argv[2])
for number in range(int(sys.argv[1])):
    if number % 5 == 0:
        messages = [{"role": "system", "content": rules}]
    messages.append({"role": "user", "content": f"Order {number}: " + "in stock, blue. " * 40})
    reply = client.post("/v1/chat/completions", json={"model": "gpt-4.1", "messages": messages})
    messages.append(reply.json()["choices"][0]["message"])
"""
RULES, LONGER_RULES = 230, 240


class InstantModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # the head and the body go out as one

    def do_POST(self):
        size = len(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": f"{uuid.uuid4().int}: " + "It is here. " * 40}
        reply = {
            "object": "chat.completion",
            "model": "gpt-4.1",
            "choices": [{"message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": size // 4, "completion_tokens": 130},
        }
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def agent(calls, rules=RULES):
    return [sys.executable, "-c", AGENT, str(calls), str(rules)]


def measured(command, expected=""):
    """Return the command's time in ms and its peak memory in MB. It must say `expected`."""
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        log = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status or expected not in log:
        sys.exit(log)
    return (time.perf_counter() - started) * 1000, usage.ru_maxrss / 1024


def rows_for(calls):
    """Yield the kind of replay, its ms a call alone and replayed, and its peak MB."""
    alone_ms, _ = measured(agent(calls))
    measured([*RECORD, f"main-{calls}", "--store-replies", "--", *agent(calls)])
    for source, rules in (("unchanged", RULES), ("estimated", LONGER_RULES)):
        options = [f"{source}-{calls}", "--replay", f"main-{calls}", "--live", "never"]
        ms, peak_mb = measured([*RECORD, *options, "--", *agent(calls, rules)], f"(1 {source})")
        yield source, alone_ms / calls, ms / calls, peak_mb


def main(few=FEW_CALLS, many=MANY_CALLS):
    with tempfile.TemporaryDirectory() as scratch:
        server = ThreadingHTTPServer(("127.0.0.1", 0), InstantModel)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(MODEL_URL=f"http://127.0.0.1:{server.server_port}", NO_PROXY="*")
        os.chdir(scratch)
        results = {calls: list(rows_for(calls)) for calls in (few, many)}
    rows, missed = [], False
    for small, large in zip(results[few], results[many], strict=True):
        for calls, (source, alone_ms, ms, peak_mb) in ((few, small), (many, large)):
            figures = (f"{alone_ms:.2f} ms", f"{ms:.2f} ms", f"{peak_mb:.0f} MB")
            rows.append([f"{calls:,}, {source}", *figures])
            missed |= ms - alone_ms > CALL_TARGET_MS
        missed |= large[2] > small[2] * MAX_GROWTH or large[3] / many > small[3] / few * MAX_GROWTH
    text = table(["Calls", "A call, alone", "A call, replayed", "Peak memory"], rows)
    print(text, "\nA target was missed." if missed else "", sep="\n")
    if (few, many) == (FEW_CALLS, MANY_CALLS):
        write_between_marks("docs/appendix.md", "replay", text)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
