"""Which files a folder gives, and how much work it takes to find and read them."""

import builtins
import gzip
import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import chat, cli, compare, save
from support.harness_files import inspect_log, promptfoo, promptfoo_row, sample, simulation, tau2

from agentdiff_action.settings import Settings
from agentdiff_action.sources.pairings import load_pairings

PACKED = gzip.compress(json.dumps(chat()).encode())


def pairing(**typed):
    [only] = load_pairings(Settings.parse({k.replace("_", "-"): v for k, v in typed.items()}))
    return only


def skipped(paired):
    return sum(remark.count for remark in paired.remarks)


def side(typed):
    paired = pairing(agent_a="nowhere", agent_b=typed)
    unread = [case.name for case in paired.cases if case.b.problems]
    return [case.name for case in paired.cases], unread, skipped(paired)


def work(function, *arguments):
    """The number of calls that it makes, to Python and to C."""
    events = Counter()
    sys.setprofile(lambda _frame, event, _argument: events.update([event]))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return events["call"] + events["c_call"]


@pytest.mark.parametrize("typed", ["runs", "runs/*", "runs/**"])
def test_every_extension_of_a_trace_is_taken_and_is_no_part_of_the_name(typed):
    save("runs/a.ndjson", chat())
    for name in "b.json.gz", "c.JSONL.GZ", "d.v1.gz":
        save(f"runs/{name}", PACKED)
    assert side(typed) == (["a", "b", "c", "d.v1"], [], 0)


def test_what_lies_beside_json_traces_is_skipped_and_counted():
    save("runs/x.json", chat())
    beside = {
        "config.yaml": "model: x",
        "notes.txt": "text",
        "app.ndjson": {"level": "info"},
        "site.har": {"log": {"entries": []}},
        "all.tar.gz": PACKED,
        "x.json.gz": PACKED,
    }
    for name, content in (beside | {".hidden": ""}).items():
        save(f"runs/{name}", content)
    assert cli("compare", "runs", "runs", "--report-dir", "runs/out").exit_code == 0
    assert side("runs") == (["x"], [], len(beside))
    assert side("runs/*.json") == (["x"], [], 0)
    listed = pairing(cases="- {name: x, agent-a: runs, agent-b: runs}")
    assert (len(listed.cases[0].b.runs), skipped(listed)) == (1, len(beside))


def test_a_damaged_trace_of_any_kind_is_an_error_among_its_kind():
    save("runs/x.json.gz", PACKED)
    save("runs/cut.json.gz", PACKED[:-9])
    save("runs/cassette.yaml", "interactions:\n- request: [")
    save("runs/config.yaml", "model: x")
    save("runs/server.log.gz", gzip.compress(b"started"))
    assert side("runs") == (["cassette", "cut", "x"], ["cassette", "cut"], 2)


def test_inspect_takes_a_folder_and_says_what_it_skipped():
    save("runs/x.json", chat(score=0.5))
    save("runs/notes.txt", "text")
    result = cli("inspect", "runs")
    assert "runs/x.json (format: openai-chat)" in result.stdout
    assert "score        0.5" in result.stdout
    assert "Skipped 1 file in runs" in result.stderr
    Path("runs/x.json").unlink()
    assert "runs holds no trace" in cli("inspect", "runs").stderr


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("runs/NAME-*.json", "runs/NAME-1.json"),
        ("runs/*_NAME.json", "runs/1_NAME.json"),
        ("runs/*/NAME.json", "runs/1/NAME.json"),
        ("runs/**/NAME*.json", "runs/1/2/NAME.json"),
        ("runs/*-NAME-*.json", "runs/1-NAME-2.JSON"),
        ("runs/*/NAME/*", "runs/1/NAME/2.json"),
    ],
)
def test_listed_patterns_take_work_in_step_with_their_number(pattern, path):
    def read(names):
        entry = f"- name: NAME\n  agent-a: {pattern}\n  agent-b: {pattern}\n"
        listed = pairing(cases="".join(entry.replace("NAME", n) for n in names))
        assert [len(case.b.runs) for case in listed.cases] == [1] * len(names)

    def work_for(size):
        names = [f"Task{size}x{number:03}" for number in range(size)]
        for name in names:
            save(path.replace("NAME", name), chat())
        return work(read, names)

    work_for(2)  # imports and caches
    assert work_for(20) * 11 > work_for(200)


@pytest.mark.parametrize(
    "results",
    [
        lambda size: inspect_log(*map(sample, range(size))),
        lambda size: promptfoo(*(promptfoo_row(n, None, asks=n) for n in range(size))),
        lambda size: tau2(*map(simulation, range(size))),
    ],
    ids=["inspect", "promptfoo", "tau2"],
)
def test_a_results_file_takes_work_in_step_with_its_runs(results):
    few, many = (work(side, str(save("out.json", results(size)))) for size in (20, 200))
    assert few * 10.5 > many


def test_each_file_is_opened_once(monkeypatch):
    for name in "xyz":
        save(f"runs/{name}.json", chat())
    opened, real_open = Counter(), builtins.open

    def counting(path, *arguments, **options):
        opened[Path(path).name] += 1
        return real_open(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", counting)
    monkeypatch.setattr("io.open", counting)
    side("runs")
    assert opened == {"x.json": 1, "y.json": 1, "z.json": 1}


def test_workers_do_not_change_the_report():
    for number in range(12):
        save(f"a/{number}.json", chat(tokens=number + 1))
        save(f"b/{number}.json", chat(tokens=6))
    assert compare("a", "b", "--workers", "4") == compare("a", "b")


@pytest.mark.parametrize("budget", ["tokens=50", "{tokens: 50}", "[steps=9, tokens=50]"])
def test_a_listed_case_has_its_own_budget(budget):
    save("x.json", chat())
    listed = f"- name: x\n  agent-a: x.json\n  agent-b: x.json\n  budget: {budget}"
    assert pairing(cases=listed).cases[0].budget["tokens"] == 50


@pytest.mark.parametrize("budget", ["steps=3, tokens=5", "speed=1"])
def test_a_budget_that_yaml_would_split_is_refused(budget):
    listed = f"- {{name: x, agent-a: x.json, agent-b: x.json, budget: {budget}}}"
    result = cli("compare", "--cases", listed)
    assert (result.exit_code, "cases: line 1" in result.stderr) == (2, True)


def test_yaml_that_is_nested_without_end_is_refused():
    assert cli("compare", "--cases", save("cases.yml", "[" * 200_000)).exit_code == 2
