"""Whether a result is really worse than the one that was accepted.

The accepted runs take the place of the baseline, and the ordinary gates judge the new ones.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.acceptance import snapshots
from agentdiff_action.analysis.concluding import conclude
from agentdiff_action.analysis.suite import compare_all
from agentdiff_action.model.acceptance import CommitResult, Escalation, RunFigures, Snapshot
from agentdiff_action.model.cases import Case, RunSet
from agentdiff_action.model.comparison import Comparison, Pairing
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.obstacles import TooFewRuns
from agentdiff_action.model.rules import GateName
from agentdiff_action.model.run import MEASURING_RULES, Crash, Run

# One loss can trip any of these, as chance has it, so to accept one is to accept the figures.
_TESTING_GATES: tuple[GateName, ...] = ("regression", "growth", "spike", "worse")
_MIN_OVERRUN_RATIO = 1.5  # the highest of a few runs varies, and there is no test for it
_MIN_FURTHER_GROWTH = 0.01
_MAX_EFFORT = 1e18  # as in a run file; the kept numbers may have been edited


def escalation_since(accepted: CommitResult, conclusion: Conclusion) -> Escalation | None:
    """Return how the result is worse than the accepted one, or None if it is not.

    Among several candidates, the first that is worse stands for all.
    """
    nothing = Escalation(since_commit=accepted.commit)
    for key, candidate in snapshots.candidates_of(conclusion).items():
        if candidate.verdict != "pass":
            found = _escalation(accepted.candidates.get(key, Snapshot()), candidate, nothing)
            if found != nothing:
                return found
    return None


def _escalation(accepted: Snapshot, now: Conclusion, nothing: Escalation) -> Escalation:
    comparison = now.comparison
    gates = [tripped.gate for tripped in now.tripped]
    known_gates = set(accepted.gates)
    if known_gates.intersection(_TESTING_GATES):
        known_gates.update(_TESTING_GATES)

    measures: set[MeasureName] = set()
    worse_cases: set[str] = set()
    unchecked = now.blocks and not snapshots.obstacle_ids(now) <= set(accepted.obstacles)
    if set(comparison.rules.fail_on).difference(snapshots.RULE_GATES):  # some gate minds figures
        if since := _compared_with(accepted, comparison):
            measures = _worse_measures(since, now)
            worse_cases = {case.name for case in snapshots.flagged_cases(since, _TESTING_GATES)}
        elif known_gates.intersection(gates, _TESTING_GATES):
            unchecked = True
    for name, highest in snapshots.highest_overruns(comparison).items():
        if "over-budget" in gates and highest > accepted.overruns.get(name, 0) * _MIN_OVERRUN_RATIO:
            measures.add(name)

    return replace(
        nothing,
        measures=tuple(name for name in MEASURES if name in measures),
        gates=tuple(gate for gate in gates if gate not in known_gates),
        cases=_newly_flagged(accepted, now, worse_cases),
        grew="growth" in gates and _grew_further(accepted, comparison),
        unchecked=unchecked,
    )


def _compared_with(accepted: Snapshot, comparison: Comparison) -> Conclusion | None:
    """Judge B against the accepted runs, or return None if they share no case."""
    # What the default branch has added since is in B too, and is not this pull request's doing.
    inherited = {
        name: min(max(level / accepted.baseline[name], 1), _MAX_EFFORT)
        for name, level in snapshots.baseline_levels(comparison).items()
        if accepted.baseline.get(name)
    }
    measures = accepted.measures
    cases = [
        Case(
            name=case,
            a=RunSet(runs=tuple(_run(each, measures, inherited) for each in accepted.runs[case])),
            b=RunSet(runs=tuple(_run(each, measures, {}) for each in figures)),
        )
        for case, figures in snapshots.figures_by_case(comparison, measures).items()
        if accepted.runs.get(case)
    ]
    if not cases:
        return None
    rules = replace(comparison.rules, fail_on=("regression", "spike"), budget={})
    [since] = compare_all([Pairing(labels=comparison.labels, cases=cases)], rules)
    return conclude(since)


def _run(
    figures: RunFigures, measures: Sequence[MeasureName], factors: Mapping[MeasureName, float]
) -> Run:
    """Return a run with these figures, each multiplied by its measure's factor."""
    values = dict(zip(measures, figures.values, strict=False))
    effort = {
        name: min(abs(value) * factors.get(name, 1), _MAX_EFFORT)
        for name, value in values.items()
        if value is not None
    }
    counts = {name: round(value) for name, value in effort.items()}
    return Run(
        format="accepted",
        measuring_rules=MEASURING_RULES,
        model_calls=1,
        finished=figures.ending != "unfinished",
        success=figures.ending == "good",
        crash=Crash(exception="Exception") if figures.ending == "crash" else None,
        cost_usd=effort.get("cost"),
        tokens=counts.get("tokens"),
        step_count=counts.get("steps"),
        wasted=counts.get("wasted"),
        latency_ms=counts.get("latency"),
        score=values.get("score"),
    )


def _worse_measures(since: Conclusion, now: Conclusion) -> set[MeasureName]:
    """Return the measures that are worse than the accepted runs, and than the baseline too."""
    untestable = {each.change.measure for each in since.obstacles if isinstance(each, TooFewRuns)}
    worse_now = {name for name, total in now.comparison.totals.items() if total.worse}
    return {*since.regressions, *untestable} & {*now.regressions, *worse_now}


def _newly_flagged(accepted: Snapshot, now: Conclusion, worse_cases: set[str]) -> tuple[str, ...]:
    """Return the cases that trip a gate, and that the acceptance does not cover."""
    by_rule = snapshots.flagged_cases(now, snapshots.RULE_GATES)
    by_test = snapshots.flagged_cases(now, _TESTING_GATES)
    # Where the accepted runs are at hand, they decide: a case near a threshold comes and goes.
    untested = [case for case in by_test if snapshots.case_id(case) not in accepted.runs]
    new = [case for case in by_rule + untested if snapshots.case_id(case) not in accepted.flagged]
    is_cut = accepted.flagged_count > len(accepted.flagged)
    if is_cut and len({case.name for case in by_rule + by_test}) <= accepted.flagged_count:
        new = []
    worse = [case for case in by_test if snapshots.case_id(case) in worse_cases]
    return tuple(dict.fromkeys(case.name for case in worse + new))


def _grew_further(accepted: Snapshot, comparison: Comparison) -> bool:
    """Return whether parts outgrew their accepted intervals, by more than the tolerance in all."""
    further = covered = 0.0
    for part in comparison.parts:
        size, then = part.size, accepted.parts.get(snapshots.part_id(part))
        if part.evidence != "real" or part.effect <= 0 or size.change <= 0:
            continue
        at_least = size.interval[0] if size.interval else size.change
        new_share = 1.0
        if then:
            new_share = max(1 - then.change / size.change, 0) if at_least > then.at_most else 0
        further += part.effect * new_share
        covered += part.effect * (1 - new_share)
    rules = comparison.rules
    tolerance = rules.tolerance["tokens" if "tokens" in rules.watch else "cost"]
    return further > max(tolerance.share, _MIN_FURTHER_GROWTH) * (1 + covered)
