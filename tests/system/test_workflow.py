"""Whole workflows under act, against Gitea and a fake GitHub. Needs `make test-container`."""

import base64
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
import yaml
from support import ROOT, chat, save, save_suite
from support.fake_github_git import GitBackedGitHub
from support.fake_github_jobs import DATA, REPOSITORY, Jobs
from support.recorded import AGENTS, FaultyModel

TOOLS = Path(os.environ["CONTAINER_CACHE"], "tools", "bin")
PORT = 3000  # free, since the network namespace is ours alone
API = f"http://127.0.0.1:{PORT}/api/v1"
GITEA_CONFIG = f"""\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {PORT}
ROOT_URL = http://127.0.0.1:{PORT}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""
RELEASED = (
    "action.yml",
    "Dockerfile",
    ".dockerignore",
    "entrypoint.py",
    "requirements.txt",
    "LICENSE",
)
EVALS = ("test_shop.py", "plain_agents.py", "shop.py")
ADDRESSES = ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_REPOSITORY")
WORKFLOW = """\
on: pull_request
jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: org/agentdiff-action@v1
        id: agentdiff
        with: {agent-a: a, agent-b: b, label-a: Old, label-b: New}
      - run: echo "The winner is $WINNER, at $URL"
        env:
          WINNER: ${{ steps.agentdiff.outputs.winner }}
          URL: ${{ steps.agentdiff.outputs.comment-url }}
"""


@pytest.fixture(autouse=True)
def only_loopback():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []


@pytest.fixture(scope="module", autouse=True)
def no_stale_images():
    """act would reuse the image that it built for an earlier state of the code."""
    stale = ["podman", "images", "--quiet", "--filter", "reference=act-*"]
    for image in subprocess.check_output(stale, text=True).split():
        subprocess.run(["podman", "rmi", "--force", image], capture_output=True)


@contextmanager
def serving(command, family, address, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            for _ in range(300):
                with socket.socket(family) as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


@pytest.fixture
def gitea():
    """A session that is signed in as the user `o`."""
    with tempfile.TemporaryDirectory() as home:
        config = save(Path(home, "app.ini"), GITEA_CONFIG)
        for path in (home, config):
            shutil.chown(path, "nobody")
        command = [TOOLS / "gitea", "--work-path", home, "--config", config]
        environment = {"HOME": home, "USER": "nobody", "PATH": f"{TOOLS}:/usr/bin:/bin"}
        as_nobody = {"user": "nobody", "cwd": home, "env": environment}

        def admin(arguments):
            return subprocess.check_output([*command, *arguments.split()], text=True, **as_nobody)

        admin("migrate")
        admin(
            "admin user create --username o --random-password --email o@example.invalid "
            "--must-change-password=false"
        )
        token = admin("admin user generate-access-token -u o --scopes all --raw").split()[-1]
        with (
            serving([*command, "web"], socket.AF_INET, ("127.0.0.1", PORT), **as_nobody),
            requests.Session() as session,
        ):
            session.headers["Authorization"] = f"Bearer {token}"
            session.hooks["response"] = [lambda response, **_: response.raise_for_status()]
            yield session


@pytest.fixture
def act():
    with tempfile.TemporaryDirectory() as scratch:
        address = f"{scratch}/podman.sock"
        environment = os.environ | {
            "DOCKER_HOST": f"unix://{address}",
            "ACT_DISABLE_VERSION_CHECK": "1",
            "XDG_CACHE_HOME": scratch,
            "XDG_CONFIG_HOME": scratch,
        }

        action = Path(scratch, "action")
        for folder in ("agentdiff_action", "record"):
            shutil.copytree(ROOT / folder, action / folder, ignore=shutil.ignore_patterns("*.pyc"))
        for name in RELEASED:
            shutil.copy(ROOT / name, action)

        def run(name, event, token, variables):
            """Runs the current folder's workflows."""
            command = [
                *(TOOLS / "act", name, "--eventpath", save(f"{scratch}/event", event)),
                *("--local-repository", f"org/agentdiff-action@v1={action}"),
                *("--platform", "ubuntu-latest=docker.io/library/python:3.13-slim"),
                *("--pull=false", "--action-offline-mode", "--no-cache-server", "--rm"),
                *("--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
                *("--container-daemon-socket", "-", "--secret", f"GITHUB_TOKEN={token}"),
                *("--secret", f"OPENAI_API_KEY={variables.get('OPENAI_API_KEY', '')}"),
                *(f"--env={name}={value}" for name, value in variables.items()),
            ]
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            return subprocess.run(command, env=environment, **output)

        service = ["podman", "system", "service", "--time=0", f"unix://{address}"]
        with serving(service, socket.AF_UNIX, address):
            yield run


def test_a_workflow_comments_on_a_pull_request_and_then_updates_that_comment(gitea, act):
    gitea.post(f"{API}/user/repos", json={"name": "r", "auto_init": True, "default_branch": "main"})
    change = {"content": base64.b64encode(b"new").decode(), "new_branch": "change"}
    gitea.post(f"{API}/repos/o/r/contents/prompt.txt", json=change)
    opening = {"title": "Change the prompt", "head": "change", "base": "main"}
    event = {"pull_request": gitea.post(f"{API}/repos/o/r/pulls", json=opening).json()}
    comments = f"{API}/repos/o/r/issues/1/comments"
    gitea.post(comments, json={"body": "Looks good."})

    save(".github/workflows/compare.yml", WORKFLOW)
    token = gitea.headers["Authorization"].split()[1]
    variables = {
        "GITHUB_API_URL": API,
        "GITHUB_GRAPHQL_URL": f"{API}/graphql",
        "GITHUB_REPOSITORY": "o/r",
    }

    def log():
        done = act("pull_request", event, token, variables)
        assert done.returncode == 0, done.stdout
        return done.stdout

    save_suite({"ny": (chat(), chat("search"))})
    assert "The winner is a" in log()
    _, first = gitea.get(comments).json()
    assert "New takes 200% more steps" in first["body"]

    save_suite({"ny": (chat("search"), chat())})
    assert f"The winner is b, at {first['html_url']}" in log()
    persons, second = gitea.get(comments).json()
    assert "/o/r/pulls/1#" in first["html_url"]  # not GitHub's /pull/, so no link is ours to build
    assert (persons["body"], second["id"]) == ("Looks good.", first["id"])
    assert "New takes 67% fewer steps" in second["body"]


def readme_workflow(record_inputs):
    """Return the README's first workflow, with further inputs for its record step."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    text = re.search("```yaml\n(.*?)```", readme, re.DOTALL)[1]
    if not record_inputs:
        return text
    workflow = yaml.load(text, yaml.BaseLoader)  # which keeps the key `on` as text
    [job] = workflow["jobs"].values()
    [step] = [step for step in job["steps"] if "/record@" in step.get("uses", "")]
    step["with"] |= record_inputs
    return yaml.safe_dump(workflow)


@pytest.fixture
def team(act, tmp_path):
    """Commit a workflow to main and run it. Gives a function that runs a pull request."""
    with GitBackedGitHub(tmp_path / "repository.git") as github, FaultyModel() as model:
        repository, jobs = github.repository, Jobs(github)
        addresses = {name: github.environment[name] for name in ADDRESSES}

        def run(name, commit, event):
            subprocess.run(["git", "init", "--quiet"], check=True)
            subprocess.run(["git", "fetch", "--quiet", repository.folder, commit], check=True)
            subprocess.run(["git", "checkout", "--quiet", "--force", commit], check=True)
            before = len(model.ledger)
            event = {"repository": REPOSITORY, **event}
            done = act(name, event, github.token, addresses | model.environment)
            calls = len(model.ledger) - before
            return SimpleNamespace(status=done.returncode, log=done.stdout, calls=calls)

        def pull_request(changes):
            stored = repository.find(DATA)
            head = repository.commit("change", changes, parents=[repository.find("main")])
            merge, event = jobs.open_pull_request(head)
            job = run("pull_request", merge, {"number": 7, **event})
            assert len(github.comments) == 1, job.log
            assert repository.find(DATA) == stored
            job.headline = github.comments[0]["body"].splitlines()[1]
            return job

        def start(workflow):
            files = {
                ".github/workflows/agent.yml": workflow,
                "requirements.txt": "pytest\nrequests\n",
                **{f"evals/{name}": (AGENTS / name).read_text() for name in EVALS},
            }
            main = repository.commit(files=files)
            job = run("push", main, {"ref": "refs/heads/main", "after": main})
            assert (job.status, "No baseline yet" in job.log) == (0, True), job.log
            assert sum(jobs.stored_for(main)) == model.tokens()
            return job, pull_request

        yield start


def longer_prompt():
    source = (AGENTS / "plain_agents.py").read_text()
    return {"evals/plain_agents.py": source.replace("and kind.", "and kind. " * 80)}


def test_the_readmes_workflow_stores_main_and_blames_a_longer_prompt(team):
    on_main, pull_request = team(readme_workflow({}))
    longer = pull_request(longer_prompt())
    assert (longer.status, longer.calls) == (1, on_main.calls), longer.log  # main is not run again
    assert re.search("❌.*(system prompt|plain_agents.py)", longer.headline)


def test_with_replay_a_docs_change_is_free_and_a_longer_prompt_is_red(team):
    _, pull_request = team(readme_workflow({"data-branch": DATA, "store-replies": "true"}))
    docs = pull_request({"README.md": "A shop."})
    assert (docs.status, docs.calls) == (0, 0), docs.log
    longer = pull_request(longer_prompt())
    assert (longer.status, longer.calls > 0) == (1, True), longer.log
    assert re.search("❌.*(system prompt|plain_agents.py)", longer.headline)
