"""Each quirk gets its right figures: whole or streamed, from a file, a snapshot or `record`."""

import base64
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml
from support import cli, read, save
from support.exchanges import cassette, har
from support.vendor_quirks import QUIRKS, body_of

# Sends each call to the test's server, which stands as a proxy for the providers' addresses.
AGENT = """
import json, os, sys, urllib3
proxy = urllib3.ProxyManager(sys.argv[1])
for case, url, request in json.load(open("calls.json")):
    os.environ["AGENTDIFF_CASE"] = case
    proxy.request("POST", url, json=request, retries=False)
"""


def check(run, quirk):
    cost_usd = run["cost_usd"]
    found = run | {"cost": None if cost_usd is None else pytest.approx(cost_usd * 1e6)}
    assert {key: found[key] for key in quirk.right} == quirk.right
    notes = [note for note in run["notes"] if not note.startswith("Latency")]
    assert [quirk.note in note for note in notes] == ([True] if quirk.note else [])


def in_base64(body):
    return {"text": base64.b64encode(body).decode(), "encoding": "base64"}


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("quirk", QUIRKS.values(), ids=QUIRKS)
def test_in_a_har_file(quirk, streamed):
    check(read(har(quirk.exchanges(streamed), in_base64)), quirk)


@pytest.mark.parametrize("quirk", QUIRKS.values(), ids=QUIRKS)
def test_in_the_snapshot_of_a_cassette(quirk):
    document = cassette(quirk.exchanges(streamed=True), lambda body: {"body": {"string": body}})
    cli("snapshot", save("calls.yaml", yaml.safe_dump(document)), "runs.json")
    check(read(Path("runs.json")), quirk)


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
def test_through_record(streamed):
    calls = [(name, call) for name, quirk in QUIRKS.items() for call in quirk.calls]
    replies = (call for _, call in calls)

    class Provider(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            call = next(replies)
            body = body_of(call, streamed)
            self.send_response_only(200)
            for header in (dict(call.headers) | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    save("calls.json", [(name, call.url, call.request) for name, call in calls])
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        agent = [sys.executable, save("agent.py", AGENT), f"http://127.0.0.1:{server.server_port}"]
        try:
            command = [sys.executable, "-m", "agentdiff_action", "record", "runs", "--", *agent]
            subprocess.run(command, capture_output=True, timeout=120)
        finally:
            server.shutdown()

    runs = list(map(json.loads, cli("inspect", "--json", "runs").stdout.splitlines()))
    assert {run["case"] for run in runs} == QUIRKS.keys()
    for run in runs:
        check(run, QUIRKS[run["case"]])
