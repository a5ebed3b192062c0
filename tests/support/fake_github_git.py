"""A GitHub whose commits, trees and branches are those of a real git repository."""

import base64
import os
import re
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import parse_qs, unquote

from support.fake_github import FakeGitHub

NOT_FOUND = (404, {"message": "Not Found"})
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
AS_THE_API_DATES = "--date=format:%Y-%m-%dT%H:%M:%SZ"
FIRST_SECOND = 1_780_000_000


class Blob(str):
    """In place of a file's text, the id of a text that the repository has."""


class Repository:
    """A bare repository. Each commit is a second later than the one before."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True)
        self._seconds = iter(range(FIRST_SECOND, 2 * FIRST_SECOND))
        self.git("init", "--bare", "--initial-branch=main")

    def run(self, *arguments, stdin=b"", **variables):
        environment = {"PATH": os.environ["PATH"], "GIT_DIR": str(self.folder), **variables}
        command = ["git", "-c", "user.name=Kim", "-c", "user.email=kim@example.invalid"]
        return subprocess.run(
            [*command, *arguments], input=stdin, env=environment, capture_output=True
        )

    def git(self, *arguments, stdin="", **variables):
        done = self.run(*arguments, stdin=stdin.encode(), **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def find(self, name):
        done = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return done.stdout.decode().strip() or None

    def tree(self, files, base=None):
        """A file whose text is None is deleted."""
        lines = []
        for path, text in files.items():
            if text is None:
                lines.append(f"0 {'0' * 40}\t{path}\n")
            elif isinstance(text, Blob):
                lines.append(f"100644 {text}\t{path}\n")
            else:
                blob = self.git("hash-object", "-w", "--stdin", stdin=text)
                lines.append(f"100644 {blob}\t{path}\n")
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.git("read-tree", base or "--empty", **index)
            self.git("update-index", "--index-info", stdin="".join(lines), **index)
            return self.git("write-tree", **index)

    def commit_tree(self, tree, parents, message="Change"):
        date = f"{next(self._seconds)} +0000"
        options = [option for parent in parents for option in ("-p", parent)]
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        return self.git("commit-tree", tree, *options, stdin=message, **dates)

    def commit(self, branch="main", files=None, parents=None):
        """On the branch's tip, unless `parents` says otherwise, as after a force-push."""
        reference = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        if parents is None:
            parents = list(filter(None, [self.find(reference)]))
        files = {"code.py": "pass"} if files is None else files
        commit = self.commit_tree(self.tree(files, parents[0] if parents else None), parents)
        self.git("update-ref", reference, commit)
        return commit

    def commits(self, count, branch="main"):
        """Many at once, on a branch that exists. Oldest first."""
        script = f"reset refs/heads/{branch}\nfrom {self.find(branch)}\n" + "".join(
            f"commit refs/heads/{branch}\n"
            f"committer Kim <kim@example.invalid> {next(self._seconds)} +0000\ndata 0\n"
            for _ in range(count)
        )
        self.git("fast-import", "--quiet", stdin=script)
        return self.git("rev-list", "--reverse", f"--max-count={count}", branch).split()

    def references(self):
        listing = self.git("for-each-ref", "--format=%(refname) %(objectname)")
        return dict(map(str.split, listing.splitlines()))

    def date(self, commit):
        return self.git("show", "--no-patch", "--format=%cd", AS_THE_API_DATES, commit)

    def paths(self, branch):
        return self.git("ls-tree", "-r", "--name-only", f"refs/heads/{branch}").splitlines()

    def read(self, branch, path):
        return self.git("show", f"refs/heads/{branch}:{path}")


class GitBackedGitHub(FakeGitHub):
    def __init__(self, folder):
        super().__init__()
        self.repository = Repository(folder)
        self.max_tree_entries = 100_000
        self.max_commits_in_a_diff = 50  # a comparison of more has a diff that takes too long
        self._has_branch = False

    def _route(self, method, url, payload, headers):
        path = unquote(re.sub("^/api/v3/repos/o/r/?", "", url.path))
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        kind, _, rest = path.partition("/")
        if path == "":
            return 200, {"full_name": "o/r", "default_branch": "main"}
        if kind not in ("git", "commits", "compare", "contents") or path.endswith("/pulls"):
            return super()._route(method, url, payload, headers)
        self._has_branch = self._has_branch or self.repository.git("branch") != ""
        if not self._has_branch:
            return 409, {"message": "Git Repository is empty."}
        if method != "GET":
            return self._write(method, rest, payload)
        if kind == "git":
            return self._read(*rest.split("/", 1), query)
        if kind == "compare":
            return self._compare(*rest.split("..."), page=int(query.get("page", 1)))
        if kind == "contents":
            assert "raw" in headers["Accept"], "as JSON, a large file comes without its content"
            done = self.repository.run("cat-file", "blob", f"{query['ref']}:{rest}")
            return NOT_FOUND if done.returncode else (200, done.stdout)
        assert not rest, "a commit that is asked for by itself comes with its diff"
        commit = self.repository.find(f"{query['sha']}^{{commit}}")
        return (200, self._log(commit, int(query.get("per_page", 30)))) if commit else NOT_FOUND

    def _read(self, kind, name, query):
        repository = self.repository
        if kind == "ref" and (sha := repository.find(f"refs/{name}")):
            return 200, {"ref": f"refs/{name}", "object": {"type": "commit", "sha": sha}}
        if kind == "matching-refs":
            return 200, [
                {"ref": reference, "object": {"sha": sha}}
                for reference, sha in repository.references().items()
                if reference.startswith(f"refs/{name}")
            ]
        if kind == "commits" and (tree := repository.find(f"{name}^{{tree}}")):
            return 200, {"sha": name, "tree": {"sha": tree}}
        if kind == "blobs" and repository.find(f"{name}^{{blob}}"):
            content = base64.encodebytes(repository.run("cat-file", "blob", name).stdout)
            return 200, {"sha": name, "encoding": "base64", "content": content.decode()}
        if kind == "trees" and name != EMPTY_TREE and repository.find(f"{name}^{{tree}}"):
            depth = ("-r", "-t") if "recursive" in query else ()
            lines = repository.git("ls-tree", *depth, name).splitlines()
            fields = ("mode", "type", "sha", "path")
            entries = [dict(zip(fields, line.split(None, 3), strict=True)) for line in lines]
            limit = self.max_tree_entries
            return 200, {"sha": name, "tree": entries[:limit], "truncated": len(entries) > limit}
        return NOT_FOUND

    def _log(self, start, count):
        options = ("--format=%H %cd %P", AS_THE_API_DATES)
        log = self.repository.git("log", *options, f"--max-count={min(count, 100)}", start)
        return [
            {
                "sha": sha,
                "commit": {"committer": {"date": date}},
                "parents": [{"sha": parent} for parent in parents],
            }
            for sha, date, *parents in map(str.split, log.splitlines())
        ]

    def _compare(self, base, head, page):
        shared = self.repository.run("merge-base", base, head).stdout.decode().strip()
        if not shared:
            return 404, {"message": f"No common ancestor between {base} and {head}."}
        ahead_by = int(self.repository.git("rev-list", "--count", f"{base}..{head}"))
        if page == 1 and ahead_by > self.max_commits_in_a_diff:  # only this page has the files
            return 500, {
                "message": "Server Error: Sorry, this diff is taking too long to generate."
            }
        return 200, {"merge_base_commit": {"sha": shared}, "ahead_by": ahead_by}

    def _write(self, method, path, payload):
        repository = self.repository
        match method, path.split("/", 1):
            case "POST", ["trees"]:
                assert all((e["mode"], e["type"]) == ("100644", "blob") for e in payload["tree"])
                files = {
                    e["path"]: Blob(e["sha"]) if "sha" in e else e["content"]
                    for e in payload["tree"]
                }
                return 201, {"sha": repository.tree(files, payload.get("base_tree"))}
            case "POST", ["blobs"]:
                assert payload["encoding"] == "base64"
                content = base64.b64decode(payload["content"])
                sha = repository.run("hash-object", "-w", "--stdin", stdin=content).stdout
                return 201, {"sha": sha.decode().strip()}
            case "POST", ["commits"]:
                tree, parents = payload["tree"], payload["parents"]
                return 201, {"sha": repository.commit_tree(tree, parents, payload["message"])}
            case "POST", ["refs"]:
                if repository.run("update-ref", payload["ref"], payload["sha"], "").returncode:
                    return 422, {"message": "Reference already exists"}
                return 201, {"ref": payload["ref"], "object": {"sha": payload["sha"]}}
            case "PATCH", ["refs", name]:
                return self._move(f"refs/{name}", payload["sha"], payload.get("force"))
            case "DELETE", ["refs", name]:
                if not repository.find(f"refs/{name}"):
                    return 422, {"message": "Reference does not exist"}
                repository.git("update-ref", "-d", f"refs/{name}")
                return 204, None
        return NOT_FOUND

    def _move(self, reference, new, force):
        old = self.repository.find(reference)
        if old is None:
            return 422, {"message": "Reference does not exist"}
        if not force and self.repository.run("merge-base", "--is-ancestor", old, new).returncode:
            return 422, {"message": "Update is not a fast forward"}
        if self.repository.run("update-ref", reference, new, old).returncode:
            return 409, {"message": "Reference cannot be updated"}
        return 200, {"ref": reference, "object": {"sha": new}}
