"""Who serves an address, by the ids that genai-prices gives providers. The host is never kept."""

import re
from urllib.parse import SplitResult

_OLLAMA_PORT = ":11434"
_LOCAL_HOST = re.compile(r"localhost|127\.[\d.]+|::1?|0\.0\.0\.0")
_REGIONAL_HOST = re.compile(r"[a-z]{2}\.api\.(openai\.com|x\.ai)|api\.[a-z]{2}\.mistral\.ai")
_REGIONAL_VERTEX_HOST = re.compile(r"[\w-]+-aiplatform\.googleapis\.com|aiplatform\.\w+\.rep\..+")
_LISTED_BY_DOMAIN = {
    "anthropic.com": "anthropic",
    "claude.googleapis.com": "anthropic",
    "googleapis.com": "google",
    "openai.com": "openai",
    "openai.azure.com": "azure",
    "cognitiveservices.azure.com": "azure",
    "ai.azure.com": "azure",
    "api.cognitive.microsoft.com": "azure",
    "baseten.co": "baseten",
    "bigmodel.cn": "zhipuai",
    "cerebras.ai": "cerebras",
    "api.cloudflare.com": "cloudflare",
    "cohere.ai": "cohere",
    "cohere.com": "cohere",
    "databricks.com": "databricks",
    "azuredatabricks.net": "databricks",
    "deepseek.com": "deepseek",
    "fireworks.ai": "fireworks",
    "githubcopilot.com": "github-copilot",
    "groq.com": "groq",
    "minimax.io": "minimax",
    "minimaxi.com": "minimax",
    "mistral.ai": "mistral",
    "moonshot.ai": "moonshotai",
    "moonshot.cn": "moonshotai",
    "novita.ai": "novita",
    "openrouter.ai": "openrouter",
    "ai.cloud.ovh.net": "ovhcloud",
    "perplexity.ai": "perplexity",
    "together.ai": "together",
    "together.xyz": "together",
    "x.ai": "x-ai",
    "z.ai": "zai",
}
# These have no list prices, and serve others' models under names that do.
_UNLISTED_BY_DOMAIN = {
    "aliyuncs.com": "alibaba",
    "deepinfra.com": "deepinfra",
    "hyperbolic.xyz": "hyperbolic",
    "nebius.ai": "nebius",
    "nebius.com": "nebius",
    "api.nvidia.com": "nvidia",
    "ollama.com": "ollama",
    "sambanova.ai": "sambanova",
    "siliconflow.cn": "siliconflow",
    "siliconflow.com": "siliconflow",
}
_PROVIDER_BY_DOMAIN = _LISTED_BY_DOMAIN | _UNLISTED_BY_DOMAIN


def provider_at(address: SplitResult) -> str:
    """Return the provider's id, or nothing for an unknown gateway or local server."""
    if address.netloc.endswith(_OLLAMA_PORT):
        return "ollama"
    host = address.hostname or ""
    if "bedrock" in host and host.endswith((".amazonaws.com", ".api.aws")):
        return "aws"
    while host and host not in _PROVIDER_BY_DOMAIN:
        host = host.partition(".")[2]
    return _PROVIDER_BY_DOMAIN.get(host, "")


def is_local(address: SplitResult) -> bool:
    """Return whether an address is on this machine."""
    return _LOCAL_HOST.fullmatch(address.hostname or "") is not None


def has_regional_prices(address: SplitResult, model: str) -> bool:
    """Return whether an address pins a call to a region, which may cost more than list prices."""
    host = address.hostname or ""
    if _REGIONAL_VERTEX_HOST.fullmatch(host):
        return "claude" in model
    return _REGIONAL_HOST.fullmatch(host) is not None
