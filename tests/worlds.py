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
AXES = dict(zip(["dog", *ATTRIBUTES, "spare", "unlisted"], np.eye(len(ATTRIBUTES) + 3), strict=True))
AXES |= {"dogs": AXES["dog"], "puppy": AXES["dog"] + 0.2 * AXES["ball"], "frost": AXES["snow"] + 0.7 * AXES["spare"]}
WORDS = [Word(text, "{concept} with {word}") for text in ("dogs", "puppy", "frost", *ATTRIBUTES)]


class Vision:
    """An image is embedded as the sum of its attributes' axes, with a little noise that its bytes decide."""

    def images(self, samples):
        noise = [np.random.default_rng(zlib.crc32(s.source)).normal(0, 0.1, len(AXES["dog"])) for s in samples]
        return np.array(
            [sum((AXES[name] for name in s.attributes), own) for s, own in zip(samples, noise, strict=True)]
        )

    def thumbnails(self, samples):
        return np.array([np.random.default_rng(zlib.crc32(s.source)).random((4, 4, 3)) for s in samples])

    def texts(self, phrases):
        return unit_rows(np.array([sum((AXES[w] for w in mentioned(text)), 0 * AXES["dog"]) for text in phrases]))


def mentioned(text):
    return frozenset(re.findall(r"\w+", text)) & AXES.keys()


def draw(prompt, seed):
    return Sample("drawn", f"{prompt} {seed}".encode(), attributes=mentioned(prompt))


def shows(count, seed=0):
    present = np.random.default_rng(seed).random((len(ATTRIBUTES), count)) < 0.3
    return dict(zip(ATTRIBUTES, present, strict=True))


def case_of(present, scores, words=WORDS, **parts):
    samples = [
        Sample(str(row), str(row).encode(), attributes=frozenset(["dog", *(n for n in present if present[n][row])]))
        for row in range(len(scores))
    ]
    return RelianceInputs(
        AttributeScorer(Vision(), "dog", words),
        PhotoPool.of(samples, Vision()),
        np.asarray(scores, float),
        Backends(**parts),
    )


def audit(case, scores=None, seed=0, reasoner=None, **settings):
    case = case if scores is None else replace(case, scores=scores)
    return find_reliance(case, reasoner or VocabularyReasoner(), AgentSettings(**settings), np.random.default_rng(seed))


def noise(count, spread=0.1):
    return np.random.default_rng(1).normal(0, spread, count)
