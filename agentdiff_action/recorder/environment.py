"""The variables that load the taps into the command's processes."""

import os
from pathlib import Path

from agentdiff_action.recorder.hooks import Hooks

_TAPS = Path(__file__).with_name("taps")
# Those of an outer `record`, where a recorded test runs `record` itself.
_NOT_INHERITED = ("AGENTDIFF_RUNNER", "AGENTDIFF_ANSWERS", "AGENTDIFF_ONLY")


def tapped_environment(recorder: str, case: str | None, hooks: Hooks) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    environment.update(hooks.environment)
    environment["AGENTDIFF_RECORDER"] = recorder
    if case:
        environment["AGENTDIFF_CASE"] = case
    if hooks.answerer is not None:
        environment["AGENTDIFF_ANSWERS"] = "1"
    python_path = [str(_TAPS), environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, python_path))
    # Not --import, which stops a Node before 18.18 from starting at all.
    node_tap = str(_TAPS / "fetch.cjs").replace("\\", "\\\\").replace('"', '\\"')
    node_options = [f'--require "{node_tap}"', environment.get("NODE_OPTIONS")]
    environment["NODE_OPTIONS"] = " ".join(filter(None, node_options))
    return environment
