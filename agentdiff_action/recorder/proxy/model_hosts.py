"""Which hosts the proxy decrypts, as glob patterns for `host:port`."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from agentdiff_action.errors import SettingError

# Narrower than the domains of `providers.hosts`, which also serve storage and sign-in.
_MODEL_HOSTS = (
    "api.anthropic.com",
    "api.openai.com",
    "*.api.openai.com",
    "chatgpt.com",  # Codex, when it is signed in with a ChatGPT account
    "*.openai.azure.com",
    "*.services.ai.azure.com",
    "*.models.ai.azure.com",
    "*.cognitiveservices.azure.com",
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "aiplatform.googleapis.com",
    "*-aiplatform.googleapis.com",
    "bedrock-runtime*.amazonaws.com",
    "bedrock-*.api.aws",
    "ai-gateway.vercel.sh",
    "api.cerebras.ai",
    "api.cohere.ai",
    "api.cohere.com",
    "api.deepinfra.com",
    "api.deepseek.com",
    "api.fireworks.ai",
    "api.groq.com",
    "api.minimax.io",
    "api.mistral.ai",
    "api.moonshot.ai",
    "api.moonshot.cn",
    "api.perplexity.ai",
    "api.sambanova.ai",
    "api.together.ai",
    "api.together.xyz",
    "api.x.ai",
    "api.z.ai",
    "api.*githubcopilot.com",
    "dashscope*.aliyuncs.com",
    "gateway.ai.cloudflare.com",
    "integrate.api.nvidia.com",
    "models.github.ai",
    "ollama.com",
    "open.bigmodel.cn",
    "openrouter.ai",
    "router.huggingface.co",
)
_BASE_URL_VARIABLE = re.compile(
    r"(ANTHROPIC(_BEDROCK|_VERTEX|_FOUNDRY)?|AZURE|AZURE_OPENAI|CEREBRAS|CO|COHERE|DEEPSEEK"
    r"|FIREWORKS|GEMINI|GOOGLE_GEMINI|GOOGLE_VERTEX|GROQ|LITELLM|LITELLM_PROXY|LLM|MISTRAL|OLLAMA"
    r"|OPENAI|OPENROUTER|TOGETHER|XAI)_(BASE_URL|API_BASE|API_URL|ENDPOINT|HOST)"
    r"|AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
)
_HOST_PATTERN = re.compile(r"[a-z0-9_.:*-]+")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


def model_hosts(environment: Mapping[str, str], given_hosts: Sequence[str]) -> list[str]:
    """Return the known hosts, those in base-URL variables, and the given ones.

    Raises `SettingError` if a given one is no host.
    """
    patterns = [f"{host}:*" for host in _MODEL_HOSTS]
    for name, value in environment.items():
        if _BASE_URL_VARIABLE.fullmatch(name) and (pattern := _pattern_of(value)):
            patterns.append(pattern)
    for host in given_hosts:
        pattern = _pattern_of(host)
        if pattern is None:
            raise SettingError(
                "proxy-host takes one host each time, such as llm.example.com, "
                "llm.example.com:8443 or *.example.com"
            )
        patterns.append(pattern)
    return patterns


def _pattern_of(address: str) -> str | None:
    """Return the pattern for a URL, or for a host. A host with no port stands for all its ports."""
    address = address.strip()
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme, "*")
    except ValueError:
        return None
    host = (parts.hostname or "").rstrip(".")
    return f"{host}:{port}" if _HOST_PATTERN.fullmatch(host) else None
