"""Times that cannot be true leave the latency unrecorded, and the steps in their order."""

from datetime import UTC, datetime, timedelta

import pytest
from support import AGENT, figures, model, save, span, tool
from support.span_files import OTEL_CONTAINERS

from agentdiff_action.readers.read import read_file

PATH = ["plan", "look", "book", "answer"]


def steps(shift_ms=0, **fields):
    """The tools are recorded by one clock, and the model calls by another."""
    calls = [
        span(name, "root", shift_ms + at_ms, shift_ms + at_ms + 900, model(), **fields)
        for name, at_ms in (("plan", 10), ("answer", 3000))
    ]
    for call in calls:
        call["attributes"]["gen_ai.request.model"] = call["name"]
    tools = [
        span(name, "root", at_ms, at_ms + 900, tool(name))
        for name, at_ms in (("look", 1000), ("book", 2000))
    ]
    return [*calls, *tools]


def path_and_latency(trace):
    (run,) = read_file(save("trace.json", trace))
    return [step.name for step in run.steps], run.latency_ms


@pytest.mark.parametrize("container", OTEL_CONTAINERS)
@pytest.mark.parametrize("resource", [{"service.name": "gateway"}, {}])
@pytest.mark.parametrize(("skew_ms", "latency_ms"), [(-90_000, None), (90_000, None), (-20, 3920)])
def test_a_service_whose_clock_is_off(container, resource, skew_ms, latency_ms):
    spans = [span("root", None, 0, 3910, AGENT), *steps(skew_ms, resource=resource)]
    assert path_and_latency(container(spans)) == (PATH, latency_ms)


@pytest.mark.parametrize("container", OTEL_CONTAINERS)
def test_work_that_waited_in_a_queue_has_its_latency(container):
    spans = [
        span("send", None, 0, 9, {"messaging.system": "rabbitmq"}, kind="PRODUCER"),
        span("work", "send", 90_000, 91_000, AGENT, resource={"service.name": "worker"}),
        span("m", "work", 90_001, 90_999, model(), resource={"service.name": "worker"}),
    ]
    assert figures(container(spans), "latency_ms") == (91_000,)


def written(nanoseconds, local_hours=None):
    moment = datetime.fromtimestamp(nanoseconds / 1e9, UTC)
    if local_hours is None:
        return moment.isoformat()
    return (moment + timedelta(hours=local_hours)).replace(tzinfo=None).isoformat()


@pytest.mark.parametrize(("hours", "latency_ms"), [(2, None), (-5, None), (5.75, None), (0, 3890)])
def test_calls_side_by_side_with_and_without_a_zone(hours, latency_ms):
    spans = steps()
    for row, local_hours in zip(spans, (None, None, hours, hours), strict=True):
        row["parent_span_id"] = None
        row |= {edge: written(row[edge], local_hours) for edge in ("start_time", "end_time")}
    assert path_and_latency(spans) == (PATH, latency_ms)


def test_starts_in_local_time_and_ends_in_utc_void_a_stated_latency_too():
    call = span("m", None, 0, 900)
    times = {"startTime": written(call["start_time"], -5), "endTime": written(call["end_time"])}
    trace = {"latency": 18_000.9, "observations": [{"id": "m", "type": "GENERATION", **times}]}
    latency_ms, notes = figures(trace, "latency_ms", "notes")
    assert latency_ms is None
    assert any("no zone" in note for note in notes)
