"""Budgets and tolerances, as people type them."""

import pytest

from agentdiff_action.settings import Settings


def parsed(name, text):
    return getattr(Settings.parse({"agent-a": "a", "agent-b": "b", name: text}), name)


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("cost=$0.20", {"cost": 0.2}),
        ("cost=0.20 USD", {"cost": 0.2}),
        ("cost=0.2", {"cost": 0.2}),
        ("Cost = $ 1,250.50", {"cost": 1250.5}),
        ("cost=$.05", {"cost": 0.05}),
        ("cost=20c", {"cost": 0.2}),
        ("cost=$0.125", {"cost": 0.125}),
        ("tokens=50k", {"tokens": 50_000}),
        ("tokens=1.5M", {"tokens": 1_500_000}),
        ("tokens=50K tokens", {"tokens": 50_000}),
        ("tokens=50,000,steps=30", {"tokens": 50_000, "steps": 30}),
        ("steps=30, tokens=1,200,000, wasted=0", {"steps": 30, "tokens": 1_200_000, "wasted": 0}),
        ("steps=30 tokens=500", {"steps": 30, "tokens": 500}),
        ("latency=2m, tokens=2m", {"latency": 120_000, "tokens": 2_000_000}),
        ("latency=1.5s", {"latency": 1500}),
        ("latency=1.250s", {"latency": 1250}),
        ("latency=500\N{NO-BREAK SPACE}ms", {"latency": 500}),
        ("latency=90s,", {"latency": 90_000}),
        ("cost: $0.20  # a run\r\nsteps: 30\r\n", {"cost": 0.2, "steps": 30}),
        ("- cost: '$0.20'\n- steps=30", {"cost": 0.2, "steps": 30}),
        ('{"tokens": 500, "latency": "2 m"}', {"tokens": 500, "latency": 120_000}),
    ],
)
def test_a_budget_is_read_in_each_measures_unit(text, limits):
    assert parsed("budget", text) == limits


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("latency=60", "60s or 60ms"),
        ("latency=1,5s", "with a point"),
        ("cost=$0,200", "with a point"),
        ("tokens=50,00", "in threes"),
        ("tokens=50.000", "could mean 50 or 50000"),
        ("tokens=50 000", "a space in a number"),
        ("steps=2.5", "a fraction"),
        ("cost=bash.20", "single quotes"),
        ("cost=/usr/bin/zsh.20, steps=3", "single quotes"),
        ("cost=/home/runner/work/_temp/1f.sh.20", "single quotes"),
        ("cost=.50", "single quotes"),
        ("cost=, steps=3", "single quotes"),
        ("cost=0", "single quotes"),
        ("cost=€2", "not allowed"),
        ("cost=5%", "wrong unit"),
        ("tokens=$5", "wrong unit"),
        ("steps=30s", "wrong unit"),
        ("steps=30 tokens", "not allowed"),
        ("latency=1m 30s", "not allowed"),
        ("latency=90 seconds", "write 90s"),
        ("tokens=-5", "not allowed"),
        ("tokens=5e4", "not allowed"),
        ("50k", "cost=\\$0.20, tokens=50k"),
        ("score=1", "steps, wasted, tokens, latency, cost"),
        ("steps=1, steps=2", "twice"),
        ("steps=" + "1" * 5000, "2,000 characters"),
    ],
)
def test_a_doubtful_budget_says_what_to_write(text, message):
    with pytest.raises(ValueError, match=f"^budget: .*{message}"):
        parsed("budget", text)


@pytest.mark.parametrize(
    ("text", "measure", "share", "amount"),
    [
        ("latency=20%, latency=500ms", "latency", 0.2, 500),
        ("5%, latency=1.5s", "latency", 0.05, 1500),
        ("5%, latency=1.5s", "cost", 0.05, 0),
        ("tokens=1,000, 2%", "tokens", 0.02, 1000),
        ("tokens=5 tokens", "tokens", 0, 5),
        ("steps=1", "steps", 0, 1),
        ("cost=$0.01", "cost", 0, 0.01),
        ("score=0.05", "score", 0, 0.05),
        ("5%, bad_runs=0", "bad-runs", 0, 0),
        ("tokens=1.250%", "tokens", 0.0125, 0),
    ],
)
def test_a_tolerance_is_a_share_an_amount_or_both(text, measure, share, amount):
    tolerance = parsed("tolerance", text)[measure]
    assert (tolerance.share, tolerance.amount) == (share, amount)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tokens=5", "5% or 5 tokens"),
        ("latency=20", "20% or 20ms or 20s"),
        ("cost=0.05", "0.05% or 0.05 USD"),
        ("steps=0.1", "0.1% or 10%"),
        ("bad-runs=1", "ambiguous"),
        ("1,500%", "with a point"),
        ("500ms", "without its measure's name"),
        ("latency=1s, latency=2s", "twice"),
        ("tokens=500 000", "a space in a number"),
    ],
)
def test_a_doubtful_tolerance_says_what_to_write(text, message):
    with pytest.raises(ValueError, match=f"^tolerance: .*{message}"):
        parsed("tolerance", text)


def test_watch_takes_the_names_of_measures():
    assert parsed("watch", "Cost,\nbad_runs cost") == ("cost", "bad-runs")
    with pytest.raises(ValueError, match=r"watch: 'price' is not allowed; use any of .*cost"):
        parsed("watch", "price")
