"""How the sides' use of tools differs across the suite."""

from collections import Counter
from collections.abc import Sequence

from agentdiff_action.model.cases import OTHER, SIDES, Side
from agentdiff_action.model.comparison import LoneTool, ToolGap
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.run import tool_key

_MAIN_TOOLS = 3


def main_tool_gaps(outcomes: Sequence[Outcome]) -> tuple[ToolGap, ...]:
    """The few tools whose numbers of calls differ most."""
    calls_a: Counter[str] = Counter()
    calls_b: Counter[str] = Counter()
    names: dict[str, str] = {}
    for outcome in outcomes:
        a, b = outcome.a, outcome.b
        if outcome.tdi is None or not (a and b and a.good and b.good):
            continue
        for calls, side in ((calls_a, a), (calls_b, b)):
            by_name = Counter([step.name for step in side.typical.steps if step.kind == "tool"])
            for name, times in by_name.items():
                calls[tool_key(name)] += times
                names.setdefault(tool_key(name), name)
    gaps = (calls_a - calls_b) + (calls_b - calls_a)
    return tuple(
        ToolGap(
            tool=names[key], calls_a=calls_a[key], calls_b=calls_b[key], share=gap / gaps.total()
        )
        for key, gap in gaps.most_common(_MAIN_TOOLS)
    )


def lone_tools(outcomes: Sequence[Outcome]) -> tuple[LoneTool, ...]:
    """Over the cases in which every run of both sides records its tools."""
    cases: dict[Side, Counter[str]] = {"a": Counter(), "b": Counter()}
    spellings: set[str] = set()
    compared = 0
    for outcome in outcomes:
        sides = outcome.scored_sides
        if not sides or not all(run.tools_recorded for side in sides for run in side.runs):
            continue
        if outcome.source == "estimated":
            continue  # the model did not choose its tools
        if not all(any(run.finished for run in side.runs) for side in sides):
            continue  # a run that did not finish may not have come to the tool
        compared += 1
        for side, result in zip(SIDES, sides, strict=True):
            called = {step.name for run in result.runs for step in run.steps if step.kind == "tool"}
            cases[side].update(sorted(set(map(tool_key, called))))
            spellings |= called
    names = {tool_key(name): name for name in sorted(spellings)}
    return tuple(
        LoneTool(tool=names[key], side=side, cases=count)
        for side in SIDES
        for key, count in cases[side].most_common()
        if count > compared / 2 and key not in cases[OTHER[side]]
    )
