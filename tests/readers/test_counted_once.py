"""Files that lost a line, or that hold one call or one run twice."""

import pytest
from support import agent_logs as logs
from support import figures, model, read, save, span
from support.harness_files import runs
from support.messages import strands

USED = {"inputTokens": 30, "outputTokens": 70, "cacheReadInputTokens": 900}
RESULT = {"type": "result", "duration_ms": 4000, "total_cost_usd": 0.5, "modelUsage": {"m": USED}}
LOG = [logs.reply("1", 5, "Read"), logs.result("Read"), logs.reply("2", 5), RESULT]


def damaged(place, rows=LOG):
    lines = logs.lines(*rows).encode().splitlines()
    lines[place] = lines[place][:45] + b"\xff"
    return b"\r\n".join(lines)


@pytest.mark.parametrize(("place", "path"), [(0, (None, None)), (1, (2, ["Read"]))])
def test_a_damaged_claude_code_log_keeps_the_totals_of_its_result_line(place, path):
    found = read(damaged(place))
    assert (found["tokens"], found["cost_usd"], found["latency_ms"]) == (1000, 0.5, 4000)
    assert (found["model_calls"], found["tools"], found["wasted"]) == (*path, None)
    assert found["finished"]
    assert "could not be read" in found["notes"][0]


@pytest.mark.parametrize(
    "log",
    [
        damaged(3),
        damaged(1, [*LOG[:3], {"type": "result"}]),
        damaged(1, [*LOG, logs.reply("3", 5)]),
    ],
    ids=["the result is damaged", "it has no totals", "the run went on"],
)
def test_a_damaged_claude_code_log_without_final_totals_is_refused(log):
    assert "error" in read(log)


@pytest.mark.parametrize(
    "typed", ["kept", "kept/**/*.json", "kept/s/scopes/agent/default/snapshots"]
)
@pytest.mark.parametrize("newest", ["snapshot_latest", "immutable_history/snapshot_02"])
def test_a_strands_session_with_its_history_is_one_run(typed, newest):
    messages = strands()
    for message in messages[1::2]:
        counts = {"inputTokens": 5, "outputTokens": 5, "cacheWriteInputTokens": 100}
        message["metadata"]["usage"] = counts | {"totalTokens": 110}
    folder = "kept/s/scopes/agent/default/snapshots"
    for name, kept in {"immutable_history/snapshot_01": messages[:2], newest: messages}.items():
        save(f"{folder}/{name}.json", {"scope": "agent", "data": {"messages": kept}})
    save("kept/s/scopes/multiAgent/graph/snapshots/snapshot_latest.json", {"scope": "multiAgent"})
    assert runs(typed, "model_calls", "tokens") == [(2, 220)]


@pytest.mark.parametrize(("second_end_ms", "expected"), [(900, (1, 15)), (950, (2, 30))])
@pytest.mark.parametrize("parent", [0, None])
def test_litellms_two_spans_of_one_request_count_once(second_end_ms, expected, parent):
    requests = [
        span(number, parent, 100, end_ms, model(**{"gen_ai.response.id": f"chatcmpl-{number}"}))
        | {"name": "litellm_request", "trace_id": "t" if parent == 0 else f"t{number}"}
        for number, end_ms in ((1, 900), (2, second_end_ms))
    ]
    assert figures([span(0, None, 0, 999), *requests], "model_calls", "tokens") == expected
