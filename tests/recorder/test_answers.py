"""The Python taps hand the agent the replies that `record` gives, and leave the network alone."""

import json
import os

import pytest
from support.clients import PYTHON_CLIENTS
from support.recorded import calls_of, python_agent

from agentdiff_action.recorder.execution import execute_once
from agentdiff_action.recorder.hooks import Answer, Hooks

pytestmark = pytest.mark.slow

REPLY = {
    "object": "chat.completion",
    "model": "stored",
    "choices": [
        {"message": {"role": "assistant", "content": "x" * 2**21}, "finish_reason": "stop"}
    ],
    "usage": {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7},
}
JSON = {"content-type": "application/json"}


def answer(_attempt, request):
    if "/live/" in request.url:
        return None
    if "/refused/" in request.url:
        return Answer(status=400, headers=JSON, body=b'{"error": {}}')
    return Answer(status=200, headers=JSON, body=json.dumps(REPLY).encode())


def execute(model, source, **hooks):
    environment = {"MODEL_URL": model.url, "NO_PROXY": "*", "no_proxy": "*"}
    command = list(map(os.fspath, python_agent(source)))
    hooks = Hooks(environment=environment, answerer=answer, **hooks)
    execution = execute_once(command, case=None, ignore_models=(), signals=[], hooks=hooks)
    assert execution.status == 0
    return execution.runs


@pytest.mark.parametrize("client", PYTHON_CLIENTS)
def test_an_answered_call_opens_no_connection_and_the_others_go_on(model, client, capfd):
    source = """
import warnings
warnings.simplefilter("error")
lookups = []
sys.addaudithook(lambda event, _: event == "socket.getaddrinfo" and lookups.append(event))
def ask_at(address):
    status, *chunks = post(address, body(), 30)
    print(status, json.loads(b"".join(chunks)).get("model"), flush=True)
ask_at(url().replace("http:", "https:"))  # the model does not speak TLS
assert not lookups
for path in ("live", "v1", "refused", "live"):
    ask_at(url(path))
"""
    [run] = execute(model, PYTHON_CLIENTS[client] + source)
    live = "200 gpt-4o-mini"
    assert capfd.readouterr() == (f"200 stored\n{live}\n200 stored\n400 None\n{live}\n", "")
    assert len(model.bodies) == 2
    assert calls_of(run) == ["ok", "ok", "ok", "failed", "ok"]
    assert run.tokens == model.tokens() + 2 * 7


def test_a_mock_or_a_cassette_still_answers_and_what_it_passes_on_is_answered(model):
    source = """
        import httpx, requests, respx, vcr

        for path in ("live", "v1"):
            for attempt in ("made", "replayed"):
                with vcr.use_cassette(f"{path}.yaml") as cassette:
                    models = [client.post(url(path), json=body()).json()["model"]
                              for client in (httpx, requests)]
                assert models == ["stored" if path == "v1" else "gpt-4o-mini"] * 2
                assert cassette.play_count == (2 if attempt == "replayed" else 0)
        with respx.mock:
            route = respx.post(url()).respond(429)
            assert httpx.post(url(), json=body()).status_code == 429 and route.called
    """
    [run] = execute(model, source)
    assert calls_of(run) == ["ok"] * 8 + ["failed"]
    assert len(model.bodies) == 2


def test_a_request_that_is_no_model_call_is_answered_only_if_it_is_wanted(model):
    source = """
        import requests
        assert requests.get(os.environ["MODEL_URL"] + "/models").json()["model"] == "stored"
        assert requests.get(os.environ["MODEL_URL"] + "/weather").text == ""
    """
    assert execute(model, source, also_wants=lambda url: url.endswith("/models")) == []


@pytest.mark.parametrize("client", ["httpx", "aiohttp", "requests"])
def test_a_call_fails_to_connect_where_record_cannot_be_asked(model, client, capfd):
    source = """
try:
    list(post(url(), body(), 30))
except Exception as error:
    print(type(error).__name__)
"""
    cut_off = 'sys.modules["_agentdiff.recorder.injected.channel"].CHANNEL.address += "-gone"'
    execute(model, cut_off + PYTHON_CLIENTS[client] + source)
    assert "Connect" in capfd.readouterr().out
    assert model.bodies == []
