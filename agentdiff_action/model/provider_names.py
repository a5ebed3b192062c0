"""The names that libraries give to model providers, for both the readers and the pricing."""

import re

# genai-prices' id for each provider, and how LiteLLM, Inspect, promptfoo and tracers spell it.
_OTHER_SPELLINGS = {
    "anthropic": "",
    "aws": "bedrock",
    "azure": "az azure_ai azure_openai azureai azureopenai",
    "cerebras": "",
    "cohere": "",
    "databricks": "",
    "deepseek": "",
    "fireworks": "fireworks_ai",
    "google": "gcp gemini vertex vertex_ai",
    "groq": "",
    "mistral": "",
    "moonshotai": "moonshot",
    "novita": "",
    "ollama": "ollama_chat",
    "openai": "",
    "openrouter": "",
    "perplexity": "",
    "together": "together_ai togetherai",
    "x-ai": "grok x_ai xai",
}
_PROVIDER_BY_SPELLING = {
    spelling: provider
    for provider, spellings in _OTHER_SPELLINGS.items()
    for spelling in (provider, *spellings.split())
}
_FRAMEWORK = re.compile(
    "lang(?:chain|graph)|litellm|crewai|llama_?index|autogen|agent|vercel", re.IGNORECASE
)


def canonical_provider(name: str) -> str:
    """Return a provider's id, such as "azure" for "azure_ai", or "" if the name is unknown."""
    return _PROVIDER_BY_SPELLING.get(name, "")


def is_framework(name: str) -> bool:
    """Return whether a trace names a framework where the provider's name belongs."""
    return _FRAMEWORK.search(name) is not None
