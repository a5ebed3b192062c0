"""`record --proxy`, with curl against a stand-in model on loopback. Needs curl and Node.

The first test installs mitmproxy into the user's cache, as the first use of `--proxy` does.
"""

import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trustme
from support.tls_model import EVENTS, REPLY, REQUEST, TOKENS, OwnProxy, TlsModel

from agentdiff_action import runfile
from agentdiff_action.recorder.execution import execute_once
from agentdiff_action.recorder.hooks import Answer, Hooks
from agentdiff_action.recorder.proxy import proxying
from agentdiff_action.recorder.proxy.installation import proxy_python

CACHE = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
RECORD = [sys.executable, "-m", "agentdiff_action", "record", "runs", "--proxy"]
CURL = f"curl -sS --max-time 30 -H 'Content-Type: application/json' -d '{REQUEST}'"
HTTP2_MODEL = """
const fs = require("fs");
const pem = fs.readFileSync("model.pem");
const server = require("http2").createSecureServer({ key: pem, cert: pem }, (request, reply) => {
  request.resume().on("end", () => reply.end(process.argv[1]));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@pytest.fixture(autouse=True)
def authority(tmp_path, monkeypatch):
    """Returns the model's authority, which the user trusts. The user has no proxy."""
    monkeypatch.setenv("XDG_CACHE_HOME", CACHE)
    proxy_python(print)  # while pip still has the machine's own settings
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle", "_ca_certs", "_cert_dir", "_base_url")):
            monkeypatch.delenv(name)
    created = trustme.CA()
    created.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return created


@pytest.fixture
def model(authority, monkeypatch):
    with TlsModel(authority) as started:
        monkeypatch.setenv("OPENAI_BASE_URL", started.base_url)
        yield started


def record(script, *options):
    command = [*RECORD, *options, "--", "sh", "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def saved_runs():
    files = sorted(Path("runs").glob("*.json"))
    return [run for file in files for run in runfile.decode(file.read_bytes())]


def tokens_by_case():
    return {run.case: run.tokens for run in saved_runs()}


def gaps():
    notes = [note for run in saved_runs() for note in run.notes]
    return {note.cure for note in notes if note.kind == "recording-incomplete"}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def test_calls_are_recorded_by_case_and_arrive_unchanged(model):
    subprocess.run(f"{CURL} {model.url}", shell=True, check=True, capture_output=True)
    done = record(f"{CURL} {model.url}; AGENTDIFF_CASE=refund {CURL} {model.url} {model.url}")
    assert (done.returncode, done.stdout) == (0, REPLY * 3)
    assert tokens_by_case() == {"main": TOKENS, "refund": 2 * TOKENS}
    direct, proxied = ({k.lower(): v for k, v in sent.items()} for _, sent in model.requests[:2])
    assert proxied == direct
    assert model.connections == 3  # one for each curl


def test_a_stream_is_passed_on_as_it_comes_and_a_torn_one_stays_torn(model):
    received = Path("received")
    model.may_finish_stream = lambda: received.exists() and received.read_text() == EVENTS[0]
    done = record(
        f"{CURL} -N -o received '{model.url}?stream'; "
        f"AGENTDIFF_CASE=torn {CURL} --http1.1 -o torn '{model.url}?torn'; echo $?"
    )
    assert received.read_text() == "".join(EVENTS)
    assert done.stdout == "18\n"  # curl's "partial file"
    assert tokens_by_case() == {"main": TOKENS, "torn": None}


def test_http2_is_spoken_on_both_sides(authority):
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path("model.pem")
    with subprocess.Popen(["node", "-e", HTTP2_MODEL, REPLY], stdout=subprocess.PIPE) as node:
        try:
            address = f"localhost:{int(node.stdout.readline())}"
            call = f"{CURL} --http2 -w '%{{http_version}}' https://{address}/v1/chat/completions"
            done = record(call, "--proxy-host", address)
        finally:
            node.kill()
    assert done.stdout == f"{REPLY}2"
    assert tokens_by_case() == {"main": TOKENS}


def test_another_host_is_tunnelled_untouched_and_named(model, authority):
    with TlsModel(authority) as other:
        # Trusting the user's authority alone, curl can only succeed on the host's own certificate.
        pinned = f"--cacert {os.environ['SSL_CERT_FILE']}"
        done = record(f"{CURL} {pinned} {other.url}; {CURL} {model.url}")
    assert done.stdout == REPLY * 2
    assert tokens_by_case() == {"main": TOKENS}
    assert f"passed on traffic to {other.address} without reading it" in done.stderr


def test_a_judge_alone_is_an_incomplete_recording_of_an_agent_whose_host_is_not_read(
    model, authority
):
    shutil.copy(shutil.which("curl"), "codex")
    with TlsModel(authority) as other:
        Path("evals.py").write_text(
            "import httpx, subprocess\n"
            f"subprocess.run({['./codex', '--json', REQUEST, other.url]!r}, check=True)\n"
            f"httpx.post({model.url!r}, content={REQUEST!r})\n"
        )
        record(f"{sys.executable} evals.py")
        assert (tokens_by_case(), gaps()) == ({"main": None}, {"unreadable-tunnel"})
        shutil.rmtree("runs")
        record(f"{sys.executable} evals.py", "--proxy-host", other.address)
    assert (tokens_by_case(), gaps()) == ({"main": 2 * TOKENS}, set())


def test_a_case_that_a_runner_inherits_does_not_rename_its_tests(model):
    Path("test_evals.py").write_text(
        "import subprocess, unittest\n"
        "class Evals(unittest.TestCase):\n"
        f"    def test_a(self): subprocess.run({f'{CURL} {model.url}'!r}, shell=True)\n"
    )
    record(f"AGENTDIFF_CASE=outer {sys.executable} -m unittest")
    assert tokens_by_case() == {"test_evals.Evals.test_a": TOKENS}


def test_an_untrusted_upstream_certificate_still_fails():
    with TlsModel(trustme.CA()) as impostor:
        done = record(f"{CURL} {impostor.url}", "--proxy-host", "localhost")
    assert done.returncode != 0
    assert (done.stdout, impostor.requests) == ("", [])
    assert f"could not verify the certificate of {impostor.address}" in done.stderr


def test_an_authority_that_only_node_was_given_is_trusted_upstream(model, monkeypatch):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", os.environ["SSL_CERT_FILE"])
    monkeypatch.delenv("SSL_CERT_FILE")
    assert record(f"{CURL} {model.url}").stdout == REPLY


def test_a_client_that_refuses_the_proxy_makes_the_recording_incomplete(model):
    pinned = f"--cacert {os.environ['SSL_CERT_FILE']}"
    done = record(f"{CURL} {pinned} {model.url}; {CURL} {model.url}")
    assert gaps() == {"unreadable-tunnel"}
    assert "did not accept the proxy's certificate" in done.stderr


def test_codex_is_told_to_use_http_and_another_websocket_is_a_gap(model):
    upgrade = (
        "curl -s --max-time 30 --http1.1 -w '%{http_code} ' -H 'Connection: Upgrade' "
        f"-H 'Upgrade: websocket' {model.base_url}/responses"
    )
    done = record(
        f"{upgrade} -H 'originator: codex_exec'; {CURL} -o reply {model.url}; "
        f"export AGENTDIFF_CASE=other; {upgrade}; {CURL} -o reply {model.url}"
    )
    assert done.stdout == "426 101 "
    assert tokens_by_case() == {"main": TOKENS, "other": None}
    assert gaps() == {"model-websocket"}


def test_the_users_own_proxy_carries_everything_but_what_no_proxy_lists(
    model, authority, monkeypatch
):
    with OwnProxy() as own, TlsModel(authority) as other, TlsModel(authority) as exempt:
        plain_url = f"http://{model.address}/v1/chat/completions"
        monkeypatch.setenv("HTTPS_PROXY", own.url)
        monkeypatch.setenv("http_proxy", own.url)
        monkeypatch.setenv("NO_PROXY", f"example.test, {exempt.address}")
        done = record(
            f"{CURL} {model.url} {other.url} {plain_url} {exempt.url}",
            *("--proxy-host", exempt.address),
        )
    assert done.stdout == REPLY * 4
    assert [line.removesuffix(" HTTP/1.1") for line, _ in own.requests] == [
        f"CONNECT {model.address}",
        f"CONNECT {other.address}",
        f"POST {plain_url}",
    ]
    credentials = {headers["Proxy-Authorization"] for _, headers in own.requests}
    assert credentials == {f"Basic {base64.b64encode(b'kim:p@ss').decode()}"}
    assert tokens_by_case() == {"main": 3 * TOKENS}


@pytest.mark.parametrize("content", ["data", "iter([data])"])
def test_a_call_that_a_tap_sees_too_counts_once(model, content):
    headers = {"content-type": "application/json", "content-length": str(len(REQUEST))}
    Path("agent.py").write_text(
        f"import httpx; data = {REQUEST.encode()!r}\n"
        f"httpx.post({model.url!r}, content={content}, headers={headers})"
    )
    record(f"{sys.executable} agent.py")
    assert len(model.requests) == 1
    assert tokens_by_case() == {"main": TOKENS}


def test_each_call_is_answered_once_with_no_connection_to_the_model(model):
    Path("agent.py").write_text(
        f"import httpx; print(httpx.post({model.url!r}, content={REQUEST!r}).text, end='')"
    )
    asked = []

    def answer(attempt, exchange):
        asked.append(exchange.request_body)
        return Answer(status=200, headers={"content-type": "application/json"}, body=REPLY.encode())

    proxy = [lambda environment: proxying(environment, [], print)]
    execution = execute_once(
        ["sh", "-c", f"({CURL} {model.url}; {sys.executable} agent.py) > replies"],
        case=None,
        ignore_models=(),
        signals=(),
        hooks=Hooks(companions=proxy, answerer=answer, has_proxy=True),
    )
    assert Path("replies").read_text() == REPLY * 2
    assert (asked, model.connections) == ([REQUEST.encode()] * 2, 0)
    assert [run.tokens for run in execution.runs] == [2 * TOKENS]


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_it_serves_the_command_alone_and_leaves_nothing_behind(
    ending, model, tmp_path, monkeypatch
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    for name in ("TMPDIR", "HOME"):
        monkeypatch.setenv(name, str(scratch))
    script = f'{CURL} {model.url}; echo "$HTTPS_PROXY" > tmp; mv tmp url; read line'
    with subprocess.Popen(
        [*RECORD, "--", "sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True
    ) as recorder:
        wait_until(Path("url").exists)
        port = urlsplit(Path("url").read_text().strip()).port
        for proxy in (f"http://127.0.0.1:{port}", f"http://agentdiff:wrong@127.0.0.1:{port}"):
            for url in (model.url, model.url.replace("https", "http")):
                stranger = f"{CURL} -x {proxy} -w '%{{http_code}} %{{http_connect}}' {url}"
                assert b"407" in subprocess.run(stranger, shell=True, capture_output=True).stdout
        assert model.connections == 1
        assert not is_listening("127.0.0.2", port)  # as it would be on all addresses
        written = b"".join(file.read_bytes() for file in scratch.rglob("*") if file.is_file())
        assert b"BEGIN CERTIFICATE" in written
        assert b"PRIVATE KEY" not in written
        assert b"SECRET" not in written
        if ending:
            os.killpg(recorder.pid, ending)
            recorder.wait()
    wait_until(lambda: not any(file.is_file() for file in scratch.rglob("*")))
    wait_until(lambda: not is_listening("127.0.0.1", port))
