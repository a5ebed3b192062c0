"""A model's list prices, at the provider that served it, from genai-prices' bundled data."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

from agentdiff_action.model.causes import Rates
from agentdiff_action.model.provider_names import canonical_provider, is_framework
from agentdiff_action.model.run import ServiceTier

_ROUTER_PREFIX = re.compile(r"\A(?:litellm/|litellm_proxy/)+|(?:\A|(?<=/))models/(?=gemini)")
_VERTEX_PATH = re.compile(r"\A.*publishers/[\w-]+/(?:models/)?")
_API_PREFIX = re.compile(r"(?<=[/:])(?:chat|messages|responses)[/:]")
_PROVIDER_PREFIX = re.compile(r"([\w-]+)[/:](.+)")  # LiteLLM's `groq/…`, Pydantic AI's `groq:…`
_BEDROCK_ID = re.compile(
    r"(?:[a-z-]+\.)?(?:ai21|amazon|anthropic|cohere|deepseek|meta|mistral|openai|qwen|writer)\..+"
)
# How the data may spell each tier. OpenAI's `priority` and `fast` are one tier under two names.
_TIER_CONTEXTS: dict[ServiceTier, list[dict[str, str]]] = {
    "flex": [{"service_tier": "flex"}],
    "priority": [{"service_tier": "priority"}, {"service_tier": "fast"}],
    "fast": [{"service_tier": "fast"}, {"service_tier": "priority"}, {"speed": "fast"}],
    "ultrafast": [{"service_tier": "ultrafast"}],
    "batch": [{"processing": "batch"}],
}

# From the largest prompts down: the input tokens above which these rates hold for a whole call.
Tariff = list[tuple[int, Rates]]


def tariff_of(model: str, provider: str, tier: ServiceTier, date: datetime) -> Tariff | None:
    """None where there is no list price. Another provider's price is never taken in its place."""
    for provider_id, name in _readings(model.lower(), provider.lower()):
        with suppress(LookupError):
            found_at, info = get_snapshot().find_provider_model(name, None, provider_id, None)
            if (found_at.id, tier) == ("groq", "flex"):  # Groq bills it as on-demand
                tier = "standard"
            return _tariff(info, tier, date)
    return None


def _readings(model: str, provider: str) -> Iterator[tuple[str | None, str]]:
    """The providers and names to look under, in order. With no provider, the name must tell."""
    model = _ROUTER_PREFIX.sub("", _VERTEX_PATH.sub("vertex/", _API_PREFIX.sub("", model)))
    bare_name = model.rpartition("/")[2]
    if _BEDROCK_ID.fullmatch(bare_name):
        yield "aws", bare_name
    elif _names_the_server(provider):
        for name in (model, model.partition("/")[2] or model, bare_name):
            yield _provider_id(provider), name
    elif model.removeprefix("openai/").startswith("gpt-oss"):
        return  # many serve it under this name, and OpenAI does not
    elif model.startswith(("accounts/fireworks/", "@cf/")):
        yield None, model
    elif model.startswith("ft:"):
        yield "openai", model
    elif prefixed := _PROVIDER_PREFIX.fullmatch(model):
        yield _provider_id(prefixed[1]), prefixed[2]
    else:
        yield None, model


def _names_the_server(provider: str) -> bool:
    """Return False for a framework, and for "openai", which clients report for any server."""
    return _provider_id(provider) not in ("", "openai") and not is_framework(provider)


def _provider_id(provider: str) -> str:
    """Return the id for a name that may include an API, as `groq.chat` does."""
    name = provider.partition(".")[0]
    return canonical_provider(name) or name


def _tariff(info: ModelInfo, tier: ServiceTier, date: datetime) -> Tariff | None:
    prices = info.get_prices(date) if tier == "standard" else _prices_in_tier(info, tier, date)
    if prices is None or prices.input_mtok is None or prices.output_mtok is None:
        return None
    tiered = [price for price in vars(prices).values() if isinstance(price, TieredPrices)]
    thresholds = {step.start for price in tiered for step in price.tiers}
    return [(above, _rates(prices, above + 1)) for above in sorted({-1, *thresholds}, reverse=True)]


def _prices_in_tier(info: ModelInfo, tier: ServiceTier, date: datetime) -> ModelPrice | None:
    """The data dates a tier's prices from when they were noted, so older runs take its first."""
    for context in _TIER_CONTEXTS[tier]:
        limits = [each.constraint for each in info.price_variants or () if each.when == context]
        if not limits:
            continue
        starts = [limit.start_date for limit in limits if isinstance(limit, StartDateConstraint)]
        if len(starts) == len(limits):
            date = max(date, datetime.combine(min(starts), date.timetz()))
        return info.get_prices(date, context)
    return None


def _rates(prices: ModelPrice, input_tokens: int) -> Rates:
    def rate(price: Decimal | TieredPrices | None, otherwise: float = 0) -> float:
        if isinstance(price, TieredPrices):
            reached = [step.price for step in price.tiers if input_tokens > step.start]
            return float(reached[-1] if reached else price.base)
        return otherwise if price is None else float(price)

    fresh = rate(prices.input_mtok)
    written = rate(prices.cache_write_mtok, otherwise=fresh)
    return Rates(
        input=fresh,
        cached=rate(prices.cache_read_mtok, otherwise=fresh),
        cache_write=written,
        cache_write_1h=rate(prices.cache_write_1h_mtok, otherwise=written),
        output=rate(prices.output_mtok),
    )
