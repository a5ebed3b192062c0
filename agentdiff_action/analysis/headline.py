"""Which facts lead a report, and which causes explain each fact."""

from collections.abc import Sequence

from msgspec.structs import replace

from agentdiff_action.analysis.gates.changes import (
    change_in_spending,
    change_in_total,
    is_beyond_tolerance,
)
from agentdiff_action.analysis.gates.unchecked import unmeasured
from agentdiff_action.model import facts
from agentdiff_action.model.causes import Cause, Finding
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Statement
from agentdiff_action.model.facts import Change, Fact
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import BY_IMPORTANCE, SPENT_MEASURES, MeasureName
from agentdiff_action.model.obstacles import Obstacle, OnlyEstimated, TooFewRuns, UnclearGrowth
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.totals import Growth

MIN_UNWATCHED_RATIO = 1.75  # for a loss that is not watched to be worth a line

_MIN_MAIN_SHARE = 1 / 3  # of a change, for a cause to be given as its reason
_MIN_CASE_CHANGE = 0.02  # of a case's figure, for it to have a cause
_MIN_UNTESTED_CHANGE = 0.01
_MAX_CASES_IN_LEAD = 2  # more broken cases than this are better told as a share of the runs
_MAX_FINDINGS = 5


def weight_of(fact: Fact) -> int:
    """Return how early a fact that tripped a gate should come. Lower is earlier."""
    match fact:
        case facts.CasesBroke() if fact.crash or len(fact.cases) <= _MAX_CASES_IN_LEAD:
            return 0
        case Change(measure="bad-runs" | "score"):
            return 1
        case facts.CasesBroke():
            return 2
        case Change(measure="cost" | "tokens") | facts.GoodRunsCostMore():
            return 3
        case Spike() | Overrun():
            return 4
        case Growth():
            return 5
        case Change():
            return 6
    return 7


def is_bad_news(fact: Fact | Obstacle) -> bool:
    if isinstance(fact, Change):
        return fact.is_worse
    return isinstance(
        fact,
        Growth
        | Spike
        | Overrun
        | facts.CostlyRun
        | facts.GoodRunsCostMore
        | facts.CasesBroke
        | facts.NewCasesCrashed
        | facts.NewCasesFail
        | facts.UnreadCases,
    )


def as_spent(fact: Fact, comparison: Comparison) -> Fact:
    """Restate a change in tokens or cost as what a suite run really spends."""
    if not isinstance(fact, Change) or fact.is_spending:
        return fact
    spending = change_in_spending(comparison, fact.measure)
    if spending is None:
        return fact
    if spending.is_worse == fact.is_worse and spending.a != spending.b:
        return replace(spending, evidence=fact.evidence)
    if fact.is_worse:
        return facts.GoodRunsCostMore(spending=spending)
    return facts.UnclearChange(measures=(fact.measure,))


def news_of(comparison: Comparison) -> list[Fact]:
    """Return what the totals come to, the most important first. It is never empty."""
    if not comparison.has_baseline:
        return [facts.NoBaseline()]
    if comparison.estimated_cases and (estimate := _estimate(comparison)):
        return [estimate]
    # The machine's load moves latency too, so it makes no headline unless it is watched.
    totals = [
        total
        for name in BY_IMPORTANCE
        if (total := comparison.totals.get(name)) and (total.watched or name != "latency")
        if total.watched or not comparison.rules.watch_is_given or name == "cost"
    ]
    moved = [change_in_total(total) for total in totals if total.worse or total.better]

    real = {change.measure: change for change in moved if change.evidence == "real"}
    real |= {change.measure: change for change in _real_rises_in_spending(comparison)}
    if real:
        return _in_order([real[name] for name in BY_IMPORTANCE if name in real], comparison)
    if comparison.growth and comparison.growth.outlook != "repaid":
        return [comparison.growth]
    if mixed := tuple(total.measure for total in totals if total.evidence == "mixed"):
        return [facts.UnclearChange(measures=mixed)]
    if untested := _untested(moved, comparison):
        return _in_order(untested, comparison)
    if not comparison.compares_effort:
        by_bad_runs = any(outcome.decided_by_bad_runs for outcome in comparison.outcomes)
        return [facts.EffortNotCompared(has_good_runs=not by_bad_runs)]
    sources = {outcome.source for outcome in comparison.outcomes if outcome.b}
    return [
        facts.NoChange(
            within_tolerance=any(total.evidence == "real" for total in totals),
            in_watched_only=any(
                total.evidence == "real" and (total.worse or total.better)
                for total in comparison.totals.values()
                if total.measure != "latency" or total.b > total.a * MIN_UNWATCHED_RATIO
            ),
            is_partial=_is_partial(comparison),
            is_growth_repaid=comparison.growth is not None,
            all_unchanged=sources == {"unchanged"},
        )
    ]


def findings_to_report(comparison: Comparison) -> tuple[Finding, ...]:
    """Return the causes that are worth a sentence, the largest first."""
    findings = list(comparison.findings)
    if comparison.growth:  # a part can really grow while the runs at the median do not show it
        told = [comparison.part_behind(finding.cause) for finding in findings]
        for part in comparison.parts:
            if part.evidence == "real" and part.effect > 0 and part not in told:
                size = part.size.change
                cause = Cause(kind=part.kind, name=part.name, tokens=0, cost_usd=None, each=size)
                findings.append(Finding(cause=cause, evidence="real"))
    return tuple(findings[:_MAX_FINDINGS])


def explained(fact: Fact | Obstacle, comparison: Comparison) -> Statement:
    is_estimate = isinstance(fact, Spike | Overrun | facts.CostlyRun) and any(
        outcome.name == fact.case for outcome in comparison.estimated_cases
    )
    return Statement(fact=fact, causes=_causes_of(fact, comparison), is_estimate=is_estimate)


def explained_once(found: Sequence[Fact | Obstacle], comparison: Comparison) -> list[Statement]:
    """Explain each fact, but give no cause for two of them."""
    statements = []
    given: set[tuple[str, str]] = set()
    for fact in found:
        statement = explained(fact, comparison)
        causes = [cause for cause in statement.causes if (cause.kind, cause.name) not in given]
        # How many more calls one run made is news beside how many the suite makes.
        given |= {(cause.kind, cause.name) for cause in causes if cause.kind != "calls"}
        statements.append(replace(statement, causes=tuple(causes)))
    return statements


def _causes_of(fact: Fact | Obstacle, comparison: Comparison) -> tuple[Cause, ...]:
    match fact:
        case Change():
            return _main_causes(fact, comparison)
        case TooFewRuns(change=change) | OnlyEstimated(change=Change() as change):
            return _main_causes(change, comparison)
        case Growth() | UnclearGrowth() | facts.GoodRunsCostMore():
            real = (f.cause for f in findings_to_report(comparison) if f.evidence == "real")
            return tuple(cause for cause in real if cause.each > 0 and cause.tokens >= 0)
        case Spike() | Overrun() | facts.CostlyRun():
            outcome = next(each for each in comparison.outcomes if each.name == fact.case)
            is_one_run = not isinstance(fact, Spike)
            return _main_cause_in_case((is_one_run and outcome.focus) or outcome, fact.measure)
        case facts.NoChange():
            return tuple(f.cause for f in comparison.findings if f.evidence == "real")[:1]
    return ()


def _main_causes(change: Change, comparison: Comparison) -> tuple[Cause, ...]:
    """Return the findings that hold much of a change. One that can be acted on comes first."""
    causes = [finding.cause for finding in comparison.findings]
    if change.measure == "steps":
        return tuple(c for c in causes if c.kind == "calls" and (c.tokens > 0) == change.is_worse)
    total = comparison.totals.get(change.measure)
    if change.measure not in SPENT_MEASURES or total is None or total.a == total.b:
        return ()
    if (total.b > total.a) != change.is_worse:  # the causes add up to the total, not the spending
        return ()
    main = [cause for cause in causes if cause.share_of(total) > _MIN_MAIN_SHARE]
    # Many small causes of one kind, such as new tools, can be the reason together.
    for cause in causes:
        together = sum(other.share_of(total) for other in causes if other.kind == cause.kind)
        if cause not in main and cause.share_of(total) > 0 and together > _MIN_MAIN_SHARE:
            main.append(cause)
    if comparison.growth and change.is_worse:
        grown = [c for c in _causes_of(comparison.growth, comparison) if c.share_of(total) > 0]
        if not any(cause in main for cause in grown):
            main += grown[:1]
    return tuple(sorted(main, key=lambda cause: cause.kind == "calls"))


def _main_cause_in_case(outcome: Outcome, name: MeasureName) -> tuple[Cause, ...]:
    if outcome.scored_sides is None or name not in ("steps", *SPENT_MEASURES):
        return ()
    a, b = (side.figures[name] or 0 for side in outcome.scored_sides)
    if b - a <= a * _MIN_CASE_CHANGE:
        return ()
    if name == "steps":
        return tuple(cause for cause in outcome.causes if cause.kind == "calls" and cause.each > 0)

    def amount(cause: Cause) -> float:
        return cause.tokens if name == "tokens" else cause.cost_usd or 0

    largest = max((c for c in outcome.causes if c.kind != "other"), key=amount, default=None)
    return (largest,) if largest and amount(largest) > (b - a) * _MIN_MAIN_SHARE else ()


def _is_partial(comparison: Comparison) -> bool:
    rules = comparison.rules
    lacks_a_measure = rules.watch_is_given and any(unmeasured(comparison, rules.watch))
    return lacks_a_measure or any(outcome.a and outcome.unpaired for outcome in comparison.outcomes)


def _estimate(comparison: Comparison) -> Change | None:
    change = change_in_spending(comparison, "cost") or change_in_spending(comparison, "tokens")
    return change if change and change.estimated_range and change.a != change.b else None


def _real_rises_in_spending(comparison: Comparison) -> list[Change]:
    """A fall is no news, since it may only mean that runs give up early."""
    changes = (change_in_spending(comparison, name) for name in comparison.spending_totals)
    return [
        change
        for change in changes
        if change and change.evidence == "real" and is_beyond_tolerance(comparison, change)
        if comparison.spending_totals[change.measure].beyond_tolerance
        if change.measure == "cost" or change.measure in comparison.rules.watch
    ]


def _untested(moved: Sequence[Change], comparison: Comparison) -> list[Change]:
    # Where too few runs are good, the test of all runs may still have had enough to go by.
    if any(spent.evidence == "within noise" for spent in comparison.spending_totals.values()):
        return []
    untested = [
        change
        for change in moved
        if change.evidence == "too few runs to tell"
        and abs(change.b - change.a) > abs(change.a) * _MIN_UNTESTED_CHANGE
    ]
    # Two runs never take the same time.
    return untested if any(change.measure != "latency" for change in untested) else []


def _in_order(changes: Sequence[Change], comparison: Comparison) -> list[Fact]:
    """Put the losses first, and the largest gain second if there are both."""
    losses = [change for change in changes if change.is_worse]
    gains = [change for change in changes if not change.is_worse]
    if [change.measure for change in gains[:2]] == ["bad-runs", "score"]:
        del gains[1]  # the same news twice
    ordered = [*losses[:1], *gains[:1], *losses[1:], *gains[1:]]
    return [as_spent(change, comparison) for change in ordered]
