"""Count cached input the same way in all of a case's runs.

A server that leaves the cache out of its input count gives itself away only where the cache is
the larger of the two. A prompt that grows past that point would otherwise read as a saving.
"""

from msgspec.structs import replace

from agentdiff_action.model.cases import Case
from agentdiff_action.model.run import Run, Usage
from agentdiff_action.providers.usage import ServedModel, with_cache_added


def with_consistent_cache_counts(case: Case) -> Case:
    """Return the case with the cache added to the input wherever another run shows it left out."""
    inputs = {
        model: usage.input_tokens
        for run in case.a.runs + case.b.runs
        for model, usage in _first_cached_calls(run).items()
        if usage.cache_was_apart
    }
    return case.map_runs(lambda run: _settled(run, inputs)) if inputs else case


def _first_cached_calls(run: Run) -> dict[ServedModel, Usage]:
    return {
        (step.provider, step.name): step.usage
        for step in reversed(run.steps)
        if step.usage and step.usage.cached_tokens
    }


def _settled(run: Run, inputs: dict[ServedModel, int]) -> Run:
    """Add the cache only where that brings the input closer: this run may use another gateway."""
    models = {
        model
        for model, usage in _first_cached_calls(run).items()
        if model in inputs and usage.input_tokens + usage.cached_tokens / 2 < inputs[model]
    }
    if not models or run.tokens is None:
        return run
    steps = tuple(with_cache_added(run.steps, models))
    added = sum(
        after.usage.total_tokens - before.usage.total_tokens
        for before, after in zip(run.steps, steps, strict=True)
        if before.usage and after.usage
    )
    return replace(run, steps=steps, tokens=run.tokens + added)
