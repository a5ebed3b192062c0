"""The first sentence of a report. `claim_of` alone decides what it may say."""

from typing import Literal

from msgspec import Struct

from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.causes import Cause
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import BY_IMPORTANCE, MEASURES, MeasureName
from agentdiff_action.model.totals import Total
from agentdiff_action.reports import gates, trends
from agentdiff_action.reports.causes import cause_clause, grown_causes, main_causes
from agentdiff_action.reports.escaping import Quoting, plain_quoting
from agentdiff_action.reports.wording.phrases import (
    counted,
    listing,
    noun_of,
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

_MIN_UNTESTED_SHARE = 0.01
_NO_REAL_CHANGE = "No real change"
_MAX_GAINS = 3  # every loss is named

Basis = Literal[
    "no baseline", "nothing scored", "real", "growth", "mixed", "untested", "suspected", "no change"
]


class Claim(Struct, frozen=True, kw_only=True):
    basis: Basis
    totals: tuple[Total, ...] = ()  # those that it is about
    causes: tuple[Cause, ...] = ()


def claim_of(comparison: Comparison) -> Claim:
    """A change is claimed only if it is real and beyond the tolerance."""
    if comparison.awaits_baseline:
        return Claim(basis="no baseline")
    if not comparison.tally.scored:
        return Claim(basis="nothing scored")
    # The machine's load moves latency too, so it makes no headline unless it is watched.
    totals = [t for t in comparison.totals.values() if t.watched or t.measure != "latency"]
    moved = [total for total in totals if total.worse or total.better]

    if real := tuple(total for total in moved if total.evidence == "real"):
        return Claim(basis="real", totals=real, causes=main_causes(real, comparison))
    if comparison.growth:
        return Claim(basis="growth", causes=grown_causes(comparison)[:1])
    if mixed := tuple(total for total in totals if total.evidence == "mixed"):
        return Claim(basis="mixed", totals=mixed)
    # Where too few runs are good, the test of all runs may still have had enough to go by.
    spent = comparison.spending_total
    if spent and spent.evidence == "within noise":
        moved = [total for total in moved if total.evidence != "too few runs to tell"]
    if _breaks_more_than_it_mends(comparison):  # the headline names those cases instead
        moved = [total for total in moved if total.measure != "bad-runs"]
    untested = tuple(t for t in moved if t.evidence == "too few runs to tell" and _is_sizeable(t))
    if any(total.measure != "latency" for total in untested):  # two runs never take the same time
        return Claim(basis="untested", totals=untested, causes=main_causes(untested, comparison))
    suspects = [f.cause for f in comparison.findings if f.evidence == "too few runs to tell"]
    if suspects and any(total.measure in ("tokens", "cost") for total in moved):
        return Claim(basis="suspected", causes=(suspects[0],))
    real_causes = [f.cause for f in comparison.findings if f.evidence == "real"]
    return Claim(basis="no change", causes=tuple(real_causes[:1]))


def is_quiet(comparison: Comparison) -> bool:
    """Whether there is nothing for a reviewer to look at.

    A drift is not this change's doing, and neither are cases that break while as many mend.
    Causes need no look while the tokens and the cost stay within the tolerance.
    """
    spent = [total for name, total in comparison.totals.items() if name in ("tokens", "cost")]
    return not (
        claim_of(comparison).basis != "no change"
        or comparison.tripped
        or (comparison.findings and any(total.worse or total.better for total in spent))
        or comparison.lone_tools
        or _breaks_more_than_it_mends(comparison)
        or _hidden_by_totals(comparison, plain_quoting())
    )


def headline(comparison: Comparison, quoting: Quoting) -> str:
    claim = claim_of(comparison)
    said, broken = _worded(claim, comparison, quoting), _broken_cases(comparison, quoting)
    besides = _hidden_by_totals(comparison, quoting)
    if comparison.history:
        besides += map(trends.drift_clause, comparison.history.drifts[:1])
    if not comparison.tripped:
        if said == _NO_REAL_CHANGE and (broken or besides):
            said += " here" if is_quiet(comparison) else " in the totals"
        if broken and claim.basis == "no change" and not is_quiet(comparison):  # that is the news
            return _joined(broken, _in_lower_case(said), *besides)
        return _joined(said, broken, *besides)

    if claim.basis == "no change":
        said = ""
    elif not _opens_with_a_name(claim, comparison):
        said = _in_lower_case(said)
    if any(tripped.totals or tripped.gate == "growth" for tripped in comparison.tripped):
        news = _joined(said, broken, *besides)
    else:
        news = _joined(broken, *besides, said)
    conditions = ", ".join(tripped.gate for tripped in comparison.tripped)
    news = news or gates.what_tripped(comparison.tripped[0], comparison, quoting)
    return f"{quoting.code(f'fail-on: {conditions}')} tripped: {news}"


def _joined(*clauses: str) -> str:
    return "; ".join(filter(None, clauses))


def _breaks_more_than_it_mends(comparison: Comparison) -> bool:
    return len(comparison.broken_cases) > len(comparison.mended_cases)


def _in_lower_case(clause: str) -> str:
    return clause[:1].lower() + clause[1:]


def _is_sizeable(total: Total) -> bool:
    return abs(total.b - total.a) > abs(total.a) * _MIN_UNTESTED_SHARE


def is_a_change(comparison: Comparison) -> bool:
    """Whether B is a commit on top of A, and has no name of its own."""
    history = comparison.history
    return bool(history and history.baseline_commit and comparison.labels["b"] == "B")


def _opens_with_a_name(claim: Claim, comparison: Comparison) -> bool:
    return claim.basis == "real" and not is_a_change(comparison)


def _worded(claim: Claim, comparison: Comparison, quoting: Quoting) -> str:
    subject = "this change" if is_a_change(comparison) else quoting.side("b")
    reasons = listing([cause_clause(cause, quoting) for cause in claim.causes], ", and ")
    because = f": {reasons}" if reasons else ""
    match claim.basis:
        case "no baseline":
            return "No baseline yet, so there is nothing to compare with"
        case "nothing scored":
            return "No case could be scored"
        case "real":
            subject = "This change" if is_a_change(comparison) else subject
            return f"{subject} {_predicates(claim, comparison, because)}"
        case "growth":
            effect = percent(comparison.growth.effect if comparison.growth else 0)
            return f"Tokens grow by about {effect} unless fewer turns repay it{because}"
        case "mixed":
            measures = listing([noun_of(total.measure) for total in claim.totals])
            return f"No clear change: the evidence on {measures} is mixed"
        case "untested":
            seen = f"{subject} {_predicates(claim, comparison, because)}"
            return f"In too few runs to tell it from noise, {seen}"
        case "suspected":
            return f"No real change in the totals, but one that needs more runs to be sure{because}"
        case "no change" if reasons:
            said = _no_change(comparison)
            return f"{said}{' in the totals' if said == _NO_REAL_CHANGE else ''}, though {reasons}"
        case "no change":
            return _no_change(comparison)


def _no_change(comparison: Comparison) -> str:
    totals = comparison.totals.values()
    real = [total for total in totals if total.evidence in ("real", "mixed")]
    if not comparison.compares_effort:
        if any(outcome.decided_by_bad_runs for outcome in comparison.outcomes):
            return "No case has a good run on both sides, so effort could not be compared"
        return "No dimension is recorded on both sides, so effort could not be compared"
    if any(total.watched or total.measure != "latency" for total in real):
        return "No change beyond the tolerance"
    if real:
        return "No real change in what is watched"
    return _NO_REAL_CHANGE


def _predicates(claim: Claim, comparison: Comparison, because: str) -> str:
    """What got worse, then what got better. The reason follows the half that it explains."""
    ordered = sorted(claim.totals, key=lambda total: BY_IMPORTANCE.index(total.measure))
    if [(t.measure, t.better) for t in ordered[:2]] == [("bad-runs", True), ("score", True)]:
        del ordered[1]  # the same news twice
    worse = listing([_predicate(total) for total in ordered if total.worse])
    better = listing([_predicate(total) for total in ordered if total.better][:_MAX_GAINS])
    fewest = min(total.cases for total in ordered)
    if fewest < comparison.tally.scored / 2:
        because = f" (effort over {fewest:,} of {comparison.tally.scored:,} cases){because}"
    explained = next((total for total in ordered if total.measure in ("cost", "tokens")), None)
    if better and claim.causes and explained and explained.worse:
        return f"{worse}{because}; but it {better}"
    return ", but ".join(filter(None, (worse, better))) + because


def _predicate(total: Total) -> str:
    measure, a, b = total.measure, total.a, total.b
    by = percent(abs(b / a - 1)) if a and MEASURES[measure].is_effort else quantity(measure, b)
    higher, lower = _PREDICATES.get(measure, _plainly(measure))
    wording = higher if b > a else lower
    if by == "1":
        wording = wording.removesuffix("s")
    return wording.format(by=by, a=quantity(measure, a), b=quantity(measure, b))


def _plainly(measure: MeasureName) -> tuple[str, str]:
    return f"has {{by}} more {noun_of(measure)}", f"has {{by}} less {noun_of(measure)}"


def _hidden_by_totals(comparison: Comparison, quoting: Quoting) -> list[str]:
    """What no total shows, and a reader must not miss."""
    unpaired = [o for o in comparison.outcomes if o.unpaired and not comparison.awaits_baseline]
    clauses = list(filter(None, [_hidden_spending(comparison)]))
    clauses += [gates.spike_clause(spike, quoting) for spike in comparison.spikes[:1]]
    if comparison.overruns:
        clauses.append(_over_budget(comparison, quoting))
    if comparison.tally.errors:
        clauses.append(f"{counted(comparison.tally.errors, 'case')} could not be read")
    for side in SIDES:
        if missing := sum(outcome.side(side) is None for outcome in unpaired):
            clauses.append(f"{quoting.side(side)} has no trace for {counted(missing, 'case')}")
    return clauses


def _over_budget(comparison: Comparison, quoting: Quoting) -> str:
    cases = list(dict.fromkeys(overrun.case for overrun in comparison.overruns))
    measures = list(dict.fromkeys(noun_of(overrun.measure) for overrun in comparison.overruns))
    where = quoting.name(cases[0]) if len(cases) == 1 else counted(len(cases), "case")
    return f"{quoting.side('b')} is over its budget for {listing(measures)} in {where}"


def _hidden_spending(comparison: Comparison) -> str:
    """A real rise in what all runs take, where the total of the good ones shows none."""
    spent = comparison.spending_total
    if spent is None or spent.evidence != "real" or not spent.beyond_tolerance or not spent.a:
        return ""
    total = comparison.totals.get(spent.measure)
    if spent.b < spent.a or (total and total.evidence == "real" and total.worse):
        return ""  # a fall may only mean that runs give up early
    predicate = _PREDICATES[spent.measure][0].format(by=percent(spent.b / spent.a - 1))
    return f"over all its runs, bad ones too, a pass {predicate}"


def _broken_cases(comparison: Comparison, quoting: Quoting) -> str:
    """With the cases that went the other way, since a flaky agent has both."""
    broke, mended = comparison.broken_cases, len(comparison.mended_cases)
    if not broke:
        return ""
    a, b = quoting.side("a"), quoting.side("b")
    if not mended and len(broke) <= 2:
        return f"{b} fails in {some_of(broke, quoting.name)}, which {a} gets through"
    said = f"{b} fails in {counted(len(broke), 'case')} that {a} gets through"
    return f"{said}, and mends {mended:,}" if mended else said
