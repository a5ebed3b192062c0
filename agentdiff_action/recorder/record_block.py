"""`record`: save a run with its latency, and save a crash too."""

import json
import math
import os
import threading
import time
import warnings
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import TraceError
from agentdiff_action.readers.objects import as_json
from agentdiff_action.readers.read import read_object
from agentdiff_action.readers.top_level import RECORD_VERSION

_Function = TypeVar("_Function", bound=Callable[..., Any])
_UNFINISHED = {"agentdiff_record": RECORD_VERSION, "finished": False}
_STREAM_POLL_SECONDS = 0.005


class Recording:
    """What `record` yields. Set `result`, and `success` or `score` if the outcome is known."""

    # So that a misspelt name raises.
    __slots__ = ("_block_ended", "_length_when_set", "_result", "_score", "_stopped_at", "_success")

    def __init__(self) -> None:
        self._result: Any = None
        self._success: bool | None = None
        self._score: float | None = None
        self._stopped_at: float | None = None
        self._length_when_set: int | None = None
        self._block_ended = threading.Event()

    @property
    def result(self) -> Any:
        """What the framework returned. Setting it stops the clock, or its stream's end does."""
        return self._result

    @result.setter
    def result(self, value: Any) -> None:
        self._result, self._stopped_at = value, time.perf_counter()
        self._length_when_set = _length(value)
        if _is_streaming(value):
            self._stopped_at = None
            threading.Thread(target=self._stop_at_end_of, args=[value], daemon=True).start()

    @property
    def success(self) -> bool | None:
        """Whether the task was done."""
        return self._success

    @success.setter
    def success(self, value: Any) -> None:
        is_boolean = type(value).__name__ in ("bool", "bool_")  # NumPy has its own
        if value is not None and not is_boolean:
            is_grade = isinstance(value, Real | Decimal) and value != 0 and value != 1
            effect = "is not saved" if is_grade else f"is saved as {bool(value)}"
            warnings.warn(
                f"`run.success` takes True or False, so this `{type(value).__name__}` {effect}. "
                "For a number, set `run.score`.",
                stacklevel=2,
            )
            if is_grade:
                value = None
        self._success = None if value is None else bool(value)

    @property
    def score(self) -> float | None:
        """How well the task was done. Higher is better."""
        return self._score

    @score.setter
    def score(self, value: Any) -> None:
        self._score = None
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(value):
                self._score = float(value)
        if value is not None and self._score is None:
            kind = type(value).__name__
            message = f"`run.score` takes a finite number, so this `{kind}` is not saved."
            warnings.warn(message, stacklevel=2)

    def _stop_at_end_of(self, stream: object) -> None:
        """No framework calls back at the end of a stream, but each has a flag for it."""
        while self._result is stream and not self._block_ended.wait(_STREAM_POLL_SECONDS):
            if self._result is stream and not _is_streaming(stream):
                self._stopped_at = time.perf_counter()
                return


def record(path: str | os.PathLike[str]) -> "_Block":
    """Save `run.result` as a trace, with the time that it took to get it.

    ```python
    with record("runs/crewai_ny.json") as run:  # or `async with`
        run.result = crew.kickoff()
    ```

    If the block raises, an unfinished run is saved and the exception goes on. A result that
    cannot be read as a trace raises `ValueError`, and leaves no file.
    """
    return _Block(path)


class _Block:
    """`_recording`, for `async with` as well."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._manager = _recording(path)

    def __enter__(self) -> Recording:
        return self._manager.__enter__()

    def __exit__(self, *crash: Any) -> None:
        self._manager.__exit__(*crash)

    async def __aenter__(self) -> Recording:
        return self.__enter__()

    async def __aexit__(self, *crash: Any) -> None:
        self.__exit__(*crash)

    def __call__(self, function: _Function) -> _Function:
        return self._manager(function)


@contextmanager
def _recording(path: str | os.PathLike[str]) -> Iterator[Recording]:
    target = Path(path).absolute()  # the agent may change the working directory
    target.parent.mkdir(parents=True, exist_ok=True)  # fail before the run, not after it
    with suppress(OSError):  # the same error comes again at the end
        _save(target, _UNFINISHED)  # what stays if the process is killed
    run, started_at = Recording(), time.perf_counter()
    try:
        yield run
    except BaseException as crash:
        try:
            _save_crash(target, run.result, _facts(run, started_at) | _UNFINISHED)
        except OSError as error:
            crash.add_note(f"record could not save {path}: {error}")
        raise
    finally:
        run._block_ended.set()
    facts = _facts(run, started_at)
    with suppress(OSError):
        target.unlink()  # the run finished, whatever becomes of its result
    if run.result is None:
        raise TraceError(f"record cannot save {path}: set `run.result` to what the agent returned")
    try:
        if _is_streaming(run.result) or isinstance(run.result, Iterator | AsyncIterator):
            raise TraceError(
                "is a stream; read it to its end inside the block, and set the whole result"
            )
        _save(target, _document(run.result, facts))
    except TraceError as error:
        kind = type(run.result).__name__
        raise TraceError(f"record cannot save {path}: the result, a `{kind}`, {error}") from None


def _is_streaming(result: object) -> bool:
    """As the OpenAI Agents SDK and Pydantic AI say it, and as CrewAI does."""
    return any(getattr(result, flag, None) is False for flag in ("is_complete", "is_completed"))


def _length(result: object) -> int | None:
    """Of a list of messages, which the agent may go on adding to after it has been set."""
    messages = result.get("messages") if isinstance(result, dict) else result
    return len(messages) if isinstance(messages, list) else None


def _facts(run: Recording, started_at: float) -> dict[str, Any]:
    now = time.perf_counter()
    stopped_at = run._stopped_at or now
    if _length(run.result) != run._length_when_set:
        stopped_at = now
    facts = {
        "agentdiff_record": RECORD_VERSION,
        "latency_ms": max(1, round((stopped_at - started_at) * 1000)),
        "success": run.success,
        "score": run.score,
    }
    return {name: value for name, value in facts.items() if value is not None}


def _document(result: object, facts: dict[str, Any]) -> dict[str, Any]:
    try:
        data = as_json(result)
    except RecursionError:
        raise TraceError(
            "refers to itself or is nested too deeply; set its messages instead"
        ) from None
    if not isinstance(data, dict | list):
        raise TraceError("holds no messages; set the framework's whole result, awaited if need be")
    document = (data if isinstance(data, dict) else {"messages": data}) | facts
    read_object(document)  # better to learn now than in the pull request
    return document


def _save_crash(target: Path, result: object, facts: dict[str, Any]) -> None:
    try:
        _save(target, _document(result, facts))
    except Exception:  # a half-made result can fail in any way, and the crash matters more
        _save(target, facts)


def _save(target: Path, document: dict[str, Any]) -> None:
    write_atomically(target, json.dumps(document, indent=1) + "\n")
