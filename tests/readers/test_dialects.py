"""Conversations that have a `role` like OpenAI's chat, and keep their calls another way."""

from pathlib import Path

import pytest
from support import figures, messages, read, save
from support.harness_files import refusal, runs
from support.messages import SHAPES, said, vercel_part

from agentdiff_action.readers.read import read_object

PATH = ("model_calls", "tools", "wasted")
THE_RUN = (2, ["find", "book"], 1)


@pytest.mark.parametrize(("make", "name"), SHAPES.items(), ids=[make.__name__ for make in SHAPES])
def test_one_run_reads_the_same_in_every_shape(make, name):
    assert figures(make(), *PATH, "tokens", "finished", "format") == (*THE_RUN, 265, True, name)


@pytest.mark.parametrize(
    ("make", "provider"),
    [
        (messages.bedrock, "bedrock"),
        (messages.strands, ""),
        (messages.vercel_ai, "groq"),
        (messages.opencode_export, "groq"),
    ],
)
def test_the_provider_is_kept_where_the_file_says_it(make, provider):
    (run,) = read_object(make())
    assert run.steps[0].provider == provider


@pytest.mark.parametrize(
    ("make", "key"), [(messages.gemini, "contents"), (messages.bedrock, "messages")]
)
def test_a_request_that_is_logged_with_its_response(make, key):
    *sent, response = make()
    assert figures({key: sent, "response": response}, *PATH, "tokens") == (*THE_RUN, 265)
    assert figures({key: sent} | response, *PATH, "tokens") == (*THE_RUN, 265)
    assert figures({key: make(), "response": response}, *PATH, "tokens") == (*THE_RUN, 265)


def test_anthropics_response_beside_its_request_has_the_calls():
    call = {"type": "tool_use", "id": "1", "name": "find"}
    response = said("assistant", [call]) | {"usage": {"input_tokens": 9, "output_tokens": 1}}
    logged = {"messages": [said("user", "Go.")], "response": response}
    assert figures(logged, *PATH, "tokens") == (1, ["find"], 0, 10)


@pytest.mark.parametrize("make", [messages.gemini, messages.bedrock, messages.agent_framework])
def test_messages_that_end_on_a_result_get_a_note(make):
    assert "or its result" in str(read(make()[:-1])["notes"])
    assert "or its result" not in str(read(make())["notes"])


class TestStrands:
    def rows(self):
        calls = [{"toolUse": {"toolUseId": "1", "name": "find"}}]
        results = [{"toolResult": {"toolUseId": "1", "status": "error"}}]
        used = {"metadata": {"usage": {"inputTokens": 9, "outputTokens": 1}}}
        answer = said("assistant", [{"text": "Full."}])
        return [said("assistant", calls) | used, said("user", results), answer | used]

    def test_a_sessions_folder_is_one_run(self):
        save("kept/session_1/session.json", {"session_id": "1", "session_type": "AGENT"})
        agent = "kept/session_1/agents/agent_default"
        save(f"{agent}/agent.json", {"agent_id": "default"})
        for place, row in enumerate([said("user", [{"text": "Go."}])] * 9 + self.rows()):
            stored = {"message": row, "message_id": place, "redact_message": None}
            save(f"{agent}/messages/message_{place}.json", stored)
        assert runs("kept", *PATH, "tokens") == [(2, ["find"], 1, 20)]
        Path(f"{agent}/messages/message_9.json").unlink()
        assert "is missing messages" in refusal("kept")

    def test_its_metrics_show_that_old_messages_were_dropped(self):
        metrics = {"total_cycles": 5, "accumulated_usage": {"inputTokens": 45, "outputTokens": 5}}
        saved = {"messages": self.rows(), "metrics": metrics}
        assert figures(saved, "model_calls", "tokens") == (5, 50)

    def test_a_snapshot_that_dropped_messages_is_refused(self):
        data = {"messages": self.rows(), "conversation_manager_state": {"removed_message_count": 4}}
        assert "only the latest messages" in read({"scope": "agent", "data": data})["error"]


class TestDotNet:
    ROWS = (
        {"role": "assistant", "contents": [{"$type": "functionCall", "callId": "1", "name": "a"}]},
        {"role": "tool", "contents": [{"$type": "functionResult", "callId": "1", "result": "ok"}]},
        {"role": "assistant", "contents": [{"$type": "text", "text": "Done."}]},
    )

    def test_a_session(self):
        session = {"stateBag": {"InMemoryChatHistoryProvider": {"messages": self.ROWS}}}
        assert figures(session, *PATH) == (2, ["a"], 0)

    def test_a_response_in_either_spelling(self):
        def pascal(value):
            if isinstance(value, dict):
                return {key[0].upper() + key[1:]: pascal(item) for key, item in value.items()}
            return list(map(pascal, value)) if isinstance(value, list | tuple) else value

        response = {"messages": self.ROWS, "usage": {"inputTokenCount": 9, "outputTokenCount": 1}}
        for saved in response, pascal(response):
            assert figures(saved, *PATH, "tokens") == (2, ["a"], 0, 10)


class TestGemini:
    def contents(self):
        rows = messages.gemini()
        return [row["candidates"][0]["content"] if "candidates" in row else row for row in rows]

    def test_a_request_body_has_the_path_and_no_usage(self):
        assert figures({"contents": self.contents()}, *PATH, "tokens") == (*THE_RUN, None)

    def test_a_streamed_chat_has_a_content_for_each_chunk(self):
        more = {"role": "model", "parts": [{"text": " Sorry."}]}
        assert figures([*self.contents(), more], *PATH) == THE_RUN

    def test_a_streams_chunks_are_one_call_with_the_last_usage(self):
        rows = messages.gemini()
        chunk = {
            "candidates": [{"content": {"role": "model", "parts": [{"text": "It is "}]}}],
            "usageMetadata": {"promptTokenCount": 150, "totalTokenCount": 150},
        }
        assert figures([*rows[:3], chunk, chunk, rows[3]], *PATH, "tokens") == (*THE_RUN, 265)

    def test_a_response_beside_its_content_is_one_call(self):
        question, first, results, second = messages.gemini()
        _, asking, _, answering = self.contents()
        rows = [question, first, asking, results, second, answering]
        assert figures(rows, *PATH, "tokens") == (*THE_RUN, 265)

    def test_the_sdks_automatic_calls_count_and_lack_their_usage(self):
        history = {"automatic_function_calling_history": self.contents()[:3]}
        assert figures(messages.gemini()[3] | history, *PATH, "tokens") == (*THE_RUN, None)


class TestVercel:
    def model_messages(self):
        results = [
            vercel_part("tool-result", "find", output={"type": "json", "value": {}}),
            vercel_part("tool-result", "book", output={"type": "error-text", "value": "full"}),
        ]
        calls = [vercel_part("tool-call", name) for name in messages.TOOLS]
        return [said("assistant", calls), said("tool", results), said("assistant", "Full.")]

    def step(self, sent, reason="stop", **fields):
        usage = {"inputTokens": sent, "outputTokens": 1}
        return {"finishReason": reason, "usage": usage} | fields

    def test_model_messages(self):
        rows = self.model_messages()
        assert figures(rows, *PATH) == THE_RUN
        assert figures([rows[0], *rows], *PATH) == THE_RUN

    @pytest.mark.parametrize("total", [None, 30])
    def test_a_result_without_its_steps_is_more_than_its_last(self, total):
        result = self.step(9, response={"messages": self.model_messages()})
        result["totalUsage"] = total and {"totalTokens": total}
        assert figures(result, *PATH, "tokens") == (*THE_RUN, total)

    def test_the_total_beside_messages_is_not_the_last_steps(self):
        saved = self.step(9, messages=self.model_messages(), totalUsage={"totalTokens": 30})
        assert figures(saved, "tokens") == (30,)

    def test_steps_that_stop_at_a_limit_or_start_again_get_a_note(self):
        content = [vercel_part(kind, "find") for kind in ("tool-call", "tool-result")]
        asking = self.step(9, "tool-calls", content=content)
        assert "or its result" in str(read([asking])["notes"])
        assert "holds 2" in str(read([asking, self.step(20), asking, self.step(21)])["notes"])
        assert "holds 2" not in str(read([asking, self.step(20), self.step(30)])["notes"])

    def test_a_ui_message_holds_several_model_calls(self):
        parts = [
            {"type": "step-start"},
            {"type": "tool-find", "toolCallId": "1", "state": "output-available", "output": 1},
            {"type": "tool-book", "toolCallId": "2", "state": "output-error"},
            {"type": "step-start"},
            {"type": "text", "text": "Full."},
        ]
        message = {"id": "m", "role": "assistant", "parts": parts}
        assert figures([message], *PATH) == THE_RUN
        assert figures([message | {"parts": parts[:2]}, message], *PATH) == THE_RUN

    def test_version_4(self):
        counts = {"promptTokens": 9, "completionTokens": 1}
        calls = [{"toolCallId": "1", "toolName": "a", "args": {}}]
        results = [{"toolCallId": "1", "toolName": "a", "result": {"error": "no"}}]
        step = {"finishReason": "stop", "usage": counts, "toolCalls": calls, "toolResults": results}
        assert figures({"steps": [step]}, *PATH, "tokens") == (1, ["a"], 1, 10)

    def test_version_5_keeps_anthropics_cache_out_of_its_counts(self):
        counts = {"inputTokens": 9, "outputTokens": 1, "totalTokens": 10, "cachedInputTokens": 5}
        metadata = {"anthropic": {"cacheCreationInputTokens": 300}}
        step = {"finishReason": "stop", "usage": counts, "providerMetadata": metadata}
        assert figures([step], "tokens") == (315,)


class TestOpencode:
    @pytest.mark.parametrize("kept", [3, 4, 5])
    def test_events_that_stop_in_mid_turn_did_not_finish(self, kept):
        assert figures(messages.opencode_events()[:kept], "finished") == (False,)

    def test_an_error_is_a_failed_model_call(self):
        error = {"type": "error", "sessionID": "s", "error": {"name": "APIError"}}
        log = [*messages.opencode_events()[:5], error]
        assert figures(log, "model_calls", "wasted", "finished") == (2, 2, False)

    def test_a_retry_is_wasted_and_the_run_goes_on(self):
        export = messages.opencode_export()
        export["messages"][1]["parts"].insert(1, {"type": "retry", "attempt": 1})
        assert figures(export, "model_calls", "wasted", "finished") == (3, 2, True)

    def test_an_export_that_ends_on_a_question_did_not_finish(self):
        export = messages.opencode_export()
        export["messages"].append({"info": {"role": "user"}, "parts": []})
        assert figures(export, "finished") == (False,)

    def test_version_2(self):
        def message(kind, **fields):
            return {"type": kind, "time": {"created": messages.EPOCH_MS}} | fields

        tools = [
            {"type": "tool", "name": name, "state": {"status": status}}
            for name, status in [("find", "completed"), ("book", "error")]
        ]
        tokens = {"input": 9, "output": 1}
        rows = [
            message("user", text="Go."),
            message("assistant", content=tools, finish="tool-calls", tokens=tokens),
            message("model-switched"),
            message("assistant", content=[{"type": "text"}], finish="stop", tokens=tokens),
        ]
        export = {"info": {}, "messages": rows}
        assert figures(export, *PATH, "tokens", "finished") == (*THE_RUN, 20, True)
        del rows[-1]["finish"]
        assert figures(export, "finished") == (False,)
        rows[2] = message("compaction")
        assert figures(export, "model_calls", "tokens") == (3, None)
        rows[1]["type"] = "planner"
        assert "a reply of a kind" in read(export)["error"]

    def test_a_sub_agents_work_is_not_in_the_file(self):
        export = messages.opencode_export()
        export["messages"][0]["parts"][1]["tool"] = "task"
        assert "Sub-agents" in read(export)["notes"][0]


@pytest.mark.parametrize(
    ("result", "hint"),
    [
        ({"stop_reason": "end_turn", "message": said("assistant", [{"text": "x"}])}, "agent.mess"),
        ({"response": {"role": "assistant", "blocks": []}, "current_agent_name": "A"}, "memory"),
    ],
)
def test_a_result_that_holds_only_the_last_message_is_refused(result, hint):
    assert hint in read(result)["error"]
