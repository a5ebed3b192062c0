"""What each field of a usage object means, in the APIs' and the tracers' spellings."""

_SPELLINGS = {
    "input": """input_tokens prompt_tokens request_tokens total_prompt_tokens inputTokens
        promptTokens promptTokenCount prompt_token_count input_token_count inputTokenCount
        total_input_tokens prompt_eval_count
        gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens gen_ai.aggregated_usage.input_tokens
        llm.token_count.prompt ai.usage.inputTokens ai.usage.promptTokens
        llm.usage.prompt_tokens usage.prompt_tokens usage.input_tokens""",
    "output": """output_tokens completion_tokens response_tokens total_completion_tokens
        outputTokens completionTokens candidatesTokenCount candidates_token_count
        output_token_count outputTokenCount total_output_tokens generation_token_count eval_count
        gen_ai.usage.output_tokens gen_ai.usage.completion_tokens
        gen_ai.aggregated_usage.output_tokens llm.token_count.completion ai.usage.outputTokens
        ai.usage.completionTokens llm.usage.completion_tokens usage.completion_tokens
        usage.output_tokens""",
    "total": """total_tokens totalTokens totalTokenCount total_token_count
        gen_ai.usage.total_tokens llm.usage.total_tokens llm.token_count.total
        ai.usage.totalTokens""",
    "cached": """cached_tokens cache_read flex_cache_read priority_cache_read cache_read_tokens
        cacheReadTokens cache_read_input_tokens cacheReadInputTokens cache_read_input_token_count
        cacheReadInputTokenCount cached_input_tokens cachedInputTokens cached_prompt_tokens
        cached_prompt_text_tokens num_cached_tokens total_cached_tokens
        prompt_cache_hit_tokens cachedContentTokenCount cached_content_token_count
        gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens
        llm.token_count.prompt_details.cache_read ai.usage.cachedInputTokens
        ai.usage.inputTokenDetails.cacheReadTokens gen_ai.usage.input_tokens.cached
        gen_ai.usage.details.cache_read_tokens cachedInputTokenCount""",
    "written": """cache_write_tokens cacheWriteTokens cache_creation flex_cache_creation
        priority_cache_creation cache_creation_tokens cache_creation_input_tokens
        cache_creation_input_token_count cacheWriteInputTokens cacheWriteInputTokenCount
        gen_ai.usage.cache_creation.input_tokens gen_ai.usage.cache_creation_input_tokens
        gen_ai.usage.cache_write.input_tokens llm.token_count.prompt_details.cache_write
        ai.usage.inputTokenDetails.cacheWriteTokens gen_ai.usage.input_tokens.cache_write
        gen_ai.usage.details.cache_write_tokens gen_ai.usage.cache_write_input_tokens""",
    "written_short": "ephemeral_5m_input_tokens ttl_30m_tokens",
    "written_1h": "ephemeral_1h_input_tokens",
    # Gemini keeps the first of these out of its output count, and the second out of its input.
    "thoughts": "thoughtsTokenCount thoughts_token_count total_thought_tokens",
    "tool_input": "toolUsePromptTokenCount tool_use_prompt_token_count total_tool_use_tokens",
    # Most servers count reasoning within the output. xAI counts it in the total alone.
    "reasoning": "reasoning_tokens reasoningTokens reasoning",
    # The rest are not counts.
    "input_details": """prompt_tokens_details prompt_token_details input_tokens_details
        input_token_details inputTokenDetails promptTokensDetails input_tokens_by_modality""",
    "output_details": """completion_tokens_details output_tokens_details output_token_details
        candidatesTokensDetails candidates_tokens_details output_tokens_by_modality""",
    "cached_details": "cacheTokensDetails cache_tokens_details cached_tokens_by_modality",
    "hosted_tools": "server_tool_use grounding_tool_count",
    "lifetimes": "cacheDetails",
    "iterations": "iterations",
    "speed": "speed",
    "region": "inference_geo",
    "tier": """service_tier serviceTier trafficType traffic_type openai.response.service_tier
        gen_ai.openai.response.service_tier""",
}

FIELD_BY_KEY = {key: field for field, keys in _SPELLINGS.items() for key in keys.split()}
CACHE_COUNTS = frozenset({"cached", "written", "written_short", "written_1h"})
COUNTS = CACHE_COUNTS | {"input", "output", "total", "thoughts", "tool_input", "reasoning"}
