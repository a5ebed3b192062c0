"""Which parts of the tokens really changed.

Most of a live agent's noise is in how many turns it takes. A longer prompt shows in every first
call without that noise, so each part is tested by itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from agentdiff_action.analysis.attribution.breakdown import (
    CALLS,
    OUTPUT,
    PROMPT,
    CaseBreakdown,
    CauseKey,
    Component,
    RunBreakdown,
    combined,
)
from agentdiff_action.analysis.stats.jumps import find_jumps
from agentdiff_action.analysis.stats.ranks import PairedDifferences
from agentdiff_action.analysis.stats.significance import JUMP_ALPHA, STRICT_ALPHA, Samples
from agentdiff_action.model.causes import PART_BEHIND
from agentdiff_action.model.totals import Part

_MIN_TOKENS = 10  # a date or an id in the text is no finding


class PartInCase(Struct, frozen=True):
    """One part, in a case where both sides have it."""

    case: str
    sizes: Samples  # run by run: the tokens in a prompt, a reply or a result, or the calls
    weight: float  # the share of A's tokens that one more unit of the part would add


class CaseParts(Struct, frozen=True):
    parts: dict[CauseKey, PartInCase]
    tool_names: dict[CauseKey, str]


class TestedPart(Struct, frozen=True):
    key: CauseKey
    part: Part
    cases: Sequence[PartInCase]  # those that its change holds for
    cases_in_suite: int  # that its effect is averaged over


def parts_of_case(name: str, case: CaseBreakdown) -> CaseParts:
    """Measure the parts that both sides of a case have."""
    (sizes_a, weights), (sizes_b, _) = _measure_side(case.a), _measure_side(case.b)
    parts = {}
    for key in filter(sizes_b.__contains__, sizes_a):
        runs = len(sizes_a[PROMPT if key[0] == "tool-results" else key])
        parts[key] = PartInCase(name, (sizes_a[key], sizes_b[key]), weights[key] / runs)
    return CaseParts(parts, case.tool_names)


def tested_parts(
    cases: Sequence[CaseParts], candidates: int, unchanged_cases: int
) -> list[TestedPart]:
    """Test each part, and return the largest effect first.

    The candidates share the chance of a false finding, and so do the tools.
    """
    by_part: dict[CauseKey, list[PartInCase]] = defaultdict(list)
    for case in cases:
        for key, in_case in case.parts.items():
            by_part[key].append(in_case)
    alpha = STRICT_ALPHA / candidates
    differences = {key: PairedDifferences(_sizes(found)) for key, found in by_part.items()}
    tools = [key for key in by_part if key[0] == "tool-results"]
    testable_tools = sum(differences[key].test().is_testable(alpha) for key in tools)
    names = {key: name for case in cases[::-1] for key, name in case.tool_names.items()}

    tested = []
    for key, found in by_part.items():
        is_tool = key[0] == "tool-results"
        own_alpha = alpha / max(testable_tools, 1) if is_tool else alpha
        size = differences[key].estimate(own_alpha)
        evidence = differences[key].test().evidence(own_alpha, for_change=size.change)
        if evidence == "real" and key != CALLS and abs(size.change) < _MIN_TOKENS:
            evidence = "within noise"
        shown_in = found
        jumps = find_jumps(_sizes(found), JUMP_ALPHA / candidates, _MIN_TOKENS) if is_tool else []
        if jumps and evidence != "real":
            shown_in = [found[index] for index in jumps]
            size, evidence = PairedDifferences(_sizes(shown_in)).full_range(), "real"
        # A case that never calls a tool pays nothing for its longer results.
        cases_in_suite = len(by_part[PROMPT] if is_tool else found) + unchanged_cases
        part = Part(
            kind=PART_BEHIND[key[0]],
            name=names.get(key, ""),
            size=size,
            evidence=evidence,
            effect=size.change * sum(each.weight for each in shown_in) / cases_in_suite,
        )
        tested.append(TestedPart(key, part, shown_in, cases_in_suite))
    return sorted(tested, key=lambda each: abs(each.part.effect), reverse=True)


def _sizes(found: Sequence[PartInCase]) -> list[Samples]:
    return [each.sizes for each in found]


def _measure_side(
    runs: Sequence[RunBreakdown],
) -> tuple[dict[CauseKey, list[float]], dict[CauseKey, float]]:
    """Return each part's size in the runs that have it, and the sum of its weights."""
    sizes: dict[CauseKey, list[float]] = defaultdict(list)
    weights: dict[CauseKey, float] = defaultdict(float)
    for run in runs:
        for key, size, weight in _measure_run(run):
            sizes[key].append(size)
            weights[key] += weight
    return sizes, weights


def _measure_run(run: RunBreakdown) -> Iterator[tuple[CauseKey, float, float]]:
    """Yield each part with its size, and the share of the tokens that one more unit would add."""
    tokens = run.run.tokens
    if not tokens or not run.run.finished or run.run.partial:
        return
    whole = combined(run.groups)
    calls = sum([len(each.turns) for each in whole.conversations]) or run.run.model_calls
    if calls and run.is_good:  # giving up early saves no calls
        yield CALLS, calls, 1 / calls
    if not calls or run.main is None:
        return

    prompt = run.main.conversations[0].prompt_tokens
    # What is left of a trimmed history starts with the prompt too.
    with_prompt = [each for each in whole.conversations if each.prompt_tokens == prompt]
    yield PROMPT, prompt, sum([len(each.turns) for each in with_prompt]) / tokens
    replies = whole.components[OUTPUT, "output"]
    yield OUTPUT, replies.tokens / calls, whole.totals[OUTPUT].times_sent / tokens
    for (key, age), new in whole.components.items():
        if age == "new" and key[0] == "tool-results":
            resent = whole.components.get((key, "resent"), Component())
            times_sent = new.times_sent + resent.times_sent
            yield key, new.tokens / new.times_sent, times_sent / tokens
