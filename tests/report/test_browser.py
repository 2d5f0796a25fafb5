"""The report in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest

from oddsmith import examples

SCRIPT = "<script>alert(1)</script>"
CLOSER = '</svg><img src="x">'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if found is None:
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found)


def test_users_text_stays_text_and_nothing_is_requested(browser, report):
    data = examples.three_classes()
    X = pd.DataFrame({SCRIPT: data.X[:, 0], "kind": np.where(data.X[:, 1] > 7.5, CLOSER, "{{ 7 * 7 }}")})
    X.loc[::10, SCRIPT] = np.nan
    path = report(X, np.where(data.y == "pear", SCRIPT, data.y), target=SCRIPT)[0]
    # The page's own policy would stop a script. With that off, this tests the escaping itself.
    page, events = browser.new_page(bypass_csp=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))
    page.goto(path.as_uri())
    assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
    assert page.locator("script, img").count() == 0
    for section in ("h1", "#drivers", "#method", "#figures", "#effects", "#command"):
        assert SCRIPT in page.inner_text(section)
    assert SCRIPT in page.locator("#pictures svg text").all_text_contents()
    assert CLOSER in page.inner_text("#effects")
    assert "{{ 7 * 7 }}" in page.inner_text("#effects")


def test_twenty_classes_and_long_names_fit_a_phone_and_a_sheet(browser, report):
    random = np.random.default_rng(0)
    codes = np.arange(600) % 20
    X = pd.DataFrame(random.normal(size=(20, 3))[codes] * 2 + random.normal(size=(600, 3)))
    X.columns = ["a", "b", "a_name_with_no_spaces_" * 6]
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(report(X, [f"kind number {code}" for code in codes], strength=1)[0].as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 700
