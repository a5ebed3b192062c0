"""A model's list prices, at the provider that served it, from genai-prices' bundled data."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.data_units import unit_data
from genai_prices.types import ModelInfo, ModelPrice, Provider, StartDateConstraint, TieredPrices

from agentdiff_action.analysis.pricing.tariff import Bill, Tariff
from agentdiff_action.model.causes import Rates
from agentdiff_action.model.provider_names import canonical_provider, is_framework
from agentdiff_action.model.run import ServiceTier, Usage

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

_CACHE_UNITS = ("cache_read_tokens", "cache_write_tokens")
# A cloud sells these makers' models at their own list prices, and other makers' at its own.
_RESOLD_AT_LIST_PRICE = ("openai", "anthropic")


class ListTariff(Tariff):
    """A model's list prices, which also cover audio, images and fees."""

    def __init__(self, provider: str, prices: ModelPrice) -> None:
        tiered = [price for price in vars(prices).values() if isinstance(price, TieredPrices)]
        thresholds = sorted({-1, *(step.start for price in tiered for step in price.tiers)})
        super().__init__([(above, _rates(prices, above + 1)) for above in reversed(thresholds)])
        self._provider = provider
        self._prices = prices
        self._units = {
            name
            for name, unit in unit_data.items()
            if getattr(prices, unit.get("price_key", name)) is not None
        }

    def part_without_rate(self, usage: Usage) -> str:
        if usage.special_rate:
            return usage.special_rate
        if usage.cached_tokens and "cache_read_tokens" not in self._units:
            return "cached_tokens"
        # With a rate for reading the cache and none for writing it, a write is ordinary input.
        if usage.cache_write_tokens and self._units.isdisjoint(_CACHE_UNITS):
            return "cache_write_tokens"
        if usage.cache_write_1h_tokens and "cache_write_1h_tokens" not in self._units:
            return "cache_write_1h_tokens"
        for unit, _ in usage.units:
            if unit not in self._units and not self._is_billed_as_text(unit):
                return unit
        if usage.units and self._surcharge_usd(usage) is None:
            return usage.units[0][0]
        return ""

    def _surcharge_usd(self, usage: Usage) -> float | None:
        if not usage.units and "requests" not in self._units:
            return 0
        units = {unit: amount for unit, amount in usage.units if unit in self._units}
        tokens = {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cache_read_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
            "cache_write_1h_tokens": usage.cache_write_1h_tokens,
        }
        try:
            total_usd = self._prices.calc_price(tokens | units)["total_price"]
        except ValueError:  # as when it is unknown how much of the audio was cached
            return None
        return float(total_usd) - self._add_tokens(Bill(), usage).total

    def _is_billed_as_text(self, unit: str) -> bool:
        """Return whether a kind of input that has no rate of its own costs the same as text."""
        if unit == "input_audio_tokens":  # Mistral, for one, bills it by the minute
            return self._provider == "google"
        return unit.startswith(("input_", "cache_"))


def tariff_of(model: str, provider: str, tier: ServiceTier, date: datetime) -> Tariff | None:
    """Return a model's list prices, or None. Another provider's are never taken in their place."""
    for provider_id, name in _readings(model.lower(), provider.lower()):
        with suppress(LookupError):
            seller, info = get_snapshot().find_provider_model(name, None, provider_id, None)
            if not _is_sellers_price(seller, info):
                return None
            if (seller.id, tier) == ("groq", "flex"):  # Groq bills it as on-demand
                tier = "standard"
            prices = _prices_in_tier(info, tier, date)
            if prices is None or prices.input_mtok is None or prices.output_mtok is None:
                return None
            return ListTariff(seller.id, prices)
    return None


def _is_sellers_price(seller: Provider, info: ModelInfo) -> bool:
    """Return False where genai-prices fell back on a maker's price that the seller may not ask."""
    return any(
        model is info
        for provider in get_snapshot().providers
        if provider is seller or provider.id in _RESOLD_AT_LIST_PRICE
        for model in provider.models
    )


def _readings(model: str, provider: str) -> Iterator[tuple[str | None, str]]:
    """Yield the providers and names to look under. With no provider, the name must tell."""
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


def _prices_in_tier(info: ModelInfo, tier: ServiceTier, date: datetime) -> ModelPrice | None:
    """Return a tier's prices. A run from before they were listed takes the first."""
    if tier == "standard":
        return info.get_prices(date)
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
