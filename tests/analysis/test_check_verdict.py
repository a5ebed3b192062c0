"""Green means checked, and red means that the pull request did it."""

import json
import random
import re
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import cli, save
from support.exchanges import exchange, openai_chat, run_of
from support.run_suites import conversation, run, with_fixed_cache

from agentdiff_action import runfile
from agentdiff_action.model.locations import Location
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Crash, Estimation, Interruption, Step

RECOMMENDED = ("--fail-on", "recommended")
LONG_FORM = ("--watch=cost,bad-runs", "--tolerance=5%", "--fail-on=error,regression,growth,spike")
KEY_ERROR = Crash(exception="KeyError", location=Location(path="shop/tools.py", line=12))
ESTIMATED = {"source": "estimated", "estimation": Estimation(reason="no-key", uncertainty=0.5)}
OUTAGE = Interruption(reason="provider-error", status=503)


def agent_run(turns=2, prompt=1000, model="gpt-4o-mini", **fields):
    steps = conversation(*[("search", 100)] * turns, prompt=prompt, model=model)
    return replace(run(steps, **{"success": True} | fields), format="recorded")


def never_started(exception="OpenAIError"):
    crashed = run(model_calls=0, success=False, crash=Crash(exception=exception))
    return replace(crashed, format="recorded")


def suite(seed, cases=10, **fields):
    """Three runs of each case, which differ in their number of turns."""
    rng = random.Random(seed)
    return {
        f"c{n}": [agent_run(2 + n % 3 + (rng.random() < 0.3), **fields) for _ in range(3)]
        for n in range(cases)
    }


def report_on(a, b, *options):
    for name, side in (("a.json", a), ("b.json", b)):
        runs = [replace(each, case=case) for case, runs in side.items() for each in runs]
        save(name, runfile.encode(runs))
    done = cli("compare", "a.json", "b.json", *options, "--report-dir", "out")
    report = json.loads(Path("out/report.json").read_text())
    comment = Path("out/report.md").read_text(encoding="utf-8")
    return report | {"status": done.exit_code, "comment": comment, "log": done.stdout}


def checked(a, b, *options):
    """The report under `recommended`, whose long form must give the same verdict."""
    long_form = report_on(a, b, *LONG_FORM, *options) if not options else None
    report = report_on(a, b, *RECOMMENDED, *options)
    assert not long_form or long_form["verdict"] == report["verdict"]
    assert report["status"] == (report["verdict"] != "pass")
    assert ("agentdiff-accept" in report["comment"]) == (report["verdict"] != "pass")
    assert report["log"].splitlines()[-1].startswith(f"Verdict: {report['verdict']}. ")
    return report


def outcome(report):
    return report["verdict"], report["headline"]


def changed(side, function, cases=None):
    return {
        case: [function(each) for each in runs] if cases is None or case in cases else runs
        for case, runs in side.items()
    }


def test_the_same_agent_passes():
    report = checked(suite(1), suite(2))
    assert outcome(report) == ("pass", "No real change")
    assert report["comment"].startswith("### ✅ No real change")


def test_a_case_that_raises_in_every_run_fails_and_names_the_exception():
    b = suite(2) | {"c4": [agent_run(1, success=False, crash=KEY_ERROR)] * 3}
    report = checked(suite(1), b)
    assert outcome(report) == ("fail", "B breaks c4: every run raises `KeyError`")
    assert "Fix the exception at `shop/tools.py:12`." in report["comment"]
    assert report["regressions"] == ["bad-runs"]
    crash = report["cases"][4]["b"]["crash"]
    assert crash == {"exception": "KeyError", "location": {"path": "shop/tools.py", "line": 12}}


def test_one_run_in_three_that_loops_fails_on_what_the_suite_spends():
    b = {case: [*runs[:2], agent_run(40)] for case, runs in suite(2).items()}
    report = checked(suite(1), b)
    rise = report["spending"]["b"]["cost_usd"] / report["spending"]["a"]["cost_usd"] - 1
    assert rise > 5
    said = f"B costs {rise:,.0%} more: some runs make more model calls"
    assert outcome(report) == ("fail", said)
    assert "One run of c" in report["comment"]


def test_one_case_with_three_repeats_that_costs_far_more_does_not_pass():
    a = {"only": [agent_run(turns) for turns in (2, 3, 2)]}
    b = {"only": [agent_run(turns) for turns in (7, 9, 8)]}
    assert checked(a, b)["verdict"] != "pass"


def test_too_few_runs_are_inconclusive_only_if_a_watched_total_is_worse():
    a = {"only": [agent_run(2)]}
    verdict, headline = outcome(checked(a, {"only": [agent_run(2, prompt=1500)]}))
    assert verdict == "inconclusive"
    assert headline.startswith("Could not check: B costs 42% more, in too few runs")
    assert checked(a, a)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("kept", "verdict"), [(1, "inconclusive"), (7, "inconclusive"), (8, "pass")]
)
def test_more_than_a_fifth_of_the_cases_missing_is_inconclusive(kept, verdict):
    report = checked(suite(1), suite(1, cases=kept))
    assert report["verdict"] == verdict
    said = f"Could not check: B has no run for {10 - kept} of A's 10 cases"
    assert (report["headline"] == said) == (verdict == "inconclusive")
    assert ("2 cases (c8 and c9) could not be compared" in report["comment"]) == (verdict == "pass")


def test_peers_may_have_different_cases():
    report = report_on(suite(1), suite(1, cases=5))
    assert (report["verdict"], report["status"]) == ("pass", 0)


def test_tests_that_raise_before_their_first_call_are_crashed_runs():
    b = suite(2) | {f"c{n}": [never_started("KeyError")] * 3 for n in range(5)}
    report = checked(suite(1), b)
    assert outcome(report) == ("fail", "B breaks 5 cases: every run raises `KeyError`")
    assert report["errors"] == 0


def test_a_new_test_that_raises_before_its_first_call_is_an_error():
    report = checked(suite(1), suite(1) | {"new": [never_started("KeyError")]})
    assert outcome(report) == ("fail", "1 new test (new) raised `KeyError` before calling a model")
    assert [trip["condition"] for trip in report["tripped"]] == ["error"]


def test_a_missing_key_is_not_blamed_on_the_change():
    report = checked(suite(1), changed(suite(1), lambda _: never_started()))
    assert report["verdict"] == "inconclusive"
    assert report["headline"].startswith("Could not check: no test called a model")
    assert "API key" in report["comment"]


def without_usage(each):
    steps = tuple(replace(step, usage=None) for step in each.steps)
    note = Note(kind="tokens-not-recorded", cure="stream-without-usage")
    return replace(each, steps=steps, tokens=None, notes=(note,))


def test_a_stream_with_no_usage_is_inconclusive_and_says_how_to_get_it():
    report = checked(changed(suite(1), without_usage), changed(suite(2), without_usage))
    assert outcome(report) == (
        "inconclusive",
        "Could not check: A and B have no record of cost in 10 cases",
    )
    assert report["comment"].count("include_usage") == 1


@pytest.mark.parametrize(("lacks", "verdict"), [("ab", "pass"), ("b", "inconclusive")])
def test_the_default_watch_leaves_out_only_what_neither_side_records(lacks, verdict):
    a, b = (changed(suite(1), without_usage) if side in lacks else suite(1) for side in "ab")
    assert report_on(a, b, "--fail-on", "regression")["verdict"] == verdict


def test_tokens_stand_in_for_a_cost_with_no_price():
    a = suite(1, model="in-house")
    passed = checked(a, a)
    assert passed["verdict"] == "pass"
    assert "no price for `in-house`, so tokens were checked" in passed["comment"]
    assert checked(a, a | {"c3": [agent_run(40, model="in-house")] * 3})["verdict"] == "fail"


def test_tokens_do_not_stand_in_for_a_budget_in_dollars():
    a = suite(1, model="in-house")
    report = checked(a, a, "--budget", "cost=$0.20")
    assert report["verdict"] == "inconclusive"
    assert "There is no price for `in-house`: add it to `prices`." in report["unchecked"][0]


def test_failures_that_only_b_states_do_not_pass():
    report = checked(suite(1, success=None), suite(1, success=False))
    assert outcome(report) == (
        "inconclusive",
        "Could not check: A has no record of success in 10 cases",
    )


def interrupted(each):
    return replace(each, success=False, interruption=OUTAGE)


def test_runs_that_the_provider_ended_are_left_out_and_counted():
    b = {case: [interrupted(runs[0]), *runs[1:]] for case, runs in suite(1).items()}
    report = checked(suite(1), b)
    assert report["verdict"] == "pass"
    assert (
        "10 of B's 30 runs were left out, because the provider failed (503)." in report["comment"]
    )
    assert {(case["b"]["bad_runs"], case["b"]["runs_left_out"]) for case in report["cases"]} == {
        (0, 1)
    }


@pytest.mark.parametrize(("lost", "where"), [(["c2"], "c2"), (None, "10 cases")])
def test_a_case_that_lost_all_its_runs_is_inconclusive(lost, where):
    b = changed(suite(1), interrupted, lost)
    said = f"Could not check: the provider failed (503) in every run of {where}"
    assert outcome(checked(suite(1), b)) == ("inconclusive", said)
    assert report_on(suite(1), b, "--fail-on", "broke,unpaired")["tripped"] == []


def test_what_an_interrupted_run_spent_counts_against_a_budget():
    b = suite(1)
    b["c0"].append(interrupted(agent_run(40)))
    report = checked(suite(1), b, "--budget", "tokens=50k")
    assert [trip["condition"] for trip in report["tripped"]] == ["over-budget"]


def test_an_incomplete_recording_is_inconclusive_under_any_gates():
    note = Note(kind="recording-incomplete", cure="untapped-program")
    b = changed(suite(1), lambda each: replace(each, partial=True, notes=(note,)))
    for report in (checked(suite(1), b), report_on(suite(1), b)):
        assert outcome(report) == (
            "inconclusive",
            "Could not check: the recording of B is incomplete",
        )
        assert report["comment"].count("--proxy") == 1


@pytest.mark.parametrize(("gates", "status"), [("error,regression", 1), ("regression", 0)])
def test_an_inconclusive_verdict_fails_the_step_only_with_error(gates, status):
    report = report_on(suite(1), suite(1, cases=1), "--fail-on", gates)
    assert (report["verdict"], report["status"]) == ("inconclusive", status)


def test_with_no_baseline_yet_the_verdict_is_inconclusive_and_the_step_passes():
    report_on(suite(1), suite(1))
    done = cli("compare", "nothing/*.json", "b.json", *RECOMMENDED, "--output", "json")
    assert (json.loads(done.stdout)["verdict"], done.exit_code) == ("inconclusive", 0)


def estimated(prompt, uncertainty=0.5):
    estimation = Estimation(reason="no-key", uncertainty=uncertainty)
    return suite(1, prompt=prompt, source="estimated", estimation=estimation)


@pytest.mark.parametrize(
    ("prompt", "on_cost", "recommended"),
    [
        (1020, "pass", "inconclusive"),
        (1090, "inconclusive", "inconclusive"),
        (1500, "fail", "fail"),
    ],
)
def test_an_estimate_decides_by_the_ends_of_its_range(prompt, on_cost, recommended):
    assert checked(suite(1), estimated(prompt), "--watch", "cost")["verdict"] == on_cost
    report = checked(suite(1), estimated(prompt))
    assert report["verdict"] == recommended
    assert "an estimated" in report["headline"]
    assert {case["source"] for case in report["cases"]} == {"estimated"}


def test_what_could_not_be_estimated_clears_nothing():
    assert checked(suite(1), estimated(1000, None), "--watch", "cost")["verdict"] == "inconclusive"


def test_unchanged_cases_pass_in_three_lines():
    report = checked(suite(1), suite(1, source="unchanged"))
    heading, replay, _footer = filter(None, report["comment"].splitlines())
    assert heading == "### ✅ No change: the agent sends the same requests"
    assert replay.startswith("10 cases unchanged. This check spent nothing, and replay saved $0.0")


def test_a_large_loss_that_is_not_watched_gets_one_line():
    report = checked(suite(1, latency_ms=1000), suite(1, latency_ms=2000))
    assert report["verdict"] == "pass"
    assert "\nB takes 100% longer, which is not watched.\n" in report["comment"]


def test_a_green_comment_with_a_failing_case_has_a_warning_icon():
    b = suite(1) | {"c4": [agent_run(success=False)] * 3}
    report = checked(suite(1), b, "--watch", "cost")
    assert report["comment"].startswith("### ⚠️ B breaks c4\n")


def test_an_overrun_is_explained_by_the_run_that_went_over():
    a = {"x": [agent_run(2)] * 3}
    report = report_on(a, {"x": [agent_run(3), agent_run(3), agent_run(32)]}, "--budget=steps=30")
    assert report["headline"].endswith("up to 65: a run makes 30 more model calls")
    assert "**x** (the run that stands out): B took 60 more steps" in report["comment"]
    assert "30 more model calls" in report["log"]


def test_a_flaky_case_that_fails_throughout_is_not_blamed_on_the_pull_request():
    a, b = suite(1), suite(1)
    for case in ("c1", "c2", "c3"):
        a[case][0] = b[case][0] = agent_run(success=False)
    b["c0"] = [agent_run(success=False)] * 3
    report = checked(a, b)
    assert report["verdict"] == "pass"
    assert "⚠️ B failed every run of c0, which may be chance" in report["comment"]


def test_a_new_case_that_always_fails_is_a_warning_in_plain_view():
    report = checked(suite(1), suite(1) | {"added": [agent_run(success=False)] * 3})
    in_view = report["comment"].partition("<details")[0]
    assert report["verdict"] == "pass"
    assert "⚠️" in in_view
    assert "1 new case (added) failed in every run" in in_view


def test_the_totals_do_not_call_a_broken_case_noise_and_say_which_cases_they_cover():
    comment = checked(suite(1), suite(1) | {"c0": [agent_run(success=False)] * 3})["comment"]
    assert "| 0 of 30 → 3 of 30 | real in some cases |" in comment
    assert "| Steps, in 9 of 10 cases |" in comment


@pytest.mark.parametrize(("gate", "is_shown"), [("a-wins", True), ("regression", False)])
def test_a_check_shows_each_cases_winner_only_if_a_gate_counts_wins(gate, is_shown):
    comment = report_on(suite(1), suite(2), "--fail-on", gate)["comment"]
    assert ("| Winner |" in comment) == is_shown


def cached_suite(turns, *, starts_cold):
    """Each run reads its prompt from the cache, but for the first call of a cold start."""

    def repeat(number):
        steps = conversation(*[("search", 100)] * turns, prompt=5000, model="gpt-5")
        warm = with_fixed_cache(steps, 5000)
        first = steps[0] if starts_cold and number == 0 else warm[0]
        return run([replace(first, start_ms=1.79e12 + number), *warm[1:]], success=True)

    return {f"c{n}": [repeat(number) for number in range(3)] for n in range(6)}


def test_a_cache_that_starts_cold_is_not_blamed_on_the_change():
    report = checked(cached_suite(1, starts_cold=False), cached_suite(1, starts_cold=True))
    assert report["verdict"] == "pass"
    assert "Some runs paid to fill the cache" in report["comment"]


def test_a_cache_that_starts_cold_on_both_sides_hides_no_rise():
    report = checked(cached_suite(2, starts_cold=True), cached_suite(3, starts_cold=True))
    assert "cost" in report["regressions"]


@pytest.mark.parametrize(("turns", "verdict"), [((2, 2), "fail"), ((2, 5), "pass")])
def test_with_two_repeats_one_broken_case_fails_the_check_unless_its_runs_wander(turns, verdict):
    steady = {f"c{n}": [agent_run()] * 2 for n in range(9)}
    a, b = ({"x": [agent_run(n, success=passes) for n in turns]} for passes in (True, False))
    assert checked(steady | a, steady | b)["verdict"] == verdict


def test_under_the_default_watch_few_good_runs_leave_a_tested_suite_conclusive():
    failing = {f"c{n}": [agent_run(success=False)] * 2 for n in range(9)}
    a, b = (failing | {"x": [agent_run(turns)] * 2} for turns in (2, 3))
    assert report_on(a, b, "--fail-on=error,regression")["verdict"] == "pass"
    assert report_on(a, b, "--fail-on=regression", "--watch=steps")["verdict"] == "inconclusive"


def recorded_after(*statuses):
    """A run of one good call, whose first attempts got these statuses, ten seconds apart."""
    url, request, reply, _ = openai_chat([], [])
    failures = [
        exchange(url, request, {"error": {"message": "No."}}, status, at=10 * attempt)
        for attempt, status in enumerate(statuses)
    ]
    return run_of([*failures, exchange(url, request, reply, at=10 * len(statuses))])


def with_attempts(*statuses):
    return {f"c{n}": [recorded_after(*statuses)] * 3 for n in range(10)}


def test_calls_that_the_provider_failed_and_the_client_retried_fail_no_check():
    report = report_on(with_attempts(), with_attempts(429, 503), "--fail-on=regression,spike,worse")
    assert report["verdict"] == "pass"
    said = "60 retried calls of B were left out, because the provider failed (429, 503)."
    assert said in report["comment"]
    b = report["cases"][0]["b"]
    assert (b["steps"], b["wasted"], b["latency_ms"]) == (1, 0, 500)


def test_retries_on_main_hide_no_waste_of_the_pull_request():
    report = report_on(with_attempts(429), with_attempts(400), "--fail-on=regression")
    assert report["verdict"] == "fail"
    assert "wasted" in report["regressions"]


def test_between_peers_a_retried_call_is_a_wasted_step():
    b = report_on(with_attempts(), with_attempts(429))["cases"][0]["b"]
    assert (b["steps"], b["wasted"], b["latency_ms"]) == (2, 1, 10_500)


def test_failed_calls_of_an_unknown_cause_are_not_called_the_agents_waste():
    def retried(each):
        steps = (Step(kind="model", name="gpt-4o-mini", failed=True), *each.steps)
        return replace(each, steps=steps, step_count=len(steps), wasted=1)

    b = {case: list(map(retried, runs)) for case, runs in suite(1).items()}
    comment = checked(suite(1), b)["comment"]
    assert "30 model calls of B failed in runs that went on" in comment
    assert "B wastes" not in comment


def test_a_pass_on_a_part_of_the_suite_says_so_in_its_headline():
    report = report_on(suite(1), suite(1, cases=1))
    assert report["log"].endswith("Verdict: pass. No real change in what could be compared.\n")


def test_an_estimate_that_fails_the_check_does_not_also_say_that_it_could_not_check():
    report = checked(suite(1), suite(1, prompt=2000, **ESTIMATED))
    assert report["verdict"] == "fail"
    assert "10 cases estimated, as there is no usable key" in report["comment"]
    assert "Could not check" not in report["comment"]


def test_an_estimated_crash_does_not_look_like_a_saving():
    b = suite(1, source="unchanged")
    b["c0"] = [agent_run(1, success=False, crash=KEY_ERROR, **ESTIMATED)] * 3
    comment = checked(suite(1), b)["comment"]
    assert "every run raises" in comment
    assert "Per suite run" not in comment


def test_runs_that_could_not_be_estimated_say_nothing_of_the_tools():
    blank = run(source="estimated", estimation=Estimation(reason="no-key", uncertainty=None))
    comment = checked(suite(1), dict.fromkeys(suite(1), (blank,)))["comment"]
    assert "Could not check: there is no key to run 10 changed cases\n" in comment
    assert "search" not in comment


def test_a_budget_that_an_estimate_exceeds_is_marked_as_an_estimate():
    report = checked(suite(1, 1), suite(1, 1, prompt=9000, **ESTIMATED), "--budget=tokens=5k")
    assert re.search(r"went over the tokens limit of 5,000, up to [\d,]+, by an est", report["log"])


def test_few_good_runs_do_not_block_a_suite_whose_spending_was_tested():
    a, b = suite(1, success=False), suite(2, success=False)
    a["c0"], b["c0"] = [agent_run(2)], [agent_run(8)]
    report = report_on(a, b, "--watch=tokens", "--fail-on=error,regression")
    [tokens] = [total for total in report["totals"] if total["name"] == "tokens"]
    assert tokens["evidence"] == "too few runs to tell"
    assert report["verdict"] == "pass"
