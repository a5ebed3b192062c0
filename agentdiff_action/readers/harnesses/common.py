"""What harnesses have in common: ids, grades, models' names and the roles beside the agent's."""

import re
import unicodedata
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, count, identifier, text
from agentdiff_action.model.provider_names import canonical_provider
from agentdiff_action.model.run import Run
from agentdiff_action.readers.files import load_json
from agentdiff_action.readers.safe_names import without_account

_OUTSIDER = re.compile(r"grader|judge|scorer|(?<![a-z])user(?![a-z])", re.IGNORECASE)
_MAX_UNLISTED_CALLS = 10_000


def normal(name: str) -> str:
    """Return a name in NFC, since macOS decomposes the accents in its files' names."""
    return unicodedata.normalize("NFC", name)


def case_id(value: object, field: str) -> str:
    if isinstance(value, float) and value.is_integer():  # an id that went through a data frame
        value = int(value)
    if name := identifier(value):
        return normal(name)
    raise TraceError(f"has a run without `{field}`; save the results again, unedited")


def verdict(score: float | None) -> bool | None:
    """Return True for full marks, False for none, and None for any score between."""
    return score == 1 if score in (0, 1) else None


def split_model(name: object) -> tuple[str, str]:
    """Split `groq/llama-3` into its provider and its model. Any other prefix stays in the name."""
    prefix, _, model = without_account(text(name)).partition("/")
    if model and (provider := canonical_provider(prefix)):
        return provider, model
    return "", without_account(text(name))


def with_model(run: Run, name: object) -> Run:
    """Give the model that the harness was set up with to the calls that do not state theirs."""
    default_provider, default_model = split_model(name)
    steps = []
    for step in run.steps:
        if step.kind == "model":
            provider, model = split_model(step.name)
            if default_provider == "openrouter":  # its models' names start with their makers'
                provider, model = "", step.name.removeprefix("openrouter/")
            provider = step.provider or provider or default_provider
            step = replace(step, name=model or default_model, provider=provider)
        steps.append(step)
    return replace(run, steps=tuple(steps))


def agent_name(*parts: object) -> str:
    return without_account("/".join(filter(None, map(text, parts))))


def is_outsider(role: object) -> bool:
    """Return whether a model's role is a judge's or a simulated user's."""
    return _OUTSIDER.search(text(role)) is not None


def unlisted_calls(reported: object, field: str, listed: int) -> int:
    """Return how many of the calls that a harness counts left no record of their own."""
    unlisted = max(0, (count(reported, field) or 0) - listed)
    if unlisted > _MAX_UNLISTED_CALLS:
        raise TraceError(f"`{field}` is far more than the calls listed; save the run unedited")
    return unlisted


def load_part(path: Path, what: str) -> Json:
    """Return another file of the same run.

    `what` names its kind, as its own name may be anything.
    """
    try:
        part = load_json(path)
    except TraceError as error:
        raise TraceError(f"has {what} that {error}") from None
    if not isinstance(part, dict):
        raise TraceError(f"has {what} that is no JSON object; copy the whole folder, unedited")
    return part
