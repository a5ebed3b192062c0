"""How the tokens' parts shift from A's runs at the median to B's.

A part is so many pieces of some size. A change in the size is that part's own, and a change in the
number is put down to the calls. Every formula treats A and B alike, so swapping them negates it.
"""

import math
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.analysis.attribution.composition import (
    AGES,
    Age,
    Composition,
    compose,
    method_for,
)
from agentdiff_action.analysis.attribution.conversations import (
    Conversation,
    Turn,
    conversations_of,
    main_conversation,
)
from agentdiff_action.model.causes import CauseKind
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import SideResult
from agentdiff_action.model.run import Run

CauseKey = tuple[CauseKind, str]  # with the tool's key, for its results
Amounts = dict[CauseKey, float]

CALLS: CauseKey = ("calls", "")
_NAMED_WHEN_NEW = ("instructions", "tool-definitions", "tool-results")
_MAX_MATCHED_IN_ORDER = 8


class Sample(Struct, frozen=True, kw_only=True):
    """Some conversations of the one or two runs at a side's median."""

    runs: list[Run]
    turns: list[Turn]
    composition: Composition

    @property
    def calls_per_run(self) -> float:
        return len(self.turns) / len(self.runs)


class Shift(Struct, frozen=True, kw_only=True):
    """Tokens of one age that a cause adds to a run."""

    cause: CauseKey
    age: Age
    tokens: float


def matched_samples(a: SideResult, b: SideResult, name: MeasureName) -> list[tuple[Sample, Sample]]:
    """Each of A's conversations with its like in B, so that one is not blamed for another.

    They match in order if all runs have as many. Otherwise the main ones match, and so does the
    rest as a whole. Empty where a run at the median lacks usage for each call.
    """
    runs = _at_median(a, name), _at_median(b, name)
    sides = [list(map(_whole_conversations, side)) for side in runs]
    every_run = sides[0] + sides[1]
    if not all(every_run):
        return []
    method = method_for([conversation for run in every_run for conversation in run])
    count = len(every_run[0])
    if count <= _MAX_MATCHED_IN_ORDER and all(len(run) == count for run in every_run):
        groups = [[[run[place] for run in side] for place in range(count)] for side in sides]
    else:
        groups = [_main_and_rest(side) for side in sides]

    def sample(side: int, conversations: list[Conversation]) -> Sample:
        return Sample(
            runs=runs[side],
            turns=[turn for conversation in conversations for turn in conversation.turns],
            composition=compose(conversations, method),
        )

    return [(sample(0, ours), sample(1, theirs)) for ours, theirs in zip(*groups, strict=True)]


def token_shifts(a: Sample, b: Sample) -> list[Shift]:
    """A part whose text kept its size is not blamed.

    Sharing a request's tokens out by size is rough, so the others move a little when one grows.
    """
    shifts = list(_shifts_as_shared(a, b))
    of_a, of_b = a.composition, b.composition
    kept, growth_chars = set(), {}
    for key in {*of_a.chars, *of_b.chars}:
        size_a = of_a.chars.get(key, 0) / of_a.pieces.get(key, 1)
        size_b = of_b.chars.get(key, 0) / of_b.pieces.get(key, 1)
        if math.isclose(size_a, size_b):
            kept.add(key)
        else:
            pieces = of_a.pieces.get(key, 0) / len(a.runs) + of_b.pieces.get(key, 0) / len(b.runs)
            growth_chars[key] = abs(size_b - size_a) * pieces
    if not growth_chars:
        return shifts
    most_changed = max(sorted(growth_chars), key=growth_chars.__getitem__)
    return [
        replace(shift, cause=most_changed)
        if shift.cause in kept and shift.age != "output"
        else shift
        for shift in shifts
    ]


def change_in_each(cause: CauseKey, tokens: float, a: Sample, b: Sample) -> float:
    """How much larger each prompt, result or reply is, for a cause that adds these tokens."""
    (tokens_a, sent_a), (tokens_b, sent_b) = _sent(cause, a), _sent(cause, b)
    if cause[0] == "tool-results" and sent_a != sent_b:
        # A tool can add tokens by being new, or called earlier or more often, at the same size.
        return tokens_b / sent_b - tokens_a / sent_a if sent_a and sent_b else 0
    sent = (sent_a + sent_b) / (2 if sent_a and sent_b else 1)
    return tokens / sent if sent else 0


def _sent(cause: CauseKey, sample: Sample) -> tuple[float, float]:
    """A run's tokens in this part, and how often it sends a prompt, result or reply of it."""
    composition, runs = sample.composition, len(sample.runs)
    sources = [(*cause, age) for age in AGES]
    tokens = sum([composition.tokens.get(source, 0) for source in sources])
    times = sum([composition.times_sent.get(source, 0) for source in sources])
    return tokens / runs, times / runs


def _at_median(side: SideResult, name: MeasureName) -> list[Run]:
    read = MEASURES[name].read
    runs = [run for run in side.good or side.runs if read(run) is not None]
    runs.sort(key=lambda run: (read(run), run.tokens or 0, run.cost_usd or 0))
    return runs[(len(runs) - 1) // 2 : len(runs) // 2 + 1]


def _whole_conversations(run: Run) -> list[Conversation]:
    """Empty unless they account for all of the run's tokens."""
    conversations = conversations_of(run)
    return conversations if sum([each.tokens for each in conversations]) == run.tokens else []


def _main_and_rest(runs: list[list[Conversation]]) -> list[list[Conversation]]:
    mains = list(map(main_conversation, runs))
    rest = [each for run, main in zip(runs, mains, strict=True) for each in run if each is not main]
    return [mains, rest]


def _shifts_as_shared(a: Sample, b: Sample) -> Iterator[Shift]:
    of_a, of_b = a.composition, b.composition
    on_both_sides = {source[:2] for source in of_a.tokens} & {source[:2] for source in of_b.tokens}
    calls_differ = a.calls_per_run != b.calls_per_run
    for source in sorted({*of_a.tokens, *of_b.tokens}):
        kind, name, age = source
        tokens_a = of_a.tokens.get(source, 0) / len(a.runs)
        tokens_b = of_b.tokens.get(source, 0) / len(b.runs)
        pieces_a = of_a.times_sent.get(source, 0) / len(a.runs)
        pieces_b = of_b.times_sent.get(source, 0) / len(b.runs)
        is_new_to_one_side = kind in _NAMED_WHEN_NEW and (kind, name) not in on_both_sides
        own = 0.0  # so a conversation that only one side has goes wholly to the calls
        if not calls_differ or (is_new_to_one_side and a.turns and b.turns):
            own = tokens_b - tokens_a
        elif pieces_a and pieces_b:
            own = (tokens_b / pieces_b - tokens_a / pieces_a) * (pieces_a + pieces_b) / 2
        yield Shift(cause=(kind, name), age=age, tokens=own)
        if calls_differ:
            yield Shift(cause=CALLS, age=age, tokens=tokens_b - tokens_a - own)
