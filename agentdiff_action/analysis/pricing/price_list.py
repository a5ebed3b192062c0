"""A run's cost: what its file states, else each call's tokens at their provider's prices."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from agentdiff_action.analysis.pricing.tariff import Bill, Tariff
from agentdiff_action.model.causes import Rates
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run, ServiceTier, Step, Usage

# For runs without a time. Never today's date: the same files must give the same report.
_FIXED_DATE = datetime(2026, 12, 1, 12, tzinfo=UTC)
# As in `groq/…`, `openai:…` and Bedrock's `us.anthropic.…`.
_PROVIDER_PREFIX = re.compile(r"[^/]*/|[a-z_-]+[:.]")
_VERSION_SUFFIX = re.compile(r"(?:[-@:](?:\d{4}-?\d\d-?\d\d|[01]\d{2,3}|latest))?(?:-v\d:\d)?\Z")
_MAKERS = ("openai", "anthropic", "google", "gemini")


class PriceList:
    """The user's own prices, then list prices on one date, so that a price cut is no finding."""

    def __init__(self, own: Mapping[str, Rates], runs: Iterable[Run]) -> None:
        self._own = {model.lower(): rates for model, rates in own.items()}
        self._date = _latest_day(runs)
        self._tariffs: dict[tuple[str, str, ServiceTier], Tariff | None] = {}

    def priced(self, run: Run) -> Run:
        """Return the run with its cost, or with a note if a part of its usage has no price."""
        if run.cost_usd is not None and run.cost_basis != "list-prices":
            return run
        stated, unstated = _split_by_stated_cost(run)
        bill = None if run.partial else self.bill(unstated)
        stated_tokens = sum([step.usage.total_tokens for step in stated if step.usage])
        if bill and bill.tokens and bill.tokens + stated_tokens == run.tokens:
            cost_usd = bill.total + sum([step.cost_usd or 0 for step in stated])
            return replace(run, cost_usd=cost_usd, cost_basis="list-prices")
        note = self._why_unpriced(unstated) if run.tokens and not run.partial else None
        notes = (*run.notes, note) if note and note not in run.notes else run.notes
        return replace(run, cost_usd=None, notes=notes)

    def bill(self, steps: Iterable[Step]) -> Bill | None:
        """Return what the steps cost, or None if any part of a call's usage has no price."""
        total = Bill()
        for _, usage, tariff in self._charges(steps):
            if tariff is None or usage.unread or tariff.part_without_rate(usage):
                return None
            tariff.add_to(total, usage)
        return total

    def unpriced_models(self, run: Run) -> list[str]:
        """Return the models that the run calls in the standard tier, and that have no prices."""
        named = [step for step in run.steps if step.usage and step.name]
        return [
            model
            for model, usage, tariff in self._charges(named)
            if tariff is None and usage.service_tier == "standard"
        ]

    def _why_unpriced(self, steps: Iterable[Step]) -> Note | None:
        for _, usage, tariff in self._charges(steps):
            if usage.unread:
                return Note(kind="cost-not-recorded", cure="unread-count", name=usage.unread)
            if tariff is None and usage.service_tier != "standard":
                tier = f"{usage.service_tier}_tier"
                return Note(kind="cost-not-recorded", cure="no-rate", name=tier)
            if tariff and (part := tariff.part_without_rate(usage)):
                return Note(kind="cost-not-recorded", cure="no-rate", name=part)
        return None

    def _charges(self, steps: Iterable[Step]) -> Iterator[tuple[str, Usage, Tariff | None]]:
        """Yield each call, or each of its iterations, with the model that it went to."""
        for step in steps:
            usage = step.usage
            if usage is None or step.kind != "model":
                continue
            for each in usage.iterations:
                model = each.model or step.name
                tariff = self._tariff(model, step.provider, usage.service_tier)
                yield model, replace(each.usage, service_tier=usage.service_tier), tariff
            if usage.iterations:  # they cover its tokens, and leave it its fees
                usage = Usage(
                    total_tokens=0,
                    service_tier=usage.service_tier,
                    units=usage.units,
                    special_rate=usage.special_rate,
                    unread=usage.unread,
                )
            yield step.name, usage, self._tariff(step.name, step.provider, usage.service_tier)

    def _tariff(self, model: str, provider: str, tier: ServiceTier) -> Tariff | None:
        key = (model, provider, tier)
        if key not in self._tariffs:
            self._tariffs[key] = self._look_up(*key)
        return self._tariffs[key]

    def _look_up(self, model: str, provider: str, tier: ServiceTier) -> Tariff | None:
        if not model:
            return None
        for name in _own_names(model.lower(), provider.lower()):
            for spelling in (name, _VERSION_SUFFIX.sub("", name)):
                if spelling in self._own:
                    return Tariff([(-1, self._own[spelling])])
        from agentdiff_action.analysis.pricing import list_prices  # its data is slow to load

        return list_prices.tariff_of(model, provider, tier, self._date)


def _split_by_stated_cost(run: Run) -> tuple[Sequence[Step], Sequence[Step]]:
    """Return the steps whose provider stated their cost, and the others."""
    if run.cost_basis != "stated" or not any(step.cost_usd for step in run.steps):
        return (), run.steps
    stated = [step for step in run.steps if step.cost_usd is not None]
    return stated, [step for step in run.steps if step.cost_usd is None]


def _own_names(model: str, provider: str) -> Iterator[str]:
    """Yield what a user may call a model in `prices`, the most exact first."""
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
    """Return the day of the latest run, at noon, since some providers charge less at night."""
    ends_ms = [step.end_ms or step.start_ms or 0 for run in runs for step in run.steps[-1:]]
    with suppress(ValueError, OverflowError, OSError):
        latest = datetime.fromtimestamp(max(ends_ms, default=0) / 1000, UTC)
        if latest.year > 1970:
            return latest.replace(hour=12, minute=0, second=0, microsecond=0)
    return _FIXED_DATE
