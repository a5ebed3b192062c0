"""What went wrong with one execution, in words."""

from collections.abc import Iterator, Sequence

from agentdiff_action.model.run import Run
from agentdiff_action.recorder.cases import Cases
from agentdiff_action.reports.wording.phrases import counted

_OUTLIVED = (
    "Warning: the command ended while a process that it started was in a model call, so the rest "
    "of that work is not recorded. Let the command wait for it, as a shell's `wait` does."
)


def warnings_of(
    cases: Cases, runs: Sequence[Run], ignore_models: Sequence[str], *, outlived: bool
) -> Iterator[str]:
    if count := cases.unreadable_calls:
        yield f"Warning: {counted(count, 'call')} could not be read, so the figures are too low."
    results = [test.result for test in cases.timeline.tests.values() if test.result]
    if count := sum(result.score_is_no_number for result in results):
        yield f'Warning: in {counted(count, "test")}, record_property("score", x) got no number.'
    if outlived:
        yield _OUTLIVED
    models = {step.name for run in runs for step in run.steps if step.kind == "model"}
    if ignore_models and cases.all_calls_counted and models:
        names = ", ".join(map(repr, sorted(models)))
        yield f"Warning: --ignore-model matched no call. A pattern must fit a whole name: {names}."
