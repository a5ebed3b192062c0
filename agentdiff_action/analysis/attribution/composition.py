"""Share a run's reported tokens out among the things that its calls were sent.

Reported counts are never replaced. Where a trace holds the requests, their parts' sizes share out
each call's input. Elsewhere the growth of the input from call to call does.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, get_args

from msgspec import Struct

from agentdiff_action.analysis.attribution.conversations import Conversation, Turn
from agentdiff_action.model.causes import CauseKind
from agentdiff_action.model.run import RequestSizes, Usage, tool_key

# A token's price depends on whether the cache could hold it. In a conversation's `first` call it
# can only come from another run; `new` is sent for the first time, and `resent` was sent before.
Age = Literal["first", "new", "resent", "output"]
AGES: tuple[Age, ...] = get_args(Age)
Source = tuple[CauseKind, str, Age]  # with the tool's key, for its results
# Where an input grows by less than the reply before it, the replies are mostly reasoning that is
# not sent again, and say nothing of how much of the growth is the tools'.
Method = Literal["requests", "growth", "growth without replies"]


class Composition:
    """Sums over one or more runs."""

    def __init__(self) -> None:
        self.tokens: dict[Source, float] = defaultdict(float)
        self.times_sent: dict[Source, float] = defaultdict(float)  # prompts, results or replies
        self.chars: dict[tuple[CauseKind, str], float] = defaultdict(float)  # from requests alone
        self.pieces: dict[tuple[CauseKind, str], float] = defaultdict(float)  # that those fill
        self.cached_tokens: dict[Age, float] = defaultdict(float)
        self.written_tokens: dict[Age, float] = defaultdict(float)

    def add(self, source: Source, tokens: float, times_sent: float) -> None:
        self.tokens[source] += tokens
        self.times_sent[source] += times_sent

    def add_cache_use(self, usage: Usage, resent_tokens: float, fresh_age: Age) -> None:
        """The cache holds a prefix of the input, and what follows that is written to it."""
        cached = min(usage.cached_tokens, resent_tokens)
        written = min(usage.cache_write_tokens, resent_tokens - cached)
        self.cached_tokens["resent"] += cached
        self.written_tokens["resent"] += written
        self.cached_tokens[fresh_age] += usage.cached_tokens - cached
        self.written_tokens[fresh_age] += usage.cache_write_tokens - written


def method_for(conversations: Sequence[Conversation]) -> Method:
    """One for all that are compared, so that no difference comes from the method."""
    if all(turn.call.request for each in conversations for turn in each.turns):
        return "requests"
    for conversation in conversations:
        for before, turn in pairwise(conversation.turns):
            growth = turn.usage.input_tokens - before.usage.input_tokens
            if before.tools and growth < before.usage.output_tokens:
                return "growth without replies"
    return "growth"


def compose(conversations: Sequence[Conversation], method: Method) -> Composition:
    composition = Composition()
    for conversation in conversations:
        turns = conversation.turns
        replies = sum([turn.usage.output_tokens for turn in turns])
        composition.add(("output", "", "output"), replies, len(turns))
        if method == "requests":
            _add_by_requests(composition, turns)
        else:
            _add_by_growth(composition, conversation, resends_replies=method == "growth")
    return composition


def _add_by_growth(
    composition: Composition, conversation: Conversation, *, resends_replies: bool
) -> None:
    """What an input has beyond the one before is that call's reply, then its tools' results."""
    turns, prompt = conversation.turns, conversation.prompt_tokens
    later_calls = len(turns) - 1  # that send again what a call adds
    composition.add(("opening-prompt", "", "first"), prompt, 1)
    composition.add(("opening-prompt", "", "resent"), prompt * later_calls, later_calls)
    if trimmed_history := turns[0].usage.input_tokens - prompt:
        composition.add(("other", "", "first"), trimmed_history, 1)
        composition.add(("other", "", "resent"), trimmed_history * later_calls, later_calls)
    composition.add_cache_use(turns[0].usage, 0, "first")

    for before, turn in pairwise(turns):
        later_calls -= 1
        if turn.usage.cached_tokens or turn.usage.cache_write_tokens:
            composition.add_cache_use(turn.usage, before.usage.input_tokens, "new")
        growth = turn.usage.input_tokens - before.usage.input_tokens
        reply = min(before.usage.output_tokens, growth)
        if before.tools and not resends_replies:
            reply = 0
        _add_carried(composition, "output", "", reply, later_calls)
        for tool in before.tools:
            result = (growth - reply) / len(before.tools)
            _add_carried(composition, "tool-results", tool_key(tool), result, later_calls)
        if not before.tools:
            _add_carried(composition, "other", "", growth - reply, later_calls)


def _add_carried(
    composition: Composition, kind: CauseKind, name: str, tokens: float, later_calls: float
) -> None:
    composition.add((kind, name, "new"), tokens, 1)
    composition.add((kind, name, "resent"), tokens * later_calls, later_calls)


class _Share(Struct, frozen=True, kw_only=True):
    tokens: float
    chars: int
    pieces: int


_Shares = dict[tuple[CauseKind, str], _Share]
_NOTHING = _Share(tokens=0, chars=0, pieces=0)
_SENT_UNCHANGED = ("instructions", "tool-definitions")


def _add_by_requests(composition: Composition, turns: list[Turn]) -> None:
    earlier: _Shares = {}
    results: Counter[str] = Counter()
    for turn in turns:
        sizes = turn.call.request or RequestSizes()
        shares = _share_input(turn.usage.input_tokens, sizes, earlier, results)
        fresh_age: Age = "new" if earlier else "first"
        resent_tokens = 0.0
        for (kind, name), share in shares.items():
            before = earlier.get((kind, name), _NOTHING)
            new_pieces = max(share.pieces - before.pieces, 0)
            resent = min(share.tokens, before.tokens) if new_pieces else share.tokens
            composition.add((kind, name, "resent"), resent, share.pieces - new_pieces)
            composition.add((kind, name, fresh_age), share.tokens - resent, new_pieces)
            composition.chars[kind, name] += share.chars
            composition.pieces[kind, name] += share.pieces
            resent_tokens += resent
        composition.add_cache_use(turn.usage, resent_tokens, fresh_age)
        results.update(map(tool_key, turn.tools))
        earlier = shares


def _share_input(
    input_tokens: int, sizes: RequestSizes, earlier: _Shares, results: Counter[str]
) -> _Shares:
    chars: dict[tuple[CauseKind, str], int] = defaultdict(int)
    chars["instructions", ""] = sizes.instructions_chars
    chars["tool-definitions", ""] = sizes.tool_definitions_chars
    chars["output", ""] = sizes.replies_chars
    chars["other", ""] = max(sizes.other_chars, 1)  # so that the tokens always have a place
    for tool, size in sizes.tool_results_chars.items():
        chars["tool-results", tool_key(tool)] += size

    # Text packs into tokens unevenly. So that a dense result is not blamed on the instructions,
    # they keep the tokens that the conversation's first call gave them.
    shares = {key: earlier[key] for key in earlier if key[0] in _SENT_UNCHANGED}
    left_tokens = input_tokens - sum(share.tokens for share in shares.values())
    left_chars = {key: size for key, size in chars.items() if size and key not in shares}
    tokens_per_char = left_tokens / sum(left_chars.values())
    for (kind, name), size in left_chars.items():
        pieces = 1
        if kind == "tool-results":
            pieces = max(results[name], 1)
        elif kind == "output":
            pieces = earlier.get((kind, name), _NOTHING).pieces + 1
        shares[kind, name] = _Share(tokens=size * tokens_per_char, chars=size, pieces=pieces)
    return shares
