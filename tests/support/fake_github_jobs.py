"""A team's jobs, with the events that GitHub would start them by."""

import io
import json
import re
import uuid
from pathlib import Path
from types import SimpleNamespace

from agentdiff_action import action
from support import chat, save
from support.fake_github_git import Blob

DATA = "agentdiff-data"
REPOSITORY = {"id": 1, "default_branch": "main"}


class Jobs:
    """Each job has a folder of its own, so that several can run at once.

    They run in this process: there are hundreds, and starting Python takes longer than a job.
    """

    def __init__(self, github):
        self.github = github
        self.repository = github.repository
        self.pauses = []
        self.sleep = self.pauses.append  # no job really waits

    def run(self, name, ref, sha, event=(), *, tokens=100, traces=None, files=(), inputs=()):
        folder = Path(uuid.uuid4().hex)
        for case, trace in (traces or {"ny": chat(tokens=tokens)}).items():
            save(folder / "runs" / f"{case}.json", trace)
        for file, content in dict(files).items():
            save(folder / "runs" / file, content)
        given = {
            "agent-b": "runs",
            "data-branch": DATA,
            "working-directory": str(folder),
            "report-dir": "out",
            "github-token": self.github.token,
            **dict(inputs),
        }
        environment = {
            **self.github.environment,
            **{f"INPUT_{name.upper()}": value for name, value in given.items()},
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(
                save(folder / "event", {"repository": REPOSITORY, **dict(event)})
            ),
            "GITHUB_REF": ref,
            "GITHUB_SHA": sha,
            "GITHUB_OUTPUT": str(save(folder / "output", "")),
            "GITHUB_STEP_SUMMARY": str(save(folder / "summary", "")),
        }
        before, stdout = len(self.github.requests), io.BytesIO()
        status = action.main(environment, stdout, self.sleep)
        log, report = stdout.getvalue().decode(), folder / "out" / "report.json"
        return SimpleNamespace(
            commit=sha,
            environment=environment,
            status=status,
            requests=self.github.requests[before:],
            log=log,
            errors=re.findall("^::error::(.*)", log, re.MULTILINE),
            warnings=re.findall("^::warning::(.*)", log, re.MULTILINE),
            notices=re.findall("^::notice::(.*)", log, re.MULTILINE),
            outputs=dict(re.findall("(.*?)=(.*)", (folder / "output").read_text())),
            summary=(folder / "summary").read_text(encoding="utf-8"),
            report=json.loads(report.read_bytes()) if report.exists() else None,
        )

    def push(self, commit=None, branch="main", **options):
        """The job of a new commit, or of this one."""
        commit = commit or self.repository.commit(branch)
        return self.run("push", f"refs/heads/{branch}", commit, **options)

    def open_pull_request(self, head=None, base="main"):
        """Returns its merge commit and its event. `base.sha` lags, as it does on GitHub."""
        tip = self.repository.find(base)
        self.github.head = head or self.repository.commit("change", parents=[tip])
        tree = f"{self.github.head}^{{tree}}"
        merge = self.repository.commit_tree(tree, [tip, self.github.head])
        self.repository.git("update-ref", "refs/pull/7/merge", merge)
        pull = self.github.pull()
        pull["base"] |= {
            "ref": base,
            "sha": self.repository.git("merge-base", tip, pull["head"]["sha"]),
        }
        return merge, {"pull_request": pull}

    def pull_request(self, head=None, base="main", **options):
        merge, event = self.open_pull_request(head, base)
        return self.run("pull_request", "refs/pull/7/merge", merge, event, **options)

    def stored(self):
        """The tokens of every run on the data branch, by key folder and commit."""
        paths = [path for path in map(Path, self.repository.paths(DATA)) if len(path.parts) == 4]
        places = [(path.parts[1], path.stem) for path in paths]
        return {(folder, commit): self.stored_for(commit, folder) for folder, commit in places}

    def stored_for(self, commit, folder="default"):
        text = self.repository.read(DATA, f"agentdiff-v1/{folder}/{commit[:2]}/{commit}.json")
        return [run.get("tokens") for run in json.loads(text)["runs"]]

    def store_copies(self, commit, commits):
        """As if each of these commits had run as `commit` did, without a job for each."""
        folder = "agentdiff-v1/default"
        runs = self.repository.git("rev-parse", f"{DATA}:{folder}/{commit[:2]}/{commit}.json")
        last = json.loads(self.repository.read(DATA, f"{folder}/index.json"))["commits"][-1]
        index = [
            last | {"commit": copy, "previous": previous, "date": self.repository.date(copy)}
            for previous, copy in list(zip([commit, *commits], commits, strict=False))[-30:]
        ]
        files = {f"{folder}/{copy[:2]}/{copy}.json": Blob(runs) for copy in commits}
        self.repository.commit(
            DATA, files | {f"{folder}/index.json": json.dumps({"commits": index})}
        )
