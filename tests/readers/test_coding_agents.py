"""Claude Code's and Codex's logs."""

from support import chat, compare, figures, read, save
from support.agent_logs import ANSWER, CALL, OUTPUT, codex, count, lines, reply, result


def test_claude_code_lines_that_share_an_id_are_one_call_with_the_last_usage():
    log = lines(reply("m", 1, "Read"), result("Read", is_error=True), reply("m", 40, "Bash"))
    keys = ("model_calls", "tools", "wasted", "tokens")
    assert figures(log, *keys) == (1, ["Read", "Bash"], 1, 143)


def test_claude_code_result_event_gives_the_duration_the_end_and_the_final_count():
    usage = {"input_tokens": 3, "cache_read_input_tokens": 100, "output_tokens": 60}
    end = {"type": "result", "subtype": "error_max_turns", "duration_ms": 900, "usage": usage}
    assert figures([reply("m", 1), end], "latency_ms", "finished", "tokens") == (900, False, 163)


def test_claude_code_api_error_is_a_failed_model_call():
    log = [reply("m", 7), reply("e", 0, isApiErrorMessage=True)]
    assert figures(log, "wasted", "finished") == (1, False)


def test_claude_code_sub_agents_are_folded_in_and_are_not_runs():
    session = save("a/s.jsonl", lines(reply("m", 7, "Task"), result("Task")))
    save("a/s/subagents/agent-1.jsonl", lines(reply("n", 7, "Grep", isSidechain=True)))
    assert figures(session, "tools", "tokens") == (["Task", "Grep"], 220)
    assert [case["name"] for case in compare("a", "a")["cases"]] == ["s"]


def test_work_hidden_in_a_missing_sub_agent_log_wins_nothing():
    session = save("s.jsonl", lines(reply("m", 7, "Task"), result("Task"), reply("n", 1)))
    report = compare(session, save("other.json", chat("a", "b", tokens=9000)))
    assert report["winner"] == "tie"
    assert any("Sub-agents" in note for note in report["notes"])


def test_one_missing_sub_agent_log_among_several_is_noted():
    done = [result(tool) | {"toolUseResult": {"agentId": tool}} for tool in ("Task", "Agent")]
    log = [reply("m", 1, "Task", "Agent"), reply("s", 1, isSidechain=True, agentId="Task"), *done]
    assert "Sub-agents" in read(log)["notes"][0]
    log.append(reply("t", 1, isSidechain=True, agentId="Agent"))
    assert "Sub-agents" not in read(log)["notes"][0]


def test_claude_code_events_that_stop_mid_work_did_not_finish():
    events = [{"type": "system", "subtype": "init"}, reply("m", 1, "Read"), result("Read")]
    assert figures(events, "finished") == (False,)
    assert figures([*events, reply("n", 1)], "finished") == (True,)


def test_codex_totals_are_cumulative_and_a_repeated_count_is_no_call():
    end = codex("event_msg", type="exec_command_end", call_id="1", status="failed", exit_code=1)
    log = lines(CALL, count(100), end, OUTPUT, count(100), ANSWER, count(250))
    keys = ("model_calls", "tools", "wasted", "tokens")
    assert figures(log, *keys) == (2, ["exec_command"], 1, 250)


def test_codex_counts_may_come_before_their_items():
    log = lines(count(100), CALL, OUTPUT, count(250), ANSWER)
    assert figures(log, "model_calls", "tokens") == (2, 250)


def test_codex_fork_skips_the_turns_that_it_inherited():
    log = lines(
        codex("session_meta", id="019f624a-cc95-7c50", forked_from_id="p"),
        codex("turn_context", turn_id="019f6249-0000-7000"),
        *(CALL, count(9000), OUTPUT),
        codex("turn_context", turn_id="019f624a-cc96-7000"),
        *(ANSWER, count(9200)),
    )
    assert figures(log, "model_calls", "tools", "tokens") == (1, [], 200)


def test_codex_fork_without_timed_ids_skips_what_was_stamped_at_its_birth():
    meta = codex("session_meta", id="child", forked_from_id="p")
    log = lines(meta, count(4000), count(9000), ANSWER, count(9200, second=5))
    assert figures(log, "model_calls", "tokens") == (1, 200)


def test_codex_aborted_turn_did_not_finish():
    assert (
        read(lines(CALL, count(100), codex("event_msg", type="turn_aborted")))["finished"] is False
    )
