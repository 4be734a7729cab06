"""The report in a real browser."""

import html
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import view_worlds
from made_up_audits import (
    CONCEPTS,
    DROPS,
    LOGITS,
    LONG,
    STRENGTHS,
    made_up_audit,
    probabilities,
    untested,
)
from playwright.sync_api import expect, sync_playwright

import visaudit
from visaudit.audit.report import ablation
from visaudit.audit.report.page import draw
from visaudit.studies.views.method.cells import hottest
from visaudit.studies.views.viewer.result import Views

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
AUDIT = made_up_audit()
SNOW, BACKGROUND, CONTRAST, SITE, UNNAMED, LEAK = AUDIT.findings
OPEN_DETAILS = "document.querySelectorAll('details').forEach((details) => details.open = true)"


@pytest.fixture(scope="module")
def context():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_context(offline=True)
        browser.close()


@pytest.fixture
def page(context):
    """A tab that must log no error, ask for nothing from the network and run none of the user's text."""
    faults, page = [], context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield page
    assert page.evaluate("window.ran") is None and faults == []
    page.close()


def visit(page, content, name="report.html"):
    Path(name).write_bytes(content)
    page.goto(Path(name).resolve().as_uri())


def show(page, result=AUDIT):
    visit(page, draw(result)["report.html"])


def texts(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


def sentences(*findings):
    return [finding.sentence() for finding in findings]


def numbers(text):
    return [float(number.replace("−", "-")) for number in re.findall(r"[+−]?\d+(?:\.\d+)?", text)]


def test_the_page_says_what_is_used_how_surely_at_what_cost_and_what_to_run(page):
    show(page)
    assert texts(page, "h1") == [AUDIT.headline] and "800 of 805 photos" in page.inner_text("header")
    assert numbers(page.inner_text("#accuracy")) == [86, 805, 25] and "reliance:rain:hen" in page.inner_text("header")
    assert texts(page, "#lead .cause + p") == sentences(BACKGROUND, SNOW, SITE)
    assert texts(page, "#next-steps code") == [AUDIT.next_steps[1]["command"]]
    assert AUDIT.not_run[0] in page.inner_text("#warnings")
    accepted_last = [BACKGROUND, SNOW, SITE, UNNAMED, LEAK, CONTRAST]
    for finding, card in zip(accepted_last, texts(page, ".finding"), strict=True):
        said = [finding.sentence(), finding.control_sentence(), AUDIT.cost_sentence(finding), AUDIT.advice(finding)]
        said += [finding.id, *finding.evidence_sentences(), *(finding.side_titles() if finding.examples_with else ())]
        assert [text for text in said if text not in card] == []
        assert ("Accepted" in card) == (finding is CONTRAST)
        assert ("Shown by experiment" in card) == (finding is BACKGROUND)
    (lead, *_), (cost, *_) = texts(page, "#lead .facts"), texts(page, ".cost")
    assert "23 points" in lead and "23 points" in cost  # From 95% to 72%, though 23.8 before rounding.


def test_each_class_says_what_was_tried_and_shows_only_what_passed_its_control(page):
    show(page)
    page.evaluate(OPEN_DETAILS)
    cards = dict(zip(texts(page, ".subject h3"), texts(page, ".subject"), strict=True))
    tried = ("Too few photos show 'a ruler'", "brightness, contrast", "table: site", "12 points", "20 points")
    assert [text for text in tried if text not in cards["hen"]] == [] and "Mistaken for fox" in cards["hen"]
    assert [name for name, card in cards.items() if "describe these photos poorly" in card] == [LONG]
    (rule,) = texts(page, ".rule")
    assert "high 'snow' and low 'grass'" in rule
    assert not re.search("sky|fence|supermarket|lack of", page.inner_text("body"))


def test_every_marked_term_is_explained_once_and_where_it_is_selected(page):
    show(page)
    used = page.eval_on_selector_all(".term", "(links) => links.map((link) => link.hash.slice(1))")
    listed = page.eval_on_selector_all("#terms dt", "(terms) => terms.map((term) => term.id)")
    assert sorted(listed) == sorted(set(used)) and {"term-p", "term-points", "term-interval"} <= set(used)
    page.locator(".gauge [href='#term-interval']").first.click()
    expect(page.locator("#definition")).to_be_in_viewport(ratio=1)
    assert page.inner_text("#term-interval + dd") in page.inner_text("#definition")


def test_a_printed_difference_is_that_of_the_printed_shares(page):
    show(page)
    page.evaluate(OPEN_DETAILS)
    card = page.locator(".finding", has_text=CONTRAST.id)
    assert re.findall(r"\d+%", card.locator("h3").inner_text()) == ["57%", "79%"]
    assert card.locator(".effect").inner_text() == "−22 points"
    for test, gaps in (("backgrounds", [79 - 57]), ("watermark", [70 - 91, 70 - 86, 70 - 88])):
        original, *shares = numbers(" ".join(texts(page, f"#{test} .share")))
        assert [numbers(gap)[0] for gap in texts(page, f"#{test} .gap")] == [share - original for share in shares]
        assert numbers(" ".join(re.findall(r"\S+ points", page.inner_text(f"#{test} > p")))) == gaps


@pytest.mark.slow
def test_the_filter_leaves_only_one_class_in_every_part_of_the_page(page):
    show(page)
    page.evaluate(OPEN_DETAILS)
    whole = page.inner_text("body")
    expected = {
        "fox": ("3 findings", [BACKGROUND, UNNAMED, CONTRAST], ["hen and fox"]),
        "hen": ("3 findings", [BACKGROUND, SNOW, SITE], ["hen and fox"]),
        LONG: ("Nothing found", [], [f"owl and {LONG}"]),
        "owl": ("Could not tell", [], [f"owl and {LONG}"]),
        "yak": ("Not tested", [], []),
    }
    for name, (outcome, findings, pairs) in expected.items():
        page.select_option("#filter", name)
        assert texts(page, "h1") == [f"{outcome}: {name}"]
        assert texts(page, "#lead .cause + p") == texts(page, ".finding h3") == sentences(*findings)
        assert texts(page, ".subject h3") + texts(page, "#untested td:first-child") == [name]
        assert texts(page, "#match td:first-child") == [name] and texts(page, "#pairs td:first-child") == pairs
        assert texts(page, "#attribution td:first-child") == [name] * (name not in ("owl", "yak"))
        assert page.is_visible("#notes") == (name in ("owl", LONG))
        text = page.inner_text("header") + page.inner_text("main")
        assert ("Nothing found" in text) == (name == LONG)
        assert not re.search(
            r"6 findings|805|more, below|\d (class|pair)(es|s)?\n", text.partition("What was audited")[0]
        )
    page.click("#show-all")
    assert page.inner_text("body") == whole


@pytest.mark.slow
def test_sorting_reaches_the_header_the_findings_and_the_classes(page):
    show(page, replace(AUDIT, accepted=(), classes=[*AUDIT.classes, untested("ant 10"), untested("ant 9")]))
    orders = {
        "p": ([CONTRAST, SNOW, BACKGROUND, UNNAMED, LEAK, SITE], ["fox", "hen", "owl", LONG]),
        "class": ([CONTRAST, UNNAMED, BACKGROUND, SNOW, SITE, LEAK], ["fox", "hen", "owl", LONG]),
        "cost": ([BACKGROUND, CONTRAST, SNOW, SITE, UNNAMED, LEAK], ["hen", "fox", "owl", LONG]),
        "rank": ([BACKGROUND, SNOW, CONTRAST, SITE, UNNAMED, LEAK], ["hen", "fox", "owl", LONG]),
    }
    for order, (findings, classes) in orders.items():
        page.select_option("#sort", order)
        assert texts(page, ".finding h3") == sentences(*findings)
        assert texts(page, "#lead .cause + p") == sentences(*findings[:3])
        assert texts(page, ".subject h3") == classes
        rows = ["ant 9", "ant 10", "yak"] if order == "class" else ["yak", "ant 10", "ant 9"]
        assert texts(page, "#untested td:first-child") == rows


@pytest.mark.slow
def test_the_menus_and_the_page_agree_after_back_forward_and_reload(page):
    visit(page, b"<p>Before</p>", "before.html")
    show(page)
    page.select_option("#filter", "fox")
    page.select_option("#sort", "p")

    def away_and_back():
        visit(page, b"<p>After</p>", "after.html")
        page.go_back()

    for travel in (away_and_back, page.reload, lambda: (page.go_back(), page.go_forward())):
        travel()
        assert (page.input_value("#filter"), page.input_value("#sort")) == ("fox", "p")
        assert texts(page, ".finding h3") == sentences(CONTRAST, BACKGROUND, UNNAMED)


@pytest.mark.slow
def test_back_closes_the_viewer_and_closing_it_leaves_no_step_behind(page):
    visit(page, b"<p>Before</p>", "before.html")
    show(page)
    page.select_option("#filter", "fox")
    photo, viewer = page.locator(".photo:visible").first, page.locator("#viewer")
    photo.click()
    page.go_back()
    expect(viewer).to_be_hidden()
    expect(photo).to_be_in_viewport()
    assert page.url.endswith("report.html") and texts(page, ".subject h3") == ["fox"]
    page.go_forward()
    expect(page.locator("#viewer-name:visible")).to_have_text("fox/0.jpg")
    page.click("#close")
    photo.click()
    page.keyboard.press("Escape")
    page.wait_for_function("() => history.state.photo === null")
    page.go_back()
    assert page.url.endswith("before.html")


@pytest.mark.slow
def test_the_page_works_in_a_notebooks_frame_and_leaves_its_history_alone(page):
    content = html.escape(draw(AUDIT)["report.html"].decode())
    visit(
        page, f'<meta charset="utf-8"><iframe sandbox="allow-scripts" width=900 height=600 srcdoc="{content}">'.encode()
    )
    frame, steps = page.frame_locator("iframe"), page.evaluate("history.length")
    frame.locator("#filter").select_option("fox")
    frame.locator("#lead a.cause:visible").last.click()
    expect(frame.locator("#finding-6")).to_be_in_viewport()
    frame.locator("#finding-6 .photo").first.click()
    frame.locator("#close").click()
    expect(frame.locator("#viewer")).to_be_hidden()
    assert page.evaluate("history.length") == steps


@pytest.mark.parametrize("independent", [False, True], ids=["softmax", "sigmoid"])
def test_a_concept_supports_a_prediction_if_its_probability_falls_without_it(page, independent):
    def chance(neutral):
        kept = np.isin(CONCEPTS, list(neutral))
        return probabilities(LOGITS - DROPS @ (STRENGTHS * kept), independent)[0]

    show(page, made_up_audit(independent=independent))
    page.locator(".photo").first.click()
    for neutral in (set(), {"snow"}):
        for concept in neutral:
            page.locator("#switches button", has_text=concept).click()
        switches = {text.split()[0]: text for text in texts(page, "#switches button")}
        assert sorted(switches) == sorted(CONCEPTS) and switches["grass"].startswith("grass low")
        for concept, text in switches.items():
            now, after = chance(neutral), chance(neutral ^ {concept})
            role = "supports" if after < now else "opposes" if after > now else "no effect"
            assert ("set to neutral" if concept in neutral else role) in text
            assert numbers(text) == pytest.approx([100 * now, 100 * after], abs=0.051)
        assert ("opposes" if independent else "supports") in switches["fence"]
    assert page.inner_text("#verdict") == "Now fox, was hen"
    page.click("#reset")
    assert page.inner_text("#verdict") == "Predicted: hen"


@pytest.mark.parametrize(("independent", "concept"), [(False, "fence"), (True, "snow")])
def test_the_concepts_on_offer_are_those_that_move_the_probability_most(monkeypatch, independent, concept):
    monkeypatch.setattr(ablation, "MOST_CONCEPTS", 1)
    assert ablation.packed_ablation(made_up_audit(independent=independent, subjects=[]))["concepts"] == [concept]


@pytest.mark.slow
def test_nothing_is_cut_off_on_a_phone_and_close_stays_in_reach(page):
    cut_off = """(root) => [root, ...root.querySelectorAll(':not(select, option, #viewer-name)')]
        .filter((part) => part.checkVisibility())
        .filter((part) => part.getBoundingClientRect().right > innerWidth || part.scrollWidth > part.clientWidth + 1
            && getComputedStyle(part).display !== 'inline')
        .map((part) => part.outerHTML.slice(0, 80))"""
    visit(page, re.sub(rb"\bhen\b", b"hen_" * 20, draw(AUDIT)["report.html"]))
    page.evaluate(OPEN_DETAILS)
    for width in (800, 390):
        page.set_viewport_size({"width": width, "height": 500})
        assert page.eval_on_selector("body", cut_off) == []
    page.select_option("#filter", LONG)
    assert page.eval_on_selector("body", cut_off) == []
    page.locator(".photo:visible").first.click()
    page.locator("#switches button").last.click()
    assert page.eval_on_selector("#viewer", cut_off) == [] and page.eval_on_selector(
        "#viewer-body", "(e) => e.scrollTop"
    )
    expect(page.locator("#close")).to_be_in_viewport(ratio=1)


def test_a_thousand_untested_classes_stay_out_of_the_way_and_can_be_found(page):
    show(page, replace(AUDIT, classes=[*AUDIT.classes, *(untested(f"class {k}") for k in range(1000))]))
    assert page.locator("#untested").bounding_box()["height"] < 100 and "1,001" in page.inner_text("#untested summary")
    page.select_option("#filter", "class 731")
    assert texts(page, "#untested td:first-child") == ["class 731"]


@pytest.mark.slow
def test_a_real_audit_keeps_names_as_text_and_its_shortcut_can_be_switched_off(page, draw_photos, nasty):
    zebra = f"zebra {nasty}"
    draw_photos(name=lambda label, number: f"{label.replace('zebra', zebra)}/{number} {nasty}.png")
    result = visaudit.audit("mine.py:shortcut", "photos", classes=[zebra, "apple"], swaps=False)
    result.save("out")
    page.goto(Path("out/report.html").resolve().as_uri())
    assert texts(page, ".finding h3") == result.findings["sentence"].tolist() and nasty in page.inner_text("#match")
    assert page.evaluate("[...document.querySelectorAll('.photo img')].every((image) => image.naturalWidth)")
    page.select_option("#filter", "apple")
    assert texts(page, ".subject h3") == ["apple"] and texts(page, ".confusion h4")[0].startswith(
        f"Mistaken for {zebra}"
    )

    first = result.data["findings"][0]
    page.locator(".finding .photo").first.click()
    assert page.inner_text("#viewer-name") == first["examples_with"][0]["file"]
    chances = dict(text.rsplit("\n", 1) for text in texts(page, ".chance"))
    assert numbers(chances[first["scored_class"]]) == pytest.approx([100 * first["examples_with"][0]["score"]], abs=0.1)
    assert texts(page, "#switches .supports .concept")[0] == "snow"
    page.locator("#switches button").first.click()
    assert page.inner_text("#verdict") == f"Now apple, was {zebra}"


@pytest.mark.slow
def test_the_browsers_vote_is_pythons_for_any_mask_ties_included(page):
    rng, views = np.random.default_rng(0), view_worlds.tied_views([photo.name for photo in AUDIT.illustrations.photos])
    show(page, replace(AUDIT, views=views))
    page.locator(".photo").first.click()
    page.click("[data-view=similar]")
    # Each mask differs from the last in one cell. They start with none, pass through all 49, and return to none.
    name, toggled = page.inner_text("#viewer-name"), [0, 0, *rng.permutation(49), *rng.permutation(49)]
    masks = np.eye(49, dtype=int)[toggled].cumsum(axis=0) % 2 == 1
    (neighbours,) = (photo.neighbours for photo in views.photos if views.pictures[photo.picture].name == name)
    select_and_read = """(masks) => masks.map((mask) => {
        const read = (part) => [...document.querySelectorAll(part)];
        read('#cells button').forEach((cell, place) => (cell.ariaPressed === 'true') !== mask[place] && cell.click());
        const parts = ['#vote', '#tally .number', '#neighbours figcaption', '#tie:not([hidden])'];
        return parts.map((part) => read(part).map((e) => e.innerText));
    })"""
    winners, shown = set(), page.evaluate(select_and_read, masks.tolist())
    for mask, ([heading], counts, files, tie) in zip(masks, shown, strict=True):
        winner, voters = views.vote(neighbours, mask)
        voted = [views.pictures[row] for row in neighbours.pictures[voters]]
        sizes = sorted(np.unique([picture.label for picture in voted], return_counts=True)[1], reverse=True)
        assert heading.split(",")[0] == f"Similar photos vote for {winner}" and counts == [f"{n} of 20" for n in sizes]
        assert files == [picture.name for picture in voted if picture.label == winner][:4]
        assert bool(tie) == (sizes[0] == sizes[1])
        winners.add(winner)
    assert len(winners) == 4 and any(tie for *_, tie in shown)


@pytest.mark.slow
def test_each_view_of_a_real_audit_has_a_slider_an_overlay_and_counterfactuals(page, with_views, nasty):
    def cells(mark):
        return page.eval_on_selector_all("#cells button", f"(all) => all.map((cell) => cell.matches('{mark}'))")

    def answers(view):
        page.click(f"#{view}-what-if summary")
        expected = [edit for kind in (view, "control") for edit in photo.counterfactuals if edit.view == kind]
        shown = [numbers(text.rpartition("→")[2])[0] for text in texts(page, f"#{view}-edits figcaption")]
        assert len(shown) > 1 and shown == pytest.approx([100 * edit.probability for edit in expected], abs=0.051)

    view_worlds.write(Path("photos"), view_worlds.photos(100))
    Path("photos/red").rename(f"photos/red {nasty}")
    model = (view_worlds.network(), view_worlds.prepare)
    visaudit.audit(model, "photos", classes=[f"red {nasty}", "blue"], swaps=False, view_sample=0).save("out")
    views = Views.load(Path("out"))
    photo = next(found for found in views.photos if "snow" in found.places and nasty in found.classes[0].name)
    page.goto(Path("out/report.html").resolve().as_uri())
    page.get_by_title(views.pictures[photo.picture].name, exact=True).first.click()
    assert texts(page, "#tabs button") == ["Concepts", "Heatmap", "Similar photos"] and not texts(page, ".edits figure")

    page.fill("#concepts-shown", "1")
    assert texts(page, "#switches .concept") == ["snow"]
    page.hover("#switches button")
    assert cells(":not(.dimmed)") == hottest(photo.places["snow"]).tolist()
    answers("concept")

    page.click("[data-view=heatmap]")
    page.fill("#heat-shown", "1")
    assert cells(":not(.dimmed)") == hottest(photo.classes[0].heatmap, 1).tolist()
    page.locator("#cells button").nth(view_worlds.SNOW_CELL).hover()
    assert page.inner_text("#hint").startswith("Middle left. Perhaps snow")
    page.locator("#cells button").nth(view_worlds.object_cell(page.inner_text("#viewer-name"))).hover()
    assert page.inner_text("#hint").endswith(f"Most like a patch of red {nasty}")
    answers("heatmap")
    assert "So on average this view points at what the model uses" in page.inner_text("#heatmap-what-if")

    page.click("[data-view=similar]")
    page.fill("#pairs-shown", "1")
    assert nasty in page.inner_text("#vote") and page.locator("#neighbours .patch").count() == 2 * 4
    page.locator("#neighbours .framed .patch").first.hover()
    best = photo.neighbours.matches.best_pairs(views.vote(photo.neighbours)[1][0])[0]
    assert np.flatnonzero(cells(".pointed")).tolist() == [best] and "Likeness" in page.inner_text("#hint")
    answers("similar")
