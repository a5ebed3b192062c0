"""Which stored runs are A, and which commits make the trend."""

import re

import pytest
from support import chat, save
from support.fake_github import FORBIDDEN
from support.fake_github_jobs import DATA

pytestmark = pytest.mark.slow


def baseline(job):
    assert (job.status, job.errors) == (0, [])
    found = job.report.get("baseline")
    return found and (found["commit"], found["behind"])


def trend(job):
    return [point["commit"] for point in job.report["history"] if point["commit"] != job.commit]


def for_history(job):
    return [r for r in job.requests if not any(w in r for w in ("/pulls", "/issues/", "/user"))]


def test_before_anything_is_stored_there_is_a_notice_and_no_failure(jobs, repository):
    repository.commit()
    job = jobs.pull_request(inputs={"fail-on": "error, unpaired, regression"})
    assert baseline(job) is None
    assert job.notices[0].startswith("No baseline yet")


def test_main_compares_with_the_commit_before_also_when_an_old_one_runs_again(jobs):
    first, second, third = (jobs.push(tokens=tokens) for tokens in (100, 200, 300))
    assert (baseline(third), third.outputs["winner"]) == ((second.commit, 0), "a")
    assert trend(third) == [first.commit, second.commit]
    again = jobs.push(second.commit, tokens=50)
    assert (baseline(again), again.outputs["winner"]) == ((first.commit, 0), "b")
    assert trend(again) == [first.commit]


def test_a_pull_request_is_not_blamed_for_what_main_did_since_it_began(jobs, repository):
    head = repository.commit("change", parents=[jobs.push(tokens=100).commit])
    built_on = jobs.push(tokens=200).commit
    merge, event = jobs.open_pull_request(head)
    jobs.push(tokens=50)
    job = jobs.run("pull_request", "refs/pull/7/merge", merge, event, tokens=200)
    assert (baseline(job), job.outputs["winner"]) == ((built_on, 0), "tie")


def test_a_merge_follows_its_first_parent_though_the_second_is_stored_and_later(jobs, repository):
    first = jobs.push().commit
    undone = jobs.push().commit
    merge = repository.commit(parents=[first, undone])
    assert baseline(jobs.push(merge)) == (first, 0)


@pytest.mark.parametrize("skipped", [2, 150, 1000], ids="{} unstored".format)
def test_commits_that_a_rebase_or_a_path_filter_left_out_do_not_hide_the_baseline(
    jobs, repository, skipped
):
    stored = jobs.push().commit
    repository.commits(skipped)
    assert baseline(jobs.pull_request()) == (stored, skipped)
    job = jobs.push()
    assert (baseline(job), trend(job)) == ((stored, skipped), [stored])
    jobs.push()
    again = jobs.push(job.commit)
    assert (baseline(again), len(again.requests) <= 15) == ((stored, skipped), True)


@pytest.mark.parametrize("own_commits", [1, 500])
def test_against_another_branch_it_is_where_that_branch_left_main(jobs, repository, own_commits):
    left_at = jobs.push().commit
    repository.git("branch", "release", left_at)
    repository.commits(own_commits, "release")
    jobs.push()
    assert baseline(jobs.pull_request(base="release")) == (left_at, own_commits)
    assert baseline(jobs.push(branch="release")) == (left_at, own_commits)


def test_a_long_pull_request_does_not_hide_main(jobs, repository):
    stored = jobs.push().commit
    repository.git("branch", "long", repository.commit())
    assert baseline(jobs.pull_request(repository.commits(400, "long")[-1])) == (stored, 1)


def test_a_merge_queue_skips_the_entries_ahead(jobs, repository):
    stored = jobs.push().commit
    queue = "gh-readonly-queue/main/pr-7"
    repository.commit(queue, parents=[stored])
    entry = repository.commit(queue)
    job = jobs.run(
        "merge_group", f"refs/heads/{queue}", entry, {"merge_group": {"head_sha": entry}}
    )
    assert baseline(job) == (stored, 1)


@pytest.mark.parametrize("name", ["pull_request_target", "issue_comment", "workflow_run"])
def test_a_job_that_runs_from_main_for_a_pull_request_takes_its_merge_commit(
    jobs, github, repository, name
):
    began_at = jobs.push().commit
    head = repository.commit("change", parents=[began_at])
    built_on = jobs.push().commit
    _, event = jobs.open_pull_request(head)
    tip = jobs.push().commit
    github.pulls = [github.pull()]
    fork = {"head_repository": {"owner": {"login": "kim"}}, "head_branch": "change"}
    event = {
        "pull_request_target": event,
        "issue_comment": {"issue": {"number": 7, "pull_request": {}}},
        "workflow_run": {"workflow_run": {"event": "pull_request", "head_sha": head, **fork}},
    }[name]
    assert baseline(jobs.run(name, "refs/heads/main", tip, event)) == (built_on, 0)
    repository.git("update-ref", "-d", "refs/pull/7/merge")  # as with conflicts
    assert baseline(jobs.run(name, "refs/heads/main", tip, event)) == (began_at, 0)


def test_what_a_force_push_undid_is_in_neither_the_baseline_nor_the_trend(jobs, repository):
    kept = jobs.push().commit
    jobs.push()
    rewritten = jobs.push(repository.commit(parents=[kept]))
    assert baseline(rewritten) == (kept, 0)
    assert trend(jobs.push()) == [kept, rewritten.commit]
    repository.commit(parents=[])
    repository.commits(400)
    assert baseline(jobs.push()) is None


def test_the_trend_reaches_past_the_listed_ancestors(jobs, repository):
    stored = []
    for _ in range(3):
        stored.append(jobs.push().commit)
        repository.commits(80)
    assert trend(jobs.pull_request()) == stored


def test_the_trend_leaves_out_figures_of_other_measuring_rules(jobs, repository):
    jobs.push()
    index = repository.paths(DATA)[-1]
    older = re.sub(r'"measuring_rules":\d+', '"measuring_rules":0', repository.read(DATA, index))
    repository.commit(DATA, {index: older})
    current = jobs.push().commit
    assert trend(jobs.push()) == [current]


def test_twenty_pushes_that_each_pass_end_in_a_report_that_names_the_drift(jobs):
    inputs = {"tolerance": "5%", "fail-on": "error, worse, regression"}
    for push in range(21):
        traces = {f"c{n}": chat(tokens=round(1000 * n * 1.03**push)) for n in range(1, 9)}
        job = jobs.push(traces=traces, inputs=inputs)
        assert (job.status, job.outputs["regressions"]) == (0, "")
    assert len(trend(job)) == 20
    assert re.search(r"(?i)drift.*\b81%|\b81%.*drift", job.summary)


def test_each_key_has_a_history_of_its_own(jobs):
    billing = jobs.push(inputs={"comment-key": "billing"}).commit
    assert baseline(jobs.push(inputs={"comment-key": "Billing"})) is None
    assert baseline(jobs.pull_request(inputs={"comment-key": "billing"})) == (billing, 1)


def test_agent_a_wins_over_the_stored_runs_and_b_is_still_stored(jobs, workspace):
    jobs.push(tokens=100)
    save("a/ny.json", chat(tokens=900))
    job = jobs.push(tokens=200, inputs={"agent-a": str(workspace / "a")})
    assert (baseline(job), job.outputs["winner"], job.notices) == (None, "b", [])
    assert jobs.stored()["default", job.commit] == [200]


@pytest.mark.parametrize("max_tree_entries", [100_000, 50], ids=["whole", "truncated"])
def test_1000_stored_commits_take_no_more_than_15_requests(
    jobs, github, repository, max_tree_entries
):
    first, _, third = jobs.push(tokens=50), jobs.push(), jobs.push()
    commits = repository.commits(997)
    jobs.store_copies(third.commit, commits)
    github.max_tree_entries = max_tree_entries

    new = jobs.push()
    assert (baseline(new), trend(new)) == ((commits[-1], 0), commits[-30:])
    if max_tree_entries == 100_000:
        assert len(new.requests) == len(third.requests)

    old = jobs.push(commits[500], tokens=7)
    assert (baseline(old), jobs.stored_for(commits[500])) == ((commits[499], 0), [100, 7])
    pinned = jobs.pull_request(inputs={"baseline": first.commit})
    assert (baseline(pinned), pinned.outputs["winner"]) == ((first.commit, None), "a")
    assert trend(pinned) == [*commits[-29:], new.commit]
    assert max(len(for_history(job)) for job in (new, old, pinned)) <= 15


def test_a_baseline_that_a_truncated_tree_hides_is_an_error(jobs, github, repository):
    first = jobs.push().commit
    repository.commit("release", parents=[first])
    jobs.store_copies(first, repository.commits(40))
    github.max_tree_entries = 2
    job = jobs.pull_request(base="release")
    assert (job.status, job.notices) == (2, [])
    assert "more files than GitHub lists" in job.errors[0]
    assert baseline(jobs.push(repository.commit(parents=[]))) is None  # main can always store


def test_a_plainer_server_is_enough_and_only_the_common_endpoints_are_used(jobs, github):
    def thirty_without_dates(handle):
        return 200, [commit | {"commit": {"committer": None}} for commit in handle()[1][:30]]

    def files_alone(handle):
        return 200, {"tree": [entry for entry in handle()[1]["tree"] if entry["type"] == "blob"]}

    github.fail(r"GET .*/commits\?", thirty_without_dates, times=99)
    github.fail("GET .*git/trees/", files_alone, times=99)
    github.fail("matching-refs", (404, {"message": "Not Found"}), times=99)
    stored = [jobs.push().commit, jobs.push().commit]
    jobs.repository.commits(40)
    job = jobs.pull_request()
    assert (baseline(job), trend(job)) == ((stored[-1], 40), stored)
    common = r"/o/r/(git/(refs?|matching-refs|commits|trees|blobs)|commits\?sha=)"
    assert all(re.search(common, request) for request in for_history(github))


@pytest.mark.parametrize(("tokens", "status"), [(100, 0), (900, 1)])
def test_with_a_token_that_only_reads_the_gates_alone_decide(jobs, github, tokens, status):
    jobs.push()
    github.fail("^(POST|PATCH|DELETE)", FORBIDDEN, times=99)
    job = jobs.pull_request(tokens=tokens, inputs={"fail-on": "error, a-wins"})
    assert (job.status, bool(job.summary)) == (status, True)
    assert "pull-requests: write" in job.warnings[-1]


class TestNamed:
    def test_the_default_branch_gets_its_first_runs_stored(self, jobs):
        inputs = {"baseline": "main"}
        first = jobs.push(inputs=inputs)
        assert (baseline(first), first.notices[0][:15]) == (None, "No baseline yet")
        assert baseline(jobs.push(inputs=inputs)) == (first.commit, None)

    @pytest.fixture
    def stored(self, jobs):
        commit = jobs.push().commit
        jobs.push()
        return commit

    def test_a_commit_a_tag_or_a_branch(self, jobs, repository, stored):
        repository.git("tag", "--annotate", "--message=First", "v1#1", stored)
        repository.git("branch", "release/1", stored)
        for name in (stored[:8], "v1#1", "release/1"):
            assert baseline(jobs.pull_request(inputs={"baseline": name})) == (stored, None)

    def test_a_branch_whose_tip_is_not_stored_gives_its_nearest(self, jobs, repository, stored):
        repository.commit("release", parents=[stored])
        assert baseline(jobs.pull_request(inputs={"baseline": "release"})) == (stored, None)

    @pytest.mark.parametrize(
        ("name", "cause"),
        [("v2", "has no runs"), ("v3", "no commit, tag or branch"), ("../x", "git allows")],
    )
    def test_no_other_commit_stands_in_for_it(self, jobs, repository, stored, name, cause):
        repository.git("tag", "v2", repository.commit())
        job = jobs.pull_request(inputs={"baseline": name})
        assert (job.status, job.notices) == (2, [])
        assert job.errors[0].startswith(f"baseline: '{name}'")
        assert cause in job.errors[0]


class TestFailures:
    def refused(self, jobs):
        tip = jobs.repository.find(DATA)
        job = jobs.push()
        [error] = job.errors
        assert (job.status, job.notices, jobs.repository.find(DATA)) == (2, [], tip)
        assert error.startswith("The baseline could not be loaded: ")
        return error

    @pytest.mark.parametrize(
        ("request_line", "reply", "advice"),
        [
            ("git/ref/", (500, {}), "again later"),
            ("git/trees/", (500, {}), "again later"),
            ("git/blobs/", None, "could not be reached"),
            (r"commits\?", (502, None), "again later"),
            (r"commits\?", (200, []), "not what GitHub's API sends"),
            ("git/blobs/", (200, {"content": "abcde"}), "not what GitHub's API sends"),
            ("git/ref/", (409, {"message": "Repository is unavailable"}), "unavailable"),
            ("git/ref/", FORBIDDEN, "contents: read"),
            ("git/ref/|commits", (404, {"message": "Not Found"}), "cannot see the repository"),
            ("git/", (403, {"message": "rate limit"}, {"retry-after": 3600}), "rate limit"),
        ],
    )
    def test_a_fault_is_an_error_and_never_an_empty_history(
        self, jobs, github, request_line, reply, advice
    ):
        jobs.push()
        github.fail(request_line, reply, times=99)
        assert advice in self.refused(jobs)

    @pytest.mark.parametrize(
        ("file", "change", "cause"),
        [
            ("runs", lambda text: text[:-9], "cut short"),
            ("runs", lambda text: text.replace('"tokens":100', '"tokens":"s3cret"'), "damaged"),
            ("runs", lambda text: text.replace('_runs": 1', '_runs": 9'), "version 9"),
            ("index", lambda _: '{"commits": ["s3cret"]}', "index.json"),
            ("index", lambda text: text.replace(":null", ':"../s3cret"'), "damaged"),
            ("index", lambda text: text.replace("[100]", "[-5]"), "damaged"),
            ("index", lambda text: text.replace("[100]", "[1e308, 1e308]"), "damaged"),
        ],
    )
    def test_a_stored_file_is_checked(self, jobs, repository, file, change, cause):
        jobs.push()
        _, runs, index = repository.paths(DATA)
        path = {"runs": runs, "index": index}[file]
        repository.commit(DATA, {path: change(repository.read(DATA, path))})
        error = self.refused(jobs)
        assert (path in error, cause in error, "s3cret" in error) == (True, True, False)
        repository.commit(DATA, {path: None})
        assert jobs.push().status == 0

    def test_a_newer_layout_is_refused_by_name(self, jobs, repository):
        jobs.push()
        repository.commit(DATA, {"agentdiff-v2/anything": "new"})
        assert "layout version 2" in self.refused(jobs)

    @pytest.mark.parametrize(
        ("has_runs", "path"),
        [
            (False, "index.html"),
            (False, "README.md"),
            (True, "src/app.py"),
            (True, "agentdiff-v1/default/notes.txt"),
        ],
    )
    def test_a_branch_with_other_files_is_refused_untouched(self, jobs, repository, has_runs, path):
        if has_runs:
            jobs.push()
        repository.commit(DATA, {path: "ours"})
        assert "holds other files" in self.refused(jobs)

    def test_a_truncated_tree_does_not_hide_them(self, jobs, github, repository):
        jobs.push()
        repository.commit(DATA, {"zoo.py": "ours"})
        github.max_tree_entries = 3
        assert "'zoo.py'" in self.refused(jobs)

    @pytest.mark.parametrize("name", ["main", "refs/heads/main", "../tags/v1", "a b"])
    def test_the_default_branch_and_impossible_names_are_wrong_settings(self, jobs, github, name):
        job = jobs.push(inputs={"data-branch": name})
        assert (job.status, github.writes) == (2, [])
        assert job.errors[0].startswith("data-branch: ")


def test_a_slow_machine_is_not_blamed_on_the_pull_request(jobs):
    def taking(latency_ms):
        return {f"c{n}": chat(latency_ms=latency_ms + n) for n in range(12)}

    jobs.push(traces=taking(1000))
    job = jobs.pull_request(traces=taking(3000), inputs={"fail-on": "regression"})
    assert job.outputs["verdict"] == "pass"
    assert "longer, which is not watched, and may be due to the machine." in job.log
