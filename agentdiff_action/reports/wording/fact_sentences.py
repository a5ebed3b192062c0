"""One sentence for each kind of fact, without its full stop."""

from collections.abc import Sequence
from functools import singledispatch

from agentdiff_action.model import facts
from agentdiff_action.model.cases import OTHER
from agentdiff_action.model.gates import Overrun, Spike
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.run import Crash, Interruption
from agentdiff_action.model.totals import Growth
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import (
    amount_of,
    counted,
    listing,
    noun_of,
    number,
    percent,
    quantity,
    some_of,
)

# For each measure: how to say that it is higher, and lower.
_PREDICATES: dict[MeasureName, tuple[str, str]] = {
    "bad-runs": ("fails {b} of its runs, up from {a}", "fails {b} of its runs, down from {a}"),
    "score": ("scores {b}, up from {a}", "scores {b}, down from {a}"),
    "cost": ("costs {by} more", "costs {by} less"),
    "tokens": ("uses {by} more tokens", "uses {by} fewer tokens"),
    "steps": ("takes {by} more steps", "takes {by} fewer steps"),
    "wasted": ("wastes {by} more steps", "wastes {by} fewer steps"),
    "latency": ("takes {by} longer", "takes {by} less time"),
}
_INTERRUPTIONS = {
    "provider-error": "the provider failed",
    "no-connection": "the provider could not be reached",
    "no-credit": "the provider's account had no credit left",
    "harness-error": "the harness failed",
    "max-cost": "the spending limit was reached",
}
_WHY_ESTIMATED = {
    "no-key": "there is no usable key",
    "live-never": "live runs are turned off",
    "stale-usage": "a cassette or a mock returned the usage of older requests",
}


@singledispatch
def describe(fact: object, quoting: Quoting) -> str:
    raise NotImplementedError(f"{type(fact).__name__} has no wording")


def predicate(change: facts.Change) -> str:
    """Return what B does, as in "costs 24% more"."""
    measure, a, b = change.measure, change.a, change.b
    by = percent(abs(b / a - 1)) if a and MEASURES[measure].is_effort else quantity(measure, b)
    noun = noun_of(measure)
    higher, lower = _PREDICATES.get(measure, (f"has {{by}} more {noun}", f"has {{by}} less {noun}"))
    wording = higher if b > a else lower
    if by == "1":
        wording = wording.removesuffix("s")
    if change.estimated_range:
        by = f"an estimated {by}"
    return wording.format(by=by, a=quantity(measure, a), b=quantity(measure, b))


def cases_named(cases: Sequence[str], quoting: Quoting) -> str:
    """Return the cases' names if they are few, and else their number."""
    if len(cases) > quoting.max_names:
        return counted(len(cases), "case")
    return listing([quoting.case(case) for case in cases])


def cases_counted(cases: Sequence[str], quoting: Quoting, noun: str = "case") -> str:
    """Return the number of cases, with the first few names."""
    named = f" ({some_of(cases, quoting.case, quoting.max_names)})" if quoting.max_names else ""
    return counted(len(cases), noun) + named


def crash_clause(crash: Crash, quoting: Quoting) -> str:
    where = f" at {quoting.location(crash.location)}" if crash.location else ""
    return quoting.code(crash.exception) + (where if quoting.with_locations else "")


def interruptions_clause(interruptions: Sequence[Interruption]) -> str:
    """Return a clause such as "the provider failed (429, 503)"."""
    clauses = []
    for reason in dict.fromkeys(each.reason for each in interruptions):
        statuses = [str(e.status) for e in interruptions if e.reason == reason and e.status]
        clauses.append(
            _INTERRUPTIONS[reason] + (f" ({', '.join(statuses[:3])})" if statuses else "")
        )
    return listing(clauses[:2], " or ")


@describe.register
def _change(fact: facts.Change, quoting: Quoting) -> str:
    return f"{quoting.subject('b')} {predicate(fact)}"


@describe.register
def _unwatched_change(fact: facts.UnwatchedChange, quoting: Quoting) -> str:
    doubt = ", and may be due to the machine" if fact.may_be_the_machine else ""
    return f"{quoting.subject('b')} {predicate(fact.change)}, which is not watched{doubt}"


@describe.register
def _good_runs_cost_more(fact: facts.GoodRunsCostMore, quoting: Quoting) -> str:
    spending = fact.spending
    overall = "spends the same" if spending.a == spending.b else predicate(spending)
    return f"{quoting.subject('b')} {overall} overall, but its good runs got more expensive"


@describe.register
def _growth(fact: Growth, quoting: Quoting) -> str:
    return f"{quoting.subject('b')} makes the same work more expensive"


@describe.register
def _spike(fact: Spike, quoting: Quoting) -> str:
    measure = fact.measure
    size = f"{number(fact.b / fact.a)} times the" if fact.a else "far more"
    figures = f"{quantity(measure, fact.a)} → {quantity(measure, fact.b)}"
    case = quoting.case(fact.case)
    return f"In {case}, {quoting.side('b')} has {size} {noun_of(measure)} ({figures})"


@describe.register
def _overrun(fact: Overrun, quoting: Quoting) -> str:
    measure = fact.measure
    limit, highest = quantity(measure, fact.limit), quantity(measure, fact.highest)
    size = f"up to {highest}"
    if highest == limit:  # once rounded
        size = f"by {quantity(measure, fact.highest - fact.limit)}"
    return (
        f"In {quoting.case(fact.case)}, {counted(fact.runs_over, 'run')} of {quoting.side('b')} "
        f"went over the {noun_of(measure)} limit of {limit}, {size}"
    )


@describe.register
def _costly_run(fact: facts.CostlyRun, quoting: Quoting) -> str:
    spent, usual = (amount_of(fact.measure, value) for value in (fact.spent, fact.usual))
    return f"One run of {quoting.case(fact.case)} spent {spent}, against the usual {usual}"


@describe.register
def _cases_broke(fact: facts.CasesBroke, quoting: Quoting) -> str:
    if fact.may_be_chance:
        cases = cases_named(fact.cases, quoting)
        return f"{quoting.subject('b')} failed every run of {cases}, which may be chance"
    verb = "breaks or has no run for" if fact.some_are_missing else "breaks"
    said = f"{quoting.subject('b')} {verb} {cases_named(fact.cases, quoting)}"
    if fact.fixed:
        said += f" and fixes {fact.fixed:,}"
    if fact.crash:
        return f"{said}: every run raises {crash_clause(fact.crash, quoting)}"
    return said


@describe.register
def _new_cases_crashed(fact: facts.NewCasesCrashed, quoting: Quoting) -> str:
    how = f"raised {crash_clause(fact.crash, quoting)}" if fact.crash else "failed"
    return f"{cases_counted(fact.cases, quoting, 'new test')} {how} before calling a model"


@describe.register
def _unread_cases(fact: facts.UnreadCases, quoting: Quoting) -> str:
    return f"{cases_counted(fact.cases, quoting)} could not be read"


@describe.register
def _one_sided_cases(fact: facts.OneSidedCases, quoting: Quoting) -> str:
    cases = cases_counted(fact.cases, quoting, "new case" if fact.side == "b" else "case")
    lacking = quoting.side(OTHER[fact.side])
    return f"{cases} could not be compared, as {lacking} has no run to compare with"


@describe.register
def _new_cases_fail(fact: facts.NewCasesFail, quoting: Quoting) -> str:
    cases = cases_counted(fact.cases, quoting, "new case")
    return f"{cases} failed in every run, and {quoting.side('a')} has no run to compare with"


@describe.register
def _renamed_cases(fact: facts.RenamedCases, quoting: Quoting) -> str:
    old, new = fact.names[0]
    (old_file, _, old_test), (new_file, _, new_test) = old.partition("::"), new.partition("::")
    old_part, new_part = (old_file, new_file) if old_test == new_test else (old, new)
    is_one_move = all(a.replace(old_part, new_part, 1) == b for a, b in fact.names)
    example = f"{quoting.code(old_part)} → {quoting.code(new_part)}"
    cases = counted(len(fact.names), "case")
    were = "was" if len(fact.names) == 1 else "were"
    which = example if is_one_move else f"such as {example}"
    return f"{cases} {were} moved or renamed ({which}), and {were} still compared"


@describe.register
def _interrupted_runs(fact: facts.InterruptedRuns, quoting: Quoting) -> str:
    runs = f"{fact.runs:,} of {quoting.side(fact.side)}'s {counted(fact.out_of, 'run')}"
    were = "was" if fact.runs == 1 else "were"
    return f"{runs} {were} left out, because {interruptions_clause(fact.interruptions)}"


@describe.register
def _retried_calls(fact: facts.RetriedCalls, quoting: Quoting) -> str:
    calls = f"{counted(fact.calls, 'retried call')} of {quoting.side('b')}"
    were = "was" if fact.calls == 1 else "were"
    return f"{calls} {were} left out, because {interruptions_clause(fact.interruptions)}"


@describe.register
def _failed_model_calls(fact: facts.FailedModelCalls, quoting: Quoting) -> str:
    return (
        f"{counted(fact.calls, 'model call')} of {quoting.side('b')} failed in runs that went on, "
        "as under a provider's rate limit. Each counts as a wasted step"
    )


@describe.register
def _overall_win(fact: facts.OverallWin, quoting: Quoting) -> str:
    loser = quoting.side(OTHER[fact.side])
    wins = counted(fact.wins, "case")
    return f"{quoting.subject(fact.side)} wins {wins} to {loser}'s {fact.losses:,}"


@describe.register
def _tokens_stand_in(fact: facts.TokensStandIn, quoting: Quoting) -> str:
    if not fact.models:
        return "Some runs have no cost, so tokens were checked in its place"
    models = some_of(fact.models, quoting.code)
    return (
        f"There is no price for {models}, so tokens were checked in place of cost. "
        "To check the cost, add it to `prices`"
    )


@describe.register
def _replayed(fact: facts.Replayed, quoting: Quoting) -> str:
    counts = {"unchanged": fact.unchanged, "estimated": fact.estimated, "run live": fact.live}
    (first, how_many), *others = [(kind, count) for kind, count in counts.items() if count]
    cases = [f"{counted(how_many, 'case')} {first}", *(f"{n:,} {kind}" for kind, n in others)]
    spent = amount_of(fact.measure, fact.spent) if fact.spent else "nothing"
    saved = f", and replay saved {amount_of(fact.measure, fact.saved)}" if fact.saved else ""
    why = f", as {_WHY_ESTIMATED[fact.why_estimated]}" if fact.why_estimated else ""
    if fact.spent is None:
        return f"{counted(fact.estimated, 'case')} estimated{why}"
    return f"{listing(cases)}{why}. This check spent {spent}{saved}"


@describe.register
def _no_baseline(fact: facts.NoBaseline, quoting: Quoting) -> str:
    return "Could not check: there is no baseline yet to compare with"


@describe.register
def _no_change(fact: facts.NoChange, quoting: Quoting) -> str:
    if fact.is_partial:
        return "No real change in what could be compared"
    if fact.all_unchanged:
        return "No change: the agent sends the same requests"
    if fact.in_watched_only:
        return "No real change in what is watched"
    return "No change that matters" if fact.within_tolerance else "No real change"


@describe.register
def _unclear_change(fact: facts.UnclearChange, quoting: Quoting) -> str:
    measures = listing([noun_of(measure) for measure in fact.measures])
    return f"No clear change: the evidence on {measures} is mixed"


@describe.register
def _effort_not_compared(fact: facts.EffortNotCompared, quoting: Quoting) -> str:
    lacking = "dimension is recorded" if fact.has_good_runs else "case has a good run"
    return f"No {lacking} on both sides, so effort could not be compared"
