"""The command line itself: help, wrong settings, `inspect`, colour and progress."""

import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import get_args

import pytest
from support import EXAMPLE, TRACES, chat, cli, compare, save
from support.example import MARKDOWN, SUMMARY
from support.fake_github_git import GitBackedGitHub
from support.fake_github_jobs import DATA, Jobs

from agentdiff_action.cli import commands
from agentdiff_action.model.measures import MEASURES
from agentdiff_action.model.rules import GateName

SIDES = (EXAMPLE / "a", EXAMPLE / "b")


def test_each_output_is_the_librarys():
    text = cli("compare", *SIDES).stdout
    assert text.startswith(SUMMARY + "\n")
    assert text.splitlines()[-1].startswith("Verdict: pass")
    assert (
        cli("compare", "--agent-a", SIDES[0], "--agent-b", SIDES[1], "--output", "markdown").stdout
        == MARKDOWN + "\n"
    )


@pytest.mark.parametrize("name", ["", *commands.commands])
def test_help_has_examples_that_the_commands_accept(name):
    lines = cli(*name.split(), "--help").stdout.splitlines()
    examples = [shlex.split(line)[1:] for line in lines if line.startswith("    agentdiff-action ")]
    assert examples
    for used, *arguments in examples:
        commands.commands[used].make_context(used, arguments)


def test_help_explains_every_gate_and_names_every_measure():
    options, gates = cli("compare", "--help").stdout.split("Gates for --fail-on")
    assert all(re.search(rf"^    (\S+, )?{name}\b", gates, re.M) for name in get_args(GateName))
    assert all(name in options for name in MEASURES)


def test_the_data_branch_gives_a_and_its_label(tmp_path, monkeypatch):
    with GitBackedGitHub(tmp_path / "repository.git") as github:
        for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"):
            monkeypatch.setenv(name, github.environment[name])
        Jobs(github).push(tokens=100, inputs={"comment-key": "shop"})
        origin = github.repository.folder.as_uri()
        subprocess.run(["git", "clone", "--quiet", origin, "clone"], check=True)
        save("clone/runs/ny.json", chat(tokens=300))
        stored = ("--data-branch", DATA, "runs", "--working-directory", "clone")
        report = compare(*stored, "--comment-key", "shop")
        first = cli("compare", *stored)
    assert (report["label_a"], report["label_b"], report["winner"]) == ("main", "this change", "a")
    assert (first.exit_code, "no baseline yet" in first.stderr) == (0, True)


def test_a_data_branch_outside_a_checkout_exits_2():
    result = cli("compare", "--data-branch", DATA, SIDES[1])
    assert (result.exit_code, "origin" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "parts"),
    [
        (("--fail-on", "eror"), ("fail-on", "'eror'", "error, unpaired, a-wins")),
        (("--fail-on", "never,error"), ("fail-on", "never alone")),
        (("--workers", "0"), ("workers", "'0'", "from 1 up")),
        (("--workers", "many"), ("workers", "'many'")),
        (("--tolerance", "0.1"), ("tolerance", "ambiguous")),
        (("--working-directory", "gone"), ("working-directory", "'gone'")),
        (("--template", "gone.j2"), ("template", "'gone.j2'")),
        (("--report-dir", "file/out"), ("report-dir", "cannot be written")),
        (("--cases", "[{name: x, agent-a: a, agent-b: b}]"), ("cases", "not both")),
        (("--data-branch", "data"), ("data-branch", "B alone")),
        (("--label-a", "B"), ("label-a", "two names")),
        (("third.json",), ("agents", "'third.json' matches no")),
        (("--agents", "out.json"), ("agents", "alone")),
    ],
)
def test_a_wrong_setting_exits_2_with_the_input_the_value_and_what_is_allowed(arguments, parts):
    save("file", "")
    result = cli("compare", *SIDES, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert all(part in result.stderr for part in parts), result.stderr


def test_inspect_shows_each_step_and_goes_on_after_a_bad_file():
    result = cli("inspect", "gone.json", TRACES / "retry/langgraph-snapshot.json")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert (result.exit_code, "gone.json does not exist" in result.stderr) == (1, True)
    assert lines[0].endswith("(format: langgraph)")
    assert lines[1:3] == ["1 model gpt-4o-mini 147 tokens", "2 tool get_order failed"]
    assert {"tokens 915", "latency n/a"} <= set(lines)


def on_a_terminal(setup="", **variables):
    ours, theirs = pty.openpty()
    script = f"from agentdiff_action import cli, console\n{setup}\ncli.main()"
    command = [sys.executable, "-c", script, "compare", *SIDES]
    piped = subprocess.run(command, stderr=theirs, stdout=theirs, env=os.environ | variables)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert piped.returncode == 0
    return shown.decode()


def test_a_terminal_gets_colour_unless_it_opts_out():
    assert "\x1b[34m[    A]" in on_a_terminal(NO_COLOR="")
    assert "\x1b" not in on_a_terminal(NO_COLOR="1")


def test_long_work_shows_progress_on_a_terminal():
    assert "Read 1 of 2 files" in on_a_terminal("console._QUIET_SECONDS = 0")


def test_a_plain_comparison_imports_only_what_it_needs():
    sides = save("a.json", chat()), save("b.json", chat())  # with no model's name to price
    command = [sys.executable, "-X", "importtime", "-m", "agentdiff_action", "compare", *sides]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"genai_prices", "jinja2", "pydantic", "requests", "yaml"}
