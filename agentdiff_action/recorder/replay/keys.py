"""Providers' keys, known by the names of their variables alone."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from agentdiff_action.recorder.replay.store import KEY_VARIABLE

_PLACEHOLDER = "agentdiff-replay-placeholder"
_MODEL_KEY = re.compile(
    r".*(OPENAI|ANTHROPIC|CLAUDE|GEMINI|GOOGLE|AZURE|AWS|GROQ|MISTRAL|DEEPSEEK|XAI|TOGETHER"
    r"|OPENROUTER|FIREWORKS|CEREBRAS|COHERE|PERPLEXITY|GATEWAY|LLM|MODEL|CODEX)"
)
# For a baseline whose keys came from a file, so that no variable's name is known.
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
# With a key, these start to export traces, and the agent runs without them.
_TRACING_KEY = re.compile(r"LANG(SMITH|CHAIN|FUSE)|BRAINTRUST|WANDB|ARIZE|PHOENIX|AGENTOPS|DD_")


def key_variables() -> tuple[str, ...]:
    """Return the names of the variables that hold a key now."""
    named = (name for name in os.environ if re.match(KEY_VARIABLE, name))
    return tuple(sorted(name for name in named if os.environ[name].strip()))


def placeholders(baseline_keys: Collection[str]) -> dict[str, str]:
    """Return a value for each key that the baseline had and that is missing, so that SDKs start."""
    wanted = [name for name in baseline_keys if not _TRACING_KEY.match(name)]
    if not _model_keys(wanted) and not _has_key_file():
        wanted += _USUAL_KEYS
    present = key_variables()
    return {name: _PLACEHOLDER for name in wanted if name not in present}


def is_key_missing(baseline_keys: Collection[str]) -> bool:
    """Return True if the baseline had a model's key, and there is none now, as in a fork."""
    has_key = bool(_model_keys(key_variables())) or _has_key_file()
    return bool(_model_keys(baseline_keys)) and not has_key


def _model_keys(names: Iterable[str]) -> list[str]:
    return [name for name in names if _MODEL_KEY.match(name)]


def _has_key_file() -> bool:
    return Path(".env").is_file()
