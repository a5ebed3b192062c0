"""How one run was read, for a person or as a line of JSON."""

import json

from msgspec import to_builtins

from agentdiff_action.model.run import Crash, Interruption, Run, Step
from agentdiff_action.reports.escaping import json_for_logs, printable
from agentdiff_action.reports.text import Paint, aligned
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, dollars, figure, tokens_and_time
from agentdiff_action.reports.wording.run_notes import note_text

_YES_NO = {True: "yes", False: "no", None: "not stated"}
_INTERRUPTIONS = {
    "provider-error": "the provider failed",
    "no-connection": "the provider could not be reached",
    "no-credit": "the account had no credit left",
    "harness-error": "the harness failed",
    "max-cost": "max-cost was reached",
}


def inspection_text(file: str, trace: Run, paint: Paint) -> str:
    steps = [(str(number), *_step(step)) for number, step in enumerate(trace.steps, 1)]
    tools = _tools(trace)
    names = [("case", trace.case), ("agent", trace.agent)]
    totals = [
        *((label, printable(name, 1000)) for label, name in names if name),
        ("model calls", figure("steps", trace.model_calls)),
        ("tool calls", NOT_RECORDED if tools is None else str(len(tools))),
        ("steps", figure("steps", trace.step_count)),
        ("wasted", figure("wasted", trace.wasted)),
        ("tokens", figure("tokens", trace.tokens)),
        ("latency", figure("latency", trace.latency_ms)),
        ("cost", dollars(trace.cost_usd) if trace.cost_usd else NOT_RECORDED),
        ("finished", _YES_NO[trace.finished]),
        *([("interrupted", _interruption(trace.interruption))] if trace.interruption else []),
        *([("crashed", _crash(trace.crash))] if trace.crash else []),
        ("success", _YES_NO[trace.success]),
        ("score", "not stated" if trace.score is None else f"{trace.score:g}"),
    ]
    lines = [
        *(
            paint(line, "error") if step.failed else line
            for line, step in zip(aligned(steps, right_aligned=(0, 3, 4)), trace.steps, strict=True)
        ),
        *aligned(totals, right_aligned=()),
        *(f"Note: {note_text(note)}" for note in trace.notes),
    ]
    title = f"{paint(printable(file, 1000), 'strong')} (format: {trace.format})"
    return "\n  ".join([title, *lines])


def inspection_json(file: str, trace: Run | str) -> str:
    """Return one line of JSON. For a file that could not be read, `trace` is the reason."""
    if isinstance(trace, str):
        return json_for_logs(json.dumps({"file": file, "error": f"{file} {trace}"}))
    fields = {
        "file": file,
        "format": trace.format,
        "case": trace.case or None,
        "agent": trace.agent or None,
        "model_calls": trace.model_calls,
        "tools": _tools(trace),
        "wasted": trace.wasted,
        "tokens": trace.tokens,
        "latency_ms": trace.latency_ms,
        "cost_usd": trace.cost_usd and round(trace.cost_usd, 9),
        "finished": trace.finished,
        "success": trace.success,
        "score": trace.score,
        "interruption": to_builtins(trace.interruption),
        "crash": to_builtins(trace.crash),
        "notes": [note_text(note) for note in trace.notes],
    }
    return json_for_logs(json.dumps(fields))


def _interruption(interruption: Interruption) -> str:
    status = f" (HTTP {interruption.status})" if interruption.status else ""
    return f"{_INTERRUPTIONS[interruption.reason]}{status}; comparisons leave this run out"


def _crash(crash: Crash) -> str:
    place = f" at {crash.location.path}:{crash.location.line}" if crash.location else ""
    return printable(crash.exception + place, 1000)


def _tools(trace: Run) -> list[str] | None:
    return (
        [step.name for step in trace.steps if step.kind == "tool"] if trace.tools_recorded else None
    )


def _step(step: Step) -> tuple[str, ...]:
    return step.kind, printable(step.name), *tokens_and_time(step), "failed" if step.failed else ""
