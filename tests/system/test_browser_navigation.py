"""The page's address, its keys and its ranking, in Chromium and Firefox."""

import random

import pytest
from msgspec.structs import replace
from selenium.webdriver import Keys
from support import save
from support.browser import BROWSERS, CASE_NAMES, SCREENS, Reader
from support.pages import TOOLS, page_of, save_runs, timed_run

BASE = "openai-gpt-4o-2024-08-06-temperature-0"
LEAN = "anthropic-claude-haiku-4-5-temperature-0"
TWIN = "google-gemini-2-5-flash-lite-temperature-0"
SURE = "sure"
SILENT = "silent"


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with BROWSERS[request.param]() as driver:
        yield driver


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Six cases in two folders. The later a case, the more tokens B adds to it."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("suite")
    names = [f"{'shop' if number % 2 else 'mail'}/task{number}" for number in range(6)]
    a = [timed_run(rng, name, TOOLS) for name in names]
    b = [timed_run(rng, name, TOOLS, prompt=1500 + 500 * n) for n, name in enumerate(names)]
    sides = save_runs(folder / "a.json", a), save_runs(folder / "b.json", b)
    return page_of(*sides, "--tolerance", "latency=100%", folder=folder / "out").as_uri()


def ranking_page(folder, agents):
    """Each agent has a prompt's size, and how many of the 20 cases it fails, or None."""
    rng = random.Random(0)
    for agent, (prompt, failures) in agents.items():
        successes = [None if failures is None else n >= failures for n in range(20)]
        runs = [
            timed_run(rng, f"task{number}", TOOLS, prompt=prompt, success=success)
            for number, success in enumerate(successes)
            for _ in range(2)
        ]
        save_runs(folder / agent / "runs.json", runs)
    listed = "\n".join(f"{agent}: {folder / agent}" for agent in agents)
    return page_of("--agents", listed, folder=folder / "out").as_uri()


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    agents = {BASE: (3000, 4), LEAN: (500, 9), TWIN: (500, 9), SURE: (2000, 0), SILENT: (100, None)}
    return ranking_page(tmp_path_factory.mktemp("ranking"), agents)


@pytest.fixture(params=SCREENS)
def reader(request, browser):
    return Reader(browser, request.param)


def test_the_sort_and_the_filters_survive_back_a_reload_and_a_link(reader, suite):
    def assert_view():
        assert reader.chosen("sort") == "Tokens: most added first"
        assert reader.chosen("group") == "shop"
        assert reader.find("input[name=name]").get_property("value") == "task "
        assert reader.text(".controls label:has(:checked)").startswith("A wins")
        assert reader.text(".list [aria-sort=ascending]") == "Tokens"
        assert reader.texts(CASE_NAMES) == ["shop/task1", "shop/task3", "shop/task5"]

    reader.visit(suite)
    reader.choose("sort", "Tokens: most added first")
    reader.click(".list [aria-sort] button")
    reader.choose("group", "shop")
    reader.click("input[value=a]")
    reader.find("input[name=name]").send_keys("task ")
    assert_view()

    reader.open_case("shop/task3")
    reader.driver.back()
    reader.wait(lambda: not reader.all("dialog"))
    assert_view()

    reader.driver.get(save("elsewhere.html", "<p>Elsewhere").resolve().as_uri())
    reader.driver.back()
    reader.find("body.ready")
    assert_view()

    reader.driver.refresh()
    reader.find("body.ready")
    assert_view()

    reader.visit(reader.driver.current_url)
    assert_view()


def test_back_to_an_earlier_sort_changes_the_box_and_the_rows_together(reader, suite):
    reader.visit(suite)
    first_order = reader.texts(CASE_NAMES)
    reader.click(".lede a")
    reader.choose("sort", "By name")
    reader.click("input[value=a]")
    assert reader.texts(CASE_NAMES) == sorted(first_order) != first_order
    reader.driver.back()
    reader.wait(lambda: reader.chosen("sort") == "Most notable first")
    assert reader.text(".controls label:has(:checked)") == "all 6"
    assert reader.texts(CASE_NAMES) == first_order


def test_options_that_the_report_does_not_offer_are_ignored(reader, suite):
    reader.visit(f"{suite}#case-mail/task0?sort=score&show=spike&group=gone&run=b9&%zz")
    assert reader.text("dialog h2") == "mail/task0"
    assert reader.all(".steps .b")
    reader.close_case()
    assert (reader.chosen("sort"), reader.chosen("group")) == ("Most notable first", "All groups")
    assert len(reader.texts(CASE_NAMES)) == 6


def test_a_link_to_a_case_that_is_not_there_says_so(reader, suite):
    reader.visit(f"{suite}#case-refund")
    assert reader.text("[role=alert]").startswith("This report has no case “refund”.")
    assert reader.sees(reader.find("[role=alert]"))
    reader.open_case("mail/task4")
    assert reader.all("[role=alert]") == []

    reader.driver.get(f"{suite}#case-%3Cb%3Egone")  # in the same tab, over an open case
    assert "no case “<b>gone”" in reader.text("[role=alert]")
    assert reader.all("dialog") == []
    assert reader.sees(reader.find("[role=alert]"))


def test_a_link_from_before_a_rename_still_opens_the_case(browser):
    rng = random.Random(0)
    for side, file in (("a", "test_old.py"), ("b", "test_new.py")):
        runs = [timed_run(rng, f"{file}::test_{name}", TOOLS) for name in ("refund", "lookup")]
        save_runs(f"{side}.json", [replace(run, format="recorded") for run in runs])
    page = page_of("a.json", "b.json").as_uri()
    reader = Reader(browser, "desktop").visit(f"{page}#case-test_old.py::test_refund")
    assert reader.text("dialog h2") == "test_new.py::test_refund"
    assert "renamed" in reader.texts("dialog .tags b")


def test_j_and_k_move_between_cases_as_capitals_too(reader, suite):
    names = reader.visit(suite).texts(CASE_NAMES)
    reader.open_case(names[0])
    for key, position in (("J", 1), ("j", 2), ("K", 1), ("k", 0), ("K", 0)):
        reader.press(key)
        assert reader.text("dialog h2") == names[position]
    reader.press(Keys.ESCAPE)
    reader.wait(lambda: reader.focused.text == names[0])


def test_the_chosen_candidate_is_in_the_address_with_its_sort_and_case(reader, ranking):
    def shown():
        return reader.text(".sides").removesuffix(f" against {BASE}")

    reader.visit(ranking)
    assert shown() == SURE
    reader.click(f".standings a[href$='{LEAN}']")
    assert shown() == reader.text(".candidates [aria-current=true]") == LEAN
    reader.choose("sort", "By name")
    reader.visit(reader.driver.current_url)
    assert (shown(), reader.chosen("sort")) == (LEAN, "By name")

    reader.click(f".candidates a[href$='{TWIN}']")
    assert (shown(), reader.chosen("sort")) == (TWIN, "By name")
    reader.driver.back()
    reader.wait(lambda: shown() == LEAN)
    reader.click(CASE_NAMES)
    assert reader.visit(reader.driver.current_url).texts(".steps th .side") == [BASE, LEAN]

    assert "no agent “gone”" in reader.visit(f"{ranking}#agent-gone").text("[role=alert]")
    reader.visit(f"{ranking}#agent-{TWIN}+case-gone")
    assert shown() == TWIN
    assert "no case “gone”" in reader.text("[role=alert]")


def test_an_agent_that_states_no_success_is_neither_plotted_nor_unbeaten(reader, ranking):
    reader.visit(ranking)
    assert reader.texts(".standings tr:last-child :is(th, [data-title='Bad runs'])")[-2:] == [
        f"5 {SILENT}",
        "n/a",
    ]
    assert reader.texts(".not-plotted .label") == [SILENT]
    assert len(reader.all(".canvas .point")) == 4


def test_there_is_no_plot_if_no_agent_states_success(browser, tmp_path):
    page = ranking_page(tmp_path, {"base": (2000, None), "x": (1000, None), "y": (4000, None)})
    reader = Reader(browser, "desktop").visit(page)
    assert len(reader.all(".standings tbody tr")) == 3
    assert reader.all(".plot, .unbeaten") == []


def test_agents_that_cannot_be_told_apart_are_not_beaten(reader, ranking):
    reader.visit(ranking)
    assert set(reader.texts(".key .unbeaten .label")) == {SURE, LEAN, TWIN}
    assert set(reader.texts(".standings tr:has(.unbeaten) a")) == {SURE, LEAN, TWIN}


def test_the_ranking_says_how_many_cases_its_cost_covers(reader, ranking):
    reader.visit(ranking)
    assert "then by cost in the 11 of them" in reader.text(".lede")
    assert reader.text(".coverage") == (
        "The table counts cost, tokens, steps and latency in 11 of the 20 cases."
    )


def test_no_name_or_figure_of_the_ranking_is_cut_or_covered(reader, ranking):
    reader.visit(ranking)
    assert set(reader.texts(".key .label")) == {BASE, LEAN, TWIN, SURE, SILENT}
    assert not reader.scrolls_sideways()
    figures_and_labels = reader.all(".standings td, .key .label, .keys")
    assert len(figures_and_labels) == 5 * 5 + 5 + 3
    for element in figures_and_labels:
        reader.run("arguments[0].scrollIntoView({block: 'center'})", element)
        assert reader.sees(element)
        assert reader.run("return arguments[0].scrollWidth <= arguments[0].clientWidth", element)
