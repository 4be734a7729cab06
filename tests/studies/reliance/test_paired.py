"""Real edits of real pixels, seen by a made-up encoder that reads the middle and the corner."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from worlds import WORDS, FakeEncoder, search

from visaudit.data.imageset import Box, as_sample
from visaudit.data.words import Word
from visaudit.edits.regions import MaskRegion
from visaudit.edits.settings import MaskSettings
from visaudit.findings import Finding
from visaudit.store.journal import Journal
from visaudit.studies.reliance.masks import RecordedMasker
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.backends import Backends, NoMask
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.other_attributes import AttributeReader

ALIASES = {"red": "thing1", "beach": "thing2", "dark": "thing3", "ball": "thing4"}
FRAMED = [Word("red", "{word} {concept}"), Word("beach", "{concept} on the {word}"), Word("dark", "{word} {concept}")]
BALL = Box("ball", 4, 50, 8, 8)
DOG = np.pad(np.ones((24, 24), bool), 20)


def sees(sample, attribute):
    pixels = np.asarray(sample.open(), float)
    middle, corner, ball = pixels[32, 32], pixels[1, 1], pixels[54, 8]
    return {
        "red": middle[0] > 2 * middle[1:].max(),
        "beach": corner[0] > 1.3 * corner[2],
        "dark": pixels.mean() < 70,
        "ball": ball[1] > 2 * ball[0],
    }[attribute]


class PixelEncoder(FakeEncoder):
    def images(self, samples):
        named = [frozenset(["dog", *(ALIASES[name] for name in ALIASES if sees(s, name))]) for s in samples]
        return super().images([replace(s, attributes=names) for s, names in zip(samples, named, strict=True)])

    def texts(self, phrases):
        return super().texts([" ".join(ALIASES.get(word, word) for word in phrase.split()) for phrase in phrases])


def photo(rng):
    red, beach, dark, ball = rng.random(4) < 0.35
    pixels = np.full((64, 64, 3), (200, 170, 90) if beach else (130, 140, 170), float)
    pixels[20:44, 20:44] = (200, 40, 40) if red else (120, 130, 140)
    if ball:
        pixels[50:58, 4:12] = (20, 200, 20)
    return as_sample(Image.fromarray(((0.35 if dark else 1) * pixels + rng.random((64, 64, 3)) * 4).astype(np.uint8)))


def finding(scorer, segmenter="iem", pairs=24, **backends):
    backends.setdefault("masker", RecordedMasker(MaskSettings(segmenter=segmenter), Journal()))
    rng, encoder = np.random.default_rng(0), PixelEncoder()
    pool = PhotoPool.of([photo(rng) for _ in range(160)], encoder)
    words = [*FRAMED, *(word for word in WORDS if word.text not in ALIASES.values())]
    backends = Backends(lambda samples: np.array([float(scorer(s, pool)) for s in samples]), **backends)
    inputs = RelianceInputs(AttributeScorer(encoder, "dog", words), pool, backends.scores(pool.samples), backends)
    return search(inputs, rounds=1, pairs=pairs).findings[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("attribute", "method"),
    [("red", "recolouring"), ("beach", "background swaps"), ("dark", "plain edits"), ("ball", "masking")],
)
def test_a_cause_is_shown_by_edits_and_a_mere_association_is_not(attribute, method):
    def locator(_, name):
        return [BALL] if name == "ball" else []

    cause = finding(lambda sample, _: sees(sample, attribute), locator=locator)
    assert (cause.attribute, cause.evidence, cause.edits.method) == (attribute, "paired edits", method)
    assert cause.edits.effect == pytest.approx(1)
    assert ("inpainting-error maximisation" in str(cause.edits.masks)) == (attribute != "dark")
    # This scorer goes by something that no edit can give a photo, and so scores every edit zero.
    association = finding(lambda sample, pool: sample in pool.samples and sees(sample, attribute), locator=locator)
    assert (association.attribute, association.evidence) == (attribute, "association")
    assert association.edits.effect == 0


def test_an_editor_that_changes_nothing_shows_nothing():
    found = finding(lambda sample, _: sees(sample, "red"), editor=lambda sample, *_: sample)
    assert (found.evidence, found.edits.pairs, found.edits.rejected) == ("association", 0, 24)


@pytest.mark.parametrize(("attribute", "masks_per_pair"), [("red", 1), ("beach", 3), ("dark", 0)])
def test_only_edited_photos_get_a_mask_and_one_that_fails_is_counted_and_replaced(attribute, masks_per_pair):
    asked = []

    def masker(sample, *_):
        asked.append(sample)
        return NoMask("it is foggy") if len(asked) in (2, 5, 6) else MaskRegion(DOG, "a drawing")

    found = finding(lambda sample, _: sees(sample, attribute), masker=masker)
    test, failed = found.edits, 3 * bool(masks_per_pair)
    assert (found.evidence, test.pairs + test.rejected) == ("paired edits", 24)
    assert len(set(asked)) == len(asked) == 24 * masks_per_pair + failed
    assert test.dropped == ({"it is foggy": 3} if failed else {})
    assert ("left out 3 photos with no usable mask: it is foggy (3)" in " ".join(found.sentences())) == bool(failed)
    assert Finding.from_record(json.loads(json.dumps(found.record()))) == found


def test_with_too_few_masks_the_edit_is_reported_as_not_run():
    found = finding(lambda sample, _: sees(sample, "red"), segmenter="none")
    assert (found.evidence, found.edits.effect, found.edits.rejected) == ("association", None, 0)
    told = " ".join(found.sentences())
    assert "The test by recolouring was not run" in told and "no mask or box was given" in told


def test_the_search_for_masks_gives_up_before_it_has_tried_every_photo():
    found = finding(lambda sample, _: sees(sample, "red"), segmenter="none", pairs=8)
    assert sum(found.edits.dropped.values()) == 3 * 8 < found.photos_without


@pytest.mark.parametrize(("uses", "named", "other"), [("dark", "brightness", ()), ("label", "dark", ("brightness",))])
def test_edits_decide_between_a_measurement_and_a_word_that_fit_alike(uses, named, other):
    rng, encoder = np.random.default_rng(0), PixelEncoder()
    pool = PhotoPool.of([photo(rng) for _ in range(120)], encoder)

    def scorer(samples):
        return np.array([sees(s, "dark") and (uses == "dark" or s in pool.samples) for s in samples], float)

    words = [*FRAMED, *(word for word in WORDS if word.text not in ALIASES.values())]
    brightness = [each for each in AttributeReader()(pool.samples) if each.name == "brightness"]
    scores = scorer(pool.samples) + rng.normal(0, 0.1, 120)
    inputs = RelianceInputs(AttributeScorer(encoder, "dog", words), pool, scores, Backends(scorer))
    found = search(replace(inputs, other_attributes=brightness), rounds=1, pairs=12).findings[0]
    assert (found.attribute, found.ruled_out) == (named, other)
    assert found.evidence == ("paired edits" if uses == "dark" else "association")
