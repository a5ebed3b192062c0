"""Three or more agents, in words."""

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import BY_IMPORTANCE, MeasureName
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import counted, listing, noun_of, some_of


def ranking_headline(conclusion: Conclusion, quoting: Quoting) -> str:
    ranking = conclusion.ranking
    assert ranking
    agents = len(ranking.standings)
    first = [standing.label for standing in ranking.standings if standing.rank == 1]
    if not ranking.cases:
        said = f"The {agents} agents have no case in common, so they cannot be ranked"
    elif len(first) == agents:
        said = f"The {agents} agents cannot be told apart"
    else:
        verb = "ranks first" if len(first) == 1 else "share the first rank"
        said = f"{_agents(first, quoting)} {verb} among {agents} agents"
    most_cases = max(comparison.tally.scored for comparison in ranking.comparisons)
    if 0 < ranking.cases < most_cases:
        said += f", over the {ranking.cases:,} of {most_cases:,} cases that all have"
    if conclusion.verdict == "pass":
        return said
    worst = [each for each in conclusion.candidates if each.verdict == conclusion.verdict]
    candidates = _agents([each.comparison.labels["b"] for each in worst], quoting)
    opening = "The check failed for" if conclusion.verdict == "fail" else "Could not check"
    return f"{opening} {candidates}. {said}"


def _agents(labels: list[str], quoting: Quoting) -> str:
    if len(labels) > max(quoting.max_names, 1):
        return counted(len(labels), "agent")
    return listing([quoting.name(label) for label in labels])


def ranking_measures(ranking: Ranking) -> list[MeasureName]:
    """Return the measures that some agent has a total for, other than 0."""
    return [name for name in BY_IMPORTANCE if any(s.totals.get(name) for s in ranking.standings)]


def coverage_sentence(ranking: Ranking) -> str:
    """Return which totals leave out some of the cases that all agents have. Empty if none does."""
    nouns_by_cases: dict[int, list[str]] = {}
    for name in ranking_measures(ranking):
        if (covered := ranking.cases_by_measure.get(name, ranking.cases)) < ranking.cases:
            nouns_by_cases.setdefault(covered, []).append(noun_of(name))
    clauses = [
        f"{listing(nouns)} in {covered:,} of the {ranking.cases:,} cases"
        for covered, nouns in nouns_by_cases.items()
    ]
    return f"The table counts {listing(clauses, ', and ')}." if clauses else ""


def ranking_scope(ranking: Ranking, quoting: Quoting) -> str:
    if not ranking.cases:
        return "Each candidate is still compared with the baseline, on the cases that both have."
    counting = " of all runs, bad ones too" if ranking.of_all_runs else ""
    covered = ranking.cases_by_measure.get(ranking.by, ranking.cases)
    which = "where each has a run" if ranking.of_all_runs else "where each has a good run"
    where = (
        f" in the {covered:,} of them {which} that records it" if covered < ranking.cases else ""
    )
    scope = (
        f"Ranked by fewest bad runs in the {counted(ranking.cases, 'case')} that all have, then by "
        f"{noun_of(ranking.by)}{counting}{where}. Agents that the test cannot tell apart share a "
        "rank."
    )
    if contenders := some_of(ranking.contenders, quoting.name):
        first = quoting.name(ranking.standings[0].label)
        saving = "cost is" if ranking.by == "cost" else "tokens are"
        scope += (
            f" The lead of {first} over {contenders} in bad runs is within noise, and its {saving} "
            "really higher: more runs may change the order."
        )
    if silent := some_of(ranking.ungraded, quoting.name):
        scope += f" The runs of {silent} do not say whether they succeeded, so they stand last."
    return scope
