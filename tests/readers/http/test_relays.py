"""A call that was seen twice counts once, and calls that only look alike count apart."""

import json

import pytest
from msgspec.structs import replace
from support.exchanges import APIS, anthropic, bedrock, openai_chat, path_of, run_of, scripted

PATH = "M find weigh! M weigh M"
GATEWAY = "http://127.0.0.1:4000/v1/chat/completions"


def with_id(call, reply_id):
    body = json.loads(call.response_body) | {"id": reply_id}
    return replace(call, response_body=json.dumps(body).encode())


def around(call, url=GATEWAY, margin_ms=100, **fields):
    """The copy that waits while this one is sent."""
    times = {"start_ms": call.start_ms - margin_ms, "end_ms": call.end_ms + margin_ms}
    return replace(call, url=url, **times | fields)


def numbered(api=openai_chat):
    return [with_id(call, f"reply_{n}") for n, call in enumerate(scripted(api))]


def untimed(calls):
    return [replace(call, start_ms=None, end_ms=None) for call in calls]


@pytest.mark.parametrize("margin_ms", [100, 0])
def test_a_call_through_a_gateway_counts_once_at_its_providers_price(margin_ms):
    calls = numbered()
    assert run_of([*calls, *(around(call, margin_ms=margin_ms) for call in calls)]) == run_of(calls)


def test_a_gateway_that_gives_replies_ids_of_its_own():
    calls = numbered()
    relayed = [with_id(around(call), f"gateway_{n}") for n, call in enumerate(calls)]
    assert run_of([*calls, *relayed]) == run_of(calls)


def test_through_two_gateways():
    calls = numbered()
    outermost = [around(call, "http://127.0.0.1:5000/v1/chat/completions", 200) for call in calls]
    assert run_of([*calls, *map(around, calls), *outermost]) == run_of(calls)


@pytest.mark.parametrize("inner", [numbered(anthropic), scripted(bedrock)])
def test_a_gateway_that_translates_to_another_api(inner):
    assert run_of([*inner, *map(around, numbered())]) == run_of(inner)


def test_in_a_cassette_which_has_no_times():
    copies = [each for call in numbered() for each in (call, around(call))]
    assert run_of(untimed(copies)) == run_of(untimed(numbered()))


def test_a_failure_that_the_gateway_passes_on_counts_once_as_the_provider_gave_it():
    inner = replace(scripted(openai_chat)[0], status=400, response_body=b"{}")
    run = run_of([inner, around(inner, status=500)])
    assert (path_of(run), run.interruption) == ("M!", None)


def test_a_gateways_own_retry_is_a_wasted_step():
    call = numbered()[0]
    refused = around(call, call.url, 50, status=503, end_ms=call.start_ms - 1)
    assert path_of(run_of([around(call), refused, call])) == "M! M find weigh"


def test_a_gateway_that_fails_after_the_provider_answered():
    call = numbered()[0]
    run = run_of([call, around(call, status=502)])
    assert (run.tokens, run.interruption.status) == (107, 502)


def test_a_model_that_is_ignored_under_the_gateways_name_for_it():
    first, *rest = numbered()
    judge = around(first, request_body=first.request_body.replace(b"small", b"judge"))
    assert run_of([judge, first, *rest], "judge") == run_of(rest)


@pytest.mark.parametrize("prepare", [list, untimed])
def test_a_mock_that_gives_every_reply_one_id(prepare):
    calls = [with_id(call, "mock") for call in scripted(openai_chat)]
    calls[1] = replace(calls[1], url=GATEWAY)
    assert path_of(run_of(prepare(calls))) == PATH


def test_parallel_calls_to_such_a_mock_behind_a_gateway():
    call = replace(with_id(scripted(openai_chat, [[]])[0], "mock"), url=GATEWAY.replace("4", "9"))
    inner = [around(call, call.url, margin_ms) for margin_ms in (0, 10, 20)]
    assert run_of(inner).model_calls == 3
    assert run_of([*inner, *map(around, inner)]).model_calls == 3


def test_one_prompt_that_is_sent_to_two_providers_at_once():
    call = scripted(openai_chat, [[]])[0]
    other = around(call, "https://api.groq.com/openai/v1/chat/completions")
    assert run_of([call, other]).model_calls == 2


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("status", [200, 503])
def test_a_call_that_a_tap_and_the_proxy_both_saw(api, status):
    proxied = [replace(call, status=status, tap="proxy") for call in scripted(api)]
    tapped = [around(call, call.url, tap="") for call in proxied]
    assert run_of([*tapped, *proxied]) == run_of(proxied)


def test_a_connection_that_the_proxy_could_not_make():
    proxied = replace(scripted(openai_chat)[0], status=None, tap="proxy")
    run = run_of([proxied, around(proxied, proxied.url, tap="", status=502)])
    assert (path_of(run), run.interruption.reason) == ("M!", "no-connection")
