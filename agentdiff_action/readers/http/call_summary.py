"""All that is kept of a model call: names, numbers, ids and hashes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from agentdiff_action.json_values import blocks, first, mapping, text
from agentdiff_action.model.run import Interruption, Usage, tool_key
from agentdiff_action.providers.messages import Reply, Request, ToolCall, Turn
from agentdiff_action.providers.text_tools import count_calls_in_text, visible_text
from agentdiff_action.readers.http.request_sizes import HistorySizes, chars
from agentdiff_action.readers.http.text_results import TextResult, last_result_in_text
from agentdiff_action.readers.http.tool_results import ToolUse, call_of, paired_results

_NESTED_DEFINITIONS = ("function", "custom", "toolSpec")
_LISTS_OF_DEFINITIONS = ("tools", "functionDeclarations", "function_declarations")


class RequestSummary(Struct, frozen=True, kw_only=True):
    """What a request says of the run so far."""

    conversation: int  # a hash of its instructions and first turn
    last_text: int  # a hash of its last text, which a gateway leaves as it is
    position: int  # a hash of how far the conversation has come
    previous_position: int | None  # that of the request which its latest model turn answered
    repeated_calls: tuple[str, ...]  # the tools that it says that turn asked for
    tool_keys: frozenset[str]  # of the tools that it offers; empty if they cannot all be listed
    results: tuple[ToolUse, ...]
    text_result: TextResult | None
    calls_in_text: int
    instructions_chars: int
    tool_definitions_chars: int
    history: HistorySizes
    unnamed_result_chars: dict[str, int]  # by the id of a call that only the server holds
    previous_reply_id: str
    conversation_id: str
    stored_prompt: bool
    usage_not_requested: bool


class ReplySummary(Struct, frozen=True, kw_only=True):
    """A `Reply` without its payloads."""

    id: str
    model: str
    usage: Usage | None
    cost_usd: float | None
    calls: tuple[ToolUse, ...]
    agents_calls: tuple[str, ...]  # the tools that the agent is to run, as in `repeated_calls`
    has_call_in_text: bool
    results: tuple[ToolUse, ...]
    chars: int
    failed: bool
    unfinished: bool
    ending: str
    outage: Interruption | None


class HttpCall(Struct, frozen=True, kw_only=True):
    """One exchange with a model. A request or a reply that could not be read is None."""

    requested_model: str
    provider: str
    server: int
    endpoint: int
    is_local: bool
    tap: str
    is_certain: bool  # False for a failed attempt that may have been something else
    is_unknown_api: bool
    is_ignored: bool  # its model is one that the user leaves out
    body_hash: int  # by which a retry is known
    start_ms: float | None
    end_ms: float | None
    request: RequestSummary | None
    reply: ReplySummary | None

    @property
    def failed(self) -> bool:
        return self.reply is not None and self.reply.failed


def summarise_request(request: Request, known_results: dict[ToolUse, ToolUse]) -> RequestSummary:
    """Summarise a request. Each repeats the earlier results, which share `known_results`."""
    turns = request.turns
    results = []
    named: Counter[str] = Counter()
    unnamed: Counter[str] = Counter()
    for use, result in paired_results(turns):
        results.append(known_results.setdefault(use, use))
        if use.name:
            named[use.name] += chars(result.content)
        else:
            unnamed[use.id] += chars(result.content)
    conversation = hash((visible_text(request.instructions), _hash_of(turns[:1])))
    start, end = _latest_model_turns(turns)
    return RequestSummary(
        conversation=conversation,
        last_text=hash(_last_text(turns)),
        position=_position(conversation, turns),
        previous_position=_position(conversation, turns[:start]) if start else None,
        repeated_calls=_keys_of(call for turn in turns[start:end] for call in turn.calls),
        tool_keys=_offered_tools(request),
        results=tuple(results),
        text_result=last_result_in_text(turns),
        calls_in_text=sum(count_calls_in_text(turn.content) for turn in turns),
        instructions_chars=chars(request.instructions),
        tool_definitions_chars=chars(request.tool_definitions),
        history=HistorySizes(
            system_chars=_chars_by(turns, "system"),
            model_chars=_chars_by(turns, "model"),
            user_chars=_chars_by(turns, "user"),
            result_chars=dict(named),
        ),
        unnamed_result_chars=dict(unnamed),
        previous_reply_id=request.previous_reply_id,
        conversation_id=request.conversation_id,
        stored_prompt=request.stored_prompt,
        usage_not_requested=request.usage_not_requested,
    )


def summarise_reply(reply: Reply) -> ReplySummary:
    """Summarise a reply."""
    turn = Turn(author="model", content=reply.content, calls=reply.calls, results=reply.results)
    return ReplySummary(
        id=reply.id,
        model=reply.model,
        usage=reply.usage,
        cost_usd=reply.cost_usd,
        calls=tuple(map(call_of, reply.calls)),
        agents_calls=_keys_of(reply.calls),
        has_call_in_text=not reply.calls and count_calls_in_text(reply.content) > 0,
        results=tuple(use for use, _ in paired_results([turn])),
        chars=chars(reply.content),
        failed=reply.failed,
        unfinished=reply.unfinished,
        ending=reply.ending,
        outage=reply.outage,
    )


def _chars_by(turns: Sequence[Turn], author: str) -> int:
    """Return the size of an author's turns, less the tools' results in them."""
    own = [turn for turn in turns if turn.author == author]
    results = [result.content for turn in own for result in turn.results]
    return max(0, chars([turn.content for turn in own]) - chars(results))


def _last_text(turns: Sequence[Turn]) -> str:
    """Return the request's last text. One API gives each result a turn, and another shares one."""
    if not turns:
        return ""
    last = turns[-1]
    return visible_text(last.results[-1].content if last.results else last.content)


def _latest_model_turns(turns: Sequence[Turn]) -> tuple[int, int]:
    """Return the bounds of the latest reply, which some APIs list as several turns."""
    end = len(turns)
    while end and turns[end - 1].author != "model":
        end -= 1
    start = end
    while start and turns[start - 1].author == "model":
        start -= 1
    return start, end


def _position(conversation: int, turns: Sequence[Turn]) -> int:
    return hash((conversation, len(turns), _hash_of(turns[-1:])))


def _hash_of(turns: Sequence[Turn]) -> int:
    """Hash what stays the same when a framework sends turns again, as cache marks do not."""
    answered = tuple(result.call_id for turn in turns for result in turn.results)
    return hash((visible_text([turn.content for turn in turns]), answered))


def _keys_of(calls: Iterable[ToolCall]) -> tuple[str, ...]:
    return tuple(sorted(tool_key(call.name) for call in calls if not call.hosted))


def _offered_tools(request: Request) -> frozenset[str]:
    definitions = request.tool_definitions
    can_load_more = any("tool_search" in text(each.get("type")) for each in blocks(definitions))
    if can_load_more or request.stored_prompt:
        return frozenset()
    return frozenset(map(tool_key, _tool_names(definitions)))


def _tool_names(definitions: object) -> Iterator[str]:
    for definition in blocks(definitions) or [mapping(definitions)]:
        fields = mapping(first(definition, *_NESTED_DEFINITIONS)) or definition
        if name := text(fields.get("name")):
            yield name
        if listed := first(definition, *_LISTS_OF_DEFINITIONS):
            yield from _tool_names(listed)
