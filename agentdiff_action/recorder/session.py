"""One use of `record`: its settings, the executions of its command, and the files that it saves."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from agentdiff_action import runfile
from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import SettingError, TraceError
from agentdiff_action.history import reply_files
from agentdiff_action.model.run import Run
from agentdiff_action.recorder.closing import say
from agentdiff_action.recorder.earlier_runs import EarlierRuns
from agentdiff_action.recorder.execution import Execution, execute_once
from agentdiff_action.recorder.hooks import Hooks
from agentdiff_action.recorder.locations import Locator
from agentdiff_action.recorder.proxy import proxying
from agentdiff_action.recorder.replay import store
from agentdiff_action.settings.recording import RecordSettings


class Session:
    def __init__(self, settings: RecordSettings, signals: Sequence[int]) -> None:
        """`signals` is the list that `catching_signals` yields. Raises `SettingError`."""
        self.settings = settings
        self.signals = signals
        self.saved_runs: list[Run] = []
        self._locator = Locator()
        with self._writing():  # fail before the run, not after it
            probe = settings.path / f".{os.urandom(8).hex()}.tmp"
            probe.touch()
            probe.unlink()
        self.earlier_runs = EarlierRuns(settings.path)

    def execute(self, hooks: Hooks) -> Execution:
        """Run the command once, under these hooks and those that every execution has."""
        settings = self.settings
        hooks = replace(hooks, observers=[self._locator, *hooks.observers])
        if settings.uses_proxy:
            companions = [lambda environment: proxying(environment, settings.proxy_host, say)]
            hooks = replace(hooks, companions=companions, has_proxy=True)
        return execute_once(
            settings.command,
            case=settings.case,
            ignore_models=settings.ignore_model,
            signals=self.signals,
            hooks=hooks,
        )

    def save(self, runs: Sequence[Run], replies: store.ReplySet | None = None) -> None:
        """Add a run file to the folder, with a file of its replies beside it."""
        if not runs:
            return
        # No other job picks this name, so folders merge by copying.
        name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(6).hex()}"
        with self._writing():
            runs = self.earlier_runs.make_way_for(runs)
            write_atomically(self.settings.path / f"{name}.json", runfile.encode(runs))
            self.saved_runs += runs
            if replies is not None and replies.cases:
                self._save_replies(f"{name}{reply_files.SUFFIX}", replies)

    def _save_replies(self, name: str, replies: store.ReplySet) -> None:
        try:
            write_atomically(self.settings.path / name, store.encode(replies))
        except TraceError as error:
            say(f"Warning: the replies were not stored, since this repeat {error}.")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        folder = self.settings.path
        try:
            folder.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise SettingError(
                f"cannot write to the folder {str(folder)!r}: {error.strerror}. Name another."
            ) from None
