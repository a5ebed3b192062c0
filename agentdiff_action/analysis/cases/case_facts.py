"""Facts about single cases and runs, which no total shows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from agentdiff_action.analysis.cases.figures import mean, recorded
from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.facts import (
    CasesBroke,
    FailedModelCalls,
    InterruptedRuns,
    NewCasesCrashed,
    NewCasesFail,
    OneSidedCases,
    RenamedCases,
    Replayed,
    RetriedCalls,
    UnreadCases,
)
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.run import Crash, Interruption, Run


def cases_broke(broken: Sequence[Outcome], fixed: int = 0) -> CasesBroke:
    return CasesBroke(
        cases=_names(broken),
        crash=shared_crash(_runs_of_b(broken)) if all(o.b for o in broken) else None,
        some_are_missing=not all(o.b for o in broken),
        fixed=fixed,
    )


def errors_in(outcomes: Sequence[Outcome]) -> tuple[UnreadCases | NewCasesCrashed, ...]:
    facts: list[UnreadCases | NewCasesCrashed] = []
    if unread := [outcome for outcome in outcomes if outcome.problems]:
        facts.append(UnreadCases(cases=_names(unread)))
    if crashed := [outcome for outcome in outcomes if outcome.status == "never-started"]:
        facts.append(
            NewCasesCrashed(cases=_names(crashed), crash=shared_crash(_runs_of_b(crashed)))
        )
    return tuple(facts)


def one_sided_in(outcomes: Sequence[Outcome]) -> tuple[OneSidedCases | NewCasesFail, ...]:
    unpaired = [outcome for outcome in outcomes if outcome.unpaired]
    failing = _names(outcome for outcome in unpaired if outcome.b and not outcome.b.good)
    others = tuple(
        OneSidedCases(side=side, cases=cases)
        for side in SIDES
        if (cases := _names(o for o in unpaired if o.side(side) and o.name not in failing))
    )
    return (NewCasesFail(cases=failing), *others) if failing else others


def renamed_in(outcomes: Sequence[Outcome]) -> RenamedCases | None:
    names = tuple((o.renamed_from, o.name) for o in outcomes if o.renamed_from)
    return RenamedCases(names=names) if names else None


def interrupted_in(outcomes: Sequence[Outcome]) -> tuple[InterruptedRuns, ...]:
    facts = []
    for side in SIDES:
        set_aside = [run for outcome in outcomes for run in outcome.set_aside(side)]
        if interrupted := [run for run in set_aside if run.interruption]:
            kept = sum(len(result.runs) for outcome in outcomes if (result := outcome.side(side)))
            facts.append(
                InterruptedRuns(
                    side=side,
                    runs=len(interrupted),
                    out_of=kept + len(set_aside),
                    interruptions=interruptions_of(interrupted),
                )
            )
    return tuple(facts)


def retried_calls_in(outcomes: Sequence[Outcome]) -> RetriedCalls | None:
    live = [run for run in _runs_of_b(outcomes) if run.source == "live"]
    counts = Counter(outage for run in live for outage in run.retried)
    commonest_first = tuple(outage for outage, _ in counts.most_common())
    return RetriedCalls(calls=counts.total(), interruptions=commonest_first) if counts else None


def failed_model_calls_in(outcomes: Sequence[Outcome]) -> FailedModelCalls | None:
    """Return B's failed model calls, if they are most of the steps that it wastes beyond A's."""
    scored = [sides for outcome in outcomes if (sides := outcome.scored_sides)]
    a, b = ([run for sides in scored for run in sides[side].good] for side in (0, 1))
    if not a or not b:
        return None
    failed_a, failed_b = ([_failed_model_calls(run) for run in runs] for runs in (a, b))
    wasted_a, wasted_b = ([run.wasted or 0 for run in runs] for runs in (a, b))
    is_most = mean(failed_b) - mean(failed_a) > (mean(wasted_b) - mean(wasted_a)) / 2 > 0
    return FailedModelCalls(calls=sum(failed_b)) if is_most else None


def _failed_model_calls(run: Run) -> int:
    return sum(step.failed for step in run.steps if step.kind == "model")


def replayed_in(outcomes: Sequence[Outcome]) -> Replayed | None:
    """Return what replay did, or None if every case called the model."""
    sources = Counter(outcome.source for outcome in outcomes if outcome.b)
    if not sources["unchanged"] and not sources["estimated"]:
        return None
    runs = [*_runs_of_b(outcomes), *(run for outcome in outcomes for run in outcome.set_aside_b)]
    has_prices = all(run.cost_usd is not None for run in runs if run.tokens)
    name: MeasureName = "cost" if has_prices else "tokens"
    live = [run for run in runs if run.source == "live"]
    unchanged = [run for run in runs if run.source == "unchanged"]
    is_mocked = any(run.estimation and run.estimation.reason == "stale-usage" for run in runs)
    return Replayed(
        unchanged=sources["unchanged"],
        estimated=sources["estimated"],
        live=sources["live"],
        measure=name,
        spent=None if is_mocked else sum(recorded(live, MEASURES[name])),
        saved=sum(recorded(unchanged, MEASURES[name])),
    )


def new_crashes(outcomes: Sequence[Outcome]) -> dict[Crash, tuple[str, ...]]:
    """Return the cases of each exception that has a location, and that A does not raise there."""
    cases: dict[Crash, tuple[str, ...]] = {}
    for outcome in outcomes:
        in_a = {run.crash.exception for run in outcome.a.runs if run.crash} if outcome.a else set()
        for crash in dict.fromkeys(run.crash for run in _runs_of_b([outcome])):
            if crash and crash.location and crash.exception not in in_a:
                cases[crash] = (*cases.get(crash, ()), outcome.name)
    return cases


def shared_crash(runs: Iterable[Run]) -> Crash | None:
    """Return the exception that ends all of these runs, with its line if that is the same too."""
    crashes = {run.crash for run in runs}
    if len(crashes) == 1:
        return crashes.pop()
    exceptions = {crash.exception if crash else "" for crash in crashes}
    return Crash(exception=exceptions.pop()) if len(exceptions) == 1 else None


def interruptions_of(runs: Iterable[Run]) -> tuple[Interruption, ...]:
    """Return each kind of interruption once, the most frequent first."""
    counts = Counter(run.interruption for run in runs if run.interruption)
    return tuple(interruption for interruption, _ in counts.most_common())


def _names(outcomes: Iterable[Outcome]) -> tuple[str, ...]:
    return tuple(outcome.name for outcome in outcomes)


def _runs_of_b(outcomes: Iterable[Outcome]) -> list[Run]:
    return [run for outcome in outcomes if outcome.b for run in outcome.b.runs]
