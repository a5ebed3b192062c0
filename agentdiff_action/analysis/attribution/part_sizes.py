"""One side's runs of a case → the size of each part of their tokens.

A conversation sends its whole history with every call. So the first input is the prompt, and what
the input grows by, beyond the reply, is what the tools returned.
"""

from collections import defaultdict
from itertools import pairwise

from agentdiff_action.analysis.attribution.conversations import (
    Conversation,
    conversations_of,
    main_conversation,
)
from agentdiff_action.model.outcome import SideResult
from agentdiff_action.model.run import RequestSizes, Run, tool_key
from agentdiff_action.model.totals import PartKind

PartKey = tuple[PartKind, str]  # with the tool's key, if it is a tool's

PROMPT: PartKey = ("opening-prompt", "")


class PartSizes:
    """Only of the runs that record the part."""

    def __init__(self, side: SideResult) -> None:
        # Run by run: the tokens in a prompt, a reply or a result, or the number of calls.
        self.sizes: dict[PartKey, list[float]] = defaultdict(list)
        self._weights: dict[PartKey, float] = defaultdict(float)
        good = set(map(id, side.good))
        for run in side.runs:
            if run.tokens and run.finished and not run.partial:
                self._add_run(run, run.tokens, is_good=id(run) in good)

    def weight(self, key: PartKey) -> float:
        """The share of a run's tokens that one more unit of the part would add, on average."""
        # A run that never calls a tool pays nothing for its longer results.
        runs = len(self.sizes[PROMPT if key[0] == "tool-results" else key])
        return self._weights[key] / runs

    def _add(self, key: PartKey, size: float, weight: float) -> None:
        self.sizes[key].append(size)
        self._weights[key] += weight

    def _add_run(self, run: Run, tokens: int, *, is_good: bool) -> None:
        conversations = conversations_of(run)
        calls = sum([len(each.turns) for each in conversations]) or run.model_calls
        if calls and is_good:  # giving up early saves no calls
            self._add(("calls", ""), calls, 1 / calls)
        if not calls or not conversations:
            return

        main = main_conversation(conversations)
        prompt = main.prompt_tokens
        prompts_sent = replies_paid = output = 0
        for conversation in conversations:
            turns = conversation.turns
            if conversation.prompt_tokens == prompt:  # what is left of a trimmed history has it too
                prompts_sent += len(turns)
            replies_paid += len(turns) * (len(turns) + 1) // 2
            output += sum([turn.usage.output_tokens for turn in turns])
        self._add(PROMPT, prompt, prompts_sent / tokens)
        self._add(("output", ""), output / calls, replies_paid / tokens)
        for tool, (returned, results, times_sent) in _results(conversations).items():
            self._add(("tool-results", tool), returned / results, times_sent / tokens)


def _results(conversations: list[Conversation]) -> dict[str, tuple[float, int, int]]:
    """By tool: the tokens that it returned, its results, and how often they were sent."""
    sums: dict[str, tuple[float, int, int]] = {}
    for conversation in conversations:
        later_calls = len(conversation.turns)
        for turn, next_turn in pairwise(conversation.turns):
            later_calls -= 1
            call, next_call, usage, tools = turn.call, next_turn.call, turn.usage, turn.tools
            added = next_turn.usage.input_tokens - usage.input_tokens
            for tool in tools:
                if call.request and next_call.request:
                    size = added * _share_of(tool, call.request, next_call.request)
                    size /= tools.count(tool)
                elif added > usage.output_tokens:
                    size = (added - usage.output_tokens) / len(tools)
                else:
                    size = 0
                key = tool_key(tool)
                returned, results, times_sent = sums.get(key, (0, 0, 0))
                sums[key] = returned + size, results + 1, times_sent + later_calls
    return sums


def _share_of(tool: str, before: RequestSizes, after: RequestSizes) -> float:
    """Of what was added to the request. It tells one turn's tools apart, and from the reply."""
    returned = after.tool_results_chars.get(tool, 0) - before.tool_results_chars.get(tool, 0)
    added = _chars(after) - _chars(before)
    return min(1, returned / added) if returned > 0 and added > 0 else 0


def _chars(request: RequestSizes) -> int:
    prompt = request.instructions_chars + request.tool_definitions_chars
    results = sum(request.tool_results_chars.values())
    return prompt + results + request.replies_chars + request.other_chars
