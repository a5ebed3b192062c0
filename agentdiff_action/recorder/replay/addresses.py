"""What a request's address says: whose it is, what it asks for, and the part that is compared."""

import re
from functools import lru_cache
from typing import Literal
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from msgspec import Struct

from agentdiff_action.providers.hosts import provider_at
from agentdiff_action.recorder.replay.store import digest_of

# A poll asks after a response that runs in the background. A "support" call has no step of its
# own, but the agent needs its reply, as with embeddings.
Purpose = Literal["poll", "support", "telemetry", "other"]

_PURPOSES: dict[Purpose, re.Pattern[str]] = {
    "poll": re.compile(r"/responses/resp_[^/]+(/cancel)?$"),
    "support": re.compile(
        r"/(embeddings|moderations|api/embed|input_tokens|count[-_]tokens(:rawPredict)?)$"
        r"|:(embedContent|batchEmbedContents|countTokens)$|/model/[^/]*embed[^/]*/invoke$"
    ),
    "telemetry": re.compile(r"/traces/ingest$"),
}
_MODEL_API_HOST = re.compile(
    r"api\.(?!cloudflare)|generativelanguage\.|[\w-]*aiplatform\.|bedrock|.*\.openai\.azure\."
    r"|openrouter\."
)
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_SECRET_PARAMETER = re.compile(r"(?i)key|token|secret|sig|credential|^code$|^x-amz-")
_MIN_EPHEMERAL_PORT = 32_768


class Address(Struct, frozen=True, kw_only=True):
    digest: str  # of the URL without credentials, or a port that the system picked
    operation: str  # the end of the path, which decides the form of the reply
    purpose: Purpose
    provider: str
    is_model_api: bool  # a host that serves models, and no tool's data
    is_loopback: bool


@lru_cache(maxsize=256)
def read_address(url: str) -> Address:
    """Return what can be told of a request from its URL alone."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        parts, host, port = urlsplit(""), "", None
    is_loopback = _LOOPBACK.fullmatch(host) is not None
    if is_loopback and (port or 0) >= _MIN_EPHEMERAL_PORT:
        port = None
    path = unquote(parts.path).rstrip("/")
    purposes = (purpose for purpose, pattern in _PURPOSES.items() if pattern.search(path))
    provider = provider_at(parts)
    return Address(
        digest=digest_of([f"{parts.scheme}://{host}:{port or ''}{path}?{_public_query(parts)}"]),
        operation=re.split("[/:]", path)[-1],
        purpose=next(purposes, "other"),
        provider=provider,
        is_model_api=bool(provider and _MODEL_API_HOST.match(host)),
        is_loopback=is_loopback,
    )


def is_for_provider(url: str) -> bool:
    """Return True if a request there may be a provider's, though it is no model call."""
    address = read_address(url)
    return address.is_model_api or address.purpose != "other"


def _public_query(parts: SplitResult) -> str:
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    return "&".join(
        f"{name}={value}" for name, value in pairs if not _SECRET_PARAMETER.search(name)
    )
