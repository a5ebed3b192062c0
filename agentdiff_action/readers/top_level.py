"""The fields that any file of one run may carry at its top level. They override the rest."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, amount, count
from agentdiff_action.model.notes import Note, NoteKind
from agentdiff_action.model.run import Run
from agentdiff_action.readers.measure import latency_notes, whole_ms

RECORD_VERSION = 1  # of the files that the `record` context manager writes

_LATENCY_NOTES = ("latency-not-recorded", "latency-left-out", "run-over-a-day", "call-over-an-hour")
_MAX_SCORE = 1e15


def refuse_newer_record(top: Json) -> None:
    version = count(top.get("agentdiff_record"), "agentdiff_record")
    if version and version > RECORD_VERSION:
        raise TraceError(
            f"was saved by `record` as version {version}, which is newer than this release reads "
            f"({RECORD_VERSION}); upgrade agentdiff-action"
        )


def with_top_level(run: Run, top: Json) -> Run:
    if "agentdiff_record" in top or _flag(top.get("finished")) is not None:  # the end is known
        notes = tuple(note for note in run.notes if note.kind != "ends-on-a-call")
        run = replace(run, notes=notes)
    ignored = []
    for field, read, ignored_kind in _OVERRIDES:
        if top.get(field) is None:
            continue
        value = read(top[field])
        if value is None:
            ignored.append(Note(kind=ignored_kind))
        else:
            run = replace(run, **{field: value})
    if run.finished and run.interruption:  # the file says that the run got past it
        run = replace(run, interruption=None)
    if duration_ms := amount(top.get("latency_ms"), "latency_ms"):
        run = _with_latency(run, whole_ms(duration_ms))
    return replace(run, notes=(*ignored, *run.notes))


def read_score(value: object) -> float | None:
    """Return a finite number of either sign, also as text or a boolean. None for anything else."""
    if not isinstance(value, int | float | str):
        return None
    try:
        score = float(value)
    except (ValueError, OverflowError):
        return None
    return score if math.isfinite(score) and abs(score) <= _MAX_SCORE else None


def _flag(value: object) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def _with_latency(run: Run, latency_ms: int) -> Run:
    notes = [note for note in run.notes if note.kind not in _LATENCY_NOTES]
    if run.steps or run.model_calls:
        notes += latency_notes(latency_ms, run.steps)
    return replace(run, latency_ms=latency_ms, notes=tuple(notes))


# A field of both the file and the Run, how it is read, and the note for a value that cannot be.
_OVERRIDES: tuple[tuple[str, Callable[[object], object], NoteKind], ...] = (
    ("finished", _flag, "finished-ignored"),
    ("success", _flag, "success-ignored"),
    ("score", read_score, "score-ignored"),
)
