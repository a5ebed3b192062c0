"""Three or more agents → their order: by fewest bad runs, then by cost."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from agentdiff_action.analysis.cases.figures import (
    counted_values,
    figure_of,
    is_graded,
    mean,
    recorded,
    ungraded,
)
from agentdiff_action.analysis.totals.suite_totals import told_apart
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import MEASURES, MeasureName
from agentdiff_action.model.ranking import Ranking, Standing
from agentdiff_action.model.rules import Rules
from agentdiff_action.model.run import Run

_Values = Mapping[MeasureName, list[float]]


class _Agent(Struct, frozen=True, kw_only=True):
    label: str
    values: Mapping[MeasureName, list[list[float]]]  # for each case that counts, in one order
    totals: Mapping[MeasureName, float]


class _Judge(Struct, frozen=True, kw_only=True):
    """Says which agents the test can tell apart."""

    by: MeasureName
    rules: Rules
    tests: int  # that share the chance of a false finding
    changed: Sequence[str]  # the candidates whose own comparison finds a real change

    def are_alike(self, one: _Agent, other: _Agent) -> bool:
        # This test is stricter than a candidate's own, and must not undo what that one found.
        if (one.label in self.changed) != (other.label in self.changed):
            return False
        return not self._differ(one, other, "bad-runs") and not self._differ(one, other, self.by)

    def contends(self, agent: _Agent, leader: _Agent) -> bool:
        """Return True if it is really cheaper, and behind only by bad runs that may be chance."""
        is_cheaper = agent.totals.get(self.by, math.inf) < leader.totals.get(self.by, 0)
        return (
            is_cheaper
            and self._differ(leader, agent, self.by)
            and not self._differ(leader, agent, "bad-runs")
        )

    def _differ(self, one: _Agent, other: _Agent, name: MeasureName) -> bool:
        if name not in one.values or name not in other.values:
            return name in one.values or name in other.values  # what is not recorded wins nothing
        samples = list(zip(one.values[name], other.values[name], strict=True))
        return told_apart(samples, MEASURES[name], self.rules, tests=self.tests)


def ranking_of(comparisons: Sequence[Comparison]) -> Ranking:
    """Rank the agents. `comparisons` set one baseline against each candidate."""
    labels = [comparisons[0].labels["a"], *(comparison.labels["b"] for comparison in comparisons)]
    common = _common_cases(comparisons)
    cases = [_counted(runs) for runs in common]
    of_all_runs = _few_cases_have_good_runs(cases)
    if of_all_runs:
        cases = [_with_bad_runs_effort(*case) for case in zip(cases, common, strict=True)]
    agents = _agents(labels, cases)
    with_good_runs = [agent for agent in agents if agent.totals.get("bad-runs") != 1]
    by: MeasureName = (
        "cost" if all("cost" in agent.totals for agent in with_good_runs) else "tokens"
    )

    silent = _silent(labels, common)
    judge = _Judge(
        by=by,
        rules=comparisons[0].rules,
        tests=2 * math.comb(len(agents), 2),
        changed=[each.labels["b"] for each in comparisons if _really_changed(each, by)],
    )

    def order(agent: _Agent) -> tuple[float, float, str]:
        bad_share = round(agent.totals.get("bad-runs", 0), 9)
        return bad_share, agent.totals.get(by, math.inf), agent.label

    graded = sorted((agent for agent in agents if agent.label not in silent), key=order)
    last = sorted((agent for agent in agents if agent.label in silent), key=order)
    shown = _totals_to_show(agents, common)
    standings: list[Standing] = []
    for tier in _tiers(graded, judge) + _tiers(last, judge):
        rank = len(standings) + 1
        standings += [
            Standing(
                label=agent.label,
                rank=rank,
                totals=shown[agent.label],
                unbeaten=_is_unbeaten(agent, agents, shown, judge),
            )
            for agent in tier
        ]
    return Ranking(
        standings=tuple(standings),
        by=by,
        cases=len(cases),
        cases_by_measure={name: len(its) for agent in agents for name, its in agent.values.items()},
        of_all_runs=of_all_runs,
        ungraded=tuple(silent),
        contenders=tuple(agent.label for agent in graded if judge.contends(agent, graded[0])),
        comparisons=tuple(comparisons),
    )


def _common_cases(comparisons: Sequence[Comparison]) -> list[list[tuple[Run, ...]]]:
    """Return each agent's runs, for each case that all agents have."""
    # Single files pair under names of their own, as in "old vs new".
    one_case_each = all(len(comparison.outcomes) == 1 for comparison in comparisons)
    by_case: dict[str, list[tuple[Run, ...]]] = {}
    for comparison in comparisons:
        for outcome in comparison.outcomes:
            if sides := outcome.scored_sides:
                name = "" if one_case_each else outcome.name
                by_case.setdefault(name, [sides[0].runs]).append(sides[1].runs)
    return [by_case[name] for name in sorted(by_case) if len(by_case[name]) > len(comparisons)]


def _counted(runs_by_agent: list[tuple[Run, ...]]) -> list[_Values]:
    """Return each agent's values. A stated failure counts only if two agents state success."""
    judged = sum(map(is_graded, runs_by_agent)) > 1
    return [counted_values(runs if judged else ungraded(runs)) for runs in runs_by_agent]


def _few_cases_have_good_runs(cases: Sequence[list[_Values]]) -> bool:
    """Return True if under half of the cases have a good run from every agent that has any."""
    good = [[min(values["bad-runs"]) == 0 for values in case] for case in cases]
    ever_good = [any(of_agent) for of_agent in zip(*good, strict=True)]
    return good.count(ever_good) < len(cases) / 2


def _with_bad_runs_effort(
    case: list[_Values], runs_by_agent: list[tuple[Run, ...]]
) -> list[_Values]:
    effort = [measure for measure in MEASURES.values() if measure.is_effort]
    return [
        {**values, **{measure.name: recorded(runs, measure) for measure in effort}}
        for values, runs in zip(case, runs_by_agent, strict=True)
    ]


def _agents(labels: Sequence[str], cases: Sequence[list[_Values]]) -> list[_Agent]:
    """Total each measure over the cases in which every agent that records it has a value."""
    values: list[dict[MeasureName, list[list[float]]]] = [{} for _ in labels]
    for name in MEASURES:
        having = [n for n in range(len(labels)) if any(case[n][name] for case in cases)]
        if counted := [case for case in cases if all(case[n][name] for n in having)]:
            for n in having:
                values[n][name] = [case[n][name] for case in counted]
    return [
        _Agent(label=label, values=its_values, totals=_totals(its_values))
        for label, its_values in zip(labels, values, strict=True)
    ]


def _totals(values: Mapping[MeasureName, list[list[float]]]) -> dict[MeasureName, float]:
    return {
        name: MEASURES[name].total([figure_of(case, MEASURES[name]) for case in cases])
        for name, cases in values.items()
    }


def _silent(labels: Sequence[str], common: Sequence[list[tuple[Run, ...]]]) -> list[str]:
    """Return the agents that never state their success, which must not outrank those that do."""
    says = [any(is_graded(case[n]) for case in common) for n in range(len(labels))]
    if sum(says) < 2:
        return []
    return [label for label, it_says in zip(labels, says, strict=True) if not it_says]


def _tiers(ordered: Sequence[_Agent], judge: _Judge) -> list[list[_Agent]]:
    """Put each agent in the first tier whose leader the test cannot tell it from."""
    tiers: list[list[_Agent]] = []
    for agent in ordered:
        if tier := next((tier for tier in tiers if judge.are_alike(tier[0], agent)), None):
            tier.append(agent)
        else:
            tiers.append([agent])
    return tiers


def _really_changed(comparison: Comparison, by: MeasureName) -> bool:
    totals = [total for name, total in comparison.totals.items() if name in ("bad-runs", by)]
    return any(total.evidence == "real" and (total.worse or total.better) for total in totals)


def _totals_to_show(
    agents: Sequence[_Agent], common: Sequence[list[tuple[Run, ...]]]
) -> dict[str, dict[MeasureName, float]]:
    """Return each agent's totals, with a share of bad runs only where that is known.

    If no agent states its success, the runs that did not finish are still worth comparing.
    """
    shown = {agent.label: dict(agent.totals) for agent in agents}
    anyone_states = any(is_graded(runs) for case in common for runs in case)
    if not anyone_states and any(totals.get("bad-runs") for totals in shown.values()):
        return shown
    measure = MEASURES["bad-runs"]
    for index, totals in enumerate(shown.values()):
        cases = [case[index] for case in common]
        if any(map(is_graded, cases)):
            totals["bad-runs"] = measure.total([mean(recorded(runs, measure)) for runs in cases])
        else:
            totals.pop("bad-runs", None)
    return shown


def _is_unbeaten(
    agent: _Agent,
    agents: Sequence[_Agent],
    shown: Mapping[str, Mapping[MeasureName, float]],
    judge: _Judge,
) -> bool:
    """Return True if it has rivals, and none is as good in both ways and really differs."""
    points = {
        label: (totals["bad-runs"], totals[judge.by])
        for label, totals in shown.items()
        if "bad-runs" in totals and judge.by in totals
    }
    if agent.label not in points or len(points) == 1 or points[agent.label][0] == 1:
        return False
    bad_runs, spent = points[agent.label]
    as_good = {
        label for label, point in points.items() if point[0] <= bad_runs and point[1] <= spent
    }
    return all(judge.are_alike(agent, other) for other in agents if other.label in as_good)
