"""Files, folders, patterns and `cases` → cases."""

import unicodedata
from pathlib import Path

import pytest
from support import chat, cli, compare, save


def files(*paths):
    for path in paths:
        save(path, chat())


def cases(*arguments):
    return [(c["name"], c["a"]["runs"], c["b"]["runs"]) for c in compare(*arguments)["cases"]]


@pytest.mark.parametrize(
    ("paths", "sides", "expected"),
    [
        ("old.json new.json", ("old.json", "new.json"), [("old vs new", 1, 1)]),
        ("a/x/y.json b/x/y.JSONL b/z.json b/z.txt", ("a", "b/"), [("x/y", 1, 1), ("z", 0, 1)]),
        ("c_ny.json l_ny.JSON l_b.json", ("c_*.json", "./l_*.json"), [("b", 0, 1), ("ny", 1, 1)]),
        ("a/x.json b/x.jsonl b/log.txt", ("a/*", "b/*.json*"), [("x", 1, 1)]),
        ("a/x.json b/x.json a/p/q/y.json", ("a/**/*.json", "b"), [("p/q/y", 1, 0), ("x", 1, 1)]),
        ("t/a_01.json t/b_01.json", ("*/a_[0-9]?.json", "*/b_??.json"), [("t/01", 1, 1)]),
        ("run_x.json run_new_x.json", ("run_*.json", "run_new_*.json"), [("x", 1, 1)]),
        ("r/x.json r/pr/x.json", ("r", "r/pr"), [("x", 1, 1)]),
        ("a/t/0.json a/t/1.json b/t.json", ("a/{case}/*.json", "b"), [("t", 2, 1)]),
        (
            "a/u_v_1.json a/u_v_2.json b/1_u_v.json",
            ("a/{case}_*.json", "b/*_{case}.json"),
            [("u_v", 2, 1)],
        ),
        ("[a]/x.json a/y.json b/x.json", ("[a]", "b"), [("x", 1, 1)]),
        (".r/a/x.json .r/a/._x.json .r/a/.git/y.json .r/b/x.json", (".r/a", ".r/b"), [("x", 1, 1)]),
    ],
)
def test_pairing(paths, sides, expected):
    files(*paths.split())
    assert cases(*sides) == expected


def test_absolute_patterns_and_a_working_directory(workspace):
    files("sub/a/x.json", "sub/b/x.json")
    assert cases(f"{workspace}/sub/a/*.json", "b", "--working-directory", "sub") == [("x", 1, 1)]


def test_names_pair_in_nfc_in_any_script():
    name = "Zoë の 注文"
    files(f"a/{name}.json", f"b/{unicodedata.normalize('NFD', name)}.json")
    assert cases("a", "b") == [(name, 1, 1)]


def test_our_own_reports_are_skipped_and_a_trace_named_report_is_not():
    files("a/report.json", "b/report.json")
    cli("compare", "a", "b", "--report-dir", "b/out")
    assert cases("a", "b") == [("report", 1, 1)]


def test_a_linked_folder_is_followed_and_a_circle_is_not():
    files("a/sub/x.json", "elsewhere/x.json", "b/y.json")
    Path("b/sub").symlink_to("../elsewhere")
    Path("b/again").symlink_to(".")
    assert cases("a", "b") == [("sub/x", 1, 1), ("y", 0, 1)]


def test_two_files_for_one_side_are_an_error_on_that_case():
    files("a/x.json", "a/x.jsonl", "b/x.json", "a/y.json", "b/y.json")
    x, y = compare("a", "b")["cases"]
    assert "a/x.json and a/x.jsonl" in x["error"]
    assert y["winner"] == "tie"


def test_folders_that_look_like_repeats_get_a_suggestion():
    files("a/t/0.json", "a/t/1.json", "b/t/0.json", "b/t/1.json")
    assert "{case}" in cli("compare", "a", "b").stdout
    assert "{case}" not in cli("compare", "a/{case}/*.json", "b/{case}/*.json").stdout


def test_no_baseline_yet_is_a_warning_and_no_candidate_is_a_wrong_setting():
    files("b/x.json")
    first = cli("compare", "base/*.json", "b")
    assert (first.exit_code, "1 unpaired" in first.stdout) == (0, True)
    assert "agent-a: 'base/*.json' matches no trace file" in first.stderr
    wrong = cli("compare", "b", "/elsewhere/*.json")
    assert wrong.exit_code == 2
    assert "agent-b: '/elsewhere/*.json'" in wrong.stderr
    assert "workspace" in wrong.stderr


LISTED = """\
- name: no
  agent-a: a/*.json
  agent_b: [b/1.json, b/2.json]
- {name: 007, agent-a: a/1.json, agent-b: b}
"""


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_listed_cases_keep_their_order_and_their_names_as_typed(encoding):
    files("a/1.json", "a/2.json", "a/3.json", "b/1.json", "b/2.json")
    given = save("cases.yml", LISTED.replace("\n", "\r\n").encode(encoding)) if encoding else LISTED
    assert cases("--cases", given) == [("no", 3, 2), ("007", 1, 2)]


def test_an_indented_list_and_its_overlapping_patterns():
    files("run_1.json", "run_new_1.json", "run_new_2.json")
    listed = "\n  - name: x\n    agent-a: run_*.json\n    agent-b: run_new_*.json"
    assert cases("--cases", listed) == [("x", 1, 2)]


def test_a_list_before_the_first_baseline_is_a_warning():
    files("b.json")
    result = cli("compare", "--cases", "[{name: x, agent-a: base/x.json, agent-b: b.json}]")
    assert (result.exit_code, "1 unpaired" in result.stdout) == (0, True)
    assert "agent-a: 'base/x.json' matches no trace file" in result.stderr


def test_a_listed_file_that_is_missing_is_an_error_and_has_broken():
    files("a.json")
    listed = "[{name: x, agent-a: a.json, agent-b: /elsewhere/b.json}]"
    report = compare("--cases", listed, "--fail-on", "error,broke")
    assert "only files inside the workspace" in report["cases"][0]["error"]
    assert [trip["condition"] for trip in report["tripped"]] == ["error", "broke"]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("cases.yml", "is not a file"),
        ("[]", "write a list of cases"),
        ("- x", "line 1: write a list of cases"),
        ("- name: x\n  agent-a: a", "no agent-b"),
        ("- name: x\n  agent-c: a", "line 2: 'agent-c' is not allowed"),
        ("- name: x\n  agent-a: a\n  agent-b: b\n  name: y", "line 4: 'name' is given twice"),
        ("- name: x\n  agent-a: *.json", "line 2: not valid YAML"),
        ("- {name: x, agent-a: a, agent-b: b}\n" * 2, "used twice"),
        ("- {name: x, agent-a: a, agent-b: 'b*'}", "no case has a trace for B"),
    ],
)
def test_a_wrong_list_says_where_and_why(listed, message):
    result = cli("compare", "--cases", listed)
    assert result.exit_code == 2
    assert message in result.stderr
