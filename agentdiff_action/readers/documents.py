"""Parsed JSON → Runs: find the run wherever in it it is kept, or say why there is none."""

import re
from typing import Any

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, embedded, mapping
from agentdiff_action.model.run import Run
from agentdiff_action.readers.case_from import all_named, case_in, is_several, named
from agentdiff_action.readers.conversations.threads import refuse_growing_history
from agentdiff_action.readers.detect import format_of_document, not_of_format
from agentdiff_action.readers.format import DOCS_POINTER, Source
from agentdiff_action.readers.measure import MissingData, measure
from agentdiff_action.readers.several_runs import counted_whole
from agentdiff_action.readers.top_level import refuse_newer_record, with_top_level

_KEY_FIT_TO_SHOW = re.compile(r"[a-z][A-Za-z_]{0,23}")
_KEYS_SHOWN = 6


def read_document(document: Any, origin: Source) -> list[Run]:
    """Return the runs in parsed JSON. `origin` gives the path and the options."""
    runs = _read_whole(document, origin)
    return all_named(runs) if origin.options.case_from else runs


def _read_whole(document: Any, origin: Source) -> list[Run]:
    top = mapping(document)
    refuse_newer_record(top)
    runs = _read_if_named(top, origin) or _find_runs(document, origin)
    if not runs and top.get("finished") is False:  # all that `record` can save of a crash
        crash = measure([], missing=MissingData(model_calls=True, tool_calls=True))
        runs = in_format([crash], "record")
    if not runs:
        raise _unknown(document, origin)
    if len(runs) == 1:
        runs = [_with_own_fields(runs[0], top, origin)]
    if all(map(_is_empty, runs)):
        raise TraceError(f"holds no model or tool call; save it after the run ({DOCS_POINTER})")
    return runs


def in_format(runs: list[Run], name: str) -> list[Run]:
    """Set the runs' format.

    Runs from a run file keep the format that they were first read from.
    """
    return [replace(run, format=run.format or name) for run in runs]


def _read_if_named(top: Json, origin: Source) -> list[Run]:
    """Read a run whose top level names its case.

    A run that its top level names is not split, though its messages have the field too.
    """
    field = origin.options.case_from
    if not field or not case_in(top, field):
        return []
    runs = _find_runs(top, Source(path=origin.path, options=replace(origin.options, case_from="")))
    return [] if any(map(is_several, runs)) else runs


def _find_runs(document: Any, origin: Source) -> list[Run]:
    return _read(document, origin) or _read_only_trace_within(mapping(document), origin)


def _read(document: Any, origin: Source) -> list[Run]:
    if found := format_of_document(document, origin):
        known, source = found
        return in_format(known.read(source), known.name)
    if not _is_list_of_traces(document, origin):
        return []
    refuse_growing_history([_messages_of(item, origin) for item in document])
    runs = [run for item in document for run in _read_whole(item, origin)]
    if any(run.case for run in runs):
        return runs
    return [counted_whole(runs)]


def _read_only_trace_within(top: Json, origin: Source) -> list[Run]:
    """Read the one trace that an object holds under some key.

    People keep a run under a key of their own. Two such keys would need a guess.
    """
    holders = [
        value
        for value in top.values()
        if format_of_document(value, origin) or _is_list_of_traces(value, origin)
    ]
    if len(holders) > 1:
        raise TraceError("holds traces under several keys; keep the run alone, under `messages`")
    if not holders:
        return []
    (inner,) = holders
    if isinstance(inner, list) and format_of_document(inner, origin):
        return _read(top | {"messages": inner}, origin)  # the totals beside it belong to it
    runs = _read(inner, origin)
    if len(runs) == 1:
        return [_with_own_fields(runs[0], mapping(inner), origin)]
    return runs


def _is_list_of_traces(value: object, origin: Source) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(_trace_in(item, origin) for item in value)


def _trace_in(item: object, origin: Source) -> Source | None:
    """Return the trace in a list's item, if it has one.

    An item of a list is a trace, or keeps one under a key, beside an id or a grade.
    """
    if found := format_of_document(item, origin):
        return found[1]
    for value in mapping(item).values():
        found = format_of_document(value, origin)
        # A lone message or span under a key is a line of some other log, and no run.
        if found and found[1].items != [value]:
            return found[1]
    return None


def _messages_of(item: object, origin: Source) -> list[Any]:
    source = _trace_in(item, origin)
    return blocks(source.items or source.top.get("messages")) if source else []


def _with_own_fields(run: Run, top: Json, origin: Source) -> Run:
    if origin.options.case_from and not run.case:
        run = named(run, case_in(top, origin.options.case_from))
    return with_top_level(run, top)


def _is_empty(run: Run) -> bool:
    return run.finished and not (run.steps or run.model_calls or run.case)


def _unknown(document: Any, origin: Source) -> TraceError:
    if _is_json_text(document) or _holds_encoded_trace(document):
        return TraceError(
            "holds JSON inside a JSON string, as it was encoded twice; "
            "write the text to the file as it is, with no second `json.dump`"
        )
    if wanted := origin.options.format:
        found = format_of_document(document, Source(path=origin.path))
        return not_of_format(wanted, found[0].name if found else "")
    return TraceError(
        f"is not a trace in a known format: it holds {_outline(document)} ({DOCS_POINTER})"
    )


def _holds_encoded_trace(document: Any) -> bool:
    """Return whether a field holds a trace as JSON text.

    A table's row, as from a database, keeps a column of JSON as text.
    """
    row = mapping(document[0] if isinstance(document, list) and document else document)
    encoded = [embedded(value) for value in row.values() if isinstance(value, str)]
    return _is_json_text(row.get("messages")) or any(
        format_of_document(value, Source()) for value in encoded
    )


def _is_json_text(value: object) -> bool:
    if isinstance(value, list) and value:
        value = value[0]
    while isinstance(value, str) and (inner := embedded(value)) is not value:
        if isinstance(inner, dict | list):
            return True
        value = inner
    return False


def _outline(document: Any) -> str:
    """Return the document's shape, by the keys that look like field names and nothing else."""
    if isinstance(document, list):
        return f"a list that starts with {_outline(document[0])}" if document else "an empty list"
    if not isinstance(document, dict):
        return "a bare value"
    if document.get("messages") == [] or document.get("spans") == []:
        return "no steps, only an empty list of messages or spans"
    keys = [f"`{key}`" for key in document if _KEY_FIT_TO_SHOW.fullmatch(key)]
    if not keys:
        return "an object with no known key"
    return f"an object with {', '.join(keys[:_KEYS_SHOWN])}"
