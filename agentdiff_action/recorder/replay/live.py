"""Runs the command against the real model, within `max-cost`, and keeps replies if asked to."""

from collections.abc import Sequence
from dataclasses import replace

from agentdiff_action.model.run import Run
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.closing import say
from agentdiff_action.recorder.execution import Execution
from agentdiff_action.recorder.hooks import Answer, Answerer, Attempt, Hooks, Observer
from agentdiff_action.recorder.replay import cost_limit
from agentdiff_action.recorder.replay.addresses import is_for_provider
from agentdiff_action.recorder.replay.fingerprints import Fingerprinter
from agentdiff_action.recorder.replay.keeping import ReplyKeeper
from agentdiff_action.recorder.session import Session
from agentdiff_action.reports.escaping import printable

_NO_HOOKS = Hooks()


class LiveRepeats:
    """Call `execute` and then `save` for as long as `has_next` holds, and `close` at the end."""

    def __init__(self, session: Session) -> None:
        self._session = session
        settings = session.settings
        self._limit = cost_limit.SpendingLimit(settings.max_cost) if settings.max_cost else None
        self._fingerprinter = Fingerprinter() if settings.store_replies else None
        self._keeper: ReplyKeeper | None = None
        self.executions: list[Execution] = []

    @property
    def has_next(self) -> bool:
        is_stopped = bool(self._session.signals or (self._limit and self._limit.is_reached))
        return not is_stopped and len(self.executions) < self._session.settings.repeat

    def execute(self, hooks: Hooks = _NO_HOOKS) -> Execution:
        number = len(self.executions) + 1
        say(f"Recording {number} of {self._session.settings.repeat}")
        limit = self._limit
        observers: list[Observer] = []
        if limit is not None:
            observers.append(limit)
            answerer = _first_answer(hooks.answerer, limit.answer)
            hooks = replace(hooks, answerer=answerer, should_stop=lambda: limit.is_stuck)
        if self._fingerprinter is not None:
            self._keeper = ReplyKeeper(self._fingerprinter, repeat=number)
            observers.append(self._keeper)
            hooks = replace(hooks, also_wants=is_for_provider)
        execution = self._session.execute(replace(hooks, observers=observers))
        for warning in execution.warnings:
            say(warning)
        self.executions.append(execution)
        return execution

    def save(self, runs: Sequence[Run]) -> None:
        """Save these runs of the last execution. Its replies serve only those that are saved."""
        last = self.executions[-1]
        self._session.save(runs, self._keeper.reply_set(last.runs) if self._keeper else None)

    def close(self) -> None:
        """Say what became of `max-cost`."""
        limit, settings = self._limit, self._session.settings
        if limit is None:
            return
        for model in sorted(limit.unpriced_models):
            say(
                f"Warning: {printable(model)!r} has no list price, so max-cost counted "
                f"${cost_limit.ASSUMED_INPUT_USD_PER_MILLION} for a million input tokens, and "
                f"${cost_limit.ASSUMED_OUTPUT_USD_PER_MILLION} for a million output tokens."
            )
        if limit.has_refused or (limit.is_reached and len(self.executions) < settings.repeat):
            say(
                f"Warning: stopped in repeat {len(self.executions)} of {settings.repeat}, after "
                f"spending ${limit.spent_usd:.4g} of a max-cost of ${settings.max_cost:g}."
            )


def _first_answer(first: Answerer | None, second: Answerer) -> Answerer:
    def answer(attempt: Attempt, exchange: Exchange) -> Answer | None:
        return (first and first(attempt, exchange)) or second(attempt, exchange)

    return answer
