"""A headline is short, names no setting, and never says more than the figures under it."""

import json
import random
import re

import pytest
from support import chat, cli, compare, save, save_suite
from support.billed import call, run_file

from agentdiff_action.settings import ActionSettings

LABELS = ("--label-a", "Old", "--label-b", "New")
LEAN, WORDY, CRASH = chat(), chat("x", tokens=200), chat(finished=False)
NO_DIMENSION = {"tasks_output": [], "token_usage": {"successful_requests": 2}}


@pytest.mark.parametrize(
    ("cases", "options", "headline"),
    [
        ([(LEAN, LEAN)] * 9, "", "No real change"),
        ([(chat(latency_ms=90), chat(latency_ms=99))] * 2, "", "No real change"),
        ([(LEAN, WORDY)] * 9, "", "New uses 100% more tokens and takes 200% more steps"),
        ([(LEAN, chat(tokens=103))] * 9, "", "New uses 3% more tokens"),
        ([(LEAN, chat(tokens=103))] * 9, "--tolerance 5%", "No change that matters"),
        (
            [(chat(latency_ms=90), chat(latency_ms=990))] * 9,
            "--watch tokens",
            "No real change in what is watched",
        ),
        (
            [(chat("x"), chat(tokens=150))] * 9,
            "",
            "New uses 50% more tokens, but takes 67% fewer steps",
        ),
        (
            [(WORDY, LEAN)],
            "",
            "New uses 50% fewer tokens and takes 67% fewer steps, in too few runs to be sure",
        ),
        ([(WORDY, LEAN)] * 9 + [(LEAN, CRASH)], "", "New breaks c9"),
        ([(LEAN, CRASH), (CRASH, LEAN)] + [(LEAN, LEAN)] * 8, "", "No real change"),
        ([(LEAN, CRASH)] + [(LEAN, LEAN)] * 8, "", "New breaks c0"),
        (
            [(LEAN, chat(tokens=200))] * 40 + [(chat(tokens=5000), LEAN)],
            "",
            "No clear change: the evidence on tokens is mixed",
        ),
        (
            [(NO_DIMENSION, LEAN)] * 2,
            "",
            "No dimension is recorded on both sides, so effort could not be compared",
        ),
        (
            [(CRASH, CRASH)],
            "",
            "No case has a good run on both sides, so effort could not be compared",
        ),
        (
            [(LEAN, "{"), (None, LEAN)],
            "--fail-on never",
            "Could not check: no case has a run on both sides; 1 case could not be read",
        ),
        ([(LEAN, chat(tokens=150))] * 9, "--fail-on regression", "New uses 50% more tokens"),
        (
            [(LEAN, chat(tokens=150))] * 9 + [(LEAN, "{")],
            "--fail-on never",
            "New uses 50% more tokens; 1 case could not be read",
        ),
        ([(LEAN, LEAN)] * 9 + [(LEAN, "{")], "", "1 case (c9) could not be read"),
    ],
)
def test_the_headline_says_no_more_than_the_data(cases, options, headline):
    save_suite({f"c{n}": case for n, case in enumerate(cases)})
    assert compare("a", "b", *LABELS, *options.split())["headline"] == headline


# How a headline says that a measure is higher, and lower.
WORDINGS = {
    "steps": (r"takes (\S+) more steps?", r"takes (\S+) fewer steps?"),
    "tokens": (r"uses (\S+) more tokens", r"uses (\S+) fewer tokens"),
    "latency": (r"takes (\S+) longer", r"takes (\S+) less time"),
    "cost": (r"costs (\S+) more", r"costs (\S+) less"),
    "bad-runs": (r"fails (\S+) of its runs, up", r"fails (\S+) of its runs, down"),
}
SPENT = {"tokens": "tokens", "cost": "cost_usd"}
SETTING = re.compile(rf"fail-on|tolerance|budget|`({'|'.join(ActionSettings.input_names())})\b")
GATES = ("never", "never", "recommended", "error,regression,spike", "worse,broke,a-wins,unpaired")


def random_runs(rng, case, runs, *, scale, slowness, failing, looping, noise):
    rows = []
    for _ in range(runs):
        turns = 30 if rng.random() < looping else rng.choice([2, 2, 3])
        calls = [call(round(900 * scale * rng.uniform(1, 1 + noise)), 30)] * turns
        latency_ms = round(1000 * slowness * rng.uniform(1, 1 + noise))
        finished = rng.random() >= failing
        rows += run_file(*calls, case=case, latency_ms=latency_ms, finished=finished)["runs"]
    return rows


def random_report(rng):
    runs, noise = rng.choice([1, 1, 2, 3]), rng.choice([0, 0.1, 1])
    a = {"scale": 1, "slowness": 1, "failing": rng.choice([0, 0, 0.3]), "looping": 0}
    b = {key: rng.choice([1, 1, 0.4, 0.85, 1.03, 3]) for key in ("scale", "slowness")}
    b["failing"] = rng.choice([a["failing"], a["failing"], 0.1, 0.9])
    b["looping"] = rng.choice([0, 0, 0.1, 0.3])
    stretch = rng.choice([0, 0, 12])
    cases = [f"{n}{'_a_long_test_name' * stretch}" for n in range(rng.choice([1, 3, 9]))]
    in_b = [case for case in cases if rng.random() > 0.03] or cases
    for file, side, names in (("a.json", a, cases), ("b.json", b, in_b)):
        rows = [row for case in names for row in random_runs(rng, case, runs, noise=noise, **side)]
        save(file, {"agentdiff_runs": 1, "runs": rows})
    tolerance, gates = rng.choice([0, 0.05, 0.5]), rng.choice(GATES)
    options = ["--tolerance", f"{tolerance:.0%}", "--fail-on", gates]
    options += rng.choice([[], [], ["--budget", "tokens=5k"], ["--label-b", "candidate " * 9]])
    done = cli("compare", "a.json", "b.json", *options, "--output", "json")
    return json.loads(done.stdout), tolerance, gates


def assert_the_headline_holds(report, tolerance, gates):
    headline = report["headline"]
    assert len(f"⚠️ {headline}") <= 140
    assert not SETTING.search(headline)
    assert headline.startswith("Could not check") == (report["verdict"] == "inconclusive")
    for total in report["totals"] + report["other_totals"]:
        name, a, b = total["name"], total["a"], total["b"]
        if name not in WORDINGS:
            continue
        beyond = max(a, b) > min(a, b) * (1 + tolerance) + 1e-9
        if gates == "never" and total["evidence"] == "real" and beyond and b > a:
            assert not headline.startswith("No "), "a real loss is denied"
        if name in SPENT:
            a, b = (report["spending"][side][SPENT[name]] for side in "ab")
        higher, lower = (re.search(wording, headline) for wording in WORDINGS[name])
        assert not (lower if b >= a else higher), "the opposite"
        if said := higher or lower:
            size = b if name == "bad-runs" else abs(b / a - 1)
            shown = float(said[1].strip("<%").replace(",", "")) / 100
            assert shown == pytest.approx(size, abs=0.0051, rel=0.001)
            if name not in SPENT and gates == "never":
                assert beyond, "within the tolerance"
                assert total["evidence"] == "real" or "too few runs" in headline


@pytest.mark.parametrize("batch", range(5))
def test_no_headline_of_500_suites_is_long_or_disagrees_with_the_spending(batch):
    rng = random.Random(batch)
    for _ in range(100):
        assert_the_headline_holds(*random_report(rng))
