"""The report in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import visaudit

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")


@pytest.fixture
def opened(draw_photos, nasty):
    draw_photos(name=lambda label, number: f"{label.replace('zebra', 'zebra ' + nasty)}/{number} {nasty}.png")
    result = visaudit.audit("mine.py:shortcut", "photos", classes=[f"zebra {nasty}", "apple"], swaps=False)
    result.save("out")
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_context(offline=True).new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        page.goto(Path("out/report.html").resolve().as_uri())
        yield page, result
        assert page.evaluate("window.ran") is None
    assert faults == []


def test_findings_can_be_filtered_and_sorted_and_names_stay_text(opened, nasty):
    page, result = opened
    findings, headings = result.findings, page.locator(".finding:visible h3")
    assert headings.all_inner_texts() == findings["sentence"].tolist() and nasty in page.inner_text("#match")
    assert page.evaluate("[...document.querySelectorAll('.photo img')].every((image) => image.naturalWidth)")
    page.select_option("#sort", "class")
    assert headings.all_inner_texts() == findings.sort_values("class", kind="stable")["sentence"].tolist()
    page.select_option("#filter", "apple")
    assert 0 < headings.count() == (findings["class"] == "apple").sum() < len(findings)
    assert page.locator(".subject:visible").count() == 2
    page.set_viewport_size({"width": 360, "height": 700})
    page.select_option("#filter", "")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_switching_the_shortcut_off_changes_the_prediction(opened, nasty):
    page, result = opened
    first = result.data["findings"][0]

    def chances():
        rows = (text.rsplit("\n", 1) for text in page.locator(".chance").all_inner_texts())
        return {name: float(share.rstrip("%")) / 100 for name, share in rows}

    page.locator(".finding .photo").first.click()
    assert page.inner_text("#viewer-name") == first["examples_with"][0]["file"]
    before, switches = chances(), page.locator("#switches button")
    assert before[first["scored_class"]] == pytest.approx(first["examples_with"][0]["score"], abs=0.001)
    assert 0 < switches.count() <= 32 and switches.first.inner_text() == "snow"
    switches.first.click()
    assert page.inner_text("#verdict") == f"Now apple, was zebra {nasty}"
    assert np.isclose(sum(chances().values()), 1, atol=0.002)
    page.click("#reset")
    assert chances() == before
    page.keyboard.press("Escape")
    assert not page.is_visible("#viewer")
