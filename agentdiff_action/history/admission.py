"""Which of a recording's runs may become a baseline."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence

import msgspec

from agentdiff_action.model.run import Run


class UnfitRecordingError(Exception):
    """The recording would be a misleading baseline. The message says why."""


def storable_runs(runs: Sequence[Run], baseline_cases: Collection[str]) -> list[Run]:
    """Return the runs that show how the agent behaves with a real model.

    Raises `UnfitRecordingError` if that would lose a whole case. Later pull requests would then
    go unchecked on it, so the last complete commit had better stay the baseline.
    """
    by_case: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_case[run.case].append(run)
    kept = [run for run in runs if _is_storable(run)]
    if not kept and not any(run.interruption or run.source != "live" for run in runs):
        raise UnfitRecordingError("no test reached the model")
    for case, its_runs in by_case.items():
        if any(map(_is_storable, its_runs)):
            continue
        if any(run.interruption for run in its_runs):
            raise UnfitRecordingError(
                f"the provider, the harness or `max-cost` ended the runs of the case {case!r}"
            )
        if any(run.source != "live" for run in its_runs):
            raise UnfitRecordingError(
                f"the case {case!r} was replayed or estimated, and did not run live"
            )
        # A failing test that the baseline lacks may be a unit test, which is no case at all.
        if case in baseline_cases:
            raise UnfitRecordingError(f"the case {case!r} failed before its first model call")
    return kept


def not_yet_stored(runs: Sequence[Run], stored: Sequence[Run]) -> list[Run]:
    """Return the runs to add to a commit's, so that none counts twice.

    A run with times is known by them. Two runs without can be equal by chance, so those count as
    stored only if the whole recording is.
    """
    known = Counter(map(_identity, stored))
    if Counter(map(_identity, runs)) <= known:
        return []
    return [run for run in runs if not (_has_times(run) and _identity(run) in known)]


def _is_storable(run: Run) -> bool:
    # Where calls are not recorded at all, a failure is the agent's own result.
    never_called = run.failed_before_first_call and run.model_calls == 0
    return run.source == "live" and not run.interruption and not never_called


def _has_times(run: Run) -> bool:
    return any(step.start_ms for step in run.steps)


def _identity(run: Run) -> Hashable:
    if _has_times(run):
        return run.case, run.tokens, tuple((step.start_ms, step.end_ms) for step in run.steps)
    # Through JSON and back, as a stored run went: 2 and 2.0 are then the same.
    return msgspec.json.encode(msgspec.convert(msgspec.to_builtins(run), Run))
