"""All that is kept of a model call: names, numbers and ids."""

from collections import Counter

from msgspec import Struct

from agentdiff_action.model.run import Usage
from agentdiff_action.providers.messages import Reply, Request, Turn
from agentdiff_action.providers.text_tools import count_calls_in_text, is_result_in_text
from agentdiff_action.readers.http.request_sizes import History, chars
from agentdiff_action.readers.http.tool_results import ToolUse, call_of, paired_results


class Sent(Struct, frozen=True, kw_only=True):
    results: tuple[ToolUse, ...]
    results_in_text: bool
    calls_in_text: int
    instructions_chars: int
    tool_definitions_chars: int
    history: History
    unnamed_result_chars: dict[str, int]  # by the id of a call that only the server holds
    previous_reply_id: str
    conversation_id: str
    stored_prompt: bool
    usage_not_requested: bool


class Received(Struct, frozen=True, kw_only=True):
    id: str
    model: str
    usage: Usage | None
    cost_usd: float | None
    calls: tuple[ToolUse, ...]
    calls_in_text: bool
    results: tuple[ToolUse, ...]
    chars: int
    failed: bool
    unfinished: bool


class Call(Struct, frozen=True, kw_only=True):
    """A request or a reply that could not be read is None."""

    requested_model: str
    provider: str
    endpoint: int
    certain: bool  # False for a failed attempt that may have been something else
    body_hash: int  # by which a retry is known
    start_ms: float | None
    end_ms: float | None
    sent: Sent | None
    received: Received | None


def summarise_request(request: Request, known_results: dict[ToolUse, ToolUse]) -> Sent:
    """Every request repeats the earlier results, so they share one copy in `known_results`."""
    results = []
    named: Counter[str] = Counter()
    unnamed: Counter[str] = Counter()
    for use, result in paired_results(request.turns):
        results.append(known_results.setdefault(use, use))
        if use.name:
            named[use.name] += chars(result.content)
        else:
            unnamed[use.id] += chars(result.content)
    return Sent(
        results=tuple(results),
        results_in_text=_ends_with_result_in_text(request),
        calls_in_text=sum(count_calls_in_text(turn.content) for turn in request.turns),
        instructions_chars=chars(request.instructions),
        tool_definitions_chars=chars(request.tool_definitions),
        history=History(
            system_chars=_chars_by(request, "system"),
            model_chars=_chars_by(request, "model"),
            user_chars=_chars_by(request, "user"),
            result_chars=dict(named),
        ),
        unnamed_result_chars=dict(unnamed),
        previous_reply_id=request.previous_reply_id,
        conversation_id=request.conversation_id,
        stored_prompt=request.stored_prompt,
        usage_not_requested=request.usage_not_requested,
    )


def summarise_reply(reply: Reply) -> Received:
    turn = Turn(author="model", content=reply.content, calls=reply.calls, results=reply.results)
    return Received(
        id=reply.id,
        model=reply.model,
        usage=reply.usage,
        cost_usd=reply.cost_usd,
        calls=tuple(map(call_of, reply.calls)),
        calls_in_text=not reply.calls and count_calls_in_text(reply.content) > 0,
        results=tuple(use for use, _ in paired_results([turn])),
        chars=chars(reply.content),
        failed=reply.failed,
        unfinished=reply.unfinished,
    )


def _chars_by(request: Request, author: str) -> int:
    """An author's turns, less the tools' results in them."""
    turns = [turn for turn in request.turns if turn.author == author]
    results = [result.content for turn in turns for result in turn.results]
    return max(0, chars([turn.content for turn in turns]) - chars(results))


def _ends_with_result_in_text(request: Request) -> bool:
    if not any(turn.author == "model" for turn in request.turns):
        return False
    last = request.turns[-1]
    if last.author == "model" or last.results:
        return False
    return is_result_in_text(last.content)
