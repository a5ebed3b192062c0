"""Usage from a cassette or a mock is estimated once the request has changed."""

import pytest
from msgspec.structs import replace

from agentdiff_action.analysis.estimates.stale import estimate_stale_usage
from agentdiff_action.model.cases import Case, RunSet
from agentdiff_action.model.run import Estimation, RequestSizes, Run, Step, Usage


def call(tokens, instructions, *, output=50, model="gpt-4.1", provider="", tools=0, turns=0, **use):
    usage = Usage(total_tokens=tokens + output, input_tokens=tokens, output_tokens=output, **use)
    sizes = RequestSizes(
        instructions_chars=instructions, tool_definitions_chars=tools, other_chars=turns
    )
    return Step(kind="model", name=model, usage=usage, request=sizes, provider=provider)


def run(*steps, **fields):
    tokens = sum(step.usage.total_tokens for step in steps)
    return Run(format="recorded", measuring_rules=1, steps=steps, tokens=tokens, **fields)


def estimated(baseline, candidate):
    baselines = baseline if isinstance(baseline, tuple) else (baseline,)
    case = Case(name="c", a=RunSet(runs=baselines), b=RunSet(runs=(candidate,)))
    [result] = estimate_stale_usage(case).b.runs
    return result


def test_a_longer_prompt_with_the_same_counts_is_scaled_by_its_size():
    result = estimated(run(call(1000, 4000)), run(call(1000, 10_000)))
    assert result.source == "estimated"
    assert result.estimation == Estimation(reason="stale-usage", uncertainty=0.5)
    assert result.steps[0].usage == Usage(total_tokens=2550, input_tokens=2500, output_tokens=50)
    assert result.tokens == 2550


@pytest.mark.parametrize(
    "candidate",
    [
        pytest.param(run(call(1000, 4040), call(1200, 4000, turns=800)), id="within one percent"),
        pytest.param(run(call(1100, 4400), call(1300, 4400, turns=800)), id="counts moved too"),
        pytest.param(run(call(1000, 4400), call(1301, 4400, turns=800)), id="one call by chance"),
    ],
)
def test_a_live_run_is_left_alone(candidate):
    assert estimated(run(call(1000, 4000), call(1200, 4000, turns=800)), candidate) == candidate


def test_a_run_is_left_alone_if_any_baseline_run_had_its_size_and_counts():
    candidate = run(call(1000, 5000))
    assert estimated((run(call(1000, 4000)), run(call(1000, 5000))), candidate) == candidate


def test_a_live_judge_does_not_hide_a_stale_agent():
    baseline = run(call(1000, 4000), call(300, 1200, model="gpt-4o"))
    result = estimated(baseline, run(call(1000, 8000), call(310, 1240, model="gpt-4o")))
    assert [step.usage.input_tokens for step in result.steps] == [2000, 310]


def test_calls_made_at_once_pair_in_any_order():
    result = estimated(
        run(call(1000, 4000), call(600, 2400)), run(call(600, 2400), call(1000, 8000))
    )
    assert [step.usage.input_tokens for step in result.steps] == [600, 2000]


@pytest.mark.parametrize("tokens", [10, 499, 2001])
def test_made_up_usage_is_not_scaled_and_not_recorded(tokens):
    result = estimated(run(call(tokens, 4000)), run(call(tokens, 8000), cost_usd=0.5))
    assert result.estimation == Estimation(
        reason="stale-usage", uncertainty=None, hindrance="implausible-usage"
    )
    assert (result.tokens, result.cost_usd, result.steps[0].usage) == (None, None, None)


def test_what_was_cached_grows_with_the_prompt():
    def conversation(instructions):
        first = call(2000, instructions, turns=400, cached_tokens=1900)
        return run(first, call(2200, instructions, turns=1200, cached_tokens=2000))

    result = estimated(conversation(7600), conversation(15_600))
    usages = [step.usage for step in result.steps]
    assert [(usage.cached_tokens, usage.fresh_tokens) for usage in usages] == [
        (3900, 100),
        (4000, 200),
    ]


@pytest.mark.parametrize(("instructions", "cached"), [(4480, 1024), (4120, None), (3600, 0)])
def test_a_prompt_that_shrinks_towards_the_caches_minimum(instructions, cached):
    def conversation(instructions):
        first = call(2047, instructions, cached_tokens=1920)
        return run(first, call(2147, instructions, turns=400, cached_tokens=1920))

    usage = estimated(conversation(8188), conversation(instructions)).steps[1].usage
    assert (usage and usage.cached_tokens) == cached


def test_a_cache_write_grows_with_the_prompt():
    def first_call(instructions):
        return run(call(2100, instructions, turns=400, cache_write_tokens=2000))

    usage = estimated(first_call(8000), first_call(12_000)).steps[0].usage
    assert (usage.cache_write_tokens, usage.fresh_tokens) == (3000, 100)


def test_a_stated_bill_moves_as_the_list_price_does():
    baseline = run(call(1000, 4000, output=0), cost_usd=0.01)
    candidate = replace(baseline, steps=(call(1000, 8000, output=0),))
    assert estimated(baseline, candidate).cost_usd == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        pytest.param(run(call(200, 800)), run(call(200, 1600)), id="a small request"),
        pytest.param(run(call(1000, 4000)), run(call(1000, 4000, tools=2000)), id="tools on"),
        pytest.param(run(call(1000, 2000, tools=2000)), run(call(1000, 2000)), id="tools off"),
        pytest.param(
            run(call(1000, 4000, provider="openrouter")),
            run(call(1000, 8000, provider="openrouter")),
            id="a gateway",
        ),
        pytest.param(
            run(call(1000, 4000), call(1900, 4000, turns=200)),
            run(call(1000, 8000), call(1900, 8000, turns=200)),
            id="reasoning sent back",
        ),
    ],
)
def test_the_range_is_wider_where_characters_predict_badly(baseline, candidate):
    assert estimated(baseline, candidate).estimation.uncertainty >= 0.9
