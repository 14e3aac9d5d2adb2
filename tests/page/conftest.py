import shutil

import pytest

from tests.page.reading import Reader

BROWSERS = "chromium", "chromium-browser", "google-chrome"


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("no Chromium was found on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page asks for anything else, or logs an error."""
    readers = []

    def visit(path, width=1240):
        context = browser.new_context(viewport={"width": width, "height": 900}, offline=True)
        readers.append(Reader(context.new_page(), path))
        return readers[-1]

    yield visit
    for reader in readers:
        reader.page.context.close()
        assert reader.faults == []
