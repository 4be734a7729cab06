"""Time and memory of one audit from embeddings, at 1,000 and 10,000 photos, beside ranking the words alone.

The embeddings are random, with one attribute planted weakly enough that every round is used.
"""

import resource
import time
import zlib

import numpy as np

from visaudit.arrays import Floats, unit_rows
from visaudit.data.imageset import Sample
from visaudit.data.words import builtin_phrases
from visaudit.studies.reliance.method.agent import find_reliance
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.method.vocabulary_reasoner import VocabularyReasoner
from visaudit.studies.reliance.settings import AgentSettings

_DIMENSIONS = 768


class RandomEncoder:
    def __init__(self, snowy: Floats) -> None:
        rng = np.random.default_rng(0)
        noise = unit_rows(rng.standard_normal((len(snowy), _DIMENSIONS), np.float32))
        self._images = unit_rows(noise + 0.3 * np.outer(snowy, self.texts(["snow"])[0]))
        self._thumbnails = rng.random((len(snowy), 16, 16, 3), np.float32)

    def images(self, _: object) -> Floats:
        return self._images

    def thumbnails(self, _: object) -> Floats:
        return self._thumbnails

    def texts(self, phrases: list[str]) -> Floats:
        seeds = (zlib.crc32(phrase.split()[-1].encode()) for phrase in phrases)
        return unit_rows(np.array([np.random.default_rng(s).standard_normal(_DIMENSIONS, np.float32) for s in seeds]))


def main() -> None:
    print("| Photos | Audit (s) | Ranking the words once (s) | Ratio | Peak memory (GB) | Found |\n" + "|---" * 6 + "|")
    for count in (1_000, 10_000):
        rng = np.random.default_rng(0)
        snowy = (rng.random(count) < 0.2).astype(np.float32)
        encoder, scores = RandomEncoder(snowy), rng.uniform(0.4, 1, count) * (0.5 + 0.5 * snowy)
        attribute_scorer = AttributeScorer(encoder, "dog", builtin_phrases())
        start = time.perf_counter()
        inputs = RelianceInputs(attribute_scorer, PhotoPool.of([Sample("", b"")] * count, encoder), scores)
        result = find_reliance(inputs, VocabularyReasoner(), AgentSettings(), rng)
        middle = time.perf_counter()
        np.corrcoef((inputs.pool.embeddings @ attribute_scorer.word_directions.T).T, scores)
        audit, ranking = middle - start, time.perf_counter() - middle
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        found = ", ".join(finding.attribute for finding in result.findings)
        print(f"| {count:,} | {audit:.2f} | {ranking:.2f} | {audit / ranking:.0f}× | {peak:.2f} | {found} |")


if __name__ == "__main__":
    main()
