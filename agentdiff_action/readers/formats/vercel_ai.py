"""The Vercel AI SDK: a result's steps, its model messages, or a chat's UI messages."""

from agentdiff_action.json_values import (
    Json,
    blocks,
    dig,
    first,
    identifier,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run, Usage
from agentdiff_action.providers.messages import Reply, ToolCall, ToolResult
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import read_message_list, unknown_role
from agentdiff_action.readers.conversations.repeated_replies import once_each
from agentdiff_action.readers.conversations.threads import role_of
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats import openai_messages
from agentdiff_action.readers.unread import check_kinds, kind_of

_FAILED_OUTPUTS = ("error-text", "error-json", "execution-denied")
_FAILED_STATES = ("output-error", "output-denied")
_ANSWERED_STATES = ("output-available", "result", *_FAILED_STATES)


def _matches(source: Source) -> bool:
    if not source.items:
        return any(map(_is_step, blocks(source.top.get("steps"))))
    marks = source.marks
    if "toolInvocations" in marks.message_keys:
        return True
    if any(_is_about_tools(kind) or kind == "step-start" for kind in marks.content_kinds):
        return True
    return source.opens_with(lambda row: _is_step(row) and "steps" not in row)


def _is_step(row: Json) -> bool:
    return "finishReason" in row and "usage" in row and "role" not in row


def _is_about_tools(kind: str) -> bool:
    return kind.startswith("tool-") or kind == "dynamic-tool"


def _read(source: Source) -> list[Run]:
    # A result's own `usage` is its last step's in some versions, and the total in others.
    top = source.top if source.items else {"totalUsage": source.top.get("totalUsage")}
    if model := text(dig(source.top, "model", "modelId")):
        top = top | {"model": model}
    rows = source.rows or records(source.top.get("steps"), "steps")
    if rows == [source.top] and (messages := _messages_of_several_steps(source.top)):
        rows = messages
        if "promptTokens" not in mapping(top.get("usage")):
            top = top | {"usage": None}
    return read_message_list(Source(top=top, options=source.options), _add_row, _prepared(rows))


def _messages_of_several_steps(result: Json) -> list[Json]:
    """Return the messages of a result that took more than one step.

    A result that was saved without its `steps` looks like its last one.
    """
    messages = blocks(dig(result, "response", "messages"))
    return messages if sum(role_of(each) == "assistant" for each in messages) > 1 else []


def _prepared(rows: list[Json]) -> list[Json]:
    """Add the prompts that the rows imply.

    Only a new prompt makes a model go on after it stopped, and that may open another run.
    """
    prepared: list[Json] = []
    for row in once_each(rows):
        last = prepared[-1] if prepared else {}
        if last.get("finishReason") == "stop" and _is_step(row):
            prepared.append({"role": "user"})
        elif "parts" in row and row.get("id") and row["id"] == last.get("id"):
            prepared.pop()  # a UI message that was saved again as it grew
        prepared.append(row)
    return prepared


def _add_row(conversation: Conversation, row: Json) -> None:
    role = role_of(row)
    if _is_step(row):
        conversation.add_prompt()  # the tools ran in between
        _add_step(conversation, row)
    elif role == "assistant":
        for number, parts in enumerate(_turns(row)):
            if number:  # each is a model call, however alike they are
                conversation.add_prompt()
            conversation.add_reply(_reply(conversation, parts))
    elif role in ("tool", "user", "system", "data"):
        conversation.add_prompt()
        conversation.add_results(_results(blocks(row.get("content"))))
    else:
        raise unknown_role()


def _add_step(conversation: Conversation, step: Json) -> None:
    parts = blocks(step.get("content"))
    if not parts:  # version 4
        parts = [{"type": "tool-call"} | call for call in blocks(step.get("toolCalls"))]
        parts += [{"type": "tool-result"} | result for result in blocks(step.get("toolResults"))]
    content = _reply(conversation, parts)
    reply = Reply(
        id=text(dig(step, "response", "id")),
        model=text(dig(step, "response", "modelId") or dig(step, "model", "modelId")),
        usage=_usage(step),
        content=parts,
        calls=content.calls,
        results=content.results,
        failed=step.get("finishReason") == "error",
    )
    provider = text(dig(step, "model", "provider")).partition(".")[0]  # as in `openai.responses`
    conversation.add_reply(reply, provider=provider)


def _usage(step: Json) -> Usage | None:
    usage = mapping(step.get("usage"))
    metadata = mapping(first(step, "providerMetadata", "experimental_providerMetadata"))
    cache = mapping(metadata.get("anthropic") or dig(metadata, "bedrock", "usage"))
    if not cache or "inputTokenDetails" in usage:
        return read_usage(usage, dig(metadata, "openai", "serviceTier"))
    # Before version 6, these two providers' counts leave the cache out.
    return read_usage(cache.get("usage")) or read_usage(
        {
            "input_tokens": first(usage, "inputTokens", "promptTokens"),
            "output_tokens": first(usage, "outputTokens", "completionTokens"),
            "cache_read_input_tokens": usage.get("cachedInputTokens")
            or cache.get("cacheReadInputTokens"),
            "cache_creation_input_tokens": first(
                cache, "cacheCreationInputTokens", "cacheWriteInputTokens"
            ),
        }
    )


def _turns(message: Json) -> list[list[Json]]:
    """Split a message into its model calls.

    A UI message holds all the model calls of one answer, each after a `step-start`.
    """
    parts = blocks(first(message, "parts", "content"))
    if not parts and message.get("toolInvocations"):
        return _turns_of_invocations(message)
    turns: list[list[Json]] = [[]]
    for part in parts:
        if part.get("type") == "step-start":
            turns.append([])
        elif invocation := mapping(part.get("toolInvocation")):  # version 4
            turns[-1].append(invocation | {"type": "dynamic-tool"})
        else:
            turns[-1].append(part)
    return [turn for turn in turns if turn] or [[]]


def _turns_of_invocations(message: Json) -> list[list[Json]]:
    by_step: dict[str, list[Json]] = {}
    for invocation in blocks(message["toolInvocations"]):
        step = identifier(invocation.get("step"))
        by_step.setdefault(step, []).append(invocation | {"type": "dynamic-tool"})
    closing: list[list[Json]] = [[]] if message.get("content") else []
    return [*by_step.values(), *closing]


def _reply(conversation: Conversation, parts: list[Json]) -> Reply:
    check_kinds(conversation, [kind for kind in map(kind_of, parts) if not _is_about_tools(kind)])
    calls = [
        ToolCall(
            id=identifier(part.get("toolCallId")),
            name=text(part.get("toolName")) or kind_of(part).removeprefix("tool-"),
            arguments=first(part, "input", "args"),
            failed=is_set(part.get("invalid")),
        )
        for part in parts
        if part.get("type") == "tool-call" or _is_ui_tool(part)
    ]
    return Reply(content=parts, calls=calls, results=_results(parts))


def _results(parts: list[Json]) -> list[ToolResult]:
    results = []
    for part in parts:
        is_answered = _is_ui_tool(part) and part["state"] in _ANSWERED_STATES
        if is_answered or part.get("type") in ("tool-result", "tool-error"):
            results.append(_result(part))
    return results


def _result(part: Json) -> ToolResult:
    output = first(part, "output", "result")
    failed = (
        part.get("type") == "tool-error"
        or part.get("state") in _FAILED_STATES
        or dig(output, "type") in _FAILED_OUTPUTS
        or is_set(part.get("isError"))
    )
    if "type" in mapping(output) and "value" in output:  # a model message wraps it
        output = output["value"]
    return ToolResult(
        call_id=identifier(part.get("toolCallId")),
        name=text(part.get("toolName")),
        content=output,
        failed=failed,
    )


def _is_ui_tool(part: Json) -> bool:
    """Return whether a part is a UI message's tool call, which holds its result too."""
    return "state" in part and _is_about_tools(kind_of(part))


FORMAT = Format("vercel-ai", _matches, _read, dialect_of=openai_messages.FORMAT)
