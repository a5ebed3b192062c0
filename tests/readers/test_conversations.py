"""The rules of the conversation formats, and the ways that real files vary."""

import pytest
from support import chat, compare, figures, read, recording, save
from support.messages import ai, answer, ask, usage


@pytest.mark.parametrize(
    ("result", "wasted"),
    [
        ("Error: no seats", 1),
        ("  SQL Error: no such table", 1),
        ("ValueError: bad", 1),
        ("Error executing tool: timed out", 1),
        ("An error occurred while running the tool. Please try again.", 1),
        ('{"error": "denied"}', 1),
        ("{'error': 'denied'}", 1),
        ({"isError": True, "content": []}, 1),
        ({"is_error": True}, 1),
        ([{"type": "text", "text": "Error: 401"}], 1),
        ("2 pages found: 'Fixing a payment error'", 0),
        ("The log says Error: disk full", 0),
        ("Errors: none", 0),
        ('{"error": null, "rows": 3}', 0),
        ('{"rows": [{"error": "a column"}]}', 0),
        ('[{"error": "a row"}]', 0),
        (None, 0),
    ],
)
def test_what_counts_as_a_failed_tool(result, wasted):
    assert read([ask(("1", "t")), answer("1", result)])["wasted"] == wasted


def test_a_call_id_that_comes_back_is_a_new_call():
    messages = [ask(("0", "a")), answer("0", "Error: x"), ask(("0", "a")), answer("0")]
    assert figures(messages, "tools", "wasted") == (["a", "a"], 1)


def test_a_call_listed_or_answered_twice_counts_once():
    messages = [ask(("1", "a"), ("1", "a")), answer("1", "Error: x"), answer("1", "Error: x")]
    assert figures(messages, "tools", "wasted") == (["a"], 1)


@pytest.mark.parametrize("key", ["same", None])
def test_parallel_calls_that_ids_cannot_tell_apart_are_answered_in_order(key):
    messages = [ask((key, "a"), (key, "b")), answer(key, "Error: x"), answer(key, "Error: y")]
    assert figures(messages, "tools", "wasted") == (["a", "b"], 2)


def test_an_unanswered_call_is_a_step_and_an_answer_tool_is_not():
    assert figures([ask(("1", "a"), ("2", "final_answer"))], "tools", "wasted") == (["a"], 0)


@pytest.mark.parametrize(
    ("block", "tokens"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 5, "cache_read_input_tokens": 80}, 105),
        ({**usage(100, 5), "input_tokens_details": {"cached_tokens": 80}}, 105),
        ({**usage(100, 5), "cache_read_input_tokens": 80, "cache_creation_input_tokens": 7}, 192),
        ({"promptTokenCount": 20, "candidatesTokenCount": 198, "thoughtsTokenCount": 405}, 623),
        ({"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}, 623),
        ({"prompt_tokens": "12", "completion_tokens": 3.0, "total_tokens": None}, 15),
        (usage(0, 0), None),
        ({"output_tokens": 5}, None),
    ],
)
def test_usage_is_read_by_its_fields_convention(block, tokens):
    assert read([{"role": "assistant", "content": "hi", "usage": block}])["tokens"] == tokens


def test_partial_usage_is_not_recorded_and_the_note_names_the_setting():
    tokens, notes = figures([ai(usage_metadata=usage(9, 1)), ai()], "tokens", "notes")
    assert tokens is None
    assert any("1 of 2 model calls" in note and "stream_usage=True" in note for note in notes)


@pytest.mark.parametrize(("stated", "tokens"), [(25, 25), (10, None)])
def test_a_stated_total_serves_only_if_it_covers_the_gaps(stated, tokens):
    messages = [ask(usage=usage(9, 1)), ask()]
    assert read({"messages": messages, "usage": {"total_tokens": stated}})["tokens"] == tokens


def test_top_level_fields_override_any_format():
    crashed = recording("outage/langgraph-snapshot.json")
    stated = crashed | {"latency_ms": "1200", "finished": True, "success": False}
    assert figures(stated, "latency_ms", "finished", "success") == (1200, True, False)


def test_a_success_that_is_no_boolean_is_unknown_and_noted():
    success, notes = figures(chat(success=0.8), "success", "notes")
    assert success is None
    assert any("`success` is ignored" in note for note in notes)


def test_a_run_is_found_under_any_one_key():
    log = {"log": chat("a")["messages"], "answer_key": [{"name": "b", "kwargs": {}}]}
    assert figures(log | {"latency_ms": 5}, "tools", "latency_ms") == (["a"], 5)
    assert "several keys" in read(log | {"expected": chat("b")["messages"]})["error"]


def test_several_runs_in_a_file_are_counted_whole_with_a_note():
    tools, tokens, notes = figures([chat("a"), chat("b")], "tools", "tokens", "notes")
    assert (tools, tokens) == (["a", "b"], 200)
    assert any("2 unrelated traces" in note for note in notes)


def test_a_log_of_one_growing_conversation_is_refused():
    messages = chat("a")["messages"]
    assert "as it grew" in read([{"messages": messages[:2]}, {"messages": messages}])["error"]


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "content": [{"type": "toolCall", "name": "a"}]},
        {"role": "assistant", "content": "Looking.", "action": "ls"},
        {"role": "assistant", "content": "", "toolCalls": [{"name": "a"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "name": "a"}]},
        {"role": "assistant", "items": [{"content_type": "function_call", "name": "a"}]},
        {"role": "assistant", "content": {"parts": [{"type": "tool-invocation"}]}},
        {"role": "bot", "content": "hi"},
    ],
)
def test_a_chat_whose_calls_we_would_miss_is_refused(reply):
    assert "docs/formats.md" in read([{"role": "user", "content": "hi"}, reply])["error"]


def test_a_streams_chunks_are_refused():
    assert "chunks" in read([{"choices": [{"delta": {"content": c}}]} for c in "hi"])["error"]


def test_an_answer_tool_named_for_its_type_is_no_step():
    assert figures(chat("sql", "final_result_Invoice"), "tools") == (["sql"],)


@pytest.mark.parametrize("result", ['"Error: x"', "{'error': 'x', 'at': datetime.now()}"])
def test_a_failure_is_seen_through_quotes_and_reprs(result):
    assert figures([ask(("1", "t")), answer("1", result)], "wasted") == (1,)


def test_bedrocks_cached_input_is_added():
    usage = {"inputTokens": 500, "outputTokens": 10, "cacheReadInputTokens": 100}
    assert figures([ask(usage=usage)], "tokens") == (610,)


def test_whole_openai_responses_keep_their_usage():
    completion = {"choices": [{"message": ask(("1", "a"))}], "usage": usage(9, 1)}
    assert figures([completion, answer("1")], "tools", "tokens") == (["a"], 10)
    call = {"type": "function_call", "call_id": "1", "name": "a", "arguments": "{}"}
    response = {"object": "response", "output": [call], "usage": usage(9, 1)}
    assert figures([response | {"id": key} for key in "xy"], "model_calls", "tokens") == (2, 20)


class TestLangGraph:
    def state(self, error):
        task = {"name": "tools", "error": error}
        return {"values": {"messages": [ai(("1", "a"))]}, "next": ["tools"], "tasks": [task]}

    def test_a_task_error_with_a_tool_pending_is_that_tools(self):
        state = self.state("RuntimeError('x')")
        assert figures(state, "model_calls", "wasted", "finished") == (1, 1, False)

    @pytest.mark.parametrize("error", [None, "GraphInterrupt((Interrupt(value='ok?'),))"])
    def test_a_pause_is_no_failure(self, error):
        assert figures(self.state(error), "wasted", "finished") == (0, True)

    def test_a_history_reads_the_same_oldest_first(self):
        history = recording("retry/langgraph-history.json")
        assert read(history[::-1]) == read(history)

    def test_a_checkpoint_tuple_may_be_a_plain_list(self):
        saved = recording("outage/langgraph-checkpoint-tuple.json")
        assert read(list(saved.values())) == read(saved)

    def test_both_stream_modes_read_as_the_final_state(self):
        messages = recording("retry/langgraph-model-dump.json")
        values = [{"messages": messages[:n]} for n in range(1, len(messages) + 1)]
        updates = [{"node": {"messages": [message]}} for message in messages[1:]]
        assert read(values) == read(updates) == read(messages)

    def test_a_streams_last_update_alone_is_refused(self):
        assert "last update" in read({"model": {"messages": [ai()]}})["error"]

    def test_a_list_of_results_is_no_stream(self):
        results = [{"messages": [{"type": "human", "content": task}, ai()]} for task in "xy"]
        assert "2 unrelated" in read(results)["notes"][0]

    def test_a_call_with_unreadable_arguments_is_wasted(self):
        reply = ai(invalid_tool_calls=[{"id": "1", "name": "a", "args": "{"}])
        assert figures([reply], "tools", "wasted") == (["a"], 1)


class TestCrewAI:
    def test_a_total_that_includes_an_earlier_kickoff_is_not_trusted(self):
        crew = recording("retry/crewai-kickoff.json")
        crew["token_usage"]["successful_requests"] += 2
        tokens, notes = figures(crew, "tokens", "notes")
        assert tokens is None
        assert any("new LLM object" in note for note in notes)

    def test_a_failure_that_only_the_list_knows_counts_once(self):
        crew = recording("retry/crewai-kickoff.json")
        crew["tasks_output"][0]["messages"][3]["content"] = "The service is busy."
        assert read(crew)["wasted"] == 1

    def test_an_unanswered_react_action_in_free_text_is_unnamed(self):
        text = "Action: log in with hunter2\nAction Input: {}"
        crew = {"tasks_output": [{"messages": [{"role": "assistant", "content": text}]}]}
        assert figures(crew, "tools") == ([""],)

    def test_an_invented_react_action_is_wasted_and_unnamed(self):
        text = "Action: my pin is 1\nAction Input: {}\nObservation: Action 'x' don't exist, use"
        crew = {"tasks_output": [{"messages": [{"role": "assistant", "content": text}]}]}
        assert figures(crew, "tools", "wasted") == ([""], 1)


class TestAgentDiff:
    def trace(self, *statuses, **top):
        steps = [{"step_type": "thought", "name": "final_answer", "status": s} for s in statuses]
        return {"steps": steps, "total_latency_ms": 0, "total_tokens": {"total_tokens": 0}, **top}

    def test_it_is_taken_at_its_word_and_zero_is_not_recorded(self):
        path = save("x.json", self.trace("error", "retry", "abandoned", "success"))
        side = compare(path, path)["cases"][0]["a"]
        assert [side[k] for k in ("steps", "wasted", "tokens", "latency_ms")] == [4, 3, None, None]

    def test_it_did_not_finish_if_it_ends_in_failure_without_an_answer(self):
        assert read(self.trace("error"))["finished"] is False
        assert read(self.trace("error", final_output={"a": 1}))["finished"] is True


def test_tau_bench_counts_the_agent_and_not_the_simulated_user():
    messages = [
        {"role": "assistant", "content": "Hi! How can I help?"},
        ask(("u", "toggle"), role="user", usage=usage(50, 5)),
        {"role": "tool", "id": "u", "requestor": "user", "error": True},
        ask(("1", "a"), usage=usage(9, 1)),
        {"role": "tool", "id": "1", "requestor": "assistant", "error": True},
    ]
    run = {"messages": messages, "reward_info": {"reward": 1.0}, "duration": 1.5}
    keys = ("model_calls", "tools", "wasted", "tokens", "latency_ms", "success", "finished")
    assert figures(run, *keys) == (1, ["a"], 1, 10, 1500, True, True)
    assert read(run | {"termination_reason": "max_steps"})["finished"] is False
    assert read({"traj": chat()["messages"], "reward": 0.0})["success"] is False


def test_atif_final_metrics_stand_and_an_action_without_a_call_is_unrecorded():
    step = {
        "source": "agent",
        "metrics": usage(9, 1),
        "observation": {"results": [{"content": "Error: x"}]},
    }
    totals = {"total_prompt_tokens": 30, "total_completion_tokens": 3}
    run = {
        "schema_version": "ATIF-v1.6",
        "steps": [{"source": "user"}, step],
        "final_metrics": totals,
    }
    assert figures(run, "model_calls", "tools", "tokens") == (1, None, 33)
    step["tool_calls"] = [{"tool_call_id": "1", "function_name": "bash", "arguments": {}}]
    assert figures(run, "tools", "wasted") == (["bash"], 1)


def test_an_autogen_team_state_counts_its_thread_once():
    result = recording("retry/autogen-task-result.json")
    agent = {"agent_state": {"llm_context": {"messages": result["messages"]}}}
    states = {"support": agent, "manager": {"message_thread": result["messages"]}}
    assert read({"type": "TeamState", "agent_states": states}) == read(result)


def test_autogen_replies_with_zero_usage_are_calls_without_tokens():
    result = recording("retry/autogen-task-result.json")
    result["messages"][-1]["models_usage"] = {"prompt_tokens": 0, "completion_tokens": 0}
    assert figures(result, "model_calls", "tokens") == (4, None)


@pytest.mark.parametrize(
    ("part", "wasted"),
    [
        ({"part_kind": "retry-prompt"}, 1),
        ({"part_kind": "tool-return", "outcome": "denied"}, 1),
        ({"part_kind": "tool-return", "outcome": "skipped"}, 0),
    ],
)
def test_pydantic_ai_outcomes(part, wasted):
    call = {"tool_name": "a", "tool_call_id": "1"}
    messages = [
        {"kind": "response", "parts": [call | {"part_kind": "tool-call"}]},
        {"kind": "request", "parts": [call | part]},
    ]
    assert read({"history": messages})["wasted"] == wasted


def test_adk_in_snake_case_skips_partial_events_and_state_changes():
    reply = {"author": "a", "content": {"role": "model", "parts": [{"text": "hi"}]}}
    counts = {"prompt_token_count": 20, "candidates_token_count": 8, "thoughts_token_count": 2}
    events = [reply | {"partial": True}, reply | {"usage_metadata": counts}, {"content": None}]
    assert figures({"app_name": "x", "events": events}, "model_calls", "tokens") == (1, 30)


def test_adk_replies_without_parts_keep_their_usage():
    event = {"author": "a", "invocationId": "i", "usageMetadata": {"totalTokenCount": 100}}
    events = [event | {"errorCode": "MAX_TOKENS"}, event | {"content": {"role": "model"}}]
    assert figures(events, "model_calls", "wasted", "tokens", "finished") == (2, 1, 200, True)


def test_one_autogen_agents_response():
    call = {"type": "ToolCallRequestEvent", "source": "a", "content": [{"id": "1", "name": "sql"}]}
    response = {"inner_messages": [call], "chat_message": {"type": "TextMessage", "source": "a"}}
    assert figures(response, "model_calls", "tools") == (2, ["sql"])


@pytest.mark.parametrize(
    ("requests", "steps", "tokens", "note"),
    [(2, 3, 440, "Latency"), (1, 3, None, "before this run"), (4, None, 440, "sub-agents")],
)
def test_a_runs_own_count_of_requests_shows_what_its_messages_miss(requests, steps, tokens, note):
    path = save("x.json", chat("t") | {"usage": {"requests": requests, "total_tokens": 440}})
    side = compare(path, path)["cases"][0]["a"]
    assert (side["steps"], side["tokens"]) == (steps, tokens)
    assert note in read(path)["notes"][0]


def test_a_choice_whose_index_was_saved_as_text_keeps_its_calls():
    asking = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "search"}}]}
    messages = [{"choices": [{"index": "0", "message": asking}]}, *chat()["messages"][1:]]
    assert figures(messages, "tools") == (["search"],)
