"""A changed case's replayed runs → estimates of what its live runs would have used."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.estimates.runs import (
    ReusedCall,
    estimate_run,
    has_usage,
    pair_by_usage,
    without_figures,
)
from agentdiff_action.analysis.estimates.usage import Prompt, parts_of
from agentdiff_action.model.run import EstimateReason, Hindrance, RequestSizes, Run, Step
from agentdiff_action.recorder.replay.playback import Sent
from agentdiff_action.recorder.replay.sorting import Replay, ending_of
from agentdiff_action.recorder.replay.store import Fingerprint
from agentdiff_action.recorder.replay.takes import Take


def estimated_runs(case: str, replays: Sequence[Replay], reason: EstimateReason) -> Iterator[Run]:
    """Yield an estimate for each time that the case was replayed."""
    ran = [replay for replay in replays if case in replay.cases]
    for replay in [replay for replay in ran if replay.take_of(case)] or ran:
        # What shared set-up could not get, every test that needs it lacks too.
        is_set_up = not any(
            sent.refusals and not attempt.is_selectable
            for played in replay.cases.values()
            for attempt, sent in played.attempts.items()
        )
        for attempt, sent in replay.cases[case].attempts.items():
            if run := replay.execution.runs_by_attempt.get(attempt):
                estimate = _estimate(run, sent, replay.take_of(case), reason, is_set_up=is_set_up)
                yield without_times(estimate)


def without_times(run: Run) -> Run:
    """Return the run less its times, which a stored reply makes meaningless."""
    steps = tuple(replace(step, start_ms=None, end_ms=None) for step in run.steps)
    return replace(run, steps=steps, latency_ms=None)


def _estimate(
    run: Run, sent: Sent, take: Take | None, reason: EstimateReason, *, is_set_up: bool
) -> Run:
    """Return the run's estimate. A new ending stands only if no request had differed before it."""
    if take is None or not take.runs:
        if run.failed_before_first_call and not sent.refusals and is_set_up:
            return estimate_run(run, [], reason)
        return _unknown(run, reason, "no-stored-reply")

    pairs = pair_by_usage(run.steps, (step for each in take.runs for step in each.steps))
    first = next(iter(pairs.values()), None)
    baseline = next((each for each in take.runs if first in each.steps), take.runs[0])
    is_certain = not sent.differs and not sent.refusals and is_set_up
    ended_otherwise = not is_certain and ending_of(run) != ending_of(baseline)
    calls = list(_reused_calls(run, pairs, sent, take))
    is_measured = len(calls) == sum(map(has_usage, run.steps))
    if sent.hindrance or sent.refusals:
        return _unknown(run, reason, sent.hindrance or "no-stored-reply")
    if ended_otherwise:
        return _unknown(run, reason, "other-ending")
    return estimate_run(run, calls, reason) if is_measured else without_figures(run, reason)


def _unknown(run: Run, reason: EstimateReason, hindrance: Hindrance) -> Run:
    """Return a run that says nothing: its path was cut at a refusal, or would have been another."""
    blank = Run(case=run.case, format=run.format, measuring_rules=run.measuring_rules)
    return without_figures(replace(blank, agent_version=run.agent_version), reason, hindrance)


def _reused_calls(run: Run, pairs: dict[int, Step], sent: Sent, take: Take) -> Iterator[ReusedCall]:
    stored = {call.start_ms: call.request for call in take.calls}
    for position, old in pairs.items():
        new = run.steps[position]
        before, after = stored.get(old.start_ms), sent.by_start_ms.get(new.start_ms)
        if old.usage and old.request and new.request and before and after:
            yield ReusedCall(
                position=position,
                usage=old.usage,
                before=_prompt(old.request, before),
                after=_prompt(new.request, after),
            )


def _prompt(sizes: RequestSizes, request: Fingerprint) -> Prompt:
    chars = sum(parts_of(sizes))
    if request.repeated_chars is None:
        repeated = max(chars - request.new_chars, 0)
    else:
        repeated = min(request.repeated_chars, chars)
    return Prompt(
        sizes=sizes,
        repeated_chars=repeated,
        marked_chars=request.marked_chars,
        newly_marked_chars=request.newly_marked_chars,
    )
