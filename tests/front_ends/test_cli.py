"""The command line itself: help, wrong settings, `inspect`, colour and progress."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from support import EXAMPLE, TRACES, chat, cli, save
from support.example import MARKDOWN, SUMMARY

SIDES = (EXAMPLE / "a", EXAMPLE / "b")


def test_each_output_is_the_librarys():
    assert cli("compare", *SIDES).stdout == SUMMARY + "\n"
    assert (
        cli("compare", "--agent-a", SIDES[0], "--agent-b", SIDES[1], "--output", "markdown").stdout
        == MARKDOWN + "\n"
    )


@pytest.mark.parametrize("command", [(), ("compare",), ("inspect",)])
def test_help_shows_an_example(command):
    assert "Example" in cli(*command, "--help").stdout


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
    script = f"from agentdiff_action import cli\n{setup}\ncli.main()"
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
    assert "Read 1 of 2 files" in on_a_terminal("cli._QUIET_SECONDS = 0")


def test_a_plain_comparison_imports_only_what_it_needs():
    sides = save("a.json", chat()), save("b.json", chat())  # with no model's name to price
    command = [sys.executable, "-X", "importtime", "-m", "agentdiff_action", "compare", *sides]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"genai_prices", "jinja2", "requests", "yaml"}
