"""workflow.py MODE SEED SCENARIO...: run the README's workflow, and save each job's result.

The two actions start through their entry points, against a fake GitHub and the stand-in model.
`pytest` on PATH runs the app's evals. Start this where loopback is the only network.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml
from support import ROOT, save
from support.fake_github_git import GitBackedGitHub
from support.fake_github_jobs import REPOSITORY, Jobs
from system.team import changes, model
from system.team.environment import MODEL_PORT
from system.team.scenarios import SCENARIOS, Job

RECORD = {"run": "pytest evals", "repeat": "3"}
REPLAY = {"data-branch": "agentdiff-data", "store-replies": "true"}
COMPARE = {"agent-b": "agentdiff-runs", "data-branch": "agentdiff-data", "fail-on": "recommended"}
LONG_FORM = {
    "watch": "cost, bad-runs",
    "tolerance": "5%",
    "fail-on": "error, regression, growth, spike",
    "comment": "never",
}
CHECKOUT = Path("checkout").resolve()


def git(*arguments):
    identity = ("-c", "user.name=Kim", "-c", "user.email=kim@example.invalid")
    command = ["git", "-C", CHECKOUT, *identity, *arguments]
    return subprocess.check_output(command, text=True).strip()


@contextmanager
def serving_model(seed, job):
    """Yield a new model, whose cache is cold, and the variables that lead the agent to it."""
    server = model.Model(seed, job.outage and job.outage(), MODEL_PORT)
    key = model.KEY if job.has_key else ""
    try:
        yield server, {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": key}
    finally:
        server.shutdown()
        server.server_close()


def action_inputs(folder, given, token):
    """Return every input of an action, with the defaults that its action.yml declares."""
    action = yaml.safe_load((folder / "action.yml").read_bytes())
    defaults = {name: spec.get("default", "") for name, spec in action["inputs"].items()}
    return action, defaults | given | {"github-token": token}


class Team:
    def __init__(self, github, record_inputs):
        self.record_inputs = record_inputs
        self.github, self.repository = github, github.repository
        shutil.copytree(Path(__file__).with_name("app"), CHECKOUT)
        git("init", "--quiet")

    def commit(self, job, seed, *, onto, branch):
        if onto:
            self.check_out(onto)
        for edit in job.edits:
            edit(CHECKOUT)
        if changes.cassettes in job.edits:
            with serving_model(f"{seed} cassettes", job) as (_, variables):
                self.start(["pytest", "evals", "--record-mode=once"], variables)
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "--message", "Change")
        git("push", "--quiet", "--force", self.repository.folder, f"HEAD:refs/heads/{branch}")
        return git("rev-parse", "HEAD")

    def check_out(self, commit):
        git("fetch", "--quiet", self.repository.folder, commit)
        git("checkout", "--quiet", "--force", commit)
        git("clean", "--quiet", "-ffdx")

    def happen(self, job, seed):
        """Do what starts this job, and return the event's name, reference, commit and data."""
        github, main = self.github, self.repository.find("main")
        if job.event == "push":
            return "push", "refs/heads/main", self.commit(job, seed, onto=main, branch="main"), {}
        if job.event == "merge":
            squashed = self.repository.commit_tree(f"{github.head}^{{tree}}", [main])
            self.repository.git("update-ref", "refs/heads/main", squashed)
            github.pulls = [github.pull(state="closed") | {"merged_at": "2026-01-01T00:00:00Z"}]
            return "push", "refs/heads/main", squashed, {}
        if job.event == "open":
            github.comments, github.labels, github.pulls = [], [], []
            github.head = self.commit(job, seed, onto=main, branch="change")
        elif job.event == "update":
            github.head = self.commit(job, seed, onto=github.head, branch="change")
        else:
            github.add_label("agentdiff-accept")
        return "pull_request", "refs/pull/7/merge", *Jobs(github).open_pull_request(github.head)

    def run(self, job, seed, runs_folder):
        name, reference, commit, event = self.happen(job, seed)
        self.check_out(commit)
        runner = {
            **self.github.environment,
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": save("event.json", {"repository": REPOSITORY, **event}).resolve(),
            "GITHUB_REF": reference,
            "GITHUB_SHA": commit,
            "GITHUB_WORKSPACE": CHECKOUT,
        }
        with serving_model(seed, job) as (server, variables):
            recorded = self.record(runner | variables)
        result = {"status": recorded.returncode, "log": recorded.stdout + recorded.stderr}
        result["calls"] = len(server.ledger)
        if recorded.returncode == 0:
            shutil.copytree(CHECKOUT / "agentdiff-runs", runs_folder)
            compared, outputs = self.compare(runner, COMPARE)
            result |= outputs | {"status": compared.returncode}
            result["log"] += compared.stdout + compared.stderr
            if name == "pull_request":
                _, outputs = self.compare(runner, COMPARE | LONG_FORM)
                result["long-form-verdict"] = outputs.get("verdict")
        has_comment = name == "pull_request" and self.github.comments
        return result | {"comment": self.github.comments[0]["body"] if has_comment else ""}

    def record(self, variables):
        action, inputs = action_inputs(ROOT / "record", self.record_inputs, self.github.token)
        context = {f"inputs.{name}": value for name, value in inputs.items()}
        context["github.action_path"] = ROOT / "record"
        [step] = action["runs"]["steps"]
        given = {name: context[source.strip("${} ")] for name, source in step["env"].items()}
        return self.start([sys.executable, "-I", ROOT / "record/entrypoint.py"], variables | given)

    def compare(self, variables, given):
        _, inputs = action_inputs(ROOT, given, self.github.token)
        output = save("output", "").resolve()
        variables = variables | {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
        command = [sys.executable, "-I", ROOT / "entrypoint.py"]
        done = self.start(command, variables | {"GITHUB_OUTPUT": output})
        return done, dict(re.findall("(.*?)=(.*)", output.read_text()))

    def start(self, command, variables):
        environment = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), **variables}
        return subprocess.run(
            command, cwd=CHECKOUT, env=environment, capture_output=True, encoding="utf-8"
        )


def main(mode, seed, *names):
    with GitBackedGitHub("repository.git") as github:
        team = Team(github, RECORD if mode == "live" else RECORD | REPLAY)
        repository = github.repository
        first = team.run(Job("push", None), f"{seed} main", "results/main")
        assert first["status"] == 0, first["log"]
        at_start = repository.references()
        for name in names:
            for reference, commit in at_start.items():
                repository.git("update-ref", reference, commit)
            github.pulls = []
            results = [
                team.run(job, f"{seed} {name} {number}", f"results/{name}-{number + 1}")
                for number, job in enumerate(SCENARIOS[mode][name])
            ]
            for number, result in enumerate(results, 1):
                save(f"results/{name}-{number}.log", result["log"])
                save(f"results/{name}-{number}.md", result["comment"])
            save(f"results/{name}.json", json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
