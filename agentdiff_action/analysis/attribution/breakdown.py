"""Split a run's reported tokens among the things that its calls were sent.

A conversation sends its whole history with every call. So its first input is the prompt, and what
each input grows by is the last reply and its tools' results, which every later call sends again.
The reported counts are never replaced: where a trace holds the requests, their sizes only say how
to split them. Both the causes and the test for growth read this one breakdown.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, get_args

from msgspec import Struct

from agentdiff_action.analysis.attribution.conversations import (
    ConversationTurns,
    ModelTurn,
    conversations_of,
    main_conversation,
)
from agentdiff_action.model.causes import CauseKind
from agentdiff_action.model.outcome import SideResult
from agentdiff_action.model.run import RequestSizes, Run, Usage, tool_key

CauseKey = tuple[CauseKind, str]  # with the tool's key, for its results
# A token's price depends on whether the cache could hold it. In a conversation's `first` call it
# can only come from another run, and `prompt-resent` is that input in the later calls. Of the turns
# that follow it, `new` is sent for the first time, and `resent` was sent before.
Age = Literal["first", "prompt-resent", "new", "resent", "output"]
AGES: tuple[Age, ...] = get_args(Age)
# Where an input grows by less than the reply before it, the replies are mostly reasoning that is
# not sent again, and all of the growth is the tools'.
Method = Literal["request sizes", "replies resent", "replies not resent"]
# What one call's input has gained: its source, its tokens, how many items, and their characters.
_Added = tuple[CauseKey, float, float, float]

PROMPT: CauseKey = ("opening-prompt", "")
OUTPUT: CauseKey = ("output", "")
CALLS: CauseKey = ("calls", "")
OTHER: CauseKey = ("other", "")

MAX_CONVERSATIONS_APART = 8  # in a run; more than that cannot be matched one for one


class Component(Struct, gc=False):
    """One source of tokens, such as the system prompt or a tool's results, summed over calls."""

    tokens: float = 0
    times_sent: float = 0  # a prompt, a result or a reply
    chars: float = 0  # 0 without requests

    def add(self, tokens: float, times_sent: float, chars: float = 0) -> None:
        self.tokens += tokens
        self.times_sent += times_sent
        self.chars += chars


class Breakdown:
    """The tokens of some conversations, by their source and age."""

    def __init__(self, conversations: Sequence[ConversationTurns]) -> None:
        self.conversations = conversations
        self.turns = [turn for conversation in conversations for turn in conversation.turns]
        self.components: dict[tuple[CauseKey, Age], Component] = defaultdict(Component)
        self.cached_tokens: dict[Age, float] = defaultdict(float)
        self.written_tokens: dict[Age, float] = defaultdict(float)

    @cached_property
    def totals(self) -> Mapping[CauseKey, Component]:
        """Each source's tokens of all ages. Read it only once all are added."""
        totals: dict[CauseKey, Component] = defaultdict(Component)
        for (key, _), component in self.components.items():
            totals[key].add(component.tokens, component.times_sent, component.chars)
        return totals

    def add_cache_use(self, usage: Usage, ends: Mapping[Age, int]) -> None:
        """Count a call's cached tokens, which are a prefix of its input, and the writes after.

        `ends` has the place in the input at which each age ends, in order.
        """
        start, written_end = 0, usage.cached_tokens + usage.cache_write_tokens
        for age, end in ends.items():
            cached = max(min(usage.cached_tokens, end) - start, 0)
            self.cached_tokens[age] += cached
            self.written_tokens[age] += max(min(written_end, end) - start, 0) - cached
            start = end


class RunBreakdown(Struct, frozen=True):
    run: Run
    is_good: bool
    conversations: list[ConversationTurns]  # empty unless every call states its input
    groups: list[Breakdown]  # one for each conversation or, of many, the main one and the rest
    main: Breakdown | None  # that of the agent's own conversation


class CaseBreakdown(Struct, frozen=True):
    a: list[RunBreakdown]
    b: list[RunBreakdown]
    tool_names: dict[CauseKey, str]  # as B spells each tool, if B calls it


def break_down(a: SideResult, b: SideResult) -> CaseBreakdown:
    """Break down each run of a case, all by one method, so that no difference comes from that."""
    of_a, of_b = (list(map(conversations_of, side.runs)) for side in (a, b))
    method = _choose_method([conversation for run in of_a + of_b for conversation in run])
    return CaseBreakdown(
        _break_down_side(a, of_a, method),
        _break_down_side(b, of_b, method),
        _tool_names(a) | _tool_names(b),
    )


def combined(breakdowns: Sequence[Breakdown]) -> Breakdown:
    """Return the sum of these breakdowns."""
    if len(breakdowns) == 1:
        return breakdowns[0]
    total = Breakdown([each for breakdown in breakdowns for each in breakdown.conversations])
    for breakdown in breakdowns:
        for key, component in breakdown.components.items():
            total.components[key].add(component.tokens, component.times_sent, component.chars)
        for age in breakdown.cached_tokens:
            total.cached_tokens[age] += breakdown.cached_tokens[age]
            total.written_tokens[age] += breakdown.written_tokens[age]
    return total


def _tool_names(side: SideResult) -> dict[CauseKey, str]:
    spellings = {step.name for run in side.runs for step in run.steps if step.kind == "tool"}
    return {("tool-results", tool_key(name)): name for name in sorted(spellings, reverse=True)}


def _choose_method(conversations: Sequence[ConversationTurns]) -> Method:
    if all(turn.call.request for each in conversations for turn in each.turns):
        return "request sizes"
    for conversation in conversations:
        for before, turn in pairwise(conversation.turns):
            growth = turn.usage.input_tokens - before.usage.input_tokens
            if before.tools and growth < before.usage.output_tokens:
                return "replies not resent"
    return "replies resent"


def _break_down_side(
    side: SideResult, conversations: Iterable[list[ConversationTurns]], method: Method
) -> list[RunBreakdown]:
    good = set(map(id, side.good))
    runs = []
    for run, of_run in zip(side.runs, conversations, strict=True):
        groups, main = _grouped(of_run)
        breakdowns = [_break_down_group(group, method) for group in groups]
        of_main = breakdowns[main] if breakdowns else None
        runs.append(RunBreakdown(run, id(run) in good, of_run, breakdowns, of_main))
    return runs


def _grouped(conversations: list[ConversationTurns]) -> tuple[list[list[ConversationTurns]], int]:
    """Return the conversations that are broken down together, and the main one's place."""
    main = main_conversation(conversations) if conversations else 0
    if len(conversations) <= MAX_CONVERSATIONS_APART:
        return [[each] for each in conversations], main
    return [[conversations[main]], conversations[:main] + conversations[main + 1 :]], 0


def _break_down_group(conversations: list[ConversationTurns], method: Method) -> Breakdown:
    breakdown = Breakdown(conversations)
    turns = breakdown.turns
    replies = sum([turn.usage.output_tokens for turn in turns])
    breakdown.components[OUTPUT, "output"].add(replies, len(turns))
    for conversation in conversations:
        _add_inputs(breakdown, conversation, method)
    return breakdown


def _add_inputs(breakdown: Breakdown, conversation: ConversationTurns, method: Method) -> None:
    before, later_calls = None, len(conversation.turns)
    for turn in conversation.turns:
        later_calls -= 1
        age: Age = "new" if before else "first"
        later_age: Age = "resent" if before else "prompt-resent"
        if method == "request sizes":
            added = _split_by_request_sizes(before, turn)
        elif before:
            added = _split_growth(before, turn, replies_resent=method == "replies resent")
        else:
            added = _split_first_input(turn, conversation.prompt_tokens)
        for key, tokens, times, chars in added:
            breakdown.components[key, age].add(tokens, times, chars)
            if later_calls:
                resent = breakdown.components[key, later_age]
                resent.add(tokens * later_calls, times * later_calls, chars * later_calls)
        if turn.usage.cached_tokens or turn.usage.cache_write_tokens:
            ends: dict[Age, int] = {}
            if before:
                ends["prompt-resent"] = conversation.turns[0].usage.input_tokens
                ends["resent"] = before.usage.input_tokens
            breakdown.add_cache_use(turn.usage, ends | {age: turn.usage.input_tokens})
        before = turn


def _split_first_input(turn: ModelTurn, prompt_tokens: int) -> list[_Added]:
    added: list[_Added] = [(PROMPT, prompt_tokens, 1, 0)]
    if trimmed_history := turn.usage.input_tokens - prompt_tokens:
        added.append((OTHER, trimmed_history, 1, 0))
    return added


def _split_growth(before: ModelTurn, turn: ModelTurn, *, replies_resent: bool) -> list[_Added]:
    """Give what the input grew by to the last reply, and the rest to its tools in equal shares."""
    growth = turn.usage.input_tokens - before.usage.input_tokens
    reply = min(before.usage.output_tokens, growth)
    if not before.tools:
        return [(OUTPUT, reply, 1, 0), (OTHER, growth - reply, 1, 0)]
    added: list[_Added] = [(OUTPUT, reply, 1, 0)] if replies_resent else []
    result = (growth - reply if replies_resent else growth) / len(before.tools)
    for tool in before.tools:
        added.append((("tool-results", tool_key(tool)), result, 1, 0))
    return added


def _split_by_request_sizes(before: ModelTurn | None, turn: ModelTurn) -> list[_Added]:
    """Split what the input grew by among the parts of the request that grew, by their sizes."""
    growth = turn.usage.input_tokens - (before.usage.input_tokens if before else 0)
    earlier_chars = _chars_by_source(before) if before else {}
    added_chars = {
        key: added
        for key, chars in _chars_by_source(turn).items()
        if (added := chars - earlier_chars.get(key, 0)) > 0
    }
    if not added_chars:
        return [(OTHER, growth, 1, 0)]
    if before is None and OTHER in added_chars:  # some agents send their prompt as a user message
        added_chars[PROMPT] = added_chars.pop(OTHER)
    tokens_per_char = growth / sum(added_chars.values())
    results = [("tool-results", tool_key(tool)) for tool in before.tools] if before else []
    return [
        (key, chars * tokens_per_char, results.count(key) or 1, chars)
        for key, chars in added_chars.items()
    ]


def _chars_by_source(turn: ModelTurn) -> dict[CauseKey, int]:
    sizes = turn.call.request or RequestSizes()
    chars: dict[CauseKey, int] = {
        ("instructions", ""): sizes.instructions_chars,
        ("tool-definitions", ""): sizes.tool_definitions_chars,
        OUTPUT: sizes.replies_chars,
        OTHER: sizes.other_chars,
    }
    for tool, size in sizes.tool_results_chars.items():
        key: CauseKey = ("tool-results", tool_key(tool))
        chars[key] = chars.get(key, 0) + size
    return chars
