"""The record action: parses its inputs, records, and decides whether the step fails."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agentdiff_action.errors import SettingError
from agentdiff_action.github.runner import Log
from agentdiff_action.recorder.command import RecordResult, record
from agentdiff_action.recorder.execution import Execution
from agentdiff_action.settings.recording import RecordSettings

if TYPE_CHECKING:
    from agentdiff_action.history.fetching import Fetched

_BASH = ("bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c")
_INPUT_PREFIX = "AGENTDIFF_INPUT_"
_GOES_ON = "The job goes on, so that the comparison can report it."


def main(token: str) -> int:
    """Run the step, and return its exit status."""

    def fetch(into: Path) -> "Fetched":
        from agentdiff_action.history.fetching import through_api

        branch, key = settings.data_branch, settings.comment_key
        return through_api(os.environ, into, branch=branch, key=key, token=token.strip())

    log = Log(secret=token)
    try:
        settings = _take_settings()
        recording = record(settings, fetch)
    except SettingError as error:
        log.annotate("error", str(error))
        return 2
    if not recording.runs:
        log.annotate("error", "No run was recorded. The end of this step's log says what to do.")
        return recording.status
    is_explained = all(_is_explained(execution, recording) for execution in recording.executions)
    if recording.status and is_explained and recording.signal is None:
        log.annotate("warning", " ".join((*_failures(recording), _GOES_ON)))
        return 0
    return recording.status


def _take_settings() -> RecordSettings:
    """Take the inputs out of the environment, so that the script does not inherit them."""
    del os.environ["AGENTDIFF_ACTION_PATH"]
    variables = [name for name in os.environ if name.startswith(_INPUT_PREFIX)]
    typed = {
        name.removeprefix(_INPUT_PREFIX).lower().replace("_", "-"): os.environ.pop(name)
        for name in variables
    }
    script = typed.pop("run", "").strip()
    if not script:
        raise SettingError(
            "give the script that runs your agent, such as `pytest evals`", setting="run"
        )
    known = {name: typed.get(name) for name in RecordSettings.input_names()}
    return RecordSettings.parse([*_BASH, script], known)


def _is_explained(execution: Execution, recording: RecordResult) -> bool:
    """Return True unless the command failed in a way that the saved runs do not show."""
    if execution.can_be_compared:
        return True
    was_replayed = not any(run.source == "live" for run in recording.runs)
    is_estimated = any(run.source == "estimated" for run in recording.runs)
    return (was_replayed and is_estimated) or any(run.interruption for run in execution.runs)


def _failures(recording: RecordResult) -> Iterator[str]:
    """Yield a sentence for each kind of failure among the runs."""
    runs = recording.runs
    reasons = {run.interruption.reason for run in runs if run.interruption}
    failed = [run for run in runs if not run.is_good and run.interruption is None]
    if reasons - {"max-cost"}:
        statuses = {run.interruption.status for run in runs if run.interruption} - {None}
        listed = f" (HTTP {', '.join(sorted(map(str, statuses)))})" if statuses else ""
        yield f"The provider failed in some runs{listed}."
    if "max-cost" in reasons:
        yield "Some runs were stopped at max-cost."
    if all(run.failed_before_first_call for run in runs):
        yield "No test reached the model, as when the key is missing."
    elif failed:
        yield "Some evals failed, and are recorded as bad runs."
    elif not reasons:
        yield "The command failed on stored replies, which says nothing of how it would do live."
