"""One measure on both sides, as text."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.measures import Measure
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import Rules
from agentdiff_action.reports.wording.phrases import NOT_RECORDED, change, quantity

Tone = Literal["worse", "better", ""]


class Figures(Struct, frozen=True, kw_only=True):
    a: str
    b: str
    change: str = ""  # empty unless both sides have the figure, and "=" where it is the same
    tone: Tone = ""  # B's, beyond the tolerance

    @property
    def both(self) -> str:
        """As in "1.20 → 1.50 s": a unit that they share is written once."""
        if self.a == self.b == NOT_RECORDED:
            return NOT_RECORDED
        number, _, unit = self.a.partition(" ")
        return f"{number if self.b.endswith(f' {unit}') else self.a} → {self.b}"


def pair_of(outcome: Outcome, measure: Measure) -> tuple[float | None, float | None]:
    a = outcome.a.figures[measure.name] if outcome.a else None
    b = outcome.b.figures[measure.name] if outcome.b else None
    return a, b


def amount(measure: Measure, value: float | None) -> str:
    return NOT_RECORDED if value is None else quantity(measure.name, value)


def compared(measure: Measure, a: float | None, b: float | None, rules: Rules) -> Figures:
    figures = Figures(a=amount(measure, a), b=amount(measure, b))
    if a is None or b is None:
        return figures
    if a == b:
        return replace(figures, change="=")
    tone: Tone = ""
    is_set_aside = measure.votes and measure.name not in rules.voting  # another day's latency
    if not is_set_aside and rules.tolerance[measure.name].exceeded(max(a, b), min(a, b)):
        tone = "better" if (b > a) == measure.higher_is_better else "worse"
    return replace(figures, change=change(a, b, measure.name), tone=tone)


def case_figures(outcome: Outcome, measure: Measure, rules: Rules) -> Figures:
    """Effort has a tone only between good runs: a crash that ends early saves nothing."""
    figures = compared(measure, *pair_of(outcome, measure), rules)
    sides = outcome.scored_sides
    if sides is None or (measure.is_effort and not all(side.good for side in sides)):
        return replace(figures, tone="")
    return figures
