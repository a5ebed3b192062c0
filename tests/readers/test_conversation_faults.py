"""Ways in which a conversation or a log could be misread, and the right values."""

import gzip
import json
import math

import pytest
from support import TRACES, chat, figures, read, recording
from support.agent_logs import ANSWER, CALL, OUTPUT, codex, count, reply, result
from support.messages import agent_framework, ai, answer, ask, opencode_export, said, strands, usage

from agentdiff_action.readers.read import read_file, read_object

RIGHT_VALUES = {
    "agent-framework-as-chat.json": {"model_calls": 3, "wasted": 1, "tokens": 684},
    "anthropic-same-id.json": {"model_calls": 2, "tools": ["read_quote"] * 2, "tokens": 4241},
    "anthropic-usage-iterations.json": {"tools": ["count_shelf"], "tokens": 66285},
    "chat-response-beside-its-message.json": {"model_calls": 2, "tokens": 332},
    "chat-response-logged-twice.jsonl": {"model_calls": 2, "tools": ["bus_times"], "tokens": 370},
    "claude-code-model-usage.jsonl": {"tokens": 13536, "finished": True},
    "claude-code-stops-mid-turn.jsonl": {"tokens": 10669, "finished": False},
    "is-error-false-as-text.json": {"wasted": 1},
    "langchain-stream-chunks.json": {"tools": ["track_order"], "wasted": 0, "tokens": 335},
    "mixed-time-zones.json": {"latency_ms": None},
    "two-threads.jsonl": {"model_calls": 3, "tokens": 409},
}


def has_note(trace, words):
    return any(words in note for note in read(trace)["notes"])


@pytest.mark.parametrize(("name", "right"), RIGHT_VALUES.items(), ids=RIGHT_VALUES)
def test_a_reported_fault(name, right):
    assert figures(TRACES / "faults" / name, *right) == tuple(right.values())


@pytest.mark.parametrize(
    "trace",
    [
        [said("assistant", [{"type": "web_action", "target": "x"}])],
        [said("assistant", '<tool_call>{"name": "a"}</tool_call>'), said("user", "ok")],
        [said("assistant", "Action: a\nAction Input: {}"), said("user", "Observation: ok")],
        {"messages": [said("assistant", "Done.")], "tool_calls": [{"name": "a"}]},
        {"messages": [said("assistant", "Done.")], "tools_called": ["a"]},
        [said("assistant", "Done.", tools_called=[{"name": "a"}])],
        [said("assistant", "Done.", metadata={"tool_calls": [{"name": "a"}]})],
        [said("assistant", "Done.", steps=[{"tool": "a"}])],
        [said("assistant", [{"type": "file_search_invocation"}])],
        [said("assistant", 'Action:\n{"name": "a"}'), said("user", "ok"), said("assistant", "x")],
        [said("assistant", "ls"), said("user", "<returncode>0</returncode>")],
        [said("assistant", "<read/>"), said("user", [{"text": "[read for 'x'] Result:"}])],
        [said("assistant", json.dumps([{"type": "tool_use", "name": "a"}]))],
        [{"type": "item_reference"}, said("assistant", [{"type": "output_text", "text": "x"}])],
    ],
)
def test_content_that_may_be_a_call_leaves_the_tools_unrecorded(trace):
    assert figures(trace, "tools", "wasted") == (None, None)
    assert has_note(trace, "Tool calls are not recorded")


@pytest.mark.parametrize(
    "trace",
    [
        [said("assistant", "Done.", tools=[{"name": "a"}], tool_choice="auto")],
        [said("assistant", "Done.", metadata={"tool_calls": 0, "tools_used": []})],
        [said("assistant", 'A block looks like {"type": "tool_use"}.')],
        [said("assistant", {"tool": "hammer"})],
        [said("user", "Observation: it rains."), said("assistant", "Yes.")],
        {"messages": [said("assistant", "Done.")], "tool": "exporter", "metadata": {"tool": "x"}},
    ],
)
def test_a_mere_mention_of_tools_is_no_call(trace):
    assert figures(trace, "tools", "wasted") == ([], 0)


@pytest.mark.parametrize("mark", ["error", "is_error", "isError", "tool_call_error"])
def test_a_frameworks_own_mark_on_a_chats_result(mark):
    assert figures([ask(("1", "a")), answer("1") | {mark: True}], "wasted") == (1,)


def test_pydantic_ais_retry_prompt_is_a_failure_wherever_it_is_sent():
    rows = [ask(("1", "a")), answer("1", "No such city.\n\nFix the errors and try again.")]
    assert figures(rows, "wasted") == (1,)


@pytest.mark.parametrize("counted", [100, 1100])
def test_cache_writes_that_only_a_langchain_replys_metadata_holds(counted):
    raw = usage(100, 10) | {"cache_creation_input_tokens": 1000}
    message = ai(usage_metadata=usage(counted, 10), response_metadata={"usage": raw})
    assert figures([message], "tokens") == (1110,)


def test_the_python_sdks_spelling_of_claude_codes_usage_by_model():
    end = {"type": "result", "model_usage": {"m": {"inputTokens": 9000, "outputTokens": 1}}}
    assert figures([reply("m", 1), end], "tokens") == (9001,)


def test_a_claude_code_message_on_a_line_of_an_unknown_type_counts():
    line = reply("n", 1, "Read", type="Assistant")
    line["message"]["role"] = "assistant"
    assert figures([reply("m", 1), line], "model_calls", "tools") == (2, ["Read"])


@pytest.mark.parametrize(
    "block",
    [
        {"type": "server_tool_call", "id": "s", "name": "web_search"},
        {"type": "server_tool_use", "id": "s", "name": "web_search"},
        {"type": "web_search_call", "id": "s"},
    ],
)
def test_a_hosted_tool_in_a_langchain_reply_counts(block):
    content = [block, {"type": "tool_use", "id": "1", "name": "a"}]
    assert figures([ai(("1", "a"), content=content)], "tools") == (["web_search", "a"],)


class TestOneCallCountsOnce:
    def response(self, key, sent, message):
        return {"id": key, "choices": [{"message": message}], "usage": usage(sent, 1)}

    def test_a_message_before_its_response(self):
        rows = [ask(("1", "a")), self.response("r", 9, ask(("1", "a"))), answer("1")]
        assert figures(rows, "model_calls", "tools", "tokens") == (1, ["a"], 10)

    def test_a_response_beside_its_request_or_its_history(self):
        response = self.response("r", 9, ask(("1", "a")))
        for messages in [said("user", "x")], [said("user", "x"), ask(("1", "a"))]:
            saved = {"messages": messages, "response": response}
            assert figures(saved, "model_calls", "tools") == (1, ["a"])

    def test_a_response_logged_again_later(self):
        first = self.response("r", 9, ask(("1", "a")))
        rows = [first, answer("1"), first, self.response("s", 19, said("assistant", "x"))]
        assert figures(rows, "model_calls", "tools", "tokens") == (2, ["a"], 30)

    def test_a_response_in_pieces_under_one_id(self):
        rows = [self.response("r", 9, piece) for piece in (said("assistant", "x"), ask(("1", "a")))]
        assert figures(rows, "model_calls", "tools", "tokens") == (1, ["a"], 10)

    def test_but_a_server_may_give_every_response_one_id(self):
        first, second = (self.response("r", 9, ask((key, "a"))) for key in "12")
        rows = [first, answer("1"), second]
        assert figures(rows, "model_calls", "tools", "tokens") == (2, ["a", "a"], 20)

    def test_a_responses_api_response_beside_its_items(self):
        output = [{"type": "reasoning"}, {"type": "function_call", "call_id": "1", "name": "a"}]
        whole = {"object": "response", "id": "r", "output": output, "usage": usage(9, 1)}
        assert figures([whole, *output], "model_calls", "tools", "tokens") == (1, ["a"], 10)

    def test_a_response_that_was_polled(self):
        queued = {"object": "response", "id": "r", "status": "queued", "output": []}
        done = queued | {"status": "completed", "usage": usage(9, 1)}
        assert figures([queued, queued, done], "model_calls", "finished") == (1, True)
        assert figures([queued], "finished") == (False,)

    def test_langchain_chunks_after_the_one_that_announces_them(self):
        chunks = recording("faults/langchain-stream-chunks.json")
        opening = {"type": "AIMessageChunk", "id": "resp_1", "content": []}
        assert read([opening, *chunks]) == read(chunks)

    def test_langchain_chunks_with_their_metadata_or_their_whole_message(self):
        chunks = recording("faults/langchain-stream-chunks.json")
        assert read([[chunk, {"langgraph_node": "agent"}] for chunk in chunks]) == read(chunks)
        whole = ai(id=chunks[-1]["id"], usage_metadata=chunks[-1]["usage_metadata"])
        assert read([*chunks, whole]) == read(chunks)

    @pytest.mark.parametrize(
        ("name", "key"), [("google-adk-session", "events"), ("autogen-task-result", "messages")]
    )
    def test_events_logged_twice(self, name, key):
        saved = recording(f"retry/{name}.json")
        twice = [event for event in saved[key] for _ in range(2)]
        assert read(saved | {key: twice}) == read(saved)

    def test_a_pydantic_ai_response_logged_twice(self):
        history = recording("retry/pydantic-ai-messages.json")
        assert read([message for message in history for _ in range(2)]) == read(history)


class TestARunThatStopped:
    def test_claude_code_interrupted_by_its_user(self):
        stop = {"type": "user", "message": {"content": "[Request interrupted by user]"}}
        assert figures([reply("m", 1), stop], "finished") == (False,)
        assert figures([reply("m", 1), stop, reply("n", 1)], "finished") == (True,)

    def test_claude_codes_structured_answer_is_an_end(self):
        log = [reply("m", 1, "StructuredOutput"), result("StructuredOutput")]
        assert figures(log, "finished") == (True,)

    def test_claude_code_killed_as_it_thought(self):
        thought = reply("m", 1)
        thought["message"]["content"] = [{"type": "thinking"}]
        assert figures([thought], "finished") == (False,)
        assert figures([thought, reply("m", 1)], "finished") == (True,)

    def test_codex(self):
        started, done = (
            codex("event_msg", type=f"task_{edge}") for edge in ("started", "complete")
        )
        assert figures([CALL, count(100), OUTPUT], "finished") == (False,)
        assert figures([started, ANSWER], "finished") == (False,)
        assert figures([started, ANSWER, done, started], "finished") == (False,)
        assert figures([started, ANSWER, done], "finished") == (True,)

    def test_adk(self):
        session = recording("retry/google-adk-session.json")
        del session["events"][-1]
        assert figures(session, "finished") == (False,)
        session["events"][-1]["actions"] = {"skipSummarization": True}
        assert figures(session, "finished") == (True,)

    def test_adk_cut_off_in_its_last_reply(self):
        session = recording("retry/google-adk-session.json")
        session["events"][-1]["interrupted"] = True
        assert figures(session, "finished") == (False,)

    def test_pydantic_ai_that_ends_on_a_call_may_have_deferred_it(self):
        assert has_note(recording("retry/pydantic-ai-messages.json")[:2], "end on a tool call")

    def test_pydantic_ai(self):
        history = recording("retry/pydantic-ai-messages.json")[:-1]
        assert figures(history, "finished") == (False,)
        history[-1]["parts"][0]["content"] = "Final result processed."
        assert figures(history, "finished") == (True,)

    def test_a_chat_that_is_marked_as_interrupted(self):
        histories = (chat()["messages"], [ai()], recording("retry/pydantic-ai-messages.json"))
        for messages in histories:
            assert figures({"messages": messages, "status": "interrupted"}, "finished") == (False,)
            assert figures({"messages": messages, "status": "done"}, "finished") == (True,)

    def test_a_chat_that_ends_on_a_call_may_have_been_meant_to(self):
        rows = [ask(("1", "a"))]
        assert has_note(rows, "end on a tool call")
        assert not has_note({"messages": rows, "finished": True}, "end on a tool call")
        assert not has_note([ask(("1", "final_answer"))], "end on a tool call")


class TestTimes:
    def stamped(self, *times):
        rows = chat("a")["messages"]
        return [
            row | {"timestamp": f"2026-06-01T{at}"} for row, at in zip(rows, times, strict=True)
        ]

    @pytest.mark.parametrize(
        "times",
        [
            ("10:01:30Z", "10:00:01Z", "10:01:32Z", "10:00:03Z"),
            ("10:00:00Z", "10:00:01Z", "09:58:32Z", "10:00:03Z"),
            ("08:00:00", "10:00:01Z", "10:00:02Z", "10:00:03Z"),
        ],
    )
    def test_times_that_cannot_be_true_give_no_latency(self, times):
        assert figures(self.stamped(*times), "latency_ms") == (None,)
        assert has_note(self.stamped(*times), "Latency is left out")

    def test_zones_may_be_written_in_any_way_that_agrees(self):
        times = ("10:00:00", "12:00:01+02:00", "10:00:02Z", "10:00:03")
        assert figures(self.stamped(*times), "latency_ms") == (3000,)

    def test_a_claude_code_line_in_local_time(self):
        first = reply("m", 1, timestamp="2026-06-01T10:00:01Z")
        second = reply("n", 1, timestamp="2026-06-01T12:00:03")
        assert figures([first, second], "latency_ms") == (None,)

    def test_a_claude_code_reply_before_its_question(self):
        question = {"type": "user", "message": {}, "uuid": "q", "timestamp": "2026-06-01T10:01:30Z"}
        early = reply("m", 1, parentUuid="q", uuid="r", timestamp="2026-06-01T10:00:01Z")
        assert figures([question, early], "latency_ms") == (None,)


@pytest.mark.parametrize("mark", ["false", "False", math.nan, "", 0])
def test_a_mark_that_says_no_is_no_failure(mark):
    in_result = [ask(("1", "a")), answer("1", json.dumps({"error": mark}))]
    on_message = [ask(("1", "a")), answer("1") | {"error": mark, "tool_calls": math.nan}]
    on_block = [reply("m", 1, "Read"), result("Read", is_error=mark)]
    assert [read(trace)["wasted"] for trace in (in_result, on_message, on_block)] == [0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(json.dumps(chat())),
        json.dumps(json.dumps(json.dumps(chat()))),
        json.dumps({"messages": json.dumps(chat()["messages"])}),
        json.dumps({"id": 1, "trace": json.dumps(chat())}),
        json.dumps([{"id": key, "messages": json.dumps(chat()["messages"])} for key in "ab"]),
        "\n".join(json.dumps(json.dumps(row)) for row in chat()["messages"]),
    ],
)
def test_json_inside_a_json_string_is_refused_as_that(text):
    assert "encoded twice" in read(text)["error"]


def test_a_gzipped_file_reads_as_the_plain_one():
    text = json.dumps(chat("a"))
    assert read(gzip.compress(text.encode())) == read(text)


class TestMoneyAndScore:
    @pytest.mark.parametrize(("stated", "score"), [(-2.5, -2.5), (0, 0), ("0.5", 0.5), (True, 1)])
    def test_a_top_level_score(self, stated, score):
        assert read_object(chat(score=stated))[0].score == score

    @pytest.mark.parametrize("stated", [math.nan, "good", {"value": 1}])
    def test_a_score_that_is_no_number_is_ignored_aloud(self, stated):
        assert read_object(chat(score=stated))[0].score is None
        assert has_note(chat(score=stated), "`score` is ignored")

    @pytest.mark.parametrize("cost", [math.nan, "NaN"])
    def test_a_cost_of_nan_is_not_recorded(self, cost):
        for trace in (
            [ask(cost=cost)],
            [reply("m", 1), {"type": "result", "total_cost_usd": cost}],
        ):
            assert read_object(trace)[0].cost_usd is None

    def test_an_sdks_cost_is_its_estimate_and_a_bill_is_not(self):
        (claude,) = read_file(TRACES / "faults/claude-code-model-usage.jsonl")
        (litellm,) = read_object([ask(_hidden_params={"response_cost": 0.5})])
        (openrouter,) = read_object([ask(usage=usage(9, 1) | {"cost": 0.5})])
        assert [(run.cost_usd, run.cost_basis) for run in (claude, litellm, openrouter)] == [
            (0.0227, "sdk-estimate"),
            (0.5, "sdk-estimate"),
            (0.5, "stated"),
        ]

    def test_the_provider_and_the_tier_are_kept(self):
        metadata = {"model_provider": "groq", "service_tier": "flex"}
        langchain = [ai(usage_metadata=usage(9, 1), response_metadata=metadata)]
        response = {"kind": "response", "parts": [], "usage": usage(9, 1), "provider_name": "groq"}
        pydantic_ai = [response | {"provider_details": {"service_tier": "flex"}}]
        for trace in (langchain, pydantic_ai):
            (step,) = read_object(trace)[0].steps
            assert (step.provider, step.usage.service_tier) == ("groq", "flex")


class TestOtherWaysToSave:
    def test_gemini_parts_in_short(self):
        rows = [
            {"role": "user", "parts": ["Hello"]},
            {"role": "model", "parts": {"functionCall": {"name": "a"}}},
            {"role": "user", "parts": {"functionResponse": {"name": "a", "response": {}}}},
            {"role": "model", "parts": ["Done."]},
        ]
        assert figures({"contents": rows}, "model_calls", "tools") == (2, ["a"])

    def test_a_strands_sessions_messages(self):
        stored = [{"message": message, "redact_message": None} for message in strands()]
        assert read(stored) == read(strands())
        assert "only one message" in read(stored[0])["error"]

    def test_strands_own_total(self):
        total = {"accumulated_usage": {"inputTokens": 9, "outputTokens": 1}}
        saved = {"messages": [said("assistant", [{"text": "Done."}])], "metrics": total}
        assert figures(saved, "tokens") == (10,)

    def test_an_agent_framework_session(self):
        session = {"type": "session", "state": {"in_memory": {"messages": agent_framework()}}}
        assert read(session) == read(agent_framework())

    def test_an_opencode_export_without_its_steps_marks(self):
        export = opencode_export()
        for message in export["messages"]:
            _, *tools, end = message["parts"]
            message["info"] = message["info"] | {"tokens": end["tokens"], "finish": end["reason"]}
            message["parts"] = [*tools, {"type": "text"}]
        assert read(export) == read(opencode_export())
