"""Ways in which spans mislead, each as it was reported and in other containers and tracers."""

import json
import math

import pytest
from support import AGENT, ERROR, TRACES, figures, load, model, read, span, tool
from support.span_files import OTEL_CONTAINERS, ROOT, as_otlp, asking

FAULTS = TRACES / "faults"
NAMED = {"gen_ai.request.model": "gpt-4o"}
CHAIN = {"openinference.span.kind": "CHAIN"}
MCP = {"mcp.method.name": "tools/call"}
WANTS_TOOLS = model(**{"gen_ai.response.finish_reasons": ["tool_calls"]})


@pytest.fixture(params=OTEL_CONTAINERS)
def saved(request):
    """The figures of these spans, in one container after another."""
    return lambda spans, *keys: figures(request.param(spans), *keys)


@pytest.mark.parametrize(
    ("name", "model_calls", "tools", "wasted", "tokens", "latency_ms", "finished"),
    [
        ("clock-skew.jsonl", 2, [], 0, 840, None, True),
        ("error-nan-data-frame.json", 2, ["train_times"], 1, 301, 3300, True),
        ("killed-root-missing.jsonl", 2, ["find_parcel", "call_depot"], 0, 528, 2930, False),
        ("langfuse-generation-never-ended.json", 2, ["pantry_list"], 0, None, None, False),
        ("litellm-async-twin-spans.json", 2, ["soil_moisture"], 0, 541, 3200, True),
        ("litellm-span-logged-twice.json", 2, [], 0, 1388, 2900, True),
        ("mcp-client-and-server.jsonl", 2, ["depot_count_crates"], 0, 689, 2600, True),
        ("mlflow-guardrail-typed-tool.json", 2, ["gate_code"], 0, 334, 2600, True),
        ("mlflow-llm-wrappers.json", 2, ["wind_speed"], 0, 479, 3000, True),
        ("mlflow-usage-plain-key.json", 2, ["lock_depth"], 0, 448, 2500, True),
        ("model-name-on-every-span.json", 1, [], 0, 365, 1500, True),
        ("monocle-and-adk.json", 2, ["book_cabin"], 0, 576, 3000, True),
        ("operation-named-responses.json", 2, ["moon_phase"], 0, 424, 2200, True),
        ("vercel-cache-writes.json", 2, ["find_clause"], 0, 6410, 2900, True),
    ],
)
def test_a_reported_fault_reads_right(
    name, model_calls, tools, wasted, tokens, latency_ms, finished
):
    keys = ("model_calls", "tools", "wasted", "tokens", "latency_ms", "finished")
    assert figures(FAULTS / name, *keys) == (
        model_calls,
        tools,
        wasted,
        tokens,
        latency_ms,
        finished,
    )


def turn(parent, at_ms=0, **fields):
    return [
        span(f"m{at_ms}", parent, at_ms + 1, at_ms + 100, WANTS_TOOLS, **fields),
        span(f"t{at_ms}", parent, at_ms + 110, at_ms + 200, tool("look"), **fields),
    ]


def answer(parent, at_ms=500, **fields):
    return span(f"m{at_ms}", parent, at_ms, at_ms + 100, model(20), **fields)


class TestSeveralRuns:
    def test_concurrent_traces_without_an_agent_span_are_noted(self, saved):
        spans = []
        for trace, start_ms, end_ms in (("slow", 0, 900), ("quick", 5, 700)):
            spans.append(span("main", None, start_ms, end_ms, trace_id=trace))
            spans += [*turn("main", start_ms, trace_id=trace), answer("main", trace_id=trace)]
        calls, notes = saved(spans, "model_calls", "notes")
        assert calls == 4
        assert "2 unrelated" in notes[0]

    def test_lone_calls_at_the_same_time_are_noted(self, saved):
        spans = [span("m", None, n, 90 - n, model(n), trace_id=str(n)) for n in (1, 2, 3)]
        assert "3 unrelated" in saved([s | {"name": "chat"} for s in spans], "notes")[0][0]

    def test_roots_without_trace_ids_are_noted(self):
        spans = [span(root, None, 0, 900) for root in "ab"] + [answer("a"), answer("b", 600)]
        assert "2 unrelated" in read([s | {"trace_id": None} for s in spans])["notes"][0]

    def test_calls_that_lost_their_context_belong_to_the_open_trace(self, saved):
        lone = [answer(None, at_ms, trace_id=str(at_ms)) for at_ms in (0, 500)]
        spans = [ROOT, span("t", "root", 200, 300, tool("look")), *lone]
        assert saved(spans, "model_calls", "notes") == (2, [])


class TestKilled:
    @pytest.mark.parametrize(
        "spans",
        [
            turn("gone"),
            turn("gone")[:1],
            [span("m", "gone", 0, 9, asking("look"))],
            [span("Step 1", "gone", 0, 200, CHAIN), *turn("Step 1")],
            [
                span("model", "gone", 0, 100, CHAIN),
                span("tools", "gone", 105, 200, CHAIN),
                turn("model")[0],
                turn("tools")[1],
            ],
            [turn("gone")[0], span("helper", "open tool", 200, 700, AGENT), answer("helper")],
            [ROOT, turn("root")[0], turn("root")[1] | {"end_time": None}],
            [ROOT, *turn("root"), span("m", "root", 500, 0, model(0, 0), end_time=None)],
            [span("m", None, 0, 0, model(0, 0), end_time=None)],
        ],
        ids=[
            *("after a tool", "before a tool", "asking by name", "in a step", "in a graph"),
            *("in a sub-agent", "open tool", "open model call", "open first call"),
        ],
    )
    def test_a_killed_run_did_not_finish(self, saved, spans):
        assert saved(spans, "finished") == (False,)

    @pytest.mark.parametrize(
        "spans",
        [
            [*turn("caller"), answer("caller")],
            [span("agent", "caller", 0, 900, AGENT), *turn("agent")],
            [span("LangGraph", "caller", 0, 900, CHAIN), *turn("LangGraph")],
            [turn("caller")[0], span("t", "caller", 110, 200, tool("final_answer"))],
            [span("t", "caller", 0, 9, tool("look", **MCP))],
            [ROOT, *turn("root")],
            [ROOT, *turn("root"), answer("root") | {"end_time": None}],
            [ROOT, turn("root")[0], turn("root")[1] | {"end_time": None}, answer("root")],
        ],
        ids=[
            *("answered", "agent ends on a tool", "graph ends on a tool", "answer tool"),
            *("tool server", "whole", "filled in and not ended", "went on"),
        ],
    )
    def test_a_whole_run_finished_wherever_its_parent_is(self, saved, spans):
        assert saved(spans, "finished") == (True,)

    def test_otlp_can_say_that_the_parent_is_in_another_service(self):
        assert figures(as_otlp(turn("caller", flags=0x300)), "finished") == (True,)

    def test_an_mlflow_trace_in_progress_did_not_finish(self):
        trace = load(FAULTS / "mlflow-usage-plain-key.json")
        trace["info"]["state"] = "IN_PROGRESS"
        assert figures(trace, "finished") == (False,)

    def test_a_langsmith_run_that_is_pending_did_not_finish(self):
        runs = load(FAULTS / "error-nan-data-frame.json")[1:]
        runs[-1] |= {"end_time": None, "outputs": None}
        assert figures(runs, "finished") == (False,)

    def test_agents_sdk_spans_without_their_agent_did_not_finish(self):
        kinds = [{"type": "response"}, {"type": "function", "name": "look"}]
        rows = [{"id": n, "parent_id": "agent", "span_data": data} for n, data in enumerate(kinds)]
        assert figures(rows, "finished") == (False,)


class TestCountedTwice:
    def test_a_whole_trace_exported_again_under_new_ids(self, saved):
        spans = [ROOT, *turn("root"), answer("root")]
        again = [
            s | {"span_id": s["span_id"] + "2", "parent_span_id": s["parent_span_id"] and "root2"}
            for s in spans
        ]
        assert saved(spans + again, "model_calls", "tools", "tokens") == (2, ["look"], 40)

    def test_a_span_exported_at_its_start_and_at_its_end(self, saved):
        assert saved([answer("root"), ROOT, ROOT | {"end_time": None}], "finished") == (True,)

    @pytest.mark.parametrize(
        ("second_id", "start_ms", "end_ms", "calls"),
        [("r1", 0, 103, 1), ("r2", 0, 100, 2), ("r1", 200, 300, 2)],
    )
    def test_one_response_at_one_time_is_one_call(self, saved, second_id, start_ms, end_ms, calls):
        spans = [
            span("a", "root", 0, 100, model(**{"gen_ai.response.id": "r1"}), name="chat"),
            span("b", "root", start_ms, end_ms, model(**{"gen_ai.response.id": second_id})),
        ]
        assert saved([ROOT, spans[0], spans[1] | {"name": "chat"}], "model_calls") == (calls,)

    def test_parallel_tools_that_share_their_milliseconds_are_two(self, saved):
        tools = [span(n, "root", 110, 200, tool("look"), name="look") for n in "ab"]
        assert saved([ROOT, turn("root")[0], *tools], "tools") == (["look", "look"],)

    @pytest.mark.parametrize("name", ["look", "mcp__depot__look", "depot.look", "look_mcp_depot"])
    def test_a_tool_seen_by_its_framework_an_mcp_client_and_the_server(self, saved, name):
        spans = [
            span("t", "root", 0, 90, tool(name)),
            span("list", "t", 1, 4, tool("tools/list", **{"mcp.method.name": "tools/list"})),
            span("client", "t", 5, 85, MCP, name="tools/call look"),
            span("POST", "client", 6, 84, kind="SERVER"),
            span("server", "POST", 7, 83, tool("look", **MCP), status=ERROR),
        ]
        assert saved([ROOT, *spans], "tools", "wasted") == ([name], 1)

    def test_an_mcp_server_that_began_a_trace_of_its_own(self, saved):
        server = span("s", None, 5, 85, tool("look", **MCP), trace_id="server")
        spans = [ROOT, span("t", "root", 0, 90, tool("depot_look")), server]
        assert saved(spans, "tools")[0] == ["depot_look"]

    def test_a_tool_that_calls_another_of_a_like_name_is_two(self, saved):
        spans = [span("a", "root", 0, 9, tool("cached_look")), span("b", "a", 1, 8, tool("look"))]
        assert saved([ROOT, *spans], "tools") == (["cached_look", "look"],)

    def test_three_conventions_side_by_side(self, saved):
        usage = {"llm.token_count.prompt": 10, "llm.token_count.completion": 5}
        spans = [
            span("a", "root", 0, 100, model()),
            span("b", "root", 1, 99, {"openinference.span.kind": "LLM"} | usage),
            span("c", "root", 2, 98, {"llm.request.type": "chat"} | usage),
        ]
        assert saved([ROOT, *spans], "model_calls", "tokens") == (1, 15)

    def test_of_two_instrumentors_the_one_that_saw_the_cache_stands(self):
        cached = model(910, **{"gen_ai.usage.cache_creation.input_tokens": 900})
        spans = [
            span("a", "root", 0, 100, cached, scope={"name": "framework"}),
            span("b", "root", 1, 99, model(10), scope={"name": "client"}),
        ]
        assert figures([ROOT, *spans], "model_calls", "tokens") == (1, 915)


class TestMissed:
    @pytest.mark.parametrize("key", ["gen_ai.operation.name", "llm.request.type"])
    def test_an_operation_of_ones_own_is_a_call_also_when_it_fails(self, saved, key):
        own = NAMED | {key: "ask_oracle"}
        usage = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
        spans = [
            span("a", "root", 0, 9, own, status=ERROR),
            span("b", "root", 10, 900, own | usage),
        ]
        assert saved([ROOT, *spans], "model_calls", "wasted", "tokens") == (2, 1, 15)

    def test_an_operation_of_ones_own_around_calls_is_none(self, saved):
        total = model(20) | NAMED | {"gen_ai.operation.name": "solve"}
        spans = [span("all", None, 0, 999, total), ROOT | {"parent_span_id": "all"}, answer("root")]
        assert figures(spans, "model_calls", "tokens") == (1, 25)

    @pytest.mark.parametrize(
        ("sent", "metadata"),
        [
            (10, {"anthropic": {"cacheCreationInputTokens": 900}}),
            (10, {"bedrock": {"usage": {"cacheWriteInputTokens": 900}}}),
            (10, {"anthropic": {"cacheCreationInputTokens": 895, "cacheReadInputTokens": 5}}),
            (
                910,  # version 6 has them in its count
                {
                    "anthropic": {
                        "usage": {
                            "input_tokens": 10,
                            "output_tokens": 1,
                            "cache_creation_input_tokens": 900,
                        }
                    }
                },
            ),
        ],
    )
    def test_vercels_cache_writes_count_once(self, saved, sent, metadata):
        attributes = {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.usage.inputTokens": sent,
            "ai.usage.outputTokens": 5,
            "ai.response.providerMetadata": json.dumps(metadata),
        }
        assert saved([span("m", None, 0, 9, attributes)], "tokens") == (915,)

    @pytest.mark.parametrize("key", ["output.value", "mlflow.spanOutputs"])
    def test_cache_writes_that_only_the_raw_response_holds(self, saved, key):
        usage = {"input_tokens": 10, "output_tokens": 5, "cache_creation_input_tokens": 900}
        attributes = model(**{key: json.dumps({"usage": usage})})
        assert saved([span("m", None, 0, 9, attributes)], "tokens") == (915,)

    def test_mlflows_spans_read_alike_when_exported_as_otlp(self):
        spans = [
            s | {"start_time": s["start_time_unix_nano"], "end_time": s["end_time_unix_nano"]}
            for s in load(FAULTS / "mlflow-usage-plain-key.json")["data"]["spans"]
        ]
        spans = [{key: value for key, value in s.items() if key != "status"} for s in spans]
        assert figures(as_otlp(spans), "tools", "tokens") == (["lock_depth"], 448)

    def test_a_sub_agent_with_usage_and_no_model_spans_is_not_nothing(self, saved):
        helper = span("helper", "t0", 120, 190, model(100) | AGENT)
        spans = [ROOT, *turn("root"), helper, answer("root")]
        assert saved(spans, "model_calls", "tokens") == (None, 145)

    def test_langfuses_own_attributes(self):
        attributes = {
            "langfuse.observation.type": "generation",
            "langfuse.observation.usage_details": '{"input": 4, "cache_read": 6, "output": 5}',
        }
        assert figures(as_otlp([span("m", None, 0, 9, attributes)]), "tokens") == (15,)


class TestNoStep:
    @pytest.mark.parametrize(
        "attributes",
        [
            {},
            {"http.request.method": "POST"},
            {"db.system": "redis", "gen_ai.operation.name": "chat"},
            {"gen_ai.request.temperature": 0.5},
        ],
    )
    def test_a_span_that_only_carries_the_models_name(self, saved, attributes):
        spans = [ROOT, span("auth", "root", 0, 5, NAMED | attributes), answer("root")]
        assert saved(spans, "model_calls", "tokens") == (1, 25)

    @pytest.mark.parametrize(("end_ms", "calls", "tokens"), [(2, 1, 25), (400, 2, None)])
    def test_a_span_typed_llm_without_usage_is_a_call_if_it_took_time(self, end_ms, calls, tokens):
        typed = span("Ollama.format", "root", 0, end_ms, {"mlflow.spanType": '"LLM"'})
        assert figures([ROOT, typed, answer("root")], "model_calls", "tokens") == (calls, tokens)

    @pytest.mark.parametrize(("first", "tools"), [(model(), []), (asking("alarm"), ["alarm"])])
    def test_a_guardrail_is_a_tool_only_if_a_model_asked_for_it(self, first, tools):
        check = tool("alarm", **{"output.value": '{"triggered": true}'})
        spans = [ROOT, span("m", "root", 0, 9, first), span("g", "root", 10, 20, check)]
        assert figures(spans, "tools") == (tools,)


class TestFalseFailures:
    @pytest.mark.parametrize(("flag", "wasted"), [("false", 0), ("true", 1)])
    def test_a_flag_as_text(self, flag, wasted):
        attributes = tool("look", **{"output.value": json.dumps({"isError": flag})})
        assert figures([span("t", None, 0, 9, attributes)], "wasted") == (wasted,)

    def test_a_data_frame_of_spans(self):
        rows = [ROOT, *turn("root"), answer("root")]
        rows = [
            {"name": s["name"], "context.span_id": s["span_id"], "parent_id": s["parent_span_id"]}
            | {"start_time": s["start_time"], "end_time": s["end_time"]}
            | {f"attributes.{key}": value for key, value in s["attributes"].items()}
            for s in rows
        ]
        columns = {"attributes.error.type", "attributes.llm.cost.total", "events"}.union(*rows)
        frame = [{column: row.get(column) or math.nan for column in columns} for row in rows]
        assert figures(frame, "tools", "wasted", "tokens", "finished") == (["look"], 0, 40, True)

    def test_a_data_frame_of_langsmith_runs_with_empty_counts(self):
        empty = dict.fromkeys(("total_tokens", "total_cost", "child_runs", "extra"), math.nan)
        runs = [run | empty for run in load(FAULTS / "error-nan-data-frame.json")]
        assert figures(runs, "wasted", "tokens") == (1, 301)

    def test_a_data_frame_of_agents_sdk_spans(self):
        rows = [{"id": "m", "span_data": {"type": "response"}, "error": math.nan}]
        assert figures(rows, "wasted", "finished") == (0, True)


def test_a_request_that_only_carries_the_calls_labels_is_no_call(saved):
    labels = NAMED | {"gen_ai.operation.name": "chat", "http.request.method": "POST"}
    call = span("m", "r", 10, 20, model() | labels, name="chat gpt-4o")
    root = span("r", None, 0, 90, AGENT)
    other = span("h", "r", 30, 50, labels, name="POST /audit")
    assert saved([root, call, other], "model_calls", "tokens") == (1, 15)
    failed_call = other | {"name": "chat gpt-4o", "status": ERROR}
    assert saved([root, call, failed_call], "model_calls", "wasted") == (2, 1)


@pytest.mark.parametrize(("node", "tool_ended"), [("agent", False), ("research_agent", True)])
def test_a_killed_graph_whose_node_is_labelled_as_an_agent(node, tool_ended):
    spans = [span("n", "gone", 0, 20, AGENT, name=node), span("m", "n", 5, 15, asking("find"))]
    if tool_ended:
        spans += [span("o", "gone", 20, 40, CHAIN), span("t", "o", 25, 35, tool("find"))]
    assert figures(spans, "finished") == (False,)
    spans += [span("p", "gone", 40, 60, AGENT, name=node), span("q", "p", 45, 55, model())]
    assert figures(spans, "finished") == (True,)


@pytest.mark.parametrize(("method", "calls"), [("_prepare", 1), ("get_tool_calls", 1), ("chat", 2)])
def test_a_models_helper_method_is_no_call_even_where_none_has_usage(method, calls):
    labelled = {"mlflow.spanType": '"LLM"'}
    spans = [
        span("r", None, 0, 90, {"mlflow.spanType": '"AGENT"'}),
        span("a", "r", 10, 20, labelled, name=f"Ollama.{method}"),
        span("b", "r", 30, 80, labelled, name="Ollama.chat"),
    ]
    assert figures(spans, "model_calls") == (calls,)


@pytest.mark.parametrize(
    "stated",
    [
        {"usage": json.dumps({"prompt_tokens": 9, "completion_tokens": 1})},
        {"token_usage": json.dumps({"input_tokens": 9, "output_tokens": 1})},
        {"usage.input_tokens": 9, "usage.output_tokens": 1},
        {"llm.usage.prompt_tokens": 9, "llm.usage.completion_tokens": 1},
    ],
)
def test_usage_under_a_plain_key(stated):
    call = span("m", None, 0, 10, {"gen_ai.operation.name": "chat"} | stated)
    assert figures([call], "tokens") == (10,)


@pytest.mark.parametrize(("other", "calls"), [("OpenAI-generation", 1), ("critic", 2)])
def test_a_generation_that_langfuses_client_wrapper_logs_too(other, calls):
    generation = {
        "type": "GENERATION",
        "traceId": "t",
        "parentObservationId": "r",
        "endTime": "2026-06-01T10:00:02Z",
        "usageDetails": {"input": 9, "output": 1},
    }
    observations = [
        {"id": "r", "traceId": "t", "type": "AGENT", "startTime": "2026-06-01T10:00:00Z"},
        generation | {"id": "a", "name": "writer", "startTime": "2026-06-01T10:00:01Z"},
        generation | {"id": "b", "name": other, "startTime": "2026-06-01T10:00:01.01Z"},
    ]
    assert figures(observations, "model_calls", "tokens") == (calls, 10 * calls)
