"""`max-cost`: adds up what the live calls cost, and refuses any more once that is spent."""

from collections import Counter, deque
from typing import NamedTuple

from msgspec.structs import replace

from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.run import Interruption, Run, Step, Usage
from agentdiff_action.providers.decoding import Decoded, decode
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.hooks import Answer, Attempt
from agentdiff_action.recorder.replay import answers

# A limit must hold for a model with no list price too, so that one counts as an expensive one.
ASSUMED_INPUT_USD_PER_MILLION = 5
ASSUMED_OUTPUT_USD_PER_MILLION = 25

_BYTES_PER_TOKEN = 4
_MAX_CALLS_AT_ONCE = 256


class _Billed(NamedTuple):
    url: str
    start_ms: float
    usage: Usage


class SpendingLimit:
    """Counts every call that a provider served, those of an ignored model too."""

    def __init__(self, max_usd: float) -> None:
        self._max_usd = max_usd
        self._prices = PriceList({}, [])
        self._refusal = answers.refusal(f"the recording has spent its max-cost of ${max_usd:g}.")
        self._refusals: Counter[Attempt] = Counter()
        self._recent: deque[_Billed] = deque(maxlen=_MAX_CALLS_AT_ONCE)
        self._polled: set[str] = set()
        self.spent_usd = 0.0
        self.unpriced_models: set[str] = set()
        self.is_stuck = False

    @property
    def is_reached(self) -> bool:
        return self.spent_usd >= self._max_usd

    @property
    def has_refused(self) -> bool:
        return bool(self._refusals)

    def answer(self, attempt: Attempt, exchange: Exchange) -> Answer | None:
        if not self.is_reached:
            return None
        has_billed = exchange.request_body and any(
            each.url == exchange.url for each in self._recent
        )
        if not (has_billed or answers.is_model_request(exchange)):
            return None
        self._refusals[attempt] += 1
        self.is_stuck |= self._refusals[attempt] >= answers.MAX_REFUSALS
        return self._refusal

    def observe(self, attempt: Attempt, exchange: Exchange, *, is_counted: bool) -> None:
        decoded = None if answers.was_answered(exchange) else decode(exchange)
        reply = decoded.reply if decoded else None
        if decoded is None or (reply is not None and reply.failed and reply.usage is None):
            return
        if decoded.kind == "poll":
            if reply is None or reply.usage is None or reply.id in self._polled:
                return
            self._polled.add(reply.id)
        usage = (reply.usage if reply else None) or _guessed_usage(exchange, decoded)
        billed = _Billed(exchange.url, exchange.start_ms or 0, usage)
        if not any(_is_passed_on(billed, inner) for inner in self._recent):
            self.spent_usd += self._cost_usd(decoded, usage)
        self._recent.append(billed)

    def finish(self, attempt: Attempt, run: Run) -> Run:
        if attempt not in self._refusals:
            return run
        interruption = Interruption(reason="max-cost")
        return replace(run, interruption=interruption, success=None, score=None, crash=None)

    def _cost_usd(self, decoded: Decoded, usage: Usage) -> float:
        reply = decoded.reply
        if reply is not None and reply.cost_usd is not None:
            return reply.cost_usd
        models = [name for name in (reply.model if reply else "", decoded.requested_model) if name]
        for model in models:
            step = Step(kind="model", name=model, provider=decoded.provider, usage=usage)
            if (bill := self._prices.bill([step])) is not None and bill.tokens:
                return bill.total
        self.unpriced_models.update(models[:1])
        output_tokens = usage.total_tokens - usage.input_tokens
        return (
            usage.input_tokens * ASSUMED_INPUT_USD_PER_MILLION
            + output_tokens * ASSUMED_OUTPUT_USD_PER_MILLION
        ) / 1e6


def _guessed_usage(exchange: Exchange, decoded: Decoded) -> Usage:
    """Return the usage of a call that reported none, from its size."""
    said = str(decoded.reply.content) if decoded.reply else exchange.response_body
    sent, received = len(exchange.request_body) // _BYTES_PER_TOKEN, len(said) // _BYTES_PER_TOKEN
    return Usage(total_tokens=sent + received, input_tokens=sent, output_tokens=received)


def _is_passed_on(outer: _Billed, inner: _Billed) -> bool:
    """Return True if a gateway of the command's own made `inner` for `outer`."""
    return (
        inner.url != outer.url and inner.start_ms >= outer.start_ms and inner.usage == outer.usage
    )
