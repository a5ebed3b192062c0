"""Three or more agents."""

import itertools
import json
import random

import pytest
from support import Rendered, chat, cli, compare, full_comment, run_action, save
from support.billed import billed, call, run_file

from agentdiff_action import pipeline
from agentdiff_action.settings import Settings


def save_agent(label, make, cases=8, runs=3):
    """`make(case)` gives one run's fields."""
    rows = []
    for case, _ in itertools.product(range(cases), range(runs)):
        fields = {"sent": 1000, "model": "gpt-4o-mini"} | make(case)
        step = call(fields.pop("sent"), 100, fields.pop("model"))
        rows += run_file(step, case=f"c{case}", agent=label, **fields)["runs"]
    return save(f"runs/{label}/all.json", {"agentdiff_runs": 1, "runs": rows}).parent


def noisy(seed, scale=1.0, **fields):
    rng = random.Random(seed)
    return lambda case: {"sent": round(scale * 500 * (case + 1) * rng.uniform(0.9, 1.1)), **fields}


@pytest.fixture
def agents():
    return [
        save_agent("now", noisy(1)),
        save_agent("large", noisy(2, model="gpt-4o")),
        save_agent("lean", noisy(3, 0.5)),
        save_agent("twin", noisy(4, 0.5)),
    ]


def ranks(*arguments):
    return [(row["label"], row["rank"]) for row in compare(*arguments)["ranking"]]


def test_equal_agents_share_a_rank_whatever_the_order_of_the_candidates(agents):
    found = ranks(*agents)
    assert dict(found) == {"lean": 1, "twin": 1, "now": 3, "large": 4}
    for candidates in itertools.permutations(agents[1:]):
        assert ranks(agents[0], *candidates) == found


def test_each_candidate_is_compared_as_b_is_and_the_best_fills_the_released_fields(agents):
    report = compare(*agents)
    assert [each["label_b"] for each in report["comparisons"]] == ["large", "lean", "twin"]
    assert report["label_b"] == report["ranking"][0]["label"]
    alone = compare(*agents[:2], "--label-a", "now", "--label-b", "large")
    assert report["comparisons"][0]["cases"] == alone["cases"]
    tokens = next(total for total in report["totals"] if total["name"] == "tokens")
    assert report["ranking"][0]["totals"]["tokens"] == tokens["b"]


def test_a_gate_trips_if_it_trips_for_any_candidate(agents):
    done = cli("compare", *agents, "--watch", "cost", "--fail-on", "regression")
    assert done.exit_code == 1
    assert "large costs 1,559% more" in done.stderr


def test_a_cheap_agent_that_crashes_ranks_last(agents):
    crashing = save_agent("crashing", lambda case: {"sent": 10, "finished": case > 1})
    dead = save_agent("dead", lambda _: {"sent": 1, "finished": False})
    assert ranks(agents[0], dead, crashing, agents[1])[2:] == [("crashing", 3), ("dead", 4)]


def test_an_ungraded_agent_hides_no_failure_and_wins_nothing():
    sides = [
        save_agent("now", lambda _: {"success": True}),
        save_agent("cheap", lambda case: {"sent": 100, "success": case < 2}),
        save_agent("silent", lambda _: {"sent": 10}),
    ]
    assert ranks(*sides) == [("now", 1), ("cheap", 2), ("silent", 3)]


def test_an_ungraded_agent_shares_no_rank_with_the_graded():
    sides = [
        save_agent("now", lambda _: {"success": True}),
        save_agent("costly", lambda _: {"sent": 5000, "success": True}),
        save_agent("silent", lambda _: {}),
    ]
    assert ranks(*sides) == [("now", 1), ("costly", 2), ("silent", 3)]


def test_a_real_change_from_the_baseline_is_a_change_of_rank():
    sides = [
        save_agent(label, lambda _, sent=sent: {"sent": sent}, cases=7, runs=1)
        for label, sent in (("now", 1000), ("copy", 1000), ("costly", 2000))
    ]
    report = compare(*sides, "--watch", "cost", "--fail-on", "regression")
    assert report["comparisons"][1]["regressions"] == ["cost"]
    assert [(row["label"], row["rank"]) for row in report["ranking"]] == [
        ("copy", 1),
        ("now", 1),
        ("costly", 3),
    ]


def test_a_lead_that_may_be_luck_is_called_so(agents):
    unlucky = save_agent("unlucky", lambda case: {"sent": 10, "finished": case > 0}, runs=1)
    comment = full_comment(agents[0], agents[1], unlucky)
    assert "now ranks first" in comment
    assert "The lead of now over unlucky in bad runs is within noise, and its cost is" in comment


def test_every_candidates_warnings_reach_the_comment(agents):
    own = save_agent("own", noisy(5, 5, model="our-own"))
    comment = full_comment(agents[0], agents[2], own, "--watch", "cost")
    assert "no price for `our-own`" in comment


def test_weak_agents_do_not_take_the_costs_from_the_others(agents):
    odd = save_agent("odd", lambda case: {"finished": case % 2 == 1})
    even = save_agent("even", lambda case: {"finished": case % 2 == 0})
    assert ranks(*agents[:3], odd, even)[:3] == [("lean", 1), ("now", 2), ("large", 3)]
    assert "by cost of all runs, bad ones too" in full_comment(*agents[:3], odd, even)


def test_if_one_agent_has_no_cost_all_go_by_tokens(agents):
    own = save_agent("own", noisy(5, 2, model="our-own"))
    assert dict(ranks(*agents[:2], own)) == {"now": 1, "large": 1, "own": 3}


def test_only_the_cases_that_all_have_count(agents):
    few = save_agent("few", noisy(5, 2), cases=4)
    assert ranks(agents[0], agents[2], few)[-1] == ("few", 3)
    assert "over the 4 of 8 cases that all have" in full_comment(agents[0], agents[2], few)


def test_one_file_of_several_agents_needs_no_list(agents):
    assert cli("snapshot", "runs", "all.json").exit_code == 0
    assert dict(ranks("all.json")) == dict(ranks(*agents))
    picked = ranks("all.json#now", "all.json#large", "all.json#lean")
    assert picked == [("lean", 1), ("now", 2), ("large", 3)]
    assert compare("all.json#now", "all.json#lean")["label_b"] == "lean"


def test_the_action_takes_labels_and_gives_the_best(agents, github):
    listed = "current: runs/now\n'@kim': runs/lean\n4.1: runs/large\n"
    run = run_action(github, {"agent-a": "", "agent-b": "", "agents": listed})
    assert (run.status, run.outputs["best"]) == (0, "@kim")
    body = github.comments[0]["body"]
    assert body.splitlines()[1] == "### `@kim` ranks first among 3 agents"
    rows = Rendered(body).tables[0]
    assert [row[:2] for row in rows[1:]] == [
        ["1", "@kim"],
        ["2", "current (baseline)"],
        ["3", "4.1"],
    ]


def test_single_files_are_ranked_with_a_word_on_quotes():
    files = [save(f"{n}.json", billed(prompt=prompt)) for n, prompt in enumerate((900, 100, 500))]
    done = cli("compare", *files, "--output", "json")
    assert json.loads(done.stdout)["ranking"][0]["label"] == "1.json"
    assert "put it in quotes" in done.stderr


@pytest.mark.parametrize(
    ("listed", "fault"),
    [
        ("x: a.json", "only one"),
        ("x: a.json\nx: a.json", "given twice"),
        ("x: a.json\ny: gone", "'gone' matches no"),
        ("- a.json\n- a.json", "each agent's label"),
        ("a.json", "holds one agent"),
    ],
)
def test_a_wrong_list_says_what_to_write(listed, fault):
    save("a.json", chat())
    done = cli("compare", "--agents", listed)
    assert done.exit_code == 2
    assert fault in done.stderr


def standings(*folders):
    listed = "\n".join(f"{folder.name}: {folder}" for folder in folders)
    ranking = pipeline.compare(Settings.parse({"agents": listed})).conclusion.ranking
    return ranking, {standing.label: standing for standing in ranking.standings}


@pytest.mark.parametrize("second", [{"success": True}, {}])
def test_an_agent_that_states_no_success_has_no_bad_runs_and_is_not_unbeaten(second):
    _, found = standings(
        save_agent("now", lambda case: {"success": case > 1}),
        save_agent("second", lambda _: second),
        save_agent("silent", lambda _: {"sent": 10}),
    )
    assert found["now"].totals["bad-runs"] == 0.25
    assert "bad-runs" not in found["silent"].totals
    assert not found["silent"].unbeaten


def test_agents_that_cannot_be_told_apart_do_not_beat_each_other():
    scales = {"now": 1, "lean": 0.5, "twin": 0.5}
    folders = [
        save_agent(label, noisy(seed, scale, success=True))
        for seed, (label, scale) in enumerate(scales.items())
    ]
    _, found = standings(*folders)
    assert {label for label, standing in found.items() if standing.unbeaten} == {"lean", "twin"}


def test_the_one_agent_that_states_success_has_no_rival_to_be_unbeaten_by(agents):
    _, found = standings(*agents[:2], save_agent("graded", noisy(5, success=True)))
    assert not any(standing.unbeaten for standing in found.values())


def test_each_total_says_how_many_cases_it_covers(agents):
    flaky = save_agent("flaky", lambda case: {"finished": case > 2})
    ranking, _ = standings(*agents[:2], flaky)
    assert (ranking.cases, ranking.cases_by_measure["cost"]) == (8, 5)
    assert "by cost in the 5 of them where each has a good run" in full_comment(*agents[:2], flaky)
