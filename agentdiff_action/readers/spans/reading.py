"""Spans → `Run`s: one for the whole file, or with `case-from` one for each trace."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run
from agentdiff_action.readers.case_from import named
from agentdiff_action.readers.format import DOCS_POINTER
from agentdiff_action.readers.measure import (
    NOTHING_REPORTED,
    MissingData,
    ReportedTotals,
    counted_tokens,
    is_answer_tool,
    measure,
)
from agentdiff_action.readers.spans.clocks import align_clocks, clock_fault
from agentdiff_action.readers.spans.duplicates import collapse_duplicates
from agentdiff_action.readers.spans.ending import (
    ended_in_error,
    never_ended,
    outage_at_end,
    stopped_in_mid_turn,
)
from agentdiff_action.readers.spans.kinds import settle_kinds
from agentdiff_action.readers.spans.reported_totals import unlisted_tokens, wrappers_tokens
from agentdiff_action.readers.spans.span import RequestedTool, Span, link
from agentdiff_action.readers.spans.span_steps import asked_without_span, ordered_calls, to_steps
from agentdiff_action.readers.spans.traces import Trace, separate_runs

_NO_CALLS = MissingData(model_calls=True, tool_calls=True)


def read_spans(
    found: Iterable[Span], *, reported: ReportedTotals = NOTHING_REPORTED, advice: str = ""
) -> list[Run]:
    """Return a run for each trace if the spans name their cases, else one for them all.

    `reported` is of the whole file, and `advice` the format's hint for spans that hold no call.
    """
    spans = link(found)
    align_clocks(spans)
    settle_kinds(spans)
    collapse_duplicates(spans)
    traces = separate_runs(spans)
    if any(trace.case for trace in traces):
        runs = [trace for trace in traces if trace.has_calls or _is_run_without_calls(trace)]
        if len(runs) > 1:
            return [named(_run(trace.spans, NOTHING_REPORTED), trace.case) for trace in runs]

    runs = [trace for trace in traces if trace.has_calls]
    if not runs and not any(span.failed and span.kind == "agent" for span in spans):
        hint = advice or "turn on GenAI, OpenInference, OpenLLMetry or Vercel AI instrumentation"
        extent = "1 span" if len(spans) == 1 else f"{len(spans)} spans"
        raise TraceError(
            f"holds {extent} and no recognisable model or tool call; {hint} ({DOCS_POINTER})"
        )
    notes = [Note(kind="several-traces", count=len(runs))] if len(runs) > 1 else []
    runs = runs or traces
    whole = _run([span for trace in runs for span in trace.spans], reported, notes)
    return [named(whole, runs[0].case)]


def _is_run_without_calls(trace: Trace) -> bool:
    """Return whether a trace without calls is still a case's run.

    A case whose agent crashed at once must not drop out of the comparison.
    """
    root = trace.spans[0]
    crashed = root.failed and root.kind != "unknown"
    return bool(trace.case) and (crashed or any(span.kind == "agent" for span in trace.spans))


def _run(spans: list[Span], reported: ReportedTotals, notes: Sequence[Note] = ()) -> Run:
    calls = ordered_calls(spans)
    reported = replace(reported, interruption=outage_at_end(spans, calls))
    if not calls:
        unfinished = any(span.failed for span in spans)
        return measure([], reported=replace(reported, unfinished=unfinished), missing=_NO_CALLS)

    spanless = asked_without_span(calls)
    steps = to_steps(calls, spanless)
    missing = _missing_data(spans, calls, spanless)
    # Any cost in a span is a tracer's, from its own list of prices.
    tokens = reported.tokens or wrappers_tokens(spans)
    reported = replace(reported, tokens=tokens, cost_basis="sdk-estimate")
    if unlisted := unlisted_tokens(spans):
        missing = replace(missing, model_calls=True)
        if tokens:
            tokens = max(tokens, counted_tokens(steps) + unlisted)
            reported = replace(reported, tokens=tokens, tokens_are_final=True)

    is_open = never_ended(spans, calls)
    if is_open or ended_in_error(spans, calls) or stopped_in_mid_turn(spans, calls):
        reported = replace(reported, unfinished=True)
    if fault := clock_fault(spans):
        missing = replace(missing, clock=fault)
        reported = replace(reported, latency_ms=None)  # a platform takes it from these same times
    elif is_open:
        missing = replace(missing, clock="span-never-ended")
    elif any(span.start_ms is None and span.parent is None for span in calls):
        missing = replace(missing, clock="span-without-time")

    times_ms = [span.start_ms for span in spans if span.start_ms is not None]
    times_ms += [span.end_ms for span in spans if span.end_ms is not None]
    return measure(steps, times_ms=times_ms, reported=reported, missing=missing, notes=notes)


def _missing_data(
    spans: list[Span], calls: list[Span], spanless: dict[Span, list[RequestedTool]]
) -> MissingData:
    models = [span for span in calls if span.kind == "model"]
    # A tool that was asked for before a further turn was answered, whether or not it has a span.
    answered = models[:-1]
    unseen = [call for span in answered if span in spanless for call in spanless[span]]
    missing = MissingData(
        model_calls=not models,
        tool_results=not all(is_answer_tool(call.name) for call in unseen),
        usage_hint="span-stream-usage",
    )
    if len(models) < len(calls):
        return missing
    if not spanless and any(span.runs_tools for span in spans):
        return replace(missing, tool_calls=True, tools_hint="langfuse-tool-type")
    if any(span.wrote_call_as_text and not span.asked for span in answered):
        return replace(missing, tool_calls=True, tools_hint="instrument-framework")
    asked_unnamed = any(span.stopped_for_tools and not span.asked for span in answered)
    return replace(missing, tool_calls=asked_unnamed)
