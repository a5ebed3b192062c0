"""Model calls that are easy to misread, each whole and streamed, with its right figures.

The costs are worked out from the providers' list prices, in dollars a million tokens.
"""

import json
from typing import NamedTuple

from support.exchanges import chunk_frames, events, exchange

PROMPT = {"role": "user", "content": "Where is the parcel?"}
OPENAI = "http://api.openai.com/v1"
BEDROCK = "http://bedrock-runtime.us-east-1.amazonaws.com/model"
GEMINI = "http://generativelanguage.googleapis.com/v1beta"
GATEWAY = "http://llm.example.test/v1"


class Call(NamedTuple):
    url: str
    request: dict
    whole: dict
    stream: bytes
    headers: tuple | dict = ()


class Quirk(NamedTuple):
    calls: list[Call]
    right: dict  # as `inspect --json` has them, but for `cost`, which is in millionths
    note: str = ""

    def exchanges(self, streamed):
        return [
            exchange(
                call.url,
                call.request,
                call.stream if streamed else call.whole,
                at=at,
                response_headers=dict(call.headers),
            )
            for at, call in enumerate(self.calls)
        ]


def counts(sent=1000, received=100, **more):
    return {
        "prompt_tokens": sent,
        "completion_tokens": received,
        "total_tokens": sent + received,
    } | more


def tool_call(key, name):
    return {"id": key, "type": "function", "function": {"name": name, "arguments": '{"n": 1}'}}


def choice(*calls, ending="stop", **more):
    message = {
        "role": "assistant",
        "content": None if calls else "Here.",
        "tool_calls": list(calls),
    }
    return {"message": message | more, "finish_reason": ending}


def answered(*calls):
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "Ok."} for call in calls]
    return [PROMPT, choice(*calls)["message"], *results]


def chat(usage=None, choices=None, *, model="gpt-4o", base=OPENAI, messages=(PROMPT,), **request):
    choices = [choice()] if choices is None else choices
    head = {"object": "chat.completion", "model": model}
    chunks = []
    for index, each in enumerate(choices):
        pieces = [call | {"index": n} for n, call in enumerate(each["message"]["tool_calls"])]
        chunks.append({"index": index, "delta": each["message"] | {"tool_calls": pieces}})
        chunks.append({"index": index, "delta": {}, "finish_reason": each["finish_reason"]})
    usage = usage or counts()
    return Call(
        f"{base}/chat/completions",
        {"model": model, "messages": list(messages), **request},
        head | {"choices": choices, "usage": usage},
        events(*(head | {"choices": [c]} for c in chunks), head | {"choices": [], "usage": usage}),
    )


def responses(usage=None, output=(), *, model="gpt-4o", base=OPENAI, **more):
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100} | (usage or {})
    whole = {"object": "response", "status": "completed", "model": model, "output": list(output)}
    whole |= {"usage": usage} | more
    stream = events({"type": f"response.{whole['status']}", "response": whole})
    return Call(f"{base}/responses", {"model": model, "input": "Where?"}, whole, stream)


def messages(usage=None, *, start=None, delta=None, model="claude-haiku-4-5", ending="end_turn"):
    usage = {"input_tokens": 1000, "output_tokens": 100} | (usage or {})
    head = {"type": "message", "role": "assistant", "model": model, "content": []}
    stream = events(
        {
            "type": "message_start",
            "message": head | {"usage": start or usage | {"output_tokens": 1}},
        },
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": delta or usage},
    )
    whole = head | {"usage": usage, "stop_reason": ending}
    request = {"model": model, "messages": [PROMPT]}
    return Call("http://api.anthropic.com/v1/messages", request, whole, stream)


def generate(usage, model="gemini-2.5-flash", **candidate):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100} | usage
    candidate = {"content": {"parts": [{"text": "Here."}]}, "finishReason": "STOP"} | candidate
    whole = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
    request = {"contents": [{"parts": [{"text": "Where?"}]}]}
    return Call(f"{GEMINI}/models/{model}:generateContent", request, whole, events(whole))


def image():
    usage = {"input_tokens": 40, "output_tokens": 4160, "total_tokens": 4200}
    picture = {"b64_json": "AA=="}
    stream = events(
        {"type": "image_generation.partial_image", **picture},
        {"type": "image_generation.completed", "usage": usage, **picture},
    )
    request = {"model": "gpt-image-1", "prompt": "A parcel."}
    return Call(
        f"{OPENAI}/images/generations", request, {"data": [picture], "usage": usage}, stream
    )


def nova(usage):
    usage = {"inputTokens": 1000, "outputTokens": 100} | usage
    end = {"stopReason": "end_turn"}
    stream = [{"messageStart": {}}, {"messageStop": end}, {"metadata": {"usage": usage}}]
    whole = {"output": {"message": {"content": []}}, "usage": usage} | end
    url = f"{BEDROCK}/us.amazon.nova-pro-v1:0/invoke"
    return Call(url, {"messages": [PROMPT]}, whole, chunk_frames(stream))


def invoke(model, whole, *chunks):
    return Call(f"{BEDROCK}/{model}/invoke", {"prompt": "Where?"}, whole, chunk_frames(chunks))


def plain(url, request, whole):
    return Call(url, request, whole, events({"output": {}}, whole))


def cached(sent, cache):
    usage = counts(sent, 10, prompt_tokens_details={"cached_tokens": cache})
    return chat(usage, base=GATEWAY)


FIND, WEIGH = tool_call("a", "find"), tool_call("b", "weigh")
NO_INPUT = {"input_tokens": 0, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
ALL_CACHED = {"input_tokens": 0, "cache_read_input_tokens": 1000, "output_tokens": 100}
LLAMA_END = {"generation": ".", "generation_token_count": 100, "stop_reason": "stop"}
MISTRAL_END = {"outputs": [{"text": "Here.", "stop_reason": "stop"}]}
METERED = {"x-amzn-bedrock-input-token-count": "1000", "x-amzn-bedrock-output-token-count": "100"}
DECLINED = {"type": "message", "model": "claude-opus-4-5", "input_tokens": 500}
FALLBACK = {"type": "fallback_message", "input_tokens": 1000, "output_tokens": 100}
AZURE = "http://shop.openai.azure.com/openai/v1"
GPT_4O = 1000 * 2.5 + 100 * 10
HAIKU = 1000 * 1 + 100 * 5
TWO_INDEXES = chat(choices=[choice(FIND, FIND)])._replace(whole=chat(choices=[choice(FIND)]).whole)

QUIRKS = {
    # Counts.
    "invoke-model-cache": Quirk(
        [nova({"cacheReadInputTokenCount": 500})],
        {"tokens": 1600, "cost": 1000 * 0.8 + 500 * 0.2 + 100 * 3.2},
    ),
    "invoke-model-llama": Quirk(
        [
            invoke(
                "meta.llama3-8b-instruct-v1:0",
                LLAMA_END | {"prompt_token_count": 1000},
                {"generation": "Here", "prompt_token_count": 1000, "stop_reason": None},
                LLAMA_END,
            )
        ],
        {"tokens": 1100, "tools": []},
    ),
    "counts-in-headers": Quirk(
        [invoke("mistral.mistral-7b", MISTRAL_END, MISTRAL_END)._replace(headers=METERED)],
        {"tokens": 1100},
    ),
    "delta-with-no-fresh-input": Quirk(
        [messages(ALL_CACHED, start=NO_INPUT | {"input_tokens": 1000})],
        {"tokens": 1100, "cost": 1000 * 0.1 + 100 * 5},
    ),
    "delta-of-zeros": Quirk(
        [messages(delta=NO_INPUT | {"output_tokens": 100})], {"tokens": 1100, "cost": HAIKU}
    ),
    "delta-that-zeroes-the-cache": Quirk(
        [
            messages(
                {"cache_read_input_tokens": 500},
                delta=NO_INPUT | {"input_tokens": 1000, "output_tokens": 100},
            )
        ],
        {"tokens": 1600, "cost": HAIKU + 500 * 0.1},
    ),
    "cache-left-out-of-the-prompt": Quirk(
        [cached(320, 314), cached(310, 314), cached(300, 0)],
        {"tokens": 930 + 628 + 30, "cost": 930 * 2.5 + 628 * 1.25 + 30 * 10},
    ),
    "cache-in-the-total-alone": Quirk(
        [chat(counts(total_tokens=5196), base=GATEWAY)],
        {"tokens": 5196, "cost": None},
        "`total_tokens`",
    ),
    "reasoning-in-the-total-alone": Quirk(
        [chat(counts(total_tokens=1150, completion_tokens_details={"reasoning_tokens": 50}))],
        {"tokens": 1150, "cost": GPT_4O + 50 * 10},
    ),
    "geminis-hidden-reasoning": Quirk(
        [chat(counts(total_tokens=1150), model="gemini-2.5-flash", base=f"{GEMINI}/openai")],
        {"tokens": 1150, "cost": 1000 * 0.3 + 150 * 2.5},
    ),
    "harmless-fields": Quirk(
        [
            chat(
                counts(
                    new_tokens=0,
                    queue_time=0.04,
                    prompt_cache_miss_tokens=1000,
                    prompt_tokens_details={"system_tokens": 200, "audio_tokens": 0},
                    completion_tokens_details={"accepted_prediction_tokens": 9},
                )
            )
        ],
        {"tokens": 1100, "cost": GPT_4O},
    ),
    # Tool calls.
    "calls-in-further-choices": Quirk(
        [
            chat(choices=[choice(), choice(FIND), choice(WEIGH)]),
            chat(messages=answered(FIND, WEIGH)),
        ],
        {"tools": ["find", "weigh"], "wasted": 0},
    ),
    "an-unused-second-choice": Quirk(
        [chat(choices=[choice(FIND), choice(WEIGH)], n=2), chat(messages=answered(FIND))],
        {"tools": ["find"], "wasted": 0},
    ),
    "one-call-under-two-indexes": Quirk(
        [TWO_INDEXES, chat(messages=answered(FIND))], {"tools": ["find"], "wasted": 0}
    ),
    "more-calls-in-the-next-request": Quirk(
        [chat(choices=[choice(FIND)]), chat(messages=answered(FIND, WEIGH))],
        {"tools": None, "wasted": None, "tokens": 2200},
        "other tool calls",
    ),
    "a-tool-that-was-not-offered": Quirk(
        [
            chat(choices=[choice(FIND, WEIGH)], tools=[{"function": {"name": "find"}}]),
            chat(messages=answered(FIND, WEIGH)),
        ],
        {"tools": ["find", ""]},
    ),
    # Endings.
    "out-of-resources": Quirk(
        [chat(choices=[choice(ending="insufficient_system_resource")]), chat()],
        {"wasted": 1, "finished": True, "tokens": 2200},
    ),
    "no-choices": Quirk([chat(choices=[])], {"wasted": 1, "finished": False}),
    "failed-response": Quirk([responses(status="failed")], {"wasted": 1, "finished": False}),
    "broken-schema": Quirk([messages(ending="schema_enforcement_failed")], {"wasted": 1}),
    "unknown-ending": Quirk(
        [generate({}, finishReason="OTHER")], {"wasted": None, "tokens": 1100}, "`other`"
    ),
    # Stated costs.
    "cost-as-an-object": Quirk(
        [chat(counts(cost={"request_cost": 0.006, "total_cost": 0.007}))], {"cost": 7000}
    ),
    "cost-in-ticks": Quirk([chat(counts(cost_in_usd_ticks=70_000_000))], {"cost": 7000}),
    "cost-of-zero": Quirk([chat(counts(cost=0)), chat(counts(cost=0.007))], {"cost": 7000}),
    "a-free-model": Quirk([chat(counts(cost=0))], {"cost": 0}),
    "cost-of-one-call-only": Quirk([chat(counts(cost=0.007)), chat()], {"cost": 7000 + GPT_4O}),
    "cost-in-another-currency": Quirk(
        [chat(counts(cost={"currency": "EUR", "total_cost": 0.007}))],
        {"cost": None},
        "`total_cost`",
    ),
    # Rates.
    "image-output": Quirk(
        [
            generate(
                {"candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 90}]},
                "gemini-2.5-flash-image",
            )
        ],
        {"cost": 1000 * 0.3 + 10 * 2.5 + 90 * 30},
    ),
    "image-output-with-no-rate": Quirk(
        [chat(counts(completion_tokens_details={"image_tokens": 90}))],
        {"tokens": 1100, "cost": None},
        "`output_image_tokens`",
    ),
    "image-input": Quirk(
        [chat(counts(prompt_tokens_details={"image_tokens": 800}))], {"cost": GPT_4O}
    ),
    "audio-input": Quirk(
        [
            generate(
                {"promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 800}]},
                "gemini-2.0-flash",
            )
        ],
        {"cost": 200 * 0.1 + 800 * 0.7 + 100 * 0.4},
    ),
    "mistrals-audio": Quirk(
        [
            chat(
                counts(total_tokens=1475, prompt_tokens_details={"audio_tokens": 375}),
                model="voxtral-small-latest",
                base="http://api.mistral.ai/v1",
            )
        ],
        {"tokens": 1475, "cost": None},
        "`input_audio_tokens`",
    ),
    "anthropics-web-search": Quirk(
        [messages({"server_tool_use": {"web_search_requests": 2, "web_fetch_requests": 1}})],
        {"cost": HAIKU + 2 * 10_000},
    ),
    "openais-web-search": Quirk(
        [responses(output=[{"type": "web_search_call"}], model="gpt-5")],
        {"cost": 1000 * 1.25 + 100 * 10 + 10_000},
    ),
    "no-cached-rate": Quirk(
        [
            chat(
                counts(prompt_tokens_details={"cached_tokens": 900}),
                model="ft:gpt-4o-mini-2024-07-18:shop:labels:1",
            )
        ],
        {"cost": None},
        "`cached_tokens`",
    ),
    "twelve-hour-cache-writes": Quirk(
        [
            responses(
                {
                    "input_tokens_details": {
                        "cache_write_tokens": 900,
                        "cache_write_tokens_details": {"ttl_12h_tokens": 900, "ttl_30m_tokens": 0},
                    }
                }
            )
        ],
        {"tokens": 1100, "cost": None},
        "`ttl_12h_tokens`",
    ),
    "pinned-region": Quirk([messages({"inference_geo": "us"})], {"cost": None}, "`inference_geo`"),
    "global-region": Quirk([messages({"inference_geo": "global"})], {"cost": HAIKU}),
    "regional-endpoint": Quirk(
        [chat(base="http://eu.api.openai.com/v1")], {"cost": None}, "`regional_endpoint`"
    ),
    "priority-tier": Quirk(
        [messages({"service_tier": "priority"})], {"cost": None}, "`priority_tier`"
    ),
    "search-model": Quirk(
        [chat(model="gpt-4o-search-preview")],
        {"tokens": 1100, "cost": None},
        "`web_search_options`",
    ),
    "maps-grounding": Quirk(
        [generate({}, groundingMetadata={"groundingChunks": [{"maps": {"title": "Depot"}}]})],
        {"tokens": 1100, "cost": None},
        "`google_maps`",
    ),
    "images-api": Quirk([image()], {"tokens": 4200, "cost": 40 * 5 + 4160 * 40}),
    "reserved-capacity": Quirk([responses(service_tier="scale")], {"cost": None}, "`service_tier`"),
    "bedrocks-flex-tier": Quirk(
        [nova({})._replace(headers={"x-amzn-bedrock-service-tier": "flex"})],
        {"tokens": 1100, "cost": None},
        "`flex_tier`",
    ),
    "fallback-after-some-output": Quirk(
        [messages({"iterations": [DECLINED | {"output_tokens": 20}, FALLBACK]})],
        {"tokens": 1620, "cost": 500 * 5 + 20 * 25 + HAIKU},
    ),
    "fallback-before-any-output": Quirk(
        [messages({"iterations": [DECLINED | {"output_tokens": 0}, FALLBACK]})],
        {"tokens": 1600, "cost": None},
        "`fallback_message`",
    ),
    "azures-served-model": Quirk(
        [responses(base=AZURE)._replace(headers={"x-ms-served-model": "gpt-4.1-mini-2025-04-14"})],
        {"cost": 1000 * 0.4 + 100 * 1.6},
    ),
    "another-makers-model-on-azure": Quirk(
        [chat(model="deepseek-chat", base=AZURE)], {"cost": None}
    ),
    # Other APIs.
    "a-known-reply-to-an-unknown-request": Quirk(
        [chat()._replace(url=f"{GATEWAY}/ask", request={"model": "gpt-4o", "query": "Where?"})],
        {"tokens": 1100, "cost": GPT_4O},
    ),
    "unknown-api": Quirk(
        [
            chat(),
            plain(
                f"{GATEWAY}/generation",
                {"model": "qwen-plus", "input": {"text": "Where?"}},
                {"output": {"text": "Here."}, "usage": {"units_in": 9, "units_out": 2}},
            ),
        ],
        {"model_calls": 2, "tools": None, "tokens": None, "cost": None},
        "The recording is incomplete",
    ),
    "work-that-is-no-model-call": Quirk(
        [
            chat(),
            *(
                plain(
                    f"{GATEWAY}/{path}", {"model": model, "input": "a"}, body | {"usage": counts()}
                )
                for path, model, body in [
                    ("embeddings", "m", {}),
                    ("rerank", "m", {}),
                    ("moderations", "m", {}),
                    ("images/generations", "m", {}),
                    ("infer", "text-embedding-v3", {}),
                    ("infer", "m", {"data": [{"embedding": [0.5]}]}),
                ]
            ),
            plain(f"{GATEWAY}/log", {"model": "m", "usage": counts()}, {"usage": counts()}),
            plain(f"{GATEWAY}/search", {"query": "a"}, {"usage": {"credits": 1}}),
        ],
        {"model_calls": 1, "tools": [], "tokens": 1100, "cost": GPT_4O},
    ),
}


def body_of(call, streamed):
    return call.stream if streamed else json.dumps(call.whole).encode()
