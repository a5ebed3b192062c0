"""Replay, with a support agent on the OpenAI SDK and a random stand-in model. Needs unshare.

By default this runs the main scenarios on one seed. TEAM_SEEDS=1,2,3 runs all on each of those.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.offline import OFFLINE
from support.recorded import RECORD
from system.team import changes, model
from system.team.environment import MODEL_PORT, agents_environment, listed

SEEDS = [int(seed) for seed in listed("TEAM_SEEDS")]
# Runs a command against a new stand-in model, and saves the model's ledger.
WITH_MODEL = f"""
import json, os, subprocess, sys
from system.team.model import Model
server = Model(int(sys.argv[1]), port={MODEL_PORT})
status = subprocess.call(sys.argv[2:], env=os.environ | {{"OPENAI_BASE_URL": server.url}})
json.dump(server.ledger, open("../ledger.json", "w"))
sys.exit(status)
"""
RECOMMENDED = ("--fail-on", "recommended")
WATCH_COST = (*RECOMMENDED, "--watch", "cost")

thorough = pytest.mark.skipif(not SEEDS, reason="runs with TEAM_SEEDS")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return agents_environment(tmp_path_factory.mktemp("venv"))


class Team:
    """Records copies of the app, each with a model of its own, as CI jobs would."""

    def __init__(self, seed, environment, folders):
        self.seed, self._environment, self._folders = seed, environment, folders
        self.main = self.record(seed=seed, options=["--store-replies"])

    def record(self, *edits, seed=None, key=model.KEY, options=(), app=None, repeat=3, flags=()):
        folder = self._folders.mktemp("job")
        shutil.copytree(app or Path(model.__file__).with_name("app"), folder / "app")
        for edit in edits:
            edit(folder / "app")
        for arguments in (["init", "--quiet"], ["add", "--all"]):  # locations are in tracked files
            subprocess.run(["git", *arguments], cwd=folder / "app", check=True)
        command = [*RECORD, folder / "runs", "--repeat", repeat, *options, "--", "pytest", "evals"]
        with_model = [sys.executable, "-c", WITH_MODEL, seed or self.seed + 100, *command, *flags]
        done = subprocess.run(
            [*OFFLINE, *map(str, with_model)],
            cwd=folder / "app",
            env=self._environment | {"OPENAI_API_KEY": key},
            capture_output=True,
            text=True,
        )
        ledger = json.loads((folder / "ledger.json").read_text())
        cost = sum(call["cost"] for call in ledger)
        return SimpleNamespace(folder=folder, ledger=ledger, cost=cost, log=done.stderr)

    def replay(self, *edits, options=(), **how):
        return self.record(*edits, options=["--replay", self.main.folder / "runs", *options], **how)

    def compare(self, job, *options, main=None):
        sides = [(main or self.main).folder / "runs", job.folder / "runs"]
        reports = job.folder / "reports"
        command = [*RECORD[:-1], "compare", *sides, "--report-dir", reports, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        report = json.loads((reports / "report.json").read_text())
        return SimpleNamespace(
            verdict=report["verdict"],
            sources={case["name"]: case["source"] for case in report["cases"]},
            comment=(reports / "report.md").read_text(),
            everything=done.stdout + "".join(path.read_text() for path in reports.iterdir()),
        )

    def cost_of(self, job):
        command = [*RECORD[:-1], "inspect", "--json", job.folder / "runs"]
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        return sum(json.loads(line)["cost_usd"] for line in lines)


@pytest.fixture(scope="module", params=SEEDS or [1], ids="seed {}".format)
def team(request, environment, tmp_path_factory):
    return Team(request.param, environment, tmp_path_factory)


@pytest.mark.parametrize("key", [model.KEY, pytest.param("", marks=thorough)], ids=["key", "fork"])
def test_a_change_to_docs_calls_no_model_and_passes_in_three_lines(team, key):
    job = team.replay(changes.docs_only, key=key)
    result = team.compare(job, *RECOMMENDED)
    assert job.ledger == []
    assert result.verdict == "pass"
    assert list(result.sources.values()) == ["unchanged"] * 16
    lines = [line for line in result.comment.splitlines() if line and not line.startswith("<!--")]
    assert len(lines) == 3
    assert "thanks" not in result.everything + job.log  # a word of nearly every reply


def test_a_change_to_one_tool_runs_only_the_cases_that_call_it(team):
    job = team.replay(changes.larger_tool_result)
    result = team.compare(job, *RECOMMENDED)
    cases = [case for case in model.CASES.values() if not case.get("later")]
    callers = {case["id"] for case in cases if "get_invoice" in case["tools"]}
    live = [name for name, source in result.sources.items() if source == "live"]
    assert {call["case"] for call in job.ledger} - {None} == callers
    assert len(live) == len(callers)
    assert result.verdict == "fail"
    assert "get_invoice" in result.comment.partition("<details")[0]


@thorough
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"gpt-4.1"', '"gpt-4.1-mini"'),
        ('"gpt-4.1"', '"gpt-4.1-2025-04-14"'),
        ("model=MODEL", "model=MODEL, temperature=0.2"),
    ],
)
def test_another_model_or_temperature_is_a_change_that_cannot_be_estimated(team, old, new):
    job = team.replay(lambda app: changes.replace(app / changes.AGENT, old, new), key="")
    result = team.compare(job, *WATCH_COST)
    assert list(result.sources.values()) == ["estimated"] * 16
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (changes.longer_prompt, "prompts/system.md"),
        pytest.param(changes.unused_tools, "export_report", marks=thorough),
        pytest.param(changes.timestamp, "cache", marks=thorough),
        pytest.param(changes.larger_tool_result, "get_invoice", marks=thorough),
    ],
)
def test_with_no_key_a_costly_change_fails_on_a_close_estimate(team, edit, cause):
    job = team.replay(edit, key="")
    live = team.record(edit, seed=team.seed)  # the same seed takes the same path
    estimated_change, true_change = team.cost_of(job) - team.main.cost, live.cost - team.main.cost
    print(f"estimated {estimated_change:+.4f}, billed {true_change:+.4f} USD")
    assert job.ledger == []
    assert estimated_change == pytest.approx(true_change, rel=0.25)
    result = team.compare(job, *RECOMMENDED)
    shown = result.comment.partition("<details")[0]
    assert result.verdict == "fail"
    assert cause in shown
    assert "estimate" in shown


def test_with_no_key_a_crash_fails(team):
    result = team.compare(team.replay(changes.crash, key=""), *RECOMMENDED)
    assert result.verdict == "fail"
    assert "refund" in result.comment.partition("<details")[0]


@thorough
def test_with_no_key_a_small_edit_passes_only_where_cost_alone_is_watched(team):
    job = team.replay(changes.small_prompt_edit, key="")
    assert team.compare(job, *RECOMMENDED).verdict == "inconclusive"
    assert team.compare(job, *WATCH_COST).verdict == "pass"


@thorough
def test_with_no_key_moved_tests_are_unchanged(team):
    result = team.compare(team.replay(changes.moved_tests, key=""), *RECOMMENDED)
    assert list(result.sources.values()) == ["unchanged"] * 16
    assert result.verdict == "pass"


@thorough
def test_a_longer_prompt_under_cassettes_fails_and_names_the_prompt(team):
    taped = team.record(changes.cassettes, repeat=1, flags=["--record-mode=once"]).folder / "app"
    main, job = team.record(app=taped), team.record(changes.longer_prompt, app=taped)
    result = team.compare(job, *RECOMMENDED, main=main)
    shown = result.comment.partition("<details")[0]
    assert job.ledger == []
    assert result.verdict == "fail"
    assert "prompts/system.md" in shown
    assert "estimate" in shown


def test_a_loop_stops_at_max_cost(team):
    job = team.record(changes.loop, options=["--max-cost", "0.02"], flags=["-k", "parcel"])
    assert job.cost - job.ledger[-1]["cost"] < 0.02 <= job.cost
    assert "max-cost of $0.02" in job.log
