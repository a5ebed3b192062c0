"""The verdicts on real agents, changed and unchanged: noise.py [FOLDER] [--suites N] [--only B]

FOLDER holds an agent's repeated runs in each JSON file (see `noise_agents.real_agent`). A suite
draws 10 of its cases, and from each, 2 runs for A and 2 others for B; the change is made to B's.
A simulated agent stands beside the real ones. Exits with 1 if a target is missed.

A full run with real agents writes its figures into docs/gates.md, docs/appendix.md and the README.
"""

import argparse
import math
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean, median

import noise_agents as agents
from figures import ROOT, table, write_between_marks

from agentdiff_action.analysis.concluding import conclude
from agentdiff_action.analysis.suite import compare_all
from agentdiff_action.model.cases import Case, RunSet
from agentdiff_action.model.comparison import Pairing
from agentdiff_action.settings import Settings

FULL_SUITES, CASES, RUNS = 1000, 10, 2
SIMULATED = "simulated"
SUITE_SIZES = [(10, 1), (10, 3), (10, 10), (30, 1), (30, 3), (30, 10)]

VERDICTS = FAIL, INCONCLUSIVE, PASS = "fail", "inconclusive", "pass"
REGRESSION, GROWTH = "`regression` trips", "`growth` trips"
NAMED, COVERS = "`spike` names the case", "interval covers"


@dataclass(frozen=True)
class Target:
    at_least: float = 0
    at_most: float = 1
    but: dict = field(default_factory=dict)  # for the agents whose runs vary most


QUIET = {PASS: Target(at_least=0.94)}
SHARP = {FAIL: Target(at_least=0.85), PASS: Target(at_most=0.05)}
COVERING = Target(at_least=0.92)


def prompt(share):
    return lambda agent: (agents.longer_prompt, prompt_tokens(share, agent))


def prompt_tokens(share, agent):
    return agents.size_for(share, agent, agents.longer_prompt, largest=4096)


def results(factor):
    return lambda agent: (
        partial(agents.longer_results, tool=agents.most_called_tool(agent)),
        factor,
    )


def trade(net_share):
    def sized(agent):
        change = partial(agents.fewer_turns, prompt_tokens=prompt_tokens(0.05, agent))
        return change, agents.size_for(net_share, agent, change, largest=1)

    return sized


def fixed(change, size):
    return lambda agent: (change, size)


UNCHANGED = fixed(agents.longer_prompt, 0)


@dataclass(frozen=True)
class Scenario:
    targets: dict = field(default_factory=dict)  # by verdict, or by what else is counted
    sized: object = UNCHANGED  # gives an agent's change and its size
    inputs: dict = field(default_factory=dict)
    changed_cases: int = CASES
    runs: int = RUNS
    candidates: int = 1


SCENARIOS = {
    "Identical": Scenario(QUIET | {REGRESSION: None}),
    "Identical, default `watch`": Scenario(QUIET, inputs={"watch": ""}),
    "Identical, one run a side": Scenario(runs=1),
    "Five identical candidates": Scenario(QUIET, candidates=5),
    "Prompt adds 0.2%": Scenario(sized=prompt(0.002)),
    "Prompt adds 3%": Scenario(SHARP | {REGRESSION: None}, prompt(0.03)),
    "Prompt adds 10%": Scenario(SHARP | {REGRESSION: None}, prompt(0.1)),
    "Prompt adds 10%, one run a side": Scenario(sized=prompt(0.1), runs=1),
    "Most-called tool returns twice as much": Scenario(sized=results(2)),
    "Most-called tool returns five times as much": Scenario(
        {FAIL: Target(at_least=0.67, but={"airline": Target(at_least=0.89)})}, results(5)
    ),
    "Replies are 30% longer": Scenario(sized=fixed(agents.longer_replies, 1.3)),
    "One more turn": Scenario(sized=fixed(agents.extra_turn, 1)),
    "Trade that saves 5%": Scenario({REGRESSION: None}, trade(-0.05)),
    "Trade that saves 15%": Scenario(
        {
            REGRESSION: Target(at_most=0.02),
            GROWTH: Target(at_most=0.04, but={"airline": Target(at_most=0.26)}),
        },
        trade(-0.15),
    ),
    "One case takes ten times the tokens": Scenario(
        {NAMED: Target(at_least=0.9, but={"airline": Target(at_least=0.7)})},
        fixed(agents.times_the_tokens, 10),
        changed_cases=1,
    ),
}


def rules_for(inputs):
    typed = {"watch": "tokens", "fail-on": "error, regression, growth, spike", **inputs}
    return Settings.parse({"agent-a": "a", "agent-b": "b", **typed}).rules


def draw(rng, trials, sides, runs):
    """Return each side's trials. They are all different ones, where the case has as many."""
    wanted = sides * runs
    drawn = rng.sample(trials, wanted) if wanted <= len(trials) else rng.choices(trials, k=wanted)
    return [drawn[side::sides] for side in range(sides)]


def compare(suite, rules):
    """Compare a suite, which has each case's trials: the baseline's, then each candidate's."""
    agents_runs = [
        [RunSet(runs=tuple(trial.run for trial in trials)) for trials in of_agent]
        for of_agent in zip(*suite.values(), strict=True)
    ]
    baseline, *candidates = agents_runs
    pairings = [
        Pairing(
            labels={"a": "A", "b": "B"},
            cases=[Case(name=n, a=a, b=b) for n, a, b in zip(suite, baseline, runs, strict=True)],
        )
        for runs in candidates
    ]
    return compare_all(pairings, rules)


def covers(comparison, true_changes):
    """Return whether the interval holds the true change of its cases; None without one."""
    tokens = comparison.totals.get("tokens")
    if not tokens or not tokens.typical.interval:
        return None
    counted = [o.name for o in comparison.outcomes if o.a.good and o.b.good]
    truth = math.expm1(fmean(true_changes.get(name, 0) for name in counted))
    low, high = tokens.typical.interval
    return low - 1e-9 <= truth <= high + 1e-9


def shares_in(agent, title, suites, seed):
    """Return the share of suites that get each verdict, and in which each other thing happens."""
    scenario = SCENARIOS[title]
    change, size = scenario.sized(agent)
    rules, rng = rules_for(scenario.inputs), random.Random(f"{seed} {title}")
    if "latency" not in rules.watch:  # its exact test would take a third of the time, for nothing
        agent = agents.without_latency(agent)
    true_changes = {
        name: agents.log_change(good, change, size, draws=20)
        for name, trials in agent.items()
        if (good := [trial for trial in trials if trial.success])
    }
    counts, coverage = Counter(dict.fromkeys(VERDICTS, 0)), []
    for _ in range(suites):
        names = rng.sample(list(agent), CASES)
        changed = names[: scenario.changed_cases]
        sides = {n: draw(rng, agent[n], 1 + scenario.candidates, scenario.runs) for n in names}
        for name in changed:
            sides[name][1] = [change(trial, size, rng) for trial in sides[name][1]]
        comparisons = compare(sides, rules)
        conclusions = list(map(conclude, comparisons))
        counts[min((each.verdict for each in conclusions), key=VERDICTS.index)] += 1
        tripped = {trip.gate for each in conclusions for trip in each.tripped}
        counts[REGRESSION] += "regression" in tripped
        counts[GROWTH] += "growth" in tripped
        first = comparisons[0]
        counts[NAMED] += any(spike.case == changed[0] for spike in first.spikes)
        coverage.append(covers(first, {name: true_changes.get(name, 0) for name in changed}))
    shares = {what: count / suites for what, count in counts.items()}
    return shares | {COVERS: fmean(covered for covered in coverage if covered is not None)}


def visible_change(agent, cases, runs, suites, seed):
    """Return what the report says that `regression` could have missed, in the median suite."""
    rules, rng = rules_for({}), random.Random(f"{seed} {cases} {runs}")
    missed = []
    for _ in range(suites):
        drawn = draw(rng, list(agent.values()), 1, cases)[0]
        suite = {str(n): draw(rng, trials, 2, runs) for n, trials in enumerate(drawn)}
        [comparison] = compare(suite, rules)
        tokens = comparison.totals.get("tokens")
        if not tokens or tokens.evidence == "too few runs to tell":
            missed.append(math.inf)
        elif tokens.sensitivity:
            missed.append(tokens.sensitivity.missed_change)
    return "too few runs" if math.isinf(median(missed)) else f"{median(missed):.0%}"


def verdict_table(shares, names, titles):
    def cell(its_shares):
        return " / ".join(f"{100 * its_shares[verdict]:.1f}" for verdict in VERDICTS)

    rows = [[title, *(cell(shares[name, title]) for name in names)] for title in titles]
    return table(["B: fail / inconclusive / pass, in %", *names], rows)


def detail_table(shares, names, titles):
    rows = [
        [title, what, *(f"{shares[name, title][what]:.1%}" for name in names)]
        for title in titles
        for what in SCENARIOS[title].targets
        if what not in VERDICTS
    ]
    worst = (min(shares[name, title][COVERS] for title in titles) for name in names)
    rows.append(["The worst of all these", COVERS, *(f"{share:.1%}" for share in worst)])
    return table(["B", "Counted", *names], rows)


def missed_targets(shares):
    """Yield the misses. A simulated agent need only be quiet, and have honest intervals."""
    for (name, title), its_shares in shares.items():
        for what, target in (SCENARIOS[title].targets | {COVERS: COVERING}).items():
            if target and (name != SIMULATED or target in (QUIET[PASS], COVERING)):
                own = target.but.get(name, target)
                if not own.at_least <= its_shares[what] <= own.at_most:
                    yield f"Missed: {title}, {what}, {name}: {its_shares[what]:.1%}"


def headline(shares, names):
    def span(title, what):
        low, high = (f"{end(shares[n, title][what] for n in names):.0%}" for end in (min, max))
        return low if low == high else f"{low} to {high}"

    return (
        f"On real agents' runs ({CASES} cases, {RUNS} runs a side, `watch: tokens`), "
        f"{span('Identical', PASS)} of identical agents pass, and {span('Prompt adds 3%', PASS)} "
        "of prompts that add 3% to the tokens do. Of longer prompts that save 15% overall, "
        f"{span('Trade that saves 15%', FAIL)} fail and "
        f"{span('Trade that saves 15%', INCONCLUSIVE)} are inconclusive."
    )


def measure_all(all_agents, titles, sizes, suites, seed):
    print(f"Drawing {suites:,} suites for each figure; 1,000 take minutes.", file=sys.stderr)
    with ProcessPoolExecutor() as pool:
        shares = {
            (name, title): pool.submit(shares_in, agent, title, suites, seed)
            for name, agent in all_agents.items()
            for title in titles
        }
        visible = {
            (name, size): pool.submit(visible_change, agent, *size, max(5, suites // 25), seed)
            for name, agent in all_agents.items()
            for size in sizes
        }
    return ({key: job.result() for key, job in jobs.items()} for jobs in (shares, visible))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT.parent / "shared" / "runs")
    parser.add_argument("--suites", type=int, default=FULL_SUITES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=SCENARIOS, metavar="B", help="one row")
    options = parser.parse_args()

    real = {path.stem: agents.real_agent(path) for path in sorted(options.folder.glob("*.json"))}
    if not real:
        print(f"No real runs in {options.folder}: only the simulated agent is measured.\n")
    all_agents = real | {SIMULATED: agents.simulated_agent(options.seed)}
    titles, suite_sizes = (options.only, []) if options.only else (list(SCENARIOS), SUITE_SIZES)
    shares, visible = measure_all(all_agents, titles, suite_sizes, options.suites, options.seed)

    verdicts = verdict_table(shares, all_agents, titles)
    details = detail_table(shares, all_agents, titles)
    sizes = table(
        ["Cases", "Runs a side", *all_agents],
        [[*size, *(visible[name, size] for name in all_agents)] for size in suite_sizes],
    )
    print(verdicts, details, *([] if options.only else [sizes]), sep="\n\n")
    if real and not options.only and (options.suites, options.seed) == (FULL_SUITES, 0):
        write_between_marks("docs/gates.md", "noise", verdicts)
        write_between_marks("docs/appendix.md", "noise-detail", details)
        write_between_marks("docs/appendix.md", "noise-runs", sizes)
        write_between_marks("README.md", "noise-headline", headline(shares, real))
    if missed := list(missed_targets(shares)):
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
