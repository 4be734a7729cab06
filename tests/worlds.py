"""A made-up world for the reliance agent, in which what each image shows is known exactly."""

import re
import zlib
from dataclasses import replace

import numpy as np

from visaudit.arrays import unit_rows
from visaudit.data.imageset import Sample
from visaudit.data.words import Word
from visaudit.studies.reliance.method.agent import find_reliance
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.backends import Backends
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.method.vocabulary_reasoner import VocabularyReasoner
from visaudit.studies.reliance.settings import AgentSettings

ATTRIBUTES = ["snow", "ball", "sled", *(f"thing{number}" for number in range(37))]
ABSENT = [f"absent{number}" for number in range(80)]  # As in real photos, most words are not there.
_NAMES = ["dog", *ATTRIBUTES, "spare", "unlisted", *ABSENT]
AXES = dict(zip(_NAMES, np.eye(len(_NAMES)), strict=True))
AXES |= {"dogs": AXES["dog"], "puppy": AXES["dog"] + 0.2 * AXES["ball"], "frost": AXES["snow"] + 0.7 * AXES["spare"]}
WORDS = [Word(text, "{concept} with {word}") for text in ("dogs", "puppy", "frost", *ATTRIBUTES, *ABSENT)]


class FakeEncoder:
    """An image is embedded as the sum of its attributes' axes, with a little noise that its bytes decide."""

    def images(self, samples):
        noise = [np.random.default_rng(zlib.crc32(s.source)).normal(0, 0.1, len(AXES["dog"])) for s in samples]
        return np.array(
            [sum((AXES[name] for name in s.attributes), offset) for s, offset in zip(samples, noise, strict=True)]
        )

    def thumbnails(self, samples):
        return np.array([np.random.default_rng(zlib.crc32(s.source)).random((4, 4, 3)) for s in samples])

    def texts(self, phrases):
        return unit_rows(np.array([sum((AXES[w] for w in mentioned(text)), 0 * AXES["dog"]) for text in phrases]))


def mentioned(text):
    """Return the words of a text that this world knows."""
    return frozenset(re.findall(r"\w+", text)) & AXES.keys()


def draw(prompt, seed):
    """Generate an image that shows just what the prompt mentions."""
    return Sample("drawn", f"{prompt} {seed}".encode(), attributes=mentioned(prompt))


def shows(count, seed=0):
    """Return which of so many images show each attribute, at random."""
    present = np.random.default_rng(seed).random((len(ATTRIBUTES), count)) < 0.3
    return dict(zip(ATTRIBUTES, present, strict=True))


def inputs_of(present, scores, words=WORDS, **backends):
    """Return the agent's inputs for photos of dogs that show these attributes and get these scores."""
    samples = [
        Sample(str(row), str(row).encode(), attributes=frozenset(["dog", *(n for n in present if present[n][row])]))
        for row in range(len(scores))
    ]
    return RelianceInputs(
        AttributeScorer(FakeEncoder(), "dog", words),
        PhotoPool.of(samples, FakeEncoder()),
        np.asarray(scores, float),
        Backends(**backends),
    )


def search(inputs, scores=None, seed=0, reasoner=None, **settings):
    """Run the agent, on other scores if they are given."""
    inputs = inputs if scores is None else replace(inputs, scores=scores)
    return find_reliance(
        inputs, reasoner or VocabularyReasoner(), AgentSettings(**settings), np.random.default_rng(seed)
    )


def noise(count, spread=0.1):
    return np.random.default_rng(1).normal(0, spread, count)
