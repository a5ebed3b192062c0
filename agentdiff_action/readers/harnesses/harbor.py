"""A Harbor trial: its `result.json`, with the steps from the trajectories in its folder."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    blocks,
    count,
    dig,
    dollars,
    instant_ms,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Interruption, Run
from agentdiff_action.providers.outages import NO_CONNECTION
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.harnesses.common import (
    agent_name,
    case_id,
    load_part,
    verdict,
    with_model,
)
from agentdiff_action.readers.harnesses.folders import has_keys
from agentdiff_action.readers.harnesses.trajectory import (
    is_trajectory,
    measure_trajectories,
    reported_in,
    resumes,
)
from agentdiff_action.readers.interruptions import (
    HARNESS_ERROR,
    NO_CREDIT,
    PROVIDER_ERROR,
    interrupted,
    outage_of_run,
)
from agentdiff_action.readers.measure import MissingData, ReportedTotals, measure
from agentdiff_action.readers.top_level import read_score

_Number = TypeVar("_Number", int, float)

_TRAJECTORY = "trajectory.json"
# Older versions have no `reward_valid`, so these exceptions' names are the only mark there.
_INTERRUPTION_BY_EXCEPTION = {
    "AgentAuthenticationError": PROVIDER_ERROR,
    "ApiInternalServerError": PROVIDER_ERROR,
    "ApiOverloadedError": PROVIDER_ERROR,
    "ApiRateLimitError": PROVIDER_ERROR,
    "ApiUsageLimitError": NO_CREDIT,
    "ApiConnectionClosedError": NO_CONNECTION,
    "ApiResponseStalledError": NO_CONNECTION,
    "NetworkConnectionError": NO_CONNECTION,
    "AddTestsDirError": HARNESS_ERROR,
    "AgentSetupTimeoutError": HARNESS_ERROR,
    "DownloadVerifierDirError": HARNESS_ERROR,
    "EnvironmentStartTimeoutError": HARNESS_ERROR,
    "HealthcheckError": HARNESS_ERROR,
    "SandboxBuildFailedError": HARNESS_ERROR,
}
# Harbor voids the reward for these too, but the provider refused what the agent itself sent.
_BAD_REQUESTS = (
    "BadRequestError",
    "ModelNotFoundError",
    "NotFoundError",
    "UnprocessableEntityError",
    "UnsupportedModelParametersError",
    "UnsupportedParamsError",
)


def trial_around(trajectory: Path) -> Run | None:
    """Return the trial whose `agent/trajectory.json` this is, if it is one's."""
    path = Path(os.path.abspath(trajectory))
    result = path.parent.parent / "result.json"
    if path.parts[-2:] != ("agent", _TRAJECTORY) or not has_keys(result, "trial_name", "task_name"):
        return None
    return _trial(load_part(result, "a trial's `result.json`"), result.parent)


def _matches(source: Source) -> bool:
    top = source.top
    return "n_total_trials" in top or ("trial_name" in top and "agent_info" in top)


def _read(source: Source) -> list[Run]:
    if "n_total_trials" in source.top:
        raise TraceError("is a Harbor job's summary, which holds no steps; name the job's folder")
    return [_trial(source.top, source.path.parent if source.path else None)]


def _trial(result: Json, folder: Path | None) -> Run:
    """Read one trial.

    A task of several steps has a result and a folder for each.
    """
    parts = records(result.get("step_results"), "step_results") or [result]
    by_part = [list(_trajectories(folder, part)) if folder else [] for part in parts]
    totals = list(map(_totals, parts, by_part))
    # A step that resumes a session lists and counts all of it, but may state only its own cost.
    kept = [
        place
        for place, (own, following) in enumerate(pairwise([*by_part, []]))
        if not (own and following and resumes(following[0], own[0]))
    ]
    rewards = mapping(dig(result, "verifier_result", "rewards"))
    reward = read_score(
        next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward")
    )
    reported = ReportedTotals(
        tokens=_sum([totals[place].tokens for place in kept]),
        tokens_are_final=True,
        latency_ms=_sum([total.latency_ms for total in totals]),
        cost_usd=_sum([total.cost_usd for total in totals]) if len(kept) == len(parts) else None,
        cost_basis="sdk-estimate",
        unfinished=any(is_set(part.get("exception_info")) for part in (result, *parts)),
        success=verdict(reward),
        score=reward,
    )
    # A step that never started has nothing to miss.
    has_no_trajectory = any(
        not found and (part.get("agent_execution") or not reported.unfinished)
        for part, found in zip(parts, by_part, strict=True)
    )
    if has_no_trajectory:
        missing = MissingData(model_calls=True, tool_calls=True, tools_hint="harbor-trajectory")
        run = measure(
            [], reported=reported, missing=replace(missing, usage_hint="harbor-trajectory")
        )
    else:
        run = measure_trajectories([each for place in kept for each in by_part[place]], reported)
    run = interrupted(run, _interruption(result, parts))
    agent = mapping(result.get("agent_info"))
    model = mapping(agent.get("model_info"))
    return replace(
        with_model(run, agent_name(model.get("provider"), model.get("name"))),
        format=FORMAT.name,
        case=case_id(result.get("task_name"), "task_name"),
        agent=agent_name(agent.get("name"), model.get("name")),
    )


def _interruption(result: Json, parts: list[Json]) -> Interruption | None:
    exceptions = blocks([part.get("exception_info") for part in (result, *parts)])
    for exception in exceptions:
        name = text(exception.get("exception_type"))
        outage = outage_of_run(f"{name}: {exception.get('exception_message')}")
        if interruption := _INTERRUPTION_BY_EXCEPTION.get(name, outage):
            return interruption
        if name in _BAD_REQUESTS:
            return None
    # With grading turned off, no trial has a valid reward.
    is_just_ungraded = is_set(dig(result, "config", "verifier", "disable")) and not exceptions
    return HARNESS_ERROR if result.get("reward_valid") is False and not is_just_ungraded else None


def _trajectories(trial: Path, part: Json) -> Iterator[Json]:
    """Yield a trial's trajectories in order.

    An agent that has to shorten its context goes on in another file.
    """
    step = text(part.get("step_name"))
    folder = trial / "steps" / Path(step).name / "agent" if step else trial / "agent"
    name = _TRAJECTORY
    seen: set[str] = set()
    while name and name not in seen and (seen or os.path.lexists(folder / name)):
        seen.add(name)
        trajectory = load_part(folder / name, "a trajectory")
        if not is_trajectory(trajectory):  # an agent's own log, under the same name
            return
        yield trajectory
        name = Path(text(trajectory.get("continued_trajectory_ref"))).name


def _totals(part: Json, trajectories: list[Json]) -> ReportedTotals:
    """Return what one part of a trial reports.

    The trial's own times take in setting up and grading, so only the agent's count.
    """
    result = mapping(part.get("agent_result"))
    sent = count(result.get("n_input_tokens"), "n_input_tokens")
    received = count(result.get("n_output_tokens"), "n_output_tokens")
    # A trajectory that was continued may or may not count what went before it.
    own = reported_in(trajectories[0]) if len(trajectories) == 1 else ReportedTotals()
    started_ms = instant_ms(dig(part, "agent_execution", "started_at"))
    finished_ms = instant_ms(dig(part, "agent_execution", "finished_at"))
    return ReportedTotals(
        tokens=_sum([sent, received]) or own.tokens,
        cost_usd=dollars(result.get("cost_usd"), "cost_usd") or own.cost_usd,
        latency_ms=max(0, finished_ms - started_ms) if started_ms and finished_ms else None,
    )


def _sum(figures: Sequence[_Number | None]) -> _Number | None:
    known = [figure for figure in figures if figure]
    return sum(known) if len(known) == len(figures) else None


FORMAT = Format("harbor", _matches, _read)
