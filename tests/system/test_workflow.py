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

import pytest
import requests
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
                *(f"--env={name}={value}" for name, value in variables.items()),
            ]
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            return subprocess.run(command, env=environment, **output)

        # act would reuse the image that it built for an earlier state of the code.
        stale = ["podman", "images", "--quiet", "--filter", "reference=act-*"]
        for image in subprocess.check_output(stale, text=True).split():
            subprocess.run(["podman", "rmi", "--force", image], capture_output=True)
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


def test_the_readmes_workflow_stores_main_and_blames_a_longer_prompt(act, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    files = {
        ".github/workflows/agent.yml": re.search("```yaml\n(.*?)```", readme, re.DOTALL)[1],
        "requirements.txt": "pytest\nrequests\n",
        **{f"evals/{name}": (AGENTS / name).read_text() for name in EVALS},
    }
    with GitBackedGitHub(tmp_path / "repository.git") as github, FaultyModel() as model:
        repository, jobs = github.repository, Jobs(github)
        addresses = {name: github.environment[name] for name in ADDRESSES}

        def run(name, commit, event, expected_status):
            """Returns the log, and how many calls the model got."""
            subprocess.run(["git", "init", "--quiet"], check=True)
            subprocess.run(["git", "fetch", "--quiet", repository.folder, commit], check=True)
            subprocess.run(["git", "checkout", "--quiet", "--force", commit], check=True)
            before = len(model.ledger)
            event = {"repository": REPOSITORY, **event}
            done = act(name, event, github.token, addresses | model.environment)
            assert done.returncode == expected_status, done.stdout
            return done.stdout, len(model.ledger) - before

        def pull_request(changes, expected_status):
            head = repository.commit("change", changes, parents=[main])
            merge, event = jobs.open_pull_request(head)
            _, calls = run("pull_request", merge, {"number": 7, **event}, expected_status)
            [comment] = github.comments
            print(comment["body"])
            return comment["body"].splitlines()[1], calls

        main = repository.commit(files=files)
        log, calls_on_main = run("push", main, {"ref": "refs/heads/main", "after": main}, 0)
        assert "No baseline yet" in log
        assert sum(jobs.stored_for(main)) == model.tokens()
        stored = repository.find(DATA)

        agent = "evals/plain_agents.py"
        longer = files[agent].replace("Be brief and kind.", "Be brief and kind. " * 40)
        headline, calls = pull_request({agent: longer}, 1)
        assert "system prompt" in headline
        assert calls == calls_on_main  # main's agent is not run again

        headline, calls = pull_request({"README.md": "A shop."}, 0)
        assert "system prompt" not in headline
        assert (calls, repository.find(DATA)) == (calls_on_main, stored)
