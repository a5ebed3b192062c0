import pytest
from msgspec.structs import replace

from agentdiff_action.model.run import Usage
from agentdiff_action.providers import bedrock, openai_chat, openai_responses
from agentdiff_action.providers.usage import read_usage

COUNTS = {"input_tokens": 1000, "output_tokens": 50}
BY_LIFETIME = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200}


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(
            {
                "input_tokens": 300,
                "output_tokens": 50,
                "cache_read_input_tokens": 400,
                "cache_creation_input_tokens": 300,
                "cache_creation": BY_LIFETIME,
            },
            id="anthropic",
        ),
        pytest.param(
            COUNTS
            | {"input_token_details": {"cache_read": 400, "cache_creation": 0} | BY_LIFETIME},
            id="langchain",
        ),
        pytest.param(
            COUNTS
            | {
                "prompt_tokens_details": {
                    "cached_tokens": 400,
                    "cache_creation_tokens": 300,
                    "cache_creation_token_details": BY_LIFETIME,
                }
            },
            id="litellm",
        ),
        pytest.param(
            {
                "inputTokens": 300,
                "outputTokens": 50,
                "cacheReadInputTokens": 400,
                "cacheWriteInputTokens": 300,
                "cacheDetails": [
                    {"ttl": "1h", "inputTokens": 200},
                    {"ttl": "5m", "inputTokens": 100},
                ],
            },
            id="bedrock",
        ),
    ],
)
def test_cache_writes_are_told_apart_by_lifetime(block):
    assert read_usage(block) == Usage(
        total_tokens=1050,
        input_tokens=1000,
        output_tokens=50,
        cached_tokens=400,
        cache_write_tokens=300,
        cache_write_1h_tokens=200,
    )


@pytest.mark.parametrize(
    "cache",
    [
        {"gen_ai.usage.cache_read.input_tokens": 400, "gen_ai.usage.cache_write.input_tokens": 300},
        {"input_token_details": {"flex_cache_read": 400, "flex_cache_creation": 300}},
        {"input_token_details": {"priority_cache_read": 400, "priority_cache_creation": 300}},
        {"inputTokenDetails": {"cacheReadTokens": 400, "cacheWriteTokens": 300}},
        {"cache_read_input_token_count": 400, "cache_creation_input_token_count": 300},
    ],
)
def test_other_spellings_of_the_cache(cache):
    usage = read_usage(COUNTS | cache)
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (1000, 400, 300)


@pytest.mark.parametrize(
    ("fields", "tier"),
    [
        ({"service_tier": "batch"}, "batch"),
        ({"serviceTier": "flex"}, "flex"),
        ({"trafficType": "ON_DEMAND_PRIORITY"}, "priority"),
        ({"input_token_details": {"flex": 0, "flex_cache_read": 1000}}, "flex"),
        ({"openai.response.service_tier": "priority"}, "priority"),
        ({"service_tier": "fast"}, "fast"),
        ({"speed": "fast", "service_tier": "standard"}, "fast"),
        ({"speed": "standard", "service_tier": "batch"}, "batch"),
        ({"input_token_details": {"flex_cache_read": 400}}, "flex"),
        ({"service_tier": "default"}, "standard"),
        ({"service_tier": ["flex"]}, "standard"),
    ],
)
def test_the_service_tier(fields, tier):
    assert read_usage(COUNTS | fields).service_tier == tier


def test_a_tier_that_stands_beside_the_usage():
    replies = [
        openai_chat.read_reply({"usage": COUNTS, "service_tier": "flex"}),
        openai_responses.read_reply({"usage": COUNTS, "service_tier": "flex"}),
        bedrock.read_reply({"usage": COUNTS, "serviceTier": {"type": "flex"}}),
    ]
    assert [reply.usage.service_tier for reply in replies] == ["flex"] * 3


@pytest.mark.parametrize("total", [{}, {"totalTokenCount": 475}])
def test_geminis_tool_prompts_are_input_and_its_thoughts_output(total):
    block = {"promptTokenCount": 100, "toolUsePromptTokenCount": 300}
    block |= {"candidatesTokenCount": 5, "thoughtsTokenCount": 70}
    assert read_usage(block | total) == Usage(total_tokens=475, input_tokens=400, output_tokens=75)


def test_gemini_leaves_out_an_output_of_zero():
    block = {"promptTokenCount": 100, "thoughtsTokenCount": 70, "totalTokenCount": 170}
    assert read_usage(block) == Usage(total_tokens=170, input_tokens=100, output_tokens=70)


def test_a_compaction_is_billed_though_only_the_iterations_list_it():
    compaction = {"type": "compaction", "input_tokens": 10, "output_tokens": 900}
    iterations = [compaction | {"cache_read_input_tokens": 60_000}, {"type": "message"} | COUNTS]
    usage = read_usage(COUNTS | {"iterations": iterations, "service_tier": "priority"})
    assert replace(usage, iterations=()) == Usage(
        total_tokens=61_960,
        input_tokens=61_010,
        output_tokens=950,
        cached_tokens=60_000,
        service_tier="priority",
    )


@pytest.mark.parametrize(
    "iterations",
    [3, [], [{"type": "message"} | COUNTS], [{"type": "compaction", "total_tokens": 5}]],
)
def test_iterations_that_add_nothing_leave_the_counts(iterations):
    assert read_usage(COUNTS | {"iterations": iterations}).total_tokens == 1050


@pytest.mark.parametrize(
    ("fields", "cost_usd"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 0.25}}, 0.25),
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 5}, "is_byok": True}, 5.25),
        ({"cost": float("nan")}, None),
        ({}, None),
    ],
)
def test_a_stated_cost(fields, cost_usd):
    assert openai_chat.read_reply({"usage": COUNTS | fields}).cost_usd == cost_usd


@pytest.mark.parametrize(
    ("total", "reasoning"),
    [(330, 0), (644, 0), (370, 40), (684, 40), (730, 400), (None, 0)],
)
def test_a_cache_that_is_larger_than_the_prompt_is_added_whatever_the_total_holds(total, reasoning):
    block = {"prompt_tokens": 310, "completion_tokens": 20, "total_tokens": total}
    block["prompt_tokens_details"] = {"cached_tokens": 314}
    block["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    usage = read_usage(block)
    assert (usage.input_tokens, usage.output_tokens) == (624, 20 + reasoning)
