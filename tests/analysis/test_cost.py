"""What a run costs. Each right answer is worked out from the provider's list prices."""

import pytest
from support import chat, cli, compare, save, save_suite
from support.billed import billed, call, run_file
from support.exchanges import har
from support.vendor_quirks import Quirk, cached

REPEATS = "a/{case}/*.json", "b/{case}/*.json"
DAY_MS = 86_400_000


def cost_of(run, *options):
    path = save("run.json", run)
    return compare(path, path, *options)["cases"][0]["b"]["cost_usd"]


def total(report, name):
    return next(total for total in report["other_totals"] if total["name"] == name)


@pytest.mark.parametrize(
    ("step", "dollars_a_million"),
    [
        (call(1000, 100), 1000 * 0.15 + 100 * 0.60),
        (call(1000, 100, "openai/gpt-4o", cached_tokens=600), 400 * 2.5 + 600 * 1.25 + 100 * 10),
        (
            call(
                1000,
                100,
                "claude-haiku-4-5-20251001",
                cached_tokens=500,
                cache_write_tokens=400,
                cache_write_1h_tokens=300,
            ),
            100 * 1 + 500 * 0.1 + 100 * 1.25 + 300 * 2 + 100 * 5,
        ),
        (call(1000, 100, "gpt-5", service_tier="flex"), 1000 * 0.625 + 100 * 5),
        (call(1000, 100, "gpt-5", service_tier="priority"), 1000 * 2.5 + 100 * 20),
        (call(1000, 100, "claude-haiku-4-5", service_tier="batch"), 1000 * 0.5 + 100 * 2.5),
        (call(1000, 100, "gpt-5", service_tier="fast"), 1000 * 2.5 + 100 * 20),
        (call(1000, 100, "claude-opus-4-8", service_tier="fast"), 1000 * 10 + 100 * 50),
        (call(1000, 100, "groq/openai/gpt-oss-120b", step={"provider": "groq"}), 150 + 60),
        (call(200_000, 100, "claude-sonnet-4-5"), 200_000 * 3 + 100 * 15),
        (call(200_001, 100, "claude-sonnet-4-5"), 200_001 * 6 + 100 * 22.5),
        (call(1000, 100, "openai:chat:gpt-4o"), 1000 * 2.5 + 100 * 10),
        (call(1000, 100, "projects/p/publishers/google/models/gemini-2.5-flash"), 550),
        (call(1000, 100, "models/gemini-2.5-flash"), 1000 * 0.3 + 100 * 2.5),
        (call(1000, 100, "us.anthropic.claude-haiku-4-5-20251001-v1:0"), 1000 * 1.1 + 100 * 5.5),
        (call(1000, 100, "groq/llama-3.3-70b-versatile"), 1000 * 0.59 + 100 * 0.79),
        (
            call(1000, 100, "llama-3.3-70b-versatile", step={"provider": "groq.chat"}),
            1000 * 0.59 + 100 * 0.79,
        ),
        (call(1000, 100, step={"provider": "azure.ai.openai"}), 1000 * 0.15 + 100 * 0.60),
    ],
)
def test_each_kind_of_token_has_its_providers_price(step, dollars_a_million):
    assert cost_of(run_file(step)) == pytest.approx(dollars_a_million / 1e6)


@pytest.mark.parametrize(
    "step",
    [
        call(1000, 100, "ollama/deepseek-r1"),
        call(1000, 100, "deepseek-r1:8b"),
        call(1000, 100, "groq/gpt-4o"),
        call(1000, 100, "deepseek-chat", step={"provider": "alibaba"}),
        call(1000, 100, "mistral-small", step={"provider": "ollama"}),
        call(1000, 100, "openai/gpt-oss-120b"),
        call(1000, 100, "our-own-model"),
    ],
    ids=lambda step: step["name"],
)
def test_no_other_providers_price_is_taken_and_the_model_is_named(step):
    report = compare(save("a.json", run_file(call(9, 9))), save("b.json", run_file(step)))
    assert report["other_totals"] == []
    assert any(f"no price for `{step['name']}" in note for note in report["notes"])


@pytest.mark.parametrize(("tier", "factor"), [("flex", 0.5), ("batch", 0.5), ("priority", 2)])
def test_a_tier_counts_in_a_run_that_is_older_than_its_listing(tier, factor):
    in_2025 = {"end_ms": 1_760_000_000_000}
    run = run_file(call(1000, 100, "gpt-5", service_tier=tier, step=in_2025))
    assert cost_of(run) == pytest.approx(factor * (1000 * 1.25 + 100 * 10) / 1e6)


def iterated(kind, sent, received, **more):
    own = {"input_tokens": 30_000, "output_tokens": 100}
    other = {"type": kind, "input_tokens": sent, "output_tokens": received, **more}
    usage = own | {"iterations": [other, {"type": "message", **own}]}
    reply = {"role": "assistant", "content": "Done.", "model": "claude-sonnet-4-5", "usage": usage}
    return {"messages": [{"role": "user", "content": "Do it."}, reply]}


@pytest.mark.parametrize(
    ("run", "dollars_a_million"),
    [
        (iterated("advisor_message", 1000, 200, model="claude-opus-4-5"), 1000 * 5 + 200 * 25),
        # Together they pass 200,000 tokens, but neither is a long prompt.
        (iterated("compaction", 180_000, 200), 180_000 * 3 + 200 * 15),
    ],
)
def test_each_iteration_of_a_call_is_billed_by_itself(run, dollars_a_million):
    by_hand = pytest.approx((dollars_a_million + 30_000 * 3 + 100 * 15) / 1e6)
    assert cost_of(run) == by_hand
    cli("snapshot", "run.json", "runs.json")
    assert compare("runs.json", "runs.json")["cases"][0]["b"]["cost_usd"] == by_hand


def test_an_advisor_without_a_price_is_named():
    path = save("run.json", iterated("advisor_message", 1000, 200, model="sage"))
    assert any("no price for `sage`" in note for note in compare(path, path)["notes"])


def test_both_sides_are_priced_on_one_date():
    """o3's price fell by four fifths on 10 June 2025."""
    june_1_2025_ms = 1_748_736_000_000
    before, after = (
        run_file(call(1000, 100, "o3", step={"end_ms": june_1_2025_ms + days * DAY_MS}))
        for days in (0, 30)
    )
    assert cost_of(before) == pytest.approx(5 * cost_of(after))
    report = compare(save("a.json", before), save("b.json", after))
    assert (total(report, "cost")["change"], report["causes"]) == (0, [])


@pytest.mark.parametrize(
    "prices",
    [
        "my-model: {input: 0.2, cached: 0.02, output: 0.8}",
        "My-Model:\n  input: $0.20\n  cached: .02\n  output: 0.8 USD\n",
        "prices.yml",
    ],
)
def test_own_prices_add_a_model(prices):
    save("prices.yml", "\ufeffmy-model:\r\n  input: 0.2\r\n  cached: 0.02\r\n  output: 0.8\r\n")
    run = run_file(call(1000, 100, "ollama/my-model-2026-01-31", cached_tokens=500))
    assert cost_of(run, "--prices", prices) == pytest.approx((100 + 10 + 80) / 1e6)


@pytest.mark.parametrize(
    ("typed", "model", "matches"),
    [
        ("gpt-4o", "openai:gpt-4o", True),
        ("openai/gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4", "gpt-4-0613", True),
        ("gemini-2.0-flash", "gemini-2.0-flash-001", True),
        ("meta-llama/Llama-3", "together_ai/meta-llama/Llama-3", True),
        ("claude-haiku-4-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0", True),
        ("llama3.3:70b", "ollama:llama3.3:70b", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("azure/gpt-4o", "gpt-4o", False),
        ("openai/gpt-4o", "azure/gpt-4o", False),
    ],
)
def test_own_prices_match_a_name_with_its_provider_or_its_version(typed, model, matches):
    prices = f"{typed}: {{input: 1000, output: 0}}"
    assert (cost_of(run_file(call(1000, 100, model)), "--prices", prices) == 1) == matches


def test_own_prices_override_list_prices_and_may_be_nothing():
    assert cost_of(billed(), "--prices", "gpt-4o-mini: {input: 0, output: 0}") == 0


@pytest.mark.parametrize(
    ("prices", "fault"),
    [
        ("m: {input: 0,2, output: 1}", "with a point"),
        ("m: {input: 2e-7, output: 1}", "a million tokens"),
        ("m: {input: -1, output: 1}", "'-1' is not allowed"),
        ("m: {input: 1}", "no output price"),
        ("m: {input: 1, outptu: 1}", "'outptu' is not allowed"),
        ("m: 3", "such as"),
        ("m: {input: 1, output: 1}\nm: {input: 2, output: 2}", "line 2: 'm' is given twice"),
        ("m: {input: 1, output: 1}\nM: {input: 2, output: 2}", "line 2: 'M' is given twice"),
        ("m: {input: 1, output: 1, cache-write: 1, cache_write: 2}", "given twice"),
        ("m: {input:1, output:2}", "a space after the colon"),
        ("gone.yml", "is not a file"),
    ],
)
def test_wrong_prices_say_what_to_write(prices, fault):
    path = save("run.json", billed())
    done = cli("compare", path, path, "--prices", prices)
    assert done.exit_code == 2
    assert fault in done.stderr


def test_a_stated_cost_stands_and_an_estimate_is_labelled():
    stated = run_file(call(1000, 100), cost_usd=0.25)
    assert cost_of(stated) == 0.25
    path = save("sdk.json", run_file(call(1000, 100), cost_usd=0.25, cost_basis="sdk-estimate"))
    assert "Cost (SDK's estimate) per suite run: $0.25" in cli("compare", path, path).stdout


def test_cost_and_score_are_tested_and_never_vote():
    save_suite({f"c{n}": (billed(score=0.9), billed(model="gpt-4o", score=0.4)) for n in range(10)})
    report = compare("a", "b")
    assert (report["ties"], report["regressions"]) == (10, [])
    assert [total["name"] for total in report["totals"]] == [
        "steps",
        "wasted",
        "tokens",
        "bad-runs",
    ]
    assert [(t["name"], t["evidence"]) for t in report["other_totals"]] == [
        ("cost", "real"),
        ("score", "real"),
    ]
    assert compare("a", "b", "--watch", "cost, score")["regressions"] == ["cost", "score"]
    assert compare("b", "a", "--watch", "cost, score")["regressions"] == []


def test_a_suite_run_spends_the_mean_of_all_runs_though_the_medians_hide_it():
    def run(cost_usd, success=True):
        steps = call(1000, 100, cached_tokens=250)
        return run_file(steps, cost_usd=cost_usd, success=success)

    save_suite({"x": ([run(1)] * 3, [run(1), run(1), run(10, success=False)])})
    report = compare(*REPEATS)
    assert total(report, "cost")["change"] == 0
    spent = report["spending"]["b"]
    assert (spent["cost_usd"], spent["cost_per_success_usd"], spent["cached_share"]) == (4, 6, 0.25)
    assert "$1.00 → $4.00 (+300%" in cli("compare", *REPEATS).stdout


def test_a_rise_that_only_the_failed_runs_show_reaches_the_headline():
    good = billed(success=True)
    a, b = ([good, good, billed(prompt=size, success=False)] for size in (1000, 30_000))
    save_suite({f"c{n}": (a, b) for n in range(10)})
    assert "costs 895% more" in compare(*REPEATS)["headline"]


def test_a_stated_cost_against_list_prices_gets_a_note():
    a, b = run_file(call(1000, 100), cost_usd=0.25), run_file(call(1000, 100))
    notes = compare(save("a.json", a), save("b.json", b))["notes"]
    assert any("the other's is from list prices" in note for note in notes)


def test_without_success_there_is_no_cost_per_success():
    save_suite({"x": (billed(), billed()), "y": (chat(), chat())})
    assert compare("a", "b")["spending"]["a"]["cost_per_success_usd"] is None


@pytest.mark.parametrize("prompt_tokens", [320, 634], ids=["left out", "included"])
def test_a_cache_that_one_side_shows_left_out_of_the_prompt_is_no_saving(prompt_tokens):
    a, b = (har(Quirk([cached(sent, 314)], {}).exchanges(False)) for sent in (310, prompt_tokens))
    case = compare(save("a.har", a), save("b.har", b))["cases"][0]
    assert (case["a"]["tokens"], case["b"]["tokens"]) == (634, 644)
    assert case["b"]["cost_usd"] - case["a"]["cost_usd"] == pytest.approx(10 * 2.5 / 1e6)
