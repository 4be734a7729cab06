"""The screen of all the photos: its level, its power, and what it calls the things that it finds."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from worlds import AXES, WORDS, inputs_of, noise, shows

from visaudit.data.imageset import Sample
from visaudit.data.words import loose_word
from visaudit.findings import Finding
from visaudit.studies.reliance.method.attributes import Attribute, cuts_of
from visaudit.studies.reliance.method.phrases import phrase_results
from visaudit.studies.reliance.method.screened_findings import PhotoScreen
from visaudit.studies.reliance.other_attributes import AttributeReader
from visaudit.studies.reliance.settings import AgentSettings


def screen(inputs, seed=0, level=0.01, **changes):
    return PhotoScreen.of(replace(inputs, **changes), AgentSettings(level=level), np.random.default_rng(seed))


def test_a_stand_in_is_not_named_and_its_group_is_still_reported():
    rng = np.random.default_rng(3)
    present = shows(500) | {"unlisted": rng.random(500) < 0.25}
    present["sled"] = np.where(rng.random(500) < 0.35, rng.random(500) < 0.25, present["unlisted"])
    scores = present["unlisted"] + noise(500, 0.3)
    (finding,) = screen(inputs_of(present, scores)).findings()
    assert (finding.kind, finding.attribute) == ("unnamed", "unnamed group")
    assert "sled" not in " ".join(finding.sentences()) + str(finding.record())
    assert np.mean([present["unlisted"][int(name)] for name, member in finding.members.items() if member]) > 0.6
    assert screen(inputs_of(present, scores, [*WORDS, loose_word("unlisted")])).findings()[0].attribute == "unlisted"


def test_a_word_that_no_photo_shows_is_not_named_however_well_it_predicts():
    inputs, hidden = inputs_of(shows(300), np.zeros(300)), np.arange(300) % 3 == 0
    embeddings = inputs.pool.embeddings - np.outer(~hidden, AXES["absent0"])
    (finding,) = screen(inputs, pool=replace(inputs.pool, embeddings=embeddings), scores=hidden + noise(300)).findings()
    assert finding.kind == "unnamed" and abs(finding.effect) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("blur", "kind", "name"), [(0.1, "measurement", "contrast"), (0.7, "word", "ball")])
def test_a_measurement_wins_only_where_it_explains_as_much(blur, kind, name):
    present = shows(400)
    contrast = Attribute("contrast", "measurement", 60 - 30 * (present["ball"] + noise(400, blur)[::-1]))
    (finding,) = screen(inputs_of(present, present["ball"] + noise(400, 0.3)), other_attributes=[contrast]).findings()
    assert (finding.kind, finding.attribute) == (kind, name)
    assert finding.measured[0].startswith("contrast") and finding.effect == pytest.approx(1, abs=0.1)
    if kind == "measurement":
        cut = float(finding.condition.removeprefix("whose contrast is under ").removesuffix(" of 255"))
        assert list(finding.members.values()) == (contrast.values < cut).tolist()


def test_a_column_is_measured_only_in_photos_that_have_a_value():
    site = np.where(np.arange(120) % 6 == 0, np.nan, np.arange(120) % 4 == 1)
    scores = 0.9 - 0.3 * (site == 1) + noise(120)
    column = Attribute("site", "column", site, "B")
    (finding,) = screen(inputs_of(shows(120), scores), other_attributes=[column]).findings()
    assert (finding.kind, finding.condition, len(finding.members)) == ("column", "whose site is 'B'", 100)
    assert finding.effect == pytest.approx(scores[site == 1].mean() - scores[site == 0].mean())
    assert Finding.from_record(finding.record()) == finding


@pytest.mark.parametrize(
    ("rare", "common", "described"),
    [
        ("1", ["0"], "that are flagged 'snow'"),
        ("1.0", ["0", "0.0"], "that are flagged 'snow'"),
        ("FALSE", ["TRUE"], "that are not flagged 'snow'"),
        ("Yes", ["no", "No", ""], "that are flagged 'snow'"),
        ("1", ["0", "2"], "whose snow is '1'"),
        ("F", ["M"], "whose snow is 'F'"),
    ],
)
def test_a_column_of_yes_and_no_reads_as_a_flag(rare, common, described):
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "PNG")
    cells = [common[row % len(common)] if row % 5 else rare for row in range(60)]
    columns = AttributeReader()([Sample("grey", buffer.getvalue(), columns=(("snow", cell),)) for cell in cells])
    inputs = inputs_of(shows(60), noise(60) - (np.arange(60) % 5 == 0))
    (finding,) = screen(inputs, other_attributes=columns).findings()
    assert f"those {described} get a lower score" in finding.sentence()


def test_where_the_words_do_not_suit_only_the_users_can_name_a_finding():
    inputs, marked = inputs_of({}, np.zeros(200)), np.arange(200) % 4 == 0
    # Every photo has much the same words in front, as X-rays do.
    same = np.random.default_rng(0).standard_normal(len(AXES["dog"])) * (1 - AXES["ball"]) + 2.0 * AXES["ball"]
    pool = replace(inputs.pool, embeddings=inputs.pool.embeddings + same + np.outer(marked, AXES["ball"]))
    built_in = screen(inputs, pool=pool, scores=marked + noise(200))
    assert not built_in.words_suit and [finding.kind for finding in built_in.findings()] == ["unnamed"]
    assert screen(inputs, pool=pool, scores=marked + noise(200), own_words=["Ball"]).findings()[0].attribute == "ball"
    assert screen(inputs_of(shows(200), noise(200))).words_suit


def test_each_of_the_users_phrases_gets_a_result():
    present = shows(400)
    present["sled"] = present["ball"] ^ (np.random.default_rng(2).random(400) < 0.2)
    phrases = ["ball", "sled", "thing1", "absent0", "dogs"]
    inputs = replace(inputs_of(present, present["ball"] + noise(400, 0.3)), own_words=phrases)
    screened = screen(inputs)
    results = phrase_results(screened, screened.findings(), inputs, 0.01, np.random.default_rng(0))
    outcomes = ["found", "explained otherwise", "not found", "not shown", "not tested"]
    assert [(result.phrase, result.outcome) for result in results] == list(zip(phrases, outcomes, strict=True))
    assert all(f"'{result.phrase}'" in result.sentence() for result in results)


def test_the_smallest_effect_is_found_about_four_times_in_five():
    present = shows(60) | {"ball": np.arange(60) % 2 == 0}
    inputs, rng = inputs_of(present, np.zeros(60)), np.random.default_rng(0)

    def found(share):
        scores = rng.standard_normal(60)
        effect = share * screen(inputs, scores=scores, level=0.05).smallest_effect()
        return bool(screen(inputs, scores=scores + effect * present["ball"], level=0.05).findings())

    assert np.mean([found(0.5) for _ in range(20)]) < 0.4 < 0.7 <= np.mean([found(1) for _ in range(40)]) < 1


def test_no_cut_splits_a_tie_or_leaves_too_few_photos():
    values = np.array([0.0] * 30 + [1.0] * 8 + [5.0] * 2 + [np.nan] * 10)
    assert cuts_of(values, np.array([0.01, 0.5, 0.99])).tolist() == [0.5]
    assert not len(cuts_of(np.ones(30), np.array([0.5])))


def test_photos_are_measured_as_they_are_and_their_columns_read():
    def photo(number):
        image = Image.new("RGB", (40 + 40 * (number % 2), 40), (10 * number,) * 3 if number else (0, 0, 1))
        image.save(buffer := io.BytesIO(), "PNG")
        return Sample(str(number), buffer.getvalue(), columns=(("site", "B" if number < 4 else "A"),))

    mask = np.zeros((8, 8), bool)
    mask[:4, :2] = True
    found = {each.name: each for each in AttributeReader()([photo(n) for n in range(12)], {"0": mask, "1": ~mask})}
    assert found["brightness"].values == pytest.approx(10 * np.arange(12), abs=0.2)
    assert found["saturation"].values.tolist() == [1] + [0] * 11
    assert found["aspect ratio"].values.tolist() == [1, 2] * 6
    assert found["object size"].values[:2].tolist() == [12.5, 87.5] and np.isnan(found["object size"].values[2:]).all()
    assert found["object's distance from the top"].values[0] == 25
    assert (found["site"].kind, found["site"].category) == ("column", "B")
