"""The typical runs' steps, as compact data for the script to draw."""

from collections.abc import Iterator

from msgspec import Struct

from agentdiff_action.model.outcome import Outcome, Path
from agentdiff_action.model.run import Step
from agentdiff_action.reports.escaping import printable

# A matched step stays out of the folds if it is this many times its partner.
_MUCH_MORE_TOKENS = 1.1
_MUCH_MORE_TIME = 2
_MIN_TIME_NOTICED_MS = 1000


# A step's traits, as bits. scripts/steps.js has the same numbers.
_MODEL, _FAILED, _REPEAT, _TOKENS_CHANGED, _TIME_CHANGED = 1, 2, 4, 8, 16


class _Columns(Struct, frozen=True, kw_only=True):
    """One side's steps, a list for each field: like values side by side compress best."""

    names: list[int]  # places in `Steps.names`
    traits: list[int]
    token_rises: list[int | None]  # over the last step that has tokens, which is fewer digits
    output: list[int | None]
    cached: list[int | None]
    waits_ms: list[int | None]  # from the end of the timed step before it, so below 0 in parallel
    durations_ms: list[int | None]


class Steps(Struct, frozen=True, kw_only=True):
    names: list[str]
    a: _Columns | None
    b: _Columns | None
    stretches: list[tuple[int, int, int]]  # 1 if it is equal, and its lengths in A and in B


def steps_of(outcome: Outcome) -> Steps:
    names: dict[str, int] = {}
    partners = {place: a for place, a, _ in matched_steps(outcome)}
    a = _columns(outcome.a.path, names, {}) if outcome.a else None
    b = _columns(outcome.b.path, names, partners) if outcome.b else None
    stretches = [(int(s.equal), len(s.a), len(s.b)) for s in outcome.alignment]
    return Steps(names=[printable(name) for name in names], a=a, b=b, stretches=stretches)


def matched_steps(outcome: Outcome) -> Iterator[tuple[int, Step, Step]]:
    """The place in B's path of each step that has a partner, then A's step and B's."""
    if outcome.a is None or outcome.b is None:
        return
    for stretch in outcome.alignment:
        if stretch.equal:
            for in_a, in_b in zip(stretch.a, stretch.b, strict=True):
                yield in_b, outcome.a.path.steps[in_a], outcome.b.path.steps[in_b]


def tokens_added(a: Step, b: Step) -> int:
    """0 unless both steps record their tokens and these differ much."""
    if a.usage is None or b.usage is None:
        return 0
    fewer, more = sorted((a.usage.total_tokens, b.usage.total_tokens))
    return b.usage.total_tokens - a.usage.total_tokens if more > fewer * _MUCH_MORE_TOKENS else 0


def _time_changed_much(a: Step, b: Step) -> bool:
    if a.duration_ms is None or b.duration_ms is None:
        return False
    shorter, longer = sorted((a.duration_ms, b.duration_ms))
    return longer > shorter * _MUCH_MORE_TIME and longer - shorter >= _MIN_TIME_NOTICED_MS


def _columns(path: Path, names: dict[str, int], partners: dict[int, Step]) -> _Columns:
    usages = [step.usage for step in path.steps]
    waits_ms, durations_ms = _times(path)
    return _Columns(
        names=[names.setdefault(step.name, len(names)) for step in path.steps],
        traits=[
            _traits(step, partners.get(place), repeat=place in path.repeats)
            for place, step in enumerate(path.steps)
        ],
        token_rises=_token_rises(path),
        output=[usage.output_tokens if usage else None for usage in usages],
        cached=[usage.cached_tokens if usage else None for usage in usages],
        waits_ms=waits_ms,
        durations_ms=durations_ms,
    )


def _traits(step: Step, partner: Step | None, *, repeat: bool) -> int:
    traits = 0
    if step.kind == "model":
        traits += _MODEL
    if step.failed:
        traits += _FAILED
    if repeat:
        traits += _REPEAT
    if partner and tokens_added(partner, step):
        traits += _TOKENS_CHANGED
    if partner and _time_changed_much(partner, step):
        traits += _TIME_CHANGED
    return traits


def _token_rises(path: Path) -> list[int | None]:
    rises: list[int | None] = []
    last_tokens = 0
    for step in path.steps:
        rises.append(step.usage.total_tokens - last_tokens if step.usage else None)
        if step.usage:
            last_tokens = step.usage.total_tokens
    return rises


def _times(path: Path) -> tuple[list[int | None], list[int | None]]:
    waits_ms: list[int | None] = []
    durations_ms: list[int | None] = []
    last_end_ms = None
    for step in path.steps:
        if step.start_ms is None or step.duration_ms is None:
            waits_ms.append(None)
            durations_ms.append(None)
            continue
        start_ms, duration_ms = round(step.start_ms), round(step.duration_ms)
        waits_ms.append(0 if last_end_ms is None else start_ms - last_end_ms)
        durations_ms.append(duration_ms)
        last_end_ms = start_ms + duration_ms
    return waits_ms, durations_ms
