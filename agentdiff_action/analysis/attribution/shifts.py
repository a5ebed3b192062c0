"""How the sources of the tokens shift from A's runs at the median to B's.

A source is sent so many times, at some size. A change in the size is that source's own, and a
change in the number is put down to the calls. Swapping A and B negates every formula.
"""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from agentdiff_action.analysis.attribution.breakdown import (
    CALLS,
    MAX_CONVERSATIONS_APART,
    Age,
    Breakdown,
    CauseKey,
    Component,
    RunBreakdown,
    combined,
)
from agentdiff_action.analysis.attribution.conversations import ModelTurn
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.run import Run

Amounts = dict[CauseKey, float]

_NAMED_WHEN_NEW = ("instructions", "tool-definitions", "tool-results")
_ABSENT = Component()


class Sample(Struct, frozen=True):
    """Some conversations from a few of one side's runs."""

    runs: list[Run]
    turns: list[ModelTurn]
    breakdown: Breakdown

    @classmethod
    def of(cls, runs: Sequence[RunBreakdown], conversations: Sequence[Breakdown]) -> "Sample":
        breakdown = combined(conversations)
        return cls([each.run for each in runs], breakdown.turns, breakdown)

    @property
    def calls_per_run(self) -> float:
        return len(self.turns) / len(self.runs)

    def per_run(self, component: Component) -> tuple[float, float]:
        """Return the component's tokens, and how often it is sent, in an average run."""
        return component.tokens / len(self.runs), component.times_sent / len(self.runs)


class Shift(Struct, frozen=True, gc=False):
    """Tokens of one age that a cause adds to a run."""

    cause: CauseKey
    age: Age
    tokens: float


class MatchedConversations(Struct, frozen=True):
    """Conversations of A, their counterparts in B, and the shifts between them."""

    a: Sample
    b: Sample
    shifts: list[Shift]


def runs_at_median(runs: Sequence[RunBreakdown], name: MeasureName) -> list[RunBreakdown]:
    """Return the one or two runs that make up a side's median."""
    read = MEASURES[name].read
    counted = [each for each in runs if each.is_good] or runs
    ordered = [each for each in counted if read(each.run) is not None]
    ordered.sort(key=lambda each: (read(each.run), each.run.tokens or 0, each.run.cost_usd or 0))
    return ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]


def match_conversations(a: list[RunBreakdown], b: list[RunBreakdown]) -> list[MatchedConversations]:
    """Pair A's conversations with B's, so that one is not blamed for another.

    They match in order if all runs have as many. Otherwise the main ones match, and so does the
    rest as a whole. Returns nothing if a run's conversations do not account for all its tokens.
    """
    if not all(map(_is_complete, a + b)):
        return []
    counts = {len(run.conversations) for run in a + b}
    in_order = len(counts) == 1 and max(counts) <= MAX_CONVERSATIONS_APART
    samples_a, samples_b = (_samples(runs, in_order=in_order) for runs in (a, b))
    return [
        MatchedConversations(ours, theirs, _token_shifts(ours, theirs))
        for ours, theirs in zip(samples_a, samples_b, strict=True)
    ]


def change_in_each(cause: CauseKey, tokens: float, match: MatchedConversations) -> float:
    """Return how much larger each prompt, result or reply is, for a cause of these tokens."""
    tokens_a, sent_a = match.a.per_run(match.a.breakdown.totals.get(cause, _ABSENT))
    tokens_b, sent_b = match.b.per_run(match.b.breakdown.totals.get(cause, _ABSENT))
    if cause[0] == "tool-results" and sent_a != sent_b:
        # A tool can add tokens by being new, or called earlier or more often, at the same size.
        return tokens_b / sent_b - tokens_a / sent_a if sent_a and sent_b else 0
    sent = (sent_a + sent_b) / (2 if sent_a and sent_b else 1)
    return tokens / sent if sent else 0


def _is_complete(run: RunBreakdown) -> bool:
    tokens = sum([each.tokens for each in run.conversations])
    return run.main is not None and tokens == run.run.tokens


def _samples(runs: list[RunBreakdown], *, in_order: bool) -> list[Sample]:
    if in_order:
        in_each_place = zip(*(run.groups for run in runs), strict=True)
        return [Sample.of(runs, conversations) for conversations in in_each_place]
    mains = [run.main for run in runs if run.main]
    rest = [each for run in runs for each in run.groups if each is not run.main]
    return [Sample.of(runs, mains), Sample.of(runs, rest)]


def _token_shifts(a: Sample, b: Sample) -> list[Shift]:
    """Return the shifts, with none blamed on a source whose text kept its size.

    Splitting tokens by characters is rough, so the other sources move a little when one grows.
    """
    shifts = list(_raw_shifts(a, b))
    with_text = {
        key for side in (a, b) for key, total in side.breakdown.totals.items() if total.chars
    }
    changed_chars = {key: _changed_chars(key, a, b) for key in sorted(with_text)}
    if not any(changed_chars.values()):
        return shifts
    most_changed = max(changed_chars, key=changed_chars.__getitem__)
    return [
        Shift(most_changed, shift.age, shift.tokens)
        if changed_chars.get(shift.cause) == 0 and shift.age != "output"
        else shift
        for shift in shifts
    ]


def _changed_chars(key: CauseKey, a: Sample, b: Sample) -> float:
    """Return how many characters a change in this source's size adds to a run, or removes."""
    of_a, of_b = a.breakdown.totals.get(key, _ABSENT), b.breakdown.totals.get(key, _ABSENT)
    size_a, size_b = (total.chars / (total.times_sent or 1) for total in (of_a, of_b))
    if math.isclose(size_a, size_b):
        return 0
    return abs(size_b - size_a) * (of_a.times_sent / len(a.runs) + of_b.times_sent / len(b.runs))


def _raw_shifts(a: Sample, b: Sample) -> Iterator[Shift]:
    of_a, of_b = a.breakdown.components, b.breakdown.components
    on_both_sides = a.breakdown.totals.keys() & b.breakdown.totals.keys()
    calls_differ = a.calls_per_run != b.calls_per_run
    for key, age in sorted({*of_a, *of_b}):
        tokens_a, sent_a = a.per_run(of_a.get((key, age), _ABSENT))
        tokens_b, sent_b = b.per_run(of_b.get((key, age), _ABSENT))
        is_new_to_one_side = key[0] in _NAMED_WHEN_NEW and key not in on_both_sides
        own = 0.0  # so a conversation that only one side has goes wholly to the calls
        if not calls_differ or (is_new_to_one_side and a.turns and b.turns):
            own = tokens_b - tokens_a
        elif sent_a and sent_b:
            own = (tokens_b / sent_b - tokens_a / sent_a) * (sent_a + sent_b) / 2
        if own:
            yield Shift(key, age, own)
        if calls_differ:
            yield Shift(CALLS, age, tokens_b - tokens_a - own)
