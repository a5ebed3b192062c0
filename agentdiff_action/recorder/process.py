"""The command's process: how it is started and stopped."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from agentdiff_action.errors import SettingError

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 5  # GitHub's runner kills a cancelled step after 10
_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")


@contextmanager
def catching_signals() -> Iterator[list[int]]:
    """Yields a list that grows by each signal that asks us to stop."""
    caught: list[int] = []
    earlier_handlers = {}
    for number in (getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            earlier_handlers[number] = signal.signal(number, lambda got, _: caught.append(got))
    try:
        yield caught
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)


def run_to_end(
    command: Sequence[str],
    environment: Mapping[str, str],
    signals: Sequence[int],
    serve: Callable[[float], object],
    should_stop: Callable[[], bool],
) -> int:
    """Return the exit status as a shell gives it. `serve` is called meanwhile, with a time-out."""
    process = _Process(command, environment)
    is_stopped = False
    try:
        while process.status() is None and not signals and not should_stop():
            serve(_POLL_SECONDS)
        is_stopped = bool(signals) or process.status() is None
        if is_stopped:
            process.pass_on(signals[0] if signals else signal.SIGTERM)
            deadline = time.monotonic() + _GRACE_SECONDS
            while process.lives_on() and time.monotonic() < deadline:
                serve(_POLL_SECONDS)
    finally:
        if is_stopped or process.status() is None:
            process.kill()
    return process.status() or 0


class _Process:
    """In a terminal the command stays in our process group, so that it can read the keyboard.

    Elsewhere it gets a group of its own, so that one signal reaches all that it has started.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._has_own_group = sys.platform != "win32" and not _has_terminal()
        # Windows would find neither `npm`, which is a .cmd file, nor the `bash` that PATH names.
        program = shutil.which(command[0]) if sys.platform == "win32" else None
        try:
            self._popen = subprocess.Popen(
                [program or command[0], *command[1:]],
                env=environment,
                close_fds=False,  # what the caller opened for the command; ours are not inherited
                process_group=0 if self._has_own_group else None,
            )
        except OSError as error:
            raise SettingError(
                f"cannot start {command[0]!r}: {error.strerror}. Write `record FOLDER -- "
                "PROGRAM ARGUMENTS`, and a shell line as: -- sh -c 'LINE'"
            ) from None

    def status(self) -> int | None:
        code = self._popen.poll()
        return 128 - code if code is not None and code < 0 else code

    def pass_on(self, number: int) -> None:
        if self._has_own_group:
            self._signal_group(number)
        elif number != signal.SIGINT:  # the terminal has sent Ctrl-C to the command as well
            self._popen.terminate()

    def lives_on(self) -> bool:
        return self.status() is None or (self._has_own_group and self._signal_group(0))

    def kill(self) -> None:
        if self._has_own_group:
            self._signal_group(signal.SIGKILL)
        self._popen.kill()
        self._popen.wait()

    def _signal_group(self, number: int) -> bool:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, number)
            return True
        return False


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
