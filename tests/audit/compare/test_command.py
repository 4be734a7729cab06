"""`visaudit compare` and `visaudit.compare`, on the reports that audits write."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from made_up_audits import LONG, class_record, made_up_audit, subject, within
from playwright.sync_api import sync_playwright
from released import runs
from released.surface import snapshot

import visaudit
from visaudit.audit.compare.page import draw
from visaudit.audit.compare.result import Comparison
from visaudit.cli.main import main

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
AUDIT = made_up_audit()
SNOW, BACKGROUND, CONTRAST, *_ = AUDIT.findings


def compare(arguments, status=0):
    assert main(f"compare {arguments} --out out".split()) == status
    return json.loads(Path("out/compare.json").read_text())


@pytest.mark.slow
def test_a_shortcut_is_gone_from_a_retrained_model_unless_the_photos_were_too_few(draw_photos, capsys):
    draw_photos()
    draw_photos("few", count=10)
    results = {}
    for name, model, photos in (("old", "shortcut", "photos"), ("new", "honest", "photos"), ("few", "honest", "few")):
        results[name] = visaudit.audit(f"mine.py:{model}", photos, classes="classes.txt", swaps=False)
        results[name].save(f"audits/{name}")
    ids = results["old"].findings["id"].tolist()
    assert "reliance:snow:apple" in ids

    fixed = compare("audits/old audits/new --fail-on-regression --fail-on-inconclusive")
    assert (fixed["format"], fixed["format_version"]) == ("visaudit.compare", 1)
    assert (fixed["gone"], fixed["remaining"], fixed["new"], fixed["inconclusive"]) == (ids, [], [], [])
    assert "Gone: 'snow', in photos of apple" in capsys.readouterr().out
    assert draw(Comparison.load(Path("out")))["compare.html"] == Path("out/compare.html").read_bytes()

    assert compare("audits/new audits/old")["new"] == ids
    assert compare("audits/new audits/old --fail-on-regression --fail-on-inconclusive", 3)["perhaps_not_new"] == []
    assert compare("audits/old audits/old/report.json --fail-on-regression")["remaining"] == ids
    assert compare("audits/old audits/few --fail-on-inconclusive", 4)["inconclusive"] == ids
    assert compare("audits/old audits/few --fail-on-regression", 2)["gone"] == []
    assert "the gate cannot pass" in capsys.readouterr().err

    result = visaudit.compare(results["old"], Path("audits/new"))
    assert result.data["findings"] == fixed["findings"] and result.findings["id"].tolist() == ids
    assert result.findings["before"].tolist() == results["old"].findings["effect"].tolist()
    assert result.findings["after"].isna().all() and "<iframe" in result._repr_html_()
    assert visaudit.compare("audits/new", "audits/new").findings.empty
    for wrong in (result, None):
        with pytest.raises(visaudit.InputError, match="'new' is not an audit"):
            visaudit.compare("audits/old", wrong)


@pytest.mark.slow
def test_a_word_is_not_gone_because_the_second_audits_photos_lack_it(draw_photos):
    draw_photos()
    old = visaudit.audit("mine.py:shortcut", "photos", classes="classes.txt", swaps=False)
    old.save("old")
    with_snow = pd.read_csv("old/photos.csv").query("`reliance:snow:apple` == True")["file"]
    for file in with_snow:
        Path("photos", file).unlink()
    visaudit.audit("mine.py:shortcut", "photos", classes="classes.txt", swaps=False).save("new")

    def snow(data):
        (row,) = (row for row in data["findings"] if row["id"] == "reliance:snow:apple")
        return row["outcome"], row["cause"], "photos.csv" in row["reason"]

    assert snow(compare("old new --fail-on-inconclusive", 4)) == ("inconclusive", "other_photos", False)
    assert snow(visaudit.compare(old, "new").data) == ("inconclusive", "other_photos", False)
    Path("new/photos.csv").write_bytes(b"\0damaged")
    assert snow(compare("old new")) == ("inconclusive", "other_photos", True)
    Path("new/photos.csv").unlink()
    assert snow(compare("old new")) == ("inconclusive", "other_photos", True)


def test_reports_of_the_first_release_are_compared_and_clear_nothing(tmp_path):
    fields = snapshot("audit")["data"]["fields"]

    def released(value, path):
        if isinstance(value, list):
            return [released(entry, f"{path}[]") for entry in value]
        if not isinstance(value, dict):
            return value
        return {
            key: released(entry, inner)
            for key, entry in value.items()
            if (inner := f"{path}.{key}".lstrip(".")) in fields
        }

    for name, findings in (("old", [SNOW]), ("old_clean", [])):
        report = released(made_up_audit(findings=findings, leakage=None).data(), "")
        report["findings"] = [record | {"kind": "class"} for record in report["findings"]]
        Path(name).mkdir()
        Path(name, "report.json").write_text(json.dumps({"format": "visaudit.audit", "format_version": 1} | report))
    made_up_audit(findings=[SNOW, BACKGROUND]).save(Path("new"))
    data = compare("old new")
    assert (data["remaining"], data["perhaps_not_new"]) == ([SNOW.id], [BACKGROUND.id])
    assert [row["cause"] for row in compare("old old_clean")["findings"]] == ["power_unknown"]
    runs.unpack(tmp_path)
    assert compare("expected expected --fail-on-inconclusive", 4)["findings"] == []


@pytest.fixture
def folders():
    AUDIT.save(Path("old"))
    made_up_audit(findings=[], classes=[class_record("cat", "nothing_found", [], "")]).save(Path("cats"))
    text = Path("old/report.json").read_text()
    reports = {
        "cut": text[:200],
        "other": '{"format": "visaudit.leakage"}',
        "hollow": '{"format": "visaudit.audit", "format_version": 1}',
        "later": text.replace('"format_version": 1', '"format_version": 99'),
    }
    for name, content in reports.items():
        Path(name).mkdir()
        Path(name, "report.json").write_text(content)


@pytest.mark.usefixtures("folders")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("old absent --out out", "no folder absent"),
        ("old . --out out", "has no report.json"),
        ("classes.txt old --out out", "classes.txt is a file"),
        ("old cut --out out", "cut/report.json is damaged"),
        ("hollow old --out out", "hollow/report.json is damaged"),
        ("old other --out out", "not a visaudit 'audit' file"),
        ("old later --out out", "Upgrade visaudit"),
        ("old cats --out out", "no class in common"),
        ("old cats --out cats/../old", "--out is the audit old itself"),
        ("old old --out classes.txt", "is a file"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(arguments, message, capsys):
    before = set(Path().rglob("*"))
    assert main(["compare", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and set(Path().rglob("*")) == before


@pytest.mark.slow
@pytest.mark.usefixtures("folders")
def test_a_comparison_needs_no_pytorch_and_a_wrong_path_no_pandas():
    code = """
import sys, visaudit
from visaudit.cli.main import main
assert main("compare old absent --out out".split()) == 2 and "pandas" not in sys.modules
assert main("compare old old --out out".split()) == 0 and visaudit.compare and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
def test_the_page_fits_a_phone_and_shows_the_users_text_as_text(nasty):
    hostile = within(LONG, nasty, (0.2, 0.7), 0.001, 0.1)
    stronger = replace(SNOW, effect=-0.8, interval=(-0.87, -0.73), mean_with=0.1)
    subjects = [subject(name, None, smallest_effect=0.1) for name in ("hen", "fox", LONG)]
    made_up_audit(findings=[SNOW, BACKGROUND, CONTRAST], subjects=subjects).save(Path("old"))
    model = AUDIT.model | {"name": nasty}
    made_up_audit(findings=[stronger, hostile], subjects=subjects, swaps=None, model=model).save(Path("new"))
    compare("old new")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, faults = browser.new_page(viewport={"width": 390, "height": 800}, offline=True), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(Path("out/compare.html").resolve().as_uri())
        assert page.inner_text("h1") == "2 regressions"
        expected = {"new": nasty, "remaining": "clearly stronger", "inconclusive": "no swap tests", "gone": "Contrast"}
        for section, words in expected.items():
            assert words in page.inner_text(f"#{section} article")
        assert "95% interval −87 to −73" in page.inner_text("#remaining") and nasty in page.inner_text("#audits")
        assert page.evaluate("[...document.links].every((link) => document.querySelector(link.hash))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None and faults == []
        browser.close()
