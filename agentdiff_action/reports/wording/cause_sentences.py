"""What caused a change, what it costs, and what to try."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentdiff_action.model.cases import OTHER
from agentdiff_action.model.causes import Cause, CauseKind
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.case_sentences import tools_behind_the_difference
from agentdiff_action.reports.wording.phrases import counted, listing, sentence, signed, some_of

_MAX_CAUSES_OF_A_CASE = 3
_MIN_SHARE_OF_A_CASE = 0.02
_MIN_SHARE_OF_THE_LARGEST = 0.25  # among a case's causes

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
    "instructions": "Every call sends it: trim it, or load that part only when it is needed.",
    "tool-definitions": "Every call sends every tool: drop unused ones, or trim their schemas.",
    "opening-prompt": "Every call sends it: check the first message, the system prompt and the "
    "tools' schemas.",
    "tool-results": "Every later call sends them again: return less, or page the result.",
    "calls": "The step diffs show where the extra turns are.",
    "output": "Output tokens cost the most: ask for shorter replies, or less reasoning.",
    "cache": "Move whatever varies, such as a timestamp, after the cached prefix, and check the "
    "cache breakpoints.",
    "price": "Check that the results are worth the higher price.",
}
_UNREAD_CACHE = "A write costs more than plain input: cache only what later calls read again."
_VARYING_PARTS = {
    "instructions": "the system prompt",
    "tool-definitions": "the tool definitions",
    "messages": "the messages",
}


def cause_label(kind: CauseKind, name: str, quoting: Quoting) -> str:
    """Return the title of a cause's or a part's row in a table."""
    label = _label(kind, name, quoting)
    return label[:1].upper() + label[1:]


def cause_clause(cause: Cause, quoting: Quoting) -> str:
    """Return a clause such as "the system prompt grew by 210 tokens"."""
    costs_more = (cause.cost_usd or 0) > 0
    adds_tokens = (cause.tokens or cause.each) > 0
    has_size = abs(cause.each) >= 0.05 and (cause.each > 0) == adds_tokens
    label = _label(cause.kind, cause.name, quoting)
    match cause.kind:
        case "cache" if cause.each * (cause.cost_usd or 0) < 0:
            return f"{'less' if costs_more else 'more'} of the input comes from the cache"
        case "cache":
            return f"{'more' if costs_more else 'less'} of the input is written to the cache"
        case "price":
            billed = f"{quoting.code(cause.name)} has" if cause.name else "the tokens are billed at"
            return f"{billed} a {'higher' if costs_more else 'lower'} price"
        case "calls" if has_size:
            calls = counted(abs(cause.each), f"{'more' if adds_tokens else 'fewer'} model call")
            return f"a run makes {calls}{' on average' if cause.cases else ''}"
        case "calls":
            return f"some runs make {'more' if adds_tokens else 'fewer'} model calls"
        case "tool-definitions" if cause.is_new:
            return f"the tool {quoting.code(cause.name)} was added"
        case "instructions" | "opening-prompt" if cause.location:
            label = quoting.code(cause.location.path)
    if not has_size or abs(cause.each) < 1:
        return f"{'more' if adds_tokens else 'fewer'} tokens go to {label}"
    each = " each" if cause.kind in ("tool-results", "output") else ""
    size = counted(round(abs(cause.each)), "token")
    return f"{label} {'grew' if adds_tokens else 'shrank'} by {size}{each}"


def main_reason(causes: Sequence[Cause], quoting: Quoting) -> tuple[str, Sequence[Cause]]:
    """Return one clause for the first of these causes, and those of them that it tells."""
    new_tools = [cause for cause in causes if cause.is_new]
    if causes[0].is_new and len(new_tools) > 1:
        return f"{counted(len(new_tools), 'tool definition')} were added", new_tools
    return cause_clause(causes[0], quoting), causes[:1]


def finding_sentences(
    conclusion: Conclusion,
    quoting: Quoting,
    told: Sequence[Cause] = (),
    *,
    is_advised: bool = False,
) -> list[str]:
    """Return a sentence on each cause that matters.

    One that was `told` is only named, and with `is_advised` its next step is left out too.
    """
    comparison = conclusion.comparison
    is_repaid = comparison.growth is not None and comparison.growth.outlook == "repaid"
    sentences = []
    advised = {cause.kind for cause in told if is_advised}
    for finding in conclusion.findings:
        cause = finding.cause
        said = finding_sentence(cause, comparison, quoting, is_told=cause in told)
        if adds_to_the_bill(cause) and cause.kind not in advised and not is_repaid:
            advised.add(cause.kind)
            said += f" {next_step(cause)}"
        sentences.append(said)
    tools = _lone_tools_sentence(comparison, quoting)
    if not tools and any(finding.cause.kind == "calls" for finding in conclusion.findings):
        tools = tools_behind_the_difference(comparison, quoting)
    return [*sentences, tools] if tools else sentences


def finding_sentence(
    cause: Cause, comparison: Comparison, quoting: Quoting, *, is_told: bool = False
) -> str:
    if is_told:
        said = _label(cause.kind, cause.name, quoting)
    else:  # the location follows, so the file need not be named twice
        said = cause_clause(replace(cause, location=None), quoting)
    if cause.never_called:
        said += ", never called" if is_told else " and is never called"
    if cause.varying_part:
        said += f"{', as' if not is_told else ', where'} the prefix stops repeating in "
        said += _VARYING_PARTS[cause.varying_part]
    if cause.location:
        said += f" ({quoting.location(cause.location)})"
    if amounts := _amounts(cause):
        said += f": {'an estimated ' if comparison.estimated_cases else ''}{amounts}"
        if comparison.tally.scored > 1:
            said += f" per suite run{_where(cause, comparison, quoting)}"
    return sentence(said)


def adds_to_the_bill(cause: Cause) -> bool:
    return (cause.cost_usd or cause.tokens or cause.each) > 0


def next_step(cause: Cause) -> str:
    is_only_written = cause.kind == "cache" and cause.each >= 0
    return _UNREAD_CACHE if is_only_written else _NEXT_STEPS[cause.kind]


def case_causes_sentence(outcome: Outcome, quoting: Quoting, told: Sequence[Cause] = ()) -> str:
    """Return a case's noticeable causes, less those that were `told` of the whole suite."""
    if outcome.a is None or outcome.decided_by_bad_runs:
        return ""
    min_tokens = (outcome.a.figures["tokens"] or 0) * _MIN_SHARE_OF_A_CASE
    min_usd = (outcome.a.figures["cost"] or 0) * _MIN_SHARE_OF_A_CASE
    min_size = max(map(_size, outcome.causes), default=0) * _MIN_SHARE_OF_THE_LARGEST
    known = {(cause.kind, cause.name) for cause in told if cause.kind != "calls"}
    parts = [
        f"{cause_clause(cause, quoting)} ({_amounts(cause)})"
        for cause in outcome.causes
        if cause.kind != "other" and (cause.kind, cause.name) not in known
        if _size(cause) >= min_size and cause.tokens * (cause.cost_usd or 0) >= 0
        if abs(cause.tokens) > min_tokens or abs(cause.cost_usd or 0) > min_usd
    ]
    causes = listing(parts[:_MAX_CAUSES_OF_A_CASE], ", and ")
    return causes and f"With {quoting.side('b')}, {causes}."


def _size(cause: Cause) -> float:
    return abs(cause.tokens if cause.cost_usd is None else cause.cost_usd)


def _lone_tools_sentence(comparison: Comparison, quoting: Quoting) -> str:
    clauses: list[str] = []
    for side in dict.fromkeys(lone.side for lone in comparison.lone_tools):
        tools = some_of([t.tool for t in comparison.lone_tools if t.side == side], quoting.code)
        where = " in most cases" if comparison.tally.scored > 1 else ""
        who = quoting.side(side) if clauses else quoting.subject(side)
        clauses.append(f"{who} calls {tools}{where}, and {quoting.side(OTHER[side])} never does")
    return f"{'; '.join(clauses)}." if clauses else ""


def _label(kind: CauseKind, name: str, quoting: Quoting) -> str:
    if kind == "tool-definitions" and name:
        return f"the definition of {quoting.code(name)}"
    if kind == "price" and name:
        return f"the price of {quoting.code(name)}"
    return _LABELS[kind].format(name=quoting.code(name))


def _amounts(cause: Cause) -> str:
    amounts = [f"{signed('tokens', round(cause.tokens))} tokens"] if round(cause.tokens) else []
    if cause.cost_usd:
        amounts.append(signed("cost", cause.cost_usd))
    return listing(amounts)


def _where(cause: Cause, comparison: Comparison, quoting: Quoting) -> str:
    if len(cause.cases) in (0, comparison.tally.scored):
        return ""
    if len(cause.cases) <= 2:
        return f", in {some_of(cause.cases, quoting.case)}"
    return f", in {counted(len(cause.cases), 'case')}"
