"""Break each run down once, and read both the causes and the growth from that."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.analysis.attribution.breakdown import break_down
from agentdiff_action.analysis.attribution.cause_split import case_causes, suite_causes
from agentdiff_action.analysis.attribution.growth import growth_of
from agentdiff_action.analysis.attribution.parts import tested_parts
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.totals import Growth, Part


class Attribution(Struct, frozen=True, kw_only=True):
    outcomes: tuple[Outcome, ...]  # each with its own causes
    causes: tuple[Cause, ...]
    parts: tuple[Part, ...]
    growth: Growth | None


def attribute(
    outcomes: Sequence[Outcome], rules: Rules, prices: PriceList, candidates: int = 1
) -> Attribution:
    """Explain the change in tokens and cost. `candidates` agents share this baseline."""
    cases, explained = [], []
    for outcome in outcomes:
        if (sides := outcome.scored_sides) and outcome.source != "unchanged":
            cases.append(break_down(outcome.name, *sides))
            explained.append(replace(outcome, causes=case_causes(cases[-1], *sides, prices)))
        else:
            explained.append(outcome)
    scored = sum(1 for outcome in outcomes if outcome.scored_sides)
    tested = tested_parts(cases, candidates, unchanged_cases=scored - len(cases))
    return Attribution(
        outcomes=tuple(explained),
        causes=suite_causes(explained),
        parts=tuple(each.part for each in tested),
        growth=growth_of(tested, outcomes, rules, prices),
    )
