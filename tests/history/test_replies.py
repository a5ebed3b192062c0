"""Where replies are stored, and how `record` and the CLI get them back with their baseline."""

import subprocess
from pathlib import Path

import pytest
from support import save
from support.fake_github import FORBIDDEN
from support.fake_github_jobs import DATA

from agentdiff_action import runfile
from agentdiff_action.errors import SettingError
from agentdiff_action.history import HistoryError, fetching

pytestmark = pytest.mark.slow

BINARY = bytes(range(256))


def push(jobs, content=BINARY, commit=None, **options):
    return jobs.push(commit, files={"first.replies": content}, **options)


def sets(repository):
    """Return the commits that have replies."""
    names = [name for name in repository.references() if name.startswith("refs/agentdiff/")]
    return {name.rpartition("/")[2] for name in names}


def contents(folder):
    """Return the tokens of a fetched folder's runs, and its replies."""
    [runs] = Path(folder).glob("*.json")
    replies = {path.read_bytes() for path in Path(folder).glob("*.replies")}
    return [run.tokens for run in runfile.decode(runs.read_bytes())], replies


def fetch(job, github, key="default"):
    options = {"branch": DATA, "key": key, "token": github.token}
    return fetching.through_api(job.environment, Path("fetched"), **options)


def git(*arguments):
    identity = ("-c", "user.name=Kim", "-c", "user.email=kim@example.invalid")
    return subprocess.check_output(["git", *identity, *map(str, arguments)], text=True)


def clone(repository, *options):
    git("clone", "--quiet", *options, repository.folder.as_uri(), "clone")
    return Path("clone")


def test_a_pull_request_gets_its_baselines_runs_and_replies_of_every_recording(jobs, github):
    push(jobs, b"older")
    commit = push(jobs).commit
    push(jobs, b"again", commit, tokens=120)
    push(jobs, b"another key's", commit, inputs={"comment-key": "Other key"})
    fetched = fetch(jobs.pull_request(), github)
    assert (fetched.commit, fetched.has_replies, fetched.note) == (commit, True, "")
    assert contents("fetched") == ([100, 120], {BINARY, b"again"})


def test_replies_in_a_subfolder_are_stored_but_not_those_in_a_hidden_one(jobs, github):
    jobs.push(files={"shard-1/first.replies": BINARY, ".earlier/first.replies": b"set aside"})
    fetch(jobs.pull_request(), github)
    assert contents("fetched") == ([100], {BINARY})


def test_replies_reach_neither_a_branch_nor_a_clone_nor_the_log(jobs, repository):
    job = push(jobs, b"s3cret")
    assert (job.status, job.warnings, sets(repository)) == (0, [], {job.commit})
    assert "s3cret" not in job.log + job.summary
    assert "s3cret" in repository.git("log", "--all", "--patch")
    assert "s3cret" not in git("-C", clone(repository), "log", "--all", "--patch")


def test_only_the_last_five_sets_stay_reachable(jobs, repository):
    commits = [push(jobs, f"replies {number}".encode()).commit for number in range(6)]
    push(jobs, b"replies 0", commits[0], tokens=7)
    assert sets(repository) == set(commits[1:])
    reachable = repository.git("log", "--all", "--patch")
    assert ("replies 0" in reachable, "replies 1" in reachable) == (False, True)
    jobs.push()  # with the option turned off, they age out too
    assert sets(repository) == set(commits[2:])


def test_a_pull_request_stores_no_replies_and_a_link_is_not_followed(jobs, repository):
    jobs.push()
    jobs.pull_request(files={"first.replies": BINARY})
    save("recorded/ny.json", repository.read(DATA, repository.paths(DATA)[1]))
    Path("recorded/link.replies").symlink_to(save("private", "s3cret").resolve())
    assert jobs.push(inputs={"agent-b": "../recorded"}).status == 0
    assert sets(repository) == set()


def test_replies_that_are_refused_are_a_warning_and_a_second_run_stores_them(jobs, github):
    github.fail("POST .*git/blobs", FORBIDDEN)
    job = push(jobs)
    assert (job.status, jobs.stored_for(job.commit)) == (0, [100])
    assert job.warnings[0].startswith("The replies were not stored: ")
    push(jobs, commit=job.commit)
    assert (jobs.stored_for(job.commit), sets(jobs.repository)) == ([100], {job.commit})


def test_the_default_branch_downloads_nothing(jobs, github):
    push(jobs)
    job = push(jobs)
    github.requests.clear()
    assert fetch(job, github).is_default_branch
    assert (github.requests, Path("fetched").exists()) == ([], False)


def test_a_missing_baseline_or_set_is_explained_and_an_outage_is_an_error(jobs, github):
    commit = jobs.push().commit
    job = jobs.pull_request()
    assert "no baseline yet" in fetch(job, github, key="other").note
    fetched = fetch(job, github)
    assert (fetched.commit, fetched.has_replies) == (commit, False)
    assert "no stored replies" in fetched.note
    github.fail("git/ref/agentdiff", FORBIDDEN)
    with pytest.raises(HistoryError, match="contents: read"):
        fetch(job, github)


class TestLocalGit:
    def test_the_baseline_is_what_the_work_tree_was_built_on(self, jobs, repository):
        first = push(jobs, b"first", tokens=1).commit
        folder = clone(repository)
        second = push(jobs, b"second", tokens=2).commit
        repository.commit()

        def baseline():
            found = fetching.history_through_git(branch=DATA, cwd=folder).baseline
            return found.commit, found.behind

        assert baseline() == (first, 0)
        git("-C", folder, "switch", "--quiet", "--create", "change")
        git("-C", folder, "commit", "--quiet", "--allow-empty", "--message", "Change")
        assert baseline() == (first, 0)
        git("-C", folder, "pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
        assert baseline() == (second, 1)

    def test_fetching_changes_no_reference_and_no_file(self, jobs, repository):
        push(jobs, b"first", tokens=1)
        commit = repository.commit()
        folder = clone(repository)
        push(jobs, commit=commit)
        repository.git("tag", "v1", repository.commit())
        save(folder / "sub" / "draft.py", "edited")

        def state():
            files = (path for path in folder.rglob("*") if path.is_file())
            return {path: path.read_bytes() for path in files if "objects" not in path.parts}

        before = state()
        fetched = fetching.through_git(Path("fetched"), branch=DATA, cwd=folder / "sub")
        assert (fetched.commit, contents("fetched")) == (commit, ([100], {BINARY}))
        assert state() == before

    def test_without_a_data_branch_there_is_no_baseline(self, repository):
        repository.commit()
        history = fetching.history_through_git(branch=DATA, cwd=clone(repository))
        assert (history.baseline, history.default_branch) == (None, "main")

    def test_a_shallow_clone_does_not_pass_for_an_empty_history(self, jobs, repository):
        jobs.push()
        repository.commits(3)
        with pytest.raises(HistoryError, match="git fetch --unshallow"):
            fetching.history_through_git(branch=DATA, cwd=clone(repository, "--depth=1"))

    def test_a_folder_without_origin_and_a_wrong_name_are_explained(self, repository):
        git("init", "--quiet")
        with pytest.raises(HistoryError, match="whose remote `origin` has the data branch"):
            fetching.history_through_git(branch=DATA)
        repository.commit()
        with pytest.raises(SettingError, match="is the default branch"):
            fetching.history_through_git(branch="main", cwd=clone(repository))
