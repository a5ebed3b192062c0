"""What caused a change and what it costs, in plain sentences with a next step."""

from collections.abc import Mapping, Sequence

from agentdiff_action.model.cases import OTHER
from agentdiff_action.model.causes import Cause, CauseKind, Finding
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.totals import Part, Total
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import (
    change,
    counted,
    dollars,
    is_tiny,
    listing,
    percent,
    quantity,
    sentence,
    signed,
    signed_percent,
    some_of,
)

_MAX_FINDINGS = 5
_MAIN_SHARE = 1 / 3  # of a change, for a cause to be given as its reason
_MAX_CAUSES_OF_A_CASE = 3
_SMALLEST_SHARE_OF_A_CASE = 0.02

_LABELS: Mapping[CauseKind, str] = {
    "instructions": "the system prompt",
    "tool-definitions": "the tool definitions",
    "opening-prompt": "the opening prompt",
    "tool-results": "results of {name}",
    "calls": "model calls",
    "output": "replies",
    "cache": "the cache",
    "price": "the price",
    "other": "the rest",
}
_NEXT_STEPS: Mapping[CauseKind, str] = {
    "instructions": "It is sent with every call: trim it, or load that part only when needed.",
    "tool-definitions": "They are sent with every call: drop unused tools, or trim their schemas.",
    "opening-prompt": "It is sent with every call: check the system prompt and the tools' schemas.",
    "tool-results": "Every later call sends them again: return less, or page the result.",
    "calls": "The step diffs show where the further turns are.",
    "output": "Output is the dearest kind of token: ask for shorter replies, or less reasoning.",
    "cache": "Look for something that varies near the prompt's start, such as a timestamp.",
    "price": "Check that the results are worth the higher price.",
}
_UNREAD_CACHE = "A write costs more than plain input: cache only what later calls read again."


def main_causes(totals: Sequence[Total], comparison: Comparison) -> tuple[Cause, ...]:
    """The findings that hold much of the change in cost, or else in tokens.

    Where there is growth, its largest cause joins them, since that is the one to act on.
    """
    by_measure = {total.measure: total for total in totals}
    total = by_measure.get("cost") or by_measure.get("tokens")
    if total is None:
        return ()
    main = [f.cause for f in comparison.findings if f.cause.share_of(total) > _MAIN_SHARE]
    grown = [cause for cause in grown_causes(comparison) if main and cause.share_of(total) > 0]
    if comparison.growth and not any(cause in main for cause in grown):
        main += grown[:1]
    return tuple(main[:2])


def main_cause_of_case(outcome: Outcome, measure: MeasureName) -> Cause | None:
    """The one that holds much of a noticeable rise in this measure, if any does."""
    if outcome.scored_sides is None or measure not in ("steps", "tokens", "cost"):
        return None
    a, b = (side.figures[measure] or 0 for side in outcome.scored_sides)
    if b - a <= a * _SMALLEST_SHARE_OF_A_CASE:
        return None
    if measure == "steps":
        return next((c for c in outcome.causes if c.kind == "calls" and c.each > 0), None)

    def amount(cause: Cause) -> float:
        return cause.tokens if measure == "tokens" else cause.cost_usd or 0

    named = (cause for cause in outcome.causes if cause.kind != "other")
    largest = max(named, key=amount, default=None)
    return largest if largest and amount(largest) > (b - a) * _MAIN_SHARE else None


def grown_causes(comparison: Comparison) -> tuple[Cause, ...]:
    real = (finding.cause for finding in comparison.findings if finding.evidence == "real")
    return tuple(cause for cause in real if cause.each > 0 and cause.tokens > 0)


def cause_label(kind: CauseKind, name: str, quoting: Quoting) -> str:
    """For a cause's or a part's row in a table."""
    label = _label(kind, name, quoting)
    return label[:1].upper() + label[1:]


def cause_clause(cause: Cause, quoting: Quoting) -> str:
    """As in "the system prompt grew by 210 tokens"."""
    dearer = (cause.cost_usd or 0) > 0
    label = _label(cause.kind, cause.name, quoting)
    match cause.kind:
        case "cache" if cause.each * (cause.cost_usd or 0) < 0:
            return f"{'less' if dearer else 'more'} of the input comes from the cache"
        case "cache":
            return f"{'more' if dearer else 'less'} of the input is written to the cache"
        case "price" if cause.name:
            return f"{quoting.code(cause.name)} has a {'higher' if dearer else 'lower'} price"
        case "price":
            return f"the tokens are billed at a {'higher' if dearer else 'lower'} price"
        case "calls" if cause.each * cause.tokens > 0 and abs(cause.each) >= 0.05:
            calls = counted(abs(cause.each), f"{'more' if cause.each > 0 else 'fewer'} model call")
            return f"a run makes {calls}{' on average' if len(cause.cases) > 1 else ''}"
        case "calls":
            return f"some runs make {'more' if cause.tokens > 0 else 'fewer'} model calls"
    if abs(cause.each) < 1 or cause.each * cause.tokens <= 0:
        return f"{'more' if cause.tokens > 0 else 'fewer'} tokens go to {label}"
    each = " each" if cause.kind in ("tool-results", "output") else ""
    size = counted(round(abs(cause.each)), "token")
    return f"{label} {'grew' if cause.each > 0 else 'shrank'} by {size}{each}"


def finding_sentences(comparison: Comparison, quoting: Quoting) -> list[str]:
    """The causes that matter, the largest first."""
    findings = comparison.findings[:_MAX_FINDINGS]
    found = [_finding(finding, comparison, quoting) for finding in findings]
    if comparison.growth:  # a part can really grow while the runs at the median do not show it
        told = [comparison.part_behind(finding.cause) for finding in findings]
        grown = [p for p in comparison.parts if p.evidence == "real" and p.effect > 0]
        found += [_part_sentence(part, quoting) for part in grown if part not in told]
    return found[:_MAX_FINDINGS]


def _part_sentence(part: Part, quoting: Quoting) -> str:
    return sentence(f"{part_clause(part, quoting)}{_tested_as(part)}")


def part_clause(part: Part, quoting: Quoting) -> str:
    size = part.size.change
    cause = Cause(kind=part.kind, name=part.name, tokens=size, cost_usd=None, each=size)
    return cause_clause(cause, quoting)


def case_causes_sentence(outcome: Outcome, quoting: Quoting) -> str:
    """Empty unless some cause is a noticeable share of A's tokens or cost."""
    if outcome.a is None or outcome.decided_by_bad_runs:
        return ""
    least_tokens = (outcome.a.figures["tokens"] or 0) * _SMALLEST_SHARE_OF_A_CASE
    least_usd = (outcome.a.figures["cost"] or 0) * _SMALLEST_SHARE_OF_A_CASE
    parts = [
        f"{cause_clause(cause, quoting)} ({_amounts(cause)})"
        for cause in outcome.causes
        if cause.kind != "other"
        and (abs(cause.tokens) > least_tokens or abs(cause.cost_usd or 0) > least_usd)
    ]
    causes = listing(parts[:_MAX_CAUSES_OF_A_CASE], ", and ")
    return causes and f"With {quoting.side('b')}, {causes}."


def lone_tools_sentence(comparison: Comparison, quoting: Quoting) -> str:
    clauses = []
    for side in dict.fromkeys(lone.side for lone in comparison.lone_tools):
        tools = some_of([t.tool for t in comparison.lone_tools if t.side == side], quoting.code)
        where = " in most cases" if comparison.tally.scored > 1 else ""
        never = f"{quoting.side(OTHER[side])} never does"
        clauses.append(f"{quoting.side(side)} calls {tools}{where}, and {never}")
    return f"{'; '.join(clauses)}." if clauses else ""


def spending_sentence(comparison: Comparison) -> str:
    """Empty where it would only repeat the totals."""
    if not comparison.spending:
        return ""
    a, b = comparison.spending["a"], comparison.spending["b"]
    facts = []
    if a.cost_usd is not None and b.cost_usd is not None:
        facts += _pass_fact(comparison, "cost", a.cost_usd, b.cost_usd)
    elif a.tokens is not None and b.tokens is not None:
        facts += _pass_fact(comparison, "tokens", a.tokens, b.tokens)
    if a.cost_per_success_usd is not None and b.cost_per_success_usd is not None:
        facts.append(_success_fact(a.cost_per_success_usd, b.cost_per_success_usd))
    if (a.cached_share or b.cached_share) and None not in (a.cached_share, b.cached_share):
        shares = f"{percent(a.cached_share or 0)} → {percent(b.cached_share or 0)}"
        facts.append(f"{shares} of the input is cached")
    return sentence("; ".join(facts)) if facts else ""


def _success_fact(a_usd: float, b_usd: float) -> str:
    if is_tiny(a_usd, b_usd):
        return f"1,000 successes cost {dollars(a_usd * 1000)} → {dollars(b_usd * 1000)}"
    return f"a success costs {dollars(a_usd)} → {dollars(b_usd)}"


def _pass_fact(comparison: Comparison, measure: MeasureName, a: float, b: float) -> list[str]:
    if measure == "cost" and is_tiny(a, b):
        return [f"1,000 passes of the suite spend {dollars(a * 1000)} → {dollars(b * 1000)}"]
    amounts = f"{quantity(measure, a)} → {quantity(measure, b)}"
    total = comparison.totals.get(measure)
    if total and amounts == f"{quantity(measure, total.a)} → {quantity(measure, total.b)}":
        return []
    unit = " tokens" if measure == "tokens" else ""
    return [
        f"counting every run, a pass of the suite spends {amounts}{unit} ({change(a, b, measure)})"
    ]


def _label(kind: CauseKind, name: str, quoting: Quoting) -> str:
    return _LABELS[kind].format(name=quoting.code(name))


def _amounts(cause: Cause) -> str:
    amounts = [f"{signed('tokens', round(cause.tokens))} tokens"] if round(cause.tokens) else []
    if cause.cost_usd:
        amounts.append(signed("cost", cause.cost_usd))
    return listing(amounts)


def _finding(finding: Finding, comparison: Comparison, quoting: Quoting) -> str:
    cause = finding.cause
    said = f"{cause_clause(cause, quoting)}: {_amounts(cause)}"
    if comparison.tally.scored > 1:
        said += f" a pass, {_where(cause, comparison, quoting)}"
    part = comparison.part_behind(cause)
    # The effect of calls is reckoned at a run's mean call, so it would belie the tokens just said.
    if finding.evidence == "real" and part and part.kind != "calls":
        said += _tested_as(part)
    if (cause.cost_usd or cause.tokens) < 0:
        return sentence(said)
    only_written = cause.kind == "cache" and cause.each >= 0
    return f"{sentence(said)} {_UNREAD_CACHE if only_written else _NEXT_STEPS[cause.kind]}"


def _where(cause: Cause, comparison: Comparison, quoting: Quoting) -> str:
    if len(cause.cases) == comparison.tally.scored:
        return "in every case"
    if len(cause.cases) <= 2:
        return f"in {some_of(cause.cases, quoting.name)}"
    return f"in {counted(len(cause.cases), 'case')}, most in {quoting.name(cause.cases[0])}"


def _tested_as(part: Part) -> str:
    """What the part's own test found."""
    said = f"about {signed_percent(part.effect)} tokens with the rest unchanged"
    if part.size.interval:
        calls = part.kind == "calls"
        low, high = (signed("tokens", end if calls else round(end)) for end in part.size.interval)
        if low != high:
            said = f"between {low} and {high} {'calls' if calls else 'tokens each'}; {said}"
    return f" ({said})"
