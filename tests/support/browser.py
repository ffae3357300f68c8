"""One Chromium, and one tab of it, for all the tests of a process."""

import asyncio
import shutil
from contextlib import ExitStack, contextmanager

from tests.support.servers import need

WAIT_MS = 60_000


class Browser:
    """Starting Chromium, or even a tab, takes longer than most tests do."""

    def __init__(self):
        from playwright.sync_api import expect, sync_playwright

        path = shutil.which("chromium") or shutil.which("chromium-browser")
        need(path, "needs Chromium: `apt install chromium`")
        expect.set_options(timeout=WAIT_MS)
        with ExitStack() as stack:
            chromium = stack.enter_context(sync_playwright()).chromium
            arguments = ["--disable-background-networking"]
            browser = stack.enter_context(chromium.launch(executable_path=path, args=arguments))
            self._tab = browser.new_page()
            self._stack = stack.pop_all()
        self._errors = errors = []
        self._tab.on("pageerror", lambda error: errors.append(error))
        self._tab.on("console", lambda said: said.type == "error" and errors.append(said.text))
        self._loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)

    @contextmanager
    def page(self):
        """It fails if a page logs an error, as one does that breaks its own policy.

        A test that expects an error, such as a 404, clears `page.errors`.
        """
        tab = self._tab
        with self._in_use():
            self._errors.clear()
            tab.errors = self._errors
            tab.set_viewport_size({"width": 1280, "height": 720})
            try:
                yield tab
            finally:
                tab.goto("about:blank")
                tab.context.clear_cookies()
        assert not self._errors

    def close(self):
        with self._in_use():
            self._stack.close()

    @contextmanager
    def _in_use(self):
        """Playwright leaves its loop marked as running, and no async test could then start."""
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)
