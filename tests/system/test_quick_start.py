"""Every command and Python snippet of the README and the quick start, run as a new user would.

Git is told that the project's address on GitHub is a local repository, which holds the working
tree. So the commands run as they are written, in a new environment outside the checkout.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from support import ROOT

ADDRESS = "https://github.com/org/agentdiff-action"
WHAT_IS_INSTALLED = re.compile(r"(?<=pip install )(git\+\S+|\./agentdiff-action)")


class Snippet(NamedTuple):
    language: str
    code: str
    shown: str  # the output that the page shows after it, if any


def snippets_of(page):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)
    return [
        Snippet(language, code, shown if next_language == "text" else "")
        for (language, code), (next_language, shown) in zip(
            blocks, [*blocks[1:], ("", "")], strict=True
        )
        if language in ("sh", "python")
    ]


def run(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for path in filter(lambda path: (ROOT / path).is_file(), listed.split("\0")):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, folder / path)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in ("init --quiet", "add --force .", "commit --quiet -m test", "tag v1"):
        run(*git, *arguments.split(), cwd=folder)
    return folder


class Installation(NamedTuple):
    source: str  # what to install, in place of what the page says
    venv: Path


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def installation(request, repository, tmp_path_factory):
    """A new virtual environment. The pages' own commands install into it."""
    folder = tmp_path_factory.mktemp("installation")
    run(sys.executable, "-m", "venv", folder / "env")
    if request.param == "git URL":
        return Installation(f"git+{ADDRESS}@v1", folder / "env")
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, repository)
    return Installation(str(next(folder.glob("*.whl"))), folder / "env")


@pytest.fixture
def environment(repository):
    """The variables of a shell that knows nothing of the checkout."""
    path = [each for each in os.get_exec_path() if not Path(each).is_relative_to(ROOT)]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "MAKE"))}
    return inherited | {
        "PATH": os.pathsep.join(path),
        "PYTHONPATH": "",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{repository.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": ADDRESS,
    }


def follow(snippets, environment, installation=None):
    """Run the snippets in one shell, and hold each to the output that the page shows.

    Only a command that the page shows ending in "Verdict: fail" may exit with 1, and it must.
    """
    outputs = [Path(f"../output-{number}").resolve() for number in range(len(snippets))]
    script = ["set -e"]
    if installation:
        script.append(f"source {shlex.quote(str(installation.venv))}/bin/activate")
    for snippet, output in zip(snippets, outputs, strict=True):
        code = snippet.code.strip()
        if snippet.language == "python":  # -P keeps a clone's own package off the path
            code = f"python -P -c {shlex.quote(code)}"
        elif installation:
            code = WHAT_IS_INSTALLED.sub(shlex.quote(installation.source), code)
        if "Verdict: fail" in snippet.shown:
            code += " && exit 9 || test $? = 1"
        script.append(f"{{\n{code}\n}} > {shlex.quote(str(output))}")
    subprocess.run(["bash", "-c", "\n".join(script)], env=environment, check=True)
    printed = [output.read_text("utf-8") for output in outputs]
    for snippet, text in zip(snippets, printed, strict=True):
        assert snippet.shown in text
    return printed


def in_a_clone(repository):
    run("git", "clone", "--quiet", repository, ".")


def test_the_quick_start_works(environment, installation):
    snippets = snippets_of("docs/start.md")
    assert WHAT_IS_INSTALLED.search(snippets[0].code)
    verdicts = [each.shown.partition(".")[0] for each in snippets if each.shown]
    assert verdicts == ["Verdict: pass", "Verdict: fail"]
    follow(snippets, environment, installation)
    report = Path("agentdiff-action/examples/agents/report")
    assert "agentdiff-accept" in (report / "report.md").read_text("utf-8")
    assert "issue_refund" in (report / "report.html").read_text("utf-8")


def test_the_readmes_python_prints_the_summary_and_the_table(repository, environment, installation):
    in_a_clone(repository)
    snippets = [each for each in snippets_of("README.md") if not each.code.startswith("make")]
    assert WHAT_IS_INSTALLED.search(snippets[0].code)
    printed = follow(snippets, environment, installation)
    table = printed[-1].removeprefix(snippets[-1].shown).strip()
    assert table.startswith("| Case |")
    assert table in Path("README.md").read_text("utf-8")


def test_the_readmes_two_commands_work_in_a_fresh_clone(repository, environment):
    in_a_clone(repository)
    [commands] = [each for each in snippets_of("README.md") if each.code.startswith("make")]
    # The whole suite has a run of its own, so one file shows that `make test` can start it.
    one_file = {
        "PYTEST_ADDOPTS": "tests/project/test_project.py",
        "PYTEST_XDIST_AUTO_NUM_WORKERS": "0",
    }
    [printed] = follow([commands], environment | one_file)
    assert "AGENTDIFF A/B BENCHMARK" in printed
    assert re.search(r"\d+ passed", printed)
