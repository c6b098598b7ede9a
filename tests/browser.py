"""A real server and a real Chromium, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import time

from playwright.sync_api import expect

from tests import processes

expect.set_options(timeout=40_000)

#: Streamlit animates in spite of `prefers-reduced-motion`. A button that moves between a click's
#: two halves, as in an expander that is opening, loses the click.
NO_ANIMATIONS = """
  const animate = Element.prototype.animate;
  Element.prototype.animate = function (frames) { return animate.call(this, frames, 0); };
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`*, ::before, ::after {
    animation-duration: 0s !important;
    animation-delay: 0s !important;
    transition: none !important;
    scroll-behavior: auto !important;
  }`);
  document.adoptedStyleSheets.push(sheet);
"""
#: A run that has not ended, what is left of the run before, or an element whose code is loading.
UNFINISHED = (
    "[data-test-script-state]:not([data-test-script-state=notRunning]), "
    "[data-stale=true], [data-testid=stSkeleton]"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def launch_chromium(playwright):
    """The system's Chromium if there is one, else Playwright's own.

    The headless shell is preferred, since it builds no browser window around each page.
    """
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    return playwright.chromium.launch(executable_path=found, args=[*quiet, "--disable-gpu"])


class Server:
    """Runs `ed-assist serve` with these arguments, or else a `command` that ends with a port."""

    def __init__(self, home, *arguments, command=None, forked_jobs=False):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command, self._arguments, self._forked_jobs = command, arguments, forked_jobs
        self._environment = os.environ | {"ED_ASSIST_HOME": str(home)}

    def start(self):
        if self._command:
            command = [*self._command, str(self.port)]
            self.process = subprocess.Popen(command, env=self._environment)
            self._wait = self.process.wait
        else:
            arguments = ["serve", *self._arguments, "--port", self.port]
            self.process = processes.start(
                arguments, self._environment, forked_jobs=self._forked_jobs
            )
            self._wait = self.process.join
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError("The server did not start.")

    def kill(self):
        self.process.kill()
        self._wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def when_drawn(element):
    """The element, once its page is whole. Until then it may move, or be replaced."""
    element.first.wait_for(state="attached")
    expect(element.page.locator(UNFINISHED)).to_have_count(0)
    return element


def wait_until_drawn(page):
    """A run starts a moment after the action that causes it, so first wait for something of it."""
    when_drawn(page.get_by_test_id("stApp"))


def press(page, name):
    when_drawn(page.get_by_role("button", name=name, exact=True)).click()


def click_text(page, text, *, exact=False):
    """Opens an expander, or sets a switch or a radio button."""
    when_drawn(page.get_by_text(text, exact=exact)).click()


def open_menu(menu):
    when_drawn(menu).scroll_into_view_if_needed()  # a scroll that ends later would close it
    menu.click()


def choose(menu, option, *, exact=False):
    open_menu(menu)
    menu.page.get_by_role("option", name=option, exact=exact).click()


def go(page, name):
    when_drawn(page.get_by_test_id("stSidebarNav").get_by_role("link", name=name)).click()
    expect(when_drawn(page.get_by_role("heading", level=1, name=name))).to_be_visible()


def start_reviewing(page, url, name):
    page.goto(f"{url}/review")
    give_name(page, name)


def give_name(page, name):
    when_drawn(page.get_by_label("Your name")).fill(name)
    press(page, "Start reviewing")
    expect(when_drawn(card(page))).to_be_visible()


def card(page):
    return page.locator("article[data-card]")


def wait_until_saved(page):
    expect(page.locator("[data-unsent]")).to_have_attribute("data-unsent", "0", timeout=60_000)
