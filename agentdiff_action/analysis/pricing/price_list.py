"""A run's cost: what its file states, else each call's tokens at their provider's prices."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.causes import Rates
from agentdiff_action.model.run import Run, ServiceTier, Step, Usage

# For runs without a time. Never today's date: the same files must give the same report.
_FIXED_DATE = datetime(2026, 12, 1, 12, tzinfo=UTC)
# As in `groq/…`, `openai:…` and Bedrock's `us.anthropic.…`.
_PROVIDER_PREFIX = re.compile(r"[^/]*/|[a-z_-]+[:.]")
_VERSION_SUFFIX = re.compile(r"(?:[-@:](?:\d{4}-?\d\d-?\d\d|[01]\d{2,3}|latest))?(?:-v\d:\d)?\Z")
_MAKERS = ("openai", "anthropic", "google", "gemini")
_TOKENS_PER_RATE = 1_000_000


class Bill(Struct, frozen=True, kw_only=True):
    """Dollars, by the kind of token."""

    tokens: int  # that it covers
    fresh: float
    cached: float
    written: float
    output: float

    @property
    def total(self) -> float:
        return self.fresh + self.cached + self.written + self.output


class PriceList:
    """The user's own prices, then list prices on one date, so that a price cut is no finding."""

    def __init__(self, own: Mapping[str, Rates], runs: Iterable[Run]) -> None:
        self._own = {model.lower(): rates for model, rates in own.items()}
        self._date = _latest_day(runs)
        self._tariffs: dict[tuple[str, str, ServiceTier], list[tuple[int, Rates]] | None] = {}

    def priced(self, run: Run) -> Run:
        if run.cost_usd is not None and run.cost_basis != "list-prices":
            return run
        bill = None if run.partial else self.bill(run.steps)
        if bill is None or not bill.tokens or bill.tokens != run.tokens:
            return run if run.cost_usd is None else replace(run, cost_usd=None)
        return replace(run, cost_usd=bill.total, cost_basis="list-prices")

    def bill(self, steps: Iterable[Step]) -> Bill | None:
        """None if a call that has usage has no price."""
        fresh = cached = written = output = 0.0
        tokens = 0
        for _, _, usage, rates in self._charges(steps):
            if rates is None:
                return None
            tokens += usage.input_tokens + usage.output_tokens
            for_an_hour = min(usage.cache_write_1h_tokens, usage.cache_write_tokens)
            fresh += usage.fresh_tokens * rates.input
            cached += usage.cached_tokens * rates.cached
            written += (usage.cache_write_tokens - for_an_hour) * rates.cache_write
            written += for_an_hour * rates.cache_write_1h
            output += usage.output_tokens * rates.output
        return Bill(
            tokens=tokens,
            fresh=fresh / _TOKENS_PER_RATE,
            cached=cached / _TOKENS_PER_RATE,
            written=written / _TOKENS_PER_RATE,
            output=output / _TOKENS_PER_RATE,
        )

    def unpriced_models(self, run: Run) -> list[str]:
        named = [step for step in run.steps if step.usage and step.name]
        return [
            model if tier == "standard" else f"{model} ({tier})"
            for model, tier, _, rates in self._charges(named)
            if rates is None
        ]

    def _charges(
        self, steps: Iterable[Step]
    ) -> Iterator[tuple[str, ServiceTier, Usage, Rates | None]]:
        """One for each call, or for each of its iterations, with the model that it went to."""
        for step in steps:
            usage = step.usage
            if usage is None or step.kind != "model":
                continue
            tier = usage.service_tier
            if not usage.iterations:
                yield step.name, tier, usage, self._rates(step.name, step.provider, tier, usage)
            for each in usage.iterations:
                model = each.model or step.name
                yield model, tier, each.usage, self._rates(model, step.provider, tier, each.usage)

    def _rates(self, model: str, provider: str, tier: ServiceTier, usage: Usage) -> Rates | None:
        key = (model, provider, tier)
        if key not in self._tariffs:
            self._tariffs[key] = self._look_up(*key)
        for above_tokens, rates in self._tariffs[key] or ():
            if usage.input_tokens > above_tokens:
                return rates
        return None

    def _look_up(
        self, model: str, provider: str, tier: ServiceTier
    ) -> list[tuple[int, Rates]] | None:
        if not model:
            return None
        for name in _own_names(model.lower(), provider.lower()):
            for spelling in (name, _VERSION_SUFFIX.sub("", name)):
                if spelling in self._own:
                    return [(-1, self._own[spelling])]
        from agentdiff_action.analysis.pricing.list_prices import (
            tariff_of,  # its data is slow to load
        )

        return tariff_of(model, provider, tier, self._date)


def _own_names(model: str, provider: str) -> Iterator[str]:
    """What a user may call a model in `prices`, the most exact first."""
    if provider:
        yield f"{provider.partition('.')[0]}/{model}"
    name = model
    yield name
    while prefix := _PROVIDER_PREFIX.match(name):
        name = name[prefix.end() :]
        yield name
    if not provider:  # then its maker's list price would be taken
        yield from (f"{maker}/{model}" for maker in _MAKERS)


def _latest_day(runs: Iterable[Run]) -> datetime:
    """At noon, since some providers charge less at night."""
    ends_ms = [step.end_ms or step.start_ms or 0 for run in runs for step in run.steps[-1:]]
    with suppress(ValueError, OverflowError, OSError):
        latest = datetime.fromtimestamp(max(ends_ms, default=0) / 1000, UTC)
        if latest.year > 1970:
            return latest.replace(hour=12, minute=0, second=0, microsecond=0)
    return _FIXED_DATE
