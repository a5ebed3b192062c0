"""Replay of the baseline on a data branch, in the record action and in the CLI."""

import os
import subprocess
from pathlib import Path

import pytest
from support import save
from support.fake_github import FORBIDDEN
from support.fake_github_git import GitBackedGitHub
from support.fake_github_jobs import DATA, Jobs
from support.record_action import ENTRYPOINT, PYTHON, variables_of
from support.replaying import KEY, record, store

from agentdiff_action import runfile

pytestmark = pytest.mark.slow

AGENT = 'talk("Hi")'


@pytest.fixture(autouse=True)
def github(tmp_path, monkeypatch):
    with GitBackedGitHub(tmp_path / "repository.git") as fake:
        for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"):
            monkeypatch.setenv(name, fake.environment[name])
        yield fake


@pytest.fixture
def jobs(github, provider):
    """The jobs of a repository whose default branch has stored a recording and its replies."""
    jobs = Jobs(github)
    store(provider, AGENT)
    jobs.main = jobs.push(inputs={"agent-b": "../main"})
    provider.calls.clear()
    return jobs


def record_step(job, github, provider, **inputs):
    """Return the sources of the step's runs, and its log."""
    given = {"run": f"{PYTHON} agent.py", "data_branch": DATA, "github_token": github.token}
    environment = os.environ | job.environment | variables_of(**given, **inputs)
    environment |= {"PROVIDER": provider.url, "OPENAI_API_KEY": KEY, "NO_PROXY": "*"}
    done = subprocess.run(ENTRYPOINT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    [file] = Path("agentdiff-runs").glob("*.json")
    return [run.source for run in runfile.decode(file.read_bytes())], done.stderr


def test_a_pull_request_replays_the_stored_baseline(jobs, github, provider):
    sources, _ = record_step(jobs.pull_request(), github, provider)
    assert (sources, provider.calls) == (["unchanged"], [])


def test_the_default_branch_runs_live_whatever_live_says(jobs, github, provider):
    sources, log = record_step(jobs.main, github, provider, live="never")
    assert (sources, len(provider.calls)) == (["live"], 2)
    assert "The default branch always runs live." in log


def test_a_branch_that_cannot_be_read_means_a_live_run_with_a_note(jobs, github, provider):
    job = jobs.pull_request()
    github.fail("git/ref/agentdiff", FORBIDDEN)
    sources, log = record_step(job, github, provider)
    assert sources == ["live"]
    assert "nothing to replay, so every case runs live" in log


def test_the_cli_fetches_the_baseline_from_origin(jobs, github, provider, monkeypatch):
    subprocess.run(["git", "clone", "-q", github.repository.folder.as_uri(), "clone"], check=True)
    monkeypatch.chdir(save("clone/README.md", "More words.").parent)
    job = record(provider, "runs", AGENT, "--data-branch", DATA)
    assert (job.sources, job.calls) == ({"main": "unchanged"}, [])
