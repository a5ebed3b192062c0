"""A run that ended on the provider's failure is interrupted. One that ended on its own is not."""

import json

import pytest
import yaml
from msgspec.structs import replace
from support import save
from support.exchanges import (
    APIS,
    PROMPT,
    anthropic,
    bedrock,
    cassette,
    events,
    frame,
    gemini,
    har,
    openai_chat,
    openai_responses,
    run_of,
    scripted,
)

from agentdiff_action.model.run import Interruption
from agentdiff_action.providers.outages import outage_of_error
from agentdiff_action.readers.read import read_file

DOWN = Interruption(reason="provider-error")


def failing(call, status, **error):
    return replace(call, status=status, response_body=json.dumps({"error": error}).encode())


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("status", [401, 403, 408, 429, 500, 503, 529])
def test_the_providers_statuses(api, status):
    first, second, _ = scripted(api)
    run = run_of([first, replace(second, status=status, response_body=b"<html>")])
    assert run.interruption == Interruption(reason="provider-error", status=status)
    assert (run.finished, run.tokens) == (False, 107)


@pytest.mark.parametrize(
    ("status", "error", "reason"),
    [
        (400, {"message": "Your credit balance is too low to access the API."}, "no-credit"),
        (400, {"type": "budget_exceeded"}, "no-credit"),
        (402, {}, "no-credit"),
        (429, {"code": "insufficient_quota"}, "no-credit"),
        (None, {}, "no-connection"),
        (400, {"code": "context_length_exceeded"}, None),
        (400, {"code": "tool_use_failed", "failed_generation": "insufficient balance"}, None),
        (404, {"code": "model_not_found"}, None),
        (413, {}, None),
        (422, {"message": "rate_limit is not a parameter"}, None),
    ],
)
def test_whose_failure_it_is(status, error, reason):
    run = run_of([failing(scripted(openai_chat)[0], status, **error)])
    assert run.interruption == (reason and Interruption(reason=reason, status=status))
    assert not run.finished


@pytest.mark.parametrize(
    ("api", "ending", "interruption"),
    [
        (anthropic, events({"type": "error", "error": {"type": "overloaded_error"}}), DOWN),
        (anthropic, events({"type": "error", "error": {"type": "api_error"}}), DOWN),
        (anthropic, events({"type": "error", "error": {"type": "invalid_request_error"}}), None),
        (openai_chat, events({"error": {"code": 502}}), replace(DOWN, status=502)),
        (openai_chat, events({"choices": [{"error": {"code": "429"}}]}), replace(DOWN, status=429)),
        (openai_chat, events({"error": {"status_code": 400, "message": "overloaded"}}), None),
        (
            openai_chat,
            events({"choices": [{"finish_reason": "insufficient_system_resource"}]}),
            DOWN,
        ),
        (openai_chat, b"event: error\ndata: Service Unavailable\n\n", DOWN),
        (openai_responses, events({"response": {"error": {"code": "server_error"}}}), DOWN),
        (
            openai_responses,
            events({"type": "error", "code": "insufficient_quota"}),
            Interruption(reason="no-credit"),
        ),
        (gemini, events({"error": {"code": 503}}), replace(DOWN, status=503)),
        (gemini, events({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), None),
        (bedrock, frame("throttlingException", {}, "exception"), DOWN),
        (bedrock, frame("validationException", {}, "exception"), None),
    ],
)
def test_an_error_in_a_stream(api, ending, interruption):
    call = scripted(api, streamed=True)[0]
    run = run_of([replace(call, response_body=call.response_body + ending)])
    assert (run.finished, run.interruption) == (False, interruption)


def test_a_failure_that_the_agent_got_past_is_only_a_wasted_step():
    first, *rest = scripted(openai_chat)
    refused = replace(failing(first, 503), start_ms=first.start_ms - 9, end_ms=first.start_ms - 1)
    run = run_of([refused, first, *rest])
    assert (run.interruption, run.finished, run.wasted) == (None, True, 2)


@pytest.mark.parametrize(
    ("status", "interruption"), [(503, replace(DOWN, status=503)), (None, None)]
)
def test_a_parallel_call_that_nothing_came_after(status, interruption):
    (call,) = scripted(openai_chat, [[]])
    parallel = replace(failing(call, status), start_ms=call.start_ms - 9)
    assert run_of([parallel, call]).interruption == interruption


@pytest.mark.parametrize(
    ("system", "question", "interruption"),
    [
        pytest.param("Grade the answer.", "Sorry.", replace(DOWN, status=429), id="a judge"),
        pytest.param("Be brief.", PROMPT, None, id="a fallback with another prompt"),
    ],
)
def test_a_failure_that_the_agent_caught_before_another_call(system, question, interruption):
    (call,), (later,) = scripted(openai_chat, [[]]), scripted(openai_chat, [[]], start=9)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    later = replace(later, request_body=json.dumps({"model": "m", "messages": messages}).encode())
    assert run_of([failing(call, 429), later]).interruption == interruption


def test_an_ignored_judge_that_is_down_interrupts_the_run():
    calls = scripted(openai_chat)
    request = calls[0].request_body.replace(b"small", b"judge")
    judge = replace(failing(scripted(openai_chat, start=9)[0], 429), request_body=request)
    run = run_of([*calls, judge], "judge")
    assert (run.model_calls, run.interruption.status) == (3, 429)


@pytest.mark.parametrize(
    "dump", [lambda c: json.dumps(har(c)), lambda c: yaml.safe_dump(cassette(c))]
)
def test_in_a_file(dump):
    first, second, _ = scripted(anthropic)
    (run,) = read_file(save("calls", dump([first, failing(second, 529)])))
    assert run.interruption == replace(DOWN, status=529)


@pytest.mark.parametrize(
    ("message", "interruption"),
    [
        ("RateLimitError: Error code: 429 - {'error': {}}", replace(DOWN, status=429)),
        ("API Error: 529 Overloaded", replace(DOWN, status=529)),
        ("litellm.ServiceUnavailableError: try later", DOWN),
        ("openai.APIConnectionError", Interruption(reason="no-connection")),
        ("BadRequestError: Error code: 400 - too long", None),
        ("KeyError: 'order 503'", None),
    ],
)
def test_an_error_that_a_trace_kept_as_text(message, interruption):
    assert outage_of_error(message) == interruption
