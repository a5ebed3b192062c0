"""A comment never shows an older verdict as current."""

import pytest
from support import chat, run_action, save, save_suite

MARKER = "<!-- agentdiff-action:default -->"
OLD = f"{MARKER}\nold"
NEWER = f"{MARKER}\nthe newer commit's result"


@pytest.fixture(autouse=True)
def suite():
    save_suite({"ny": (chat(), chat("search"))})


def bodies(github):
    return [comment["body"] for comment in github.comments]


def push(github):
    github.head = "2" * 40


def test_a_stale_run_leaves_the_newer_result(github):
    github.add(OLD)
    run = run_action(github, event={"pull_request": {"number": 7, "head": {"sha": "0" * 40}}})
    assert (bodies(github), run.status) == ([OLD], 0)
    assert "newer commit" in run.log


def test_a_stale_push_leaves_it_too_with_pr_number(github):
    github.add(OLD)
    run_action(github, {"pr-number": "7"}, {}, GITHUB_REF="refs/heads/fix/tools")
    assert bodies(github) == [OLD]
    run_action(github, {"pr-number": "7"}, {}, GITHUB_REF="refs/heads/main")
    assert bodies(github) != [OLD]


def test_a_push_during_a_rate_limit_calls_the_write_off(github):
    def push_and_limit(_):
        push(github)
        return 429, {}, {"retry-after": 1}

    github.add(OLD)
    github.fail("PATCH", push_and_limit)
    assert "newer commit" in run_action(github).log
    assert bodies(github) == [OLD]


def test_a_push_while_the_comments_are_listed_calls_the_write_off(github):
    github.add(NEWER)
    github.fail("GET .*comments", lambda handle: push(github) or handle())
    assert "newer commit" in run_action(github).log
    assert bodies(github) == [NEWER]


@pytest.mark.parametrize("write", ["POST .*comments", "PATCH"])
@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_a_push_between_the_check_and_the_write_takes_the_verdict_back(
    github, write, reply_is_lost
):
    def push_first(handle):
        push(github)
        reply = handle()
        return None if reply_is_lost else reply

    if write == "PATCH":
        github.add(OLD)
    github.fail(write, push_first)
    run = run_action(github)
    [body] = bodies(github)
    assert body.startswith(f"{MARKER}\n### No current result")
    assert "steps" not in body
    assert (run.status, run.outputs["winner"], run.outputs["comment-url"]) == (0, "a", "")


def test_what_the_newer_run_wrote_after_us_is_not_taken_back(github):
    def overtake(handle):
        reply = handle()
        push(github)
        comment["body"] = NEWER
        return reply

    comment = github.add(OLD)
    github.fail("PATCH", overtake)
    run_action(github)
    assert bodies(github) == [NEWER]


def test_a_create_that_the_newer_run_beat_is_removed(github):
    github.fail("POST .*comments", lambda handle: push(github) or (github.add(NEWER) and handle()))
    run_action(github)
    assert bodies(github) == [NEWER]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"agent-b": "s3cret/*.json"}, "`agent-b`"),
        ({"tolerance": "s3cret"}, "`tolerance`"),
        ({"comment": "s3cret"}, "`comment`"),
        ({"template": "broken.j2"}, "`template`"),
        ({"label-a": "s3cret", "label-b": "s3cret"}, "`label-a`"),
        ({"agent-a": "", "data-branch": "data"}, "the baseline could not be loaded"),
    ],
)
def test_a_run_without_a_verdict_replaces_the_last_one(github, inputs, cause):
    save("broken.j2", "{{ 1 / 0 }}")
    github.fail("git/ref", (500, {}), times=9)
    github.add(OLD)
    assert run_action(github, inputs).status == 2
    [body] = bodies(github)
    assert body.startswith(f"{MARKER}\n### No current result\n\nCommit {github.head[:7]} has no")
    assert (cause in body, "s3cret" in body, "/actions/runs/42" in body) == (True, False, True)


@pytest.mark.parametrize(
    "inputs", [{"comment": "never"}, {"comment-key": "other"}, {"comment-key": "x" * 201}]
)
def test_it_touches_no_comment_that_is_not_its_own(github, inputs):
    github.add(OLD)
    assert run_action(github, {"agent-b": "gone", **inputs}).status == 2
    assert bodies(github) == [OLD]


def test_the_notice_names_its_key_as_text(github):
    key = {"comment-key": "billing `@kim`"}
    run_action(github, key)
    run_action(github, {"agent-b": "gone", **key})
    assert bodies(github)[0].splitlines()[1] == "### No current result for `billing %60%40kim%60`"
