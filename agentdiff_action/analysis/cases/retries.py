"""Leave out the model calls that the provider failed, in runs that went on."""

from itertools import pairwise

from msgspec.structs import replace

from agentdiff_action.model.cases import Case
from agentdiff_action.model.run import Run, Step


def without_retried_calls(case: Case) -> Case:
    """Return the case as it would have run with no rate limit or outage."""
    return case.map_runs(_of_run)


def _of_run(run: Run) -> Run:
    outages = [step.outage for step in run.steps if step.outage and _is_retried(step)]
    if not outages or run.interruption:
        return run
    return replace(
        run,
        steps=tuple(step for step in run.steps if not _is_retried(step)),
        retried=(*run.retried, *outages),
        model_calls=run.model_calls and run.model_calls - len(outages),
        step_count=run.step_count and run.step_count - len(outages),
        wasted=run.wasted and run.wasted - len(outages),
        latency_ms=run.latency_ms and max(run.latency_ms - _waited_ms(run), 1),
    )


def _is_retried(step: Step) -> bool:
    """A stream that broke off after it had stated its usage was paid for, so it stays."""
    return step.outage is not None and step.usage is None


def _waited_ms(run: Run) -> int:
    """Return the time from each failed attempt to the next step, which includes the back-off."""
    return round(
        sum(
            max(following.start_ms - step.start_ms, 0)
            for step, following in pairwise(run.steps)
            if _is_retried(step) and step.start_ms is not None and following.start_ms is not None
        )
    )
