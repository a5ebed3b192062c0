"""Trajectories in Harbor's Agent Trajectory Interchange Format (ATIF)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    blocks,
    count,
    dig,
    dollars,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run, Step, Usage
from agentdiff_action.providers.usage import read_usage, total_tokens
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.harnesses.common import unlisted_calls
from agentdiff_action.readers.measure import MissingData, ReportedTotals, counted_tokens

# Older versions of Harbor give each block of these agents' replies a step.
_AGENTS_IN_PIECES = ("claude-code", "codex")
_FAILURE_MARKS = ("is_error", "tool_result_is_error", "error")


def is_trajectory(top: Json) -> bool:
    return text(top.get("schema_version")).startswith("ATIF")


def reported_in(trajectory: Json) -> ReportedTotals:
    return ReportedTotals(
        tokens=total_tokens(trajectory.get("final_metrics")),
        tokens_are_final=True,
        cost_usd=dollars(dig(trajectory, "final_metrics", "total_cost_usd"), "total_cost_usd"),
    )


def measure_trajectories(trajectories: Sequence[Json], reported: ReportedTotals) -> Run:
    """Return one run, which may go on from one trajectory to the next."""
    conversation = _converse(trajectories)
    subagents = list(_embedded(trajectories))
    for subagent in subagents:  # each on a clock of its own, as they overlap their parent
        conversation.steps += _converse([subagent]).steps

    listed = [step for each in (*trajectories, *subagents) for step in _own_steps(each)]
    turns = [step for step in listed if step.get("source") == "agent"]
    if not all(turn.get("timestamp") for turn in turns):
        conversation.times_ms.clear()
    # Without function calling, an action leaves an observation and no call.
    acted_unseen = any(map(_results, turns)) and not any(turn.get("tool_calls") for turn in turns)
    here = {text(subagent.get("trajectory_id")) for subagent in subagents}
    delegated = any(text(ref.get("trajectory_id")) not in here for ref in _references(listed))
    summed = counted_tokens(conversation.steps)
    if reported.tokens == sum(total_tokens(turn.get("metrics")) or 0 for turn in turns):
        reported = replace(reported, tokens=summed)  # the total has the errors that were corrected
    elif subagents and reported.tokens:  # a parent's total may or may not take them in
        reported = replace(reported, tokens=max(reported.tokens, summed))
    elif not reported.tokens and all(read_usage(turn.get("metrics")) for turn in turns):
        reported = replace(reported, tokens=summed)
    return conversation.measure(
        replace(reported, cost_basis="sdk-estimate"),
        MissingData(
            tool_calls=acted_unseen, tools_hint="atif-tool-calls", usage_hint="atif-metrics"
        ),
        [Note(kind="subagents-not-counted")] if delegated else [],
    )


def resumes(later: Json, earlier: Json) -> bool:
    """Return whether a trajectory is another's session, listed again from its start."""
    if not earlier.get("session_id") or later.get("session_id") != earlier["session_id"]:
        return False
    before, after = (
        [(step.get("timestamp"), step.get("message")) for step in _own_steps(each)]
        for each in (earlier, later)
    )
    return len(after) > len(before) and after[: len(before)] == before


def _converse(trajectories: Sequence[Json]) -> Conversation:
    conversation = Conversation()
    for trajectory in trajectories:
        agent = mapping(trajectory.get("agent"))
        in_pieces = agent.get("name") in _AGENTS_IN_PIECES
        turn: int | None = None  # the index of the latest reply's model call
        for before, step in pairwise([{}, *_own_steps(trajectory)]):
            conversation.clock.stamp(step.get("timestamp"))
            if step.get("source") != "agent":
                continue
            if in_pieces and turn is not None and _is_piece(step, before, conversation.steps[turn]):
                conversation.set_usage(turn, _usage(step))
            else:
                turn = _add_model_calls(conversation, step, text(agent.get("model_name")))
            _add_tools(conversation, step)
    return conversation


def _is_piece(step: Json, before: Json, turn: Step) -> bool:
    """Return whether a step continues the reply before it.

    The pieces of one reply repeat its usage, or only one of them has it.
    """
    if step.get("llm_call_count") is not None or before.get("source") != "agent":
        return False
    opening, own = turn.usage, _usage(step)
    if own:
        return opening is not None and opening.input_tokens == own.input_tokens
    return opening is not None or not before.get("tool_calls")


def _usage(step: Json) -> Usage | None:
    """Return a step's usage.

    The format has no field for cache writes, and older files leave them out of the input.
    """
    metrics = mapping(step.get("metrics"))
    written = count(dig(metrics, "extra", "cache_creation_input_tokens"), "extra")
    usage = read_usage(metrics)
    if not (usage and written):
        return usage
    left_out = written if written > usage.input_tokens - usage.cached_tokens else 0
    return replace(
        usage,
        total_tokens=usage.total_tokens + left_out,
        input_tokens=usage.input_tokens + left_out,
        cache_write_tokens=written,
    )


def _own_steps(trajectory: Json) -> list[Json]:
    steps = once_each(records(trajectory.get("steps"), "steps"), "step_id")
    if any(
        step.get("source") not in ("agent", "user", "system") and _is_turn(step) for step in steps
    ):
        raise TraceError("has a step whose `source` is unknown; write `agent` for a model's turn")
    return [step for step in steps if not step.get("is_copied_context")]


def _is_turn(step: Json) -> bool:
    return step.get("source") == "assistant" or bool(step.get("tool_calls") or step.get("metrics"))


def _embedded(trajectories: Sequence[Json]) -> Iterator[Json]:
    for trajectory in trajectories:
        subagents = records(trajectory.get("subagent_trajectories"), "subagent_trajectories")
        yield from subagents
        yield from _embedded(subagents)


def _references(steps: list[Json]) -> Iterator[Json]:
    for step in steps:
        for result in _results(step):
            yield from blocks(result.get("subagent_trajectory_ref"))


def _add_model_calls(conversation: Conversation, step: Json, default_model: str) -> int | None:
    """Add a step's model calls.

    A step may stand for several model calls, with their usage summed, or for none.
    """
    model = step.get("model_name") or default_model
    for _ in range(unlisted_calls(step.get("llm_call_count"), "llm_call_count", 1)):
        conversation.model(model)
    if step.get("llm_call_count") == 0:
        return None
    cost_usd = dollars(dig(step, "metrics", "cost_usd"), "cost_usd")
    return conversation.model(model, _usage(step), cost_usd=cost_usd)


def _add_tools(conversation: Conversation, step: Json) -> None:
    calls = records(step.get("tool_calls"), "tool_calls")
    for call in calls:
        conversation.ask(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
    for result in _results(step)[: len(calls)]:
        # Older files have a step for each call, and the mark on the step.
        failed = _is_marked_failed(result) or (len(calls) == 1 and _is_marked_failed(step))
        conversation.answer(result.get("source_call_id"), result.get("content"), failed=failed)


def _is_marked_failed(holder: Json) -> bool:
    """Return whether a step or a result is marked as failed.

    The format has no mark of its own, so Harbor's agents keep theirs under `extra`.
    """
    extra = mapping(holder.get("extra"))
    marked = any(is_set(extra.get(key)) for key in _FAILURE_MARKS)
    return marked or extra.get("status") in ("error", "failed")


def _results(step: Json) -> list[Json]:
    return records(dig(step, "observation", "results"), "results")
