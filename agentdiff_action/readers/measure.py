"""The measuring rules, which make a `Run` of steps and of what their file states and lacks."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action.model.notes import Hint, Note, field_name
from agentdiff_action.model.run import MEASURING_RULES, CostBasis, Interruption, Run, Step, tool_key
from agentdiff_action.providers.usage import with_consistent_cache
from agentdiff_action.readers.safe_names import with_safe_names

_ANSWER_TOOLS = {tool_key(name) for name in ("final_answer", "final_result", "final_output")}
_EARLIEST_EPOCH_MS = 1e11
_HOUR_MS = 3_600_000


class ReportedTotals(Struct, frozen=True, kw_only=True):
    """What a file says of its run as a whole."""

    tokens: int | None = None
    tokens_are_final: bool = False  # they stand even where every call has its usage
    latency_ms: float | None = None
    cost_usd: float | None = None
    cost_basis: CostBasis = "stated"  # of this cost, and of the steps' own
    model_calls: int | None = None  # for a file that counts them and does not list them
    unfinished: bool = False
    interruption: Interruption | None = None  # such a run did not finish either
    success: bool | None = None
    score: float | None = None


class MissingData(Struct, frozen=True, kw_only=True):
    """What a file does not record, and the hints that suit its format."""

    model_calls: bool = False
    tool_calls: bool = False
    tool_results: bool = False
    subagents: bool = False  # they worked in files that are not here
    incomplete: Hint | None = None  # why a recording misses some of the run
    unknown_ending: str | None = None  # a finish reason that may be a failure
    clock: Hint | None = None  # why its times cannot be trusted
    usage_hint: Hint = "save-usage"
    tools_hint: Hint = "instrument-framework"


NOTHING_REPORTED = ReportedTotals()
NOTHING_MISSING = MissingData()


def measure(
    steps: Sequence[Step],
    *,
    times_ms: Sequence[float] = (),
    reported: ReportedTotals = NOTHING_REPORTED,
    missing: MissingData = NOTHING_MISSING,
    notes: Sequence[Note] = (),
    as_listed: bool = False,
    tools_named_by_model: bool = False,
) -> Run:
    """Return the run that these steps make. Its `format`, `case` and `agent` are left empty.

    `times_ms` are all the moments that the file gives for the run. With `as_listed`, every step
    counts whatever its name, and only `reported` says whether the run finished.
    With `tools_named_by_model`, a name of several words is garbled unless its tool ran.
    """
    if not as_listed:
        steps = _without_answers(steps)
    steps = with_safe_names(steps, named_by_model=tools_named_by_model)
    steps = with_consistent_cache(steps)
    models = [step for step in steps if step.kind == "model"]
    last_call_failed = bool(models) and models[-1].failed and not as_listed
    model_calls = reported.model_calls if missing.model_calls else len(models)
    whole_path = not (missing.model_calls or missing.tool_calls or missing.subagents)
    failures_known = not (missing.tool_calls or missing.tool_results or missing.unknown_ending)
    tokens = _tokens(models, reported)
    latency_ms = _latency_ms(times_ms, reported, missing)

    cost_usd = reported.cost_usd or _summed_cost_usd(models, reported.cost_basis)
    has_costs = cost_usd or any(step.cost_usd is not None for step in models)

    all_notes = list(notes)
    if missing.incomplete:  # the one reason for every figure that is missing
        all_notes.append(Note(kind="recording-incomplete", cure=missing.incomplete))
    elif steps or model_calls or tokens:  # a run that crashed at once needs no advice on recording
        all_notes += _path_notes(missing, model_calls)
        if tokens is None:
            all_notes += _token_notes(models, missing)
        all_notes += latency_notes(latency_ms, steps, missing.clock)
    return Run(
        format="",
        model_calls=model_calls,
        step_count=len(steps) if whole_path else None,
        wasted=len([step for step in steps if step.failed]) if failures_known else None,
        tokens=tokens,
        latency_ms=latency_ms,
        cost_usd=cost_usd,
        cost_basis=reported.cost_basis if has_costs else "stated",
        finished=not (reported.unfinished or reported.interruption or last_call_failed),
        interruption=reported.interruption,
        success=reported.success,
        score=reported.score,
        tools_recorded=not missing.tool_calls,
        partial=missing.subagents or missing.incomplete is not None,
        measuring_rules=MEASURING_RULES,
        notes=tuple(all_notes),
        steps=_with_ordinals(steps),
    )


def is_answer_tool(name: str) -> bool:
    """Return whether a tool only delivers the final answer. Pydantic AI may add a type's name."""
    return tool_key(name) in _ANSWER_TOOLS or name.startswith("final_result_")


def counted_tokens(steps: Sequence[Step]) -> int:
    """Return the tokens of the steps that have usage."""
    return sum([step.usage.total_tokens for step in steps if step.usage])


def whole_ms(duration_ms: float) -> int:
    """Round a duration, but never to 0, which would read as not recorded."""
    return max(1, round(duration_ms))


def latency_notes(
    latency_ms: int | None, steps: Sequence[Step], clock_fault: Hint | None = None
) -> list[Note]:
    """Return the notes on a latency that is missing or implausible."""
    if latency_ms is None and clock_fault:
        return [Note(kind="latency-left-out", cure=clock_fault)]
    if latency_ms is None:
        return [Note(kind="latency-not-recorded")]
    if latency_ms > 24 * _HOUR_MS:
        return [Note(kind="run-over-a-day")]
    if latency_ms > _HOUR_MS:
        durations_ms = [step.duration_ms or 0 for step in steps if step.kind == "model"]
        if max(durations_ms, default=0) > _HOUR_MS:
            return [Note(kind="call-over-an-hour")]
    return []


def _without_answers(steps: Sequence[Step]) -> Sequence[Step]:
    names = {step.name for step in steps}
    answers = {name for name in names if is_answer_tool(name)}
    return [step for step in steps if step.name not in answers] if answers else steps


def _with_ordinals(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Replace the hashes of tools' arguments, which must not leave the trace, with ordinals."""
    ordinals: dict[int, int] = {}
    numbered = []
    for step in steps:
        if step.arguments_id is not None:
            ordinal = ordinals.setdefault(step.arguments_id, len(ordinals) + 1)
            step = replace(step, arguments_id=ordinal)
        numbered.append(step)
    return tuple(numbered)


def _path_notes(missing: MissingData, model_calls: int | None) -> list[Note]:
    notes = []
    if missing.tool_calls:
        notes.append(Note(kind="tools-not-recorded", cure=missing.tools_hint))
    if model_calls is None:
        notes.append(Note(kind="models-not-recorded"))
    if missing.tool_results and not missing.tool_calls:
        notes.append(Note(kind="failures-not-recorded", cure=missing.tools_hint))
    if missing.unknown_ending:
        notes.append(Note(kind="unknown-ending", name=field_name(missing.unknown_ending)))
    if missing.subagents:
        notes.append(Note(kind="subagent-logs-missing"))
    return notes


def _tokens(models: list[Step], reported: ReportedTotals) -> int | None:
    if reported.tokens and reported.tokens_are_final:
        return reported.tokens
    counted = counted_tokens(models)
    if counted and not _count_without_usage(models) and not _unreconciled_field(models):
        return counted
    # A total no larger than the partial sum has the same gaps.
    if reported.tokens and reported.tokens > counted:
        return reported.tokens
    return None


def _count_without_usage(models: list[Step]) -> int:
    return sum(1 for step in models if not step.usage and not step.failed)


def _unreconciled_field(models: list[Step]) -> str:
    """Return the name of a usage field that may count tokens which were not read, if any."""
    usages = (step.usage for step in models if step.usage)
    return next((usage.unread for usage in usages if not usage.has_all_tokens), "")


def _token_notes(models: list[Step], missing: MissingData) -> list[Note]:
    if name := _unreconciled_field(models):
        return [Note(kind="tokens-not-recorded", cure="unread-count", name=name)]
    without_usage = _count_without_usage(models)
    if models and not without_usage:  # every call failed
        return []
    note = Note(kind="tokens-not-recorded", cure=missing.usage_hint)
    if counted_tokens(models):
        note = replace(note, count=without_usage, out_of=len(models))
    return [note]


def _latency_ms(
    times_ms: Sequence[float], reported: ReportedTotals, missing: MissingData
) -> int | None:
    if reported.latency_ms:
        return whole_ms(reported.latency_ms)
    if missing.clock or not times_ms:
        return None
    if max(times_ms) > _EARLIEST_EPOCH_MS:  # exporters write 0 for a time that was never set
        times_ms = [time for time in times_ms if time > 0]
    elapsed_ms = max(times_ms) - min(times_ms)
    return whole_ms(elapsed_ms) if elapsed_ms else None


def _summed_cost_usd(models: list[Step], basis: CostBasis) -> float | None:
    """Add up the calls' costs. A provider's 0 means free, and an SDK's that it has no price."""
    billed = [step.cost_usd for step in models if step.cost_usd or not step.failed]
    costs = [cost for cost in billed if cost or (cost == 0 and basis == "stated")]
    return sum(costs) if costs and len(costs) == len(billed) else None
