"""One case that is far worse, though the totals may hide it."""

import pytest
from support.run_suites import compared, concluded, run, spending, tripped

from agentdiff_action.analysis.totals.spikes import spikes_of
from agentdiff_action.model.gates import Spike


def case(a, b):
    return spending(tokens=a), spending(tokens=b)


def failed(*tokens):
    return [run(tokens=value, success=False) for value in tokens]


def succeeded(*tokens):
    return [run(tokens=value, success=True) for value in tokens]


QUIET = [case([1000, 1020], [1010, 990])] * 9
ERRATIC = [case([1000, 2000], [2100, 900])] * 9


def spiking(cases, **inputs):
    return [spike.case for spike in compared(cases, **inputs).spikes]


def test_a_spike_is_named_where_the_total_is_within_noise():
    cases = [case([8159], [86_908]), *(case([9000], [9000 + 90 * n]) for n in range(-4, 5))]
    conclusion = concluded(cases, fail_on="spike")
    comparison = conclusion.comparison
    assert comparison.totals["tokens"].evidence == "within noise"
    assert comparison.spikes == (Spike(case="c0", measure="tokens", a=8159, b=86_908),)
    assert [(trip.gate, trip.cases) for trip in conclusion.tripped] == [("spike", ("c0",))]


@pytest.mark.parametrize(
    ("suspect", "others", "is_spike"),
    [
        (case([100, 100], [600, 600]), QUIET, True),
        (case([100], [600, 600]), QUIET, True),
        (case([100, 100], [500, 500]), QUIET, False),
        (case([600, 600], [100, 100]), QUIET, False),
        (case([100, 100], [100, 9000]), QUIET, False),
        (case([100, 100], [1000, 1000]), ERRATIC, False),
        (case([100, 100], [9000, 9000]), ERRATIC, True),
        (case([80, 120], [500, 700]), QUIET, False),
        (case([80, 120], [900, 1100]), QUIET, True),
        ((succeeded(100, 100), failed(1000, 1000)), QUIET, True),
        ((failed(100, 100), failed(1000, 1000)), QUIET, True),
        ((failed(100, 100), succeeded(1000, 1000)), QUIET, False),
        ((succeeded(100), failed(1000)), QUIET, False),
        ((succeeded(100), [run(tokens=1000, finished=False)]), QUIET, True),
        (([run(tokens=1, finished=False)] * 2, failed(1000, 1000)), QUIET, False),
    ],
)
def test_what_counts_as_a_spike(suspect, others, is_spike):
    assert spiking([suspect, *others]) == (["c0"] if is_spike else [])


@pytest.mark.parametrize(
    ("measure", "figure", "usual"),
    [("steps", "step_count", 3), ("latency", "latency_ms", 40), ("cost", "cost_usd", 0.001)],
)
def test_only_watched_measures_spike(measure, figure, usual):
    cases = [
        (spending(**{figure: [usual]}), spending(**{figure: [usual * n]})) for n in (9, 1, 1, 1, 1)
    ]
    assert spiking(cases, watch=measure) == ["c0"]
    assert spiking(cases, watch="tokens") == []


def test_spikes_pass_the_tolerance_and_come_largest_first():
    cases = [case([10, 10], [90, 90]), case([100, 100], [2000, 2000]), *QUIET]
    assert tripped(cases, fail_on="spike") == {"spike": ("c1", "c0")}
    assert spiking(cases, tolerance="tokens=500") == ["c1"]


def test_more_candidates_raise_the_bar():
    comparison = compared([case([100, 100], [700, 700]), *QUIET])
    assert spikes_of(comparison.outcomes, comparison.rules, candidates=1)
    assert not spikes_of(comparison.outcomes, comparison.rules, candidates=5)


def test_a_spike_is_inconclusive_with_nothing_to_tell_the_noise_by():
    conclusion = concluded([case([100], [9000])] + [case([100], [100])] * 3, fail_on="spike")
    assert (conclusion.comparison.spikes, conclusion.verdict) == ((), "inconclusive")


def test_a_spike_names_the_run_that_shows_it():
    looping = failed(100) + succeeded(9100, 9000, 8900)
    [spike] = compared([(succeeded(100, 100), looping), *QUIET]).spikes
    assert (spike.run, spike.b) == (2, 9000)
