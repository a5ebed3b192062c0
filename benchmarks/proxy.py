"""What `record --proxy` adds to a model call: proxy.py

curl calls a stand-in model over TLS on loopback, with the proxy and without, in turn. Exits with 1
if the target is missed, and writes its table into docs/appendix.md. Needs curl, and the packages of
the `test` group.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import trustme
from figures import table, write_between_marks
from support.tls_model import TlsModel

from agentdiff_action.recorder.proxy.installation import proxy_python

TARGET_MS = 10
ROUNDS, CALLS = 3, 40
MESSAGES = [{"role": "system", "content": "Be brief. " * 5_000}, {"role": "user", "content": "Hi"}]
# --rate leaves a pause between calls, since no real model answers at once.
CURL = ["curl", "--silent", "--fail", "--json", "@request.json", "--rate", "30/s"]
TIMING = ["--write-out", "%{stderr}took %{time_total}\n"]
RECORD = [sys.executable, "-m", "agentdiff_action", "record", "runs"]


def median_ms(command):
    """Return the median time of a call. `record` fails if it saw none, so the proxy was in use."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    lines = [line.split() for line in done.stderr.splitlines() if line.startswith("took ")]
    return statistics.median(float(line[1]) for line in lines) * 1000


def row(name, command, target_ms):
    pairs = [
        (median_ms(command), median_ms([*RECORD, "--proxy", "--", *command])) for _ in range(ROUNDS)
    ]
    alone_ms = statistics.median(alone for alone, _ in pairs)
    added_ms = statistics.median(proxied - alone for alone, proxied in pairs)
    target = f"{target_ms} ms" if target_ms else ""
    missed = ", missed" if target_ms and added_ms > target_ms else ""
    return [name, f"{alone_ms:.1f} ms", f"{added_ms:.1f} ms", target + missed]


def start_row():
    def seconds(*options):
        started = time.perf_counter()
        subprocess.run([*RECORD, *options, "--", "true"], capture_output=True, check=False)
        return time.perf_counter() - started

    alone, proxied = (min(seconds(*each) for _ in range(ROUNDS)) for each in ([], ["--proxy"]))
    return ["Each repeat of the command", f"{alone:.2f} s", f"{proxied - alone:.2f} s", ""]


def main():
    proxy_python(print)
    authority = trustme.CA()
    with tempfile.TemporaryDirectory() as scratch, TlsModel(authority) as model:
        os.chdir(scratch)
        Path("request.json").write_text(json.dumps({"model": "gpt-4o-mini", "messages": MESSAGES}))
        authority.cert_pem.write_to_path("authority.pem")
        os.environ.update(
            CURL_CA_BUNDLE="authority.pem", OPENAI_BASE_URL=model.base_url, no_proxy="*"
        )
        curl = [*CURL, *TIMING]
        in_a_loop = ["sh", "-c", f'for _ in $(seq {CALLS}); do "$@"; done', "-"]
        rows = [
            row("A call", [*curl, *[model.url] * CALLS], TARGET_MS),
            row("A streamed call", [*curl, *[f"{model.url}?stream"] * CALLS], TARGET_MS),
            row("A call on a new TLS connection", [*in_a_loop, *curl, model.url], None),
            start_row(),
        ]
    text = table(["Through the proxy", "Alone", "Added", "Target"], rows)
    print(text)
    write_between_marks("docs/appendix.md", "proxy", text)
    return 1 if "missed" in text else 0


if __name__ == "__main__":
    sys.exit(main())
