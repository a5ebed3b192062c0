"""What the medians of good runs hide: spending, runaway runs, and cases that newly fail."""

import pytest
from support.run_suites import compared, concluded, run, spending

from agentdiff_action.analysis.totals.failures import newly_failing
from agentdiff_action.model.run import Crash

STEADY = spending(tokens=[1000, 1040, 980]), spending(tokens=[1030, 990, 1010])


def verdict(cases):
    return concluded(cases, watch="tokens", tolerance="5%", fail_on="regression").verdict


def looping(**ending):
    return STEADY[0], [*spending(tokens=[1000, 990]), run(tokens=52_000, **ending)]


@pytest.mark.parametrize("ending", [{}, {"finished": False}])
@pytest.mark.parametrize(
    ("loops", "expected"), [(0, "pass"), (1, "inconclusive"), (3, "fail"), (10, "fail")]
)
def test_one_run_in_three_that_loops_does_not_pass(loops, expected, ending):
    assert verdict([looping(**ending)] * loops + [STEADY] * (10 - loops)) == expected


def test_a_runaway_names_its_run():
    [runaway] = compared([STEADY, looping()]).spending_totals["tokens"].runaways
    assert (runaway.case, runaway.run, runaway.a, runaway.b) == ("c1", 2, 1000, 52_000)


def test_a_baseline_that_loops_too_excuses_as_many_loops():
    assert verdict([looping(), looping(), looping()[::-1], *[STEADY] * 7]) == "pass"


@pytest.mark.parametrize(
    ("tokens", "others", "expected"),
    [
        ([3260, 3300, 3200], 0, "fail"),
        ([3260, 3300, 3200], 9, "fail"),
        ([1500, 3260, 5000], 0, "inconclusive"),
    ],
)
def test_one_case_that_takes_three_times_as_much_does_not_pass(tokens, others, expected):
    assert verdict([(STEADY[0], spending(tokens=tokens)), *[STEADY] * others]) == expected


def test_finishing_what_the_baseline_gave_up_on_is_no_regression():
    gave_up = [run(tokens=1000), run(tokens=50, finished=False), run(tokens=60, finished=False)]
    cases = [(gave_up, STEADY[1])] * 10
    spent = compared(cases, watch="tokens", tolerance="5%").spending_totals["tokens"]
    assert (spent.evidence, spent.b > 2 * spent.a, spent.regressed) == ("real", True, False)


def test_single_runs_have_spending_in_cost_and_in_tokens():
    cases = [([run(tokens=100, cost_usd=1)], [run(tokens=100, cost_usd=2)])] * 10
    spent = compared(cases, watch="cost").spending_totals
    assert [(s.measure, s.b, s.evidence, s.regressed) for s in spent.values()] == [
        ("cost", 20, "real", True),
        ("tokens", 1000, "within noise", False),
    ]


def ended(letters):
    """Return a run for each letter: p passes, f fails an assertion, and x raises."""
    crash = Crash(exception="KeyError")
    return [run(tokens=100, success=c == "p", crash=crash if c == "x" else None) for c in letters]


@pytest.mark.parametrize(
    ("case", "others", "is_new"),
    [
        ("ppp fff", ["ppp ppp"] * 9, True),
        ("pp ff", ["pp pp"] * 9, True),
        ("ppp fff", ["ppf ppp"] + ["ppp ppp"] * 9, True),
        ("ppp fff", ["ppf ppp"] * 3 + ["ppp ppp"] * 7, False),
        ("pp ff", ["pp pf"] + ["pp pp"] * 8, False),
        ("pp ff", ["ff pp"] + ["pp pp"] * 8, False),
        ("p f", ["p p"] * 9, False),
        ("ppp pff", ["ppp ppp"] * 9, False),
        ("ppf xxx", ["ppf pff"] * 9, True),
        ("p x", ["p p"] * 9, True),
        ("p x", ["x p"] + ["p p"] * 8, False),
        ("ppx xxx", ["ppp ppp"] * 9, False),
    ],
)
def test_a_case_newly_fails_only_where_chance_cannot_explain_it(case, others, is_new):
    cases = [tuple(map(ended, each.split())) for each in (case, *others)]
    assert newly_failing(compared(cases).outcomes) == (("c0",) if is_new else ())
