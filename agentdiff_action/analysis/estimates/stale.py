"""Finds runs whose usage came from a cassette or a mock, though their requests have changed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.estimates.runs import (
    ReusedCall,
    estimate_run,
    has_usage,
    pair_by_usage,
)
from agentdiff_action.analysis.estimates.usage import Prompt, parts_of
from agentdiff_action.model.cases import Case
from agentdiff_action.model.run import RequestSizes, Run, Step, Usage

_MAX_SIZE_CHANGE = 0.01

_Opening = tuple[str, Usage | None]  # a model, and the counts of a run's smallest call to it


def estimate_stale_usage(case: Case) -> Case:
    """Return the case with B's runs estimated where their counts ignore a change of size."""
    if not any(map(_has_sizes, case.b.runs)):
        return case
    baselines: dict[_Opening, dict[tuple[object, ...], Run]] = {}
    for baseline in case.a.runs:
        for opening in _openings(baseline):
            baselines.setdefault(opening, {})[_shape(baseline)] = baseline  # repeats are copies
    runs = []
    for run in case.b.runs:
        alike = [each for key in _openings(run) for each in baselines.get(key, {}).values()]
        runs.append(_estimated_if_stale(run, alike) if run.source == "live" else run)
    return replace(case, b=replace(case.b, runs=tuple(runs)))


def _estimated_if_stale(run: Run, baselines: Iterable[Run]) -> Run:
    closest: list[ReusedCall] = []
    for baseline in baselines:
        calls = _reused_calls(run, baseline)
        if calls and _largest_change(calls) <= _MAX_SIZE_CHANGE and len(calls) >= len(closest):
            return run
        if (len(calls), -_largest_change(calls)) > (len(closest), -_largest_change(closest)):
            closest = calls
    return estimate_run(run, closest, "stale-usage") if closest else run


def _reused_calls(run: Run, baseline: Run) -> list[ReusedCall]:
    """Return the calls to each model that gave both runs the same counts throughout.

    A live model repeats one call's counts now and then, but not those of a whole run.
    """
    pairs = pair_by_usage(run.steps, baseline.steps)
    paired = Counter(step.name for step in pairs.values())
    in_both = _calls_by_model(run) & _calls_by_model(baseline)
    before, after = _prompts(baseline.steps), _prompts(run.steps)
    calls = []
    for position, old in pairs.items():
        new = run.steps[position]
        is_reused = paired[old.name] == in_both[old.name]
        if is_reused and new.usage and id(old) in before and id(new) in after:
            old_prompt, new_prompt = before[id(old)], after[id(new)]
            calls.append(
                ReusedCall(position=position, usage=new.usage, before=old_prompt, after=new_prompt)
            )
    return calls


def _prompts(steps: Sequence[Step]) -> Mapping[int, Prompt]:
    """Return each call's prompt, by the step's `id`.

    Sizes cannot show what repeats. A call is taken to repeat the model's last request if it has
    more turns after the same tools and instructions, and else only those two.
    """
    prompts = {}
    last: dict[tuple[str, int, int], int] = {}
    for step in steps:
        if step.request is None:
            continue
        tools, instructions, turns = parts_of(step.request)
        earlier_turns = last.get((step.name, tools, instructions), 0)
        last[step.name, tools, instructions] = turns
        repeated = tools + instructions + (earlier_turns if earlier_turns < turns else 0)
        prompts[id(step)] = Prompt(sizes=step.request, repeated_chars=repeated)
    return prompts


def _largest_change(calls: Iterable[ReusedCall]) -> float:
    changes = (abs(c.after.chars - c.before.chars) / max(c.before.chars, 1) for c in calls)
    return max(changes, default=0)


def _openings(run: Run) -> Iterable[_Opening]:
    """Return each model's smallest call, which is the same however calls at once were ordered."""
    usages = [(step.name, step.usage) for step in run.steps if step.kind == "model" and step.usage]
    usages.sort(key=lambda each: (each[1].input_tokens, each[1].total_tokens), reverse=True)
    return dict(usages).items()


def _shape(run: Run) -> tuple[object, ...]:
    sizes = (step.request or RequestSizes() for step in run.steps)
    return (*(step.usage for step in run.steps), *map(parts_of, sizes))


def _calls_by_model(run: Run) -> Counter[str]:
    return Counter(step.name for step in run.steps if has_usage(step))


def _has_sizes(run: Run) -> bool:
    return any(step.request is not None for step in run.steps)
