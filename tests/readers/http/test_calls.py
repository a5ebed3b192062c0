import json
import pickle
import random

import msgspec
import pytest
from msgspec.structs import replace
from support.exchanges import (
    APIS,
    MODEL,
    SCRIPT,
    anthropic,
    bedrock,
    events,
    exchange,
    frame,
    gemini,
    openai_chat,
    openai_responses,
    path_of,
    run_of,
    scripted,
    stored_responses,
)

from agentdiff_action.model.run import Run
from agentdiff_action.readers.http.call_log import CallLog
from agentdiff_action.readers.read import read_object

PATH = "M find weigh! M weigh M"
CHAT = "http://127.0.0.1/v1/chat/completions"
REACT = "Thought: Look.\nAction: find\nAction Input: parcel"
every_api = pytest.mark.parametrize("api", APIS)


def hints(run):
    return [note.cure for note in run.notes]


def edited(call, request=(), response=()):
    """The exchange with more top-level fields."""
    changed = {}
    for field, more in (("request_body", request), ("response_body", response)):
        if more:
            changed[field] = json.dumps(json.loads(getattr(call, field)) | more).encode()
    return replace(call, **changed)


def earlier(call, **fields):
    """An attempt at the same request, just before it."""
    return replace(call, start_ms=call.start_ms - 200, end_ms=call.start_ms - 100, **fields)


def said(text, *messages, at=0):
    usage = {"prompt_tokens": 9, "completion_tokens": 1}
    reply = {"choices": [{"message": {"content": text}}], "usage": usage}
    listed = [{"role": role, "content": content} for role, content in messages]
    return exchange(CHAT, {"model": "m", "messages": listed}, reply, at=at)


@every_api
@pytest.mark.parametrize("streamed", [False, True])
def test_the_same_run_gets_the_same_numbers_in_every_api(api, streamed):
    run = run_of(scripted(api, streamed=streamed))
    assert path_of(run) == PATH
    assert (run.step_count, run.wasted, run.tokens, run.latency_ms) == (6, 1, 321, 2500)
    assert (run.finished, run.notes) == (True, ())
    assert [step.arguments_id for step in run.steps if step.kind == "tool"] == [1, 2, 2]
    assert {step.name for step in run.steps if step.kind == "model"} == {MODEL}
    assert {step.duration_ms for step in run.steps} == {500}


def test_the_steps_are_those_of_the_message_list():
    calls = scripted(openai_chat)
    messages = json.loads(calls[-1].request_body)["messages"]
    (listed,) = read_object([*messages, {"role": "assistant", "content": "Done."}])
    assert path_of(listed) == path_of(run_of(calls))


@every_api
def test_no_payload_is_kept(api):
    log = CallLog()
    assert all(map(log.add, scripted(api, streamed=True)))
    assert b"SECRET" not in pickle.dumps(log) + msgspec.json.encode(log.run("test"))


@every_api
def test_the_order_of_adding_does_not_matter(api):
    calls = scripted(api)
    assert run_of(reversed(calls)) == run_of(calls)


@every_api
@pytest.mark.parametrize("status", [429, None])
def test_a_clients_retry_is_a_wasted_step_and_a_result_still_counts_once(api, status):
    calls = scripted(api)
    run = run_of([*calls, earlier(calls[1], status=status, response_body=b"<html>")])
    assert path_of(run) == "M find weigh! M! M weigh M"
    assert (run.wasted, run.tokens, run.finished) == (2, 321, True)


@every_api
def test_a_run_whose_last_call_failed_did_not_finish(api):
    first, second, _ = scripted(api)
    run = run_of([first, replace(second, status=500)])
    assert (path_of(run), run.finished) == ("M find weigh! M!", False)


def test_a_failure_at_a_gateways_own_address_counts_once_the_address_is_known():
    call = replace(scripted(openai_chat, [[]])[0], url="https://example.com/llm")
    refused = earlier(call, status=503)
    assert run_of([refused]) is None
    assert (
        path_of(run_of([refused, replace(refused, url="https://example.com/log"), call])) == "M! M"
    )


@pytest.mark.parametrize(
    ("api", "error"),
    [
        (openai_chat, events({"error": {"message": "SECRET"}})),
        (openai_chat, b"event: error\ndata: overloaded\n\n"),
        (openai_responses, events({"type": "response.failed", "response": {"status": "failed"}})),
        (anthropic, events({"type": "error", "error": {"type": "overloaded_error"}})),
        (bedrock, frame("", {"message": "SECRET"}, "exception")),
    ],
)
def test_an_error_in_a_stream_is_a_failed_call_whose_tools_never_ran(api, error):
    call = scripted(api, streamed=True)[0]
    assert path_of(run_of([replace(call, response_body=call.response_body + error)])) == "M!"


@every_api
def test_a_stream_that_is_cut_failed_if_it_is_sent_again_or_the_run_stopped_there(api):
    calls = scripted(api, streamed=True)
    body = calls[0].response_body
    cut = earlier(calls[0], response_body=body[: len(body) * 2 // 3], complete=False)
    assert path_of(run_of([cut, *calls])) == f"M! {PATH}"
    assert path_of(run_of([cut], unfinished=True)) == "M!"

    left = run_of([cut])
    assert (left.wasted, left.tokens, left.finished) == (0, None, True)
    assert hints(left) == ["stream-closed-early"]


@every_api
def test_a_stream_closed_after_its_last_event_is_whole(api):
    calls = scripted(api, streamed=True)
    assert run_of([replace(call, complete=False) for call in calls]) == run_of(calls)


def test_a_stream_without_usage_has_no_tokens_and_names_the_option():
    stream = events({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]})
    silent = replace(edited(said("", at=9), {"stream": True}), response_body=stream)
    run = run_of([*scripted(openai_chat), silent])
    assert (run.tokens, hints(run)) == (None, ["stream-without-usage"])


@pytest.mark.parametrize(
    ("url", "body"),
    [
        (CHAT, b""),
        (CHAT, b"\x00\xff"),
        (CHAT, b'{"choices": [{"message": {"tool_calls": 3}}]}'),
        ("https://api.cohere.com/v2/chat", b'{"message": {}}'),
    ],
)
def test_a_reply_that_cannot_be_read_never_counts_as_nothing(url, body):
    run = run_of([*scripted(openai_chat), replace(said("", at=9), url=url, response_body=body)])
    assert (run.model_calls, run.step_count, run.wasted, run.tokens) == (4, None, None, None)
    assert set(hints(run)) == {"reply-unreadable"}


@every_api
def test_without_the_requests_failures_are_unknown(api):
    run = run_of([replace(call, request_body=b"") for call in scripted(api)])
    assert (run.step_count, run.wasted, run.tokens) == (6, None, 321)
    assert hints(run) == ["request-unreadable"]


@pytest.mark.parametrize(
    "calls",
    [
        [said(REACT), said("x", ("user", f"Where is it?\n{REACT}\nObservation: A depot"), at=1)],
        [
            said("<code>find()</code>"),
            said(
                "x", ("assistant", "<code>find()</code>"), ("user", "Observation:\nA depot"), at=1
            ),
        ],
    ],
)
def test_tools_that_are_called_in_text_leave_steps_unknown(calls):
    run = run_of(calls)
    assert (run.step_count, run.wasted, run.tokens) == (None, None, 20)
    assert hints(run) == ["tools-in-text"]


def test_a_prompt_that_explains_text_tools_is_no_call():
    run = run_of([said("Final Answer: 4", ("user", "Action: a tool\nAction Input: its input"))])
    assert (run.step_count, run.wasted) == (1, 0)


def test_results_that_go_back_as_text_leave_failures_unknown():
    following = said("Done.", ("assistant", "Calling"), ("user", "Call id: 1\nError: no"), at=1)
    run = run_of([scripted(openai_chat)[0], following])
    assert (run.step_count, run.wasted, hints(run)) == (4, None, ["results-in-text"])


@pytest.mark.parametrize("call_id", ["same", "call_{place}", ""])
@pytest.mark.parametrize("api", [openai_chat, openai_responses, anthropic])
def test_ids_that_repeat_or_are_missing(api, call_id):
    assert path_of(run_of(scripted(api, call_id=call_id))) == PATH


def test_ids_that_the_framework_made_up():
    calls = scripted(openai_chat)
    renamed = [replace(c, request_body=c.request_body.replace(b"call_0", b"own_0")) for c in calls]
    assert path_of(run_of(renamed)) == PATH


def test_an_old_failure_is_not_given_to_another_threads_equal_call():
    failing = [[("weigh", {}, "Error: no")], [("find", {}, "Here.")], []]
    slow = scripted(gemini, [[("weigh", {}, "Two kilos.")], []], start=1.5)
    assert path_of(run_of(scripted(gemini, failing) + slow)) == "M weigh! M find M weigh M M"


def test_a_subagents_calls_lie_between_its_tool_and_the_next_turn():
    outer = scripted(openai_chat, [[("delegate", {}, "Error: lost")], []])
    late = replace(outer[1], start_ms=outer[1].start_ms + 9000, end_ms=outer[1].end_ms + 9000)
    inner = scripted(anthropic, start=1, call_id="inner_{turn}_{place}")
    assert path_of(run_of([outer[0], late, *inner])) == f"M delegate! {PATH} M"


def test_a_failure_from_before_the_run_is_not_counted():
    assert path_of(run_of(scripted(gemini)[1:])) == "M weigh M"


def test_tools_that_the_provider_runs_itself():
    search = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": {"error_code": "busy"}},
    ]
    code = [
        {"executableCode": {"code": "1/0"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_FAILED"}},
    ]
    grounded = {"content": {"parts": code}, "groundingMetadata": {"webSearchQueries": ["q"]}}
    replies = {
        anthropic: {"content": search},
        openai_responses: {"output": [{"type": "file_search_call", "status": "failed"}]},
        gemini: {"candidates": [grounded]},
    }
    calls = [edited(scripted(api)[0], response=reply) for api, reply in replies.items()]
    expected = "M web_search! M file_search! M google_search code_execution!"
    assert path_of(run_of(calls)) == expected


def test_a_background_response_is_one_call_that_ends_with_its_poll():
    call = scripted(openai_responses)[0]
    queued = edited(call, response={"status": "queued", "output": [], "usage": None})
    polls = [
        exchange(f"{call.url}/resp_0", b"", body, at=at)
        for at, body in enumerate([queued.response_body, call.response_body], start=1)
    ]
    run = run_of([*polls, queued])
    assert (path_of(run), run.tokens, run.latency_ms) == ("M find weigh", 107, 2500)
    assert run_of(polls) is None


@pytest.mark.parametrize("pattern", ["JUDGE", "big-*"])
def test_a_model_is_ignored_by_either_name_with_its_retries(pattern):
    judge = edited(said("Good.", at=9), {"model": "judge"}, {"model": "Big-2"})
    calls = scripted(openai_chat)
    assert run_of([*calls, earlier(judge, status=429), judge], pattern) == run_of(calls)


@every_api
def test_a_part_of_the_request_that_grows_shows_in_its_own_size(api):
    def last_sizes(script=SCRIPT, old=b"", new=b""):
        calls = scripted(api, script)
        calls = [replace(c, request_body=c.request_body.replace(old, new)) for c in calls]
        return run_of(calls).steps[-1].request

    usual = last_sizes()
    assert min(usual.replies_chars, usual.other_chars) > 0
    more = usual.instructions_chars + 900
    assert last_sizes(old=b"ledger", new=b"ledger" + b"x" * 900) == replace(
        usual, instructions_chars=more
    )
    more = usual.tool_definitions_chars + 900
    assert last_sizes(old=b"Finds", new=b"Finds" + b"x" * 900) == replace(
        usual, tool_definitions_chars=more
    )
    results = usual.tool_results_chars | {"find": usual.tool_results_chars["find"] + 900}
    assert last_sizes(old=b"depot", new=b"depot" + b"x" * 900) == replace(
        usual, tool_results_chars=results
    )


def test_a_stored_conversation_carries_its_results_along():
    calls = [
        edited(call, {"previous_response_id": None, "conversation": {"id": "conv_1"}})
        for call in scripted(stored_responses)
    ]
    stored, sent_whole = (run_of(c).steps[-1].request for c in (calls, scripted(openai_responses)))
    assert stored.tool_results_chars == sent_whole.tool_results_chars


def test_sizes_are_unknown_where_the_server_adds_a_part_that_was_never_seen():
    cached = edited(scripted(gemini)[0], {"cachedContent": "cachedContents/1"})
    assert run_of([cached]).steps[0].request is None
    assert run_of(scripted(stored_responses)[1:]).steps[0].request is None


def test_an_image_is_not_measured_by_its_bytes():
    def size(image_chars):
        image = {"image_url": {"url": "data:image/png;base64," + "A" * image_chars}}
        source = {"source": {"type": "base64", "data": "A" * image_chars}}
        return run_of([said("A cat.", ("user", [image, source]))]).steps[0].request.other_chars

    assert size(1000) == size(100_000) < 10_000


def _mangled(value, chance):
    """The value with a few of its parts replaced by others of the wrong kind."""
    if chance.random() < 0.08:
        return chance.choice([None, -1, 1e300, True, "", "x", [], [1], [{}], {}, {"a": []}])
    if isinstance(value, dict):
        return {key: _mangled(item, chance) for key, item in value.items()}
    return [_mangled(item, chance) for item in value] if isinstance(value, list) else value


@every_api
def test_no_strange_body_raises_or_spoils_the_run(api):
    chance = random.Random(7)

    def spoil(body):
        if body.startswith(b"data:"):
            items = [json.loads(line[5:]) for line in body.splitlines() if line[6:7] == b"{"]
            return events(*(json.dumps(_mangled(item, chance)) for item in items))
        if body.startswith(b"{") and b"\n" not in body:
            return json.dumps(_mangled(json.loads(body), chance)).encode()
        place = chance.randrange(len(body))
        return body[:place] + chance.randbytes(1) + body[place + 1 :]

    for streamed in [False, True] * 40:
        calls = [
            replace(c, request_body=spoil(c.request_body), response_body=spoil(c.response_body))
            for c in scripted(api, streamed=streamed)
        ]
        run = run_of(calls)
        assert msgspec.json.decode(msgspec.json.encode(run), type=Run | None) == run
