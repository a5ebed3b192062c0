"""How the proxy, replay and the search for locations take part in an execution."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from agentdiff_action.model.run import Run
from agentdiff_action.providers.exchange import Exchange


@dataclass(frozen=True, eq=False, kw_only=True)
class Attempt:
    """The calls that become one run. It is hashed by identity, so it can key a dictionary."""

    case: str
    is_selectable: bool  # whether it is a test that runs, or not, as AGENTDIFF_ONLY says


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A whole, decoded reply that a tap gives the agent in place of the provider's."""

    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)


class Observer(Protocol):
    def observe(self, attempt: Attempt, exchange: Exchange, *, is_counted: bool) -> None:
        """Take in an exchange that has ended, in the order of their ends.

        `is_counted` is false for an ignored model's call, a poll, and what was no model call.
        """

    def finish(self, attempt: Attempt, run: Run) -> Run:
        """Return the run to keep for the attempt. It is not called for one that left no run."""


# Gets a request as an exchange with no reply. None lets the call go on to the network.
Answerer = Callable[[Attempt, Exchange], Answer | None]

# Gets the command's environment, lives as long as the command, and yields variables to add.
Companion = Callable[[Mapping[str, str]], AbstractContextManager[Mapping[str, str]]]


@dataclass(frozen=True, kw_only=True)
class Hooks:
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    companions: Sequence[Companion] = ()
    observers: Sequence[Observer] = ()
    answerer: Answerer | None = None
    also_wants: Callable[[str], bool] = lambda url: False  # requests that are no model calls
    has_proxy: bool = False  # a program that no tap reaches is then recorded all the same
    should_stop: Callable[[], bool] = lambda: False  # asked while the command runs
