"""Which of the suite's causes are worth a sentence. The tests of the parts decide."""

import math
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from agentdiff_action.analysis.stats.permutation import permutation_test
from agentdiff_action.analysis.stats.significance import STRICT_ALPHA
from agentdiff_action.analysis.totals.spending import cached_share
from agentdiff_action.model.causes import PART_BEHIND, Cause, Finding
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.outcome import SideResult
from agentdiff_action.model.totals import Evidence

_MIN_SHARE = 0.01  # of A's total
_MIN_SHARE_OF_LARGEST = 0.1


def findings_of(comparison: Comparison) -> tuple[Finding, ...]:
    """Return the large causes that are real, or all of them if there are too few runs to test."""
    findings = tuple(filter(None, (_finding(cause, comparison) for cause in _large(comparison))))
    real = tuple(finding for finding in findings if finding.evidence == "real")
    is_explained = any(_is_most_of_a_real_change(each.cause, comparison) for each in real)
    # Beside a real cause that explains the change, one that its own test finds in noise is noise.
    return tuple(f for f in findings if f.evidence != "within noise") if is_explained else findings


def _finding(cause: Cause, comparison: Comparison) -> Finding | None:
    evidence = _evidence(cause, comparison)
    if evidence == "real":
        part = comparison.part_behind(cause)
        if part and part.kind == cause.kind:  # its size is from all runs, not the medians alone
            cause = replace(cause, each=part.size.change)
        return Finding(cause=cause, evidence=evidence)
    if evidence == "too few runs to tell" and all(p.evidence == evidence for p in comparison.parts):
        return Finding(cause=cause, evidence=evidence)
    if _is_most_of_a_real_change(cause, comparison):
        # A few cases may hold it all, so no size is typical of it.
        return Finding(
            cause=cause if cause.kind == "cache" else replace(cause, each=0), evidence=evidence
        )
    return None


def _large(comparison: Comparison) -> Iterator[Cause]:
    sizes = [(cause, _share_of_total(cause, comparison)) for cause in comparison.causes]
    # Net, since one tool may only take another's place.
    by_kind: dict[str, float] = defaultdict(float)
    for cause, share in sizes:
        by_kind[cause.kind] += math.copysign(share, cause.cost_usd or cause.tokens)
    largest = max(map(abs, by_kind.values()), default=0)
    for cause, share in sizes:
        grew = comparison.growth is not None and cause.kind in PART_BEHIND and cause.each > 0
        stands_out = grew or share >= largest * _MIN_SHARE_OF_LARGEST
        if cause.kind != "other" and share >= _MIN_SHARE and stands_out:
            yield cause


def _share_of_total(cause: Cause, comparison: Comparison) -> float:
    """Return the cause's share of A's tokens or of its cost, whichever is more."""
    shares = [0.0]
    if (tokens := comparison.totals.get("tokens")) and tokens.a:
        shares.append(abs(cause.tokens) / tokens.a)
    if (cost := comparison.totals.get("cost")) and (cost.a or cost.b):
        shares.append(abs(cause.cost_usd or 0) / (cost.a or cost.b))
    return max(shares)


def _is_most_of_a_real_change(cause: Cause, comparison: Comparison) -> bool:
    """Return True if the cause is most of a total's real change, as a new tool can be."""
    alike = [other for other in comparison.causes if other.kind == cause.kind]
    for total in comparison.totals.values():
        if total.evidence == "real" and total.measure in ("tokens", "cost"):
            # With the others of its kind too: a tool that was renamed gains what its old name lost.
            together = sum(other.share_of(total) for other in alike)
            if min(cause.share_of(total), together) > 0.5:
                return True
    return False


def _evidence(cause: Cause, comparison: Comparison) -> Evidence:
    if cause.kind != "calls" and _is_estimated(cause, comparison):
        return "real"  # an estimate follows A's own paths, so it has no noise to tell it from
    if cause.kind == "price":
        return _price_evidence(comparison)
    if cause.kind == "cache":
        return _cache_evidence(cause, comparison)
    part = comparison.part_behind(cause)
    if part is None:
        return "too few runs to tell"
    agrees = (part.size.change > 0) == (cause.tokens > 0)
    return "within noise" if part.evidence == "real" and not agrees else part.evidence


def _is_estimated(cause: Cause, comparison: Comparison) -> bool:
    estimated = {outcome.name for outcome in comparison.outcomes if outcome.source == "estimated"}
    return bool(cause.cases) and estimated.issuperset(cause.cases)


def _price_evidence(comparison: Comparison) -> Evidence:
    """Return "real" for another model, and the cost's evidence for a shift among the same ones."""
    served: list[set[tuple[str, str, str]]] = [set(), set()]
    for outcome in comparison.outcomes:
        for models, side in zip(served, outcome.scored_sides or (), strict=False):
            models |= {
                (step.name, step.provider, step.usage.service_tier)
                for run in side.runs
                for step in run.steps
                if step.usage
            }
    return "real" if served[0] != served[1] else comparison.totals["cost"].evidence


def _cache_evidence(cause: Cause, comparison: Comparison) -> Evidence:
    def shares(side: SideResult) -> list[float]:
        return [share for run in side.runs if (share := cached_share([run])) is not None]

    changed = filter(None, (o.scored_sides for o in comparison.outcomes if o.source != "unchanged"))
    samples = [(a, b) for a, b in ((shares(a), shares(b)) for a, b in changed) if a and b]
    return permutation_test(samples).evidence(STRICT_ALPHA, for_change=-(cause.cost_usd or 0))
