"""Suites of runs with tokens for each call, saved as run files and compared."""

from pathlib import Path

from msgspec.structs import replace

from agentdiff_action import pipeline, runfile
from agentdiff_action.model.run import MEASURING_RULES, Run, Step, Usage
from agentdiff_action.settings import Settings


def call(sent, received=20, name="", **fields):
    usage = Usage(total_tokens=sent + received, input_tokens=sent, output_tokens=received)
    return Step(kind="model", name=name, usage=usage, **fields)


def tool_call(name):
    return Step(kind="tool", name=name)


def conversation(*results, prompt=1000, reply=20, model=""):
    """A turn for each `(tool, tokens of its result)`, and a closing answer."""
    steps, sent = [], prompt
    for name, tokens in results:
        steps += [call(sent, reply, model), tool_call(name)]
        sent += reply + tokens
    return [*steps, call(sent, reply, model)]


def with_fixed_cache(steps, tokens):
    """Each call reads the same prefix from the cache, as with one breakpoint after the prompt."""
    return [
        replace(step, usage=replace(step.usage, cached_tokens=tokens)) if step.usage else step
        for step in steps
    ]


def run(steps=(), **figures):
    counted = {
        "model_calls": sum(1 for step in steps if step.kind == "model"),
        "step_count": len(steps),
        "wasted": sum(1 for step in steps if step.failed),
        "tokens": sum(step.usage.total_tokens for step in steps if step.usage),
    }
    known = (counted if steps else {}) | figures
    if "step_count" in figures:
        steps = [tool_call("x")] * figures["step_count"]
    return Run(format="agentdiff", measuring_rules=MEASURING_RULES, steps=tuple(steps), **known)


def spending(**values):
    """A run for each value of the one figure that is named, as in `tokens=[100, 120]`."""
    [(figure, of_runs)] = values.items()
    return [run(**{figure: value}) for value in of_runs]


def concluded(cases, **inputs):
    """`cases` are pairs of A's runs and B's, and are named c0, c1 and so on."""
    for side, file in enumerate(("a.json", "b.json")):
        runs = [replace(one, case=f"c{n}") for n, case in enumerate(cases) for one in case[side]]
        Path(file).write_text(runfile.encode(runs), encoding="utf-8")
    typed = {name.replace("_", "-"): value for name, value in inputs.items()}
    settings = Settings.parse({"agent-a": "a.json", "agent-b": "b.json", **typed})
    conclusion = pipeline.compare(settings).conclusion
    assert not any(outcome.problems for outcome in conclusion.cases)
    return conclusion


def compared(cases, **inputs):
    return concluded(cases, **inputs).comparison


def tripped(cases, **inputs):
    """The cases that each tripped gate names."""
    return {trip.gate: trip.cases for trip in concluded(cases, **inputs).tripped}


def remarks(comparison, about):
    return [remark for remark in comparison.remarks if remark.about == about]
