"""What the gates look at, and the limits for a run."""

import pytest
from support import chat, cli, save_suite
from support.run_suites import compared, concluded, run, spending, tripped

from agentdiff_action.analysis.concluding import conclude
from agentdiff_action.analysis.suite import compare_all
from agentdiff_action.model.cases import Case, RunSet
from agentdiff_action.model.comparison import Pairing
from agentdiff_action.model.gates import Overrun
from agentdiff_action.model.obstacles import NotMeasured
from agentdiff_action.settings import Settings

CHEAPER_BUT_SLOWER = [
    (
        [run(tokens=100, cost_usd=0.05, latency_ms=900)],
        [run(tokens=100, cost_usd=0.01, latency_ms=1800)],
    )
] * 10


def test_only_watched_measures_gate():
    gates = "worse, regression"
    assert set(tripped(CHEAPER_BUT_SLOWER, fail_on=gates)) == {"worse", "regression"}
    conclusion = concluded(CHEAPER_BUT_SLOWER, fail_on=gates, watch="cost, bad-runs")
    assert (conclusion.tripped, conclusion.regressions) == ((), ())
    comparison = conclusion.comparison
    latency, cost = comparison.totals["latency"], comparison.totals["cost"]
    assert (latency.watched, latency.evidence, latency.worse) == (False, "real", True)
    assert (cost.watched, cost.better, cost.better_beyond_noise) == (True, True, "b")


def test_cost_gates_only_when_it_is_watched():
    more_expensive = [(spending(cost_usd=[0.0001]), spending(cost_usd=[0.0002]))] * 10
    assert tripped(more_expensive, fail_on="worse, regression") == {}
    comparison = compared(more_expensive, watch="cost")
    assert concluded(more_expensive, watch="cost").regressions == ("cost",)
    assert comparison.totals["cost"].typical.change == pytest.approx(1, abs=0.02)


def test_the_fewer_are_watched_the_sharper_the_test():
    def figures(size):
        return [run(tokens=size, latency_ms=size, step_count=3, wasted=0)]

    six_cases = [(figures(100), figures(200))] * 6
    assert concluded(six_cases).regressions == ()
    comparison = compared(six_cases, watch="tokens")
    assert concluded(six_cases, watch="tokens").regressions == ("tokens",)
    assert comparison.totals["latency"].evidence == "too few runs to tell"


def test_a_lower_score_is_worse_even_below_zero():
    cases = [(spending(score=[-1.0]), spending(score=[-1.1 - n / 100])) for n in range(8)]
    assert tripped(cases, watch="score", fail_on="regression")["regression"][0] == "c7"
    assert concluded(cases, watch="score", tolerance="20%").regressions == ()
    score = compared([case[::-1] for case in cases], watch="score").totals["score"]
    assert (score.worse, score.better, score.better_beyond_noise) == (False, True, "b")
    assert score.typical.change == pytest.approx(0.135)


def test_worse_looks_at_bad_runs_only_when_asked():
    one_failure = [([run(tokens=9)] * 2, [run(tokens=9), run(finished=False)])]
    assert tripped(one_failure, fail_on="worse") == {}
    assert tripped(one_failure, fail_on="worse", watch="tokens, bad-runs") == {"worse": ("c0",)}


@pytest.mark.parametrize(
    ("a_ms", "b_ms", "is_worse"),
    [(100, 600, False), (100, 601, True), (5000, 6000, False), (5000, 6001, True)],
)
def test_a_share_and_an_amount_must_both_be_passed_in_each_run(a_ms, b_ms, is_worse):
    cases = [(spending(latency_ms=[a_ms]), spending(latency_ms=[b_ms]))] * 3
    comparison = compared(cases, tolerance="latency=20%, latency=500ms")
    assert comparison.totals["latency"].worse == is_worse
    assert comparison.tally.winner == ("a" if is_worse else "tie")


def unmeasured(cases, **inputs):
    obstacles = concluded(cases, **inputs).obstacles
    return [(o.measure, o.sides, o.cases) for o in obstacles if isinstance(o, NotMeasured)]


def test_a_watched_measure_that_one_side_lacks_cannot_be_checked():
    cases = [([run(tokens=9, latency_ms=5)], [run(tokens=9)])] * 2
    found = unmeasured(cases, watch="tokens, latency", fail_on="regression")
    assert found == [("latency", ("b",), ("c0", "c1"))]


def test_a_watched_measure_that_some_cases_lack_names_them():
    cases = [(spending(tokens=[9]), spending(tokens=[value])) for value in (9, None, 9)]
    assert unmeasured(cases, watch="tokens", fail_on="worse") == [("tokens", ("b",), ("c1",))]


@pytest.mark.parametrize(
    ("gates", "lacking"), [("", []), ("growth", []), ("spike", ["latency"]), ("worse", ["latency"])]
)
def test_the_default_watch_asks_only_for_what_a_gate_looks_at(gates, lacking):
    a, b = (run(tokens=9, step_count=1, wasted=0, latency_ms=ms) for ms in (5, None))
    assert [measure for measure, *_ in unmeasured([([a], [b])], fail_on=gates)] == lacking


def test_a_budget_holds_for_every_run_of_b():
    within, over = run(tokens=1000), run(tokens=1001)
    cases = [
        ([run(tokens=9000)], [within]),
        ([within], [within, over, within, over]),
        ([within], [within, run(tokens=5000, finished=False)]),
        ([], [run(tokens=2000)]),
    ]
    comparison = compared(cases, budget="tokens=1k")
    assert tripped(cases, budget="tokens=1k") == {"over-budget": ("c2", "c3", "c1")}
    assert comparison.overruns[2] == Overrun(
        case="c1", measure="tokens", limit=1000, highest=1001, runs_over=2
    )
    assert tripped(cases, budget="tokens=1k", fail_on="error") == {}


def test_before_a_first_baseline_only_the_budget_has_a_say():
    gates = ("unpaired", "worse", "regression", "growth", "spike", "over-budget")
    rules = Settings(watch=("tokens",), budget={"tokens": 5}, fail_on=gates).rules
    case = Case(name="x", a=RunSet(), b=RunSet(runs=(run(tokens=9),)))
    pairing = Pairing(labels={"a": "A", "b": "B"}, cases=[case], awaits_baseline=True)
    [comparison] = compare_all([pairing], rules)
    conclusion = conclude(comparison)
    assert [trip.gate for trip in conclusion.tripped] == ["over-budget"]
    assert (conclusion.obstacles, conclusion.idle_gates) == ((), ())


def test_a_cost_that_meets_its_budget_is_not_over_it_by_rounding():
    runs = spending(cost_usd=[0.1 + 0.2])
    assert tripped([(runs, runs)], budget="cost=$0.30") == {}


def test_a_budget_that_some_run_does_not_record_cannot_be_checked():
    cases = [(spending(tokens=[9]), spending(tokens=[9, None, None]))]
    assert unmeasured(cases, budget="tokens=10") == [("tokens", ("b",), ("c0",))]
    assert concluded(cases, budget="tokens=10").failed


@pytest.mark.parametrize(
    ("own", "status"),
    [
        ("tokens=600", 0),
        ("{tokens: 499}", 1),
        ("steps=9", 1),
        ("{tokens: 50,000, steps: 9}", 0),
        ("{cost: 0,2}", 2),
    ],
)
def test_a_listed_cases_budget_replaces_the_suites_measure_by_measure(own, status):
    save_suite({"x": (chat(), chat(tokens=500))})
    listed = f"- name: x\n  agent-a: a/x.json\n  agent-b: b/x.json\n  budget: {own}"
    assert cli("compare", "--cases", listed, "--budget", "tokens=200").exit_code == status
