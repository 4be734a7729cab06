"""The whole flow, from an audit's folder to the scores, with scripted respondents in Chromium. No person takes part."""

import base64
import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from made_up_studies import CLASSES, NASTY, made_up_material, number_of, save_audit
from playwright.sync_api import sync_playwright

from visaudit.cli.main import main

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
MATERIAL = made_up_material(7, 6, (NASTY, *CLASSES[:3]))
# What a script sees of each question: its task, its photo, and the words beside each choice.
READ = """() => [...document.querySelectorAll("form.question")].map((form) => [
  form.dataset.task,
  getComputedStyle(form.querySelector(".photo")).backgroundImage,
  [...form.querySelectorAll("label")].map((label) => (label.querySelector("b") ?? label).textContent.trim()),
])"""
# Takes so many steps by clicking. Each rating is 4, and each trade-off is 7.
CLICK = """([choices, most]) => {
  const questions = [...document.querySelectorAll("form.question")];
  for (let form; most-- && (form = document.querySelector("form:not([hidden])")); ) {
    const labels = form.querySelectorAll("label:has(input:enabled:not([type=number]))");
    labels[choices[questions.indexOf(form)] ?? Math.min(3, labels.length - 1)]?.click();
    form.querySelectorAll("[type=number]").forEach((field) => field.value = "7.0");
    form.querySelector("button").click();
  }
}"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hive")
    save_audit(folder / "audit", MATERIAL)
    (folder / "consent.txt").write_text(f"Café study.\r\r{NASTY}", encoding="utf-16")
    options = ["--questions", "4", "--contact", NASTY, "--consent", folder / "consent.txt", "--out", folder / "study"]
    assert main(list(map(str, ["hive", "make", folder / "audit", *options]))) == 0
    return folder / "study"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=CHROMIUM))
        launched.close()


@pytest.fixture
def tab(browser):
    """A tab that must log no error and run none of the organiser's text."""
    faults, page = [], browser.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "favicon" in message.location["url"] or faults.append(message.text))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    assert page.evaluate("window.ran") is None and faults == []
    page.close()


def choices(tab, is_accurate):
    """The script knows each photo by its colour, and never sees the key."""
    chosen = []
    for task, url, labels in tab.evaluate(READ):
        known = MATERIAL.predictions[number_of(base64.b64decode(re.search(r'base64,([^"]+)', url)[1]))]
        verdict = "Probably right" if known.is_right else "Probably wrong"
        right = labels.index(
            {"agreement": verdict, "distinction": known.label, "output": known.candidates[0].name}[task]
        )
        chosen.append(right if is_accurate(task, known.is_right) else 3 - right)
    return chosen


def showing(tab):
    return tab.evaluate("document.querySelector('body > :is(form, section):not([hidden])').id")


@pytest.mark.slow
@needs_chromium
def test_scripts_of_known_accuracy_get_that_accuracy(study, tab, tmp_path, capsys):
    scripts = {
        "heatmap": lambda task, model_right: True,
        "similar": lambda task, model_right: model_right,
        "none": lambda task, model_right: task == "output",
    }
    requests, returned = [], tmp_path / "returned"
    tab.on("request", lambda request: request.url.startswith(("data:", "file:")) or requests.append(request.url))
    for file, arm, _ in pd.read_csv(study / "pages.csv").itertuples(index=False):
        tab.goto(Path(shutil.copy(study / "site" / file, tmp_path / f"{arm}.html")).as_uri())  # Alone, and renamed.
        assert tab.locator("#consent p").all_inner_texts()[:2] == ["Café study.", NASTY]
        chosen = choices(tab, scripts[arm])
        tab.evaluate(CLICK, [chosen, 99])
        with tab.expect_download() as download:
            tab.click("#download")
        download.value.save_as(returned / download.value.suggested_filename)
        with tab.expect_navigation():
            tab.click("#again")
        tab.evaluate(CLICK, [chosen, 99])
        (returned / f"{arm}.html").write_text(tab.content())  # This one saves the page, in place of its code.
    (returned / "cut.txt").write_text(tab.inner_text("#code")[:-20])
    shutil.copy(study / "site" / file, returned / "unanswered.html")
    arguments = list(map(str, ["hive", "score", study, returned, "--out", out := returned / "scores"]))

    assert main(arguments) == 0 and not requests
    said = capsys.readouterr().out
    assert "Scored 6 participants" in said and "cut.txt has a code from" in said
    assert "unanswered.html holds no response code" in said
    table = pd.read_csv(out / "accuracy.csv").query("measure.str.startswith('when')")
    assert len(table) == 18 and (table["people"] == 2).all()
    for row in table.itertuples():
        assert row.value == scripts[row.arm](row.task, row.measure == "when right")
    assert len(pd.read_csv(out / "answers.csv")) == 72 and len(pd.read_csv(out / "problems.csv")) == 2

    person = next(
        row for row in json.loads((out / "scores.json").read_text())["participants"] if row["arm"] == "similar"
    )
    assert person["person"][0].isalpha() and person["page"][0].isalpha()  # So a spreadsheet keeps them as text.
    assert (person["background"], person["understanding_after"], person["trade_off_medium"]) == (4, 4, 7)
    tab.goto((out / "score_pages" / f"{person['person']}.html").as_uri())
    assert tab.inner_text("#score").count("2 of 4 right") == 3
    tab.click("text=2 Poorly")
    tab.click("text=Finish")
    (returned / "rating.txt").write_text(tab.inner_text("#code"))
    (returned / "none.html").unlink()  # This participant withdraws.
    assert main(arguments) == 0 and "similar photos 4.0 / 4.0 / 2.0" in capsys.readouterr().out
    assert len(list((out / "score_pages").iterdir())) == 5 and len(pd.read_csv(out / "problems.csv")) == 2


@pytest.mark.slow
@needs_chromium
def test_a_hosted_study_needs_consent_and_answers_and_survives_a_second_visit(study, tab):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=study / "site")) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

        def visit():
            tab.goto(f"http://127.0.0.1:{server.server_port}/", wait_until="commit")
            tab.wait_for_url("**/study-*")
            return tab.url

        try:
            dealt = visit()
            tab.click("text=Start")
            assert showing(tab) == "consent"
            tab.click("#decline")
            assert showing(tab) == "declined" and list(tab.evaluate("({...localStorage})").values()) == [
                dealt.rpartition("/")[2].removesuffix("#dealt")
            ]
            assert visit() == dealt
            tab.evaluate(CLICK, [[], 5])
            tab.click("button:visible")
            assert visit() == dealt and "Part 1 of 3 · Photo 2 of 4" in tab.inner_text("form:visible")
            tab.evaluate(CLICK, [[], 99])
            code = tab.inner_text("#code")
            assert visit() == dealt and tab.inner_text("#code") == code and code.endswith("-STOP")
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["make", "audit", "--out", "study", "--seed", "1"], "whose key is needed to score its responses"),
        (["make", "audit", "--out", "new", "--questions", "5"], "--questions: .*multiple of 2"),
        (["make", "study", "--out", "new"], "study is not an audit"),
        (["score", "audit", "consent.txt", "--out", "new"], "there is no audit/key.json"),
        (["score", "study", "answers", "--out", "new"], "there is no file or folder answers"),
        (["score", "study/key.json", "consent.txt", "--out", "new"], "no usable response.* consent.txt holds no"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(study, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(study.parent)
    before = {file: file.read_bytes() for file in study.parent.rglob("*.*")}
    assert main(["hive", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(message, line) and before == {file: file.read_bytes() for file in study.parent.rglob("*.*")}
