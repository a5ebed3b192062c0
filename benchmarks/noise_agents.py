"""Agents to draw suites from, real and simulated, and the changes that turn an A into a B.

An agent is its repeated runs of each case. A change takes a run, a size and a random generator,
and carries whatever it adds through the run's later calls, as a conversation would.
"""

import json
import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from agentdiff_action.model.run import Step, Usage
from agentdiff_action.readers.measure import ReportedTotals, measure


@dataclass(frozen=True)
class Turn:
    output: int
    tools: list[str]
    added: int  # to the next input, beyond the output: the tools' results, or the user's reply


@dataclass(frozen=True)
class Trial:
    opening: int
    turns: list[Turn]
    success: bool
    latency_ms: int | None

    def calls(self):
        sent = self.opening
        for turn in self.turns:
            yield sent, turn
            sent += turn.output + turn.added

    @property
    def tokens(self):
        return sum(sent + turn.output for sent, turn in self.calls())

    @cached_property
    def run(self):
        steps = []
        for sent, turn in self.calls():
            total = sent + turn.output
            usage = Usage(total_tokens=total, input_tokens=sent, output_tokens=turn.output)
            steps.append(Step(kind="model", usage=usage))
            steps += [Step(kind="tool", name=tool) for tool in turn.tools]
        return measure(
            steps, reported=ReportedTotals(success=self.success, latency_ms=self.latency_ms)
        )


def real_agent(path):
    """From `{"cases": {name: [{"success", "latency_ms", "calls": [[input, output, tools]]}]}}`."""
    cases = json.loads(path.read_bytes())["cases"]
    return {name: list(map(_real_trial, trials)) for name, trials in cases.items()}


def _real_trial(trial):
    calls = trial["calls"]
    next_inputs = [sent for sent, _, _ in calls[1:]] + [sum(calls[-1][:2])]
    turns = [
        Turn(output, tools, next_input - sent - output)
        for (sent, output, tools), next_input in zip(calls, next_inputs, strict=True)
    ]
    return Trial(calls[0][0], turns, trial["success"], trial["latency_ms"])


def simulated_agent(seed, cases=60, trials=20):
    """Each case has its own plan of 3 to 8 tools, and its own habit of straying from it.

    A third of the planned calls can return either of two sizes, as when the model picks one of
    two sets of arguments. One run in five fails.
    """
    rng = random.Random(seed)
    tools = {f"tool_{n}": rng.lognormvariate(6, 0.8) for n in range(8)}
    agent = {}
    for case in range(cases):
        plan = []
        for tool in rng.choices(list(tools), k=rng.randint(3, 8)):
            ways = rng.choice([1, 1, 2])
            plan.append((tool, [tools[tool] * rng.lognormvariate(0, 0.7) for _ in range(ways)]))
        opening, straying = 2000 + rng.randint(0, 200), rng.uniform(0, 0.3)
        agent[f"case-{case}"] = [
            _simulated_trial(rng, opening, plan, straying) for _ in range(trials)
        ]
    return agent


def _simulated_trial(rng, opening, plan, straying):
    def reply():
        return round(rng.lognormvariate(4.3, 0.4))

    turns = []
    for tool, sizes in plan:
        times = rng.choice([0, 2, 3]) if rng.random() < straying else 1
        for _ in range(times):
            turns.append(Turn(reply(), [tool], round(rng.choice(sizes) * rng.gauss(1, 0.02))))
    turns.append(Turn(reply(), [], 0))
    latency_ms = round(900 * len(turns) * rng.lognormvariate(0, 0.2))
    return Trial(opening + rng.randint(0, 5), turns, rng.random() > 0.2, latency_ms)


def longer_prompt(trial, tokens, rng):
    return replace(trial, opening=trial.opening + round(tokens)) if tokens else trial


def longer_replies(trial, factor, rng):
    turns = [replace(turn, output=round(turn.output * factor)) for turn in trial.turns]
    return replace(trial, turns=turns)


def longer_results(trial, factor, rng, *, tool):
    def lengthened(turn):
        share = turn.tools.count(tool) / len(turn.tools) if turn.tools else 0
        return replace(turn, added=turn.added + round(max(turn.added, 0) * share * (factor - 1)))

    return replace(trial, turns=list(map(lengthened, trial.turns)))


def extra_turn(trial, _, rng):
    place = rng.randrange(max(1, len(trial.turns) - 1))
    return replace(trial, turns=[*trial.turns[: place + 1], *trial.turns[place:]])


def fewer_turns(trial, share, rng, *, prompt_tokens):
    """A trade: a longer prompt, for which a share of the turns before the last is dropped."""
    droppable = range(len(trial.turns) - 1)
    dropped = rng.sample(droppable, math.floor(share * len(droppable) + rng.random()))
    turns = [turn for place, turn in enumerate(trial.turns) if place not in dropped]
    return replace(longer_prompt(trial, prompt_tokens, rng), turns=turns)


def times_the_tokens(trial, factor, rng):
    turns = [Turn(t.output * factor, t.tools, t.added * factor) for t in trial.turns]
    return replace(trial, opening=trial.opening * factor, turns=turns)


def without_latency(agent):
    return {name: [replace(t, latency_ms=None) for t in trials] for name, trials in agent.items()}


def most_called_tool(agent):
    turns = (turn for trials in agent.values() for trial in trials for turn in trial.turns)
    return Counter(tool for turn in turns for tool in turn.tools).most_common(1)[0][0]


def log_change(trials, change, size, draws=1):
    """What the change does to the logarithm of these runs' tokens, on average."""
    rng = random.Random(trials[0].tokens)
    return fmean(
        math.log(change(trial, size, rng).tokens / trial.tokens)
        for trial in trials
        for _ in range(draws)
    )


def size_for(typical_change, agent, change, largest):
    """The size, from 0 to `largest`, at which a typical case's tokens change by this share."""

    def overshoots(size):
        reached = fmean(log_change(trials, change, size, draws=3) for trials in agent.values())
        return (reached > math.log1p(typical_change)) == (typical_change > 0)

    low, high = 0, largest
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (low, middle) if overshoots(middle) else (middle, high)
    return (low + high) / 2
