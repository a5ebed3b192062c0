"""The HTML report as a file. tests/system/test_browser*.py have what needs a browser."""

import base64
import hashlib
import random
import re
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import chat, cli, save, save_suite
from support.awkward import awkward
from support.pages import TOOLS, embedded_data, page_of, save_runs, timed_run

from agentdiff_action import pipeline
from agentdiff_action.model.history import Baseline, StoredCommit, StoredHistory
from agentdiff_action.model.locations import Location
from agentdiff_action.model.run import Crash, Estimation
from agentdiff_action.reports.context import Origin
from agentdiff_action.settings import ActionSettings, Settings


def html_of(*arguments):
    return page_of(*arguments).read_text(encoding="utf-8")


def anchors(html):
    """By the case's name."""
    rows = re.findall('<tr id="([^"]*)"[^>]*><th><a>([^<]*)', html)
    return {unescape(name): anchor for anchor, name in rows}


def text_of(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def section(html, opening, closing):
    start = html.index(opening)
    return html[start : html.index(closing, start)]


def structure(html):
    """Every kind of element, attribute and comment in a page and in the HTML that it embeds."""
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attrs: found.update([tag, *(name for name, _ in attrs)])
    parser.handle_comment = found.add
    parser.feed(html)
    for data in embedded_data(html):
        parser.feed("".join(strings_in(data["cases"])))
    return found


def strings_in(data):
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        return [text for each in data for text in strings_in(each)]
    return [data] if isinstance(data, str) else []


def page_with_names(name):
    rng = random.Random(0)
    tools = [name("tool"), name("other") + "x"]
    cases = [f"{name('group')}/{name('case')}{number}" for number in range(6)]
    for side, size in (("a", 100), ("b", 9000)):
        fields = {"results": {tools[0].removesuffix("!"): size}, "model": name("model")}
        save_runs(f"{side}.json", [timed_run(rng, case, tools, **fields) for case in cases * 2])
    labels = f"--label-a={name('label')}a", f"--label-b={name('label')}b"
    return html_of("a.json", "b.json", *labels, "--fail-on", "regression,a-wins")


@pytest.mark.parametrize("seed", range(12))
def test_no_name_changes_the_page(seed):
    rng = random.Random(seed)
    html = page_with_names(lambda _: f"{awkward(rng)}\x01<u on=\"'>`\x03</script>")
    assert structure(html) <= structure(page_with_names(str))
    assert len(set(anchors(html).values())) == 6
    assert html.count("<script") == html.count("</script") == 2


def test_the_policy_lets_nothing_load_and_only_our_script_run():
    save_suite({"x": (chat(), chat("t"))})
    html = html_of("a", "b")
    script = re.search('<script type="module">(.*)</script>', html, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = re.search('Content-Security-Policy" content="([^"]*)', html)[1].split("; ")
    assert {"default-src 'none'", f"script-src 'sha256-{digest}'"} <= set(policy)


def test_anchors_come_from_names_and_never_collide():
    names = ["refund", "a b", "a-b", "a_b", "A B", "日本", "中国", "x" * 99 + "1", "1" + "x" * 99]
    names += ["cases", "data", "evals/test_shop.py::test_refund[10%]"]

    def anchors_of(names):
        rng = random.Random(len(names))
        for side in "ab":
            save_runs(f"{side}.json", [timed_run(rng, n, TOOLS[: rng.randrange(5)]) for n in names])
        return anchors(html_of("a.json", "b.json"))

    found = anchors_of(names)
    assert found["refund"] == "case-refund"
    assert len(set(found.values())) == len(names)
    assert all(re.fullmatch(r"[\w./:~-]{1,80}", anchor, re.ASCII) for anchor in found.values())
    assert anchors_of(names[:3:-1]).items() <= found.items()


def test_a_sentence_links_to_the_case_that_it_names():
    save_suite({"refund": (chat(), chat(finished=False)), "other": (chat(), chat())})
    gate = section(html_of("a", "b", "--fail-on", "broke"), '<p class="callout gate">', "</p>")
    assert '<a href="#case-refund">refund</a>' in gate


def test_a_crash_that_ends_early_is_not_shown_as_a_saving():
    crash = chat(tokens=10, finished=False)
    save_suite({"crash": (chat("t"), crash), "lean": (chat("t"), chat(tokens=10))})
    html = html_of("a", "b")
    assert "better" not in section(html, '<tr id="case-crash"', "</tr>")
    assert '<td class="better">-90%' in section(html, '<tr id="case-lean"', "</tr>")


def test_a_thousand_cases_fit_in_four_megabytes_with_all_their_steps():
    rng = random.Random(0)
    cases = [f"evals/test_shop_{n % 20}.py::test_customer_asks_for_help[{n}]" for n in range(1000)]
    for side in "ab":
        save_runs(f"{side}.json", [timed_run(rng, c, rng.choices(TOOLS, k=20)) for c in cases])
    html = html_of("a.json", "b.json")
    assert len(html.encode()) < 4_000_000
    assert set(anchors(html)) == set(cases)
    [data] = embedded_data(html)
    runs = [
        run for case in data["cases"] for side in case["sides"].values() for run in side["runs"]
    ]
    assert [len(run["steps"]) for run in runs] == [41] * 2000


def suite_with_prompt(prompt):
    rng = random.Random(prompt)
    return [timed_run(rng, f"case{n % 8}", TOOLS, prompt=prompt) for n in range(16)]


def test_a_real_change_is_drawn_clear_of_zero_and_noise_across_it():
    save_runs("a.json", suite_with_prompt(1000))
    save_runs("b.json", suite_with_prompt(1400))
    html = html_of("a.json", "b.json")

    def interval(table, title):
        row = section(section(html, f'<table class="{table}">', "</table>"), title, "</tr>")
        left, width = re.search(r'"range" style="left:([\d.]+)%;width:([\d.]+)%', row).groups()
        return float(left), float(left) + float(width)

    assert interval("totals", "Tokens")[0] > 50
    assert interval("totals parts", "The opening prompt")[0] > 50
    low, high = interval("totals", "Latency")
    assert low < 50 < high
    assert "The opening prompt: +19," in text_of(html)


def page_with_history(history, prompt):
    save_runs("b.json", suite_with_prompt(prompt))
    settings = ActionSettings.parse({"agent-b": "b.json", "data-branch": "data", "tolerance": "5%"})
    return pipeline.compare(settings, history=history).html()


def test_a_first_run_shows_its_own_figures():
    text = text_of(
        section(page_with_history(StoredHistory(baseline=None), 1000), "<main>", "</main>")
    )
    assert "no baseline yet" in text
    assert "Steps 88" in text
    assert not re.search("unpaired|n/a|→|no trace", text)


def test_a_history_is_drawn_and_its_drift_is_named():
    stored = []
    for number in range(20):
        runs = suite_with_prompt(round(1000 * 1.03**number))
        figures = {run.case: {"tokens": []} for run in runs}
        for run in runs:
            figures[run.case]["tokens"].append(run.tokens)
        stored.append(StoredCommit(commit=f"{number:07}".ljust(40, "a"), figures=figures))
    baseline = Baseline(commit=stored[-1].commit, behind=2, runs=tuple(runs))
    html = page_with_history(StoredHistory(baseline=baseline, earlier=tuple(stored)), 1800)

    chart = section(html, '<figure class="trend drifts">', "</figure>")
    heights = [float(height) for height in re.findall(r"bottom:([\d.]+)%", chart)]
    assert len(heights) == 21
    assert heights == sorted(heights)
    assert len(re.findall(r"<p><small>(?:\d{7}|this run)</small> [\d,]+</p>", chart)) == 21
    assert "since 0000000" in text_of(html)
    assert "baseline 0000019, 2 commits behind" in html


def test_the_plot_marks_the_unbeaten_agents_and_gives_twins_one_label():
    agents = {"base": (3000, 4), "cheap": (500, 8), "twin": (500, 8), "sure": (2000, 0)}
    for agent, (prompt, failures) in agents.items():
        rng = random.Random(0)
        runs = [
            timed_run(rng, f"case{n % 8}", TOOLS, prompt=prompt, success=n >= failures)
            for n in range(16)
        ]
        save_runs(f"{agent}.json", runs)
    html = html_of(*(f"{agent}.json" for agent in agents))

    points = re.findall(r'"point( unbeaten)?" style="left:(.*?)%.*title="(\w+)', html)
    assert {label for unbeaten, _, label in points if unbeaten} == {"cheap", "twin", "sure"}
    x = {label: float(left) for _, left, label in points}
    assert x["cheap"] == x["twin"] < x["sure"] < x["base"]
    keys = {label: key for key, label in re.findall(r'<b>(\w)</b> <span class="label">(\w+)', html)}
    labels = re.findall('<b class="keys"[^>]*>([^<]*)', html)
    assert labels == [f"{keys['cheap']} {keys['twin']}", keys["sure"], keys["base"]]
    assert len(embedded_data(html)) == 3
    ids = re.findall(' id="([^"]*)"', html)
    assert len(set(ids)) == len(ids)


def result_of(runs_a, runs_b, fail_on="recommended"):
    sides = {"agent-a": save_runs("a.json", runs_a), "agent-b": save_runs("b.json", runs_b)}
    inputs = {name: str(path) for name, path in sides.items()}
    return pipeline.compare(Settings.parse({**inputs, "fail-on": fail_on}))


def words_of(text):
    return re.findall(r"[\w$%.+-]*\w%?", unescape(re.sub("<[^>]*>", "", text)))


@pytest.mark.parametrize(
    ("runs_b", "verdict"),
    [
        (suite_with_prompt(1400), "Failed"),
        (suite_with_prompt(1000)[:3], "Inconclusive"),
        (suite_with_prompt(1001), "Passed"),
    ],
)
def test_the_page_opens_with_the_comments_verdict_headline_and_advice(runs_b, verdict):
    result = result_of(suite_with_prompt(1000), runs_b)
    html, comment = result.html(), result.markdown(pipeline.UNCUT)
    heading, lede = comment[comment.index("### ") :].split("\n\n")[:2]
    assert text_of(section(html, '<p class="status">', "</p>")) == verdict
    assert words_of(section(html, "<h1", "</h1>")) == words_of(heading)
    assert " ".join(words_of(lede)) in " ".join(words_of(html))


def test_the_totals_are_what_a_suite_run_spends_as_in_the_comment():
    looping = timed_run(random.Random(0), "case0", TOOLS * 8)
    result = result_of(suite_with_prompt(1000), [*suite_with_prompt(1000), looping])
    change, a, b = re.search(
        r"\| Tokens \| \**(.*?)\** \| (\S+) → (\S+)", result.markdown(pipeline.UNCUT)
    ).groups()
    assert a != b
    assert f"Tokens {a} {b} {change}" in text_of(section(result.html(), "<tbody>", "</tbody>"))


def test_a_total_says_when_it_leaves_cases_out():
    runs = suite_with_prompt(1000)
    changes = {"case0": {"finished": False}, "case1": {"tokens": None}}
    html = result_of(runs, [replace(run, **changes.get(run.case, {})) for run in runs]).html()
    totals = text_of(section(html, '<table class="totals">', "</table>"))
    assert "Tokens 7 of 8 cases" in totals  # a bad run's tokens are spent too
    assert "Steps 7 of 8 cases" in totals


@pytest.mark.parametrize("label", ["this PR", "this commit"])
def test_a_headline_that_opens_with_our_own_label_has_a_capital(label):
    save("a.json", chat("search")), save("b.json", chat("search", "read", "search"))
    cli("compare", "a.json", "b.json", "--label-b", label, "--report-dir", "out")
    html = Path("out/report.html").read_text(encoding="utf-8")
    assert text_of(section(html, "<h1", "</h1>")).startswith(f"T{label[1:]} ")


def test_peers_get_no_verdict_and_an_accepted_failure_says_so():
    runs = suite_with_prompt(1000), suite_with_prompt(1400)
    assert 'class="tag verdict' not in result_of(*runs, fail_on="").html()
    text = text_of(section(result_of(*runs).waived("accepted").html(), "<main>", "</main>"))
    assert text.startswith("Failed does not block")
    assert "Accepted with the label" in text
    assert "To accept" not in text


@pytest.mark.parametrize(
    ("path", "address"),
    [
        ("agent/tools.py", "agent/tools.py#L31"),
        ('a "b" (c)/<i>.py', "a%20%22b%22%20%28c%29/%3Ci%3E.py#L31"),
    ],
)
def test_a_location_links_to_its_line_at_the_commit(path, address):
    crash = Crash(exception="KeyError", location=Location(path=path, line=31))
    runs = suite_with_prompt(1000)
    crashed = [replace(r, finished=False, crash=crash) if r.case == "case0" else r for r in runs]
    result = result_of(runs, crashed)
    origin = Origin(commit="a" * 40, repository_url="https://forge.test/org/repo")
    advice = section(result.at(origin).html(), '<p class="advice">', "</p>")
    assert f'<a href="https://forge.test/org/repo/blob/{"a" * 40}/{address}"><code>' in advice
    assert f"{path}:31" in text_of(advice)
    assert "<a" not in section(result.html(), '<p class="advice">', "</p>")


def test_estimated_and_unchanged_figures_are_marked():
    runs = suite_with_prompt(1000)
    estimation = Estimation(reason="no-key", uncertainty=0.5)
    replayed = [
        replace(longer, source="estimated", estimation=estimation)
        if run.case < "case4"
        else replace(run, source="unchanged")
        for run, longer in zip(runs, suite_with_prompt(1400), strict=True)
    ]
    html = result_of(runs, replayed).html()
    estimated = text_of(section(html, '<tr id="case-case0"', "</tr>"))
    figures = r"\+\d+% \S+ → est\. \S+"  # steps and latency cannot be estimated
    assert re.fullmatch(f"case0 A wins estimated n/a {figures} n/a {figures}", estimated)
    assert text_of(section(html, '<tr id="case-case7"', "</th>")) == "case7 tie unchanged"
    totals = text_of(section(html, '<table class="totals">', "</table>"))
    assert totals.count(" est. ") == totals.count("estimate (+") == 2
    assert "Latency" not in totals
