"""Pair each tool's result with its call.

Calls are taken from replies. Their results come in later requests, which repeat the whole history,
and in which a framework may have made up the ids or rewritten the arguments.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.json_values import fingerprint
from agentdiff_action.model.run import Step
from agentdiff_action.providers.messages import ToolCall, ToolResult, Turn
from agentdiff_action.readers.tool_failures import result_failed

_Key = tuple[str | int | None, ...]


class ToolUse(Struct, frozen=True, kw_only=True):
    """A call, or a result with what is known of its call. It holds no payload."""

    id: str
    name: str
    arguments_id: int | None
    failed: bool
    hosted: bool = False


def call_of(call: ToolCall) -> ToolUse:
    """Return a call without its arguments."""
    return ToolUse(
        id=call.id,
        name=call.name,
        arguments_id=fingerprint(call.arguments),
        failed=call.failed,
        hosted=call.hosted,
    )


def paired_results(turns: Sequence[Turn]) -> Iterator[tuple[ToolUse, ToolResult]]:
    """Yield each result, with what the same turns say of its call."""
    unanswered: list[ToolCall] = []
    for turn in turns:
        unanswered += turn.calls
        for result in turn.results:
            call = _take_call(unanswered, result)
            use = ToolUse(
                id=result.call_id or call.id,
                name=call.name,
                arguments_id=fingerprint(call.arguments),
                failed=result.failed or result_failed(result.content),
            )
            yield use, result


def _take_call(unanswered: list[ToolCall], result: ToolResult) -> ToolCall:
    for index, call in enumerate(unanswered):
        if result.call_id and call.id == result.call_id:
            return unanswered.pop(index)
    if result.name or not result.call_id:  # with no id to go by, results come in the calls' order
        for index, call in enumerate(unanswered):
            if result.name in ("", call.name):
                return unanswered.pop(index)
    return ToolCall(name=result.name)  # the server stores the call, or the history was trimmed


class Trajectory:
    """A run's steps, as its model calls are added in order."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.tool_names: dict[str, str] = {}  # by the call's id
        self._calls_by_key: dict[_Key, list[int]] = defaultdict(list)
        self._unanswered: dict[int, int] = {}  # a tool's index → that of the reply that asked

    @property
    def awaits_results(self) -> bool:
        return bool(self._unanswered)

    def add(self, model_call: Step, tools: Sequence[ToolUse]) -> range:
        """Add a model call with the tools that it asks for, and return the tools' indexes."""
        asker = len(self.steps)
        self.steps.append(model_call)
        for index, tool in enumerate(tools, start=asker + 1):
            step = Step(
                kind="tool",
                name=tool.name,
                failed=tool.failed,
                start_ms=model_call.end_ms,
                arguments_id=tool.arguments_id,
            )
            self.steps.append(step)
            self.tool_names[tool.id] = tool.name
            self._unanswered[index] = asker
            for key in _keys(tool):
                self._calls_by_key[key].append(index)
        return range(asker + 1, len(self.steps))

    def answer(self, results: Sequence[ToolUse], time_ms: float | None) -> None:
        """Take the results in one request. The new ones are its last, so it is read backwards."""
        asker = None
        for result in reversed(results):
            if not self._unanswered:
                return
            key = next((key for key in _keys(result) if key in self._calls_by_key), None)
            if key is None or (index := self._latest_unanswered(key)) is None:
                continue
            # Without an id, an old result could pass for the answer to another thread's call.
            if key[0] != "id" and asker not in (None, self._unanswered[index]):
                continue
            asker = self._unanswered[index]
            self.settle([index], failed=result.failed, time_ms=time_ms)

    def settle(self, indexes: Iterable[int], *, failed: bool, time_ms: float | None) -> None:
        """Record that these tools have returned, unless that is known already."""
        for index in indexes:
            if self._unanswered.pop(index, None) is not None:
                step = self.steps[index]
                self.steps[index] = replace(step, failed=step.failed or failed, end_ms=time_ms)

    def _latest_unanswered(self, key: _Key) -> int | None:
        calls = self._calls_by_key[key]
        while calls and calls[-1] not in self._unanswered:
            calls.pop()
        return calls[-1] if calls else None


def _keys(use: ToolUse) -> list[_Key]:
    """Return the ways to recognise a call, the surest first. Ids can repeat."""
    by_name: list[_Key] = [("name", use.name, use.arguments_id), ("name", use.name)]
    if not use.id:
        return by_name
    return [("id", use.id, use.name, use.arguments_id), ("id", use.id), *by_name]
