"""Chromium and Firefox, headless and unable to look up any host, driven through WebDriver."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 700}}
CASE_NAMES = ".list tbody a"

_DISPLAYED = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
_SCROLLS_SIDEWAYS = """e =>
  (e.tagName === "HTML" || getComputedStyle(e).overflowX !== "visible")
  && !e.matches("input, select") && e.scrollWidth > e.clientWidth + 1
"""
_IS_IN_VIEW = """
  const box = arguments[0].getBoundingClientRect();
  const [x, y] = [box.left + Math.min(box.width / 2, 10), box.top + Math.min(box.height / 2, 10)];
  return arguments[0].contains(document.elementFromPoint(x, y));
"""


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.enable_bidi = True
    for switch in (
        "--headless",
        "--no-sandbox",  # which a container's root cannot have
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(switch)
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is not on PATH; Debian has it in chromium-driver"
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("the page is NOT tested in Firefox: firefox or geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.enable_bidi = True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


BROWSERS = {"chromium": chromium, "firefox": firefox}


class Reader:
    """Someone at a browser. Things are found by CSS selectors, and only if they are displayed."""

    def __init__(self, driver, screen):
        self.driver = driver
        driver.browsing_context.set_viewport(
            context=driver.current_window_handle, viewport=SCREENS[screen]
        )

    def visit(self, address, ready="body.ready"):
        self.driver.get("about:blank")
        self.driver.get(address)
        self.find(ready)
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def wait(self, condition):
        return WebDriverWait(self.driver, 30, poll_frequency=0.05).until(lambda _: condition())

    def all(self, selector):
        return self.run(f"return {_DISPLAYED}", selector)

    def texts(self, selector):
        found = self.run(f"return {_DISPLAYED}.map(e => e.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def find(self, selector):
        return self.wait(lambda: self.run(f"return {_DISPLAYED}[0]", selector))

    def text(self, selector):
        return self.wait(lambda: self.texts(selector))[0]

    def click(self, selector):
        element = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def chosen(self, name):
        return Select(self.find(f"select[name={name}]")).first_selected_option.text

    def choose(self, name, option):
        Select(self.find(f"select[name={name}]")).select_by_visible_text(option)

    def press(self, *keys):
        for key in keys:
            self.focused.send_keys(key)

    def open_case(self, name):
        self.driver.find_element("xpath", f'//tbody//a[. = "{name}"]').send_keys(Keys.ENTER)
        assert self.text("dialog h2") == name

    def close_case(self):
        self.press(Keys.ESCAPE)
        self.wait(lambda: "case-" not in self.driver.current_url)

    def scrolls_sideways(self):
        """Return whether the page, or anything in it, is wider than its box."""
        return self.run(f"return {_DISPLAYED}.some({_SCROLLS_SIDEWAYS})", "html, body *")

    def sees(self, element):
        """Return whether it is on the screen, with nothing over it."""
        return self.run(_IS_IN_VIEW, element)

    @property
    def focused(self):
        return self.driver.switch_to.active_element
