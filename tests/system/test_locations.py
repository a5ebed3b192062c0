"""Ordinary pull requests against the team's agent, each located at its line. Needs unshare."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from system.team import changes

OFFLINE = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
WITH_MODEL = """
import os, subprocess, sys
from system.team import model
environment = {"OPENAI_BASE_URL": model.Model(seed=1).url, "OPENAI_API_KEY": model.KEY}
subprocess.run(sys.argv[1:], env=os.environ | environment)
"""
PRODUCT = (sys.executable, "-m", "agentdiff_action")
SENT_TEXTS = ("Acme Shop", "Article 1 comes in", "For managers only", "It is now", "line by line")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Returns a function that records a copy of the app after an edit, and returns its folder."""
    venv = tmp_path_factory.mktemp("venv")
    uv = (sys.executable, "-m", "uv")
    subprocess.run([*uv, "venv", "--quiet", "-p", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--quiet", "-p", venv, "openai", "pytest"], check=True)

    def record(edit):
        app = tmp_path_factory.mktemp("pull") / "app"
        shutil.copytree(ROOT / "tests" / "system" / "team" / "app", app)
        edit(app)
        subprocess.run("git init --quiet && git add --all", shell=True, cwd=app, check=True)
        command = [*PRODUCT, "record", "../runs", "--", venv / "bin" / "pytest", "-q", "evals"]
        subprocess.run(
            [*OFFLINE, sys.executable, "-c", WITH_MODEL, *command],
            cwd=app,
            env={"PATH": os.environ["PATH"], "PYTHONPATH": ROOT / "tests"},
            check=True,
        )
        return app

    return record


@pytest.fixture(scope="module")
def main(recorded):
    return recorded(changes.docs_only)


def line_of(file, text):
    return next(n for n, line in enumerate(file.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize(
    ("edit", "kind", "path", "lines_by_name"),
    [
        (changes.longer_prompt, "instructions", changes.PROMPT, {"": "## Catalogue"}),
        (changes.timestamp, "cache", changes.AGENT, {"": "It is now"}),
        (changes.larger_tool_result, "tool-results", changes.TOOLS, {"get_invoice": "def get_inv"}),
        (
            changes.unused_tools,
            "tool-definitions",
            changes.TOOLS,
            {name: f"def {name}" for name in changes.UNUSED_TOOLS},
        ),
    ],
)
def test_the_main_cause_is_located_and_no_prompt_is_quoted(
    main, recorded, edit, kind, path, lines_by_name
):
    app = recorded(edit)
    sides = [main.with_name("runs"), app.with_name("runs")]
    command = [*PRODUCT, "compare", *sides, "--report-dir", "reports"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)

    causes = json.loads(Path("reports/report.json").read_bytes())["causes"][: len(lines_by_name)]
    assert {(each["kind"], each["name"] or ""): each["location"] for each in causes} == {
        (kind, name): {"path": path, "line": line_of(app / path, text)}
        for name, text in lines_by_name.items()
    }
    files = [*Path("reports").iterdir(), *sides[1].iterdir()]
    outputs = printed.stdout + printed.stderr + "".join(file.read_text() for file in files)
    assert [text for text in SENT_TEXTS if text in outputs] == []
    print(printed.stdout)
