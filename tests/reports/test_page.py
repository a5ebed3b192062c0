"""The HTML report as a file. tests/system/test_browser.py has what needs a browser."""

import base64
import hashlib
import random
import re
from html import unescape
from html.parser import HTMLParser

import pytest
from support import chat, save_suite
from support.awkward import awkward
from support.pages import TOOLS, embedded_data, page_of, save_runs, timed_run

from agentdiff_action import pipeline
from agentdiff_action.model.history import Baseline, StoredCommit, StoredHistory
from agentdiff_action.settings import ActionSettings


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
    parser.feed(
        html + "".join(detail for data in embedded_data(html) for detail in data["details"])
    )
    return found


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


def test_a_thousand_cases_fit_in_one_and_a_half_megabytes_with_all_their_steps():
    rng = random.Random(0)
    cases = [f"evals/test_shop_{n % 20}.py::test_customer_asks_for_help[{n}]" for n in range(1000)]
    for side in "ab":
        save_runs(f"{side}.json", [timed_run(rng, c, rng.choices(TOOLS, k=20)) for c in cases])
    html = html_of("a.json", "b.json")
    assert len(html.encode()) < 1_500_000
    assert set(anchors(html)) == set(cases)
    [data] = embedded_data(html)
    assert [len(steps[side]["names"]) for steps in data["steps"] for side in "ab"] == [41] * 2000


def test_a_compressed_page_is_the_same_every_time():
    rng = random.Random(0)
    save_runs("a.json", [timed_run(rng, f"case{n}", TOOLS) for n in range(150)])
    html = html_of("a.json", "a.json")
    packed = base64.b64decode(re.search('id="data">"([^"]*)', html)[1])
    assert packed[4:8] == bytes(4)  # where gzip would keep the time
    assert html_of("a.json", "a.json") == html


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
    assert "Cause Tokens Cost The opening prompt +19," in text_of(html)


def page_with_memory(memory, prompt):
    save_runs("b.json", suite_with_prompt(prompt))
    settings = ActionSettings.parse({"agent-b": "b.json", "data-branch": "data", "tolerance": "5%"})
    return pipeline.compare(settings, history=memory).html()


def test_a_first_run_shows_its_own_figures():
    text = text_of(
        section(page_with_memory(StoredHistory(baseline=None), 1000), "<main>", "</main>")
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
    html = page_with_memory(StoredHistory(baseline=baseline, earlier=tuple(stored)), 1800)

    chart = section(html, '<figure class="trend drifts">', "</figure>")
    heights = [float(height) for height in re.findall(r"bottom:([\d.]+)%", chart)]
    assert len(heights) == 21
    assert heights == sorted(heights)
    assert "since 0000000" in text_of(html)
    assert "baseline 0000019, 2 commits behind" in html


def test_the_plot_marks_the_unbeaten_agents_and_keeps_their_labels_apart():
    agents = {"base": (3000, 4), "cheap": (500, 8), "twin": (500, 8), "sure": (2000, 0)}
    for agent, (prompt, failures) in agents.items():
        rng = random.Random(0)
        runs = [
            timed_run(rng, f"case{n % 8}", TOOLS, prompt=prompt, success=n >= failures)
            for n in range(16)
        ]
        save_runs(f"{agent}.json", runs)
    html = html_of(*(f"{agent}.json" for agent in agents))

    labels = re.findall(r'"label( unbeaten)?.*left:(.*?)%;bottom:(.*?)%"><bdi>(\w+)', html)
    assert {label for unbeaten, _, _, label in labels if unbeaten} == {"cheap", "twin", "sure"}
    places = {label: (float(x), float(y)) for _, x, y, label in labels}
    assert places["cheap"][0] == places["twin"][0] < places["sure"][0] < places["base"][0]
    assert abs(places["cheap"][1] - places["twin"][1]) >= 7
    assert len(embedded_data(html)) == 3
    ids = re.findall(' id="([^"]*)"', html)
    assert len(set(ids)) == len(ids)
