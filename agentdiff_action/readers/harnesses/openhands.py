"""OpenHands: a trajectory, a benchmark's `output.jsonl`, or a conversation that its SDK stored."""

import re
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, dig, first, is_set, mapping, records, text
from agentdiff_action.model.run import Run
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.harnesses.common import (
    agent_name,
    case_id,
    is_outsider,
    load_part,
    with_model,
)
from agentdiff_action.readers.harnesses.openhands_events import is_event, measure_events
from agentdiff_action.readers.interruptions import interrupted, outage_of_run

_EVENT_FILE = re.compile(r"event-(\d{5,12})-.*\.json")


def _is_output(row: Json) -> bool:
    return "instance_id" in row and "history" in row and ("metrics" in row or "test_result" in row)


def _is_state(top: Json) -> bool:
    has_status = "execution_status" in top or "agent_status" in top
    return has_status and "stats" in top and "agent" in top


def _matches(source: Source) -> bool:
    return _is_state(source.top) or source.opens_with(lambda row: _is_output(row) or is_event(row))


def _read(source: Source) -> list[Run]:
    if _is_state(source.top):
        return [_conversation(source.top, source.path)]
    if source.opens_with(_is_output):
        return [_instance(row) for row in source.rows]
    if source.top and source.items == [source.top]:
        hint = "name its whole folder" if "kind" in source.top else "save its trajectory"
        raise TraceError(f"is one event of an OpenHands conversation; {hint}")
    return [measure_events(source.rows, [])]


def _instance(row: Json) -> Run:
    history = row.get("history") or []
    if isinstance(history, list) and all(isinstance(pair, list) for pair in history):
        history = [event for pair in history for event in pair]  # older: action and observation
    metrics = [mapping(row.get("metrics"))]
    status = "error" if is_set(row.get("error")) else None
    run = measure_events(records(history, "history"), metrics, status=status)
    metadata = mapping(row.get("metadata"))
    model = dig(first(metadata, "llm_config", "llm"), "model")
    # SWE-bench's evaluation writes its verdict back into the file.
    resolved = dig(row.get("report") or dig(row, "test_result", "report"), "resolved")
    if isinstance(resolved, bool):
        run = replace(run, success=resolved, score=float(resolved))
    run = interrupted(run, outage_of_run(row.get("error")))
    return replace(
        with_model(run, model),
        case=case_id(row.get("instance_id"), "instance_id"),
        agent=agent_name(metadata.get("agent_class"), model),
    )


def _conversation(state: Json, path: Path | None) -> Run:
    by_role = mapping(first(mapping(state["stats"]), "usage_to_metrics", "service_to_metrics"))
    metrics = [mapping(each) for role, each in by_role.items() if not is_outsider(role)]
    status = first(state, "execution_status", "agent_status")
    run = measure_events(_events_beside(path), metrics, status=status)
    model = text(dig(state, "agent", "llm", "model"))
    return replace(with_model(run, model), agent=model)


def _events_beside(state: Path | None) -> list[Json]:
    files = (state.parent / "events").glob("event-*.json") if state else ()
    numbered = sorted((int(name[1]), f) for f in files if (name := _EVENT_FILE.fullmatch(f.name)))
    if not numbered or [number for number, _ in numbered] != list(range(len(numbered))):
        raise TraceError(
            "is an OpenHands conversation that is missing events, or has some twice; "
            "copy its `events` folder whole, beside it"
        )
    return [load_part(file, "an event") for _, file in numbered]


FORMAT = Format("openhands", _matches, _read)
