"""τ-bench and τ²-bench: whole results, or one simulation. The simulated user is not the agent."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    amount,
    blocks,
    dig,
    dollars,
    first,
    is_set,
    mapping,
    records,
    seconds_as_ms,
    text,
)
from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats.openai_messages import add_message, read_messages
from agentdiff_action.readers.harnesses.common import case_id, load_part, with_model
from agentdiff_action.readers.interruptions import HARNESS_ERROR, interrupted, outage_of_run
from agentdiff_action.readers.measure import ReportedTotals

_ORDERLY_ENDS = (None, "agent_stop", "user_stop")
_NOT_THE_AGENTS_ENDS = ("infrastructure_error", "user_error")  # the user is a simulation
_REWARD_TOLERANCE = 1e-6
# τ-bench names a file STRATEGY-MODEL-TEMPERATURE_range_…, and has published MODEL-DOMAIN.
_FILE_NAME = re.compile(
    r"(?P<agent>.*?)(?:[-_]?(?P<domain>airline|retail))?(?:_range_.*)?(?i:\.jsonl?)?(?i:\.gz)?",
    re.DOTALL,
)


def _is_simulation(top: Json) -> bool:
    return ("traj" in top and "reward" in top) or (
        "messages" in top
        and ("reward_info" in top or {"task_id", "termination_reason"} <= top.keys())
    )


def _is_results(top: Json) -> bool:
    return "tasks" in top and dig(top, "info", "agent_info") is not None


def _matches(source: Source) -> bool:
    if _is_results(source.top) or _is_simulation(source.top):
        return True
    return source.opens_with(lambda row: "task_id" in row and _is_simulation(row))


def _read(source: Source) -> list[Run]:
    top = source.top
    if _is_results(top):
        model = text(dig(top, "info", "agent_info", "llm"))
        domain = text(dig(top, "info", "environment_info", "domain_name"))
        simulations = records(top.get("simulations"), "simulations") or _beside(source.path, top)
        return [with_model(run, model) for run in _named(simulations, model, domain)]
    if _is_simulation(top):  # by itself, it is named by its place like any other trace
        return [_measure(top)]
    file_name = source.path.name if source.path else ""
    name = _FILE_NAME.fullmatch(file_name)
    agent, domain = (name["agent"], name["domain"] or "") if name else ("", "")
    if len(source.rows) == 1 and not domain and "_range_" not in file_name:
        return [_measure(source.rows[0])]  # so is one that was cut from its results
    return _named(source.rows, agent, domain)


def _beside(results: Path | None, top: Json) -> Iterator[Json]:
    """Load the simulations that results keep in files of their own."""
    files = sorted((results.parent / "simulations").glob("[!.]*.json")) if results else []
    if len(files) < len(blocks(top.get("simulation_index"))):
        raise TraceError("lists simulations that are missing; copy its `simulations` folder too")
    return (load_part(file, "a simulation") for file in files)


def _named(simulations: Iterable[Json], agent: str, domain: str) -> list[Run]:
    runs = [
        replace(
            _measure(simulation),
            case=case_id(simulation.get("task_id"), "task_id"),
            agent=agent,
            task_set=domain,
        )
        for simulation in simulations
    ]
    if not runs:
        raise TraceError("holds τ²-bench results without a simulation; check that it ran")
    return runs


def _measure(top: Json) -> Run:
    listed = records(first(top, "traj", "messages"), "messages")
    if not listed and top.get("ticks"):
        raise TraceError("holds a voice simulation, which has no turns to count; compare text runs")
    messages = [message for message in listed if message.get("requestor") != "user"]
    opening = messages[0] if messages else {}
    if opening.get("role") == "assistant" and not first(opening, "usage", "tool_calls", "raw_data"):
        del messages[0]  # a fixed greeting, which no model wrote
    reward = amount(
        first(top, "reward") if "reward" in top else dig(top, "reward_info", "reward"), "reward"
    )
    reported = ReportedTotals(
        latency_ms=seconds_as_ms(top.get("duration"), "duration"),
        cost_usd=dollars(top.get("agent_cost"), "agent_cost"),
        cost_basis="sdk-estimate",
        unfinished=_is_unfinished(top),
        success=None if reward is None else abs(reward - 1) <= _REWARD_TOLERANCE,
        score=reward,
    )
    run = read_messages(Source(top=top, items=messages), _add_message, reported)
    return interrupted(run, _interruption(top))


def _interruption(simulation: Json) -> Interruption | None:
    is_marked = simulation.get("termination_reason") in _NOT_THE_AGENTS_ENDS
    outage = outage_of_run(dig(simulation, "info", "error"))
    return outage or (HARNESS_ERROR if is_marked else None)


def _is_unfinished(simulation: Json) -> bool:
    """Return whether the run stopped before its end.

    τ-bench grades a conversation once it has ended, so one without a grade ran out of steps.
    """
    info = mapping(simulation.get("info"))
    ungraded = "reward_info" in info and info["reward_info"] is None
    if is_set(info.get("error")) or (ungraded and not simulation.get("reward")):
        return True
    return simulation.get("termination_reason") not in _ORDERLY_ENDS


def _add_message(conversation: Conversation, message: Json) -> None:
    if text(message.get("content")).startswith("Unknown action "):  # a tool that does not exist
        message = message | {"error": True}
    add_message(conversation, message)


FORMAT = Format("tau-bench", _matches, _read)
