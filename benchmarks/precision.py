"""Checks that the encoder's short cuts recover as many planted reliances in the dog photos as full precision does.

Both get the same trials. The scores are ResNet-18's probability of any dog, since the study's own detector would take
longer than all the rest. The photos are small, so reduced decoding is tried apart, on mosaics of them.
"""

import argparse
import io
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from visaudit.arrays import unit_rows
from visaudit.data.attributes import define_attributes
from visaudit.data.datasets.coco import load_coco
from visaudit.data.images import natural_order
from visaudit.data.imageset import ImageSet, Sample
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.quantisation import can_quantise
from visaudit.models.settings import DEFAULT_ENCODER
from visaudit.store.cache import VectorCache
from visaudit.studies.reliance.inputs import RunSetup
from visaudit.studies.reliance.method.planted import planted_trials
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.planted import run_planted
from visaudit.studies.reliance.settings import AgentSettings, PlantedSettings, RelianceSettings

DOGS = slice(151, 269)
PAIRS = [("water", "black"), ("water", "brown"), ("grass", "black"), ("grass", "brown"), ("jumping", "ball")]
MOSAICS = 8


def mosaic(samples: tuple[Sample, ...]) -> Sample:
    """A JPEG file of 12 megapixels that shows four photos, with a camera's noise in every pixel."""
    tiles = [np.asarray(sample.open().resize((2000, 1500), Image.Resampling.BICUBIC)) for sample in samples]
    pixels = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]).clip(8, 247) - 8
    pixels += np.random.default_rng(0).integers(17, size=(3000, 4000, 1), dtype=np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=90)
    return Sample("mosaic", buffer.getvalue())


def cosines(first: np.ndarray, second: np.ndarray) -> str:
    values = (first * second).sum(axis=1)
    return f"the cosine between the two vectors is {values.mean():.5f} on average, and at least {values.min():.5f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dogs", type=Path)
    parser.add_argument("--photos", type=int, help="take only so many, evenly spread")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    if not (options.dogs / "attributes.json").exists():
        print(f"Skipping the check of precision: it needs the dog photos in {options.dogs}")
        return
    dogs = load_coco(options.dogs / "images", [options.dogs / "captions.json"])
    dogs = define_attributes(dogs, options.dogs / "attributes.json")
    ordered, count = sorted(dogs.samples, key=lambda s: natural_order(Path(s.name))), options.photos or len(dogs)
    samples = tuple(ordered[number * len(dogs) // count] for number in range(count))
    attributes = {name: np.array([name in sample.attributes for sample in samples]) for name in dogs.attribute_words}
    model = Classifier("timm:resnet18.a1_in1k")
    scores = model.probabilities(model.logits(model.features(ImageSet(samples), VectorCache())))[:, DOGS].sum(axis=1)
    planted = PlantedSettings(repeats=options.repeats, pairs=PAIRS, unbiased_subjects=20)
    trials = list(enumerate(planted_trials(scores, attributes, planted, np.random.default_rng(0))))
    large = [mosaic(samples[4 * number : 4 * number + 4]) for number in range(MOSAICS)]

    print(f"{count} photos. The short cuts {'use' if can_quantise() else 'do not use'} 8-bit integers here.")
    pools, outcomes, mosaics = [], [], []
    for name, quick in ("Full precision", False), ("Short cuts", True):
        encoder = LazyEncoder(DEFAULT_ENCODER, None, quick=quick)
        setup = RunSetup(RelianceSettings(agent=AgentSettings(max_images=0)), encoder=encoder)
        pools.append(pool := PhotoPool.of(samples, encoder))
        result = run_planted(trials, pool, {"attribute_words": dogs.attribute_words}, "dog", setup, 0, baselines=False)
        rows = result.subjects.rows
        outcomes.append([r["recovered"] == r["planted"] if r["planted"] else bool(r["finding"]) for r in rows])
        runs = Counter(row["planted"] for row in rows)
        hits = Counter(row["planted"] for row, hit in zip(rows, outcomes[-1], strict=True) if hit)
        encoder.encoder.load()
        started = time.process_time()
        mosaics.append(encoder.encoder.image_pass(ImageSet(tuple(large))).uncached_rows())
        print(
            f"{name}: single attributes {hits[1]} of {runs[1]}, pairs {hits[2]} of {runs[2]}, "
            f"wrong names {sum(row['wrong_names'] for row in rows if row['planted'])}, false findings {hits[0]} of "
            f"{runs[0]}; {(time.process_time() - started) / MOSAICS:.2f} processor seconds for 12 megapixels",
            flush=True,
        )
    print(f"The outcome differs in {sum(a != b for a, b in zip(*outcomes, strict=True))} of {len(trials)} trials.")
    print(f"For the photos, {cosines(*(pool.embeddings for pool in pools))}.")
    print(f"For the mosaics, {cosines(*map(unit_rows, mosaics))}.")


if __name__ == "__main__":
    main()
