"""Who wins a case, through the library."""

import json
import random

import pytest
from support import EXAMPLE, chat, outcome, save
from support.example import MARKDOWN, SUMMARY

from agentdiff_action import BenchmarkCase, run_benchmark


def repeats(folder, *runs):
    return [save(f"{folder}/{number}.json", run) for number, run in enumerate(runs)]


def test_the_example_to_the_character():
    a, b = (str(EXAMPLE / side / "user_lookup.json") for side in "ab")
    report = run_benchmark([BenchmarkCase(name="user_lookup", agent_a=a, agent_b=b)])
    assert (report.summary(), report.to_markdown()) == (SUMMARY, MARKDOWN)
    assert (report.overall_winner, report.wins_a, report.wins_b, report.ties) == ("a", 1, 0, 0)
    [case] = report.outcomes
    assert (case.name, case.dimensions_won_a, case.dimensions_won_b, case.error) == (
        "user_lookup",
        3,
        0,
        None,
    )


@pytest.mark.parametrize(
    ("a", "b", "winner"),
    [
        (chat("x"), chat("x", "y"), "a"),
        (chat("x", tokens=200), chat("x", "y"), "tie"),
        (chat("x!"), chat("x"), "b"),
        (chat(tokens=0), chat(tokens=500), "tie"),
        (chat(), chat(latency_ms=500), "tie"),
        (chat(finished=False), chat("x", "y!", tokens=900), "b"),
        (chat(finished=False), chat("x", finished=False), "tie"),
        (chat(success=False), chat("x", success=True), "b"),
        (chat(success=False), chat("x", success=False), "tie"),
        (chat(success=False), chat("x"), "a"),
        ({"finished": False}, chat("x"), "b"),
    ],
    ids=[
        *("fewer steps", "one dimension each", "less waste", "no tokens", "no latency"),
        *("a crash", "two crashes", "a failure", "two failures", "one side states", "a bare crash"),
    ],
)
def test_who_wins(a, b, winner):
    assert outcome(a, b).winner == winner


def test_every_report_names_a_bad_run_and_shows_waste():
    report = run_benchmark([BenchmarkCase("x", chat("t!", finished=False), chat())])
    for text in (report.summary(), report.to_markdown(), report.to_json()):
        assert "A did not finish" in text
        assert "wasted" in text.lower()


def test_json_text_is_not_taken_for_a_path_and_quoted():
    assert outcome(json.dumps(chat()), chat()).error.startswith("agent_a is JSON text")
    assert outcome([json.dumps(chat())], chat()).error.startswith("agent_a is JSON text")


def test_errors_and_unpaired_traces_have_no_winner():
    report = run_benchmark(
        [BenchmarkCase("x", "gone.json", chat()), BenchmarkCase("y", [], chat())]
    )
    assert [case.winner for case in report.outcomes] == [None, None]
    assert (report.overall_winner, report.ties) == (None, 0)
    assert report.outcomes[0].error.startswith("gone.json does not exist")
    assert json.loads(report.to_json())["cases"][1]["b"]["tokens"] == 100


@pytest.mark.parametrize(
    ("tolerance", "tokens", "winner"),
    [
        ("10%", 110, "tie"),
        ("10%", 111, "a"),
        (" 10 % ", 110, "tie"),
        ("latency=10%, tokens=2%", 103, "a"),
        ("latency = 1 %\nTokens: 2.5%\n", 102, "tie"),
        ("latency=1% tokens=29%", 129, "tie"),
        ("50%, tokens=0%", 101, "a"),
        ("0", 101, "a"),
    ],
)
def test_tolerance_is_a_share_of_the_smaller_value(tolerance, tokens, winner):
    assert outcome(chat(tokens=100), chat(tokens=tokens), tolerance=tolerance).winner == winner


@pytest.mark.parametrize(
    ("tolerance", "message"),
    [
        ("0.1", "ambiguous: 0.1 could mean 0.1% or 10%"),
        (0.1, "ambiguous"),
        ("tokens=5", "ambiguous"),
        ("2,5%", "with a point"),
        ("-5%", "not allowed"),
        ("speed=5%", "steps, wasted, tokens, latency"),
        ("tokens=1%, tokens=2%", "twice"),
    ],
)
def test_a_wrong_tolerance_says_why(tolerance, message):
    with pytest.raises(ValueError, match=message):
        run_benchmark([], tolerance=tolerance)


def test_with_repeats_the_share_of_bad_runs_decides_first():
    a = repeats("a", chat(), chat(), chat(finished=False))
    b = repeats("b", *[chat("x", tokens=900)] * 2)
    report = run_benchmark([BenchmarkCase("x", a, b)])
    assert report.overall_winner == "b"
    assert "A did not finish in 1 of 3 runs" in report.summary()
    assert "runs    A=   3  B=   2" in report.summary()
    assert "unequal numbers of runs" in report.summary()


def test_with_equal_shares_the_medians_of_the_good_runs_decide():
    crash = chat(tokens=1, finished=False)
    a = repeats("a", chat(tokens=100), chat(tokens=101), chat(tokens=9000), crash)
    b = repeats("b", chat(tokens=102), chat(tokens=103), chat(tokens=104), crash)
    [case] = json.loads(run_benchmark([BenchmarkCase("x", a, b)]).to_json())["cases"]
    assert (case["winner"], case["a"]["tokens"], case["b"]["tokens"]) == ("a", 101, 103)


def test_the_tdi_ignores_case_and_separators_and_takes_the_lower_median_run():
    assert outcome(chat("get_user"), chat("Get User")).tdi == 0
    assert outcome(chat("a", "b"), chat("b", "a")).tdi == pytest.approx(0.4)
    assert outcome(repeats("a", chat("x", "y"), chat("x")), chat("x")).tdi == 0


def random_cases(seed):
    rng = random.Random(seed)

    def run():
        return chat(
            *rng.choices(["a", "b", "c", "a!"], k=rng.randint(0, 5)),
            tokens=rng.choice([0, 100, 104, 300]),
            latency_ms=rng.choice([None, 500, 900]),
            finished=rng.random() > 0.15,
            success=rng.choice([None, True, True, False]),
        )

    def side(folder):
        return repeats(folder, *(run() for _ in range(rng.randint(1, 3))))

    return [BenchmarkCase(str(n), side(f"a{n}"), side(f"b{n}")) for n in range(12)]


@pytest.mark.parametrize("seed", range(8))
class TestProperties:
    def test_swapping_the_sides_mirrors_the_verdict(self, seed):
        cases = random_cases(seed)
        swapped = [BenchmarkCase(case.name, case.agent_b, case.agent_a) for case in cases]
        one, other = (
            json.loads(run_benchmark(c, tolerance="5%").to_json()) for c in (cases, swapped)
        )
        mirror = {"a": "b", "b": "a", "tie": "tie"}
        assert mirror[one["winner"]] == other["winner"]
        for x, y in zip(one["cases"], other["cases"], strict=True):
            assert (mirror[x["winner"]], x["tdi"], x["a"]) == (y["winner"], y["tdi"], y["b"])
        for x, y in zip(one["totals"], other["totals"], strict=True):
            assert (x["a"], x["evidence"], x["p_value"]) == (
                y["b"],
                y["evidence"],
                pytest.approx(y["p_value"]),
            )

    def test_a_run_against_itself_ties_with_tdi_0(self, seed):
        cases = [BenchmarkCase(c.name, c.agent_a, c.agent_a) for c in random_cases(seed)]
        assert {(case.winner, case.tdi) for case in run_benchmark(cases).outcomes} == {("tie", 0)}

    def test_workers_change_nothing(self, seed):
        cases = random_cases(seed)
        assert run_benchmark(cases, workers=4).to_json() == run_benchmark(cases).to_json()
