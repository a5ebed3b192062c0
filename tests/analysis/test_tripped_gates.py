"""What a tripped gate says: the size that the figures show, and a cause only where it is one."""

import pytest
from support import compare, save_suite
from support.billed import billed


def message(*options):
    [tripped] = compare("a", "b", *options)["tripped"]
    return tripped["message"]


@pytest.mark.parametrize(
    ("budget", "b", "ending"),
    [
        ("tokens=1100", billed(prompt=1500), ": the opening prompt grew by 500 tokens."),
        ("tokens=500", billed(prompt=1003), "limit of 500, up to 1,023."),
        ("latency=2s", billed(prompt=1500, latency_ms=5000), "limit of 2.00 s, up to 5.00 s."),
        ("steps=1", billed("a", model="gpt-4o"), ": a run makes 1 more model call."),
        ("tokens=1100", billed(prompt=1500, model="gpt-4o"), "prompt grew by 500 tokens."),
        ("cost=$0.001", billed(prompt=1500, model="gpt-4o"), "`gpt-4o` has a higher price."),
        ("latency=60s", billed(latency_ms=60_004), "limit of 60.0 s, by 4 ms."),
    ],
)
def test_an_overrun_gets_the_cause_of_its_own_measure(budget, b, ending):
    save_suite({"x": (billed(), b)})
    assert message("--budget", budget).endswith(ending)


def test_more_calls_give_the_total_and_the_cause():
    save_suite({f"c{n}": (billed("a"), billed(*"aaaaa")) for n in range(10)})
    # From 1,020 + 1,140 tokens to six calls that average 1,320.
    assert "B uses 267% more tokens (21,600 → 79,200)" in message(
        "--fail-on", "regression", "--watch", "tokens"
    )
    assert "a run makes 4 more model calls" in message("--fail-on", "growth")


def test_a_stated_failure_of_a_does_not_excuse_a_missing_trace():
    save_suite({"x": (billed(success=False), None), "y": (billed(), billed())})
    assert "B breaks or has no run for x" in message("--fail-on", "broke")
