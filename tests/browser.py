import contextlib
import os
import shutil

import pytest


@contextlib.contextmanager
def chromium_page():
    from playwright.sync_api import sync_playwright

    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser.new_page(viewport={"width": 1366, "height": 768})
        browser.close()
