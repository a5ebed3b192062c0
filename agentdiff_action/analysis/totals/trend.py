"""What the stored commits show together: each total's trend, and a drift."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from agentdiff_action.analysis.cases.figures import counted_values, figure_of
from agentdiff_action.analysis.totals.suite_totals import told_apart, totals_of_samples
from agentdiff_action.model.history import CaseFigures, Drift, History, StoredHistory, TrendPoint
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, Measure, MeasureName
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run

_Values = Mapping[str, list[float]]  # one measure's, by case


def case_figures(runs: Iterable[Run]) -> CaseFigures:
    """Return all that a trend needs of one commit's runs."""
    by_case: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_case[run.case].append(run)
    return {
        case: {name: values for name, values in counted_values(its_runs).items() if values}
        for case, its_runs in by_case.items()
    }


def history_of(stored_history: StoredHistory, runs_of_b: Iterable[Run], rules: Rules) -> History:
    commits = [stored.commit for stored in stored_history.earlier]
    figures = [*(stored.figures for stored in stored_history.earlier), case_figures(runs_of_b)]
    totals: list[dict[MeasureName, float]] = [{} for _ in figures]
    drifts = []
    for name in BY_IMPORTANCE:
        measure = MEASURES[name]
        series = [{case: its[name] for case, its in f.items() if its.get(name)} for f in figures]
        for point, total in zip(totals, _totals(series, measure), strict=True):
            if total is not None:
                point[name] = total
        if name == "latency" and not (rules.watch_is_given and name in rules.watch):
            continue  # it drifts with the machines
        if drift := _drift(series, commits, measure, rules):
            drifts.append(drift)
    return History(
        baseline_commit=stored_history.baseline.commit if stored_history.baseline else None,
        behind=stored_history.baseline.behind if stored_history.baseline else None,
        stored=tuple(TrendPoint(commit=c, totals=t) for c, t in zip(commits, totals, strict=False)),
        now=TrendPoint(commit="", totals=totals[-1]),
        drifts=tuple(drifts),
    )


def _totals(series: Sequence[_Values], measure: Measure) -> list[float | None]:
    """Return each commit's total over B's cases.

    A case that a commit lacks counts as in the next commit that has it. Otherwise a new case, or
    one that failed once, would look like a change.
    """
    latest: dict[str, float] = {}
    totals: list[float | None] = []
    for values in reversed(series):
        shared = {case: figure_of(values[case], measure) for case in series[-1] if case in values}
        latest |= shared
        totals.append(measure.total(list(latest.values())) if shared else None)
    return totals[::-1]


def _drift(
    series: Sequence[_Values], commits: Sequence[str], measure: Measure, rules: Rules
) -> Drift | None:
    """Return the drift since the oldest commit, or since the last real step the same way."""
    now = len(series) - 1
    start = next((index for index, values in enumerate(series) if values), now)
    overall = _real_change(series[start], series[now], measure, rules)
    if overall is None:
        return None
    rose = overall[1] > overall[0]
    for index in range(now, start, -1):
        step = _real_change(series[index - 1], series[index], measure, rules)
        if step and (step[1] > step[0]) == rose:
            start = index
            break
    change = _real_change(series[start], series[now], measure, rules) if now - start > 1 else None
    if change is None:
        return None
    a, b = change
    return Drift(measure=measure.name, since_commit=commits[start], commits=now - start, a=a, b=b)


def _real_change(
    before: _Values, after: _Values, measure: Measure, rules: Rules
) -> tuple[float, float] | None:
    """Return the two totals, if they differ beyond noise and by more than the tolerance."""
    samples = [(before[case], after[case]) for case in after if case in before]
    if not told_apart(samples, measure, rules, tests=len(rules.watch)):
        return None
    return totals_of_samples(samples, measure)
