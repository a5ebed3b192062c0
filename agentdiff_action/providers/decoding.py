"""Decide which exchanges are model calls, and of which API, by their shape and never their host."""

import re
from typing import Literal
from urllib.parse import SplitResult, unquote, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, first, mapping, text
from agentdiff_action.providers import anthropic, hosts, ollama
from agentdiff_action.providers.bodies import read_body
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.providers.http_reply import APIS, HttpReply, read_http_reply
from agentdiff_action.providers.messages import Api, Reply, Request

_PROMPT_KEYS = {key for api in APIS for key in api.prompt_keys}
_MODEL_KEYS = ("model", "model_id", "modelId", "model_name", "modelUri")
_TELLING_KEYS = {*_PROMPT_KEYS, *_MODEL_KEYS} - {"message"}  # too many other requests have that
_KEY_OF_A_CALL = re.compile(f'"(?:{"|".join(_TELLING_KEYS)})"'.encode())
_NO_CALL = re.compile(r"/(embeddings|moderations|input_tokens|count[-_]tokens(:rawPredict)?)$")
# More work that names a model and may report usage, and is no turn of a conversation.
_OTHER_WORK = re.compile(
    r"""embed | re-?rank | moderat | tokeniz | count.?tokens | token.count | cachedContents
      | /(?:classif\w+|score|ocr|images|audio|videos|fine_tuning|batches|realtime)(?:/|$)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_MODEL = re.compile("embed|rerank|moderation|whisper|tts|(?:^|/)(?:bge|e5)-", re.IGNORECASE)
_POLL = re.compile(r"/(?:responses|interactions)/(?!compact$)[^/]+(/cancel)?$")
_MODEL_IN_HEADER = "/ai/language-model"  # Vercel's AI Gateway
_MODEL_IN_PATH = re.compile(
    r"/models/([^/:]+):|/deployments/([^/]+)/|/ai/run/(.+)"
    r"|/model/(?:.*/)?([^/]+)/(?:converse|invoke)[\w-]*$"
)


class Decoded(Struct, frozen=True, kw_only=True):
    """A model call. A request or a reply that could not be read is None.

    A `poll` asks after a response that runs in the background. An `attempt` failed with too
    little shape to tell: it was a model call if another exchange with its endpoint is one. An
    `unknown-api` call names a model and reports usage, and can be read no further.
    """

    kind: Literal["call", "poll", "attempt", "unknown-api"]
    server: int = 0  # equal for equal hosts and ports, within this process
    endpoint: int = 0  # likewise, with the path
    is_local: bool = False
    requested_model: str = ""
    provider: str = ""
    request: Request | None = None
    reply: Reply | None


def could_be_model_call(url: str, request_body: bytes, request_encoding: str = "") -> bool:
    """Return whether a request is worth decoding. This is a quick test, which errs towards yes."""
    path = _path(_address(url))
    if _NO_CALL.search(path):
        return False
    if request_encoding or _POLL.search(path) or _api_at(path) or _model_in(path):
        return True
    return _KEY_OF_A_CALL.search(request_body) is not None


def decode(exchange: Exchange) -> Decoded | None:
    """Read a model call. Return None for embeddings, telemetry, a redirect and the like."""
    is_redirect = exchange.status is not None and 300 <= exchange.status < 400
    if is_redirect or not could_be_model_call(
        exchange.url, exchange.request_body, exchange.request_encoding
    ):
        return None
    address = _address(exchange.url)
    path = _path(address)
    body = mapping(read_body(exchange.request_body, exchange.request_encoding))
    model = text(first(body, *_MODEL_KEYS)) or _model_in(path)
    if "contents" in mapping(body.get("request")):  # Gemini CLI's own endpoint wraps it
        body = body["request"]
    response = read_http_reply(exchange, body)
    if _POLL.search(path) and _PROMPT_KEYS.isdisjoint(body):
        return Decoded(kind="poll", reply=response.reply)
    kind = _kind_of(path, body, model, response)
    if kind is None:
        return None

    api = response.api or (anthropic.API if "anthropic_version" in body else _api_at(path))
    provider = hosts.provider_at(address)
    if api is ollama.API or b'"fp_ollama"' in exchange.response_body:
        provider = provider or "ollama"
    reply = response.reply
    if reply and reply.usage and hosts.has_regional_prices(address, model):
        reply = replace(reply, usage=replace(reply.usage, special_rate="regional_endpoint"))
    server = address.netloc.lower().removesuffix(":443").removesuffix(":80")
    return Decoded(
        kind=kind,
        server=hash(server),
        endpoint=hash((server, path)),
        is_local=hosts.is_local(address),
        requested_model=model,
        provider=provider,
        request=_read_request(api, body),
        reply=reply,
    )


def _kind_of(
    path: str, body: Json, model: str, response: HttpReply
) -> Literal["call", "attempt", "unknown-api"] | None:
    api_at_path = _api_at(path)
    # A cassette may have been stripped of its requests' bodies, and then the address must tell.
    may_have_prompt = not _PROMPT_KEYS.isdisjoint(body) or (not body and api_at_path is not None)
    names_a_model = bool(model) or path.endswith(_MODEL_IN_HEADER)
    # A tracer's upload names a model too, and its server may echo the usage.
    asks_a_model = names_a_model and bool(body) and "usage" not in body
    if response.api and may_have_prompt:
        return "call"
    if _OTHER_MODEL.search(model) or (_OTHER_WORK.search(path) and not api_at_path):
        return None
    if asks_a_model and response.api:
        return "call"
    if asks_a_model and response.reports_usage:
        return "unknown-api"
    has_apis_prompt = api_at_path and any(key in body for key in api_at_path.prompt_keys)
    if (model and has_apis_prompt) or (may_have_prompt and path.endswith(_MODEL_IN_HEADER)):
        return "call"
    failed = response.reply is not None and response.reply.failed
    return "attempt" if failed and (may_have_prompt or asks_a_model) else None


def _read_request(api: Api | None, body: Json) -> Request | None:
    if api is None or not body:
        return None
    try:
        return api.read_request(body)
    except TraceError:
        return None


def _api_at(path: str) -> Api | None:
    return next((api for api in APIS if api.path.search(path)), None)


def _model_in(path: str) -> str:
    """Return the model that a path names. Of an ARN, only the last part, without the account."""
    found = _MODEL_IN_PATH.search(path)
    return "".join(found.groups("")) if found else ""


def _address(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def _path(address: SplitResult) -> str:
    return unquote(address.path).rstrip("/")
