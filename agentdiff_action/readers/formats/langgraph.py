"""LangGraph state, in every container that it is saved in, and bare LangChain messages."""

from typing import Any

from msgspec import Struct

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, dig, identifier, instant_ms, mapping
from agentdiff_action.model.run import Run
from agentdiff_action.providers.usage import total_tokens
from agentdiff_action.readers.conversations.langchain_messages import (
    unwrap_message,
)
from agentdiff_action.readers.conversations.message_lists import (
    is_interrupted,
    with_note_of_open_end,
)
from agentdiff_action.readers.conversations.repeated_replies import words_in
from agentdiff_action.readers.conversations.threads import read_threads
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats.langchain_chat import converse, listed_messages, without_tuple
from agentdiff_action.readers.interruptions import outage_of_run
from agentdiff_action.readers.measure import (
    MissingData,
    ReportedTotals,
)
from agentdiff_action.readers.several_runs import each_or_whole
from agentdiff_action.readers.tool_failures import is_real_error

# Named tuples, which JSON saves as plain lists.
_SNAPSHOT = ("values", "next", "config", "metadata", "created_at", "parent_config", "tasks")
_CHECKPOINT_TUPLE = ("config", "checkpoint", "metadata", "parent_config", "pending_writes")
_TASK_ERROR_INDEX = 3
_OPENING_ITEMS = 4


class _State(Struct, frozen=True):
    messages: Any
    errors: list[Any]
    time_ms: float | None = None
    saved: Json = {}
    paused: bool = False


def _matches(source: Source) -> bool:
    if not source.items:
        return _state(source.top) is not None
    return bool(
        _state(source.items)
        or _state(source.items[0])
        or _opens_with_message(source.items)
        or _streamed_messages(source.items[:_OPENING_ITEMS])
    )


def _read(source: Source) -> list[Run]:
    if state := _state(source.top) or _state(source.items):
        return each_or_whole([(_read_thread([state], source.top), [state.saved])], source)
    if _state(source.items[0]):
        threads = _by_thread([state for item in source.items if (state := _state(item))])
        top = source.top if len(threads) == 1 else {}
        parts = [(_read_thread(own, top), [state.saved for state in own]) for own in threads]
        return each_or_whole(parts, source)
    if _opens_with_message(source.items):
        return read_threads(source, listed_messages(source.items), _read_messages)
    messages = _streamed_messages(source.items)
    if not messages:
        raise TraceError('holds states that drop earlier messages; save `stream_mode="updates"`')
    if len(messages) == 1:
        raise TraceError(
            "holds only the last update of a stream; save `list(graph.stream(...))`, "
            'or stream with `stream_mode="values"`'
        )
    return [_read_thread([_State(messages, [])], source.top)]


def _read_messages(messages: list[Json], top: Json) -> Run:
    return _read_thread([_State(messages, [], paused="__interrupt__" in top)], top)


def _read_thread(states: list[_State], top: Json) -> Run:
    newest = max(states, key=_recency)  # each repeats all before it
    conversation = converse(listed_messages(newest.messages))
    errors = sum(1 for error in newest.errors if is_real_error(error))
    if errors:
        conversation.crash(errors)
    is_history = len(states) > 1
    if is_history:
        conversation.times_ms.extend(state.time_ms for state in states if state.time_ms)
    if "thread_id" in newest.saved:  # to a server, `interrupted` is a pause for a person
        stopped = newest.saved.get("status") in ("error", "busy")
    else:
        stopped = is_interrupted(top) and not newest.paused
    run = conversation.measure(
        ReportedTotals(
            tokens=total_tokens(top.get("usage")),
            unfinished=errors > 0 or stopped,
            interruption=next(filter(None, map(outage_of_run, newest.errors)), None),
        ),
        MissingData(
            usage_hint="langchain-stream-usage",
            clock="crash-without-time" if errors and is_history else None,
        ),
    )
    return run if newest.paused else with_note_of_open_end(run, conversation)


def _recency(state: _State) -> tuple[float, int]:
    return state.time_ms or 0, len(blocks(state.messages))


def _by_thread(states: list[_State]) -> list[list[_State]]:
    """Group states by their thread.

    A bare checkpoint does not name its thread, but each thread has its own first message.
    """
    threads: dict[str, list[_State]] = {}
    for state in states:
        key = identifier(
            state.saved.get("thread_id") or dig(state.saved, "config", "configurable", "thread_id")
        )
        if not key and (messages := blocks(state.messages)):
            _, opening = unwrap_message(messages[0])
            key = identifier(opening.get("id")) or words_in(opening)
        threads.setdefault(key, []).append(state)
    if len(threads) == 2 and "" in threads:  # a history begins before its first message
        return [states]
    return list(threads.values())


def _opens_with_message(items: list[Any]) -> bool:
    return any(_is_message(mapping(without_tuple(item))) for item in items[:_OPENING_ITEMS])


def _state(saved: Any) -> _State | None:
    """Return a state snapshot, a checkpoint or a checkpoint tuple; None for anything else."""
    if isinstance(saved, list) and len(saved) >= len(_CHECKPOINT_TUPLE):
        if "channel_values" in mapping(saved[1]) and "channel_values" not in mapping(saved[0]):
            saved = dict(zip(_CHECKPOINT_TUPLE, saved, strict=False))
        elif isinstance(saved[0], dict) and isinstance(saved[1], list) and "type" not in saved[0]:
            saved = dict(zip(_SNAPSHOT, saved, strict=False))
    saved = mapping(saved)
    checkpoint = saved if "channel_values" in saved else mapping(saved.get("checkpoint"))
    if "channel_values" in checkpoint:
        writes = _lists(saved.get("pending_writes"))
        errors = [write[-1] for write in writes if write[1:2] == ["__error__"]]
        messages = _messages_in(checkpoint["channel_values"])
        return _State(
            messages,
            errors,
            instant_ms(checkpoint.get("ts")),
            saved,
            paused=any(write[1:2] == ["__interrupt__"] for write in writes),
        )
    values = saved.get("values")
    if "messages" in mapping(values) or (values is not None and "next" in saved):
        tasks = saved.get("tasks")
        errors = [_task_error(task) for task in tasks] if isinstance(tasks, list) else []
        return _State(
            _messages_in(values),
            errors,
            instant_ms(saved.get("created_at")),
            saved,
            paused=bool(saved.get("interrupts")),
        )
    return None


def _lists(value: object) -> list[list[Any]]:
    return [item for item in value if isinstance(item, list)] if isinstance(value, list) else []


def _task_error(task: object) -> object:
    if isinstance(task, list):
        return task[_TASK_ERROR_INDEX] if len(task) > _TASK_ERROR_INDEX else None
    return dig(task, "error")


def _messages_in(values: object) -> object:
    """Return the messages in a graph's state.

    A graph may keep its messages under a name of its own, or be nothing but a list of them.
    """
    if not isinstance(values, dict):
        return values
    if "messages" in values:
        return values["messages"]
    lists = [value for value in values.values() if isinstance(value, list) and value]
    of_messages = [listed for listed in lists if _is_message(mapping(listed[0]))]
    return of_messages[0] if len(of_messages) == 1 else None


def _streamed_messages(chunks: list[Any]) -> list[Any]:
    """Return the messages of `list(graph.stream(...))`, in the values or the updates mode."""
    found: list[Any] = []
    for chunk in map(mapping, chunks):
        for update in (chunk, *_node_updates(chunk)):
            messages = dig(update, "messages")
            if isinstance(messages, list) and messages and _is_message(mapping(messages[-1])):
                repeated = len(found) if messages[: len(found)] == found else 0
                if update is chunk and found and not repeated:
                    return []  # a state that does not extend the last one is another run's
                found += messages[repeated:]
    return found


def _node_updates(chunk: Json) -> list[Any]:
    """Return the updates in one chunk of a stream.

    A span's input can hold messages too, but beside it stands text, such as an id.
    """
    updates = list(chunk.values())
    return [] if any(isinstance(update, str) for update in updates) else updates


def _is_message(value: Json) -> bool:
    # Claude Code's lines of type `system` have a `content` too.
    if "role" in value or "subtype" in value or "uuid" in value:
        return False
    return unwrap_message(value)[0] is not None


FORMAT = Format("langgraph", _matches, _read)
