"""With no usable key, or with `--live never`, changed cases are estimated."""

import pytest
from support.replaying import record, replay, store

from agentdiff_action.model.run import Estimation

pytestmark = pytest.mark.slow

LONGER = 'talk("Hi", system=RULES * 2)'


def usages(run):
    return [(step.usage.input_tokens, step.usage.cached_tokens) for step in run.steps]


def assert_close(estimated, live):
    for guess, truth in zip(usages(estimated), usages(live), strict=True):
        assert guess == pytest.approx(truth, rel=0.02)


@pytest.mark.parametrize(
    ("key", "options", "reason", "calls"),
    [
        ("", (), "no-key", 0),
        ("sk-revoked", (), "no-key", 1),
        ("sk", ("--live", "never"), "live-never", 0),
    ],
)
def test_a_longer_prompt_is_estimated_from_its_size(provider, key, options, reason, calls):
    store(provider, 'talk("Hi")')
    job = replay(provider, LONGER, "--repeat", "3", *options, key=key)
    [run] = job.runs
    assert (job.status, len(job.calls)) == (0, calls)
    assert run.estimation == Estimation(reason=reason, uncertainty=0.5)
    assert run.latency_ms is None
    assert_close(run, record(provider, "live", LONGER).runs[0])


def test_a_prefix_that_no_longer_repeats_is_not_cached(provider):
    source = 'import time\nfor q in "ab": ask(q, system={} + RULES)'
    store(provider, source.format('"Now. "'))
    stamped = source.format("str(time.time())")
    [run] = replay(provider, stamped, key="").runs
    assert [cached for _, cached in usages(run)] == [0, 0]
    assert_close(run, record(provider, "live", stamped).runs[0])


WITH_BREAKPOINT = """
    import time
    def block(text): return {"type": "text", "text": text}
    def marked(text): return block(text) | {"cache_control": {"type": "ephemeral"}}
    for question in "ab":
        messages = [{"role": "user", "content": question}]
        post("/v1/messages", {"model": "claude-haiku-4-5", "system": [%s], "messages": messages})
"""


@pytest.mark.parametrize(
    "system",
    [
        pytest.param("marked(RULES * 2)", id="a longer prefix"),
        pytest.param("marked(RULES), block(RULES[:999])", id="text after the breakpoint"),
        pytest.param("marked(RULES + str(time.time()))", id="a timestamp just before it"),
        pytest.param("block(RULES)", id="no breakpoint any more"),
    ],
)
def test_an_estimate_caches_what_the_request_marks(provider, system):
    store(provider, WITH_BREAKPOINT % "marked(RULES)")
    [estimated] = replay(provider, WITH_BREAKPOINT % system, key="").runs
    provider.marked_prefixes.clear()
    [live] = record(provider, "live", WITH_BREAKPOINT % system).runs
    for guess, truth in zip(estimated.steps, live.steps, strict=True):
        for count in ("fresh_tokens", "cached_tokens", "cache_write_tokens"):
            right = pytest.approx(getattr(truth.usage, count), rel=0.02, abs=20)
            assert getattr(guess.usage, count) == right


def test_a_judge_and_a_sub_agent_keep_their_own_replies_when_every_request_changes(provider):
    source = """
        more = {0!r}
        calls = [lambda: talk("Find it.", system=RULES + more), lambda: ask("Grade.", system=more)]
        print([call() for call in calls[::{1}]][::{1}], file=open("replies.txt", "a"))
    """
    store(provider, source.format("Be fair. " * 300, 1))
    replay(provider, source.format("Be strict. " * 300, -1), key="")
    with open("replies.txt") as replies:
        recorded, replayed = replies
    assert replayed == recorded


def test_a_missing_key_gets_a_placeholder_so_that_the_agent_starts(provider):
    source = 'assert os.environ["OPENAI_API_KEY"]; ask("Hi")'
    store(provider, source)
    assert replay(provider, source, key="").sources == {"main": "unchanged"}


def test_an_unrelated_key_does_not_turn_a_missing_one_into_a_crash(provider, monkeypatch):
    source = 'assert os.environ["OPENAI_API_KEY"]; ask("Hi", system=RULES * {})'
    store(provider, source.format(1))
    monkeypatch.setenv("MISTRAL_API_KEY", "other")
    [run] = replay(provider, source.format(2), key="").runs
    assert (run.estimation.reason, run.finished) == ("no-key", True)


def test_only_a_failure_before_the_first_difference_counts(provider):
    names = ("crash", "late_crash", "other_model", "extra_call")
    store(provider, "\n".join(f"def test_{name}(): talk('{name}')" for name in names), tests=True)
    source = """
        def test_crash(): ask("crash"), 1 / 0
        def test_late_crash(): ask("late_crash", system="Other."), 1 / 0
        def test_other_model(): talk("other_model", model="gpt-4o")
        def test_extra_call(): talk("extra_call"), ask("More?")
        def test_new(): ask("New?")
    """
    job = replay(provider, source, key="", tests=True)
    found = {
        run.case.partition("::test_")[2]: (
            run.success,
            run.tokens is None,
            run.estimation.uncertainty or run.estimation.hindrance,
        )
        for run in job.runs
    }
    assert job.calls == []
    assert found == {
        "crash": (False, False, 0.5),
        "late_crash": (None, True, "other-ending"),
        "other_model": (None, True, "other-settings"),
        "extra_call": (None, True, "no-stored-reply"),
        "new": (None, True, "no-stored-reply"),
    }


def test_live_never_calls_no_model_even_with_nothing_to_replay(provider):
    job = replay(provider, 'ask("Hi", path="/our/own/gateway")', "--live", "never")
    assert job.calls == []
    assert [run.estimation for run in job.runs] == [
        Estimation(reason="live-never", uncertainty=None, hindrance="no-stored-reply")
    ]
    assert "nothing to replay, so no case can be checked" in job.log
