"""Set two runs' paths against each other: the TDI, and the step-by-step alignment."""

from itertools import groupby, pairwise

from rapidfuzz.distance import LCSseq

from agentdiff_action.model.outcome import Path, Stretch
from agentdiff_action.model.run import Run, Step, tool_key

MODEL_KEY = "(model)"  # no tool's key has brackets around letters


def step_key(step: Step) -> str:
    """Model calls all match; tools match by name."""
    return MODEL_KEY if step.kind == "model" else tool_key(step.name)


def path_of(run: Run) -> Path:
    steps = _with_turns_sorted(run.steps)
    keys = list(map(step_key, steps))
    return Path(steps=steps, keys=keys, repeats=_repeats(steps, keys))


def tdi(a: Path, b: Path) -> float:
    """The trajectory divergence index: 0 for the same path, 1 for nothing in common."""
    length = len(a.steps) + len(b.steps)
    return 1 - 2 * LCSseq.similarity(a.keys, b.keys) / length if length else 0.0


def align(a: Path, b: Path) -> tuple[Stretch, ...]:
    """Match the steps up. Unlike in the TDI, a failure matches only a failure."""
    stretches = []
    opcodes = LCSseq.opcodes(_keys_with_failures(a), _keys_with_failures(b)).as_list()
    for equal, group in groupby(opcodes, key=lambda opcode: opcode[0] == "equal"):
        edits = list(group)
        (_, start_a, _, start_b, _), (_, _, end_a, _, end_b) = edits[0], edits[-1]
        stretches.append(Stretch(equal=equal, a=range(start_a, end_a), b=range(start_b, end_b)))
    return tuple(stretches)


def _keys_with_failures(path: Path) -> list[str]:
    marked = zip(path.keys, path.steps, strict=True)
    return [f"{key} (failed)" if step.failed else key for key, step in marked]


def _repeats(steps: tuple[Step, ...], keys: list[str]) -> frozenset[int]:
    arguments = [step.arguments_id for step in steps if step.arguments_id is not None]
    if len(set(arguments)) == len(arguments):
        return frozenset()
    succeeded: set[tuple[str, int]] = set()
    repeats = []
    for place, step in enumerate(steps):
        if step.arguments_id is not None and step.kind == "tool" and not step.failed:
            call = (keys[place], step.arguments_id)
            if call in succeeded:
                repeats.append(place)
            succeeded.add(call)
    return frozenset(repeats)


def _with_turns_sorted(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    if ("tool", "tool") not in pairwise([step.kind for step in steps]):
        return steps
    ordered = list(steps)
    turn_start = None  # the place after the latest model call, while only tools have followed it
    for place, step in enumerate([*steps, Step(kind="other")]):
        if step.kind == "tool":
            continue
        if turn_start is not None and place - turn_start > 1:
            ordered[turn_start:place] = sorted(steps[turn_start:place], key=step_key)
        turn_start = place + 1 if step.kind == "model" else None
    return tuple(ordered)
