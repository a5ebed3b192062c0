"""Three or more agents, in order."""

from collections.abc import Mapping

from msgspec import Struct

from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.measures import MeasureName


class Standing(Struct, frozen=True, kw_only=True):
    label: str
    rank: int  # from 1; agents that the test cannot tell apart share one
    totals: Mapping[MeasureName, float]  # without `bad-runs` if that is not known
    unbeaten: bool  # no other agent is really better in bad runs or cost, and as good in the other


class Ranking(Struct, frozen=True, kw_only=True):
    standings: tuple[Standing, ...]  # the best first
    by: MeasureName  # after bad runs: cost, or tokens if an agent has no cost
    cases: int  # that all agents have
    cases_by_measure: Mapping[MeasureName, int]  # those of them that each total covers
    ungraded: tuple[str, ...]  # agents that state no success where others do, and so stand last
    contenders: tuple[str, ...]  # really cheaper than the first, with more bad runs within noise
    of_all_runs: bool  # too few cases have a good run from everyone, so effort counts bad runs too
    comparisons: tuple[Comparison, ...]  # the baseline against each candidate, as they were given

    @property
    def best_comparison(self) -> Comparison:
        """Return the comparison of the candidate that ranks highest."""
        order = [standing.label for standing in self.standings]
        return min(self.comparisons, key=lambda comparison: order.index(comparison.labels["b"]))
