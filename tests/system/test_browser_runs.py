"""A case's runs and steps on the page, in Chromium and Firefox."""

import random
import re

import pytest
from msgspec.structs import replace
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from support import save
from support.browser import BROWSERS, CASE_NAMES, SCREENS, Reader
from support.pages import TOOLS, page_of, save_runs, timed_run

from agentdiff_action.model.locations import Location
from agentdiff_action.model.run import MEASURING_RULES, Crash, Estimation, Interruption, Run

STEPS_STRIP = "dialog .runs tbody tr:first-child"


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with BROWSERS[request.param]() as driver:
        yield driver


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Three runs a side of each case, whose name says what happens in them."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("suite")

    def run(case, tools=TOOLS, **fields):
        return timed_run(rng, case, tools, **{"success": True} | fields)

    crash = Crash(exception="KeyError", location=Location(path="agent/tools.py", line=31))
    outage = Interruption(reason="provider-error", status=503)
    a = [run(case) for case in ("loops", "crashes", "outage") for _ in range(3)]
    a += [run("both-fail", success=False) for _ in range(3)]
    a += [run("a-fails", success=number > 0) for number in range(3)]
    a += [run("varies", TOOLS[:length]) for length in (3, 1, 5)]
    b = [run("loops"), run("loops"), run("loops", TOOLS + ["run_sql"] * 30)]
    b += [
        run("crashes"),
        run("crashes", ["get_order!"], finished=False, crash=crash),
        run("crashes"),
    ]
    b += [run("outage"), run("outage", [], finished=False, interruption=outage), run("outage")]
    b += [run("both-fail", success=False, prompt=3000) for _ in range(3)]
    b += [run("a-fails") for _ in range(3)]
    b += [run("varies", TOOLS[:length]) for length in (2, 4, 3)]
    sides = save_runs(folder / "a.json", a), save_runs(folder / "b.json", b)
    gate = "--budget", "tokens=50000", "--fail-on", "over-budget"
    return page_of(*sides, *gate, "--label-a", "main", "--label-b", "pr", folder=folder / "out")


@pytest.fixture(params=SCREENS)
def reader(request, browser, suite):
    return Reader(browser, request.param).visit(suite.as_uri())


def page_with(runs_a, runs_b):
    return page_of(save_runs("a.json", runs_a), save_runs("b.json", runs_b)).as_uri()


def test_a_case_opens_on_the_run_that_went_over_budget(reader):
    assert reader.text("#case-loops .outlier").startswith("run 3: 1")
    reader.click("h1 a")
    assert reader.text("dialog h2") == "loops"
    assert "pr took 60 more steps: run_sql ran 30 times more" in reader.text(".focus")
    assert reader.texts(".steps th")[1] == "pr run 3"
    assert reader.texts(".steps .b code").count("run_sql") >= 30
    assert reader.text("dialog .causes tbody th") == "Model calls"
    assert not reader.scrolls_sideways()


def test_a_case_opens_on_the_one_run_that_failed_with_its_tool_and_exception(reader):
    reader.open_case("crashes")
    assert reader.texts(".steps th")[1] == "pr run 2, did not finish"
    assert reader.text(".steps .b .name:has(.failed) code") == "get_order"
    assert reader.text(".callout.failed") == "Run 2 of pr raised KeyError at agent/tools.py:31."
    assert reader.all("dialog .causes") == []  # ending early is no saving


def test_any_runs_dot_opens_that_run_and_the_address_keeps_it(reader):
    reader.open_case("varies")
    steps = {"a1": 7, "a2": 3, "a3": 11, "b1": 5, "b2": 9, "b3": 7}
    for run, length in steps.items():
        reader.click(f"{STEPS_STRIP} .dot[data-run={run}]")
        assert reader.texts(f".steps .{run[0]} .place")[-1] == str(length)
        assert reader.text(f"{STEPS_STRIP} .{run[0]} .value") == str(length)
        assert len(reader.all(".steps .only")) == abs(length - 7)  # against the typical run

    reader.click(f"{STEPS_STRIP} .dot[data-run=a3]")
    reader.visit(reader.driver.current_url)
    assert reader.texts(".steps th") == ["main run 3", "pr run 3"]
    reader.press("k" if reader.find("[name=previous]").is_enabled() else "j")
    assert "run=" not in reader.driver.current_url


def test_a_dots_value_can_be_read_by_keyboard_and_by_touch(reader):
    reader.open_case("varies")
    ActionChains(reader.driver).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
    assert reader.text(".picker .a [aria-pressed=true]") == "Run 2"
    assert reader.text(f"{STEPS_STRIP} .a .value") == "3"

    dot = reader.find(f"{STEPS_STRIP} .dot[data-run=b2]")
    reader.run("arguments[0].scrollIntoView({block: 'center'})", dot)
    finger = ActionBuilder(reader.driver, mouse=PointerInput("touch", "finger"))
    finger.pointer_action.move_to(dot, 12, 0).pointer_down().pointer_up()  # just beside it
    finger.perform()
    reader.wait(lambda: reader.text(f"{STEPS_STRIP} .b .value") == "9")


def test_a_run_that_was_left_out_can_be_opened_and_says_why(reader):
    reader.open_case("outage")
    reader.click(f"{STEPS_STRIP} .dot.left-out")
    assert "was left out, because the provider failed (503)" in reader.text(".callout.failed")


def test_each_sides_failures_can_be_listed(reader):
    for side, label, cases in (("a", "main", "a-fails"), ("b", "pr", "crashes")):
        assert reader.text(f".controls .bad-{side}") == f"bad runs in {label} 2"
        reader.click(f"input[value=bad-{side}]")
        assert set(reader.texts(CASE_NAMES)) == {cases, "both-fail"}
        assert reader.texts(f"#case-{cases} [class^=bad]") == [f"bad runs in {label}"]


def test_a_case_where_both_sides_failed_has_a_sentence_on_its_tokens(reader):
    reader.open_case("both-fail")
    tie, tokens = reader.texts(".reason")
    assert "both failed" in tie
    assert re.fullmatch(
        r"pr used 1[12],\d+ more tokens before it failed \(8,\d+ → 20,\d+\)\.", tokens
    )


def test_a_failed_step_is_never_in_a_fold(browser):
    rng = random.Random(0)
    path = rng.choices(TOOLS, k=1500)
    other = [*rng.choices(TOOLS, k=700), "charge!", *path[700:], "refund!"]
    page = page_with([timed_run(rng, "long", path)], [timed_run(rng, "long", other)])
    reader = Reader(browser, "desktop").visit(page)
    assert reader.all(".fold")
    assert reader.texts(".steps .name:has(.failed) code") == ["charge", "refund"]
    reader.click(".landmarks button:last-child")
    assert "charge" in reader.focused.text
    assert reader.sees(reader.focused)


def test_a_change_that_is_shown_as_zero_has_no_colour(browser):
    run = timed_run(random.Random(0), "tiny", TOOLS, prompt=100_000)
    runs_a = [run, replace(run, case="large")]
    runs_b = [
        replace(run, tokens=run.tokens + 1),
        replace(run, case="large", tokens=run.tokens * 2),
    ]
    reader = Reader(browser, "desktop").visit(page_with(runs_a, runs_b))

    def colours(selector):
        script = "return arguments[0].map(e => getComputedStyle(e).color)"
        texts = [text.partition(" ")[0] for text in reader.texts(selector)]
        return dict(zip(texts, reader.run(script, reader.all(selector)), strict=True))

    ink = reader.run("return getComputedStyle(document.body).color")
    assert colours(".list td")["≈0%"] == ink != colours(".list td")["+100%"]
    reader.open_case("tiny")
    assert colours("dialog .change")["≈0%"] == ink


def test_an_estimated_or_unchanged_case_says_so_beside_its_figures_and_steps(browser):
    rng = random.Random(0)
    runs = [timed_run(rng, case, TOOLS) for case in ("same", "longer") for _ in range(2)]
    estimate = {"source": "estimated", "estimation": Estimation(reason="no-key", uncertainty=0.5)}
    replayed = [replace(run, source="unchanged") for run in runs[:2]]
    replayed += [timed_run(rng, "longer", TOOLS, prompt=1500, **estimate) for _ in range(2)]
    reader = Reader(browser, "phone").visit(page_with(runs, replayed))

    reader.open_case("longer")
    assert reader.texts(".runs tbody th") == ["Tokens", "Cost"]
    figures = reader.texts(".runs tbody td:nth-of-type(2), .runs .b .value")
    assert [figure[:4] for figure in figures] == ["est."] * 4
    assert reader.texts("dialog .causes thead .number") == ["Tokens (estimate)", "Cost (estimate)"]
    assert reader.texts(".steps th")[1] == "B run 1, estimated"
    assert reader.all(".b .track") == []  # a replay's times say nothing
    assert not reader.scrolls_sideways()

    reader.close_case()
    reader.open_case("same")
    assert reader.text(".reason").startswith("Unchanged")
    assert reader.texts(".runs thead small")[1] == "unchanged, median of 2 runs"
    assert reader.texts(".steps th")[1] == "B run 1, unchanged"


def test_a_case_that_was_not_compared_opens_and_says_why(browser):
    rng = random.Random(0)
    outage = {"finished": False, "interruption": Interruption(reason="no-connection")}
    no_figures = {
        "source": "estimated",
        "estimation": Estimation(reason="no-key", uncertainty=None),
    }
    never_started = Run(
        case="never-started", format="recorded", finished=False, measuring_rules=MEASURING_RULES
    )
    for case in ("lost", "removed", "unread", "unknown"):
        save_runs(f"a/{case}.json", [timed_run(rng, case, TOOLS)] * 2)
    save_runs("b/lost.json", [timed_run(rng, "lost", [], **outage)])
    save_runs("b/new.json", [timed_run(rng, "new", TOOLS), never_started])
    unknown = timed_run(rng, "unknown", TOOLS, **no_figures)
    save_runs(
        "b/unknown.json", [replace(unknown, tokens=None, steps=(), step_count=None, wasted=None)]
    )
    for path in ("b/unread.json", "a/both-unread.json", "b/both-unread.json"):
        save(path, '{"messages": [')
    reader = Reader(browser, "desktop").visit(page_of("a", "b").as_uri())

    reasons = {
        "lost": "every run of B was left out",
        "removed": "B has no trace",
        "new": "A has no trace",
        "never-started": "failed before its first model call",
        "unread": "is cut short",
        "both-unread": "is cut short",
        "unknown": "Estimated",
    }
    assert set(reader.texts(CASE_NAMES)) == set(reasons)
    for case, reason in reasons.items():
        reader.open_case(case)
        assert reason in reader.text("dialog .reason")
        assert not re.search("undefined|null|NaN|false", reader.text("dialog .detail"))
        reader.close_case()
