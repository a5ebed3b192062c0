"""A conclusion → the few numbers that a comment keeps of it."""

import hashlib
from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import replace

from agentdiff_action.model.acceptance import CommitResult, Ending, PartSize, RunFigures, Snapshot
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.facts import CasesBroke
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.obstacles import TooFewRuns, UnclearGrowth
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.rules import GateName
from agentdiff_action.model.run import Run, tool_key
from agentdiff_action.model.totals import Part

# Each of these holds a case to a rule, with no test of noise.
RULE_GATES: tuple[GateName, ...] = ("error", "unpaired", "broke", "over-budget")

_MAX_RUNS_A_CASE = 5
_MAX_PARTS = 20
_BYTES_A_DIGEST = len('"01234567",')


def digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]


def case_id(outcome: Outcome) -> str:
    """Return a digest of the case's name in the baseline, which a later rename leaves alone."""
    return digest(outcome.renamed_from or outcome.name)


def part_id(part: Part) -> str:
    return digest(f"{part.kind} {tool_key(part.name)}")


def candidates_of(conclusion: Conclusion) -> dict[str, Conclusion]:
    if not conclusion.candidates:
        return {digest(""): conclusion}
    return {digest(each.comparison.labels["b"]): each for each in conclusion.candidates}


def commit_result(conclusion: Conclusion, commit: str, max_bytes: int) -> CommitResult:
    """Return the result in about `max_bytes` of JSON."""
    candidates = candidates_of(conclusion)
    share = max_bytes // len(candidates)
    return CommitResult(
        commit=commit, candidates={key: _snapshot(each, share) for key, each in candidates.items()}
    )


def flagged_cases(conclusion: Conclusion, gates: Collection[GateName]) -> list[Outcome]:
    """Return the cases that tripped one of these gates by themselves, and not through a total."""
    names: set[str] = set()
    for tripped in conclusion.tripped:
        if tripped.gate not in gates:
            continue
        if tripped.gate in (*RULE_GATES, "spike"):
            names.update(tripped.cases)
        for statement in tripped.statements:
            if isinstance(statement.fact, CasesBroke):
                names.update(statement.fact.cases)
    return [outcome for outcome in conclusion.comparison.outcomes if outcome.name in names]


def obstacle_ids(conclusion: Conclusion) -> set[str]:
    """Return the kinds of obstacle, less those that chance brings and takes away."""
    return {
        digest(type(obstacle).__name__)
        for obstacle in conclusion.obstacles
        if not isinstance(obstacle, TooFewRuns | UnclearGrowth)
    }


def baseline_levels(comparison: Comparison) -> dict[MeasureName, float]:
    return {
        name: _rounded(total.a / total.cases)
        for name, total in comparison.totals.items()
        if total.watched and MEASURES[name].is_effort
    }


def highest_overruns(comparison: Comparison) -> dict[MeasureName, float]:
    highest: dict[MeasureName, float] = {}
    for overrun in comparison.overruns:
        highest[overrun.measure] = max(_rounded(overrun.highest), highest.get(overrun.measure, 0))
    return highest


def figures_by_case(
    comparison: Comparison, measures: Sequence[MeasureName]
) -> dict[str, tuple[RunFigures, ...]]:
    """Return B's runs, by case, in the order of the digests: any first few are a fair sample."""
    figures = {}
    for outcome in sorted(comparison.outcomes, key=case_id):
        if outcome.b:
            good = set(map(id, outcome.b.good))
            figures[case_id(outcome)] = tuple(
                _figures(run, measures, is_good=id(run) in good) for run in outcome.b.runs
            )
    return figures


def _snapshot(conclusion: Conclusion, max_bytes: int) -> Snapshot:
    comparison = conclusion.comparison
    gates = tuple(tripped.gate for tripped in conclusion.tripped)
    flagged = sorted(map(case_id, flagged_cases(conclusion, gates)))
    largest_parts = sorted(comparison.parts, key=lambda part: part.effect, reverse=True)
    snapshot = Snapshot(
        gates=gates,
        obstacles=tuple(sorted(obstacle_ids(conclusion))),
        flagged=tuple(flagged[: max_bytes // 4 // _BYTES_A_DIGEST]),
        flagged_count=len(flagged),
        overruns=highest_overruns(comparison),
        parts={part_id(p): _size(p) for p in largest_parts[:_MAX_PARTS] if p.effect > 0},
        baseline=baseline_levels(comparison),
        measures=tuple(name for name in comparison.rules.watch if name != "bad-runs"),
    )
    runs = {}
    room = max_bytes - len(msgspec.json.encode(snapshot))
    for case, figures in figures_by_case(comparison, snapshot.measures).items():
        kept = figures[:_MAX_RUNS_A_CASE]
        room -= len(msgspec.json.encode({case: kept}))
        if room < 0:
            break
        runs[case] = kept
    return replace(snapshot, runs=runs)


def _size(part: Part) -> PartSize:
    at_most = part.size.interval[1] if part.size.interval else part.size.change
    return PartSize(_rounded(part.size.change), _rounded(min(at_most, 1e20)))


def _figures(run: Run, measures: Sequence[MeasureName], *, is_good: bool) -> RunFigures:
    ending: Ending = "good" if is_good else "bad"
    if not is_good and (run.crash or not run.finished):
        ending = "crash" if run.crash else "unfinished"
    values = (MEASURES[name].read(run) for name in measures)
    return RunFigures(ending, tuple(value and _rounded(value) for value in values))


def _rounded(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.4g}")
