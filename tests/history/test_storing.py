"""Who writes to the data branch, what it then holds, and that nothing is lost or stored twice."""

import json
import re

import pytest
from support import chat, compare, save
from support.fake_github import FORBIDDEN
from support.fake_github_jobs import DATA

from agentdiff_action.history import layout, taking_turns

pytestmark = pytest.mark.slow

MOVING = "(PATCH|POST) .*git/refs"


def indexed(repository, key="default"):
    index = json.loads(repository.read(DATA, f"agentdiff-v1/{key}/index.json"))
    return [entry["commit"] for entry in index["commits"]]


def test_the_first_push_makes_an_orphan_branch_of_names_and_numbers(jobs, repository):
    job = jobs.push(traces={"ny": chat(("search", {"q": "s3cret"}))})
    runs = f"agentdiff-v1/default/{job.commit[:2]}/{job.commit}.json"
    assert repository.paths(DATA) == ["README.md", runs, "agentdiff-v1/default/index.json"]
    assert repository.git("rev-list", "--count", DATA) == "1"
    assert "s3cret" not in repository.git("log", "--patch", DATA)
    assert (job.status, job.warnings) == (0, [])

    save("stored.json", repository.read(DATA, runs))
    save("b/ny.json", chat(("search", {})))
    assert compare("stored.json", "b")["ties"] == 1


def test_an_empty_branch_that_was_made_for_it_is_used(jobs, repository):
    made = repository.commit(DATA, {})
    assert jobs.push().status == 0
    assert (repository.find(f"{DATA}^"), len(repository.paths(DATA))) == (made, 3)


def test_a_new_recording_of_a_commit_adds_repeats(jobs):
    commit = jobs.push(tokens=100).commit
    jobs.run("schedule", "refs/heads/main", commit, {"repository": None}, tokens=110)
    job = jobs.run("workflow_dispatch", "refs/heads/main", commit, {"repository": {}}, tokens=120)
    assert jobs.stored() == {("default", commit): [100, 110, 120]}
    assert "1 new, 3 in all" in job.log


def test_b_is_stored_though_a_gate_trips_or_a_trace_is_unreadable(jobs):
    jobs.push()
    traces = {"ny": chat(tokens=900), "broken": "{"}
    job = jobs.push(traces=traces, inputs={"fail-on": "a-wins"})
    assert (job.status, jobs.stored_for(job.commit)) == (1, [900])
    assert "are not stored" in job.warnings[-1]


def test_any_text_is_a_key(jobs, repository):
    keys = ["a/b", "a-b", "A-B", "..", ".git", "請求 🙂", "請求", "x" * 200]
    commit = repository.commit()
    for tokens, key in enumerate(keys, 1):
        assert jobs.push(commit, tokens=tokens, inputs={"comment-key": key}).status == 0
    assert sorted(jobs.stored().values()) == [[tokens] for tokens in range(1, len(keys) + 1)]
    assert len({folder.lower() for folder, _ in jobs.stored()}) == len(keys)


def test_the_index_keeps_the_last_30_commits_and_no_runs_go_with_the_rest(jobs, repository):
    first = jobs.push().commit
    commits = repository.commits(40)
    jobs.store_copies(first, commits)
    last = jobs.push().commit
    jobs.push(first)
    assert indexed(repository) == [*commits[-29:], last]
    assert len(jobs.stored()) == 42


def test_a_commit_from_a_wrong_clock_does_not_keep_later_ones_out_of_the_index(jobs, repository):
    first = jobs.push().commit
    jobs.store_copies(first, repository.commits(30))
    path = "agentdiff-v1/default/index.json"
    repository.commit(DATA, {path: repository.read(DATA, path).replace('"2026-', '"2099-')})
    assert jobs.push().commit == indexed(repository)[-1]


def test_a_large_suite_shortens_the_index_and_is_still_stored(jobs, repository, monkeypatch):
    monkeypatch.setattr(layout, "_MAX_INDEX_BYTES", 600)
    commits = [jobs.push().commit for _ in range(4)]
    assert (indexed(repository), len(jobs.stored())) == (commits[-2:], 4)


def test_only_the_default_branchs_own_runs_write(jobs, github, repository):
    tip = repository.commit()
    merge, pull = jobs.open_pull_request()
    main = "refs/heads/main"
    after_push = {"workflow_run": {"event": "push", "head_sha": tip, "head_branch": "main"}}
    for name, ref, sha, event, inputs in [
        ("pull_request", "refs/pull/7/merge", merge, pull, {}),
        ("pull_request", main, tip, pull, {}),  # closed by merging
        ("pull_request_target", main, tip, pull, {}),
        ("workflow_run", main, tip, after_push, {}),
        ("issue_comment", main, tip, {"issue": {"number": 7, "pull_request": {}}}, {}),
        ("repository_dispatch", main, tip, {}, {}),
        ("merge_group", "refs/heads/gh-readonly-queue/main/pr-7", merge, {}, {}),
        ("push", "refs/tags/main", tip, {}, {}),
        ("push", "refs/heads/change", github.head, {}, {}),
        ("push", main, tip, {"deleted": True}, {}),
        ("workflow_dispatch", "refs/heads/change", github.head, {}, {}),
        ("workflow_dispatch", main, tip, {}, {"pr-number": "7"}),
    ]:
        job = jobs.run(name, ref, sha, event, inputs={"comment": "never", **inputs})
        assert (job.status, github.writes) == (0, []), (name, ref)


@pytest.mark.parametrize("is_first", [True, False], ids=["making", "advancing"])
@pytest.mark.parametrize("reply", [(502, None), None], ids=["502", "dropped"])
def test_a_lost_reply_stores_nothing_twice_though_another_job_follows(
    jobs, github, repository, is_first, reply
):
    def lose_reply(handle):
        handle()
        jobs.push(commit, tokens=2)
        return reply

    commit = repository.commit()
    if not is_first:
        jobs.push()
    github.fail(MOVING, lose_reply)
    assert jobs.push(commit, tokens=1).status == 0
    assert jobs.stored_for(commit) == [1, 2]


def test_a_write_that_lands_after_its_reply_was_given_up_is_not_repeated(jobs, github):
    jobs.push()
    held = []
    github.fail(MOVING, lambda handle: held.append(handle) or (504, None))
    github.fail(MOVING, lambda handle: held[0]() and handle())
    job = jobs.push()
    assert (job.status, jobs.stored_for(job.commit)) == (0, [100])


@pytest.mark.parametrize(
    ("request_line", "reply"),
    [
        ("POST .*git/trees", (502, None)),
        ("POST .*git/commits", (403, {"message": "secondary rate limit"}, {"retry-after": 0})),
        (MOVING, (409, {"message": "Reference cannot be updated"})),
        (MOVING, (422, {"message": "Update is not a fast forward"})),
        (MOVING, None),
    ],
)
def test_a_temporary_failure_is_retried(jobs, github, request_line, reply):
    github.fail(request_line, reply)
    job = jobs.push()
    assert (job.status, jobs.stored_for(job.commit)) == (0, [100])


def test_files_that_another_writer_puts_there_meanwhile_stop_it(jobs, github, repository):
    github.fail(MOVING, lambda handle: repository.commit(DATA) and handle())
    assert "holds other files" in jobs.push().errors[0]
    assert repository.paths(DATA) == ["code.py"]


@pytest.mark.parametrize(
    ("request_line", "reply", "advice"),
    [
        ("POST", FORBIDDEN, "`permissions: contents: write`"),
        ("POST", (403, {"message": "Forbidden"}), "`permissions: contents: write`"),
        (MOVING, (403, {"message": "No permission to push to a protected branch"}), "rulesets"),
        ("POST", (404, {"message": "Not Found"}), "`permissions: contents: write`"),
        (
            "POST",
            (403, {"message": "Resource protected by organization SAML enforcement"}),
            "(403): Res",
        ),
        ("POST", (422, {"message": "Sorry, your input was too large to process."}), "too large"),
        (MOVING, (422, {"message": "Protected branch update failed"}), "rulesets"),
        (MOVING, (409, {"message": "Repository rule violations found"}), "rulesets"),
    ],
)
def test_a_refusal_fails_the_step_at_once_with_advice_and_the_report(
    jobs, github, request_line, reply, advice
):
    github.fail(request_line, reply, times=99)
    job = jobs.push()
    [error] = job.errors
    assert error.startswith("The runs were not stored: ")
    assert advice in error
    assert (job.status, bool(job.summary), len(github.writes) <= 3) == (2, True, True)


def test_an_empty_repository_has_no_baseline_and_takes_no_branch(jobs):
    job = jobs.push("9" * 40)
    assert job.notices[0].startswith("No baseline yet")
    assert "the repository is empty" in job.errors[0]


def test_a_branch_that_never_takes_the_write_is_given_up(jobs, github):
    github.fail(MOVING, (422, {"message": "Reference update failed"}), times=99)
    job = jobs.push()
    assert re.search("Reference update failed.*rulesets", job.errors[0])
    assert (job.status, 1 < len(jobs.pauses) < 10, sum(jobs.pauses) < 100) == (2, True, True)


def test_runs_over_the_size_limit_are_not_sent(jobs, github, monkeypatch):
    monkeypatch.setattr(taking_turns, "_MAX_MEGABYTES", 0.0001)
    assert "split the suite" in jobs.push().errors[0]
    assert github.writes == []
