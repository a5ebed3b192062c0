"""`case-from` splits a file of spans into a run for each trace."""

import json

import pytest
from support import AGENT, ERROR, TRACES, load, model, save, span, tool
from support.span_files import OTEL_CONTAINERS, asking

from agentdiff_action.errors import TraceError
from agentdiff_action.readers.format import ReadOptions
from agentdiff_action.readers.read import read_file


def split(trace, field="case", key="tokens"):
    runs = read_file(save("trace.json", trace), ReadOptions(case_from=field))
    return sorted((run.case, getattr(run, key)) for run in runs)


def run(trace_id, sent, own=(), parent=None, **fields):
    """All runs take the same second, as when a harness runs them at once."""
    fields = {"trace_id": trace_id} | fields
    root = f"root{sent}"
    return [
        span(root, parent, 0, 1000, AGENT | dict(own), **fields),
        span(f"m{sent}", root, 1, 900, model(sent), **fields),
    ]


@pytest.mark.parametrize("container", OTEL_CONTAINERS)
@pytest.mark.parametrize(
    "naming",
    [
        lambda case: {"own": {"case": case}},
        lambda case: {"own": {"metadata": json.dumps({"case": case})}},
        lambda case: {"own": {"ai.telemetry.metadata.case": case}},
        lambda case: {"resource": {"case": case}},
    ],
)
def test_each_trace_is_a_run_and_those_of_one_name_are_repeats(container, naming):
    spans = run("1", 10, **naming("a")) + run("2", 20, **naming("b")) + run("3", 30, **naming("a"))
    assert split(container(spans)) == [("a", 15), ("a", 35), ("b", 25)]


def test_a_name_on_any_one_span_names_the_trace():
    spans = run("1", 10) + run("2", 20)
    spans[1]["attributes"]["eval.id"], spans[3]["attributes"]["eval.id"] = 7, 8
    assert split(spans, "eval.id") == [("7", 15), ("8", 25)]


@pytest.mark.parametrize("trace_id", ["t", None])
def test_roots_are_runs_within_a_suites_trace_and_without_trace_ids(trace_id):
    parent = trace_id and "suite"
    spans = [span("suite", None, 0, 5000)] if trace_id else []
    for sent, case in ((10, "a"), (20, "b"), (30, "a")):
        spans += run(trace_id, sent, {"case": case}, parent)
    assert split(spans) == [("a", 15), ("a", 35), ("b", 25)]
    assert split(spans, key="latency_ms") == [("a", 1000), ("a", 1000), ("b", 1000)]


def test_a_second_instrumentors_own_traces_are_no_runs():
    spans = run("1", 10, {"case": "a"}) + run("2", 20, {"case": "b"})
    spans += [span("Chat", None, 2, 899, model(sent), trace_id=f"x{sent}") for sent in (10, 20)]
    assert split(spans) == [("a", 15), ("b", 25)]


def test_calls_without_a_root_are_one_run_until_the_model_answers():
    calls = [asking("look"), tool("look"), model(), model()]
    spans = [
        span("s", None, n * 10, n * 10 + 9, call | {"case": "a"}, trace_id=str(n))
        for n, call in enumerate(calls)
    ]
    assert split(spans, key="step_count") == [("a", 1), ("a", 3)]


def test_only_the_cases_that_crashed_or_were_killed_did_not_finish():
    crashed = span("root", None, 0, 5, AGENT | {"case": "b"}, trace_id="2", status=ERROR)
    killed = span("m", "gone", 0, 5, asking("look", case="c"), trace_id="3")
    spans = [*run("1", 10, {"case": "a"}), crashed, killed]
    assert split(spans, key="finished") == [("a", True), ("b", False), ("c", False)]


@pytest.mark.parametrize(("own", "lack"), [({"case": "a"}, "1 of 2 lack"), ({}, "none has")])
def test_a_trace_without_the_field_is_refused(own, lack):
    with pytest.raises(TraceError, match=lack):
        split(run("1", 10, own) + run("2", 20))


def test_a_prompt_names_no_case():
    with pytest.raises(TraceError, match="may be a prompt"):
        split(run("1", 10, {"input.value": "Refund me"}), "input.value")


def test_langsmith_by_metadata():
    usage = {"usage_metadata": {"input_tokens": 10, "output_tokens": 5}}
    runs = [
        {"id": case, "trace_id": case, "run_type": "llm", "outputs": usage}
        | {"extra": {"metadata": {"case": case}}}
        for case in "ab"
    ]
    assert split(runs) == [("a", 15), ("b", 15)]


def test_mlflow_by_tag():
    trace = load(TRACES / "faults" / "mlflow-usage-plain-key.json")
    traces = [trace | {"info": trace["info"] | {"tags": {"case": case}}} for case in "ab"]
    assert split(traces) == [("a", 448), ("b", 448)]


def test_langfuse_by_a_field_of_the_trace():
    trace = load(TRACES / "faults" / "langfuse-generation-never-ended.json")
    traces = [trace | {"trace": {"sessionId": case}} for case in "ab"]
    assert split(traces, "sessionId", "model_calls") == [("a", 2), ("b", 2)]


def test_the_agents_sdk_by_the_traces_metadata():
    rows = []
    for case, error in (("a", {"message": "Max turns exceeded"}), ("b", None)):
        spans = [
            {"id": "task", "span_data": {"type": "custom", "name": "task"}},
            {"id": "turn", "parent_id": "task", "span_data": {"type": "custom", "name": "turn"}},
            {"id": "m", "parent_id": "turn", "span_data": {"type": "response"}},
        ]
        spans[1]["error"] = error
        rows.append({"object": "trace", "id": case, "metadata": {"case": case}})
        rows += [row | {"trace_id": case} for row in spans]
    assert split(rows, key="finished") == [("a", False), ("b", True)]
