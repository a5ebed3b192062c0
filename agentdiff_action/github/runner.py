"""The runner's side of an action: inputs, outputs, the job summary, the log and file owners."""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

from agentdiff_action.errors import SettingError

# One byte over 1 MiB and the runner discards the whole summary. Masking secrets can lengthen it.
SUMMARY_BUDGET_BYTES = 1_000_000

Level = Literal["error", "warning", "notice", "debug"]

_MAX_ANNOTATIONS = 10  # of each level in a step; GitHub shows no more
_COMMAND_AT_LINE_START = re.compile(r"^(\s*):(?=:)")


class Log:
    """The job's log. It uses one stream, since the runner scans both and may reorder them."""

    def __init__(self, secret: str, stream: BinaryIO | None = None) -> None:
        self._stream = stream or sys.stdout.buffer
        self._secret = secret.strip()
        self._annotations: Counter[Level] = Counter()

    def write(self, text: str) -> None:
        """Print text in which the runner will find no command."""
        lines = (_COMMAND_AT_LINE_START.sub(r"\1: ", line) for line in text.splitlines())
        self._emit(self._redacted("\n".join(lines)).replace("##[", "## ["))

    def annotate(self, level: Level, message: str, *, file: str = "", line: int = 1) -> None:
        """Annotate the run, or a line of a file, whose path starts at the repository's root."""
        self._annotations[level] += 1
        if level != "debug" and self._annotations[level] > _MAX_ANNOTATIONS:
            self.write(f"{level.capitalize()}: {f'{file}:{line}: ' if file else ''}{message}")
            return
        path = self._escaped(file).replace(":", "%3A").replace(",", "%2C")
        properties = f" file={path},line={line}" if file else ""
        self._emit(f"::{level}{properties}::{self._escaped(message)}")

    def _escaped(self, text: str) -> str:
        escaped = self._redacted(text).replace("%", "%25").replace("##[", "## [")
        return escaped.replace("\r", "%0D").replace("\n", "%0A")

    def _redacted(self, text: str) -> str:
        # A stand-in such as "x" is no secret, and replacing it would garble the log.
        return text.replace(self._secret, "***") if len(self._secret) > 7 else text

    def _emit(self, text: str) -> None:
        self._stream.write(f"{text}\n".encode(errors="replace"))  # UTF-8 in any locale
        self._stream.flush()


class _DebugHandler(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.annotate("debug", record.getMessage())


def open_log(environ: Mapping[str, str], stream: BinaryIO) -> Log:
    """Open the log. Debug logging adds our own loggers only, since others' may print keys."""
    log = Log(secret=read_input(environ, "github-token"), stream=stream)
    if environ.get("RUNNER_DEBUG") == "1":
        logger = logging.getLogger("agentdiff_action")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(_DebugHandler(log))
    return log


def read_input(environ: Mapping[str, str], name: str) -> str:
    """Return an input's text. A shell cannot set a name with hyphens, so underscores work too."""
    variable = f"INPUT_{name.upper()}"
    return environ.get(variable) or environ.get(variable.replace("-", "_"), "")


def enter_workspace(environ: Mapping[str, str]) -> None:
    workspace = environ.get("GITHUB_WORKSPACE") or "."
    try:
        os.chdir(workspace)
    except OSError as error:
        raise SettingError(f"{workspace!r}: {error.strerror}", setting="GITHUB_WORKSPACE") from None


def set_outputs(environ: Mapping[str, str], outputs: Mapping[str, str], log: Log) -> None:
    """Set the step's outputs, each on one line, so that no value can start another output."""
    lines = (f"{name}={' '.join(value.split())}" for name, value in outputs.items())
    _append(environ, "GITHUB_OUTPUT", "\n".join(lines), log)


def add_summary(environ: Mapping[str, str], markdown: str, log: Log) -> None:
    _append(environ, "GITHUB_STEP_SUMMARY", markdown, log)


def give_to_owner_of(workspace: Path, paths: Iterable[Path]) -> None:
    """Give files to the workspace's owner: root's would break the runner's next checkout."""
    if sys.platform != "win32":
        owner = workspace.stat()
        for path in paths:
            with suppress(OSError):  # without root, the files already belong to the caller
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _append(environ: Mapping[str, str], variable: str, text: str, log: Log) -> None:
    if path := environ.get(variable):
        try:
            with Path(path).open("a", encoding="utf-8", errors="replace", newline="\n") as file:
                file.write(f"{text}\n")
        except OSError as error:
            log.annotate("warning", f"{variable} could not be written: {error.strerror}.")
