"""Break each run down once, and read both the causes and the growth from that."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.analysis.attribution.breakdown import break_down
from agentdiff_action.analysis.attribution.cause_split import case_causes, suite_causes
from agentdiff_action.analysis.attribution.growth import growth_of
from agentdiff_action.analysis.attribution.parts import CaseParts, parts_of_case, tested_parts
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.totals import Growth, Part

_Result = TypeVar("_Result")


class CaseMap(Protocol):
    """A `map` that may spread the cases over several processes, given its results' type."""

    def __call__(
        self,
        function: Callable[[Outcome], _Result],
        cases: Sequence[Outcome],
        returns: type[_Result],
        /,
    ) -> Iterable[_Result]: ...


class _AttributedCase(Struct, frozen=True):
    causes: tuple[Cause, ...] = ()
    parts: CaseParts | None = None


class Attribution(Struct, frozen=True, kw_only=True):
    outcomes: tuple[Outcome, ...]  # each with its own causes
    causes: tuple[Cause, ...]
    parts: tuple[Part, ...]
    growth: Growth | None


def attribute(
    outcomes: Sequence[Outcome],
    rules: Rules,
    prices: PriceList,
    candidates: int = 1,
    map_cases: CaseMap | None = None,
) -> Attribution:
    """Explain the change in tokens and cost. `candidates` agents share this baseline."""
    cases, explained = [], []
    of_case = partial(_attribute_case, prices=prices)
    results = map_cases(of_case, outcomes, _AttributedCase) if map_cases else map(of_case, outcomes)
    for outcome, result in zip(outcomes, results, strict=True):
        explained.append(replace(outcome, causes=result.causes))
        if result.parts:
            cases.append(result.parts)
    scored = sum(1 for outcome in outcomes if outcome.scored_sides)
    tested = tested_parts(cases, candidates, unchanged_cases=scored - len(cases))
    return Attribution(
        outcomes=tuple(explained),
        causes=suite_causes(explained),
        parts=tuple(each.part for each in tested),
        growth=growth_of(tested, outcomes, rules, prices),
    )


def _attribute_case(outcome: Outcome, prices: PriceList) -> _AttributedCase:
    if outcome.scored_sides is None or outcome.source == "unchanged":
        return _AttributedCase()
    case = break_down(*outcome.scored_sides)
    causes = case_causes(case, *outcome.scored_sides, prices)
    return _AttributedCase(causes, parts_of_case(outcome.name, case))
