"""How well near-copies are grouped in real photos, beside the rule of release 0.1.0, and how long that takes.

Usage: python benchmarks/groups.py DATA_FOLDER [--photos COUNT ...]. It reads `coco/`, `dogs/`, `cub/`, `leaves/` and
`eurosat/` there, and skips whatever is absent. The first run embeds about 1,900 images.
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from scipy.ndimage import gaussian_filter

from visaudit.arrays import Ints
from visaudit.data.groups import duplicate_groups
from visaudit.data.imageset import Sample, as_sample
from visaudit.data.photos import list_photos
from visaudit.edits.bursts import burst
from visaudit.models.lazy_encoder import LazyEncoder

ENCODER = "hf:google/siglip-base-patch16-224"


def edited_copies(photo: Sample, rng: np.random.Generator) -> list[Sample]:
    """Return the photo, a 75–80% crop, and lighter crops that are mirrored and recompressed, rotated, or relit."""

    def cropped(least: float, most: float) -> Image.Image:
        return burst(photo, 1, rng, (least, most))[0].open()

    mirrored, (width, height) = io.BytesIO(), photo.open().size
    ImageOps.mirror(cropped(0.85, 0.95)).save(mirrored, "JPEG", quality=50)
    rotated = photo.open().rotate(rng.choice([-5, 5]), Image.Resampling.BILINEAR)
    rotated = rotated.crop((0.06 * width, 0.06 * height, 0.94 * width, 0.94 * height))
    relit = ImageEnhance.Brightness(cropped(0.85, 0.95)).enhance(rng.choice([0.7, 1.3]))
    edited = map(as_sample, (cropped(0.75, 0.8), rotated, relit))
    return [photo, next(edited), Sample("mirrored", mirrored.getvalue()), *edited]


def six_crops(photo: Sample, rng: np.random.Generator) -> list[Sample]:
    return burst(photo, 6, rng, (0.9, 0.9))


class Pool(NamedTuple):
    title: str
    folder: str
    bursts: int
    singles: int
    image_size: int | None = 128
    frames: Callable[[Sample, np.random.Generator], list[Sample]] = edited_copies


TUNING = (
    Pool("COCO", "coco/val2017", 12, 40),
    Pool("Scabbed leaves", "leaves/Apple___Apple_scab", 12, 40),
    Pool("EuroSAT forest", "eurosat/Forest", 12, 40),
    Pool("EuroSAT sea", "eurosat/SeaLake", 6, 30),
)
HELD_OUT = (
    Pool("Dogs, six 90% crops each", "dogs/images", 20, 0, None, six_crops),
    Pool("Dogs, some as six 90% crops", "dogs/images", 20, 300, None, six_crops),
    Pool("One species of albatross", "cub/CUB_200_2011/images/001.Black_footed_Albatross", 10, 30),
    Pool("Healthy leaves", "leaves/Apple___healthy", 10, 30),
    Pool("EuroSAT pasture", "eurosat/Pasture", 6, 30),
    Pool("COCO, no copies", "coco/val2017", 0, 907, None),
)


def errors(groups: Ints, truth: Ints) -> str:
    """Count the groups, the extra pieces that bursts fell into, and the merges of different photos."""
    pieces, found = len(np.unique([groups, truth], axis=1).T), len(np.unique(groups))
    return f"{found} | {pieces - len(np.unique(truth))} | {pieces - found}"


def row(pool: Pool, data: Path, encoder: LazyEncoder) -> str:
    photos, rng = list_photos(data / pool.folder)[: pool.bursts + pool.singles], np.random.default_rng(0)
    frames = [pool.frames(photo, rng) if row < pool.bursts else [photo] for row, photo in enumerate(photos)]
    samples, truth = [sample for part in frames for sample in part], np.repeat(range(len(frames)), [*map(len, frames)])
    arrays = encoder.images(samples), encoder.thumbnails(samples)
    now, before = (duplicate_groups(*arrays, released=released) for released in (False, True))
    counts = f"{len(samples)} | {len(photos)} | {errors(now, truth)} | {len(np.unique(before))}"
    return f"| {pool.title} | {pool.image_size or 224} | {counts} |"


def timing(count: int, frames: int) -> str:
    """Time made-up photos, each as so many shifted frames."""
    rng, scenes = np.random.default_rng(0), count // frames
    pictures = 120 + 200 * gaussian_filter(rng.standard_normal((scenes, 19, 19, 3), np.float32), (0, 1, 1, 1))
    truth = np.repeat(range(scenes), frames)
    corners = rng.integers(4, size=(len(truth), 2))
    thumbnails = np.stack([pictures[row, y : y + 16, x : x + 16] for row, (y, x) in zip(truth, corners, strict=True)])
    embeddings = rng.standard_normal((scenes, 768), np.float32)[truth]
    embeddings += 0.5 * rng.standard_normal(embeddings.shape, np.float32)
    start = time.process_time()
    groups = duplicate_groups(embeddings, thumbnails)
    return f"| {len(truth):,} | {scenes:,} | {errors(groups, truth)} | {time.process_time() - start:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, nargs="*", default=[10_000], help="the sizes of pool to time")
    options = parser.parse_args()
    encoders = {size: LazyEncoder(ENCODER, size) for size in (128, None)}
    for title, pools in (("Used to choose the thresholds", TUNING), ("Held out", HELD_OUT)):
        print(f"\n| {title} | Encoder (px) | Images | Photos | Groups | Split | Merged | Groups in 0.1.0 |")
        print("|---" * 8 + "|")
        for pool in pools:
            if (options.data / pool.folder).is_dir():
                print(row(pool, options.data, encoders[pool.image_size]), flush=True)
    print("\n| Images | Photos | Groups | Split | Merged | CPU time (s) |\n" + "|---" * 6 + "|")
    for count in options.photos:
        for frames in (1, 5):
            print(timing(count, frames), flush=True)


if __name__ == "__main__":
    main()
