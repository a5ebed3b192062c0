"""A recording with replay: replay every case, run the changed ones live, and carry the rest."""

import json
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.model.run import EstimateReason, Run
from agentdiff_action.recorder.closing import say
from agentdiff_action.recorder.execution import Execution
from agentdiff_action.recorder.hooks import Hooks
from agentdiff_action.recorder.replay import keys
from agentdiff_action.recorder.replay.addresses import is_for_provider
from agentdiff_action.recorder.replay.estimating import estimated_runs, without_times
from agentdiff_action.recorder.replay.fingerprints import Fingerprinter
from agentdiff_action.recorder.replay.live import LiveRepeats
from agentdiff_action.recorder.replay.playback import Playback, UnchangedPlayback
from agentdiff_action.recorder.replay.sorting import Replay, sort_cases
from agentdiff_action.recorder.replay.takes import Repeat, ReplayBaseline
from agentdiff_action.recorder.session import Session
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.wording.phrases import counted

_KEY_REFUSED = (401, 403)
_MAX_LISTED_CASES = 5
_WHY_ESTIMATED = {
    "no-key": "there is no usable key",
    "live-never": "live is set to never",
}


def record_with_replay(session: Session, baseline: ReplayBaseline) -> list[Execution]:
    """Save the runs of every case, and return the executions whose exit statuses count."""
    placeholders = keys.placeholders(baseline.key_variables)
    replays = _replay_all(session, baseline, placeholders)
    executions = [replay.execution for replay in replays]
    if session.signals:
        return executions
    cases = _Cases(session, baseline, replays)
    if session.settings.live == "never":
        cases.estimate("live-never")
    elif keys.is_key_missing(baseline.key_variables):
        cases.estimate("no-key")
    elif cases.need_live_runs():
        executions = cases.run_live(had_placeholders=bool(placeholders)) or executions
    cases.carry_unchanged()
    return executions


def _replay_all(
    session: Session, baseline: ReplayBaseline, placeholders: dict[str, str]
) -> list[Replay]:
    """With no stored repeat, the command still runs once, which shows what its cases are."""
    repeats = baseline.repeats or [Repeat()]
    fingerprinter = Fingerprinter()
    replays = []
    for number, repeat in enumerate(repeats, 1):
        say(f"Replaying {number} of {len(repeats)}, on the baseline's stored replies")
        if repeat.is_first:
            fingerprinter.forget_prefixes()
        playback = Playback(repeat.takes, fingerprinter)
        hooks = Hooks(
            environment=placeholders,
            observers=[playback],
            answerer=playback.answer,
            also_wants=is_for_provider,
            should_stop=playback.is_stuck,
        )
        replays.append(
            Replay(repeat=repeat, execution=session.execute(hooks), cases=playback.cases)
        )
        if session.signals:
            break
    return replays


class _Cases:
    """The replayed cases, until each has been run live, estimated or carried forward."""

    def __init__(
        self, session: Session, baseline: ReplayBaseline, replays: Sequence[Replay]
    ) -> None:
        self._session = session
        self._baseline = baseline
        self._replays = replays
        self._sorted = sort_cases(replays)
        self._unchanged = dict(self._sorted.unchanged)
        changed = sorted(self._sorted.changed)
        listed = ", ".join(map(printable, changed[:_MAX_LISTED_CASES]))
        more = ", ..." if len(changed) > _MAX_LISTED_CASES else ""
        rest = f", {len(changed):,} changed or new: {listed}{more}" if changed else "."
        say(f"Replay: {counted(len(self._unchanged), 'case')} unchanged{rest}")

    def need_live_runs(self) -> bool:
        """Return True if a case changed, or if the replay failed before it reached some."""
        has_failed = any(replay.execution.status for replay in self._replays)
        return bool(self._sorted.changed or (self._sorted.missing and has_failed))

    def run_live(self, *, had_placeholders: bool) -> list[Execution]:
        """Run the changed cases, and return the executions: none if no case had a usable key."""
        live = LiveRepeats(self._session)
        keyless: set[str] = set()
        with tempfile.TemporaryDirectory(prefix="agentdiff-") as folder:
            while live.has_next:
                runs = self._run_live_once(live, Path(folder, "only.json"))
                if len(live.executions) == 1:
                    keyless = {run.case for run in runs if self._lacks_key(run, had_placeholders)}
                runs = [run for run in runs if run.case not in keyless]
                live.save(runs)
                if keyless and not runs:
                    break
        live.close()
        if keyless:
            self.estimate("no-key")
        has_live_runs = any(run.source == "live" for run in self._session.saved_runs)
        return live.executions if has_live_runs or not keyless else []

    def estimate(self, reason: EstimateReason) -> None:
        """Save an estimate for each changed case that has no live run."""
        cases = sorted(self._sorted.changed - {run.case for run in self._session.saved_runs})
        runs = [run for case in cases for run in estimated_runs(case, self._replays, reason)]
        if runs:
            count = counted(len({run.case for run in runs}), "case")
            say(f"Estimated {count} from the stored replies, since {_WHY_ESTIMATED[reason]}.")
        self._session.save(runs)

    def carry_unchanged(self) -> None:
        """Save the baseline's own runs for each unchanged case."""
        runs = [
            replace(run, case=case, source="unchanged")
            for case, takes in sorted(self._unchanged.items())
            for run in self._baseline.runs.get(takes[0].case, ())
        ]
        self._session.save(runs)

    def _run_live_once(self, live: LiveRepeats, only_file: Path) -> list[Run]:
        """Return the runs of the changed cases. The others are skipped or answered."""
        number = len(live.executions)
        playback = UnchangedPlayback(
            {case: takes[number % len(takes)] for case, takes in self._unchanged.items()}
        )
        only_file.write_text(json.dumps({"skip": sorted(self._skippable())}), encoding="ascii")
        hooks = Hooks(
            environment={"AGENTDIFF_ONLY": str(only_file)},
            answerer=playback.answer if self._unchanged else None,
            also_wants=is_for_provider,
        )
        execution = live.execute(hooks)
        for case in playback.gone_live:
            del self._unchanged[case]
        return [
            without_times(run) if playback.was_answered(attempt) else run
            for attempt, run in execution.runs_by_attempt.items()
            if run.case not in self._unchanged
        ]

    def _skippable(self) -> Collection[str]:
        """Return no case if a changed one is not a test, since any test may be what calls it."""
        for replay in self._replays:
            for case, played in replay.cases.items():
                is_selectable = all(attempt.is_selectable for attempt in played.attempts)
                if case not in self._unchanged and replay.has_run(case) and not is_selectable:
                    return ()
        return self._unchanged.keys()

    def _lacks_key(self, run: Run, had_placeholders: bool) -> bool:
        """Return True if the key was refused, or if the run started only with a placeholder."""
        if run.interruption is not None:
            return run.interruption.status in _KEY_REFUSED and not run.tokens
        first = self._replays[0]
        replayed = first.runs_of(run.case) if run.case in first.cases else []
        failed_in_replay = any(each.failed_before_first_call for each in replayed)
        return had_placeholders and run.failed_before_first_call and not failed_in_replay
