"""`record`: runs a command under the taps, live or with replay, and saves its runs."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentdiff_action.errors import TraceError
from agentdiff_action.history import HistoryError
from agentdiff_action.model.run import Run
from agentdiff_action.recorder.closing import models_of, say, say_closing, say_notes
from agentdiff_action.recorder.execution import Execution
from agentdiff_action.recorder.process import catching_signals
from agentdiff_action.recorder.replay.live import LiveRepeats
from agentdiff_action.recorder.replay.takes import ReplayBaseline, load_baseline
from agentdiff_action.recorder.session import Session
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.wording.phrases import counted
from agentdiff_action.settings.recording import RecordSettings

if TYPE_CHECKING:
    from agentdiff_action.history.fetching import Fetched

_MAX_NOTE_CHARS = 1000


@dataclass(frozen=True, kw_only=True)
class RecordResult:
    runs: Sequence[Run]  # as saved
    executions: Sequence[Execution]  # the live ones if there are any, else the replays
    signal: int | None  # that stopped it

    @property
    def status(self) -> int:
        """The command's last non-zero status, or 1 if nothing was recorded."""
        if self.signal is not None:
            return 128 + self.signal
        statuses = [execution.status for execution in self.executions if execution.status]
        return statuses[-1] if statuses else int(not self.runs)


def record(settings: RecordSettings, fetch: Callable[[Path], "Fetched"]) -> RecordResult:
    """Record the command. Raises `SettingError`.

    `fetch` saves the baseline of `data-branch` in the folder that it is given.
    """
    baseline = _baseline(settings, fetch)
    with catching_signals() as signals:
        session = Session(settings, signals)
        if baseline is None:
            executions = _record_live(session)
            session.earlier_runs.warn_of_remaining()
            say_closing(settings.path, executions, stopped=bool(signals))
        else:
            from agentdiff_action.recorder.replay.phases import record_with_replay

            executions = record_with_replay(session, baseline)
            session.earlier_runs.warn_of_remaining()
            _say_closing_of_replay(session, executions)
    signal = signals[0] if signals else None
    return RecordResult(runs=session.saved_runs, executions=executions, signal=signal)


def _record_live(session: Session) -> list[Execution]:
    live = LiveRepeats(session)
    while live.has_next:
        live.save(live.execute().runs)
    live.close()
    return live.executions


def _baseline(
    settings: RecordSettings, fetch: Callable[[Path], "Fetched"]
) -> ReplayBaseline | None:
    """Return what to replay, or None if every case is to run live."""
    if settings.live == "always" or not (settings.replay or settings.data_branch):
        return None
    try:
        if settings.replay:
            return load_baseline(settings.replay)
        with tempfile.TemporaryDirectory(prefix="agentdiff-") as folder:
            fetched = fetch(Path(folder))
            if fetched.is_default_branch:
                say(fetched.note)
                return None
            if fetched.has_replies:
                return load_baseline(Path(folder))
        reason = fetched.note
    except (TraceError, HistoryError) as error:
        reason = str(error)
    is_live = settings.live != "never"
    outcome = "every case runs live" if is_live else "no case can be checked"
    reason = printable(reason, _MAX_NOTE_CHARS).removesuffix(".")
    say(f"Note: there is nothing to replay, so {outcome}: {reason}.")
    return None if is_live else ReplayBaseline()


def _say_closing_of_replay(session: Session, executions: Sequence[Execution]) -> None:
    runs = session.saved_runs
    if not runs:
        if not session.signals:
            say(executions[-1].likely_cause)
        return
    by_source = {
        source: len({run.case for run in runs if run.source == source})
        for source in ("unchanged", "live", "estimated")
    }
    cases = counted(len({run.case for run in runs}), "case")
    sources = ", ".join(f"{count:,} {source}" for source, count in by_source.items() if count)
    live = [run for run in runs if run.source == "live"]
    calls = sum(step.kind == "model" for run in live for step in run.steps)
    say_notes(live)
    say(
        f"Recorded {counted(len(runs), 'run')} of {cases} ({sources}) in {session.settings.path}, "
        f"with {counted(calls, 'live model call')}{models_of(live)}."
    )
