"""What has been released keeps working, and what it stored still opens. Only ever add here."""

import json
from pathlib import Path

import pytest
import yaml
from support import ROOT, TRACES, chat, cli, figures, load, run_action, save, save_suite
from support.json_fields import fields

from agentdiff_action import BenchmarkCase, BenchmarkReport, record, run_benchmark

STORED = TRACES / "stored"
OPTIONS = {
    "agent-a": "a",
    "agent-b": "b",
    "label-a": "main",
    "label-b": "pr",
    "working-directory": "runs",
    "tolerance": "5%, latency=20%, bad-runs=1%",
    "fail-on": "error, unpaired, a-wins, b-wins, broke, worse, regression",
    "workers": "2",
    "template": "comment.j2",
    "report-dir": "out",
}
ACTION_OPTIONS = {
    "comment": "on-failure",
    "comment-key": "shop",
    "pr-number": "7",
    "job-summary": "true",
}
BLOCKS = ("verdict", "totals", "chart", "cases", "notes", "why", "footer")


@pytest.fixture
def runs():
    save("runs/a/x.json", chat())
    save("runs/b/x.json", chat("search", tokens=300))
    save("runs/comment.j2", "{{ report.label_a }} wins {{ report.cases[0].name }}")


def test_the_actions_inputs_outputs_and_marker(github, runs):
    declared = yaml.safe_load((ROOT / "action.yml").read_bytes())["inputs"]
    assert {*OPTIONS, *ACTION_OPTIONS, "cases", "github-token"} <= set(declared)

    done = run_action(github, OPTIONS | ACTION_OPTIONS)
    [comment] = github.comments
    assert comment["body"].splitlines()[0] == "<!-- agentdiff-action:shop -->"
    assert "main wins x" in comment["body"]
    assert (done.status, done.summary.strip()) == (1, "main wins x")
    released = {"winner": "a", "wins-a": "1", "wins-b": "0", "ties": "0", "errors": "0"}
    released |= {"unpaired": "0", "regressions": "", "comment-url": comment["html_url"]}
    assert released.items() <= done.outputs.items()


def test_the_command_lines_options_and_exit_statuses(runs):
    options = [f"--{name}={value}" for name, value in OPTIONS.items()]
    tripped = cli("compare", *options, "--output", "markdown")
    assert (tripped.exit_code, tripped.stdout) == (1, "main wins x\n")
    written = sorted(path.name for path in Path("runs/out").iterdir())
    assert written == ["report.html", "report.json", "report.md"]

    listed = "[{name: x, agent-a: runs/a/x.json, agent-b: [runs/b/*.json]}]"
    assert cli("compare", "--cases", listed, "--fail-on", "never").exit_code == 0
    assert cli("compare", "runs/a", "runs/b", "--output", "text").exit_code == 0
    assert cli("compare", "runs/a", "nothing").exit_code == 2


def test_inspects_lines(runs):
    done = cli("inspect", "--json", "runs/b/x.json", "missing.json")
    found, missing = map(json.loads, done.stdout.splitlines())
    released = {"file": "runs/b/x.json", "format": "openai-chat", "model_calls": 2, "wasted": 0}
    released |= {"tools": ["search"], "tokens": 300, "latency_ms": None}
    released |= {"finished": True, "success": None}
    assert {key: found[key] for key in released} == released
    assert all(isinstance(note, str) for note in found["notes"])
    assert (done.exit_code, set(missing)) == (1, {"file", "error"})


@pytest.mark.parametrize("block", BLOCKS)
def test_a_template_can_replace_each_block(block):
    save_suite({"x": (chat(), chat("search"))})
    save("t.j2", f'{{% extends "comment.md" %}}{{% block {block} %}}MINE{{% endblock %}}')
    assert "MINE" in cli("compare", "a", "b", "--template", "t.j2", "--output", "markdown").stdout


def test_the_library():
    with record("b.json") as run:
        run.result = chat("search", tokens=300)
        run.success = True
    cases = [
        BenchmarkCase(name="x", agent_a=chat(), agent_b="b.json"),
        BenchmarkCase("y", [Path("b.json"), "b.json"], "missing.json"),
    ]
    report = run_benchmark(cases, workers=2, tolerance="5%")
    assert isinstance(report, BenchmarkReport)
    assert (report.wins_a, report.wins_b, report.ties, report.overall_winner) == (1, 0, 0, "a")
    won, unread = report.outcomes
    assert (won.name, won.winner, won.error) == ("x", "a", None)
    assert (won.dimensions_won_a, won.dimensions_won_b) == (2, 0)
    assert unread.winner is None
    assert "missing.json" in unread.error
    assert "Overall: agent A" in report.summary()
    assert "| x |" in report.to_markdown()
    assert json.loads(report.to_json())["winner"] == "a"
    with pytest.raises(ValueError, match="tolerance"):
        run_benchmark(cases, tolerance="some")


def test_the_json_report_has_every_field_of_a_stored_one(runs):
    stored = json.loads((STORED / "report-1.json").read_bytes())
    done = cli("compare", "runs/a", "runs/b", "--fail-on", "worse", "--output", "json")
    report = json.loads(done.stdout)
    assert report["schema_version"] == stored["schema_version"]
    assert fields(stored) <= fields(report)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("record-1-crash.json", (None, None, False)),
        ("record-1-crewai.json", (4, 2106, True)),
        ("record-1-langgraph.json", (6, 3522, True)),
    ],
)
def test_a_stored_recording_opens(name, expected):
    assert figures(STORED / name, "model_calls", "tokens", "finished") == expected


def test_a_stored_run_file_opens_whole():
    stored = STORED / "runs-1.json"
    runs = map(json.loads, cli("inspect", "--json", stored).stdout.splitlines())
    assert {run["case"]: (run["tokens"], run["latency_ms"], run["finished"]) for run in runs} == {
        "claude-code-model-usage": (13536, 14200, True),
        "clock-skew": (840, None, True),
        "crewai-legacy": (915, None, True),
        "langgraph-snapshot": (135, None, False),
        "otel-strands": (2845, 773, True),
        "test_shop.py::test_task[refund]": (1259, 2080, True),
        "vercel-cache-writes": (6410, 2900, True),
    }
    assert cli("snapshot", stored, "again.json").exit_code == 0
    assert load(Path("again.json"))["runs"] == load(stored)["runs"]
