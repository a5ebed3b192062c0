"""The agent cannot tell that it is watched, and each of its calls is seen once."""

import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, save
from support.clients import (
    PYTHON_CLIENTS,
    check_against_untapped,
    node_agent,
    node_meets_faults,
    python_meets_faults,
)
from support.recorded import RECORD, calls_of, finish, python_agent, record, saved_runs, start

pytestmark = pytest.mark.slow

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def recorded_calls(model, command, **variables):
    done = record(model, command, **variables)
    assert done.returncode == 0, done.stderr
    return {run.case: calls_of(run) for run in saved_runs()}


@pytest.mark.parametrize("client", PYTHON_CLIENTS)
def test_recording_does_not_change_python_http_errors(model, client):
    check_against_untapped(model, python_meets_faults(client))


@needs_node
def test_recording_does_not_change_node_http_errors(model):
    check_against_untapped(model, node_meets_faults())


def test_threads_tasks_forks_and_subprocesses_are_covered(model):
    agent = python_agent("""
        import asyncio, subprocess, httpx
        from concurrent.futures import ThreadPoolExecutor

        async def gather():
            async with httpx.AsyncClient() as client:
                await asyncio.gather(*(client.post(url(), json=STREAMED) for _ in range(10)))

        ask()
        if sys.argv[1:]:
            sys.exit()
        subprocess.run([sys.executable, __file__, "child"], check=True)
        sys.modules["urllib3"]._DEFAULT_POOL.clear()  # or both would use its one connection
        child = os.fork()
        with ThreadPoolExecutor(5) as pool:  # in parent and child at once, with large requests
            list(pool.map(lambda _: ask(user="x" * 300_000), range(10)))
        if child == 0:
            os._exit(0)
        os.waitpid(child, 0)
        asyncio.run(gather())
    """)
    assert recorded_calls(model, agent) == {"main": ["ok"] * 32}
    assert saved_runs()[0].tokens == model.tokens()


def test_a_call_through_two_clients_counts_once_and_each_retry_beneath_a_client_counts(model):
    agent = python_agent("""
        import asyncio, aiohttp, httpx, requests, urllib3

        class ThroughAiohttp(httpx.AsyncBaseTransport):
            async def handle_async_request(self, request):
                async with aiohttp.request("POST", str(request.url), data=request.content) as reply:
                    return httpx.Response(reply.status, content=await reply.read())

        class Retrying(httpx.HTTPTransport):
            def handle_request(self, request):
                super().handle_request(request).close()
                return super().handle_request(request)

        os.environ["AGENTDIFF_CASE"] = "two clients"
        asyncio.run(httpx.AsyncClient(transport=ThroughAiohttp()).post(url(), json=body()))
        os.environ["AGENTDIFF_CASE"] = "httpx retries"
        httpx.Client(transport=Retrying()).post(url("busy"), json=body())
        os.environ["AGENTDIFF_CASE"] = "urllib3 retries"
        retry = urllib3.Retry(status_forcelist=[429], allowed_methods=None)
        session = requests.Session()
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
        session.post(url("busy"), json=body())
    """)
    assert recorded_calls(model, agent) == {
        "two clients": ["ok"],
        "httpx retries": ["failed", "ok"],
        "urllib3 retries": ["failed", "ok"],
    }


def test_mocks_and_cassettes_still_work_and_their_replies_count(model):
    agent = python_agent("""
        import httpx, requests, respx, vcr

        for case in ("cassette made", "cassette replayed"):
            os.environ["AGENTDIFF_CASE"] = case
            with vcr.use_cassette("cassette.yaml"):
                reply = httpx.post(url(), json=body()).json()
                assert requests.post(url(), json=body()).json()["usage"] == reply["usage"]
        os.environ["AGENTDIFF_CASE"] = "mocks"
        transport = httpx.MockTransport(lambda _: httpx.Response(200, json=reply))
        assert httpx.Client(transport=transport).post(url(), json=body()).json() == reply
        with respx.mock:
            respx.post(url()).respond(json=reply)
            assert httpx.post(url(), json=body()).json() == reply
    """)
    cases = ("cassette made", "cassette replayed", "mocks")
    assert recorded_calls(model, agent) == {case: ["ok", "ok"] for case in cases}
    assert len(model.ledger) == 2


def test_a_call_that_never_ends_is_still_known(model):
    agent = python_agent("""
        import threading, time, requests

        os.environ["AGENTDIFF_CASE"] = "abandoned"
        held = requests.post(url("paced"), json=STREAMED, stream=True)
        next(held.iter_content(None))
        os.environ["AGENTDIFF_CASE"] = "unanswered"
        threading.Thread(target=ask, args=["silent"]).start()
        sys.stdin.read()
        time.sleep(0.3)
        os._exit(0)
    """)
    process = start(model, [*RECORD, "runs", "--", *agent])
    assert model.stalled.wait(60)
    assert finish(process).returncode == 0
    abandoned, unanswered = saved_runs()
    assert (calls_of(abandoned), calls_of(unanswered)) == (["no usage"], ["failed"])
    assert abandoned.steps[0].end_ms <= unanswered.steps[0].start_ms
    assert unanswered.latency_ms >= 300


@pytest.mark.parametrize("client", ["requests", pytest.param("fetch", marks=needs_node)])
def test_a_stream_that_is_left_open_after_its_last_event_has_its_usage(model, client):
    in_python = """
        import requests
        lines = requests.post(url(), json=STREAMED, stream=True).iter_lines(None)
        assert b"data: [DONE]" in lines
        os._exit(0)
    """
    in_node = """
        const reader = (await post(url(), STREAMED)).body.getReader();
        while (!Buffer.from((await reader.read()).value).includes("[DONE]"));
        process.exit(0);
    """
    agent = node_agent(in_node) if client == "fetch" else python_agent(in_python)
    assert recorded_calls(model, agent) == {"main": ["ok"]}


@pytest.mark.parametrize(
    "client", ["httpx", "aiohttp", "requests", pytest.param("fetch", marks=needs_node)]
)
def test_a_response_in_the_background_gets_its_usage_from_the_poll(model, client):
    source = """
        import asyncio, {0}
        async def send(*arguments, **options):
            if "{0}" != "aiohttp":
                return {0}.request(*arguments, **options)
            async with {0}.request(*arguments, **options) as response:
                await response.read()
        address = url("background").replace("chat/completions", "responses")
        asyncio.run(send("POST", address, json={{"model": "m", "input": "Hi", "background": True}}))
        asyncio.run(send("GET", address + "/resp_1"))
    """
    in_node = """
        const address = url("background").replace("chat/completions", "responses");
        await (await post(address, { model: "m", input: "Hi", background: true })).text();
        await (await fetch(`${address}/resp_1`)).text();
    """
    agent = node_agent(in_node) if client == "fetch" else python_agent(source.format(client))
    assert recorded_calls(model, agent) == {"main": ["ok"]}


@pytest.mark.parametrize(
    "client", ["httpx", "aiohttp", "urllib3", pytest.param("fetch", marks=needs_node)]
)
def test_a_request_that_can_be_read_only_once_arrives_and_its_reply_counts(model, client):
    prelude = f"""
        import asyncio, {client}
        data = json.dumps(body()).encode()
        headers = {{"content-TYPE": "application/json", "Content-Length": str(len(data))}}
        async def chunks():
            yield data
        async def through_aiohttp():
            async with aiohttp.request("POST", url(), data=chunks(), headers=headers) as response:
                await response.read()
        """
    calls = {
        "httpx": "httpx.post(url(), content=iter([data]), headers=headers)",
        "aiohttp": "asyncio.run(through_aiohttp())",
        "urllib3": "urllib3.request('POST', url(), body=iter([data]), headers=headers)",
    }
    in_node = """
        const data = new Blob([JSON.stringify(PLAIN)]);
        const headers = { "content-type": "application/json", "content-length": data.size };
        await (await post(url(), {}, { headers, body: data.stream(), duplex: "half" })).text();
    """
    agent = node_agent(in_node) if client == "fetch" else python_agent(prelude + calls[client])
    assert recorded_calls(model, agent) == {"main": ["ok"]}
    assert saved_runs()[0].tokens == model.tokens()


def test_http_client_is_recorded_however_a_reply_is_framed_and_read(model):
    agent = python_agent("""
        import http.client, io
        from functools import partial
        connection = http.client.HTTPConnection(os.environ["MODEL_URL"].partition("//")[2])
        readers = [
            json.load,
            lambda reply: reply.read(),
            list,
            lambda reply: list(iter(partial(reply.read, 7), b"")),
            lambda reply: list(iter(partial(reply.readinto, bytearray(7)), 0)),
            lambda reply: io.TextIOWrapper(reply).readlines(),
        ]
        for path, request in (("v1", body()), ("v1", STREAMED), ("unsized", body())):
            for read in readers[request is STREAMED :]:
                connection.request("POST", f"/{path}/chat/completions", json.dumps(request))
                with connection.getresponse() as reply:
                    read(reply)
    """)
    assert recorded_calls(model, agent) == {"main": ["ok"] * 17}
    assert saved_runs()[0].tokens == model.tokens()


@pytest.mark.parametrize("client", ["requests", "urllib", pytest.param("fetch", marks=needs_node)])
def test_a_reply_that_the_agent_closes_unread_is_no_failure_of_the_providers(model, client):
    in_python = {
        "requests": "import requests; requests.post(url(), json=STREAMED, stream=True).close()",
        "urllib": "import urllib.request as r; r.urlopen(url(), json.dumps(body()).encode())",
    }
    in_node = "await (await post(url(), STREAMED)).body.cancel();"
    record(model, node_agent(in_node) if client == "fetch" else python_agent(in_python[client]))
    assert [run.interruption for run in saved_runs()] == [None]


def test_a_transport_gets_a_stream_of_the_usual_kind_and_a_response_can_be_copied(model):
    agent = python_agent("""
        import copy, pickle, httpx
        response = httpx.HTTPTransport().handle_request(httpx.Request("POST", url(), json=body()))
        assert not isinstance(copy.copy(response.stream), httpx.AsyncByteStream)
        assert response.read() == pickle.loads(pickle.dumps(response)).content
    """)
    assert recorded_calls(model, agent) == {"main": ["ok"]}


def test_the_agents_own_sitecustomize_and_import_path_stay_and_no_client_is_imported(model):
    save("own site/sitecustomize.py", "MARK = 'own'")
    agent = python_agent("""
        import sitecustomize
        print(sitecustomize.MARK, sys.path)
        print({"httpx", "urllib3", "aiohttp", "socket"} & {*sys.modules})
        ask()
        import urllib3
        print(type(urllib3.__loader__), type(urllib3.__spec__.loader))
    """)
    variables = {"PYTHONPATH": "own site", "PYTHONDEVMODE": "1", "PYTHONWARNINGS": "error"}
    bare, tapped = finish(start(model, agent, **variables)), record(model, agent, **variables)
    assert tapped.stdout == bare.stdout != ""
    assert tapped.stderr.count("\n") == 2, tapped.stderr  # our own two lines


def test_a_fault_in_a_tap_never_reaches_the_agent(model):
    agent = python_agent("""
        ask()
        taps = sys.modules["_agentdiff.recorder.injected.calls"]
        taps.CHANNEL._connection.close()
        assert ask().status == 200
        taps.event_fields = None
        assert ask().status == 200
    """)
    assert recorded_calls(model, agent) == {"main": ["ok"]}
    assert [note.cure for note in saved_runs()[0].notes] == ["messages-lost"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_download_that_is_no_model_call_is_not_held(model):
    agent = python_agent("""
        import requests
        address = url("download").replace("chat/completions", "export")
        with requests.post(address, json={"query": "all"}, stream=True) as response:
            assert sum(map(len, response.iter_content(2**20))) == 200 * 2**20
        for process in (os.getppid(), os.getpid()):
            print(open(f"/proc/{process}/status").read().split("VmHWM:")[1].split()[0])
    """)
    done = record(model, agent)
    recorder_mb, agent_mb = (int(kb) / 1024 for kb in done.stdout.split())
    assert max(recorder_mb, agent_mb) < 150


@needs_node
def test_nodes_other_ways_to_call_fetch_and_to_read_a_reply(model):
    agent = node_agent("""
        import { Worker } from "node:worker_threads";
        import { once } from "node:events";

        const headers = { "content-type": "application/json" };
        const body = JSON.stringify(PLAIN);
        const request = new Request(url(), { method: "POST", headers, body });
        await (await fetch(new Request(url(), { method: "POST", body }))).text();
        const response = await fetch(request);
        const copy = response.clone();
        console.log(copy.url === url(), (await copy.json()).model, (await response.json()).model);

        const readOnce = new Headers(headers).entries();
        const init = { method: "post", headers: readOnce, body: Buffer.from(body) };
        const bytes = await fetch(new URL(url()), init);
        await bytes.body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream());

        const call = `fetch(${JSON.stringify(url())}, ${JSON.stringify({ method: "POST", body })})`;
        await once(new Worker(`${call}.then((reply) => reply.text())`, { eval: true }), "exit");

        await (await post(url(), { ...PLAIN, user: "x".repeat(3e6) })).json();
        console.log(globalThis.own, fetch.name);
        process.exit(0);
    """)
    own = save("own options/own.cjs", "globalThis.own = 'kept';").resolve()
    done = record(model, agent, NODE_OPTIONS=f'--require "{own}"')
    assert done.stdout == "true gpt-4o-mini gpt-4o-mini\nkept fetch\n", done.stderr
    assert calls_of(saved_runs()[0]) == ["ok"] * 5


@needs_node
def test_the_product_may_be_installed_under_an_awkward_path_and_temp_may_be_long(model):
    home = Path('a "b" \\ ü').resolve()
    shutil.copytree(ROOT / "agentdiff_action", home / "agentdiff_action")
    temp = Path("t" * 120).resolve()
    temp.mkdir()
    python, script = python_agent("ask(); print(os.environ['NODE_OPTIONS'])")
    node_agent("await (await post(url(), PLAIN)).text();")
    command = ["sh", "-c", f"'{python}' {script} && node agent.mjs"]
    done = record(model, command, PYTHONPATH=str(home), TMPDIR=str(temp))
    assert " ü/agentdiff_action" in done.stdout
    assert calls_of(saved_runs()[0]) == ["ok", "ok"]


@needs_node
def test_without_unix_sockets_a_port_serves_and_takes_nothing_without_the_key(model):
    python, script = python_agent("ask()")
    node_agent("await (await post(url(), PLAIN)).text();")
    both = f"'{python}' {script} && node agent.mjs"
    wrong_key = 'AGENTDIFF_RECORDER="$(printf %032d 0) ${AGENTDIFF_RECORDER#* }"'
    as_on_windows = (
        "import socket; del socket.AF_UNIX; from agentdiff_action.__main__ import main; main()"
    )
    command = [sys.executable, "-c", as_on_windows, "record", "runs", "--"]
    done = finish(start(model, [*command, "sh", "-c", f"{both} && {wrong_key} && {both}"]))
    assert done.returncode == 0, done.stderr
    assert (len(model.ledger), calls_of(saved_runs()[0])) == (4, ["ok", "ok"])
