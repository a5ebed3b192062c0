"""Tell a run's conversations apart: the agent's own, its sub-agents', a router's or a guard's.

A conversation sends its whole history with every call, so its input only grows. Few traces say
which call belongs to which, so this goes by the model, the inputs and the requests' sizes.
"""

from bisect import bisect_right

from msgspec import Struct

from agentdiff_action.model.run import RequestSizes, Run, Step, Usage

_SAME_PROMPT = 0.05  # a date or a name in the instructions makes no other agent


class ModelTurn(Struct, frozen=True):
    call: Step
    usage: Usage
    tools: list[str]  # those that ran before its conversation's next call


class ConversationTurns(Struct, frozen=True):
    turns: list[ModelTurn]
    prompt_tokens: int  # of its first input; less than all, if that holds a trimmed history

    @property
    def tokens(self) -> int:
        return sum([turn.usage.total_tokens for turn in self.turns])


def conversations_of(run: Run) -> list[ConversationTurns]:
    """Return the run's conversations, or none unless every successful call states its input."""
    found: list[ConversationTurns] = []
    unfinished: list[ConversationTurns] = []  # the latest last
    tools: list[str] = []
    for step in run.steps:
        if step.kind == "tool":
            tools.append(step.name)
        elif step.kind == "model" and (usage := step.usage) and usage.input_tokens:
            turn = ModelTurn(step, usage, [])
            _place(turn, tools, unfinished, found)
            tools = turn.tools
        elif step.kind == "model" and not step.failed:
            return []
    return found


def main_conversation(conversations: list[ConversationTurns]) -> int:
    """Return the index of the first that calls a tool, since a router may come before it."""
    for index, conversation in enumerate(conversations):
        if conversation.turns[0].tools:
            return index
    return max(range(len(conversations)), key=lambda index: conversations[index].tokens)


def _place(
    turn: ModelTurn,
    tools: list[str],
    unfinished: list[ConversationTurns],
    found: list[ConversationTurns],
) -> None:
    """Add a turn to its conversation. An interrupted one resumes as soon as a call fits it."""
    while len(unfinished) > 1 and _follows(unfinished[-2].turns[-1], turn):
        unfinished.pop()
        unfinished[-1].turns[-1].tools.extend(tools)  # some files list a tool after its sub-agent
        tools.clear()
    if unfinished:
        turns = unfinished[-1].turns
        if _follows(turns[-1], turn):
            turns.append(turn)
            return
        if delegated := _take_sub_agent(turns, turn):
            found.append(ConversationTurns(delegated, delegated[0].usage.input_tokens))
            turns.append(turn)
            return
    found.append(ConversationTurns([turn], _prompt_tokens(turn, unfinished)))
    unfinished.append(found[-1])


def _follows(last: ModelTurn, turn: ModelTurn) -> bool:
    if turn.usage.input_tokens < last.usage.input_tokens or turn.call.name != last.call.name:
        return False
    if last.call.request and turn.call.request:
        before, now = _prompt_chars(last.call.request), _prompt_chars(turn.call.request)
        return abs(now - before) <= before * _SAME_PROMPT
    # After an answer only a person speaks, and seldom says more than all that went before.
    return bool(last.tools) or turn.usage.input_tokens <= 2 * last.usage.total_tokens


def _prompt_chars(request: RequestSizes) -> int:
    return request.instructions_chars + request.tool_definitions_chars


def _take_sub_agent(turns: list[ModelTurn], turn: ModelTurn) -> list[ModelTurn]:
    """Remove and return the turns that `turn` shows to have been a sub-agent's.

    One with a larger prompt looks like its parent, until it answers and the input falls back.
    """
    if turns[-1].tools or turn.usage.input_tokens < turns[0].usage.input_tokens:
        return []
    place = bisect_right(turns, turn.usage.input_tokens, key=lambda each: each.usage.input_tokens)
    if not turns[place - 1].tools or not _follows(turns[place - 1], turn):
        return []
    delegated = turns[place:]
    del turns[place:]
    return delegated


def _prompt_tokens(turn: ModelTurn, unfinished: list[ConversationTurns]) -> int:
    """Return the size of the prompt in a conversation's first input.

    An input that falls in mid-task, though not below the prompt, is a history being trimmed.
    """
    sent = turn.usage.input_tokens
    if not unfinished:
        return sent
    interrupted = unfinished[-1]
    last = interrupted.turns[-1]
    same_model = turn.call.name == last.call.name
    if same_model and last.tools and interrupted.prompt_tokens <= sent < last.usage.input_tokens:
        return interrupted.prompt_tokens
    return sent
