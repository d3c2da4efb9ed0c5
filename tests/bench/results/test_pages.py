"""The report and the leaderboard, in headless Chromium."""

import re
import shutil

import pandas as pd
import pytest


@pytest.fixture(scope="module")
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    # No name resolves, so neither the browser nor a page can reach past this machine.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_page(viewport={"width": 1500, "height": 900})
        browser.close()


def test_the_report_stands_alone_and_keeps_class_names_as_text(finished, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((finished.folder / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert "won on validation data" in page.locator("section").first.inner_text()
    assert "<b>x" in page.locator(".subtitle").inner_text()
    assert page.locator("th", has_text="<b>x").count() > 1
    assert "x" not in [text[:1] for text in page.locator("b").all_text_contents()]
    widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
    assert len(widths) >= 11 and min(widths) > 0


def test_the_leaderboard_opens_on_the_trials_best_first(finished, page, command):
    server = command("bench.ui", cwd=finished.root, wait=False)
    try:
        link = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        page.goto(link)
        trials = pd.read_csv(finished.folder / "trials.csv")
        trials.index = [f"{t.arm}-{t.model}-{t.trial}" for t in trials.itertuples()]
        names = page.get_by_role("link", name=re.compile(r"^\w+-(dense|cnn)-\d+$"))
        names.nth(11).wait_for(timeout=60_000)
        shown = sorted(names.all(), key=lambda name: name.bounding_box()["y"])
        scores = trials["val_balanced_accuracy"][[name.inner_text() for name in shown]].fillna(0)
        assert len(scores) == 12 and scores.is_monotonic_decreasing
        assert page.get_by_role("columnheader").filter(has_text="val_bal").first.is_visible()
    finally:
        server.terminate()
        server.communicate(timeout=30)
