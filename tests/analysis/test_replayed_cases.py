"""Unchanged and estimated cases in the tests of noise."""

import pytest
from msgspec.structs import replace
from support.run_suites import compared, concluded, conversation, run

from agentdiff_action.model.run import Estimation

GATES = {"watch": "tokens", "fail_on": "regression, growth, spike"}


def runs(result=100, prompt=1000, turns=(1, 2, 3)):
    return [run(conversation(*[("search", result)] * n, prompt=prompt)) for n in turns]


UNCHANGED = runs(), [replace(each, source="unchanged") for each in runs()]


@pytest.mark.parametrize("result", [110, 5000])
@pytest.mark.parametrize("live_cases", [1, 3])
def test_unchanged_cases_change_no_test_or_interval(live_cases, result):
    live = [(runs(), runs(result + n)) for n in range(live_cases)]
    alone, among = compared(live, **GATES), compared(live + [UNCHANGED] * 13, **GATES)
    for field in ("p_value", "evidence", "typical", "sensitivity", "tested_cases"):
        assert getattr(among.totals["tokens"], field) == getattr(alone.totals["tokens"], field)
    assert among.totals["tokens"].cases == live_cases + 13
    for ours, theirs in zip(among.parts, alone.parts, strict=True):
        assert (ours.size, ours.evidence) == (theirs.size, theirs.evidence)
        assert ours.effect == pytest.approx(theirs.effect * live_cases / (live_cases + 13))


def test_a_suite_of_unchanged_cases_passes_however_small():
    conclusion = concluded([UNCHANGED], **GATES)
    assert (conclusion.verdict, conclusion.comparison.totals["tokens"].p_value) == ("pass", 1)


def test_an_estimate_of_one_case_has_its_cause():
    estimation = Estimation(reason="no-key", uncertainty=0.5)
    estimated = [replace(r, source="estimated", estimation=estimation) for r in runs(prompt=1500)]
    [finding] = compared([(runs(), estimated), UNCHANGED]).findings
    assert (finding.cause.kind, finding.cause.each) == ("opening-prompt", 500)


def test_runs_carried_from_another_baseline_are_tested_like_any_others():
    carried = [replace(each, source="unchanged") for each in runs(prompt=2000)]
    conclusion = concluded([(runs(), carried)] * 10, **GATES)
    assert conclusion.verdict == "fail"
    assert {outcome.source for outcome in conclusion.cases} == {"live"}


def test_an_unchanged_case_ties_though_the_baseline_gained_repeats_since_the_replay():
    [outcome] = compared([(runs(turns=(1, 1, 1, 1, 2, 3)), UNCHANGED[1])]).outcomes
    assert (outcome.source, outcome.winner) == ("unchanged", "tie")
    assert outcome.a.figures == outcome.b.figures
