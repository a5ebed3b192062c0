"""The parts of the tokens, and the gate on their growth."""

import random

import pytest
from msgspec.structs import replace
from support.run_suites import (
    call,
    compared,
    concluded,
    conversation,
    run,
    tool_call,
    tripped,
    with_fixed_cache,
)

from agentdiff_action.analysis.attribution.attribute import attribute
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.model.run import RequestSizes, Step

SEARCH = ("search", 100)


def scripted(a, b, cases=10, runs=1):
    return [([run(a)] * runs, [run(b)] * runs)] * cases


def real_parts(cases, **inputs):
    parts = compared(cases, **inputs).parts
    return {(p.kind, p.name): p.size.change for p in parts if p.evidence == "real"}


def erratic(prompt):
    """Both sides take 2 to 12 turns, dealt so that neither takes more."""
    rng, cases = random.Random(1), []
    for _ in range(5):
        turns = [[rng.randint(2, 12) for _ in range(2)] for _ in "ab"]
        for a, b in (turns, turns[::-1]):
            runs_a = [run(conversation(*[SEARCH] * n)) for n in a]
            cases.append((runs_a, [run(conversation(*[SEARCH] * n, prompt=prompt)) for n in b]))
    return cases


def test_a_longer_prompt_shows_where_the_total_is_within_noise():
    conclusion = concluded(erratic(prompt=1060), fail_on="regression, growth")
    comparison = conclusion.comparison
    assert comparison.totals["tokens"].evidence == "within noise"
    assert [trip.gate for trip in conclusion.tripped] == ["growth"]
    assert {part.kind: part.evidence for part in comparison.parts} == {
        "opening-prompt": "real",
        "calls": "within noise",
        "output": "within noise",
        "tool-results": "within noise",
    }
    assert comparison.parts[0].size.interval == (60, 60)


@pytest.mark.parametrize(
    ("b", "part", "change"),
    [
        (conversation(SEARCH, SEARCH, prompt=1200), ("opening-prompt", ""), 200),
        (conversation(SEARCH, SEARCH, reply=70), ("output", ""), 50),
        (conversation(("Search", 400), ("Search", 400)), ("tool-results", "Search"), 300),
    ],
)
def test_one_part_explains_the_whole_of_its_change(b, part, change):
    a = conversation(SEARCH, SEARCH)
    assert real_parts(scripted(a, b)) == {part: change}
    assert compared(scripted(a, b)).growth.effect == pytest.approx(
        run(b).tokens / run(a).tokens - 1
    )


@pytest.mark.parametrize(
    ("prompt", "inputs", "grew", "trips"),
    [
        (1060, {}, True, True),
        (1012, {}, False, False),
        (1060, {"tolerance": "5%"}, False, False),
        (1060, {"tolerance": "latency=50%, tokens=100"}, True, True),
        (1060, {"tolerance": "tokens=1k"}, False, False),
        (1060, {"watch": "steps"}, True, False),
        (1060, {"watch": "cost"}, True, True),
        (900, {}, False, False),
    ],
)
def test_growth_must_pass_a_hundredth_and_the_tolerance(prompt, inputs, grew, trips):
    conclusion = concluded(erratic(prompt), fail_on="growth", **inputs)
    assert (conclusion.comparison.growth is not None, bool(conclusion.tripped)) == (grew, trips)


@pytest.mark.parametrize(("result", "share"), [(700, 0.4), (350, 1 / 6)])
def test_replies_that_are_not_sent_again_hide_none_of_a_larger_result(result, share):
    def steps(result):
        inputs = [1000 + turn * result for turn in range(3)]
        search = tool_call("search")
        return [call(inputs[0], 400), search, call(inputs[1], 400), search, call(inputs[2], 400)]

    conclusion = concluded(scripted(steps(100), steps(result)), fail_on="growth")
    comparison = conclusion.comparison
    [finding] = comparison.findings
    assert (finding.cause.name, finding.cause.each) == ("search", result - 100)
    assert finding.cause.tokens == 10 * 3 * (result - 100)
    assert comparison.growth.effect == pytest.approx(share)
    assert [trip.gate for trip in conclusion.tripped] == ["growth"]


def test_a_real_saving_repays_a_real_growth():
    cases = scripted(conversation(("search", 900)), conversation(SEARCH, prompt=1100))
    assert len(real_parts(cases)) == 2
    assert compared(cases).growth is None


@pytest.mark.parametrize(
    ("shorter", "outlook", "verdict"),
    [(0, "grows", "fail"), (3, "unclear", "inconclusive"), (9, "repaid", "pass")],
)
def test_fewer_turns_repay_a_growth_only_if_they_clearly_do(shorter, outlook, verdict):
    def case(turns):
        a, b = conversation(*[SEARCH] * 6), conversation(*[SEARCH] * turns, prompt=1100)
        return [run(a)], [run(b)]

    conclusion = concluded([case(3)] * shorter + [case(6)] * (20 - shorter), fail_on="growth")
    assert (conclusion.comparison.growth.outlook, conclusion.verdict) == (outlook, verdict)


@pytest.mark.parametrize(("is_cached", "verdict"), [(True, "pass"), (False, "fail")])
def test_growth_in_cost_prices_the_added_prompt_as_it_is_billed(is_cached, verdict):
    def priced(added):
        step = call(1000 + added, 200, "m")
        usage = replace(step.usage, cached_tokens=900 + (added if is_cached else 0))
        return [replace(step, usage=usage)]

    cases = scripted(priced(0), priced(200))
    inputs = {"prices": "m: {input: 1, cached: 0.1, output: 4}", "watch": "cost"}
    growth = compared(cases, **inputs).growth
    assert growth.measure == "cost"
    assert growth.effect == pytest.approx((20 if is_cached else 200) / 990)
    assert concluded(cases, fail_on="growth", tolerance="5%", **inputs).verdict == verdict


@pytest.mark.parametrize(
    ("changed", "cached", "kind", "dollars_a_million"),
    [
        pytest.param({"prompt": 1050}, 900, "opening-prompt", 3 * 50, id="after the breakpoint"),
        pytest.param({"prompt": 1050}, 950, "opening-prompt", 3 * 5, id="before it"),
        pytest.param({"result": 400}, 900, "tool-results", 3 * 300, id="in a result"),
    ],
)
def test_added_text_is_priced_by_its_place_and_the_cache_is_not_blamed(
    changed, cached, kind, dollars_a_million
):
    def steps(cached, prompt=1000, result=100):
        turns = conversation(*[("search", result)] * 2, prompt=prompt, model="m")
        return with_fixed_cache(turns, cached)

    cases = scripted(steps(900), steps(cached, **changed))
    found = compared(cases, prices="m: {input: 1, cached: 0.1, output: 4}", watch="cost")
    [cause], total = found.outcomes[0].causes, found.totals["cost"]
    assert (cause.kind, cause.cost_usd) == (kind, pytest.approx(dollars_a_million / 1e6))
    assert found.growth.effect == pytest.approx(total.b / total.a - 1)


def test_more_tokens_at_a_lower_cost_trip_only_if_tokens_are_watched():
    a, b = run(conversation(), cost_usd=0.05), run(conversation(prompt=1200), cost_usd=0.01)
    assert tripped([([a], [b])] * 10, fail_on="growth", watch="cost") == {}
    assert "growth" in tripped([([a], [b])] * 10, fail_on="growth", watch="cost, tokens")


def test_the_gate_names_only_the_cases_that_grew():
    prompts = [1000, 990, *range(1100, 1400, 20)]
    cases = [([run(conversation())], [run(conversation(prompt=prompt))]) for prompt in prompts]
    assert tripped(cases, fail_on="growth")["growth"] == tuple(f"c{n}" for n in range(16, 1, -1))


def rarely_called(*sizes):
    """Ten cases, the first few of which call a tool that returns these sizes on each side."""
    rare = [
        tuple([run(conversation(("rare", n))) for n in side] for side in case) for case in sizes
    ]
    return rare + scripted(conversation(SEARCH), conversation(SEARCH), 10 - len(rare), runs=2)


JUMP, SCATTER = ([840, 850], [1700, 1720]), ([300, 900], [1000, 1700])


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ([JUMP, JUMP], ("c0", "c1")),
        ([SCATTER, JUMP, JUMP], ("c1", "c2")),
        ([([840] * 3, [1700] * 3)], ("c0",)),
        ([JUMP], None),
        ([SCATTER, SCATTER], None),
        ([JUMP, JUMP, JUMP[::-1]], None),
    ],
)
def test_a_rare_tool_is_judged_by_results_that_jump(sizes, named):
    assert tripped(rarely_called(*sizes), fail_on="growth").get("growth") == named


def test_more_candidates_need_more_evidence():
    comparison = compared(scripted(conversation(), conversation(prompt=1200), cases=9))
    arguments = comparison.outcomes, comparison.rules, PriceList({}, [])
    assert attribute(*arguments, candidates=1).growth
    assert attribute(*arguments, candidates=5).growth is None


@pytest.mark.parametrize("tool_comes_first", [True, False])
@pytest.mark.parametrize(("sub_prompt", "sub_model"), [(300, ""), (5000, "small")])
def test_a_sub_agents_calls_are_no_tools_result(tool_comes_first, sub_prompt, sub_model):
    def steps(prompt, answer):
        inner = conversation(SEARCH, prompt=sub_prompt, model=sub_model)
        task = [tool_call("task"), *inner] if tool_comes_first else [*inner, tool_call("task")]
        return [call(prompt), *task, call(prompt + 20 + answer)]

    cases = scripted(steps(1000, 50), steps(1500, 80), cases=12)
    assert real_parts(cases) == {("opening-prompt", ""): 500, ("tool-results", "task"): 30}
    added = 2 * 500 + 30
    assert compared(cases).growth.effect == pytest.approx(added / run(steps(1000, 50)).tokens)


def test_a_trimmed_history_is_no_smaller_result():
    whole = conversation(*[("search", 2000)] * 4)
    trimmed = [*whole[:6], *conversation(("search", 2000), prompt=1300)]
    assert real_parts(scripted(whole, trimmed)) == {}


def test_a_failed_call_without_usage_changes_no_part():
    a = conversation(SEARCH)
    failure = Step(kind="model", failed=True)
    assert real_parts(scripted(a, [failure, *a[:2], failure, a[2]])) == {}


def test_without_usage_for_each_call_only_the_calls_are_tested():
    def bare(calls):
        return [run([Step(kind="model")] * calls, tokens=1000 * calls)]

    comparison = compared([(bare(4), bare(5))] * 10)
    assert [(part.kind, part.effect) for part in comparison.parts] == [("calls", 0.25)]


def test_a_failed_run_counts_for_the_prompt_and_not_for_the_calls():
    a = run(conversation(SEARCH, SEARCH), success=True)
    b = run(conversation(prompt=1200), success=False)
    assert real_parts([([a], [b])] * 10) == {("opening-prompt", ""): 200}


def test_the_requests_sizes_tell_one_turns_tools_apart():
    def steps(page_tokens):
        before = RequestSizes(instructions_chars=4000)
        results = {"search": 400, "fetch": 4 * page_tokens}
        after = replace(before, replies_chars=80, tool_results_chars=results)
        tools = [tool_call("search"), tool_call("fetch")]
        return [call(1000, request=before), *tools, call(1120 + page_tokens, request=after)]

    found = real_parts(scripted(steps(200), steps(900), cases=12))
    assert found == {("tool-results", "fetch"): pytest.approx(700)}


def test_hundreds_of_runs_of_one_case_give_a_narrow_interval():
    rng = random.Random(1)
    a, b = (
        [run(conversation(prompt=round(rng.gauss(usual, 50)))) for _ in range(300)]
        for usual in (1000, 1030)
    )
    low, high = compared([(a, b)]).parts[0].size.interval
    assert 0 < low < high
    assert high - low == pytest.approx(2 * 2.58 * 50 * (2 / 300) ** 0.5, rel=0.2)


def test_growth_in_too_few_runs_is_inconclusive():
    suite = scripted(conversation(), conversation(prompt=2000), cases=3)
    assert concluded(suite, fail_on="growth", watch="tokens").verdict == "inconclusive"


def test_a_growth_gate_with_no_measure_to_watch_says_so():
    suite = scripted(conversation(), conversation(prompt=2000))
    [(gate, passed)] = concluded(suite, fail_on="growth", watch="steps").idle_gates
    assert (gate, passed.needs) == ("growth", "watched-measure")
