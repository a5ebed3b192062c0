"""A scripted agent's HTTP exchanges, in each model API's own words."""

import base64
import json
import struct
import zlib
from datetime import UTC, datetime

from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_log import CallLog

EPOCH_MS = 1_780_000_000_000
HEADERS = {"Authorization": "Bearer SECRET", "Cookie": "session=SECRET"}
MODEL = "small-1"
INSTRUCTIONS = "Keep the SECRET ledger."
PROMPT = "Where is the SECRET parcel?"
TOOLS = [
    {"name": "find", "description": "Finds a SECRET."},
    {"name": "weigh"},
    {"name": "delegate"},
]
# Each turn's calls, as (name, arguments, result). The second call fails.
SCRIPT = [
    [("find", {"id": "SECRET-1"}, "In the SECRET depot."), ("weigh", {}, "Error: no SECRET scale")],
    [("weigh", {}, "Two SECRET kilos.")],
    [],
]
INPUT_TOKENS, OUTPUT_TOKENS = 100, 7


def exchange(url, request, response, status=200, at=0, **fields):
    """A call that starts at second `at` and takes half of one."""
    request, response = (
        body if isinstance(body, bytes) else json.dumps(body).encode()
        for body in (request, response)
    )
    times = {"start_ms": EPOCH_MS + at * 1000, "end_ms": EPOCH_MS + at * 1000 + 500}
    return Exchange(
        url=url, request_body=request, status=status, response_body=response, **times | fields
    )


def run_of(exchanges, *ignore_models, unfinished=False):
    log = CallLog(ignore_models)
    for each in exchanges:
        log.add(each)
    return log.run("test", unfinished=unfinished)


def path_of(run):
    """The steps in a word each: `M` for a model call, and `!` after one that failed."""
    names = ("M" if step.kind == "model" else step.name for step in run.steps)
    marks = ("!" if step.failed else "" for step in run.steps)
    return " ".join(name + mark for name, mark in zip(names, marks, strict=True))


def events(*items):
    lines = (item if isinstance(item, str) else json.dumps(item) for item in items)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def frame(kind, payload, message_type="event"):
    fields = {f":{message_type}-type": kind, ":message-type": message_type}
    headers = b"".join(
        bytes([len(name)])
        + name.encode()
        + b"\x07"
        + struct.pack(">H", len(value))
        + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def chunk_frames(items):
    """How Bedrock's InvokeModel wraps a model's own events."""
    encoded = (base64.b64encode(json.dumps(item).encode()).decode() for item in items)
    return b"".join(frame("chunk", {"bytes": text}) for text in encoded)


def _halves(arguments):
    text = json.dumps(arguments)
    return text[:1], text[1:]


# Each API is a function of the turns so far and of the reply's calls, all as (id, name,
# arguments, result). It returns the address, the request, the whole reply and its stream.


def openai_chat(history, calls):
    def message(calls):
        listed = [
            {"id": key, "function": {"name": name, "arguments": json.dumps(arguments)}}
            for key, name, arguments, _ in calls
        ]
        return {"role": "assistant", "content": "SECRET", "tool_calls": listed}

    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": PROMPT}]
    for turn in history:
        messages.append(message(turn))
        messages += [{"role": "tool", "tool_call_id": c[0], "content": c[3]} for c in turn]
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    pieces = []
    for index, (key, name, arguments, _) in enumerate(calls):
        pieces.append({"index": index, "id": key, "function": {"name": name}})
        pieces += [{"index": index, "function": {"arguments": h}} for h in _halves(arguments)]
    deltas = [{"content": "SECRET"}, *({"tool_calls": [piece]} for piece in pieces)]
    stream = events(
        *({"model": MODEL, "choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": usage},
        "[DONE]",
    )
    return (
        "https://api.openai.com/v1/chat/completions",
        {"model": "small", "messages": messages, "tools": TOOLS},
        {"model": MODEL, "choices": [{"message": message(calls)}], "usage": usage},
        stream,
    )


def openai_responses(history, calls):
    def items(calls):
        return [
            {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(args)}
            for key, name, args, _ in calls
        ]

    sent = [{"role": "user", "content": PROMPT}]
    for turn in history:
        sent += items(turn)
        sent += [{"type": "function_call_output", "call_id": c[0], "output": c[3]} for c in turn]
    head = {"id": f"resp_{len(history)}", "object": "response", "model": MODEL}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    whole = head | {"status": "completed", "output": items(calls), "usage": usage}
    stream = events(
        {"type": "response.created", "response": head | {"status": "in_progress"}},
        *({"type": "response.output_item.done", "item": item} for item in items(calls)),
        {"type": "response.completed", "response": whole},
    )
    request = {"model": "small", "instructions": INSTRUCTIONS, "input": sent, "tools": TOOLS}
    return "https://api.openai.com/v1/responses", request, whole, stream


def stored_responses(history, calls):
    url, request, whole, stream = openai_responses(history, calls)
    if history:
        request["previous_response_id"] = f"resp_{len(history) - 1}"
        request["input"] = request["input"][-len(history[-1]) :]
    return url, request, whole, stream


def anthropic(history, calls, wrap=lambda items: events(*items)):
    def uses(calls):
        return [{"type": "tool_use", "id": c[0], "name": c[1], "input": c[2]} for c in calls]

    messages = [{"role": "user", "content": PROMPT}]
    for turn in history:
        results = [{"type": "tool_result", "tool_use_id": c[0], "content": c[3]} for c in turn]
        messages.append({"role": "assistant", "content": uses(turn)})
        messages.append({"role": "user", "content": results})
    head = {"type": "message", "role": "assistant", "model": MODEL}
    usage = {"input_tokens": INPUT_TOKENS - 60, "cache_read_input_tokens": 60, "output_tokens": 1}
    items = [{"type": "message_start", "message": head | {"content": [], "usage": usage}}]
    for index, use in enumerate(uses(calls)):
        opening = use | {"input": {}}
        items.append({"type": "content_block_start", "index": index, "content_block": opening})
        for half in _halves(use["input"]):
            delta = {"type": "input_json_delta", "partial_json": half}
            items.append({"type": "content_block_delta", "index": index, "delta": delta})
    output = {"output_tokens": OUTPUT_TOKENS}
    items += [{"type": "message_delta", "usage": output}, {"type": "message_stop"}]
    return (
        "https://api.anthropic.com/v1/messages?beta=true",
        {"model": "small", "system": INSTRUCTIONS, "messages": messages, "tools": TOOLS},
        head | {"content": uses(calls), "usage": usage | output},
        wrap(items),
    )


def anthropic_on_bedrock(history, calls):
    _, request, whole, stream = anthropic(history, calls, chunk_frames)
    del request["model"]
    url = f"https://bedrock-runtime.eu-west-1.amazonaws.com/model/{MODEL}/invoke"
    return url, request | {"anthropic_version": "bedrock-2023-05-31"}, whole, stream


def gemini(history, calls):
    def content(calls):
        parts = [{"functionCall": {"name": name, "args": args}} for _, name, args, _ in calls]
        return {"role": "model", "parts": parts}

    def chunk(calls, output_tokens, **end):
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": output_tokens}
        candidates = [{"content": content(calls), **end}]
        return {"candidates": candidates, "usageMetadata": usage, "modelVersion": MODEL}

    contents = [{"role": "user", "parts": [{"text": PROMPT}]}]
    for turn in history:
        parts = [{"functionResponse": {"name": c[1], "response": {"result": c[3]}}} for c in turn]
        contents += [content(turn), {"role": "user", "parts": parts}]
    instructions = {"parts": [{"text": INSTRUCTIONS}]}
    return (
        "https://generativelanguage.googleapis.com/v1beta/models/small:generateContent?key=SECRET",
        {"systemInstruction": instructions, "contents": contents, "tools": TOOLS},
        chunk(calls, OUTPUT_TOKENS, finishReason="STOP"),
        events(chunk(calls[:1], 1), chunk(calls[1:], OUTPUT_TOKENS, finishReason="STOP")),
    )


def bedrock(history, calls):
    def message(calls):
        uses = [{"toolUse": {"toolUseId": c[0], "name": c[1], "input": c[2]}} for c in calls]
        return {"role": "assistant", "content": uses}

    messages = [{"role": "user", "content": [{"text": PROMPT}]}]
    for turn in history:
        results = [{"toolResult": {"toolUseId": c[0], "content": [{"text": c[3]}]}} for c in turn]
        messages += [message(turn), {"role": "user", "content": results}]
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
    stream = frame("messageStart", {"role": "assistant"})
    for index, (key, name, arguments, _) in enumerate(calls):
        place = {"contentBlockIndex": index}
        start = {"toolUse": {"toolUseId": key, "name": name}}
        stream += frame("contentBlockStart", place | {"start": start})
        for half in _halves(arguments):
            stream += frame("contentBlockDelta", place | {"delta": {"toolUse": {"input": half}}})
    stream += frame("messageStop", {"stopReason": "end_turn"}) + frame("metadata", {"usage": usage})
    arn = f"arn%3Aaws%3Abedrock%3Aeu-west-1%3ASECRET%3Ainference-profile%2F{MODEL}"
    return (
        f"https://bedrock-runtime.eu-west-1.amazonaws.com/model/{arn}/converse",
        {"system": [{"text": INSTRUCTIONS}], "messages": messages, "toolConfig": {"tools": TOOLS}},
        {"output": {"message": message(calls)}, "stopReason": "end_turn", "usage": usage},
        stream,
    )


def ollama(history, calls):
    _, request, _, _ = openai_chat(history, calls)
    for message in request["messages"]:
        message.pop("tool_call_id", None)
        for call in message.get("tool_calls", []):
            del call["id"]
    listed = [{"function": {"name": name, "arguments": args}} for _, name, args, _ in calls]
    head = {"model": MODEL, "created_at": "2026-06-01T08:00:00Z"}
    said = {"message": {"role": "assistant", "tool_calls": listed}, "done": False}
    end = {"done": True, "prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}
    lines = [{"done": False}, said, end]
    stream = "".join(json.dumps(head | line) + "\n" for line in lines).encode()
    return "http://127.0.0.1:8080/api/chat", request, head | said | end, stream


def cohere(history, calls):
    _, request, chat, _ = openai_chat(history, calls)
    message = chat["choices"][0]["message"]
    billed = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage = {"billed_units": billed, "tokens": {"input_tokens": 700, "output_tokens": 20}}
    end = {"finish_reason": "TOOL_CALL" if calls else "COMPLETE", "usage": usage}
    items = [{"type": "message-start", "delta": {"message": {"tool_calls": []}}}]
    for index, (key, name, arguments, _) in enumerate(calls):
        pieces = [("start", {"id": key, "function": {"name": name, "arguments": ""}})]
        pieces += [("delta", {"function": {"arguments": half}}) for half in _halves(arguments)]
        items += [
            {
                "type": f"tool-call-{kind}",
                "index": index,
                "delta": {"message": {"tool_calls": piece}},
            }
            for kind, piece in pieces
        ]
    stream = events(*items, {"type": "message-end", "delta": end})
    return (
        "https://api.cohere.com/v2/chat",
        request | {"model": MODEL},
        end | {"message": message},
        stream,
    )


def cohere_v1(history, calls):
    def listed(calls):
        return [{"name": name, "parameters": arguments} for _, name, arguments, _ in calls]

    def results(calls):
        outputs = [{"error" if "Error" in c[3] else "text": c[3]} for c in calls]
        return [{"call": c, "outputs": [o]} for c, o in zip(listed(calls), outputs, strict=True)]

    turns = [{"role": "USER", "message": PROMPT}]
    for turn in history:
        turns.append({"role": "CHATBOT", "tool_calls": listed(turn)})
        turns.append({"role": "TOOL", "tool_results": results(turn)})
    latest = {key: value for key, value in turns.pop().items() if key != "role"}
    request = {"model": MODEL, "preamble": INSTRUCTIONS, "chat_history": turns, "tools": TOOLS}
    billed = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    whole = {"generation_id": "g", "text": "SECRET", "tool_calls": listed(calls)}
    whole |= {"finish_reason": "COMPLETE", "meta": {"billed_units": billed}}
    lines = [
        {"event_type": "stream-start", "generation_id": "g"},
        {"event_type": "text-generation", "text": "SECRET"},
        {"event_type": "stream-end", "finish_reason": "COMPLETE", "response": whole},
    ]
    stream = "".join(json.dumps(line) + "\n" for line in lines).encode()
    return "https://api.cohere.com/v1/chat", request | latest, whole, stream


def gemini_interactions(history, calls):
    def steps(calls):
        return [
            {"type": "function_call", "id": c[0], "name": c[1], "arguments": c[2]} for c in calls
        ]

    sent = [{"type": "user_input", "content": [{"type": "text", "text": PROMPT}]}]
    for turn in history:
        sent += steps(turn)
        sent += [{"type": "function_result", "call_id": c[0], "result": c[3]} for c in turn]
    head = {"id": f"v1_{len(history)}", "object": "interaction", "model": MODEL}
    usage = {"total_input_tokens": INPUT_TOKENS, "total_output_tokens": OUTPUT_TOKENS - 2}
    usage |= {"total_thought_tokens": 2, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    end = head | {"status": "requires_action" if calls else "completed", "usage": usage}
    items = [{"event_type": "interaction.created", "interaction": head | {"status": "in_progress"}}]
    for index, step in enumerate(steps(calls)):
        items.append({"event_type": "step.start", "index": index, "step": step | {"arguments": {}}})
        for half in _halves(step["arguments"]):
            delta = {"type": "arguments_delta", "arguments": half}
            items.append({"event_type": "step.delta", "index": index, "delta": delta})
    return (
        "https://generativelanguage.googleapis.com/v1beta/interactions",
        {"model": "small", "system_instruction": INSTRUCTIONS, "input": sent, "tools": TOOLS},
        end | {"steps": steps(calls)},
        events(*items, {"event_type": "interaction.completed", "interaction": end}),
    )


APIS = [
    openai_chat,
    openai_responses,
    stored_responses,
    anthropic,
    anthropic_on_bedrock,
    gemini,
    bedrock,
    ollama,
    cohere,
    cohere_v1,
    gemini_interactions,
]


def scripted(api, script=SCRIPT, *, streamed=False, start=0, call_id="call_{turn}_{place}"):
    """An exchange for each turn, a second apart."""
    history, exchanges = [], []
    for turn, listed in enumerate(script):
        calls = [(call_id.format(turn=turn, place=p), *call) for p, call in enumerate(listed)]
        url, request, whole, stream = api(history, calls)
        exchanges.append(exchange(url, request, stream if streamed else whole, at=start + turn))
        history.append(calls)
    return exchanges


def har(calls, content=lambda body: {"text": body.decode()}, method="POST"):
    headers = [{"name": name, "value": value} for name, value in HEADERS.items()]
    entries = [
        {
            "startedDateTime": datetime.fromtimestamp(call.start_ms / 1000, UTC).isoformat(),
            "time": call.end_ms - call.start_ms,
            "request": {
                "method": method,
                "url": call.url,
                "headers": headers,
                "postData": {"text": call.request_body.decode()},
            },
            "response": {
                "status": call.status,
                "headers": [
                    {"name": n.title(), "value": v} for n, v in call.response_headers.items()
                ],
                "content": content(call.response_body),
            },
        }
        for call in calls
    ]
    return {"log": {"version": "1.2", "entries": entries}}


def cassette(calls, reply=lambda body: {"body": {"string": body.decode()}}, key="interactions"):
    headers = {name: [value] for name, value in HEADERS.items()}
    interactions = [
        {
            "request": {
                "method": "POST",
                "uri": call.url,
                "headers": headers,
                "body": call.request_body.decode(),
            },
            "response": {
                "status": {"code": call.status},
                "headers": {name.title(): [value] for name, value in call.response_headers.items()},
            }
            | reply(call.response_body),
        }
        for call in calls
    ]
    return {key: interactions, "version": 1}
