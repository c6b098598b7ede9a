"""Review in Firefox and in WebKit, which is Safari's engine. The other tests use Chromium.

Playwright drives only its own builds of these two, so Selenium drives the system's.
"""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from ed_assist.review import history
from tests.browser import Server

DECISIONS = {"a": "accept", "x": "not_event", "u": "unsure"}
READ_FROM_CARD = """const [selector, attribute] = arguments;
const node = [...document.querySelectorAll("*")]
  .map((host) => host.shadowRoot?.querySelector(selector)).find(Boolean);
return node && (attribute ? node.getAttribute(attribute) : node.textContent);"""


def firefox():
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


@contextmanager
def webkit():
    """WebKitGTK has no headless mode, so it gets a virtual screen."""
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(shutil.which("WebKitWebDriver"), env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            screen.terminate()


class Tab:
    def __init__(self, driver):
        self.driver = driver
        self.wait_until = WebDriverWait(driver, 120, poll_frequency=0.1).until

    def read(self, selector, attribute=None):
        """The text or an attribute of an element of the card, once there is such an element."""
        script = READ_FROM_CARD, selector, attribute
        return self.wait_until(lambda driver: driver.execute_script(*script))

    def card(self):
        return self.read("article[data-card]", "data-card")

    def type(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def wait_until_saved(self):
        self.read("[data-unsent='0']")


@pytest.mark.parametrize("browser", [firefox, webkit])
def test_cards_are_judged_by_keyboard_through_a_reload_and_a_restart(browser, project, tmp_path):
    expected = []

    def judge(keys):
        for key in keys:
            expected.append((tab.card(), DECISIONS[key]))
            tab.type(key)

    with Server(tmp_path / "home", project.folder) as server, browser() as driver:
        tab = Tab(driver)
        driver.get(f"{server.url}/review")
        name = tab.wait_until(lambda _: driver.find_element(By.CSS_SELECTOR, "[aria-label*=name]"))
        name.send_keys("Ann", Keys.ENTER)
        tab.card()
        tab.type("tacq", Keys.ENTER, "ma tax, as usual", Keys.ENTER)  # full of shortcuts
        judge("axuxx")
        tab.wait_until_saved()

        driver.refresh()
        tab.card()
        tab.type("z")
        assert tab.card() == expected.pop()[0]
        tab.wait_until_saved()
        server.kill()
        judge("xux")
        assert "3 not saved yet" in tab.read(".stuck")
        server.start()
        driver.refresh()
        tab.wait_until_saved()

        driver.get(f"{server.url}/read")
        tab.card()
        tab.type(Keys.ENTER)
        tab.wait_until_saved()
        assert tab.read(".left").startswith("1 of")

    saved = [entry.verdict for entry in reversed(history.entries(project.database))]
    assert [(f"{x.sentence_id}:{x.shown.start}", x.decision) for x in saved] == expected
    assert (saved[0].accepted.type, saved[0].comment) == ("Acquire", "a tax, as usual")
    assert {verdict.reviewer for verdict in saved} == {"Ann"}
