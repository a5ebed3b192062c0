"""Where a change in tokens and in cost comes from."""

import json
import random
from collections import Counter

import pytest
from support import chat, cli, compare, full_comment, save, save_suite
from support.billed import billed, call, recorded, run_file

from agentdiff_action import BenchmarkCase, pipeline, run_benchmark
from agentdiff_action.settings import Settings

REPEATS = "a/{case}/*.json", "b/{case}/*.json"
PATH = "search", "read", "search"


def causes(a, b):
    found = compare(save("a.json", a), save("b.json", b))["causes"]
    return [(cause["kind"], cause["name"], cause["tokens"]) for cause in found]


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        (billed(*PATH), []),
        (billed(*PATH, prompt=1210), [("opening-prompt", None, 4 * 210)]),
        (billed(*PATH, results={"read": 600}), [("tool-results", "read", 2 * 500)]),
        (billed(*PATH, reply=50), [("output", None, (4 + 3 + 2 + 1) * 30)]),
        (billed(*PATH, "read"), [("calls", None, 1500)]),
        (billed(*PATH, model="gpt-4o"), [("price", "gpt-4o", 0)]),
        (billed(*PATH, cache=True), [("cache", None, 0)]),
    ],
)
def test_one_change_has_one_cause(b, expected):
    assert causes(billed(*PATH), b) == expected


@pytest.mark.parametrize(
    ("b", "cause"),
    [
        (recorded(*PATH, instructions=2800), ("instructions", None, 4 * 200)),
        (recorded(*PATH, definitions=1200), ("tool-definitions", None, 4 * 100)),
        (recorded(*PATH, results={"read": 2400}), ("tool-results", "read", 2 * 500)),
    ],
)
def test_requests_tell_the_parts_of_the_opening_prompt_apart(b, cause):
    assert causes(recorded(*PATH), b) == [cause]


def test_a_result_that_packs_densely_is_not_blamed_on_the_instructions():
    a, b = (recorded("sql", results={"sql": size}, chars_per_token=2) for size in (400, 8000))
    assert causes(a, b) == [("tool-results", "sql", 3800)]


def test_a_part_whose_text_kept_its_size_is_not_blamed():
    def run(tokens, instructions_chars):  # the provider adds 300 tokens of its own
        sizes = {"instructions_chars": instructions_chars, "tool_definitions_chars": 800}
        return run_file(call(tokens, 20, step={"request": sizes}))

    assert causes(run(600, 400), run(800, 1200)) == [("instructions", None, 200)]


def test_where_only_one_side_holds_requests_both_go_by_growth():
    assert causes(billed("a", prompt=620), recorded("a")) == [("opening-prompt", None, 200)]


def inputs(*listed):
    """A number is a model call's input, a pair adds its model, and a word is a tool."""

    def step(each):
        match each:
            case str(tool):
                return {"kind": "tool", "name": tool}
            case (sent, model):
                return call(sent, 20, model)
        return call(each, 20)

    return run_file(*map(step, listed))


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        pytest.param(
            (1000, "ask", 3000, "sql", 3120, 1120),
            (1000, "ask", 4000, "sql", 4120, 1120),
            ("opening-prompt", None, 2000),
            id="a larger sub-agent's prompt",
        ),
        pytest.param(
            (1000, "ask", 300, "sql", 420, 1120),
            (1000, "ask", 300, "sql", 820, 1120),
            ("tool-results", "sql", 400),
            id="a sub-agent's result",
        ),
        pytest.param(
            (1000, "ask", 3000, "sql", 3120, 1120),
            (1500, "ask", 3000, "sql", 3120, 1620),
            ("opening-prompt", None, 1000),
            id="the parent's prompt",
        ),
        pytest.param(
            (100, 1000, "sql", 1120),
            (100, 1500, "sql", 1620),
            ("opening-prompt", None, 1000),
            id="the prompt after a router",
        ),
        pytest.param(
            (1000, "sql", 1120), (100, 1000, "sql", 1120), ("calls", None, 120), id="guard"
        ),
        pytest.param(
            (1000, (1000, "gpt-4o")),
            (3000, (1000, "gpt-4o")),
            ("opening-prompt", None, 2000),
            id="one of two models",
        ),
    ],
)
def test_one_conversation_is_not_blamed_for_another(a, b, cause):
    assert causes(inputs(*a), inputs(*b)) == [cause]


@pytest.mark.parametrize(
    ("reply", "result", "cause"),
    [
        (500, 400, ("tool-results", "sql", 300)),
        (500, 2000, ("tool-results", "sql", 1900)),
        (20, 100, ("output", None, -480)),
    ],
)
def test_reasoning_that_is_not_sent_again_is_not_mistaken_for_a_result(reply, result, cause):
    def run(reply, result):  # 20 tokens of the reply are the tool's call
        return run_file(call(1000, reply), {"kind": "tool", "name": "sql"}, call(1020 + result, 20))

    assert causes(run(500, 100), run(reply, result)) == [cause]


def test_growth_sees_the_prompt_behind_a_router():
    a, b = inputs(100, 1000, "sql", 1120), inputs(100, 1500, "sql", 1620)
    for side, run in (("a", a), ("b", b)):
        runs = [run["runs"][0] | {"case": f"c{n}"} for n in range(10)]
        save(f"{side}.json", run | {"runs": runs})
    assert cli("compare", "a.json", "b.json", "--fail-on", "growth").exit_code == 1


def test_cache_writes_that_nothing_reads_are_not_called_a_broken_cache():
    a, b = (call(1000, 20, "claude-haiku-4-5", cache_write_tokens=n) for n in (0, 1000))
    shown = cli("compare", save("a.json", run_file(a)), save("b.json", run_file(b))).stdout
    assert "more of the input is written to the cache" in shown
    assert "timestamp" not in shown


def test_another_model_costs_what_its_list_prices_say():
    report = compare(save("a.json", billed("a")), save("b.json", billed("a", model="gpt-4o")))
    by_hand = (2120 * (2.50 - 0.15) + 40 * (10 - 0.60)) / 1e6
    assert report["causes"][0]["cost_usd"] == pytest.approx(by_hand)


def test_a_larger_result_is_not_mistaken_for_a_broken_cache():
    a, b = (billed(*PATH, cache=True, results={"search": size}) for size in (100, 5000))
    [cause] = compare(save("a.json", a), save("b.json", b))["causes"]
    # Each of the two results is sent fresh once, and the first is then cached twice.
    assert cause["cost_usd"] == pytest.approx(4900 * (2 * 0.15 + 2 * 0.075) / 1e6)


@pytest.mark.parametrize(
    ("stated", "by_hand"),
    [
        pytest.param((0.0162, 0.0237), 0.0075, id="a hundred times the list prices"),
        pytest.param((0.000081, 0.0001185), 0.0000375, id="half of them"),
        pytest.param((0.010162, 0.010237), 0.000075, id="a fee on top of them"),
    ],
)
def test_a_stated_cost_is_explained_at_its_own_rates(stated, by_hand):
    a = run_file(call(1000, 20), cost_usd=stated[0])
    b = run_file(call(1500, 20), cost_usd=stated[1])
    [cause] = compare(save("a.json", a), save("b.json", b))["causes"]
    assert (cause["kind"], cause["cost_usd"]) == ("opening-prompt", pytest.approx(by_hand))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        pytest.param((1000, "sql", 1520), (1000, "sql", "sql", 2020), id="more often"),
        pytest.param((1000, "x", 1030, "sql", 1550), (1000, "sql", 1520, "x", 1550), id="earlier"),
        pytest.param((1000, "x", 1030), (1000, "sql", 1520), id="new"),
    ],
)
def test_results_that_kept_their_size_are_not_said_to_have_grown(a, b):
    said = compare(save("a.json", inputs(*a)), save("b.json", inputs(*b)))["headline"]
    assert said.endswith("more tokens go to results of `sql`")


def test_a_cause_names_its_cases_whether_they_have_a_cost_or_not():
    models = {"x": "gpt-4o-mini", "y": "our-own-model"}
    save_suite({n: (billed(model=m), billed(model=m, prompt=1500)) for n, m in models.items()})
    [cause] = pipeline.compare(Settings.parse({"agent-a": "a", "agent-b": "b"})).comparison.causes
    assert (cause.tokens, cause.cost_usd, cause.cases) == (1000, 0.000075, ("x", "y"))


def test_without_usage_for_each_call_nothing_is_blamed():
    assert causes(chat("a"), chat("a", tokens=500)) == [("other", None, 400)]


def random_run(rng, with_requests):
    """Histories shrink as well as grow, and some calls fail or are another model's."""
    steps, sent = [], rng.randint(50, 900)
    for _ in range(rng.randint(1, 6)):
        cached = rng.choice([0, rng.randint(0, sent)])
        written = rng.choice([0, rng.randint(0, sent - cached)])
        sizes = {"instructions_chars": rng.choice([0, 300, 900]), "replies_chars": len(steps) * 9}
        sizes["tool_results_chars"] = {s["name"]: 70 for s in steps if s["kind"] == "tool"}
        model = rng.choice(["gpt-4o-mini", "gpt-4o-mini", "claude-haiku-4-5"])
        step = {"request": sizes} if with_requests else {}
        usage = {"cached_tokens": cached, "cache_write_tokens": written}
        steps.append(call(sent, rng.randint(0, 80), model, step=step, **usage))
        steps += [{"kind": "tool", "name": name} for name in rng.sample("pqr", rng.randint(0, 2))]
        steps += [{"kind": "model", "failed": True}] if rng.random() < 0.1 else []
        sent = max(1, sent + rng.randint(-300, 900))
    stated = {"cost_usd": rng.random() / 100} if rng.random() < 0.15 else {}
    return run_file(*steps, finished=rng.random() > 0.1, **stated)["runs"][0]


def random_side(rng):
    with_requests = rng.random() < 0.6
    runs = [random_run(rng, with_requests) for _ in range(rng.randint(1, 4))]
    return {"agentdiff_runs": 1, "runs": runs}


def amounts(holder, key):
    """By kind and tool. The model that `price` names is B's, so it differs between the ways."""
    found = Counter()
    for cause in holder["causes"]:
        found[cause["kind"], cause["kind"] != "price" and cause["name"]] += cause[key]
    return {name: amount for name, amount in found.items() if abs(amount) > 1e-8}


@pytest.mark.parametrize("seed", range(40))
def test_causes_add_up_to_the_change_and_swapping_the_sides_negates_them(seed):
    rng = random.Random(seed)
    sides = [(random_side(rng), random_side(rng)) for _ in range(6)]
    report, swapped = (
        json.loads(
            run_benchmark(BenchmarkCase(str(n), *s[::way]) for n, s in enumerate(sides)).to_json()
        )
        for way in (1, -1)
    )
    totals = {total["name"]: total for total in report["totals"] + report["other_totals"]}
    for key, name in (("tokens", "tokens"), ("cost_usd", "cost")):
        changes = [case["b"][key] - case["a"][key] for case in report["cases"]]
        changes.append(totals[name]["b"] - totals[name]["a"])
        holders = [*report["cases"], report], [*swapped["cases"], swapped]
        for change, ours, theirs in zip(changes, *holders, strict=True):
            assert sum(cause[key] for cause in ours["causes"]) == pytest.approx(change, abs=2e-8)
            negated = {cause: -amount for cause, amount in amounts(theirs, key).items()}
            assert amounts(ours, key) == pytest.approx(negated, abs=2e-8)


def test_the_comment_and_the_log_give_the_cause_the_cases_and_a_next_step():
    same, larger = billed("read"), billed("search", results={"search": 900})
    cases = {f"find-{n}": ([billed("search")] * 3, [larger] * 3) for n in range(4)}
    save_suite(cases | {"untouched": ([same] * 3, [same] * 3)})
    for report in (full_comment(*REPEATS), cli("compare", *REPEATS).stdout):
        [line] = [line for line in report.splitlines() if line.startswith("- Results of")]
        assert "+3,200 tokens and +$0.00048 per suite run" in line
        assert "`search` grew by 800 tokens each" in report
        assert "in 4 cases" in line
        assert "return less" in line
    report = compare(*REPEATS, "--fail-on", "regression,growth")
    assert report["cases"][-1]["causes"] == []
    assert [trip["condition"] for trip in report["tripped"]] == ["regression", "growth"]
    assert "untouched" not in json.dumps(report["tripped"])


def test_a_steady_change_in_a_tool_that_one_case_calls_is_named():
    cases = {name: ([billed("read")] * 3, [billed("read")] * 3) for name in "xyz"}
    cases["docs"] = ([billed("search")] * 3, [billed("search", results={"search": 900})] * 3)
    save_suite(cases)
    assert "`search` grew by 800 tokens" in compare(*REPEATS)["headline"]


def test_a_small_real_cause_is_not_given_as_the_reason_for_a_large_change():
    cases = {f"c{n}": ([billed("a")] * 3, [billed("a", prompt=1100)] * 3) for n in range(8)}
    cases["wild"] = ([billed("sql")] * 3, [billed("sql", prompt=1100, results={"sql": 30100})] * 3)
    save_suite(cases)
    reason = compare(*REPEATS)["headline"].partition(": ")[2]
    assert reason.startswith("results of `sql` grew by 30,000 tokens")


def test_a_broken_cache_is_named_though_every_case_ties():
    save_suite({n: ([billed(*PATH, cache=True)] * 3, [billed(*PATH)] * 3) for n in "wxyz"})
    report = compare(*REPEATS)
    assert report["ties"] == 4
    assert report["headline"] == "B costs 50% more: less of the input comes from the cache"
    assert "such as a timestamp" in full_comment(*REPEATS)


def test_a_tool_that_only_one_side_calls_gets_a_line():
    save_suite({n: (chat("read", "old"), chat("read", "grep")) for n in "xy"})
    save_suite({"z": (chat("read"), chat("read", "rare"))})
    assert compare("a", "b")["tools_only_in"] == {"a": ["old"], "b": ["grep"]}
    assert "B calls `grep` in most cases, and A never does." in full_comment("a", "b")
