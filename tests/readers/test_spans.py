"""The rules of the span formats, and the ways that real files vary."""

import time

import pytest
from support import AGENT, EPOCH_MS, ERROR, figures, model, outcome, read, span, tool
from support.span_files import CONTAINERS, ONE_RUN, ROOT, asking


def test_a_parents_total_is_not_added_to_its_calls():
    root = span("root", None, 0, 1000, model(20, 10) | AGENT)
    calls = [span("m1", "root", 0, 400, model()), span("m2", "root", 500, 900, model())]
    assert figures([root, *calls], "model_calls", "tokens") == (2, 30)


def test_a_parents_total_serves_where_no_model_call_is_recorded():
    spans = [span("root", None, 0, 1000, model(20, 10) | AGENT), span("t", "root", 1, 2, tool("a"))]
    assert figures(spans, "model_calls", "tools", "tokens") == (None, ["a"], 30)
    assert outcome(spans, spans).tdi is None


def test_nested_spans_of_one_request_are_one_call_with_the_innermost_usage():
    nested = [
        span("a", "root", 0, 9, model(99)),
        span("b", "a", 1, 8, model(50)),
        span("c", "b", 2, 7, model()),
    ]
    assert figures([ROOT, *nested], "model_calls", "tokens") == (1, 15)


@pytest.mark.parametrize("between", [tool("delegate"), AGENT])
def test_a_sub_agents_calls_inside_a_model_span_are_calls_of_their_own(between):
    spans = [
        span("m", "root", 0, 9, model()),
        span("x", "m", 1, 8, between),
        span("n", "x", 2, 7, model()),
    ]
    assert figures([ROOT, *spans], "model_calls", "tokens") == (2, 30)


def test_parallel_calls_from_one_instrumentor_are_not_merged():
    calls = [span(n, "root", n, 500 - n, model(), scope={"name": "openai"}) for n in (1, 2)]
    assert figures([ROOT, *calls], "model_calls", "latency_ms") == (2, 1000)


def test_parallel_calls_from_two_instrumentors_pair_up_one_to_one():
    calls = [
        span(f"{scope}{n}", "root", n, 500 - n, model(10 * n), scope={"name": scope})
        for scope in ("langchain", "openai")
        for n in (1, 2)
    ]
    assert figures([ROOT, *calls], "model_calls", "tokens") == (2, 40)


def test_without_scopes_only_calls_from_another_trace_can_be_twins():
    outer, inner = span("plan", "root", 0, 500, model()), span("critic", "root", 1, 499, model())
    assert read([ROOT, outer, inner])["model_calls"] == 2
    assert read([ROOT, outer, inner | {"trace_id": "other"}])["model_calls"] == 1


def test_a_span_exported_twice_counts_once():
    call = span("m", "root", 0, 9, model())
    assert figures([call, ROOT, call], "model_calls", "tokens") == (1, 15)


@pytest.mark.parametrize(("sent", "tokens"), [(100, 105), (3, 88)])
def test_cached_input_is_added_only_if_it_cannot_be_inside_the_count(sent, tokens):
    attributes = model(sent, **{"gen_ai.usage.cache_read.input_tokens": 80})
    assert read([span("m", None, 0, 9, attributes)])["tokens"] == tokens


@pytest.mark.parametrize("result", ['{"isError": true}', '"Error: 401"', "SQL Error: no table"])
def test_a_tool_that_returns_its_error_failed_whatever_its_status(result):
    call = span(
        "t", "root", 0, 9, tool("a", **{"gen_ai.tool.call.result": result}), status={"code": "OK"}
    )
    assert read([ROOT, call])["wasted"] == 1


@pytest.mark.parametrize("kind", ["langgraph.errors.GraphInterrupt", "ParentCommand"])
def test_control_flow_is_no_failure_and_a_resumed_tool_is_one_call(kind):
    raised = {
        "status": ERROR,
        "events": [{"name": "exception", "attributes": {"exception.type": kind}}],
    }
    spans = [
        ROOT | raised,
        span("m", "root", 0, 9, model()),
        span("t", "root", 10, 20, tool("a"), **raised),
    ]
    assert figures(spans, "tools", "wasted", "finished") == (["a"], 0, True)
    assert read([*spans, span("again", "root", 30, 40, tool("a"))])["tools"] == ["a"]


def test_errors_on_noise_and_a_slow_call_are_not_wasted_steps():
    spans = [ROOT, span("m", "root", 0, 990, model()), span("POST", "m", 1, 2, status=ERROR)]
    assert figures(spans, "wasted", "finished") == (0, True)


def test_a_served_agent_did_not_finish_even_if_its_http_root_did_not():
    spans = [span("http", None, 0, 99), span("agent", "http", 1, 98, AGENT, status=ERROR)]
    assert read([*spans, span("m", "agent", 2, 9, model())])["finished"] is False


def test_a_run_whose_span_never_ended_did_not_finish():
    spans = [ROOT | {"end_time": None}, span("m", "root", 0, 9, model())]
    assert figures(spans, "finished", "latency_ms") == (False, None)


def test_a_call_that_was_asked_for_and_has_no_span_is_a_step():
    spans = [ROOT, span("m", "root", 0, 9, asking("a", "b")), span("t", "root", 10, 20, tool("a"))]
    assert sorted(read(spans)["tools"]) == ["a", "b"]


def test_without_tool_spans_failures_are_unknown_and_without_names_so_are_the_steps():
    last = span("n", "root", 20, 29, model())
    assert figures([ROOT, span("m", "root", 0, 9, asking("a")), last], "tools", "wasted") == (
        ["a"],
        None,
    )
    unnamed = model(**{"gen_ai.response.finish_reasons": ["tool_calls"]})
    assert figures([ROOT, span("m", "root", 0, 9, unnamed), last], "tools", "wasted") == (
        None,
        None,
    )


def test_parallel_sub_agents_take_the_same_path_however_they_interleave():
    def run(a_starts, b_starts):
        spans = [ROOT, span("m", "root", 0, 9, model())]
        for name, start in (("a", a_starts), ("b", b_starts)):
            spans += [
                span(name, "root", start, 900, tool(name)),
                span(f"{name}m", name, start + 1, start + 50, model()),
                span(f"{name}t", name, start + 60, start + 70, tool(f"inner_{name}")),
            ]
        return spans

    assert outcome(run(10, 300), run(20, 10)).tdi == 0


def test_unrelated_traces_are_counted_whole_with_a_note():
    spans = [span("m", None, 0, 9, model()), span("m", None, 50, 60, model(), trace_id="other")]
    calls, notes = figures(spans, "model_calls", "notes")
    assert calls == 2
    assert any("2 unrelated traces" in note for note in notes)


def test_spans_without_a_call_are_refused_with_what_was_seen():
    error = read([span("GET", None, 0, 9, {"http.method": "GET"}), span("db", "GET", 1, 2)])[
        "error"
    ]
    assert "2 spans" in error
    assert "docs/formats.md" in error


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2026-05-28T20:26:40", "2026-05-28T22:26:41.500000000+02:00"),
        (EPOCH_MS / 1000, EPOCH_MS / 1000 + 1.5),
        (EPOCH_MS, EPOCH_MS + 1500),
        (EPOCH_MS * 1000, str((EPOCH_MS + 1500) * 10**6)),
        ([EPOCH_MS // 1000, 0], [EPOCH_MS // 1000 + 1, 500_000_000]),
    ],
)
def test_times_read_alike_in_any_spelling_and_any_local_zone(start, end, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        found = read([span("m", None, 0, 0, model(), start_time=start, end_time=end)])
    time.tzset()
    assert found["latency_ms"] == 1500


@pytest.mark.parametrize("call", [(7 * 3_600_000, 7 * 3_600_000 + 9), (9000, 0)])
def test_an_impossible_duration_is_left_out_and_flagged(call):
    latency_ms, notes = figures([ROOT, span("m", "root", *call, model())], "latency_ms", "notes")
    assert latency_ms is None
    assert any("time zones" in note for note in notes)


@pytest.mark.parametrize("container", CONTAINERS)
def test_one_run_reads_alike_in_every_container(container):
    keys = ("model_calls", "tools", "wasted", "tokens", "latency_ms", "finished")
    assert figures(container(ONE_RUN), *keys) == (1, ["a"], 1, 15, 1000, True)


def test_a_chain_of_parents_may_be_longer_than_pythons_stack():
    chain = [span(n, n - 1, 0, 9, tool(f"t{n}")) for n in range(1, 3001)]
    assert len(read(chain)["tools"]) == 3000


def test_a_tool_that_was_answered_without_a_span_leaves_the_waste_unknown():
    spans = [
        span("m1", "root", 0, 1, asking("invented", "real")),
        span("t", "root", 2, 3, tool("real")),
        span("m2", "root", 4, 5, model()),
    ]
    assert figures([ROOT, *spans], "tools", "wasted") == (["invented", "real"], None)


def test_a_tool_that_waits_for_approval_between_two_invocations_is_one_call():
    asked = [ROOT, span("m1", "root", 0, 1, model()), span("t1", "root", 2, 3, tool("pay"))]
    resumed = [span("again", None, 2000, 3000, AGENT), span("t2", "again", 2001, 2002, tool("pay"))]
    assert figures(asked + resumed, "tools") == (["pay"],)
    assert figures([*asked, span("t2", "root", 4, 5, tool("pay"))], "tools") == (["pay", "pay"],)


def test_a_servers_other_work_is_no_part_of_the_run():
    run = [span("agent", "absent", 0, 1000, AGENT), span("m", "agent", 0, 900, model())]
    noise = [
        span("post", "absent", 950, 990, status=ERROR),
        span("dns", "post", 951, 952),
        span("poll", None, -5000, 90_000, trace_id="other"),
        span("embed", "agent", 1, 2, {"gen_ai.request.model": "text-embedding-3-small"}),
    ]
    assert figures(run + noise, "finished", "latency_ms", "model_calls") == (True, 1000, 1)


def test_another_agents_trace_within_the_runs_time_is_noted():
    spans = [ROOT, span("m", "root", 0, 900, model())]
    other = [span("root", None, 5, 9, AGENT), span("m", "root", 6, 8, model(7))]
    assert "2 unrelated" in read(spans + [s | {"trace_id": "u"} for s in other])["notes"][0]


def test_a_model_call_of_hours_is_flagged():
    assert "time zones" in read([span("m", None, 0, 7 * 3_600_000, model())])["notes"][0]


def test_an_agents_sdk_run_that_ends_on_an_unknown_tool_did_not_finish():
    error = {"message": "Tool not found", "data": {"tool_name": "nope"}}
    spans = [
        {"id": "m", "parent_id": "turn", "span_data": {"type": "response"}},
        {"id": "turn", "span_data": {"type": "custom", "name": "turn"}, "error": error},
    ]
    assert figures(spans, "tools", "wasted", "finished") == (["nope"], 1, False)


class TestLangfuse:
    def run(self, **middle):
        usage = {"promptTokens": 100, "completionTokens": 10, "totalTokens": 110}
        rows = [{"type": "GENERATION", "usage": usage}, {"type": "SPAN", **middle}]
        return [{"id": str(n), "startTime": EPOCH_MS + n} | row for n, row in enumerate(rows)]

    def test_a_tool_is_known_by_its_spans_name_and_a_total_is_no_bucket(self):
        assert figures(self.run(name="running tool: sql"), "tools", "tokens") == (["sql"], 110)

    def test_tools_that_ran_and_cannot_be_told_apart_are_not_recorded(self):
        run = self.run(name="tools", metadata={"langgraph_node": "tools"})
        assert figures(run, "tools", "wasted") == (None, None)
