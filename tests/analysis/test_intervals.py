"""The change in a typical case, its interval, and what could have been missed."""

import math
import random
from statistics import fmean, median

import pytest
from support.run_suites import compared, spending

from agentdiff_action.analysis.totals.suite_totals import told_apart, totals_of
from agentdiff_action.model.measures import MEASURES
from agentdiff_action.settings import Settings


def suite(rng, shapes, change=0, noise=0.2):
    def side(runs, usual):
        return spending(tokens=[round(usual * rng.lognormvariate(0, noise)) for _ in range(runs)])

    usuals = [rng.randint(1000, 90_000) for _ in shapes]
    return [
        (side(a, usual), side(b, usual * (1 + change)))
        for (a, b), usual in zip(shapes, usuals, strict=True)
    ]


def tokens_of(cases, watch="tokens"):
    return compared(cases, watch=watch).totals["tokens"]


def test_a_long_case_does_not_outweigh_the_short_ones():
    doubled = (spending(tokens=[1000]), spending(tokens=[2000]))
    unchanged = (spending(tokens=[10**6]), spending(tokens=[10**6]))
    typical = tokens_of([doubled, unchanged]).typical
    assert typical.change == pytest.approx(math.sqrt(2) - 1, abs=0.001)
    assert typical.interval is None


@pytest.mark.parametrize("watch", ["tokens", "tokens, bad-runs"])
@pytest.mark.parametrize(
    "shapes", [[(1, 1)] * 7, [(1, 1), (3, 3)], [(1, 19)], [(5, 5)], [(2, 3), (1, 2), (4, 1)]]
)
def test_the_interval_excludes_zero_exactly_when_the_test_passes(shapes, watch):
    rng, verdicts = random.Random(1), set()
    for _ in range(25):
        total = tokens_of(suite(rng, shapes, rng.choice([-0.6, -0.2, 0, 0.3, 1.5])), watch)
        if total.evidence == "too few runs to tell":
            assert total.typical.interval is None
            continue
        low, high = total.typical.interval
        assert low <= total.typical.change <= high
        assert (low > 0 or high < 0) == (total.evidence in ("real", "mixed"))
        verdicts.add(low > 0 or high < 0)
    assert verdicts == {True, False} or watch != "tokens"


def test_the_interval_covers_the_true_change_and_is_no_wider_than_it_need_be():
    rng = random.Random(2)
    intervals = [tokens_of(suite(rng, [(1, 2)] * 8, 0.5)).typical.interval for _ in range(150)]
    assert fmean(low <= 0.5 <= high for low, high in intervals) >= 0.92
    standard_error = 0.2 * math.sqrt(1.5 / 8)
    width = median(math.log((1 + high) / (1 + low)) for low, high in intervals)
    assert width == pytest.approx(2 * 1.96 * standard_error, rel=0.2)


def test_the_change_that_could_be_missed_and_the_repeats_for_a_tenth_are_seen_four_times_in_five():
    rng, shapes = random.Random(3), [(1, 1)] * 12
    quiet = [tokens_of(suite(rng, shapes)).sensitivity for _ in range(30)]
    missed = median(one.missed_change for one in quiet if one)
    repeats = round(median(one.repeats_for_ten_percent for one in quiet if one))

    def share_seen(shapes, change):
        totals = [tokens_of(suite(rng, shapes, change)) for _ in range(60)]
        assert all(
            (total.sensitivity is None) == bool(total.better_beyond_noise) for total in totals
        )
        return fmean(total.better_beyond_noise == "a" for total in totals)

    assert share_seen(shapes, missed) == pytest.approx(0.8, abs=0.15)
    assert share_seen([(repeats, repeats)] * 12, 0.1) == pytest.approx(0.8, abs=0.15)


def test_a_suite_that_would_see_a_tenth_asks_for_no_more_repeats():
    sensitivity = tokens_of(suite(random.Random(5), [(2, 2)] * 8, noise=0.01)).sensitivity
    assert sensitivity.missed_change < 0.02
    assert sensitivity.repeats_for_ten_percent is None


def test_candidates_share_one_correction():
    def candidate(tokens):
        return compared([(spending(tokens=[100]), spending(tokens=[tokens]))] * 7, watch="tokens")

    worse, same = candidate(200), candidate(100)
    for others, evidence in ((2, "real"), (3, "too few runs to tell")):
        suites = [worse.outcomes] + [same.outcomes] * others
        assert totals_of(suites, worse.rules)[0]["tokens"].evidence == evidence


def test_plain_values_are_told_apart_by_the_same_test():
    rules, cases = Settings().rules, [([100], [200])] * 7
    assert told_apart(cases, MEASURES["tokens"], rules, tests=3)
    assert not told_apart(cases, MEASURES["tokens"], rules, tests=4)
