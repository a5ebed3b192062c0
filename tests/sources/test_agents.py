"""`PATH#AGENT`."""

import logging
from pathlib import Path

import pytest
from support import chat, cli, compare, full_comment, outcome, save
from support.harness_files import promptfoo, promptfoo_row, runs
from support.run_suites import run

from agentdiff_action import runfile
from agentdiff_action.model.case_names import stand_in

FAST, SLOW = "org/fast:v1#2", "@slow[*]"


@pytest.fixture(autouse=True)
def results():
    rows = promptfoo_row(label=FAST), promptfoo_row(label=SLOW, promptIdx=1, latencyMs=9000)
    save("out/run#1.json", promptfoo(*rows))


@pytest.mark.parametrize("path", ["out/run#1.json", "out", "out/*.json", "o*/run#?.json"])
def test_both_sides_pick_from_one_file_which_is_read_once(path, caplog):
    with caplog.at_level(logging.DEBUG):
        [case] = compare(f"{path}#{FAST}", f"out/run#1.json#{SLOW}")["cases"]
    assert (case["name"], case["winner"], case["a"]["runs"]) == ("refund", "a", 1)
    assert caplog.text.count("run#1.json is read as promptfoo") == 1
    assert "'refund' pairs 1 run(s) with 1" in caplog.text


def test_a_path_that_exists_is_taken_literally():
    save(f"out#{SLOW}", chat("literal"))
    assert runs(f"out#{SLOW}", "tools") == [(["literal"],)]


@pytest.mark.parametrize(("side", "hint"), [("out", f"as in 'out#{SLOW}'"), ("out#x", "pick one")])
def test_no_agent_or_a_wrong_one_is_a_wrong_setting_that_lists_them(side, hint):
    result = cli("compare", f"out#{FAST}", side)
    assert result.exit_code == 2
    assert f"{SLOW!r}, {FAST!r}" in result.stderr
    assert hint in result.stderr


def test_agents_may_differ_from_case_to_case():
    save("x.json", promptfoo(promptfoo_row(label="one"), promptfoo_row(1, "other", label="two")))
    assert compare("x.json", "x.json")["ties"] == 2


def test_an_unreadable_file_stays_an_error_when_an_agent_is_picked():
    save("out/cut.json", "{")
    assert compare(f"out#{FAST}", f"out#{SLOW}")["errors"] == 1


def test_listed_cases_and_the_library_pick_too():
    listed = f"- {{name: refund, agent-a: 'out#{SLOW}', agent-b: 'out/*.json#{FAST}'}}"
    assert compare("--cases", listed)["winner"] == "b"
    assert outcome(Path(f"out/run#1.json#{SLOW}"), [f"out/run#1.json#{FAST}"]).winner == "b"
    for side in "out", "out#x":
        assert f"out#{SLOW}, out#{FAST}" in outcome(side, chat()).error
    unpicked = full_comment("--cases", "- {name: refund, agent-a: out, agent-b: out}")
    assert f"`out#{SLOW}, out#{FAST}`" in unpicked  # so it mentions nobody


def test_a_listed_name_finds_its_runs_as_it_was_pasted():
    save("x.json", promptfoo(promptfoo_row(0, "caf\u00e9 one"), promptfoo_row(1, "other")))
    listed = "- {name: cafe\u0301\u00a0one, agent-a: x.json, agent-b: x.json}"
    assert compare("--cases", listed)["ties"] == 1


def test_a_listed_test_id_finds_the_runs_that_have_a_stand_in_for_its_text():
    cases = [f"test_a.py::test_ask[{stand_in(text)}]" for text in ("Where is it?", "Is it late?")]
    save("x.json", runfile.encode([run(tokens=9, case=case) for case in cases]))
    listed = "- {name: 'test_a.py::test_ask[Is it late?]', agent-a: x.json, agent-b: x.json}"
    assert compare("--cases", listed)["ties"] == 1


def test_a_snapshot_keeps_all_agents_unless_one_is_picked():
    cli("snapshot", "out", "all.json")
    cli("snapshot", f"out#{SLOW}", "one.json")
    expected = compare(f"out#{FAST}", f"out#{SLOW}")
    assert compare(f"all.json#{FAST}", f"all.json#{SLOW}") == expected
    assert runs("one.json", "agent") == [(SLOW,)]


def test_a_side_splits_by_its_agents_in_the_order_of_their_names():
    save("out/plain.json", chat())
    ranking = compare("out")["ranking"]
    assert [agent["label"] for agent in ranking] == ["", SLOW, FAST]
