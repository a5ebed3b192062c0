"""A provider's or a harness's failure, as each kind of file marks it."""

import pytest
from support import AGENT, ERROR, cli, model, read, save, span, tool
from support import agent_logs as logs
from support import harness_files as files
from support.billed import call, run_file

OVERLOADED = "Error code: 529 - {'type': 'error', 'error': {'type': 'overloaded_error'}}"
TOO_LONG = "Error code: 400 - {'error': {'code': 'context_length_exceeded'}}"
TOOLS_503 = "HTTPError: status code 503 from https://shop.example/orders"
PROVIDER_529 = {"reason": "provider-error", "status": 529}
HARNESS = {"reason": "harness-error"}


def failed(message):
    return {"status": ERROR | {"message": message}}


def model_span(error):
    return [span(1, None, 0, 9, AGENT), span(2, 1, 1, 8, model(0, 0), **failed(error))]


def agent_span(error):
    return [span(1, None, 0, 9, AGENT, **failed(error)), span(2, 1, 1, 3, model())]


def langsmith(error):
    times = {"start_time": files.at(0), "end_time": files.at(1)}
    return [{"id": "1", "trace_id": "1", "run_type": "llm", "name": "m", "error": error, **times}]


def inspect(error):
    return files.inspect_log(files.sample(error={"message": error}))


def promptfoo(error):
    return files.promptfoo(files.promptfoo_row(response={"error": error}, failureReason=2))


def claude_code(error):
    message = {"model": "<synthetic>", "content": [{"type": "text", "text": error}]}
    return logs.lines(
        logs.reply("1", 5), {"type": "assistant", "isApiErrorMessage": True, "message": message}
    )


def codex(error):
    ended = logs.codex("event_msg", type="error", message=error)
    return logs.lines(logs.codex("session_meta", id="1"), logs.CALL, logs.count(50), ended)


def opencode(error):
    return [{"type": "error", "sessionID": "1", "error": {"name": "APIError", "data": error}}]


def openhands(error):
    return {"instance_id": "1", "history": [], "test_result": {}, "metadata": {}, "error": error}


def tau(error):
    return {"task_id": 1, "reward": 0, "traj": [], "info": {"error": error}}


OF_A_MODEL_CALL = [model_span, langsmith, promptfoo, claude_code, codex, opencode]
OF_A_RUN = [agent_span, inspect, openhands, tau]


@pytest.mark.parametrize("saved", OF_A_MODEL_CALL + OF_A_RUN)
def test_an_outage_interrupts_a_run_and_a_bad_request_does_not(saved):
    assert read(saved(OVERLOADED))["interruption"] == PROVIDER_529
    own = read(saved(TOO_LONG))
    assert (own["interruption"], own["finished"]) == (None, False)


@pytest.mark.parametrize("saved", OF_A_RUN)
def test_a_tools_server_error_is_the_agents_own(saved):
    assert read(saved(TOOLS_503))["interruption"] is None


def test_an_outage_that_the_run_got_past_is_no_interruption():
    retried = [*model_span(OVERLOADED), span(3, 1, 8, 9, model())]
    assert (read(retried)["interruption"], read(retried)["wasted"]) == (None, 1)
    answered = claude_code(OVERLOADED) + "\n" + logs.lines(logs.reply("2", 5))
    assert read(answered)["interruption"] is None


def test_a_span_may_give_only_the_status():
    spans = [span(1, None, 0, 9, model(0, 0, **{"error.type": "429"}))]
    assert read(spans)["interruption"] == {"reason": "provider-error", "status": 429}


def test_a_tool_that_the_model_made_up_loses_its_name():
    made_up = span(2, None, 4, 5, tool("my_address"), **failed("Unknown tool: my_address"))
    assert read([span(1, None, 0, 3, model()), made_up])["tools"] == [""]


@pytest.mark.parametrize(
    ("reason", "interruption"), [("infrastructure_error", HARNESS), ("max_steps", None)]
)
def test_tau2s_termination_reason(reason, interruption):
    found = read(files.tau2(files.simulation(reward=0, termination_reason=reason)))
    assert (found["interruption"], found["finished"]) == (interruption, False)


@pytest.mark.parametrize(
    ("exception", "fields", "interruption"),
    [
        ("GKEPodNotFoundError", {"reward_valid": False}, HARNESS),
        (None, {"reward_valid": False}, HARNESS),
        ("ApiUsageLimitError", {}, {"reason": "no-credit"}),
        ("AgentTimeoutError", {"reward_valid": True}, None),
        ("BadRequestError", {"reward_valid": False}, None),
        (None, {"reward_valid": False, "config": {"verifier": {"disable": True}}}, None),
    ],
)
def test_a_harbor_trial(exception, fields, interruption):
    raised = {"exception_type": exception} if exception else None
    files.save_trial("job/t", trajectory=files.atif(), exception_info=raised, **fields)
    [(found, score)] = files.runs("job", "interruption", "score")
    assert (found, score) == (interruption, None if interruption else 1)


@pytest.mark.parametrize(
    "saved",
    [
        files.swe_trajectory("ls", status="submitted (exit_api)"),
        files.mini_trajectory(api_calls=1, status="RateLimitError"),
        {"events": [{"author": "a", "invocationId": "1", "errorCode": "RESOURCE_EXHAUSTED"}]},
    ],
    ids=["swe-agent", "mini-swe-agent", "adk"],
)
def test_an_exit_status_can_name_the_provider(saved):
    assert read(saved)["interruption"] == {"reason": "provider-error"}


def test_inspect_shows_an_interruption_and_a_crash():
    crash = {"exception": "KeyError", "location": {"path": "agent.py", "line": 7}}
    saved = save("run.json", run_file(call(9, 1), interruption=PROVIDER_529, crash=crash))
    shown = cli("inspect", saved).stdout
    assert "the provider failed (HTTP 529)" in shown
    assert "KeyError at agent.py:7" in shown
