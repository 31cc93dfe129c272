"""One small interface to a page on disk, in Chromium (through Playwright) and in Firefox (through Marionette)."""

import asyncio
import shutil
from contextlib import contextmanager

import pytest

from support.study import wait_for


def aside(function, *arguments, **named):
    """Call it with Playwright's paused event loop put aside, since buying runs one of its own."""
    paused = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        return function(*arguments, **named)
    finally:
        asyncio._set_running_loop(paused)


class Browser:
    def text(self, selector):
        return self.run("return [...document.querySelectorAll(it)].map((e) => e.innerText).join('\\n')", selector)

    def is_in_view(self, selector):
        """Whether it lies within the window, with nothing over it."""
        return self.run(
            """const element = document.querySelector(it), box = element.getBoundingClientRect();
            const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight && box.left >= 0
                && box.right <= innerWidth && element.contains(top)""",
            selector,
        )

    def sign_in(self, path, name):
        self.open(path)
        self.click("#rater")
        self.type(name + "\n")

    def load(self, path):
        self.run("document.getElementById('notice').textContent = ''")
        self.choose_file("#file", path)
        wait_for(lambda: self.text("#notice"))
        return self.text("#notice")


class Chromium(Browser):
    def __init__(self, page):
        self.page = page

    def open(self, path):
        self.page.goto(path.as_uri())

    def reload(self):
        self.page.reload()

    def run(self, script, it=None):
        return self.page.evaluate(f"(it) => {{ {script} }}", it)

    def click(self, selector, count=1):
        self.page.click(selector, click_count=count)

    def type(self, text):
        self.page.keyboard.type(text)

    def choose_file(self, selector, path):
        self.page.set_input_files(selector, path)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def download(self, folder):
        with self.page.expect_download() as download:
            self.click("#download")
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path


class Firefox(Browser):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, path):
        self.driver.navigate(path.as_uri())

    def reload(self):
        self.driver.refresh()

    def run(self, script, it=None):
        return self.driver.execute_script(f"const it = arguments[0]; {script}", [it], sandbox=None)

    def click(self, selector, count=1):
        wait_for(lambda: self.run("return !document.querySelector(it).matches(':disabled')", selector))
        element = self.driver.find_element("css selector", selector)
        if count == 1:
            element.click()
        else:
            mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
            mouse.click(element).click().perform()

    def type(self, text):
        self.driver.actions.sequence("key", "keyboard").send_keys(text.replace("\n", "\ue006")).perform()

    def choose_file(self, selector, path):
        hide = "document.querySelector(it).hidden = {}"  # Marionette types only into what it can reach
        self.run(hide.format("false"), selector)
        self.driver.find_element("css selector", selector).send_keys(str(path))
        self.run(hide.format("true"), selector)

    def resize(self, width, height):
        self.driver.set_window_rect(width=width, height=height)

    def download(self, folder):
        self.click("#download")

        def find_whole():
            files = list(self.downloads.iterdir())
            return len(files) == 1 and files[0].suffix == ".csv" and files[0].stat().st_size and files[0]

        wait_for(find_whole)
        return (path := find_whole()).rename(folder / path.name)


@contextmanager
def open_firefox(folder):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    from marionette_driver.marionette import Marionette

    (downloads := folder / "downloads").mkdir()
    prefs = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,
    }
    driver = Marionette(
        bin=program, port=0, headless=True, prefs=prefs, workspace=str(folder), gecko_log=str(folder / "firefox.log")
    )
    try:
        driver.start_session()
        yield Firefox(driver, downloads)
    finally:
        profile = driver.instance.profile
        driver.cleanup()
        profile.cleanup()
