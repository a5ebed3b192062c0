"""A comparison → its conclusion: the verdict, the headline's facts, and the others in order."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from agentdiff_action.analysis import headline
from agentdiff_action.analysis.background import background_of
from agentdiff_action.analysis.cases import case_facts
from agentdiff_action.analysis.gates.changes import change_in_spending, costly_run
from agentdiff_action.analysis.gates.registry import GATES
from agentdiff_action.analysis.gates.regression import regressed_measures
from agentdiff_action.analysis.gates.unchecked import suite_obstacles
from agentdiff_action.analysis.totals.failures import may_be_chance
from agentdiff_action.model import facts
from agentdiff_action.model.comparison import Comparison, Remark
from agentdiff_action.model.conclusion import (
    Conclusion,
    GateResult,
    Headline,
    NotChecked,
    Passed,
    Tripped,
    TrippedGate,
)
from agentdiff_action.model.facts import Change, Fact
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import SPENT_MEASURES
from agentdiff_action.model.obstacles import (
    IncompleteRecording,
    NotMeasured,
    Obstacle,
    OnlyEstimated,
)
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.model.rules import GateName, Verdict
from agentdiff_action.model.totals import Growth

_Item = TypeVar("_Item", bound=Fact | Obstacle)

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_MAX_FLAGGED_CASES = 3  # that get a line each, as spikes or as overruns


def conclude(comparison: Comparison) -> Conclusion:
    rules = comparison.rules
    results = {name: GATES[name].check(comparison) for name in rules.fail_on}
    obstacles = _obstacles(comparison, results)
    tripped = _tripped_gates(comparison, results)

    verdict: Verdict = "pass"
    if tripped:
        verdict = "fail"
    elif obstacles or not comparison.has_baseline:
        verdict = "inconclusive"
    must_be_checked = "error" in rules.fail_on and comparison.has_baseline

    blamed = _without_repeats(_blamed_facts(comparison, results))
    news = headline.news_of(comparison) if comparison.tally.scored or not obstacles else []
    warnings = _warning_signs(comparison)
    unsettled = [each for each in obstacles if not (tripped and _is_settled_by_failing(each))]
    lead, *rest = _without_repeats([*blamed, *unsettled, *_leading(news, warnings), *warnings])
    unread = next((fact for fact in rest if isinstance(fact, facts.UnreadCases)), None)
    besides = news[1] if news[1:] and lead == news[0] and isinstance(news[1], Change) else None
    details = _without_repeats(
        [
            lead,
            *(fact for fact in rest if _needs_a_line(fact, lead, news) and fact != unread),
            *background_of(comparison, lead, unsettled),
        ]
    )[1:]

    statements = headline.explained_once([lead, *details], comparison)

    return Conclusion(
        comparison=comparison,
        verdict=verdict,
        blocks=verdict == "fail" or (verdict == "inconclusive" and must_be_checked),
        headline=Headline(lead=statements[0], besides=besides, unread=unread),
        details=tuple(statements[1:]),
        spending=_spending_to_show(comparison),
        findings=headline.findings_to_report(comparison),
        new_crashes=case_facts.new_crashes(comparison.outcomes),
        notes=_remarks_not_covered(comparison, [lead, *details]),
        tripped=tripped,
        obstacles=tuple(obstacles),
        regressions=regressed_measures(comparison),
        idle_gates=_idle_gates(comparison, results) if verdict == "pass" else (),
        cases=_most_notable_first(comparison, tripped),
        is_quiet=isinstance(lead, facts.NoChange) and not _has_findings_to_see(comparison),
        has_bad_news=any(map(headline.is_bad_news, [lead, *details])),
    )


def conclude_ranking(ranking: Ranking) -> Conclusion:
    """Conclude on the best candidate, with the verdict of the worst."""
    candidates = tuple(map(conclude, ranking.comparisons))
    best = next(each for each in candidates if each.comparison is ranking.best_comparison)
    return replace(
        best,
        verdict=min((each.verdict for each in candidates), key=_WORST_FIRST.index),
        blocks=any(each.blocks for each in candidates),
        ranking=ranking,
        candidates=candidates,
    )


def _spending_to_show(comparison: Comparison) -> tuple[Change, ...]:
    """Return no estimate where it rests on nothing, or would make a crash look like a saving."""
    changes = tuple(filter(None, (change_in_spending(comparison, m) for m in ("cost", "tokens"))))
    if not (estimated := comparison.estimated_cases):
        return changes
    has_basis = any(outcome.winner and not outcome.broke for outcome in estimated)
    return tuple(change for change in changes if change.estimated_range and has_basis)


def _obstacles(comparison: Comparison, results: Mapping[GateName, GateResult]) -> list[Obstacle]:
    found = suite_obstacles(comparison)
    for result in results.values():
        if isinstance(result, NotChecked):
            found += result.obstacles
    return _without_repeats(found)


def _is_settled_by_failing(obstacle: Obstacle) -> bool:
    """What an estimate cannot show, or a lack of good runs, needs no line in a failed check."""
    lacks_good_runs = isinstance(obstacle, NotMeasured) and not obstacle.sides
    return lacks_good_runs or isinstance(obstacle, OnlyEstimated)


def _tripped_gates(
    comparison: Comparison, results: Mapping[GateName, GateResult]
) -> tuple[TrippedGate, ...]:
    return tuple(
        TrippedGate(
            gate=name,
            statements=tuple(
                headline.explained(headline.as_spent(fact, comparison), comparison)
                for fact in result.facts[:_MAX_FLAGGED_CASES]
            ),
            cases=result.cases,
        )
        for name, result in results.items()
        if isinstance(result, Tripped)
    )


def _idle_gates(
    comparison: Comparison, results: Mapping[GateName, GateResult]
) -> tuple[tuple[GateName, Passed], ...]:
    if any(outcome.source != "live" for outcome in comparison.outcomes):
        return ()  # replay needs no test of noise
    passed = ((name, result) for name, result in results.items() if isinstance(result, Passed))
    return tuple((name, result) for name, result in passed if result.needs)


def _blamed_facts(comparison: Comparison, results: Mapping[GateName, GateResult]) -> list[Fact]:
    """Return the facts that tripped a gate, the weightiest first."""
    found: list[Fact] = []
    for result in results.values():
        for fact in result.facts[:_MAX_FLAGGED_CASES] if isinstance(result, Tripped) else ():
            found.append(headline.as_spent(fact, comparison))
            if isinstance(fact, Change) and (run := costly_run(comparison, fact.measure)):
                found.append(run)
    return sorted(found, key=headline.weight_of)


def _warning_signs(comparison: Comparison) -> list[Fact]:
    """Return what no total shows and a reader must not miss, whether or not a gate minds."""
    found: list[Fact] = []
    broken = [outcome for outcome in comparison.outcomes if outcome.broke and outcome.winner]
    fixed = len(comparison.fixed_cases)
    if len(broken) > fixed:  # a flaky agent breaks about as many as it fixes
        in_doubt = may_be_chance(broken, comparison.outcomes)
        found.append(replace(case_facts.cases_broke(broken, fixed), may_be_chance=in_doubt))
    found += comparison.spikes[:1]
    found += comparison.overruns[:1]
    found += filter(None, (costly_run(comparison, name) for name in comparison.spending_totals))
    return [*found, *case_facts.errors_in(comparison.outcomes)]


def _leading(news: Sequence[Fact], warnings: Sequence[Fact]) -> list[Fact]:
    """Return the totals' first news, unless a single case has worse."""
    if not news:
        return []
    first = news[0]
    is_untested = isinstance(first, Change) and first.evidence == "too few runs to tell"
    has_worse_case = any(not isinstance(fact, facts.UnreadCases) for fact in warnings)
    return [] if has_worse_case and (is_untested or not headline.is_bad_news(first)) else [first]


def _needs_a_line(fact: Fact | Obstacle, lead: Fact | Obstacle, news: Sequence[Fact]) -> bool:
    """Return False for what the table of totals or the causes say already."""
    if isinstance(fact, Growth | Change):
        return False
    if isinstance(fact, facts.CasesBroke) and isinstance(lead, Change):
        return lead.measure != "bad-runs"
    return fact not in news or isinstance(fact, facts.NoBaseline)


def _without_repeats(found: Sequence[_Item]) -> list[_Item]:
    """Keep the first of the facts that say the same thing."""
    kept: dict[object, _Item] = {}
    for fact in found:
        kept.setdefault(_subject(fact), fact)
    return list(kept.values())


def _subject(fact: Fact | Obstacle) -> object:
    match fact:
        case Spike() | facts.CostlyRun():
            return Spike, fact.case
        case Overrun():
            return Overrun, fact.case, fact.measure
        case NotMeasured(measure="cost" | "tokens", for_budget=False) | NotMeasured(sides=()):
            return NotMeasured
        case Change() | NotMeasured() | facts.OneSidedCases() | facts.InterruptedRuns():
            return fact
        case facts.UnwatchedChange() | IncompleteRecording():
            return fact
    return type(fact)


def _remarks_not_covered(
    comparison: Comparison, told: Sequence[Fact | Obstacle]
) -> tuple[Remark, ...]:
    covered: set[object] = set()
    for fact in told:
        if isinstance(fact, IncompleteRecording | NotMeasured):
            covered.add(fact.note)
        if isinstance(fact, facts.TokensStandIn) or (
            isinstance(fact, NotMeasured) and fact.unpriced_models
        ):
            covered.add("no-price")
    return tuple(remark for remark in comparison.remarks if remark.about not in covered)


def _has_findings_to_see(comparison: Comparison) -> bool:
    """Causes need no look while the tokens and the cost stay within the tolerance."""
    spent = [total for name, total in comparison.totals.items() if name in SPENT_MEASURES]
    has_moved = any(total.worse or total.better for total in spent)
    return bool(comparison.lone_tools or (comparison.findings and has_moved))


def _most_notable_first(
    comparison: Comparison, tripped: Sequence[TrippedGate]
) -> tuple[Outcome, ...]:
    """Order the cases: errors, those that broke or tripped a gate, then the largest differences."""
    flagged = comparison.flagged_cases
    blamed = list(dict.fromkeys(case for gate in tripped for case in gate.cases))
    blame = {name: len(blamed) - place for place, name in enumerate(blamed)}

    def notability(outcome: Outcome) -> tuple[object, ...]:
        return (
            outcome.is_error,
            outcome.broke,
            outcome.name in flagged,
            outcome.winner is None,
            blame.get(outcome.name, 0),
            outcome.winning_side is not None,
            outcome.size_of_difference,
        )

    return tuple(sorted(comparison.outcomes, key=notability, reverse=True))
