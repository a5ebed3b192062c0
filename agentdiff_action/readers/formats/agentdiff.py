"""AgentDiff's own format, which is taken at its word."""

from agentdiff_action.json_values import (
    Json,
    amount,
    blocks,
    count,
    dig,
    dollars,
    fingerprint,
    records,
    text,
)
from agentdiff_action.model.run import Run, Step, StepKind
from agentdiff_action.providers.usage import read_usage, total_tokens
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.measure import (
    MissingData,
    ReportedTotals,
    counted_tokens,
    measure,
)

_KINDS: dict[str, StepKind] = {"llm_call": "model", "tool_call": "tool"}
_WASTED = ("error", "retry", "abandoned")


def _matches(source: Source) -> bool:
    steps = source.top.get("steps")
    if steps == []:
        return "agent_name" in source.top
    return any("step_type" in step for step in blocks(steps))


def _read(source: Source) -> list[Run]:
    top = source.top
    listed = records(top["steps"], "steps")
    if all(step.get("step_index") is not None for step in listed):
        listed = sorted(listed, key=lambda step: count(step["step_index"], "step_index") or 0)
    steps = [_step(step) for step in listed]
    totals = top.get("total_tokens")
    reported = ReportedTotals(
        tokens=_tokens(totals, steps),
        tokens_are_final=True,
        latency_ms=amount(top.get("total_latency_ms"), "total_latency_ms"),
        cost_usd=dollars(dig(totals, "estimated_cost_usd"), "estimated_cost_usd"),
        cost_basis="sdk-estimate",
        unfinished=bool(steps) and steps[-1].failed and top.get("final_output") in (None, "", {}),
    )
    missing = MissingData(usage_hint="agentdiff-total-tokens")
    return [measure(steps, reported=reported, missing=missing, as_listed=True)]


def _tokens(totals: object, steps: list[Step]) -> int | None:
    if isinstance(totals, dict):
        return total_tokens(totals)
    if totals is not None:
        return count(totals, "total_tokens")
    if all(step.usage or step.failed for step in steps if step.kind == "model"):
        return counted_tokens(steps)  # in this format, tools have tokens too
    return None


def _step(step: Json) -> Step:
    return Step(
        kind=_KINDS.get(text(step.get("step_type")).lower(), "other"),
        name=text(step.get("name")),
        failed=text(step.get("status")).lower() in _WASTED,
        usage=read_usage(step.get("tokens")),
        arguments_id=fingerprint(step.get("input_payload") or None),  # `{}` is the format's default
    )


FORMAT = Format("agentdiff", _matches, _read)
