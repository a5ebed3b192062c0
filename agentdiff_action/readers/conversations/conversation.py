"""The core of every format that is a list of messages: it pairs calls with their results."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from agentdiff_action.json_values import fingerprint, identifier, text
from agentdiff_action.model.notes import Hint, Note
from agentdiff_action.model.run import Run, Step, Usage
from agentdiff_action.providers.messages import Reply, ToolCall, ToolResult
from agentdiff_action.providers.text_tools import count_calls_in_text
from agentdiff_action.readers.conversations.message_times import Clock
from agentdiff_action.readers.conversations.repeated_replies import is_echo, is_piece, is_repeat
from agentdiff_action.readers.measure import (
    NOTHING_MISSING,
    NOTHING_REPORTED,
    MissingData,
    ReportedTotals,
    is_answer_tool,
    measure,
)
from agentdiff_action.readers.safe_names import reports_unknown_tool
from agentdiff_action.readers.tool_failures import result_failed


class Conversation:
    """Collects steps as a reader walks the messages in order.

    A message bears one time, at most. A model call is taken to run from the message before it
    to its own, and a tool from the turn that asked for it to its result.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.clock = Clock()
        self.times_ms = self.clock.times_ms
        self.unread: Hint | None = None  # why tool calls may have gone unseen
        self.costs_are_estimates = False
        self._turn_start = 0  # the index of the latest model call
        self._calls: dict[str, list[int]] = {}  # by call id: the steps that bear it, in order
        self._unanswered: set[int] = set()
        self._settled = 0  # no step before this one awaits a result
        self._replies: dict[str, Reply] = {}  # by id
        self._last_reply: Reply | None = None
        self._last_reply_is_adjacent = False
        self._has_open_text_call = False

    def tick(self, time_ms: float | None) -> None:
        """Move on to a message with this time."""
        self.clock.tick(time_ms)

    def model(
        self,
        name: object = "",
        usage: Usage | None = None,
        *,
        failed: bool = False,
        cost_usd: float | None = None,
        provider: object = "",
    ) -> int:
        """Add a model call, which opens a turn. Returns its index."""
        self._act_on_text_call()
        self._turn_start = len(self.steps)
        self._last_reply = None
        self.clock.begin_turn()
        step = Step(
            kind="model",
            name=_shared_text(name),
            failed=failed,
            start_ms=self.clock.before_ms,
            end_ms=self.clock.now_ms,
            usage=usage,
            cost_usd=cost_usd,
            provider=_shared_text(provider),
        )
        self.steps.append(step)
        return self._turn_start

    def add_reply(self, reply: Reply, *, provider: object = "", in_pieces: bool = False) -> None:
        """Add a model call with its tools, unless it is here already.

        `in_pieces` is for an API whose tools' results may stand between the pieces of a reply.
        """
        last, adjacent = self._last_reply, self._last_reply_is_adjacent
        if reply.id in self._replies and is_repeat(self._replies[reply.id], reply):
            return
        is_last_again = last is not None and adjacent and is_echo(last, reply)
        may_go_on = last is not None and (adjacent or in_pieces or last.unfinished)
        if is_last_again or (last and may_go_on and is_piece(last, reply, adjacent=adjacent)):
            self._complete_turn(reply, provider)
        else:
            self.model(
                reply.model,
                reply.usage,
                failed=reply.failed,
                cost_usd=reply.cost_usd,
                provider=provider,
            )
        if not is_last_again:
            self.add_calls(reply.calls)
            self.add_results(reply.results)
        if not reply.calls:
            self.check_text(reply.content)
        if reply.id:
            self._replies[reply.id] = reply
        self._last_reply, self._last_reply_is_adjacent = reply, True

    def add_prompt(self) -> None:
        """Note that someone other than the model spoke, so that its next reply is a new one."""
        self._act_on_text_call()
        self._last_reply_is_adjacent = False

    def check_text(self, content: object) -> None:
        """Look for a tool call in the text of the latest reply, which has no native call."""
        is_last_step = len(self.steps) == self._turn_start + 1
        self._has_open_text_call |= is_last_step and count_calls_in_text(content) > 0

    def add_calls(self, calls: Iterable[ToolCall]) -> None:
        for call in calls:
            self.ask(call.id, call.name, call.arguments, failed=call.failed)

    def add_results(self, results: Iterable[ToolResult]) -> None:
        for result in results:
            self.answer(result.call_id, result.content, name=result.name, failed=result.failed)

    def name_models(self, name: str) -> None:
        """Give this name to the model calls that have none."""
        for index, step in enumerate(self.steps):
            if step.kind == "model" and not step.name:
                self.steps[index] = replace(step, name=name)

    def set_usage(self, index: int, usage: Usage | None) -> None:
        """Set a call's usage, for logs that give it on a later line."""
        if usage:
            self.steps[index] = replace(self.steps[index], usage=usage, end_ms=self.clock.now_ms)

    def ask(
        self, call_id: object, name: object, arguments: object, *, failed: bool = False
    ) -> None:
        """Add a tool call. It counts whether or not it is ever answered."""
        self._has_open_text_call = False
        key = identifier(call_id)
        step = Step(
            kind="tool",
            name=_shared_text(name),
            failed=failed,
            start_ms=self.clock.now_ms,
            arguments_id=fingerprint(arguments),
        )
        index = len(self.steps)
        same_id = self._calls.get(key) if key else None
        if same_id is None or same_id[-1] < self._turn_start:
            self._calls[key] = [index]  # an id that comes back in a later turn is a new call
        else:
            last = self.steps[same_id[-1]]
            if (last.name, last.arguments_id) == (step.name, step.arguments_id):
                return  # listed twice
            same_id.append(index)  # some providers give all of a turn's calls one id
        self._unanswered.add(index)
        self.steps.append(step)

    def answer(
        self, call_id: object, result: object, *, name: object = "", failed: bool = False
    ) -> None:
        """Record a tool's result. `failed` is the format's own mark."""
        self._last_reply_is_adjacent = False
        key = identifier(call_id)
        if key and (same_id := self._calls.get(key)):
            # The last one stays, so that a result recorded twice finds its call again.
            index = same_id.pop(0) if len(same_id) > 1 else same_id[0]
        else:
            index = self._call_without_id(key, text(name))
        self._unanswered.discard(index)
        if failed or result_failed(result):
            self._fail(index)
            if reports_unknown_tool(result):
                self.steps[index] = replace(self.steps[index], name="")
        if self.clock.now_ms is not None:
            self.steps[index] = replace(self.steps[index], end_ms=self.clock.now_ms)

    def fail(self, call_id: object) -> None:
        """Mark a known call as failed, from an event that only echoes it."""
        if (key := identifier(call_id)) and key in self._calls:
            self._fail(self._calls[key][-1])

    def crash(self, errors: int = 1) -> None:
        """Account for errors that left no message: the pending tools failed, or else the model."""
        pending = list(self._pending())
        for index in pending[:errors]:
            self._unanswered.discard(index)
            self._fail(index)
        if not pending:
            self.model(failed=True)

    def expect_no_results(self) -> None:
        """Mark the latest turn's tool calls as answered.

        The provider ran the latest turn's tools itself, and lists no results for them.
        """
        self._unanswered -= set(self._pending())

    def awaits_result(self) -> bool:
        """Return whether the latest turn asked for a tool that has not answered."""
        return any(not is_answer_tool(self.steps[index].name) for index in self._pending())

    def measure(
        self,
        reported: ReportedTotals = NOTHING_REPORTED,
        missing: MissingData = NOTHING_MISSING,
        notes: Sequence[Note] = (),
    ) -> Run:
        has_tools = any(step.kind == "tool" for step in self.steps)
        # A call that is written as text is seen after all, if its result is a message of its own.
        if self.unread and not (self.unread == "calls-in-text" and has_tools):
            missing = replace(missing, tool_calls=True, tools_hint=self.unread)
        if self.clock.fault:
            missing = replace(missing, clock=self.clock.fault)
        if self._last_reply and self._last_reply.unfinished:
            reported = replace(reported, unfinished=True)
        if self.costs_are_estimates:
            reported = replace(reported, cost_basis="sdk-estimate")
        return measure(
            self.steps,
            times_ms=self.times_ms,
            reported=reported,
            missing=missing,
            notes=notes,
            tools_named_by_model=True,
        )

    def _act_on_text_call(self) -> None:
        """Note that a later turn acts on a call in text, so a tool ran that no step lists."""
        if self._has_open_text_call:
            self.unread = self.unread or "tools-in-text"
        self._has_open_text_call = False

    def _complete_turn(self, reply: Reply, provider: object) -> None:
        step = self.steps[self._turn_start]
        self.steps[self._turn_start] = replace(
            step,
            name=step.name or reply.model,
            usage=reply.usage or step.usage,  # the output count grows from piece to piece
            cost_usd=reply.cost_usd or step.cost_usd,
            provider=step.provider or text(provider),
        )

    def _fail(self, index: int) -> None:
        self.steps[index] = replace(self.steps[index], failed=True)

    def _pending(self) -> Iterator[int]:
        """Return the latest turn's calls that have no result yet."""
        self._settled = max(self._settled, self._turn_start)
        while self._settled < len(self.steps) and self._settled not in self._unanswered:
            self._settled += 1
        return (
            index for index in range(self._settled, len(self.steps)) if index in self._unanswered
        )

    def _call_without_id(self, key: str, name: str) -> int:
        """Return the index of the call that a result answers.

        With no id to go by, results come in the order of their calls.
        """
        for index in self._pending():
            if not name or self.steps[index].name == name:
                return index
        self.ask(key, name, None)  # the history was trimmed, but the call was made
        return len(self.steps) - 1


def _shared_text(value: object) -> str:
    """Return the value as interned text.

    A suite keeps the same few names in thousands of steps.
    """
    return sys.intern(value) if type(value) is str else ""
