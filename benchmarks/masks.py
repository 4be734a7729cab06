"""How well the object masks match people's outlines of pets and boxes around birds, beside a centred square.

Usage: python benchmarks/masks.py DATA_FOLDER. It reads `pets/` (with `images/` and `masks/`) and `cub/` there, and
counts the masks kept in `imagenette/val/`, `leaves/`, `eurosat/` and `places/`. It skips whatever is absent.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from visaudit.arrays import Bools
from visaudit.data.datasets.cub import is_cub, load_cub
from visaudit.data.images import image_files
from visaudit.data.imageset import ImageSet, Sample
from visaudit.edits.iem import centred_square
from visaudit.edits.mask_checks import overlap
from visaudit.edits.masks import MASK_SIDE, MaskFinder
from visaudit.edits.prompts import bounding_box, box_mask
from visaudit.edits.settings import MaskSettings
from visaudit.store.cache import VectorCache

PUBLISHED_IEM_ON_CUB = 0.522
SEED = 0
# Returns a mask's intersection over union (IoU) with the truth, and the share of the truth that it takes in.
Scorer = Callable[[Bools], tuple[float, float]]


def compare(mask: Bools, truth: Bools) -> tuple[float, float]:
    return overlap(mask, truth), (mask & truth).sum() / truth.sum()


def outline_scorer(path: Path) -> Scorer:
    """Score at the outline's size. Black is background, white is undecided and any other colour is the animal."""
    colours = np.asarray(Image.open(path).convert("RGB"))
    decided = (colours < 255).any(axis=2)
    animal = colours.any(axis=2) & decided

    def score(mask: Bools) -> tuple[float, float]:
        stretched = Image.fromarray(mask.astype(np.float32)).resize(animal.shape[::-1], Image.Resampling.BILINEAR)
        return compare((np.asarray(stretched) >= 0.5) & decided, animal)

    return score


def box_scorer(bird: Sample) -> Scorer:
    """Score the box around the mask against the dataset's box."""
    (_, x, y, width, height), size = bird.crop, replace(bird, crop=None).open().size
    truth = box_mask(tuple(np.array([x, y, x + width, y + height]) / (size * 2)), 4 * MASK_SIDE)
    return lambda mask: compare(box_mask(bounding_box(mask), 4 * MASK_SIDE), truth)


def drawn(items: list, count: int) -> list:
    """Return a seeded sample, which begins with every smaller one."""
    return [items[index] for index in np.random.default_rng(SEED).permutation(len(items))[:count]]


def report(title: str, samples: list[Sample], scorers: list[Scorer], finders: dict[str, MaskFinder]) -> None:
    print(f"\n{title}: {len(samples)} photos\n  {'':16}{'kept':>6}", end="")
    print(f"{'IoU, all':>10}{'IoU, kept':>11}{'truth inside, kept':>20}" if scorers else "")
    rows = {
        name: [(entry.mask, not entry.fault) for entry in finder.check(ImageSet(tuple(samples)))]
        for name, finder in finders.items()
    }
    if scorers:
        rows["centred square"] = [(centred_square(MASK_SIDE), True)] * len(samples)
    for name, row in rows.items():
        kept = np.array([good for _, good in row])
        line = f"  {name:16}{kept.mean():6.0%}"
        if scorers:
            scores = np.array([score(mask) for score, (mask, _) in zip(scorers, row, strict=True)])
            iou, inside = scores[kept].mean(axis=0) if kept.any() else (np.nan, np.nan)
            line += f"{scores[:, 0].mean():10.3f}{iou:11.3f}{inside:20.3f}"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--birds", type=int, default=40, help="how many of CUB's test photos to draw")
    parser.add_argument("--others", type=int, default=15, help="how many photos to draw where there is no truth")
    options = parser.parse_args()
    finders = {name.upper(): MaskFinder(MaskSettings(segmenter=name), VectorCache()) for name in ("sam", "iem")}

    if pets := image_files(options.data / "pets" / "images"):
        scorers = [outline_scorer(options.data / "pets" / "masks" / f"{path.stem}.png") for path in pets]
        report("Oxford-IIIT Pet, by pixel", [Sample(path.name, path) for path in pets], scorers, finders)
    else:
        print("\nSkipped pets, which is absent")
    if is_cub(options.data / "cub"):
        birds = drawn([bird for bird in load_cub(options.data / "cub").samples if not bird.train], options.birds)
        whole = [replace(bird, crop=None) for bird in birds]
        report("CUB's test split, by box", whole, [box_scorer(bird) for bird in birds], finders)
        print(f"  Published, not measured here: IEM has {PUBLISHED_IEM_ON_CUB} on CUB, by pixel and not by box")
    else:
        print("\nSkipped cub, which is absent")
    for name, wanted in {"imagenette/val": "keep", "leaves": "keep", "eurosat": "drop", "places": "drop"}.items():
        if paths := drawn(image_files(options.data / name), options.others):
            report(f"{name}, where it should {wanted} most", [Sample(path.name, path) for path in paths], [], finders)
        else:
            print(f"\nSkipped {name}, which is absent")
    for note in finders["SAM"].find(ImageSet(())).notes:
        print(f"\nThe rows marked SAM are not SAM's. {note}")


if __name__ == "__main__":
    main()
