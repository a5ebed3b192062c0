"""Recorded tests that moved or were renamed, and names stored before there were stand-ins."""

import pytest
from support import chat, cli, save
from support.billed import call, run_file

from agentdiff_action.model.case_names import stand_in
from agentdiff_action.settings import Settings
from agentdiff_action.sources.pairings import load_pairings


def run(task_chars=80, tool="find", prompt=1000, output=20):
    request = {"instructions_chars": 4 * prompt, "other_chars": task_chars}
    first = call(prompt, output, step={"request": request} if task_chars else {})
    return [first, {"kind": "tool", "name": tool}, first] if tool else [first]


def save_sides(old, new, **fields):
    for side, tests in zip("ab", (old, new), strict=True):
        for number, (name, steps) in enumerate(tests.items()):
            save(f"{side}/{number}.json", run_file(*steps, case=name, format="recorded", **fields))


def cases():
    return load_pairings(Settings(agent_a="a", agent_b="b"))[0].cases


def renames(old, new):
    save_sides(old, new)
    found = cases()
    assert sum(len(case.a.runs) + len(case.b.runs) for case in found) == len(old) + len(new)
    return {case.renamed_from: case.name for case in found if case.a.runs and case.b.runs}


def suite(pattern, extra_chars=0, **options):
    sizes = {"refund": 40, "cancel": 55, "track": 70}
    return {pattern % name: run(size + extra_chars, **options) for name, size in sizes.items()}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("evals/test_a.py::test_%s", "evals/test_b.py::test_%s"),
        ("evals/test_a.py::test_x[%s]", "tests/evals/test_a.py::test_x[%s]"),
        ("test_a.py::test_x[%s]", "test_a.py::test_y[%s]"),
        ("test_a.py::test_x[%s]", "test_b.py::TestY::test_y[%s]"),
        ("test_a.py::TestOld::test_%s", "test_a.py::TestNew::test_%s"),
        ("test_a.py::test_%s", "test_a.py::TestNew::test_%s"),
        ("a.test.ts::agent > %s", "evals/b.test.ts::support agent > %s"),
        ("evals.test_a.Old.test_%s", "test_b.New.test_%s"),
        ("test_a.py::test_%s[small]", "test_a.py::test_%s[large]"),
        ("old_task::%s", "new_task::%s"),
    ],
)
def test_a_moved_suite_is_paired_though_its_prompt_grew(old, new):
    before, after = suite(old), suite(new, prompt=2500)
    assert renames(before, after) == dict(zip(before, after, strict=True))


def test_a_move_is_paired_when_every_task_got_the_same_new_wording():
    before = suite("a.py::test_%s", tool=None)
    assert len(renames(before, suite("b.py::test_%s", extra_chars=900, tool=None))) == 3


def test_files_with_tests_of_one_name_keep_their_own_when_their_folder_moves():
    old = {"x/a.py::test": run(), "x/b.py::test": run()}
    new = {"y/a.py::test": run(), "y/b.py::test": run()}
    assert renames(old, new) == dict(zip(old, new, strict=True))


@pytest.mark.parametrize("options", [{}, {"task_chars": None}, {"tool": None}])
def test_a_lone_renamed_test_is_paired_if_its_runs_match(options):
    old, new = {"a.py::test_old": run(**options)}, {"a.py::test_new": run(**options, prompt=3000)}
    assert renames(old, new) == {"a.py::test_old": "a.py::test_new"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a.py::test_old": run()}, {"a.py::test_new": run(81)}),
        ({"a.py::test_old": run()}, {"a.py::test_new": run(tool="book")}),
        ({"a.py::test_old": run(tool=None)}, {"a.py::test_new": run(tool=None, output=90)}),
        ({"a.py::test_old": []}, {"a.py::test_new": []}),
        ({"a.py::test_basic": run()}, {"b.py::test_basic": run(200, "book")}),
        ({"a.py::test_x": run()}, {"b.py::test_x": run(), "c.py::test_x": run()}),
        ({"a.py::test_x": run(), "a.py::test_y": run()}, {"a.py::test_z": run()}),
        (
            {"a.py::test_x[0]": run(10), "a.py::test_x[1]": run(20)},
            {"a.py::test_y[0]": run(33), "a.py::test_y[1]": run(77)},
        ),
        (suite("a.py::test_sum[%s]", tool=None), suite("a.py::test_spell[%s]", 9, tool=None)),
    ],
)
def test_an_unrelated_or_ambiguous_test_is_not_paired(old, new):
    assert renames(old, new) == {}


def test_plain_traces_pair_by_name_alone():
    save("a/old.json", chat("find"))
    save("b/new.json", chat("find"))
    assert [case.name for case in cases()] == ["new", "old"]


TEXT = "Refund kim@example.com [urgent]-yes"


def test_a_stand_in_pairs_with_its_stored_text_and_is_no_rename():
    new = f"a.py::test[fast-{stand_in(f'fast-{TEXT}')}]"
    assert renames({f"a.py::test[fast-{TEXT}]": run()}, {new: run(5, "book")}) == {"": new}


@pytest.mark.parametrize("new", ["a.py::test[%s]", "moved.py::test[%s]", "a.py::other"])
@pytest.mark.parametrize("text", [TEXT, "call-555-123-4567"])
def test_stored_free_text_reaches_no_report(new, text, workspace):
    both = {"a.py::test_kept": run()}
    after = {new.replace("%s", stand_in(text)): run(*([] if "%s" in new else [9]))}
    save_sides(both | {f"a.py::test[{text}]": run()}, both | after)
    result = cli("compare", "a", "b", "--report-dir", "out", "--fail-on", "unpaired")
    shown = result.output + "".join(path.read_text() for path in workspace.glob("out/*"))
    assert stand_in(text) in shown
    assert "example.com" not in shown
    assert "123-4567" not in shown


def test_a_chosen_id_of_a_newer_recording_is_shown_as_it_is():
    save_sides({"a.py::test[no coupon]": run()}, {"a.py::other": run(9)}, agent_version="1")
    assert [case.name for case in cases()] == ["a.py::other", "a.py::test[no coupon]"]
