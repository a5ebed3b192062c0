"""A side is one agent's runs. Where its files hold several, `PATH#AGENT` picks one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from agentdiff_action.errors import SettingError
from agentdiff_action.model.cases import Problem
from agentdiff_action.model.run import Run
from agentdiff_action.readers.harnesses.common import normal

_MAX_LISTED = 20


def by_agent(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """Group runs by agent. One that ran a case in several variants is split: `AGENT#VARIANT`."""
    listed = list(runs)
    variants: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for run in listed:
        variants[run.agent, run.task_set, run.case].add(run.variant)
    varied = {agent for (agent, _, _), found in variants.items() if len(found) > 1}
    grouped: dict[str, list[Run]] = defaultdict(list)
    for run in listed:
        grouped[_with_variant(run) if run.agent in varied else run.agent].append(run)
    return grouped


def agents_of(runs: Iterable[Run]) -> list[str]:
    """Return the agents' names, sorted, since a harness may write them in any order."""
    return sorted(filter(None, by_agent(runs)))


def is_of(run: Run, agent: str) -> bool:
    """Return whether the run is of this agent, named with or without its variant."""
    return normal(agent) in (normal(run.agent), normal(_with_variant(run)))


def _with_variant(run: Run) -> str:
    return "#".join(filter(None, (run.agent, run.variant)))


def several_agents_error(typed: str, agents: Sequence[str]) -> SettingError:
    return SettingError(
        f"{typed!r} holds runs of one case by several agents: {_listed(map(repr, agents))}; "
        f"pick one with `#`, as in {f'{typed}#{agents[0]}'!r}"
    )


def no_such_agent_error(typed: str, agent: str, agents: Sequence[str]) -> SettingError:
    hint = f"pick one of {_listed(map(repr, agents))}"
    if not agents:
        hint = "its runs name no agent, so leave out the `#`"
    return SettingError(f"{typed!r} holds no run of the agent {agent!r}; {hint}")


# A report shows a problem's `reason` as it is, so the agents' names must go in its `file`.


def several_agents_problem(typed: str, agents: Sequence[str]) -> Problem:
    reason = "are several agents' runs of this case; give one of them as the side"
    return Problem(file=_listed(f"{typed}#{agent}" for agent in agents), reason=reason)


def no_such_agent_problem(typed: str, agents: Sequence[str]) -> Problem:
    if not agents:
        return Problem(file=typed, reason="names no agent; leave out the `#`")
    reason = "is all that the path holds; correct the agent's name after `#`"
    return Problem(file=_listed(f"{typed}#{agent}" for agent in agents), reason=reason)


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    rest = len(listed) - _MAX_LISTED
    return ", ".join(listed[:_MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
