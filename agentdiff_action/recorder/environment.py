"""The variables that load the taps into the command's processes."""

import os
from pathlib import Path

from agentdiff_action.recorder.hooks import Hooks

_TAPS = Path(__file__).with_name("taps")
_PYTHON_STARTUP = Path(__file__).with_name("injected") / "startup"
_NODE_PRELOAD = Path(__file__).with_name("node") / "preload.cjs"
# Those of an outer `record`, where a recorded test runs `record` itself.
_NOT_INHERITED = (
    "AGENTDIFF_RUNNER",
    "AGENTDIFF_TEST",
    "AGENTDIFF_TEST_CASE",
    "AGENTDIFF_ANSWERS",
    "AGENTDIFF_ONLY",
)


def tapped_environment(recorder: str, case: str | None, hooks: Hooks) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    environment.update(hooks.environment)
    environment["AGENTDIFF_RECORDER"] = recorder
    if case:
        environment["AGENTDIFF_CASE"] = case
    if hooks.answerer is not None:
        environment["AGENTDIFF_ANSWERS"] = "1"
    python_path = [str(_PYTHON_STARTUP), environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, python_path))
    preload = str(_NODE_PRELOAD).replace("\\", "\\\\").replace('"', '\\"')
    options = {
        "NODE_OPTIONS": f'--require "{preload}"',  # --import stops a Node before 18.18 altogether
        "BUN_OPTIONS": f'"--preload={preload}"',  # as two words, it breaks `bun run` and the like
    }
    for name, option in options.items():
        environment[name] = " ".join(filter(None, [option, environment.get(name)]))
    return environment
