"""One measure on both sides, as text."""

import re
from typing import Literal

from msgspec import Struct

from agentdiff_action.model.measures import MEASURES, SPENT_MEASURES, Measure, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, change, quantity

ChangeTone = Literal["worse", "better", ""]
Values = tuple[float | None, float | None]

_NONZERO_DIGIT = re.compile("[1-9]")


class FigurePair(Struct, frozen=True, kw_only=True, omit_defaults=True):
    a: str = NOT_RECORDED
    b: str = NOT_RECORDED
    values: Values = (None, None)  # to sort by, and to draw
    change: str = ""  # empty unless both sides have the figure, and "=" where it is the same
    tone: ChangeTone = ""  # B's, beyond the tolerance

    @property
    def both(self) -> str:
        """Return both figures, as in "1.20 → 1.50 s": a unit that they share is written once."""
        if self.a == self.b == NOT_RECORDED:
            return NOT_RECORDED
        number, _, unit = self.a.partition(" ")
        return f"{number if self.b.endswith(f' {unit}') else self.a} → {self.b}"


def figure_text(measure: MeasureName, value: float | None, *, is_estimate: bool = False) -> str:
    if value is None:
        return NOT_RECORDED
    text = quantity(measure, value)
    return as_estimate(text) if is_estimate else text


def as_estimate(figure: str) -> str:
    return f"est.\N{NO-BREAK SPACE}{figure}"


def tone_of(change_text: str, *, is_worse: bool) -> ChangeTone:
    """Return a change's colour. One that is shown as zero, such as "≈0%", has none."""
    if not _NONZERO_DIGIT.search(change_text):
        return ""
    return "worse" if is_worse else "better"


def figure_pair(
    measure: Measure, values: Values, rules: Rules, *, is_estimate: bool, has_tone: bool = True
) -> FigurePair:
    """Return A's figure and B's. An estimate knows tokens and cost alone, and has no colour."""
    if is_estimate and measure.name not in SPENT_MEASURES:
        return FigurePair()
    a, b = values
    change_text = ""
    tone: ChangeTone = ""
    if a is not None and b is not None:
        change_text = "=" if a == b else change(a, b, measure.name)
        if has_tone and not is_estimate and _matters(measure, a, b, rules):
            tone = tone_of(change_text, is_worse=(b > a) != measure.higher_is_better)
    return FigurePair(
        a=figure_text(measure.name, a),
        b=figure_text(measure.name, b, is_estimate=is_estimate),
        values=values,
        change=change_text,
        tone=tone,
    )


def case_figure_pairs(outcome: Outcome, rules: Rules) -> dict[MeasureName, FigurePair]:
    """Return the measures that a case records.

    Effort has a colour only between good runs: a crash that ends early saves nothing.
    """
    sides = outcome.scored_sides
    both_passed = sides is not None and all(side.good for side in sides)
    is_estimate = outcome.source == "estimated"
    pairs = {}
    for name, measure in MEASURES.items():
        a = outcome.a.figures[name] if outcome.a else None
        b = outcome.b.figures[name] if outcome.b else None
        has_tone = both_passed if measure.is_effort else sides is not None
        pair = figure_pair(measure, (a, b), rules, is_estimate=is_estimate, has_tone=has_tone)
        if pair.values != (None, None):
            pairs[name] = pair
    return pairs


def _matters(measure: Measure, a: float, b: float, rules: Rules) -> bool:
    if measure.votes and measure.name not in rules.voting:  # such as another day's latency
        return False
    return rules.tolerance[measure.name].exceeded(max(a, b), min(a, b))
