"""One model's rates, and what a call comes to at them."""

from msgspec import Struct

from agentdiff_action.model.causes import Rates
from agentdiff_action.model.run import Usage

_TOKENS_PER_RATE = 1_000_000


class Bill(Struct, kw_only=True):
    """Dollars, by the kind of token."""

    tokens: int = 0  # that it covers
    fresh: float = 0
    cached: float = 0
    written: float = 0
    output: float = 0
    surcharge: float = 0  # fees, and what audio and images cost beyond the rates for text

    @property
    def total(self) -> float:
        return self.fresh + self.cached + self.written + self.output + self.surcharge


class Tariff:
    """Rates that hold for every kind of token in every region, as a user's own prices do."""

    def __init__(self, rates_above: list[tuple[int, Rates]]) -> None:
        """Take rates with the input tokens above which they hold for a call, the largest first."""
        self._rates_above = rates_above

    def part_without_rate(self, usage: Usage) -> str:
        """Return the name of a part of the usage that these rates do not cover, if there is one."""
        for unit, _ in usage.units:
            if not unit.endswith("_tokens"):
                return unit
        return ""

    def add_to(self, bill: Bill, usage: Usage) -> None:
        """Add a call, all of which must have a rate."""
        self._add_tokens(bill, usage)
        bill.surcharge += self._surcharge_usd(usage) or 0

    def _surcharge_usd(self, usage: Usage) -> float | None:
        return 0

    def _rates_for(self, input_tokens: int) -> Rates:
        for above, rates in self._rates_above:
            if input_tokens > above:
                return rates
        return self._rates_above[-1][1]

    def _add_tokens(self, bill: Bill, usage: Usage) -> Bill:
        rates = self._rates_for(usage.input_tokens)
        for_an_hour = min(usage.cache_write_1h_tokens, usage.cache_write_tokens)
        briefly = usage.cache_write_tokens - for_an_hour
        written = briefly * rates.cache_write + for_an_hour * rates.cache_write_1h
        bill.tokens += usage.input_tokens + usage.output_tokens
        bill.fresh += usage.fresh_tokens * rates.input / _TOKENS_PER_RATE
        bill.cached += usage.cached_tokens * rates.cached / _TOKENS_PER_RATE
        bill.written += written / _TOKENS_PER_RATE
        bill.output += usage.output_tokens * rates.output / _TOKENS_PER_RATE
        return bill
