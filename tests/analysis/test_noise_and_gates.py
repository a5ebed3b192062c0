"""Real or noise, and what fails the step."""

import math
import random

import numpy as np
import pytest
from scipy import stats
from support import chat, cli, compare, save_suite

REPEATS = ("a/{case}/*.json", "b/{case}/*.json")


def totals(*arguments):
    return {total["name"]: total for total in compare(*arguments)["totals"]}


def save_tokens(cases):
    save_suite(
        {
            f"c{n:02}": tuple([chat(tokens=value) for value in side] for side in sides)
            for n, sides in enumerate(cases)
        }
    )


def draw(rng, runs, shift):
    return [round(rng.gauss(1000 * shift, 100)) for _ in range(runs)]


@pytest.mark.parametrize(("cases", "resamples", "slack"), [(11, np.inf, 1e-6), (60, 20_000, 0.02)])
@pytest.mark.parametrize("seed", range(3))
def test_single_runs_agree_with_scipys_paired_test(seed, cases, resamples, slack):
    rng = random.Random(seed)
    a, b = draw(rng, cases, 1), draw(rng, cases, 1.03)
    save_tokens([([x], [y]) for x, y in zip(a, b, strict=True)])
    expected = stats.permutation_test(
        (np.log1p(a), np.log1p(b)),
        lambda x, y, axis: np.sum(y - x, axis=axis),
        permutation_type="samples",
        n_resamples=resamples,
        rng=seed,
    )
    assert totals(*REPEATS)["tokens"]["p_value"] == pytest.approx(expected.pvalue, abs=slack)


@pytest.mark.parametrize("runs", [[(4, 4)], [(3, 6)], [(3, 3), (2, 4), (3, 2)], [(3, 3)] * 12])
def test_repeats_agree_with_scipys_deals_within_each_case(runs):
    rng = random.Random(len(runs))
    cases = [(draw(rng, a, 1), draw(rng, b, 1.04)) for a, b in runs]
    save_tokens(cases)
    tests = [
        stats.permutation_test(tuple(map(np.log1p, case)), lambda x, y: y.mean() - x.mean())
        for case in cases
    ]
    generator = np.random.default_rng(0)
    null = sum(generator.choice(test.null_distribution, 200_000) for test in tests)
    expected = np.mean(abs(null) >= abs(sum(test.statistic for test in tests)) - 1e-9)
    assert totals(*REPEATS)["tokens"]["p_value"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("cases", "runs", "evidence"),
    [
        (7, 1, "too few runs to tell"),
        (8, 1, "real"),
        (1, 4, "too few runs to tell"),
        (1, 5, "real"),
        (2, 3, "real"),
    ],
)
def test_how_many_runs_the_clearest_difference_needs(cases, runs, evidence):
    save_tokens([([100] * runs, [200] * runs)] * cases)
    tokens = totals(*REPEATS)["tokens"]
    assert tokens["evidence"] == evidence
    assert tokens["p_value"] == pytest.approx(2 / math.comb(2 * runs, runs) ** cases, rel=1e-5)


def test_one_outlier_against_all_other_cases_is_no_regression():
    save_tokens([([1000], [500])] * 20 + [([10_000], [30_000])])
    report = compare(*REPEATS, "--fail-on", "regression,worse")
    assert [trip["condition"] for trip in report["tripped"]] == ["worse"]
    assert totals(*REPEATS)["tokens"]["evidence"] == "mixed"
    assert "B is better beyond noise, but the totals do not show it" in " ".join(report["notes"])


def test_a_regression_says_what_how_much_and_where():
    save_tokens([([100], [120 + n]) for n in range(10)])
    result = cli("compare", *REPEATS, "--fail-on", "regression")
    assert result.exit_code == 1
    assert "25% more tokens (1,000 → 1,245). It shows most in c09, c08 and c07." in result.stderr
    assert cli("compare", *REPEATS, "--fail-on", "regression", "--tolerance", "25%").exit_code == 0
    assert compare(*REPEATS[::-1])["regressions"] == []


def test_more_bad_runs_are_a_regression_and_stay_out_of_the_totals():
    save_suite(
        {str(n): (chat(), chat(tokens=1, finished=False)) for n in range(9)}
        | {"ok": (chat(), chat())}
    )
    assert compare("a", "b")["regressions"] == ["bad-runs"]
    tokens = totals("a", "b")["tokens"]
    assert (tokens["a"], tokens["b"], tokens["cases"]) == (100, 100, 1)


def test_a_regression_gate_that_cannot_trip_warns():
    save_tokens([([100], [900])] * 3)
    result = cli("compare", *REPEATS, "--fail-on", "regression")
    assert result.exit_code == 0
    assert "too few runs" in result.stderr


def test_a_threshold_with_nothing_to_compare_warns():
    save_suite({"x": (chat(finished=False), chat())})
    assert (
        "Could not check: no case has a good run"
        in cli("compare", "a", "b", "--fail-on", "worse").stderr
    )


ALL_GATES = "error unpaired a-wins b-wins broke worse regression"


@pytest.mark.parametrize(
    ("case", "tripped"),
    [
        ((chat(), chat()), ""),
        ((chat(), "{"), "error"),
        ((None, chat()), "unpaired"),
        ((chat(), None), "unpaired broke"),
        ((chat(finished=False), None), "unpaired"),
        ((chat(), chat(finished=False)), "a-wins broke regression"),
        ((chat(finished=False), chat("x")), "b-wins"),
        ((chat(), chat(tokens=101)), "a-wins worse"),
        ((chat("x", tokens=1), chat()), "worse"),
    ],
)
def test_which_gates_trip(case, tripped):
    save_suite({"same": (chat(), chat()), "case": case})
    report = compare("a", "b", "--fail-on", ALL_GATES)
    assert [trip["condition"] for trip in report["tripped"]] == tripped.split()
    assert cli("compare", "a", "b").exit_code == ("error" in tripped)
    assert cli("compare", "a", "b", "--fail-on", "never").exit_code == 0


def test_one_good_run_among_bad_ones_has_not_broken():
    save_suite({"case": ([chat(), chat()], [chat(), chat(finished=False)])})
    assert cli("compare", *REPEATS, "--fail-on", "broke").exit_code == 0
