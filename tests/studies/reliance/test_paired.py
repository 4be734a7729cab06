"""Real edits of real pixels, seen by a made-up encoder that reads the middle and the corner."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from worlds import WORDS, FakeEncoder, search

from visaudit.data.imageset import Box, as_sample
from visaudit.data.words import Word
from visaudit.edits import plain as edits
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.backends import Backends
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import PhotoPool

ALIASES = {"red": "thing1", "beach": "thing2", "dark": "thing3", "ball": "thing4"}
FRAMED = [Word("red", "{word} {concept}"), Word("beach", "{concept} on the {word}"), Word("dark", "{word} {concept}")]
BALL = Box("ball", 4, 50, 8, 8)


def sees(sample, attribute):
    pixels = np.asarray(sample.open(), float)
    middle, corner, ball = pixels[32, 32], pixels[1, 1], pixels[54, 8]
    return {
        "red": middle[0] > 2 * middle[1],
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


def finding(scorer, **backends):
    rng, encoder = np.random.default_rng(0), PixelEncoder()
    pool = PhotoPool.of([photo(rng) for _ in range(160)], encoder)
    words = [*FRAMED, *(word for word in WORDS if word.text not in ALIASES.values())]
    backends = Backends(lambda samples: np.array([float(scorer(s, pool)) for s in samples]), **backends)
    return search(
        RelianceInputs(AttributeScorer(encoder, "dog", words), pool, backends.scores(pool.samples), backends), rounds=1
    ).findings[0]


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
    # This scorer goes by something that no edit can give a photo, and so scores every edit zero.
    association = finding(lambda sample, pool: sample in pool.samples and sees(sample, attribute), locator=locator)
    assert (association.attribute, association.evidence) == (attribute, "association")
    assert association.edits.effect == 0


def test_an_editor_that_changes_nothing_shows_nothing():
    found = finding(lambda sample, _: sees(sample, "red"), editor=lambda sample, *_: sample)
    assert (found.evidence, found.edits.pairs, found.edits.rejected) == ("association", 0, 24)


def test_edits_change_only_their_region_and_keep_the_size():
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8))
    box = [Box("dog", 40, 30, 40, 30)]
    for edited, changes_object in (
        (edits.recolour(image, box, "blue"), True),
        (edits.mask(image, box), True),
        (edits.blur_background(image, box), False),
        (edits.swap_background(image, box, Image.new("RGB", (7, 300))), False),
    ):
        changed = (np.asarray(edited) != np.asarray(image)).any(axis=2)
        assert (changed[42:48, 56:64].any(), changed[:10].any()) == (changes_object, not changes_object)
    assert {edits.scale(image, factor).size for factor in (0, 0.5, 3)} == {image.size}
