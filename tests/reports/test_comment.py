"""What the comment says, and the other files of `report-dir`."""

import json
import random
import re
from pathlib import Path

import pytest
from support import (
    AGENT,
    Rendered,
    chat,
    cli,
    compare,
    full_comment,
    model,
    save,
    save_suite,
    span,
    tool,
)
from support.billed import billed

REPEATS = "a/{case}/*.json", "b/{case}/*.json"
GATED = ("--fail-on", "error,regression")
LABELS = ("--label-a", "Old", "--label-b", "New")
LEAN, WORDY, CRASH = chat(), chat("x", tokens=200), chat(finished=False)


def unfolded(comment):
    """The lines that a reviewer sees before opening anything."""
    seen, depth = [], 0
    for line in comment.splitlines():
        depth += line == "<details>"
        if line and not depth:
            seen.append(line)
        depth -= line == "</details>"
    return seen


def test_a_change_that_changes_nothing_gets_three_lines():
    rng = random.Random(1)

    def runs():
        return [billed("search", prompt=rng.randint(900, 1100)) for _ in range(3)]

    save_suite({f"c{n}": (runs(), runs()) for n in range(12)})
    headline, missed, footer = unfolded(full_comment(*REPEATS, *GATED))
    assert headline == "### ✅ No real change"
    assert re.fullmatch(r"A change of up to [\d.]+% in tokens could have been missed\.", missed)
    assert footer.endswith("answers are not judged</sub>")


def test_peers_get_the_table_of_to_markdown_unfolded_even_if_nothing_differs():
    save_suite({f"c{n}": (LEAN, WORDY if n == 3 else LEAN) for n in range(12)})
    table = cli("compare", "a", "b", "--output", "markdown").stdout.partition("\n\n- ")[0]
    assert "| TDI | Winner |" in table
    assert "**Overall:** agent A" in table
    shown = "\n".join(unfolded(full_comment("a", "b", *LABELS)))
    assert f"A is Old, and B is New.\n{table}".replace("\n\n", "\n") in shown


def test_a_watched_measure_that_is_not_compared_is_never_folded_away():
    save_suite({f"c{n}": (LEAN, LEAN) for n in range(9)})
    lines = unfolded(full_comment("a", "b", "--watch", "score"))
    assert any(line.startswith("Not measured: A and B have no record of score") for line in lines)


def test_a_longer_prompt_is_answered_in_order():
    save_suite({f"c{n}": ([billed("a")] * 3, [billed("a", prompt=1210)] * 3) for n in range(4)})
    lines = unfolded(full_comment(*REPEATS, "--watch", "cost", "--fail-on", "regression"))
    assert lines[0] == "### ❌ B costs 18% more: the opening prompt grew by 210 tokens"
    assert lines[1].endswith("add the label `agentdiff-accept` and re-run the job.")
    openings = ("Every call sends it", "| Per suite run |", "- The opening", "| Case |", "<sub>")
    places = [next(n for n, line in enumerate(lines) if line.startswith(o)) for o in openings]
    assert places == sorted(places)


def save_repeats(a, b, cases=4):
    """`a` and `b` give a case's run from its number."""
    save_suite({f"c{n}": ([a(n)] * 3, [b(n)] * 3) for n in range(cases)})


def test_a_cause_is_told_once_however_many_gates_it_trips():
    save_repeats(lambda n: billed(*"abc"[:n]), lambda n: billed(*"abc"[:n], prompt=1210))
    comment = full_comment(*REPEATS, "--watch", "cost", "--fail-on", "regression,growth")
    assert comment.count("grew by 210 tokens") == comment.count("Every call sends it") == 1
    assert [row[0] for row in Rendered(comment).tables[1][1:]] == ["c3", "c2", "c1", "c0"]


def test_a_broken_case_is_told_once():
    save_suite({"x": (LEAN, CRASH), "y": (LEAN, LEAN)})
    comment = full_comment("a", "b", "--fail-on", "broke,regression")
    assert comment.startswith("### ❌ B breaks x\n")
    assert comment.count("breaks") == 1


def test_a_spike_gets_its_cause_and_no_word_of_changes_missed():
    def run(n):
        return billed("search", results={"search": 90_000 if n == 2 else 100})

    save_repeats(lambda _: billed("search"), run, cases=8)
    comment = full_comment(*REPEATS, "--fail-on", "spike", "--watch", "tokens")
    assert unfolded(comment)[0] == (
        "### ❌ In c2, B has 42.6 times the tokens (2,160 → 92,060): "
        "results of `search` grew by 89,900 tokens each"
    )
    assert "could have been missed" not in comment


def test_an_overrun_is_named_though_no_gate_trips():
    save_suite({"x": (LEAN, WORDY), "y": (LEAN, LEAN)})
    headline = compare("a", "b", "--budget", "steps=2", "--fail-on", "never")["headline"]
    assert headline == "In x, 1 run of B went over the steps limit of 2, up to 3"


def test_a_change_within_the_tolerance_is_named_and_gets_three_lines():
    save_repeats(lambda _: billed("a"), lambda _: billed("a", prompt=1030))
    headline, *rest = unfolded(full_comment(*REPEATS, "--tolerance", "5%", *GATED))
    assert headline.endswith("No change that matters, though the opening prompt grew by 30 tokens")
    assert len(rest) <= 2


def test_a_more_expensive_side_that_wins_the_cases_is_explained():
    save_repeats(lambda _: billed("a", cache=True), lambda _: billed("a", prompt=990))
    lines = unfolded(full_comment(*REPEATS))
    assert lines[0].startswith("### B costs 27% more")
    assert "**Overall:** agent B - A 0 / B 4 / tied 0 (cost does not decide a case)" in lines


def test_a_single_pair_gives_its_figures_once():
    save_suite({"x": (LEAN, WORDY)})
    [[_header, row]] = Rendered(full_comment("a", "b")).tables
    assert row == ["x", "1", "3", "100", "200", "n/a", "n/a", "0.500", "A"]


def test_a_one_sided_case_gets_a_line_that_says_which_side_lacks_it():
    save_suite({"x": (LEAN, None)} | {f"c{n}": (LEAN, LEAN) for n in range(9)})
    comment = full_comment("a", "b", *GATED)
    assert "1 case (x) could not be compared, as B has no run to compare with." in unfolded(comment)
    assert "| x (only in A) |" in comment


def test_long_test_ids_lose_their_shared_prefix():
    a, b = save("a.json", LEAN), save("b.json", CRASH)
    names = [f"evals/test_support.py::test_answer[{name}]" for name in ("a/b", "a/c")]
    listed = json.dumps([{"name": name, "agent-a": str(a), "agent-b": str(b)} for name in names])
    comment = full_comment("--cases", listed, "--fail-on", "broke")
    assert comment.startswith("### ❌ B breaks `test_answer[a/b]` and `test_answer[a/c]`")
    assert "evals/" not in comment


def test_the_full_report_leaves_out_no_error():
    save_suite({"x": ([LEAN], ["{"] * 12)})
    assert full_comment(*REPEATS).count("- Error in x") == 12


def test_the_tally_gives_both_sides_wins_and_the_failures_behind_them():
    cases = [(LEAN, WORDY)] * 2 + [(WORDY, LEAN), (CRASH, WORDY), (CRASH, CRASH)]
    save_suite({f"c{n}": case for n, case in enumerate(cases)})
    assert (
        "Of 5 cases, Old wins 2, New wins 2 (1 because Old failed) and "
        "1 is a tie (because both failed)."
    ) in full_comment("a", "b", *LABELS)


def test_a_crash_is_never_shown_as_a_saving():
    save_suite({"x": (WORDY, CRASH), "y": (LEAN, WORDY)})
    _, cases = Rendered(full_comment("a", "b", *GATED)).tables
    assert cases[1:] == [
        ["x", "1 of 1 (was 0)", "100", "1"],
        ["y", "0 of 1", "200 (+100%)", "3 (+200%)"],
    ]


def test_names_that_share_a_folder_or_a_test_file_get_a_subtotal():
    names = ["t.py::test[a/b]", "t.py::test[c]", "shop/x", "shop/y", "alone"]
    a, b = save("a.json", LEAN), save("b.json", WORDY)
    listed = json.dumps([{"name": name, "agent-a": str(a), "agent-b": str(b)} for name in names])
    groups = Rendered(full_comment("--cases", listed)).tables[-1]
    assert [row[:3] for row in groups[1:]] == [
        ["t.py (2 cases)", "2 : 0", "400 (+100%)"],
        ["shop (2 cases)", "2 : 0", "400 (+100%)"],
    ]


def test_a_tiny_change_has_no_sign_and_the_chart_no_false_bar():
    save_suite({name: (chat("a", tokens=100_000), chat(tokens=99_999)) for name in "xy"})
    comment = full_comment("a", "b")
    assert "| Tokens | ≈0% |" in comment
    assert "bar [33.3, 100.0]" in comment


def test_money_and_time_are_in_peoples_units():
    a, b = (billed(prompt=size, latency_ms=size * 900, success=True) for size in (1000, 2000))
    save_suite({f"c{n}": (a, b) for n in range(9)})
    comment = full_comment("a", "b", *GATED)
    assert "| $0.00146 → $0.00281 |" in comment
    assert "1,000 successes cost $0.162" in comment
    assert "| 2.2 h → 4.5 h |" in comment
    assert "| 30 min (+100%) |" in comment
    assert "8,100 s" in cli("compare", "a", "b").stdout
    assert not re.search(r"\$\D", comment), "GitHub would take it for the end of a formula"


def why(a, b):
    return compare(save("a.json", a), save("b.json", b))["cases"][0]["why"]


def test_why_names_failures_and_repeats_and_a_retry_is_no_repeat():
    search, order = ("search_docs", {"q": "x", "n": 1}), ("get_order", {})
    loser = chat(search, ("get_order!", {}), order, ("search_docs", {"n": 1, "q": "x"}))
    assert why(chat(search, order), loser) == (
        "B took 4 more steps: `get_order` failed once, and `search_docs` ran twice with the "
        "same arguments (the paths part at step 4)."
    )


def test_why_tells_nearly_equal_arguments_apart():
    assert "same arguments" not in why(chat("t"), chat(("t", {"n": -1}), ("t", {"n": -2})))


def timed(sent, tool_ms, name="gpt-4o-mini"):
    call = span("m", "r", 0, 100, model(sent, 100, **{"gen_ai.request.model": name}))
    spans = [
        span("r", None, 0, 100 + tool_ms, AGENT),
        call,
        span("t", "r", 100, 100 + tool_ms, tool("sql")),
    ]
    return {"spans": spans}


def test_why_says_where_the_tokens_and_the_time_went():
    assert why(timed(1000, 50), timed(3000, 2050)) == (
        "B used 2,000 more tokens (mostly input) and took 2.00 s longer (mostly in `sql`) "
        "on the same path."
    )


def test_more_calls_name_the_tools_behind_them():
    save_suite({name: (billed("grep"), billed("grep", "grep", "grep")) for name in "xy"})
    assert "from A to B is in `grep` (2 to 6)." in full_comment("a", "b")


def test_the_diff_folds_model_calls_and_equal_stretches_and_is_capped():
    same = [f"t{n}" for n in range(10)]
    save_suite(
        {"x": (chat(*same, "end"), chat(*same, "extra!", "end")), "y": (chat(), chat(*same * 20))}
    )
    comment = full_comment("a", "b")
    assert "@@ 6 equal calls @@\n  t8\n  t9\n+ extra (failed)\n+ (1 model call)\n  end" in comment
    assert "@@ 121 more lines not shown @@" in comment


def test_a_long_suite_shows_what_needs_attention_and_folds_the_rest():
    cases = {f"c{n:02}": (chat(), chat(tokens=100 + n)) for n in range(15)}
    save_suite(cases | {"unread": (chat(), ""), "broke": (chat(), CRASH)})
    _, in_view, folded, _ = Rendered(full_comment("a", "b", *GATED)).tables
    assert [row[0] for row in in_view[1:]] == ["unread (error)", "broke", "c14", "c13", "c12"]
    assert folded[-1][0] == "c00"


def test_bad_runs_show_the_share_that_is_compared():
    save_suite({"x": ([CRASH], [LEAN]), "y": ([LEAN] * 9, [CRASH] + [LEAN] * 3)})
    comment = full_comment("a/{case}/*.json", "b/{case}/*.json")
    assert "| -38 points | 50% per case (1 of 10) → 12% per case (1 of 5) |" in comment


def test_a_note_for_many_cases_appears_once():
    save_suite({name: (chat(), chat()) for name in "xyz"})
    assert full_comment("a", "b").count("Latency is not recorded") == 1


def test_the_same_files_give_the_same_reports():
    save_suite({name: (timed(1000, 50), timed(2000, 90)) for name in "xy"})
    written = []
    for folder in ("one", "two"):
        cli("compare", "a", "b", "--report-dir", folder)
        written.append({path.name: path.read_bytes() for path in Path(folder).iterdir()})
    assert written[0] == written[1]
    assert sorted(written[0]) == ["report.html", "report.json", "report.md"]


class TestTemplates:
    @pytest.fixture(autouse=True)
    def suite(self):
        save_suite({"@kim": (LEAN, WORDY)})

    def render(self, source):
        return cli("compare", "a", "b", "--template", save("t.j2", source), "--output", "markdown")

    def test_a_template_sees_the_json_report_and_prints_names_safely(self):
        source = "\ufeff{{ report.winner }}{% for c in report.cases %} {{ c.name }} "
        source += "{{ 'x ' ~ c.name | upper }}{% endfor %}"
        assert self.render(source).stdout == "a `@kim` x `@KIM`\n"
        assert (
            json.loads(self.render("{{ report | tojson }}").stdout).keys()
            == compare("a", "b").keys()
        )

    def test_one_block_can_be_replaced(self):
        comment = self.render(
            '{% extends "comment.md" %}{% block footer %}Ours{% endblock %}'
        ).stdout
        assert comment.startswith("### B uses 100% more tokens")
        assert comment.endswith("\n\nOurs\n")

    @pytest.mark.parametrize(
        "line",
        [
            "{% if %}",
            "{{ report.winer }}",
            "{{ 1 / 0 }}",
            "{{ report | nofilter }}",
            "{{ report.__class__.__mro__ }}",
            "{% include 't.j2' %}",
            "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
        ],
    )
    def test_a_broken_template_exits_2_and_names_its_line(self, line):
        result = self.render(f"fine\n{line}\nfine")
        assert result.exit_code == 2
        assert "template: t.j2, line 2: " in result.stderr
