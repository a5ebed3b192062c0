"""Which parts of the tokens really changed.

Most of a live agent's noise is in how many turns it takes. A longer prompt shows in every first
call without that noise, so each part is tested by itself.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from agentdiff_action.analysis.attribution.part_sizes import PROMPT, PartKey, PartSizes
from agentdiff_action.analysis.cases.figures import mean
from agentdiff_action.analysis.stats import ranks
from agentdiff_action.analysis.stats.jumps import jumped
from agentdiff_action.analysis.stats.permutation import Samples
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.run import tool_key
from agentdiff_action.model.totals import Estimate, Evidence, Part, PartKind

_SIGNIFICANCE = 0.01  # for each kind of part; the tools share theirs
_MIN_TOKENS = 10  # a date or an id in the text is no finding


class TestedPart(Struct, frozen=True, kw_only=True):
    part: Part
    effects: Mapping[str, float]  # of a real part: in each case, by that case's own change


class _InCase(Struct, frozen=True):
    """One part, in a case where both sides have it."""

    case: str
    samples: Samples
    weight: float  # the mean of A's runs


def tested_parts(outcomes: Sequence[Outcome], candidates: int) -> list[TestedPart]:
    """The largest effect first. The chance of a false finding is shared among the `candidates`."""
    found = _gather(outcomes)
    significance = _SIGNIFICANCE / candidates
    tools = {name: cases for (kind, name), cases in found.items() if kind == "tool-results"}
    testable_tools = sum(
        1 for cases in tools.values() if ranks.is_testable(_samples(cases), significance)
    )
    spellings = _spellings(outcomes, set(tools))

    tested = []
    for (kind, name), cases in found.items():
        if kind == "tool-results":
            size, shown_in = _change_of_results(cases, significance, max(1, testable_tools))
            all_cases = len(found[PROMPT])  # those that never call it pay nothing
            tested.append(_tested(kind, spellings[name], size, shown_in, all_cases))
        else:
            size = ranks.median_shift(_samples(cases), significance)
            tested.append(_tested(kind, "", size, cases, len(cases)))
    return sorted(tested, key=lambda one: abs(one.part.effect), reverse=True)


def _gather(outcomes: Sequence[Outcome]) -> dict[PartKey, list[_InCase]]:
    found: dict[PartKey, list[_InCase]] = defaultdict(list)
    for outcome in outcomes:
        if not (sides := outcome.scored_sides):
            continue
        a, b = map(PartSizes, sides)
        for key, sizes_a in a.sizes.items():
            if sizes_b := b.sizes.get(key):
                found[key].append(_InCase(outcome.name, (sizes_a, sizes_b), a.weight(key)))
    return found


def _samples(cases: Sequence[_InCase]) -> list[Samples]:
    return [case.samples for case in cases]


def _change_of_results(
    cases: Sequence[_InCase], significance: float, testable_tools: int
) -> tuple[Estimate, Sequence[_InCase]]:
    """With the cases that it holds for: all of them, or those in which the results jumped."""
    size = ranks.median_shift(_samples(cases), significance / testable_tools)
    if _evidence(size, _MIN_TOKENS) == "real":
        return size, cases
    jumps = [cases[place] for place in jumped(_samples(cases), significance, _MIN_TOKENS)]
    return (ranks.whole_range(_samples(jumps)), jumps) if jumps else (size, cases)


def _tested(
    kind: PartKind, name: str, size: Estimate, cases: Sequence[_InCase], all_cases: int
) -> TestedPart:
    evidence = _evidence(size, least=0 if kind == "calls" else _MIN_TOKENS)
    effect = size.change * sum(case.weight for case in cases) / all_cases
    return TestedPart(
        part=Part(kind=kind, name=name, size=size, evidence=evidence, effect=effect),
        effects={case.case: _own_effect(case) for case in cases} if evidence == "real" else {},
    )


def _evidence(size: Estimate, least: float) -> Evidence:
    if size.interval is None:
        return "too few runs to tell"
    low, high = size.interval
    return "real" if (low > 0 or high < 0) and abs(size.change) >= least else "within noise"


def _own_effect(case: _InCase) -> float:
    a, b = case.samples
    return (mean(b) - mean(a)) * case.weight


def _spellings(outcomes: Sequence[Outcome], keys: set[str]) -> dict[str, str]:
    """Each tool's name as B first spells it."""
    spellings: dict[str, str] = {}
    for run in (run for outcome in outcomes if outcome.b for run in outcome.b.runs):
        if len(spellings) == len(keys):
            break
        for step in run.steps:
            if step.kind == "tool" and (key := tool_key(step.name)) in keys:
                spellings.setdefault(key, step.name)
    return spellings
