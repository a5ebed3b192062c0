"""The words for a run's notes. Each note is one or more sentences, and ends in a full stop."""

from agentdiff_action.model.notes import Hint, Note, NoteKind

_SENTENCES: dict[NoteKind, str] = {
    "tokens-not-recorded": "Tokens are not recorded{extent}: {hint}.",
    "cost-not-recorded": "Cost is not recorded: {hint}.",
    "unknown-ending": (
        "A reply ended for an unknown reason{name}, which may be a failure, "
        "so wasted steps are not recorded."
    ),
    "latency-not-recorded": (
        "Latency is not recorded: save the run with `record`, or add a top-level `latency_ms`."
    ),
    "latency-left-out": "Latency is left out: {hint}.",
    "models-not-recorded": (
        "Model calls are not recorded, so neither are steps: instrument the model client too."
    ),
    "tools-not-recorded": (
        "Tool calls are not recorded, so neither are steps or wasted steps: {hint}."
    ),
    "failures-not-recorded": (
        "A tool that was asked for has no recorded result, so wasted steps are not recorded: "
        "check that the tool exists, and {hint}."
    ),
    "unlisted-calls": (
        "The run made model calls that its messages do not list, as sub-agents do, "
        "so its steps are not recorded: save its spans."
    ),
    "subagent-logs-missing": (
        "Sub-agents worked in log files of their own that are missing here, "
        "so this run's steps and tokens are too low, and are not compared."
    ),
    "recording-incomplete": "The recording is incomplete, so its totals are not recorded: {hint}.",
    "damaged-lines": (
        "{count} of the log's lines could not be read, so its steps are not recorded. "
        "The totals come from its result line."
    ),
    "several-traces": (
        "The file holds {count} unrelated traces, which are counted whole, as one run: "
        "`case-from` can split them."
    ),
    "earlier-turns": (
        "The messages include turns from before this run, and those are counted too: "
        "save the run's spans, or only its new messages."
    ),
    "ends-on-a-call": (
        "The messages end on a tool call or its result, and count as a finished run: "
        "say whether it finished with a top-level `finished`, or save it with `record`."
    ),
    "subagents-not-counted": "Sub-agents' steps are in files of their own, and are not counted.",
    "run-over-a-day": "The run lasts over a day: check its clocks, and that the file is one run.",
    "call-over-an-hour": "A model call lasts over an hour: check the run's clocks and time zones.",
    "crewai-totals-may-be-multiplied": (
        "If this crew's agents share one LLM object, CrewAI has multiplied its totals."
    ),
    "case-numbered": (
        "A test without a description of its own is paired by its place in the suite: "
        "give each test its own `description`."
    ),
    "crewai-total-divided": (
        "The agents share one LLM object, so CrewAI's token total was divided by their number."
    ),
    "inherited-events-left-out": (
        "The log was forked from another; the events that it inherited are not counted."
    ),
    "finished-ignored": "The top-level `finished` is ignored: it must be true or false.",
    "success-ignored": "The top-level `success` is ignored: it must be true or false.",
    "score-ignored": "The top-level `score` is ignored: it must be a finite number.",
}

_HINTS: dict[Hint | None, str] = {
    None: "see docs/formats.md in agentdiff-action",
    "save-usage": "save each response's `usage`, or the run's total as a top-level `usage`",
    "stream-without-usage": (
        "a stream reported no usage; set OpenAI's `stream_options.include_usage`, "
        "or LangChain's `stream_usage=True`"
    ),
    "span-stream-usage": "a streamed call needs `stream_usage=True`, or OpenAI's `include_usage`",
    "langchain-stream-usage": "when streaming, create the model with `stream_usage=True`",
    "autogen-stream-usage": "when streaming, set `include_usage` in the client's `stream_options`",
    "adk-version": "sessions hold `usageMetadata` from ADK 1",
    "agentdiff-total-tokens": "fill in `total_tokens`",
    "atif-metrics": "fill in `metrics` or `final_metrics`",
    "codex-token-counts": "keep the log's `token_count` events",
    "crewai-usage-empty": "`token_usage` is empty",
    "crewai-counter-reused": (
        "CrewAI's `successful_requests` does not match its messages, so its total is not this "
        "run's alone; give each agent a new LLM object for each run"
    ),
    "stream-closed-early": "a reply states its usage at its end, so read each one to the end",
    "reply-without-usage": "the server reported no usage; check whether it has an option for that",
    "reply-unreadable": (
        "a model's reply is missing, damaged or of an unknown API; save the agent's spans"
    ),
    "tools-in-text": (
        "the model asks for tools in plain text; use native tool calls, or save the agent's spans"
    ),
    "results-in-text": "that its result goes back as a tool's message, not as plain text",
    "untapped-program": (
        "an agent program such as Claude Code or Codex ran where no tap reaches; "
        "record with `--proxy`"
    ),
    "model-websocket": "a model was called over a WebSocket; switch the client to HTTP",
    "unknown-api": "a call in an unknown API reported usage; compare the agent's traces instead",
    "messages-lost": "the recorder stalled or lost messages; record again",
    "unreadable-tunnel": (
        "the proxy could not read a connection to a model's host; "
        "let the client trust `SSL_CERT_FILE`, or name the host with `--proxy-host`"
    ),
    "outlived-command": "the command ended during a model call; let it wait for what it starts",
    "request-unreadable": "that the recording keeps the requests' bodies",
    "calls-differ": (
        "a request repeats other tool calls than the reply before it held; save the agent's spans"
    ),
    "unread-count": (
        "a reply's usage has a figure that could not be accounted for{name}; "
        "a newer release may read it"
    ),
    "no-rate": "a part of a call has no listed rate{name}; rates for tokens can be set in `prices`",
    "opencode-step-finish": "let the run end, as a call's usage comes with its `step-finish`",
    "unknown-content": "a reply holds content of an unknown type; save the agent's spans",
    "calls-in-text": "the model asks for tools in plain text; save the agent's spans",
    "calls-beside-messages": "they are listed apart from the messages; save the whole history",
    "instrument-framework": "instrument the agent framework as well as the model client",
    "atif-tool-calls": "have the agent write `tool_calls`",
    "harbor-trajectory": "use an agent that writes `agent/trajectory.json`",
    "inner-calls": "the harness does not see inside the agent, so run it under `record`",
    "crewai-version": "CrewAI saves them from version 1",
    "langfuse-tool-type": "keep the model's output in the trace, or give tools the type TOOL",
    "cached-reply": "a reply came from the harness's own cache, so run it with that cache off",
    "runs-share-no-clock": "the file's runs share no clock",
    "crash-without-time": "a history does not say when it crashed",
    "times-out-of-order": (
        "the times contradict the order of the messages, so check the clocks and time zones"
    ),
    "mixed-time-zones": "some times have a zone and some have none; write them all in UTC",
    "span-never-ended": "the span of the run, or of its last call, never ended",
    "span-ends-before-start": "a span ends before it starts, so check the clocks and time zones",
    "span-outside-parent": (
        "a span lies far outside its parent, so check the clocks and time zones"
    ),
    "span-mixed-zones": "some times have no zone and lie far from the rest; write all with a zone",
    "span-without-time": "some spans have no readable time; write ISO 8601 or epoch times",
}


def note_text(note: Note) -> str:
    """Return a note as one or more sentences."""
    extent = f" for {note.count} of {note.out_of} model calls" if note.out_of else ""
    name = f" (`{note.name}`)" if note.name else ""
    hint = _HINTS[note.cure].format(name=name)
    return _SENTENCES[note.kind].format(count=note.count, extent=extent, name=name, hint=hint)
