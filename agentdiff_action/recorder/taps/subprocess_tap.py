"""subprocess, and so asyncio and anyio. A child may be an agent program that no tap can reach."""

from __future__ import annotations

import os
import sys
from typing import Any

from ..injected.channel import CHANNEL
from ..injected.patching import around, quietly
from ..injected.scope import child_variables, event_fields

_MAX_WORD_CHARS = 512
_ENV_POSITION = 9  # among the arguments of `Popen` that follow the command


def attach(subprocess: Any) -> None:
    @around(subprocess.Popen, "__init__")
    def _(start: Any, process: Any, args: Any, *more: Any, **options: Any) -> None:
        if len(more) <= _ENV_POSITION and (environment := _environment(options.get("env"))):
            options["env"] = environment
        start(process, args, *more, **options)
        _tell_of(process.args)


@quietly
def _environment(given: Any) -> dict[str, str] | None:
    """Return the child's environment, if this context's test or case is not the process's own."""
    inherited = os.environ if given is None else given
    if "AGENTDIFF_RECORDER" not in inherited:
        return None
    changes = {
        name: value
        for name, value in child_variables().items()
        if value != inherited.get(name, "") == os.environ.get(name, "")  # else the caller set it
    }
    return {**inherited, **changes} if changes else None


@quietly
def _tell_of(command: Any) -> None:
    if isinstance(command, (str, bytes, os.PathLike)):
        command = os.fsdecode(command).split()
    program, *arguments = (os.fsdecode(word)[:_MAX_WORD_CHARS] for word in command[:2])
    if program != sys.executable:
        CHANNEL.tell(
            "spawn", program=" ".join([os.path.basename(program), *arguments]), **event_fields()
        )
