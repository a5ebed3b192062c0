"""One case: why it went as it did, each run's figures, and the steps to look at first."""

from collections import Counter

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.cases import SIDES, Side
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import MEASURES, Measure
from agentdiff_action.model.outcome import Outcome, Path, SideResult
from agentdiff_action.model.run import Run, Step
from agentdiff_action.reports.page.causes import CauseChart, cause_chart
from agentdiff_action.reports.page.figures import Figures, amount, case_figures, pair_of
from agentdiff_action.reports.page.geometry import Scale, spanning
from agentdiff_action.reports.page.steps import matched_steps, tokens_added
from agentdiff_action.reports.page.text import Wording
from agentdiff_action.reports.wording.case_sentences import outcome_sentences
from agentdiff_action.reports.wording.fact_sentences import describe
from agentdiff_action.reports.wording.phrases import counted, dollars, duration, index

_DOT_WIDTH = 3  # about, in percent of a strip


class Dot(Struct, frozen=True, kw_only=True):
    """One run."""

    place: int
    height: int | None  # within the lane, where it would hide another dot
    value: str
    is_bad: bool


class Lane(Struct, frozen=True, kw_only=True):
    side: Side
    dots: list[Dot]
    middle: int | None  # the place of the side's figure


class Strip(Struct, frozen=True, kw_only=True):
    lanes: list[Lane]
    low: str
    high: str


class MeasureRow(Struct, frozen=True, kw_only=True):
    measure: Measure
    figures: Figures
    strip: Strip | None


class Landmark(Struct, frozen=True, kw_only=True):
    """A step that is worth going to."""

    title: str
    side: Side
    place: int
    name: Markup
    amount: str


class Detail(Struct, frozen=True, kw_only=True):
    labels: dict[Side, str]
    reasons: list[Markup]
    alerts: list[Markup]
    sides: dict[Side, SideResult]
    has_repeats: bool
    measures: list[MeasureRow]
    causes: CauseChart | None
    landmarks: list[Landmark]
    tdi: str | None


def detail_of(outcome: Outcome, alerts: list[Markup], wording: Wording) -> Detail:
    sides = {side: result for side in SIDES if (result := outcome.side(side))}
    has_repeats = any(len(result.runs) > 1 for result in sides.values())
    measures = [
        MeasureRow(
            measure=measure,
            figures=case_figures(outcome, measure, wording.comparison.rules),
            strip=_strip(sides, measure) if has_repeats else None,
        )
        for measure in MEASURES.values()
        if measure.name != "bad-runs" and pair_of(outcome, measure) != (None, None)
    ]
    landmarks = [_costliest(side, result.path, wording) for side, result in sides.items()]
    landmarks.append(_grew_most(outcome, wording))
    return Detail(
        labels=wording.labels,
        reasons=reasons(outcome, wording),
        alerts=alerts,
        sides=sides,
        has_repeats=has_repeats,
        measures=measures,
        causes=cause_chart(outcome.causes, wording),
        landmarks=[landmark for landmark in landmarks if landmark],
        tdi=None if outcome.tdi is None else index(outcome.tdi),
    )


def reasons(outcome: Outcome, wording: Wording) -> list[Markup]:
    if wording.comparison.awaits_baseline and not outcome.problems:
        return []
    return wording.paragraphs(outcome_sentences(outcome, wording.quoting))


def alerts_by_case(wording: Wording) -> dict[str, list[Markup]]:
    """Each spike and overrun, in words."""
    comparison, quoting = wording.comparison, wording.quoting
    alerts: dict[str, list[Markup]] = {}
    flagged: list[Spike | Overrun] = [*comparison.spikes, *comparison.overruns]
    for fact in flagged:
        said = describe(replace(fact, case="this case"), quoting)
        alerts.setdefault(fact.case, []).append(wording.prose(f"{said}."))
    return alerts


def _strip(sides: dict[Side, SideResult], measure: Measure) -> Strip:
    values = {side: _values(result, measure) for side, result in sides.items()}
    scale = spanning([value for pairs in values.values() for _, value in pairs])
    lanes = [_lane(side, sides[side], values[side], measure, scale) for side in sides]
    return Strip(lanes=lanes, low=amount(measure, scale.low), high=amount(measure, scale.high))


def _values(result: SideResult, measure: Measure) -> list[tuple[Run, float]]:
    return [(run, value) for run in result.runs if (value := measure.read(run)) is not None]


def _lane(
    side: Side, result: SideResult, values: list[tuple[Run, float]], measure: Measure, scale: Scale
) -> Lane:
    good = set(map(id, result.good))  # by identity: comparing runs would compare all their steps
    places = [round(scale.place(value)) for _, value in values]
    dots = [
        Dot(place=place, height=height, value=amount(measure, value), is_bad=id(run) not in good)
        for (run, value), place, height in zip(values, places, _heights(places), strict=True)
    ]
    figure = result.figures[measure.name]
    return Lane(side=side, dots=dots, middle=None if figure is None else round(scale.place(figure)))


def _heights(places: list[int]) -> list[int | None]:
    """Dots in one spot are spread from the lane's top to its bottom."""
    spots = [place // _DOT_WIDTH for place in places]
    crowds, stacked = Counter(spots), Counter[int]()
    heights: list[int | None] = []
    for spot in spots:
        stacked[spot] += 1
        height = round(100 * (stacked[spot] - 0.5) / crowds[spot])
        heights.append(height if crowds[spot] > 1 else None)
    return heights


def _costliest(side: Side, path: Path, wording: Wording) -> Landmark | None:
    """By cost where every model call has one, else by tokens, else by time."""
    steps = list(enumerate(path.steps))
    used = [(step.usage.total_tokens, place) for place, step in steps if step.usage]
    billed = [(step.cost_usd, place) for place, step in steps if step.cost_usd is not None]
    timed = [(step.duration_ms, place) for place, step in steps if step.duration_ms is not None]
    if billed and len(billed) >= len(used):
        usd, place = max(billed)
        title, size = "Costliest step", dollars(usd)
        if usage := path.steps[place].usage:
            size = f"{counted(usage.total_tokens, 'token')}, {size}"
    elif used:
        tokens, place = max(used)
        title, size = "Costliest step", counted(tokens, "token")
    elif timed:
        milliseconds, place = max(timed)
        title, size = "Slowest step", duration(round(milliseconds))
    else:
        return None
    name = _step_name(path.steps, place, wording)
    return Landmark(title=title, side=side, place=place, name=name, amount=size)


def _grew_most(outcome: Outcome, wording: Wording) -> Landmark | None:
    rises = [(tokens_added(a, b), place) for place, a, b in matched_steps(outcome)]
    tokens, place = max(rises, key=lambda rise: rise[0], default=(0, 0))
    if tokens <= 0 or outcome.b is None:
        return None
    name = _step_name(outcome.b.path.steps, place, wording)
    size = f"+{counted(tokens, 'token')}"
    return Landmark(title="Grew most", side="b", place=place, name=name, amount=size)


def _step_name(steps: tuple[Step, ...], place: int, wording: Wording) -> Markup:
    """A model call is known by the tool whose result it is the first to read."""
    code = wording.quoting.code
    if steps[place].kind != "model":
        return wording.prose(code(steps[place].name))
    if place and steps[place - 1].kind == "tool":
        return wording.prose(f"model call after {code(steps[place - 1].name)}")
    return wording.prose("model call")
