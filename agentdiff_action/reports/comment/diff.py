"""A case's two paths as a diff. Model calls are folded, so that the tools stand out."""

from collections.abc import Iterator

from agentdiff_action.model.outcome import Outcome, Path, Stretch
from agentdiff_action.reports.escaping import Quoting, backtick_fence, printable
from agentdiff_action.reports.wording.phrases import counted

_CONTEXT_LINES = 2


def diff_block(outcome: Outcome, quoting: Quoting, most_lines: int) -> str:
    """A fenced `diff` from A to B; empty where the paths are the same, or not recorded."""
    sides = outcome.scored_sides
    if sides is None or all(stretch.equal for stretch in outcome.alignment):
        return ""
    lines: list[str] = []
    for stretch in outcome.alignment:
        if stretch.equal:
            lines += _shared_lines(sides[1].path, stretch)
        else:
            lines += _own_lines("-", sides[0].path, stretch.a)
            lines += _own_lines("+", sides[1].path, stretch.b)
    if len(lines) > most_lines + 1:
        lines[most_lines:] = [f"@@ {counted(len(lines) - most_lines, 'more line')} not shown @@"]
    header = [f"--- {printable(quoting.labels['a'])}", f"+++ {printable(quoting.labels['b'])}"]
    body = "\n".join([*header, *lines])
    fence = backtick_fence(body, shortest=3)
    return f"{fence}diff\n{body}\n{fence}"


def _shared_lines(path: Path, stretch: Stretch) -> list[str]:
    places = [place for place in stretch.b if not _is_routine(path, place)]
    hidden = len(places) - 2 * _CONTEXT_LINES
    if hidden < 2:
        return [f"  {_step(path, place)}" for place in places]
    return [
        *(f"  {_step(path, place)}" for place in places[:_CONTEXT_LINES]),
        f"@@ {counted(hidden, 'equal call')} @@",
        *(f"  {_step(path, place)}" for place in places[-_CONTEXT_LINES:]),
    ]


def _own_lines(sign: str, path: Path, places: range) -> Iterator[str]:
    model_calls = 0
    for place in places:
        if _is_routine(path, place):
            model_calls += 1
        else:
            yield f"{sign} {_step(path, place)}"
    if model_calls:
        yield f"{sign} ({counted(model_calls, 'model call')})"


def _is_routine(path: Path, place: int) -> bool:
    step = path.steps[place]
    return step.kind == "model" and not step.failed


def _step(path: Path, place: int) -> str:
    step = path.steps[place]
    name = "model call" if step.kind == "model" else printable(step.name) or "(unnamed)"
    if step.failed:
        return f"{name} (failed)"
    return f"{name} (repeat)" if place in path.repeats else name
