"""Recognises the programs and the connections whose model calls no tap can read."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentdiff_action.recorder.protocol import Spawn
from agentdiff_action.recorder.proxy.server.callers import event_fields_of

# A base name and the first argument. Other tools are called `goose` too.
_AGENT_PROGRAM = re.compile(
    r"""(?: claude | codex(?:-(?:x86_64|aarch64)\S*)? | opencode | cursor-agent | droid | kiro-cli
          | goose(?=(?:\.exe)?\ (?:run|session)$)
        )(?:\.exe|\.cmd)?(?:\ (?P<argument>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_ARGUMENTS_THAT_CALL_NO_MODEL = frozenset(
    {"--version", "-v", "-V", "--help", "-h", "help", "auth", "login", "logout", "config"}
    | {"doctor", "install", "update", "upgrade", "mcp", "plugin", "completion"}
)
_MODEL_WEBSOCKET = re.compile(
    r"[^?#]*(?:/responses|(?:/v1|/openai)/realtime|BidiGenerate\w+|LlmBidiService[^?#]*)/?(?:[?#]|$)"
)
_SCAN_SECONDS = 0.25  # no agent program gets a model's reply sooner
_PROC = Path("/proc")


def is_agent_program(program: str) -> bool:
    """Return whether a `Spawn.program` calls a model from native code."""
    found = _AGENT_PROGRAM.fullmatch(program)
    if found is None or found["argument"] in _ARGUMENTS_THAT_CALL_NO_MODEL:
        return False
    return not (program.startswith("claude") and _is_node_script("claude"))


def is_model_websocket(url: str) -> bool:
    return _MODEL_WEBSOCKET.match(url) is not None


def spawn_of(command: Sequence[str], **scope: str) -> Spawn:
    program = " ".join([os.path.basename(command[0]), *command[1:2]])
    return Spawn(at_ms=time.time() * 1000, size=0, program=program, **scope)


def _is_node_script(name: str) -> bool:
    """Claude Code's older releases are Node scripts, which the taps reach."""
    with suppress(OSError), open(shutil.which(name) or "", "rb") as file:
        return re.match(rb"#!.*\bnode\b", file.read(100)) is not None
    return False


class Descendants:
    """Finds the agent programs that a shell, or anything else without a tap, has started.

    It reads /proc, so it finds nothing on other systems than Linux.
    """

    def __init__(self) -> None:
        self._is_ours = {str(os.getpid()): True}  # by process id
        self._reported: set[str] = set()
        self._next_scan = 0.0

    def new_agent_programs(self) -> Iterator[Spawn]:
        if time.monotonic() < self._next_scan or not _PROC.is_dir():
            return
        self._next_scan = time.monotonic() + _SCAN_SECONDS
        for pid in set(filter(str.isdigit, os.listdir(_PROC))) - self._reported:
            with suppress(OSError, ValueError):  # it has ended
                if self._descends_from_us(pid) and (spawn := _agent_program_of(pid)):
                    self._reported.add(pid)
                    yield spawn

    def _descends_from_us(self, pid: str) -> bool:
        if pid not in self._is_ours:
            _state, parent, *_ = (_PROC / pid / "stat").read_bytes().rpartition(b")")[2].split()
            self._is_ours[pid] = parent != b"0" and self._descends_from_us(parent.decode())
        return self._is_ours[pid]


def _agent_program_of(pid: str) -> Spawn | None:
    command = os.fsdecode((_PROC / pid / "cmdline").read_bytes()).rstrip("\0").split("\0")
    if not is_agent_program(spawn_of(command).program):
        return None
    return spawn_of(command, **event_fields_of(int(pid)))
