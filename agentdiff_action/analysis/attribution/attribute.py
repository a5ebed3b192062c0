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
    """The built-in `map`, or one that spreads the cases over several processes."""

    def __call__(
        self, function: Callable[[Outcome], _Result], cases: Sequence[Outcome], /
    ) -> Iterable[_Result]: ...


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
    map_cases: CaseMap = map,
) -> Attribution:
    """Explain the change in tokens and cost. `candidates` agents share this baseline."""
    cases, explained = [], []
    results = map_cases(partial(_attribute_case, prices=prices), outcomes)
    for outcome, (causes, parts) in zip(outcomes, results, strict=True):
        explained.append(replace(outcome, causes=causes))
        if parts:
            cases.append(parts)
    scored = sum(1 for outcome in outcomes if outcome.scored_sides)
    tested = tested_parts(cases, candidates, unchanged_cases=scored - len(cases))
    return Attribution(
        outcomes=tuple(explained),
        causes=suite_causes(explained),
        parts=tuple(each.part for each in tested),
        growth=growth_of(tested, outcomes, rules, prices),
    )


def _attribute_case(
    outcome: Outcome, prices: PriceList
) -> tuple[tuple[Cause, ...], CaseParts | None]:
    if outcome.scored_sides is None or outcome.source == "unchanged":
        return (), None
    case = break_down(*outcome.scored_sides)
    return case_causes(case, *outcome.scored_sides, prices), parts_of_case(outcome.name, case)
