"""A reader's jobs on the page, in Chromium and Firefox, and the comment's Mermaid chart."""

import random
import re
import subprocess
import tarfile
from itertools import product

import pytest
from selenium.webdriver import Keys
from support import TRACES, chat, full_comment, save, save_suite
from support.browser import BROWSERS, CASE_NAMES, SCREENS, Reader
from support.pages import TOOLS, page_of, save_runs, timed_run

SWOLLEN = "evals/test_search.py::test_swollen[é 1]"
CRASHED = "evals/test_search.py::test_crashed"
TIED = "evals/test_orders.py::test_tied"
REMOVED = "evals/test_orders.py::test_removed"

only_in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with BROWSERS[request.param]() as driver:
        yield driver


@pytest.fixture(scope="module", params=[4, 1000])
def suite(request, tmp_path_factory):
    """Four cases with a story each, among as many ordinary ones as it takes."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("suite")
    path = [*["get_user"] * 12, "search_docs"]
    a, b = [], []
    for repeat in range(3):
        tied = timed_run(rng, TIED, TOOLS)
        a += [tied, timed_run(rng, REMOVED, TOOLS), timed_run(rng, CRASHED, TOOLS)]
        a.append(timed_run(rng, SWOLLEN, path * 2))
        b += [tied, timed_run(rng, CRASHED, TOOLS, finished=repeat > 0)]
        b.append(timed_run(rng, SWOLLEN, path * 2, results={"search_docs": 30_000}))
    for number, side in product(range(request.param - 4), (a, b)):
        side.append(timed_run(rng, f"evals/test_more.py::test_{number}", TOOLS[:2]))
    sides = save_runs(folder / "a.json", a), save_runs(folder / "b.json", b)
    return page_of(*sides, folder=folder / "out").as_uri()


@pytest.fixture(params=SCREENS)
def reader(request, browser, suite):
    return Reader(browser, request.param).visit(suite)


def test_find_the_case_that_got_worst(reader):
    reader.choose("sort", "Cost: worst change first")
    assert reader.texts(CASE_NAMES)[0] == SWOLLEN
    assert reader.text(".list [aria-sort=descending]") == "Cost"
    assert re.search(r"\+\d{3}% \$[\d.]+ → \$[\d.]+", reader.text(".list tbody tr"))
    reader.click(".list [aria-sort] button")
    assert reader.texts(CASE_NAMES)[-2:] == [
        SWOLLEN,
        REMOVED,
    ]  # without a change is last either way

    reader.choose("sort", "Bad runs: worst change first")
    assert reader.texts(CASE_NAMES)[0] == CRASHED
    reader.choose("group", "evals/test_orders.py")
    assert sorted(reader.texts(CASE_NAMES)) == [REMOVED, TIED]
    reader.click("input[value=unpaired]")
    assert reader.texts(CASE_NAMES) == [REMOVED]
    reader.find("input[name=name]").send_keys("TIED")
    assert reader.texts(CASE_NAMES) == []
    assert reader.text(".count").startswith("0 of ")


def test_see_why(reader):
    reader.open_case(SWOLLEN)
    assert reader.text("dialog .causes tbody th") == "Results of search_docs"
    assert "step 53, model call after search_docs" in reader.texts(".landmarks button")[1]
    # The paths are equal, yet the first step to read the larger result is outside the fold.
    assert re.fullmatch(r"\+29,\d{3}|\+30,\d{3}", reader.text(".steps .change.worse"))
    rows = len(reader.all(".steps .b"))
    folded = int(re.fullmatch(r"Show (\d+) equal steps", reader.text(".fold"))[1])
    reader.click(".fold button")
    assert len(reader.all(".steps .b")) == rows + folded

    reader.click(".landmarks button:has(.b)")
    assert reader.focused.text.startswith("53")
    assert reader.sees(reader.focused)
    assert reader.sees(reader.find("dialog h2"))
    assert reader.sees(reader.find(".steps thead th"))


def test_judge_the_noise_and_learn_why_a_case_failed_tied_or_has_no_partner(reader):
    assert all(bar.size["height"] for bar in reader.all(".totals .range"))
    assert len(reader.all(".totals .range")) >= 3
    reader.open_case(CRASHED)
    assert reader.text(".reason") == "B did not finish in 1 of 3 runs."
    assert reader.texts(".runs thead small") == ["median of 3 runs", "median of 2 good of 3"]
    steps = ".runs tbody tr:first-child"  # the same in every run
    spots = {(dot.rect["x"], dot.rect["y"]) for dot in reader.all(f"{steps} .dot")}
    assert len(spots) == 6
    assert len(reader.all(f"{steps} .b .dot.bad")) == 1
    assert len(reader.all(f"{steps} .middle")) == 2

    for name, reason in ((TIED, "no dimension differs"), (REMOVED, "B has no trace")):
        reader.close_case()
        reader.open_case(name)
        assert reason in reader.text(".reason")
    assert len(reader.all(".steps td.a")) == 11


def test_send_a_link_to_one_case(reader):
    reader.open_case(SWOLLEN)
    link = reader.driver.current_url
    assert "test_swollen" in link
    reader.driver.back()
    reader.wait(lambda: not reader.all("dialog"))

    reader.find("input[name=name]").send_keys("tied")
    reader.driver.get(f"{link}?show=unpaired")  # in the same tab, and a filter hides the case
    assert reader.text("dialog h2") == SWOLLEN
    assert reader.visit(link.replace("::", "%3A%3A")).text("dialog h2") == SWOLLEN


def test_keep_ones_place(reader):
    stops = reader.run(
        "return [...document.querySelectorAll('.list tbody *')].filter(e => e.tabIndex >= 0)"
    )
    assert len(stops) == 1
    names = reader.texts(CASE_NAMES)
    stops[0].send_keys(Keys.END)
    reader.press(Keys.ARROW_UP)
    assert reader.focused.text == names[-2]
    assert reader.sees(reader.focused)
    assert reader.sees(reader.find(".list thead th"))
    assert not reader.scrolls_sideways()

    scrolled = reader.run("return scrollY")
    reader.press(Keys.ENTER, "j")
    assert reader.text("dialog h2") == names[-1]
    assert not reader.scrolls_sideways()
    reader.close_case()
    assert reader.focused.text == names[-1]
    assert reader.sees(reader.focused)
    assert abs(reader.run("return scrollY") - scrolled) < 150


def test_a_lone_pair_of_very_long_runs_is_drawn_in_part_and_reached_anywhere(browser):
    rng = random.Random(0)
    for side in "ab":
        save_runs(f"{side}.json", [timed_run(rng, "long", rng.choices(TOOLS, k=5000))])
    reader = Reader(browser, "desktop").visit(page_of("a.json", "b.json").as_uri())
    assert reader.run("return document.querySelectorAll('*').length") < 8000
    reader.click(".landmarks button")
    assert reader.focused.text.startswith("10,001")


def test_failures_and_repeats_are_marked_in_words_and_times_are_drawn(browser):
    retry, parallel = (
        (TRACES / name).read_bytes()
        for name in ("retry/otel-strands.json", "parallel/openai-agents-spans.jsonl")
    )
    save_suite({"timed": (parallel, retry), "untimed": (chat(), chat(("t", {}), ("t", {})))})
    page = page_of("a", "b").as_uri()
    reader = Reader(browser, "desktop").visit(f"{page}#case-timed")
    assert reader.texts(".steps .tag") == ["failed"]
    assert len(reader.all(".track i")) == 5 + 7
    assert len(reader.all(".a .track")) == 3  # its tools ran at once
    reader.visit(f"{page}#case-untimed")
    assert reader.texts(".steps .tag") == ["repeat"]
    assert reader.all(".track") == []


def test_names_stay_text_and_no_other_script_runs(browser):
    name = "</script><img src=x><!--"
    rng = random.Random(0)
    for side in "ab":
        runs = [timed_run(rng, case, [name], model=name) for case in (name, "plain")]
        save_runs(f"{side}.json", runs)
    page = page_of("a.json", "b.json", "--label-a", name)
    page.write_text(page.read_text("utf-8") + "<script>document.title = 'ran'</script>", "utf-8")
    reader = Reader(browser, "desktop").visit(page.as_uri())
    reader.open_case(name)
    assert reader.texts(".steps code") == [name, name]
    assert reader.texts(".steps th .side") == [name, "B"]
    assert reader.run("return document.images.length") == 0
    assert reader.run("return performance.getEntriesByType('resource')") == []
    assert reader.driver.title != "ran"


LEAST_CONTRAST = """
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3)
      .map(v => v / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
      .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  };
  const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const hasText = e => [...e.childNodes].some(node => node.nodeValue?.trim());
  const shown = [...document.querySelectorAll("body *")].filter(e => e.checkVisibility());
  return Math.min(...shown.filter(hasText).map(e => {
    const ratio = luminance([getComputedStyle(e).color]) / luminance(behind(e));
    return Math.max(ratio, 1 / ratio);
  }));
"""


@pytest.mark.parametrize("suite", [4], indirect=True)
@pytest.mark.parametrize("scheme", ["light", "dark"])
@only_in_chromium
def test_all_text_is_legible_in_light_and_dark(browser, suite, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    reader = Reader(browser, "desktop").visit(suite)
    reader.open_case(CRASHED)
    background = reader.run("return getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") == (scheme == "light")
    assert 4.5 <= reader.run(LEAST_CONTRAST) <= 21


@only_in_chromium
def test_the_verdict_totals_and_cases_need_no_script(browser, suite):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        reader = Reader(browser, "desktop").visit(suite, ready="noscript p")
        assert reader.text("h1")
        assert "Tokens" in reader.texts(".totals tbody th")
        assert len(reader.texts(CASE_NAMES)) in (4, 1000)
        assert "B did not finish in 1 of 3 runs." in reader.texts("noscript p")
        assert reader.all(".controls") == []
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


@pytest.fixture(scope="module")
def mermaid(tmp_path_factory):
    """A page with Mermaid in it."""
    folder = tmp_path_factory.mktemp("mermaid")
    subprocess.run(["npm", "pack", "--silent", "mermaid@11"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        save(folder / "mermaid.js", package.extractfile("package/dist/mermaid.min.js").read())
    return save(folder / "page.html", '<meta charset="utf-8"><script src="mermaid.js"></script>')


@only_in_chromium
def test_mermaid_draws_the_comments_chart(browser, mermaid):
    save_suite({name: (chat(), chat("x!", tokens=300)) for name in "xy"})
    chart = re.search("^```mermaid\n(.*?)^```", full_comment("a", "b"), re.DOTALL | re.MULTILINE)[1]
    browser.get(mermaid.as_uri())
    draw = "return mermaid.render('chart', arguments[0]).then(drawn => drawn.svg)"
    assert ">Tokens<" in browser.execute_script(draw, chart)
