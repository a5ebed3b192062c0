"""`--max-cost` stops the live runs."""

import pytest
from support.replaying import record, replay, store

from agentdiff_action.model.run import Interruption

pytestmark = pytest.mark.slow

# Each call costs about half a cent, since no two have the same instructions.
LOOP = 'for n in range(99): ask("Hi", system=str(n) + RULES{})'


def test_a_loop_stops_at_the_first_call_after_the_limit(provider):
    job = record(provider, "runs", LOOP.format(""), "--max-cost", "$0.02", "--repeat", "3")
    [run] = job.runs
    assert len(job.calls) == 5
    assert run.interruption == Interruption(reason="max-cost")
    assert "stopped in repeat 1 of 3, after spending $0.02" in job.log


def test_tests_after_the_limit_are_interrupted_and_not_failed(provider):
    source = "\n".join(f"def test_{n}(): ask('Hi', system='{n}' + RULES)" for n in range(3))
    job = record(provider, "runs", source, "--max-cost", "0.5c", tests=True)
    assert [(run.success, run.crash, bool(run.interruption)) for run in job.runs] == [
        (True, None, False),
        (True, None, False),
        (None, None, True),
    ]


def test_an_ignored_models_calls_are_spending_too(provider):
    options = ("--max-cost", "0.02", "--ignore-model", "gpt-4.1")
    assert len(record(provider, "runs", LOOP.format(""), *options).calls) == 5


def test_the_limit_holds_for_a_model_with_no_price(provider):
    job = record(provider, "runs", LOOP.format(", model='ours'"), "--max-cost", "0.02")
    assert len(job.calls) == 2
    assert "'ours' has no list price" in job.log


def test_the_limit_holds_for_replies_with_no_usage(provider):
    provider.reports_usage = False
    assert len(record(provider, "runs", LOOP.format(""), "--max-cost", "0.02").calls) == 5


def test_an_agent_that_retries_for_ever_is_ended(provider):
    request = '{"model": "gpt-4.1", "messages": [{"role": "user", "content": "Hi"}]}'
    source = f'while True: post("/v1/chat/completions", {request})'
    job = record(provider, "runs", source, "--max-cost", "0.00001")
    assert len(job.calls) == 1
    assert job.runs[0].interruption == Interruption(reason="max-cost")


def test_replayed_calls_are_not_spending(provider):
    source = LOOP.format("").replace("99", "9") + "\ncase('last'), ask({!r})"
    store(provider, source.format("Old"))
    job = replay(provider, source.format("New"), "--max-cost", "0.01")
    assert len(job.calls) == 1
    assert not any(run.interruption for run in job.runs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--max-cost", "0"), "max-cost: '0' is not allowed; write one amount above 0"),
        (("--max-cost", "bash.50"), "as when a shell replaces the $"),
        (("--max-cost", "1,5"), "has a comma in a number"),
        (("--max-cost", "5%"), "has the wrong unit"),
        (("--live", "sometimes"), "live: 'sometimes' is not allowed; use changed, never or always"),
        (("--live", "never"), "live: never needs stored replies"),
        (("--replay", "./runs/"), "replay: it is the folder that is recorded into"),
        (("--replay", "main", "--data-branch", "data"), "but not both"),
    ],
)
def test_a_wrong_setting_is_refused_before_the_command_runs(provider, options, message):
    job = record(provider, "runs", 'ask("Hi")', *options)
    assert (job.status, job.calls) == (2, [])
    assert message in job.log
